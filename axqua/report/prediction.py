"""The figures of a prediction, and of the change that a planned state makes."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.tri import Triangulation

from axqua.core.quantities import DEPTH, LEVEL, QUANTITIES, quantity_label
from axqua.core.text import percent
from axqua.report import figures
from axqua.report.figures import BLUE, GREY, INK, RED, Outline
from axqua.report.profile import draw_profile
from axqua.results.flooded_land import PROBABILITY
from axqua.results.point_table import along_river, column_name, counts_for, with_band
from axqua.results.prediction import Forecast
from axqua.results.profile import Profile

_FILLED = 40_000  # nodes, beyond which the triangles of a mesh are too small to be seen and too slow to draw
_FEW = 60  # points, which get markers along the river
_CHANCES = {0.025: "#fee8b0", 0.25: "#fdae61", 0.5: "#9ecae1", 0.75: "#4292c6", 0.975: "#08519c"}  # from each on
_LEAST_CHANGE = 0.002  # in the quantity's unit: a finer scale would show only how far the runs have settled


def draw_values(path: Path, found: Forecast, outline: Outline) -> None:
    """For each quantity a map, and the values with their bands along the river."""
    table = found.table
    result = found.result
    wet = (table["inside_model"] & ~table["dry_in_model"]).to_numpy()
    wet = wet if wet.any() else table["inside_model"].to_numpy()
    in_river = found.in_river if found.in_river.any() else wet
    line = along_river(table, found.axis, in_river)
    with figures.drawing(path, [(0.95, 2.4), (4.9, 2.9)], [1.7] * len(result.summary)) as all_axes:
        for (quantity, summary), plan, along in zip(result.summary.items(), all_axes[::2], all_axes[1::2], strict=True):
            column = column_name(quantity, "modelled")
            shown = in_river if quantity == LEVEL else wet
            scale = {}
            if quantity == LEVEL and found.triangles is not None:  # puddles on the land would set the scale
                scale["vmin"], scale["vmax"] = np.quantile(table[column][shown], [0, 0.99])
            figures.frame_map(plan, _places(found, wet), outline)
            _colour(plan, found, column, shown, result.label(quantity).capitalize(), **scale)
            _curve(along, with_band(line, column), "predicted")
            causes = [f"{cause} {percent(share)}" for cause, share in (summary.shares or {}).items() if share]
            along.set_title(", ".join(causes), fontweight="normal", fontsize=8)
            along.set(xlabel=_distance_label(found), ylabel=quantity_label(quantity))


def draw_predicted_profile(path: Path, found: Forecast) -> None:
    """The bed and the level with its band. No figure unless the points give both along the river."""
    if found.axis is None or not {LEVEL, DEPTH} <= found.result.summary.keys():
        return
    points = along_river(found.table, found.axis, found.in_river)
    if points["km"].nunique() > 1:
        line = with_band(points, column_name(LEVEL, "modelled")).rename(columns={"value": "level"})
        line["bed"] = line["level"] - points[column_name(DEPTH, "modelled")]
        draw_profile(path, Profile(found.axis, found.result.statistic or "", line))


def draw_probability(path: Path, found: Forecast, outline: Outline) -> None:
    edges = [*_CHANCES, 1]
    shown = found.table[PROBABILITY].to_numpy() >= edges[0]
    look = {"cmap": ListedColormap(list(_CHANCES.values())), "norm": BoundaryNorm(edges, len(_CHANCES))}
    with figures.maps(path, 1, _places(found, shown), outline) as (axes,):
        bar = _colour(axes, found, PROBABILITY, shown, "Probability that the land floods", **look)
        bar.set_yticks(edges, [f"{100 * chance:g} %" for chance in edges])


def draw_change_maps(path: Path, found: Forecast, outline: Outline) -> None:
    table = found.table
    result = found.result
    counts = {quantity: counts_for(table, quantity) for quantity in result.change}
    if found.triangles is not None and {LEVEL, DEPTH} <= counts.keys():
        of_bed = table[column_name(LEVEL, "change")] - table[column_name(DEPTH, "change")]
        if (of_bed[counts[LEVEL]].abs() < _LEAST_CHANGE).all():
            del counts[DEPTH]  # it changes just as the level does
    with figures.maps(path, len(counts), _places(found, np.any(list(counts.values()), axis=0)), outline) as all_axes:
        for axes, (quantity, shown) in zip(all_axes, counts.items(), strict=True):
            column = column_name(quantity, "change")
            # The scale leaves out the largest hundredth, such as the nodes under a new dike.
            size = np.fmax(_LEAST_CHANGE, table[column][shown].abs().quantile(0.99))
            title = f"Change in {result.label(quantity)}"
            _colour(axes, found, column, shown, title, cmap="RdBu_r", vmin=-size, vmax=size)


def draw_change_profile(path: Path, found: Forecast) -> None:
    """Both states along the river, and below them their difference. No figure where no point can be compared."""
    quantity = found.result.main_change
    line = along_river(found.table, found.axis, counts_for(found.table, quantity))
    if line.empty:
        return

    def curve(part: str) -> pd.DataFrame:
        return with_band(line, column_name(quantity, part))

    with figures.along_the_river(path, [1.7, 1.6], _distance_label(found)) as (both, apart):
        _curve(both, curve("present"), "present", GREY)
        _curve(both, curve("modelled")[["km", "value"]], "planned")
        both.set_ylabel(found.result.label(quantity))
        apart.axhline(0, color=INK, linewidth=0.6)
        _curve(apart, curve("change"), "planned minus present", RED)
        low, high = apart.get_ylim()
        apart.set_ylim(min(low, -_LEAST_CHANGE), max(high, _LEAST_CHANGE))
        apart.set_ylabel(f"change ({QUANTITIES[quantity].unit})")


def _distance_label(found: Forecast) -> str:
    return found.axis.label if found.axis else "point"


def _places(found: Forecast, shown: np.ndarray) -> np.ndarray:
    """The coordinates of the points `shown`, or of all if none is."""
    xy = found.table[["x", "y"]].to_numpy()
    return xy[shown] if shown.any() else xy


def _colour(axes: Axes, found: Forecast, column: str, shown: np.ndarray, title: str, **look: Any) -> Axes:
    """Show a column on a map, at the points `shown`. Returns the axes of its colour bar."""
    xy = found.table[["x", "y"]].to_numpy()
    values = found.table[column].to_numpy()
    axes.set_title(title)
    if found.triangles is None or len(xy) > _FILLED or not shown.any():
        return figures.add_colour_bar(axes, figures.colour_points(axes, xy[shown], values[shown], **look))
    faces = found.triangles[shown[found.triangles].any(axis=1)]
    counts = shown | (column == PROBABILITY)  # a dry corner has a chance, but neither a level nor a speed
    means = np.where(counts, values, 0)[faces].sum(axis=1) / counts[faces].sum(axis=1)
    mesh = Triangulation(xy[:, 0], xy[:, 1], faces)
    return figures.add_colour_bar(axes, axes.tripcolor(mesh, facecolors=means, zorder=1.5, **look))


def _curve(axes: Axes, line: pd.DataFrame, label: str, colour: str = BLUE) -> None:
    """The `value` of a `line` over its `km`, with its band if it has one."""
    figures.shade_band(axes, line["km"], line)
    axes.plot(line["km"], line["value"], "o-" if len(line) <= _FEW else "-", color=colour, lw=1.1, ms=2.5, label=label)
