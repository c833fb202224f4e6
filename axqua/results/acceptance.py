"""The fit against the user's tolerances. Each source is judged by itself, so that a long record outvotes no other."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from axqua.core.quantities import QUANTITIES
from axqua.core.text import number, percent
from axqua.results.checks import Checker
from axqua.results.fit import ACCEPTED, Acceptance, Fit, Peak
from axqua.results.gauges import peak_of, records
from axqua.results.result import Check, Verdict

ACCEPTANCE = "acceptance"  # the name of all checks of a tolerance


def tolerance_text(quantity: str, tolerance: float | str) -> str:
    """Such as "±0.15 m" or "±10 %"."""
    if isinstance(tolerance, str):
        return f"±{tolerance.rstrip('%')} %"
    return f"±{tolerance:g} {QUANTITIES[quantity].unit}"


def with_tolerances(table: pd.DataFrame, of_source: Callable[[str], Acceptance]) -> pd.DataFrame:
    """The residuals with the column `tolerance`, in the quantity's unit. A share is taken of the measured value."""
    size = table["measured"].abs().to_numpy()
    allowed = np.full(len(table), np.nan)
    for (source, quantity), rows in table.groupby(["source", "quantity"], sort=False).indices.items():
        stated = of_source(source).get(quantity, np.nan)
        allowed[rows] = size[rows] * float(stated.rstrip("%")) / 100 if isinstance(stated, str) else stated
    return table.assign(tolerance=allowed)


def judged(
    fits: Mapping[str, Fit], rows: pd.DataFrame, tolerances: Acceptance, can_pass: bool = True
) -> dict[str, Fit]:
    """The `fits` of one source by quantity, with their verdicts. `rows` are its residuals, blunders included.

    Unless it `can_pass`, a source that meets its tolerance gets no verdict.
    """
    found = dict(fits)
    for quantity, fit in fits.items():
        if fit.within_acceptance is None:
            continue
        peak = _worst_peak(rows[rows["quantity"] == quantity])
        accepted = fit.within_acceptance >= ACCEPTED and (peak is None or peak.is_within)
        verdict = None if accepted and not can_pass else accepted
        found[quantity] = fit.model_copy(update={"tolerance": tolerances[quantity], "peak": peak, "accepted": verdict})
    return found


def acceptance_checks(checker: Checker, fit: Fit) -> list[Check]:
    """The checks of one quantity of one source: the share within the tolerance, and the peak of its worst gauge."""
    if fit.tolerance is None or fit.within_acceptance is None:
        return []
    label = f"share within {tolerance_text(checker.quantity, fit.tolerance)}"
    verdict: Verdict = "pass" if fit.within_acceptance >= ACCEPTED else "warn"
    advice = "Enough readings meet the tolerance." if verdict == "pass" else _missed(fit, fit.within_acceptance)
    checks = [checker.check(ACCEPTANCE, label, fit.within_acceptance, "at least", ACCEPTED, verdict, advice)]
    if fit.peak:
        checks.append(_peak_check(checker, fit.peak))
    return checks


def _worst_peak(rows: pd.DataFrame) -> Peak | None:
    """Of the gauges among these residuals, the peak that exceeds its tolerance most, or comes nearest to it."""
    peaks = []
    numbers = rows.filter(["measured", "modelled", "tolerance", "blunder_probability"])
    for gauge, positions in records(rows).items():
        record = numbers.iloc[positions]
        highest = record.iloc[peak_of(record)]
        error = record["modelled"].max() - highest["measured"]
        peaks.append(Peak(gauge=gauge, error=error, tolerance=highest["tolerance"]))
    return max(peaks, key=lambda peak: abs(peak.error) - peak.tolerance, default=None)


def _peak_check(checker: Checker, peak: Peak) -> Check:
    unit = QUANTITIES[checker.quantity].unit
    verdict: Verdict = "pass" if peak.is_within else "warn"
    advice = "The peak meets the tolerance."
    if not peak.is_within:
        miss = f"{number(abs(peak.error), digits=2)} {unit} too {'high' if peak.error > 0 else 'low'}"
        advice = f"The model peaks {miss} at {peak.gauge}: check the inflow's peak and the gauge's highest readings."
    label = f"error at the peak, in {unit}"
    return checker.check(ACCEPTANCE, label, abs(peak.error), "at most", peak.tolerance, verdict, advice)


def _missed(fit: Fit, within: float) -> str:
    outside = round(fit.n * (1 - within))
    advice = f"The model misses the tolerance at {outside:,} of {fit.n:,} readings: see the worst points."
    if fit.n_blunders and fit.without_blunders and fit.without_blunders.n:
        advice += f" Without the blunders, {percent(fit.without_blunders.within_acceptance)} lie within it."
    return advice
