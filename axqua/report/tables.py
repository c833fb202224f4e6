"""Numbers, sentences and tables as the terminal and the page both show them, from a result."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PureWindowsPath
from string import ascii_uppercase

from axqua.core.quantities import QUANTITIES, quantity_label
from axqua.core.situations import is_own_factor
from axqua.core.text import counted, number, percent
from axqua.report.cells import (
    HECTARE,
    Rows,
    amount,
    beside,
    chainages,
    count,
    duration,
    filled,
    fixed,
    measure,
    share,
    shown,
    span,
    stated,
)
from axqua.report.verdicts import parameter_verdict, tolerance_verdict
from axqua.results.acceptance import tolerance_text
from axqua.results.calibration import CalibrationResult, ParameterEstimate
from axqua.results.checks import joint_verdict
from axqua.results.comparison import Reading
from axqua.results.extent import ExtentFit
from axqua.results.fit import Fit
from axqua.results.gauges import GaugeFit
from axqua.results.result import Check
from axqua.results.validation import ValidationResult

TOPICS = {
    "learning": "Did the learning converge?",
    "parameters": "Are the parameters determined?",
    "targets": "Does the model reproduce the targets?",
    "validation": "Does it reproduce independent data?",
}
TOLERANCE_HEADERS = ("tolerance", "within it", "peak error", "verdict")
_SUSPECT = 0.05  # a smaller probability, of a blunder or of a shared error, is not worth a cell
_MANY = 8  # checks of one kind


def against_threshold(check: Check) -> str:
    """Such as "0.12 (at most 0.3)"."""
    return f"{number(check.value)} ({check.bound} {check.threshold:.3g})"


def condensed(checks: Sequence[Check]) -> list[Check]:
    """The checks, but of one that is made for many subjects only the worst with each verdict."""
    uses = Counter((one.topic, one.name) for one in checks)
    groups: dict[object, list[Check]] = {}
    for place, one in enumerate(checks):
        is_many = uses[one.topic, one.name] > _MANY
        groups.setdefault((one.topic, one.name, one.bound, one.verdict) if is_many else place, []).append(one)
    return [group[0] if len(group) == 1 else _worst_of(group) for group in groups.values()]


def _worst_of(checks: Sequence[Check]) -> Check:
    worst = (max if checks[0].bound == "at most" else min)(checks, key=lambda one: (one.value or 0) - one.threshold)
    subject = f"{worst.subject} (the worst of {len(checks)} like it)"
    advice = worst.advice if worst.verdict == "pass" else f"{worst.advice} `results.xlsx` lists each of them."
    return worst.model_copy(update={"subject": subject, "advice": advice})


def check_table(checks: Sequence[Check]) -> Rows:
    rows = [["topic", "subject", "check", "value", "bound", "threshold", "verdict", "advice"]]
    for c in checks:
        rows.append([c.topic, c.subject, c.label, shown(c.value), c.bound, stated(c.threshold), c.verdict, c.advice])
    return rows


def headline(summary: CalibrationResult) -> str:
    runs = counted(summary.runs, "run")
    if summary.failed_runs:
        runs += f", of which {summary.failed_runs} failed"
    if summary.stopped == "converged":
        return f"The calibration converged after {runs}."
    settled = joint_verdict(summary.checks, "convergence") == "pass"
    ending = "More runs would hardly change the posterior." if settled else "It had not converged."
    return f"The calibration stopped at max_runs, after {runs}. {ending}"


def parameter_table(summary: CalibrationResult) -> Rows:
    """A row for each parameter. The columns `zone` and `built` stand only where one of them has something there."""
    rows = [["parameter", "zone", "best", "unit", "95 % interval", "limits", "built", "verdict"]]
    for name, p in summary.parameters.items():
        best, interval = estimate_cells(p)
        limits = span(shown(p.min), shown(p.max)) if is_own_factor(name) else span(stated(p.min), stated(p.max))
        verdict = parameter_verdict(summary, name)
        rows.append([name, p.zone_name or "", best, p.unit or "", interval, limits, stated(p.built), verdict])
    return filled(rows, "zone", "built")


def estimate_cells(estimate: ParameterEstimate) -> tuple[str, str]:
    """The best value and the interval, with the digits that the interval's width deserves."""
    width = estimate.high95 - estimate.low95
    return shown(estimate.best, width), span(shown(estimate.low95, width), shown(estimate.high95, width))


def comparison_tables(result: CalibrationResult | ValidationResult) -> dict[str, Rows]:
    """The statistics that a calibration and a validation both have, by title."""
    return {
        "Fit": fit_table(result.fit),
        "Sources": source_table(result.fit_by_source),
        "Gauges": gauge_table(result.gauges),
        "Flood extent": extent_table(result.extents),
    }


