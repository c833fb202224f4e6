"""Does the model reproduce what was measured? Residuals, their statistics and their checks."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from axqua.inference.analysis import residuals
from axqua.quantities import QUANTITIES
from axqua.report.wording import counted, listed, number
from axqua.solvers.protocol import Sample
from axqua.workflows.assessment.checks import Check, Checker
from axqua.workflows.study import Survey

SMOKE_NOTE = "This is a smoke test: a few short runs that try the chain. Its values mean nothing."

_CHANCE = 2.6  # standard deviations that chance exceeds once in a hundred times
_PATTERN_POINTS = 8  # fewer show no pattern
_PATTERN_SIZE = 0.05  # sigmas; a smaller one is of no consequence


def sampled(survey: Survey, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """For each target row its modelled value, NaN outside the model, and whether its point is dry there."""
    compared = (survey.targets["inside"] & survey.targets["quantity"].isin(survey.quantities)).to_numpy()
    return np.where(compared, survey.modelled(sample.values), np.nan), sample.dry[survey.targets["point"].to_numpy()]


def residual_table(targets: pd.DataFrame, modelled: np.ndarray, **columns: Any) -> pd.DataFrame:
    """The rows of `targets` that have a modelled value, with the columns of `residuals.csv`."""
    difference = modelled - targets["value"].to_numpy()
    table = targets[["situation", "id", "x", "y", "z", "quantity", "value", "error"]].rename(
        columns={"value": "measured"}
    )
    table = table.astype({"situation": str, "quantity": str}).assign(
        modelled=modelled, difference=difference, difference_in_sigmas=difference / targets["error"], **columns
    )
    return table[np.isfinite(modelled)]


def fit_statistics(measured: ArrayLike, modelled: ArrayLike, error: ArrayLike) -> dict[str, float]:
    """The statistics of one quantity, as in `fit.<QUANTITY>`. Points without a modelled value are left out."""
    measured, modelled, error = (np.asarray(values, float) for values in (measured, modelled, error))
    known = np.isfinite(measured) & np.isfinite(modelled)
    return asdict(residuals.fit(measured[known], modelled[known], error[known]))


def fit_by_quantity(table: pd.DataFrame) -> dict[str, dict[str, float]]:
    groups = table.groupby("quantity", sort=False)
    return {str(name): fit_statistics(rows["measured"], rows["modelled"], rows["error"]) for name, rows in groups}


def dry_note(count: int) -> str:
    return (
        f"The model leaves {counted(count, 'measured point')} dry. "
        "A dry point stays in the statistics, with depth 0, speed 0 and the bed as its level."
    )


def target_checks(table: pd.DataFrame, correlated: bool) -> list[Check]:
    checks, several = [], table["situation"].nunique() > 1
    for (situation, quantity), rows in table.groupby(["situation", "quantity"], sort=False):
        fitted = bool(rows["fitted"].any())
        subject = [QUANTITIES[quantity].label, situation if several else "", "" if fitted else "not fitted"]
        checker = Checker("targets", ", ".join(filter(None, subject)))
        checks += [_size(checker, rows), _bias(checker, rows, QUANTITIES[quantity].unit)]
        if len(rows) >= _PATTERN_POINTS and rows["difference_in_sigmas"].std() > _PATTERN_SIZE:
            checks.append(_pattern(checker, rows, correlated or not fitted))
        checks.append(_outliers(checker, rows))
    return checks


def _chance_rms(count: int) -> float:
    """The RMS that so many standard normal residuals exceed about once in a hundred times."""
    return 1 + 2.3 / math.sqrt(2 * count)


def _size(checker: Checker, rows: pd.DataFrame) -> Check:
    value = residuals.rms(rows["difference_in_sigmas"].to_numpy())
    good = "The residuals are of the size of the stated errors."
    if value < 0.5 and len(rows) >= 10:
        good = "The residuals are far smaller than the stated errors, so smaller errors would narrow the intervals."
    advice = "The residuals exceed the stated errors: check the boundary values, the bed and the errors themselves."
    threshold = round(max(1.3, _chance_rms(len(rows))), 2)
    return checker.at_most("residual_size", "RMS residual in σ", value, threshold, advice, good=good)


def _bias(checker: Checker, rows: pd.DataFrame, unit: str) -> Check:
    mean = float(rows["difference_in_sigmas"].mean())
    # Weighted like the value that is judged, so that the two cannot differ in sign.
    amount = f"{number(abs(mean) / float((1 / rows['error']).mean()), digits=2)} {unit}"
    advice = (
        f"The model is on average {amount} too {'high' if mean > 0 else 'low'}: "
        "check the discharge, the outflow level and the survey's datum."
    )
    threshold = round(max(0.5, _CHANCE / math.sqrt(len(rows))), 2)
    return checker.at_most("bias", "mean residual in σ", abs(mean), threshold, advice, good="There is no notable bias.")


def _pattern(checker: Checker, rows: pd.DataFrame, allowed_for: bool) -> Check:
    value = residuals.neighbour_correlation(rows[["x", "y"]].to_numpy(), rows["difference_in_sigmas"].to_numpy())
    advice = "Neighbouring residuals are alike, " + (
        "so look on the map of residuals for a missing roughness zone or a fault in the bed."
        if allowed_for
        else "so the intervals may be too narrow: use `error_model: correlated`."
    )
    # Most points are their neighbour's neighbour, so n points give about n / 1.6 independent pairs.
    threshold = round(min(0.9, max(0.3, 2.3 * math.sqrt(1.6 / len(rows)))), 2)
    good = "The residuals show no spatial pattern."
    return checker.at_most("spatial_pattern", "correlation of neighbours", value, threshold, advice, good=good)


def _outliers(checker: Checker, rows: pd.DataFrame) -> Check:
    ids = [str(name) for name in rows["id"].iloc[residuals.outliers(rows["difference_in_sigmas"].to_numpy())]]
    advice = f"Check the reading, the position and the model's bed at ID {listed(list(dict.fromkeys(ids)))}."
    return checker.at_most("outliers", "outliers", len(ids), 0, advice, good="No point stands out.")


def validation_checks(name: str, fit: Mapping[str, Mapping], calibrated: Mapping[str, Mapping]) -> list[Check]:
    """The residuals of a validation against those of the calibration, or the stated errors where those are larger."""
    checks = []
    for quantity, statistics in fit.items():
        if not statistics["n"]:
            continue
        reference = max(1.0, calibrated.get(quantity, {}).get("rms_in_sigmas") or 0)
        against = "the calibration's residuals" if reference > 1 else "the stated errors"
        advice = (
            f"The residuals exceed {against}, so the values do not carry over to this situation: "
            "check its boundary values, or add it to `calibration.discharges` and validate on another survey."
        )
        good = f"The residuals of this survey are of the size of {against}."
        value, threshold = statistics["rms_in_sigmas"] / reference, round(max(1.5, _chance_rms(statistics["n"])), 2)
        checker = Checker("validation", f"{QUANTITIES[quantity].label}, {name}")
        checks.append(checker.at_most("independent_data", f"RMS over {against}", value, threshold, advice, good=good))
    return checks


def with_validations(checks: Sequence[Mapping[str, Any]], validations: Sequence[Mapping[str, Any]]) -> list[Any]:
    """A calibration's `checks`, with those on independent data taken anew from its `validations`."""
    advice = "Validate on another survey at another discharge: `calibration.validation`, then `--kind validation`."
    untested = Checker("validation").untested("independent_data", "RMS over the calibration's residuals", 1.5, advice)
    made = [check for validation in validations for check in validation["checks"]]
    return [check for check in checks if check["topic"] != "validation"] + (made or [asdict(untested)])
