"""The result of a validation: the best values against another survey."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from axqua.core.quantities import ARRIVAL, DEPTH, DISCHARGE, QUANTITIES, SPEED
from axqua.core.targets import OUTSIDE
from axqua.core.text import counted
from axqua.results.bands import Bands, less_reference
from axqua.results.calibrated import Calibrated
from axqua.results.checks import Checker
from axqua.results.comparison import Comparison, Modelled, Reading
from axqua.results.extent import ExtentFit
from axqua.results.fit import Fit
from axqua.results.gauges import GaugeFit
from axqua.results.point_table import point_columns
from axqua.results.residual_checks import validation_checks
from axqua.results.result import Check, Number
from axqua.results.river_axis import find_river_axis
from axqua.results.situation import SituationResult, points_inside, situation_fields, situation_notes
from axqua.results.surveyed import is_in_period
from axqua.runs.run import Run
from axqua.solvers.output import Output
from axqua.study.study import Study, Survey

_TESTED = 0.5  # of a survey's places must lie in the model. Fewer do not stand for it, and are often misplaced too.
_BALANCED = 1e-5  # a smaller imbalance is rounding
_RUN_KEYS = ("cas", "results", "flowrate", "prescribed_flowrates", "prescribed_elevations", "friction")


class ValidationResult(SituationResult):
    KIND = "validation"

    time: Number
    summary: dict[str, Fit]
    checks: list[Check]
    run: dict[str, Any]
    left_out: dict[str, int]  # how many points do not count, by the reason
    accepted: bool | None = None  # None without a tolerance, or where too little of the survey was tested
    fit_by_source: dict[str, dict[str, Fit]] = Field(default_factory=dict)
    gauges: dict[str, GaugeFit] = Field(default_factory=dict)
    extent: ExtentFit | None = None
    worst_points: list[Reading] = Field(default_factory=list)

    @property
    def fit(self) -> dict[str, Fit]:
        """The `summary`, by the name that it has in a calibration."""
        return self.summary

    @property
    def is_untested(self) -> bool:
        """Whether too little of the survey lay in the model for it to pass."""
        return any(check.verdict == "untested" for check in self.checks if check.quantity)

    @property
    def extents(self) -> dict[str, ExtentFit]:
        """The `extent`, by situation as in a calibration."""
        return {self.name: self.extent} if self.extent else {}


@dataclass(frozen=True, eq=False)
class Validated:
    """A validation's result, with all that its files and figures are made from."""

    result: ValidationResult
    comparison: Comparison
    points: pd.DataFrame  # a row for each point


def validation(study: Study, calibrated: Calibrated, survey: Survey, run: Run, bands: Bands | None) -> Validated:
    """Compare the survey with the `run` of its situation at the best values."""
    targets = survey.targets
    inside = points_inside(survey, run)
    ends = [end[targets.point, targets.column] for end in (bands.low95, bands.high95)] if bands else []
    modelled = Modelled(survey, run, run.output.at(targets), *ends)
    axis = find_river_axis(study, run, calibrated.result.river_axis)
    doubt = _too_few_inside(survey, inside)
    comparison = replace(Comparison.of(study, [modelled], axis), can_pass=not doubt)
    # Speed and depth come first, where existing users' scripts expect them.
    measured = [name for name in dict.fromkeys((SPEED, DEPTH, *QUANTITIES)) if targets.of(name).any()]

    checker = Checker("validation", survey.name, situation=survey.name)
    balance_notes, balance_checks = _flux_balance(checker, study, survey, run.outcome.flux_imbalance)
    checks = validation_checks(survey.name, comparison.fit, calibrated.result.fit, comparison.fit_by_source)
    checks += comparison.acceptance_checks("validation")
    if doubt:
        untested = {"verdict": "untested", "advice": doubt}
        checks = [check.model_copy(update=untested) if check.verdict == "pass" else check for check in checks]
    checks += balance_checks
    left_out = Counter(reason or OUTSIDE for reason in targets.outside[~inside])
    if repeated := study.repetition(survey.situation):
        advice = "This only tests interpolation: validate on a survey at another discharge."
        checks.append(checker.warning("same_discharge", "calibrated discharges that it repeats", 1, 0, advice))
    notes = [
        *situation_notes(study, calibrated, run),
        *run.outcome.notes,
        *repeated,
        *_left_out_notes(left_out),
        *comparison.notes,
        *balance_notes,
        *(bands.notes if bands else ()),
    ]
    fields = situation_fields(study, calibrated, survey, run, inside)
    extent = comparison.extents.get(survey.name)
    result = ValidationResult(
        **fields,
        **comparison.fields(),
        time=run.outcome.details.get("time", run.simulated_seconds),
        notes=list(dict.fromkeys(notes)),
        summary={name: comparison.fit.get(name) or Fit.of([], [], []) for name in measured},
        checks=checks,
        run=_run_details(run, fields),
        left_out=left_out,
        extent=extent and extent.fit,
    )
    points = _point_table(survey, measured, run.output, inside, bands)
    if study.solver.of(survey.situation).model.three_dimensional:
        points["z"] = survey.points.z
    return Validated(result, comparison, points)


