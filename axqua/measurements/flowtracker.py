"""SonTek FlowTracker2: the instrument's own files as tables, and the habits of its spreadsheets."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from axqua.core.errors import InputError, file_error
from axqua.core.quantities import DEPTH, U
from axqua.core.vocabulary import words
from axqua.measurements import fields
from axqua.measurements.fields import BELOW, ID, SHARE, STATION, values_of
from axqua.measurements.headers import meaning
from axqua.measurements.layout import TableLayout
from axqua.measurements.reader import Readings
from axqua.measurements.reading_log import ReadingLog
from axqua.tables.limits import require_file, require_unpacked_size
from axqua.tables.table import Column, Table
from axqua.tables.units import split_header

# A summary has the same columns in every language. It is known by their units, and read by their places.
_SUMMARY_WIDTH, _SIGNAL_COLUMNS = 32, list(range(23, 29))
_SUMMARY = {1: "St", 3: "%Dep", 4: "MeasD", 5: "Npts", 6: "Spike", 10: "Depth1", 12: "FinalD"}
_SUMMARY |= dict(zip((16, 17, 18, 20, 21, 22), ("VelX", "VelY", "VelZ", "VxErr", "VyErr", "VzErr"), strict=True))

_RAW_SAMPLES = "holds the raw samples, spikes included, without their station or depth"
_OTHER_EXPORTS = {
    ".dat.csv": _RAW_SAMPLES,
    ".ctl.csv": "holds only the instrument's settings",
    ".dis.csv": "holds the discharge summary, not the readings",
    ".snr.csv": "holds only signal strengths",
}
_HEADERS = (
    *("St", "%Dep", "FinalD (m)"),
    *(f"Vel{axis} (m/s)" for axis in "XYZ"),
    *(f"V{axis}Err (m/s)" for axis in "xyz"),
    *(f"{component} std (m/s)" for component in "uvw"),
)


def refuse_other_export(path: Path) -> None:
    for ending, content in _OTHER_EXPORTS.items():
        if path.name.lower().endswith(f".ft{ending}"):
            raise _other_export(path, path.name[: -len(ending)], content)


def _other_export(path: Path | str, name: str, content: str) -> InputError:
    return file_error(path, f"{content}. Give the FlowTracker file {name} or its summary {name}.sum.csv instead.")


def in_english(table: Table) -> Table:
    """A summary in any language with the English names. Any other table comes back as it is."""
    names = [split_header(column.header)[0] for column in table.columns]
    if names[:1] == ["#"] and names[7:10] == ["VelX", "VelY", "VelZ"] and "AccX" in names:
        raise _other_export(table.name, "NAME.ft", _RAW_SAMPLES)
    in_decibels = [place for place, column in enumerate(table.columns) if split_header(column.header)[1] == ["dB"]]
    if in_decibels != _SIGNAL_COLUMNS or len([name for name in names if name]) != _SUMMARY_WIDTH:
        return table
    columns = list(table.columns)
    for place, name in _SUMMARY.items():
        if name not in names and not meaning(columns[place].header):
            units = "".join(f" [{unit}]" for unit in split_header(columns[place].header)[1])
            columns[place] = replace(columns[place], header=name + units)
    return replace(table, columns=tuple(columns))


def read_instrument_file(path: Path) -> Table:
    """The despiked readings in a `.ft` file, which is in SI units whatever the handheld shows."""
    require_file(path)
    try:
        with zipfile.ZipFile(path) as archive:
            require_unpacked_size(path, archive)
            readings = np.array(list(_readings(json.loads(archive.read("DataFile.json")))), float)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, KeyError, TypeError, ValueError, AttributeError):
        raise file_error(
            path, "is no FlowTracker2 file, or is damaged. Copy it from the handheld again, or give its .sum.csv."
        ) from None
    if not len(readings):
        raise file_error(path, "holds no velocity readings.")
    no_text = pa.nulls(len(readings), pa.string())
    columns = tuple(Column(header, no_text, numbers) for header, numbers in zip(_HEADERS, readings.T, strict=True))
    return Table(str(path), columns, np.arange(1, len(readings) + 1), row_word="reading")


def _readings(document: Mapping[str, Any]) -> Iterator[list[float | None]]:
    for number, station in enumerate(document["Stations"]):  # banks count, and have no readings
        for reading in station.get("PointMeasurements") or ():
            results = reading.get("Calculations") or {}
            despiked = (reading.get("SampleStatistics") or {}).get("DespikedVelocity (m/s)") or {}
            vectors = (results.get(name) or {} for name in ("Velocity (m/s)", "VelocityStandardError (m/s)"))
            yield [
                *(number, reading.get("FractionalDepth"), station.get("Depth (m)")),
                *(vector.get(axis) for vector in vectors for axis in "XYZ"),
                *((despiked.get(axis) or {}).get("StandardDeviation") for axis in "XYZ"),
            ]


def has_its_columns(layout: TableLayout) -> bool:
    """Whether a table or layer was made from the instrument's output, whatever the case file calls it."""
    is_named = layout.has(U) and words("headers.probe").begin(layout.fields[U].name)
    return is_named and layout.has(BELOW, SHARE, fields.SAMPLES)


def complete(readings: Readings, log: ReadingLog) -> None:
    """Allow for how the instrument and its users fill in a table."""
    frame = readings.frame
    _continue_verticals(frame)
    if DEPTH in frame and (unset := (frame[DEPTH] == 0) & ~np.isnan(values_of(frame, U))).any():
        frame.loc[unset, [name for name in (DEPTH, SHARE, BELOW) if name in frame]] = np.nan
        log.leave_out(frame[fields.ROW][unset], "a depth of 0 under a velocity reading was not entered")
    if U in frame and "average" in readings.layout.fields[U].name.lower() and not (frame[U] < 0).any():
        log.warn("`u average` may have lost its sign. Speed is not affected.")


def _continue_verticals(frame: pd.DataFrame) -> None:
    """Give a vertical's later readings what stands in its first row only: ID, position and water depth."""
    if ID not in frame or not {BELOW, SHARE} & set(frame):
        return
    height = values_of(frame, SHARE if SHARE in frame else BELOW)
    follows = frame[ID].isna() & ~np.isnan(height)
    if STATION in frame and frame[STATION].notna().all():
        vertical = frame[STATION].str.replace(r"-[^-]*$", "", regex=True)
        follows &= vertical == vertical.shift()
    else:  # a height that comes again belongs to the next vertical
        run = (~follows).cumsum()
        follows &= ~pd.DataFrame({"run": run, "height": height}).duplicated().groupby(run).cummax()
    if follows.any():
        shared = [field for field in (ID, *fields.PLACE, *fields.OF_THE_VERTICAL) if field in frame]
        frame[shared] = frame[shared].groupby((~follows).cumsum()).ffill()
