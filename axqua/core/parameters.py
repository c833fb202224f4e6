"""The parameters of a calibration: their names, their priors, and the scale on which they are emulated."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Literal

import numpy as np
import scipy
from numpy.typing import ArrayLike

# A positive parameter whose limits are further apart than this factor is looked at on a logarithmic scale, since a
# river answers to the ratio of two roughness values. Within a smaller factor, the two scales hardly differ.
_WIDE = 4.0
_KNEE = 100  # so many times below the lower limit, a logarithmic scale goes on as its tangent


@dataclass(frozen=True)
class Prior:
    """One parameter's distribution. A normal or log-normal prior is cut off at the limits."""

    lower: float
    upper: float
    kind: Literal["uniform", "log-uniform", "normal", "log-normal"] = "uniform"
    mean: float | None = None  # of a log-normal prior, this and `sd` are those of the logarithm
    sd: float | None = None

    def quantile(self, level: ArrayLike) -> np.ndarray:
        level = np.asarray(level, dtype=float)
        if self.kind == "uniform":
            value = self.lower + level * (self.upper - self.lower)
        elif self.kind == "log-uniform":
            value = self.lower * (self.upper / self.lower) ** level
        elif self.kind == "log-normal":
            value = np.exp(self._of_logarithm().quantile(level))
        else:
            mean, step, at_lower, at_upper = self._normal_tails()
            with np.errstate(divide="ignore"):
                value = mean + step * scipy.special.ndtri_exp(
                    np.logaddexp(at_lower + np.log1p(-level), at_upper + np.log(level))
                )
        return np.clip(value, self.lower, self.upper)

    def scaled(self, factor: float) -> "Prior":
        """The prior of `factor` times this parameter. Its limits are rounded, so that they print cleanly."""
        return Prior(
            lower=float(f"{self.lower * factor:.12g}"),
            upper=float(f"{self.upper * factor:.12g}"),
            kind=self.kind,
            mean=None if self.mean is None else self.mean * factor,
            sd=None if self.sd is None else self.sd * factor,
        )

    def log_density(self, value: ArrayLike) -> np.ndarray:
        """In the user's units; minus infinity outside the limits."""
        value = np.asarray(value, dtype=float)
        inside = np.clip(value, self.lower, self.upper)
        if self.kind == "uniform":
            density = np.full(value.shape, -np.log(self.upper - self.lower))
        elif self.kind == "log-uniform":
            density = -np.log(inside * np.log(self.upper / self.lower))
        elif self.kind == "log-normal":
            density = self._of_logarithm().log_density(np.log(inside)) - np.log(inside)
        else:
            mean, step, *tails = self._normal_tails()
            log_mass = max(tails) + np.log(-np.expm1(min(tails) - max(tails)))
            density = -0.5 * ((inside - mean) / step) ** 2 - np.log(abs(step) * np.sqrt(2 * np.pi)) - log_mass
        return np.where(inside == value, density, -np.inf)

    def _of_logarithm(self) -> "Prior":
        return Prior(np.log(self.lower), np.log(self.upper), "normal", self.mean, self.sd)

    def _normal_tails(self) -> tuple[float, float, float, float]:
        """Mean, signed sd, and the log tail mass at each limit. The sign picks the tail that keeps its digits."""
        assert self.mean is not None and self.sd is not None
        step = self.sd if self.lower + self.upper < 2 * self.mean else -self.sd
        at_lower, at_upper = scipy.special.log_ndtr((np.array([self.lower, self.upper]) - self.mean) / step)
        return self.mean, step, at_lower, at_upper


@dataclass(frozen=True)
class Zone:
    """A roughness that a model offers as a parameter."""

    value: float  # in the built model
    law: str  # such as Nikuradse or Strickler
    unit: str


@dataclass(frozen=True)
class TextPlace:
    """Where a number stands in a text file of the model. Lines and words are counted from 1."""

    file: Path
    line: int
    column: int


@dataclass(frozen=True)
class Parameter:
    name: str  # without `zones` or a `place`, it tells the solver what part of the model to set
    prior: Prior
    unit: str | None = None
    comment: str | None = None
    origin: str = ""  # where the user declared it
    zone: Zone | None = None  # the first of the roughness zones that it sets
    zones: tuple[str, ...] = ()  # the names of all of them
    relative: bool = False  # it is a factor on their built values
    place: TextPlace | None = None
    above: str | None = None  # the parameter that it never falls below
    built: float | None = None  # its value in the built model, where that is known

    @property
    def min(self) -> float:
        return self.prior.lower

    @property
    def max(self) -> float:
        return self.prior.upper

    def stated(self) -> dict[str, object]:
        """Its name, its prior and what it sets, under the keys of the case file."""
        limits = {"name": self.name, "min": self.min, "max": self.max}
        prior = {"prior": self.prior.kind, "mean": self.prior.mean, "sd": self.prior.sd}
        parts: dict[str, object] = {
            "zones": () if self.zones == (self.name,) else self.zones,
            "relative": self.relative,
            "above": self.above,
        }
        if self.place:
            parts |= {"file": self.place.file.name, "line": self.place.line, "column": self.place.column}
        return limits | prior | {key: value for key, value in parts.items() if value}


