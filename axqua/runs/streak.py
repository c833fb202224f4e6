"""The failure policy: which failed runs count against their parameters, and when failures end the job.

A run has failed when its retry has failed too. While a licence server or a drive is down, that happens to every run.
So a failure is stored only once the solver has worked again in the same situation: in a run that was started later, or
in a probe run, which repeats a good one. Until then only this job knows of it, and the next job would try it again.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from axqua.core.errors import SolverError
from axqua.core.text import counted
from axqua.jobs.attempt import Attempt
from axqua.runs.run import Run

TRIES = 2  # at each run
PROBE_AFTER = 2  # failed runs in a row, so that an outage costs five starts of the solver with the probe run
# Failed runs in a row that end a job with no good run to probe with. If a third of the parameter sets fail, one
# design in 250 begins with so many of them.
GIVE_UP_AFTER = 5


@dataclass
class Streak:
    """The failed runs of one situation since the solver was last seen to work in it."""

    parallel_runs: int
    record_failure: Callable[[Run], None]
    probe: Run | None = None  # the quickest good run
    failures: dict[int, Run] = field(default_factory=dict)  # by the number of their last start in this job

    @property
    def is_too_long(self) -> bool:
        """Runs that start together fail before their good neighbours end, so it takes a whole round of them.

        Without a good run, those that an earlier job has tried do not count. So each job gets further than the last.
        """
        if self.probe:
            return len(self.failures) >= max(PROBE_AFTER, self.parallel_runs)
        new = [run for run in self.failures.values() if Attempt(run.folder).number <= TRIES]
        return len(new) >= max(GIVE_UP_AFTER, self.parallel_runs)

    def add(self, run: Run, start: int | None) -> None:
        """Take in a run. `start` counts the job's starts of the solver, and is None for a run that is reused."""
        if run.ok and (not self.probe or run.seconds < self.probe.seconds):
            self.probe = run
        if start is None:
            return
        if run.ok:
            self._confirm([earlier for earlier in self.failures if earlier < start])
        else:
            self.failures[start] = run

    def resolve(self, repeat: Callable[[Run], Run]) -> None:
        """Store the failures if a probe run shows that the solver works. Otherwise raise `SolverError`."""
        last = repeat(self.probe) if self.probe else self.failures[max(self.failures)]
        if last.ok:
            self._confirm(list(self.failures))
            return
        failed = f"{counted(len(self.failures), 'run')} of {last.trial.situation.name} failed in a row"
        if self.probe:
            found = f"The solver has stopped working: {failed}, and so did the repeat of a run that was good before"
            advice = "Mend that and submit again."
        else:
            found = f"The solver has not worked yet: {failed}. The last"
            advice = "Mend that and submit again. If only such values fail, each job tries more, up to `max_runs`."
        raise SolverError(
            f"{found}: {last.reason}\nIts log is {last.log}\n"
            f"{advice} Good runs are kept, and these failures are forgotten."
        )

    def _confirm(self, starts: list[int]) -> None:
        for start in starts:
            self.record_failure(self.failures.pop(start))
