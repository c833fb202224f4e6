"""GIS layers: GeoPackage, shapefile and GeoJSON."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from geopandas import GeoDataFrame


def read_layer(path: Path, layer: str | None, crs_epsg: int | None) -> "GeoDataFrame":
    """The features of a layer, in the case's CRS."""
    import geopandas

    frame = geopandas.read_file(path, layer=layer)
    return frame.to_crs(epsg=crs_epsg) if frame.crs and crs_epsg else frame
