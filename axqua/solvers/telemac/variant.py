"""A copy of the built model with other values, in one flat folder."""

import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from axqua.flow.fields import FRICTION
from axqua.flow.selafin import MAXIMA, Selafin, english, write_selafin
from axqua.solvers.solver import Trial
from axqua.solvers.telemac.built import BuiltModel
from axqua.solvers.telemac.dictionary import Keyword
from axqua.solvers.telemac.floods import forcing_for
from axqua.solvers.telemac.forcing import CURVES, Forcing
from axqua.solvers.telemac.fortran import Fortran, source_files
from axqua.solvers.telemac.friction_table import table_text
from axqua.solvers.telemac.lead_in import with_lead_in
from axqua.solvers.telemac.module import MODULES
from axqua.solvers.telemac.parameters import Values
from axqua.solvers.telemac.plan import OWN_CURVES, OWN_SERIES, RESERVED
from axqua.solvers.telemac.planned import Amended, friction_field
from axqua.solvers.telemac.relaxation import RELAXATION, relaxation
from axqua.solvers.telemac.series import curves_text
from axqua.solvers.telemac.steering import Steering, Value
from axqua.solvers.telemac.steerings import SWITCHES, left_out

_MOST_ZONES = "MAXIMUM NUMBER OF FRICTION DOMAINS"


