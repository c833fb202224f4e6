"""The first sheet of the report, in a client's words: the basis, the verdict, the values, the fit and the limits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from axqua.core.quantities import LEVEL, QUANTITIES, quantity_label
from axqua.core.situations import is_own_factor
from axqua.core.text import counted, listed
from axqua.report.cells import Rows, beside, count, discharge_text, filled, share, shown, stated
from axqua.report.follow_up_tables import follow_up_sentences
from axqua.report.limits import limits
from axqua.report.tables import TOLERANCE_HEADERS, estimate_cells, file_names, tolerance_cells
from axqua.report.verdicts import parameter_verdict, tolerance_sentence
from axqua.results.acceptance import ACCEPTANCE
from axqua.results.calibration import CalibrationResult
from axqua.results.checks import joint_verdict
from axqua.results.fit import ACCEPTED, Fit
from axqua.results.result import SMOKE_NOTE, Check, Verdict
from axqua.results.store import Overview
from axqua.results.surveyed import Surveyed
from axqua.results.validation import ValidationResult

_VALUES = 10  # parameters that the sheet has room for
_SOURCES = 4  # of one quantity that get a row each; of more, only those that miss their tolerance
_SITUATIONS = 4  # that the basis describes one by one


@dataclass(frozen=True)
class Sheet:
    basis: str
    verdict: Verdict
    judgement: list[str]  # the first sentence is the verdict itself
    answers: dict[str, str]  # by the name of each prediction
    values: Rows
    values_note: str
    fit: Rows
    fit_note: str
    limits: list[str]


def first_sheet(overview: Overview) -> Sheet:
    summary = overview.calibration
    validations = overview.validations
    verdict, judgement = _judgement(overview)
    return Sheet(
        basis=_basis(summary),
        verdict=verdict,
        judgement=judgement,
        answers={one.name: " ".join(follow_up_sentences(one)) for one in overview.predictions},
        values=_values(summary),
        values_note=_values_note(summary),
        fit=_fit(summary, validations),
        fit_note=_fit_note(overview.summary),
        limits=limits(summary, validations),
    )


def _basis(summary: CalibrationResult) -> str:
    situations = summary.situations
    if len(situations) == 1:
        against = _surveyed(*situations.values())
    elif 1 < len(situations) <= _SITUATIONS:
        against = "; ".join(f"{_surveyed(one)} ({name})" for name, one in situations.items())
    else:
        against = _readings({name: fit.n for name, fit in summary.fit.items()})
        if len(summary.fit_by_situation) > 1:
            against += f" in {len(summary.fit_by_situation)} situations"
    verb = "was" if len(summary.parameters) == 1 else "were"
    basis = f"{counted(len(summary.parameters), 'parameter')} of the model {verb} calibrated against {against}."
    if files := file_names(file for one in situations.values() for file in one.files):
        basis += f" The measurements are from {listed(list(files.values()), 4)}."
    return basis


def _surveyed(one: Surveyed) -> str:
    measured = f"{_of_a_flood(one)} in an unsteady flow" if one.unsteady else _readings(one.fitted)
    if not one.discharge:
        return measured
    return f"{measured} {'of up to' if one.unsteady else 'at a discharge of'} {discharge_text(one.discharge)} m³/s"


def _of_a_flood(one: Surveyed) -> str:
    """What was measured of a flood. Marks and an extent's edge are levels too, but have their own names here."""
    others = one.fitted | {LEVEL: one.fitted.get(LEVEL, 0) - one.n_marks - one.n_edge}
    readings = _readings({name: n for name, n in others.items() if n})
    if one.gauges:
        some = "" if one.n_readings == sum(others.values()) else f", {one.n_readings:,} of them"
        readings += f"{some} at {counted(one.gauges, 'gauge')}"
    marks = counted(one.n_marks, "high-water mark") if one.n_marks else ""
    edge = f"{one.n_edge:,} points on the edge of the flooded area" if one.n_edge else ""
    return listed([part for part in (marks, edge, readings) if part])


