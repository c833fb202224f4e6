"""With this folder on PYTHONPATH, a worker sends KILL to its solvers and itself at the moment that $KILL_AT names.

`write N` is its Nth renaming of a file or folder, with the file cut to half. `time S` is S seconds after it queued.
"""

import os
import signal
import sys
import threading
from contextlib import suppress
from itertools import count
from pathlib import Path


def kill_all():
    import psutil

    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            child.kill()
    os.kill(os.getpid(), signal.SIGKILL)


def watch(event, arguments):
    if event != "os.rename" or "calibration-validation" not in str(arguments[0]):
        return
    number, source = next(RENAMES), Path(arguments[0])
    if KIND == "time" and number == 0:
        threading.Timer(float(WHEN), kill_all).start()
    if KIND == "write" and number == int(WHEN):
        if source.is_file():
            os.truncate(source, source.stat().st_size // 2)
        kill_all()


if "axqua.workflows.worker" in sys.orig_argv:
    KIND, WHEN = os.environ["KILL_AT"].split()
    RENAMES = count(-1)  # the first two put the job into the queue
    sys.addaudithook(watch)
