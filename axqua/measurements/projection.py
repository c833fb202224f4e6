"""From the coordinates of a table to those of the model."""

import numpy as np

from axqua.core.errors import InputError
from axqua.measurements.fields import LATITUDE, LONGITUDE, ROW, X, Y
from axqua.measurements.reader import Readings
from axqua.measurements.reading_log import ReadingLog
from axqua.tables.crs import WGS84, OwnCrs, case_crs, crs_of, own_crs, transformed, unit_of


def project(readings: Readings, epsg: int | None, log: ReadingLog) -> OwnCrs:
    """Put x and y of the readings' frame into the case's CRS, whose code is `epsg`."""
    table, frame, own_epsg = readings.table, readings.frame, readings.layout.crs_epsg
    if table.geometry:
        return table.geometry.crs
    if own_epsg == 0 and X in frame:
        return OwnCrs(is_local=True)
    if LONGITUDE in frame and LATITUDE in frame:
        frame[X], frame[Y], own_epsg = frame.pop(LONGITUDE), frame.pop(LATITUDE), own_epsg or WGS84
        if not crs_of(own_epsg).is_geographic:
            found = f"it has longitude and latitude, but `crs_epsg: {own_epsg}` is not in degrees."
            raise InputError(log.problem("crs", found, "That key is the table's own CRS.", keys={"crs_epsg": WGS84}))
    if not (X in frame and Y in frame and (stated := own_epsg or epsg)):
        return OwnCrs()
    metres = unit_of(crs_of(own_epsg) if own_epsg else case_crs(stated))[1]
    for axis in (one for one in readings.layout.fields.values() if one.field in (X, Y) and one.unit):
        # "ft" beside a CRS in US survey feet means those.
        frame[axis.field] /= axis.factor if np.isclose(axis.factor, metres, rtol=1e-4) else metres
    if not own_epsg:
        return OwnCrs()
    given = frame[[X, Y]].to_numpy()
    found_xy, crs = in_case_crs(given, own_epsg, epsg, log)
    if (lost := np.isinf(found_xy).any(axis=1) & ~np.isnan(given).any(axis=1)).any():
        advice = "Check `crs_epsg`, and whether x and y are exchanged."
        raise InputError(log.problem("crs", f"no position in {crs.name}.", advice, frame[ROW][lost]))
    frame[[X, Y]] = np.where(np.isnan(given), np.nan, found_xy)
    return crs


def in_case_crs(xy: np.ndarray, own_epsg: int, epsg: int | None, log: ReadingLog) -> tuple[np.ndarray, OwnCrs]:
    own = crs_of(own_epsg)
    if not epsg:
        kind = "Longitude and latitude are degrees" if own.is_geographic else f"Its positions are in {own.name}"
        raise InputError(log.problem("crs", f"{kind}, and the model's CRS is not known.", "Set `project.crs_epsg`."))
    x, y = xy.T
    log.notes.append(f"positions projected from {own.name}")
    return np.column_stack(transformed(x, y, own, case_crs(epsg))), own_crs(x, y, own, epsg)