def _readings(counts: Mapping[str, int]) -> str:
    """Such as "20 readings of water depth and 20 of speed"."""
    parts: list[str] = []
    for name, n in counts.items():
        noun = "" if parts else " reading" if n == 1 else " readings"
        parts.append(f"{n:,}{noun} of {QUANTITIES[name].label}")
    return listed(parts)


def _judgement(overview: Overview) -> tuple[Verdict, list[str]]:
    summary = overview.calibration
    validations = overview.validations
    if overview.changed:
        return "warn", ["This report is out of date.", overview.notices[0]]
    if summary.smoke:
        return "warn", [SMOKE_NOTE]
    calibrated = _fit_verdict(summary, summary.checks, "residual_size")
    if calibrated == "untested":
        return "untested", ["There is too little to judge the fit by."]
    if summary.accepted is not None:
        sentences = [tolerance_sentence(summary.accepted), *_misses(summary)]
    elif calibrated == "warn":
        sentences = ["The calibrated model differs from the measurements by more than their errors."]
    else:
        sentences = ["The calibrated model reproduces the measurements within their errors."]
    validated = {one.name: _fit_verdict(summary, one.checks, "independent_data") for one in validations}
    for verdict, verb in (("pass", "passes"), ("warn", "fails")):
        if names := [name for name in validated if validated[name] == verdict]:
            sentences.append(f"It {verb} the validation on {listed(names, 4)}.")
    for one in (one for one in validations if validated[one.name] == "untested"):
        counted_points = f"{one.n_points - sum(one.left_out.values()):,} of its {one.n_points:,} points"
        sentences.append(f"The validation on {one.name} is untested: only {counted_points} could be compared.")
    if not validations:
        sentences.append("It has not been validated on independent measurements.")
    if summary.stopped != "converged" and joint_verdict(summary.checks, "convergence") == "warn":
        return "warn", [*sentences, "The values are provisional, because the calibration had not converged."]
    verdicts = {calibrated, *validated.values()}
    if "warn" in verdicts:
        return "warn", sentences
    return "untested" if "untested" in verdicts else "pass", sentences


def _misses(summary: CalibrationResult) -> list[str]:
    """A sentence on the sources that miss their tolerance, where the job has several or only a peak misses."""
    missed = []
    for source, fits in summary.fit_by_source.items():
        for fit in (fit for fit in fits.values() if fit.accepted is False):
            if fit.peak and (fit.within_acceptance or 0) >= ACCEPTED:
                missed.append(f"{fit.peak.gauge} (its peak)")
            elif len(summary.fit_by_source) > 1:
                missed.append(source)
    return [f"It does so at {listed(list(dict.fromkeys(missed)), _SOURCES)}."] if missed else []


def _fit_verdict(summary: CalibrationResult, checks: Sequence[Check], name: str) -> Verdict:
    """The verdict of the tolerances. Without any, that of the checks of this `name` on the size of the residuals.

    A quantity that the calibration only compared does not count, unless a survey has nothing else.
    """
    if of_tolerances := [check for check in checks if check.name == ACCEPTANCE]:
        return joint_verdict(of_tolerances)
    only_compared = summary.only_compared
    of_size = [check for check in checks if check.name == name]
    return joint_verdict([check for check in of_size if check.quantity not in only_compared] or of_size)


