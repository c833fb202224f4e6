"""Values at points, which OpenFOAM's own `probes` take from a run's written fields."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from axqua.core.files import digest, link_or_copy, read_json, write_json
from axqua.core.quantities import DEPTH, LEVEL, SPEED, TKE, U, V, W
from axqua.flow.fields import Table, dried, is_dry
from axqua.solvers.openfoam import controls, programs
from axqua.solvers.openfoam.plan import OpenFoamPlan
from axqua.solvers.openfoam.syntax import content
from axqua.solvers.programs import scratch

IN_THE_FLOW = (U, V, W, SPEED, TKE)
QUANTITIES = (*IN_THE_FLOW, DEPTH, LEVEL)
DRY, IN_THE_AIR = "dry", "in the air"  # 1 or 0, beside the quantities

_MADE_ANEW = ("system", "constant", "postProcessing", "dynamicCode")
_NOT_FOUND = -1e299  # a probe outside the mesh reads less
_MARGINS = (1e-6, 0.01)  # how far a point is kept from floor and ceiling, as a share; more, if it was not found


@dataclass(frozen=True, eq=False)
class Places:
    """Points with the mesh's column at each. `bed` is NaN beside the mesh, and `z` above or below it."""

    x: np.ndarray
    y: np.ndarray
    bed: np.ndarray
    top: np.ndarray
    z: np.ndarray
    relative_height: np.ndarray
    layers: int  # of the mesh, roughly

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Places":
        arrays: dict[str, Any] = {name: np.array(value, float) for name, value in stored.items() if name != "layers"}
        return cls(**arrays, layers=stored["layers"])

    def file_in(self, folder: Path) -> Path:
        rounded = {name: np.round(value, 8) for name, value in asdict(self).items()}
        return folder / f"axqua-samples-{digest(rounded)[:16]}.json"


def save(path: Path, table: Table) -> None:
    write_json(path, {"samples": table})


def load(path: Path) -> Table:
    return {name: np.array(column, float) for name, column in read_json(path)["samples"].items()}


def flow_quantities(velocity: np.ndarray, k: np.ndarray | None) -> Table:
    """Speed is horizontal, as that of the measurements is."""
    u, v, w = np.moveaxis(velocity, -1, 0)
    return {U: u, V: v, W: w, SPEED: np.hypot(u, v)} | ({} if k is None else {TKE: k[..., 0]})


def read_probes(path: Path, count: int) -> np.ndarray:
    """(times, probes, components) from a file of `probes`, with NaN for one that is outside the mesh."""
    text = path.read_bytes() if path.is_file() else b""
    rows = [line.translate(None, b"()").split()[1:] for line in text.splitlines() if line.strip()[:1] not in b"#"]
    if not rows or any(len(row) != len(rows[0]) or not row or len(row) % count for row in rows):
        raise programs.ProgramError(f"the probes did not give {path.name} at all {count} points")
    found = np.array(rows, float).reshape(len(rows), count, -1)
    return np.where(found < _NOT_FOUND, np.nan, found)


