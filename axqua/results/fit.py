"""The statistics of modelled against measured values. A `table` has the columns of `residuals.csv`."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from axqua.core.targets import rms
from axqua.inference.analysis.residuals import correlation
from axqua.inference.error_model.findings import BLUNDER
from axqua.results.result import Number, Record

ACCEPTED = 0.9  # of the readings must lie within the tolerance. Not all, since a large survey always has a stray one.
Acceptance = Mapping[str, float | str]  # by quantity: the tolerance in its unit, or a share such as "10%"

_OPTIONAL = {"n", "within_band", "within_acceptance", "without_blunders", "tolerance", "peak", "accepted"}
_DECIMALS = 9  # so that a difference of exactly the limit is within it, however the subtraction was rounded
_ZERO = 1e-12  # of a value's size; anything smaller is rounding


class Peak(Record):
    """The highest modelled value of a gauge minus its measured peak, and the tolerance there, in their unit."""

    gauge: str
    error: float
    tolerance: float

    @property
    def is_within(self) -> bool:
        return bool(in_tolerances(self.error, self.tolerance) <= 1)


class Fit(Record):
    """The statistics of one quantity. A difference is modelled minus measured."""

    n: int
    mean_measured: Number = None
    mean_modelled: Number = None
    bias: Number = None
    relative_bias: Number = None
    mae: Number = None
    rmse: Number = None
    correlation: Number = None
    within_error: Number = None
    within_two_errors: Number = None
    rms_in_sigmas: Number = None
    within_band: Number = None  # only where there is a band
    within_acceptance: Number = None  # only of a quantity with a tolerance
    without_blunders: "Fit | None" = None  # only of a calibration
    # Only of one source that has a tolerance:
    tolerance: float | str | None = None  # as it was stated
    peak: Peak | None = None  # the worst of its gauges
    accepted: bool | None = None

    @classmethod
    def of(cls, measured: ArrayLike, modelled: ArrayLike, error: ArrayLike) -> Self:
        """The statistics of the points that have a modelled value."""
        columns = np.array([measured, modelled, error], float)
        given, found, sigma = columns[:, np.isfinite(columns[:2]).all(axis=0)]
        if not len(given):
            return cls(**dict.fromkeys(cls.model_fields.keys() - _OPTIONAL), n=0)
        difference = found - given
        mean = given.mean()
        in_sigmas = np.abs(difference / sigma).round(_DECIMALS)
        return cls(
            n=len(given),
            mean_measured=mean,
            mean_modelled=found.mean(),
            bias=difference.mean(),
            relative_bias=difference.mean() / mean if abs(mean) > _ZERO * np.abs(given).max() else None,
            mae=np.abs(difference).mean(),
            rmse=rms(difference),
            correlation=correlation(given, found),
            within_error=np.mean(in_sigmas <= 1),
            within_two_errors=np.mean(in_sigmas <= 2),
            rms_in_sigmas=rms(difference / sigma),
        )

    @property
    def n_blunders(self) -> int:
        return self.n - self.without_blunders.n if self.without_blunders else 0


def fit_by_quantity(table: pd.DataFrame) -> dict[str, Fit]:
    """The fits, with `within_band`, `within_acceptance` and `without_blunders` where the table has their columns."""
    numbers = table.filter(["measured", "modelled", "error", "blunder_probability", "low95", "high95", "tolerance"])
    fits = {}
    for name, rows in numbers.groupby(table["quantity"], sort=False):
        found = _statistics(rows)
        if "blunder_probability" in rows:
            blunders = is_blunder(rows)
            found["without_blunders"] = _statistics(rows[~blunders]) if blunders.any() else dict(found)
        fits[str(name)] = Fit(**found)
    return fits


def _statistics(rows: pd.DataFrame) -> dict[str, Any]:
    found = Fit.of(rows["measured"], rows["modelled"], rows["error"]).document()
    if "low95" in rows and (with_band := rows["low95"].count()):
        found["within_band"] = rows["measured"].between(rows["low95"], rows["high95"]).sum() / with_band
    if "tolerance" in rows and (with_tolerance := rows["tolerance"].count()):
        used = in_tolerances(rows["modelled"] - rows["measured"], rows["tolerance"])
        found["within_acceptance"] = np.sum(used <= 1) / with_tolerance
    return found


def in_tolerances(difference: ArrayLike, tolerance: ArrayLike) -> np.ndarray:
    """|difference| / tolerance, of which up to 1 is acceptable; NaN without a tolerance."""
    return np.asarray(np.abs(difference) / np.maximum(tolerance, _ZERO)).round(_DECIMALS)


def is_blunder(table: pd.DataFrame) -> np.ndarray:
    if "blunder_probability" not in table:
        return np.zeros(len(table), bool)
    return table["blunder_probability"].to_numpy() > BLUNDER


def is_edge(table: pd.DataFrame) -> np.ndarray:
    """Which rows are points of an observed extent's edge, and no readings."""
    return table["extent_edge"].to_numpy(bool) if "extent_edge" in table else np.zeros(len(table), bool)
