"""Figures over time: the gauges' records, a prediction's hydrographs, and the boundary values.

Each is written into a `folder` under the situation's name. Where the date of time 0 is known, the axis shows dates.
"""

import math
from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num

from axqua.core.quantities import quantity_label
from axqua.core.situations import Situation
from axqua.report import figures
from axqua.report.cells import TIME_UNITS
from axqua.report.figures import BLUE, COLOURS, GREY, INK
from axqua.report.names import GAUGES_ON_A_PAGE, figure_path, gauge_pages
from axqua.results.description import boundaries_of
from axqua.results.fit import is_blunder
from axqua.results.gauges import records
from axqua.solvers.solver import Solver

_COLUMNS = 600  # of pixels, about; each shows the lowest and highest of its readings
_DOTS = 200  # a longer record is a line
_GAP = 10  # usual steps without a reading break the line

_Draw = Callable[[Axes, np.ndarray, pd.DataFrame], None]  # of a panel, the times in its unit, and a curve's rows


class _Curve(NamedTuple):
    name: str
    quantity: str
    rows: pd.DataFrame  # with a column `time` in s
    km: float = np.nan


def draw_records(folder: Path, solver: Solver, situation: Situation, table: pd.DataFrame) -> None:
    """A panel for each gauge in the residuals `table`."""
    numbers = table.filter(["time", "measured", "modelled", "low95", "high95", "blunder_probability"])
    gauges = [
        _Curve(name, table["quantity"].iloc[rows[0]], numbers.iloc[rows], table["km"].iloc[rows[0]])
        for name, rows in records(table).items()
    ]
    _draw_pages(folder, situation.name, _start(solver, situation), gauges, _record)


def draw_series(folder: Path, solver: Solver, situation: Situation, table: pd.DataFrame) -> None:
    """A panel for each hydrograph in the `table` of `series-<slug>.csv`."""
    curves = [_Curve(name, quantity, rows) for (name, quantity), rows in table.groupby(["id", "quantity"], sort=False)]
    _draw_pages(folder, situation.name, _start(solver, situation), curves, _predicted)


def draw_boundaries(folder: Path, solver: Solver, situation: Situation) -> None:
    """A panel for the discharges and one for the levels that change. Where none does, there is no figure."""
    boundaries = boundaries_of(solver, situation)
    varying = [one for one in boundaries if not isinstance(one.values, str) and np.ptp(one.values)]
    if not (quantities := sorted({one.quantity for one in varying})):
        return
    seconds = np.unique(np.concatenate([one.times for one in varying]))
    with figures.panels(figure_path(folder, "boundaries", situation.name), len(quantities), 2, 2.2) as all_axes:
        for one, colour in zip(varying, cycle(COLOURS)):
            axes = all_axes[quantities.index(one.quantity)]
            time = _time_axis(axes, seconds, _start(solver, situation))
            label = one.name if len(varying) <= len(COLOURS) else None
            axes.plot(time, np.interp(seconds, one.times, np.asarray(one.values)), color=colour, label=label)
            axes.set_ylabel(quantity_label(one.quantity))


def _start(solver: Solver, situation: Situation) -> datetime | None:
    return situation.start or solver.timeline(situation).origin


def _draw_pages(folder: Path, situation: str, start: datetime | None, curves: Sequence[_Curve], draw: _Draw) -> None:
    """As many figures as the `curves` fill."""
    for page, kind in enumerate(gauge_pages(len(curves))):
        own = curves[page * GAUGES_ON_A_PAGE :][:GAUGES_ON_A_PAGE]
        columns = 1 if len(own) <= 3 else 2 if len(own) <= 10 else 3
        height = min(2.3, 10.4 / math.ceil(len(own) / columns))
        with figures.panels(figure_path(folder, kind, situation), len(own), columns, height, right=0.2) as all_axes:
            for axes, curve in zip(all_axes, own, strict=True):
                draw(axes, _time_axis(axes, curve.rows["time"].to_numpy(), start), curve.rows)
                place = f", km {curve.km:.2f}" if np.isfinite(curve.km) else ""
                axes.set_title(figures.shortened(curve.name, 75 // columns - len(place)) + place)
                axes.set_ylabel(quantity_label(curve.quantity), fontsize=9 if height > 1.9 else 7)


def _predicted(axes: Axes, time: np.ndarray, rows: pd.DataFrame) -> None:
    figures.shade_band(axes, time, rows)
    if "present" in rows:
        axes.plot(time, rows["present"], "--", color=GREY, linewidth=1.1, label="present")
    axes.plot(time, rows["modelled"], color=BLUE, linewidth=1.1, label="predicted")


def _record(axes: Axes, time: np.ndarray, rows: pd.DataFrame) -> None:
    blunders = is_blunder(rows)
    starts = np.arange(0, len(time), 1 + len(time) // _COLUMNS)
    usual = _GAP * np.median(np.diff(time[starts])) if len(starts) > 1 else np.inf
    gaps = np.flatnonzero(np.diff(time[starts]) > usual) + 1

    def extreme(which: np.ufunc, values: pd.Series | np.ndarray) -> np.ndarray:
        return np.insert(which.reduceat(np.asarray(values), starts), gaps, np.nan)

    def envelope(values: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        return np.repeat(at, 2), np.column_stack([extreme(np.fmin, values), extreme(np.fmax, values)]).ravel()

    at = extreme(np.fmin, time)
    if "low95" in rows:
        band = {"low95": extreme(np.fmin, rows["low95"]), "high95": extreme(np.fmax, rows["high95"])}
        figures.shade_band(axes, at, pd.DataFrame(band))
    if len(time) <= _DOTS:
        axes.plot(time, rows["measured"], "o", color=INK, markersize=2.5, markeredgewidth=0, label="measured")
    else:
        # The scatter of a long record would hide the band.
        behind: dict[str, Any] = {"zorder": 0.9, "alpha": 0.6} if len(time) > _COLUMNS else {}
        axes.plot(*envelope(rows["measured"].mask(blunders)), color=INK, linewidth=0.7, label="measured", **behind)
    axes.plot(*envelope(rows["modelled"]), color=BLUE, linewidth=1.1, label="modelled")
    marked = np.flatnonzero(blunders)[:: 1 + blunders.sum() // _DOTS]
    figures.mark_blunders(axes, time[marked], rows["measured"].to_numpy()[marked])


def _time_axis(axes: Axes, seconds: np.ndarray, start: datetime | None) -> np.ndarray:
    """Label the axis, and return the times in its unit."""
    if start is None or not np.ptp(seconds):
        unit = next((name for name, length in TIME_UNITS.items() if np.abs(seconds).max() >= 4 * length), "s")
        axes.set_xlabel(f"time since the start ({unit})", fontsize=8)
        return seconds / TIME_UNITS[unit]
    most = max(4, int(figures.inches(axes)[0] / 0.7))
    # Two ticks at least would take up to six of the next finer unit, for which a narrow panel has no room.
    locator = AutoDateLocator(start.tzinfo, minticks=2 if most >= 6 else 1, maxticks=most)
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, start.tzinfo, show_offset=False))
    first = start + pd.Timedelta(seconds=seconds[0])
    axes.set_xlabel(f"from {first:%Y-%m-%d} ({first:%Z})", fontsize=8)
    return date2num(start) + seconds / TIME_UNITS["days"]
