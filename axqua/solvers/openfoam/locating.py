"""Which points a model can be sampled at, and where exactly."""

from functools import cached_property

import numpy as np

from axqua.core.targets import MEAN_FLOW_AT, OUTSIDE, Points
from axqua.solvers.openfoam import flows
from axqua.solvers.openfoam.built import Built
from axqua.solvers.openfoam.columns import Hull
from axqua.solvers.openfoam.dictionary import word
from axqua.solvers.openfoam.mesh import PolyMesh
from axqua.solvers.openfoam.probing import Places

_WATCHED_POINTS, _WATCHED_COLUMNS = 100, 16
# How far the surface may come to lie above where it starts: a share of the depth, and a slope along the model.
_RISE, _SLOPE = 0.1, 0.002


class Locator:
    def __init__(self, built: Built, mesh: PolyMesh, highest_level: float) -> None:
        """`highest_level` is the highest that a situation prescribes at the outflow."""
        self.built = built
        self.mesh = mesh
        self.hull = Hull(mesh)
        self.highest_level = highest_level

    def places(self, points: Points) -> Places:
        columns = self.hull.columns(points.x, points.y)
        relative = _relative_heights(points)
        z = np.where(np.isnan(relative), points.z, np.nan)
        z[self.hull.floors(columns, z)[0] < 0] = np.nan
        layers = (self.mesh.owner.max() + 1) // max(np.count_nonzero(self.mesh.normals[:, 2] > 0.5), 1)
        return Places(columns.x, columns.y, columns.bed, columns.top, z, relative, int(layers))

    def reasons(self, points: Points, at_heights: bool) -> np.ndarray:
        """For each point "" or why it cannot be used. Depths and levels are not taken `at_heights`."""
        columns = self.hull.columns(points.x, points.y)
        reasons = np.full(len(points), "", object)
        if at_heights:
            relative, surface = _relative_heights(points), np.minimum(columns.top, self._first_surface)
            depth = np.where(surface > columns.bed, surface, columns.top) - columns.bed
            z = np.where(np.isnan(relative), points.z, columns.bed + relative * depth)
            face, distance = self.hull.floors(columns, z)
            positions = np.column_stack([points.x, points.y, z])
            reasons[self.hull.against_bank(positions, self._sticking)] = "inside the first cell at a bank"
            reasons[self.hull.in_first_cell(face, distance)] = "inside the first cell above the bed"
            reasons[np.isnan(relative) & (z > self._highest_surface)] = "in the air, above the water surface"
            roof = "top of the mesh" if self.built.alpha else "lid"
            reasons[face < 0] = OUTSIDE
            reasons[(face < 0) & (z < columns.bed)] = f"{OUTSIDE}: below the bed"
            reasons[(face < 0) & (z > columns.top)] = f"{OUTSIDE}: in the air, above the {roof}"
        reasons[np.isnan(columns.bed)] = OUTSIDE
        return reasons

    def watched(self, places: Places) -> list[list[float]]:
        """Where a run's iterations are followed: at the points, and all over the model for points that come later."""
        ceiling = self.mesh.centres[self.mesh.normals[:, 2] > 0.5]
        spread = self.hull.columns(*ceiling[_evenly(len(ceiling), _WATCHED_COLUMNS), :2].T)
        rows = [np.column_stack([spread.x, spread.y, spread.bed + f * (spread.top - spread.bed)]) for f in (0.21, 0.79)]
        z = np.fmax(places.z, places.bed + places.relative_height * (places.top - places.bed))
        own = np.column_stack([places.x, places.y, z])[np.isfinite(z)]
        positions = np.concatenate([own[_evenly(len(own), _WATCHED_POINTS)], *rows])
        return positions[np.isfinite(positions[:, 2])].tolist()

    @cached_property
    def _sticking(self) -> np.ndarray:
        walls = [patch for patch in self.mesh.patches if patch.kind == "wall"]
        return self.mesh.faces_of([p for p in walls if word(self.built.condition("U", p), "type") != "slip"])

    @cached_property
    def _first_surface(self) -> float:
        """The highest water at the start or at the outlet; infinite where only a run can tell, and under a lid."""
        if not self.built.alpha:
            return np.inf
        levels, water = [flows.outflow_level(self.built)], self.built.water
        if water is not None and water.size > self.mesh.owner.max() and (water > 0.5).any():
            corners = self.mesh.all_faces.vertices[self.mesh.all_faces.offsets[:-1]]
            levels.append(float(self.mesh.points[corners[water[self.mesh.owner] > 0.5], 2].max()))
        return max((level for level in levels if level is not None), default=np.inf)

    @cached_property
    def _highest_surface(self) -> float:
        """What lies above is surely in the air. For the points below it, each run tells."""
        lowest, level = self.mesh.points[:, 2].min(), max(self._first_surface, self.highest_level)
        inlets = self.mesh.faces_of([opening.patch for opening in flows.inflows(self.built).values()])
        fall = self.mesh.points[self.mesh.faces.vertices[inlets[self.mesh.faces.face]], 2].min(initial=np.inf) - lowest
        length = np.linalg.norm(np.ptp(self.mesh.points[:, :2], axis=0))
        return float(level + _RISE * (level - lowest) + max(_SLOPE * length, fall))


def _relative_heights(points: Points) -> np.ndarray:
    unstated = np.isnan(points.relative_height) & np.isnan(points.z)
    return np.where(unstated, 1 - MEAN_FLOW_AT, np.clip(points.relative_height, 0, 1))


def _evenly(count: int, most: int) -> np.ndarray:
    return ((np.arange(min(count, most)) + 0.5) * count / max(min(count, most), 1)).astype(int)
