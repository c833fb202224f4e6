"""The longitudinal profile of a situation, and the cross sections that its points form."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from axqua.core.quantities import DEPTH, LEVEL, SPEED
from axqua.core.targets import END, MAXIMUM
from axqua.results.fit import is_edge
from axqua.results.gauges import peak_of, records
from axqua.results.river_axis import RiverAxis
from axqua.results.sampling import statistic_of, water_at
from axqua.runs.run import Run
from axqua.solvers.output import Output
from axqua.solvers.solver import Solver
from axqua.study.study import Survey

_STATIONS = 400  # points of a profile; a printed one shows no more
_ACROSS = 60  # points of a section
_SECTION_MARGIN = 0.12  # of a section's surveyed width, shown beyond each end so that the banks are seen
_MARGIN = 0.04  # of the surveyed length, shown beyond each end
_SECTION_PLACES = 4  # fewer places in a row are no section
_GAP = 0.15  # of the survey's width: a longer gap along the river parts two sections
_SKEW = 0.5  # a section's length along the river, at most, as a share of its width
_SECTIONS = 6  # that fit on a page
_SUPPORTS = 40  # stretches, in each of which the band has one width


@dataclass(frozen=True, eq=False)
class Section:
    km: float
    line: pd.DataFrame  # offset, x, y, bed, level
    levels: pd.DataFrame  # the residuals as in `Profile.levels`, with their offset
    speeds: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Profile:
    axis: RiverAxis
    statistic: str  # the moment of an unsteady run that it shows
    line: pd.DataFrame  # km, x, y, bed, level, low95, high95; NaN where dry or unknown
    # The residuals of levels and depths, all as levels; of a gauge only its peak.
    levels: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["km", "measured", "modelled", "gauge"]))
    sections: tuple[Section, ...] = ()
    of_depth: bool = False  # only depths are known and no bed, so they stand in place of the levels


def longitudinal_profile(
    solver: Solver, survey: Survey, run: Run | None, axis: RiverAxis, table: pd.DataFrame
) -> Profile | None:
    """The profile of the survey's residuals `table`, which has their `km`. None where nothing gives a level.

    The level comes from `run` where that can answer between the points, and else joins the modelled points.
    """
    statistic = statistic_of(solver, survey.situation, survey.points)
    shown = _at_moment(table, statistic)
    levels = _as_levels(solver, shown)
    if solver.model.rigid_lid and levels.empty:  # its level is given, and no result
        return None
    km, xy = axis.stations(_STATIONS, _surveyed(shown["km"]))
    xy = _deepest(solver, run, axis.soundings(xy))
    water = water_at(solver, run, xy, (LEVEL, DEPTH))
    of_depth = water is None and levels.empty
    if of_depth:
        levels = shown[shown["quantity"] == DEPTH]
    level, bed = _level_and_bed(solver, water, xy)
    if np.isnan(level).all():
        if levels["km"].nunique() < 2:
            return None
        level = _joined(km, levels, levels["modelled"], len(levels), np.nan)
        bed = solver.bed(*xy.T)
    line = pd.DataFrame({"km": km, "x": xy[:, 0], "y": xy[:, 1], "bed": bed, "level": level})
    # The edge of an extent tells the level far less well than a reading, and its many points would set the band.
    readings = levels if is_edge(levels).all() else levels[~is_edge(levels)]
    for end in ("low95", "high95"):
        known = readings.dropna(subset=end) if end in readings else readings[:0]
        line[end] = level + _joined(km, known, known[end] - known["modelled"], _SUPPORTS) if len(known) else np.nan
    speeds = shown[shown["quantity"] == SPEED]
    sections = _sections(solver, run, axis, levels[~is_edge(levels)], speeds)
    return Profile(axis, statistic, line, levels, sections, of_depth)


def _deepest(solver: Solver, run: Run | None, soundings: np.ndarray) -> np.ndarray:
    """The deepest of each station's `soundings`. The bed tells without a run, and in 3D, which is slow to probe."""
    places = soundings.reshape(-1, 2)
    water = None if solver.model.three_dimensional else water_at(solver, run, places, (DEPTH,))
    depths = water.values if water else -solver.bed(*places.T)
    depths = np.nan_to_num(depths.round(3), nan=-np.inf).reshape(len(soundings), -1)  # of equal ones, the first counts
    return soundings[depths.argmax(axis=0), np.arange(soundings.shape[1])]


