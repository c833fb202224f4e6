"""The program that makes one run, in the run's folder: stages of the solver until the flow has settled, then samples.

It runs where the solver does, also on a cluster's node, and so needs neither the case file nor the user's case.
"""

import math
import re
import shutil
import signal
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from axqua.core.errors import InputError
from axqua.core.quantities import QUANTITIES
from axqua.flow.balance import flux_imbalance
from axqua.flow.fields import Table
from axqua.solvers.openfoam import controls, probing, programs, steady_state
from axqua.solvers.openfoam.dictionary import lines, read, values
from axqua.solvers.openfoam.mesh import PolyMesh
from axqua.solvers.openfoam.plan import OpenFoamPlan, OpenFoamReport
from axqua.solvers.openfoam.sources import MESH, times
from axqua.solvers.programs import ProgramError, plain_path, say

# Changes still to come, as shares of a quantity's typical size. Iterations are cheap, and ks moves velocities little.
_STEADY_AIM, _TRANSIENT_AIM = 1e-4, 1e-3
_UNUSABLE = 0.01
_UNUSABLE_TOLERANCES = 5
_FIRST_STAGE, _LATER_STAGE, _PATIENCE = 200, 50, 500  # iterations


def first_stage(plan: OpenFoamPlan) -> tuple[float, int]:
    """Its length, and the number of its windows."""
    if not plan.steady:
        return plan.span, int(np.clip(plan.span / plan.time_step, 1, 10))
    return (plan.span if plan.residuals or plan.fixed else min(plan.span, _FIRST_STAGE * plan.time_step)), 1


def _next_stage(plan: OpenFoamPlan, computed: float) -> tuple[float, int]:
    if plan.steady:
        iterations = round(min(computed / 2, plan.longest - computed) / plan.time_step)
        return max(_LATER_STAGE, iterations) * plan.time_step, 1
    # Longer windows each time, so that an oscillation averages out and a slow drift shows.
    return controls.WINDOWS * float(f"{max(computed / 5, 10 * plan.time_step):.2g}"), controls.WINDOWS


@dataclass(frozen=True)
class _State:
    remaining: dict[str, float]
    sizes: dict[str, float]
    flows: dict[str, float]
    table: Table | None = None


