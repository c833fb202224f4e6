"""The runs of one calibration: their stored plan, their warm starts, and their outputs as arrays."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property

import numpy as np

from axqua.inference.problem import Prior, Settings, Space
from axqua.solvers.protocol import Neighbour, Trial
from axqua.store.plan import Plan
from axqua.workflows.job import Progress
from axqua.workflows.running.runner import Run, Runner
from axqua.workflows.study import Study, Survey
from axqua.workflows.trials import trial

Batch = Sequence[Mapping[str, float]]


class Campaign:
    def __init__(
        self, study: Study, runner: Runner, priors: Sequence[Prior], settings: Settings, smoke: bool, progress: Progress
    ) -> None:
        self.study, self._runner = study, runner
        self.runs: list[list[Run]] = []  # by parameter set, then by survey
        self._space, self._settings, self._progress = Space(priors), settings, progress
        self._names = [parameter.name for parameter in study.parameters]
        self._trials = [trial(survey, {}, smoke) for survey in study.calibration]
        self._made: list[Batch] = []
        self._stored: list[Batch] = []
        self._outside: list[np.ndarray] = []

    @cached_property
    def _plan(self) -> Plan:
        situations = [asdict(replace(survey.situation, name="")) for survey in self.study.calibration]
        return self._runner.plan({"parameters": sorted(self._names), "situations": situations})

    def named(self, parameters: np.ndarray) -> Batch:
        return [dict(zip(self._names, row, strict=True)) for row in parameters.tolist()]

    def trials(self, values: Mapping[str, float]) -> list[Trial]:
        return [replace(blank, parameters={name: values[name] for name in self._names}) for blank in self._trials]

    def resumed(self) -> list[Batch]:
        """The stored batches: every finished run, and of the others those that the case still allows."""
        stored = [[(values, self._finished(values)) for values in batch] for batch in self._plan.batches]
        finished = [runs for batch in stored for _, runs in batch if runs]
        if not any(all(run.ok for run in runs) for runs in finished):
            return []
        room = self._settings.max_runs - len(finished)
        for batch in stored:
            kept = []
            for values, runs in batch:
                allowed = room > 0 and all(p.min <= values[p.name] <= p.max for p in self.study.parameters)
                room -= allowed and not runs
                kept += [values] if runs or allowed else []
            self._stored += [kept] if kept else []
        return self._stored

    def make(self, batch: Batch) -> None:
        """Plan the batch on disk, and then make its runs."""
        self._made.append(batch)
        if (planned := [*self._made, *self._stored[len(self._made) :]]) != self._plan.batches:
            self._plan.save(planned)
        # A long first design goes in parts, so that its later runs can start from its earlier ones.
        parallel = self._settings.batch
        size = parallel * -(-(len(self._names) + 3) // parallel)
        for start in range(0, len(batch), size):
            self._run(batch[start : start + size])

    def abandon(self) -> None:
        """Let the next job choose a new first design, and try the failed runs again. No run is deleted."""
        self._runner.forget_failures(run for row in self.runs for run in row)
        self._plan.save([])

    def settle_outside(self) -> dict[str, np.ndarray]:
        """By situation, the target rows that most runs so far leave empty. Any run that differs has failed."""
        for index, survey in enumerate(self.study.calibration):
            patterns = Counter(_empty(survey, row[index]).tobytes() for row in self.runs if all(run.ok for run in row))
            usual = max(patterns, key=lambda pattern: (patterns[pattern], pattern.count(0)))
            self._outside.append(np.frombuffer(usual, dtype=bool))
        self.runs = [self._judged(row) for row in self.runs]
        return {survey.situation.name: rows for survey, rows in zip(self.study.calibration, self._outside, strict=True)}

    def training(self, count: int, fitted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Parameters and fitted outputs of the last `count` parameter sets. A failed one has a row of NaN."""
        rows, outputs = self.runs[-count:], np.full((count, fitted.sum()), np.nan)
        for values, row in zip(outputs, rows, strict=True):
            if all(run.ok for run in row):
                values[:] = np.concatenate(list(map(_modelled, self.study.calibration, row)))[fitted]
        return self._array([row[0].trial.parameters for row in rows]), outputs

    def _run(self, batch: Batch) -> None:
        surveys, before = len(self._trials), len(self.runs)
        trials = [
            replace(one, neighbours=self._neighbours(values, index))
            for values in batch
            for index, one in enumerate(self.trials(values))
        ]
        finished: list[Run] = []

        def count(run: Run) -> None:
            finished.append(run)
            if len(finished) % surveys == 0:
                done = before + len(finished) // surveys
                self._progress.step(done, max(done, self._settings.max_runs))

        runs = self._runner.run(trials, count)
        self.runs += [self._judged(runs[start : start + surveys]) for start in range(0, len(runs), surveys)]

    def _neighbours(self, values: Mapping[str, float], survey: int) -> tuple[Neighbour, ...]:
        runs = [row[survey] for row in self.runs if row[survey].ok]
        samples = [run.sample.values for run in runs if run.sample]
        # Runs that ignore their parameters must stay alike, so that the first design shows it.
        if all(np.array_equal(sample, samples[0], equal_nan=True) for sample in samples[1:]):
            return ()
        here, *there = self._space.to_unit(self._array([values, *(run.trial.parameters for run in runs)]))
        return tuple(Neighbour(run.folder, unit - here) for run, unit in zip(runs, there, strict=True))

    def _judged(self, row: list[Run]) -> list[Run]:
        for index, outside in enumerate(self._outside):
            survey, run = self.study.calibration[index], row[index]
            if run.ok and (differs := _empty(survey, run) != outside).any():
                point = survey.targets["id"].iloc[differs.argmax()]
                reason = f"it is empty at other points than the other runs, such as {point}"
                row[index] = replace(run, ok=False, reason=reason, sample=None)
        return row

    def _finished(self, values: Mapping[str, float]) -> list[Run]:
        runs = [run for one in self.trials(values) if (run := self._runner.finished(one))]
        return runs if len(runs) == len(self._trials) else []

    def _array(self, batch: Batch) -> np.ndarray:
        return np.array([[values[name] for name in self._names] for values in batch])


def _modelled(survey: Survey, run: Run) -> np.ndarray:
    assert run.sample
    return survey.modelled(run.sample.values)


def _empty(survey: Survey, run: Run) -> np.ndarray:
    return np.isnan(_modelled(survey, run))
