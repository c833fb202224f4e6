"""Numbers, sentences and tables as the terminal and the page both show them, from the JSON of a result."""

import math
from collections.abc import Mapping
from typing import Any

from axqua.quantities import QUANTITIES
from axqua.reading.table import listed as listed
from axqua.situations import slug

Document = Mapping[str, Any]

TOPICS = {
    "learning": "Did the learning converge?",
    "parameters": "Are the parameters identified?",
    "targets": "Does the model reproduce the targets?",
    "validation": "Does it reproduce independent data?",
}
_UNKNOWN = "n/a"


def number(value: float | None, resolution: float | None = None, digits: int = 3) -> str:
    """`value` with so many significant digits, or more where that shows a `resolution` to two."""
    if value is None or not math.isfinite(value):
        return _UNKNOWN
    if isinstance(value, int) or value == 0:
        return f"{value:.0f}"
    magnitude = int(f"{value:.{digits - 1}e}".partition("e")[2])  # once rounded
    if resolution:
        digits = min(9, max(digits, 2 + magnitude - math.floor(math.log10(resolution))))
    return f"{value:.{max(0, digits - 1 - magnitude)}f}" if -4 <= magnitude < 7 else f"{value:.{digits - 1}e}"


def percent(share: float | None) -> str:
    return _UNKNOWN if share is None else f"{100 * share:.0f} %" if abs(share) >= 0.095 else f"{100 * share:z.1f} %"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def column(quantity: str, part: str) -> str:
    """Such as `water_depth_modelled`."""
    return f"{slug(quantity).replace('-', '_')}_{part}"


def comparison(check: Document) -> str:
    return f"{number(check['value'])} ({check['bound']} {check['threshold']:.3g})"


def headline(summary: Document) -> str:
    runs = counted(summary["runs"], "run")
    if summary["failed_runs"]:
        runs += f", of which {summary['failed_runs']} failed"
    if summary["stopped"] == "converged":
        return f"The calibration converged after {runs}."
    settled = any(check["name"] == "convergence" and check["verdict"] == "pass" for check in summary["checks"])
    ending = "More runs would hardly change the posterior." if settled else "It had not converged."
    return f"The calibration stopped at max_runs, after {runs}. {ending}"


def parameter_table(summary: Document) -> list[list[str]]:
    rows = [["parameter", "best", "unit", "95 % interval", "limits", "verdict"]]
    combined = {name for combination in summary["combinations"] for name in combination["parameters"]}
    for name, p in summary["parameters"].items():
        best, low, high = (number(p[key], p["high95"] - p["low95"]) for key in ("best", "low95", "high95"))
        verdict = p["verdict"] + (" (only in combination)" if name in combined else "")
        modes = summary["modes"]
        if max(mode["low95"][name] for mode in modes) > min(mode["high95"][name] for mode in modes):
            verdict += " (separate modes)"
        rows.append([name, best, p["unit"] or "", f"{low} to {high}", f"{p['min']:.9g} to {p['max']:.9g}", verdict])
    return rows


def fit_table(fit: Mapping[str, Document]) -> list[list[str]]:
    rows = [["quantity", "points", "bias", "relative", "RMSE", "MAE", "correlation", "within 1σ", "within 2σ"]]
    for name, q in fit.items():
        quantity = QUANTITIES[name]
        relative = percent(q["relative_bias"]) if quantity.has_relative_error else _UNKNOWN
        sizes = number(q["bias"], digits=2), relative, number(q["rmse"], digits=2), number(q["mae"], digits=2)
        correlation = _UNKNOWN if q["correlation"] is None else f"{q['correlation']:.3f}"
        shares = percent(q["within_error"]), percent(q["within_two_errors"])
        rows.append([f"{quantity.label} ({quantity.unit})", str(q["n"]), *sizes, correlation, *shares])
    if any("within_band" in q for q in fit.values()):
        shares_inside = ["within band", *(percent(q.get("within_band")) for q in fit.values())]
        return [[*row, share] for row, share in zip(rows, shares_inside, strict=True)]
    return rows


def mode_table(summary: Document) -> list[list[str]]:
    """The median of each parameter in each mode."""
    modes = summary["modes"]
    rows = [["parameter", *(f"mode {n} ({percent(mode['weight'])})" for n, mode in enumerate(modes, 1))]]
    for name, p in summary["parameters"].items():
        rows.append([name, *(number(mode["median"][name], p["high95"] - p["low95"]) for mode in modes)])
    return rows


def discrepancy_table(summary: Document) -> list[list[str]]:
    rows = [["model error in", "probability", "size", "range", "points", "effective points"]]
    for d in summary["discrepancy"]:
        quantity = QUANTITIES[d["quantity"]]
        extent = f"{number(d['size'], digits=2)} {quantity.unit}", f"{number(d['range'], digits=2)} m"
        points = str(d["points"]), number(d["effective_points"], digits=2)
        rows.append([f"{quantity.label}, {d['situation']}", percent(1 - d["probability_none"]), *extent, *points])
    return rows


def least_squares_table(summary: Document) -> list[list[str]]:
    rows = [["parameter", "estimate", "standard deviation", "composite sensitivity", "most correlated with"]]
    for name, p in summary["least_squares"]["parameters"].items():
        others = {other: r for other, r in summary["least_squares"]["correlations"][name].items() if other != name}
        partner = max(others, key=lambda other: abs(others[other]), default=None)
        unit = summary["parameters"][name]["unit"]
        rows.append(
            [
                f"{name} ({unit})" if unit else name,
                number(p["estimate"], p["sd"]),
                "wider than the limits" if p["sd"] is None else number(p["sd"], digits=2),
                number(p["composite_sensitivity"], digits=2),
                f"{partner} ({others[partner]:+.2f})" if partner else "",
            ]
        )
    return rows
