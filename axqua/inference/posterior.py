"""The posterior under one emulator, and how far it may be from the exact one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from axqua.core.parameters import ParameterSpace
from axqua.inference.acquisition import Acquisition
from axqua.inference.best import Best
from axqua.inference.error_model.model import ErrorModel
from axqua.inference.fitting import Fitting
from axqua.inference.gp.base import Emulator
from axqua.inference.gp.classifier import FailureClassifier
from axqua.inference.sampler import Draws, sample

_DRAWS = 600  # their mean is within 0.04 standard deviations, a quarter of the stop's tolerance
_ACQUISITION_DRAWS = 400  # the acquisition's cost grows with the square of their number

_MODE_CANDIDATES = 1000  # draws of the prior, among which another mode is sought
# A point belongs to a known mode while its sum of squares is within this reach of the posterior's. That is far out in
# the tail of a chi-squared distribution, whose mean is 1 for each parameter.
_MODE_REACH = 50
_MODE_REACH_PER_PARAMETER = 4
_LIKELY_TO_WORK = 0.7  # another mode is not sought where a run would be lost in more than three cases of ten


@dataclass(frozen=True, eq=False)
class PossibleMode:
    """The likeliest place of a mode that the emulator does not show."""

    unit: np.ndarray  # (d,), in the cube
    clearance: float  # by so many of its own errors the emulator rules it out


class Posterior:
    def __init__(
        self,
        space: ParameterSpace,
        emulator: Emulator,
        failures: FailureClassifier | None,
        errors: ErrorModel,
        rng: np.random.Generator,
    ) -> None:
        self.space = space
        self.emulator = emulator
        self.failures = failures
        self.fitting = Fitting.of(space, emulator, errors)
        self.likelihood = self.fitting.widened
        self.sample = self.sampled(_DRAWS, rng)
        self.draws = space.from_unit(self.sample.unit)
        self.fit = emulator.offset + emulator.scores(self.sample.unit)[0].mean(axis=0) @ emulator.basis
        some = slice(_ACQUISITION_DRAWS)
        self.acquisition = Acquisition(self.likelihood, failures, self.sample.unit[some], self.draws[some], rng)
        self._rng = rng

    def sampled(self, count: int, rng: np.random.Generator, effort: float = 1.0, widening: float = 1.0) -> Draws:
        """Draws under the likelihood to the power 1 / widening, which multiplies the variances by about that."""

        def log_likelihood(unit: np.ndarray, power: float) -> np.ndarray:
            return self.log_likelihood(unit, power / widening)

        def gradient(unit: np.ndarray, power: float) -> np.ndarray:
            return self.gradient(unit, power / widening)

        return sample(self.space, log_likelihood, count, rng, effort, gradient)

    def log_likelihood(self, unit: np.ndarray, power: float = 1.0) -> np.ndarray:
        """At points of the cube (m, d). Parameters at which the solver fails cannot be the answer."""
        return self.likelihood(unit, power) + power * self._log_success(unit)

    def gradient(self, unit: np.ndarray, power: float = 1.0) -> np.ndarray:
        """The gradient (m, d) of `log_likelihood`."""
        of_failures = power * self.failures.log_success_gradient(unit) if self.failures else 0
        return self.likelihood.gradient(unit, power) + of_failures

    @cached_property
    def best(self) -> Best:
        return Best(self.space, self.fitting, self._log_success, self.sample.unit)

    @cached_property
    def possible_mode(self) -> PossibleMode:
        """Among draws of the prior, the one whose scores miss the posterior's by the fewest of their errors.

        The likelihood would ask all scores to be wrong together by chance. But a model that folds back on itself does
        just that, so here the typical score is held against its error.
        """
        space = self.space
        unit = space.to_unit(space.in_order(space.quantile(self._rng.random((_MODE_CANDIDATES, len(space))))))
        residuals, variances = self.likelihood.residuals(unit)
        at_posterior = self.likelihood.residuals(self.sample.unit)[0].mean(axis=0)
        squares = (residuals - at_posterior) ** 2
        uncertain_scores = (1 - 1 / variances).sum(axis=1)  # a score counts as far as its variance is the emulator's
        with np.errstate(divide="ignore", invalid="ignore"):
            clearance = np.sqrt((squares / variances).sum(axis=1) / uncertain_scores)
        clearance[squares.sum(axis=1) < _MODE_REACH + _MODE_REACH_PER_PARAMETER * len(space)] = np.inf
        if self.failures:
            clearance[self.failures.log_success(unit) < np.log(_LIKELY_TO_WORK)] = np.inf
        return PossibleMode(unit[np.argmin(clearance)], float(clearance.min()))

    def _log_success(self, unit: np.ndarray) -> np.ndarray | float:
        return self.failures.log_success(unit) if self.failures else 0.0
