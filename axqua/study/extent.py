"""An observed flood extent as targets: at the water's edge, the highest level is that of the ground."""

from typing import Any

import numpy as np
import pandas as pd

from axqua.case.sources import Source
from axqua.core.errors import InputError
from axqua.core.quantities import LEVEL
from axqua.core.targets import MAXIMUM
from axqua.core.text import listed, quoted
from axqua.core.vocabulary import words
from axqua.measurements import fields
from axqua.measurements.filling import stated_layout
from axqua.measurements.flags import MOST_KINDS, has_few_kinds
from axqua.measurements.obedience import EXTENT, LAYER, require_obeyed
from axqua.measurements.reader import chosen_rows
from axqua.measurements.reading_log import ReadingLog
from axqua.measurements.sources import Measured
from axqua.solvers.solver import Solver
from axqua.tables.layers import attributes, read_layer
from axqua.tables.raster import sample_raster

_POINTS = 200  # along the edge; closer ones would only repeat their neighbours' errors
_GROUND_ERROR = 0.1  # m, of a laser scan under grass
_EDGE_ERROR = 5.0  # m in plan, of a line from aerial photographs
_SHARE_OF_WIDTH = 0.02  # of the flood's mean width: that error in a small model
_STEPS = 12  # at which the ground is sampled from the edge into the water
_SHALLOW = 1 / 3  # of the depth that most edges have before them
_FEWEST = 3


def read_extent(source: Source, solver: Solver | None, crs_epsg: int | None) -> Measured:
    path = source.positions or source.values
    assert path
    log = ReadingLog(str(path), "edge point")
    keys = source.model_copy(update={"statistic": source.statistic or MAXIMUM})
    with log.noting():
        require_obeyed(source, {EXTENT, LAYER, LEVEL}, log)
        polygons = _polygons(_chosen(read_layer(path, source.layer, crs_epsg, source.crs_epsg), source, log), log)
        if solver and not log.problems:
            return Measured(log, keys, _edge(polygons, source, solver, crs_epsg, log), extents=polygons)
    return Measured(log, keys)


def _chosen(layer: Any, source: Source, log: ReadingLog) -> Any:
    """The features that `where` chooses. A flood map may also hold traces, other dates or dry land."""
    table = attributes(log.name, layer)
    layout = stated_layout(table, source)
    table = chosen_rows(table, layout, ReadingLog(log.name))
    if layout.where:
        log.notes.append(f"`where` chooses {len(table):,} of {len(layer):,} features")
    for number, column in table.numbered.items():
        is_class = number not in layout.settled and words("mixtures.polygon_class").occur_in(column.header)
        if is_class and len(kinds := column.kinds()) > 1 and has_few_kinds(column):
            found = f"the field {quoted(column.header)} holds {listed([*map(quoted, kinds)], MOST_KINDS)}."
            log.refuse("mixed_rows", found, "Choose the flood with `where`, or `ignore` the field if all are of it.")
    return layer.iloc[table.rows - 1]


def _polygons(layer: Any, log: ReadingLog) -> list[Any]:
    import shapely

    shapes = shapely.force_2d(layer.geometry.dropna().to_numpy())
    parts = shapely.get_parts(shapely.get_parts(shapely.make_valid(shapes)))
    if not (is_area := shapely.area(parts) > 0).any():
        raise InputError(log.problem("extent", "it has no polygon.", "Draw the flooded area, not only its edge."))
    return list(shapely.get_parts(shapely.union_all(parts[is_area])))


