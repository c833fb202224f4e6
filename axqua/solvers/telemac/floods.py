"""From the built boundary values to those of a situation: its hydrographs, its discharge and its outflow."""

from dataclasses import replace

import numpy as np

from axqua.core.situations import LevelSeries, Situation
from axqua.solvers.telemac.built import BuiltModel
from axqua.solvers.telemac.forcing import COLUMN, FLOWS, LEVELS, Forcing
from axqua.solvers.telemac.series import FOREVER, BoundarySeries

_NO_SERIES = BoundarySeries(np.array([-FOREVER, FOREVER]), {})


def forcing_for(model: BuiltModel, situation: Situation, factor: float = 1.0, built: Forcing | None = None) -> Forcing:
    """With a discharge `factor`, and with `built` in place of the model's own values.

    The discharge of a steady model is the one at the end, and that of a flood is the peak.
    """
    built = built or model.forcing
    is_steady = not model.unsteady
    forcing = with_hydrographs(built, situation, is_steady) if situation.hydrographs else built
    is_steady = is_steady and not situation.hydrographs
    if not is_steady:
        seconds = model.clock.seconds(situation.duration or forcing.end - forcing.start)
        forcing = replace(forcing, end=forcing.start + seconds)
    if not is_steady and (situation.hydrographs or situation.peak_flowrate):
        forcing = forcing.with_constant(_replaced_levels(forcing, situation))
    if situation.peak_flowrate and (peak := forcing.total if is_steady else forcing.peak):
        factor *= situation.peak_flowrate / peak
    elif situation.prescribed_flowrate and not situation.inflows and forcing.total:
        factor *= situation.prescribed_flowrate / forcing.total
    inflows = {number: flow * factor for number, flow in (situation.inflows or forcing.inflows).items()}
    level = situation.prescribed_elevation
    if levels := situation.outflow_levels:
        forcing = _with_levels(forcing, levels)
        level = float(np.interp(forcing.end, levels.times, levels.levels))
    forcing = forcing.changed(inflows, level).with_sources_times(factor)
    if situation.outflow_curve and situation.prescribed_elevation is None:
        return forcing.with_curve(np.array(situation.outflow_curve))
    return forcing


def _with_levels(forcing: Forcing, levels: LevelSeries) -> Forcing:
    series = forcing.series or _NO_SERIES
    for boundary in forcing.outflows:
        series = series.joined(COLUMN[LEVELS].format(boundary.number), np.array(levels.times), np.array(levels.levels))
    return replace(forcing, series=series.held(forcing.start, forcing.end))


def with_hydrographs(forcing: Forcing, situation: Situation, is_steady: bool) -> Forcing:
    """The run lasts until the first of the hydrographs ends.

    The other boundaries of a steady model hold their final values. Its clock means nothing, so it is set back to where
    the hydrographs begin. So is that of a model in which no other boundary, and no tide, follows the clock.
    """
    hydrographs = {COLUMN[FLOWS].format(number): one for number, one in (situation.hydrographs or {}).items()}
    series = forcing.series or _NO_SERIES
    start, first = forcing.start, max(hydrograph.times[0] for hydrograph in hydrographs.values())
    if is_steady or not (still_varying(forcing, situation) or forcing.tidal):
        series, start = series.frozen(forcing.end), min(start, max(first, 0))
    for name, hydrograph in hydrographs.items():
        series = series.joined(name, np.array(hydrograph.times, float), np.array(hydrograph.flows, float))
    end = min(hydrograph.times[-1] for hydrograph in hydrographs.values())
    return replace(forcing, series=series.held(start, series.times[series.times < FOREVER][-1]), start=start, end=end)


def still_varying(forcing: Forcing, situation: Situation) -> list[str]:
    """The columns of the built series that change over time, and that the situation's hydrographs leave in place."""
    replaced = {*map(COLUMN[FLOWS].format, situation.hydrographs or ()), *_replaced_levels(forcing, situation)}
    columns = forcing.series.columns if forcing.series else {}
    return [name for name, values in columns.items() if np.ptp(values) and name not in replaced]


def _replaced_levels(forcing: Forcing, situation: Situation) -> list[str]:
    """The levels at the outflow belong to the built flood, so another flood's own level does not follow them."""
    if not (situation.states_a_level or situation.outflow_curve):
        return []
    return [name for boundary in forcing.outflows if (name := forcing.column(LEVELS, boundary.number))]
