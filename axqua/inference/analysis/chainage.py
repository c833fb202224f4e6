"""The distance of points along a river that bends, where no centre line is known."""

import numpy as np
from scipy.sparse.csgraph import dijkstra, minimum_spanning_tree
from scipy.spatial.distance import cdist

_LANDMARKS = 60


def chainage(positions: np.ndarray) -> np.ndarray:
    """The length of the shortest way from one end of the survey, in hops little longer than its widest gap."""
    landmarks = _spread_out(positions)
    if len(landmarks) == 1:
        return np.zeros(len(positions))
    between = cdist(landmarks, landmarks)
    hop = 2 * minimum_spanning_tree(between).max()
    ways = dijkstra(np.where(between <= hop, between, 0))
    ends = np.unravel_index(ways.argmax(), ways.shape)
    start = ways[min(ends, key=lambda end: tuple(landmarks[end]))]
    distance = np.full(len(positions), np.inf)
    for landmark, way in zip(landmarks, start, strict=True):  # no point is a whole hop from the nearest one
        last_hop = np.hypot(*(positions - landmark).T)
        np.minimum(distance, way + last_hop, out=distance, where=last_hop <= hop)
    return distance


def _spread_out(positions: np.ndarray) -> np.ndarray:
    """Distinct points, each as far as possible from those before it."""
    chosen: list[np.ndarray] = []
    distance = np.full(len(positions), np.inf)
    while len(chosen) < _LANDMARKS and distance.max() > 1e-6:
        chosen.append(positions[distance.argmax()])
        distance = np.minimum(distance, np.hypot(*(positions - chosen[-1]).T))
    return np.array(chosen)
