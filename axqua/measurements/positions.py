"""Where each reading was taken: from its own row, or from a file of positions by its ID."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from axqua.case.sources import Source
from axqua.core.errors import InputError
from axqua.core.quantities import QUANTITIES
from axqua.core.text import listed, quoted
from axqua.measurements import fields
from axqua.measurements.columns import has_column
from axqua.measurements.fields import BED, ID, LATITUDE, LONGITUDE, ROW, TIME, X, Y, Z, values_of
from axqua.measurements.headers import field_named
from axqua.measurements.identifiers import as_keys, require_unique
from axqua.measurements.layout import Purpose
from axqua.measurements.projection import project
from axqua.measurements.reader import Readings
from axqua.measurements.reading_log import ReadingLog
from axqua.measurements.sheets import only
from axqua.measurements.suggestions import suggest_layout
from axqua.measurements.table_file import open_tables, read_table
from axqua.tables.crs import OwnCrs
from axqua.tables.table import Table

_READ = (ID, fields.KM, LONGITUDE, LATITUDE, *fields.PLACE)
_AT = {"at": ["X", "Y"]}  # for the user to fill in
_NO_CRS = "no CRS: taken to be in the model's"
_SAME_POINT = 1.0  # m between two positions of one ID


@dataclass(frozen=True, eq=False)
class Positions:
    table: Table
    frame: pd.DataFrame  # ID, x, y and what it has of z, the bed and a crest
    crs: OwnCrs
    warnings: Sequence[str]


def read_positions(path: Path, crs_epsg: int | None, source: Source | None = None) -> Positions:
    """The points of a table or layer. To be joined with a `source`, each needs an ID of its own."""
    stated = source or Source(positions=path)
    named = {key: name for key, name in stated.columns.items() if field_named(key) in _READ}
    keys = Source(positions=path, columns=named, layer=stated.layer, crs_epsg=stated.crs_epsg)
    wanted = _READ if source else (*_READ, fields.CREST)
    purpose = Purpose(wanted, text_keys={ID: stated.join_key}, needs=[{X}], screens_rows=False, crs_epsg=crs_epsg)
    table = only(path, open_tables(path, keys, purpose), "Keep the positions in a file of their own.")
    log = ReadingLog(table.name, table.row_word)
    readings = read_table(table, keys.model_copy(update={"columns": own_columns(table, named)}), purpose, log)
    require_coordinates(readings, log, is_joined=bool(source))
    frame = readings.frame
    ids = readings.layout.fields.get(ID)
    if source and (not ids or (not ids.is_named and "join_key" in source.model_fields_set)):
        likely = next((one.header for one in table.columns if field_named(one.header) not in _READ[1:]), None)
        found = f"it has no field {quoted(source.join_key)}."
        advice = f"Set `join_key` to one of {table.headers()}."
        raise InputError(log.problem("join", found, advice, keys={"join_key": likely} if likely else None))
    crs = project(readings, crs_epsg, log)
    if (lost := frame[X].isna() | frame[Y].isna()).any():
        log.warn("left out, since the position is missing.", frame[ROW][lost])
    frame = frame[~lost].reset_index(drop=True)
    if source:
        frame = frame.assign(**{ID: as_keys(frame[ID])}).dropna(subset=ID)
        require_unique(frame[ID], frame[ROW], "Keep one position for each ID.", log)
    log.raise_problems()
    if frame.empty:
        raise InputError(log.problem("positions", "it holds no positions."))
    return Positions(table, frame, crs, log.warnings)


def own_columns(positions: Table, columns: Mapping[str, str]) -> dict[str, str]:
    """Those of a source's `columns` that its file of positions has: by header, or by number if it has none."""
    numbered = {key for key in columns if not positions.has_header and field_named(key) in _READ}
    return {key: name for key, name in columns.items() if has_column(positions, name) or key in numbered}


def require_coordinates(
    readings: Readings, log: ReadingLog, wanted: Sequence[str] = (), is_joined: bool = False
) -> None:
    """`wanted` are the quantities that the lines to paste should name too."""
    table, layout = readings.table, readings.layout
    if table.geometry or {X, Y} <= layout.fields.keys() or {LONGITUDE, LATITUDE} <= layout.fields.keys():
        return
    if log.problems:
        raise InputError(log.problems.pop())
    keys = suggest_layout(table, layout, [X, Y, *wanted])
    has_times = bool(layout.time_fields or suggest_layout(table, layout, [TIME]))
    if not table.has_header:
        keys = suggest_layout(table, layout, [TIME, *wanted]) | _AT if has_times else keys
        keys = keys if is_joined else {"header_row": 0} | keys  # that key is for the file of values
        advice = "Name its columns by number. Surveyors write northing first (PNEZD) or easting first (PENZD)."
        raise InputError(log.problem("columns", "it has no header.", advice, keys=keys))
    names_both = {X, Y} <= suggest_layout(table, layout, [X, Y], by_name=True).get("columns", {}).keys()
    found = f"it has no columns x and y, only {table.headers()}."
    advice = "Name a file of `positions` that is joined by ID, give a gauge's place as `at`, or use `columns`."
    raise InputError(log.problem("columns", found, advice, keys=_AT if has_times and not names_both else keys))


