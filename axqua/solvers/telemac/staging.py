"""Writing the input files of a run."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from axqua.case.schema import Case
from axqua.core.quantities import ARRIVAL, BED_CHANGE, DEPTH, DISCHARGE, QUANTITIES
from axqua.core.situations import Situation
from axqua.flow.fields import FRICTION
from axqua.flow.planes import followed
from axqua.flow.sites import Sites
from axqua.solvers.solver import Trial
from axqua.solvers.telemac.built import BuiltModel
from axqua.solvers.telemac.flood_frames import key_period
from axqua.solvers.telemac.forcing import SOURCES
from axqua.solvers.telemac.module import MODULES, Module
from axqua.solvers.telemac.plan import EASED, PLANE_SERIES, PROBES, REVISION, SERIES, WATCH, TelemacPlan
from axqua.solvers.telemac.probes import frame_period, probes_text
from axqua.solvers.telemac.restart import STATIC
from axqua.solvers.telemac.steering import WIDTH, Value
from axqua.solvers.telemac.steerings import RESTART, SWITCHES
from axqua.solvers.telemac.variant import Variant
from axqua.solvers.telemac.warm_start import write_warm_start

_SERIES = "TIME SERIES FILE 1"
_SMOKE_STEPS = 10
_MOST_WATCHED = 5000  # points; an even choice among more has the same RMS
_USUAL, _FINEST = 1 / 5, 1 / 1000  # tolerances, as shares of an instrument's error
_OF_EVERY_RUN: dict[str, Value] = {
    "MASS-BALANCE": True,
    "LISTING PRINTOUT": None,
    "STOP IF A STEADY STATE IS REACHED": None,
    "PARALLEL PROCESSORS": None,
}
_SMALL_INPUTS = ("FRICTION DATA FILE", "LIQUID BOUNDARIES FILE", "FORTRAN FILE")


def is_steady_run(model: BuiltModel, situation: Situation, sites: Sites) -> bool:
    """Readings with a time make a run unsteady, even if its boundary values come to rest."""
    return not (model.unsteady or situation.hydrographs or sites.need_the_clock)


def stage(folder: Path, case: Case, variant: Variant, sites: Sites) -> None:
    model, trial, forcing = variant.model, variant.trial, variant.forcing
    clock, is_steady = model.clock, is_steady_run(model, trial.situation, sites)
    seconds = clock.seconds(trial.situation.duration or forcing.end - forcing.start) + forcing.lead_in
    if trial.smoke:
        seconds = min(seconds, _SMOKE_STEPS * clock.step)
    settles = is_steady and not trial.smoke and trial.situation.duration is None
    spin_up = 0 if is_steady or trial.smoke else trial.situation.spin_up or forcing.lead_in
    has_derivatives = case.calibration.use_derivatives and not (trial.smoke or trial.situation.roughness_factor)
    keeps_key_frames = has_derivatives and trial.needs_derivatives and not is_steady
    changes = {name: _output(MODULES[name], model, is_steady) for name in model.steerings if name in MODULES}
    changes[model.module.name] |= _OF_EVERY_RUN | (_planes(variant) if model.steering.is_3d else {})
    if is_steady:
        changes[model.module.name] |= clock.keywords_for_whole_run(seconds)
    else:
        changes[model.module.name] |= _flood(folder, variant, sites, seconds, spin_up, keeps_key_frames)
    static = [name for name in STATIC if model.previous and name in model.previous.names]
    static = [name for name in static if name != FRICTION or not variant.values.set_friction]
    if settles:
        inside = np.flatnonzero(sites.stencil.inside & (sites.line < 0))
        inside = inside if inside.size else np.flatnonzero(sites.stencil.inside)
        sites.watch(inside[:: 1 + len(inside) // _MOST_WATCHED]).save(folder / WATCH)
    # A flood may only be eased into while nothing is compared.
    ease_seconds = 0.75 * seconds if settles else (seconds if is_steady and not trial.smoke else spin_up) / 2
    nearest = write_warm_start(folder, variant, static, case.calibration.use_derivatives) if settles else None
    TelemacPlan(
        steering=variant.write(folder, changes),
        parameters=dict(trial.parameters),
        bulky=_bulky(variant),
        pysource=str(case.telemac.pysource) if case.telemac.pysource else None,
        processors=case.telemac.n_processors,
        echo=bool(variant.values.keywords),
        wet_depth=case.hydrodynamics.wet_depth,
        flux_tolerance=case.hydrodynamics.flux_tolerance,
        seconds=seconds,
        settles=settles,
        ramp_seconds=model.ramp_seconds,
        eased_seconds=_ease(folder, variant, ease_seconds),
        tolerance=tolerance_of(trial, sites),
        static=static,
        open_nodes=_open_nodes(model) if is_steady and not trial.smoke else [],
        time_scale=nearest.time_scale if nearest else None,
        may_leap=not nearest or nearest.ending != "restless",
        is_continued=any(not neighbour.offset.any() for neighbour in trial.neighbours),
        revision=REVISION,
        begin=forcing.begin,
        counts_from=None if is_steady else forcing.begin + spin_up,
        has_memory=model.has_memory,
        nodes=model.geometry.nodes,
        lead_in=forcing.lead_in,
        module=model.module.name,
        builds=_builds(folder, case, variant),
        keeps_key_frames=keeps_key_frames,
    ).save(folder)


def _output(module: Module, model: BuiltModel, is_steady: bool) -> dict[str, Value]:
    """The user's printouts, and all that sampling and restarts need. A later question then needs no new run."""
    steering = model.steerings[module.name]
    needed = list(module.printouts)
    if module.planes_file:
        needed += [] if is_steady else ["MAXZ", "TMXZ"]
    elif module == model.module:
        further = {
            ("K", "E"): steering.number("TURBULENCE MODEL", 1) == 3,
            ("OMEGA", "1/R"): steering.flag("SECONDARY CURRENTS"),
            ("T*",): is_steady and steering.number("NUMBER OF TRACERS", 0),
            ("MAXZ", "TMXZ", "MAXV", "TMXV"): not is_steady,
        }
        needed += [letter for letters, applies in further.items() if applies for letter in letters]
    own = re.findall(r"[^,; ]+", steering.string(module.printouts_keyword))
    letters = ",".join(dict.fromkeys([*needed, *own]))
    return {
        module.printouts_keyword: f"{letters},"[: WIDTH - 2].rpartition(",")[0],  # TELEMAC keeps no longer a list
        module.result_keyword: module.result_file,
        f"{module.result_keyword} FORMAT": "SERAFIND",
    }


