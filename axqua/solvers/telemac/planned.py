"""The model of a planned state, read so that all that it changes against the present model reaches TELEMAC.

People edit a copy's geometry or friction table. But the previous computation file beats both, and holds the depths of
the old bed. And a calibrated zone would overwrite a roughness that was given to only some of its nodes.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from axqua.case.schema import Case
from axqua.core.errors import InputError
from axqua.core.quantities import DEPTH, LEVEL, U, V
from axqua.flow.fields import BOTTOM, FRICTION, is_dry
from axqua.flow.selafin import Selafin
from axqua.solvers.polygons import NO_ZONE
from axqua.solvers.setup import counterpart, differs, is_typed
from axqua.solvers.telemac.built import BuiltModel
from axqua.solvers.telemac.friction import read_friction
from axqua.solvers.telemac.parameters import Values

KEPT = -2  # in place of its zone, at a node whose friction no parameter sets because the planned model does
_COMMON = 0.05  # of a zone's nodes; a rarer value was interpolated at the rim of the works


class PlannedModel(BuiltModel):
    def __init__(self, case: Case, present: BuiltModel) -> None:
        self._present = present
        self._wet_depth = case.hydrodynamics.wet_depth
        self.amendments: dict[str, np.ndarray] = {}  # by name, the fields in which its runs depart from its files
        super().__init__(case)

    def _read_data(self) -> None:
        super()._read_data()
        self.amendments = self._keep_own_friction()
        if not (previous := self.previous):
            return
        if not np.array_equal(self.mesh.triangles, self._present.mesh.triangles):
            self._require_one_bed(previous)
            return
        start = {name: previous.read(name, self.previous_frame) for name in previous.names}
        wanted = self._on_new_bed(start) | self._with_new_friction(start)
        amended = {name: new for name, new in wanted.items() if name in start and differs(new, start[name]).any()}
        self.amendments |= amended
        self.previous = Amended(previous, amended)
        self.bottom = wanted.get(BOTTOM)

    def _require_one_bed(self, previous: Selafin) -> None:
        """On another mesh, nothing tells which of two beds is the planned one."""
        if nodes_with_two_beds(self) and not nodes_with_two_beds(self._present):
            raise InputError(
                f"{previous.path} holds another bed than {self.geometry.path}, and TELEMAC would take it from there. "
                "Give both files the planned bed."
            )

    def _on_new_bed(self, start: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """The planned bed, and the water on it. Where the start is still the present one, its level stays."""
        present = self._present
        drawn = self.geometry_field(BOTTOM)
        bed = start.get(BOTTOM, drawn)
        if bed is None or present.bottom is None:
            return {} if bed is None else {BOTTOM: bed}
        if drawn is not None and (drawn_today := present.geometry_field(BOTTOM)) is not None:
            bed = np.where(differs(drawn, drawn_today) & ~differs(bed, present.bottom), drawn, bed)
        if DEPTH not in start or (old := present.initial(DEPTH)) is None:
            return {BOTTOM: bed}
        is_moved = differs(bed, present.bottom) & ~differs(start[DEPTH], old)
        return {BOTTOM: bed} | water_on(bed, present.bottom, start, is_moved, self._wet_depth)

    def _with_new_friction(self, start: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        own, today = friction_field(self, Values()), friction_field(self._present, Values())
        if FRICTION not in start or own is None or today is None:
            return {}
        return {FRICTION: np.where(differs(own, today), own, start[FRICTION])}

    def _keep_own_friction(self) -> dict[str, np.ndarray]:
        """Take the nodes with a friction of their own out of the polygons, or out of the one coefficient."""
        nodal = self.friction.nodal
        if nodal is None or (today := friction_field(self._present, Values())) is None:
            return {}
        today = counterpart(self.mesh, nodal, self._present.mesh, today)
        ids = np.full(len(nodal), NO_ZONE) if self.polygon_ids is None else self.polygon_ids
        without_works = np.empty(len(nodal))
        for nodes in (ids == zone for zone in np.unique(ids)):
            without_works[nodes] = _without_works(nodal[nodes], today[nodes])
        geometry = Amended(self.geometry, {FRICTION: without_works})
        self.friction = read_friction(self.steering, geometry, self.polygon_ids, self.texts)
        if not (is_kept := differs(nodal, without_works)).any():
            return {}
        self.friction = replace(self.friction, ids=np.where(is_kept, KEPT, ids))
        return {"kept friction": is_kept}


def water_on(
    bed: np.ndarray, old_bed: np.ndarray, start: Mapping[str, np.ndarray], is_moved: np.ndarray, wet_depth: float
) -> dict[str, np.ndarray]:
    """The water of `start`, which keeps its level at the nodes whose bed `is_moved`."""
    old = start[DEPTH]
    depth = np.maximum(old_bed + old - bed, 0)
    depth = np.where(is_dry(old, wet_depth), np.minimum(depth, old), depth)  # a new pit on land starts empty
    moved = {DEPTH: depth, LEVEL: bed + depth} | {name: start.get(name, 0) * (depth > 0) for name in (U, V)}
    return {name: np.where(is_moved, moved[name], start[name]) for name in moved if name in start}


def _without_works(own: np.ndarray, today: np.ndarray) -> np.ndarray | float:
    """What the nodes of one zone had before the works: a calibration's value, one new value, or that of today."""
    is_changed = differs(own, today)
    values, counts = np.unique(own[is_changed], return_counts=True)
    common = np.flatnonzero(counts > _COMMON * len(own))
    if calibrated := [index for index in common if not is_typed(values[index])]:
        return values[max(calibrated, key=counts.__getitem__)]
    return values[counts.argmax()] if is_changed.all() else today


class Amended(Selafin):
    """A file in which some fields have these values in every frame. Those that it lacks are added."""

    def __init__(self, file: Selafin, fields: Mapping[str, np.ndarray]) -> None:
        vars(self).update(vars(file))
        self._file = file
        self._fields = fields
        added = [name for name in fields if name not in file.names]
        self.names = [*file.names, *added]
        self.labels = [*file.labels, *added]

    def read(self, name: str, frame: int = -1) -> np.ndarray:
        return self._fields[name].copy() if name in self._fields else self._file.read(name, frame)


def friction_field(model: BuiltModel, values: Values) -> np.ndarray | None:
    """At the nodes, from the trial's values and the table or the geometry. None where Fortran assigns the zones."""
    friction = model.friction
    if friction.table is not None and friction.ids is None:
        return None
    rows = {number: zone.value for number, zone in friction.zones.items() if friction.table}
    coefficient = friction.built_coefficient(model.steering) if values.coefficient is None else values.coefficient
    field = friction.field(rows | values.zones, float(coefficient), model.geometry.nodes)
    if friction.nodal is not None and friction.ids is not None:
        return np.where(friction.ids == KEPT, model.geometry.read(FRICTION, 0), field)
    return field


def nodes_with_two_beds(model: BuiltModel) -> int:
    """At how many nodes the previous computation file overrules the bed of the geometry."""
    drawn = model.geometry_field(BOTTOM)
    return 0 if drawn is None or model.bottom is None else int(differs(drawn, model.bottom).sum())
