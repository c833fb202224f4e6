"""Where water crosses the outline of a mesh, for a result that does not say which boundaries are open."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from axqua.core.quantities import DEPTH, U, V
from axqua.flow.frames import Frames
from axqua.flow.mesh import Mesh

# The cells along a wall have some flow across it, which is flat where the wall is smooth, and small where it has steps.
_STEEP = 0.5  # the sine of the least angle at which water crosses an open boundary
_LEAST_SHARE = 0.1  # of the largest discharge through the outline
_Flows = Callable[[np.ndarray], np.ndarray]  # h (u + iv) at these nodes, in m2/s


@dataclass(frozen=True, eq=False)
class Stretch:
    nodes: np.ndarray  # along the outline, with the water on their left
    outflow: float  # m3/s; below 0 where the water enters


def open_stretches(frames: Frames, frame: int = -1) -> list[Stretch]:
    """Those parts of the outline through which water enters or leaves in this frame."""
    flows = frames.read(DEPTH, frame) * (frames.read(U, frame) + 1j * frames.read(V, frame))
    return crossed_stretches(frames.mesh, frames.rings, flows.take)


def crossed_stretches(mesh: Mesh, rings: Sequence[np.ndarray], flows_at: _Flows) -> list[Stretch]:
    """Those parts of the `rings` that the flow crosses steeply, and with much of its water."""
    found = [one for ring in rings for one in _steeply_crossed(mesh, ring, flows_at(ring))]
    largest = max((abs(one.outflow) for one in found), default=0)
    return [one for one in found if abs(one.outflow) >= _LEAST_SHARE * largest]


def _steeply_crossed(mesh: Mesh, ring: np.ndarray, flows: np.ndarray) -> Iterator[Stretch]:
    places = mesh.x[ring] + 1j * mesh.y[ring]
    # For each edge in m3/s: the real part runs along it, and the imaginary part leaves the mesh.
    discharge = (np.roll(places, -1) - places) * (flows + np.roll(flows, -1)).conj() / 2
    direction = np.sign(discharge.imag) * (np.abs(discharge.imag) > _STEEP * np.abs(discharge))
    turns = np.flatnonzero(direction != np.roll(direction, 1))
    turns = turns if turns.size else np.zeros(1, int)
    for first, last in zip(turns, [*turns[1:], turns[0] + len(ring)], strict=True):
        along = np.arange(first, last + 1) % len(ring)
        if direction[first]:
            yield Stretch(ring[along], float(discharge.imag[along[:-1]].sum()))
