"""Flooded land: a prediction's as a GeoTIFF, as outlines and as a figure, and the modelled against the observed."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.image import AxesImage

from axqua.core.resources import render
from axqua.report import figures
from axqua.report.cells import fixed
from axqua.report.figures import BLUE, INK, ORANGE, RED, Outline
from axqua.report.layers import write_layers
from axqua.results.extent import ExtentMap
from axqua.results.maps import Mapped
from axqua.tables.raster import Window, write_raster

_DEPTHS = (0.1, 0.25, 0.5, 1, 2, 4)  # m between the classes of depth, as is usual in hazard maps
_BLUES = ("#c6dbef", "#9ecae1", "#6baed6", "#4292c6", "#2171b5", "#08519c", "#08306b")
_OUTLINES = {"modelled": BLUE, "low95": INK, "high95": ORANGE}
_PIXELS = 1200  # across a figure's map, at most
_AGREEMENT = {"only observed": BLUE, "only modelled": RED, "flooded in both": "#a9d3ec"}


def write_map(path: Path, found: Mapped, crs_epsg: int | None, is_compared: bool) -> None:
    """The GeoTIFF, and beside it the style in which QGIS shows its depth."""
    flood = found.flood

    def under_water(name: str, window: Window, on_land: float = np.nan) -> np.ndarray:
        depth = flood.depth("modelled", window)
        return np.where(depth > 0, flood.fields[name][window], depth + on_land)  # NaN outside the model

    bands: dict[str, Callable[[Window], np.ndarray]] = {
        f"depth_{extent}".removesuffix("_modelled"): partial(flood.depth, extent) for extent in found.extents
    }
    bands["level"] = partial(under_water, "level")
    bands["speed"] = partial(under_water, "speed", on_land=0)
    bands["depth_x_speed"] = lambda window: bands["depth"](window) * bands["speed"](window)
    if len(found.extents) > 1:
        bands["flood_probability"] = lambda window: flood.fields["probability"][window]
    if is_compared:
        bands["level_change"] = partial(under_water, "change")
    write_raster(path, flood.cells, crs_epsg, bands)
    labels = [*(f"up to {depth:g} m" for depth in _DEPTHS), f"over {_DEPTHS[-1]:g} m"]
    classes = zip((*_DEPTHS, "inf"), labels, _BLUES, strict=True)
    path.with_suffix(".qml").write_text(render("depth-style.qml", classes=classes), "utf-8")


def write_outlines(path: Path, found: Mapped, crs_epsg: int | None) -> None:
    """A layer for each extent, with the very cells that the GeoTIFF has wet."""
    from rasterio.features import shapes

    layers = {}
    for extent in found.extents:
        is_flooded = found.flood.is_flooded(extent)
        traced = shapes(is_flooded.view(np.uint8), is_flooded, transform=found.flood.cells.transform)
        polygons = np.array([shapely.geometry.shape(polygon) for polygon, _ in traced], object)
        style = render("outline-style.qml", colour=_OUTLINES[extent], is_modelled=extent == "modelled")
        layers[extent] = pd.DataFrame({"area": shapely.area(polygons)}), polygons, style
    write_layers(path, layers, "Polygon", crs_epsg)


def draw_map(path: Path, found: Mapped, outline: Outline) -> None:
    """The depth, the land that floods only at the upper end of the band, and the places at the wall."""
    flood = found.flood
    cells = flood.cells
    step = 1 + max(cells.shape) // _PIXELS
    window = slice(None, None, step), slice(None, None, step)
    west, east = cells.west, cells.west + cells.width * cells.shape[1]
    south, north = cells.north - cells.height * cells.shape[0], cells.north
    with figures.maps(path, 1, np.array([(west, south), (east, north)]), outline) as (axes,):

        def paint(values: np.ndarray, **look: object) -> AxesImage:
            return figures.paint(axes, np.ma.masked_equal(values[::-1], 0), (west, east, south, north), **look)

        axes.set_title("Depth of the flood (m)")
        if "high95" in found.extents:
            paint(flood.is_flooded("high95", window), cmap=ListedColormap([ORANGE]))
            axes.fill([], [], color=ORANGE, label="flooded at the upper end of the 95 % band")
        classes = BoundaryNorm((0, *_DEPTHS), len(_BLUES), extend="max")
        image = paint(flood.depth("modelled", window), cmap=ListedColormap(_BLUES), norm=classes)
        if len(wall := found.at_wall):
            axes.plot(wall["x"], wall["y"], "o", color=INK, markersize=1.5, label="water against the model's wall")
        figures.add_colour_bar(axes, image).set_yticks(_DEPTHS, [f"{depth:g}" for depth in _DEPTHS])


def draw_extent(path: Path, extent: ExtentMap, outline: Outline) -> None:
    """Where the modelled and the observed extent of a flood agree."""
    grid = extent.grid
    kind = extent.observed + 2 * extent.modelled  # 0 for dry land, and else the place in `_AGREEMENT`
    with figures.maps(path, 1, grid.centres[kind > 0] if kind.any() else grid.centres, outline) as (axes,):
        colours = ListedColormap(list(_AGREEMENT.values()))
        figures.paint(axes, np.ma.masked_equal(grid.image(kind), 0), grid.extent, cmap=colours, vmin=0.5, vmax=3.5)
        axes.set_title(f"Critical success index {fixed(extent.fit.critical_success_index, 2)}")
        for label, colour in reversed(_AGREEMENT.items()):
            axes.plot([], [], "s", color=colour, markersize=8, label=label)
