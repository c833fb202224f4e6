"""A verification: the calibrated values on the free-surface case, beside the rigid lid and the measurements."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from axqua.errors import InputError
from axqua.quantities import QUANTITIES
from axqua.report.page import write_page
from axqua.report.verification import LID, VOF, agreement_table, draw_verification
from axqua.report.wording import counted, number
from axqua.solvers.openfoam.adapter import OpenFoam
from axqua.store.files import plain, write_json
from axqua.store.tables import write_csv
from axqua.workflows.assessment import quality
from axqua.workflows.assessment.checks import note_lines, table_lines
from axqua.workflows.calibrated import read_calibration
from axqua.workflows.job import Options, Progress, Result
from axqua.workflows.later import Series, closing_lines, replacing_together, require_ok
from axqua.workflows.running.runner import Run
from axqua.workflows.study import Study, Survey
from axqua.workflows.trials import trial

VERIFICATION = "verification"
_SAME = 0.02  # the share by which the two cases' discharges and roughness constants may differ without a note


def verify(study: Study, options: Options, progress: Progress) -> Result:
    calibrated = read_calibration(study, options)
    vof = free_surface_study(study, calibrated.best)
    series, made = Series(options, progress, 2 * len(study.calibration)), []
    for form in (study, vof):
        made.append(series.run(form, [trial(survey, calibrated.best, options.smoke) for survey in form.calibration]))
        require_ok(made[-1], str(form.case.openfoam.case))

    table = pd.concat(map(_side_by_side, study.calibration, vof.calibration, *made), ignore_index=True)
    summary = {str(name): _agreement(rows) for name, rows in table.dropna(subset=VOF).groupby("quantity", sort=False)}
    notes = [*[quality.SMOKE_NOTE] * options.smoke, *_verdicts(summary), *_left_out(table), *_unlike(study, vof)]
    notes += [*study.solver.model.notes, *vof.solver.model.notes, *calibrated.notes]
    notes += _run_notes(made[1], study.case.hydrodynamics.flux_tolerance)
    document = {
        "name": f"{vof.solver.model.label} against {study.solver.model.label}",
        "calibration": calibrated.summary["id"],
        "parameters": calibrated.best,
        "differs": bool(table["differs"].any()),
        "summary": summary,
        "runs": {LID: list(map(_described, made[0])), VOF: list(map(_described, made[1]))},
        "notes": list(dict.fromkeys(notes)),
    }
    return _write(study, options, document, table)


def free_surface_study(study: Study, best: Mapping[str, float]) -> Study:
    """The study with `openfoam.vof_case` as its model. Raises `InputError` if that cannot take the values."""
    case = study.case
    if case.solver != "openfoam":
        raise InputError(f"{case.file}: a verification compares two OpenFOAM cases, and `solver` is {case.solver}.")
    if not (folder := case.openfoam.vof_case):
        raise InputError(f"{case.file}: a verification needs `openfoam.vof_case`, the folder of the free-surface case.")
    case = case.model_copy(update={"openfoam": case.openfoam.model_copy(update={"case": folder})})
    solver = OpenFoam(case)
    if not solver.has_free_surface:
        raise InputError(f"openfoam.vof_case: {folder} holds no air, so it has no free surface. Name the vof case.")
    solver.require()
    values = [
        p.model_copy(update={"min": best[p.name], "max": best[p.name]}) for p in study.parameters if p.name in best
    ]
    situations = [survey.situation for survey in study.calibration]
    if problems := solver.refusals(values, case.calibration.quantities, situations):
        raise InputError("\n".join(["openfoam.vof_case cannot be run at the calibrated values.", *problems]))
    surveys = tuple(_located(survey, solver.locate(survey.points)) for survey in study.calibration)
    if not any(survey.targets["used"].any() for survey in surveys):
        raise InputError(f"openfoam.vof_case: no fitted point lies in {folder}. Give both cases the same coordinates.")
    return replace(study, case=case, solver=solver, calibration=surveys)


def _located(survey: Survey, reasons: np.ndarray) -> Survey:
    targets, reason = survey.targets, reasons[survey.targets["point"].to_numpy()]
    lost = targets["inside"].to_numpy() & (reason != "")
    note = np.where(lost, "in the vof case " + reason, targets["note"].to_numpy(object))
    return replace(
        survey, targets=targets.assign(inside=targets["inside"] & ~lost, used=targets["used"] & ~lost, note=note)
    )


def _side_by_side(lid: Survey, vof: Survey, lid_run: Run, vof_run: Run) -> pd.DataFrame:
    assert lid_run.sample and vof_run.sample
    under_lid, (with_surface, dry) = quality.sampled(lid, lid_run.sample)[0], quality.sampled(vof, vof_run.sample)
    targets = vof.targets.astype({"situation": str, "quantity": str, "note": object})
    difference = with_surface - under_lid
    table = targets[["situation", "id", "x", "y", "z", "quantity", "value", "error"]].rename(
        columns={"value": "measured"}
    )
    return table.assign(
        **{LID: under_lid, VOF: with_surface},
        difference=difference,
        differs=np.abs(difference) > table["error"],
        dry_in_vof=dry & np.isfinite(with_surface),
        note=targets["note"],
    )[targets["quantity"].isin(vof.quantities)]


def _agreement(rows: pd.DataFrame) -> dict[str, Any]:
    return {
        "n": len(rows),
        "n_differing": int(rows["differs"].sum()),
        "mean_difference": rows["difference"].mean(),
        "rms_difference": math.sqrt((rows["difference"] ** 2).mean()),
        "largest_difference_in_errors": (rows["difference"].abs() / rows["error"]).max(),
        **{form: quality.fit_statistics(rows["measured"], rows[form], rows["error"]) for form in (LID, VOF)},
    }


def _verdicts(summary: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    differing = {name: found for name, found in summary.items() if found["n_differing"]}
    for name, found in differing.items():
        yield (
            f"The rigid lid and the free surface differ by more than the measurement error at {found['n_differing']} "
            f"of {counted(found['n'], 'point')} in {QUANTITIES[name].label}, by up to "
            f"{number(found['largest_difference_in_errors'], digits=2)} times that error."
        )
    if differing:
        yield (
            "The calibrated values may not hold on the vof case. The mesh at the bed is a frequent cause: "
            "give both cases bed cells of the same height, or calibrate on the vof case."
        )
    else:
        yield "The rigid lid and the free surface agree within the measurement error at every point."


def _left_out(table: pd.DataFrame) -> Iterator[str]:
    for reason, rows in table[table[LID].notna() & table[VOF].isna()].groupby("note"):
        yield f"Not compared: {counted(len(rows), 'value')} ({reason})."


def _unlike(study: Study, vof: Study) -> Iterator[str]:
    """Causes of a difference that are not the free surface."""
    assert isinstance(study.solver, OpenFoam) and isinstance(vof.solver, OpenFoam)
    pairs = {
        "discharge in m3/s": (sum(study.solver.model.inflows.values()), sum(vof.solver.model.inflows.values())),
        "roughness constant Cs": (study.solver.roughness_constant, vof.solver.roughness_constant),
    }
    for name, (lid, free) in pairs.items():
        if lid and free and not math.isclose(lid, free, rel_tol=_SAME):
            yield f"The two cases are not alike: the {name} is {lid:.4g} under the lid and {free:.4g} in the vof case."


def _run_notes(runs: Sequence[Run], flux_tolerance: float) -> Iterator[str]:
    for run in runs:
        assert run.outcome
        yield from run.outcome.notes
        if (imbalance := run.outcome.flux_imbalance or 0) > flux_tolerance and not run.trial.smoke:
            yield (
                f"The vof run of {run.trial.situation.name} is not steady: inflow and outflow differ by "
                f"{100 * imbalance:.2g} %. Raise the endTime of its controlDict."
            )


def _described(run: Run) -> dict[str, Any]:
    assert run.outcome
    outcome = run.outcome
    found = {
        "simulated_seconds": run.simulated_seconds,
        "flux_imbalance": outcome.flux_imbalance,
        "steady": outcome.steady,
    }
    return {"situation": run.trial.situation.name, "folder": run.folder, **found, **outcome.details}


def _write(study: Study, options: Options, document: dict[str, Any], table: pd.DataFrame) -> Result:
    results = options.results(study.case)
    stem = results / VERIFICATION / VERIFICATION
    with replacing_together(stem, ".json", ".csv", ".png") as (json, csv, png):
        write_json(json, document)
        write_csv(csv, table)
        draw_verification(png, table.dropna(subset=VOF))
    report = write_page(results)
    lines = [f"Verification: {document['name']}.", "", *table_lines(agreement_table(document["summary"]))]
    lines += [*note_lines(document["notes"]), "", *closing_lines(stem.parent, report)]
    return Result(plain(document | {"folder": stem.parent, "report": report}), lines)