def _planes(variant: Variant) -> dict[str, Value]:
    """The restart file serves as the 3D result. It holds the whole state, and has a period of its own."""
    return {
        "3D RESULT FILE": None,
        RESTART: variant.model.module.planes_file,
        f"{RESTART} FORMAT": "SERAFIND",
        f"{RESTART} PRINTOUT PERIOD": None,
        f"RECORD NUMBER IN {RESTART}": None,
        SWITCHES[RESTART]: SWITCHES[RESTART] in variant.dictionary or None,
        "VARIABLES FOR 3D GRAPHIC PRINTOUTS": "Z,U,V,W,K",  # for the series
        "INFORMATION ABOUT MASS-BALANCE FOR EACH LISTING PRINTOUT": None,
    }


def _flood(
    folder: Path, variant: Variant, sites: Sites, seconds: float, spin_up: float, keeps_key_frames: bool
) -> dict[str, Value]:
    """Write what an unsteady run needs to keep series at the gauges. Returns the keywords of its time and output."""
    model, trial = variant.model, variant.trial
    clock = model.clock
    is_3d = model.steering.is_3d
    rows = np.flatnonzero(
        followed(sites, trial.points, trial.quantities) if is_3d else sites.followed(trial.quantities)
    )
    lacks_series = variant.dictionary and model.steering.spelled(_SERIES) not in variant.dictionary
    # TELEMAC projects a mesh in spherical coordinates, so that no probe would be found in it.
    has_probes = not (lacks_series or model.steering.flag("SPHERICAL COORDINATES"))
    period = None
    if rows.size and not has_probes:
        clock, period = clock.with_frames(seconds, frame_period(clock, seconds))
    # In 3D the highest speed comes from the frames. They change variable steps a little, so all such runs write them.
    elif keeps_key_frames or is_3d or clock.is_variable:
        clock, period = clock.with_frames(seconds, key_period(clock, seconds - spin_up))
    keywords = clock.keywords_for_whole_run(seconds, period)
    if clock.step != model.clock.step:
        keywords["TIME STEP"] = clock.step
    # TELEMAC's maxima start with its first printout, which only sets them to the bed. A variable step leaves that
    # step unknown, so there the driver mends them.
    if spin_up and not clock.is_variable:
        keywords["NUMBER OF FIRST TIME STEP FOR GRAPHIC PRINTOUTS"] = max(0, math.ceil(spin_up / clock.step) - 1)
    if rows.size:
        (watch := sites.watch(rows)).save(folder / WATCH)
    if rows.size and has_probes:
        probes = probes_text(model.geometry.grid(), watch.nodes, clock, variant.forcing.begin, seconds)
        (folder / PROBES).write_text(probes, "ascii")
        files = {_SERIES: SERIES} | ({"3D TIME SERIES FILE": PLANE_SERIES} if is_3d else {})
        keywords |= {
            "TIME SERIES COORDINATES FILE 1": PROBES,
            **files,
            **{f"{key} FORMAT": "SERAFIND" for key in files},
        }
    return keywords