def _values(summary: CalibrationResult) -> Rows:
    """A row for each parameter, or of many for those that the measurements determine best."""
    names = list(summary.parameters)
    if len(names) > _VALUES:
        narrowest = sorted(names, key=lambda name: summary.parameters[name].width_ratio or 0)[: _VALUES // 2]
        names = [name for name in names if name in narrowest]
    rows = [["parameter", "meaning", "unit", "built", "calibrated", "95 % interval", "verdict"]]
    for name in names:
        p = summary.parameters[name]
        law = p.law if len(_laws(summary)) > 1 else None
        meaning = ", ".join(filter(None, dict.fromkeys([p.zone_name, p.comment, law])))
        if is_own_factor(name):
            meaning = "factor on the stated discharge"
        elif p.law and not meaning:
            meaning = "roughness"
        verdict = parameter_verdict(summary, name)
        rows.append([name, meaning, p.unit or "", stated(p.built), *estimate_cells(p), verdict])
    return filled(rows, "meaning", "unit", "built")


def _laws(summary: CalibrationResult) -> list[str]:
    return list(dict.fromkeys(p.law for p in summary.parameters.values() if p.law))


def _values_note(summary: CalibrationResult) -> str:
    note = "The calibrated values are the values to use together. An interval holds the true value 95 times in 100."
    if len(laws := _laws(summary)) == 1:
        note += f" The friction law is {laws[0]}."
    if (total := len(summary.parameters)) > _VALUES:
        return f"These are the best known of the {total} parameters. All are listed under Parameters. {note}"
    return note


def _fit(summary: CalibrationResult, validations: Sequence[ValidationResult]) -> Rows:
    """A row for each quantity, the calibration's first. Below it stand its sources, and the fit without blunders."""
    rows = [["data", "quantity", "readings", "RMSE before", "RMSE", "bias", *TOLERANCE_HEADERS]]
    built = summary.before.fit if summary.before else {}
    for quantity in summary.fit:
        rows += _fit_rows("calibration", summary, quantity, summary.acceptance.get(quantity), built.get(quantity))
    for one in validations:
        for quantity in one.fit:
            rows += _fit_rows(f"validation {one.name}", one, quantity, summary.acceptance.get(quantity), None)
    return filled(rows, "RMSE before", *TOLERANCE_HEADERS)


def _fit_rows(
    data: str,
    result: CalibrationResult | ValidationResult,
    quantity: str,
    tolerance: float | str | None,
    built: Fit | None,
) -> Rows:
    """`tolerance` is the case's own, and `built` is the fit before the calibration."""

    def cells(fit: Fit, before: str = "") -> list[str]:
        sizes = shown(fit.rmse, digits=2), beside(fit.bias, fit.rmse)
        return [count(fit.n), before, *sizes, *tolerance_cells(quantity, fit)]

    whole = result.fit[quantity]
    sources = {name: fits[quantity] for name, fits in result.fit_by_source.items() if quantity in fits}
    if len(sources) == 1:
        _, whole = sources.popitem()
    else:
        verdict = joint_verdict((check for check in result.checks if check.quantity == quantity), ACCEPTANCE)
        common = tolerance if all(fit.tolerance == tolerance for fit in sources.values()) else None
        whole = whole.model_copy(update={"tolerance": common, "accepted": {"pass": True, "warn": False}.get(verdict)})
    rows = [[data, quantity_label(quantity), *cells(whole, shown(built.rmse, digits=2) if built else "")]]
    if whole.without_blunders and whole.n_blunders:
        rows.append(["", "without blunders", *cells(whole.without_blunders)])
    judged = {name: fit for name, fit in sources.items() if fit.tolerance}
    if len(judged) > _SOURCES:
        judged = {name: fit for name, fit in judged.items() if fit.accepted is False}
    return rows + [["", name, *cells(fit)] for name, fit in list(judged.items())[:_SOURCES]]


def _fit_note(summary: CalibrationResult) -> str:
    sentences = ["The RMSE is the typical difference between model and measurement, and the bias is the mean one."]
    if has_tolerance(summary):
        sentences.append(
            f"A tolerance is met if each source has at least {share(ACCEPTED)} of its readings within it, "
            "and each gauge its peak."
        )
    return " ".join([*sentences, fit_sources(summary)])


def has_tolerance(summary: CalibrationResult) -> bool:
    """Whether the calibration or one of its validations was judged by one."""
    return any(check.name == ACCEPTANCE for check in summary.checks)


def fit_sources(summary: CalibrationResult) -> str:
    """Whether a run or the emulator gave each of the two fits."""
    emulator = "an estimate by the emulator, which stands in for the solver"
    after = f"from run {summary.best_run} of the solver" if summary.fit_from == "run" else emulator
    before = summary.before
    if before is None:
        return f"The calibrated fit is {after}."
    if before.fit_from is None:
        return f"The calibrated fit is {after}. The fit before is not given, since {before.reason}."
    built = f"from run {before.run}" if before.fit_from == "run" else emulator
    return f"The calibrated fit is {after}. The fit before, with the built values, is {built}."
