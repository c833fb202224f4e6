"""Algebra with the covariance `sigma^2 + size^2 * field` of one group, without a dense matrix for many points.

The field is exp(-distance / range) times `loads @ loads.T`. Up to `_EXACT` points it is used as it is. For more, what a
few knots explain of it links all points, and the remainder links those of one compact cell: the full-scale
approximation of Sang, Jun and Huang (2011). Time and memory then grow in step with the number of points.
"""

import numpy as np
from scipy.linalg import lapack

_EXACT = 400
_CELL = 128
_KNOTS = 200


class Field:
    def __init__(self, xy: np.ndarray, sigma: np.ndarray, loads: np.ndarray, reach: float) -> None:
        def covariance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
            east, north = (xy[a, axis][..., None] - xy[b, axis][..., None, :] for axis in (0, 1))
            return np.exp(np.sqrt(east * east + north * north) / -reach) * (loads[a] @ loads[b].mT)

        rows, exact = np.arange(len(xy)), len(xy) <= _EXACT
        cells = _split(xy, rows, 1 if exact else -(-len(xy) // _CELL))
        self._rows = np.array([np.resize(cell, max(map(len, cells))) for cell in cells])
        real = np.arange(self._rows.shape[1]) < np.array([[len(cell)] for cell in cells])
        self._whiten = (real / sigma[self._rows])[:, :, None]  # the padding of short cells has no weight
        self._log_sigma = float(np.log(sigma).sum())

        shared = np.empty((*self._rows.shape, 0))
        if not exact:
            knots = np.array([_middle(xy, cell) for cell in _split(xy, rows, _KNOTS)])
            shared = covariance(self._rows, knots) @ _inverse_root(covariance(knots, knots) + 1e-8 * np.eye(_KNOTS)).T
        remainder = covariance(self._rows, self._rows) - shared @ shared.mT
        values, vectors = np.linalg.eigh(self._whiten * remainder * self._whiten.mT)
        self._values = values.clip(0).reshape(-1, 1)
        self._vectors = vectors.astype(np.float32)  # only stored so, to halve the memory
        self._shared = (vectors.mT @ (shared * self._whiten)).reshape(values.size, -1).astype(np.float32)
        self._knot_roots: dict[float, np.ndarray] = {}

    def forms(self, columns: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each size, X' S^-1 X of the columns X (n, k), and half the log determinant of the covariance S."""
        turned = (self._vectors.mT @ (columns[self._rows] * self._whiten)).reshape(len(self._values), -1)
        variances = 1 + sizes[:, None, None] ** 2 * self._values
        weighed = turned / variances
        matrices, log_roots = turned.T @ weighed, self._log_sigma + 0.5 * np.log(variances).sum(axis=(1, 2))
        if self._shared.size:  # the Woodbury identity
            shared = self._shared.astype(float)
            for index, size in enumerate(sizes):
                if size not in self._knot_roots:
                    scaled = shared * (size / np.sqrt(variances[index]))
                    self._knot_roots[size] = _inverse_root(scaled.T @ scaled + np.eye(_KNOTS))
                explained = size * self._knot_roots[size] @ (shared.T @ weighed[index])
                matrices[index] -= explained.T @ explained
                log_roots[index] -= np.log(self._knot_roots[size].diagonal()).sum()
        return matrices, log_roots


def _split(xy: np.ndarray, rows: np.ndarray, cells: int) -> list[np.ndarray]:
    """Equally full cells, by cutting across the longer side again and again."""
    if cells == 1:
        return [rows]
    rows = rows[np.argsort(xy[rows, np.argmax(np.ptp(xy[rows], axis=0))], kind="stable")]
    cut = len(rows) * (cells // 2) // cells
    return _split(xy, rows[:cut], cells // 2) + _split(xy, rows[cut:], cells - cells // 2)


def _middle(xy: np.ndarray, cell: np.ndarray) -> int:
    return int(cell[np.argmin(((xy[cell] - xy[cell].mean(axis=0)) ** 2).sum(axis=1))])


def _inverse_root(matrix: np.ndarray) -> np.ndarray:
    return lapack.dtrtri(np.linalg.cholesky(matrix), lower=True)[0]
