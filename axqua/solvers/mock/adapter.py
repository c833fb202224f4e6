"""The mock behind the solver protocol. It runs as a subprocess, as real solvers do."""

import json
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from axqua.case.schema import Case
from axqua.core.errors import InputError
from axqua.core.files import digest
from axqua.core.launch import Launch, exit_reason, last_words
from axqua.core.parameters import Parameter, Zone
from axqua.core.quantities import ARRIVAL, DEPTH, DISCHARGE, LEVEL, SPEED, TKE, U
from axqua.core.situations import DISCHARGE_FACTOR, Situation
from axqua.core.targets import Points
from axqua.flow.balance import flux_imbalance
from axqua.flow.fields import Table
from axqua.flow.frames import Frames
from axqua.flow.sampling import sample
from axqua.flow.sites import Sites
from axqua.solvers.facts import Facts
from axqua.solvers.mesh_solver import MeshSolver
from axqua.solvers.mock import river
from axqua.solvers.mock.frames import RiverFrames, river_mesh
from axqua.solvers.setup import ROUGHNESS, Setup, stated_boundaries
from axqua.solvers.solver import Capabilities, Model, Outcome, RunFailedError, RunProgress, Solver, Timeline, Trial

QUANTITIES = (DEPTH, LEVEL, SPEED, U, TKE, DISCHARGE, ARRIVAL)
_REVISION = 1  # raise it when the river or its physics changes, so that stored runs are not reused
_LEAST_FLOW = 0.5  # m3/s; with less, the riffles turn supercritical
_CLOCK = re.compile(r"time (\d+) of (\d+) s")


class MockSolver(MeshSolver):
    capabilities = Capabilities(follows_time=True)

    def __init__(self, case: Case, steering_file: Path | None = None) -> None:
        super().__init__(river_mesh(), case.hydrodynamics.wet_depth, river.BED.ravel())
        self._case = case
        self._built = river.ROUGHNESS | (_stated_roughness(steering_file) if steering_file else {})

    @cached_property
    def model(self) -> Model:
        is_wet = river.flow(river.ROUGHNESS, river.DISCHARGE, None)["level"][:, None] > river.BED
        return Model(
            label="mock solver",
            zones={name: Zone(ks, "Nikuradse", "m") for name, ks in self._built.items()},
            inflows={1: river.DISCHARGE},
            outline=[np.column_stack([river.X[[0, -1, -1, 0, 0]], river.Y[[0, 0, -1, -1, 0]]])],
            notes=("The solver is a mock: a small model of a synthetic reach.",),
            wet_shares={name: float(is_wet[zone == river.ZONE].mean()) for zone, name in enumerate(self._built)},
            outlet_bed=float(river.BED[-1].min()),
            facts=Facts({"equations": "one-dimensional flow, shared out over strips", "friction law": "Nikuradse"}),
        )

    def of(self, situation: Situation) -> Solver:
        return MockSolver(self._case, situation.steering_file) if situation.steering_file else self

    def timeline(self, situation: Situation) -> Timeline:
        if not situation.hydrographs:
            return Timeline(discharge=situation.discharge or river.DISCHARGE)
        peak = situation.peak_flowrate or situation.summed_peak
        return Timeline("its inflow follows a hydrograph", 0.0, _flood(situation)["end"], discharge=peak)

    def progress(self, folder: Path) -> RunProgress | None:
        clock = _CLOCK.findall(last_words(folder))
        return RunProgress(*map(float, clock[-1])) if clock else None

    def inputs(self) -> dict[str, str]:
        changed = {} if self._built == river.ROUGHNESS else {"mock roughness": digest(self._built)}
        return {"mock reach": digest(_REVISION), **changed}

    def refusals(
        self, parameters: Sequence[Parameter], quantities: Sequence[str], situations: Sequence[Situation]
    ) -> list[str]:
        known = [*river.ROUGHNESS, DISCHARGE_FACTOR]
        unknown = [one.name for one in parameters if one.name not in known]
        negative = [one.name for one in parameters if one.name in known and one.min <= 0]
        in_files = [one.name for one in self._case.calibration.parameters if one.file]
        return [
            *(f"The mock has no parameter {name}. It has {', '.join(known)}." for name in unknown),
            *(f"{name}: a roughness needs a min above 0." for name in negative),
            *(f"{name}: the mock reads no file, so it has no number to set." for name in in_files),
            *(f"The mock has no {q}. It has {', '.join(QUANTITIES)}." for q in quantities if q not in QUANTITIES),
            *(f"Situation {s.name!r}: {reason}" for s in situations if (reason := _unusable_flood(s))),
        ]

    def require(self) -> None:
        """The mock is part of axqua."""

    def prepare(self, folder: Path, trial: Trial) -> Launch:
        situation, roughness = trial.situation, self._roughness(trial.parameters)
        if situation.hydrographs:
            _write_input(folder, roughness=roughness, **_flood(situation, trial.discharge_factor))
            program = ["-m", "axqua.solvers.mock.flood"]
        else:
            discharge = trial.inflows({1: river.DISCHARGE})[1]
            _write_input(folder, roughness=roughness, discharge=discharge, outflow_level=situation.prescribed_elevation)
            program = [river.__file__]
        return Launch((sys.executable, "-P", *program), {"OPENBLAS_NUM_THREADS": "1"})

    def collect(self, folder: Path, trial: Trial, exit_code: int) -> Outcome:
        if exit_code:
            raise RunFailedError(exit_reason(folder, exit_code))
        result, roughness = _read_result(folder), self._roughness(trial.parameters)
        if not np.array_equal(result["ks"], river.by_strip(roughness)):
            raise RunFailedError("the result holds another roughness than the trial")
        if trial.situation.hydrographs:
            peak = result["discharge"][:, 0].max()
            return Outcome(float(result["time"][-1]), details={"flowrate": peak, "friction": roughness})
        fluxes = (result["speed"] * np.maximum(result["level"][:, None] - river.BED, 0)).sum(axis=1) * river.STRIP
        return Outcome(
            flux_imbalance=flux_imbalance([fluxes[0], -fluxes[-1]]),
            steady=True,  # the equations are those of steady flow
            details={"flowrate": fluxes[0], "prescribed_elevations": [result["level"][-1]], "friction": roughness},
        )

    def frames(self, folder: Path, trial: Trial) -> Frames:
        return RiverFrames(_read_result(folder), trial.situation.spin_up or 0)

    def setup(self, trial: Trial, folder: Path | None = None) -> Setup:
        ks = _read_result(folder)["ks"] if folder else river.by_strip(self._roughness(trial.parameters))
        return Setup(stated_boundaries(trial.situation), mesh=river_mesh(), fields={ROUGHNESS: ks.ravel()})

    def export(self, folder: Path, parameters: Mapping[str, float], edited: Mapping[Path, bytes] | None = None) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(river.__file__, folder / "river.py")
        discharge = river.DISCHARGE * parameters.get(DISCHARGE_FACTOR, 1)
        _write_input(folder, roughness=self._roughness(parameters), discharge=discharge, outflow_level=None)

    def _roughness(self, parameters: Mapping[str, float]) -> dict[str, float]:
        return {name: float(parameters.get(name, built)) for name, built in self._built.items()}


