"""Every reason why the runs of a situation would fail, or would not have the boundary values that it states."""

from collections.abc import Iterator, Mapping, Sequence

from axqua.core.parameters import Parameter
from axqua.core.situations import DISCHARGE_FACTOR, Hydrograph, Situation
from axqua.core.text import listed
from axqua.solvers.telemac.built import BuiltModel
from axqua.solvers.telemac.clock import NO_DATE, origin_of
from axqua.solvers.telemac.floods import forcing_for, still_varying
from axqua.solvers.telemac.forcing import CURVES, FLOWS, LEVELS, TIDES, Forcing

_SAME_TIME = 1e-3  # s, as in TELEMAC
_REAL_TIDES = {1, 7}  # the other options are schematic tides, which follow the clock and no date


def of_situation(model: BuiltModel, situation: Situation, parameters: Sequence[Parameter]) -> list[str]:
    factors = next(((one.min, one.max) for one in parameters if one.name == DISCHARGE_FACTOR), (1.0, 1.0))
    problems = [*_of_discharges(model, situation, factors), *_of_outflow(model, situation), *_of_tide(model, situation)]
    if not problems:
        forcing = forcing_for(model, situation)
        problems += [*_of_period(model, situation, forcing), *_of_curve(model, situation, forcing, factors)]
    return [f"Situation {situation.name}: {problem}." for problem in problems]


def _of_discharges(model: BuiltModel, situation: Situation, factors: tuple[float, float]) -> Iterator[str]:
    built = model.forcing
    is_scaled = situation.prescribed_flowrate or situation.peak_flowrate or factors != (1, 1)
    if situation.discharge and (situation.hydrographs or (model.unsteady and built.has_hydrograph)):
        key = "inflows" if situation.inflows else "prescribed_flowrate"
        yield (
            f"`{key}` states a constant discharge, but this one changes over time. "
            "State `peak_flowrate` to scale the flood, `hydrographs` for another flood, or `steady: true`"
        )
    elif situation.hydrographs or situation.outflow_levels:
        yield from _of_hydrographs(built, situation, situation.hydrographs or {})
    elif (situation.inflows and not built.inflows) or (is_scaled and not situation.inflows and not built.peak):
        yield "the model prescribes no discharge that could be scaled (code 4 5 5 and PRESCRIBED FLOWRATES)"
    if is_scaled and built.has_transfer:
        yield (
            "a point source returns what another withdraws, so scaling the discharge would make water. "
            "Give the situation `inflows`, or a `steering_file` of its own"
        )


def _of_hydrographs(built: Forcing, situation: Situation, hydrographs: Mapping[int, Hydrograph]) -> Iterator[str]:
    inflows = built.takes(FLOWS)
    if unknown := [number for number in hydrographs if number not in inflows]:
        yield f"`hydrographs` names boundary {listed(unknown)}, but the model's inflows are {listed(inflows) or 'none'}"
    # With a liquid boundaries file, TELEMAC no longer takes any value from the boundary conditions file.
    has_level = situation.states_a_level or situation.outflow_curve
    stated = {FLOWS: list(hydrographs), LEVELS: [boundary.number for boundary in built.outflows if has_level]}
    for keyword, numbers in stated.items():
        for number in built.takes(keyword):
            if number not in numbers and built.value(keyword, number, built.end) is None:
                yield f"boundary {number} takes its value from the boundary conditions file. Give it {keyword}"


