"""The situations of `calibration.prediction`, with the points and quantities that are predicted."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from axqua.case.schema import Case
from axqua.case.situations import Prediction
from axqua.case.sources import TableFile
from axqua.core.errors import InputError
from axqua.core.quantities import ARRIVAL, DEPTH, DISCHARGE, LEVEL, SPEED
from axqua.core.situations import Situation
from axqua.core.targets import END, MAXIMUM, MEAN_FLOW_AT, Points, Targets
from axqua.flow.mesh import Mesh
from axqua.measurements import fields
from axqua.measurements.positions import Positions, read_positions
from axqua.measurements.reading_log import ReadingLog
from axqua.measurements.targets import as_points
from axqua.solvers.solver import Solver
from axqua.study.coordinates import likely_cause, missed
from axqua.study.series import series_targets
from axqua.study.situations import Situations
from axqua.study.study import Study, Survey, is_timed
from axqua.study.terrain import require_terrain

_SWEPT = "Q "


def build_predictions(situations: Situations, calibration: Sequence[Survey]) -> list[Survey]:
    """What is wrong with one goes into the `log` of the `situations`."""
    case = situations.case
    entries = case.calibration.prediction
    if entries and case.geodata.terrain and situations.solver:
        with situations.noting(entries[0], "terrain"):
            require_terrain(case.geodata.terrain, case.project.crs_epsg, situations.solver)
    surveys = []
    for entry in entries:
        with situations.noting(entry, "prediction"):
            surveys.append(_prediction(situations, entry.completed(entries), calibration))
    by_name = {survey.name: survey for survey in surveys}
    surveys = [_compared(survey, by_name.get((survey.entry and survey.entry.compare_with) or "")) for survey in surveys]
    return [_with_series(situations, survey) for survey in surveys]


def states(survey: Survey) -> list[Survey]:
    """The survey, and then that of the present state if it is compared with one."""
    return [survey, survey.present] if survey.present else [survey]


def at_nodes(survey: Survey, mesh: Mesh) -> Survey:
    """The same prediction at the nodes of its mesh."""
    points = _nodes(mesh.x, mesh.y, np.nan)  # without a height, a 3D flow gives its means over the depth
    points = replace(points, statistic=np.full(len(points), survey.points.statistic[0], object))
    return _with_targets(survey, Targets.unmeasured(points, survey.quantities))


def _with_targets(survey: Survey, targets: Targets) -> Survey:
    present = survey.present and replace(survey.present, targets=targets)
    return replace(survey, targets=targets, present=present, crests=None)


def _with_series(situations: Situations, survey: Survey) -> Survey:
    solver = situations.solver
    if not (solver and survey.entry and survey.entry.series) or survey.name in situations.unread:
        return survey
    with situations.noting(survey.entry, "series"):
        if not all(any(state.points.statistic[:1]) for state in states(survey)):
            raise InputError(
                "`series` needs a flow that changes over time, and this one is steady. Write `series: []`."
            )
        places = []
        for path in survey.entry.series:
            positions, points = _read_points(situations, path, solver.of(survey.situation))
            lines = positions.frame.get(fields.LINE, [None] * len(points))
            places.append(pd.DataFrame({"id": points.ids, "x": points.x, "y": points.y, "line": lines}))
        targets = series_targets(solver, [state.situation for state in states(survey)], pd.concat(places))
        return replace(survey, series=_with_targets(survey, targets))
    return survey


def swept(study: Study, discharges: Iterable[float]) -> list[Survey]:
    """A prediction for each discharge, at the points of the case's first prediction on its own model."""
    first = next((one for one in study.prediction if not one.situation.steering_file), None)
    points = _places(first.points) if first else _default_points(study.solver, study.calibration)
    situations = Situations(study.case, study.solver, study.rating, ReadingLog(str(study.case.file)))
    surveys = []
    for flow in dict.fromkeys(discharges):
        entry = Prediction(name=f"{_SWEPT}{flow:.12g}", prescribed_flowrate=flow)
        surveys.append(_survey(situations, entry, situations.of(entry), points, study.calibration))
    refusals = study.solver.refusals((), (), [survey.situation for survey in surveys])
    if problems := [*map(str, situations.log.problems), *refusals]:
        raise InputError("\n".join(problems))
    return surveys


def swept_discharge(name: str) -> float | None:
    """The discharge in the name of a sweep's prediction; None for any other name."""
    match = re.fullmatch(rf"{_SWEPT}(\d+\.?\d*(e[+-]\d+)?)", name)
    return float(match[1]) if match else None


def _compared(planned: Survey, present: Survey | None) -> Survey:
    if not present:
        return planned
    statistic = np.full(len(planned.points), present.points.statistic[0] if len(present.points) else "", object)
    targets = Targets.unmeasured(replace(planned.points, statistic=statistic), planned.quantities)
    return replace(planned, present=replace(present, targets=targets))


