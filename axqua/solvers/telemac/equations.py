"""From TELEMAC's files and parameters to what the tangent linear takes: a flow and its perturbations."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from axqua.core.errors import InputError
from axqua.core.quantities import DEPTH, TKE, U, V
from axqua.core.situations import DISCHARGE_FACTOR
from axqua.flow.fields import BOTTOM, DISSIPATION, FRICTION
from axqua.flow.frames import Frames
from axqua.flow.sections import Sections
from axqua.flow.selafin import Selafin
from axqua.flow.tangent_linear.flow import Flow, Opening
from axqua.flow.tangent_linear.perturbation import Perturbation, of_inflows, of_roughness, of_vegetation
from axqua.flow.tangent_linear.resistance import Resistance
from axqua.solvers.telemac.built import BuiltModel
from axqua.solvers.telemac.forcing import CURVES, FLOWS, LEVELS, Forcing
from axqua.solvers.telemac.friction import COEFFICIENT, law_of
from axqua.solvers.telemac.friction_table import LAWS, read_table
from axqua.solvers.telemac.parameters import sort_values
from axqua.solvers.telemac.plan import TelemacPlan
from axqua.solvers.telemac.steering import Steering
from axqua.solvers.telemac.variant import Variant

_ZONE = re.compile(r"zone(\d+)(?: vegetation (\d+))?")
_DIFFUSIVITY = "VELOCITY DIFFUSIVITY"
_CHARACTERISTICS, _PSI = 1, 5  # TELEMAC's numbers for these schemes of advection
_SQUARE_ROOT_PROFILE = 4  # in VELOCITY PROFILES
_VEGETATION_LAWS = {  # by the friction table's word
    "LIND": "Lindner",
    "JAER": "Jaervelae",
    "WHIT": "Whittaker",
    "BAPT": "Baptist",
    "VANV": "van Velzen",
    "HUTH": "Huthoff",
    "LUNE": "Luhar-Nepf",
    "VAST": "Vaestilae",
    "HYBR": "hybrid",
}
_BALANCED = 0.03  # of the discharge; a result's nodes show its flows no closer, and a guess misses them by more


def read_flow(folder: Path, variant: Variant) -> Flow:
    """From the run's own files, which hold the values that it was made with, and a variant in its situation."""
    module = variant.model.module
    result = Selafin(folder / module.result_file)
    file = folder / TelemacPlan.load(folder).steering[module.name]
    steering = Steering(file.read_text("utf-8"), file)
    flow = _flow(variant.model, variant.forcing, steering, {name: result.read(name) for name in result.names})
    if not (rated := variant.trial.situation.rating_curve):
        return flow
    # The level is held within a run, but follows this curve from one run to the next.
    held = {boundary.number for boundary in variant.forcing.outflows}
    openings = [replace(one, curve=np.array(rated)) if one.number in held else one for one in flow.openings]
    return replace(flow, openings=openings)


def flow_at(end: Flow, frames: Frames, frame: int) -> Flow:
    """An earlier moment of the run that has this `end`."""
    flow = replace(end, depth=frames.read(DEPTH, frame), u=frames.read(U, frame), v=frames.read(V, frame))
    if end.eddy_viscosity is None:
        return flow
    return replace(flow, tke=frames.read(TKE, frame), dissipation=frames.read(DISSIPATION, frame))


def built_flow(model: BuiltModel) -> Flow | None:
    """The state that the model starts from, if that carries its discharge, as the result of an earlier run does."""
    previous, friction, forcing = model.previous, model.friction, model.forcing
    if not previous or not {DEPTH, U, V} <= set(previous.names) or model.bottom is None or model.fortran.sources:
        return None
    state = {name: previous.read(name, model.previous_frame) for name in previous.names}
    lines = [np.column_stack([model.mesh.x[one.nodes], model.mesh.y[one.nodes]]) for one in model.boundaries]
    entering = Sections.of(model.mesh, lines).discharges(state[DEPTH], state[U], state[V])
    misses = [entering.sum(), *(entering[number - 1] - flow for number, flow in forcing.inflows.items())]
    if not np.abs(misses).max() <= _BALANCED * forcing.total:
        return None
    zones = {number: zone.value for number, zone in friction.zones.items()} if friction.table else {}
    values = friction.field(zones, friction.built_coefficient(model.steering), previous.nodes)
    return _flow(model, forcing, model.steering, state | {BOTTOM: model.bottom, FRICTION: values})


