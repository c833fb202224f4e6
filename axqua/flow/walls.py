"""The closed part of a mesh's outer edge, which holds the water back whatever the land beyond it is like."""

from functools import partial

import numpy as np
import shapely

from axqua.core.quantities import DEPTH, U, V
from axqua.flow.frames import Frames
from axqua.flow.openings import crossed_stretches


def wall_nodes(frames: Frames, open_nodes: np.ndarray | None) -> np.ndarray:
    """Those around an island or a building do not count. Without the `open_nodes`, the flow shows which they are."""
    x, y = frames.mesh.x, frames.mesh.y
    outer = [ring for ring in frames.rings if len(ring) > 2 and shapely.is_ccw(shapely.linearrings(x[ring], y[ring]))]
    if open_nodes is None:
        crossed = crossed_stretches(frames.mesh, outer, partial(_strongest_flows, frames))
        open_nodes = np.array([node for stretch in crossed for node in stretch.nodes])
    nodes = np.concatenate([np.empty(0, int), *outer])
    return nodes[~np.isin(nodes, open_nodes)]


def _strongest_flows(frames: Frames, nodes: np.ndarray) -> np.ndarray:
    """Over all frames, since a flood passes inflow and outflow at different times."""
    flows = frames.series(DEPTH, nodes) * (frames.series(U, nodes) + 1j * frames.series(V, nodes))
    return flows[np.abs(flows).argmax(axis=0), np.arange(len(nodes))]
