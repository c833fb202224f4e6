"""The flow at a height, from a result on planes that lie between the bed and the surface.

Each plane is linear in the triangles, and the vertical is linear between the planes.
"""

from collections.abc import Collection, Sequence
from functools import cache
from typing import Protocol

import numpy as np

from axqua.core.quantities import DEPTH, SPEED, TKE, U, V, W
from axqua.core.targets import MEAN_FLOW_AT, Points
from axqua.flow.fields import Reader, Table, interpolated, is_dry
from axqua.flow.history import History, Watch
from axqua.flow.sites import Sites

ELEVATION = "ELEVATION Z"  # of the planes
AT_HEIGHTS = (SPEED, U, V, W, TKE)
# In depths above the bed. Up to here a reading gets the flow at the surface, since the model's level may be too low.
_IN_THE_AIR = 1.5


class Planes(Protocol):
    """What a 3D run has kept beside its depth averages. Raises `NotKeptError` for what it lacks."""

    counts_from: float | None

    def on_planes(self, name: str) -> np.ndarray:
        """A field at the end, as (planes, nodes) from the bed up."""

    def history_on_planes(self) -> History:
        """Its table holds (planes, times, places)."""


def averaged(quantities: Sequence[str]) -> tuple[str, ...]:
    """Those that the depth averages of a 3D run give too, with the depth."""
    return tuple(dict.fromkeys([DEPTH, *(quantity for quantity in quantities if quantity not in (W, TKE))]))


def shares_of_depth(elevations: np.ndarray) -> np.ndarray:
    """The heights of the planes, from 0 at the bed to 1 at the surface. On dry land they are evenly spaced."""
    heights = elevations - elevations[0]
    even = np.linspace(np.zeros(heights.shape[1:]), 1, len(heights))
    return np.divide(heights, heights[-1], out=even, where=heights[-1] > 0)


def moved(elevations: np.ndarray, bed_change: np.ndarray | float, depth_change: np.ndarray | float) -> np.ndarray:
    """The planes on another bed or in another depth, each at its old share of the depth."""
    depth = elevations[-1] - elevations[0]
    return elevations + bed_change + shares_of_depth(elevations) * np.maximum(depth_change, -depth)


def followed(sites: Sites, points: Points, quantities: Sequence[str]) -> np.ndarray:
    """The points that need a series over time. Where a profile has its mean, the peak speed is that of the average."""
    asks_speed = (SPEED in quantities) & (points.relative_height != 1 - MEAN_FLOW_AT)
    lacks_peak = asks_speed | any(name in quantities for name in (U, V, W, TKE))
    return sites.followed(quantities) | (sites.is_maximum & lacks_peak & sites.stencil.inside & (not sites.are_nodes))


def at_heights(planes: Planes, sites: Sites, points: Points, quantities: Sequence[str], averages: Table) -> Table:
    """The `averages` that were sampled at the points, with the flow at each point's height in their place.

    The nodes of the whole mesh, as on a map, keep their average velocities.
    """
    names = [name for name in quantities if name in AT_HEIGHTS and not (sites.are_nodes and name in averages)]
    table = averages | {name: averages.get(name, 0 * averages[DEPTH]).copy() for name in names}
    if not names:
        return table
    is_wet = averages[DEPTH] > 0
    is_over_time = (sites.is_timed | sites.is_maximum) & (planes.counts_from is not None)
    if (rows := np.flatnonzero(is_wet & ~is_over_time)).size:
        columns = interpolated(cache(planes.on_planes), sites.stencil[rows], [ELEVATION, *names])
        for name, values in _between_planes(columns, points[rows]).items():
            table[name][rows] = values
    if (rows := np.flatnonzero(is_wet & is_over_time & followed(sites, points, quantities))).size:
        for name, values in _over_time(planes, sites.places[rows], points[rows], names).items():
            table[name][rows] = values
    return table


def _over_time(planes: Planes, places: np.ndarray, points: Points, names: Sequence[str]) -> Table:
    """Each sensor gets a series at its own height, from which its readings, means or peak are taken."""
    kept = planes.history_on_planes()
    place = kept.columns(places)
    is_share = np.isfinite(points.relative_height)
    sensors = np.column_stack([place, is_share, np.where(is_share, points.relative_height, points.z)])
    _, first, sensor = np.unique(sensors, axis=0, return_index=True, return_inverse=True)
    columns = {name: kept.table[name][..., place[first]].astype(float) for name in (ELEVATION, *names)}
    history = History(kept.times, places[first], kept.lines, _between_planes(columns, points[first]))
    table = {name: history.highest(name, sensor, planes.counts_from or 0) for name in names}
    timed = np.isfinite(points.time)
    for name, values in history.at(points.time[timed], points.interval[timed], sensor[timed], names).items():
        table[name][timed] = values
    return table


def _between_planes(columns: Table, points: Points) -> Table:
    """From the fields (planes, ..., points), with their ELEVATION, to (..., points)."""
    elevations = columns[ELEVATION]
    depth = np.maximum(elevations[-1] - elevations[0], np.finfo(float).eps)
    wanted = np.where(np.isnan(points.relative_height), (points.z - elevations[0]) / depth, points.relative_height)
    shares = shares_of_depth(elevations)
    thickness = np.maximum(np.diff(shares, axis=0), np.finfo(float).eps)
    passed = np.clip((wanted - shares[:-1]) / thickness, 0, 1)  # of each layer, on the way up from the bed
    return {
        name: (values[0] + (passed * np.diff(values, axis=0)).sum(axis=0)) * (wanted <= _IN_THE_AIR)
        for name, values in columns.items()
        if name != ELEVATION
    }


def history_on_planes(times: np.ndarray, fields: Collection[str], read: Reader, watch: Watch) -> History:
    """`read` gives each of the `fields` as (planes, times, nodes of the watch)."""
    names = [name for name in (ELEVATION, *AT_HEIGHTS) if name in fields or name == SPEED]
    return History(times, watch.places, watch.lines, interpolated(cache(read), watch.renumbered(watch.stencil), names))


def sample_planes(read: Reader, watch: Watch, quantities: Sequence[str], wet_depth: float) -> Table:
    """The flow of one frame on all planes above the watched places. `read` gives a field as (planes, nodes)."""
    names = [name for name in quantities if name in AT_HEIGHTS]
    table = interpolated(cache(read), watch.stencil, [ELEVATION, *names])
    is_wet = ~is_dry(table[ELEVATION][-1] - table[ELEVATION][0], wet_depth)
    return {name: (table[name] * is_wet).ravel() for name in names}