def at_points(
    result: Mapping[str, np.ndarray], x: np.ndarray, y: np.ndarray, wet_depth: float
) -> tuple[Table, np.ndarray]:
    """For synthetic surveys: the values by quantity of a steady `river.flow` at these places, and which are dry."""
    x, y = np.array([x, y], float)
    points = Points(np.arange(len(x)), x, y, np.zeros(len(x)), np.full(len(x), np.nan))
    return sample(RiverFrames(result), Sites(river_mesh(), points), (DEPTH, SPEED, U, TKE, LEVEL), wet_depth)


def _flood(situation: Situation, factor: float = 1.0) -> dict[str, Any]:
    """The arguments of `flood.wave` that follow from a situation with a hydrograph."""
    hydrograph = next(iter((situation.hydrographs or {}).values()))
    if situation.peak_flowrate:
        factor *= situation.peak_flowrate / situation.summed_peak
    level = situation.prescribed_elevation
    series = situation.outflow_levels
    return {
        "times": hydrograph.times,
        "flows": [flow * factor for flow in hydrograph.flows],
        "end": situation.duration or hydrograph.times[-1],
        "curve": situation.outflow_curve if level is None else [(0, level)],
        "levels": series and list(zip(series.times, series.levels, strict=True)),
    }


def _unusable_flood(situation: Situation) -> str:
    if not situation.hydrographs:
        return (
            "`peak_flowrate` scales a hydrograph, so the mock needs `hydrographs`." if situation.peak_flowrate else ""
        )
    if list(situation.hydrographs) != [1]:
        return "the mock has one inflow, so `hydrographs` takes the number 1 only."
    if (least := min(_flood(situation)["flows"])) < _LEAST_FLOW:
        return f"the hydrograph falls to {least:g} m3/s. The mock's river needs at least {_LEAST_FLOW:g} m3/s."
    if _flood(situation)["end"] <= 0:
        return "the hydrograph ends before the run begins. Set `start` to its first date."
    return ""


def _stated_roughness(steering_file: Path) -> dict[str, float]:
    """The mock's steering file is JSON, and changes the built roughness of some zones."""
    try:
        stated = json.loads(steering_file.read_bytes())
        roughness = {name: float(ks) for name, ks in stated.pop("roughness").items()}
        if not stated and roughness.keys() <= river.ROUGHNESS.keys() and all(ks > 0 for ks in roughness.values()):
            return roughness
        cause = "it holds something else"
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        cause = str(error)
    raise InputError(
        f"{steering_file} is no steering file of the mock ({cause}). "
        'It states the roughness of some of zone1, zone2 and zone3, as in {"roughness": {"zone3": 0.8}}.'
    )


def _write_input(folder: Path, **given: object) -> None:
    (folder / "input.json").write_text(json.dumps(given, indent=1))


def _read_result(folder: Path) -> dict[str, np.ndarray]:
    try:
        with np.load(folder / "result.npz") as result:
            return dict(result)
    except (FileNotFoundError, EOFError, BadZipFile) as error:
        raise RunFailedError(f"result.npz cannot be read: {error}") from None
