"""A prediction as a map: the flooded land with its band, and where the water stands against the model's wall."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from axqua.core.quantities import DEPTH, LEVEL, SPEED
from axqua.core.text import percent
from axqua.flow.frames import Frames
from axqua.flow.inundation import EXTENTS, FloodMap, NodeFlood, flood_map
from axqua.flow.walls import wall_nodes
from axqua.results.flooded_land import PROBABILITY
from axqua.results.point_table import column_name, counts_for, without_films
from axqua.results.result import Record
from axqua.results.situation import Banded
from axqua.study.study import Study, Survey
from axqua.study.terrain import mesh_cells, terrain_cells
from axqua.tables.raster import sample_raster

_NOTABLE_GAPS = 0.01  # of the model's area


class Wall(Record):
    """The nodes of the model's closed outer edge."""

    n_nodes: int
    n_flooded: int
    greatest_depth: float  # m


@dataclass(frozen=True, eq=False)
class Mapped:
    flood: FloodMap
    extents: tuple[str, ...]  # those of `EXTENTS` that are known
    wall: Wall
    at_wall: pd.DataFrame  # x, y and the depth of its flooded nodes
    notes: list[str]

    def fields(self) -> dict[str, Record | float]:
        """What the prediction's result keeps of it."""
        return {
            "flooded_area": Banded(**{extent: self.flood.area(extent) for extent in self.extents}),
            "flooded_volume": Banded(**{extent: self.flood.volume(extent) for extent in self.extents}),
            "map_cell": self.flood.cells.width,
            "wall": self.wall,
        }


def mapped(study: Study, survey: Survey, frames: Frames, table: pd.DataFrame) -> Mapped:
    """Map a prediction, whose `table` is at the nodes of the `frames`."""
    solver = study.solver.of(survey.situation)
    mesh = frames.mesh
    terrain = study.case.geodata.terrain
    crs_epsg = study.case.project.crs_epsg
    depth, level, speed = (table[column_name(name, "modelled")].to_numpy() for name in (DEPTH, LEVEL, SPEED))
    low, high = (np.asarray(table.get(column_name(DEPTH, end), depth)) for end in ("low95", "high95"))
    is_water = without_films(table, depth > 0)
    works = np.zeros(len(depth))
    if terrain and solver is not study.solver:
        works = np.nan_to_num(solver.bed(mesh.x, mesh.y) - study.solver.bed(mesh.x, mesh.y))
    change = np.full(len(depth), np.nan)
    if survey.present:
        change = np.where(counts_for(table, LEVEL), table[column_name(LEVEL, "change")], np.nan)
    probability = np.asarray(table.get(PROBABILITY, depth > 0), float)
    flood = flood_map(
        NodeFlood(mesh, level - depth, works, depth, low, high, probability, is_water, speed, change),
        terrain_cells(terrain, crs_epsg, solver, mesh.x, mesh.y) if terrain else mesh_cells(mesh),
        partial(sample_raster, terrain, crs_epsg=crs_epsg) if terrain else None,
        study.case.hydrodynamics.wet_depth,
    )
    nodes = wall_nodes(frames, solver.model.open_nodes)
    flooded = nodes[is_water[nodes]]
    wall = Wall(n_nodes=len(nodes), n_flooded=len(flooded), greatest_depth=depth[flooded].max(initial=0))
    at_wall = pd.DataFrame({"x": mesh.x[flooded], "y": mesh.y[flooded], "depth": depth[flooded]})
    extents = tuple(EXTENTS) if PROBABILITY in table else ("modelled",)
    return Mapped(flood, extents, wall, at_wall, list(_notes(wall, flood.without_terrain if terrain else 0)))


def _notes(wall: Wall, gaps: float) -> Iterator[str]:
    if wall.n_flooded:
        yield (
            f"Warning: the flood stands against the model's wall at {wall.n_flooded:,} of {wall.n_nodes:,} closed "
            f"boundary nodes, up to {wall.greatest_depth:.2f} m deep. The map marks them. Unless a real wall stands "
            "there, the levels are too high and the flooded area is too small, so widen the mesh."
        )
    if gaps >= _NOTABLE_GAPS:
        yield f"`geodata.terrain` has no values on {percent(gaps)} of the model. The map has the model's bed there."