class _Run:
    def __init__(self, case: Path, plan: OpenFoamPlan) -> None:
        self.case, self.plan = case, plan
        self.places = probing.Places.from_json(plan.places)
        self.prober = probing.Prober(case, case / MESH, plan, {})
        self.printed = ""
        self.first = times(case)[-1]

    @property
    def now(self) -> float:
        return float(times(self.case)[-1].name)

    @property
    def computed(self) -> float:
        return self.now - self.plan.start

    def make(self) -> OpenFoamReport:
        plan = self.plan
        if plan.processors > 1:
            programs.run(["decomposePar", "-force", "-latestTime"], self.case, echo=True)
        state = self._stage(*first_stage(plan))
        if plan.residuals:
            with (self.case / "system/fvSolution").open("ab") as file:
                file.write(b"\n#inputMode merge\n" + lines(plan.residuals))
        while not plan.fixed and not self._is_settled(state, strictly=True) and self.computed < plan.longest:
            say("The flow has not settled yet, so the run goes on.")
            state = self._stage(*_next_stage(plan, self.computed))
        if not plan.fixed:
            self._refuse_unsettled(state)
        last = times(self.case)[-1].name
        probing.save(self.places.file_in(self.case), state.table or self.prober.tables(self.places, [last])[-1])
        printed = re.findall(r"(?m)^\s+(Cmu|C1|C2|sigmak|sigmaEps)\s+([-+.\de]+);", self.printed)
        constants = {name: float(value) for name, value in printed}
        settled = self._is_settled(state, strictly=False)
        return OpenFoamReport("", last, self.computed, settled, dict(state.remaining), state.flows, constants)

    def keep_only(self, time: str) -> None:
        spent = [*times(self.case), *self.case.glob("processor*"), self.case / MESH, self.case / "postProcessing"]
        for folder in spent:
            if folder.name != time:
                shutil.rmtree(folder, ignore_errors=True)

    def _stage(self, length: float, windows: int) -> _State:
        plan, start = self.plan, self.now
        controls.write_stage(self.case, plan, start, length, windows)
        parallel = ["mpirun", "-np", str(plan.processors), plan.application, "-parallel"]
        self.printed = programs.run(parallel if plan.processors > 1 else [plan.application], self.case, echo=True)
        if plan.processors > 1:
            programs.run(["reconstructPar", "-newTimes"], self.case, echo=True)
        converged = plan.steady and self.now > start and "solution converged in" in self.printed
        slack = min(length / windows, plan.time_step if plan.steady else math.inf) / 2
        if not converged and self.now < start + length - slack:
            raise ProgramError(
                f"{plan.application} exited with 0, but its last result is at {self.now:g} and not {start + length:g}"
            )
        return self._after_iterations() if plan.steady else self._after_windows()

    def _after_iterations(self) -> _State:
        stages, count = times(self.case / "postProcessing" / controls.WATCH), len(self.plan.watched)
        history = {
            field: np.concatenate([probing.read_probes(stage / field, count) for stage in stages])
            for field in self.plan.fields
        }
        table = probing.flow_quantities(history["U"], history.get("k"))
        remaining = {name: steady_state.after_iterations(column) for name, column in table.items()}
        return _State(remaining, steady_state.sizes({name: rows[-1] for name, rows in table.items()}), self._flows(""))

    def _after_windows(self) -> _State:
        windows = [time.name for time in times(self.case) if time != self.first][-controls.WINDOWS :]
        tables = self.prober.tables(self.places, windows)
        names = [name for name in probing.QUANTITIES if name in tables[-1]]
        remaining = {name: steady_state.still_to_come(np.array([table[name] for table in tables])) for name in names}
        return _State(remaining, steady_state.sizes(tables[-1]), self._flows("Mean"), tables[-1])

    def _flows(self, suffix: str) -> dict[str, float]:
        """With a free surface `phi` includes the air, which the flux of mass lets us take out."""
        last, totals = times(self.case)[-1], []
        sizes = {patch.name: patch.size for patch in PolyMesh(self.case / MESH).patches}
        for field in controls.flux_fields(self.plan):
            conditions = read(last / f"{field}{suffix}")["boundaryField"]
            listed = [values(conditions[name].get("value")) for name in self.plan.open_patches]
            pairs = zip(self.plan.open_patches, listed, strict=True)
            totals.append(np.array([np.broadcast_to(0 if f is None else f, sizes[name]).sum() for name, f in pairs]))
        if self.plan.densities:
            water, air = self.plan.densities
            totals = [(totals[1] - air * totals[0]) / (water - air)]
        return dict(zip(self.plan.open_patches, (-totals[0]).tolist(), strict=True))

    def _is_settled(self, state: _State, strictly: bool) -> bool:
        """`strictly` asks for more than the tolerance for as long as that is cheap, and for the balance of flows."""
        plan = self.plan
        limits = {name: _TRANSIENT_AIM * size for name, size in state.sizes.items()}
        if plan.tolerance:
            limits = {name: _UNUSABLE * size for name, size in state.sizes.items()} | plan.tolerance
        if strictly and plan.steady and self.computed < max(plan.span, _PATIENCE * plan.time_step):
            limits = {name: min(limits[name], _STEADY_AIM * size) for name, size in state.sizes.items()}
        balanced = not strictly or (flux_imbalance(state.flows.values()) or 0) <= plan.flux_tolerance
        return balanced and all(state.remaining.get(name, 0) <= limit for name, limit in limits.items())

    def _refuse_unsettled(self, state: _State) -> None:
        plan = self.plan
        done = f"{self.computed / plan.time_step:.0f} iterations" if plan.steady else f"{self.computed:g} s"
        for name, left in state.remaining.items():
            limit = max(_UNUSABLE * state.sizes[name], _UNUSABLE_TOLERANCES * plan.tolerance.get(name, 0))
            if not left <= limit and (name in plan.tolerance or not plan.tolerance):
                raise ProgramError(
                    f"{plan.application} has not converged after {done}: the {QUANTITIES[name].label} "
                    f"still changes by {left:.2g} {QUANTITIES[name].unit}"
                )


def main() -> int:
    # Leave by an exception, so that the solver is ended and the temporary link removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with plain_path(Path.cwd()) as case:
        run = _Run(case, OpenFoamPlan.load(case))
        try:
            report = run.make()
        except (ProgramError, InputError, FileNotFoundError) as error:
            say(str(error))
            OpenFoamReport(str(error), computed=run.computed).save(case)
            return error.exit_code if isinstance(error, ProgramError) else 1
        run.keep_only(report.time)
        report.save(case)
    return 0


if __name__ == "__main__":
    sys.exit(main())
