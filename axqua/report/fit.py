"""Figures of modelled against measured values. `table` has the columns of `residuals.csv`."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from axqua.core.quantities import QUANTITIES
from axqua.report import figures
from axqua.report.figures import BLUE, COLOURS, GREY, INK, ORANGE, PALE, RED, SIGMA_CLASSES, Outline, strokes
from axqua.results.fit import is_blunder
from axqua.results.gauges import layer_rows
from axqua.results.verification import LID, VOF

_ROW = 1.95  # inches
_ERROR_BARS = 300  # more would hide the points
_MARKERS = "os^Dv"
_SHOWN = 4000  # more markers than these only cover each other
_OF_A_GAUGE = 150  # readings


def draw_fit(path: Path, table: pd.DataFrame) -> None:
    """A panel for each quantity, with a colour for each situation."""
    table = thinned(table)
    quantities = table.groupby("quantity", sort=False)
    situations = list(table["situation"].unique())
    columns = 2 if len(quantities) in (2, 4) else 3
    left, right = (2.4, 2.0) if len(quantities) == 1 else (0.72, 0.16)  # so that a single panel is square too
    with figures.panels(path, len(quantities), columns, 3.0, left=left, right=right) as all_axes:
        for axes, (_, rows) in zip(all_axes, quantities, strict=True):
            _frame_scatter(axes, rows)
            size = figures.marker_size(len(rows))
            alpha = 0.85 if len(rows) <= _ERROR_BARS else 0.5
            for name, part in rows.groupby("situation", sort=False):
                number = situations.index(name)
                marker = _MARKERS[number % len(_MARKERS)]
                colour = COLOURS[number % len(COLOURS)]
                axes.plot(part["measured"], part["modelled"], marker, color=colour, ms=size, mew=0, alpha=alpha)
                if len(situations) > 1:
                    # The blank keeps a name that starts with an underscore in the legend.
                    label = f" {figures.shortened(str(name), 90 // len(situations))}"
                    axes.plot([], [], marker, color=colour, ms=5, mew=0, label=label)
            blunders = rows[is_blunder(rows)]
            figures.mark_blunders(axes, blunders["measured"], blunders["modelled"])


def draw_residuals(path: Path, table: pd.DataFrame, outline: Outline, along: str) -> None:
    """The residuals of one situation: for each quantity on a map, and over the column `km`, whose label is `along`."""
    table = thinned(table)
    quantities = table.groupby("quantity", sort=False)
    with figures.drawing(path, [(0.9, 3.5), (5.25, 2.55)], [_ROW] * len(quantities)) as all_axes:
        for (quantity, rows), plan, profile in zip(quantities, all_axes[::2], all_axes[1::2], strict=True):
            _map(plan, rows, table, outline)
            plan.set_title(QUANTITIES[quantity].label.capitalize())
            profile.axhline(0, color=INK, linewidth=0.8)
            _dots(profile, rows["km"].fillna(0), rows["difference"], rows)
            profile.set(xlabel=along, ylabel=f"model − measured ({QUANTITIES[quantity].unit})")


def draw_validation(path: Path, table: pd.DataFrame, outline: Outline) -> None:
    """For each quantity, modelled against measured and the residuals on a map; with bands where the table has them."""
    table = thinned(table)
    quantities = table.groupby("quantity", sort=False)
    with figures.drawing(path, [(0.75, 2.3), (4.05, 3.75)], [_ROW] * len(quantities)) as all_axes:
        for (_, rows), scatter, plan in zip(quantities, all_axes[::2], all_axes[1::2], strict=True):
            _frame_scatter(scatter, rows)
            if "low95" in rows:
                shown = rows[:: 1 + len(rows) // _ERROR_BARS]
                ends = strokes(shown["measured"], shown["measured"]), strokes(shown["low95"], shown["high95"])
                scatter.plot(*ends, color=BLUE, alpha=0.5, linewidth=0.8, label="95 % band")
            _dots(scatter, rows["measured"], rows["modelled"], rows)
            _map(plan, rows, table, outline)


def draw_verification(path: Path, table: pd.DataFrame) -> None:
    """For each quantity of a verification's table: the three values of each point, and how far the models differ."""
    along = "points, by measured value"
    groups = list(table.groupby("quantity", sort=False))
    with figures.panels(path, 2 * len(groups), columns=2) as axes:
        for (name, rows), values, apart in zip(groups, axes[::2], axes[1::2], strict=True):
            rows = rows.sort_values("measured", kind="stable")
            rank = np.arange(1, len(rows) + 1)
            size = 0.8 * figures.marker_size(len(rows))
            measured, error = rows["measured"], rows["error"]
            values.vlines(rank, measured - error, measured + error, color=GREY, linewidth=0.8)
            values.plot(rank, measured, "_", color=INK, markersize=size * 1.5, label="measured, with its error")
            values.plot(rank, rows[LID], "o", color=BLUE, markersize=size, markerfacecolor="none", label="rigid lid")
            values.plot(rank, rows[VOF], "x", color=ORANGE, markersize=size, label="vof")
            values.set(title=QUANTITIES[name].label.capitalize(), xlabel=along, ylabel=QUANTITIES[name].unit)

            in_errors = rows["difference"] / error
            apart.axhspan(-1, 1, color=PALE, linewidth=0, label="within the error")
            apart.plot(rank, in_errors.mask(rows["differs"]), "o", color=GREY, markersize=size)
            apart.plot(rank, in_errors.where(rows["differs"]), "o", color=RED, markersize=size, label="beyond it")
            apart.set(title="Vof minus rigid lid", xlabel=along, ylabel="in measurement errors")