def _prediction(situations: Situations, entry: Prediction, calibration: Sequence[Survey]) -> Survey:
    situation = situations.of(entry)
    solver = situations.solver and situations.solver.of(situation)
    if not entry.points:
        return _survey(situations, entry, situation, _default_points(solver, calibration), calibration)
    positions, points = _read_points(situations, entry.points, solver)
    crests = positions.frame[fields.CREST].to_numpy() if fields.CREST in positions.frame else None
    return replace(_survey(situations, entry, situation, points, calibration), crests=crests)


def _read_points(situations: Situations, path: Path, solver: Solver | None) -> tuple[Positions, Points]:
    """Refuses a file whose positions miss the model."""
    crs_epsg = situations.case.project.crs_epsg
    positions = read_positions(path, crs_epsg)
    situations.log.warnings += positions.warnings
    numbers = (positions.frame.index + 1).astype(str).to_series(index=positions.frame.index)
    named = positions.frame.assign(**{fields.ID: positions.frame.get(fields.ID, numbers).fillna(numbers)})
    points = as_points(named, bool(solver and solver.model.three_dimensional))
    if solver:
        reasons = solver.locate(points)
        cause = likely_cause(solver, points, reasons, positions.crs, crs_epsg)
        if cause or (reasons != "").all():
            raise InputError(missed(ReadingLog(positions.table.name), positions.crs, solver, points, reasons, cause))
    return positions, points


def _survey(
    situations: Situations, entry: Prediction, situation: Situation, points: Points, calibration: Sequence[Survey]
) -> Survey:
    solver = situations.solver and situations.solver.of(situation)
    if solver and _is_flood(solver, situation, calibration):
        points = replace(points, statistic=np.full(len(points), entry.statistic or _moment(entry, calibration), object))
    return Survey(situation, Targets.unmeasured(points, _quantities(situations.case, solver)), entry=entry)


def _moment(entry: Prediction, calibration: Sequence[Survey]) -> str:
    """A steady discharge over a moving bed is calibrated on its end, and its maxima would be those of its start."""
    has_peaks = any((is_timed(one.points) & (one.points.statistic != END)).any() for one in calibration)
    has_series = entry.hydrographs or isinstance(entry.prescribed_elevation, TableFile)
    is_level = (entry.prescribed_flowrate or entry.inflows) and not has_series
    return END if is_level and not has_peaks else MAXIMUM


def _places(points: Points) -> Points:
    """Without their times and lines."""
    return Points(points.ids, points.x, points.y, points.z, points.relative_height)


def _is_flood(solver: Solver, situation: Situation, calibration: Sequence[Survey]) -> bool:
    """A user's program does not say whether it is steady, so there the situation or the calibration's targets do."""
    if situation.steady:
        return False
    if solver.capabilities.knows_quantities:
        return bool(solver.timeline(situation).unsteady)
    if situation.hydrographs or situation.peak_flowrate or situation.outflow_levels:
        return True
    timed = [bool(is_timed(survey.points).any()) for survey in calibration]
    return bool(timed) and (all(timed) if situation.discharge else timed[0])


def _nodes(x: np.ndarray, y: np.ndarray, relative_height: float) -> Points:
    ids = np.arange(1, len(x) + 1).astype(str).astype(object)
    return Points(ids, x, y, np.zeros(len(x)), np.full(len(x), relative_height))


def _default_points(solver: Solver | None, calibration: Sequence[Survey]) -> Points:
    """The model's nodes; else the places of the first survey, with each gauge once."""
    if solver and (nodes := solver.model.nodes) is not None:
        return _nodes(nodes[:, 0], nodes[:, 1], 1 - MEAN_FLOW_AT if solver.model.three_dimensional else np.nan)
    if not calibration:
        return Points.none()
    targets = calibration[0].targets
    points = calibration[0].points
    is_first = np.zeros(len(points), bool)
    is_first[np.unique(points.x + 1j * points.y, return_index=True)[1]] = True
    is_place = np.array([line is None for line in points.line], bool) & (is_first | ~is_timed(points))
    ids = np.where(targets.gauge != "", targets.gauge, points.ids)
    return _places(replace(points, ids=ids))[is_place]


def _quantities(case: Case, solver: Solver | None) -> tuple[str, ...]:
    """Those of level, depth and speed that the model gives. A user's program may know only the case's own."""
    if not (solver and solver.capabilities.answers_anywhere):
        return tuple(name for name in case.calibration.quantities if name not in (ARRIVAL, DISCHARGE)) or (DEPTH,)
    return given_by(solver, (LEVEL, DEPTH, SPEED))


def given_by(solver: Solver, quantities: Sequence[str]) -> tuple[str, ...]:
    """Those of the quantities that add no refusal to what the model refuses anyway."""
    anyway = len(solver.refusals((), (), ()))
    if len(solver.refusals((), quantities, ())) == anyway:
        return tuple(quantities)
    return tuple(name for name in quantities if len(solver.refusals((), [name], ())) == anyway)
