"""Figures of the parameters: prior against posterior, and pairs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from axqua.core.parameters import Parameter
from axqua.inference.result import EngineResult
from axqua.report import figures
from axqua.report.figures import BLUE, GREY, INK, ORANGE, PALE, RED, SKY, WIDTH, shortened

_ZOOM_BELOW = 0.1  # a posterior with a smaller share of the limits would be a mere line
_NARROWEST = 1e-6  # of the limits: the range that an axis gets where all values are the same
_PAIR_DRAWS = 1000
_DENSITIES = 12  # more parameters get a line each, and no panel
_ROWS = 50  # such lines on a page


@dataclass(frozen=True)
class ParameterAxis:
    """A parameter as the axis of a figure."""

    parameter: Parameter

    @property
    def is_logarithmic(self) -> bool:
        return self.parameter.prior.kind == "log-uniform"

    def label(self, length: int) -> str:
        name = shortened(self.parameter.name, length)
        return f"{name} ({shortened(self.parameter.unit, 12)})" if self.parameter.unit else name

    def scaled(self, values: Sequence[float] | np.ndarray) -> np.ndarray:
        return np.log(values) if self.is_logarithmic else np.asarray(values)

    def spaced(self, low: float, high: float, count: int) -> np.ndarray:
        return np.geomspace(low, high, count) if self.is_logarithmic else np.linspace(low, high, count)

    def around(self, values: np.ndarray, margin: float) -> tuple[float, float]:
        """The range of `values`, wider by the share `margin` on each side, within the limits."""
        prior = self.parameter.prior
        ends = self.scaled([values.min(), values.max()])
        width = max(np.ptp(ends), _NARROWEST * np.ptp(self.scaled([prior.lower, prior.upper])))
        ends = ends + np.array([-margin, margin]) * width
        low, high = np.clip(np.exp(ends) if self.is_logarithmic else ends, prior.lower, prior.upper)
        return float(low), float(high)

    def span(self, axis: Axis, low: float, high: float) -> None:
        if self.is_logarithmic:
            figures.logarithmic(axis, low, high)
        else:
            axis.axes.set(**{f"{axis.axis_name}lim": (low, high)})  # type: ignore[attr-defined]


def _bulk(draws: np.ndarray) -> np.ndarray:
    """The range of the draws without their few farthest, which would leave most of a panel empty."""
    return np.quantile(draws, [0.002, 0.998])


def draw_posterior(path: Path, posterior: EngineResult) -> None:
    count = len(posterior.space)
    if count > _DENSITIES:
        _draw_intervals(path, posterior)
        return
    columns, height = (2, 2.0) if count in (1, 2, 4) else (3, 1.9) if count <= 9 else (4, 1.6)
    with figures.panels(path, count, columns, height, left=0.25, right=0.25) as all_axes:
        for index, axes in enumerate(all_axes):
            along = ParameterAxis(posterior.space[index])
            _marginal(axes, along, posterior.draws[:, index], posterior.best[index], 84 // columns)


def _draw_intervals(path: Path, posterior: EngineResult) -> None:
    """A line for each parameter, from its lower to its upper limit on the scale on which it is emulated."""
    space = posterior.space
    columns = max(2, math.ceil(len(space) / _ROWS))
    rows = math.ceil(len(space) / columns)
    built = [np.nan if parameter.built is None else parameter.built for parameter in space]
    interval = np.quantile(posterior.draws, [0.025, 0.975], axis=0)
    low, high, best, before = space.to_unit(np.vstack([interval, posterior.best, built]))
    names = [shortened(name, 56 // columns) for name in space.names]
    left = 0.2 + 0.065 * max(map(len, names))
    spans = [(column * WIDTH / columns + left, WIDTH / columns - left - 0.2) for column in range(columns)]
    with figures.drawing(path, spans, [0.165 * rows]) as all_axes:
        for column, axes in enumerate(all_axes):
            own = slice(column * rows, (column + 1) * rows)
            y = np.arange(len(names[own]))
            axes.hlines(y, 0, 1, color=PALE, linewidth=5, label="limits")
            axes.hlines(y, low[own], high[own], color=SKY, linewidth=5, label="95 % interval")
            axes.plot(best[own], y, "|", color=RED, markersize=8, markeredgewidth=1.6, label="best value")
            if np.isfinite(before).any():
                axes.plot(before[own], y, "o", color=INK, markersize=2.5, label="built value")
            for row, name in enumerate(names[own]):  # far quicker than as many ticks
                axes.text(-0.03, row, name, size=7, ha="right", va="center")
            axes.set(xlim=(-0.01, 1.01), ylim=(rows - 0.4, -0.6), yticks=[])
            axes.set_xticks([0, 1], ["min", "max"])
            axes.spines["left"].set_visible(False)


def _marginal(axes: Axes, along: ParameterAxis, draws: np.ndarray, best: float, length: int) -> None:
    """One parameter's prior and posterior. Its name is cut to `length` letters."""
    prior = along.parameter.prior
    interval = np.quantile(draws, [0.025, 0.975])
    zoomed = np.ptp(along.scaled(interval)) < _ZOOM_BELOW * np.ptp(along.scaled([prior.lower, prior.upper]))
    low, high = along.around(_bulk(draws), 0.3) if zoomed else (prior.lower, prior.upper)
    edges = along.spaced(*along.around(_bulk(draws), 0.1), 41)
    line = along.spaced(low, high, 80)
    density = np.histogram(along.scaled(draws), along.scaled(edges), density=True)[0]
    prior_density = np.exp(prior.log_density(line.clip(prior.lower, prior.upper)))
    prior_density *= line if along.is_logarithmic else 1
    top = 1.08 * max(density.max(), prior_density.max())
    axes.fill_between(edges, np.r_[density, 0], step="post", color=SKY, linewidth=0, label="posterior")
    axes.plot(line, prior_density, color=INK, linestyle="--", linewidth=1, label="prior")
    axes.plot([best, best], [0, top], color=RED, label="best value", clip_on=False)
    axes.plot(interval, [0, 0], color=BLUE, linewidth=5, solid_capstyle="butt", label="95 % interval")
    if (built := along.parameter.built) is not None and low <= built <= high:
        axes.plot([built, built], [0, top], color=GREY, linestyle=":", label="built value")
    along.span(axes.xaxis, low, high)
    axes.set(ylim=(0, top), yticks=[], title=shortened(along.parameter.name, length))
    axes.spines["left"].set_visible(False)
    words = [shortened(along.parameter.unit or "", 12), f"limits {prior.lower:g} to {prior.upper:g}" if zoomed else ""]
    axes.set_xlabel("; ".join(filter(None, words)), fontsize=8)


