"""The words of all verdicts. The first sheet, the tables, the terminal and the plugin show the same ones."""

from typing import NamedTuple

from axqua.core.situations import is_own_factor
from axqua.inference.analysis.verdicts import NARROWED, WIDE
from axqua.report.cells import Judged
from axqua.results.calibration import CalibrationResult
from axqua.results.result import Verdict


class Finding(NamedTuple):
    """What the measurements say of a parameter."""

    words: str
    level: Verdict = "warn"
    limit: str = ""  # its sentence among the limits on the first sheet, in which {} stands for the parameters


_UNDETERMINED = "The measurements do not determine {}. Results that depend on that stay uncertain."
_NARROWED = "The measurements have only narrowed {}: much of the range that was allowed still fits."
_NO_EFFECT = "No modelled value changes with {}, so the calibration says nothing about that."
_AT_LIMIT = "The limits that were set hold back {}. That may hide another fault of the model."
_LEANING = "The measurements narrow {} only a little, towards one of the limits that were set."
_BEYOND_ERROR = "The measurements press the {} beyond its stated error. Check the gauging and the model."


def finding(summary: CalibrationResult, parameter: str) -> Finding:
    """From the parameter's `verdict` in the JSON, and the width of its interval."""
    estimate = summary.parameters[parameter]
    width = estimate.width_ratio or 0
    if is_own_factor(parameter) and estimate.is_at_limit:
        return Finding("beyond its stated error", limit=_BEYOND_ERROR)
    if is_own_factor(parameter):  # on an uncertain discharge, which the measurements need not determine
        return Finding("within its stated error", "pass")
    if estimate.verdict == "identified" and width >= NARROWED:
        return Finding("only narrowed", "untested", _NARROWED)
    if estimate.verdict == "identified":
        return Finding("determined together" if parameter in summary.only_in_combination else "determined", "pass")
    if estimate.verdict == "no_effect":
        return Finding("has no effect", limit=_NO_EFFECT)
    if estimate.verdict == "unconstrained" or width > WIDE:
        return Finding("not determined", limit=_UNDETERMINED)
    side = "lower" if estimate.verdict == "at_lower_limit" else "upper"
    if width >= NARROWED:
        return Finding(f"leans to its {side} limit", limit=_LEANING)
    return Finding(f"at its {side} limit", limit=_AT_LIMIT)


def parameter_verdict(summary: CalibrationResult, parameter: str) -> Judged:
    found = finding(summary, parameter)
    if max(mode.low95[parameter] for mode in summary.modes) > min(mode.high95[parameter] for mode in summary.modes):
        return Judged(f"{found.words} (separate modes)", "warn")
    return Judged(found.words, found.level)


def tolerance_verdict(accepted: bool | None) -> str:
    """Empty without a tolerance."""
    if accepted is None:
        return ""
    return Judged("met", "pass") if accepted else Judged("missed", "warn")


def tolerance_sentence(accepted: bool) -> str:
    return f"The calibrated model {'meets' if accepted else 'misses'} the tolerance."