class ParameterSpace:
    """Maps parameter sets (m, d) to the unit cube and back. Values outside the limits map outside the cube."""

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self._parameters = tuple(parameters)
        self.names = [parameter.name for parameter in parameters]
        self.priors = tuple(parameter.prior for parameter in parameters)
        self.lower = np.array([prior.lower for prior in self.priors], dtype=float)
        self.upper = np.array([prior.upper for prior in self.priors], dtype=float)
        self._has_log_prior = np.array([prior.kind in ("log-uniform", "log-normal") for prior in self.priors], bool)
        self.logarithmic = self._has_log_prior | ((self.lower > 0) & (self.upper > _WIDE * self.lower))
        # Pairs of indices, the greater parameter first. One that others stand on comes before them.
        pairs = {index: self.names.index(one.above) for index, one in enumerate(parameters) if one.above}
        sorter = TopologicalSorter({greater: [smaller] for greater, smaller in pairs.items()})
        self.orders = [(index, pairs[index]) for index in sorter.static_order() if index in pairs]
        self._start = self._stretch(self.lower)
        self.span = self._stretch(self.upper) - self._start  # in log units where the scale is logarithmic

        # Over the cube, the log prior is unit @ slopes - sum(precision (value - mean)^2) / 2.
        # The value is the parameter, or its logarithm where the prior is of that.
        self._prior_slopes = self.span * (self.logarithmic & ~self._has_log_prior)
        self._prior_means = np.array([prior.mean or 0.0 for prior in self.priors])
        self._prior_precisions = np.array([prior.sd**-2 if prior.sd else 0.0 for prior in self.priors])

    def __len__(self) -> int:
        return len(self.priors)

    def __iter__(self) -> Iterator[Parameter]:
        return iter(self._parameters)

    def __getitem__(self, index: int) -> Parameter:
        return self._parameters[index]

    def named(self, values: np.ndarray) -> dict[str, float]:
        return dict(zip(self.names, values.tolist(), strict=True))

    def array(self, sets: Sequence[Mapping[str, float]]) -> np.ndarray:
        return np.array([[values[name] for name in self.names] for values in sets])

    def in_order(self, parameters: np.ndarray) -> np.ndarray:
        """The sets (m, d), moved within the limits until no parameter lies below the one that it stays `above`."""
        ordered = np.array(parameters)
        ceiling = self.upper.copy()
        for greater, smaller in reversed(self.orders):
            ceiling[smaller] = min(ceiling[smaller], ceiling[greater])
            ordered[..., smaller] = np.minimum(ordered[..., smaller], ceiling[smaller])
        for greater, smaller in self.orders:
            ordered[..., greater] = np.maximum(ordered[..., greater], ordered[..., smaller])
        return ordered

    def to_unit(self, parameters: ArrayLike) -> np.ndarray:
        return (self._stretch(np.asarray(parameters, dtype=float)) - self._start) / self.span

    def from_unit(self, unit: ArrayLike) -> np.ndarray:
        """For points of the cube: the result never leaves the limits, not even by rounding."""
        stretched = self._start + np.asarray(unit, dtype=float) * self.span
        return np.clip(np.exp(stretched, out=stretched, where=self.logarithmic), self.lower, self.upper)

    def quantile(self, levels: np.ndarray) -> np.ndarray:
        """The parameter sets at these levels (m, d) of the priors."""
        return np.column_stack([prior.quantile(level) for prior, level in zip(self.priors, levels.T, strict=True)])

    def log_unit_prior(self, unit: np.ndarray) -> np.ndarray:
        """The joint prior density over the cube, up to a constant."""
        density = unit @ self._prior_slopes
        if self._prior_precisions.any():
            density -= 0.5 * self._from_prior_means(unit) ** 2 @ self._prior_precisions
        return density

    def unit_prior_gradient(self, unit: np.ndarray) -> np.ndarray:
        """The gradient of `log_unit_prior`: (m, d), or (d,) where it is the same at all points."""
        if not self._prior_precisions.any():
            return self._prior_slopes
        per_unit = np.where(self._has_log_prior, self.span, self.per_unit(self.from_unit(unit)))
        return self._prior_slopes - self._from_prior_means(unit) * self._prior_precisions * per_unit

    def _from_prior_means(self, unit: np.ndarray) -> np.ndarray:
        return np.where(self._has_log_prior, self._start + unit * self.span, self.from_unit(unit)) - self._prior_means

    def per_unit(self, parameters: np.ndarray) -> np.ndarray:
        """d parameter / d unit."""
        return self.span * np.where(self.logarithmic, np.maximum(parameters, self.lower / _KNEE), 1)

    def _stretch(self, parameters: np.ndarray) -> np.ndarray:
        # Stored runs may lie at or below zero, so far under the lower limit the logarithm goes on as its tangent.
        knee = np.where(self.logarithmic, self.lower / _KNEE, 1.0)
        logarithm = np.log(np.maximum(parameters, knee)) + np.minimum(parameters / knee - 1, 0)
        return np.where(self.logarithmic, logarithm, parameters)
