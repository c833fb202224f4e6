"""GIS layers: GeoPackage, shapefile and GeoJSON. The libraries are slow to load, so they load on first use."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from axqua.core.errors import Diagnostic, InputError, file_error
from axqua.core.text import listed, quoted
from axqua.tables.crs import OwnCrs, case_crs, crs_of, own_crs
from axqua.tables.limits import other_format, require_file, require_rows
from axqua.tables.table import Column, Geometry, Table, trimmed

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

_SUFFIXES = {".gpkg", ".shp", ".geojson", ".json", ".fgb"}
_SAMPLE = 1000  # features that tell where a layer lies


def split_layer(path: Path) -> tuple[Path, str | None]:
    """The file and the layer in `survey.gpkg|layername=corrected`, as QGIS writes it."""
    file, _, layer = str(path).partition("|layername=")
    return Path(file), layer or None


def is_layer(path: Path) -> bool:
    return split_layer(path)[0].suffix.lower() in _SUFFIXES


def read_layer(path: Path, layer: str | None, crs_epsg: int | None, own_epsg: int | None = None) -> "GeoDataFrame":
    """The features of a layer, in the case's CRS. A layer without a CRS is taken as it is."""
    return _projected(*_features(path, layer, False, own_epsg), crs_epsg)


def read_point_layer(path: Path, layer: str | None, crs_epsg: int | None, own_epsg: int | None = None) -> Table:
    """The fields of a layer's features, and their positions if they have any. `own_epsg` overrules its CRS."""
    import shapely

    name, frame = _features(path, layer, True, own_epsg)
    if not hasattr(frame, "crs"):
        return attributes(name, frame)
    shapes = _projected(name, frame, crs_epsg).geometry.to_numpy(copy=True)
    is_line = (shapely.get_dimensions(shapes) == 1) & (shapely.get_num_geometries(shapes) == 1)
    lines = np.full(len(shapes), None)
    for index in np.flatnonzero(is_line):
        lines[index] = shapely.get_coordinates(shapes[index])
    shapes[is_line] = shapely.line_interpolate_point(shapes[is_line], 0.5, normalized=True)
    xyz, owner = shapely.get_coordinates(shapes, include_z=True, return_index=True)
    if len(several := np.flatnonzero(np.bincount(owner) > 1)):
        found = f"has a {shapes[several[0]].geom_type} as feature {several[0] + 1}."
        raise file_error(name, f"{found} Measurements need one point or line each.")
    x, y, z = positions = np.full((3, len(frame)), np.nan)
    positions[:, owner] = xyz.T
    crs = OwnCrs(is_local=own_epsg == 0)
    if frame.crs:
        given = shapely.get_coordinates(frame.geometry.to_numpy()[:_SAMPLE]).T
        is_assumed = not own_epsg and frame.crs.is_geographic and path.suffix.lower().endswith("json")
        crs = replace(own_crs(given[0], given[1], frame.crs, crs_epsg), is_assumed=is_assumed)
    geometry = Geometry(x, y, z, replace(crs, is_of_a_layer=True), lines if is_line.any() else None)
    return replace(attributes(name, frame), geometry=geometry)


def attributes(name: str, frame: "GeoDataFrame") -> Table:
    """The fields of a layer's features, without their shapes."""
    columns = tuple(_column(str(header), cells) for header, cells in frame.items() if cells.dtype.name != "geometry")
    return Table(name, columns, np.arange(1, len(frame) + 1), row_word="feature", is_layer=True)


def _column(header: str, cells: pd.Series) -> Column:
    if cells.dtype.kind in "iuf":
        numbers = cells.astype(str).astype(float) if cells.dtype == np.float32 else cells  # 0.4, not 0.40000001
        return Column(header, pa.nulls(len(cells), pa.string()), numbers.to_numpy(float, na_value=np.nan))
    text = cells.map(str, na_action="ignore") if cells.dtype == object else cells  # bytes need not be text
    return Column(header, trimmed(pa.array(text.astype("string").to_numpy(object, na_value=None), pa.string())))


