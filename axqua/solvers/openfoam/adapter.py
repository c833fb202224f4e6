"""The user's OpenFOAM case behind the solver protocol."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from axqua.case.schema import Case
from axqua.core.errors import InputError, NotInstalledError
from axqua.core.files import digest
from axqua.core.launch import Launch, last_words
from axqua.core.parameters import Parameter, Zone
from axqua.core.quantities import DEPTH, LEVEL
from axqua.core.situations import Situation
from axqua.core.targets import Points
from axqua.flow.fields import Table
from axqua.solvers.environment import sourced
from axqua.solvers.facts import Facts
from axqua.solvers.names import KS
from axqua.solvers.openfoam import collecting, driver, flows, probing, programs, refusals, sources
from axqua.solvers.openfoam.amending import bed_patches
from axqua.solvers.openfoam.built import Built
from axqua.solvers.openfoam.dictionary import is_on, values, word
from axqua.solvers.openfoam.locating import Locator
from axqua.solvers.openfoam.plan import OpenFoamPlan, OpenFoamReport
from axqua.solvers.openfoam.preparing import write_export, write_run
from axqua.solvers.output import Output
from axqua.solvers.programs import driver_launch
from axqua.solvers.solver import Capabilities, Model, Outcome, RunProgress, Solver, StaleRunError, Timeline, Trial

NOT_COMPARABLE = (
    "This roughness is the Ks of OpenFOAM's wall function, one value for the whole bed. It depends on Cs and on the "
    "mesh, and is not comparable with the roughness of TELEMAC's zones."
)
_CLOCK = re.compile(r"^Time = ([\d.]+(?:e[-+]?\d+)?)s?\s", re.MULTILINE)


def rough_patch(folder: Path) -> str:
    """The patch of this case that is most likely its bed."""
    built = Built(folder, dict)
    rough = [patch for patch in built.patches if word(built.condition("nut", patch), "type") == refusals.ROUGH_WALL]
    if not rough:
        raise InputError(
            f"{built.field_file('nut')} has no rough wall. Give the bed "
            f"`type {refusals.ROUGH_WALL}; Ks uniform 0.05; Cs uniform 0.5; value uniform 0;`."
        )
    if mesh := built.mesh:
        return max(rough, key=lambda patch: -mesh.areas[patch.faces, 2].sum()).name
    return max(rough, key=lambda patch: bool(re.search("bed|bottom|floor|ground|sohle", patch.name, re.I))).name


class OpenFoamSolver(Solver):
    def __init__(self, case: Case) -> None:
        self._case = case
        self._bed = case.openfoam.bed_patch
        self._built = Built(case.openfoam.case or case.folder, lambda: self._environment)
        self.capabilities = Capabilities(verifies=True, processors=case.openfoam.n_processors)

    def _on_the_bed(self, key: str) -> np.ndarray:
        listed = [values(self._built.condition("nut", patch).get(key)) for patch in bed_patches(self._built, self._bed)]
        return np.concatenate([np.empty(0), *(found for found in listed if found is not None)])

    @cached_property
    def model(self) -> Model:
        built, locator = self._built, self._locator
        roughness, constant = self._on_the_bed("Ks"), self._on_the_bed("Cs")
        return Model(
            label=f"OpenFOAM ({built.application}, {'vof' if built.alpha else 'rigid lid'})",
            three_dimensional=True,
            rigid_lid=not built.alpha,
            zones={KS: Zone(float(np.median(roughness)), "OpenFOAM Ks", "m")} if roughness.size else {},
            inflows=flows.discharges(built),
            outline=locator.hull.outline() if locator else (),
            # On a fully rough bed only the product of Cs and Ks counts.
            constants={"roughness constant Cs": float(np.median(constant))} if constant.size else {},
            notes=(NOT_COMPARABLE, *self._notes(roughness)),
            outflow_level=flows.outflow_level(built) if built.alpha else None,
            outlet_bed=min(flows.outlet_heights(built), default=None),
            facts=Facts(self._settings(), version_pattern=r"Version: +(\S+)"),
        )

    def timeline(self, situation: Situation) -> Timeline:
        """A steady solver only iterates through an inflow's table, so that is no flood."""
        return replace(super().timeline(situation), unsteady="" if self._built.steady else flows.flood_in(self._built))

    def bed(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self._locator.hull.columns(x, y).bed if self._locator else super().bed(x, y)

    def progress(self, folder: Path) -> RunProgress | None:
        if not (times := _CLOCK.findall(last_words(folder))):
            return None
        plan = OpenFoamPlan.load(folder)
        computed = max(map(float, times)) - plan.start
        return RunProgress(computed, plan.span if computed <= plan.span else max(plan.longest, computed))

    def _settings(self) -> dict[str, str]:
        built = self._built
        step = "variable" if is_on(word(built.control, "adjustTimeStep")) else f"{word(built.control, 'deltaT')} s"
        return {
            "mesh": f"about {built.mesh.owner.max() + 1:,} cells" if built.mesh else "unknown",
            "time step": "none: it iterates to a steady state" if built.steady else step,
            "friction law": "a rough wall function",
            "turbulence": built.turbulence_model,
        }

    def _notes(self, roughness: np.ndarray) -> list[str]:
        built, settings, notes = self._built, self._case.calibration, []
        if not built.mesh:
            notes.append(
                f"{built.folder.name} has no mesh yet, and OpenFOAM is not here to make it. "
                "The points and the limit of ks are checked when a job starts."
            )
        if roughness.size and np.ptp(roughness):
            notes.append(
                "The bed's Ks varies from face to face in the built model. The parameter ks replaces all of it."
            )
        if not built.alpha and (settings.discharges or settings.validation or settings.prediction):
            notes.append("The rigid lid stays where it is at every discharge, so the depth does too.")
        if built.alpha and built.turbulence_model == "kEpsilon" and word(built.turbulence, "density") != "variable":
            notes.append(
                f"Without `density variable;` in {built.turbulence_file}, the velocities of a vof run with kEpsilon "
                "can depend on how it was started."
            )
        return notes

    @cached_property
    def _locator(self) -> Locator | None:
        settings = self._case.calibration
        stated = [e.prescribed_elevation for e in (*settings.discharges, *settings.validation, *settings.prediction)]
        rated = [np.inf] if stated and self._case.boundaries.outflow_condition == "stage_discharge" else []
        highest = max([-np.inf, *rated, *(level for level in stated if isinstance(level, float))])
        return Locator(self._built, mesh, highest) if (mesh := self._built.mesh) else None

    def _required_locator(self) -> Locator:
        """A run or a copy needs what only OpenFOAM can make of an unfinished case."""
        self._require_programs([step[0] for step in self._built.steps])
        assert self._locator
        return self._locator

    @cached_property
    def _environment(self) -> Mapping[str, str]:
        try:
            return sourced(self._case.openfoam.bashrc)
        except NotInstalledError:
            return {}  # `require` reports it, and `check` does without

    def inputs(self) -> dict[str, str]:
        return sources.digests(self._built.own_files(), self._built.folder) | {"openfoam.bed_patch": digest(self._bed)}

    def locate(self, points: Points) -> np.ndarray:
        if not self._locator:
            return np.full(len(points), "", object)
        only_columns = bool(self._built.alpha) and set(self._case.calibration.quantities) <= {DEPTH, LEVEL}
        return self._locator.reasons(points, at_heights=not only_columns)

    def refusals(
        self, parameters: Sequence[Parameter], quantities: Sequence[str], situations: Sequence[Situation]
    ) -> list[str]:
        built, fitted = self._built, self._case.calibration.calibration_quantities
        return [
            *refusals.of_the_case(built),
            *refusals.of_parameters(built, self._bed, parameters),
            *refusals.of_edited_files(built, self._case.calibration.parameters),
            *refusals.of_quantities(built, quantities, [name for name in quantities if name not in fitted]),
            *(problem for situation in situations for problem in refusals.of_situation(built, situation)),
        ]

    def require(self) -> None:
        parallel = ["decomposePar", "mpirun", "reconstructPar"] if self._case.openfoam.n_processors > 1 else []
        self._require_programs([self._built.application, *parallel, *(step[0] for step in self._built.steps)])

    def _require_programs(self, names: Sequence[str]) -> None:
        script = self._case.openfoam.bashrc
        if names and (reason := programs.not_startable(names, sourced(script))):
            advice = f"Check {script}" if script else "Activate OpenFOAM, or name its etc/bashrc as openfoam.bashrc"
            raise NotInstalledError(f"{reason}. {advice}.")

    def prepare(self, folder: Path, trial: Trial) -> Launch:
        write_run(folder, self._case, self._required_locator(), trial)
        return driver_launch(driver.__name__, self.capabilities.processors, self._environment)

    def collect(self, folder: Path, trial: Trial, exit_code: int) -> Outcome:
        return collecting.collect(self._built, self._bed, folder, trial, exit_code)

    def sample(self, folder: Path, trial: Trial) -> Output:
        table = self._table(folder, trial.points)
        if missing := [name for name in trial.quantities if name not in table]:
            raise StaleRunError(f"the run has no {missing[0]}")
        in_air = table[probing.IN_THE_AIR] * bool(set(trial.quantities) & set(probing.IN_THE_FLOW))
        return Output.of(table, trial.quantities, table[probing.DRY] + in_air > 0)

    def _table(self, folder: Path, points: Points) -> Table:
        """New points are probed in the run's kept fields, on the built model's mesh."""
        if not self._locator:
            raise StaleRunError("the mesh cannot be made without OpenFOAM")
        places = self._locator.places(points)
        file = places.file_in(folder)
        try:
            if not file.is_file():
                prober = probing.Prober(folder, self._locator.mesh.folder, OpenFoamPlan.load(folder), self._environment)
                probing.save(file, prober.tables(places, [OpenFoamReport.load(folder).time])[-1])
            return probing.load(file)
        except (programs.ProgramError, OSError, ValueError) as error:
            raise StaleRunError(f"the run's fields cannot be sampled: {error}") from None

    def export(self, folder: Path, parameters: Mapping[str, float], edited: Mapping[Path, bytes] | None = None) -> None:
        self._required_locator()
        write_export(folder, self._built, self._bed, parameters, edited or {})
