"""The closed part of a mesh's outer edge, which holds the water back whatever the land beyond it is like."""

import numpy as np
import shapely

from axqua.core.quantities import DEPTH, U, V
from axqua.flow.frames import Frames
from axqua.flow.openings import crossed_stretches


def wall_nodes(frames: Frames, open_nodes: np.ndarray | None) -> np.ndarray:
    """Those around an island or a building do not count. Without the `open_nodes`, the flow shows which they are."""
    mesh = frames.mesh
    walls = [np.empty(0, int)]
    for ring in frames.rings:
        if len(ring) > 2 and shapely.is_ccw(shapely.linearrings(mesh.x[ring], mesh.y[ring])):
            walls.append(ring[~np.isin(ring, _crossed_nodes(frames, ring) if open_nodes is None else open_nodes)])
    return np.concatenate(walls)


def _crossed_nodes(frames: Frames, ring: np.ndarray) -> list[int]:
    """By the strongest flow that each node has had, since a flood passes inflow and outflow at different times."""
    flows = frames.series(DEPTH, ring) * (frames.series(U, ring) + 1j * frames.series(V, ring))
    strongest = flows[np.abs(flows).argmax(axis=0), np.arange(len(ring))]
    return [node for stretch in crossed_stretches(frames.mesh, ring, strongest) for node in stretch.nodes]
