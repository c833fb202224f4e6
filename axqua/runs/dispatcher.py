"""Making the missing runs of a batch, several at a time, under the failure policy of `streak.py`."""

import time
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from axqua.case.schema import Execution
from axqua.jobs.attempt import Attempt
from axqua.jobs.backends import backends
from axqua.jobs.queue import pause
from axqua.runs.active_attempt import LOOK_SECONDS, ActiveAttempt
from axqua.runs.ledger import Ledger
from axqua.runs.records import stop_leftovers
from axqua.runs.run import Progress, Run
from axqua.runs.streak import TRIES, Streak
from axqua.solvers.solver import Trial


@dataclass(eq=False)
class Task:
    """A trial on its way to a run."""

    index: int  # in its batch
    trial: Trial
    tries_left: int = TRIES
    repeat: str = ""  # for a repeat of a finished run: what sets its key apart
    key: str = ""  # of its run, as last looked up
    unsettled: Run | None = None  # its good run, while that is continued to meet a tighter tolerance
    start: int | None = None  # the number of its last start in this job; None if this job has not started it


class Dispatcher:
    def __init__(self, execution: Execution, ledger: Ledger, progress: Progress) -> None:
        self._execution = execution
        self._ledger = ledger
        self._progress = progress
        self._say = progress.say
        self._backends = backends(execution.slurm)
        self._streaks: dict[str, Streak] = defaultdict(lambda: Streak(execution.parallel_runs, ledger.record_failure))
        self._starts = count()
        self._active: dict[Task, ActiveAttempt] = {}
        self._has_stopped_leftovers = False

    def make(self, trials: Sequence[Trial]) -> Iterator[tuple[int, Run]]:
        """Each trial's index with its run, good or failed, as soon as that is there."""
        self.take_over(trials)
        for task, run in self._work_off([Task(index, trial) for index, trial in enumerate(trials)]):
            self._streaks[task.trial.situation.name].add(run, task.start)
            yield task.index, run

    def take_over(self, trials: Sequence[Trial]) -> None:
        """Await and collect the attempts at these trials that a dead worker has left. It starts nothing.

        Their failures count for nothing, since what ended that worker may have ended its solvers too.
        """
        left = {attempt: trial for trial in trials if (attempt := self._ledger.uncollected(trial))}
        for attempt, trial in left.items():
            if self._backends[attempt.backend].status(attempt).is_under_way:
                self._say(f"Run {attempt.run_name} of an earlier job is still under way, and is awaited.")
            self._watch(Task(0, trial), attempt)
        while self._active:
            self._collect(self._next_to_end())

    def repeat(self, run: Run, tries: int = TRIES) -> Run:
        """Make a finished run once more, while no other is under way. Only a failed repeat leaves its files."""
        ((_, repeated),) = self._work_off([Task(0, run.trial, tries, repeat=uuid.uuid4().hex)])
        if repeated.ok:
            self._ledger.store.delete(repeated.key)
        return repeated

    def rule_out_outage(self) -> None:
        """Raise `SolverError` unless the solver still works wherever the last runs have failed."""
        for streak in self._streaks.values():
            if streak.failures:
                streak.resolve(self._probe)

    def stop_leftovers(self) -> None:
        """End the solvers of a dead worker that this job has not taken over, since they would compete with it."""
        if not self._has_stopped_leftovers:
            stop_leftovers(self._ledger.store.folder)
            self._has_stopped_leftovers = True

    def _probe(self, good: Run) -> Run:
        self._say(f"The good run {good.name} is repeated, to see if the solver still works.")
        return self.repeat(good, tries=1)

    def _work_off(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Run]]:
        waiting = []
        for asked in tasks:
            if run := self._look_up(asked):
                yield asked, run
            else:
                waiting.append(asked)
        while waiting or self._active:
            if task := self._next_to_start(waiting):
                key = task.key
                if run := self._look_up(task):  # an equal trial has finished meanwhile
                    waiting.remove(task)
                    yield task, run
                elif task.key == key:  # else another task may be at work under the new key
                    waiting.remove(task)
                    self._start(task)
            else:
                ended = self._next_to_end()
                if run := self._collect(ended):
                    yield ended, run
                else:
                    waiting.insert(0, ended)  # a retry comes next, so that an outage is found early

    def _look_up(self, task: Task) -> Run | None:
        """The task's run, unless that must still be made or continued."""
        task.key, run = self._ledger.look_up(task.trial, task.repeat)
        task.unsettled = run if run and self._ledger.must_continue(run) else None
        return None if task.unsettled else run

    def _next_to_start(self, waiting: Sequence[Task]) -> Task | None:
        """None while an active attempt must end first."""
        active_keys = {task.key for task in self._active}
        task = next((task for task in waiting if task.key not in active_keys), None)
        if not task or len(self._active) >= self._execution.parallel_runs:
            return None
        streak = self._streaks[task.trial.situation.name]
        if streak.is_too_long and not task.repeat:
            if self._active:  # one of them may yet end the streak
                return None
            streak.resolve(self._probe)
        return task

    def _start(self, task: Task) -> None:
        if not task.repeat:  # which may come before the job knows which of the leftovers it needs
            self.stop_leftovers()
        attempt, launch = self._ledger.begin(task.key, task.trial, bool(task.repeat), task.unsettled)
        self._backends[attempt.backend].start(attempt, launch)
        task.start = next(self._starts)
        self._watch(task, attempt)

    def _watch(self, task: Task, attempt: Attempt) -> None:
        backend = self._backends[attempt.backend]
        self._active[task] = ActiveAttempt(attempt, task.trial, backend, self._ledger, self._execution.run_timeout)

    def _next_to_end(self) -> Task:
        since = shown = time.monotonic()
        while True:
            for task, active in self._active.items():
                if active.has_ended(self._say):
                    return task
            if time.monotonic() - shown > LOOK_SECONDS:
                self._show()
                shown = time.monotonic()
            time.sleep(pause(since))

    def _collect(self, task: Task) -> Run | None:
        """The run of a task whose attempt has ended; None if the task needs another attempt."""
        ended = self._active.pop(task)
        self._show()
        run = self._ledger.collect(task.trial, ended.attempt, inherited=task.start is None, cause=ended.cause)
        if not run:
            return None
        if run.ok:
            self._say(f"Run {run.name} took {run.seconds:.1f} s.")
            return run
        task.tries_left -= 1
        if task.tries_left > 0:
            self._say(f"Run {run.name} failed, and is tried again: {run.reason} (see {run.log}).")
            return None
        self._say(f"Run {run.name} failed: {run.reason} (see {run.log}).")
        if task.unsettled:
            self._say(f"Warning: run {run.name} could not be continued, and is used as it was.")
            self._streaks[task.trial.situation.name].add(run, task.start)
            task.start = None  # the old run is no sign that the solver works
            return self._ledger.look_up(task.trial)[1]
        return run

    def _show(self) -> None:
        self._progress.show([active.shown() for active in self._active.values() if active.is_worth_showing])
