"""`solver: command`, with a program that answers with its flow on a mesh."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from axqua.case.schema import Case
from axqua.core.errors import InputError
from axqua.core.files import digest
from axqua.core.launch import Launch, exit_reason
from axqua.core.parameters import Parameter
from axqua.core.quantities import W
from axqua.core.situations import Situation
from axqua.core.targets import Points
from axqua.flow.fields import BOTTOM
from axqua.flow.history import NotKeptError
from axqua.flow.plausibility import implausible_speed
from axqua.flow.result_file import ResultFile
from axqua.solvers.command.program_solver import ProgramSolver
from axqua.solvers.command.settling import settling
from axqua.solvers.command.zones import proven_zones
from axqua.solvers.kept_derivatives import kept_derivatives
from axqua.solvers.mesh_solver import MeshSolver
from axqua.solvers.output import Output
from axqua.solvers.solver import Model, Outcome, RunFailedError, StaleRunError, Trial

_ROUNDING = 1e-6  # the share of a run's length by which a stored time may be off


class ResultSolver(ProgramSolver, MeshSolver):
    """The mesh is that of the run which was read last. Before any is, it comes from a stored run of this model."""

    capabilities = replace(ProgramSolver.capabilities, answers_anywhere=True)

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self._bed = None
        for mark in sorted(case.results.glob(f"runs/*/*/{self._mark()}")):
            with suppress(RunFailedError):
                self._opened(mark.parent, Situation())
                break

    def _mark(self) -> str:
        """The name of an empty file in the folder of each good run of this model."""
        return f".model-{digest(self.inputs())[:16]}"

    def inputs(self) -> dict[str, str]:
        """Other variables give other values, and need another proof."""
        variables = sorted(self._keys.variables.items())
        return super().inputs() | {"command.result": digest([self._keys.result, self._keys.friction_law, variables])}

    def refusals(
        self, parameters: Sequence[Parameter], quantities: Sequence[str], situations: Sequence[Situation]
    ) -> list[str]:
        return [f"`command.result` is a 2D flow, which has no {W}."] if W in quantities else []

    def prepare(self, folder: Path, trial: Trial) -> Launch:
        return super().prepare(folder, replace(trial, points=Points.none()))

    def collect(self, folder: Path, trial: Trial, exit_code: int) -> Outcome:
        if exit_code:
            raise RunFailedError(exit_reason(folder, exit_code))
        try:
            result = self.frames(folder, trial)
            if flaw := implausible_speed(result, -1, []):
                raise RunFailedError(flaw)
            proven_zones(result, self._case, trial.parameters)
            outcome = Outcome()
            if result.counts_from is None:
                outcome = settling(result, self.sites(trial.points), trial, self._wet_depth)
        except (InputError, NotKeptError, StaleRunError) as error:
            raise RunFailedError(str(error)) from None
        (folder / self._mark()).touch()
        return replace(outcome, simulated_seconds=float(np.ptp(result.times())) or None)

    def frames(self, folder: Path, trial: Trial) -> ResultFile:
        result = self._opened(folder, trial.situation)
        situation, points = trial.situation, trial.points
        has_moments = self.sites(points).need_the_clock or (points.statistic != "").any()
        if has_moments or self.timeline(situation).unsteady:
            result.counts_from = situation.spin_up or 0.0
        self._require_period(result.times(), trial)
        return result

    def _require_period(self, times: np.ndarray, trial: Trial) -> None:
        """The frames must span the readings, and the situation but for less than one interval."""
        points, curves = trial.points, (trial.situation.hydrographs or {}).values()
        duration = trial.situation.duration or min((curve.times[-1] for curve in curves), default=0)
        first = np.fmin.reduce(points.time, initial=np.inf)
        last = np.fmax.reduce(points.time + np.nan_to_num(points.interval), initial=-np.inf)
        slack = _ROUNDING * times[-1]
        held = f"{self._keys.result} has frames from {times[0]:.10g} to {times[-1]:.10g} s"
        if duration and len(times) > 1 and times[-1] + np.diff(times).max() <= duration + slack:
            raise StaleRunError(f"{held}, so it is cut short: the situation lasts {duration:.10g} s (`duration`)")
        if first < times[0] - slack or last > times[-1] + slack:
            raise StaleRunError(
                f"{held}, but the readings run from {first:.10g} to {last:.10g} s. Count the time from the "
                "situation's start, write a frame there, and run for its `duration`"
            )
        if len(times) < 2 and self.sites(points).need_the_clock:
            raise StaleRunError(f"{held}, and readings over time need several")

    def _opened(self, folder: Path, situation: Situation) -> ResultFile:
        path = folder / str(self._keys.result)
        if not path.is_file():
            raise RunFailedError(f"no {self._keys.result} (`command.result`) after {exit_reason(folder, 0)}")
        with _as_failure():
            result = ResultFile(path, self._keys.variables, situation.start)
            if self._bed is None or not self._mesh.are_nodes(result.mesh.x, result.mesh.y):
                self._take_mesh(result)
        return result

    def _take_mesh(self, result: ResultFile) -> None:
        """Points that were located in another mesh are forgotten."""
        mesh = result.mesh
        MeshSolver.__init__(self, mesh, self._case.hydrodynamics.wet_depth, result.read(BOTTOM, 0))
        nodes = np.column_stack([mesh.x, mesh.y])
        outline = [nodes[np.append(ring, ring[0])] for ring in result.rings]
        self._model: Model = replace(self._model, outline=outline, nodes=nodes, triangles=mesh.triangles)

    def sample(self, folder: Path, trial: Trial) -> Output:
        with _as_failure():
            return super().sample(folder, trial)

    def derivatives(self, folder: Path, trial: Trial) -> Mapping[str, np.ndarray]:
        from axqua.flow.tangent_linear.system import FAILURES
        from axqua.solvers.command.derivatives import derivatives_of  # both bring scipy.sparse

        law = (self._keys.friction_law or "").title()
        result = self.frames(folder, trial)
        if not (law and (zones := proven_zones(result, self._case, trial.parameters))):
            return {}
        sites = self.sites(trial.points)
        try:
            compute = partial(derivatives_of, result, law, zones, trial, sites, self._wet_depth)
            return kept_derivatives(folder, trial, sites, compute)
        except FAILURES:
            return {}


@contextmanager
def _as_failure() -> Iterator[None]:
    """A bad result is a verdict on one run, and not on the case."""
    try:
        yield
    except InputError as error:
        raise RunFailedError(str(error)) from None
