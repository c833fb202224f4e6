"""The runs of a validation or a prediction: one in the middle of the posterior, and those behind its band."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from axqua.core.files import digest
from axqua.core.parameters import Parameter, ParameterSpace, Prior
from axqua.core.quantities import LEVEL, SPEED
from axqua.core.situations import DISCHARGE_FACTOR, is_own_factor
from axqua.inference.bands import band_design
from axqua.inference.ensemble import Ensemble, Linearised, representative
from axqua.runs.run import Run, expects_derivatives, require_ok, trial
from axqua.runs.runner import Runner
from axqua.solvers.solver import Neighbour, Trial
from axqua.study.outflow import Outflow
from axqua.study.planned import own_values
from axqua.study.study import Study, Survey

DRAWS = 40  # give a standard deviation to 11 % or better, which is what 20 axes would cost
CHECKS = (4, 12)  # draws that show how far a solver's derivatives hold: at first, and if those leave a doubt
UNEXPLAINED = 0.25  # of the variance; beyond it, the band would rest on the few draws more than on the derivatives
# Of a parameter, in which a depth is nearly linear: Strickler's value, any factor, a height ks, Manning's n, a level.
_POWERS = (-0.6, 0.0, 0.3, 0.6, 1.0)
_MOST_FAILED = 0.25  # of the draws; more could hide a side of the posterior
_MIDDLE = (0.1, 0.9)  # levels of the draws. Best values beyond them lie at a limit, with the posterior on one side.
_MOST_SLOPES = 1e8  # numbers, which take 0.8 GB
# A change of a few millimetres decides a permit, so compared runs settle this much further than other predictions.
_COMPARED_TOLERANCE = 0.1
_COMPARED_SPEED_TOLERANCE = 0.3  # a real river's speed wavers by more than a tenth of the usual one for ever


@dataclass(frozen=True, eq=False)
class BandRuns:
    """The runs of one situation. Without a `spread` there is no band."""

    centre: Run
    spread: Sequence[Run] = ()
    discharge: Sequence[Run] = ()  # at its two ends, if it is uncertain
    widths: np.ndarray | None = None  # of the posterior's axes, whose ends `spread` has in pairs; None for draws
    linearised: Linearised | None = None
    at_best: Run | None = None  # of a state that is compared, unless the centre is that run
    names: Sequence[str] = ()  # of the parameters of `linearised`

    @property
    def runs(self) -> list[Run]:
        return [self.centre, *self.spread, *self.discharge]

    @property
    def reported(self) -> Run:
        """The run whose values are reported. A compared state has that at the best values, which anyone can repeat."""
        return self.at_best or self.centre

    @property
    def ensemble(self) -> Ensemble:
        spread = [run.output.values if run.ok else None for run in self.spread]
        discharge = [run.output.values if run.ok else None for run in self.discharge]
        return Ensemble(self.centre.output.values, spread, discharge, self.widths, self.linearised)


class BandRunner:
    """Runs one situation, or a planned and a present one with the same parameter sets."""

    def __init__(
        self, study: Study, runner: Runner, surveys: Sequence[Survey], best: Mapping[str, float], smoke: bool
    ) -> None:
        self._study = study
        self._runner = runner
        self._surveys = surveys
        self._is_taken_over = [not is_own_factor(name) for name in best]
        self._best = {name: value for name, value in best.items() if not is_own_factor(name)}
        self._smoke = smoke
        self._own = {survey: own_values(study, survey, self._best) for survey in surveys}
        self._counted: set[tuple[str, str]] = set()  # the survey's name and the key of each run so far

    def at_best(self) -> list[BandRuns]:
        return [BandRuns(run) for run in self._centres(self._best, to_follow=0)]

    def with_bands(self, draws: np.ndarray) -> list[BandRuns]:
        """The runs of each survey. `draws` (m, d) of the posterior are in the order of the best values."""
        draws = draws.compress(self._is_taken_over, axis=1)  # a mask would change the order of sums, and so the runs
        ranges = zip(self._best, draws.min(axis=0), draws.max(axis=0), strict=True)
        space = ParameterSpace([Parameter(name, Prior(low, high)) for name, low, high in ranges])
        units = space.to_unit(draws)
        best = space.to_unit(space.array([self._best])[0])
        lowest, highest = np.quantile(units, _MIDDLE, axis=0)
        is_lopsided = ((best < lowest) | (best > highest)).any()  # then its middle fits worse than the best values
        axes = band_design(units, best if is_lopsided else None) if 2 * len(space) < DRAWS else None
        middle = space.named(self._placed(space, axes.centre)) if axes and not is_lopsided else self._best
        needs_best = middle != self._best and self._is_compared(self._surveys[0])
        sets = self._placed(space, axes.ends.reshape(-1, len(space))) if axes else draws[representative(units, DRAWS)]
        at_best = space.array([self._best])[: int(needs_best)]
        # Derivatives are no gain where the runs without them are as few, or are there already.
        may_linearise = len(sets) + needs_best > CHECKS[0] and not self._are_finished(space, sets)
        expected = CHECKS[0] if may_linearise and expects_derivatives(self._study) else len(sets) + needs_best
        centres = self._centres(middle, to_follow=expected * len(self._surveys) + self._discharge_runs())
        ends = [self._discharge_ends(*pair) for pair in zip(self._surveys, centres, strict=True)]
        to_follow = (expected - needs_best) * len(self._surveys)
        made_ends = self._run(ends, expected * len(self._surveys))
        made = [BandRuns(centre, discharge=runs) for centre, runs in zip(centres, made_ends, strict=True)]
        if needs_best:
            runs = [one.spread[0] for one in self._spread(made, space, middle, at_best, to_follow)]
            require_ok(runs)
            made = [replace(one, at_best=run) for one, run in zip(made, runs, strict=True)]
        if may_linearise:
            checks = np.vstack([*at_best, *draws[representative(units, CHECKS[-1])]])
            counts = [count for count in CHECKS if count < len(sets) + needs_best]
            if linearised := self._linearised(made, space, middle, draws, [checks[:count] for count in counts]):
                return _usable(linearised)
        widths = axes.widths if axes else None
        return _usable([replace(one, widths=widths) for one in self._spread(made, space, middle, sets)])

    def _linearised(
        self,
        made: Sequence[BandRuns],
        space: ParameterSpace,
        middle: Mapping[str, float],
        draws: np.ndarray,
        checks: Sequence[np.ndarray],
    ) -> list[BandRuns]:
        """With the solver's derivatives, and runs at the first of the `checks` that bear them out; else none.

        Each of the `checks` is a number of parameter sets. Their runs also choose among the `_POWERS`.
        """
        if self._smoke or not self._study.case.calibration.use_derivatives:
            return []
        slopes = [own for one in made if (own := slopes_of(self._study, one.centre, space.names)) is not None]
        if len(slopes) < len(made):
            return []
        for sets in checks:
            checked = [replace(one, names=space.names) for one in self._spread(made, space, middle, sets)]
            if not all(run.ok for one in checked for run in one.spread):
                break
            with_middle = np.vstack([space.array([middle]), sets])
            by_power = [
                [
                    replace(one, linearised=Linearised.in_power(own, with_middle, draws, power))
                    for one, own in zip(checked, slopes, strict=True)
                ]
                for power in _POWERS
            ]
            shares = np.array([np.hstack(list(map(_unexplained_shares, states))) for states in by_power])
            straightest = int(np.argmin(shares.sum(axis=1)))
            if shares[straightest].max() <= UNEXPLAINED:
                return by_power[straightest]
        return []

    def _are_finished(self, space: ParameterSpace, sets: np.ndarray) -> bool:
        trials = (self._trial(survey, space.named(values)) for survey in self._surveys for values in sets)
        return all(map(self._runner.finished, trials))

    def _discharge_runs(self) -> int:
        return sum(len(self._outflow(survey).ends(survey.situation)) for survey in self._surveys)

    def _placed(self, space: ParameterSpace, units: np.ndarray) -> np.ndarray:
        """Points of the unit cube as parameter sets that keep the case's order by `above`."""
        declared = self._study.parameters
        sets = space.from_unit(units)
        return declared.in_order(sets) if declared.names == space.names else sets

    def _is_compared(self, survey: Survey) -> bool:
        planned = (one for one in self._study.prediction if survey.entry)  # a validation may have the same name
        return any(one.present and survey.name in (one.name, one.present.name) for one in planned)

    def _trial(self, survey: Survey, values: Mapping[str, float]) -> Trial:
        made = trial(survey, self._own[survey].applied_to(values), self._smoke)
        if not self._is_compared(survey):
            return made
        shares = dict.fromkeys(made.tolerance, _COMPARED_TOLERANCE) | {SPEED: _COMPARED_SPEED_TOLERANCE}
        tolerance = {name: shares[name] * size for name, size in made.tolerance.items()}
        return replace(made, is_compared=True, tolerance=tolerance)

    def _centres(self, values: Mapping[str, float], to_follow: int) -> list[Run]:
        """They keep their derivatives even without bands, since a later job with bands would take the same runs."""
        runs = [run for (run,) in self._run([[self._trial(survey, values)] for survey in self._surveys], to_follow)]
        require_ok(runs)
        return runs

    def _outflow(self, survey: Survey) -> Outflow:
        study = self._study
        return Outflow(study.case, study.entry(survey), study.solver.of(survey.situation), study.rating)

    def _discharge_ends(self, survey: Survey, centre: Run) -> list[Trial]:
        middle = replace(centre.trial, needs_derivatives=False)
        return [
            replace(middle, situation=situation, parameters={**middle.parameters, **_factor(middle, factor)})
            for situation, factor in self._outflow(survey).ends(survey.situation)
        ]

    def _spread(
        self,
        made: Sequence[BandRuns],
        space: ParameterSpace,
        middle: Mapping[str, float],
        sets: np.ndarray,
        to_follow: int = 0,
    ) -> list[BandRuns]:
        """`made`, with runs at the parameter `sets` as its spread. Each starts from the run in the middle."""
        offsets = list(map(space.named, space.to_unit(space.array([middle])) - space.to_unit(sets)))
        groups = []
        for survey, centre in zip(self._surveys, (one.centre for one in made), strict=True):
            trials = [replace(self._trial(survey, space.named(values)), needs_derivatives=False) for values in sets]
            apart = (np.array([offset.get(name, 0.0) for name in centre.trial.parameters]) for offset in offsets)
            starts = [(Neighbour(centre.folder, offset),) if offset.any() else () for offset in apart]
            groups.append([replace(one, neighbours=start) for one, start in zip(trials, starts, strict=True)])
        return [replace(one, spread=runs) for one, runs in zip(made, self._run(groups, to_follow), strict=True)]

    def _run(self, groups: Sequence[Sequence[Trial]], to_follow: int = 0) -> list[list[Run]]:
        """The runs of each group of trials. Sets that differ only in values that a planned model keeps are one run.

        `to_follow` is the number of runs after these, for the job's progress.
        """
        found = []
        for index, (survey, trials) in enumerate(zip(self._surveys, groups, strict=True)):
            keys = [digest([one.situation.forcing(), one.parameters]) for one in trials]
            distinct = dict(zip(keys, trials, strict=True))
            to_come = to_follow + sum(map(len, groups[index + 1 :]))
            self._counted |= {(survey.name, key) for key in distinct}
            done = len(self._counted) - len(distinct)
            runs = self._runner.run_counted(list(distinct.values()), done, to_come) if trials else []
            by_key = dict(zip(distinct, map(self._on_the_bed, runs), strict=True))
            found.append([by_key[key] for key in keys])
        return found

    def _on_the_bed(self, run: Run) -> Run:
        """For a point on dry land a solver may give the water nearby. A prediction has the bed there."""
        trial = run.trial
        if not (run.ok and self._surveys[0].entry and LEVEL in trial.quantities):
            return run
        if self._study.triangles(self._surveys[0]) is not None and len(self._surveys) == 1:
            return run  # the nodes have it already
        dry = run.output.dry
        values = run.output.values.copy()
        column = trial.quantities.index(LEVEL)
        bed = self._study.solver.of(trial.situation).bed(trial.points.x[dry], trial.points.y[dry])
        values[dry, column] = np.where(np.isnan(bed), values[dry, column], bed)
        return replace(run, result=replace(run.output, values=values))


