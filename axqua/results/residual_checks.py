"""Does the model reproduce what was measured? The checks of the residuals."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from axqua.core.quantities import QUANTITIES
from axqua.core.targets import rms
from axqua.core.text import listed, number
from axqua.inference.error_model.findings import BLUNDER, ErrorFindings
from axqua.inference.error_model.observations import Observations
from axqua.results.checks import Checker
from axqua.results.fit import Fit
from axqua.results.gauges import in_record
from axqua.results.pattern_checks import CHANCE, ONE_WAY_CHANCE, checks_in_space, checks_in_time
from axqua.results.result import Check

CARRIES_OVER = 1.5  # a validation's RMS may be so many times the calibration's, which had the advantage of the fit
_JUDGED_BY_OTHERS = 5  # fewer points show neither an outlier nor the size of their errors
UNDERSTATED = 1.3  # errors that are at most so many times as large as stated count as well stated
_OVERSTATED = 0.5  # an RMS in sigmas that ten readings with well stated errors fall below once in a hundred times
_NOTABLE_BIAS = 0.5  # sigmas; a smaller bias adds less than an eighth to the RMS


def target_checks(table: pd.DataFrame, correlated: bool, errors: ErrorFindings | None = None) -> list[Check]:
    """The checks of each quantity in each situation of a calibration's residuals.

    `correlated` says whether the intervals allow for correlated errors. The rows of `table` that are `fitted` must be
    the targets of `errors`, in their order.
    """
    checks = []
    alone = table["situation"].nunique() == 1
    for (situation, quantity), rows in _with_findings(table, errors).groupby(["situation", "quantity"], sort=False):
        fitted = bool(rows["fitted"].any())
        checker = Checker.of_targets("targets", str(quantity), str(situation), fitted=fitted, alone=alone)
        has_error_model = rows["scale"].notna().any()
        sound = rows[~rows["left_out"]]
        scope = ", without the blunders" if len(sound) < len(rows) else ""
        sources = sound["difference_in_sigmas"].groupby(sound["source"], sort=False)
        apart = [_size(checker.of_source(str(name)), own, scope, len(sources)) for name, own in sources]
        checks += [_unless_outvoted(_size(checker, sound["difference_in_sigmas"], scope), apart)]
        checks += [_bias(checker, sound, scope)]
        if has_error_model:
            checks.append(_understated(checker, sound))
        is_reading = in_record(sound)
        checks += checks_in_space(checker, sound[~is_reading], allowed_for=correlated or not fitted)
        if fitted:
            checks += checks_in_time(checker, sound[is_reading], allowed_for=correlated)
        checks.append(_outliers(checker, rows, has_error_model))
    return checks


def validation_checks(
    name: str, fit: Mapping[str, Fit], calibrated: Mapping[str, Fit], by_source: Mapping[str, Mapping[str, Fit]]
) -> list[Check]:
    """The residuals of a validation against those of the calibration, or the stated errors where those are larger.

    The calibration's blunders do not count, since a single one would let any validation pass.
    """
    checks = []
    for quantity, found in fit.items():
        of_calibration = calibrated.get(quantity, Fit(n=0))
        reference = max(1.0, (of_calibration.without_blunders or of_calibration).rms_in_sigmas or 0)
        checker = Checker.of_targets("validation", quantity, name)
        sources = {source: fits[quantity] for source, fits in by_source.items() if quantity in fits}
        apart = [_carries_over(checker.of_source(key), own, reference, len(sources)) for key, own in sources.items()]
        checks.append(_unless_outvoted(_carries_over(checker, found, reference), apart))
    return checks


def _carries_over(checker: Checker, fit: Fit, reference: float, sources: int = 1) -> Check:
    against = "the calibration's residuals" if reference > 1 else "the stated errors"
    advice = (
        f"The residuals exceed {against}, so the values do not carry over to this situation: "
        "check its boundary values, or add it to `calibration.discharges` and validate on another survey."
    )
    good = f"The residuals of this survey are of the size of {against}."
    value = (fit.rms_in_sigmas or 0) / reference
    threshold = _rms_threshold(CARRIES_OVER, fit.n, sources)
    return checker.at_most("independent_data", f"RMS over {against}", value, threshold, advice, good=good)


def _unless_outvoted(together: Check, apart: Sequence[Check]) -> Check:
    """The check of all sources `together`. If that passes only because of the others, that of the worst source."""
    warnings = [check for check in apart if check.verdict == "warn"]
    if together.verdict == "warn" or not warnings:
        return together
    return max(warnings, key=lambda check: (check.value or 0) / check.threshold)


def _with_findings(table: pd.DataFrame, errors: ErrorFindings | None) -> pd.DataFrame:
    """The table with the error model's `scale` and `innovation`, or NaN, and the blunders that it has `left_out`."""
    scale, innovation, probability = np.full((3, len(table)), np.nan)
    if errors and errors.scale is not None:
        fitted = table["fitted"].to_numpy(bool)
        scale[fitted] = errors.scale
        innovation[fitted] = errors.innovation
        probability[fitted] = errors.blunder_probability
    return table.assign(scale=scale, innovation=innovation, left_out=probability > BLUNDER)


