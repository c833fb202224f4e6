"""Figures of the parameters: prior against posterior, and pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from axqua.inference.calibration import Calibration
from axqua.inference.problem import Prior
from axqua.report.figures import BLUE, GREY, INK, ORANGE, RED, SKY, logarithmic, panels, shortened

_ZOOM_BELOW = 0.1  # a posterior with a smaller share of the limits would be a mere line
_PAIR_DRAWS = 1000


@dataclass(frozen=True)
class Dimension:
    """A parameter as the axis of a figure."""

    name: str
    unit: str | None
    prior: Prior

    @property
    def is_logarithmic(self) -> bool:
        return self.prior.kind == "log-uniform"

    def label(self, length: int) -> str:
        return shortened(self.name, length) + (f" ({shortened(self.unit, 12)})" if self.unit else "")

    def scaled(self, values: Sequence[float] | np.ndarray) -> np.ndarray:
        return np.log(values) if self.is_logarithmic else np.asarray(values)

    def spaced(self, low: float, high: float, count: int) -> np.ndarray:
        return np.geomspace(low, high, count) if self.is_logarithmic else np.linspace(low, high, count)

    def around(self, values: np.ndarray, margin: float) -> tuple[float, float]:
        """The range of `values`, wider by the share `margin` on each side, within the limits."""
        ends, limits = self.scaled([values.min(), values.max()]), self.scaled([self.prior.lower, self.prior.upper])
        ends = ends + np.array([-margin, margin]) * max(np.ptp(ends), 1e-6 * np.ptp(limits))
        low, high = np.clip(np.exp(ends) if self.is_logarithmic else ends, self.prior.lower, self.prior.upper)
        return float(low), float(high)

    def span(self, axis: Axis, low: float, high: float) -> None:
        if self.is_logarithmic:
            logarithmic(axis, low, high)
        else:
            axis.axes.set(**{f"{axis.axis_name}lim": (low, high)})  # type: ignore[attr-defined]


def _bulk(draws: np.ndarray) -> np.ndarray:
    """The range of the draws without their few farthest, which would leave most of a panel empty."""
    return np.quantile(draws, [0.002, 0.998])


def draw_posterior(path: Path, dimensions: Sequence[Dimension], calibration: Calibration) -> None:
    count = len(dimensions)
    columns, height = (2, 2.3) if count in (1, 2, 4) else (3, 2.0) if count <= 9 else (4, 1.6)
    with panels(path, count, columns, height, left=0.25, right=0.25) as all_axes:
        for axes, dimension, draws, best in zip(
            all_axes, dimensions, calibration.draws.T, calibration.best, strict=True
        ):
            _marginal(axes, dimension, draws, best, 84 // columns)


def _marginal(axes: Axes, dimension: Dimension, draws: np.ndarray, best: float, length: int) -> None:
    prior, reached = dimension.prior, dimension.around(_bulk(draws), 0.1)
    interval = np.quantile(draws, [0.025, 0.975])
    zoomed = np.ptp(dimension.scaled(interval)) < _ZOOM_BELOW * np.ptp(dimension.scaled([prior.lower, prior.upper]))
    low, high = dimension.around(_bulk(draws), 0.3) if zoomed else (prior.lower, prior.upper)
    edges, line = dimension.spaced(*reached, 41), dimension.spaced(low, high, 80)
    density = np.histogram(dimension.scaled(draws), dimension.scaled(edges), density=True)[0]
    prior_density = np.exp(prior.log_density(line.clip(prior.lower, prior.upper)))
    prior_density *= line if dimension.is_logarithmic else 1
    top = 1.08 * max(density.max(), prior_density.max())
    axes.fill_between(edges, np.r_[density, 0], step="post", color=SKY, linewidth=0, label="posterior")
    axes.plot(line, prior_density, color=INK, linestyle="--", linewidth=1, label="prior")
    axes.plot([best, best], [0, top], color=RED, label="best value", clip_on=False)
    axes.plot(
        interval,
        [0, 0],
        color=BLUE,
        linewidth=5,
        solid_capstyle="butt",
        label="95 % interval",
    )
    dimension.span(axes.xaxis, low, high)
    axes.set(ylim=(0, top), yticks=[], title=shortened(dimension.name, length))
    axes.spines["left"].set_visible(False)
    words = [shortened(dimension.unit or "", 12), f"limits {prior.lower:g} to {prior.upper:g}" if zoomed else ""]
    axes.set_xlabel("; ".join(filter(None, words)), fontsize=8)


def draw_pairs(
    path: Path, dimensions: Sequence[Dimension], calibration: Calibration, pairs: Sequence[tuple[int, int]]
) -> None:
    draws = calibration.draws[:: max(1, len(calibration.draws) // _PAIR_DRAWS)]
    with panels(path, len(pairs), 3, 2.4 if len(pairs) > 1 else 3.2, left=0.8) as all_axes:
        for axes, pair in zip(all_axes, pairs, strict=True):
            x, y = draws[:, pair].T
            axes.plot(x, y, ".", color=BLUE, alpha=0.35, markersize=3, markeredgewidth=0)
            axes.plot([], [], ".", color=BLUE, label="posterior draws")
            frame_pair(axes, dimensions, calibration, pair, margin=0.08)
            axes.set_title(f"correlation {np.corrcoef(calibration.draws[:, pair].T)[0, 1]:+.2f}", color=GREY)


def frame_pair(
    axes: Axes, dimensions: Sequence[Dimension], calibration: Calibration, pair: tuple[int, int], margin: float
) -> None:
    """Label the axes, limit them to the surroundings of the posterior, and mark the runs and the best values."""
    windows = np.array([window(dimensions, calibration, index, margin) for index in pair])
    runs = calibration.parameters[:, pair]
    shown = ((runs >= windows[:, 0]) & (runs <= windows[:, 1])).all(axis=1)
    runs, failed = runs[shown], np.isnan(calibration.outputs[shown, 0])
    axes.plot(*runs[~failed].T, "o", color=ORANGE, markeredgecolor=INK, markeredgewidth=0.5, label="runs")
    if failed.any():
        axes.plot(*runs[failed].T, "x", color=INK, label="failed runs")
    axes.plot(
        *calibration.best[list(pair)], "*", color=RED, ms=11, mec="white", mew=0.6, clip_on=False, label="best values"
    )
    for axis, index, ends in zip((axes.xaxis, axes.yaxis), pair, windows, strict=True):
        dimensions[index].span(axis, *ends)
        axis.set_label_text(dimensions[index].label(20))


def window(dimensions: Sequence[Dimension], calibration: Calibration, index: int, margin: float) -> tuple[float, float]:
    return dimensions[index].around(np.append(_bulk(calibration.draws[:, index]), calibration.best[index]), margin)
