"""How far the posterior may be from the exact one, and which runs would reduce that most.

The emulator's error changes the log likelihood by a random function e with the covariance E. To first order, that
moves the posterior mean of any feature f by cov(f, e). The features are the position along each axis and the distance
from the middle, so they measure the posterior's place and its width. Over the draws:

    expected error^2 = the largest, over the axes, of the sum of f' E f over the axis's two features
    gain of a run at c = sum over f of (f * k_c)' G (f * k_c) / k(c, c)

Here k is the kernel of the emulator's error, k_c its column for c, and E = k * G element by element.
An unknown edge of a region where the solver fails adds a variance and a gain of its own.
"""

import numpy as np

from axqua.core.targets import rms
from axqua.inference.gp.classifier import FailureClassifier
from axqua.inference.likelihood import Likelihood

_SCENARIOS = 300  # of where the solver fails; they give a standard deviation to 4 %
_EDGE_CAUTION = 2  # the classifier's normal approximation is too sure of an edge; the factor is empirical
_LEAST_WORKING = 0.2  # a scenario that leaves less of the posterior is taken to leave this, or it would outweigh all
_QUANTILES = 200  # at which two samples are compared; the draws are too few to resolve more


def distance(draws: np.ndarray, reference: np.ndarray) -> float:
    """The largest Wasserstein-1 distance along a parameter or principal axis: mean |quantile - reference's| / sd."""
    return float(_distances_along(_axes(reference), draws, reference).max())


def move(before: np.ndarray, after: np.ndarray) -> float:
    """The `distance` between two samples of like size, along the axes of both together.

    With many parameters, the principal axes of one sample alone would follow its chance, and show a move.
    """
    return float(_distances_along(_axes(np.vstack([before, after])), before, after).max())


def interval_move(before: np.ndarray, after: np.ndarray) -> float:
    """The same along the parameters alone, as an RMS over them."""
    return rms(_distances_along(np.eye(after.shape[1]), before, after))


def _distances_along(directions: np.ndarray, draws: np.ndarray, reference: np.ndarray) -> np.ndarray:
    levels = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
    ours = np.sort(draws @ directions, axis=0)
    theirs = np.sort(reference @ directions, axis=0)
    gap = ours[(levels * len(ours)).astype(int)] - theirs[(levels * len(theirs)).astype(int)]
    return np.abs(gap).mean(axis=0) / _sd(theirs)


class Acquisition:
    """`unit` and `draws` are the same draws of the posterior, in the cube and in the user's units."""

    def __init__(
        self,
        likelihood: Likelihood,
        failures: FailureClassifier | None,
        unit: np.ndarray,
        draws: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self._emulator = likelihood.emulator
        self._failures = failures
        self._unit = unit
        position = (draws - draws.mean(axis=0)) @ _axes(draws)
        position /= _sd(position)
        width = np.abs(position) - np.abs(position).mean(axis=0)
        self._features = np.hstack([position, width]) / len(unit)

        kernel = self._emulator.error_kernel(unit)
        self._effect = _effect_on_likelihood(likelihood, unit, kernel)
        variances = (self._features * ((kernel * self._effect) @ self._features)).sum(axis=0)
        if failures:
            works = failures.scenarios(unit, _SCENARIOS, rng)
            doubtful = 1 - works.mean()  # this share of the posterior counts as an error, half on each feature
            variances += self._edge_shifts(works).var(axis=1) + 0.5 * doubtful**2
        self._axis_variances = _by_axis(variances)
        self.expected_error = float(np.sqrt(self._axis_variances.max()))
        self.interval_error = float(np.sqrt(self._axis_variances[: unit.shape[1]].mean()))  # RMS over the parameters

    def choose(self, candidates: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """The candidates with the largest gain, each chosen as if those before it had been run."""
        points = np.vstack([self._unit, candidates])
        size = len(self._unit)
        kernel = self._emulator.error_kernel(points)[:, size:]  # rows: the draws, then the candidates
        urgency = np.sqrt(self._axis_variances / self._axis_variances.max())  # the worst axes count most
        features = self._features * np.tile(urgency, 2)
        coupling = self._effect * (features @ features.T)
        works = self._failures.scenarios(points, _SCENARIOS, rng) if self._failures else np.ones((len(points), 1), bool)
        shifts = self._edge_shifts(works[:size])
        success = works[size:].mean(axis=1)
        surprises = works[size:] - success[:, None]  # of each candidate's outcome, by scenario

        chosen: list[int] = []
        for _ in range(count):
            variance = kernel[size:].diagonal().clip(1e-14) + self._emulator.nugget
            emulator_gain = (kernel[:size] * (coupling @ kernel[:size])).sum(axis=0) / variance
            emulator_gain += 1e-30 * variance  # while no output has changed, the run goes where least is known
            outcome_variance = (surprises**2).sum(axis=1) + 1
            edge_gain = ((surprises @ shifts.T) ** 2).sum(axis=1) / outcome_variance / works.shape[1]
            gain = success * (success * emulator_gain + edge_gain)
            gain[chosen] = -np.inf
            pick = int(np.argmax(gain))
            chosen.append(pick)
            # Condition both on the chosen run.
            kernel = kernel - np.outer(kernel[:, pick], kernel[size + pick] / variance[pick])
            surprises = surprises - np.outer(surprises @ surprises[pick], surprises[pick] / outcome_variance[pick])
        return candidates[chosen]

    def _edge_shifts(self, works: np.ndarray) -> np.ndarray:
        """The features' means (features, scenarios) over the draws at which the solver works."""
        return _EDGE_CAUTION * self._features.T @ works / works.mean(axis=0).clip(_LEAST_WORKING)


def _effect_on_likelihood(likelihood: Likelihood, unit: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """G = g g' + k * h h' / 2 + unseen, from the slopes g and curvatures h of the log likelihood in the scores."""
    residuals, variances = likelihood.residuals(unit)
    slopes = residuals / variances * np.sqrt(likelihood.spread)
    curvatures = likelihood.spread / variances
    # The runs have shown only some of the directions in which the outputs can err. As much again may meet a residual
    # of the usual size in the others.
    unseen = np.sqrt(curvatures) @ np.sqrt(curvatures).T
    return slopes @ slopes.T + 0.5 * kernel * (curvatures @ curvatures.T) + unseen + likelihood.hidden_variance


def _by_axis(variances: np.ndarray) -> np.ndarray:
    """The sums over the two features of each axis."""
    return variances.reshape(2, -1).sum(axis=0).clip(1e-300)


def _axes(draws: np.ndarray) -> np.ndarray:
    """As columns: each parameter, and each principal axis of the standardised draws."""
    standard = (draws - draws.mean(axis=0)) / _sd(draws)
    principal = np.linalg.eigh(standard.T @ standard)[1]
    return np.hstack([np.eye(draws.shape[1]), principal]) / _sd(draws)[:, None]


def _sd(draws: np.ndarray) -> np.ndarray:
    return draws.std(axis=0).clip(1e-150)
