"""From a file to its readings. Surveys, gauge records, positions, hydrographs and rating curves all come this way."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from axqua.case.sources import Source, TableFile, TableKeys
from axqua.core.quantities import DISCHARGE, LEVEL
from axqua.core.vocabulary import folded
from axqua.measurements import doubts, fields, mixtures
from axqua.measurements.columns import has_column
from axqua.measurements.filling import fill_layout
from axqua.measurements.headers import stem
from axqua.measurements.layout import Purpose
from axqua.measurements.obedience import content_of, require_obeyed
from axqua.measurements.ranges import require_plausible
from axqua.measurements.reader import Readings, read
from axqua.measurements.reading_log import ReadingLog
from axqua.measurements.sheets import only, with_data
from axqua.measurements.suggestions import suggest_layout
from axqua.tables.delimited import cut_text, read_text
from axqua.tables.layers import is_layer, read_point_layer
from axqua.tables.limits import require_file
from axqua.tables.sniffing import Recognise, sheet_dialect, text_dialect
from axqua.tables.spreadsheet import WORKBOOKS, read_sheets
from axqua.tables.table import Column, Table
from axqua.tables.zrxp import is_zrxp, read_zrxp

_USUAL_HEADERS = {fields.TIME: "time [s]", DISCHARGE: "discharge [m3/s]", LEVEL: "level [m]"}  # of a curve


def open_tables(path: Path, keys: TableKeys, purpose: Purpose) -> list[Table]:
    """The table in a file of any format, or one for each sheet that holds what the `purpose` needs."""
    if is_layer(path):
        layer, own_epsg = (keys.layer, keys.crs_epsg) if isinstance(keys, Source) else (None, None)
        return [read_point_layer(path, layer, purpose.crs_epsg, own_epsg)]
    recognise = _recogniser(keys, purpose)
    if path.suffix.lower() in WORKBOOKS:
        sheets = open_sheets(path, [keys.sheet] if keys.sheet else [], keys, purpose)
        return with_data(path, sheets, recognise, purpose.needs)
    require_file(path)
    text = read_text(path)
    if is_zrxp(text):
        return [read_zrxp(path, text)]
    return [cut_text(path, text, text_dialect(path, text, recognise, keys.header_row, keys.separator))]


def open_table(entry: TableFile, purpose: Purpose) -> Table:
    return only(entry.file, open_tables(entry.file, entry, purpose))


def open_sheets(path: Path, names: Sequence[str], keys: TableKeys, purpose: Purpose) -> list[Table]:
    """Those with these names, or else the visible ones."""
    recognise = _recogniser(keys, purpose)
    return [sheet.cut(sheet_dialect(sheet, recognise, keys.header_row)) for sheet in read_sheets(path, names)]


def read_table(table: Table, keys: TableKeys, purpose: Purpose, log: ReadingLog) -> Readings:
    """Fill the layout, read by it, and refuse what casts doubt on it."""
    if table.geometry and fields.Z in map(folded, keys.columns.values()) and not has_column(table, fields.Z):
        heights = Column(fields.Z, pa.nulls(len(table), pa.string()), table.geometry.z)
        table = replace(table, columns=(*table.columns, heights))
    readings = read(table, fill_layout(table, keys, purpose, log), log)
    doubts.require_clear_names(readings, log)
    doubts.require_units(readings, log)
    doubts.require_own_units(readings, log)
    require_plausible(readings, purpose.deepest, log)
    mixtures.require_one_table(readings, purpose, log)
    if purpose.screens_rows:
        mixtures.require_one_kind(readings, log)
        doubts.require_read_errors(readings, log)
    return readings


def pairs_of(readings: Readings, pair: tuple[str, str], keys: TableKeys, log: ReadingLog) -> pd.DataFrame:
    """ROW and the two fields of a curve, for the rows that have both. Raises all problems that are known by then."""
    table, layout = readings.table, readings.layout
    frame = readings.frame.reindex(columns=[fields.ROW, *pair]).dropna()
    has_both = all(readings.dating if field == fields.TIME else layout.has(field) for field in pair)
    if frame.empty and not any(has_both or problem.code == "columns" for problem in log.problems):
        first, second = (_USUAL_HEADERS[field] for field in pair)
        found = f"it holds no pair of {stem(first)} and {stem(second)}. Its columns are {table.headers()}."
        advice = f"It needs two columns such as `{first}` and `{second}`. Or name them with `columns`."
        log.refuse("columns", found, advice, keys=suggest_layout(table, layout, pair))
    log.raise_problems()
    require_obeyed(keys, content_of(readings), log)
    return frame


def _recogniser(keys: TableKeys, purpose: Purpose) -> Recognise:
    """What finds the header row: the names of fields, and the headers that the keys name."""

    def field_named(header: str) -> str | None:
        return meant.field if (meant := purpose.meaning(header)) else None

    declared = {folded(name): field_named(key) or key for key, name in keys.columns.items() if not name.isdecimal()}
    declared = {folded(header): field for field, header in purpose.text_keys.items()} | declared
    selectors = {folded(name): name for name in keys.where if not name.isdecimal()}

    def recognise(header: str) -> str | None:
        whole, short = folded(header), folded(stem(header))
        named = declared.get(whole) or declared.get(short)
        return named or field_named(header) or selectors.get(whole) or selectors.get(short)

    return recognise