def _flow(model: BuiltModel, forcing: Forcing, steering: Steering, state: Mapping[str, np.ndarray]) -> Flow:
    default = _PSI if steering.is_3d else _CHARACTERISTICS
    scheme = steering.number("SCHEME FOR ADVECTION OF VELOCITIES", steering.number("TYPE OF ADVECTION", default))
    is_traced = scheme == _CHARACTERISTICS and not (model.clock.is_variable or steering.has_finite_volumes)
    has_k_epsilon = {TKE, DISSIPATION} <= state.keys()
    return Flow(
        model.mesh,
        model.rings,
        list(_openings(forcing, steering)),
        bed=state[BOTTOM],
        depth=state[DEPTH],
        u=state[U],
        v=state[V],
        resistances=_resistances(model, steering, state[FRICTION]),
        diffusivity=steering.number(_DIFFUSIVITY, 1e-6) * steering.flag("DIFFUSION OF VELOCITY", True),
        has_turbulence_model=steering.number("TURBULENCE MODEL", 1) != 1,
        tracing_seconds=model.clock.step if is_traced else None,
        has_advection=steering.flag("ADVECTION", True) and steering.flag("ADVECTION OF U AND V", True),
        tke=state[TKE] if has_k_epsilon else 0.0,
        dissipation=state[DISSIPATION] if has_k_epsilon else 0.0,
    )


def _openings(forcing: Forcing, steering: Steering) -> Iterator[Opening]:
    profiles, options = (dict(enumerate(steering.numbers(keyword), 1)) for keyword in ("VELOCITY PROFILES", CURVES))
    for boundary in forcing.boundaries:
        curve = forcing.curves.get(boundary.number) if options.get(boundary.number) else None
        follows_depth = profiles.get(boundary.number) == _SQUARE_ROOT_PROFILE
        yield Opening(boundary.number, boundary.nodes, boundary.has_level, boundary.has_flow, follows_depth, curve)


def _resistances(model: BuiltModel, steering: Steering, values: np.ndarray) -> dict[int | None, Resistance]:
    if not (path := steering.file("FRICTION DATA FILE")) or model.friction.table is None:
        law, _ = law_of(steering) or ("", "")
        manning = steering.number("MANNING DEFAULT VALUE FOR COLEBROOK-WHITE LAW", 0.02)
        return {None: Resistance(np.arange(len(values)), law, values, manning)}
    ids, resistances = model.friction.ids, dict[int | None, Resistance]()
    for zone, row in read_table(path).items():
        # Where user Fortran assigns the zones, only their values show where they lie.
        nodes = np.flatnonzero(values == row.value if ids is None else ids == zone)
        plants, numbers = row.plants() if steering.flag("VEGETATION FRICTION") else ("NULL", ())
        law = LAWS[row.law][1] if row.law in LAWS else ""
        vegetation = _VEGETATION_LAWS.get(plants, "")
        resistances[zone] = Resistance(nodes, law, values[nodes], row.manning, vegetation, numbers)
    return resistances


def perturbations_of(flow: Flow, model: BuiltModel, parameters: Mapping[str, float]) -> dict[str, Perturbation]:
    """For those of a run's parameters that the equations cover."""
    zones = [int(zone[1]) for zone in map(_ZONE.fullmatch, parameters) if zone and not zone[2]]
    found = {name: _perturbation(flow, model, name, value, zones) for name, value in parameters.items()}
    return {name: perturbation for name, perturbation in found.items() if perturbation}


def _stands_out(zone: Resistance, flow: Flow) -> bool:
    """Whether its value alone tells where a zone lies: the result holds it, and no other row has it."""
    others = [other for other in flow.resistances.values() if other is not zone and other.nodes.size]
    return bool(zone.nodes.size) and all(other.value[0] != zone.value[0] for other in others)


def _perturbation(flow: Flow, model: BuiltModel, name: str, value: float, zones: list[int]) -> Perturbation | None:
    ids = model.friction.ids
    if zone := _ZONE.fullmatch(name):
        number = int(zone[1])
        row = flow.resistances.get(number)
        if row and ids is None and not _stands_out(row, flow):
            return None
        if zone[2]:
            index = int(zone[2]) - 1
            return of_vegetation(flow, row, index) if row and 0 <= index < len(row.vegetation) else None
        return of_roughness(flow, row or flow.resistances[None].within(np.asarray(ids) == number))
    if name == DISCHARGE_FACTOR:
        # It scales point sources too, which the equations lack.
        return None if model.forcing.has_sources else of_inflows(model.forcing.inflows, value)
    try:
        slots = list(sort_values(model, {name: value}, lambda module: {}).keywords)
    except InputError:
        return None
    if not slots or slots[0].module != model.module.name:
        return None
    if slots[0].keyword == COEFFICIENT:
        everywhere = flow.resistances[None]
        return of_roughness(flow, everywhere if ids is None else everywhere.within(~np.isin(ids, zones)))
    boundary = slots[0].index + 1
    by_keyword = {
        FLOWS: of_inflows([boundary], value),
        LEVELS: Perturbation(levels={boundary: 1.0}),
        _DIFFUSIVITY: Perturbation(diffusivity=1.0),
    }
    return by_keyword.get(slots[0].keyword)
