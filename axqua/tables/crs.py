"""Coordinate reference systems. PROJ is slow to load, so it loads on first use."""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from axqua.core.errors import InputError

if TYPE_CHECKING:
    from pyproj import CRS

WGS84 = 4326
_MARGIN = 6.0  # degrees around an area of use: a country may use one UTM zone for its neighbours too


@dataclass(frozen=True)
class OwnCrs:
    """The CRS that positions came from, before they were put into the case's."""

    name: str | None = None  # None: taken to be the model's
    unit: str = "m"
    accuracy: float = 0.0  # m, of the change of datum
    is_of_a_layer: bool = False
    is_assumed: bool = False  # whether they were taken for degrees, although the file names no CRS
    is_local: bool = False  # whether the source says that they are the model's own, in no CRS


def crs_of(epsg: int, key: str = "crs_epsg") -> "CRS":
    from pyproj import CRS
    from pyproj.exceptions import CRSError

    try:
        return CRS.from_epsg(epsg)
    except CRSError:
        raise InputError(f"{key}: {epsg} is no EPSG code. Give that of the coordinates.") from None


def case_crs(epsg: int) -> "CRS":
    crs = crs_of(epsg, "project.crs_epsg")
    if crs.is_geographic:
        raise InputError(f"project.crs_epsg: {epsg} is in degrees. Give the projected CRS of the model's coordinates.")
    return crs


def unit_of(crs: "CRS") -> tuple[str, float]:
    """The name of its unit of length, and that unit in m. For degrees it is the unit of its heights, else m."""
    axes = crs.axis_info[2:] if crs.is_geographic else crs.axis_info[::-1]
    return next(((a.unit_name, a.unit_conversion_factor) for a in axes if a.unit_conversion_factor != 1), ("m", 1.0))


def transformed(x: np.ndarray, y: np.ndarray, source: "CRS", target: "CRS") -> tuple[np.ndarray, np.ndarray]:
    from pyproj import Transformer

    return Transformer.from_crs(source, target, always_xy=True).transform(x, y)


def own_crs(x: np.ndarray, y: np.ndarray, own: "CRS", case_epsg: int | None) -> OwnCrs:
    """Of these points, which are given in `own`."""
    return OwnCrs(own.name, unit_of(own)[0], _accuracy(x, y, own, case_crs(case_epsg)) if case_epsg else 0.0)


def _accuracy(x: np.ndarray, y: np.ndarray, source: "CRS", target: "CRS") -> float:
    """To how many m the change of datum that PROJ takes in the middle of these points is good; inf if unknown."""
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    known = np.flatnonzero(np.isfinite(x + y))
    if source.geodetic_crs == target.geodetic_crs or not len(known):
        return 0.0
    transformer = Transformer.from_crs(source, target, always_xy=True)
    middle = known[len(known) // 2]
    with warnings.catch_warnings(action="ignore"):
        transformer.transform(x[middle], y[middle])
        try:
            metres = transformer.get_last_used_operation().accuracy
        except ProjError:  # there was only one to choose from
            metres = transformer.accuracy
    return metres if metres >= 0 else np.inf


def beyond_its_area(x: np.ndarray, y: np.ndarray, crs: "CRS") -> np.ndarray:
    """Which points lie far outside the part of the world that this CRS is made for."""
    area = crs.area_of_use
    if not area:
        return np.zeros(len(x), bool)
    longitude, latitude = transformed(x, y, crs, crs_of(WGS84))
    with np.errstate(invalid="ignore"):
        width = (area.east - area.west) % 360 or 360
        is_along = (longitude - area.west + _MARGIN) % 360 <= width + 2 * _MARGIN
    return ~(is_along & (latitude >= area.south - _MARGIN) & (latitude <= area.north + _MARGIN))
