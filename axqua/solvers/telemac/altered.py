"""A model as a situation alters it: with its works, its roughness factor, or a steady flow in place of its flood."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from axqua.case.schema import Case
from axqua.core.errors import InputError
from axqua.core.parameters import Zone
from axqua.core.quantities import DEPTH
from axqua.core.situations import Situation
from axqua.core.text import listed
from axqua.flow.fields import BOTTOM, FRICTION
from axqua.solvers.polygons import NO_ZONE
from axqua.solvers.roughness import rougher
from axqua.solvers.setup import differs
from axqua.solvers.telemac.built import BuiltModel
from axqua.solvers.telemac.friction import COEFFICIENT, ZONE_IDS, law_of
from axqua.solvers.telemac.friction_table import LAWS
from axqua.solvers.telemac.parameters import Values
from axqua.solvers.telemac.planned import KEPT, Amended, PlannedModel, friction_field, water_on

_SMOOTHINGS = ("BOTTOM SMOOTHINGS", "NUMBER OF BOTTOM SMOOTHINGS")  # of TELEMAC-2D and TELEMAC-3D


class AlteredModel(PlannedModel):
    """It shares all else with the `base` model. Raises `InputError` for an alteration that TELEMAC would not feel."""

    def __init__(self, case: Case, base: BuiltModel, situation: Situation) -> None:
        vars(self).update(vars(base))
        self._case = case
        self._base = base
        self._situation = situation
        self.amendments = dict(base.amendments) if isinstance(base, PlannedModel) else {}
        if situation.steady and base.unsteady:
            self._hold_the_peak()
        if situation.works:
            self._build_works()
        if situation.roughness_factor:
            self._scale_friction(situation.roughness_factor)

    def edited(self, files: Mapping[Path, bytes]) -> BuiltModel:
        return AlteredModel(self._case, self._base.edited(files), self._situation) if files else self

    def _hold_the_peak(self) -> None:
        if driver := self._lasting_driver():
            raise InputError(f"it is `steady`, but {self.steering.path} has no steady state: {driver}.")
        self.forcing = self.forcing.rising_to_its_peak()
        self.unsteady = ""
        self.amendments["steady"] = np.ones(1)

    def _build_works(self) -> None:
        from axqua.solvers.telemac.works import Ground  # brings shapely

        works = self._situation.works or ()
        wet_depth = self._case.hydrodynamics.wet_depth
        old = np.zeros(self.geometry.nodes) if self.bottom is None else self.bottom
        previous = self.previous
        start = {name: previous.read(name, self.previous_frame) for name in previous.names} if previous else {}
        wet = self.wet_nodes(wet_depth)
        level = np.full(len(old), -np.inf) if wet is None else np.where(wet, old + start[DEPTH], -np.inf)
        if any(work.action != "roughness" for work in works) and (reason := self._why_no_new_bed()):
            raise InputError(f"`works` cannot change the bed of {self.steering.path}: {reason}.")
        bed, roughness = Ground(self.mesh, old, level).after(works, self._case.project.crs_epsg)
        if (is_moved := differs(bed, old)).any():
            bed = np.where(is_moved, bed.astype(self.geometry.real), old)
            drawn = self.geometry.read(BOTTOM, 0) if BOTTOM in self.geometry.names else bed
            self.geometry = Amended(self.geometry, {BOTTOM: np.where(is_moved, bed, drawn)})
            water = water_on(bed, old, start, is_moved, wet_depth) if DEPTH in start else {}
            self._amend_start(water | {BOTTOM: bed})
            self.bottom = self.amendments["bed of the works"] = bed
        if (is_new := np.isfinite(roughness)).any():
            self._set_friction(roughness)
            self._amend_start({FRICTION: np.where(is_new, roughness, start.get(FRICTION, 0))})
            self.amendments["roughness of the works"] = np.nan_to_num(roughness)

    def _amend_start(self, fields: Mapping[str, np.ndarray]) -> None:
        if previous := self.previous:
            self.previous = Amended(previous, {name: new for name, new in fields.items() if name in previous.names})

    def _why_no_new_bed(self) -> str:
        reasons = {
            "its geometry holds no BOTTOM": self.bottom is None or not self.geometry.frames,
            "its user Fortran sets the bed": self.fortran.changes_bed,
            "it takes the bed from a BOTTOM TOPOGRAPHY FILE": self.steering.file("BOTTOM TOPOGRAPHY FILE"),
            "its BOTTOM SMOOTHINGS would flatten them": any(self.steering.number(name, 0) for name in _SMOOTHINGS),
        }
        return next((reason for reason, applies in reasons.items() if applies), "")

    def _set_friction(self, roughness: np.ndarray) -> None:
        """The nodes leave their zones, so that no calibrated value overwrites the new one."""
        friction = self.friction
        is_new = np.isfinite(roughness)
        if friction.table is not None:
            for value in np.unique(roughness[is_new]).tolist():
                self._add_zone(roughness == value, value)
            return
        nodal = self._nodal_friction()
        ids = np.where(is_new, KEPT, NO_ZONE if friction.ids is None else friction.ids)
        self.geometry = Amended(self.geometry, {FRICTION: np.where(is_new, roughness, nodal)})
        self.friction = replace(friction, ids=ids, nodal=nodal if friction.nodal is None else friction.nodal)

    def _nodal_friction(self) -> np.ndarray:
        """Of a model without a table."""
        field = friction_field(self, Values())
        if field is None or not law_of(self.steering):
            raise InputError(f"{self.steering.path} sets no friction law, so a roughness would be ignored.")
        return field

    def _add_zone(self, nodes: np.ndarray, value: float) -> None:
        """In the law that the nodes have, and without vegetation."""
        friction = self.friction
        table = friction.table or {}
        if friction.ids is None:
            raise InputError("`works` cannot set a roughness, since user Fortran assigns the friction zones.")
        rows = {table[zone].law: table[zone] for zone in np.unique(friction.ids[nodes]).tolist()}
        law, old = rows.popitem()
        if rows or law in ("NOFR", "HAAL"):
            laws = listed([*rows, law])
            raise InputError(f"`roughness: {value:g}` needs one friction law that takes it, and its nodes have {laws}.")
        zone = max(table) + 1
        text = f"{zone} {law} {value!r} {f'{old.manning!r} ' if law == 'COWH' else ''}NULL"
        last = max(row.line for row in table.values())
        ids = np.where(nodes, zone, friction.ids)
        self.friction = replace(
            friction,
            ids=ids,
            table={**table, zone: replace(old, value=value, vegetation=("NULL",), line=last, text=text)},
            zones={**friction.zones, zone: Zone(value, *LAWS[law][1:])},
            of_works=(*friction.of_works, zone),
        )
        if ZONE_IDS in self.geometry.names:
            self.geometry = Amended(self.geometry, {ZONE_IDS: ids.astype(float)})

    def _scale_friction(self, factor: float) -> None:
        """That of the files. `with_factor` scales what a trial sets."""
        friction = self.friction
        before = friction_field(self, Values())
        if friction.haaland_zones:
            raise InputError("`roughness_factor` cannot change a HAAL row. Give it another law, such as NIKU.")
        zones = {n: replace(zone, value=zone.value * rougher(zone.law, factor)) for n, zone in friction.zones.items()}
        if friction.table is None:
            nodal = self._nodal_friction()
            scale = self._scale(factor)
            self.geometry = Amended(self.geometry, {FRICTION: nodal * scale})
            self.friction = replace(friction, nodal=scale * (nodal if friction.nodal is None else friction.nodal))
        else:
            table = dict(friction.table)
            for number, zone in zones.items():
                table[number] = replace(table[number], value=zone.value, text=table[number].with_values(zone.value, {}))
            self.friction = replace(friction, table=table)
        self.friction = replace(self.friction, zones=zones)
        after = friction_field(self, Values())
        if (initial := self.initial(FRICTION)) is not None and before is not None and after is not None:
            self._amend_start({FRICTION: initial * after / before})
        self.amendments["roughness factor"] = np.array([factor])

    def _scale(self, factor: float) -> float:
        """For the law of the steering file."""
        law = law_of(self.steering)
        return rougher(law[0], factor) if law else 1.0

    def with_factor(self, values: Values) -> Values:
        """A trial's values, with the situation's roughness factor."""
        factor = self._situation.roughness_factor or 1.0
        zones = {n: value * rougher(self.friction.zones[n].law, factor) for n, value in values.zones.items()}
        coefficient = {k: v * self._scale(factor) for k, v in values.keywords.items() if k.keyword == COEFFICIENT}
        return replace(values, zones=zones, keywords=values.keywords | coefficient)
