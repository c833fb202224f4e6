"""Works that are drawn in GIS, as a new bed and a new roughness at the nodes of a mesh."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from shapely.ops import split

from axqua.core.errors import InputError
from axqua.core.situations import Work
from axqua.core.text import extent
from axqua.flow.mesh import Mesh
from axqua.tables.layers import read_layer

_SNAP = 0.01  # of the median edge; shapes that come this close to each other, or to an edge, were meant to touch
_MOST_SHIFT = 0.25  # of a dike's length; nodes that lie further from it make another dike than the drawn one
# The outline of a corner of 60 degrees or more is at most so many times as long as the edge that cuts it off.
_CORNER = 3.0


@dataclass(frozen=True, eq=False)
class Ground:
    """The model that the works are built on."""

    mesh: Mesh
    bed: np.ndarray
    level: np.ndarray  # of the water at the start; -inf on dry land

    def after(self, works: Sequence[Work], crs_epsg: int | None) -> tuple[np.ndarray, np.ndarray]:
        """The bed and the new roughness, which is NaN where it stays. Raises `InputError` for works that do not fit."""
        bed = self.bed.copy()
        roughness = np.full(len(bed), np.nan)
        for work in works:
            shapes = self._shapes(work, crs_epsg)
            if work.action == "crest":
                bed = self._with_crest(work, shapes, bed)
            elif work.action == "roughness":
                roughness[self._inside(work, [shapely.union_all(shapes)])] = work.amount
            else:
                areas = shapely.get_parts(shapely.union_all(shapes))
                bed[self._inside(work, areas)] += (work.amount or 0) * (-1 if work.action == "lower" else 1)
        return bed, roughness

    @cached_property
    def _snap(self) -> float:
        return _SNAP * float(np.median(np.hypot(*np.ptp(self._xy(self.mesh.triangles[:, :2]), axis=1).T)))

    def _shapes(self, work: Work, crs_epsg: int | None) -> np.ndarray:
        """The single lines and polygons that reach into the model."""
        layer = read_layer(work.shapes, work.layer, crs_epsg, work.crs_epsg)
        shapes = shapely.get_parts(shapely.get_parts(shapely.make_valid(layer.geometry.to_numpy())))
        shapes = shapes[~shapely.is_empty(shapes)]
        kinds = "lines or polygons" if work.action == "crest" else "polygons"
        is_unfit = shapely.get_dimensions(shapes) < (1 if work.action == "crest" else 2)
        if is_unfit.any() or not len(shapes):
            found = f"a {shapes[is_unfit][0].geom_type}" if len(shapes) else "no shape"
            raise InputError(f"{work.shapes} has {found}, and `{work.action}` needs {kinds}.")
        reaching = shapes[[self._reaches(shape) for shape in shapes]]
        if not len(reaching):
            spans = f"It spans {extent(*shapely.get_coordinates(shapes).T)}, and the mesh"
            advice = "Check the layer's CRS and `project.crs_epsg`."
            raise InputError(f"{work.shapes} misses the model. {spans} {extent(self.mesh.x, self.mesh.y)}. {advice}")
        return reaching

    def _reaches(self, shape: shapely.Geometry) -> bool:
        shapely.prepare(shape)
        corners = self.mesh.triangles_near(*np.reshape(shape.bounds, (2, 2)))
        if self._holds(shape, corners[:, 0]).any():
            return True
        return bool(shapely.intersects(shape, shapely.polygons(self._xy(self._along(shape)))).any())

    def _along(self, shape: shapely.Geometry) -> np.ndarray:
        """The corners of the triangles that may touch the shape."""
        corners = self.mesh.triangles_near(*np.reshape(shape.bounds, (2, 2)))
        widest = np.hypot(*np.ptp(self._xy(corners), axis=1).T).max(initial=0)
        return corners[self._holds(shape.buffer(2 * widest), corners[:, 0])]

    def _xy(self, nodes: np.ndarray) -> np.ndarray:
        return np.stack([self.mesh.x[nodes], self.mesh.y[nodes]], axis=-1)

    def _holds(self, shape: shapely.Geometry, nodes: np.ndarray) -> np.ndarray:
        shapely.prepare(shape)
        return shapely.intersects_xy(shape, self.mesh.x[nodes], self.mesh.y[nodes])

    def _nodes_in(self, shape: shapely.Geometry) -> np.ndarray:
        near = np.unique(self.mesh.triangles_near(*np.reshape(shape.bounds, (2, 2))))
        return near[self._holds(shape, near)]

    def _inside(self, work: Work, areas: Sequence[shapely.Geometry] | np.ndarray) -> np.ndarray:
        found = [self._nodes_in(area) for area in areas]
        for area, nodes in zip(areas, found, strict=True):
            if not len(nodes):
                raise _too_coarse(work, area, "the polygon holds no node")
        return np.unique(np.concatenate(found))

    def _with_crest(self, work: Work, shapes: np.ndarray, bed: np.ndarray) -> np.ndarray:
        crest = np.full(len(bed), -np.inf)
        dikes = shapely.get_parts(shapely.union_all(shapely.buffer(shapes, self._snap)))  # of shapes that touch
        for shape, dike in zip(shapes, dikes[shapely.STRtree(dikes).nearest(shapes)], strict=True):
            nodes = np.union1d(self._nodes_in(shape), self._beside(shape, dike))
            crest[nodes] = np.maximum(crest[nodes], self._heights(work, shape, nodes))
        nodes = np.flatnonzero(np.isfinite(crest))
        areas = shapely.union_all(shapes[shapely.area(shapes) > 0])
        self._require_resolved(work, dikes, nodes, self._holds(areas, nodes))
        if not (crest > bed).any():
            found = f"its crest of {crest.max():g} m lies nowhere above the bed, whose lowest is {bed[nodes].min():g} m"
            raise InputError(f"{work.shapes}: {found}. A crest is a level above the model's datum, and no height.")
        return np.maximum(bed, crest)

    def _beside(self, shape: shapely.Geometry, dike: shapely.Geometry) -> np.ndarray:
        """One end of each edge that passes through the shape. Water moves along edges, so none can then cross it.

        That is the nearer end. But a dike on the bank takes the dry one, so that it does not narrow the river.
        """
        body = shape.buffer(self._snap)
        edges, sides = np.unique(_edges(self._along(body)), axis=0, return_counts=True)
        is_outside = ~self._holds(shape, edges).any(axis=1)
        edges, sides = edges[is_outside], sides[is_outside]
        lines = shapely.linestrings(self._xy(edges))
        crosses = shapely.intersects(body, lines)
        if shape.area:  # past a corner at the model's wall, the water would flow around the dike
            inner = crosses & (sides > 1)
            crosses[inner] = [not _is_corner(dike, line) for line in lines[inner]]
        edges, lines = edges[crosses], lines[crosses]
        share = shapely.line_locate_point(lines, shapely.centroid(shapely.intersection(body, lines)), normalized=True)
        nearer, further = np.where(share <= 0.5, edges.T, edges.T[::-1])
        ground = (1 - share) * self.bed[edges[:, 0]] + share * self.bed[edges[:, 1]]
        is_on_the_bank = np.isfinite(self.level[nearer]) & np.isinf(self.level[further]) & (ground > self.level[nearer])
        return np.where(is_on_the_bank, further, nearer)

    def _heights(self, work: Work, shape: shapely.Geometry, nodes: np.ndarray) -> np.ndarray | float:
        """Without a number, the z of the nearest point on the line, or on the polygon's outline."""
        if work.amount is not None:
            return work.amount
        z = shapely.get_coordinates(shape, include_z=True)[:, 2]
        is_unset = (z == 0) & (self.bed[nodes] > 0).all()  # as a GIS fills it in
        if np.isnan(z).any() or is_unset.any():
            advice = "Give each vertex its level, or state `crest`, `lower`, `raise` or `roughness` with a number."
            raise InputError(f"{work.shapes}: the shape at {_place(shape)} has vertices without a z. {advice}")
        line = shape.boundary if shape.area else shape
        nearest = shapely.line_interpolate_point(line, shapely.line_locate_point(line, shapely.points(self._xy(nodes))))
        return shapely.get_z(nearest)

    def _require_resolved(self, work: Work, dikes: np.ndarray, nodes: np.ndarray, is_in_area: np.ndarray) -> None:
        """The raised `nodes` must follow each dike, and leave open what lies between two of them."""
        points = shapely.points(self._xy(nodes))
        owner = shapely.STRtree(dikes).nearest(points)
        for index, dike in enumerate(dikes):
            own = owner == index
            length = 2 * shapely.minimum_bounding_radius(dike)
            is_too_short = own.sum() < 2 and not is_in_area[own].any()
            if is_too_short or shapely.distance(dike, points[own]).max() > _MOST_SHIFT * length:
                raise _too_coarse(work, dike, f"no chain of nodes follows the {length:.0f} m of the dike")
        edges = _edges(self.mesh.triangles[np.isin(self.mesh.triangles, nodes).sum(axis=1) > 1])
        ends = np.searchsorted(nodes, edges[np.isin(edges, nodes).all(axis=1)])
        is_bridge = (owner[ends[:, 0]] != owner[ends[:, 1]]) & ~is_in_area[ends].all(axis=1)
        if is_bridge.any():
            gap = shapely.shortest_line(*dikes[owner[ends[is_bridge][0]]])
            raise _too_coarse(work, gap, f"the nodes would close the gap of {gap.length + 2 * self._snap:.2g} m")


def _edges(triangles: np.ndarray) -> np.ndarray:
    return np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2))


def _is_corner(dike: shapely.Geometry, edge: shapely.Geometry) -> bool:
    """Whether the edge only cuts a corner off a polygon, which lets no water through."""
    return min(piece.length for piece in split(dike, edge).geoms) <= _CORNER * dike.intersection(edge).length


def _place(shape: shapely.Geometry) -> str:
    point = shape.representative_point()
    return f"({point.x:.0f}, {point.y:.0f})"


def _too_coarse(work: Work, shape: shapely.Geometry, why: str) -> InputError:
    advice = "Refine the mesh there, in a model of its own that `steering_file` names, or change the shapes."
    return InputError(f"{work.shapes}: the mesh is too coarse at {_place(shape)}, where {why}. {advice}")
