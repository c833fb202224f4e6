"""Advection as TELEMAC computes it by default: from the place where the water was one time step ago."""

import numpy as np
from scipy.spatial import KDTree

from axqua.flow.tangent_linear.elements import Elements
from axqua.flow.tangent_linear.flow import Flow
from axqua.flow.tangent_linear.linearised import Linearised, weighted_rows

_SHORT_PATH = 0.3  # of a triangle's size: a path that stays in the triangle upstream gives the upwind scheme
_MOST_STEPS = 6  # along a path


def advection(flow: Flow, size: np.ndarray, u: Linearised, v: Linearised) -> tuple[Linearised, Linearised]:
    """(u . grad) u = (u(x) - u(foot)) / t, where the foot lies the time t upstream. `size` is that of the triangles."""
    crossing_seconds = np.where(flow.wet, size, 1.0) / flow.least_speed
    seconds = np.full(len(size), flow.tracing_seconds) if flow.tracing_seconds else _SHORT_PATH * crossing_seconds
    steps = int(np.clip(np.ceil(np.quantile((seconds / crossing_seconds)[flow.wet], 0.9)), 1, _MOST_STEPS))
    corners, weights, normal = _feet(flow, seconds / steps, steps)
    to_foot = weighted_rows(corners, weights, len(size))
    at_foot = u.through(to_foot), v.through(to_foot)
    around_foot = Elements(flow.mesh.x, flow.mesh.y, corners)
    # Faster water comes from further upstream, but not from beyond the outline.
    shift = [(own + upstream) * (-seconds / 2) for own, upstream in zip((u, v), at_foot, strict=True)]
    shear = np.array([[gradient @ own.value for gradient in around_foot.gradient] for own in (u, v)])
    # Where the velocity changes by more than the speed within a triangle, as in a harbour, the mesh cannot hold an
    # eddy. The solver's own stay small there, while these would draw on the shear without bound. So it fades.
    shear /= np.maximum(np.linalg.norm(shear, axis=(0, 1)) * crossing_seconds, 1) ** 2

    def of(own: Linearised, upstream: Linearised, slope: np.ndarray) -> Linearised:
        slope = slope - normal.T * (slope * normal.T).sum(axis=0)
        moved = (shift[0] * slope[0] + shift[1] * slope[1]).with_value(np.zeros(len(size)))
        return (own - upstream - moved) / seconds

    return of(u, at_foot[0], shear[0]), of(v, at_foot[1], shear[1])


def _feet(flow: Flow, seconds: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The corners and weights at each node's foot, and the outline's normal where the foot lies on it."""
    mesh, wet, outline = flow.mesh, np.flatnonzero(flow.wet), _Outline(flow)
    places, velocity = np.column_stack([mesh.x, mesh.y]), np.column_stack([flow.u, flow.v])
    corners, weights = np.tile(np.arange(len(places))[:, None], 3), np.tile([1.0, 0, 0], (len(places), 1))
    normal, here = np.zeros(places.shape), places[wet]
    for _ in range(steps):
        here = here - seconds[wet, None] * np.einsum("ij,ijk->ik", weights[wet], velocity[corners[wet]])
        found = mesh.stencil(here[:, 0], here[:, 1])
        corners[wet], weights[wet], normal[:] = found.nodes, found.weights, 0
        beyond = ~found.inside
        here[beyond], corners[wet[beyond]], weights[wet[beyond]], normal[wet[beyond]] = outline.nearest(here[beyond])
    return corners, weights, normal


class _Outline:
    def __init__(self, flow: Flow) -> None:
        mesh = flow.mesh
        self._places = np.column_stack([mesh.x, mesh.y])
        self._edges = np.vstack([np.column_stack([ring, np.roll(ring, -1)]) for ring in flow.rings])
        self._tree = KDTree(self._places[self._edges].mean(axis=1))
        # The third corner of each edge's triangle, which may run either way round.
        rim = mesh.triangles[np.isin(mesh.triangles, self._edges).sum(axis=1) >= 2].tolist()
        third = {frozenset((own[k - 1], own[k - 2])): own[k] for own in rim for k in range(3)}
        self._corners = np.column_stack([self._edges, [third[frozenset(edge)] for edge in self._edges.tolist()]])

    def nearest(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The place on the nearest edge, its corners and weights, and the edge's normal."""
        edge = self._tree.query(places)[1]
        start, end = self._places[self._edges[edge].T]
        along = end - start
        length = np.maximum(np.hypot(*along.T), np.finfo(float).eps)
        share = np.clip(((places - start) * along).sum(axis=1) / length**2, 0, 1)
        weights = np.column_stack([1 - share, share, np.zeros(len(share))])
        return start + share[:, None] * along, self._corners[edge], weights, along[:, ::-1] * (1, -1) / length[:, None]
