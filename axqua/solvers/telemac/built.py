"""The built model: the user's files, read without TELEMAC and never written."""

import copy
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import numpy as np

from axqua.case.schema import Case
from axqua.core.errors import InputError
from axqua.core.quantities import DEPTH, U, V
from axqua.core.text import counted
from axqua.flow.fields import BOTTOM, is_dry
from axqua.flow.selafin import Selafin
from axqua.solvers.polygons import zones_of_nodes
from axqua.solvers.telemac.boundaries import read_boundaries
from axqua.solvers.telemac.clock import Clock
from axqua.solvers.telemac.forcing import CURVES, FLOWS, LEVELS, SOURCES, TIDES, Forcing
from axqua.solvers.telemac.fortran import Fortran, source_files
from axqua.solvers.telemac.friction import read_friction
from axqua.solvers.telemac.keywords import PLANES
from axqua.solvers.telemac.series import read_curves, read_series
from axqua.solvers.telemac.steerings import (
    BREACHES,
    PREVIOUS,
    START_IN_2D,
    input_files,
    is_switched_off,
    read_steerings,
    start_keyword,
)
from axqua.solvers.telemac.texts import ON_DISK, Texts

_CHANGE_OVER_TIME = ("RAIN OR EVAPORATION", "AIR PRESSURE", "DENSITY EFFECTS", "NESTOR", "TIDE GENERATING FORCE")
_LOWEST_WALL = 3.0  # m; a lower one may be a rough guess of a river, which a steady run soon forgets
_LONGEST_RAMP = 0.75  # of the built run


