"""The result of a verification: the free surface beside the rigid lid and the measurements."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from axqua.core.quantities import QUANTITIES
from axqua.core.targets import rms
from axqua.core.text import counted, number
from axqua.results.calibrated import Calibrated
from axqua.results.fit import Fit
from axqua.results.origin import verification_origin
from axqua.results.result import SMOKE_NOTE, FollowUpResult, Number, Record
from axqua.runs.run import Run
from axqua.solvers.solver import Model
from axqua.study.study import Study, Survey

LID, VOF = "rigid_lid", "vof"
_SAME = 0.02  # the share by which the two cases' discharges and roughness constants may differ without a note


class Agreement(Record):
    n: int
    n_differing: int
    mean_difference: Number
    rms_difference: Number
    largest_difference_in_errors: Number
    rigid_lid: Fit
    vof: Fit


class VerificationResult(FollowUpResult):
    KIND = "verification"

    differs: bool
    summary: dict[str, Agreement]
    runs: dict[str, list[dict[str, Any]]]

    def stem(self, results: Path) -> Path:
        return results / self.KIND / self.KIND


def verification(
    lid: Study, vof: Study, calibrated: Calibrated, lid_runs: Sequence[Run], vof_runs: Sequence[Run]
) -> tuple[VerificationResult, pd.DataFrame]:
    table = pd.concat(map(_side_by_side, lid.calibration, vof.calibration, lid_runs, vof_runs), ignore_index=True)
    compared = table.dropna(subset="difference")
    summary = {str(name): _agreement(rows) for name, rows in compared.groupby("quantity", sort=False)}
    models = lid.solver.model, vof.solver.model
    smoke = vof_runs[0].trial.smoke
    notes = [SMOKE_NOTE] if smoke else []
    notes += [*_verdicts(summary), *_left_out(table), *_unlike(*models)]
    notes += [*models[0].notes, *models[1].notes, *calibrated.notes]
    result = VerificationResult(
        name=f"{models[1].label} against {models[0].label}",
        smoke=smoke,
        calibration=calibrated.result.id,
        parameters=calibrated.result.best,
        made_from=verification_origin(lid, calibrated.result.id),
        differs=table["differs"].any(),
        summary=summary,
        runs={LID: list(map(_described, lid_runs)), VOF: list(map(_described, vof_runs))},
        notes=list(dict.fromkeys([*notes, *_run_notes(vof_runs, lid.case.hydrodynamics.flux_tolerance)])),
    )
    return result, table


def _side_by_side(lid: Survey, vof: Survey, lid_run: Run, vof_run: Run) -> pd.DataFrame:
    under_lid = lid_run.output.at(lid.targets)
    with_surface = vof_run.output.at(vof.targets)
    table = vof.targets.table(vof.name).drop(columns="used").rename(columns={"value": "measured"})
    note = table.pop("note")
    difference = with_surface - under_lid
    dry = vof_run.output.dry[vof.targets.point] & np.isfinite(with_surface)
    compared = {LID: under_lid, VOF: with_surface, "difference": difference}
    return table.assign(**compared, differs=np.abs(difference) > table["error"], dry_in_vof=dry, note=note)


def _agreement(rows: pd.DataFrame) -> Agreement:
    return Agreement(
        n=len(rows),
        n_differing=rows["differs"].sum(),
        mean_difference=rows["difference"].mean(),
        rms_difference=rms(rows["difference"].to_numpy()),
        largest_difference_in_errors=(rows["difference"].abs() / rows["error"]).max(),
        **{form: Fit.of(rows["measured"], rows[form], rows["error"]) for form in (LID, VOF)},
    )


def _verdicts(summary: Mapping[str, Agreement]) -> Iterator[str]:
    differing = {name: found for name, found in summary.items() if found.n_differing}
    for name, found in differing.items():
        yield (
            f"The rigid lid and the free surface differ by more than the measurement error at {found.n_differing} "
            f"of {counted(found.n, 'point')} in {QUANTITIES[name].label}, by up to "
            f"{number(found.largest_difference_in_errors, digits=2)} times that error."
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


def _unlike(lid_model: Model, vof_model: Model) -> Iterator[str]:
    """A note for each setting in which the two cases differ, since it may cause a difference too."""
    of_lid, of_vof = (
        {"discharge in m3/s": sum(one.inflows.values()), **one.constants} for one in (lid_model, vof_model)
    )
    for name, lid in of_lid.items():
        if lid and (free := of_vof.get(name)) and not math.isclose(lid, free, rel_tol=_SAME):
            yield f"The two cases are not alike: the {name} is {lid:.4g} under the lid and {free:.4g} in the vof case."


def _run_notes(runs: Sequence[Run], flux_tolerance: float) -> Iterator[str]:
    for run in runs:
        yield from run.outcome.notes
        if (imbalance := run.outcome.flux_imbalance or 0) > flux_tolerance and not run.trial.smoke:
            yield (
                f"The vof run of {run.trial.situation.name} is not steady: inflow and outflow differ by "
                f"{100 * imbalance:.2g} %. Raise the endTime of its controlDict."
            )


def _described(run: Run) -> dict[str, Any]:
    return {
        "situation": run.trial.situation.name,
        "folder": run.folder,
        "simulated_seconds": run.simulated_seconds,
        "flux_imbalance": run.outcome.flux_imbalance,
        "steady": run.outcome.steady,
        **run.outcome.details,
    }
