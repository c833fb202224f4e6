"""The boundary values of the case's situations, checked against the model and the rating curve."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from axqua.case.schema import BoundaryValues, Case
from axqua.errors import InputError
from axqua.measurements.rating import Rating
from axqua.reading.table import listed
from axqua.situations import Situation, slug
from axqua.solvers.protocol import Model

if TYPE_CHECKING:
    from axqua.workflows.study import Study, Survey

SAME_DISCHARGE = 0.02  # closer than a gauging can tell apart


def build_situation(
    case: Case, entry: BoundaryValues, model: Model | None, rating: Rating | None, problems: list[str]
) -> Situation:
    given = Situation(entry.name, entry.prescribed_flowrate, entry.inflows, entry.prescribed_elevation, entry.duration)
    where, level = f"{case.file}, situation {entry.name!r}", given.prescribed_elevation
    if entry.inflows and model and model.inflows and entry.inflows.keys() != model.inflows.keys():
        built = listed([f"{number} ({flow:g} m3/s)" for number, flow in model.inflows.items()], 30)
        problems.append(
            f"{where}: `inflows` names {listed(list(entry.inflows), 30)}, but the model's inflows are {built}. "
            "Give a discharge for each of them, or the total as `prescribed_flowrate`."
        )
    elif given.discharge == 0:
        problems.append(f"{where}: all `inflows` are 0. At least one needs a discharge.")
    elif given.discharge and level is None and case.boundaries.outflow_condition == "stage_discharge":
        if not case.boundaries.stage_discharge:
            problems.append(
                f"{where} needs a level at the outflow. Name the rating curve in `boundaries.stage_discharge`, "
                "or give the situation a `prescribed_elevation`."
            )
        try:
            level = rating(given.discharge) if rating else None
        except InputError as error:
            problems.append(f"{where}: {error}")
    return Situation(given.name, given.prescribed_flowrate, given.inflows, level, given.duration)


def built_discharge(case: Case, model: Model | None) -> float | None:
    return sum(model.inflows.values()) if model and model.inflows else case.boundaries.prescribed_flowrate


def contradicts_the_model(case: Case, model: Model | None) -> list[str]:
    """The problem with a discharge that looks as if it set the base situation's, which only the model does."""
    stated, built = case.boundaries.prescribed_flowrate, built_discharge(case, model)
    if not stated or not built or math.isclose(stated, built, rel_tol=SAME_DISCHARGE):
        return []
    return [
        f"{case.file}: `boundaries.prescribed_flowrate` is {stated:g} m3/s, but the model runs with {built:g} m3/s. "
        "Remove the key, or put the survey with its discharge under `calibration.discharges`."
    ]


def repeats_a_discharge(validation: Situation, calibrated: Sequence[Situation], built: float | None) -> list[str]:
    """The warning for a validation that is no test of the model."""
    discharge = validation.discharge or built
    for situation in calibrated:
        other = situation.discharge or built
        if discharge == other or (discharge and other and math.isclose(discharge, other, rel_tol=SAME_DISCHARGE)):
            amount = f" ({discharge:g} m3/s)" if discharge else ""
            return [
                f"The validation {validation.name!r} is at the calibrated discharge{amount}, so it proves little. "
                "Points at one discharge share one flow field, and holding some of them out only tests interpolation. "
                "Validate with another survey at another discharge."
            ]
    return []


def chosen(study: "Study", kind: Literal["validation", "prediction"], name: str | None) -> list["Survey"]:
    """The situations of a job: the one that `--option situation` names, or all."""
    surveys: tuple[Survey, ...] = getattr(study, kind)
    if not surveys:
        raise InputError(f"{study.case.file}: `calibration.{kind}` has no situation. Add one with its discharge.")
    if found := [survey for survey in surveys if name is None or slug(name) == slug(survey.situation.name)]:
        return found
    names = listed([repr(survey.situation.name) for survey in surveys], len(surveys))
    raise InputError(f"--option situation={name}: `calibration.{kind}` of {study.case.file} has only {names}.")


def discharge(study: "Study", situation: Situation) -> float | None:
    """The total inflow in m3/s, as stated or as built; None where the model does not tell."""
    return situation.discharge or built_discharge(study.case, study.solver.model)


def repetition(study: "Study", validation: Situation) -> list[str]:
    calibrated = [survey.situation for survey in study.calibration]
    return repeats_a_discharge(validation, calibrated, built_discharge(study.case, study.solver.model))
