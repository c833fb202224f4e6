"""River kilometres: the line along which they are counted, and where a point lies on it."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
import pandas as pd

from axqua.core.quantities import DEPTH, LEVEL, SPEED
from axqua.core.targets import Targets
from axqua.results.result import Record
from axqua.results.sampling import water_on_grid
from axqua.runs.run import Run
from axqua.study.centreline import distance_along, read_centreline
from axqua.study.study import Study

_VERTICES = 200  # of a stored line; a bend of a tenth of the reach still has twenty
_DENSE = 2000  # vertices onto which points are projected
_CELLS = 20_000  # on which the flow's path is sought
_CELLS_IN_3D = 2_000  # a 3D mesh is slow to probe
_CUT_CORNER = 0.01  # of its length: so far the smooth path of the flow may lie beside the channel in a bend
_SOUNDINGS = 41  # across the line; on a reach of 10 km they are 5 m apart
_LABELS = {
    "centreline": "river km",
    "column": "river km",
    "flow": "distance along the flow's path (km)",
    "survey": "distance along the survey (km)",
}


class RiverAxis(Record):
    """A line with the kilometre of each vertex. Beyond its ends it goes on straight."""

    source: Literal["centreline", "column", "flow", "survey"]
    x: list[float]
    y: list[float]
    km: list[float]

    @classmethod
    def along(cls, source: str, vertices: np.ndarray, km: np.ndarray, count: int = _VERTICES) -> Self:
        """The line through the `vertices` in `count` even steps, rounded to a millimetre."""
        x, y, km = _evenly(vertices, km, count)
        return cls(source=source, x=x.round(3), y=y.round(3), km=km.round(6))

    @property
    def label(self) -> str:
        return _LABELS[self.source]

    def stations(self, count: int, between: Sequence[float] = ()) -> tuple[np.ndarray, np.ndarray]:
        """The kilometres and the places (count, 2) of even steps along it, or along its part `between` two km."""
        order = np.argsort(self.km)
        known = np.array(self.km)[order]
        first, last = between or known[[0, -1]]
        km = np.linspace(first, last, count)
        return km, np.column_stack([_continued(km, known, np.array(axis)[order]) for axis in (self.x, self.y)])

    def soundings(self, stations: np.ndarray) -> np.ndarray:
        """Places (m, n, 2) across each of the n `stations`, the nearest first, among which the channel is sought.

        A stated centre line is taken as it is, so m is 1.
        """
        if self.source == "centreline":
            return stations[None]
        leeway = _CUT_CORNER * distance_along(np.column_stack([self.x, self.y]))[-1]
        offsets = np.array(sorted(np.linspace(-leeway, leeway, _SOUNDINGS), key=abs))
        east, north = np.gradient(stations, axis=0).T
        across = np.column_stack([north, -east]) / np.maximum(np.hypot(east, north), 1e-12)[:, None]
        return stations + offsets[:, None, None] * across

    def locate(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The kilometre of each point, and how many metres it lies to the right of the line."""
        from scipy.spatial import KDTree

        *line, km = _evenly(np.column_stack([self.x, self.y]), np.array(self.km), _DENSE)
        nearest = KDTree(np.column_stack(line)).query(np.column_stack([x, y]))[1]
        east, north, km_step = (np.gradient(values)[nearest] for values in (*line, km))
        step = np.hypot(east, north)
        dx, dy = x - line[0][nearest], y - line[1][nearest]
        return km[nearest] + km_step * (dx * east + dy * north) / step**2, (dx * north - dy * east) / step


def with_km(table: pd.DataFrame, axis: RiverAxis | None) -> pd.DataFrame:
    """The residuals with the river kilometre of each. One that its file states stays, unless a centre line counts."""
    if axis is None:
        return table
    which, places = pd.factorize(table["x"].to_numpy() + 1j * table["y"].to_numpy())  # a gauge is located once
    km = axis.locate(places.real, places.imag)[0].round(6)[which]
    return table.assign(km=table["km"].fillna(pd.Series(km, table.index)) if axis.source == "column" else km)


