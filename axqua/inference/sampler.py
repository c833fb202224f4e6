"""Tempered sequential Monte Carlo (Del Moral, Doucet and Jasra 2006) over the unit cube."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from axqua.inference.problem import Space

LogLikelihood = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Sample:
    unit: np.ndarray
    log_likelihood: np.ndarray
    log_evidence: float

    @property
    def relative_entropy(self) -> float:
        return max(float(self.log_likelihood.mean()) - self.log_evidence, 0.0)


def sample(
    space: Space, log_likelihood: LogLikelihood, count: int, rng: np.random.Generator, effort: float = 1.0
) -> Sample:
    levels = rng.permuted(np.tile(np.arange(count)[:, None], len(space)), axis=0) + rng.random((count, len(space)))
    unit = space.to_unit(space.quantile(levels / count))
    values, power, log_evidence = log_likelihood(unit), 0.0, 0.0
    while power < 1:
        step = _next_step(values, 1 - power)
        power = 1.0 if step == 1 - power else power + step
        weights = np.exp(step * (values - values.max()))
        log_evidence += np.log(weights.mean()) + step * values.max()
        keep = rng.permutation(np.searchsorted(weights.cumsum() / weights.sum(), (np.arange(count) + 0.5) / count))
        unit, values = unit[keep], values[keep]
        _move(space, log_likelihood, unit, values, power, rng, effort * (2 if power == 1 else 1))
    return Sample(unit, values, float(log_evidence))


def _next_step(values: np.ndarray, left: float) -> float:
    """The largest rise of the likelihood's power that keeps half of the particles effective."""
    step, below = left, values - values.max()
    while (weights := np.exp(step * below)).sum() ** 2 < 0.45 * len(values) * (weights @ weights):
        step *= 0.75
    return step


def _move(space, log_likelihood, unit, values, power, rng, effort) -> None:
    count, d = unit.shape
    prior, travelled = space.log_unit_prior(unit), 0.0
    centre = unit.mean(axis=0)
    root = np.linalg.cholesky(np.atleast_2d(np.cov(unit.T)) + 1e-16 * np.eye(d))
    inverse = np.linalg.inv(root)
    for sweep in range(int(effort * (8 + d))):
        correction = 0.0
        if sweep % 2:
            scale = 2.38 / np.sqrt(2 * d) * 0.3 ** (2 * rng.random((count, 1)) ** 2)
            proposed = unit + scale * (unit[rng.permutation(count)] - unit[rng.permutation(count)])
        else:
            before, after = (unit - centre) @ inverse.T, rng.standard_normal((count, d))
            proposed = centre + after @ root.T
            correction = 0.5 * (after**2 - before**2).sum(axis=1)
        inside = ((proposed >= 0) & (proposed <= 1)).all(axis=1)
        new_values, new_prior = np.full(count, -np.inf), space.log_unit_prior(proposed)
        new_values[inside] = log_likelihood(proposed[inside])
        accept = -rng.exponential(size=count) < power * (new_values - values) + new_prior - prior + correction
        travelled += (((proposed[accept] - unit[accept]) @ inverse.T) ** 2).sum() / unit.size
        unit[accept], values[accept], prior[accept] = proposed[accept], new_values[accept], new_prior[accept]
        if travelled > 1.5 * effort and sweep % 2:
            break
