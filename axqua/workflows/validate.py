"""A validation: the best values of the last calibration, against another survey at another discharge."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Final

import numpy as np
import pandas as pd

from axqua.errors import InputError
from axqua.quantities import DEPTH, QUANTITIES, SPEED
from axqua.report import wording
from axqua.report.documents import CALIBRATION, SUMMARY, later_results
from axqua.report.fit import draw_validation
from axqua.report.layers import write_points
from axqua.report.page import write_page
from axqua.situations import slug
from axqua.solvers.protocol import Outcome, Sample
from axqua.store.files import plain, read_json, write_json
from axqua.store.tables import write_csv
from axqua.workflows.assessment import quality
from axqua.workflows.assessment.checks import Check, Checker, check_lines, note_lines, table_lines
from axqua.workflows.calibrated import Calibrated, read_calibration
from axqua.workflows.job import Options, Progress, Result
from axqua.workflows.later import Series, closing_lines, replacing_together, require_ok
from axqua.workflows.running.runner import Run
from axqua.workflows.situations import chosen, discharge, repetition
from axqua.workflows.study import Study, Survey
from axqua.workflows.trials import trial

VALIDATION: Final = "validation"
_RUN_KEYS = ("cas", "results", "flowrate", "prescribed_flowrates", "prescribed_elevations", "friction")


def validate(study: Study, options: Options, progress: Progress) -> Result:
    """A situation whose run fails ends the job with an error, but only once the others are written."""
    surveys = chosen(study, VALIDATION, options.situation)
    calibrated, results = read_calibration(study, options), options.results(study.case)
    trials = [trial(survey, calibrated.best, options.smoke) for survey in surveys]
    runs = Series(options, progress, len(trials)).run(study, trials)
    try:
        pairs = [(survey, run) for survey, run in zip(surveys, runs, strict=True) if run.ok]
        documents = [_write(study, options, progress, calibrated, survey, run) for survey, run in pairs]
    finally:
        report = _update_report(results)
    require_ok(runs)
    lines = [line for document in documents for line in _lines(document)]
    lines += closing_lines(results / VALIDATION, report)
    return Result({"validations": documents, "folder": results / VALIDATION, "report": report}, lines)


def _write(
    study: Study, options: Options, progress: Progress, calibrated: Calibrated, survey: Survey, run: Run
) -> dict[str, Any]:
    assert run.sample and run.outcome
    modelled, dry = quality.sampled(survey, run.sample)
    if np.isnan(modelled).all():
        raise InputError(f"{survey.situation.name}: the solver has no value at any point. Check their coordinates.")
    table = quality.residual_table(survey.targets, modelled, dry_in_model=dry)
    inside = _inside(survey, run.sample)
    points = _point_table(survey, run.sample, inside)
    if study.solver.model.three_dimensional:
        points["z"] = survey.points.z
    document = _document(study, calibrated, survey, run, table, inside)
    if options.smoke:
        document["notes"].insert(0, quality.SMOKE_NOTE)
    if options.bands:
        _add_bands(study, options, progress, survey, document, points, table)
    stem = options.results(study.case) / VALIDATION / f"{VALIDATION}-{slug(survey.situation.name)}"
    with replacing_together(stem, ".json", ".csv", ".png", ".gpkg") as (json, csv, png, layer):
        write_json(json, document)
        write_csv(csv, points)
        draw_validation(png, table, study.solver.model.outline)
        write_points(layer, table, study.case.project.crs_epsg, "difference_in_sigmas", in_sigmas=True, layer=stem.name)
    return plain(document)


def _inside(survey: Survey, sample: Sample) -> np.ndarray:
    inside = np.isfinite(sample.values).any(axis=1)
    inside[survey.targets.loc[~survey.targets["inside"], "point"]] = False
    return inside


def _measured(survey: Survey) -> list[str]:
    """Speed and depth come first, where existing users' scripts expect them."""
    present = set(survey.targets["quantity"].unique()) & set(survey.quantities)
    return [name for name in dict.fromkeys((SPEED, DEPTH, *QUANTITIES)) if name in present]


def _point_table(survey: Survey, sample: Sample, inside: np.ndarray) -> pd.DataFrame:
    """The CSV: a row per point. Its booleans are spelled as existing users' scripts expect them."""
    points = survey.points
    table = pd.DataFrame({"id": points.ids, "x": points.x, "y": points.y, "inside_model": inside.astype(str)})
    for quantity in _measured(survey):
        rows = survey.targets[survey.targets["quantity"] == quantity].set_index("point").reindex(table.index)
        modelled = np.where(inside, sample.values[:, survey.quantities.index(quantity)], np.nan)
        parts = {"measured": rows["value"], "error": rows["error"], "modelled": modelled}
        for part, values in (parts | {"difference": modelled - rows["value"]}).items():
            table[wording.column(quantity, part)] = values
    return table.assign(dry_in_model=(sample.dry & inside).astype(str))


