"""A Gaussian process that stands in for the solver."""

import numpy as np
from scipy.linalg import solve_triangular

from axqua.inference.kernel import fit_kernel
from axqua.inference.problem import Space


class Emulator:
    """Outputs are `offset + scores @ basis`. One kernel serves all scores, so the cost is free of the number of targets."""

    def __init__(self, space: Space, unit: np.ndarray, outputs: np.ndarray, sigma: np.ndarray) -> None:
        self.unit, self.offset = unit, outputs.mean(axis=0)
        left, values, right = np.linalg.svd((outputs - self.offset) / sigma, full_matrices=False)
        keep = values > max(1e-6, 1e-7 * values[0])
        self.scores, self.basis = left[:, keep] * values[keep], right[keep] * sigma
        self.kernel = fit_kernel(unit, self.scores, space.span * space.logarithmic)
        matrix = self.kernel(unit, unit)
        self.nugget = self.kernel.nugget + 1e-11 * matrix.diagonal().max()
        matrix[np.diag_indices(len(unit))] += self.nugget
        self._whiten = solve_triangular(np.linalg.cholesky(matrix), np.eye(len(unit)), lower=True).T
        ones = self._whiten.sum(axis=0)
        self._level_sd = 1 / np.linalg.norm(ones)
        self._ones = ones * self._level_sd
        white = self._whiten.T @ self.scores
        self._level = self._ones @ white * self._level_sd
        self._weights = white - np.outer(self._ones, self._ones @ white)
        self.covariance = self._weights.T @ self._weights / max(len(unit) - 1, 1)
        self.noise = float(np.sqrt(self.nugget * self.covariance.trace() / len(sigma)))

    def predict(self, unit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        white, level = self._features(unit)
        variance = self.kernel.diagonal(unit) - np.einsum("ij,ij->i", white, white) + level**2
        return self._level + white @ self._weights, np.maximum(variance, 0)

    def outputs(self, unit: np.ndarray) -> np.ndarray:
        return self.offset + self.predict(unit)[0] @ self.basis

    def correlation(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        (white_a, level_a), (white_b, level_b) = self._features(a), self._features(b)
        return self.kernel(a, b) - white_a @ white_b.T + np.outer(level_a, level_b)

    def left_out_errors(self) -> np.ndarray:
        precision = (self._whiten**2).sum(axis=1) - (self._whiten @ self._ones) ** 2
        return self._whiten @ self._weights / np.maximum(precision, 1e-300)[:, None]

    def _features(self, unit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        white = self.kernel(unit, self.unit) @ self._whiten
        return white, self._level_sd - white @ self._ones
