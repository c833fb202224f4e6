"""Positions against the model and the CRS of the case, and why they miss them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import Enum
from typing import Any

import numpy as np
import pandas as pd

from axqua.core.errors import Diagnostic
from axqua.core.targets import Points
from axqua.core.text import extent, listed
from axqua.measurements.fields import LATITUDE, LONGITUDE, ROW, X, Y
from axqua.measurements.reading_log import ReadingLog
from axqua.measurements.sources import Measured
from axqua.measurements.verticals import places
from axqua.solvers.solver import Solver
from axqua.tables.crs import WGS84, OwnCrs, beyond_its_area, case_crs

_GOOD_ENOUGH, _WGS84_ITSELF = 0.25, 1.0  # m of a change of datum; WGS 84 is defined to no better than the latter
_FAR_APART = 50_000.0  # m; a step of 1 m in a local grid, taken for a degree, is longer
_TRIED = 500  # points that are moved about to find why a source misses the model
_SURVEY_IN_DEGREES = 0.2  # its length and width together, about 20 km
_BESIDE, _FAR_OFF = 1000.0, 10_000.0  # m from the model
_ZONE_PREFIX = 1e6  # m; the number of a zone stands before the six digits of an easting


class Cause(Enum):
    """Mistakes that keep points from the model, each as the end of a sentence."""

    EXCHANGED = "x and y are exchanged. Name them the other way round under `columns`."
    EXCHANGED_OR_OTHER = "x and y are exchanged, or their CRS is another. Check `columns` and both `crs_epsg`."
    DEGREES = "they are in degrees. Give the source their `crs_epsg`, such as 4326, and set `project.crs_epsg`."
    LOCAL = "they are local coordinates, and GeoJSON takes them for degrees. Give the source `crs_epsg: 0`."
    NO_CRS = "the layer has no CRS, so its coordinates were taken to be the model's. Set the source's `crs_epsg`."
    OTHER_CRS = "they are in another CRS, which the source's `crs_epsg` names. For local coordinates it is 0."
    ZONE_PREFIX = "x has the number of its zone in front. Remove it."
    KILOMETRES = "they are in km. Say so in the headers, as in `x [km]`."
    FEET = "they are in ft. Say so in the headers, as in `x [ft]`."
    TYPING = "a no-data code or a typing error. Correct the rows, or list the code under `missing`."


def likely_cause(solver: Solver, points: Points, reasons: np.ndarray, own: OwnCrs, epsg: int | None) -> Cause | None:
    """The mistake that keeps these points from the model, if one does. `reasons` is "" for those inside."""
    outline = solver.model.outline
    share = (reasons == "").mean()
    if not outline and share:
        return Cause.DEGREES if epsg and _are_degrees_within(points.x, points.y, epsg) else None
    if share >= 0.5:
        return None
    few = points[:: -(-len(points) // _TRIED)]
    x, y = few.x, few.y

    def share_inside(other_x: np.ndarray, other_y: np.ndarray) -> float:
        return float((solver.locate(replace(few, x=other_x, y=other_y)) == "").mean())

    if share:  # in local coordinates a few exchanged points may hit the model by chance
        return Cause.EXCHANGED if share_inside(y, x) >= 0.9 else None
    distance = _distance(x, y, outline)
    in_degrees = _could_be_degrees(x, y) and (np.ptp(x) + np.ptp(y) < _SURVEY_IN_DEGREES or distance > _BESIDE)
    if not in_degrees and share_inside(y, x) >= 0.5:
        return Cause.EXCHANGED
    if own.is_of_a_layer and not own.name:
        return Cause.NO_CRS
    if in_degrees:
        return Cause.DEGREES
    if np.abs(x).min() > _ZONE_PREFIX and share_inside(x % _ZONE_PREFIX, y) >= 0.5:
        return Cause.ZONE_PREFIX
    units = {Cause.KILOMETRES: 1000, Cause.FEET: 0.3048} if distance > _FAR_OFF else {}
    return next((cause for cause, metres in units.items() if share_inside(x * metres, y * metres) >= 0.5), None)


def missed(
    log: ReadingLog, own: OwnCrs, solver: Solver, points: Points, reasons: np.ndarray, cause: Cause | None
) -> Diagnostic:
    """The problem with points that miss the model."""
    found = "its points cannot be the model's"
    if kinds := listed([str(kind) for kind in pd.unique(reasons[reasons != ""])], 3):
        found = f"{(reasons != '').sum():,} of its {len(points):,} points cannot be used ({kinds})"
    outline = solver.model.outline
    model = f", and the model {extent(*np.concatenate(outline).T)}" if outline else ""
    found += f". The points span {extent(points.x, points.y)}{model}."
    advice = f"Likely cause: {cause.value}" if cause else "Check their CRS against the model's and `project.crs_epsg`."
    if own.is_assumed:
        advice += f" Or {Cause.LOCAL.value}"
    return log.problem("outside_model", found, advice, keys=_keys(Cause.LOCAL if own.is_assumed else cause, log.keys))


def check_crs(source: Measured, frame: pd.DataFrame, solver: Solver, epsg: int | None) -> None:
    """State how well the positions were projected. Without an outline, only the CRS tells where they can be."""
    log, own = source.log, source.crs
    if own.accuracy > (_WGS84_ITSELF if "WGS" in (own.name or "") else _GOOD_ENOUGH):
        amount = f"about {own.accuracy:g} m" if np.isfinite(own.accuracy) else "an unknown distance"
        log.warn(
            f"its positions have an accuracy of {amount}. That is the best change of datum from "
            f"{own.name} to EPSG:{epsg} that PROJ has here. If it matters, use a GIS that has the country's grid."
        )
    if epsg and not (len(solver.model.outline) or log.problems or own.is_local):
        _require_within_area(log, own, frame, epsg)


def _require_within_area(log: ReadingLog, own: OwnCrs, frame: pd.DataFrame, epsg: int) -> None:
    first = np.unique(places(frame), return_index=True)[1]
    x, y, rows = (frame[name].to_numpy()[first] for name in (X, Y, ROW))
    crs = case_crs(epsg)
    if (far := beyond_its_area(x, y, crs)).any():
        found = f"the points lie far outside the area of EPSG:{epsg} ({crs.name})."
    elif own.is_assumed and len(x) > 1 and np.hypot(np.diff(x), np.diff(y)).min() > _FAR_APART:
        found = f"no two of its points in a row lie within {_FAR_APART / 1000:g} km."
    else:
        return
    if own.is_assumed:
        cause = Cause.LOCAL
        found = f"as degrees, {found}"
    elif not far.all():
        cause = Cause.TYPING
    elif own.name:
        cause = Cause.EXCHANGED_OR_OTHER
    else:
        cause = Cause.OTHER_CRS if beyond_its_area(y, x, crs).any() else Cause.EXCHANGED
    log.refuse("crs", found, f"Likely cause: {cause.value}", rows[far], _keys(cause, log.keys))


def _keys(cause: Cause | None, columns: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of the source that would mend it. `columns` has where each field was found."""
    across, up = (X, Y) if X in columns else (LONGITUDE, LATITUDE)
    if cause in (Cause.EXCHANGED, Cause.EXCHANGED_OR_OTHER) and {across, up} <= columns.keys():
        return {"columns": {across: columns[up], up: columns[across]}}
    codes: dict[Cause | None, int] = {Cause.LOCAL: 0, Cause.DEGREES: WGS84}
    return {"crs_epsg": codes[cause]} if cause in codes else {}


def _are_degrees_within(x: np.ndarray, y: np.ndarray, epsg: int) -> bool:
    """Whether the points, read as degrees, lie where the case's CRS is used."""
    if not _could_be_degrees(x, y) or np.ptp(x) + np.ptp(y) > _SURVEY_IN_DEGREES or abs(x[0] * y[0]) <= 1:
        return False
    area = case_crs(epsg).area_of_use
    either = (x[0], y[0]), (y[0], x[0])
    return any(
        area and area.west - 1 <= lon <= area.east + 1 and area.south <= lat <= area.north for lon, lat in either
    )


def _could_be_degrees(x: np.ndarray, y: np.ndarray) -> bool:
    reach = sorted([np.abs(x).max(), np.abs(y).max()])
    return bool(reach[0] <= 90 and reach[1] <= 180)


def _distance(x: np.ndarray, y: np.ndarray, outline: Sequence[np.ndarray]) -> float:
    """From the middle of the points to the model's bounding box."""
    if not outline:
        return 0.0
    corners = np.concatenate(outline)
    centre = np.array([np.median(x), np.median(y)])
    return float(np.hypot(*(centre - np.clip(centre, corners.min(axis=0), corners.max(axis=0)))))
