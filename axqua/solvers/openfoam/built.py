"""The user's OpenFOAM case as it was built. It is only read."""

import re
import weakref
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path

import numpy as np

from axqua.core.errors import InputError
from axqua.solvers.openfoam import programs, sources
from axqua.solvers.openfoam.dictionary import Entries, is_on, number, read, values, word
from axqua.solvers.openfoam.mesh import Patch, PolyMesh, named_blocks
from axqua.solvers.openfoam.sources import MESH
from axqua.solvers.openfoam.syntax import stored
from axqua.solvers.programs import scratch

_BEYOND_BLOCKMESH = ("snappyHexMeshDict", "extrudeMeshDict", "createPatchDict", "refineMeshDict", "topoSetDict")


class Built:
    """What is missing before a solver can start (a block mesh, the water of `setFields`, an undecomposed case)
    is made in a temporary folder, if OpenFOAM is installed."""

    def __init__(self, folder: Path, environment: Callable[[], Mapping[str, str]]) -> None:
        self.folder = folder.resolve()
        self.environment = environment
        self.control_file = self.folder / "system/controlDict"
        if not stored(self.control_file):
            found = "has no system/controlDict" if folder.is_dir() else "does not exist"
            raise InputError(f"The OpenFOAM case {folder} {found}. Name the folder that holds `system` and `constant`.")
        self._read: dict[Path, Entries] = {}
        self.control = self.read(self.control_file)
        self.application = word(self.control, "application") or ("foamRun" if "solver" in self.control else "")
        if not self.application:
            raise InputError(f"{self.control_file} has no `application`. Add it, such as `application simpleFoam;`.")
        self._own_start = self._start_in(self.folder)
        self._own_mesh = self._mesh_in(self.folder)
        self._decomposed = self._mesh_in(self.folder / "processor0") is not None
        self.steps = self._missing_steps()

    def read(self, path: Path) -> Entries:
        if path not in self._read:
            self._read[path] = read(path, self.folder)
        return self._read[path]

    def optional(self, place: str) -> Entries:
        return self.read(self.folder / place) if stored(self.folder / place) else {}

    def _start_in(self, case: Path) -> Path | None:
        """The folder of fields that the solver starts from."""
        complete = [time for time in sources.times(case) if stored(time / "U")] if case.is_dir() else []
        start_from, chosen = word(self.control, "startFrom") or "latestTime", complete[-1:]
        if start_from == "startTime":
            stated = number(self.control, "startTime", self.control_file, 0)
            chosen = [time for time in complete if float(time.name) == stated]
        elif start_from == "firstTime":
            chosen = complete[:1]
        return next((path for path in (*chosen, case / "0.orig", case / "0.org") if path.is_dir()), None)

    def _mesh_in(self, case: Path) -> Path | None:
        start = self._own_start
        earlier = [t for t in sources.times(self.folder) if start and float(t.name) <= float(time_name(start))]
        folders = [case / time.name / "polyMesh" for time in reversed(earlier)] + [case / MESH]
        return next((folder for folder in folders if stored(folder / "faces")), None)

    def _missing_steps(self) -> tuple[tuple[str, ...], ...]:
        steps: list[tuple[str, ...]] = []
        if not self._own_mesh:
            steps.append(("reconstructParMesh", "-constant") if self._decomposed else self._meshing())
        if not self._own_start:
            if not (start := self._decomposed and self._start_in(self.folder / "processor0")):
                raise InputError(
                    f"{self.folder} has no time folder with `U` at the start time of its controlDict, and no 0.orig. "
                    "Correct `startFrom` and `startTime`, or add the fields."
                )
            steps.append(("reconstructPar", "-withZero", "-time", start.name))
        elif self.alpha and stored(self.folder / "system/setFieldsDict"):
            alpha = self.read(self._field_file(self._own_start, self.alpha))
            if word(alpha, "internalField") == "uniform":
                steps.append(("setFields",))
        return tuple(steps)

    def _meshing(self) -> tuple[str]:
        further = [name for name in _BEYOND_BLOCKMESH if stored(self.folder / "system" / name)]
        if further or not self._block_file:
            why = f"its {further[0]} shows that blockMesh alone does not make it" if further else "no blockMeshDict"
            raise InputError(f"{self.folder} has no mesh in {MESH}, and {why}. Build the mesh first.")
        return ("blockMesh",)

    @property
    def _block_file(self) -> Path | None:
        return stored(self.folder / "system/blockMeshDict") or stored(self.folder / MESH / "blockMeshDict")

    def own_files(self) -> dict[str, Path]:
        """The user's files that define the model now, by their place in a copy."""
        files = sources.files_in(self.folder / "system", "system")
        files |= sources.files_in(self.folder / "constant", "constant")
        files |= sources.files_in(self._own_mesh or self.folder / MESH, MESH)
        if self._own_start:
            files |= sources.fields_in(self._own_start, time_name(self._own_start))
        if any(step[0].startswith("reconstruct") for step in self.steps):
            for part in sorted(self.folder.glob("processor[0-9]*")):
                files |= sources.files_in(part / MESH, f"{part.name}/{MESH}")
                if not self._own_start and (start := self._start_in(part)):
                    files |= sources.fields_in(start, f"{part.name}/{start.name}")
        return sources.with_data_files(files, self.folder)

    @cached_property
    def _completed(self) -> Path | None:
        """The temporary case in which the missing steps were made; None if there are none, or no OpenFOAM."""
        if not self.steps or programs.not_startable([step[0] for step in self.steps], self.environment()):
            return None
        temporary = scratch()
        weakref.finalize(self, temporary.cleanup)
        case = Path(temporary.name)
        surfaces = sources.files_in(self.folder / "constant/triSurface", "constant/triSurface")
        sources.copy(self.own_files() | surfaces, self.folder, case, {})
        with (case / "system/controlDict").open("ab") as control:
            control.write(b"\n#inputMode merge\nwriteFormat binary;\nwritePrecision 15;\n#remove functions\n")
        try:
            for step in self.steps:
                programs.run(step, case, self.environment())
        except programs.ProgramError as error:
            raise InputError(f"The case {self.folder} cannot be set up: {error}") from None
        return case

    @property
    def is_complete(self) -> bool:
        return not self.steps or self._completed is not None

    @cached_property
    def mesh(self) -> PolyMesh | None:
        """None only where OpenFOAM would have to make it and is not installed."""
        folder = self._own_mesh or (self._completed and self._completed / MESH)
        return PolyMesh(folder) if folder else None

    @cached_property
    def start(self) -> Path:
        """The folder of the first fields."""
        if any(step[0] in ("setFields", "reconstructPar") for step in self.steps) and self._completed:
            return sources.times(self._completed)[-1]
        return self._own_start or self._start_in(self.folder / "processor0") or self.folder

    @cached_property
    def files(self) -> dict[str, Path]:
        """All that a solver needs, by its place in a copy."""
        files = {place: path for place, path in self.own_files().items() if not place.startswith("processor")}
        if self.mesh and not self._own_mesh:
            files |= sources.files_in(self.mesh.folder, MESH)
        if self.start != self._own_start:
            name = time_name(self.start)
            files = {place: path for place, path in files.items() if not place.startswith(f"{name}/")}
            files |= sources.fields_in(self.start, name)
        return files

    @cached_property
    def patches(self) -> tuple[Patch, ...]:
        if self.mesh:
            return self.mesh.patches
        if not self._block_file or self._decomposed:
            parts = PolyMesh(self.folder / "processor0" / MESH).patches
            return tuple(patch for patch in parts if not patch.kind.startswith("processor"))
        blocks = self.read(self._block_file)
        named = named_blocks(blocks.get("boundary", ()))
        older = [token for token in blocks.get("patches", ()) if re.match(r"[A-Za-z_]", token)]
        named |= {name: {"type": (kind,)} for kind, name in zip(older[::2], older[1::2], strict=False)}
        if default := blocks.get("defaultPatch"):
            named[word(default, "name") or "defaultFaces"] = default
        return tuple(Patch.described(name, entries) for name, entries in named.items())

    def _field_file(self, time: Path, name: str) -> Path:
        return stored(time / name) or stored(time / f"{name}.orig") or time / name

    def field_file(self, name: str) -> Path:
        return self._field_file(self.start, name)

    def has_field(self, name: str) -> bool:
        return self.field_file(name).is_file()

    def condition(self, field: str, patch: Patch) -> Entries:
        """The boundary condition that applies to `patch` at the start; empty if there is none."""
        conditions = self.read(self.field_file(field)).get("boundaryField", {}) if self.has_field(field) else {}
        return conditions.get(patch.key_in(conditions), {})

    @cached_property
    def densities(self) -> dict[str, float]:
        """kg/m3 by phase, the water first; empty for a solver of one phase."""
        newer = "constant/phaseProperties"
        place = newer if self.optional(newer) else "constant/transportProperties"
        properties = self.optional(place)
        found = {}
        for phase in (token for token in properties.get("phases", ()) if token not in ("(", ")")):
            entries = properties.get(phase) or self.optional(f"constant/physicalProperties.{phase}")
            found[phase] = number(entries, "rho", self.folder / place)
        if found and (len(found) != 2 or found[next(iter(found))] <= min(found.values())):
            raise InputError(
                f"{self.folder / place}: `phases` must be the water and then the air, found {list(found)}."
            )
        return found

    @cached_property
    def alpha(self) -> str:
        """The field of the water's share of a cell; "" under a rigid lid."""
        name = f"alpha.{next(iter(self.densities))}" if self.densities else ""
        return "" if not name or self._is_full_and_covered(name) else name

    def _is_full_and_covered(self, alpha: str) -> bool:
        """A rigid lid may also be run by a two-phase solver, on a mesh that holds no air and lets none in."""
        files = [self._field_file(self._own_start, name) for name in (alpha, "U")] if self._own_start else []
        if not files or not all(file.is_file() for file in files):
            return False
        water, velocity = values(self.read(files[0]).get("internalField")), self.read(files[1])
        conditions = velocity.get("boundaryField", {})
        has_lid = any(word(conditions, key, "type") in ("slip", "symmetry", "symmetryPlane") for key in conditions)
        is_open = any(word(conditions, key, "type") == "pressureInletOutletVelocity" for key in conditions)
        return water is not None and water.min() > 0.99 and (has_lid or not is_open)

    @cached_property
    def water(self) -> np.ndarray | None:
        """`alpha` at the start in each cell, or one value for all; None before `setFields`."""
        if not self.alpha or (("setFields",) in self.steps and not self._completed):
            return None
        return values(self.read(self.field_file(self.alpha)).get("internalField"))

    @cached_property
    def time_scheme(self) -> str:
        steady_only = self.application.lower().endswith("simplefoam")
        return "steadyState" if steady_only else word(self.optional("system/fvSchemes"), "ddtSchemes", "default")

    @property
    def simulates_time(self) -> bool:
        return self.time_scheme not in ("steadyState", "localEuler")

    @property
    def steady(self) -> bool:
        return self.time_scheme == "steadyState"

    @cached_property
    def turbulence_file(self) -> str:
        newer = "constant/momentumTransport"
        return newer if stored(self.folder / newer) else "constant/turbulenceProperties"

    @property
    def turbulence(self) -> Entries:
        return self.optional(self.turbulence_file)

    @property
    def turbulence_model(self) -> str:
        """Such as kEpsilon; "laminar" also where turbulence is switched off."""
        kind = word(self.turbulence, "simulationType")
        model = word(self.turbulence, kind, f"{kind}Model") or word(self.turbulence, kind, "model")
        active = kind in ("RAS", "LES") and is_on(word(self.turbulence, kind, "turbulence") or "on")
        return model if active else "laminar"

    @property
    def has_tke(self) -> bool:
        is_without = self.turbulence_model.startswith(("laminar", "SpalartAllmaras", "Smagorinsky", "WALE"))
        return self.has_field("k") and not is_without

    @property
    def time_step(self) -> float:
        return number(self.control, "deltaT", self.control_file, 1.0)

    @property
    def end_time(self) -> float:
        return number(self.control, "endTime", self.control_file)

    @property
    def span(self) -> float:
        """How long the case is set up to run. With an old result near its end, that is how long it ran then."""
        left = self.end_time - float(time_name(self.start))
        return max(left if left > self.end_time / 10 else self.end_time, self.time_step)


def time_name(folder: Path) -> str:
    """The name of a time folder in a copy: `0.orig` becomes `0`."""
    return re.sub(r"\.ori?g$", "", folder.name)
