"""When a run is stalled, and when it has taken too long."""

import time
from typing import NamedTuple

from axqua.jobs.attempt import Attempt, Backend

SHORTEST_LIMIT_SECONDS = 60.0
SILENT_FACTOR = 20  # a cold start can take ten times as long as a warm one, and the machine may be busier
WRITING_FACTOR = 100
STALLED_FACTOR = 3  # of what was usual so far; it is only shown
# For how many shortest limits a clock may stand: before and after its time steps a solver reads, splits and merges.
COMPUTING_STANDSTILL, WRITING_STANDSTILL = 3, 30
STANDSTILL_SHARE = 0.25  # of the run so far, if that is longer: a large mesh takes long to split and merge too
PACE_KNOWN_FROM = 2  # moves of the clock. Before that, an hour may be the usual time between two of its lines.
IDLE_SHARE = 0.01  # of one processor: more than a loop around a sleep needs
LONGEST_TICK_SECONDS = 5.0  # a longer gap between two looks means that the computer, or we, were suspended


class ClockMove(NamedTuple):
    seconds: float  # of running time
    simulated: float


class Watchdog:
    """Counts only the time in which the run was seen running: no suspension, no wait in a scheduler's queue."""

    def __init__(self, attempt: Attempt, backend: Backend) -> None:
        self._attempt = attempt
        self._backend = backend
        self._tick = time.monotonic()
        self._last_write = -1.0
        self._cpu_seconds = 0.0
        self._looked = self._wrote = self._worked = 0.0  # the running time at the last look, write and sign of work
        self._clock: list[ClockMove] = []  # its first and its last
        self._moves = 0
        self._longest_pause = 0.0
        self.seconds = 0.0

    def tick(self, running: bool) -> None:
        before = self._tick
        self._tick = time.monotonic()
        if running:
            self.seconds += min(self._tick - before, LONGEST_TICK_SECONDS)
        between_looks = min(max(self.seconds, SHORTEST_LIMIT_SECONDS) / 12, SHORTEST_LIMIT_SECONDS / 2)
        if self.seconds - self._looked > between_looks:
            self._look()

    def saw_clock(self, simulated: float) -> None:
        if self._clock and simulated == self._clock[-1].simulated:
            return
        self._longest_pause = max(self._longest_pause, self.standstill if self._clock else self.seconds)
        self._moves += bool(self._clock)
        self._clock[1:] = [ClockMove(self.seconds, simulated)]

    def seconds_until(self, simulated: float) -> float | None:
        """Until the solver's clock shows this time, at its mean pace so far; None where that is not known."""
        if not self._clock or self._clock[-1].simulated <= self._clock[0].simulated:
            return None
        (start, first), (end, last) = self._clock
        return max((simulated - last) * (end - start) / (last - first) - self.standstill, 0.0)

    @property
    def standstill(self) -> float:
        """Seconds since the solver's clock moved or, if it shows none, since it wrote."""
        return self.seconds - self._clock[-1].seconds if self._clock else self._looked - self._wrote

    def is_stalled(self, longest_peer: float) -> bool:
        usual = self._longest_pause if self._clock else longest_peer
        return self.standstill > max(SHORTEST_LIMIT_SECONDS, STALLED_FACTOR * usual)

    @property
    def has_stopped(self) -> bool:
        """Whether its clock has stood for far longer than ever before. One that computes or writes gets more time."""
        if not self._clock or self.standstill < max(SHORTEST_LIMIT_SECONDS, SILENT_FACTOR * self._longest_pause):
            return False
        writes = self._looked - self._wrote < self.standstill / 2
        allowed = SHORTEST_LIMIT_SECONDS * (WRITING_STANDSTILL if writes else COMPUTING_STANDSTILL)
        allowed = max(allowed, STANDSTILL_SHARE * self._clock[-1].seconds)
        return self.is_idle or (self._moves >= PACE_KNOWN_FROM and self.standstill > allowed)

    def is_hung(self, longest_peer: float) -> bool:
        """Whether it has taken far longer than its slowest finished peer. One that still writes gets more time."""
        silent = self._looked - self._wrote > self.seconds / 2
        return self.seconds > max(SHORTEST_LIMIT_SECONDS, longest_peer * (SILENT_FACTOR if silent else WRITING_FACTOR))

    @property
    def is_idle(self) -> bool:
        """Whether it has neither computed, written nor held a connection for most of a minute."""
        return self._looked - self._worked > 0.7 * SHORTEST_LIMIT_SECONDS

    def _look(self) -> None:
        last_write = self._attempt.last_write()
        cpu_seconds = self._backend.activity(self._attempt)
        idle_seconds = (self.seconds - self._looked) * IDLE_SHARE
        if last_write != self._last_write:
            self._wrote = self._worked = self.seconds
        elif cpu_seconds is None or abs(cpu_seconds - self._cpu_seconds) > idle_seconds:
            self._worked = self.seconds
        self._looked = self.seconds
        self._last_write = last_write
        self._cpu_seconds = cpu_seconds or 0.0
