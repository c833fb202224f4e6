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
_SCALING_SHARE = 0.12
_SMALLEST, _STEP = 0.5, 1.55  # of the sizes, in sigmas
_HOPELESS = 60  # a size whose log likelihood at the fit is this far below the best is left out


@dataclass(frozen=True)
class Forms:
    """For each possible covariance S of a group, what the likelihood needs of some columns X."""

    matrices: np.ndarray  # (H, k, k): X' S^-1 X
    log_weights: np.ndarray  # (H,): the prior's weight times the normal density's constant


class Group:
    """The possible covariances of some targets. The first is that of no discrepancy, the only one without `fields`."""

    def __init__(self, rows: np.ndarray, sigma: np.ndarray, residual: np.ndarray, fields: dict[float, Field]) -> None:
        self.rows, self._sigma, self._fields = rows, sigma, fields
        grids = [_size_grid(field, sigma, residual) for field in fields.values()]
        self._sizes = [sizes for sizes, _ in grids]
        some = [prior * (1 - _PRIOR_OF_NONE) / len(fields) for _, prior in grids]
        self._prior = np.concatenate([[_PRIOR_OF_NONE if fields else 1], *some])
        squares, log_roots = self._forms(residual[:, None])
        terms = np.log(self._prior) - log_roots - 0.5 * squares.ravel()
        self.weights_at_fit = np.exp(terms - np.logaddexp.reduce(terms))

    def forms(self, columns: np.ndarray) -> Forms:
        """Of columns over all targets."""
        matrices, log_roots = self._forms(columns[self.rows])
        return Forms(matrices, np.log(self._prior) - log_roots - len(self.rows) * np.log(2 * np.pi) / 2)

    def discrepancy(self, number: int, weights: np.ndarray) -> Discrepancy:
        """The summary of the posterior `weights` of the possibilities."""
        sizes = np.concatenate([[0], *self._sizes])
        ranges = np.r_[0, np.repeat(list(self._fields), list(map(len, self._sizes)))]
        precision_of_mean = self._forms(np.ones((len(self.rows), 1)))[0].ravel()
        precision_of_one = np.mean(1 / (self._sigma**2 + sizes[:, None] ** 2), axis=1)
        points = float(np.clip(np.exp(weights @ np.log(precision_of_mean / precision_of_one)), 1, len(self.rows)))
        size, reach = _median(sizes[1:], weights[1:]), _median(ranges[1:], weights[1:])
        return Discrepancy(number, float(weights[0]), size, reach, points, sizes, ranges, weights)

    def _forms(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        white = columns / self._sigma[:, None]
        parts = [field.forms(columns, sizes) for field, sizes in zip(self._fields.values(), self._sizes, strict=True)]
        matrices, log_roots = zip(([white.T @ white], [np.log(self._sigma).sum()]), *parts, strict=True)
        return np.concatenate(matrices), np.concatenate(log_roots)


class Errors:
    """The error model of all targets. It depends on the modelled values, so it follows the best fit."""

    def __init__(self, observations: Observations, correlated: bool) -> None:
        self.observations, self._correlated = observations, correlated
        labels = observations.group if correlated else np.zeros(len(observations.group))
        self._members = {int(number): np.flatnonzero(labels == number) for number in np.unique(labels)}
        self.sigma, self._anchor = observations.sigma(), observations.value
        self.groups: list[Group] = []
        self._fields: dict[int, dict[float, Field]] = {}

    def follow(self, fit: np.ndarray) -> None:
        """Moves to the modelled values of a new best fit. The costly fields stay while that hardly changes."""
        self.groups = []
        if not (self._fields and self._still_hold(fit)):
            self._anchor, self.sigma, self._fields = fit, self.observations.sigma(fit), {}
        for number, rows in self._members.items():
            if self._correlated and number not in self._fields:
                self._fields[number] = _fields(self.observations.xy[rows], self.sigma[rows], fit[rows])
            residual = self.observations.value[rows] - fit[rows]
            self.groups.append(Group(rows, self.sigma[rows], residual, self._fields.get(number, {})))

    def discrepancies(self, weights: list[np.ndarray]) -> tuple[Discrepancy, ...]:
        """From the posterior weights of each group's possibilities."""
        groups = zip(self._fields, self.groups, weights, strict=True) if self._correlated else ()
        return tuple(group.discrepancy(number, shares) for number, group, shares in groups)

    def _still_hold(self, fit: np.ndarray) -> bool:
        def change(rows: np.ndarray) -> float:
            return np.abs(_pattern(fit[rows], self.sigma[rows]) - _pattern(self._anchor[rows], self.sigma[rows])).mean()

        same_sigma = np.sqrt(np.mean((self.observations.sigma(fit) / self.sigma - 1) ** 2)) < 0.02
        return same_sigma and max(map(change, self._members.values())) < 0.15


def _pattern(fit: np.ndarray, sigma: np.ndarray) -> np.ndarray:
    return (fit - fit.mean()) / np.hypot(fit.std(), np.median(sigma))


def _fields(xy: np.ndarray, sigma: np.ndarray, fit: np.ndarray) -> dict[float, Field]:
    """By range, from a few spacings of the points to beyond the surveyed length.

    The parameters absorb the broadest part of a discrepancy, so the residuals always make its range look too short.
    """
    scaling = np.sqrt(_SCALING_SHARE) * _pattern(fit, sigma)
    loads = np.column_stack([np.full(len(xy), np.sqrt(1 - scaling.var())), scaling])
    extent, shortest = np.hypot(*np.ptp(xy, axis=0)), np.clip(3 / len(xy), 0.004, 0.08)
    ranges = extent * np.geomspace(shortest, 1.5, round(np.log(1.5 / shortest) / np.log(3)) + 1) if extent else [1.0]
    return {reach: Field(xy, sigma, loads, reach) for reach in ranges}


def _size_grid(field: Field, sigma: np.ndarray, residual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sizes and their prior weights. A few sigma is likeliest, but a model may be a hundred times worse, or more.

    Many points fix the size so sharply that a coarse grid would favour whichever range has a node nearest to it. So the
    grid is refined around the best size.
    """
    smallest = _SMALLEST * np.median(sigma)

    def log_likelihood(steps: np.ndarray) -> np.ndarray:
        squares, log_roots = field.forms(residual[:, None], smallest * _STEP**steps)
        return -0.5 * squares.ravel() - log_roots

    steps = np.arange(np.log(max(200, 3 * np.abs(residual).max() / smallest)) / np.log(_STEP) + 1)
    values = np.full(len(steps), -np.inf)
    # With many points each size is costly, and beyond a hopeless one none is better.
    for start in range(0, len(steps), 2):
        values[start : start + 2] = latest = log_likelihood(steps[start : start + 2])
        if latest[-1] < values.max() - _HOPELESS:
            break
    for _ in range(5):
        best = np.argmax(values)
        beside = [index for index in (best - 1, best + 1) if 0 <= index < len(steps)]
        if values[best] - values[beside].mean() < 1:
            break
        middles = (steps[beside] + steps[best]) / 2
        order = np.argsort(steps := np.r_[steps, middles])
        steps, values = steps[order], np.r_[values, log_likelihood(middles)][order]
    multiples = _SMALLEST * _STEP**steps
    prior = np.gradient(steps) * np.minimum(multiples / 1.3, 1) * np.minimum(3.2 / multiples, 1)
    kept = values > values.max() - _HOPELESS
    return smallest * _STEP ** steps[kept], prior[kept] / prior.sum()


def _median(values: np.ndarray, weights: np.ndarray) -> float:
    grid, index = np.unique(values, return_inverse=True)
    shares = np.bincount(index, weights + 1e-300)
    return float(np.exp(np.interp(shares.sum() / 2, shares.cumsum() - shares / 2, np.log(grid))))
