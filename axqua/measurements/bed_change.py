"""Bed change from a DEM of difference, where the workbook has none."""

from pathlib import Path

import numpy as np
import pandas as pd

from axqua.core.errors import file_error
from axqua.core.quantities import BED_CHANGE
from axqua.measurements import fields
from axqua.measurements.fields import ROW, X, Y, values_of
from axqua.measurements.reading_log import ReadingLog
from axqua.tables.raster import sample_raster


def fill_bed_change(frame: pd.DataFrame, raster: Path, crs_epsg: int | None, log: ReadingLog) -> None:
    change = values_of(frame, BED_CHANGE).copy()
    if not (empty := np.isnan(change)).any():
        return
    change[empty] = sample_raster(raster, frame[X].to_numpy()[empty], frame[Y].to_numpy()[empty], crs_epsg)
    if (np.abs(change) > fields.KINDS[BED_CHANGE].high).any():
        raise file_error(
            raster,
            f"holds {np.nanmax(np.abs(change)):g} under a point, which is implausible as bed change in m. "
            "Name the DEM of difference, not the terrain.",
        )
    frame[BED_CHANGE] = change
    log.left_out[:] = [entry for entry in log.left_out if entry.quantity != BED_CHANGE]
    log.leave_out(frame[ROW][np.isnan(change)], f"no bed change, here or in {raster.name}")
    log.notes.append(f"{(empty & ~np.isnan(change)).sum():,} bed changes from {raster}")
