"""From a finished learner to the folder `calibration/`."""

import hashlib
import platform
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from axqua.inference.analysis.verdicts import dependent_pairs
from axqua.inference.calibration import Calibration
from axqua.report import wording
from axqua.report.documents import CALIBRATION, LATER, SUMMARY, later_results
from axqua.report.fit import draw_fit, draw_residuals
from axqua.report.layers import write_points
from axqua.report.learning import draw_learning
from axqua.report.page import PAGE, write_page
from axqua.report.posterior import Dimension, draw_pairs, draw_posterior
from axqua.report.sensitivity import draw_sensitivity, draw_surfaces
from axqua.situations import slug
from axqua.store.files import digest, plain, write_json
from axqua.store.folders import kept_folders, replacing_folder
from axqua.store.tables import write_csv
from axqua.workflows.assessment import run_table
from axqua.workflows.assessment.checks import check_lines, note_lines, table_lines
from axqua.workflows.assessment.findings import learning_checks, posterior_findings
from axqua.workflows.assessment.least_squares import LeastSquaresView, least_squares_view
from axqua.workflows.assessment.quality import (
    SMOKE_NOTE,
    dry_note,
    fit_by_quantity,
    residual_table,
    sampled,
    target_checks,
    with_validations,
)
from axqua.workflows.calibrated import problem_digest
from axqua.workflows.job import Options, Result
from axqua.workflows.running.runner import Run
from axqua.workflows.study import Study

_SETTINGS = {"seed", "error_model", "measurement_error", "instrument_error", "init_runs", "max_runs", "stop_early"}


def write_calibration(
    study: Study, options: Options, calibration: Calibration, runs: Sequence[Sequence[Run]], fitted: np.ndarray
) -> Result:
    """Replace `calibration/` as a whole.

    `runs` has, for each parameter set that the learner was told, a run per survey. `fitted` marks the learner's
    outputs among the target rows of all surveys.
    """
    results, names = options.results(study.case), [parameter.name for parameter in study.parameters]
    targets = pd.concat([survey.targets for survey in study.calibration], ignore_index=True)
    residuals = _residuals(study, calibration, runs, targets, fitted)
    view = least_squares_view(calibration, names, targets["quantity"][fitted].astype(str))
    summary = _summary(study, options, calibration, runs, residuals, view)
    validations = later_results(results, "validation", summary).current
    summary["checks"] = with_validations(summary["checks"], list(validations.values()))
    kept = kept_folders(results / CALIBRATION)
    with replacing_folder(results / CALIBRATION, updated_later=(SUMMARY, PAGE)) as folder:
        write_csv(folder / "posterior.csv", pd.DataFrame(calibration.draws, columns=names))
        write_csv(folder / "runs.csv", run_table.table(runs))
        write_csv(folder / "residuals.csv", residuals)
        outputs = targets.loc[fitted, ["situation", "id", "quantity"]].reset_index(drop=True)
        write_csv(folder / "jacobian.csv", pd.concat([outputs, pd.DataFrame(view.jacobian, columns=names)], axis=1))
        write_json(folder / SUMMARY, summary)
        study.solver.export(folder / "calibrated-model", dict(zip(names, calibration.best.tolist(), strict=True)))
        crs = study.case.project.crs_epsg
        write_points(folder / "residuals.gpkg", residuals, crs, "difference_in_sigmas", in_sigmas=True)
        _draw(folder, study, calibration, residuals, view)
        write_page(results, folder)
    lines = _lines(summary) + [
        f"The earlier results held files that you added or edited, and are now in {folder}."
        for folder in kept_folders(results / CALIBRATION)
        if folder not in kept
    ]
    for kind in LATER:
        if outdated := later_results(results, kind, summary).outdated:
            lines.append(f"Made for an earlier calibration: the {kind} of {wording.listed(outdated)}. Submit it again.")
    report = results / CALIBRATION / PAGE
    return Result({**summary, "folder": str(report.parent), "report": str(report)}, [*lines, "", f"Report: {report}"])


def _residuals(
    study: Study, calibration: Calibration, runs: Sequence[Sequence[Run]], targets: pd.DataFrame, fitted: np.ndarray
) -> pd.DataFrame:
    """From the real run at the best values; without one, the fitted targets from the emulator."""
    if calibration.best_run is None:
        modelled = np.full(len(targets), np.nan)
        modelled[fitted] = calibration.predict(calibration.best[None])[0]
        return residual_table(targets, modelled, fitted=fitted, dry_in_model=np.nan)
    pairs = zip(study.calibration, runs[calibration.best_run], strict=True)
    parts = [sampled(survey, run.sample) for survey, run in pairs if run.sample]
    modelled, dry = map(np.concatenate, zip(*parts, strict=True))
    return residual_table(targets, modelled, fitted=fitted, dry_in_model=dry)