@dataclass(frozen=True, eq=False)
class Variant:
    model: BuiltModel
    values: Values
    trial: Trial
    may_run_on: bool = True  # beyond the end of the built run; False for a copy that the user gets
    dictionary: Mapping[str, Keyword] = field(default_factory=dict)  # of the installed TELEMAC-2D, if there is one

    @cached_property
    def boundary_values(self) -> Forcing:
        """From the situation's start on."""
        model, built = self.model, self.model.forcing
        forcing = replace(built, steering=model.steering.edited(self.values.lists(model.module.name)))
        if forcing.series and self.may_run_on and not model.unsteady:
            forcing = replace(forcing, series=forcing.series.held(built.start, built.end))
        return forcing_for(model, self.trial.situation, self.trial.discharge_factor, forcing)

    @cached_property
    def forcing(self) -> Forcing:
        """Of the whole run, with its lead-in."""
        return with_lead_in(self.model, self.trial, self.boundary_values) if self.may_run_on else self.boundary_values

    @cached_property
    def fortran(self) -> Fortran:
        fortran = self.model.fortran
        for name, value in self.values.fortran.items():
            fortran = fortran.with_value(name, value)
        return fortran

    @cached_property
    def names(self) -> dict[Path, str]:
        """A short, plain name for each file, since TELEMAC copes with neither blanks nor long paths."""
        steerings = self.model.steerings.values()
        names: dict[Path, str] = {}
        for path in [*(s.path for s in steerings), *(path for s in steerings for path in s.files().values())]:
            name = re.sub(r"[^A-Za-z0-9_.-]", "_", path.name)[-48:].lstrip(".-") or "file"
            while path not in names and name.lower() in {*RESERVED, *map(str.lower, names.values())}:
                name = f"_{name}"
            names.setdefault(path, name)
        return names

    def file_name(self, module: str, keyword: str, path: Path) -> str:
        """In the copy. A file that is also written, or is both the geometry and the start, gets a name for each."""
        model = self.model
        if (module, keyword) not in model.inputs and path in model.inputs.values():
            return f"new_{self.names[path]}"
        if keyword == model.previous_keyword and path == model.geometry.path:
            return f"start_{self.names[path]}"
        return self.names[path]

    def write(self, folder: Path, changes: Mapping[str, Mapping[str, Value]]) -> dict[str, str]:
        """Write the copy, with further `changes` by module. Returns the name of each module's steering file."""
        steerings = {module: self.steering(module, changes.get(module, {})) for module in self.model.steerings}
        for (module, keyword), path in self.model.inputs.items():
            target = folder / self.file_name(module, keyword, path)
            is_own = module == self.model.module.name or keyword == "FORTRAN FILE"
            if steerings[module].entry(keyword) and not target.exists():
                self._write_input(keyword if is_own else "", path, target)
        if self.forcing.series and not self.model.forcing.series:
            (folder / OWN_SERIES).write_text(self.forcing.series.text(), "utf-8")
        if self._has_own_curve:
            (folder / OWN_CURVES).write_text(curves_text(self.forcing.curves), "utf-8")
        for steering in steerings.values():
            (folder / self.names[steering.path]).write_text(steering.text, "utf-8")
        return {module: self.names[steering.path] for module, steering in steerings.items()}

    def deliver(self, folder: Path) -> None:
        """Write the copy for a user, who runs it for as long as the situation lasts."""
        copy = replace(self, may_run_on=False)
        clock = self.model.clock
        seconds = clock.seconds(self.trial.situation.duration or copy.forcing.end - copy.forcing.start)
        copy.write(folder, {} if seconds == clock.duration else {self.model.module.name: clock.length(seconds)})

    def steering(self, module: str, changes: Mapping[str, Value]) -> Steering:
        """The copy's steering file of this module."""
        built = self.model.steerings[module]
        steering = (
            self.forcing.steering if module == self.model.module.name else built.edited(self.values.lists(module))
        )
        own: dict[str, Value] = {}
        for keyword, path in steering.files().items():
            name = self.file_name(module, keyword, path)
            entry = steering.entry(keyword)
            if name != steering.string(keyword) or (entry and steering.is_cut(entry)):
                own[keyword] = name
        if (title := steering.entry("TITLE")) and steering.is_cut(title):
            own["TITLE"] = re.sub(r"[^ -&(-~]", " ", steering.string("TITLE"))[:70]
        if module in MODULES:
            own |= left_out(steering, self.dictionary)
        if module == self.model.module.name:
            own |= self._start(steering) | self._boundary_files(steering)
            if (rows := len(self.model.friction.table or ())) > steering.number(_MOST_ZONES, 10):
                own[_MOST_ZONES] = rows
        return steering.edited(own | dict(changes))

    def _start(self, steering: Steering) -> dict[str, Value]:
        """The keywords that make every version of TELEMAC start from the same state and time."""
        model, own = self.model, dict[str, Value]()
        if model.previous:
            own["RECORD NUMBER FOR RESTART"] = None
        if model.previous and SWITCHES[model.previous_keyword] in self.dictionary:
            own[SWITCHES[model.previous_keyword]] = True
        if self.forcing.begin != model.forcing.start:
            own |= {"INITIAL TIME SET TO ZERO": None} if model.previous else {"INITIAL TIME": float(self.forcing.begin)}
        return own

    @property
    def _has_own_curve(self) -> bool:
        return self.forcing.curves is not self.model.forcing.curves

    def _boundary_files(self, steering: Steering) -> dict[str, Value]:
        own: dict[str, Value] = {}
        if self.forcing.series and not self.model.forcing.series:
            own["LIQUID BOUNDARIES FILE"] = OWN_SERIES
        if self._has_own_curve:
            own[f"{CURVES} FILE"] = OWN_CURVES
        if self._has_own_curve and RELAXATION in self.dictionary and not steering.entry(RELAXATION):
            own[RELAXATION] = relaxation(self.model, self.forcing.curves[self.forcing.outflows[0].number])
        return own

    def _write_input(self, keyword: str, path: Path, target: Path) -> None:
        model, friction, forcing, values = self.model, self.model.friction, self.forcing, self.values
        series = {"LIQUID BOUNDARIES FILE": forcing.series, "SOURCES FILE": forcing.source_series}.get(keyword)
        if keyword == "FORTRAN FILE":
            self._write_fortran(path, target)
        elif keyword == "FRICTION DATA FILE" and friction.table is not None:
            text = table_text(model.texts.text(path), friction.table, values.zones, values.vegetation)
            target.write_text(text, "utf-8")
        elif series:
            target.write_text(series.text(), "utf-8")
        elif keyword == model.previous_keyword and model.previous:
            self._write_previous(model.previous, target)
        elif path == model.geometry.path and (nodal := self._nodal_friction) is not None:
            variables = _without(model.geometry, 0, [FRICTION]) if model.geometry.frames else {}
            write_selafin(target, model.geometry.grid(), [(0, variables | {FRICTION: nodal})], model.geometry.real)
        elif path == model.geometry.path and isinstance(model.geometry, Amended):
            write_selafin(target, model.geometry.grid(), [(0, model.geometry.variables(0))], model.geometry.real)
        elif keyword == "ZONES FILE" and friction.of_works and friction.ids is not None:
            np.savetxt(target, np.column_stack([np.arange(len(friction.ids)) + 1, friction.ids]), "%d")
        elif model.texts.is_edited(path):
            target.write_bytes(model.texts.content(path))
        else:
            shutil.copyfile(path, target)

    @property
    def _nodal_friction(self) -> np.ndarray | None:
        """What the geometry must hold; None where it may stay as it is."""
        friction = self.model.friction
        beaten = self.values.coefficient is not None and friction.nodal is not None
        is_needed = friction.table is None and (self.values.zones or beaten)
        return friction_field(self.model, self.values) if is_needed else None

    def _write_previous(self, previous: Selafin, target: Path) -> None:
        """Only the frame that is read. Its friction would beat the trial's, and its maxima those of the run."""
        frame, start = self.model.previous_frame, self.forcing.begin
        dropped = [*([FRICTION] if self.values.set_friction else []), *(MAXIMA if self.may_run_on else ())]
        variables = _without(previous, frame, dropped)
        time = previous.time(frame) if start == self.model.forcing.start else start
        write_selafin(target, previous.grid(), [(time, variables)], previous.real)

    def _write_fortran(self, path: Path, target: Path) -> None:
        if path.is_dir():
            target.mkdir()
        for file in source_files(path):
            (target / file.name if path.is_dir() else target).write_text(self.fortran.sources[file], "latin-1")


def _without(file: Selafin, frame: int, names: list[str]) -> dict[str, np.ndarray]:
    return {label: values for label, values in file.variables(frame).items() if english(label) not in names}
