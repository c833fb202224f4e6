"""What a validation and a prediction both say of their situation and their run."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import sub
from typing import Any

import numpy as np

from axqua.core.errors import InputError
from axqua.core.text import number
from axqua.results.calibrated import Calibrated
from axqua.results.description import Conditions, conditions
from axqua.results.origin import situation_origin
from axqua.results.result import SMOKE_NOTE, FollowUpResult, Number, Record
from axqua.results.surveyed import is_in_period
from axqua.runs.band_runs import BandRuns
from axqua.runs.run import Run
from axqua.study.study import Study, Survey


class Banded(Record):
    """A value with its 95 % band, where the job made bands."""

    modelled: float
    low95: Number = None
    high95: Number = None


def widened(modelled: np.ndarray, *limits: np.ndarray) -> dict[str, np.ndarray]:
    """The fields of a `Banded` as arrays. The band spans the `limits` and the modelled value, if there are limits."""
    if not limits:
        return {"modelled": modelled}
    low, high = (reduce(farther, limits, modelled) for farther in (np.minimum, np.maximum))
    return {"modelled": modelled, "low95": low, "high95": high}


def from_runs(
    states: Sequence[BandRuns], linear: Callable[[BandRuns, np.ndarray], np.ndarray]
) -> dict[str, np.ndarray]:
    """A linear function of one state's outputs, or its change from a second state, `widened` to a band.

    The band covers the parameters and the discharge. The model's own error is taken to cancel in a change.
    """
    modelled = reduce(sub, (linear(runs, runs.reported.output.values) for runs in states))
    if not states[0].spread:
        return widened(modelled)
    ensemble = reduce(sub, (runs.ensemble.mapped(partial(linear, runs)) for runs in states))
    return widened(modelled, *ensemble.band().limits())


class SituationResult(FollowUpResult):
    model: str
    n_points: int
    n_outside: int
    n_dry: int
    flux_imbalance: Number
    steady: bool | None
    discharge: Number = None  # m3/s that were really simulated; of a flood, its peak
    flood: bool = False
    conditions: Conditions | None = None  # an earlier release did not record them


def points_inside(survey: Survey, run: Run) -> np.ndarray:
    """Which points lie in the model. Refuses a survey that has none there."""
    inside = np.isfinite(run.output.values).any(axis=1) & (survey.targets.outside == "")
    if not inside.any():
        raise InputError(f"{survey.name}: the solver has no value at any point. Check their coordinates.")
    return inside


def situation_fields(
    study: Study, calibrated: Calibrated, survey: Survey, run: Run, inside: np.ndarray
) -> dict[str, Any]:
    """The fields of a `SituationResult`, but for its notes."""
    discharge = study.discharge(survey.situation)
    return {
        "smoke": run.trial.smoke,
        "name": survey.name,
        "model": study.solver.of(survey.situation).model.label,
        "calibration": calibrated.result.id,
        "parameters": calibrated.result.best,
        "made_from": situation_origin(study, survey, calibrated.result.id),
        "n_points": len(inside),
        "n_outside": np.sum(~inside & is_in_period(survey.targets)),
        "n_dry": np.sum(run.output.dry & inside),
        "flux_imbalance": run.outcome.flux_imbalance,
        "steady": run.outcome.steady,
        "discharge": discharge and discharge * run.trial.discharge_factor,
        "flood": study.is_flood(survey),
        "conditions": conditions(study, run),
    }


def situation_notes(study: Study, calibrated: Calibrated, run: Run) -> list[str]:
    trial = run.trial
    notes = [SMOKE_NOTE] if trial.smoke else []
    notes += [*study.solver.of(trial.situation).model.notes, *calibrated.notes]
    if trial.discharge_factor != 1:
        notes.append(f"The discharge is the stated one times the calibrated factor {number(trial.discharge_factor)}.")
    return notes
