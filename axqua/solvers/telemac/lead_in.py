"""The time before a flood, in which a run reaches its own steady flow at the flood's first boundary values.

A model's initial state is that of the built roughness and discharge, or water at rest. From there, the first readings
would fit the built roughness best, and the highest level of a small flood would be the initial level.
"""

from dataclasses import replace

import numpy as np

from axqua.core.quantities import DEPTH, U, V
from axqua.core.situations import SAME_DISCHARGE
from axqua.flow.selafin import Selafin
from axqua.solvers.solver import Trial
from axqua.solvers.telemac.built import BuiltModel
from axqua.solvers.telemac.flood_frames import whole_periods
from axqua.solvers.telemac.floods import forcing_for
from axqua.solvers.telemac.forcing import SOURCES, Forcing
from axqua.solvers.telemac.series import BoundarySeries

# A flush is the time in which the discharge renews all water. In one, a wrong level falls to about a twentieth.
_FLUSHES = 2  # for another roughness
_FLUSHES_TO_CHANGE = 4  # one in which the boundary values change, and three in which the flow follows
_BALANCED = 0.25  # of the inflow. On a coarse mesh, the nodes of a steady flow have shown 15 % less at the outflow.


def with_lead_in(model: BuiltModel, trial: Trial, flood: Forcing) -> Forcing:
    """`flood`, after a time in which the boundary values pass from the model's first ones to its own, and then hold.

    It stays as it is where the run must start as the model does. A stated `spin_up` asks for that.
    """
    if trial.smoke or trial.situation.spin_up is not None or not flood.series or not _may_settle(model, trial):
        return flood
    # No parameter may decide the length, or the values would jump with it.
    stated = forcing_for(model, trial.situation)
    ramp = model.ramp_seconds if trial.situation.hydrographs else 0  # without them, that ramp is the flood
    seconds = model.clock.seconds(model.clock.duration if ramp else _length(model, stated))
    seconds = whole_periods(model.clock, seconds, flood.end - flood.start)
    built = model.forcing
    series = flood.series.between(flood.start, flood.series.times[-1])
    early = replace(flood, series=series.frozen(flood.start), start=flood.start - seconds)
    at_first = replace(built, series=built.series and built.series.frozen(built.start))
    if eased := early.eased_from(at_first, max(ramp, seconds / _FLUSHES_TO_CHANGE)):
        series = _followed_by(eased.between(early.start, flood.start), series)
    return replace(flood, series=series.between(early.start, series.times[-1]), lead_in=seconds)


def _followed_by(first: BoundarySeries, second: BoundarySeries) -> BoundarySeries:
    """`second` begins where `first` ends. A column that it lacks holds its last value."""
    columns = {
        name: np.append(values[:-1], second.columns.get(name, np.full(len(second.times), values[-1])))
        for name, values in first.columns.items()
    }
    return BoundarySeries(np.append(first.times[:-1], second.times), columns)


def _may_settle(model: BuiltModel, trial: Trial) -> bool:
    """A dam break, a dry bed, a tide or a moving bed would be another event after a lead-in."""
    if trial.situation.hydrographs and not model.unsteady:
        return True
    is_flood = model.unsteady or (model.ramp_seconds and np.isfinite(trial.points.time).any())
    return bool(is_flood) and not model.has_other_drivers and starts_steady(model)


def starts_steady(model: BuiltModel) -> bool:
    """Whether as much leaves the initial state as enters it, and the boundary values have not just been changing."""
    forcing = model.forcing
    depth, u, v = map(model.initial, (DEPTH, U, V))
    if depth is None or u is None or v is None or not (flush := _flush(model)):
        return False
    # TELEMAC conserves the discharges at the nodes, and not the product of an interpolated depth and velocity.
    through = [
        np.trapezoid(depth[at] * v[at], model.mesh.x[at]) - np.trapezoid(depth[at] * u[at], model.mesh.y[at])
        for at in (boundary.nodes for boundary in model.boundaries)
    ]
    entering = np.append(through, forcing.steering.numbers(SOURCES))
    earlier = forcing.series.between(forcing.start - flush, forcing.start).columns if forcing.series else {}
    is_balanced = abs(entering.sum()) < _BALANCED * entering.clip(0).sum()
    return bool(is_balanced) and not any(np.ptp(values) for values in earlier.values())


def _length(model: BuiltModel, flood: Forcing) -> float:
    """A model that starts from rest needs its own run. A lake, which flushes in weeks, gets what its runs take."""
    built = model.forcing
    if model.initial(DEPTH) is None:
        return model.clock.duration
    flows = built.flows(built.start)
    change = sum(abs(flow - flows.get(number, 0)) for number, flow in flood.flows(flood.start).items())
    flushes = _FLUSHES_TO_CHANGE if change > SAME_DISCHARGE * _first_discharge(model) else _FLUSHES
    longest = 2 * max(model.clock.duration, flood.end - flood.start)
    return min(flushes * _flush(model), longest) or longest


def _first_discharge(model: BuiltModel) -> float:
    forcing = model.forcing
    return float(np.clip([*forcing.flows(forcing.start).values(), *forcing.steering.numbers(SOURCES)], 0, None).sum())


def _flush(model: BuiltModel) -> float:
    """In seconds, for the initial state; 0 if nothing enters."""
    assert model.previous
    x, y = model.mesh.x[model.mesh.triangles].T, model.mesh.y[model.mesh.triangles].T
    areas = np.abs((x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0])) / 2
    # As the file has it, and not as on a planned bed, so that two states that are compared run equally long.
    depth = Selafin(model.previous.path).read(DEPTH, model.previous_frame)
    volume = areas @ depth[model.mesh.triangles].mean(axis=1)
    discharge = _first_discharge(model)
    return float(volume / discharge) if discharge else 0.0