@dataclass(frozen=True)
class Prober:
    """Samples the fields of a run, whose mesh lies in the folder `mesh`."""

    run: Path
    mesh: Path
    plan: OpenFoamPlan
    environment: Mapping[str, str]

    def tables(self, places: Places, times: Sequence[str]) -> list[Table]:
        """The quantities at each time. The points are placed in the water column of the last one."""
        height = places.top - places.bed
        depths = self._depths(places, times) if self.plan.densities else np.tile(height, (len(times), 1))
        is_relative = np.isfinite(places.relative_height)
        z = np.where(is_relative, places.bed + places.relative_height * depths[-1], places.z)
        found = self._in_columns(places, z, times)
        tables = []
        for index, depth in enumerate(depths):
            at = {field: rows[index] for field, rows in found.items()}
            dry = is_dry(depth, self.plan.wet_depth)
            in_air = ~is_relative & (at[self.plan.fields[-1]][:, 0] < 0.5) & bool(self.plan.densities)
            flow = flow_quantities(at["U"], at.get("k"))
            flow = {name: np.where(in_air, 0.0, column) for name, column in flow.items()}
            table = dried(flow | {DEPTH: depth}, places.bed, dry)
            tables.append(table | {DRY: dry.astype(float), IN_THE_AIR: in_air.astype(float)})
        return tables

    def _in_columns(self, places: Places, z: np.ndarray, times: Sequence[str]) -> Table:
        widths = {field: 3 if field == "U" else 1 for field in self.plan.fields}
        found = {field: np.full((len(times), len(z), width), np.nan) for field, width in widths.items()}
        for share in _MARGINS:
            margin = share * (places.top - places.bed)
            positions = np.column_stack([places.x, places.y, np.clip(z, places.bed + margin, places.top - margin)])
            missing = np.isnan(found["U"][-1, :, 0]) & np.isfinite(positions[:, 2])
            if missing.any():
                for field, rows in self._probed(positions[missing], self.plan.fields, times).items():
                    found[field][:, missing] = rows
        return found

    def _depths(self, places: Places, times: Sequence[str]) -> np.ndarray:
        """(times, points): the water's share, summed over the column."""
        depths, inside = np.full((len(times), len(places.x)), np.nan), np.isfinite(places.bed)
        if inside.any():
            stacked = np.column_stack([places.x, places.y, places.bed, places.top])[inside]
            columns, column_of = np.unique(stacked, axis=0, return_inverse=True)
            count, (x, y, bed, top) = int(np.clip(5 * places.layers, 60, 400)), columns.T
            z = bed[:, None] + (top - bed)[:, None] * (np.arange(count) + 0.5) / count
            positions = np.column_stack([np.repeat(x, count), np.repeat(y, count), z.ravel()])
            alpha = self._probed(positions, self.plan.fields[-1:], times)[self.plan.fields[-1]]
            shares = np.clip(np.nan_to_num(alpha), 0, 1).reshape(len(times), len(x), count)
            depths[:, inside] = (shares.mean(axis=2) * (top - bed))[:, column_of.ravel()]
        return depths

    def _probed(self, positions: np.ndarray, fields: Sequence[str], times: Sequence[str]) -> Table:
        """In a temporary case of links, where the utility writes nothing but its table."""
        names = [field if self.plan.steady else f"{field}Mean" for field in fields]
        utility = "foamPostProcess" if programs.installed("foamPostProcess", self.environment) else "postProcess"
        with scratch() as folder:
            case = Path(folder)
            self._link(case, times)
            probes = controls.probes("points", names, positions.tolist(), "cellPoint")
            control = controls.with_functions(content(self.run / "system/controlDict"), probes)
            (case / "system/controlDict").write_bytes(control)
            programs.run([utility, "-time", ",".join(times), "-fields", f"({' '.join(names)})"], case, self.environment)
            # One folder for all times, or one for each, by version.
            parts = sorted((case / "postProcessing/points").glob("*"), key=lambda part: float(part.name)) or [case]
            found = {
                field: np.concatenate([read_probes(part / name, len(positions)) for part in parts])
                for field, name in zip(fields, names, strict=True)
            }
        if any(len(rows) != len(times) for rows in found.values()):
            raise programs.ProgramError(f"{utility} did not sample {', '.join(names)} at the times {', '.join(times)}")
        return found

    def _link(self, case: Path, times: Sequence[str]) -> None:
        for name in ("system", "constant"):
            (case / name).mkdir()
            for entry in (self.run / name).iterdir():
                if entry.name not in ("controlDict", "polyMesh"):
                    link_or_copy(entry.resolve(), case / name / entry.name)
        link_or_copy(self.mesh.resolve(), case / "constant/polyMesh")
        for entry in self.run.iterdir():
            if entry.name in times or (entry.name[0].isalpha() and entry.name not in _MADE_ANEW):
                link_or_copy(entry.resolve(), case / entry.name)
