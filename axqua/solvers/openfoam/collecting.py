"""The proof that a run ended well and used the trial's values."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from axqua.core.errors import InputError
from axqua.core.text import listed
from axqua.flow.balance import flux_imbalance, is_steady
from axqua.flow.fields import Table
from axqua.solvers.names import KS
from axqua.solvers.openfoam import flows, probing
from axqua.solvers.openfoam.amending import bed_patches, by_known_name
from axqua.solvers.openfoam.built import Built
from axqua.solvers.openfoam.dictionary import read, values
from axqua.solvers.openfoam.plan import OpenFoamPlan, OpenFoamReport
from axqua.solvers.solver import Outcome, RunFailedError, Trial

# How far an inflow may be from what was asked. With a free surface, the inlet's interface cell lets some air in.
_NOTED, _REFUSED, _REFUSED_WITH_AIR = 0.005, 0.01, 0.1
_RATES = ("flowRate", "massFlowRate")  # these state the water's discharge; with the others it follows from its level


def collect(built: Built, bed: str, folder: Path, trial: Trial, exit_code: int) -> Outcome:
    try:
        plan, report = OpenFoamPlan.load(folder), OpenFoamReport.load(folder)
    except (OSError, ValueError):
        raise RunFailedError(f"{built.application} ended with exit code {exit_code} and left no result") from None
    seconds = report.computed if built.simulates_time else None
    asked = trial.inflows(flows.discharges(built))
    try:
        if report.failure or exit_code:
            raise RunFailedError(report.failure or f"the run ended with exit code {exit_code}")
        _read_back(built, bed, folder / report.time, report, trial)
        table = probing.load(probing.Places.from_json(plan.places).file_in(folder))
        notes = [*_compared_inflows(built, report, trial, asked, plan.fixed), *_in_the_air(trial, table)]
    except (RunFailedError, InputError, OSError, ValueError) as error:
        raise RunFailedError(str(error), seconds) from None
    if not report.settled and not plan.fixed:
        done = f"{report.computed:g} {'s' if seconds else 'iterations'}"
        notes.append(f"{plan.application} was stopped after {done}, with the values at the points still changing.")
    if trial.situation.duration and seconds is None:
        notes.append(f"{plan.application} simulates no time, so `duration` is passed over and it runs to convergence.")
    imbalance = flux_imbalance(report.flows.values())
    remaining = {name: math.inf if left is None else left for name, left in report.remaining.items()}
    return Outcome(
        simulated_seconds=seconds,
        flux_imbalance=imbalance,
        # Under a lid the flows balance long before the run has converged.
        steady=is_steady(imbalance, plan.flux_tolerance, report.settled),
        remaining={} if plan.fixed else {name: remaining[name] for name in trial.quantities if name in remaining},
        notes=tuple(notes),
        details={
            "cas": "system/controlDict",
            "results": report.time,
            "flowrate": sum(asked.values()) if asked else None,
            "prescribed_flowrates": list(asked.values()),
            "prescribed_elevations": [level] if (level := trial.situation.prescribed_elevation) is not None else [],
            "friction": {name: value for name, value in trial.parameters.items() if name.lower() == KS},
            "application": plan.application,
            "iterations": round(report.computed / plan.time_step) if seconds is None else None,
            "flows": report.flows,
        },
    )


def _read_back(built: Built, bed: str, result: Path, report: OpenFoamReport, trial: Trial) -> None:
    for name, value in by_known_name(trial.parameters).items():
        if name == KS:
            conditions = read(result / "nut").get("boundaryField", {})
            patches = [patch for patch in bed_patches(built, bed) if patch.size]
            found = [values(conditions.get(patch.name, {}).get("Ks")) for patch in patches]
        else:
            found = [np.array([report.constants[name]]) if name in report.constants else None]
        for used in found or [None]:
            if used is None or not np.allclose(used, value, rtol=1e-5, atol=0):
                shown = "none" if used is None else f"{used.mean():g}"
                raise RunFailedError(f"the trial value {name} = {value:g} did not reach the solver, which used {shown}")


def _compared_inflows(
    built: Built, report: OpenFoamReport, trial: Trial, asked: Mapping[int, float], cut_short: bool
) -> Iterator[str]:
    total = sum(asked.values())
    is_changed = trial.situation.discharge is not None or trial.discharge_factor != 1
    for number, opening in flows.inflows(built).items():
        if number not in asked or not opening.patch.size or trial.smoke or (cut_short and opening.rows):
            continue
        found = report.flows[opening.patch.name]
        miss = abs(found - asked[number]) / (asked[number] or total or 1)
        said = f"inflow {opening.patch.name} gave {found:.4g} m3/s of water, where {asked[number]:.4g} m3/s were asked"
        with_air = _REFUSED_WITH_AIR if is_changed or opening.key in _RATES else math.inf
        if miss > (_REFUSED if opening.exact else with_air):
            raise RunFailedError(f"the {said}")
        if miss > _NOTED:
            yield f"The {said}."


def _in_the_air(trial: Trial, table: Table) -> Iterator[str]:
    ids = trial.points.ids[table[probing.IN_THE_AIR] > 0] if len(table[probing.DRY]) == len(trial.points) else ()
    if len(ids) and set(trial.quantities) & set(probing.IN_THE_FLOW):
        yield f"These points are in the air, and are compared as dry: {listed(ids, 10)}."
