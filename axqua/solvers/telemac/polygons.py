"""Friction zones from a polygon layer, for a model that has none."""

import re
from pathlib import Path

import numpy as np
import shapely

from axqua.errors import InputError
from axqua.reading.layers import read_layer
from axqua.solvers.telemac.friction import NO_ZONE
from axqua.solvers.telemac.mesh import Mesh


def zones_of_nodes(path: Path, crs_epsg: int | None, mesh: Mesh) -> np.ndarray:
    """Where polygons overlap the smaller one counts, so that a patch can be drawn on top of a larger zone."""
    layer = read_layer(path, None, crs_epsg)
    field = next((name for name in layer.columns if re.sub(r"[^a-z]", "", str(name).lower()) == "zoneid"), None)
    if field is None:
        raise InputError(f"{path} needs a field `Zone ID`. It has: {', '.join(map(str, layer.columns))}.")
    features = [
        (shape, _zone(path, number, label, shape))
        for number, (shape, label) in enumerate(zip(layer.geometry, layer[field], strict=True), 1)
        if shape is not None and not shape.is_empty
    ]
    ids, by_x = np.full(len(mesh.x), NO_ZONE), np.argsort(mesh.x)
    sorted_x = mesh.x[by_x]
    for shape, zone in sorted(features, key=lambda feature: (-feature[0].area, feature[1])):
        west, south, east, north = shape.bounds
        near = by_x[np.searchsorted(sorted_x, west) : np.searchsorted(sorted_x, east, side="right")]
        near = near[(mesh.y[near] >= south) & (mesh.y[near] <= north)]
        shapely.prepare(shape)
        ids[near[shapely.intersects_xy(shape, mesh.x[near], mesh.y[near])]] = zone
    if (ids == NO_ZONE).all():
        raise InputError(
            f"No polygon of {path} holds a node. The layer spans {_extent(*layer.total_bounds)}, and the mesh "
            f"{_extent(mesh.x.min(), mesh.y.min(), mesh.x.max(), mesh.y.max())}. Check project.crs_epsg."
        )
    return ids


def _zone(path: Path, number: int, label: object, shape: shapely.Geometry) -> int:
    if not shape.area:
        raise InputError(f"{path}, feature {number}: found a {shape.geom_type} without area where a polygon is needed.")
    if not (found := re.fullmatch(r"(\d+)(\.0*)?", str(label).strip())):
        raise InputError(f"{path}, feature {number}: `Zone ID` must be a whole number, found {label}.")
    return int(found[1])


def _extent(west: float, south: float, east: float, north: float) -> str:
    return f"x {west:.8g} to {east:.8g}, y {south:.8g} to {north:.8g}"
