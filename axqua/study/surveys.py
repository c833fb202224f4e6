"""From the sources of a situation to its survey: points placed in the model, and targets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from axqua.case.schema import Case
from axqua.core.quantities import DISCHARGE, QUANTITIES, SPEED, U, V
from axqua.core.situations import Situation
from axqua.core.targets import Points
from axqua.core.text import listed, quoted
from axqua.measurements import fields
from axqua.measurements.doubts import means_problem
from axqua.measurements.sources import Measured
from axqua.measurements.targets import as_points, build_targets
from axqua.measurements.verticals import places
from axqua.solvers.solver import Solver
from axqua.study.coordinates import check_crs, likely_cause, missed
from axqua.study.entries import as_named
from axqua.study.study import Survey
from axqua.study.timing import IS_MARK, Clock, apart_by_moment, with_arrivals


@dataclass(frozen=True, eq=False)
class Placed:
    """The points of one source that have a wanted quantity, and whether the model holds them."""

    situation: str
    measured: Measured
    inside: np.ndarray


def measured_quantities(sources: Sequence[Measured]) -> list[str]:
    frames = [source.points for source in sources if source.points is not None]
    return [name for name in QUANTITIES if any(name in frame and frame[name].notna().any() for frame in frames)]


def file_of(case: Case, source: Measured) -> str:
    return as_named(case, source.log.name)


def build_survey(
    case: Case,
    clock: Clock | None,
    situation: Situation,
    sources: Sequence[Measured],
    quantities: tuple[str, ...],
    fitted: tuple[str, ...],
) -> tuple[Survey, list[Placed]]:
    """Problems and warnings go into the sources' logs. Without a model, every point counts as inside."""
    solver = clock.solver if clock else None
    is_3d = bool(solver and solver.model.three_dimensional)
    frames = [_wanted(source, quantities, is_3d) for source in sources]
    for index, source in enumerate(sources):
        if clock and len(frames[index]):
            timed = with_arrivals(source, apart_by_moment(clock.timed(source, frames[index])), clock.start)
            _require_moments(source, timed)
            errors = {fields.source_error(name): error for name, error in source.keys.errors.items()}
            frames[index] = timed.assign(**{fields.SOURCE: source.source, fields.FILE: file_of(case, source)}, **errors)
        elif not clock and source.dating and fields.GAUGE in frames[index]:
            source.log.problems += source.dating.problems  # a record needs its times, whatever the model is
    frame = pd.concat([part for part in frames if len(part)] or [_no_points()], ignore_index=True)
    points = replace(as_points(frame, is_3d), is_mark=fields.values_of(frame, IS_MARK) == 1)
    reasons = _located(solver, frame, points) if solver and len(points) else np.full(len(points), "", object)
    any_inside = bool((reasons == "").any())
    placed = []
    ends = np.cumsum([0, *map(len, frames)])
    for source, part, start, end in zip(sources, frames, ends, ends[1:], strict=False):
        own = reasons[start:end]
        placed.append(Placed(situation.name, source, own == ""))
        if clock and len(part):
            _log_outside(case, clock.solver, source, part, own, any_inside)
            check_crs(source, part, clock.solver, case.project.crs_epsg)
            _require_reference(source, part, own)
            own[own == ""] = clock.reasons(source, part[own == ""])
    _warn_of_repeats(sources, frames, quantities)
    targets = build_targets(frame, points, reasons, quantities, fitted, case.calibration)
    return Survey(situation, targets, [polygon for source in sources for polygon in source.extents]), placed


def _require_moments(source: Measured, timed: pd.DataFrame) -> None:
    if source.why_means and not source.keys.interval and not np.isnan(fields.values_of(timed, fields.TIME)).all():
        source.log.problems.append(means_problem(source.why_means, source.log))


def _located(solver: Solver, frame: pd.DataFrame, points: Points) -> np.ndarray:
    """Why the model cannot be sampled at each point, or "". A gauge is looked for once."""
    if fields.GAUGE not in frame:
        return np.array(solver.locate(points), object)
    is_plain = frame[fields.GAUGE].notna() & np.isnan(points.relative_height)
    sensor = np.where(is_plain, -1 - 2 * places(frame) - pd.isna(points.line), np.arange(len(frame)))
    _, first, which = np.unique(sensor, return_index=True, return_inverse=True)
    return np.array(solver.locate(points[first]), object)[which]


def _require_reference(source: Measured, frame: pd.DataFrame, reasons: np.ndarray) -> None:
    reference = np.arange(len(frame)) + fields.values_of(frame, fields.TO_REFERENCE)
    if not np.isnan(reference).all() and (reason := reasons[int(np.nanmax(reference))]):
        source.log.refuse("relative_to", f"the point that `relative_to` names is {reason}.", "Name another one.")


