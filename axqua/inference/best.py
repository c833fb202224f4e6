"""The one set of values that an engineer hands over.

Under flat priors, the maximum of the posterior puts every weak parameter at one of its limits. So the maximum is taken
where each prior is a standard normal, z = Phi^-1(prior's distribution function), which keeps them near the middle:

    best = argmax of log L(z) - |z|^2 / 2,   within each parameter's own 95 % interval or up to the fit

L is the likelihood of least squares, which no discrepancy flattens.
A parameter that the measurements leave open keeps its built value, while the fit stays that of a typical draw.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from axqua.core.parameters import ParameterSpace
from axqua.inference.analysis.verdicts import width_ratio
from axqua.inference.design import built_values
from axqua.inference.fitting import Fitting, NormalScale
from axqua.inference.training_set import SAME

# The levels between which the best values are sought, and between which a run may stand for them. Both lie inside the
# 95 % interval by more than a few hundred draws can be wrong about it.
_SOUGHT = (0.06, 0.94)
_ACCEPTED = (0.04, 0.96)
_ACCEPTED_BEYOND = 0.2  # standard deviations: about the distance between those levels
_BUILT_WITHIN = (0.02, 0.98)  # a little outside it, so that no built value within it is dropped by chance

# Shares of the prior's width from which a parameter may keep its built value, and from which it must. Both lie below
# the verdict `unconstrained` by more than the draws can be wrong, so that no such parameter slips through.
_KEPT_FROM = 0.7
_INSISTED_FROM = 0.76
_RELEASED_SHARE = 1 / 3  # of the kept values at a time, so that hundreds of them take only a dozen searches
# Built values must fit better than a typical draw by half of what the maximum does, and by at most this in log
# likelihood. Then a run there still passes once it has moved the posterior a little.
_LARGEST_MARGIN = 1.0
_TYPICAL_SCATTER = 0.1  # of the median log likelihood of a few hundred draws

# A run may fall short of the best log density by a gap that stands for one standard deviation in one direction, and by
# more for each parameter. That is a tenth of a typical draw's 0.5, or about a third if the run fits as well as one.
_GAP = 0.5
_GAP_PER_PARAMETER = 0.05
_GAP_OF_A_GOOD_FIT = 0.15
# Of the sum of squares that is no noise. It adds 2 % to the RMSE of a model that is wrong anyway.
_GAP_PER_MISFIT = 0.02

_STEP = 1e-2  # of the central differences, in standard deviations of the posterior
_SLIGHT_BREACH = 3e-4  # of an order, in the cube. The search needs a steep slope in place of a wall.


class Best:
    """Parameters are points of the unit cube, and `draws` are those of the posterior."""

    def __init__(
        self,
        space: ParameterSpace,
        fitting: Fitting,
        log_success: Callable[[np.ndarray], np.ndarray | float],
        draws: np.ndarray,
    ) -> None:
        """`log_success` gives the log of the probability that the solver works."""
        self._space = space
        self._fitting = fitting
        self._log_success = log_success
        self._draws = draws
        self._scale = NormalScale(space)
        self._built = space.to_unit(built_values(space))
        columns = zip(space.from_unit(draws).T, space.priors, strict=True)
        self._width = np.array([width_ratio(values, prior) for values, prior in columns])

        starts = draws if fitting.unit is None else np.vstack([draws, fitting.unit])
        self.unit = self._maximum(starts[np.argmax(self._log_density(starts))], fixed=np.zeros(len(space), bool))
        # A typical draw of least squares falls as far short of the best values as one of the posterior does in its own.
        shortfall = fitting.widened(self.unit[None])[0] - np.median(fitting.widened(draws))
        self._typical = float(fitting.least_squares(self.unit[None])[0] - shortfall)
        low, high = np.quantile(draws, _BUILT_WITHIN, axis=0)
        self._kept = (self._width > _KEPT_FROM) & (low < self._built) & (self._built < high)
        self._keep_built_values()

    def accepts(self, unit: np.ndarray, slack: float = 0.0, error: float = 0.0) -> np.ndarray:
        """Which of these runs (m, d) may stand for the best values, if their gap may be larger by `slack`.

        The best values may themselves be off by `error` standard deviations in each direction, and a run may add half
        that variance. Some built values are then let go or kept again with every run, so it need only keep half.
        """
        low, high = self._range(_ACCEPTED, _ACCEPTED_BEYOND)
        margin = error * self._draws.std(axis=0)
        is_kept = self._kept & (np.abs(unit - self._built) < SAME)
        is_inside = (low - margin <= unit) & (unit <= high + margin)
        must_be_kept = self._kept & (self._width > _INSISTED_FROM)
        may_miss = must_be_kept.sum() / 2 if error else 0
        is_allowed = (is_kept | is_inside).all(axis=1) & ((must_be_kept & ~is_kept).sum(axis=1) <= may_miss)
        per_parameter = np.where(self._log_likelihood(unit) >= self._typical, _GAP_OF_A_GOOD_FIT, _GAP_PER_PARAMETER)
        allowed = _GAP + _GAP_PER_MISFIT * self._fitting.misfit + (per_parameter + error**2 / 4) * unit.shape[1]
        return is_allowed & (self.gap(unit) < slack + allowed)

    def gap(self, unit: np.ndarray) -> np.ndarray:
        """By how much the log density at these points falls short of that at the best values."""
        return self._log_density(self.unit[None]) - self._log_density(unit)

    def _range(self, levels: tuple[float, float], beyond: float = 0.0) -> np.ndarray:
        """The draws' quantiles (2, d), extended to the fit of least squares and so many deviations `beyond` it.

        That fit may lie at the edge of a posterior that is both widened and cut by a limit.
        """
        low, high = np.quantile(self._draws, levels, axis=0)
        if (fit := self._fitting.unit) is None:
            return np.array([low, high])
        margin = beyond * self._draws.std(axis=0)
        return np.array([np.minimum(low, fit - margin), np.maximum(high, fit + margin)])

    def _keep_built_values(self) -> None:
        """Moves `unit` to the kept built values, and lets go of those that pull hardest while they spoil the fit.

        Parameters that the measurements narrow a little go before any that they leave open.
        """
        lead = self._log_likelihood(self.unit[None])[0] - self._typical
        needed = self._typical + np.clip(lead / 2, 0, _LARGEST_MARGIN) - _TYPICAL_SCATTER
        while self._kept.any():
            unit = self._maximum(np.where(self._kept, self._built, self.unit), self._kept)
            here = self._log_likelihood(unit[None])[0]
            if here >= needed:
                self.unit = unit
                return
            narrowed = self._kept & (self._width <= _INSISTED_FROM)
            loose = narrowed if narrowed.any() else self._kept
            one_released = np.where(np.eye(len(unit), dtype=bool), self.unit, unit)[loose]
            by_pull = np.flatnonzero(loose)[np.argsort(here - self._log_likelihood(one_released), kind="stable")]
            self._kept[by_pull[: math.ceil(_RELEASED_SHARE * len(by_pull))]] = False

    def _log_likelihood(self, unit: np.ndarray) -> np.ndarray:
        """With a penalty where a parameter lies below one that it must stay above."""
        total = self._fitting.least_squares(unit) + self._log_success(unit)
        if not self._space.orders:
            return total
        values = self._space.from_unit(unit)
        greater, smaller = np.transpose(self._space.orders)
        breach = (values[:, smaller] - values[:, greater]).clip(0) / self._space.per_unit(values)[:, greater]
        return total - ((breach / _SLIGHT_BREACH) ** 2).sum(axis=1)

    def _log_density(self, unit: np.ndarray) -> np.ndarray:
        return self._log_likelihood(unit) - 0.5 * np.square(self._scale.z(unit)).sum(axis=1)

    def _maximum(self, start: np.ndarray, fixed: np.ndarray) -> np.ndarray:
        """The maximum of the log density over the parameters that are not `fixed` at their `start`."""
        if fixed.all():
            return start
        free = np.flatnonzero(~fixed)
        scale = self._draws[:, free].std(axis=0).clip(1e-12)
        steps = _STEP * np.vstack([np.zeros(len(free)), np.eye(len(free)), -np.eye(len(free))])

        def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            points = np.tile(start, (len(steps), 1))
            points[:, free] = (scaled + steps) * scale
            values = -self._log_density(points)
            forward, backward = values[1:].reshape(2, -1)
            return values[0], (forward - backward) / (2 * _STEP)

        limits = (self._range(_SOUGHT)[:, free] / scale).T
        first = np.clip(start[free] / scale, *limits.T)
        options = {"maxiter": 100, "ftol": 1e-7}
        found = start.copy()
        found[free] = scale * minimize(objective, first, jac=True, method="L-BFGS-B", bounds=limits, options=options).x
        return found