def _of_outflow(model: BuiltModel, situation: Situation) -> Iterator[str]:
    built, level = model.forcing, situation.prescribed_elevation
    if situation.outflow_levels:
        level = max(situation.outflow_levels.levels)
    outflows, levels = [boundary.number for boundary in built.outflows], built.values(LEVELS, built.end)
    if level is None and not situation.outflow_curve:
        return
    if not outflows and built.tidal:
        yield (
            f"TELEMAC computes a tide at boundary {listed(built.tidal)}, so a level there would be ignored. "
            "Remove `prescribed_elevation`, and any rating curve in `boundaries.stage_discharge`"
        )
    elif not outflows:
        yield "the model has no outflow with a prescribed level (code 5 4 4), so the level would be ignored"
    elif level is None and len(outflows) > 1:
        yield f"the model has the outflows {listed(outflows)}, and one rating curve cannot tell their levels"
    elif len({levels.get(number) for number in outflows}) > 1:
        yield f"the outflows {outflows} have different levels in the model, and one level cannot replace them"
    elif level is not None and not levels and any(b.has_level and b.has_flow for b in built.boundaries):
        yield "the model takes its levels from the boundary conditions file. Give it PRESCRIBED ELEVATIONS"
    highest = max(row[1] for row in situation.outflow_curve or ()) if level is None else level
    if (beds := model.outflow_beds) and highest <= max(beds):
        yield (
            f"the outflow level of {highest:g} m lies below the bed there ({max(beds):.6g} m). "
            "It must be a level above the model's datum, not a depth or a gauge reading"
        )


def _of_tide(model: BuiltModel, situation: Situation) -> Iterator[str]:
    """TELEMAC computes a tide for the date in the steering file, in UTC, which `start` does not change."""
    steering = model.steering
    follows_date = _REAL_TIDES.intersection(steering.numbers(TIDES)) or steering.flag("TIDE GENERATING FORCE")
    origin = origin_of(steering) or NO_DATE
    if follows_date and situation.start and situation.start != origin:
        yield (
            f"`start` is {situation.start.isoformat(timespec='minutes')}, but TELEMAC computes the tide from "
            f"{origin:%Y-%m-%d %H:%M} UTC. Remove `start`, or give the situation a `steering_file` whose "
            "ORIGINAL DATE OF TIME and ORIGINAL HOUR OF TIME state its start in UTC"
        )


def _of_period(model: BuiltModel, situation: Situation, forcing: Forcing) -> Iterator[str]:
    """The run's length is rounded to whole steps, so it may pass the end of a hydrograph by half of one."""
    start, end, built = forcing.start, forcing.end, model.forcing
    for number, hydrograph in (situation.hydrographs or {}).items():
        first, last = hydrograph.times[0], hydrograph.times[-1]
        if first > start + _SAME_TIME or last < end - model.clock.step / 2 - _SAME_TIME or last <= start:
            yield (
                f"the hydrograph of boundary {number} reaches from {first:g} to {last:g} s, and the run from {start:g} "
                f"to {end:g} s. Set `start` to the date at which the run begins, or shorten its `duration`"
            )
    if not (model.unsteady or situation.hydrographs):
        return
    is_used = not situation.hydrographs or (model.unsteady and (still_varying(built, situation) or built.tidal))
    files = {"LIQUID BOUNDARIES FILE": built.series if is_used else None, "SOURCES FILE": built.source_series}
    for keyword, series in files.items():
        if series and series.times[-1] < end - _SAME_TIME:
            yield (
                f"{model.steering.file(keyword)} ends at {series.times[-1]:g} s, before the run does ({end:g} s). "
                "Add a row, or shorten the run"
            )
    if situation.spin_up and situation.spin_up >= end - start:
        yield f"`spin_up` is {situation.spin_up:g} s, and the whole run lasts {end - start:g} s. Shorten it"


def _of_curve(model: BuiltModel, situation: Situation, forcing: Forcing, factors: tuple[float, float]) -> Iterator[str]:
    """TELEMAC holds the end value of a curve without a word."""
    is_changed = situation.discharge or situation.hydrographs or situation.peak_flowrate or factors != (1, 1)
    numbers = [boundary.number for boundary in forcing.outflows]
    if not is_changed or len(numbers) != 1 or not forcing.has_curve(numbers[0]) or numbers[0] not in forcing.curves:
        return
    flows = forcing.curves[numbers[0]][:, 0]
    discharge = forcing.peak if model.unsteady or situation.hydrographs else forcing.total
    curve = "the rating curve" if situation.outflow_curve else f"the curve in {model.steering.file(f'{CURVES} FILE')}"
    for flow in [discharge * factor for factor in factors if not flows.min() <= discharge * factor <= flows.max()][:1]:
        yield (
            f"{flow:g} m3/s lies outside {curve} ({flows.min():g} to {flows.max():g}), whose end value TELEMAC would "
            "use. Extend the curve, or state prescribed_elevation"
        )