def thinned(table: pd.DataFrame) -> pd.DataFrame:
    """As many rows of each quantity as a figure can show, evenly spread. The worst and the blunders stay."""
    in_record = (table["gauge"] != "").to_numpy()
    if len(table) <= _SHOWN and in_record.sum() <= _OF_A_GAUGE:
        return table
    size = table["difference_in_sigmas"].abs().to_numpy()
    kept = []
    for (_, gauge), rows in table.groupby(["quantity", "gauge"], sort=False).indices.items():
        most = _OF_A_GAUGE if gauge else _SHOWN
        worst = rows[np.argsort(-size[rows])[: most // 30]]
        kept += [np.random.default_rng(0).choice(rows, min(most, len(rows)), replace=False), worst]
    blunders = np.flatnonzero(is_blunder(table))
    return table.iloc[np.unique(np.concatenate([*kept, blunders[:: 1 + len(blunders) // _ERROR_BARS]]))]


def _frame_scatter(axes: Axes, rows: pd.DataFrame) -> None:
    quantity = QUANTITIES[rows["quantity"].iloc[0]]
    measured, modelled = rows["measured"], rows["modelled"]
    low, high = min(measured.min(), modelled.min()), max(measured.max(), modelled.max())
    margin = 0.05 * (high - low) + rows["error"].median()
    ends = low - margin, high + margin
    if len(rows) <= _ERROR_BARS:
        bars = strokes(measured - rows["error"], measured + rows["error"]), strokes(modelled, modelled)
        axes.plot(*bars, color=GREY, linewidth=0.6, alpha=0.7, zorder=1, label="± σ")
    axes.plot(ends, ends, color=INK, linewidth=0.8, zorder=3)
    axes.set(xlim=ends, ylim=ends, xlabel=f"measured ({quantity.unit})", ylabel=f"modelled ({quantity.unit})")
    axes.set_title(quantity.label.capitalize())


def _dots(axes: Axes, x: pd.Series, y: pd.Series, rows: pd.DataFrame) -> None:
    classes = np.digitize(rows["difference_in_sigmas"], figures.SIGMA_EDGES)
    colours = to_rgba_array(list(SIGMA_CLASSES.values()))[classes]
    edge = 0.3 if len(rows) <= _ERROR_BARS else 0
    axes.scatter(x, y, figures.marker_size(len(rows)) ** 2, colours, edgecolors=INK, linewidths=edge, zorder=2.5)
    figures.mark_blunders(axes, x[is_blunder(rows)], y[is_blunder(rows)])


def _map(axes: Axes, rows: pd.DataFrame, survey: pd.DataFrame, outline: Outline) -> None:
    """The `rows` of one quantity, on the same section of the map as the rest of the `survey`."""
    figures.frame_map(axes, survey[["x", "y"]].drop_duplicates().to_numpy(), outline)
    rows = layer_rows(rows)
    # Of the readings of one vertical only one can be seen, so it is the worst.
    size = rows["difference_in_sigmas"].abs()
    worst = rows[size == size.groupby([rows["x"], rows["y"]]).transform("max")]
    _dots(axes, worst["x"], worst["y"], worst)
    for label, colour in SIGMA_CLASSES.items():
        axes.plot([], [], "o", color=colour, markersize=6, label=label)
