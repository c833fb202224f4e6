"""How far the emulator's error may have moved the posterior, and which run would reduce that most."""

import numpy as np

from axqua.inference.likelihood import Likelihood


def axes(draws):
    standard = (draws - draws.mean(axis=0)) / np.maximum(draws.std(axis=0), 1e-300)
    return (
        np.hstack([np.eye(draws.shape[1]), np.linalg.eigh(standard.T @ standard)[1]])
        / np.maximum(draws.std(axis=0), 1e-300)[:, None]
    )


def distance(draws, reference):
    directions, levels = axes(reference), (np.arange(100) + 0.5) / 100
    a, b = np.sort(draws @ directions, axis=0), np.sort(reference @ directions, axis=0)
    gap = a[(levels * len(a)).astype(int)] - b[(levels * len(b)).astype(int)]
    return float((np.abs(gap).mean(axis=0) / np.maximum(b.std(axis=0), 1e-300)).max())


class Doubt:
    def __init__(self, likelihood: Likelihood, unit: np.ndarray, draws: np.ndarray) -> None:
        self._emulator, self._unit = likelihood.emulator, unit
        along = draws @ axes(draws)
        along = (along - along.mean(axis=0)) / np.maximum(along.std(axis=0), 1e-300)
        self._features = np.hstack([along, np.abs(along) - np.abs(along).mean(axis=0)]) / len(unit)
        residuals, variances = likelihood.residuals(unit)
        slopes = residuals / variances * np.sqrt(likelihood.spread)
        curvature = likelihood.spread / variances
        self._correlation = self._emulator.correlation(unit, unit)
        self._first, self._second = slopes @ slopes.T, 0.5 * curvature @ curvature.T
        self._slopes = slopes
        change = self._correlation * (self._first + self._correlation * self._second)
        shifts = (self._features * (change @ self._features)).sum(axis=0).reshape(2, -1).sum(axis=0)
        self.error = float(np.sqrt(max(shifts.max(), 0)))
        self._shifts = shifts

    def choose(self, candidates, count):
        emulator = self._emulator
        cross, own = emulator.correlation(self._unit, candidates), emulator.correlation(candidates, candidates)
        coupling = (self._first + self._correlation * self._second) * (self._features @ self._features.T)
        chosen = []
        for _ in range(count):
            variance = np.maximum(own.diagonal(), 0) + emulator.nugget
            gain = (cross * (coupling @ cross)).sum(axis=0) / variance
            gain[chosen] = -np.inf
            chosen.append(pick := int(np.argmax(gain)))
            cross = cross - np.outer(cross[:, pick], own[pick]) / variance[pick]
            own = own - np.outer(own[pick], own[pick]) / variance[pick]
        return candidates[chosen]
