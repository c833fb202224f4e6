"""A Gaussian process that stands in for the solver."""

import numpy as np

from axqua.inference.kernel import fit_kernel
from axqua.inference.problem import Space


class Emulator:
    """Outputs are `offset + scores @ basis`, with fewer scores than runs, however many targets there are.

    The error of the scores at a point has the covariance `variance * covariance`: one kernel over the parameters
    times one matrix over the outputs (Conti and O'Hagan 2010).
    """

    def __init__(self, space: Space, unit: np.ndarray, outputs: np.ndarray, sigma: np.ndarray, fit: np.ndarray) -> None:
        """From runs at `unit` (N, d). It is most exact where the outputs (N, n) are near `fit` (n,)."""
        self.unit, self.offset = unit, outputs.mean(axis=0)
        right, values, left = np.linalg.svd(((outputs - self.offset) / sigma).T, full_matrices=False)
        rank = np.count_nonzero(values > max(1e-6, 1e-9 * values[0]))
        scores = left[:rank].T * values[:rank]
        squares = (((outputs - fit) / sigma) ** 2).sum(axis=1)
        farness = (squares / (squares.mean() + 1)) ** 3
        self.kernel = fit_kernel(space, unit, scores, farness)

        self._whitener = self.kernel.whitener(self.kernel(unit, unit), farness)
        ones = self._whitener.sum(axis=0)
        self._level_sd = 1 / np.linalg.norm(ones)
        self._ones = ones * self._level_sd
        white = self._whitener.T @ scores
        level = self._ones @ white
        weights = white - np.outer(self._ones, level)
        covariance = weights.T @ weights / max(len(unit) - 1, 1)

        precision = (self._whitener**2).sum(axis=1) - (self._whitener @ self._ones) ** 2
        self.left_out_errors = (
            np.linalg.norm(self._whitener @ weights, axis=1) / precision.clip(1e-300) / len(sigma) ** 0.5
        )
        self.noise = float(np.sqrt(self.kernel.nugget * covariance.trace() / len(sigma)))
        # Noise alone gives singular values up to this edge. Kept, they would pull the posterior toward the runs.
        kept = np.count_nonzero(values[:rank] > 1 * self.noise * (len(sigma) ** 0.5 + len(unit) ** 0.5))
        self.basis = right.T[:kept] * sigma
        self.covariance = covariance[:kept, :kept]
        self.dropped_variance = float(covariance.diagonal()[kept:].sum())
        self._level, self._weights = level[:kept] * self._level_sd, weights[:, :kept]

    def scores(self, unit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean scores (m, k), and the factor (m,) on `covariance` that gives their error."""
        white, level = self._features(unit)
        variance = self.kernel.diagonal(unit) - np.einsum("ij,ij->i", white, white) + level**2
        return self._level + white @ self._weights, np.maximum(variance, 0)

    def outputs(self, unit: np.ndarray) -> np.ndarray:
        return self.offset + self.scores(unit)[0] @ self.basis

    def error_kernel(self, unit: np.ndarray) -> np.ndarray:
        """The factor on `covariance` between the errors at each pair of points."""
        white, level = self._features(unit)
        return self.kernel(unit, unit) - white @ white.T + np.outer(level, level)

    def _features(self, unit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        white = self.kernel(unit, self.unit) @ self._whitener
        return white, self._level_sd - white @ self._ones