def _features(path: Path, layer: str | None, points: bool, own_epsg: int | None) -> tuple[str, "GeoDataFrame"]:
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    path, named = split_layer(path)
    require_file(path)
    try:
        with warnings.catch_warnings(action="ignore"):  # GDAL's remarks on versions and measured geometries
            layers = dict(map(tuple, pyogrio.list_layers(path)))
            layer = _chosen(path, layers, named or layer, points)
            info = pyogrio.read_info(path, layer=layer)
            require_rows(path, info["features"])
            frame = pyogrio.read_dataframe(path, layer=layer, fid_as_index=True)
    except (DataSourceError, DataLayerError, UnicodeDecodeError) as error:
        if path.suffix.lower() == ".json":
            raise other_format(path, "JSON without a layer (GeoJSON)") from None
        hint = " A shapefile needs its .shx and .dbf beside it." if path.suffix.lower() == ".shp" else ""
        raise file_error(path, f"cannot be read as a layer: {str(error).split(';')[0]}{hint}") from None
    if info["fid_column"] and info["fid_column"] not in frame:
        frame[info["fid_column"]] = frame.index  # a GeoPackage's key may be the survey's ID
    if own_epsg is not None and hasattr(frame, "crs"):
        frame = frame.set_crs(crs_of(own_epsg) if own_epsg else None, allow_override=True)
    elif getattr(frame, "crs", None) and not _has_true_crs(frame):
        frame = frame.set_crs(None, allow_override=True)
    return f"{path}, layer {layer}" if len(layers) > 1 else str(path), frame.reset_index(drop=True)


def _has_true_crs(frame: "GeoDataFrame") -> bool:
    """GeoJSON without a CRS claims degrees whatever it holds, and a GeoPackage has entries for "undefined"."""
    if frame.crs.is_engineering or frame.crs.name.lower().startswith("undefined"):
        return False
    return not (frame.crs.is_geographic and len(frame) and np.abs(frame.total_bounds).max() > 360)


def _chosen(path: Path, layers: dict[str, str | None], wanted: str | None, points: bool) -> str:
    spatial = [name for name, kind in layers.items() if kind] or [name for name in layers if name != "layer_styles"]
    if wanted and (len(layers) > 1 or path.suffix.lower() == ".gpkg"):
        if match := [name for name in layers if name == wanted] or [n for n in layers if n.lower() == wanted.lower()]:
            return match[0]
        raise file_error(path, f"has no layer {quoted(wanted)}. It has {listed([*map(quoted, spatial)], 30)}.")
    if points:
        spatial = [name for name in spatial if not any(k in str(layers[name]) for k in ("Line", "Polygon"))] or spatial
    if len(spatial) != 1:
        raise file_error(
            path,
            f"has the layers {listed([*map(quoted, spatial)], 30) or '(none)'}. Choose one with `layer`, "
            f"or write the path as `{path.name}|layername=NAME`.",
        )
    return spatial[0]


def _projected(name: str, frame: "GeoDataFrame", epsg: int | None) -> "GeoDataFrame":
    if not hasattr(frame, "crs"):
        raise file_error(name, "has no geometry.")
    if not frame.crs:
        return frame
    if epsg is None:
        if frame.crs.is_geographic:
            advice = "Set `project.crs_epsg` to the model's CRS."
            advice += " If they are the model's own coordinates, give the source `crs_epsg: 0`."
            raise InputError(Diagnostic("crs", f"it is in degrees ({frame.crs.name}).", advice, name))
        return frame
    projected = frame.to_crs(case_crs(epsg))
    if len(frame) and np.isinf(projected.total_bounds).any():
        raise file_error(name, f"cannot be projected from {frame.crs.name} to EPSG:{epsg}. Check the layer's CRS.")
    return projected
