"""A finished calibration of any size without a solver: a synthetic bend whose outputs are linear in the parameters.

Each parameter is the roughness of one stretch. Its run can be sampled anywhere and at any time, as a solver's can.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from axqua.case.schema import Case
from axqua.core.parameters import Parameter, ParameterSpace, Prior, Zone
from axqua.core.quantities import DEPTH, LEVEL, SPEED
from axqua.core.situations import Situation
from axqua.core.targets import MAXIMUM, Points, Targets
from axqua.inference.error_model.findings import Discrepancy, ErrorFindings
from axqua.inference.result import EngineResult, Step, StopDecision
from axqua.inference.surrogate import Surrogate
from axqua.report.publish import replace_calibration
from axqua.results.assessment import assess
from axqua.results.store import Overview
from axqua.runs.observations import observations_of
from axqua.runs.run import Run
from axqua.solvers.output import Output
from axqua.solvers.solver import Model, Solver, Trial
from axqua.study.study import Study, Survey

SIGMA = 0.05
BUILT = 0.3
CENTRE, RADIUS, HALF_WIDTH = np.array([712_000, 5_340_000]), 1000 / np.pi, 30
READING_EVERY = 900.0  # s
WAVE = 40 * 86400.0  # s between two peaks of 0.5 m


def bend(along: np.ndarray, across: np.ndarray) -> np.ndarray:
    """A half circle 1 km long and 60 m wide, in UTM coordinates. `across` is 1 at the left bank."""
    radius, angle = RADIUS + HALF_WIDTH * across, np.pi * along
    return CENTRE + np.column_stack([-radius * np.cos(angle), radius * np.sin(angle)])


def unbent(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    east, north = x - CENTRE[0], y - CENTRE[1]
    return np.arctan2(np.abs(north), -east) / np.pi, (np.hypot(east, north) - RADIUS) / HALF_WIDTH


@dataclass
class LinearSolver(Solver):
    model: Model = None  # type: ignore[assignment]
    hashes: dict[str, str] = field(default_factory=lambda: {"bend.slf": "0" * 64})

    def inputs(self) -> dict[str, str]:
        return self.hashes

    def bed(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        along, across = unbent(x, y)
        return np.where(np.abs(across) <= 1.1, 100 - along + 0.6 * across**2, np.nan)

    def linear(self, points: Points, quantity: str) -> tuple[np.ndarray, np.ndarray]:
        """The quantity is the first plus the second times the parameters."""
        (along, across), count = unbent(points.x, points.y), len(self.model.zones)
        nearness = np.exp(-np.abs(along[:, None] - (np.arange(count) + 0.5) / count) * count)
        wave = np.where(points.statistic == MAXIMUM, 0.5, np.nan_to_num(0.5 * np.sin(np.pi * points.time / WAVE) ** 4))
        if quantity == SPEED:
            return 1.5 - 0.5 * across**2, -0.5 * nearness * (1 + 0.3 * np.sin(40 * along))[:, None]
        return 1 + wave - 0.6 * across**2 + (self.bed(points.x, points.y) if quantity == LEVEL else 0), nearness

    def sample(self, folder: Path, trial: Trial) -> Output:
        values, parts = list(trial.parameters.values()), (self.linear(trial.points, q) for q in trial.quantities)
        table = np.column_stack([offset + slopes @ values for offset, slopes in parts])
        outside = np.isnan(self.bed(trial.points.x, trial.points.y))
        return Output(np.where(outside[:, None], np.nan, table), np.zeros(len(table), bool))

    def derivatives(self, folder: Path, trial: Trial) -> Mapping[str, np.ndarray]:
        slopes = np.stack([self.linear(trial.points, quantity)[1] for quantity in trial.quantities], axis=-1)
        return {name: slopes[:, index] for index, name in enumerate(trial.parameters)}

    def export(self, folder: Path, parameters: Mapping[str, float], edited: object = None) -> None:
        folder.mkdir()
        (folder / "values.txt").write_text(repr(parameters), encoding="utf-8")


@dataclass(frozen=True)
class Finished:
    study: Study
    calibration: EngineResult
    runs: list[list[Run]]
    offset: np.ndarray
    matrix: np.ndarray  # outputs = offset + matrix @ parameters

    @property
    def folder(self) -> Path:
        return self.study.case.results / "calibration"

    def write(self) -> Overview:
        results, fitted = self.study.case.results, np.ones(len(self.matrix), bool)
        found = assess(self.study, self.calibration, self.runs, fitted, results, smoke=False)
        return replace_calibration(self.study, results, found)


def finished(
    folder: Path,
    parameters: int,
    points: int,
    names: list[str] | None = None,
    seed: int = 0,
    *,
    gauges: int = 0,
    nodes: int = 0,
    blunders: Sequence[int] = (),
    settings: Mapping[str, object] | None = None,
) -> Finished:
    """Depth and speed at each of the `points`, or so many levels in all at some `gauges`.

    The draws are exact, from the closed form. The second run has failed. The `blunders` are targets 1 too high.
    """
    rng, names = np.random.default_rng(seed), names or [f"zone{n + 1}" for n in range(parameters)]
    solver, targets = LinearSolver(_model(names, nodes)), _targets(rng, points, gauges)
    parts = [solver.linear(targets.points, quantity) for quantity in targets.quantities]
    offset, matrix = np.concatenate([part[0] for part in parts]), np.vstack([part[1] for part in parts])
    clean, is_blunder = rng.normal(offset + matrix @ rng.uniform(0.3, 0.6, parameters), SIGMA), np.zeros(len(offset))
    is_blunder[list(blunders)] = 1
    prior, zones = Prior(0.01, 1.0, "normal", 0.5, 0.12), solver.model.zones
    space = ParameterSpace([Parameter(n, prior, "m", zone=zones[n], zones=(n,), built=BUILT) for n in names])
    given = {"solver": "mock", "project": {"name": "Synthetic bend", "crs_epsg": 25832}, "calibration": settings or {}}
    case = Case.model_validate(
        given, context={"file": folder / "case.yml", "folder": folder, "notes": (), "solver_keys": None}
    )
    study = Study(case, solver, space, [Survey(Situation(), replace(targets, value=clean + is_blunder))])

    covariance = np.linalg.inv(matrix.T @ matrix / SIGMA**2 + np.eye(parameters) / 0.12**2)
    best = covariance @ (matrix.T @ (clean - offset) / SIGMA**2 + 0.5 / 0.12**2)
    draws = rng.multivariate_normal(best, covariance, 4000).clip(0.01, 1.0)
    tried = np.vstack([space.quantile(rng.random((min(parameters, 20) + 2, parameters))), draws[:5], best])
    outputs = offset + tried @ matrix.T
    outputs[1] = np.nan
    observations = observations_of(study, np.ones(len(offset), bool))
    possibilities = np.array([0, 0.02]), np.array([1.0, 80.0]), np.array([0.7, 0.3])
    found = [
        Discrepancy(
            group,
            0.7,
            0.02,
            80.0,
            0.8 * points,
            *possibilities,
            over_time=bool(gauges),
            memory=7200,
            rows=np.flatnonzero(observations.group == group),
        )
        for group in range(len(targets.quantities))
    ]
    calibration = EngineResult(
        space=space,
        observations=observations,
        draws=draws,
        best=best,
        best_run=len(tried) - 1,
        stopped="converged",
        stop=StopDecision(0.1, 0.17, "settled"),
        history=tuple(Step(len(tried) - 5 + n, 20 - 2.0**-n, 3 + 2.0**-n, 0.1, 3.0**-n, 0.1) for n in range(6)),
        parameters=tried,
        outputs=outputs,
        predict=Surrogate(offset, matrix.T, lambda values: values),
        sigma=np.full(len(offset), SIGMA),
        emulator_error=0.01,
        noise=0.0,
        near_failures=0.0,
        errors=ErrorFindings(tuple(found), 0.99 * is_blunder),
    )
    runs = [[_run(study, space.named(values), row)] for values, row in zip(tried, outputs, strict=True)]
    return Finished(study, calibration, runs, offset, matrix)


def _model(names: list[str], count: int) -> Model:
    banks, zones = np.linspace(0, 1, 50), dict.fromkeys(names, Zone(BUILT, "Nikuradse", "m"))
    outline = [np.vstack([bend(banks, np.full(50, 1.1)), bend(banks[::-1], np.full(50, -1.1))])]
    model = Model("a linear mock", zones=zones, inflows={1: 80.0}, outline=outline)
    if not count:
        return model
    along, across = np.arange(count) / count, np.random.default_rng(0).uniform(-1.1, 1.1, count)
    stretches = dict(zip(names, np.array_split(np.arange(count), len(names)), strict=True))
    return replace(model, nodes=bend(along, across), zone_nodes=stretches)


def _targets(rng: np.random.Generator, count: int, gauges: int) -> Targets:
    """Without their values."""
    along, across, time = np.sort(rng.random(count)), rng.uniform(-1, 1, count), np.full(count, np.nan)
    quantities, names = (DEPTH, SPEED), np.full(count, "", object)
    if gauges:
        gauge, reading = np.divmod(np.arange(count), count // gauges)
        along, across, time, quantities = (gauge + 0.5) / gauges, np.zeros(count), READING_EVERY * reading, (LEVEL,)
        names = np.array([f"Gauge {number + 1}" for number in range(gauges)], object)[gauge]
    ids = names if gauges else np.arange(1, count + 1).astype(str).astype(object)
    heights = (np.zeros(count), np.full(count, np.nan))
    points, size = Points(ids, *bend(along, across).T, *heights, time), count * len(quantities)
    column, point = np.divmod(np.arange(size), count)
    values = np.zeros(size), np.full(size, SIGMA), np.zeros(size)
    origin = {"file": np.full(count, "survey.csv", object), "row": np.arange(2, count + 2), "gauge": names}
    return Targets(points, np.full(count, ""), quantities, quantities, point, column, *values, **origin)


def _run(study: Study, values: dict[str, float], outputs: np.ndarray) -> Run:
    survey, folder = study.calibration[0], study.case.results / "runs" / "synthetic"
    trial = Trial(values, survey.situation, survey.points, survey.quantities)
    if np.isnan(outputs).any():
        return Run(trial, folder, "the solver exited with 1")
    sample = Output(outputs.reshape(len(survey.quantities), -1).T, np.zeros(len(survey.points), bool))
    return Run(trial, folder, seconds=1.0, simulated_seconds=600.0, result=sample)