class BuiltModel:
    def __init__(self, case: Case) -> None:
        self._case = case
        self.texts = ON_DISK
        self.results = case.results
        self._read_steerings()
        self.geometry = Selafin(self._required("GEOMETRY FILE"))
        self.mesh = self.geometry.mesh
        self.polygon_ids = None
        if case.geodata.roughness_zones and not self.steering.flag("FRICTION DATA"):
            self.polygon_ids = zones_of_nodes(case, self.mesh.x, self.mesh.y)
        self._read_data()

    def _read_steerings(self) -> None:
        self.module, self.steerings = read_steerings(self._case, self.texts)
        self.steering = self.steerings[self.module.name]
        self.previous_keyword = start_keyword(self.steering)
        self.inputs = input_files(self.steerings)

    def _read_data(self) -> None:
        texts = self.texts
        self.rings, self.boundaries = read_boundaries(self._required("BOUNDARY CONDITIONS FILE"), self.mesh, texts)
        self.previous, self.previous_frame = self._previous()
        self.clock = Clock.of(self.steering, self.geometry.nodes)
        self.forcing = self._forcing()
        self.fortran = Fortran.read([path for (_, key), path in self.inputs.items() if key == "FORTRAN FILE"], texts)
        self.friction = read_friction(self.steering, self.geometry, self.polygon_ids, texts)
        self._judge_steadiness()

    def edited(self, files: Mapping[Path, bytes]) -> "BuiltModel":
        """The model with this content in place of those text files."""
        if not files:
            return self
        model = copy.copy(self)
        model.texts = Texts(files)
        model._read_steerings()
        model._read_data()
        return model

    def _required(self, keyword: str) -> Path:
        if not (path := self.steering.file(keyword)):
            raise InputError(f"{self.steering.path} has no {keyword}. Is it a TELEMAC steering file?")
        return path

    def _previous(self) -> tuple[Selafin | None, int]:
        steering, keyword = self.steering, self.previous_keyword
        if is_switched_off(steering, keyword) or not (path := steering.file(keyword)):
            return None, -1
        previous = Selafin(path)
        frame = int(steering.number("RECORD NUMBER FOR RESTART", -1)) if keyword == PREVIOUS else -1
        planes = steering.number(PLANES, 2) if steering.is_3d and keyword == PREVIOUS else 1
        if previous.planes != planes:
            raise InputError(
                f"{path} has {counted(previous.planes, 'plane')}, and the {keyword} of {steering.path} "
                f"needs {planes:g}. A 3D model takes a 2D result as its {START_IN_2D}."
            )
        if previous.nodes != self.geometry.nodes:
            raise InputError(f"{path} has {previous.nodes} nodes and the geometry {self.geometry.nodes}: another mesh.")
        if not -1 <= frame < previous.frames or not previous.frames:
            raise InputError(f"{path} has {previous.frames} frames, too few for the restart in {self.steering.path}.")
        return previous, frame

    def _forcing(self) -> Forcing:
        start = self.steering.number("INITIAL TIME", 0)
        if self.previous:
            start = 0 if self.steering.flag("INITIAL TIME SET TO ZERO") else self.previous.time(self.previous_frame)
        steering, texts = self.steering, self.texts
        series, sources = (
            read_series(path, steering, texts) if (path := steering.file(keyword)) else None
            for keyword in ("LIQUID BOUNDARIES FILE", "SOURCES FILE")
        )
        curves = read_curves(path, texts) if (path := steering.file(f"{CURVES} FILE")) else {}
        forcing = Forcing(steering, self.boundaries, series, start, start + self.clock.duration, curves, sources)
        for keyword in (FLOWS, LEVELS):
            forcing.listed(keyword)  # refuses a list that is too short
        return forcing

    def files(self) -> dict[str, Path]:
        """Every file that defines the model, under a name that does not depend on where it lies."""
        files = {"steering file": self.steering.path}
        for (module, keyword), path in self.inputs.items():
            # Stored runs of a French model know this file by its French keyword.
            name = (self.steerings[module].spelled(keyword) if keyword == "BOTTOM TOPOGRAPHY FILE" else keyword).lower()
            name = name if module == self.module.name else f"{module} {name}"
            files |= {f"{name} {file.name}": file for file in source_files(path)} if path.is_dir() else {name: path}
        return files

    @cached_property
    def bottom(self) -> np.ndarray | None:
        """The bed at the nodes, where a file holds it. The previous computation file beats the geometry."""
        bed = self.initial(BOTTOM)
        return self.geometry_field(BOTTOM) if bed is None else bed

    def initial(self, name: str) -> np.ndarray | None:
        """A field of the previous computation file, if the model has one that holds it."""
        previous = self.previous
        return previous.read(name, self.previous_frame) if previous and name in previous.names else None

    def geometry_field(self, name: str) -> np.ndarray | None:
        return self.geometry.read(name, 0) if self.geometry.frames and name in self.geometry.names else None

    @property
    def outflow_beds(self) -> list[float]:
        """The lowest bed of each outflow, where the files alone give it."""
        if self.bottom is None or self.fortran.changes_bed:
            return []
        return [float(self.bottom[boundary.nodes].min()) for boundary in self.forcing.outflows]

    @property
    def outflow_level(self) -> float | None:
        """The level at the first outflow that holds one whatever the discharge."""
        forcing = self.forcing
        fixed = [boundary for boundary in forcing.outflows if not forcing.has_curve(boundary.number)]
        if not fixed or self.fortran.boundary_code:
            return None
        level = forcing.value(LEVELS, fixed[0].number, forcing.end)
        if level is None and self.bottom is not None:
            return float((self.bottom[fixed[0].nodes] + fixed[0].depths).min())
        return level

    @property
    def steady_from(self) -> float | None:
        """The time from which nothing changes that drives the flow; None if the model is unsteady."""
        return None if self.unsteady else self._constant_from

    @property
    def ramp_seconds(self) -> float:
        """Until the boundary values of a steady model are constant."""
        return 0 if self.steady_from is None else self.steady_from - self.forcing.start

    @property
    def _constant_from(self) -> float | None:
        """When the last ramp of the boundary values is over; None if they rise and fall."""
        forcing = self.forcing
        return forcing.series.constant_from(forcing.start, forcing.end) if forcing.series else forcing.start

    def _judge_steadiness(self) -> None:
        """The case file may overrule the signs, but nothing that rules out a steady state."""
        series = self.steering.file("LIQUID BOUNDARIES FILE")
        series_varies = f"the values in {series and series.name} change during the run"
        at_rest = self._constant_from
        sure = series_varies if at_rest is None else self._lasting_driver()
        has_long_ramp = at_rest is not None and at_rest > self.forcing.start + _LONGEST_RAMP * self.clock.duration
        found = sure or (series_varies if has_long_ramp else self._sign_of_change())
        is_steady = self._case.telemac.steady
        if is_steady and sure:
            raise InputError(f"`telemac.steady` is true, but {self.steering.path} has no steady state: {sure}.")
        self.overruled = is_steady is not None and is_steady == bool(found)
        self.unsteady = found  # why the flow changes over time; "" if it does not
        if self.overruled:
            self.unsteady = "" if is_steady else "the case file says so"

    @property
    def has_other_drivers(self) -> bool:
        """Whether anything but the liquid boundaries file makes the flow change over time."""
        return bool(self._lasting_driver() or self._sign_of_change())

    def _lasting_driver(self) -> str:
        """What rules out a run that goes on until it has settled, beside the liquid boundaries file; or ""."""
        steering = self.steering
        reasons = {
            f"it is coupled with {' and '.join(list(self.steerings)[1:]).upper()}": len(self.steerings) > 1,
            "it has a SOURCES FILE": steering.file("SOURCES FILE"),
            "it has breaches": steering.file(BREACHES) and not is_switched_off(steering, BREACHES),
            "it has a tidal boundary": any(steering.numbers(TIDES)),
        }
        return next((reason for reason, applies in reasons.items() if applies), "")

    def _sign_of_change(self) -> str:
        """What else suggests that the flow changes over time, or ""."""
        steering, forcing = self.steering, self.forcing
        is_driven = any(forcing.inflows.values()) or steering.entry(SOURCES)
        reads_weather = steering.number("OPTION FOR WIND", 1) > 1 or steering.file("BINARY ATMOSPHERIC DATA FILE")
        signs = {
            **{f"it has {keyword} = YES": steering.flag(keyword) for keyword in _CHANGE_OVER_TIME},
            "it has a DENSITY LAW": steering.number("DENSITY LAW", 0),
            "its wind changes over time": steering.flag("WIND") and reads_weather,
            "its user Fortran varies a boundary over time": self.fortran.varies_boundaries,
            "no discharge is prescribed, so its initial state or its levels move the water": not is_driven,
            "its initial state holds a wall of still water, as in a dam break": self._starts_with_a_wall(),
            "it has no outflow, so it fills": len(self.boundaries) <= len(forcing.inflows),
        }
        return next((sign for sign, applies in signs.items() if applies), "")

    def _starts_with_a_wall(self) -> bool:
        """Whether deep water at rest stands beside a node at which both depth and level are half that depth lower."""
        if (depth := self.initial(DEPTH)) is None or self.bottom is None:
            return False
        is_still = depth > _LOWEST_WALL
        for velocity in map(self.initial, (U, V)):
            is_still &= velocity is None or velocity == 0
        corners = self.mesh.triangles[is_still[self.mesh.triangles].any(axis=1)]
        drops = [
            values - values.min(axis=1, keepdims=True) for values in (depth[corners], (self.bottom + depth)[corners])
        ]
        return bool((is_still[corners] & (np.minimum(*drops) > depth[corners] / 2)).any())

    @property
    def has_memory(self) -> bool:
        """Whether a run has a state that no restart holds, such as the relaxed discharge of a culvert or a weir."""
        steering = self.steering
        # A restart does hold the tracers, but they settle later than the flow that decides on the segments.
        has_more = any(steering.number(f"NUMBER OF {things}", 0) for things in ("CULVERTS", "WEIRS", "TRACERS"))
        # The launcher refuses the printout of Spalart-Allmaras' viscosity. GOTM has a state of its own.
        hides_turbulence = 6 in self.turbulence_models  # the first in 2D, and the second in 3D
        return has_more or hides_turbulence or self.fortran.has_memory

    @property
    def turbulence_models(self) -> set[float]:
        """By TELEMAC's numbers. A 3D model has one more for the vertical."""
        return {self.steering.number("TURBULENCE MODEL", 1), *self.steering.numbers("VERTICAL TURBULENCE MODEL")}

    def wet_nodes(self, wet_depth: float) -> np.ndarray | None:
        """In the previous computation file. A start from rest says little about the river."""
        return None if (depth := self.initial(DEPTH)) is None else ~is_dry(depth, wet_depth)
