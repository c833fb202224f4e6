"""The boundary values of the case's situations, checked against the model and the rating curve."""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from axqua.case.schema import Case
from axqua.case.situations import BoundaryValues, Prediction, Validation
from axqua.case.sources import TableFile
from axqua.core.errors import InputError
from axqua.core.parameters import Parameter, ParameterSpace, Prior
from axqua.core.situations import BASE, Situation, discharge_of
from axqua.core.text import listed
from axqua.inference.bands import Z95
from axqua.measurements.rating import Rating
from axqua.measurements.reading_log import ReadingLog
from axqua.solvers.roughness import knows_law
from axqua.solvers.solver import Model, Solver
from axqua.study.hydrographs import with_hydrographs, with_levels
from axqua.study.outflow import Outflow
from axqua.study.study import Study, Survey

_FLOOD_KEYS = ("hydrographs", "peak_flowrate", "spin_up")
_FACTOR_LIMITS = 3.0  # standard deviations at which the prior of a situation's own factor is cut off; 99.7 % lie within
_LIMIT_DIGITS = 6  # a result's origin holds the limits, and another machine's exp may differ in its last digits


@dataclass(frozen=True)
class Situations:
    """Builds the situations of a case. What is wrong with one goes into the `log`."""

    case: Case
    solver: Solver | None  # None if the model cannot be read
    rating: Rating | None
    log: ReadingLog  # of the case file
    unread: set[str] = field(default_factory=set)  # the names of those whose flood is not known
    _own_factors: list[Parameter] = field(default_factory=list)

    def of(self, entry: BoundaryValues) -> Situation:
        situation = Situation(
            entry.name,
            entry.prescribed_flowrate,
            entry.inflows,
            entry.prescribed_elevation if isinstance(entry.prescribed_elevation, float) else None,
            entry.duration,
            entry.start or (None if entry.steering_file else self.case.calibration.start),
            entry.spin_up,
            peak_flowrate=entry.peak_flowrate,
            steering_file=entry.steering_file,
            steady=entry.steady or None,
        )
        if isinstance(entry, Prediction):
            works = tuple(action for work in entry.works for action in work.actions())
            factor = None if entry.roughness_factor == 1 else entry.roughness_factor
            situation = replace(situation, works=works or None, roughness_factor=factor)
        levels = entry.prescribed_elevation if isinstance(entry.prescribed_elevation, TableFile) else None
        self.unread.update([entry.name] if entry.hydrographs or levels or situation.model else [])
        with self.noting(entry, "model"):
            solver = self._solver_of(situation)
            with self.noting(entry, "inflows"):
                _require_inflows(entry, solver)
                if entry.hydrographs and solver:
                    situation = with_hydrographs(situation, entry.hydrographs, solver, self.case, self.log)
                if solver:
                    _require_flood(situation, solver)
                if levels and solver:
                    situation = with_levels(situation, levels, solver, self.case, self.log)
                self.unread.discard(entry.name)
                with self.noting(entry, "outflow_level"):
                    situation = Outflow(self.case, entry, solver, self.rating).applied_to(situation)
            if solver and entry.discharge_error and not isinstance(entry, Validation | Prediction):
                with self.noting(entry, "discharge"):
                    return self._with_own_factor(entry, situation, solver)
            return situation
        # On the case's own model, so that no later check stumbles over it again.
        return Situation(entry.name) if situation.alters_the_model else replace(situation, steering_file=None)

    def with_own_factors(self, space: ParameterSpace, calibration: Sequence[Survey]) -> ParameterSpace:
        """The declared parameters, and a factor for each of these situations that has a `discharge_error`."""
        if self.case.calibration.discharge_error and all(survey.name != BASE for survey in calibration):
            found = "it is that of the base situation, which has no measurements."
            advice = "Move it into the entries of `calibration.discharges`."
            self.log.refuse_key("discharge", found, advice, "calibration.discharge_error")
        return ParameterSpace([*space, *self._own_factors]) if space else space

    def _with_own_factor(self, entry: BoundaryValues, situation: Situation, solver: Solver) -> Situation:
        """Notes the factor as a parameter. Its limits end where the rating curve does, if the level follows that."""
        error = entry.discharge_error
        timeline = solver.timeline(situation)
        if not timeline.discharge:
            advice = "State that, for `solver: command` as `boundaries.prescribed_flowrate`."
            raise InputError(f"`discharge_error` scales its discharge, which is not known. {advice}")
        prior = factor_prior(error)
        level = situation.prescribed_elevation
        if level is None and not timeline.unsteady:
            level = solver.model.outflow_level
        rating = self.rating if entry.prescribed_elevation is None else None
        if rating and (level is not None or situation.outflow_curve):
            for side in (-Z95, Z95):
                rating(timeline.discharge * math.exp(side * error))  # refuses one beyond its ends
            lowest, highest = (rating.discharges[[0, -1]] / timeline.discharge).tolist()
            prior = replace(prior, lower=max(prior.lower, lowest), upper=min(prior.upper, highest))
        if rating and level is not None:
            levels = rating.levels + level - rating(timeline.discharge)  # a built level may lie off the curve
            curve = tuple(zip(rating.discharges.tolist(), levels.tolist(), strict=True))
            situation = replace(situation, rating_curve=curve)
        self._own_factors.append(Parameter(discharge_of(entry.name), prior, origin="`discharge_error`", built=1.0))
        return replace(situation, has_own_factor=True)

    @contextmanager
    def noting(self, entry: BoundaryValues, code: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if any(one.file for one in error.problems):
                self.log.problems += error.coded(code)
            else:
                self.log.refuse_key(code, str(error), key=f"situation {entry.name!r}")

    def _solver_of(self, situation: Situation) -> Solver | None:
        if not self.solver or not situation.model:
            return self.solver
        other = self.solver.of(situation)
        if other is self.solver and situation.steering_file not in (None, self.case.steering_file):
            raise InputError(f"`solver: {self.case.solver}` has no steering files. Remove `steering_file`.")
        if other.capabilities.alters_model:
            return other
        if situation.works:
            raise InputError(f"`works` are built into TELEMAC models only, and this is `solver: {self.case.solver}`.")
        laws = [zone.law for zone in other.model.zones.values()]
        if situation.roughness_factor and not (laws and all(map(knows_law, laws))):
            found = f"`solver: {self.case.solver}` does not tell them for this model"
            raise InputError(f"`roughness_factor` needs the roughness zones and their friction law, and {found}.")
        return other


def factor_prior(error: float) -> Prior:
    """Of the factor on a discharge that has this `discharge_error`."""
    lower, upper = (round(math.exp(side * _FACTOR_LIMITS * error), _LIMIT_DIGITS) for side in (-1, 1))
    return Prior(lower, upper, "log-normal", 0.0, error)


def _require_inflows(entry: BoundaryValues, solver: Solver | None) -> None:
    built = solver.model.inflows if solver else {}
    steady = entry.inflows or {}
    varying = entry.hydrographs or {}
    flood_keys = [f"`{key}`" for key in _FLOOD_KEYS if getattr(entry, key)]
    if flood_keys and solver and not solver.capabilities.follows_time:
        raise InputError(f"{solver.model.label} is only run to a steady state, so remove {listed(flood_keys)}.")
    known = listed([f"{number} ({flow:g} m3/s)" for number, flow in built.items()], 30)
    if built and varying.keys() - built.keys() and solver and solver.capabilities.knows_quantities:
        raise InputError(f"`hydrographs` names {listed(list(varying), 30)}, but the model's inflows are {known}.")
    if built and steady and {*steady, *varying} != built.keys():
        raise InputError(
            f"`inflows` names {listed(list(steady), 30)}, but the model's inflows are {known}. "
            "Give a discharge for each of them, or the total as `prescribed_flowrate`."
        )
    if steady and not varying and not any(steady.values()):
        raise InputError("all `inflows` are 0. At least one needs a discharge.")


def _require_flood(situation: Situation, solver: Solver) -> None:
    """The other way round, a steady discharge for a built flood, is refused by the adapter that knows the flood."""
    if not situation.peak_flowrate or situation.hydrographs or not solver.capabilities.knows_quantities:
        return
    if not solver.timeline(Situation()).unsteady:
        advice = "Add `hydrographs`, or give a steady discharge as `prescribed_flowrate`."
        raise InputError(f"`peak_flowrate` scales a flood, but the model is steady. {advice}")


def model_refusals(study: Study, unread: Collection[str]) -> list[str]:
    """Each model judges the situations that it runs. A planned one need not have all that is calibrated.

    Those that are `unread` have their problem already, and would be blamed for what they lack because of it.
    """
    surveys = [one for one in (*study.calibration, *study.validation, *study.prediction) if one.name not in unread]
    parameters = list(study.parameters)
    own = [survey.situation for survey in surveys if not survey.situation.model]
    refusals = study.solver.refusals(parameters, study.case.calibration.quantities, own)
    for survey in (survey for survey in surveys if survey.situation.model):
        situation = survey.situation
        calibrated = () if survey.entry else parameters
        other = study.solver.of(situation)
        if unlike := _unlike_zones(study.solver.model, other.model, calibrated):
            advice = "A survey needs the same zones. Only a prediction may run a planned model."
            refusals = [*refusals, f"Situation {situation.name}: {situation.steering_file} {unlike}. {advice}"]
        else:
            refusals = [*refusals, *other.refusals(calibrated, survey.quantities, [situation])]
    return refusals


def _unlike_zones(built: Model, other: Model, parameters: Sequence[Parameter]) -> str:
    """Why the calibrated roughness would mean something else in the `other` model, or ""."""
    for name in (name for parameter in parameters for name in parameter.zones if name in built.zones):
        if name not in other.zones:
            return f"has no {name}"
        if (law := other.zones[name].law) != built.zones[name].law:
            return f"gives {name} the law of {law}, and the case's own model that of {built.zones[name].law}"
        is_same_mesh = np.array_equal(built.nodes, other.nodes)  # type: ignore[arg-type]
        if is_same_mesh and not np.array_equal(built.zone_nodes.get(name, ()), other.zone_nodes.get(name, ())):
            return f"has other nodes in {name} than the case's own model"
    return ""