def find_river_axis(study: Study, run: Run, known: RiverAxis | None = None) -> RiverAxis | None:
    """The case's centre line, else the `known` line of a calibration, else the flow's path in `run` or the survey's.

    A path takes the kilometres of a column `km`. None where neither the model nor the measurements show one.
    """
    if centreline := read_centreline(study.case):
        return RiverAxis.along("centreline", *centreline)
    if known:
        return known
    x, y, km = np.hstack([_places(survey.targets) for survey in study.calibration])
    of_flow = _flow_path(study, run)
    vertices = _survey_path(np.column_stack([x, y]), km) if of_flow is None else of_flow
    if vertices is None:
        return None
    axis = RiverAxis.along("survey" if of_flow is None else "flow", vertices, distance_along(vertices) / 1000)
    has_km = np.isfinite(km)
    if len(np.unique(km[has_km])) < 2:
        return axis
    counted = _counted_as(np.array(axis.km), axis.locate(x[has_km], y[has_km])[0], km[has_km])
    return axis if counted is None else RiverAxis(source="column", x=axis.x, y=axis.y, km=counted.round(6))


def _places(targets: Targets) -> np.ndarray:
    """Rows of x, y and km, with a column for each point in the model but the later readings of a gauge."""
    x, y = targets.points.x, targets.points.y
    inside = targets.outside == ""
    repeats_previous = np.r_[False, (np.diff(x) == 0) & (np.diff(y) == 0) & inside[:-1]]
    kept = inside & ~repeats_previous
    return np.array([x[kept], y[kept], targets.km[kept]])


def _flow_path(study: Study, run: Run) -> np.ndarray | None:
    from axqua.inference.analysis.chainage import flow_path

    solver = study.solver.of(run.trial.situation)
    count = _CELLS_IN_3D if solver.model.three_dimensional else _CELLS
    if not (found := water_on_grid(solver, run, count, (LEVEL, DEPTH, SPEED))):
        return None
    grid, water = found
    level, depth, speed = water.values.T
    cells = flow_path(grid.image(np.nan_to_num(depth * speed)), grid.image(np.where(water.dry, np.nan, level)))
    return None if cells is None else np.array([grid.west, grid.south]) + grid.step * (cells[:, ::-1] + 0.5)


def _survey_path(xy: np.ndarray, km: np.ndarray) -> np.ndarray | None:
    from axqua.inference.analysis.chainage import chainage, mean_path

    has_km = np.isfinite(km)
    return mean_path(xy[has_km], km[has_km]) if len(np.unique(km[has_km])) > 1 else mean_path(xy, chainage(xy))


def _counted_as(distance: np.ndarray, at: np.ndarray, km: np.ndarray) -> np.ndarray | None:
    """The kilometre at each `distance`, from the stated `km` of points `at` known ones. They may fall downstream."""
    stated, which = np.unique(km, return_inverse=True)
    mean = np.bincount(which, at) / np.bincount(which)
    if mean[-1] < mean[0]:
        stated, mean = stated[::-1], mean[::-1]
    rising = np.r_[True, mean[1:] > np.maximum.accumulate(mean)[:-1]]
    return _continued(distance, mean[rising], stated[rising]) if rising.sum() > 1 else None


def _continued(at: np.ndarray, known: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Linear between the `known` places, and straight on beyond them."""
    inner = max(1, len(known) // 100)
    first, last = ((values[i] - values[j]) / (known[i] - known[j]) for i, j in ((0, inner), (-1, -1 - inner)))
    return np.interp(at, known, values) + first * np.minimum(at - known[0], 0) + last * np.maximum(at - known[-1], 0)


def _evenly(vertices: np.ndarray, km: np.ndarray, count: int) -> list[np.ndarray]:
    along = distance_along(vertices)
    steps = np.linspace(0, along[-1], count)
    return [np.interp(steps, along, values) for values in (*vertices.T, km)]
