"""The one style of all figures, and how they are laid out and saved.

Layouts are fixed, and all sizes are in inches: matplotlib's automatic ones draw every figure several times.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import islice, product
from pathlib import Path
from typing import Any
from unicodedata import east_asian_width

import matplotlib
import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from axqua.core.files import replacing
from axqua.core.resources import TEMPLATES
from axqua.report import fonts

# Okabe and Ito's colours, which stay apart under every kind of colour blindness.
BLUE, ORANGE, GREEN, RED, SKY, PINK = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7"
INK, GREY, PALE = "#222222", "#888888", "#e3e3e3"
COLOURS = (BLUE, ORANGE, GREEN, PINK, SKY, RED)

# Residuals, modelled minus measured, look the same in every figure and in QGIS.
SIGMA_EDGES = (-2.0, -1.0, 1.0, 2.0)
SIGMA_CLASSES = {
    "over 2 σ too low": "#0b559f",
    "1 to 2 σ too low": "#74b2d8",
    "within 1 σ": "#c4c4c4",
    "1 to 2 σ too high": "#f4a582",
    "over 2 σ too high": "#b2182b",
}

Outline = Sequence[np.ndarray]  # the closed lines (n, 2) around the model and its islands
Span = tuple[float, float]  # the left edge and the width of a column of panels
WIDTH = 8.0  # at which the text stays legible on an A4 page
BELOW = 0.52  # each panel, for the labels of its x axis
ABOVE = 0.30  # each panel, for its title
_BETWEEN = 0.15  # two stacked panels
_LEGEND = 0.3
_BAR = 0.1  # the width of a colour bar, and of the gap before it
_LOW = 1.2  # lower panels have no room for a third label everywhere
_SCALE_DROP = 0.38  # from a map down to its scale bar, which stands beside the label of x
_MAP = (0.95, WIDTH - 2.05)  # leaves room for seven digits, and for a colour bar with its labels
_STACK = (0.9, WIDTH - 1.1)
_CELL = 0.02  # of a map on which single points cannot be told apart
_LEAST_DOT = 2.2  # points; smaller dots are hardly seen
DOTS = 5000  # on a map; more would hide one another


@contextmanager
def drawing(
    path: Path, spans: Sequence[Span], heights: Sequence[float], count: int | None = None, *, stacked: bool = False
) -> Iterator[list[Axes]]:
    """The panels of a figure, row by row from the top, or the first `count` of them. Saves them as the PNG `path`.

    Labelled artists make one legend on top. `stacked` rows have neither a title nor labels between them.
    """
    above = _BETWEEN if stacked else ABOVE
    between = above if stacked else above + BELOW
    depths = _LEGEND + above + np.cumsum(heights) + between * np.arange(len(heights))  # of each row's lower edge
    total = depths[-1] + BELOW
    with matplotlib.style.context(TEMPLATES / "figures.mplstyle", after_reset=True):
        figure = Figure(figsize=(WIDTH, total), dpi=150)
        all_axes = []
        for (depth, height), (left, width) in islice(product(zip(depths, heights, strict=True), spans), count):
            axes = figure.add_axes((left / WIDTH, 1 - depth / total, width / WIDTH, height / total))
            axes.xaxis.set_major_locator(MaxNLocator(max(3, min(6, int(width / 0.7))), steps=[1, 2, 5, 10]))
            axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], min_n_ticks=3 if height > _LOW else 2))
            all_axes.append(axes)
        yield all_axes
        _add_legend(figure)
        for text in _texts(figure):
            if not text.get_text().isascii():
                text.set_fontfamily(fonts.families(text.get_text()))
        with replacing(path) as scratch:
            FigureCanvasAgg(figure).print_png(scratch, pil_kwargs={"compress_level": 3})


def panels(
    path: Path, count: int, columns: int = 3, height: float = 2.4, *, left: float = 0.8, right: float = 0.16
) -> AbstractContextManager[list[Axes]]:
    """A `drawing` of equal panels. `height` includes their labels, and `left` and `right` are their margins."""
    columns = min(columns, count)
    width = WIDTH / columns
    spans = [(column * width + left, width - left - right) for column in range(columns)]
    return drawing(path, spans, [height - BELOW - ABOVE] * math.ceil(count / columns), count)


@contextmanager
def along_the_river(path: Path, heights: Sequence[float], label: str) -> Iterator[list[Axes]]:
    """A `drawing` of stacked panels over the river's kilometres, which have this `label`."""
    with drawing(path, [_STACK], heights, stacked=True) as all_axes:
        yield all_axes
        all_axes[-1].set_xlabel(label)
        for axes in all_axes:
            axes.tick_params(labelbottom=axes is all_axes[-1])
            axes.locator_params(axis="x", nbins=10)
            axes.grid(color=PALE, linewidth=0.5)
            axes.set_axisbelow(True)


