"""Do the residuals follow a pattern? The checks along the river, between neighbours, and in each gauge's record."""

import math

import numpy as np
import pandas as pd

from axqua.core.quantities import QUANTITIES
from axqua.core.text import number
from axqua.inference.analysis import residuals
from axqua.results.checks import Checker
from axqua.results.result import Check

CHANCE = 2.6  # standard deviations that chance exceeds once in a hundred times, either way
ONE_WAY_CHANCE = 2.3  # the same, in one direction
_NOTABLE = 0.3  # a smaller correlation is of no consequence, however certain it is
_BLUNT = 0.75  # where chance alone reaches this correlation, staying below it shows nothing
_FAINT = 0.05  # sigmas; a smaller pattern is of no consequence
_BATCH_RATIO = 4  # a record is averaged over 1, 4, 16, ... readings
_BATCHES = 16  # as long as that leaves so many means; chance alone correlates fewer by more than 0.65


def checks_in_space(checker: Checker, rows: pd.DataFrame, allowed_for: bool) -> list[Check]:
    """Check residuals that belong to no gauge. `allowed_for` says whether the intervals are safe from a pattern."""
    if rows.empty or rows["difference_in_sigmas"].std() <= _FAINT:
        return []
    return [_neighbours(checker, rows, allowed_for), _trend(checker, rows)]


def checks_in_time(checker: Checker, rows: pd.DataFrame, allowed_for: bool) -> list[Check]:
    """Check each gauge for a memory in what the error model has left of its residuals."""
    checks = []
    for gauge, record in rows[["gauge", "time", "innovation", "difference_in_sigmas"]].groupby("gauge", sort=False):
        is_whitened = record["innovation"].notna().any()
        left = record.sort_values("time", kind="stable")["innovation" if is_whitened else "difference_in_sigmas"]
        if left.std() > _FAINT:
            checks.append(_autocorrelation(checker.of_source(str(gauge)), left.dropna().to_numpy(), allowed_for))
    return checks


def _neighbours(checker: Checker, rows: pd.DataFrame, allowed_for: bool) -> Check:
    value = residuals.neighbour_correlation(rows[["x", "y"]].to_numpy(), rows["difference_in_sigmas"].to_numpy())
    advice = "Neighbouring residuals are alike, " + (
        "so look on the map of residuals for a missing roughness zone or a fault in the bed."
        if allowed_for
        else "so the intervals may be too narrow: use `error_model: correlated`."
    )
    # Most points are their neighbour's neighbour, so n points give about n / 1.6 independent pairs.
    chance = min(ONE_WAY_CHANCE * math.sqrt(1.6 / len(rows)), 1)
    good = "Neighbouring residuals are no more alike than others."
    return _judged(checker, "spatial_pattern", "correlation of neighbours", value, chance, advice, good)


def _trend(checker: Checker, rows: pd.DataFrame) -> Check:
    along = rows["km"].fillna(0).to_numpy()  # a survey at one place has no kilometres
    unit = QUANTITIES[checker.quantity].unit
    value, rise = residuals.trend(along, rows["difference"].to_numpy(), rows["error"].to_numpy())
    low, high = rows["id"].iloc[np.argsort(along * np.sign(rise), kind="stable")[[0, -1]]]
    advice = (
        f"The residuals have a trend along the river: the model's excess over the readings rises by "
        f"{number(abs(rise), digits=2)} {unit} from ID {low} to ID {high}. "
        "Check the outflow level, the discharge and the slope of the bed, or give that stretch a zone of its own."
    )
    chance = math.tanh(CHANCE / math.sqrt(len(rows) - 3)) if len(rows) > 4 else 1  # Fisher's transformation
    good = "The residuals have no trend along the river."
    return _judged(checker, "trend", "correlation with the chainage", abs(value), chance, advice, good)


def _autocorrelation(checker: Checker, left: np.ndarray, allowed_for: bool) -> Check:
    """Check the means of batches of `left`, in sigmas, at the length where they are furthest beyond chance."""

    def at(batch: int) -> tuple[float, float]:
        return residuals.autocorrelation(left, batch), min(CHANCE / math.sqrt(len(left) // batch), 1)

    def excess(found: tuple[float, float]) -> float:
        return found[0] / max(found[1], _NOTABLE)

    levels = int(math.log(max(len(left) / _BATCHES, 1), _BATCH_RATIO)) + 1
    value, chance = max((at(_BATCH_RATIO**level) for level in range(levels)), key=excess)
    advice = "Successive residuals are alike, " + (
        "more than the error model allows for, so the intervals may be too narrow: "
        "look in the hydrograph for a drift, a step or a wave that the model lacks."
        if allowed_for
        else "so the intervals may be far too narrow: use `error_model: correlated`."
    )
    good = "No memory is left in the residuals."
    return _judged(checker, "autocorrelation", "autocorrelation that is left", value, chance, advice, good)


def _judged(checker: Checker, name: str, label: str, value: float, chance: float, advice: str, good: str) -> Check:
    """Check a correlation against the one that `chance` reaches. With few points it warns or is untested."""
    threshold = math.ceil(100 * max(chance, _NOTABLE) - 1e-9) / 100
    if threshold >= 1 or (threshold > _BLUNT and not value > threshold):
        return checker.untested(name, label, threshold, "There are too few points to judge this by.")
    return checker.at_most(name, label, value, threshold, advice, good=good)