def slopes_of(study: Study, run: Run, names: Sequence[str]) -> np.ndarray | None:
    """The run's derivatives (points, quantities, d) for the parameters of these `names`; None if it has none."""
    if run.output.values.size * len(names) > _MOST_SLOPES:
        return None
    if not (given := study.solver.of(run.trial.situation).derivatives(run.folder, run.trial)):
        return None
    columns = [given.get(name, np.zeros_like(run.output.values)) for name in names]
    return np.nan_to_num(np.stack(columns, axis=-1), copy=False, posinf=0, neginf=0)


def _unexplained_shares(made: BandRuns) -> np.ndarray:
    """By quantity. A band that is narrower than the tolerance of its runs need not be exact."""
    trial = made.centre.trial
    return made.ensemble.unexplained_shares(
        np.array([trial.tolerance.get(quantity, 0) for quantity in trial.quantities])
    )


def _factor(middle: Trial, factor: float) -> dict[str, float]:
    return {} if factor == 1 else {DISCHARGE_FACTOR: middle.discharge_factor * factor}


def _usable(made: list[BandRuns]) -> list[BandRuns]:
    """Ends the job unless each pair of ends has a run left, and three quarters of the draws."""
    spreads = list(zip(*(one.spread for one in made), strict=True))
    ends = list(zip(*(one.discharge for one in made if one.discharge), strict=True))
    is_drawn = made[0].widths is None
    paired = ends if is_drawn else spreads + ends
    for one, other in zip(paired[::2], paired[1::2], strict=True):
        if not any(all(run.ok for run in together) for together in (one, other)):
            require_ok([*one, *other])
    failed = [run for together in spreads for run in together if not run.ok]
    if is_drawn and len(failed) > _MOST_FAILED * len(spreads):
        require_ok(failed)
    return made