def _left_out_notes(counts: Counter[str]) -> Iterator[str]:
    for reason, count in counts.items():
        yield f"{reason[0].upper()}{reason[1:]}, and left out of the statistics: {counted(count, 'point')}."


def _too_few_inside(survey: Survey, inside: np.ndarray) -> str:
    """The advice if too few of the survey's places lie in the model to test it, and else "". A gauge is one place."""
    places = survey.points.x + 1j * survey.points.y
    surveyed = len(pd.unique(places[is_in_period(survey.targets)]))
    tested = len(pd.unique(places[inside]))
    if tested >= _TESTED * surveyed:
        return ""
    return (
        f"Only {tested:,} of the {surveyed:,} measured places lie in the model, which is too few to test it: "
        "check their coordinates, or take those beyond the model out of the survey."
    )


def _run_details(run: Run, fields: dict[str, Any]) -> dict[str, Any]:
    """The key `run` of the JSON. It has all `_RUN_KEYS`, whichever the solver fills."""
    details = dict.fromkeys(_RUN_KEYS) | dict(run.outcome.details)
    if fields["flood"] or details["flowrate"] is None:
        details["flowrate"] = fields["discharge"]
    details |= {key: run.folder / str(details[key]) for key in ("cas", "results") if details[key]}
    own = {"name": fields["name"], "parameters": fields["parameters"], "notes": run.outcome.notes, "folder": run.folder}
    return details | own


def _point_table(
    survey: Survey, measured: list[str], output: Output, inside: np.ndarray, bands: Bands | None
) -> pd.DataFrame:
    """The validation's CSV. Its booleans are spelled as existing users' scripts expect them."""
    points = survey.points
    targets = survey.targets
    value, error = np.full((2, *output.values.shape), np.nan)
    value[targets.point, targets.column] = targets.value
    error[targets.point, targets.column] = targets.error
    # A discharge needs a line and an arrival a depth, so they mean something only where they were measured.
    has_meaning = inside[:, None] & (np.isfinite(value) | ~np.isin(survey.quantities, (ARRIVAL, DISCHARGE)))
    modelled = np.where(has_meaning, less_reference(targets, output.values), np.nan)
    parts = {"measured": value, "error": error, "modelled": modelled, "difference": modelled - value}
    columns = {"id": points.ids, "x": points.x, "y": points.y, "inside_model": inside.astype(str)}
    columns |= point_columns(survey, measured, parts)
    columns["dry_in_model"] = (output.dry & inside).astype(str)
    if bands:
        for part, values in (("low95", bands.low95), ("high95", bands.high95)):
            columns |= point_columns(survey, measured, {part: np.where(np.isnan(modelled), np.nan, values)})
    if np.isfinite(points.time).any() or (points.statistic != "").any():
        columns |= {"time": points.time, "statistic": points.statistic, "gauge": targets.gauge}
    return pd.DataFrame(columns)


def _flux_balance(
    checker: Checker, study: Study, survey: Survey, imbalance: float | None
) -> tuple[list[str], list[Check]]:
    """The note and the check on whether inflow and outflow agree. In a flood they need not."""
    if study.is_flood(survey):
        return [], []
    if imbalance is None:
        return ["The solver reported no fluxes, so it is unknown whether inflow and outflow agree."], []
    tolerance = study.case.hydrodynamics.flux_tolerance
    duration = survey.situation.duration
    remedy = f"raise `duration` above {duration:g} s" if duration else "give the situation a longer `duration`"
    advice = f"The flow had not settled, so the comparison may mislead: {remedy}."
    good = "Inflow and outflow agree."
    check = checker.at_most("flux_imbalance", "flux imbalance", imbalance, tolerance, advice, good=good)
    amount = f"{100 * imbalance:.2g}" if imbalance >= _BALANCED else f"less than {100 * _BALANCED:g}"
    allowed = f"the `flux_tolerance` of {100 * tolerance:g} %"
    verdict = f"within {allowed}" if check.verdict == "pass" else f"more than {allowed}: not steady, so {remedy}"
    return [f"Inflow and outflow differ by {amount} %, {verdict}."], [check]
