"""Figures of the least-squares view: sensitivities, and the objective over pairs of parameters."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from axqua.core.quantities import QUANTITIES
from axqua.inference.analysis.least_squares import Objective, surface
from axqua.inference.result import EngineResult
from axqua.report import figures
from axqua.report.figures import BLUE, COLOURS, GREY, INK, ORANGE, RED, WIDTH
from axqua.report.posterior import ParameterAxis, frame_pair, window

_SHOWN = 20  # parameters
_GRID = 17
_MARGIN = 0.5  # of the posterior's range; further out the emulator has seen few runs
# By how much the objective exceeds its lowest value.
_RISES = {2: "#2171b5", 6: "#6baed6", 20: "#9ecae1", 100: "#d3e4f3", 1000: "#f0f6fc"}


def draw_sensitivity(path: Path, sensitivity: Mapping[str, Any]) -> None:
    """The parameters that act most strongly, from the result's `sensitivity`."""
    local = pd.Series(sensitivity["per_prior_sd"], dtype=float)
    local = local[local.rank(method="first", ascending=False, na_option="bottom") <= _SHOWN]
    sobol = pd.DataFrame({quantity: found["total"] for quantity, found in sensitivity["sobol"].items()}, dtype=float)
    sobol = sobol.loc[local.index].fillna(0)
    labels = [figures.shortened(name, 30) for name in local.index]
    rows = np.arange(len(local))
    height = max(0.7, len(local) * np.clip(0.09 * len(sobol.columns), 0.2, 0.42))
    left = 0.3 + 0.078 * max(map(len, labels))
    width = (WIDTH - left - 0.65) / 2
    with figures.drawing(path, [(left, width), (left + width + 0.4, width)], [height]) as (near, overall):
        near.barh(rows, local, 0.6, color=GREY)
        near.set(title="Near the best values", xlabel="RMS change in σ per prior sd")
        near.set(xlim=(0, max(1.05 * local.max(), 0.01)), ylim=(len(local) - 0.4, -0.6))
        near.set_yticks(rows, labels)
        thickness = 0.8 / len(sobol.columns)
        for number, (quantity, colour) in enumerate(zip(sobol, cycle((*COLOURS, INK, GREY)))):
            y = rows - 0.4 + (number + 0.5) * thickness
            overall.barh(y, sobol[quantity], 0.85 * thickness, color=colour, label=QUANTITIES[quantity].label)
        overall.set(title="Over the whole prior", xlabel="total Sobol index", yticks=[])
        overall.set(xlim=(0, np.clip(1.1 * sobol.max(axis=None), 0.1, 1)), ylim=near.get_ylim())


def draw_surfaces(path: Path, posterior: EngineResult, objective: Objective, pairs: Sequence[tuple[int, int]]) -> None:
    """The objective over each pair, with the other parameters at their best values; or over the only parameter."""
    with figures.panels(path, max(len(pairs), 1), 3, 2.5 if len(pairs) > 1 else 3.2) as all_axes:
        if not pairs:
            _profile(all_axes[0], ParameterAxis(posterior.space[0]), posterior, objective)
            return
        for axes, pair in zip(all_axes, pairs, strict=True):
            x, y = (_grid(posterior, index) for index in pair)
            values = surface(objective, posterior.best, pair, x, y)
            rise = values - min(values.min(), objective(posterior.best[None])[0])
            axes.contourf(x, y, rise, levels=[-1, *_RISES], colors=list(_RISES.values()))
            frame_pair(axes, posterior, pair, _MARGIN)
        for level, colour in _RISES.items():
            axes.plot([], [], "s", color=colour, markersize=8, label=f"+{level}")


def _grid(posterior: EngineResult, index: int) -> np.ndarray:
    """Even over the window, and denser where the posterior is, so that a narrow valley is not missed."""
    even = ParameterAxis(posterior.space[index]).spaced(*window(posterior, index, _MARGIN), _GRID)
    return np.union1d(even, np.quantile(posterior.draws[:, index], np.linspace(0.01, 0.99, _GRID)))


def _profile(axes: Axes, along: ParameterAxis, posterior: EngineResult, objective: Objective) -> None:
    limits = along.parameter.prior.lower, along.parameter.prior.upper
    line = np.sort(np.append(along.spaced(*limits, 200), posterior.best))
    values = np.maximum(objective(line[:, None]), 1e-2)
    runs = np.maximum(np.square(objective.weighted(posterior.outputs)).sum(axis=1), 1e-2)
    axes.plot(line, values, color=BLUE, label="emulator")
    axes.plot(posterior.parameters[:, 0], runs, "o", color=ORANGE, markeredgecolor=INK, label="runs")
    axes.axvline(posterior.best[0], color=RED, linewidth=1, label="best value")
    along.span(axes.xaxis, *limits)
    figures.logarithmic(axes.yaxis, values.min() / 1.5, values.max() * 1.5)
    axes.set(xlabel=along.label(60), ylabel="weighted sum of squares")