def join(frame: pd.DataFrame, positions: Positions, own_win: bool, z_is_bed: bool, log: ReadingLog) -> None:
    """Fill in the positions by ID."""
    if ID not in frame and len(positions.frame) == 1 and fields.MOMENT in frame:  # a logger does not know its place
        frame[ID] = positions.frame[ID].iloc[0]
    if ID not in frame:
        advice = "Name it as `id` under `columns`, or give the position of a single gauge as `at`."
        raise InputError(log.problem("join", f"it has no ID column to join with {positions.table.name}.", advice))
    found = positions.frame.set_index(ID).reindex(frame[ID])
    own = ~np.isnan(values_of(frame, X) + values_of(frame, Y))
    matched = found[X].notna().to_numpy()
    if len(frame) and not (own | matched).any() and frame[ID].notna().any():
        here, there = (listed([*map(quoted, ids.dropna().unique()[:4])]) for ids in (frame[ID], positions.frame[ID]))
        lack = f"none of its IDs, such as {here}, stands in {positions.table.name}, which has {there}."
        raise InputError(log.problem("join", lack, "Check `join_key`."))
    apart = np.hypot(*(values_of(frame, axis) - found[axis].to_numpy() for axis in (X, Y)))
    if (far := apart > _SAME_POINT).any():
        said = f"x and y of {far.sum():,} rows lie up to {apart[far].max():,.0f} m from their positions"
        log.warn(f"{said} in {positions.table.name}. Those of the {'rows' if own_win else 'position file'} are used.")
    taken = matched & ~(own & own_win)
    for axis in (X, Y):
        frame[axis] = np.where(taken, found[axis], values_of(frame, axis))
    for name in (name for name in (fields.LINE, fields.KM) if name in found and name not in frame):
        frame[name] = found[name].to_numpy()
    for name in (name for name in (BED, Z) if name in found):
        height = BED if z_is_bed else name
        frame[height] = np.where(np.isnan(values_of(frame, height)), found[name], values_of(frame, height))
    log.notes.append(f"{taken.sum():,} positions from {positions.table.name}{_in_crs(positions.table)}")


def place_at(frame: pd.DataFrame, vertices: np.ndarray, log: ReadingLog) -> None:
    """Put all readings at the position, or on the line, that the source states."""
    if ID in frame and 1 < frame[ID].nunique() <= len(frame) / 2:
        names = frame[ID].dropna().unique()
        found = f"it has the stations {listed([*map(quoted, names[:9])])}, and `at` is one position."
        raise InputError(log.problem("positions", found, "Choose one with `where`, or name a file of `positions`."))
    along = np.append(0, np.hypot(*np.diff(vertices, axis=0).T).cumsum())
    frame[X], frame[Y] = (np.interp(along[-1] / 2, along, axis) for axis in vertices.T)
    if len(vertices) > 1:
        frame[fields.LINE] = pd.Series([vertices]).repeat(len(frame)).to_numpy()


def placed(table: Table, frame: pd.DataFrame, positions: Positions | None, log: ReadingLog) -> pd.DataFrame:
    """The readings that have a position. The others are listed, or refused if they have no ID either."""
    lost = np.isnan(values_of(frame, X) + values_of(frame, Y))
    if table.geometry:
        log.notes.append(f"positions from the geometry{_in_crs(table)}")
    if not lost.any():
        return frame
    measured = frame[[name for name in QUANTITIES if name in frame]].notna().any(axis=1).to_numpy()
    nameless = lost & measured & (frame[ID].isna().to_numpy() if ID in frame else False)
    if nameless.any():
        log.refuse("positions", "no ID, and no x and y.", "Give one or the other.", frame[ROW][nameless])
    reason = f"the ID is not in {positions.table.name}" if positions else "the position is missing"
    log.leave_out(frame[ROW][lost & ~nameless], reason)
    unplaced = lost & measured & ~nameless
    if unplaced.any() and lost.all():
        log.refuse("positions", "no row has a position.", "Fill in x and y, or name a layer of positions.")
    elif unplaced.any():
        log.warn(f"left out, since {reason}.", frame[ROW][unplaced])
    return frame[~lost].reset_index(drop=True)


def _in_crs(table: Table) -> str:
    return f" ({table.geometry.crs.name or _NO_CRS})" if table.geometry else ""
