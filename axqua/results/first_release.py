"""The migration that gives a result of release 0.1 an origin, which that release did not record.

It is today's origin, except for the parts that the result's own table and runs do not show to be the same.
"""

import math
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from axqua.core.errors import InputError
from axqua.core.files import plain, read_json
from axqua.core.origin import Origin
from axqua.results.calibration import CalibrationResult
from axqua.results.origin import PROBLEM, SITUATION, model_parts, survey_part
from axqua.results.point_table import column_name
from axqua.results.result import FollowUpResult
from axqua.runs.records import RECORD, RUNS
from axqua.study.outflow import Outflow
from axqua.study.study import Study, Survey
from axqua.tables.delimited import read_plain_csv

_UNKNOWN = "unknown"  # in place of a digest, so it equals none
_STATED = ("name", "prescribed_flowrate", "inflows", "prescribed_elevation", "duration")  # all that a situation had


def origin_of_calibration(study: Study, calibration: CalibrationResult, today: Origin) -> Origin:
    """The origin of a calibration, whose provenance has the model and the problem."""
    return Origin(_with_calibrated_model(study, calibration, today) | {PROBLEM: calibration.provenance.problem})


def origin_of_follow_up(
    study: Study,
    calibration: CalibrationResult,
    today: Origin,
    result: FollowUpResult,
    survey: Survey | None,
    results: Path,
) -> Origin:
    """The origin of a follow-up on this `survey`. A verification has none, and cannot be shown to be current."""
    if not survey:
        return Origin({**today, "how the vof case is recorded": _UNKNOWN})
    parts = _with_calibrated_model(study, calibration, today) | {SITUATION: _UNKNOWN, survey_part(survey): _UNKNOWN}
    with suppress(OSError, ValueError, KeyError, InputError):
        if _has_situation(study, survey, result.document(), results / RUNS):
            parts[SITUATION] = today[SITUATION]
        if _has_survey(survey, result.stem(results).with_suffix(".csv")):
            parts[survey_part(survey)] = today[survey_part(survey)]
    return Origin(parts)


def _with_calibrated_model(study: Study, calibration: CalibrationResult, today: Origin) -> dict[str, str]:
    todays_model = model_parts(study.solver.inputs())
    others = {name: content for name, content in today.items() if name not in todays_model}
    return others | model_parts(calibration.provenance.inputs)


def _has_situation(study: Study, survey: Survey, result: Mapping[str, Any], runs: Path) -> bool:
    """Whether the result was made under the survey's boundary values."""
    if "run" in result:  # a validation
        run_name = PureWindowsPath(result["run"]["folder"]).parent.name
        then = read_json(runs / run_name / RECORD)["situation"] | {"name": result["name"]}
        has_bands = any(fit.get("within_band") is not None for fit in result["summary"].values())
    else:
        then = {key: result[key] for key in _STATED}
        has_bands = result["runs"] > 1
    if then != plain(survey.situation.described()):
        return False
    return not has_bands or _has_discharge_error(study, survey, runs)


def _has_discharge_error(study: Study, survey: Survey, runs: Path) -> bool:
    """Whether the result had today's `discharge_error`, which only the runs at the ends of its band show."""
    middle = plain(survey.situation.described())
    stored = [read_json(record)["situation"] for record in runs.glob(f"*/{RECORD}")]
    stored_ends = [situation for situation in stored if situation["name"] == survey.name and situation != middle]
    outflow = Outflow(study.case, study.entry(survey), study.solver, study.rating)
    ends = [end.described() for end, _ in outflow.ends(survey.situation)]
    return all(_is_among(end, stored_ends) for end in ends) and all(_is_among(end, ends) for end in stored_ends)


def _is_among(situation: Mapping[str, Any], others: list[dict[str, Any]]) -> bool:
    keys = "prescribed_flowrate", "prescribed_elevation"
    return any(all(math.isclose(situation[key] or 0, other[key] or 0) for key in keys) for other in others)


def _has_survey(survey: Survey, table: Path) -> bool:
    """Whether the result's table has the survey's points, with the same measured values and errors."""
    targets = survey.targets
    wanted = {"x": survey.points.x, "y": survey.points.y}
    for quantity in survey.quantities:
        rows = targets.of(quantity)
        if not rows.any():
            continue
        for part, values in (("measured", targets.value), ("error", targets.error)):
            by_point = np.full(len(survey.points), np.nan)
            by_point[targets.point[rows]] = values[rows]
            wanted[column_name(quantity, part)] = by_point
    columns = {column.header: column for column in read_plain_csv(table).columns}
    if any(header.endswith("_error") and header not in wanted for header in columns):
        return False
    return all(_are_equal(columns[header].as_floats(), values) for header, values in wanted.items())


def _are_equal(stored: np.ndarray, values: np.ndarray) -> bool:
    """Up to the rounding of a number that was written as text."""
    return len(stored) == len(values) and np.allclose(stored, values, rtol=1e-12, atol=1e-9, equal_nan=True)
