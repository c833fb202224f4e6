"""The likelihood of the measurements, with the emulator's own error added to theirs."""

import numpy as np

from axqua.inference.emulator import Emulator


class Likelihood:
    def __init__(self, emulator: Emulator, value: np.ndarray, sigma: np.ndarray) -> None:
        self.emulator = emulator
        basis, residual = emulator.basis / sigma, (value - emulator.offset) / sigma
        self.spread, self._rotation = np.linalg.eigh(emulator.covariance)
        self.spread = np.maximum(self.spread, 0)
        self._target = basis @ residual
        rest = residual - self._target @ basis
        self._constant = -0.5 * rest @ rest - np.log(sigma * np.sqrt(2 * np.pi)).sum()

    def residuals(self, unit):
        scores, variance = self.emulator.predict(unit)
        return (self._target - scores) @ self._rotation, 1 + variance[:, None] * self.spread

    def __call__(self, unit: np.ndarray) -> np.ndarray:
        residuals, variances = self.residuals(unit)
        return self._constant - 0.5 * (residuals**2 / variances + np.log(variances)).sum(axis=1)
