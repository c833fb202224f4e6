"""Values meet the model: before any run its bed and outflow, and then what the first runs give.

A whole file or gauge is refused, and a level that lies far from all of the model. Other wrong readings are blunders,
which the error model finds.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from axqua.core.errors import Diagnostic, InputError
from axqua.core.quantities import ARRIVAL, DEPTH, DISCHARGE, LEVEL, QUANTITIES, SPEED
from axqua.core.situations import Situation
from axqua.core.targets import Targets
from axqua.core.text import counted, quoted
from axqua.measurements.rating import Rating
from axqua.solvers.solver import Solver
from axqua.study.entries import sources_of
from axqua.study.remedies import with_lines
from axqua.study.study import Study, Survey

_LENGTHS = {"ft": 0.3048, "cm": 0.01, "mm": 0.001, "dm": 0.1}
_SLIPS = {DEPTH: _LENGTHS, LEVEL: _LENGTHS, SPEED: {"ft/s": 0.3048, "cm/s": 0.01, "mm/s": 0.001}}
_SLIPS |= {DISCHARGE: {"cfs": 0.3048**3, "l/s": 0.001}, ARRIVAL: {"min": 60.0, "h": 3600.0}}
_NEARLY_ALL = 0.8  # of a file's readings; the rest may be blunders
_SAMPLE = 300  # readings of a file that are compared with the bed
_AROUND = 0.01  # of the model's size: a mark on a steep bank may lie below the mesh, but not below all ground this near
_DEEPEST = 250.0  # m, where nothing tells how deep the model's water is
_TIDAL = 10.0  # m that an outflow level which changes over time may stand above the bed
_DEPTH_ALLOWED = 3.0  # times the depth that the outflow level and the discharge suggest
_NATURAL_DEPTH = 0.3  # m at 1 m3/s; in hydraulic geometry the depth grows with Q^0.4
_OVER_RELIEF = 1.5  # times the relief: water may stand somewhat above the highest ground of a mesh
_SIGMAS = 5.0
_ENOUGH_RUNS = 3  # to show how far the parameters move a value
_FEW_READINGS = 3  # fewer may all be blunders
# By how much all runs must miss. A datum differs by more than a model errs, and the smallest slip of a unit, feet
# for metres, is a factor of 3.3. With few runs or few readings only a gross miss counts.
_LEVEL_MISS, _BLUNDER, _LONE_MISS = 2.0, 5.0, 30.0  # m
_FEET_MISS, _GROSS_MISS = 1.8, 8.0  # as factors
_WIDTHS = 1.5  # of the range of the runs, which a first design may not have explored to its ends
_AIR = 6.5, 12.0  # m of water that the air's pressure equals, from 3,000 m down to sea level, give or take a flood
_OVER_ALL_GROUND = 5.0  # m that a small river may stand above both its outflow level and all ground of its mesh
_SURVEYED = "Set `datum` to the surveyed height: one that is fitted to the model biases the roughness."
_KEPT = "The finished runs are reused once the source is mended. If its values are right, mend the model."


@dataclass(frozen=True, eq=False)
class _Readings:
    """The targets of one quantity that a source has in one file, or of one gauge in it."""

    targets: Targets
    at: np.ndarray

    @property
    def quantity(self) -> str:
        return self.targets.quantities[self.targets.column[self.at[0]]]

    @property
    def source(self) -> str:
        return self.targets.source[self.targets.point[self.at[0]]]

    @property
    def values(self) -> np.ndarray:
        return self.targets.value[self.at]

    @property
    def error(self) -> float:
        return float(np.median(self.targets.own_error[self.at]))

    def refusal(self, against: str, unit: str | None, excess: float) -> Diagnostic:
        """`unit` is one in which they would fit, and `excess` is by how much they lie above the model."""
        first = self.targets.point[self.at[0]]
        name = self.quantity
        gauge = f" at {quoted(self.targets.gauge[first])}" if self.targets.gauge[first] else ""
        found = f"its {QUANTITIES[name].label}s{gauge} are {_span(self.values, name)}, but {against}."
        keys = {}
        if gauge and name in (LEVEL, DEPTH) and _AIR[0] < excess < _AIR[1]:
            advice = f"They lie about {excess:.3g} m too high. The likely cause is the air pressure in a logger's "
            advice += "readings: compensate them with a barometer's record. Else check the unit and the datum."
        elif unit:
            advice = f"The likely cause is the unit: in {unit} they would fit. Else check the datum and the column."
            keys = {"units": {name: unit}}
        elif name == LEVEL:
            advice = "The likely cause is another datum, such as a gauge's zero; else the unit, or exchanged columns."
            advice += f" They lie about {abs(excess):.3g} m too {'high' if excess > 0 else 'low'}. {_SURVEYED}"
        else:
            advice = "The likely cause is the unit, a no-data code, or a column of something else, such as levels."
        return Diagnostic("against_model", found, advice, self.targets.file[first], keys=keys)


@dataclass(frozen=True, eq=False)
class _Room:
    """Where the water of a situation can be, as far as the model shows before any run. All is in m."""

    ground: np.ndarray  # the bed all over the model
    outflow: float | None  # the level there
    usual_depth: float  # that at the outlet, or else that of a natural river of this discharge
    deepest: float  # more than any depth
    ceiling: float  # higher than any level

    @classmethod
    def of(cls, solver: Solver, situation: Situation, ground: np.ndarray) -> Self:
        model = solver.model
        timeline = solver.timeline(situation)
        held = [level for level in (situation.prescribed_elevation, model.outflow_level) if level is not None]
        levels = [*held, *(level for _, level in situation.outflow_curve or ())]
        levels += situation.outflow_levels.levels if situation.outflow_levels else ()
        river = abs(timeline.discharge or 0.0) ** 0.4
        is_river = bool(river) and model.outlet_bed is not None
        usual_depth = _NATURAL_DEPTH * river
        if held and model.outlet_bed is not None:
            usual_depth = max(held[0] - model.outlet_bed, 0.0)
        # Without an outflow level, the sea may stand at the outlet.
        if levels or is_river:
            in_the_sea = max(_TIDAL, -ground.min()) if timeline.unsteady else 0.0
            under_outflow = max(levels) - ground.min() if levels else in_the_sea
            deepest = max(_OVER_RELIEF * np.ptp(ground), _DEPTH_ALLOWED * max(under_outflow, river))
        else:
            deepest = max(_DEEPEST, depth_at_rest(solver))
        ceiling = np.inf
        if is_river and (situation.outflow_curve or not timeline.has_level_series):
            above = max(_OVER_ALL_GROUND, _DEPTH_ALLOWED * _NATURAL_DEPTH * river)
            ceiling = max(ground.max(), *(levels or [_TIDAL])) + above
        return cls(ground, next(iter(held), None), usual_depth, deepest, ceiling)


def against_the_model(survey: Survey, solver: Solver) -> dict[tuple[str, str], list[Diagnostic]]:
    """By source and file: levels that lie under the bed or far above it, and depths for which the model has no room."""
    targets = survey.targets
    groups = list(_groups(targets, targets.inside & (targets.of(LEVEL) | targets.of(DEPTH))))
    if not groups or not len(ground := _ground(solver)):
        return {}
    room = _Room.of(solver, survey.situation, ground)
    problems = defaultdict(list)
    for readings in groups:
        if problem := _against_the_bed(readings, room, solver):
            problems[readings.source, problem.file].append(problem)
    return problems


def _against_the_bed(readings: _Readings, room: _Room, solver: Solver) -> Diagnostic | None:
    few = readings.at[:: -(-len(readings.at) // _SAMPLE)]
    bed = _bed_around(solver, readings.targets, few)
    if not (known := np.isfinite(bed[0])).any():
        return None
    values = readings.targets.value[few][known]
    bed = bed[:, known]
    lowest = np.nanmin(bed, axis=0)
    surface = np.nanmax(bed, axis=0) + room.deepest  # the highest that it may be
    if readings.quantity == DEPTH:
        low = -np.inf
        high = np.minimum(room.deepest, room.ceiling - lowest)
        depth = np.median(values)
    else:
        low = lowest - _SIGMAS * readings.error
        high = np.minimum(surface, room.ceiling)
        depth = np.median(values - bed[0])
    if max((values < low).mean(), (values > high).mean()) < _NEARLY_ALL:
        return _far_from_the_ground(readings, room) if readings.quantity == LEVEL else None
    if len(values) < _FEW_READINGS and 0 < np.median(low - values) < _BLUNDER:
        return None
    unit = _fitting_unit(values, low, high)
    level = f", and the outflow level is {room.outflow:.6g} m" if room.outflow is not None else ""
    if readings.quantity == DEPTH:
        against = f"the model's bed lies at {_span(room.ground)}{level}, so no depth is above {high.max():.3g} m"
        are_levels = ((values >= lowest) & (values <= surface)).all() and lowest.min() > room.deepest / 2
        unit = None if are_levels else unit
    else:
        against = f"the model's bed there lies at {_span(bed[0])}{level}"
        against += f", so the water would be {depth:.3g} m deep" if depth > 0 else ""
    return readings.refusal(against, unit, float(depth - room.usual_depth))


def _fitting_unit(values: np.ndarray, low: np.ndarray | float, high: np.ndarray | float) -> str | None:
    """The unit of length in which most of these values would lie within their limits."""
    fits = {unit: (values * factor >= low) & (values * factor <= high) for unit, factor in _LENGTHS.items()}
    return next((unit for unit in fits if fits[unit].mean() >= 0.5), None)


def _far_from_the_ground(levels: _Readings, room: _Room) -> Diagnostic | None:
    values, targets = levels.values, levels.targets
    far = (values < room.ground.min() - _LONE_MISS) | (values > room.ground.max() + room.deepest + _LONE_MISS)
    if not far.any():
        return None
    points = targets.point[levels.at[far]]
    found = f"the water levels are {_span(values[far])}, but the model's bed lies at {_span(room.ground)}."
    advice = "The likely cause is a no-data code, a typing error, or another datum or unit in these rows. "
    advice += "Correct them, list the code under `missing`, or make a source for each datum with `where`."
    return Diagnostic("against_model", found, advice, targets.file[points[0]], tuple(targets.row[points].tolist()))


def require_near_the_outlet(rating: Rating, solver: Solver) -> None:
    """Raise `InputError` for a rating curve whose levels lie under the outlet, or far above it."""
    bed = solver.model.outlet_bed
    if bed is None or not len(ground := _ground(solver)):
        return
    built = solver.timeline(Situation()).discharge or float(np.median(rating.discharges))
    discharge = float(np.clip(built, rating.discharges[0], rating.discharges[-1]))
    high = bed + _Room.of(solver, Situation(prescribed_flowrate=discharge), ground).deepest
    if bed <= rating(discharge) <= high:
        return
    unit = _fitting_unit(np.array([rating(discharge)]), bed, high)
    found = f"its levels are {_span(rating.levels)}, but the model's bed at the outlet lies at {bed:.6g} m."
    cause = "the unit" if unit else "another datum, such as a gauge's zero"
    advice = f"The likely cause is {cause}. Else check which column is which.{'' if unit else f' {_SURVEYED}'}"
    keys = {"units": {"level": unit}} if unit else {}
    raise InputError(Diagnostic("against_model", found, advice, rating.name, keys=keys))


def require_within_reach(study: Study, modelled: np.ndarray) -> None:
    """Raise `InputError` for a file that the runs miss. `modelled` is (runs, targets of all calibration surveys)."""
    ends = np.cumsum([len(survey.targets) for survey in study.calibration])
    parts = zip(study.calibration, np.split(modelled, ends[:-1], axis=1), strict=True)
    if problems := [problem for survey, own in parts for problem in against_the_runs(study, survey, own)]:
        raise InputError(*problems)


def against_the_runs(study: Study, survey: Survey, modelled: np.ndarray) -> list[Diagnostic]:
    """The files that the runs miss by a datum or a unit. `modelled` is (runs, targets), and NaN without a value."""
    targets = survey.targets
    modelled = np.atleast_2d(modelled)[np.isfinite(np.atleast_2d(modelled)).any(axis=1)]
    compared = targets.used & np.isfinite(modelled).all(axis=0) & bool(len(modelled))
    misses = defaultdict(list)
    for readings in _groups(targets, compared):
        if readings.quantity in _SLIPS and (miss := _out_of_reach(readings, modelled[:, readings.at])):
            misses[readings.source].append(miss.advising(_KEPT))
    entries = sources_of(study.case, survey.name)  # the workbook is none of them, and takes no keys
    return [
        problem
        for name, own in misses.items()
        for problem in (with_lines(study.case, entries[name], own) if name in entries else own)
    ]


def _out_of_reach(readings: _Readings, modelled: np.ndarray) -> Diagnostic | None:
    values = readings.values
    low = modelled.min(axis=0)
    high = modelled.max(axis=0)
    name = readings.quantity
    is_sure = len(modelled) >= _ENOUGH_RUNS and len(values) >= _FEW_READINGS
    middle = np.median(modelled, axis=0)
    width = np.median(high - low)
    if name == LEVEL:
        margin = _LEVEL_MISS if is_sure else _BLUNDER if len(values) >= _FEW_READINGS else _LONE_MISS
        margin = max(margin, _WIDTHS * width)
        too_low = values < low - margin
        too_high = values > high + margin
        near = _LEVEL_MISS
    else:
        ratio = _FEET_MISS if is_sure else _GROSS_MISS
        too_low = (values > 0) & (values * _GROSS_MISS < low)
        too_high = (high > 0) & (values > np.maximum(high * ratio, high + _WIDTHS * width))
        near = np.median(middle) / 3
    is_clear = np.maximum(values - high, low - values) > _SIGMAS * readings.error
    if max((too_low & is_clear).mean(), (too_high & is_clear).mean()) < _NEARLY_ALL:
        return None
    misfits = {unit: np.median(np.abs(values * factor - middle)) for unit, factor in _SLIPS[name].items()}
    unit = min(misfits, key=misfits.__getitem__)
    fits = misfits[unit] <= width + near
    if name != LEVEL and not fits and np.median(values) < _GROSS_MISS * np.median(high):
        return None
    against = f"the model gives {_span(modelled, name)} there, in {counted(len(modelled), 'run')}"
    return readings.refusal(against, unit if fits else None, float(np.median(values - middle)))


def _groups(targets: Targets, among: np.ndarray) -> Iterator[_Readings]:
    at = np.flatnonzero(among & ~targets.is_edge[targets.point])
    points = targets.point[at]
    keys = [pd.factorize(names[points])[0] for names in (targets.source, targets.file, targets.gauge)]
    for own in pd.Series(at).groupby([*keys, targets.column[at]]).indices.values():
        yield _Readings(targets, at[own])


def _span(values: np.ndarray, quantity: str = LEVEL) -> str:
    ends = dict.fromkeys(f"{end:.6g}" for end in (values.min(), values.max()))
    return f"{' to '.join(ends)} {QUANTITIES[quantity].unit}"


def _ground(solver: Solver) -> np.ndarray:
    """The bed all over the model, as far as it is known."""
    if not len(solver.model.outline):
        return np.empty(0)
    if (places := solver.model.nodes) is None:
        corners = np.concatenate(solver.model.outline)
        axes = np.linspace(corners.min(axis=0), corners.max(axis=0), 42)[1:-1].T
        places = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    bed = solver.bed(*places[:: -(-len(places) // 2000)].T)
    return bed[np.isfinite(bed)]


def _bed_around(solver: Solver, targets: Targets, at: np.ndarray) -> np.ndarray:
    """The bed (9, readings) under the readings, and on a circle around each."""
    radius = _AROUND * np.hypot(*np.ptp(np.concatenate(solver.model.outline), axis=0))
    ring = np.append(0, radius * np.exp(2j * np.pi * np.arange(8) / 8))
    points = targets.point[at]
    places, which = np.unique(targets.points.x[points] + 1j * targets.points.y[points], return_inverse=True)
    around = (places + ring[:, None]).ravel()
    return solver.bed(around.real, around.imag).reshape(len(ring), -1)[:, which]


def depth_at_rest(solver: Solver) -> float:
    """In m: the deepest water under the outflow level, or else under the sea's. 0 where the bed is not known."""
    ground = _ground(solver)
    level = solver.model.outflow_level or 0.0
    return max(_OVER_RELIEF * (level - ground.min()), 0.0) if len(ground) else 0.0
