"""Layers that open in QGIS in place: GeoPackages with a stored style, and a prediction's mesh."""

import errno
import warnings
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from axqua.core.files import replacing
from axqua.core.quantities import DEPTH, LEVEL, QUANTITIES, SPEED
from axqua.core.resources import render
from axqua.flow.fields import BOTTOM
from axqua.flow.selafin import Grid, write_selafin
from axqua.report.figures import SIGMA_CLASSES, SIGMA_EDGES
from axqua.results.flooded_land import PROBABILITY
from axqua.results.point_table import column_name, counts_for

Colouring = Literal["modelled", "change", "sigmas"]  # what kind of values the style shows

_NO_CHANGE = 0.005  # the least span of the classes of a change, so that rounding errors get no colour
_VIRIDIS: tuple[str, ...] = ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")
_DENSE = 2000  # more points than this get small markers
_EXACT = 0.001  # m by which a node of a mesh may move
# A variable of a mesh has a name of at most 16 letters.
_SHORT = {LEVEL: "LEVEL", DEPTH: "DEPTH", SPEED: "SPEED"}
_BAND = {"low95": "LOW95", "high95": "HIGH95"}
_CHANGE = {"change": "CHANGE", "change_low95": "CHG LOW95", "change_high95": "CHG HIGH95"}


class _Class(NamedTuple):
    lower: float
    upper: float
    label: str
    colour: str


def write_points(
    path: Path, table: pd.DataFrame, crs_epsg: int | None, colour_by: str, colouring: Colouring = "modelled"
) -> None:
    """Write `table`, which has `x` and `y`, as a GeoPackage whose layer is named like the file.

    The style shows the column `colour_by` in five classes. A change, and a residual in sigmas, go from blue to red.
    """
    values = table[colour_by].to_numpy(float)
    classes = _classes(values[np.isfinite(values)], colouring)
    qml = render("layer-style.qml", field=colour_by, classes=classes, dense=len(table) > _DENSE)
    write_layers(path, {path.stem: (table, shapely.points(table["x"], table["y"]), qml)}, "Point", crs_epsg)


def write_layers(
    path: Path, layers: Mapping[str, tuple[pd.DataFrame, np.ndarray, str]], geometry_type: str, crs_epsg: int | None
) -> None:
    """A GeoPackage. Each layer has its fields, its shapes and its style in QML."""
    from pyogrio import errors, raw  # brings GDAL, which only this needs

    crs = f"EPSG:{crs_epsg}" if crs_epsg else None
    # Version 1.2 opens without a warning in every QGIS 3.
    options = {"driver": "GPKG", "geometry_type": geometry_type, "crs": crs, "dataset_options": {"VERSION": "1.2"}}
    with replacing(path) as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        try:
            for name, (table, shapes, _) in layers.items():
                features = pa.Table.from_pandas(table, preserve_index=False)
                features = features.append_column("geom", pa.array(shapely.to_wkb(shapes), pa.binary()))
                raw.write_arrow(features, scratch, layer=name, geometry_name="geom", **options)
            styles = pd.concat([_style_table(name, qml) for name, (_, _, qml) in layers.items()])
            columns = [styles[name].to_numpy() for name in styles]
            raw.write(scratch, None, columns, list(styles), driver="GPKG", layer="layer_styles")
        except (errors.DataSourceError, errors.DataLayerError) as error:
            raise OSError(errno.EIO, str(error), str(path)) from error


def write_mesh(path: Path, table: pd.DataFrame, triangles: np.ndarray) -> None:
    """A prediction at all nodes as a SELAFIN file. A change is 0 where it means nothing."""
    variables = {}
    for quantity, short in _SHORT.items():
        names = {"modelled": quantity} | {part: f"{short} {ending}" for part, ending in (_BAND | _CHANGE).items()}
        for part, name in names.items():
            if (column := column_name(quantity, part)) in table:
                counts = counts_for(table, quantity) if part in _CHANGE else True
                variables[f"{name:<16}{QUANTITIES[quantity].unit.upper()}"] = np.where(counts, table[column], 0)
    level, depth = (table.get(column_name(quantity, "modelled")) for quantity in (LEVEL, DEPTH))
    if level is not None and depth is not None:
        variables[f"{BOTTOM:<16}M"] = (level - depth).to_numpy()
    if PROBABILITY in table:
        variables["FLOOD CHANCE".ljust(16)] = table[PROBABILITY].to_numpy()
    x, y = table["x"].to_numpy(), table["y"].to_numpy()
    # Fewer programs read double precision, so it is only for large coordinates.
    is_single_enough = all(np.abs(axis.astype(np.float32) - axis).max() < _EXACT for axis in (x, y))
    grid = Grid(triangles, np.zeros(len(x), int), x, y, title="axqua prediction")
    write_selafin(path, grid, [(0.0, variables)], ">f4" if is_single_enough else ">f8")


def _classes(values: np.ndarray, colouring: Colouring) -> list[_Class]:
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
    if colouring == "sigmas":
        edges = [min(low, SIGMA_EDGES[0]) - 1, *SIGMA_EDGES, max(high, SIGMA_EDGES[-1]) + 1]
        return [_Class(*ends, *look) for ends, look in zip(pairwise(edges), SIGMA_CLASSES.items(), strict=True)]
    edges = np.linspace(low, high if high > low else low + 1, 6).tolist()
    colours = _VIRIDIS
    if colouring == "change":
        size = max(float(np.quantile(np.abs(values), 0.99)) if len(values) else 0, _NO_CHANGE)
        edges = [min(low, -size), *np.linspace(-size, size, 6)[1:-1].tolist(), max(high, size)]
        colours = tuple(SIGMA_CLASSES.values())
    digits = max(0, 1 - int(np.floor(np.log10(edges[3] - edges[2]))))
    return [
        _Class(lower, upper, f"{lower:.{digits}f} to {upper:.{digits}f}", colour)
        for (lower, upper), colour in zip(pairwise(edges), colours, strict=True)
    ]


def _style_table(layer: str, qml: str) -> pd.DataFrame:
    """The row that QGIS looks for. It compares the schema with an empty text, so that must not be null."""
    texts = dict.fromkeys(("f_table_catalog", "f_table_schema", "styleSLD", "description", "owner", "ui"), "")
    names = {"f_table_name": layer, "f_geometry_column": "geom", "styleName": layer}
    row = {**texts, **names, "styleQML": qml, "useAsDefault": True, "update_time": np.datetime64("now", "ms")}
    return pd.DataFrame([row])
