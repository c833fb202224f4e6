"""A run's folder: a copy of the case with the trial's values, and the plan for the program that makes the run."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import numpy as np

from axqua.case.schema import Case
from axqua.core.situations import DISCHARGE_FACTOR
from axqua.solvers.openfoam import controls, driver, flows, sources
from axqua.solvers.openfoam.amending import amend, set_values
from axqua.solvers.openfoam.built import Built, time_name
from axqua.solvers.openfoam.dictionary import Entries, lines, word
from axqua.solvers.openfoam.locating import Locator
from axqua.solvers.openfoam.plan import OpenFoamPlan, OpenFoamReport
from axqua.solvers.openfoam.syntax import stored
from axqua.solvers.solver import Trial

# Function objects that change the solution. All others only report, and are left out of a run.
_ACTING = ("limitFields", "setFlow", "setTimeStep", "setTimeStepFaRegion", "timeActivatedFileUpdate", "coded")
_SMOKE_STEPS = 20
_LONGEST_SPANS, _LONGEST_ITERATIONS, _LONGEST_PASSAGES = 4, 2000, 12  # a passage is the volume over the discharge


def write_run(folder: Path, case: Case, locator: Locator, trial: Trial) -> None:
    built = locator.built
    files = {place: path for place, path in built.files.items() if place != "system/functions"}
    start = time_name(built.start)
    factors = _flow_factors(built, trial)
    if warm := _warm_start(built, trial):
        files = {place: path for place, path in files.items() if not place.startswith(f"{start}/")}
        start = warm.name
        files |= sources.fields_in(warm, start)
    else:  # unlike those of another run, the first fields need no change for a factor of 1
        factors = {opening: factor for opening, factor in factors.items() if factor != 1}
    sources.copy(files, built.folder, folder, trial.edited)
    set_values(folder, built, case.openfoam.bed_patch, trial.parameters, factors)
    if built.alpha and (level := trial.situation.prescribed_elevation) is not None:
        amend(folder / "constant/hRef", folder, {"value": (repr(float(level)),)})
    plan = _plan(case, locator, trial, float(start))
    if plan.residuals:
        amend(folder / "system/fvSolution", folder, {})  # uncompressed, for the driver to append to
    if plan.processors > 1:
        _decompose_in(folder, built, plan.processors)
    controls.write_stage(folder, plan, plan.start, *driver.first_stage(plan))
    plan.save(folder)


def write_export(
    folder: Path, built: Built, bed: str, parameters: Mapping[str, float], edited: Mapping[Path, bytes]
) -> None:
    """With an old result, the first fields come along too, so that the case can also be run from scratch."""
    files = dict(built.files)
    first = next(iter(sources.times(built.folder)), None)
    if first and stored(first / "nut") and stored(first / "U") and first.name != time_name(built.start):
        files |= sources.fields_in(first, first.name)
    sources.copy(files, built.folder, folder, edited)
    factor = parameters.get(DISCHARGE_FACTOR, 1.0)
    factors = dict.fromkeys(flows.openings(built), factor) if factor != 1 else {}
    set_values(folder, built, bed, parameters, factors, in_place=True)
    if (end := float(time_name(built.start)) + built.span) > built.end_time:
        amend(folder / "system/controlDict", folder, {"endTime": (f"{end:.12g}",)}, in_place=True)


def _flow_factors(built: Built, trial: Trial) -> dict[flows.Opening, float]:
    """By what each prescribed flow is multiplied. A prescribed outflow follows the total."""
    inflows = flows.inflows(built)
    as_built = flows.discharges(built)
    asked = {number: flow for number, flow in trial.inflows(as_built).items() if as_built.get(number)}
    total = sum(asked.values()) / sum(as_built[number] for number in asked) if asked else trial.discharge_factor
    own = {inflows[number]: flow / as_built[number] for number, flow in asked.items()}
    return {opening: float(own.get(opening, total)) for opening in flows.openings(built)}


def _warm_start(built: Built, trial: Trial) -> Path | None:
    """The result of the nearest run.

    A transient run only continues itself, since it may keep its history. So does one with edited files, since
    the fields of another run hold that run's numbers.
    """
    if trial.smoke:
        return None
    starts_from_others = built.steady and not trial.edited
    for neighbour in sorted(trial.neighbours, key=lambda neighbour: float(np.linalg.norm(neighbour.offset))):
        is_itself = not np.any(neighbour.offset) and not trial.situation.duration
        if (starts_from_others or is_itself) and (neighbour.folder / OpenFoamReport.NAME).is_file():
            report = OpenFoamReport.load(neighbour.folder)
            if not report.failure and stored(neighbour.folder / report.time / "U"):
                return neighbour.folder / report.time
    return None


def _plan(case: Case, locator: Locator, trial: Trial, start: float) -> OpenFoamPlan:
    built = locator.built
    step = built.time_step
    duration = trial.situation.duration if built.simulates_time else None
    length = _SMOKE_STEPS * step if trial.smoke else duration or built.span
    discharge = sum(trial.inflows(flows.discharges(built)).values())
    passages = _LONGEST_PASSAGES * locator.mesh.volume / discharge if discharge else 0
    places = locator.places(trial.points)
    functions = found if isinstance(found := built.control.get("functions"), dict) else {}
    acting = {name: entries for name, entries in functions.items() if word(functions, name, "type") in _ACTING}
    return OpenFoamPlan(
        application=built.application,
        processors=case.openfoam.n_processors,
        steady=built.steady,
        start=start,
        time_step=step,
        span=length,
        longest=max(_LONGEST_SPANS * length, passages if built.simulates_time else _LONGEST_ITERATIONS * step),
        fixed=trial.smoke or duration is not None,
        residuals=_without_own_stop(built) if built.steady else {},
        functions=lines(acting).decode(errors="replace"),
        fields=["U", *(["k"] if built.has_tke else []), *([built.alpha] if built.alpha else [])],
        densities=list(built.densities.values()) if built.alpha else [],
        open_patches=[patch.name for patch in flows.open_patches(built) if patch.size],
        wet_depth=case.hydrodynamics.wet_depth,
        flux_tolerance=case.hydrodynamics.flux_tolerance,
        tolerance=dict(trial.tolerance),
        watched=locator.watched(places) if built.steady else [],
        places=asdict(places),
    )


def _without_own_stop(built: Built) -> Entries:
    solution = built.optional("system/fvSolution")
    stops = {name: solution.get(name, {}).get("residualControl", ()) for name in ("SIMPLE", "PIMPLE")}
    return {name: {"residualControl": dict.fromkeys(keys, "0")} for name, keys in stops.items() if keys}


def _decompose_in(folder: Path, built: Built, processors: int) -> None:
    """The user's decomposition, if it has as many parts."""
    if word(built.optional("system/decomposeParDict"), "numberOfSubdomains") != str(processors):
        header = {"version": "2.0", "format": "ascii", "class": "dictionary", "object": "decomposeParDict"}
        entries = {"FoamFile": header, "numberOfSubdomains": str(processors), "method": "scotch"}
        (folder / "system/decomposeParDict").write_bytes(lines(entries))