def draw_pairs(path: Path, posterior: EngineResult, pairs: Sequence[tuple[int, int]]) -> None:
    draws = posterior.draws[:: max(1, len(posterior.draws) // _PAIR_DRAWS)]
    with figures.panels(path, len(pairs), 3, 2.4 if len(pairs) > 1 else 3.2) as all_axes:
        for axes, pair in zip(all_axes, pairs, strict=True):
            x, y = draws[:, pair].T
            axes.plot(x, y, ".", color=BLUE, alpha=0.35, markersize=3, markeredgewidth=0)
            axes.plot([], [], ".", color=BLUE, label="posterior draws")
            frame_pair(axes, posterior, pair, margin=0.08)
            axes.set_title(f"correlation {np.corrcoef(posterior.draws[:, pair].T)[0, 1]:+.2f}", color=GREY)


def frame_pair(axes: Axes, posterior: EngineResult, pair: tuple[int, int], margin: float) -> None:
    """Label the axes, limit them to the surroundings of the posterior, and mark the runs and the best values."""
    windows = np.array([window(posterior, index, margin) for index in pair])
    runs = posterior.parameters[:, pair]
    shown = ((runs >= windows[:, 0]) & (runs <= windows[:, 1])).all(axis=1)
    failed = np.isnan(posterior.outputs[:, 0])
    axes.plot(*runs[shown & ~failed].T, "o", color=ORANGE, markeredgecolor=INK, markeredgewidth=0.5, label="runs")
    if (shown & failed).any():
        axes.plot(*runs[shown & failed].T, "x", color=INK, label="failed runs")
    best = posterior.best[list(pair)]
    axes.plot(*best, "*", color=RED, ms=11, mec="white", mew=0.6, clip_on=False, label="best values")
    for axis, index, ends in zip((axes.xaxis, axes.yaxis), pair, windows, strict=True):
        ParameterAxis(posterior.space[index]).span(axis, *ends)
        axis.set_label_text(ParameterAxis(posterior.space[index]).label(20))


def window(posterior: EngineResult, index: int, margin: float) -> tuple[float, float]:
    """The range of an axis that shows a parameter's posterior and its best value."""
    shown = np.append(_bulk(posterior.draws[:, index]), posterior.best[index])
    return ParameterAxis(posterior.space[index]).around(shown, margin)