@contextmanager
def maps(path: Path, count: int, shown: np.ndarray, outline: Outline) -> Iterator[list[Axes]]:
    """A `drawing` of maps one below the other, each framed by `frame_map`."""
    across, up = np.maximum(np.ptp(np.vstack([shown, *outline]), axis=0), 1e-3)
    height = np.clip(_MAP[1] * up / across, 1.6, max(6 / count, 2.6))  # three still fit on a page
    with drawing(path, [_MAP], [height] * count) as all_axes:
        for axes in all_axes:
            frame_map(axes, shown, outline)
        yield all_axes


def _add_legend(figure: Figure) -> None:
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= zip(labels, handles, strict=True)
    if entries:
        figure.legend(entries.values(), entries, loc="upper center", ncols=len(entries), borderaxespad=0.2)


def _texts(figure: Figure) -> Iterator[Text]:
    """All that may hold a user's name. Asking every axis for its ticks would lay them out once more."""
    for legend in figure.legends:
        yield from legend.get_texts()
    for axes in figure.axes:
        yield from (child for child in axes.get_children() if isinstance(child, Text))
        for axis in (axes.xaxis, axes.yaxis):
            yield axis.label
            if isinstance(axis.get_major_locator(), FixedLocator):
                yield from axis.get_majorticklabels()


def inches(axes: Axes) -> np.ndarray:
    """The width and the height of a panel."""
    return np.divide(axes.bbox.size, axes.figure.dpi)


def frame_map(axes: Axes, shown: np.ndarray, outline: Outline) -> None:
    """Make the panel a map at true proportions, with a scale bar.

    It has the whole model, unless the points `shown` (n, 2) would then huddle together.
    """
    size = inches(axes)
    if len(outline):
        lines = np.vstack([np.vstack([line, line[:1], [np.nan, np.nan]]) for line in outline])
        axes.fill(*max(outline, key=lambda line: np.ptp(line, axis=0).sum()).T, color=PALE, alpha=0.4, linewidth=0)
        axes.plot(*lines.T, color=GREY, linewidth=0.7)
        whole = np.vstack([shown, *outline])
        if len(shown) == 1 or (np.ptp(whole, axis=0) / size).max() < 4 * (np.ptp(shown, axis=0) / size).max():
            shown = whole
    centre = (shown.min(axis=0) + shown.max(axis=0)) / 2
    metres_per_inch = 1.08 * ((np.ptp(shown, axis=0) / size).max() or 1.0)
    half = size * metres_per_inch / 2
    (west, south), (east, north) = centre - half, centre + half
    axes.set(xlim=(west, east), ylim=(south, north), ylabel="y (m)")
    axes.set_xlabel("x (m)", loc="left")
    axes.locator_params(axis="x", nbins=4 if size[0] > 3 else 3)
    _scale_bar(axes, east - west, -_SCALE_DROP / size[1])


def _scale_bar(axes: Axes, width: float, height: float) -> None:
    """A round length of up to a third of the map's `width` in m, at this `height` as a share of the map's."""
    decade = 10.0 ** math.floor(math.log10(width / 3))
    length = decade * max(step for step in (1, 2, 5) if step == 1 or step * decade <= width / 3)
    start = 1 - length / width
    outside: dict[str, Any] = {"transform": axes.transAxes, "color": INK, "clip_on": False}
    axes.plot([start, 1], [height, height], "|-", linewidth=1.2, markersize=5, **outside)
    label = f"{length / 1000:g} km" if length >= 1000 else f"{length:g} m"
    axes.text(start - 0.015, height, label, size=8, ha="right", va="center", **outside)


