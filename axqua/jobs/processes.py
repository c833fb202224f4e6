"""The processes of an attempt on this host. They are found by a marker, since a stored id may be reused."""

import os
import time
from collections.abc import Collection
from contextlib import suppress

import psutil

from axqua.jobs.attempt import WRAPPER

MARKER = "AXQUA_RUN"  # in the environment of all that a solver starts, even after it has left its parent
GRACE_SECONDS = 3  # between TERM and KILL


def tree(token: str, known: Collection[psutil.Process] = ()) -> list[psutil.Process]:
    """The living processes that carry the token, with their descendants and their own sessions; roots first."""
    living = {}
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.status() != psutil.STATUS_ZOMBIE:
                living[process] = (process.ppid(), os.getsid(process.pid))
    found = [process for process in living if process in known or _is_marked(process, token)]
    while True:
        ids = {process.pid for process in found}
        strangers = {process.pid for process in living} - ids
        sessions = {living[process][1] for process in found} - strangers - {0, os.getsid(0)}
        more = [
            process
            for process, (parent, session) in living.items()
            if process.pid not in ids and (parent in ids or session in sessions)
        ]
        if not more:
            return sorted(found, key=lambda process: living[process][0] in ids)
        found += more


def end(token: str) -> bool:
    """Whether they are all gone. The wrapper goes first, or it would record this ending as the solver's own."""
    processes = tree(token)
    for process in processes:
        with suppress(psutil.Error):
            process.terminate()
    deadline = time.monotonic() + GRACE_SECONDS
    while processes and time.monotonic() < deadline + GRACE_SECONDS:
        for process in processes if time.monotonic() > deadline else ():
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.05)
        processes = tree(token, known=processes)
    return not processes


def _is_marked(process: psutil.Process, token: str) -> bool:
    with suppress(psutil.Error):
        # macOS hides the environment of its own shells, so the wrapper has the token as its name too.
        return {WRAPPER, token} <= set(process.cmdline()) or process.environ().get(MARKER) == token
    return False
