"""The limits of a calibration, each in a sentence that needs no statistics. One that does not apply is empty."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from axqua.core.quantities import QUANTITIES
from axqua.core.situations import DISCHARGE_FACTOR, discharge_of
from axqua.core.text import counted, listed, number
from axqua.report.cells import discharge_text
from axqua.report.verdicts import finding
from axqua.results.calibration import CalibrationResult
from axqua.results.residual_checks import UNDERSTATED
from axqua.results.surveyed import Surveyed
from axqua.results.validation import ValidationResult

_NAMED = 4  # parameters in one sentence
_LIKELY = 0.75  # a shared error is stated from this probability on


def limits(summary: CalibrationResult, validations: Sequence[ValidationResult]) -> list[str]:
    sentences = [
        _discharges(summary, validations),
        _repetitions(validations),
        _exact_discharges(summary),
        *_parameters(summary),
        understated_errors(summary),
        _shared_errors(summary),
        blunder_sentence(summary),
        _left_out("the calibration", list(summary.situations.values())),
        *(_left_out(f"the validation on {one.name}", [one]) for one in validations),
        _not_fitted(summary),
    ]
    return [sentence for sentence in sentences if sentence]


def understated_errors(summary: CalibrationResult) -> str:
    ascending = sorted(summary.discrepancy, key=lambda found: found.scale)
    largest = {found.quantity: found.scale for found in ascending if found.scale > UNDERSTATED}
    if not largest:
        return ""
    parts = [f"{QUANTITIES[name].label} {scale:.1f} times" for name, scale in largest.items()]
    return (
        f"The stated errors are understated: the readings scatter about the model more widely ({listed(parts)} as "
        "much). The intervals allow for that."
    )


def blunder_sentence(summary: CalibrationResult) -> str:
    found = sum(fit.n_blunders for fit in summary.fit.values())
    if not found:
        return ""
    are = "is probably a blunder, and has" if found == 1 else "are probably blunders, and have"
    sentence = f"{counted(found, 'reading')} {are} hardly any weight in the values. The statistics count all readings."
    if found > len(summary.blunders):
        sentence += f" The {len(summary.blunders)} largest are listed, and `residuals.csv` has all."
    return sentence


def _discharges(summary: CalibrationResult, validations: Sequence[ValidationResult]) -> str:
    flows = [one.discharge for one in summary.situations.values()]
    flows += [one.discharge for one in validations if not one.is_untested]
    known = sorted(flow for flow in flows if flow)
    if not known:
        return "The values hold for flows like the measured ones, and for this mesh and these numerical settings."
    lowest, highest = discharge_text(known[0]), discharge_text(known[-1])
    if any(one.unsteady for one in summary.situations.values()):
        tested = f"up to {highest}"
    else:
        tested = f"only at {highest}" if lowest == highest else f"from {lowest} to {highest}"
    return f"The model was tested {tested} m³/s. The values may differ at other discharges, and on another mesh."


def _repetitions(validations: Sequence[ValidationResult]) -> str:
    names = [one.name for one in validations if any(check.name == "same_discharge" for check in one.checks)]
    if not names:
        return ""
    return f"The validation on {listed(names, _NAMED)} repeats a calibrated discharge, and proves little."


def _exact_discharges(summary: CalibrationResult) -> str:
    exact = [name for name in summary.fit_by_situation if discharge_of(name) not in summary.parameters]
    if not exact or DISCHARGE_FACTOR in summary.parameters:
        return ""
    of_some = f" of {listed(exact, _NAMED)}" if len(exact) < len(summary.fit_by_situation) else ""
    return f"The intervals take the discharge{of_some} as exact. Any error of it has gone into the values."


def _parameters(summary: CalibrationResult) -> Iterator[str]:
    concerned = defaultdict(list)
    for name in summary.parameters:
        concerned[finding(summary, name).limit].append(name)
    for sentence, names in concerned.items():
        yield sentence.format(listed(names, _NAMED))
    combined = [name for name in summary.parameters if name in summary.only_in_combination]
    if len(combined) > 1:
        yield f"The values of {listed(combined, _NAMED)} partly make up for each other. Change none alone."
    if len(summary.modes) > 1:
        yield f"{len(summary.modes)} separate sets of values fit the measurements. One of them is given."


def _shared_errors(summary: CalibrationResult) -> str:
    """On errors that readings share. It names no cause, since the residuals cannot tell the model's from theirs."""
    likely = [one for one in summary.discrepancy if 1 - one.probability_none >= _LIKELY]
    ascending = sorted((one.size if one.misfit is None else one.misfit, one.quantity) for one in likely)
    largest = {QUANTITIES[name]: size for size, name in ascending if size}
    parts = [f"{number(size, digits=2)} {quantity.unit} in {quantity.label}" for quantity, size in largest.items()]
    if not parts:
        return ""
    return (
        f"Neighbouring or successive readings differ alike from the model, by about {listed(parts)}. "
        "The cause may lie in the model or in the measurements."
    )


def _left_out(job: str, surveys: Sequence[Surveyed | ValidationResult]) -> str:
    counts = sum((Counter(one.left_out) for one in surveys), Counter[str]())
    if not counts:
        return ""
    total = sum(one.n_points for one in surveys)
    reasons = listed([f"{count:,} {reason}" for reason, count in counts.items()])
    return f"Of the {total:,} measured points of {job}, some were left out: {reasons}."


def _not_fitted(summary: CalibrationResult) -> str:
    labels = [QUANTITIES[name].label for name in summary.only_compared]
    return f"The model was only compared with the measured {listed(labels)}, and not fitted to it." if labels else ""