def _no_points() -> pd.DataFrame:
    return pd.DataFrame({fields.ID: pd.Series([], dtype=str)})


def _wanted(source: Measured, quantities: Sequence[str], is_3d: bool) -> pd.DataFrame:
    """The source's points that have one of `quantities`."""
    frame, log = source.points, source.log
    if frame is None:
        return _no_points()
    held = {name for name in QUANTITIES if name in frame}
    idle = {
        "errors": source.keys.errors.keys() - held,
        "acceptance": source.keys.acceptance.keys() - (held & {*quantities}),
    }
    for key, names in idle.items():
        if names and held:
            found = f"`{key}` names {listed(sorted(names))}, which is not compared with anything in this file."
            log.refuse("idle_key", found, "Remove it, or check `columns` and `calibration_quantities`.")
    frame = frame.drop(columns=list(held - {*quantities}))
    frame = frame[frame[[name for name in quantities if name in frame]].notna().any(axis=1)]
    if source.mention_of_surface and not source.keys.velocity_factor and {SPEED, U, V} & {*frame}:
        advice = "Give the `velocity_factor` that turns them into depth averages: often 0.85, or 1 if they are already."
        found = f"it says {quoted(source.mention_of_surface)}, so its velocities are those of the surface."
        log.refuse("surface_velocity", found, advice)
    if turned := [name for name in (U, V) if name in frame and (frame[fields.PROBE] & frame[name].notna()).any()]:
        found = f"its X and Y are the axes of the FlowTracker's probe, not east and north, so they are no {turned[0]}."
        advice = "Give the source a `heading` (for the workbook: extract_flowtracker.py --heading), "
        log.refuse("heading", found, advice + "or use SCALAR VELOCITY, which needs none.")
    if DISCHARGE in frame:
        lineless = frame[DISCHARGE].notna() & (frame[fields.LINE].isna() if fields.LINE in frame else True)
        if lineless.any():
            advice = "Draw it from the left bank to the right, in a layer of `positions` or as `at: [[x, y], [x, y]]`."
            log.refuse("no_line", f"a {DISCHARGE} needs the line that it passes.", advice, frame[fields.ROW][lineless])
            return _no_points()
    if is_3d:
        in_flow = frame[[name for name in quantities if name in frame and name not in fields.OF_THE_VERTICAL]]
        no_height = np.isnan(fields.values_of(frame, fields.SHARE)) & np.isnan(fields.values_of(frame, fields.Z))
        if count := (in_flow.notna().any(axis=1) & no_height).sum():
            log.warn(
                f"{count:,} readings have neither a height z nor a depth below the surface. "
                "They are placed at 0.6 of the depth below the surface."
            )
    return frame


def _log_outside(
    case: Case, solver: Solver, source: Measured, frame: pd.DataFrame, reasons: np.ndarray, others_inside: bool
) -> None:
    log = source.log
    outside = reasons != ""
    for reason in pd.unique(reasons[outside]):
        log.leave_out(frame[fields.ROW][reasons == reason], str(reason))
    if solver.model.outline and not outside.any():
        return
    points = as_points(frame, solver.model.three_dimensional)
    cause = likely_cause(solver, points, reasons, source.crs, case.project.crs_epsg)
    if cause or (outside.all() and not others_inside):
        log.problems.append(missed(log, source.crs, solver, points, reasons, cause))
    elif outside.all():
        log.warnings.append(str(missed(log, source.crs, solver, points, reasons, None)))
    elif outside.any():
        names = listed([quoted(name) for name in points.ids[outside][:5]])
        kinds = listed([str(kind) for kind in pd.unique(reasons[outside])], 3)
        which = "among them" if outside.sum() > 5 else "namely"
        log.warn(f"{outside.sum():,} of {len(points):,} points are left out ({kinds}), {which} {names}.")


def _warn_of_repeats(sources: Sequence[Measured], frames: Sequence[pd.DataFrame], quantities: Sequence[str]) -> None:
    """A survey that is named twice, as a source and in the workbook for example, would count twice."""
    if sum(bool(len(frame)) for frame in frames) < 2:
        return
    seen = np.empty(0, np.uint64)
    for source, frame in zip(sources, frames, strict=True):
        rounded = frame.reindex(columns=[fields.X, fields.Y, fields.TIME, *quantities]).astype(float).round(3)
        keys = pd.util.hash_pandas_object(rounded, index=False)
        if count := keys.isin(seen).sum():
            found = f"{count:,} points have the position and values of points in an earlier source."
            source.log.warn(f"{found} They count twice.")
        seen = np.concatenate([seen, keys.to_numpy()])