def _summary(
    study: Study,
    options: Options,
    calibration: Calibration,
    runs: Sequence[Sequence[Run]],
    residuals: pd.DataFrame,
    view: LeastSquaresView,
) -> dict[str, Any]:
    posterior, provenance = posterior_findings(study, calibration, view.effects), _provenance(study)
    correlated = study.case.calibration.error_model == "correlated"
    checks = [*learning_checks(calibration), *posterior.checks, *target_checks(residuals, correlated)]
    situations = residuals.groupby("situation", sort=False)
    summary = {
        "name": study.case.name,
        "model": study.solver.model.label,
        "id": digest([provenance["inputs"], hashlib.sha256(calibration.draws.tobytes()).hexdigest()])[:12],
        "runs": len(runs),
        "failed_runs": sum(not all(run.ok for run in together) for together in runs),
        "stopped": calibration.stopped,
        "draws": len(calibration.draws),
        **posterior.entries,
        "best_run": None if calibration.best_run is None else calibration.best_run + 1,
        "fit_from": "emulator" if calibration.best_run is None else "run",
        "fit": fit_by_quantity(residuals),
        "fit_by_situation": {name: fit_by_quantity(rows) for name, rows in situations},
        "checks": [asdict(check) for check in checks],
        "notes": _notes(study, options, calibration, runs, residuals),
        "near_failures": calibration.near_failures,
        "failures": run_table.failures(runs, options.results(study.case)),
        "discrepancy": _discrepancy(calibration, residuals[residuals["fitted"]]),
        "emulator": {"error": calibration.emulator_error, "noise": calibration.noise},
        "history": [asdict(step) for step in calibration.history],
        **view.entries,
        "provenance": provenance,
    }
    return plain(summary)


def _notes(
    study: Study, options: Options, calibration: Calibration, runs: Sequence[Sequence[Run]], residuals: pd.DataFrame
) -> list[str]:
    notes = [SMOKE_NOTE] if options.smoke else []
    notes += [*study.solver.model.notes, *study.warnings, *run_table.notes(runs, calibration.best_run)]
    if calibration.best_run is None:
        notes.append(
            "No run was made at the best values, so the fit and the residuals come from the emulator and cover "
            "only the fitted quantities. Raise `max_runs` to get them from the solver."
        )
    elif dry := len(residuals[residuals["dry_in_model"]].drop_duplicates(["situation", "id", "x", "y", "z"])):
        notes.append(dry_note(dry))
    return list(dict.fromkeys(notes))


def _discrepancy(calibration: Calibration, fitted: pd.DataFrame) -> list[dict[str, Any]]:
    groups = fitted.groupby(["situation", "quantity"], sort=False).size().reset_index(name="points").to_dict("records")
    found = [asdict(discrepancy) for discrepancy in calibration.discrepancies]
    return [groups[entry.pop("group")] | entry for entry in found]


def _provenance(study: Study) -> dict[str, Any]:
    case = study.case
    return {
        "case_file": case.file.name,
        "solver": case.solver,
        "settings": case.calibration.model_dump(include=_SETTINGS) | {"parallel_runs": case.execution.parallel_runs},
        "versions": {"python": platform.python_version()}
        | {name: version(name) for name in ("axqua", "numpy", "scipy")},
        "inputs": study.solver.inputs(),
        "problem": problem_digest(study),
    }


def _draw(
    folder: Path, study: Study, calibration: Calibration, residuals: pd.DataFrame, view: LeastSquaresView
) -> None:
    dimensions = [
        Dimension(p.name, p.unit, prior) for p, prior in zip(study.parameters, calibration.priors, strict=True)
    ]
    pairs = dependent_pairs(calibration.draws)
    draw_posterior(folder / "posterior.png", dimensions, calibration)
    if pairs:
        draw_pairs(folder / "pairs.png", dimensions, calibration, pairs[:6])
    draw_learning(folder / "convergence.png", calibration, view.by_run)
    draw_fit(folder / "fit.png", residuals)
    for name, rows in residuals.groupby("situation", sort=False):
        draw_residuals(folder / f"residuals-{slug(str(name))}.png", rows, study.solver.model.outline)
    draw_sensitivity(folder / "sensitivity.png", [d.name for d in dimensions], view.sensitivities, view.total_indices)
    draw_surfaces(folder / "response-surfaces.png", dimensions, calibration, view.objective, pairs[:3])


def _lines(summary: Mapping[str, Any]) -> list[str]:
    tables = [wording.parameter_table(summary), wording.fit_table(summary["fit"])]
    if len(summary["modes"]) > 1:
        tables.insert(1, wording.mode_table(summary))
    if summary["discrepancy"]:
        tables.append(wording.discrepancy_table(summary))
    lines = [f"{wording.headline(summary)} Model: {summary['model']}."]
    lines += [line for table in tables for line in ("", *table_lines(table))]
    return lines + check_lines(summary["checks"]) + note_lines(summary["notes"])
