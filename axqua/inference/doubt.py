"""How far the posterior may be from the exact one, and which runs would reduce that most.

An error of the emulator changes the log likelihood by a random function, and that moves the posterior's mean and width
along each axis by its covariance with a feature of the draws. The variance of these moves has a closed form, and so has
the share of it that one more run would remove. An unknown edge of a failing region adds its own moves.
"""

import numpy as np

from axqua.inference.failures import Failures
from axqua.inference.likelihood import Likelihood

_SCENARIOS = 300
_EDGE_CAUTION = 2  # the classifier's normal approximation is too sure of an edge


def distance(draws: np.ndarray, reference: np.ndarray) -> float:
    """The largest Wasserstein-1 distance along a parameter or principal axis, in the reference's deviations."""
    directions, levels = _axes(reference), (np.arange(200) + 0.5) / 200
    ours, theirs = np.sort(draws @ directions, axis=0), np.sort(reference @ directions, axis=0)
    gap = ours[(levels * len(ours)).astype(int)] - theirs[(levels * len(theirs)).astype(int)]
    return float((np.abs(gap).mean(axis=0) / _sd(theirs)).max())


class Doubt:
    """`unit` and `draws` are the same draws of the posterior, in the cube and in the user's units."""

    def __init__(
        self,
        likelihood: Likelihood,
        failures: Failures | None,
        unit: np.ndarray,
        draws: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self._emulator, self._failures, self._unit = likelihood.emulator, failures, unit
        along = (draws - draws.mean(axis=0)) @ _axes(draws)
        along /= _sd(along)
        self._features = np.hstack([along, np.abs(along) - np.abs(along).mean(axis=0)]) / len(unit)

        kernel = self._emulator.error_kernel(unit)
        self._effect = _effect(likelihood, unit, kernel)
        moves = (self._features * ((kernel * self._effect) @ self._features)).sum(axis=0)
        if failures:
            works = failures.scenarios(unit, _SCENARIOS, rng)
            moves += self._edge_moves(works).var(axis=1) + 0.5 * (1 - works.mean()) ** 2
        self._moves = moves.reshape(2, -1).sum(axis=0).clip(1e-300)
        self.error = float(np.sqrt(self._moves.max()))

    def choose(self, candidates: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """The best candidates, each chosen as if those before it had been run."""
        points, size = np.vstack([self._unit, candidates]), len(self._unit)
        kernel = self._emulator.error_kernel(points)[:, size:]
        features = self._features * np.tile(np.sqrt(self._moves / self._moves.max()), 2)  # the worst axes first
        coupling = self._effect * (features @ features.T)
        works = self._failures.scenarios(points, _SCENARIOS, rng) if self._failures else np.ones((len(points), 1), bool)
        moves, outcomes = self._edge_moves(works[:size]), works[size:].astype(float)
        success = outcomes.mean(axis=1)
        outcomes -= success[:, None]

        chosen: list[int] = []
        for _ in range(count):
            variance = kernel[size:].diagonal().clip(1e-14) + self._emulator.kernel.nugget
            emulator_gain = (kernel[:size] * (coupling @ kernel[:size])).sum(axis=0) / variance
            spread = (outcomes**2).sum(axis=1) + 1
            edge_gain = ((outcomes @ moves.T) ** 2).sum(axis=1) / spread / works.shape[1]
            # While no output has changed, nothing has a gain, and the run goes where least is known.
            gain = success * (success * (emulator_gain + 1e-30 * variance) + edge_gain)
            gain[chosen] = -np.inf
            chosen.append(pick := int(np.argmax(gain)))
            kernel = kernel - np.outer(kernel[:, pick], kernel[size + pick] / variance[pick])
            outcomes = outcomes - np.outer(outcomes @ outcomes[pick], outcomes[pick] / spread[pick])
        return candidates[chosen]

    def _edge_moves(self, works: np.ndarray) -> np.ndarray:
        """The features' means (features, scenarios) over the draws at which the solver works."""
        return _EDGE_CAUTION * self._features.T @ works / works.mean(axis=0).clip(0.2)


def _effect(likelihood: Likelihood, unit: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """Times the emulator's error `kernel`, the covariance of the log likelihood's error between the draws."""
    residuals, variances = likelihood.residuals(unit)
    slopes, curvatures = residuals / variances * np.sqrt(likelihood.spread), likelihood.spread / variances
    # The runs have shown only some of the directions in which the outputs can err. As much again may meet a residual
    # of the usual size in the others.
    unseen = np.sqrt(curvatures) @ np.sqrt(curvatures).T
    return slopes @ slopes.T + 0.5 * kernel * (curvatures @ curvatures.T) + unseen + likelihood.hidden_variance


def _axes(draws: np.ndarray) -> np.ndarray:
    standard = (draws - draws.mean(axis=0)) / _sd(draws)
    return np.hstack([np.eye(draws.shape[1]), np.linalg.eigh(standard.T @ standard)[1]]) / _sd(draws)[:, None]


def _sd(draws: np.ndarray) -> np.ndarray:
    return draws.std(axis=0).clip(1e-150)
