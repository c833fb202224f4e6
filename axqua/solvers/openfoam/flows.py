"""The inflows of a case and its outflow level: what they are, and the entries that change them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from axqua.solvers.openfoam.built import Built
from axqua.solvers.openfoam.dictionary import Entries, number, values, word
from axqua.solvers.openfoam.mesh import Patch
from axqua.solvers.openfoam.syntax import NumberList

# For each kind of boundary condition, the keys to which its flow is proportional.
_INFLOW_KEYS = {
    "flowRateInletVelocity": ("volumetricFlowRate", "massFlowRate", "meanVelocity"),
    "variableHeightFlowRateInletVelocity": ("flowRate",),
    "surfaceNormalFixedValue": ("refValue",),
    "uniformNormalFixedValue": ("uniformValue",),
    "uniformFixedValue": ("uniformValue",),
    "turbulentInlet": ("referenceField",),
    "fixedValue": ("value",),
}
_OUTFLOW_KEYS = {**_INFLOW_KEYS, "flowRateOutletVelocity": ("volumetricFlowRate", "massFlowRate")}
_OUTFLOW_KEYS["outletPhaseMeanVelocity"] = ("Umean", "UnMean")
_PROGRAMMED = ("codedFixedValue", "timeVaryingMappedFixedValue", "exprFixedValue", "mapped", "mappedFlowRate")
_FREE_PRESSURE = ("zeroGradient", "fixedFluxPressure", "fixedFluxExtrapolatedPressure", "slip")
_STILL_A_RAMP = 1.01  # a table may pass its last value by a rounding error
_CLOSED = ("slip", "noSlip", "symmetry", "symmetryPlane")


@dataclass(frozen=True)
class Opening:
    """A patch whose flow is prescribed."""

    patch: Patch
    key: str  # the entry of its condition in `U` that scales the flow; "" if axqua cannot change it
    discharge: float | None  # m3/s of water into the model; None where the files do not tell
    is_inflow: bool
    exact: bool  # whether the condition delivers just that discharge
    entry: Any = field(compare=False)  # the value under `key`

    @property
    def rows(self) -> list[list[float]] | None:
        """Of time and value, if its flow follows a table."""
        return _rows(self.entry) if self.key else None


def open_patches(built: Built) -> list[Patch]:
    """The patches through which water can pass."""
    return [p for p in built.patches if p.kind in ("patch", "mappedPatch", "wall") and not _is_closed(built, p)]


def _is_closed(built: Built, patch: Patch) -> bool:
    kind = word(built.condition("U", patch), "type")
    return kind in _CLOSED or (patch.kind == "wall" and "flowRate" not in kind)


def openings(built: Built) -> list[Opening]:
    found = []
    for patch in open_patches(built):
        condition = built.condition("U", patch)
        kind = word(condition, "type")
        key = next((key for key in _OUTFLOW_KEYS.get(kind, ()) if key in condition), "")
        if not key and kind not in _PROGRAMMED:
            continue
        entry = _entry(condition, key)
        stated = _last_value(entry)
        if stated is not None and not stated.any():
            continue
        flow = _discharge(built, patch, condition, key, stated) if stated is not None else None
        is_inflow = (flow is None or flow > 0) and (kind in _INFLOW_KEYS or kind in _PROGRAMMED)
        exact = not built.alpha and kind != "turbulentInlet" and "ramp" not in condition
        found.append(Opening(patch, key if stated is not None else "", flow, is_inflow, exact, entry))
    return found


def inflows(built: Built) -> dict[int, Opening]:
    """By the numbers that a situation uses."""
    return dict(enumerate((opening for opening in openings(built) if opening.is_inflow), 1))


def discharges(built: Built) -> dict[int, float]:
    """Of those inflows whose files tell it, in m3/s."""
    return {number: one.discharge for number, one in inflows(built).items() if one.discharge is not None}


def _discharge(built: Built, patch: Patch, condition: Entries, key: str, stated: np.ndarray) -> float | None:
    if key == "flowRate":
        return float(stated[0])
    if key == "massFlowRate":
        water = next(iter(built.densities.values()), None)
        return float(stated[0]) / (water or number(condition, "rhoInlet", built.field_file("U"), 1.0))
    if key == "volumetricFlowRate" and not built.alpha:
        return float(stated[0])
    if not (mesh := built.mesh) or (share := _water_share(built, patch)) is None:
        return None
    areas = mesh.areas[patch.faces]
    sizes = np.linalg.norm(areas, axis=1)
    if key in ("volumetricFlowRate", "meanVelocity"):
        return float(stated[0] * np.sum(share * sizes) / (sizes.sum() if key == "volumetricFlowRate" else 1))
    is_normal = "NormalFixedValue" in word(condition, "type")
    if stated.size not in ((1, patch.size) if is_normal else (3, 3 * patch.size)):
        return None
    outward = stated * sizes if is_normal else np.sum(stated * areas, axis=1)
    return float(f"{-np.sum(share * outward):.12g}")


def _water_share(built: Built, patch: Patch) -> np.ndarray | None:
    if not built.alpha:
        return np.ones(1)
    condition = built.condition(built.alpha, patch)
    if word(condition, "type") == "fixedValue":
        return values(condition.get("value"))
    if built.water is None or not built.mesh:
        return None
    return built.water if built.water.size == 1 else built.water[built.mesh.cells[patch.faces]]


def _entry(condition: Entries, key: str) -> Any:
    """A table becomes a dictionary, however it is spelled. OpenFOAM itself writes its rows under `<key>Coeffs`."""
    value = condition.get(key)
    if isinstance(value, tuple) and value[:1] == ("table",):
        table = {"type": ("table",), "values": value[1:] or condition.get("values", ())}
        return table | condition.get(f"{key}Coeffs", {})
    return value


def _rows(value: Any) -> list[list[float]] | None:
    """The rows (time, value) of an `_entry` that is a table."""
    if not isinstance(value, dict) or word(value, "type") != "table":
        return None
    rows: list[list[float]] = []
    depth = 0
    for token in value.get("values", ()):
        depth += (token == "(") - (token == ")")
        if token == "(" and depth == 2:
            rows.append([])
        elif depth >= 2 and token not in ("(", ")"):
            if (found := values((token,))) is None:
                return None
            rows[-1].append(float(found[0]))
    return rows or None


def _last_value(value: Any) -> np.ndarray | None:
    """A constant, or the value in which a table ends."""
    if rows := _rows(value):
        return np.array(rows[-1][1:])
    if isinstance(value, dict):
        value = value.get("value") if word(value, "type") in ("constant", "uniform") else None
    found = values(value)
    return found if found is not None and found.size else None


def flood_in(built: Built) -> str:
    """What makes the built model a flood, or "": the table of an inflow that rises above its last value."""
    for opening in inflows(built).values():
        if opening.discharge and (rows := opening.rows):
            sizes = np.linalg.norm(np.array(rows)[:, 1:], axis=1)
            if (peak := opening.discharge * sizes.max() / sizes[-1]) > _STILL_A_RAMP * opening.discharge:
                return (
                    f"the inflow {opening.patch.name} of {built.field_file('U')} peaks at {peak:g} m3/s "
                    f"and ends at {opening.discharge:g} m3/s"
                )
    return ""


def scaled(opening: Opening, factor: float) -> Entries:
    """The entry of the opening's condition that multiplies its flow."""
    return {opening.key: _scaled(opening.entry, factor)}