def fit_table(fit: Mapping[str, Fit]) -> Rows:
    """A row for each quantity. One that has blunders gets a second row without them."""
    header = ["quantity", "points", "bias", "relative", "RMSE", "MAE", "correlation", "within 1σ", "within 2σ"]
    rows = [[*header, "within band", "within tolerance"]]
    for name, found in fit.items():
        rows.append([quantity_label(name), *_fit_cells(name, found)])
        if found.without_blunders and found.n_blunders:
            rows.append(["  without blunders", *_fit_cells(name, found.without_blunders)])
    return filled(rows, "relative", "within band", "within tolerance")


def _fit_cells(quantity: str, q: Fit) -> list[str]:
    relative = share(q.relative_bias if QUANTITIES[quantity].has_relative_error else None)
    sizes = beside(q.bias, q.rmse), relative, shown(q.rmse, digits=2), shown(q.mae, digits=2)
    shares = map(share, (q.within_error, q.within_two_errors, q.within_band, q.within_acceptance))
    return [count(q.n), *sizes, fixed(q.correlation, 3), *shares]


def before_table(summary: CalibrationResult) -> Rows:
    """The fit of the built model beside that of the calibrated one."""
    statistics = ("bias", "RMSE", "within tolerance")
    rows = [["quantity", *(f"{statistic}, {model}" for statistic in statistics for model in ("built", "calibrated"))]]
    for name, before in summary.before.fit.items() if summary.before else ():
        both = before, summary.fit[name]
        sizes = [*(beside(fit.bias, fit.rmse) for fit in both), *(shown(fit.rmse, digits=2) for fit in both)]
        rows.append([quantity_label(name), *sizes, *(share(fit.within_acceptance) for fit in both)])
    return filled(rows, *rows[0][-2:])


def source_table(fit_by_source: Mapping[str, Mapping[str, Fit]]) -> Rows:
    """A row for each source and quantity. A single source without a tolerance has none, since the fit says it all."""
    rows = [["source", "quantity", "readings", "bias", "RMSE", *TOLERANCE_HEADERS]]
    for source, fits in fit_by_source.items():
        for name, fit in fits.items():
            if fit.tolerance or len(fit_by_source) > 1:
                sizes = beside(fit.bias, fit.rmse), shown(fit.rmse, digits=2)
                rows.append([source, quantity_label(name), count(fit.n), *sizes, *tolerance_cells(name, fit)])
    return filled(rows, *TOLERANCE_HEADERS)


def tolerance_cells(quantity: str, fit: Fit) -> list[str]:
    """The cells under the `TOLERANCE_HEADERS`."""
    return [
        tolerance_text(quantity, fit.tolerance) if fit.tolerance else "",
        "" if fit.within_acceptance is None else share(fit.within_acceptance),
        beside(fit.peak.error, fit.rmse) if fit.peak else "",
        tolerance_verdict(fit.accepted),
    ]


def gauge_table(gauges: Mapping[str, GaugeFit]) -> Rows:
    with_spike = "peak error, if a spike is real"
    rows = [["gauge", "quantity", "readings", "bias", "RMSE", "NSE", "KGE", "peak error", "peak late by", with_spike]]
    for name, g in gauges.items():
        sizes = beside(g.bias, g.rmse), shown(g.rmse, digits=2)
        scores = fixed(g.nse, 2), fixed(g.kge, 2)
        peak = beside(g.peak_error, g.rmse), duration(g.peak_time_error), beside(g.peak_error_with_spike, g.rmse)
        rows.append([name, quantity_label(g.quantity), count(g.n), *sizes, *scores, *peak])
    return filled(rows, with_spike)


def extent_table(extents: Mapping[str, ExtentFit]) -> Rows:
    kinds = "flooded in both", "only modelled", "only observed"
    rows = [["flood extent", "critical success index", *(f"{kind} (ha)" for kind in kinds)]]
    for name, e in extents.items():
        areas = (amount(area, HECTARE) for area in (e.both, e.only_modelled, e.only_observed))
        rows.append([name, fixed(e.critical_success_index, 2), *areas])
    return rows


def file_names(files: Iterable[str]) -> dict[str, str]:
    """Each file once, without its folder, unless two would then read the same."""
    names = {file: PureWindowsPath(file).name for file in files}
    return names if len(set(names.values())) == len(names) else {file: file for file in names}


