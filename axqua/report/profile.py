"""The longitudinal profile and the cross sections."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from axqua.core.quantities import DEPTH, SPEED, quantity_label
from axqua.core.targets import END, MAXIMUM
from axqua.report import figures
from axqua.report.figures import ABOVE, BELOW, BLUE, INK, shade_band, strokes
from axqua.report.fit import thinned
from axqua.results.fit import is_blunder, is_edge
from axqua.results.profile import Profile, Section

_GROUND, _BED = "#e6dcc8", "#8a6d3b"
_MOMENTS = {"": "modelled {}", MAXIMUM: "highest modelled {}", END: "modelled {} at the end"}
_CLOSE_UP = 3  # the level gets a panel of its own where the bed makes the scale so many times coarser
_STEEP = 15  # the band gets one where the level falls by so many times its width
_LEVELS = ["level", "low95", "high95"]
_ERROR_BARS = 150  # more would hide the line


def draw_profile(path: Path, profile: Profile) -> None:
    """Bed, level, band and measurements.

    Above a deep river, the level is shown once more on its own. Under a steep one, so are the band and the residuals.
    """
    line = profile.line
    levels = thinned(profile.levels)
    relative_line = line.assign(**{name: line[name] - line["level"] for name in _LEVELS if name in line})
    residuals = levels.assign(measured=levels["measured"] - levels["modelled"])
    water = _range(line, levels)
    spread = _range(relative_line, residuals)
    is_deep = water[1] - line["bed"].min() > _CLOSE_UP * np.ptp(water)
    is_steep = 0 < _STEEP * np.ptp(spread) < np.ptp(water)
    heights = [1.55, 1.0] if is_deep else [2.2]
    if is_steep:
        heights = [*(0.7 * height for height in heights), 1.0]
    with figures.along_the_river(path, heights, profile.axis.label) as panels:
        whole = panels[1 if is_deep else 0]
        _water(whole, line, "km", profile)
        if is_deep:
            _water(panels[0], line, "km", profile)
            panels[0].set(ylabel="water level (m)", ylim=_around(water))
            figures.mark_blunders(whole, levels["km"][is_blunder(levels)], levels["measured"][is_blunder(levels)])
        _measured(panels[0], levels, "km")
        if is_steep:
            _water(panels[-1], relative_line, "km", profile)
            _measured(panels[-1], residuals, "km")
            panels[-1].set(ylabel="above the\nmodel (m)", ylim=_around(spread))
        _ground(whole, line, "km")
        whole.set_ylabel(_height_label(profile))
        for axes in panels:
            axes.set_xlim(line["km"].min(), line["km"].max())


def _range(line: pd.DataFrame, levels: pd.DataFrame) -> tuple[float, float]:
    """The lowest and the highest of the level, its band, and the measurements but for the blunders."""
    parts = line.filter(_LEVELS), levels[~is_blunder(levels)].filter(["measured"])
    values = pd.Series(np.concatenate([part.to_numpy(float).ravel() for part in parts]))
    return values.min(), values.max()


def _around(ends: tuple[float, float]) -> tuple[float, float]:
    margin = 0.08 * (ends[1] - ends[0]) + 0.005
    return ends[0] - margin, ends[1] + margin


def draw_sections(path: Path, profile: Profile) -> None:
    """A row for each section: its levels, and its speeds where those were measured."""
    sections = profile.sections
    with_levels = any(len(section.levels) or section.line["bed"].notna().any() for section in sections)
    with_speeds = any(len(section.speeds) for section in sections)
    kinds = [kind for kind, is_shown in ((_levels, with_levels), (_speeds, with_speeds)) if is_shown]
    panels = [(section, kind) for section in sections for kind in kinds]
    with figures.panels(path, len(panels), 2, BELOW + ABOVE + 0.85) as all_axes:
        for axes, (section, kind) in zip(all_axes, panels, strict=True):
            kind(axes, section, profile)
            axes.set(title=f"km {section.km:.3f}", xlim=section.line["offset"].iloc[[0, -1]])
            axes.set_xlabel("distance to the right of the river's line (m)", fontsize=8)


def _line_label(profile: Profile) -> str:
    return _MOMENTS[profile.statistic].format("depth" if profile.of_depth else "level")


def _height_label(profile: Profile) -> str:
    return quantity_label(DEPTH) if profile.of_depth else "elevation (m)"


def _levels(axes: Axes, section: Section, profile: Profile) -> None:
    if section.line["level"].notna().any():
        _water(axes, section.line, "offset", profile)
    else:
        axes.plot(section.levels["offset"], section.levels["modelled"], color=BLUE, label=_line_label(profile))
    _measured(axes, section.levels, "offset")
    _ground(axes, section.line, "offset")
    axes.set_ylabel(_height_label(profile))


def _speeds(axes: Axes, section: Section, _: Profile) -> None:
    speeds = section.speeds.filter(["offset", "modelled", "low95", "high95"])
    verticals = speeds.groupby("offset", as_index=False).mean()
    shade_band(axes, verticals["offset"], verticals)
    axes.plot(verticals["offset"], verticals["modelled"], color=figures.GREEN, label="modelled speed")
    _measured(axes, section.speeds, "offset")
    axes.set(ylabel=quantity_label(SPEED), ylim=(0, None))
    if section.speeds.empty:
        axes.text(0.5, 0.5, "no speed was measured here", ha="center", color=figures.GREY, transform=axes.transAxes)


def _water(axes: Axes, line: pd.DataFrame, along: str, profile: Profile) -> None:
    shade_band(axes, line[along], line)
    axes.plot(line[along], line["level"], color=BLUE, linewidth=1.2, zorder=2.2, label=_line_label(profile))


def _ground(axes: Axes, line: pd.DataFrame, along: str) -> None:
    """Draw the bed. It must come last, since it reaches down to the panel's lower edge."""
    if line["bed"].notna().any():
        axes.plot(line[along], line["bed"], color=_BED, linewidth=0.9, label="bed")
        low, high = axes.get_ylim()
        axes.fill_between(line[along], low, line["bed"], color=_GROUND, linewidth=0, zorder=0.8)
        axes.set_ylim(low, high)


def _measured(axes: Axes, rows: pd.DataFrame, along: str) -> None:
    if len(edge := rows[is_edge(rows)]):
        axes.plot(edge[along], edge["measured"], "+", color=figures.GREY, ms=3, mew=0.6, label="edge of the flood")
        rows = rows[~is_edge(rows)]
    if rows.empty:
        return
    place, measured = rows[along], rows["measured"]
    few = len(rows) <= _ERROR_BARS
    if few:
        bars = strokes(place, place), strokes(measured - rows["error"], measured + rows["error"])
        axes.plot(*bars, color=INK, linewidth=0.5, alpha=0.6)
    size = float(np.clip(0.7 * figures.marker_size(len(rows)), 1.2, 3.5))
    axes.plot(place, measured, "o", color=INK, ms=size, mew=0, alpha=1 if few else 0.4, zorder=3 if few else 2.1)
    axes.plot([], [], "o", color=INK, markersize=3.5, label="measured ± σ" if few else "measured")
    figures.mark_blunders(axes, place[is_blunder(rows)], measured[is_blunder(rows)])