def _scaled(value: Any, factor: float) -> Any:
    if rows := _rows(value):
        table = ["("]
        for time, *row in rows:
            numbers = [repr(each * factor) for each in row]
            table += ["(", repr(time), *(numbers if len(row) == 1 else ["(", *numbers, ")"]), ")"]
        return {**value, "values": (*table, ")")}
    if isinstance(value, dict):
        return {**value, "value": _scaled(value["value"], factor)}
    if isinstance(listed := value[-1], NumberList):
        return (*value[:-1], NumberList(listed.kind, lambda: listed.array * factor))
    return tuple(each if each in ("uniform", "constant", "(", ")") else repr(float(each) * factor) for each in value)


def outlets(built: Built) -> list[Patch]:
    """The upright open patches that hold the pressure."""
    pressure = "p_rgh" if built.has_field("p_rgh") else "p"
    held = [p for p in open_patches(built) if word(built.condition(pressure, p), "type") not in _FREE_PRESSURE]
    if not (mesh := built.mesh):
        return held
    return [patch for patch in held if patch.size and np.abs(mesh.normals[patch.faces, 2]).mean() < 0.5]


def outlet_heights(built: Built) -> list[float]:
    """The z of each corner of the outlets' faces; none without a mesh."""
    if not (mesh := built.mesh) or not (patches := outlets(built)):
        return []
    rim = mesh.faces.chosen(np.flatnonzero(mesh.faces_of(patches)))
    return mesh.points[rim.vertices, 2].tolist()


def outflow_level(built: Built) -> float | None:
    """The level that the model holds at its outlet: the lid's height, or `hRef` where `p_rgh` is 0 there."""
    if not built.alpha:
        return max(outlet_heights(built), default=None)
    conditions = [built.condition("p_rgh", patch) for patch in outlets(built)]
    held = [values(c.get({"fixedValue": "value", "totalPressure": "p0"}.get(word(c, "type"), ""))) for c in conditions]
    if not (reference := built.optional("constant/hRef")) or not held or any(p is None or p.any() for p in held):
        return None
    return number(reference, "value", built.folder / "constant/hRef")