def reading_table(readings: Sequence[Reading]) -> Rows:
    """A row for each reading. A column stands only where a reading has something to say in it."""
    header = ["ID", "situation", "file", "row", "km", "time", "quantity", "measured", "modelled", "difference", "in σ"]
    rows = [[*header, "tolerance", "blunder"]]
    several = len({one.situation for one in readings}) > 1
    files = file_names(one.file for one in readings)
    for r, km in zip(readings, chainages([one.km for one in readings]), strict=True):
        where = [r.gauge or r.id, r.situation if several else "", files[r.file], count(r.row) if r.row else ""]
        where += [km, "" if r.time is None else duration(r.time)]
        values: list[str] = [shown(value, abs(r.difference)) for value in (r.measured, r.modelled)]
        values += [shown(r.difference, digits=2), fixed(r.difference_in_sigmas, 1) if r.accepted is None else ""]
        blunder = share(r.blunder_probability) if (r.blunder_probability or 0) > _SUSPECT else ""
        rows.append([*where, quantity_label(r.quantity), *values, tolerance_verdict(r.accepted), blunder])
    return filled(rows, "situation", "file", "row", "km", "time", "in σ", "tolerance", "blunder")


def suggestion_table(summary: CalibrationResult) -> Rows:
    rows = [["place", "km", "x", "y", "measure the", "tells most about", "narrows its interval by"]]
    kilometres = chainages([one.km for one in summary.suggestions])
    for letter, km, s in zip(ascii_uppercase, kilometres, summary.suggestions, strict=False):
        place = letter, km, fixed(s.x, 0), fixed(s.y, 0)
        rows.append([*place, QUANTITIES[s.quantity].label, s.parameter, share(s.narrowing)])
    return filled(rows, "km")


def failure_table(summary: CalibrationResult) -> Rows:
    rows = [["run", "situation", "reason", "log", *summary.parameters]]
    for one in summary.failures:
        values = (shown(one.parameters.get(name)) for name in summary.parameters)
        rows.append([count(one.run), one.situation, one.reason, one.log, *values])
    return rows


def priors(summary: CalibrationResult) -> dict[str, list[str]]:
    """The parameters that have each prior."""
    names: dict[str, list[str]] = {}
    for name, p in summary.parameters.items():
        moments = f" (mean {p.prior_mean:g}, sd {p.prior_sd:g})" if p.prior_sd else ""
        names.setdefault(p.prior + moments, []).append(name)
    return names


def mode_table(summary: CalibrationResult) -> Rows:
    """The median of each parameter in each mode; no rows where there is only one."""
    modes = summary.modes
    if len(modes) < 2:
        return []
    rows = [["parameter", *(f"mode {n} ({percent(mode.weight)})" for n, mode in enumerate(modes, 1))]]
    for name, p in summary.parameters.items():
        rows.append([name, *(shown(mode.median[name], p.high95 - p.low95) for mode in modes)])
    return rows


def discrepancy_table(summary: CalibrationResult) -> Rows:
    optional = "size", "in the residuals", "range", "memory"
    rows = [["shared error in", "probability", *optional, "points", "effective points", "errors over stated"]]
    for d in summary.discrepancy:
        quantity = QUANTITIES[d.quantity]
        name = f"{quantity.label}{' at gauges' if d.over_time else ''}, {d.situation}"
        size = measure(d.size, quantity.unit)
        reach = ["", duration(d.memory)] if d.over_time else [measure(d.range, "m"), ""]
        misfit = "" if d.misfit is None else measure(d.misfit, quantity.unit)
        shape = [size, misfit, *reach] if 1 - d.probability_none > _SUSPECT else [""] * 4
        points = count(d.points), shown(d.effective_points, digits=2)
        rows.append([name, share(1 - d.probability_none), *shape, *points, fixed(d.scale, 1)])
    return filled(rows, *optional)


def least_squares_table(summary: CalibrationResult, most: int | None = None) -> Rows:
    """A row for each parameter, or for the `most` that act most strongly."""
    estimates = summary.least_squares.parameters
    strongest = sorted(estimates, key=lambda name: -(estimates[name].composite_sensitivity or 0))[:most]
    rows = [["parameter", "estimate", "standard deviation", "composite sensitivity", "most correlated with"]]
    for name, p in ((name, p) for name, p in estimates.items() if name in strongest):
        others = {other: r for other, r in summary.least_squares.correlations[name].items() if other != name}
        partner = max(others, key=lambda other: abs(others[other] or 0), default=None)
        unit = summary.parameters[name].unit
        label = f"{name} ({unit})" if unit else name
        sd = "wider than the limits" if p.sd is None else shown(p.sd, digits=2)
        correlated = f"{partner} ({others[partner]:+.2f})" if partner else ""
        rows.append([label, shown(p.estimate, p.sd), sd, shown(p.composite_sensitivity, digits=2), correlated])
    return rows