def _document(
    study: Study, calibrated: Calibrated, survey: Survey, run: Run, table: pd.DataFrame, inside: np.ndarray
) -> dict[str, Any]:
    assert run.sample and run.outcome
    name, outcome = survey.situation.name, run.outcome
    fit = quality.fit_by_quantity(table)
    outside, dry = int(np.sum(~inside)), int(np.sum(run.sample.dry & inside))
    checks = quality.validation_checks(name, fit, calibrated.summary["fit"]) + _balance(study, survey, outcome)
    notes = [*study.solver.model.notes, *calibrated.notes, *outcome.notes]
    if repeated := repetition(study, survey.situation):
        notes += repeated
        advice = "This only tests interpolation: validate on a survey at another discharge."
        checks.append(
            Checker(VALIDATION, name).warning("same_discharge", "calibrated discharges that it repeats", 1, 0, advice)
        )
    if outside:
        notes.append(f"Outside the model, and left out of the statistics: {wording.counted(outside, 'point')}.")
    notes += [quality.dry_note(dry)] if dry else []
    notes += [_balance_note(study, survey, outcome)]
    details = dict.fromkeys(_RUN_KEYS) | {"flowrate": discharge(study, survey.situation)} | dict(outcome.details)
    details |= {key: run.folder / str(details[key]) for key in ("cas", "results") if details[key]}
    return {
        "name": name,
        "model": study.solver.model.label,
        "calibration": calibrated.summary["id"],
        "parameters": calibrated.best,
        "n_points": len(inside),
        "n_outside": outside,
        "n_dry": dry,
        "time": outcome.details.get("time", run.simulated_seconds),
        "flux_imbalance": outcome.flux_imbalance,
        "steady": outcome.steady,
        "notes": notes,
        "summary": {
            quantity: fit.get(quantity) or quality.fit_statistics([], [], []) for quantity in _measured(survey)
        },
        "checks": [asdict(check) for check in checks],
        "run": details | {"name": name, "parameters": calibrated.best, "notes": outcome.notes, "folder": run.folder},
    }


def _remedy(survey: Survey) -> str:
    duration = survey.situation.duration
    return f"raise `duration` above {duration:g} s" if duration else "give the situation a longer `duration`"


def _balance(study: Study, survey: Survey, outcome: Outcome) -> list[Check]:
    if outcome.flux_imbalance is None:
        return []
    advice = f"The flow had not settled, so the comparison may mislead: {_remedy(survey)}."
    value, tolerance = outcome.flux_imbalance, study.case.hydrodynamics.flux_tolerance
    checker = Checker(VALIDATION, survey.situation.name)
    return [
        checker.at_most("flux_imbalance", "flux imbalance", value, tolerance, advice, good="Inflow and outflow agree.")
    ]


def _balance_note(study: Study, survey: Survey, outcome: Outcome) -> str:
    if outcome.flux_imbalance is None:
        return "The solver reported no fluxes, so it is unknown whether inflow and outflow agree."
    tolerance = study.case.hydrodynamics.flux_tolerance
    found = f"Inflow and outflow differ by {100 * outcome.flux_imbalance:.2g} %"
    if outcome.flux_imbalance <= tolerance:
        return f"{found}, within the `flux_tolerance` of {100 * tolerance:g} %."
    return f"{found}, more than the `flux_tolerance` of {100 * tolerance:g} %: not steady, so {_remedy(survey)}."


def _add_bands(
    study: Study,
    options: Options,
    progress: Progress,
    survey: Survey,
    document: dict[str, Any],
    points: pd.DataFrame,
    table: pd.DataFrame,
) -> None:
    from axqua.workflows.bands import bands

    found = bands(study, survey, options, progress)
    for part, values in (("low95", found.low95), ("high95", found.high95)):
        table[part] = pd.Series(survey.modelled(values), survey.targets.index)
        for quantity in _measured(survey):
            ends = pd.Series(values[:, survey.quantities.index(quantity)])
            points[wording.column(quantity, part)] = ends.where(points[wording.column(quantity, "modelled")].notna())
    for quantity, share in found.share_inside(survey).items():
        if quantity in document["summary"]:
            document["summary"][quantity]["within_band"] = share
    document["notes"] = list(dict.fromkeys([*document["notes"], *found.notes]))


def _update_report(results: Path) -> Path | None:
    path = results / CALIBRATION / SUMMARY
    if path.is_file():  # a smoke test may lean on the real calibration, which it leaves alone
        summary = read_json(path)
        validations = later_results(results, VALIDATION, summary).current.values()
        write_json(path, summary | {"checks": quality.with_validations(summary["checks"], list(validations))})
    return write_page(results)


def _lines(document: Mapping[str, Any]) -> Sequence[str]:
    counts = (
        f"{wording.counted(document['n_points'], 'point')}, {document['n_outside']} outside, {document['n_dry']} dry"
    )
    return [
        f"Validation {document['name']}: {counts}. Model: {document['model']}.",
        "",
        *table_lines(wording.fit_table(document["summary"])),
        *check_lines(document["checks"]),
        *note_lines(document["notes"]),
        "",
    ]