def paint(axes: Axes, image: np.ndarray, extent: tuple[float, float, float, float], **look: Any) -> AxesImage:
    """Show an image on a map. Its first row is the southernmost, and `extent` is west, east, south and north."""
    return axes.imshow(image, extent=extent, origin="lower", aspect="auto", interpolation="nearest", zorder=1.5, **look)


def colour_points(axes: Axes, xy: np.ndarray, values: np.ndarray, **look: Any) -> ScalarMappable:
    """Show values on a map: as dots, or as the mean of each small cell where dots would hide one another."""
    x, y = xy.T
    if len(values) <= DOTS:
        size = max(marker_size(len(values)), _LEAST_DOT)
        edge = 0.3 if size > _LEAST_DOT else 0
        return axes.scatter(x, y, size**2, values, edgecolors=GREY, linewidths=edge, zorder=2.5, **look)
    (west, east), (south, north) = axes.get_xlim(), axes.get_ylim()
    across, up = (inches(axes) / _CELL).astype(int)
    cell = ((y - south) / (north - south) * up).astype(int) * across + ((x - west) / (east - west) * across).astype(int)
    with np.errstate(invalid="ignore"):
        means = np.bincount(cell, values, across * up) / np.bincount(cell, minlength=across * up)
    if "norm" not in look:  # the scale spans all values, also those that the means hide
        look = {"vmin": values.min(), "vmax": values.max()} | look
    return paint(axes, means.reshape(up, across), (west, east, south, north), **look)


def add_colour_bar(axes: Axes, colours: ScalarMappable) -> Axes:
    """Put a colour bar to the right of the panel, and return its axes."""
    width = _BAR / inches(axes)[0]
    return axes.figure.colorbar(colours, cax=axes.inset_axes((1 + width, 0, width, 1))).ax


def shade_band(axes: Axes, x: ArrayLike, table: pd.DataFrame) -> None:
    """Shade the band between the columns `low95` and `high95`, if the table has one."""
    if "low95" in table and table["low95"].notna().any():
        width = 4 if len(table) == 1 else 0  # the band of a single point is a stroke
        axes.fill_between(x, table["low95"], table["high95"], color=SKY, alpha=0.5, lw=width, label="95 % band")


def mark_blunders(axes: Axes, x: ArrayLike, y: ArrayLike) -> None:
    """The same cross in every figure."""
    if np.size(x):
        axes.plot(x, y, "x", color=INK, markersize=7, markeredgewidth=1.1, zorder=4, label="blunder")


def strokes(starts: ArrayLike, ends: ArrayLike) -> np.ndarray:
    """One coordinate of many separate strokes, as a single line with breaks."""
    return np.column_stack([starts, ends, np.full(np.size(starts), np.nan)]).ravel()


def logarithmic(axis: Axis, low: float, high: float) -> None:
    """Make `axis` logarithmic from `low` to `high`, with plain numbers as labels."""
    name = axis.axis_name  # type: ignore[attr-defined]
    decades = math.log10(high / low)
    axis.axes.set(**{f"{name}scale": "log", f"{name}lim": (low, high)})
    if decades < 0.7:
        axis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    else:
        axis.set_major_locator(LogLocator(subs=(1, 3) if decades < 2 else (1,), numticks=4))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())


def shortened(text: str, length: int) -> str:
    """A user's `text` for a figure, on one line. Its middle goes first, since names often differ only at their end."""
    text = fonts.drawable(" ".join(text.split()))
    length = length * len(text) // max(1, len(text) + sum(east_asian_width(letter) == "W" for letter in text))
    return text if len(text) <= length else f"{text[: length // 2]}…{text[len(text) - (length - 1) // 2 :]}"


def marker_size(points: int) -> float:
    """A diameter in points that keeps 10 markers visible and 20,000 apart."""
    return max(1.2, min(5.5, 45 / math.sqrt(max(points, 1))))
