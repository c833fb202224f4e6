"""What may lie between the best model and the measurements: their stated errors, and a discrepancy per group.

The discrepancy is a random field in the manner of Kennedy and O'Hagan (2001). Its size and range are unknown, so the
likelihood is a mixture over a grid of both, and over none at all.
"""

from dataclasses import dataclass

import numpy as np

from axqua.inference.calibration import Discrepancy
from axqua.inference.field import Field
from axqua.inference.problem import Observations

_PRIOR_OF_NONE = 0.25
# A model that is wrong at a place is mostly wrong about the contrasts there too, such as between thalweg and bank.
# So this share of the field's variance scales the modelled pattern, and the rest shifts it.
_SCALING_SHARE = 0.15


@dataclass(frozen=True)
class Forms:
    """For each possible covariance S of a group, what the likelihood needs of some columns X."""

    matrices: np.ndarray  # (H, k, k): X' S^-1 X
    log_weights: np.ndarray  # (H,): the prior's weight times the normal density's constant


class Group:
    """Targets with independent errors: there is one possibility, that of no discrepancy."""

    def __init__(self, rows: np.ndarray, sigma: np.ndarray) -> None:
        self.rows, self.sigma, self.prior = rows, sigma[rows], np.ones(1)

    def forms(self, columns: np.ndarray) -> Forms:
        matrices, log_roots = zip(*self._forms(columns[self.rows]), strict=True)
        return Forms(np.array(matrices), np.log(self.prior) - log_roots - len(self.rows) * np.log(2 * np.pi) / 2)

    def _forms(self, columns: np.ndarray) -> list[tuple[np.ndarray, float]]:
        white = columns / self.sigma[:, None]
        return [(white.T @ white, np.log(self.sigma).sum())]


class CorrelatedGroup(Group):
    def __init__(self, observations: Observations, number: int, sigma: np.ndarray, modelled: np.ndarray) -> None:
        super().__init__(np.flatnonzero(observations.group == number), sigma)
        self.number, xy = number, observations.xy[self.rows]
        self._sizes, size_prior = _sizes(observations.sigma()[self.rows], observations.value[self.rows])
        self._ranges = _ranges(xy)
        some = np.tile(size_prior, len(self._ranges)) / len(self._ranges)
        self.prior = np.r_[_PRIOR_OF_NONE, (1 - _PRIOR_OF_NONE) * some]

        pattern = modelled[self.rows] - modelled[self.rows].mean()
        pattern *= np.sqrt(_SCALING_SHARE) / np.hypot(pattern.std(), np.median(self.sigma))
        loads = np.column_stack([np.full(len(xy), np.sqrt(1 - pattern.var())), pattern])
        self._field = Field(xy, self.sigma, loads, self._ranges)

    def _forms(self, columns: np.ndarray) -> list[tuple[np.ndarray, float]]:
        return [*super()._forms(columns), *self._field.forms(columns, self._sizes)]

    def discrepancy(self, weights: np.ndarray) -> Discrepancy:
        """The summary of the posterior `weights` of this group's possibilities."""
        sizes = np.r_[0, np.tile(self._sizes, len(self._ranges))]
        ranges = np.r_[0, np.repeat(self._ranges, len(self._sizes))]
        grid = weights[1:].reshape(len(self._ranges), -1) + 1e-300
        precision_of_mean = np.array([matrix[0, 0] for matrix, _ in self._forms(np.ones((len(self.rows), 1)))])
        precision_of_one = [np.mean(1 / (self.sigma**2 + size**2)) for size in sizes]
        points = float(np.clip(np.exp(weights @ np.log(precision_of_mean / precision_of_one)), 1, len(self.rows)))
        size, reach = _median(self._sizes, grid.sum(axis=0)), _median(self._ranges, grid.sum(axis=1))
        return Discrepancy(self.number, float(weights[0]), size, reach, points, sizes, ranges, weights)


class Errors:
    """The error model around the `modelled` values of the best fit so far."""

    def __init__(self, observations: Observations, modelled: np.ndarray, correlated: bool) -> None:
        self.observations, self._modelled, self._correlated = observations, modelled, correlated
        self.sigma = observations.sigma(modelled)
        self.groups: list[Group] = (
            [CorrelatedGroup(observations, int(n), self.sigma, modelled) for n in np.unique(observations.group)]
            if correlated
            else [Group(np.arange(len(modelled)), self.sigma)]
        )

    def around(self, modelled: np.ndarray) -> "Errors":
        """The fields are costly to set up, so they stay while the fit hardly changes."""
        change = np.abs(modelled - self._modelled)
        same_sigma = np.sqrt(np.mean((self.observations.sigma(modelled) / self.sigma - 1) ** 2)) < 0.02
        same_pattern = all(
            change[group.rows].std() < 0.15 * np.hypot(modelled[group.rows].std(), np.median(group.sigma))
            for group in self.groups
        )
        if self._correlated and same_sigma and same_pattern:
            return self
        return Errors(self.observations, modelled, self._correlated)


def _sizes(sigma: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sizes and their prior. A few sigma is likeliest, but a model may also explain nothing of what was measured."""
    typical = np.median(sigma)
    multiples = np.r_[0.5 * 1.5 ** np.arange(7), np.geomspace(9, max(100, 2 * values.std() / typical), 6)]
    prior = np.minimum(multiples / 1.3, 1) * np.minimum(3.2 / multiples, 1) ** 1.5
    return typical * multiples, prior / prior.sum()


def _ranges(xy: np.ndarray) -> np.ndarray:
    """From about the spacing of the points to most of the surveyed length."""
    extent = float(np.hypot(*np.ptp(xy, axis=0)))
    if extent == 0:
        return np.ones(1)
    shortest = np.clip(1.5 / len(xy), 0.002, 0.04)
    return extent * np.geomspace(shortest, 0.7, round(np.log(0.7 / shortest) / np.log(3)) + 1)


def _median(grid: np.ndarray, weights: np.ndarray) -> float:
    return float(np.exp(np.interp(weights.sum() / 2, weights.cumsum() - weights / 2, np.log(grid))))
