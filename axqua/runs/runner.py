"""Runs for trials: finished ones are reused, and missing ones are made."""

from collections.abc import Callable, Sequence
from pathlib import Path

from axqua.core.errors import InputError, SolverError
from axqua.runs.dispatcher import Dispatcher
from axqua.runs.ledger import Ledger
from axqua.runs.records import RUNS
from axqua.runs.reproduction import STARTED_OVER, is_reproduced, run_to_repeat
from axqua.runs.run import Progress, Run
from axqua.solvers.solver import Trial
from axqua.study.study import Study, Survey


class Runner:
    """One serves a whole job."""

    def __init__(self, study: Study, results: Path, progress: Progress, fresh: bool = False) -> None:
        """With `fresh`, the stored runs of the trials that this job asks for are set aside instead of reused."""
        self._study = study
        self._progress = progress
        self._say = progress.say
        self._fresh = fresh
        self.ledger = Ledger(study, results / RUNS, self._say)
        self.dispatcher = Dispatcher(study.case.execution, self.ledger, progress)
        self._renewed: set[str] = set()  # the first keys of the trials whose runs `fresh` has set aside
        self._processors = {self.ledger.processors}  # the numbers that need no warning, or have had one
        self._is_model_checked = False

    def run(self, trials: Sequence[Trial], on_finished: Callable[[int], None] = lambda count: None) -> list[Run]:
        """A run for each trial, in order. `on_finished` hears how many are there, each time that one more is."""
        if self._fresh:
            self._set_aside(trials)
        runs = {}
        for index, run in self.dispatcher.make(trials):
            runs[index] = run
            self._warn_of_processors(run)
            on_finished(len(runs))
        return [runs[index] for index in range(len(trials))]

    def run_counted(self, trials: Sequence[Trial], done: int = 0, later: int = 0) -> list[Run]:
        """For the jobs after a calibration, which know how many runs are `done` and come `later`.

        Raises `InputError` if the model is no longer the one that was calibrated.
        """
        total = done + len(trials) + later
        self._progress.step(done, total)
        if not self._is_model_checked:
            self._require_calibrated_model(trials)
        return self.run(trials, lambda count: self._progress.step(done + count, total))

    def finished(self, trial: Trial) -> Run | None:
        """The trial's run, good or failed; None if it is missing or stale. It starts nothing."""
        return self.ledger.look_up(trial)[1]

    def model_is_unchanged(self, surveys: Sequence[Survey], smoke: bool = False) -> bool:
        """Whether the stored runs of these surveys still hold. If the model's files cannot tell, one is repeated."""
        if not (stored := run_to_repeat(self._study, self.ledger, surveys, smoke)):
            return True
        self._say(f"Run {stored.name} is repeated, to check that the model is still the same.")
        return is_reproduced(stored, self._repeat)

    def start_over(self) -> None:
        """Move all stored runs and plans to where they are no longer reused."""
        store = self.ledger.store
        if store.folder.exists():
            self.dispatcher.stop_leftovers()
            store.folder.with_name(STARTED_OVER).touch()
            self._say(f"The calibration starts over. The earlier runs are now in {store.set_all_aside()}.")

    def _require_calibrated_model(self, upcoming: Sequence[Trial]) -> None:
        self._is_model_checked = True
        if not self._fresh:
            self.dispatcher.take_over(upcoming)  # before a repeat is started beside them
        surveys = [*self._study.calibration, *self._study.validation, *self._study.prediction]
        if not self.model_is_unchanged(surveys, smoke=any(trial.smoke for trial in upcoming)):
            raise InputError(
                "The model has changed since it was calibrated: a stored run was repeated, and gave other values. "
                "Undo the change, or calibrate again with `--option fresh=true`."
            )

    def _repeat(self, stored: Run) -> Run:
        repeated = self.dispatcher.repeat(stored)
        if not repeated.ok:
            raise SolverError(
                f"The repeat of the good run {stored.name} failed: {repeated.reason}\nIts log is {repeated.log}\n"
                "Mend that and submit again. If the model has changed, calibrate with `--option fresh=true`."
            )
        return repeated

    def _set_aside(self, trials: Sequence[Trial]) -> None:
        for trial in trials:
            first_key = next(self.ledger.keys(trial))
            if first_key not in self._renewed:
                self._renewed.add(first_key)
                for key in self.ledger.stored_keys(trial):
                    self.dispatcher.stop_leftovers()
                    self.ledger.store.set_aside(key)

    def _warn_of_processors(self, run: Run) -> None:
        if run.ok and run.processors not in self._processors:
            self._processors.add(run.processors)
            self._say(
                f"Warning: runs made with n_processors {run.processors} are reused, and new ones get "
                f"{self.ledger.processors}. The number of processors moves results by millimetres. "
                "`--option fresh=true` makes them all alike."
            )
