"""The runs of one calibration: their stored plan, their warm starts, and their outputs as the engine takes them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from axqua.core.errors import InputError
from axqua.core.files import digest, read_json, write_json
from axqua.core.situations import Situation
from axqua.inference.batch import ROUNDING, Batch
from axqua.inference.design import expected_runs
from axqua.inference.settings import Settings
from axqua.runs.records import KEY_LENGTH
from axqua.runs.run import SETTLED, Progress, Run, expects_derivatives, trial
from axqua.runs.runner import Runner
from axqua.solvers.solver import Neighbour, Outcome, RunFailedError, Trial
from axqua.study.study import Study

ParameterSets = Sequence[Mapping[str, float]]
Row = list[Run]  # the runs of one parameter set, one for each calibration survey

# With derivatives the posterior rests on one or two runs, so what they lack of settling does not average out. They are
# held to this share of the usual tolerance, which is about what averaging over six runs would leave.
_TOLERANCE_WITH_DERIVATIVES = 0.4
_MOST_EMPTY_RUNS = 3  # the smallest first design; fewer runs may be empty because of their parameters


class Campaign:
    def __init__(self, study: Study, results: Path, progress: Progress, settings: Settings, smoke: bool) -> None:
        self.study = study
        self._runner = Runner(study, results, progress)
        self.runs: list[Row] = []
        self.batches: list[Batch] = []  # the same runs, in the batches in which they were chosen
        self._progress = progress
        self._settings = settings
        self._smoke = smoke
        self._space = study.parameters
        needed = study.case.calibration.use_derivatives
        self._blank_trials = [replace(trial(one, {}, smoke), needs_derivatives=needed) for one in study.calibration]
        self._used = np.concatenate([survey.targets.used for survey in study.calibration])
        self._with_derivatives: list[Row] = []
        self.plan_file = self._runner.ledger.store.folder / f"plan-{self._plan_key()}.json"
        self._plan: list[ParameterSets] = []  # as it is on the disk

    def prepare(self, parameter_sets: Iterable[np.ndarray]) -> list[Path]:
        """Write the input files of these runs, and return their folders."""
        return list(map(self._runner.ledger.prepare, self._trials(map(self._space.named, parameter_sets))))

    def resume(self, fresh: bool) -> None:
        """Take in the runs of the stored plan, and make those that it lacks. A changed model starts over."""
        self._plan = self._stored_plan()
        if self._plan and not fresh:  # before a repeat is started beside them
            self._runner.dispatcher.take_over(self._trials(self._plan[-1]))
        if fresh or not self._runner.model_is_unchanged(self.study.calibration, self._smoke):
            self._runner.start_over()
            self._plan = []
        if planned := self._still_wanted(self._plan):
            self._save_plan(planned)
        for parameter_sets in planned:
            self._make(parameter_sets)

    def run(self, parameter_sets: Iterable[np.ndarray]) -> Batch:
        """Add these sets to the plan on disk, and then make their runs."""
        named = list(map(self._space.named, parameter_sets))
        self._save_plan([*self._plan[: len(self.batches)], named])
        self._make(named)
        self._require_values()
        return self.batches[-1]

    def finish(self) -> None:
        """Raise `SolverError` if the last runs have failed because every run would."""
        self._runner.dispatcher.rule_out_outage()
        self._progress.step(len(self.runs), len(self.runs))

    def abandon(self) -> None:
        """Let the next job choose a new first design. No run is deleted."""
        self._save_plan([])

    def outputs(self, rows: Sequence[Row]) -> np.ndarray:
        """(parameter sets, the targets of all surveys), with a row of NaN for a set with a failed run."""
        outputs = np.full((len(rows), len(self._used)), np.nan)
        for values, row in zip(outputs, rows, strict=True):
            if _is_good(row):
                pairs = zip(self.study.calibration, row, strict=True)
                values[:] = np.concatenate([run.output.at(survey.targets) for survey, run in pairs])
        return outputs

    def among_all_targets(self, among_used: np.ndarray) -> np.ndarray:
        """A mask of the used targets, which are those that the engine knows, as one of all surveys' targets."""
        mask = self._used.copy()
        mask[self._used] = among_used
        return mask

    def by_survey(self, mask: np.ndarray) -> dict[str, np.ndarray]:
        """A mask of all surveys' targets in parts, by the name of their survey."""
        ends = np.cumsum([len(survey.targets) for survey in self.study.calibration])
        return dict(zip((survey.name for survey in self.study.calibration), np.split(mask, ends[:-1]), strict=True))

    def judged_runs(self, fitted: np.ndarray) -> list[Row]:
        """The runs as the engine sees them: one that lacks a value at a `fitted` target has failed."""
        needed = self.by_survey(fitted)
        rows = [list(row) for row in self.runs]
        for row in rows:
            for index, (survey, run) in enumerate(zip(self.study.calibration, row, strict=True)):
                if run.ok and (lacking := np.isnan(run.output.at(survey.targets)) & needed[survey.name]).any():
                    point = survey.points.ids[survey.targets.point[lacking.argmax()]]
                    reason = f"it is empty at other points than the other runs, such as {point}"
                    row[index] = replace(run, reason=reason, outcome=Outcome(), result=None)
        return rows

    def _plan_key(self) -> str:
        """Other limits, priors or measurements keep it, and so reuse the plan's runs."""
        situations = [survey.situation for survey in self.study.calibration]
        unnamed = [replace(situation, name="", start=None, steering_file=None) for situation in situations]
        varied = {"parameters": sorted(self._space.names), "situations": [one.described() for one in unnamed]}
        own_model = self._runner.ledger.origin(Situation()).key
        other_models = {self._runner.ledger.origin(situation).key for situation in situations} - {own_model}
        return digest([own_model, varied, *sorted(other_models)])[:KEY_LENGTH]

    def _stored_plan(self) -> list[ParameterSets]:
        try:
            batches = read_json(self.plan_file)["batches"]
            return [[{name: float(values[name]) for name in values} for values in batch] for batch in batches]
        except FileNotFoundError:
            return []
        except (ValueError, LookupError, TypeError):
            self._progress.say(
                f"Warning: the plan {self.plan_file} is damaged. Its runs are chosen again, and finished ones reused."
            )
            return []

    def _save_plan(self, batches: list[ParameterSets]) -> None:
        if batches != self._plan:
            write_json(self.plan_file, {"batches": batches})
            self._plan = batches

    def _trials(self, parameter_sets: Iterable[Mapping[str, float]]) -> list[Trial]:
        """By parameter set, and then by survey."""
        return [
            replace(blank, parameters={name: values[name] for name in self._space.names})
            for values in parameter_sets
            for blank in self._blank_trials
        ]

    def _finished(self, values: Mapping[str, float]) -> Row:
        """The stored runs of a parameter set, or none if one is missing."""
        row = [run for one in self._trials([values]) if (run := self._runner.finished(one))]
        return row if len(row) == len(self._blank_trials) else []

    def _still_wanted(self, batches: Sequence[ParameterSets]) -> list[ParameterSets]:
        """Of a stored plan, every finished set, and those of the others that the limits and `max_runs` still allow.

        The plan ends with the first unfinished batch after which none was begun. What followed that was chosen in view
        of failures that have since been forgotten.
        """
        stored = [[(values, self._finished(values)) for values in batch] for batch in batches]
        finished = [row for batch in stored for _, row in batch if row]
        if not any(map(_is_good, finished)):
            return []
        last_begun = max(number for number, batch in enumerate(stored) if any(row for _, row in batch))
        is_complete = all(row for _, row in stored[last_begun])
        room = self._settings.max_runs - len(finished)
        wanted: list[ParameterSets] = []
        for batch in stored[: last_begun + (2 if is_complete else 1)]:
            kept = []
            for values, row in batch:
                if row:
                    kept.append(values)
                elif room > 0 and all(one.min <= values[one.name] <= one.max for one in self._space):
                    kept.append(values)
                    room -= 1
            if kept:
                wanted.append(kept)
        return wanted

    def _make(self, parameter_sets: ParameterSets) -> None:
        surveys = len(self._blank_trials)
        trials = [
            replace(one, neighbours=self._neighbours(one, survey), tolerance=self._tolerance(one, survey))
            for values in parameter_sets
            for survey, one in enumerate(self._trials([values]))
        ]
        has_worked = any(map(_is_good, self.runs))
        has_derivatives = bool(self._with_derivatives) if has_worked else expects_derivatives(self.study)
        done = len(self.runs)
        expected = expected_runs(len(self._space), self._settings, has_derivatives, done + len(parameter_sets))
        self._progress.step(done, expected)
        runs = self._runner.run(trials, lambda finished: self._progress.step(done + finished // surveys, expected))
        rows = [runs[start : start + surveys] for start in range(0, len(runs), surveys)]
        batch = self._as_batch(rows)
        self.runs += rows
        self.batches.append(batch)
        self._with_derivatives += [row for row, given in zip(rows, batch.derivatives, strict=True) if given is not None]

    def _require_values(self) -> None:
        good = list(filter(_is_good, self.runs))
        is_empty = all(np.isnan(self.outputs([row])[0, self._used]).all() for row in good)
        if is_empty and len(good) >= min(_MOST_EMPTY_RUNS, self._settings.max_runs):
            self.abandon()
            raise InputError("The solver has no value for any target that is fitted. Check the points' coordinates.")

    def _neighbours(self, one: Trial, survey: int) -> tuple[Neighbour, ...]:
        """The earlier runs of its survey from which the trial may start."""
        good = [row[survey] for row in self.runs if row[survey].ok]
        are_alike = all(np.array_equal(run.output.values, good[0].output.values, equal_nan=True) for run in good[1:])
        if are_alike and not self._with_derivatives:
            return ()  # runs that ignore their parameters must stay alike, so that the first design shows it
        here, *there = self._space.to_unit(self._space.array([one.parameters, *(run.trial.parameters for run in good)]))
        return tuple(Neighbour(run.folder, unit - here) for run, unit in zip(good, there, strict=True))

    def _tolerance(self, one: Trial, survey: int) -> Mapping[str, float]:
        """A tighter one once runs have derivatives, unless the run is finished or the flow misses the usual one."""
        settles = all(
            row[survey].outcome.remaining.get(quantity, 0) <= allowed
            for row in self._with_derivatives
            for quantity, allowed in one.tolerance.items()
        )
        if not self._with_derivatives or not settles or self._runner.finished(one):
            return one.tolerance
        return {quantity: _TOLERANCE_WITH_DERIVATIVES * allowed for quantity, allowed in one.tolerance.items()}

    def _as_batch(self, rows: Sequence[Row]) -> Batch:
        resolution = ROUNDING
        if any(run.outcome.remaining for row in rows for run in row):
            # Two runs may miss the steady state on opposite sides, each by its tolerance in each quantity and survey.
            tolerances = sum(len(blank.tolerance) for blank in self._blank_trials)
            resolution = 2 * SETTLED * np.sqrt(tolerances)
        parameters = self._space.array([row[0].trial.parameters for row in rows])
        return Batch(parameters, self.outputs(rows)[:, self._used], list(map(self._jacobian, rows)), resolution)

    def _jacobian(self, row: Row) -> np.ndarray | None:
        """(used targets, parameters), with NaN for a parameter that lacks derivatives in any survey.

        It is None unless the runs have a derivative other than 0.
        """
        if not (_is_good(row) and self.study.case.calibration.use_derivatives):
            return None
        pairs = list(zip(self.study.calibration, map(self._derivatives, row), strict=True))
        shared = [name for name in self._space.names if all(name in given for _, given in pairs)]
        if not any(np.nan_to_num(given[name]).any() for name in shared for _, given in pairs):
            return None
        jacobian = np.full((self._used.sum(), len(self._space)), np.nan)
        for name in shared:
            at_targets = np.concatenate([survey.targets.pick(given[name]) for survey, given in pairs])
            jacobian[:, self._space.names.index(name)] = np.nan_to_num(at_targets[self._used])
        return jacobian

    def _derivatives(self, run: Run) -> Mapping[str, np.ndarray]:
        try:
            return self._runner.ledger.solver(run.trial.situation).derivatives(run.folder, run.trial)
        except RunFailedError as error:
            raise InputError(f"{run.folder}: {error}. Mend it, or set `calibration.use_derivatives: false`.") from None


def _is_good(row: Row) -> bool:
    return all(run.ok for run in row)