def _level_and_bed(solver: Solver, water: Output | None, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The level and the bed at the places `xy`, from the `water` there. The level is NaN without that, or if dry."""
    if water is None:
        return np.full(len(xy), np.nan), solver.bed(xy[:, 0], xy[:, 1])
    level, depth = water.values.T
    return np.where(water.dry, np.nan, level), level - depth


def _at_moment(table: pd.DataFrame, statistic: str) -> pd.DataFrame:
    """The readings of the moment that the profile shows. For a maximum, a gauge gives its peak and the model's."""
    table = table.reset_index(drop=True)
    single = table["time"].isna() & table["quantity"].isin([LEVEL, DEPTH, SPEED])
    parts = [table[single & table["statistic"].isin(["", statistic or END])]]
    for rows in records(table).values() if statistic == MAXIMUM else ():
        if table["quantity"].iloc[rows[0]] in (LEVEL, DEPTH):
            record = table.iloc[rows]
            highest = record.iloc[record["modelled"].argmax()]
            modelled = highest.filter(["modelled", "low95", "high95"]).to_dict()
            parts.append(record.iloc[[peak_of(record)]].assign(**modelled))
    return pd.concat(parts, ignore_index=True)


def _as_levels(solver: Solver, table: pd.DataFrame) -> pd.DataFrame:
    """The rows of levels, and those of depths raised by the model's bed. A depth where the model is dry is dropped."""
    is_wet_depth = (table["quantity"] == DEPTH) & (table["dry_in_model"] != 1)
    rows = table[(table["quantity"] == LEVEL) | is_wet_depth]
    bed = np.zeros(len(rows))
    depths = (rows["quantity"] == DEPTH).to_numpy()
    if depths.any():
        bed[depths] = solver.bed(rows["x"].to_numpy()[depths], rows["y"].to_numpy()[depths])
    raised = {name: values + bed for name, values in rows.filter(["measured", "modelled", "low95", "high95"]).items()}
    return rows.assign(**raised)[np.isfinite(bed)]


def _surveyed(km: pd.Series) -> tuple[float, ...]:
    """The stretch to show; all of the river where the survey has no length."""
    margin = _MARGIN * (km.max() - km.min())
    return (km.min() - margin, km.max() + margin) if margin > 0 and km.nunique() > 2 else ()


def _joined(
    km: np.ndarray, rows: pd.DataFrame, values: pd.Series, count: int, beyond: float | None = None
) -> np.ndarray:
    """The median of `values` in each of `count` stretches, joined by straight lines."""
    stretch = ((rows["km"] - km[0]) / (km[-1] - km[0]) * min(max(count, _SUPPORTS), _STATIONS)).round()
    return np.interp(km, rows["km"].groupby(stretch).mean(), values.groupby(stretch).median(), beyond, beyond)


def _sections(
    solver: Solver, run: Run | None, axis: RiverAxis, levels: pd.DataFrame, speeds: pd.DataFrame
) -> tuple[Section, ...]:
    points = pd.concat([levels, speeds], ignore_index=True)
    points = points.assign(offset=axis.locate(points["x"].to_numpy(), points["y"].to_numpy())[1])
    groups = _rows_across(points)
    if not groups:
        return ()
    groups = [groups[i] for i in np.unique(np.linspace(0, len(groups) - 1, _SECTIONS).round().astype(int))]
    lines = [_section_line(rows) for rows in groups]
    xy = np.vstack([line[["x", "y"]] for line in lines])
    water = water_at(solver, run, xy, (LEVEL, DEPTH))
    levels_and_beds = np.reshape(_level_and_bed(solver, water, xy), (2, len(lines), _ACROSS))
    sections = []
    for rows, line, level, bed in zip(groups, lines, *levels_and_beds, strict=True):
        is_speed = rows["quantity"] == SPEED
        sections.append(Section(rows["km"].mean(), line.assign(bed=bed, level=level), rows[~is_speed], rows[is_speed]))
    return tuple(sections)


def _section_line(rows: pd.DataFrame) -> pd.DataFrame:
    """Even steps along the straight line through a section's points, with their `offset`, `x` and `y`."""
    margin = _SECTION_MARGIN * np.ptp(rows["offset"])
    offset = np.linspace(rows["offset"].min() - margin, rows["offset"].max() + margin, _ACROSS)
    slope, start = np.polyfit(rows["offset"], rows[["x", "y"]], 1)
    x, y = (np.outer(offset, slope) + start).T
    return pd.DataFrame({"offset": offset, "x": x, "y": y})


def _rows_across(points: pd.DataFrame) -> list[pd.DataFrame]:
    """The groups of points that stand in a row across the river. None unless they hold half of all points."""
    if len(points) < _SECTION_PLACES:
        return []
    points = points.sort_values("km")
    number = (1000 * points["km"].diff() > _GAP * np.ptp(points["offset"])).cumsum()
    groups = points.groupby(number)
    length, width = (groups[name].max() - groups[name].min() for name in ("km", "offset"))
    is_row = (groups["offset"].nunique() >= _SECTION_PLACES) & (1000 * length < _SKEW * width)
    if groups.size()[is_row].sum() < len(points) / 2:
        return []
    return [groups.get_group(key).sort_values("offset") for key in is_row.index[is_row]]
