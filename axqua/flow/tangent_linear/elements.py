"""Linear finite elements on triangles, as sparse matrices."""

import numpy as np
from scipy import sparse

from axqua.flow.tangent_linear.linearised import weighted_rows


class Elements:
    """Some triangles of a mesh. An operator takes values at all nodes of the mesh to values on these triangles."""

    def __init__(self, x: np.ndarray, y: np.ndarray, triangles: np.ndarray) -> None:
        self.nodes, self.triangles = len(x), triangles
        after, before = np.roll(triangles, -1, axis=1), np.roll(triangles, 1, axis=1)
        rise, run = y[after] - y[before], x[before] - x[after]
        twice_area = rise[:, 0] * run[:, 1] - rise[:, 1] * run[:, 0]  # below 0 for a clockwise triangle
        self.area = np.abs(twice_area) / 2
        self._squared_sides = (rise**2 + run**2).sum(axis=1)
        # By direction: the gradient of each corner's basis function.
        self.slopes = tuple(side / np.where(twice_area == 0, np.inf, twice_area)[:, None] for side in (rise, run))
        self.gradient = tuple(self.operator(slopes) for slopes in self.slopes)
        self.mean = self.operator(np.full(triangles.shape, 1 / 3))
        self.node_area = self.mean.T @ self.area

    def operator(self, corner_weights: np.ndarray) -> sparse.csr_array:
        return weighted_rows(self.triangles, corner_weights, self.nodes)

    def to_nodes(self, corner_weights: np.ndarray) -> sparse.csr_array:
        """From a value on each triangle to its integral against these weights, for each node."""
        return self.operator(corner_weights * self.area[:, None]).T.tocsr()

    def to_corners(self, corner_weights: np.ndarray) -> sparse.csr_array:
        """The same for each corner of each triangle, one triangle after the other."""
        count = len(self.area)
        integrals = corner_weights * self.area[:, None]
        return weighted_rows(np.arange(count).repeat(3)[:, None], integrals.reshape(-1, 1), count)

    def regularity(self) -> np.ndarray:
        """1 for an equilateral triangle, and near 0 for a slender one."""
        return 4 * np.sqrt(3) * self.area / self._squared_sides

    def nodal_mean(self) -> sparse.csr_array:
        """From a value on each triangle to its mean around each node."""
        return self.to_nodes(1 / 3 / np.maximum(self.node_area, np.finfo(float).tiny)[self.triangles])
