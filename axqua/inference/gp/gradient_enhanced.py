"""An emulator that starts from a solver's approximate derivatives, and so needs fewer runs than parameters.

    outputs(x) = outputs(anchor) + slopes (x - anchor) + curvature(x - anchor)

The anchor is the run nearest to the posterior. The axes x are warped until the derivatives hardly change along them.
The slopes are the derivatives as the runs have corrected them. The curvature is a Gaussian process with the kernel

    k(a, b) = amplitude ((a' S b)^2 + coherence (a' S a) (b' S b)),   S = diag(the RMS slope of each parameter)

whose amplitude follows from how much the derivatives differ between the runs.
"""

import numpy as np
from scipy.linalg import block_diag

from axqua.core.parameters import ParameterSpace
from axqua.inference.error_model.model import ErrorModel
from axqua.inference.gp.base import Emulator
from axqua.inference.gp.kernel import away_from_zero, warp, warp_slope
from axqua.inference.gp.slopes import corrected_slopes

# The priors of the warps. Water levels are nearly linear in this power of a roughness height, and the zones of one
# river differ little in that. All three are empirical.
_POWER = 0.3
_POWER_SD = 0.15
_OWN_POWER_SD = 0.06
_RATE_SD = 1.0  # on an axis that is not logarithmic, the slope may well change by a factor of e across the limits
_LARGEST_RATE = 6  # the slope then changes by a factor of 400
_RUN_SD = 0.05  # of the logarithm of a slope, the scatter that all slopes of one run share; empirical
_SLOPE_SD = 0.04  # and that of each slope by itself; empirical
_NEGLIGIBLE_SLOPE = 1e-3  # of the largest. The logarithm of a smaller one is mostly noise.

_COHERENCE = 0.1  # a wrong warp curves all axes the same way; the size is empirical
_LEAST_CURVATURE = 0.02  # slopes change by about a tenth across the prior, even where the given ones do not
_HIGHER_ORDER = 0.02  # the share of the curvature's variance at a run that no quadratic explains; empirical
_FAINT = 0.02  # sigmas across the whole prior; a direction of the outputs that changes less is left out
_UNIFORM_PRECISION = 12  # 1 / the variance of a uniform prior on the unit interval


