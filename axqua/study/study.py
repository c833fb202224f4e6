"""A case with all its inputs read and checked: what every job starts from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from axqua.case.schema import Case
from axqua.case.situations import BoundaryValues, Prediction
from axqua.core.errors import InputError
from axqua.core.parameters import ParameterSpace
from axqua.core.situations import Situation
from axqua.core.targets import Points, Targets
from axqua.core.text import listed, slug
from axqua.measurements.rating import Rating
from axqua.solvers.solver import Solver

GAUGING_RESOLUTION = 0.02  # the share by which two discharges must differ for a gauging to tell them apart


def is_timed(points: Points) -> np.ndarray:
    """For each point, whether only an unsteady run has a value for it."""
    return np.isfinite(points.time) | (points.statistic != "") | np.isfinite(points.arrival_depth)


@dataclass(frozen=True, eq=False)
class Survey:
    """A situation with its measurements."""

    situation: Situation
    targets: Targets
    extents: Sequence[Any] = ()  # the observed greatest extents of a flood, as shapely polygons
    entry: Prediction | None = None  # of a prediction: its keys, with those that it inherits
    present: "Survey | None" = None  # of a planned state: the prediction that it is compared with, at its own points
    series: "Survey | None" = None  # of a prediction: the readings of its hydrographs, in the same situation
    crests: np.ndarray | None = None  # of a prediction: m at each of its points, or NaN

    @property
    def name(self) -> str:
        return self.situation.name

    @property
    def points(self) -> Points:
        return self.targets.points

    @property
    def quantities(self) -> tuple[str, ...]:
        return self.targets.quantities


@dataclass(frozen=True, eq=False)
class Study:
    case: Case
    solver: Solver
    parameters: ParameterSpace  # of the case file, the roughness table and the workbook
    calibration: Sequence[Survey] = ()  # the base situation, if it has measurements, and `calibration.discharges`
    validation: Sequence[Survey] = ()
    prediction: Sequence[Survey] = ()  # without measurements
    warnings: Sequence[str] = ()
    rating: Rating | None = None  # the outflow level in m at a discharge in m3/s

    def chosen(self, kind: str, name: str | None) -> list[Survey]:
        """The situations of a validation or a prediction: the one that `--option situation` names, or all."""
        surveys: Sequence[Survey] = getattr(self, kind)
        if not surveys:
            raise InputError(f"{self.case.file}: `calibration.{kind}` has no situation. Add one with its discharge.")
        if found := [survey for survey in surveys if name is None or slug(name) == slug(survey.name)]:
            return found
        names = listed([repr(survey.name) for survey in surveys], len(surveys))
        raise InputError(f"--option situation={name}: `calibration.{kind}` of {self.case.file} has only {names}.")

    def entry(self, survey: Survey) -> BoundaryValues:
        """The keys of the survey's situation. Those of the base situation stand directly under `calibration`."""
        settings = self.case.calibration
        named = (one for one in (*settings.discharges, *settings.validation) if one.name == survey.name)
        return survey.entry or next(named, None) or settings.as_situation(survey.name)

    def discharge(self, situation: Situation) -> float | None:
        """The total inflow in m3/s that is really simulated, at a flood's peak; None where the model does not tell."""
        return self.solver.of(situation).timeline(situation).discharge or self.case.boundaries.prescribed_flowrate

    def is_flood(self, survey: Survey) -> bool:
        """Whether the flow changes over time. Where only a ramp or a user's program changes it, the points tell."""
        if is_timed(survey.points).any():
            return True
        solver = self.solver.of(survey.situation)
        if solver.capabilities.knows_quantities:
            return bool(solver.timeline(survey.situation).unsteady)
        return bool(survey.situation.hydrographs or survey.situation.outflow_levels)

    def triangles(self, survey: Survey) -> np.ndarray | None:
        """The mesh between a prediction's points, if they are the nodes of its model."""
        model = self.solver.of(survey.situation).model
        points = np.column_stack([survey.points.x, survey.points.y])
        is_meshed = model.nodes is not None and np.array_equal(model.nodes, points)
        return model.triangles if is_meshed else None

    def repetition(self, validation: Situation) -> list[str]:
        """The warning for a validation that is no test of the model."""
        if not any(self._is_same_event(validation, survey.situation) for survey in self.calibration):
            return []
        own = self.discharge(validation)
        amount = f" ({own:g} m3/s)" if own else ""
        return [
            f"The validation {validation.name!r} is at the calibrated discharge{amount}, "
            "so it proves little. Points at one discharge share one flow field, and holding some of them out only "
            "tests interpolation. Validate with another survey at another discharge."
        ]

    def _is_same_event(self, one: Situation, other: Situation) -> bool:
        """Whether they have the same discharge. Two floods must also have the same hydrographs, model and start."""
        floods = [(each.hydrographs, each.steering_file, each.start) for each in (one, other)]
        is_flood = any(each.hydrographs or self.solver.of(each).timeline(each).unsteady for each in (one, other))
        if is_flood and floods[0] != floods[1]:
            return False
        first, second = self.discharge(one), self.discharge(other)
        return first == second or bool(first and second and math.isclose(first, second, rel_tol=GAUGING_RESOLUTION))
