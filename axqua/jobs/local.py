"""Runs on this computer."""

import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil

from axqua.jobs.attempt import WRAPPER, Attempt, Status
from axqua.jobs.locks import hold, is_held
from axqua.launch import LOG, Launch

MARKER = "AXQUA_RUN"  # in the environment of all that a solver starts, even after it has left its parent
GRACE_SECONDS = 3  # between TERM and KILL


class Local:
    def __init__(self) -> None:
        self._children: dict[Path, subprocess.Popen[bytes]] = {}

    def require(self) -> None:
        """A shell is all that it takes."""

    def start(self, attempt: Attempt, launch: Launch) -> None:
        # The wrapper holds the lock as its standard input, so the lock is taken exactly as long as the wrapper lives.
        with hold(attempt.mark(".lock")) as lock, (attempt.folder / LOG).open("ab") as log:
            self._children[attempt.folder] = subprocess.Popen(
                ["/bin/sh", "-c", WRAPPER, "axqua-run", attempt.folder.name, *launch.command],
                cwd=attempt.folder,
                env={**os.environ, **launch.environment, MARKER: attempt.token},
                stdin=lock,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def status(self, attempt: Attempt) -> Status:
        if is_held(attempt.mark(".lock")):
            return Status("running")
        self._reap(attempt)
        return Status("lost" if attempt.exit_code() is None else "ended")

    def stop(self, attempt: Attempt) -> None:
        processes = _tree(attempt)
        for process in processes:
            with suppress(psutil.Error):
                process.terminate()
        deadline = time.monotonic() + GRACE_SECONDS
        while processes and time.monotonic() < deadline + GRACE_SECONDS:
            time.sleep(0.02)
            processes = _tree(attempt, known=processes)
            for process in processes if time.monotonic() > deadline else ():
                with suppress(psutil.Error):
                    process.kill()
        if not processes:
            self._reap(attempt)

    def activity(self, attempt: Attempt) -> float | None:
        """The CPU seconds so far. A solver with an open socket may be waiting for a container or another host."""
        processes = _tree(attempt)
        try:
            if not processes or any(process.net_connections("all") for process in processes):
                return None
            return sum(process.pid + sum(process.cpu_times()[:4]) for process in processes)
        except psutil.Error:
            return None

    def _reap(self, attempt: Attempt) -> None:
        if child := self._children.pop(attempt.folder, None):
            child.wait()


def _tree(attempt: Attempt, known: list[psutil.Process] | None = None) -> list[psutil.Process]:
    """The living processes that carry the attempt's marker, or share a session or a line of descent with one."""
    living = {}
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.status() != psutil.STATUS_ZOMBIE:
                living[process] = (process.ppid(), os.getsid(process.pid))
    found = [process for process in living if process in (known or ()) or _is_marked(process, attempt.token)]
    while True:
        ids, sessions = {process.pid for process in found}, {living[process][1] for process in found}
        more = [
            process
            for process, (parent, session) in living.items()
            if process.pid not in ids and (parent in ids or session in sessions)
        ]
        if not more:
            # The wrapper goes first, or it would record the ending that we cause as the solver's own.
            return sorted(found, key=lambda process: living[process][0] in ids)
        found += more


def _is_marked(process: psutil.Process, token: str) -> bool:
    with suppress(psutil.Error):
        return bool(process.environ().get(MARKER) == token)
    return False
