"""Runs on this computer."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from axqua.core.launch import LOG, Launch
from axqua.jobs.attempt import SHELL, WRAPPER, WRAPPER_MODULE, Attempt, Status
from axqua.jobs.detaching import start_detached
from axqua.jobs.locks import hold, is_held
from axqua.jobs.processes import MARKER, end, tree

HAS_SHELL = os.name == "posix"


class LocalBackend:
    def __init__(self) -> None:
        self._children: dict[Path, subprocess.Popen[bytes]] = {}

    def require(self, processors: int) -> None:
        """It needs nothing that a system could lack."""

    def start(self, attempt: Attempt, launch: Launch) -> None:
        """The attempt's lock is taken exactly as long as its wrapper lives."""
        environment = {**os.environ, **launch.environment, MARKER: attempt.token}
        with (attempt.folder / LOG).open("ab") as log:
            start = partial(start_detached, cwd=attempt.folder, env=environment, stdout=log, stderr=log)
            if HAS_SHELL:
                with hold(attempt.mark(".lock")) as lock:
                    wrapper = [*SHELL, "-c", WRAPPER, attempt.token, attempt.folder.name]
                    child = start([*wrapper, *launch.command], stdin=lock)
            else:
                wrapper = [sys.executable, "-P", "-m", WRAPPER_MODULE, attempt.token]
                child = start([*wrapper, *launch.command], stdin=subprocess.DEVNULL)
                while child.poll() is None and not attempt.mark(".started").exists():
                    time.sleep(0.01)
        self._children[attempt.folder] = child

    def status(self, attempt: Attempt) -> Status:
        if is_held(attempt.mark(".lock")):
            return Status("running")
        self._reap(attempt)
        return Status("lost" if attempt.exit_code() is None else "ended")

    def stop(self, attempt: Attempt) -> None:
        if end(attempt.token):
            self._reap(attempt)

    def activity(self, attempt: Attempt) -> float | None:
        """A solver with an open socket may be waiting for a container or another host."""
        processes = tree(attempt.token)
        try:
            if not processes or any(process.net_connections("all") for process in processes):
                return None
            return sum(sum(process.cpu_times()[:4]) for process in processes)
        except psutil.Error:
            return None

    def _reap(self, attempt: Attempt) -> None:
        if child := self._children.pop(attempt.folder, None):
            with suppress(subprocess.TimeoutExpired):  # its lock may only have been moved away with the case
                child.wait(1)