def _rms_threshold(least: float, count: int, sources: int) -> float:
    """`least`, or the RMS of `count` standard normal residuals that one of so many `sources` exceeds once in 100."""
    chance = math.sqrt(ONE_WAY_CHANCE**2 + 2 * math.log(sources))  # the normal tail falls as exp(-z^2 / 2)
    return round(max(least, 1 + chance / math.sqrt(2 * count)), 2)


def _size(checker: Checker, in_sigmas: pd.Series, scope: str, sources: int = 1) -> Check:
    value = rms(in_sigmas.to_numpy())
    good = "The residuals are of the size of the stated errors."
    if value < _OVERSTATED and len(in_sigmas) >= 10:
        good = "The residuals are far smaller than the stated errors, so smaller errors would narrow the intervals."
    advice = "The residuals exceed the stated errors: check the boundary values, the bed and the errors themselves."
    threshold = _rms_threshold(UNDERSTATED, len(in_sigmas), sources)
    return checker.at_most("residual_size", f"RMS residual in σ{scope}", value, threshold, advice, good=good)


def _bias(checker: Checker, rows: pd.DataFrame, scope: str) -> Check:
    """Check the mean residual in sigmas. The advice names the plain mean of the tables, and the weighted one."""
    mean = float(rows["difference_in_sigmas"].mean())
    weighted = mean / float((1 / rows["error"]).mean())
    plain = _offset(float(rows["difference"].mean()), checker.quantity)
    found = f"The model is on average {plain}{scope}"
    if (by_weight := _offset(weighted, checker.quantity)) != plain:
        found += f", and {by_weight} where precise readings count more"
    advice = f"{found}: check the discharge, the outflow level and the survey's datum."
    threshold = round(max(_NOTABLE_BIAS, CHANCE / math.sqrt(len(rows))), 2)
    good = "The bias is small beside the stated errors, or within chance."
    return checker.at_most("bias", f"mean residual in σ{scope}", abs(mean), threshold, advice, good=good)


def _offset(difference: float, quantity: str) -> str:
    return f"{number(abs(difference), digits=2)} {QUANTITIES[quantity].unit} too {'high' if difference > 0 else 'low'}"


def _understated(checker: Checker, rows: pd.DataFrame) -> Check:
    """Check the scatter of single readings, which the error model tells from what neighbours have in common."""
    label = "independent errors over stated ones"
    scale = float(rows["scale"].max())
    if len(rows) < _JUDGED_BY_OTHERS and scale <= UNDERSTATED:
        return checker.untested("understated_errors", label, UNDERSTATED, "Too few readings show their own scatter.")
    advice = (
        f"The errors are understated: the readings scatter about {number(scale, digits=2)} times as much as stated. "
        "The intervals allow for that. The cause is the instrument, or detail that the model does not resolve."
    )
    good = "The readings scatter no more than stated."
    return checker.at_most("understated_errors", label, scale, UNDERSTATED, advice, good=good)


def _outliers(checker: Checker, rows: pd.DataFrame, has_error_model: bool) -> Check:
    """Check the number of blunders. Where the calibration sought none, the same test is made now."""
    if len(rows) < _JUDGED_BY_OTHERS and not rows["left_out"].any():
        return checker.untested("outliers", "outliers", 0, "There are too few readings for one to stand out.")
    found = rows[rows["left_out"] if has_error_model else _blunder_probability(rows) > BLUNDER]
    found = found.sort_values("difference_in_sigmas", key=np.abs, ascending=False, kind="stable")
    places = zip(found["id"], found["file"], found["row"], strict=True)
    names = dict.fromkeys(f"{name} ({file}, row {row})" if file and row else str(name) for name, file, row in places)
    advice = f"Check the reading, the position and the model's bed at ID {listed(list(names))}."
    if has_error_model:
        advice = f"The fit leaves out blunders. {advice}"
    return checker.at_most("outliers", "outliers", len(found), 0, advice, good="No point stands out.")


def _blunder_probability(rows: pd.DataFrame) -> np.ndarray:
    """Each row's chance of being a blunder. The rows are the residuals of one quantity in one situation."""
    from axqua.inference.error_model.blunders import blunders_against  # loads scipy, which showing results can spare

    observations = Observations(
        value=rows["measured"].to_numpy(),
        own_error=rows["error"].to_numpy(),
        relative_error=np.zeros(len(rows)),
        group=np.zeros(len(rows), int),
        xy=rows[["x", "y"]].to_numpy(),
        time=rows["time"].to_numpy(),
        series=np.where(in_record(rows), pd.factorize(rows["gauge"])[0], -1),
    )
    return blunders_against(observations, rows["modelled"].to_numpy())
