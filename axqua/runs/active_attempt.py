"""An attempt that has been started and not yet collected: how far it is, and whether it must be ended."""

import errno
import math
from collections.abc import Callable

from axqua.core.errors import InputError
from axqua.jobs.attempt import Attempt, Backend
from axqua.jobs.under_way import RunUnderWay, duration
from axqua.jobs.watchdog import Watchdog
from axqua.runs.ledger import Ledger
from axqua.solvers.solver import RunProgress, Trial

LOOK_SECONDS = 2.0  # between two readings of a solver's clock, each of which opens its files
_ALLOW_MORE = "Set execution.run_timeout to allow more"


class ActiveAttempt:
    def __init__(self, attempt: Attempt, trial: Trial, backend: Backend, ledger: Ledger, limit: float | None) -> None:
        """`limit` is the user's `run_timeout` in seconds."""
        self.attempt = attempt
        self.cause = ""  # why we or the scheduler ended it, or what is known if it is gone without an exit code
        self._trial = trial
        self._backend = backend
        self._ledger = ledger
        self._limit = limit
        self._watchdog = Watchdog(attempt, backend)
        self._slowest_peer = 0.0  # seconds; 0 without one
        self._waiting = ""  # the scheduler's reason
        self._progress: RunProgress | None = None
        self._looked = 0.0  # at this running time in seconds

    def has_ended(self, say: Callable[[str], None]) -> bool:
        """Look at the attempt once. If that returns true, nothing of it runs any more."""
        status = self._backend.status(self.attempt)
        run_folder = self.attempt.folder.parent
        if not run_folder.exists():  # moved with its case, where the next job finds the solver at work
            raise FileNotFoundError(errno.ENOENT, "The run's folder is gone", str(run_folder))
        if status.phase == "over_limit":
            self.cause = f"ended at {status.detail}"
        elif status.phase == "lost":
            self.cause = f"killed from outside: {status.detail or 'it ended without an exit code'}"
        elif status.phase != "ended":
            if status.detail and status.detail != self._waiting:
                say(f"Run {run_folder.name} waits: {status.detail}.")
            if status.detail or status.phase == "running":
                self._waiting = status.detail
            self._watchdog.tick(status.phase == "running")
            self._look()
            self.cause = self._overdue()
            if not self.cause:
                return False
        if self.attempt.exit_code() != 0:
            self._backend.stop(self.attempt)  # a crash may leave processes behind too
        return True

    @property
    def is_worth_showing(self) -> bool:
        return bool(self._looked or self._waiting)

    def shown(self) -> RunUnderWay:
        watchdog = self._watchdog
        progress = self._progress
        slowest_peer = self._slowest_peer
        left = watchdog.seconds_until(progress.total_seconds) if progress and progress.total_seconds else None
        if left is None and slowest_peer > watchdog.seconds:
            left = slowest_peer - watchdog.seconds
        unsettled = progress.unsettled if progress else None
        return RunUnderWay(
            run=self.attempt.run_name,
            situation=self._trial.situation.name,
            seconds=round(watchdog.seconds),
            simulated_seconds=progress.simulated_seconds if progress else None,
            total_seconds=progress.total_seconds if progress else None,
            unsettled=unsettled if unsettled is not None and math.isfinite(unsettled) else None,
            seconds_left=None if left is None else round(left),
            stalled_seconds=round(watchdog.standstill) if watchdog.is_stalled(slowest_peer) else None,
            waiting=self._waiting,
        )

    def _look(self) -> None:
        if self._watchdog.seconds - self._looked < LOOK_SECONDS:
            return
        self._looked = self._watchdog.seconds
        self._slowest_peer = self._ledger.slowest_peer(self._trial)
        try:
            self._progress = self._ledger.solver(self._trial.situation).progress(self.attempt.folder) or self._progress
        except (OSError, ValueError, InputError):  # the solver is in the middle of writing
            return
        if self._progress:
            self._watchdog.saw_clock(self._progress.simulated_seconds)

    def _overdue(self) -> str:
        """Why it must be ended, or "". The user's limit replaces our own."""
        watchdog = self._watchdog
        if limit := self._limit:
            return f"timed out: ended after {limit:g} s (execution.run_timeout)" if watchdog.seconds > limit else ""
        if self._progress and watchdog.has_stopped:
            stood = f"{self._progress.simulated_seconds:g} s for {duration(watchdog.standstill)}"
            return f"hung: ended after the solver's clock had stood at {stood}. {_ALLOW_MORE}"
        if (peer := self._slowest_peer) and watchdog.is_hung(peer):
            slowest = f"the slowest finished run took {peer:.3g} s"
            return f"hung: ended after {watchdog.seconds:.0f} s, where {slowest}. {_ALLOW_MORE}"
        return ""