def _edge(polygons: list[Any], source: Source, solver: Solver, crs_epsg: int | None, log: ReadingLog) -> pd.DataFrame:
    """value = bed, and error^2 = ground error^2 + (slope across the edge * error in plan)^2."""
    import shapely

    # A user's program shows its mesh only with its first run, and the targets must not change then.
    outline = solver.model.outline if solver.capabilities.locates_points else ()

    def ground(at: np.ndarray) -> np.ndarray:
        """Its height at positions x + iy."""
        x, y = at.real.ravel(), at.imag.ravel()
        heights = sample_raster(source.terrain, x, y, crs_epsg) if source.terrain else solver.bed(x, y)
        return heights.reshape(at.shape)

    if not (source.terrain or len(outline)):
        found = "an extent is fitted by the height of the ground at its edge, and this model does not tell its bed."
        raise InputError(log.problem("extent", found, "Name a raster of it as `terrain`.", keys={"terrain": "DEM.tif"}))
    # A hole need not be an island: a radar sees no water under trees or between houses.
    flood = shapely.union_all([shapely.Polygon(polygon.exterior) for polygon in polygons])
    if holes := sum(len(polygon.interiors) for polygon in polygons):
        log.notes.append(f"the edges of its holes ({holes:,}) are left out, since a hole may be a gap in the mapping")
    width = 2 * flood.area / flood.length
    shift = source.edge_error or min(_EDGE_ERROR, _SHARE_OF_WIDTH * width)
    edge, inward = _along(flood, outline, shift)
    bed = ground(edge)
    rise = ground(edge - shift * inward) - ground(edge + shift * inward)
    before = edge + np.linspace(0, width, _STEPS + 1)[1:, None] * inward
    depths = np.where(shapely.contains_xy(flood, before.real, before.imag), np.nan_to_num(bed - ground(before)), 0)
    depth = depths.max(axis=0)
    rows = np.arange(1, len(edge) + 1)
    is_known = np.isfinite(bed + rise)
    # Where the mapping ends, the outline crosses the river. Walking from it into the water, the ground does not fall.
    is_shore = is_known & (rise >= 0) & (depth > _SHALLOW * np.median(depth[is_known]) if is_known.any() else False)
    log.leave_out(rows[~is_known], "the ground is not known on both sides")
    log.leave_out(rows[is_known & ~is_shore], "the ground does not rise out of the water, so it is no shore")
    if is_shore.sum() < _FEWEST:
        found = f"only {is_shore.sum()} points of its edge lie on a shore within the model, so it tells no level."
        raise InputError(log.problem("extent", found, "Check its CRS, and that the model reaches beyond the flood."))
    if not len(outline):  # a user's program may give the bed at a dry point, which would hide a low level
        edge = before[(depths >= depth / 2).argmax(axis=0), np.arange(len(edge))]
    log.rows = len(rows)
    log.notes.append(f"the water's edge, good to {shift:.2g} m in plan, gives the level of the ground there")
    columns = {fields.ROW: rows, fields.ID: [f"edge {row}" for row in rows], fields.X: edge.real, fields.Y: edge.imag}
    columns |= {LEVEL: bed + (source.datum or 0), fields.standard_error(LEVEL): np.hypot(_GROUND_ERROR, rise / 2)}
    return pd.DataFrame(columns | {fields.EDGE: 1.0})[is_shore].reset_index(drop=True)


def _along(flood: Any, outline: Any, clearance: float) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spaced points x + iy of the edge, clear of the model's own boundary, and the direction into the water."""
    import shapely

    line = flood.boundary
    if len(outline):
        rings = shapely.MultiLineString([np.asarray(ring) for ring in outline])
        line = line.intersection(shapely.build_area(rings)).difference(rings.buffer(clearance))
    parts = shapely.get_parts(line)
    parts = parts[shapely.length(parts) > 0]
    ends = np.cumsum([0, *shapely.length(parts)])
    distance = (np.arange(_POINTS * bool(len(parts))) + 0.5) * ends[-1] / _POINTS
    part = np.searchsorted(ends, distance, "right") - 1

    def at(step: float) -> np.ndarray:
        points = shapely.line_interpolate_point(parts[part], np.maximum(distance - ends[part] + step, 0))
        return shapely.get_coordinates(points) @ [1, 1j]

    edge = at(0)
    left = 1j * np.exp(1j * np.angle(at(clearance) - at(-clearance)))
    probe = edge + clearance * left
    return edge, np.where(shapely.contains_xy(flood, probe.real, probe.imag), left, -left)