class GradientEnhancedEmulator(Emulator):
    def __init__(
        self,
        space: ParameterSpace,
        unit: np.ndarray,
        outputs: np.ndarray,
        derivatives: np.ndarray,
        errors: ErrorModel,
        centre: np.ndarray,
    ) -> None:
        """`derivatives` (N, n, d) are per unit of the cube, and NaN where there are none. It is best near `centre`."""
        self.unit = unit
        self.kinked = 0.0
        slopes = derivatives / errors.sigma[:, None]
        sizes = np.sqrt((slopes**2).mean(axis=1))
        self._rates = _fitted_rates(space, unit, sizes)
        x = warp(unit, self._rates)
        slopes /= warp_slope(unit, self._rates)[:, None]

        anchor = _nearest_with_derivatives(x - warp(centre, self._rates), sizes)
        self._origin = x[anchor]
        self._steps = x - self._origin
        corrected = corrected_slopes(x, outputs / errors.sigma, slopes, anchor, errors.observations.group)
        calm = outputs - corrected.shared_noise * errors.sigma
        self.offset = calm[anchor]
        changes = (calm - self.offset) / errors.sigma
        self.noise = corrected.noise
        self.nugget = corrected.noise**2
        self.gradient_error = corrected.gradient_error

        # The curvature takes up what the slopes leave unexplained. A change holds the noise of two runs.
        self._relevance = np.sqrt((corrected.mean**2).mean(axis=0))
        self._amplitude = self._curvature_amplitude(slopes, anchor)
        kernel = self._curvature(self._steps, self._steps)
        self._precision = np.linalg.inv(kernel + np.diag(_HIGHER_ORDER * kernel.diagonal() + 2 * self.nugget))
        unexplained = changes - self._steps @ corrected.mean.T
        weights = self._precision @ unexplained
        self.left_out_errors = np.sqrt((weights**2).mean(axis=1)) / self._precision.diagonal()
        self.left_out_errors[anchor] = np.nan

        # The scores are orthonormal in sigmas, and span what the slopes and the curvature can change.
        directions, values, _ = np.linalg.svd(np.hstack([corrected.mean, unexplained.T]), full_matrices=False)
        directions = directions[:, values > _FAINT]
        self.basis = directions.T * errors.sigma
        self.covariance = np.eye(len(self.basis))
        self._by_step = corrected.mean.T @ directions
        self._by_kernel = weights @ directions

        # An error that all outputs share lies in the few directions that the measurements see, and is larger there.
        targets = outputs.shape[1]
        seen_directions = np.sum(values**2 / (_UNIFORM_PRECISION + values**2))
        self._focus = targets / max(seen_directions, 1)
        self._noise_variance = self._focus * corrected.anchor_variance if errors.learns else 0.0
        self._slope_covariance = corrected.scattered + self._focus * corrected.shared
        scattered_share = corrected.scattered.trace() / max(self._slope_covariance.trace(), 1e-300)
        self.dropped_variance = (targets - len(self.basis)) * float(scattered_share)

    def scores(self, unit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """An error of the slopes tilts the posterior and does not blur it, so the likelihood adds nothing for it.

        It adds the anchor's shared noise. No few runs remove that, so it counts as an error of the model.
        """
        steps = warp(unit, self._rates) - self._origin
        scores = steps @ self._by_step + self._curvature(steps, self._steps) @ self._by_kernel
        return scores, np.full(len(unit), self._noise_variance)

    def pullback(self, unit: np.ndarray, by_scores: np.ndarray, by_variance: np.ndarray) -> np.ndarray:
        steps = warp(unit, self._rates) - self._origin
        by_kernel = by_scores @ self._by_kernel.T
        cross = (by_kernel * (steps @ (self._steps * self._relevance).T)) @ self._steps
        own = _COHERENCE * (by_kernel @ (self._steps**2 @ self._relevance))[:, None] * steps
        by_curvature = 2 * self._amplitude * (cross + own) * self._relevance
        return (by_scores @ self._by_step.T + by_curvature) * warp_slope(unit, self._rates)

    def error_kernel(self, unit: np.ndarray) -> np.ndarray:
        steps = warp(unit, self._rates) - self._origin
        to_runs = self._curvature(steps, self._steps)
        curvature = self._curvature(steps, steps) - to_runs @ self._precision @ to_runs.T
        return steps @ self._slope_covariance @ steps.T + np.sqrt(self._focus) * curvature

    def _curvature(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        coherent = np.outer(a**2 @ self._relevance, b**2 @ self._relevance)
        return self._amplitude * ((a @ (b * self._relevance).T) ** 2 + _COHERENCE * coherent)

    def _curvature_amplitude(self, slopes: np.ndarray, anchor: int) -> float:
        """Under the kernel, slope j changes along a step s with the variance 2 amplitude (S_j s'S s + (S_j s_j)^2)."""
        seen = ((slopes - slopes[anchor]) ** 2).mean(axis=1)
        lengths = (self._steps**2 @ self._relevance)[:, None]
        expected = 2 * (self._relevance * lengths + (self._relevance * self._steps) ** 2) * ~np.isnan(seen)
        # The long steps count most. Along a short one the derivatives change by noise, and not by curvature.
        return float(np.nansum(seen) / max(expected.sum(), 1e-9)) + _LEAST_CURVATURE / self._steps.shape[1]


def _nearest_with_derivatives(offsets: np.ndarray, sizes: np.ndarray) -> int:
    """The run with the least offset (N, d). An axis counts by its RMS derivatives `sizes` (N, d)."""
    distances = offsets**2 @ (np.nan_to_num(sizes).mean(axis=0) + 1e-9)
    return int(np.argmin(np.where(np.isnan(sizes).all(axis=1), np.inf, distances)))


def _fitted_rates(space: ParameterSpace, unit: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The rate of each axis's warp, from the RMS derivatives `sizes` (N, d).

    It is the Bayesian regression  log size[k, j] = level[j] + run[k] + rate[j] unit[k, j].
    """
    count, d = unit.shape
    spans = space.span * space.logarithmic
    prior_mean = _POWER * spans
    own_sd = np.where(spans, _OWN_POWER_SD * spans, _RATE_SD)
    prior_covariance = _POWER_SD**2 * np.outer(spans, spans) + np.diag(own_sd**2)
    prior_precision = block_diag(np.linalg.inv(prior_covariance), np.eye(count) / _RUN_SD**2)

    sizes = np.nan_to_num(sizes)
    run, axis = np.nonzero(sizes > _NEGLIGIBLE_SLOPE * sizes.max())
    place = unit.clip(0, 1)[run, axis]
    surprises = np.log(sizes[run, axis]) - place * prior_mean[axis]
    # Each axis's level drops out once its mean over the runs is taken away.
    centring = np.eye(len(axis)) - (axis[:, None] == axis) / np.bincount(axis, minlength=d)[axis]
    design = centring @ np.hstack([place[:, None] * np.eye(d)[axis], np.eye(count)[run]])
    precision = design.T @ design / _SLOPE_SD**2 + prior_precision
    rates = prior_mean + np.linalg.solve(precision, design.T @ surprises / _SLOPE_SD**2)[:d]
    return away_from_zero(rates.clip(-_LARGEST_RATE, _LARGEST_RATE))