def _ease(folder: Path, variant: Variant, seconds: float) -> float:
    """A sudden change of discharge or level can upset a model with long steps, so a gentle one is kept ready."""
    if not seconds or variant.forcing.lead_in or (variant.model.unsteady and variant.trial.situation.hydrographs):
        return 0
    built = replace(variant, trial=replace(variant.trial, parameters={}, situation=Situation())).boundary_values
    if not (series := variant.forcing.eased_from(built, seconds)):
        return 0
    (folder / EASED).write_text(series.text(), "utf-8")
    return seconds


def _open_nodes(model: BuiltModel) -> list[int]:
    has_other_sources = model.steering.entry(SOURCES) or model.fortran.sources
    return [] if has_other_sources else [node for boundary in model.boundaries for node in boundary.nodes.tolist()]


def _builds(folder: Path, case: Case, variant: Variant) -> str | None:
    """Only user Fortran that no parameter changes is worth keeping compiled."""
    sources = variant.model.fortran.sources
    if not sources or variant.values.fortran or any(map(variant.model.texts.is_edited, sources)):
        return None
    return os.path.relpath(case.results.resolve() / "compiled-fortran", folder.resolve())


def _bulky(variant: Variant) -> list[str]:
    names = {
        variant.file_name(module, keyword, path)
        for (module, keyword), path in variant.model.inputs.items()
        if not (keyword in _SMALL_INPUTS or keyword.endswith("STEERING FILE") or variant.model.texts.is_edited(path))
    }
    return sorted(names)


def tolerance_of(trial: Trial, sites: Sites) -> dict[str, float]:
    """The fitted quantities must settle. Where there are none, as in a prediction, all that are sampled."""
    stated: Mapping[str, float] = {q: allowed for q, allowed in trial.tolerance.items() if q in trial.quantities}
    never_settled = (BED_CHANGE, ARRIVAL) if len(sites.sections) else (BED_CHANGE, ARRIVAL, DISCHARGE)
    quantities = [quantity for quantity in stated or trial.quantities if quantity not in never_settled] or [DEPTH]
    errors = {quantity: QUANTITIES[quantity].instrument_error for quantity in quantities}
    return {q: max(stated.get(q, _USUAL * error), _FINEST * error) for q, error in errors.items()}
