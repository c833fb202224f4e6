"""What a reviewer is told of a TELEMAC model."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from axqua.core.quantities import DISCHARGE, LEVEL
from axqua.core.situations import Situation
from axqua.solvers.facts import Boundary, Facts
from axqua.solvers.telemac import listing
from axqua.solvers.telemac.built import BuiltModel
from axqua.solvers.telemac.floods import forcing_for
from axqua.solvers.telemac.forcing import FLOWS, LEVELS, Forcing
from axqua.solvers.telemac.friction import law_of

# The choices and defaults are those of TELEMAC's dictionaries.
_TURBULENCE = {1: "constant viscosity", 3: "k-epsilon", 4: "Smagorinsky"}
_TURBULENCE_2D = _TURBULENCE | {2: "Elder", 5: "mixing length", 6: "Spalart-Allmaras"}
_TURBULENCE_3D = _TURBULENCE | {2: "mixing length", 5: "Spalart-Allmaras", 6: "GOTM", 7: "k-omega", 9: "DES"}


class TelemacFacts(Facts):
    def __init__(self, built: BuiltModel) -> None:
        super().__init__(version_pattern=r"[23]D +VERSION +(\S+)")
        self._built = built

    def settings(self) -> Mapping[str, str]:
        built = self._built
        laws = [zone.law for zone in built.friction.zones.values()] or (law_of(built.steering) or ["none"])[:1]
        plants = ", with vegetation" if built.steering.flag("VEGETATION FRICTION") else ""
        return {
            **(self._of_3d() if built.steering.is_3d else self._of_2d()),
            "time step": "variable" if built.clock.is_variable else f"{built.clock.step:g} s",
            "friction law": ", ".join(dict.fromkeys(laws)) + plants,
            "initial state": f"from {built.previous.path.name}" if built.previous else "from the steering file",
            "user Fortran": "yes" if built.fortran.sources else "none",
        }

    def _of_2d(self) -> dict[str, str]:
        steering = self._built.steering
        equations = steering.string("EQUATIONS").upper()
        method = "finite volumes" if steering.has_finite_volumes else "finite elements"
        number = int(steering.number("TURBULENCE MODEL", 1))
        turbulence = _TURBULENCE_2D.get(number, f"model {number}")
        if number == 1:
            turbulence += f" of {steering.number('VELOCITY DIFFUSIVITY', 1e-6):g} m²/s"
        return {
            "equations": f"{'Boussinesq' if 'BOUSSINESQ' in equations else 'shallow water'}, by {method}",
            "turbulence": turbulence if steering.flag("DIFFUSION OF VELOCITY", True) else "none",
        }

    def _of_3d(self) -> dict[str, str]:
        steering = self._built.steering
        across = int(steering.number("HORIZONTAL TURBULENCE MODEL", 1))
        upward = int(steering.number("VERTICAL TURBULENCE MODEL", 2))
        names = [_TURBULENCE_3D.get(number, f"model {number}") for number in (across, upward)]
        return {
            "equations": f"Navier-Stokes, on {steering.number('NUMBER OF HORIZONTAL LEVELS', 2):g} planes",
            "turbulence": f"{names[0]} horizontally, and {names[1]} vertically",
        }

    def boundaries(self, situation: Situation, inflows: Mapping[int, float]) -> list[Boundary]:
        forcing = forcing_for(self._built, situation)
        found = []
        for boundary in forcing.boundaries:
            number = boundary.number
            name = f"{'inflow' if boundary.has_flow else 'outflow'} {number}"
            if number in forcing.tidal:
                found.append(Boundary(f"boundary {number}", LEVEL, "a tide"))
            elif forcing.has_curve(number):
                found.append(Boundary(name, LEVEL, "a rating curve"))
            elif not (boundary.has_flow or boundary.has_level):
                found.append(Boundary(f"boundary {number}", LEVEL, "neither discharge nor level"))
            keywords = [keyword for keyword in (FLOWS, LEVELS) if number in forcing.takes(keyword)]
            found += [_prescribed(name, forcing, keyword, number) for keyword in keywords]
        if forcing.has_sources:
            found.append(Boundary("point sources", DISCHARGE, "their own discharges"))
        if self._built.fortran.boundary_code:
            found.append(Boundary("user Fortran", DISCHARGE, "may set other values"))
        return found

    def volume_error(self, folder: Path) -> float | None:
        """Of a run in several segments, that of the last."""
        return listing.volume_error(listing.logged(folder))


def _prescribed(name: str, forcing: Forcing, keyword: str, number: int) -> Boundary:
    quantity = DISCHARGE if keyword == FLOWS else LEVEL
    if forcing.series and (column := forcing.column(keyword, number)):
        series = forcing.series.between(forcing.start, forcing.end)
        return Boundary(name, quantity, series.columns[column], series.times)
    value = forcing.value(keyword, number, forcing.end)
    return Boundary(name, quantity, "the values of the boundary file" if value is None else np.array([value]))
