"""What a calibration is given: priors, observations and settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtri_exp

from axqua.sigma import sigma

# A positive parameter whose limits are further apart than this factor is looked at on a logarithmic scale.
_WIDE = 4.0


@dataclass(frozen=True)
class Prior:
    """One parameter's distribution. A normal prior is cut off at the limits."""

    lower: float
    upper: float
    kind: Literal["uniform", "log-uniform", "normal"] = "uniform"
    mean: float | None = None
    sd: float | None = None

    def quantile(self, level: ArrayLike) -> np.ndarray:
        level = np.asarray(level, dtype=float)
        if self.kind == "uniform":
            value = self.lower + level * (self.upper - self.lower)
        elif self.kind == "log-uniform":
            value = self.lower * (self.upper / self.lower) ** level
        else:
            mean, step, at_lower, at_upper = self._normal_tails()
            with np.errstate(divide="ignore"):
                value = mean + step * ndtri_exp(np.logaddexp(at_lower + np.log1p(-level), at_upper + np.log(level)))
        return np.clip(value, self.lower, self.upper)

    def log_density(self, value: ArrayLike) -> np.ndarray:
        """In the user's units; minus infinity outside the limits."""
        value = np.asarray(value, dtype=float)
        inside = np.clip(value, self.lower, self.upper)
        if self.kind == "uniform":
            density = np.full(value.shape, -np.log(self.upper - self.lower))
        elif self.kind == "log-uniform":
            density = -np.log(inside * np.log(self.upper / self.lower))
        else:
            mean, step, *tails = self._normal_tails()
            log_mass = max(tails) + np.log(-np.expm1(min(tails) - max(tails)))
            density = -0.5 * ((inside - mean) / step) ** 2 - np.log(abs(step) * np.sqrt(2 * np.pi)) - log_mass
        return np.where(inside == value, density, -np.inf)

    def _normal_tails(self) -> tuple[float, float, float, float]:
        """Mean, signed sd, and the log tail mass at each limit. The sign picks the tail that keeps its digits."""
        assert self.mean is not None and self.sd is not None
        step = self.sd if self.lower + self.upper < 2 * self.mean else -self.sd
        return self.mean, step, log_ndtr((self.lower - self.mean) / step), log_ndtr((self.upper - self.mean) / step)


@dataclass(frozen=True)
class Observations:
    """The measured values, one entry per target."""

    value: np.ndarray
    own_error: np.ndarray  # absolute and positive
    relative_error: np.ndarray
    group: np.ndarray  # an integer per quantity and situation; the model's error is correlated within a group
    xy: np.ndarray  # (n, 2), metres

    def sigma(self, modelled: np.ndarray | None = None) -> np.ndarray:
        """The error of each target; with `modelled`, as the likelihood uses it.

        A relative error of the measured value gives low readings more weight and pulls the fit low, so the
        likelihood takes it of the modelled value. Where the model is far below the reading, as at a point that it
        leaves dry, the true value is still taken to be within three sigma of the reading.
        """
        size = np.abs(self.value)
        if modelled is not None:
            size = np.maximum(np.abs(modelled), size / (1 + 3 * self.relative_error))
        return sigma(self.own_error, self.relative_error, size)


@dataclass(frozen=True)
class Settings:
    init_runs: int | None = None
    max_runs: int = 50
    stop_early: bool = True
    seed: int = 0
    batch: int = 1  # runs that are chosen at a time
    correlated: bool = True


class Space:
    """Maps parameter sets (m, d) to the unit cube and back. Values outside the limits map outside the cube."""

    def __init__(self, priors: Sequence[Prior]) -> None:
        self.priors = tuple(priors)
        self.lower = np.array([prior.lower for prior in priors], dtype=float)
        self.upper = np.array([prior.upper for prior in priors], dtype=float)
        self.logarithmic = np.array([p.kind == "log-uniform" or 0 < _WIDE * p.lower < p.upper for p in priors])
        self._start = self._stretch(self.lower)
        self.span = self._stretch(self.upper) - self._start  # in log units where the scale is logarithmic

    def __len__(self) -> int:
        return len(self.priors)

    def to_unit(self, parameters: ArrayLike) -> np.ndarray:
        return (self._stretch(np.asarray(parameters, dtype=float)) - self._start) / self.span

    def from_unit(self, unit: ArrayLike) -> np.ndarray:
        """For points of the cube: the result never leaves the limits, not even by rounding."""
        stretched = self._start + np.asarray(unit, dtype=float) * self.span
        return np.clip(np.exp(stretched, out=stretched, where=self.logarithmic), self.lower, self.upper)

    def quantile(self, levels: np.ndarray) -> np.ndarray:
        """The parameter sets at these levels (m, d) of the priors."""
        return np.column_stack([prior.quantile(level) for prior, level in zip(self.priors, levels.T, strict=True)])

    def log_prior(self, parameters: np.ndarray) -> np.ndarray:
        """The joint prior density in the user's units."""
        return np.sum([p.log_density(values) for p, values in zip(self.priors, parameters.T, strict=True)], axis=0)

    def log_unit_prior(self, unit: np.ndarray) -> np.ndarray:
        """The joint prior density over the cube, up to a constant."""
        density = unit @ (self.span * self.logarithmic * [prior.kind != "log-uniform" for prior in self.priors])
        if normal := [i for i, prior in enumerate(self.priors) if prior.kind == "normal"]:
            parameters = self.from_unit(unit)
            density += sum(self.priors[i].log_density(parameters[:, i]) for i in normal)
        return density

    def _stretch(self, parameters: np.ndarray) -> np.ndarray:
        # Stored runs may lie at or below zero, so far under the lower limit the logarithm goes on as its tangent.
        knee = np.where(self.logarithmic, self.lower / 100, 1.0)
        logarithm = np.log(np.maximum(parameters, knee)) + np.minimum(parameters / knee - 1, 0)
        return np.where(self.logarithmic, logarithm, parameters)
