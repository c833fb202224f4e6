"""Maps of the calibrated zones: their roughness, how well each is known, and where to measure next."""

from collections.abc import Sequence
from pathlib import Path
from string import ascii_uppercase

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, ListedColormap, LogNorm, Normalize
from matplotlib.transforms import Bbox
from scipy.ndimage import distance_transform_edt

from axqua.inference.analysis.verdicts import WIDE
from axqua.report import figures
from axqua.report.figures import INK, RED, Outline
from axqua.results.calibration import Suggestion
from axqua.results.zones import ZoneMap

_LAWS = 2  # that get a map each, since their coefficients cannot share a scale
_KNOWN = {0.2: "#08519c", 0.4: "#4292c6", 0.6: "#9ecae1", WIDE: "#deebf7", 1.0: "#fdd49e"}  # up to each width ratio
_LABEL = 7  # points
_LOGARITHMIC = 5  # from this ratio of the largest roughness to the smallest


def draw_zones(path: Path, zones: ZoneMap, suggestions: Sequence[Suggestion], outline: Outline) -> None:
    laws = list(dict.fromkeys(zones.laws))[:_LAWS]
    with figures.maps(path, len(laws) + 1, zones.grid.centres[zones.zone >= 0], outline) as (*by_law, known):
        for axes, law in zip(by_law, laws, strict=True):
            values = np.where(np.array(zones.laws) == law, zones.roughness, np.nan)
            low, high = np.nanmin(values), np.nanmax(values)
            norm = LogNorm(low, high) if 0 < _LOGARITHMIC * low < high else Normalize(low, high)
            bar = _paint(axes, zones, values, cmap="viridis", norm=norm)
            axes.set_title("Calibrated roughness")
            bar.set_ylabel(law)
            if isinstance(norm, LogNorm):
                figures.logarithmic(bar.yaxis, low, high)
            _name_zones(axes, zones, values)
        classes = {"cmap": ListedColormap(list(_KNOWN.values())), "norm": BoundaryNorm([0, *_KNOWN], len(_KNOWN))}
        bar = _paint(known, zones, zones.width_ratio.clip(0, 0.999), **classes)
        known.set_title("How well each zone is known: the darker, the better")
        bar.set_ylabel("share of the prior's interval that is left", fontsize=8)
        for letter, one in zip(ascii_uppercase, suggestions, strict=False):
            known.plot(one.x, one.y, "o", color=RED, markersize=11, markeredgecolor="white", markeredgewidth=0.6)
            known.text(one.x, one.y, letter, color="white", size=7, weight="bold", ha="center", va="center_baseline")
        if suggestions:
            known.plot([], [], "o", color=RED, markersize=7, label="where a further measurement would help most")


def _paint(axes: Axes, zones: ZoneMap, values: np.ndarray, **look: object) -> Axes:
    """Show a value for each zone, and the borders between zones. Returns the axes of the colour bar."""
    grid = zones.grid
    image = figures.paint(axes, grid.image(np.append(values, np.nan)[zones.zone]), grid.extent, **look)
    figures.paint(axes, np.where(_borders(zones), 1, np.nan), grid.extent, cmap=ListedColormap(["white"]), alpha=0.55)
    return figures.add_colour_bar(axes, image)


def _borders(zones: ZoneMap) -> np.ndarray:
    numbers = zones.grid.image(zones.zone)
    return (np.abs(np.diff(numbers, axis=0, append=np.nan)) > 0) | (np.abs(np.diff(numbers, axis=1, append=np.nan)) > 0)


def _name_zones(axes: Axes, zones: ZoneMap, values: np.ndarray) -> None:
    """Each zone's name where it is widest, the widest zones first, as long as no label covers another."""
    room = distance_transform_edt(np.pad(zones.grid.inside & ~_borders(zones), 1))[1:-1, 1:-1][zones.grid.inside]
    widest_first = np.argsort(-room, kind="stable")
    found, first = np.unique(zones.zone[widest_first], return_index=True)
    centres = zones.grid.centres[widest_first]
    halo = [patheffects.withStroke(linewidth=2, foreground="white")]
    placed: list[Bbox] = []
    for cell, zone in sorted(zip(first, found, strict=True)):
        if zone < 0 or np.isnan(values[zone]):
            continue
        name = figures.shortened(zones.names[zone], 18)
        x, y = centres[cell]
        half = axes.figure.dpi / 72 * _LABEL * np.array([0.36 * len(name) + 0.4, 0.7])
        box = Bbox(axes.transData.transform((x, y)) + np.array([-half, half]))
        if not box.count_overlaps(placed) and axes.bbox.containsx(box.x0) and axes.bbox.containsx(box.x1):
            placed.append(box)
            axes.text(x, y, name, size=_LABEL, color=INK, ha="center", va="center", path_effects=halo)
