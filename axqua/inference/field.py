"""Algebra with the covariance `sigma^2 + size^2 * field` of one group, without a dense matrix for many points.

The field is exp(-distance / range) times `loads @ loads.T`: one independent field for each column of `loads`.
Up to `_EXACT` points that is exact. More are split into compact cells. The field is then the cells' means, which
are all correlated, plus the departures from them, which are correlated within their cell.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import solve_triangular

_EXACT = 400
_CELLS = 120  # the number aimed at
_LARGEST_CELL = 128
_STAND_INS = 1600  # points in all from which the covariance of the cells' means is taken


class Field:
    def __init__(self, xy: np.ndarray, sigma: np.ndarray, loads: np.ndarray, ranges: np.ndarray) -> None:
        count = len(xy)
        cells = _split(xy, np.arange(count), 1 if count <= _EXACT else max(_CELLS, -(-count // _LARGEST_CELL)))
        self._index = np.array([np.resize(cell, max(map(len, cells))) for cell in cells])
        real = np.arange(self._index.shape[1]) < np.array([[len(cell)] for cell in cells])
        self._whiten = (real / sigma[self._index])[:, :, None]  # the padding of short cells has no weight
        self._loads = loads[self._index] * self._whiten
        self._log_sigma = np.log(sigma).sum()

        points = xy[self._index]
        distances, overlap = _distances(points), self._loads @ self._loads.mT
        share = (real / real.sum(axis=1, keepdims=True))[:, :, None]
        self._within = []
        for reach in ranges:
            correlation = np.exp(distances / -reach)
            if len(cells) > 1:
                correlation -= correlation @ share
                correlation -= share.mT @ correlation
            values, vectors = np.linalg.eigh(correlation * overlap)
            self._within.append((values.clip(0), vectors))
        self._between = _roots_of_means(points, ranges) if len(cells) > 1 else None

    def forms(self, columns: np.ndarray, sizes: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
        """For each range and then each size: columns' Covariance^-1 columns, and half the log determinant."""
        white = columns[self._index] * self._whiten
        for number, (values, vectors) in enumerate(self._within):
            turned, loads = vectors.mT @ white, vectors.mT @ self._loads
            flat = turned.reshape(values.size, -1)
            for size in sizes:
                variances = 1 + size**2 * values
                form = flat.T @ (flat / variances.reshape(-1, 1))
                log_root = self._log_sigma + 0.5 * np.log(variances).sum()
                if self._between:
                    weighed = (loads / variances[:, :, None]).mT
                    explained, more = _means(size * self._between[number], weighed @ loads, weighed @ turned)
                    form, log_root = form - explained, log_root + more
                yield form, log_root


def _means(root: np.ndarray, own: np.ndarray, cross: np.ndarray) -> tuple[np.ndarray, float]:
    """What the cells' means take from a form and add to its determinant, by the Woodbury identity."""
    fields = range(own.shape[1])
    middle = np.block([[(root.T * own[:, i, j]) @ root for j in fields] for i in fields])
    factor = np.linalg.cholesky(middle + np.eye(len(middle)))
    solved = solve_triangular(factor, np.vstack([root.T @ cross[:, i] for i in fields]), lower=True, check_finite=False)
    return solved.T @ solved, float(np.log(factor.diagonal()).sum())


def _roots_of_means(points: np.ndarray, ranges: np.ndarray) -> list[np.ndarray]:
    cells, size = points.shape[:2]
    each = min(size, max(_STAND_INS // cells, 2))
    distances = _distances(points[:, np.linspace(0, size - 1, each).astype(int)].reshape(1, -1, 2))
    means = (np.exp(distances / -reach).reshape(cells, each, cells, each).mean(axis=(1, 3)) for reach in ranges)
    return [np.linalg.cholesky(mean + 1e-9 * np.eye(cells)) for mean in means]


def _split(xy: np.ndarray, index: np.ndarray, cells: int) -> list[np.ndarray]:
    """Equally full cells, by cutting across the longer side again and again."""
    if cells == 1:
        return [index]
    index = index[np.argsort(xy[index, np.argmax(np.ptp(xy[index], axis=0))], kind="stable")]
    cut = len(index) * (cells // 2) // cells
    return _split(xy, index[:cut], cells // 2) + _split(xy, index[cut:], cells - cells // 2)


def _distances(points: np.ndarray) -> np.ndarray:
    x, y = points[:, :, :1], points[:, :, 1:]
    return np.sqrt((x - x.mT) ** 2 + (y - y.mT) ** 2)
