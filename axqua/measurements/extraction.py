"""Entering FlowTracker2 stations into the workbook's sheet `hydraulics`."""

import math
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import openpyxl
import pandas as pd
from openpyxl.worksheet.worksheet import Worksheet

from axqua.case.sources import Source, TableKeys
from axqua.core.errors import InputError
from axqua.core.files import replacing
from axqua.core.quantities import DEPTH, SPEED, TKE, U
from axqua.core.text import listed, quoted
from axqua.measurements import fields
from axqua.measurements.fields import AXES, COMPONENTS, GROUP, ID, SHARE, X, Y
from axqua.measurements.filling import fill_layout
from axqua.measurements.headers import field_named
from axqua.measurements.identifiers import as_keys, read_ids
from axqua.measurements.layout import Purpose
from axqua.measurements.reading_log import ReadingLog
from axqua.measurements.sheets import only
from axqua.measurements.sources import HYDRAULICS, Setting, source_tables
from axqua.measurements.table_file import open_sheets
from axqua.measurements.values import read_values, reduce_to_points, survey_purpose
from axqua.measurements.workbook import HYDRAULICS_HEADERS, add_formulas, set_text
from axqua.tables.table import Table

_FLUCTUATIONS = tuple(map(fields.fluctuation, COMPONENTS))
_WRITTEN = (*COMPONENTS, *_FLUCTUATIONS, *map(fields.standard_error, COMPONENTS), DEPTH, SHARE)
_OUR_LETTERS = dict(zip((*COMPONENTS, SPEED, *_FLUCTUATIONS, TKE), "DEFGHIJL", strict=True))  # that the formulas use
_PURPOSE = Purpose(fields.ALL, text_keys={ID: ID}, screens_rows=False)
_OUR_HEADERS = {field_named(header): header for header in HYDRAULICS_HEADERS}


@dataclass(frozen=True)
class Entered:
    added: list[str] = field(default_factory=list)  # IDs
    kept: list[str] = field(default_factory=list)  # IDs that had these very values already
    warnings: list[str] = field(default_factory=list)


def enter_stations(workbook: Path, sources: Sequence[Source], prefix: str = "", xy: bool = False) -> Entered:
    """Add a row for each station. No cell that holds a value is changed, and on any problem nothing is written."""
    entered = Entered()
    stations = [(source, _stations(source, prefix, xy, entered)) for source in sources]
    tables = open_sheets(workbook, [HYDRAULICS], TableKeys(), _PURPOSE)
    if not tables or workbook.suffix.lower() != ".xlsx":
        raise InputError(f"{workbook} is no workbook of `axqua targets`: it needs to be .xlsx, with a filled header.")
    table = tables[0]
    book = openpyxl.load_workbook(workbook)
    sheet = _Sheet(book[table.sheet], table)
    for source, frame in stations:
        taken = [station[ID] for station in frame.to_dict("records") if not sheet.enter(station, entered)]
        if taken:
            raise InputError(
                f"{source.values}: the IDs {listed(taken)} already have other values, in {table.name} or in an earlier "
                "file. Nothing was written. Enter this file with --prefix, such as --prefix day2-, and use the "
                "same IDs in the layer of positions."
            )
    if entered.added:
        with replacing(backup_of(workbook)) as scratch:  # openpyxl drops what it does not know, such as charts
            shutil.copyfile(workbook, scratch)
        with replacing(workbook) as scratch:
            book.save(scratch)
    return entered


def backup_of(workbook: Path) -> Path:
    """The first free name for a copy."""
    names = (workbook.with_name(f"{workbook.stem}.backup-{number}.xlsx") for number in range(1, 10**6))
    return next(name for name in names if not name.exists())


def _stations(source: Source, prefix: str, xy: bool, entered: Entered) -> pd.DataFrame:
    assert source.values
    table = only(source.values, source_tables(source.values, source, Setting()), "Choose one with --sheet.")
    log = ReadingLog(table.name)
    frame = read_values(table, source, survey_purpose(source), log, is_joined=True).frame
    if not {ID, U} <= set(frame):
        log.refuse("columns", "it has no station numbers or no velocities, so it is no FlowTracker file.")
    elif (nameless := frame[ID].isna() & frame[U].notna()).any():
        log.refuse("positions", "the reading has no station number.", rows=frame[fields.ROW][nameless])
    if not log.problems:
        frame = frame[frame[ID].notna()].reset_index(drop=True)
        frame = reduce_to_points(frame.assign(**{GROUP: frame[ID]}), source, source.profile or "single", log)
    log.raise_problems()
    entered.warnings.extend(log.warnings)
    # Energy is left to the sheet's formula wherever that has its inputs.
    energy = pd.Series(fields.values_of(frame, TKE)).where(frame.reindex(columns=_FLUCTUATIONS).isna().any(axis=1))
    axes = "probe" if source.heading is None else "map"
    return frame.reindex(columns=[*_WRITTEN, *([X, Y] if xy else [])]).assign(
        **{TKE: energy, ID: prefix + frame[ID], AXES: axes}
    )


class _Sheet:
    """The sheet as it stands, in whatever order and units the user has put its columns."""

    def __init__(self, cells: Worksheet, table: Table) -> None:
        log = ReadingLog(table.name)
        layout = fill_layout(table, TableKeys(), _PURPOSE, log)
        log.problems += [
            log.problem("unit", f"the unit of {quoted(one.name)} is not understood.", "Correct its header.")
            for one in layout.fields.values()
            if one.unit is None and one.field in (*_WRITTEN, TKE, X, Y)
        ]
        if log.problems or not layout.has(ID):
            raise InputError(*log.problems or [log.problem("columns", "it has no column ID.")])
        self._cells = cells
        self._factors = {name: one.factor for name, one in layout.fields.items() if name in fields.KINDS}
        self._letters = {name: table.numbered[one.column].letter for name, one in layout.fields.items()}
        self._header = next(cell.row for cell in cells[self._letters[ID]] if field_named(str(cell.value)) == ID)
        ids = as_keys(read_ids(table.numbered[layout.fields[ID].column]))
        self._rows = {name: int(row) for name, row in zip(ids, table.rows, strict=True) if isinstance(name, str)}
        self._last = int(max(table.rows, default=self._header))
        self._has_our_formulas = all(
            self._letters.get(name) == letter and self._factors[name] == 1 for name, letter in _OUR_LETTERS.items()
        )

    def enter(self, station: Mapping[str, Any], entered: Entered) -> bool:
        """False if the station's row holds other values."""
        values = {name: value for name, value in station.items() if name != ID and not pd.isna(value)}
        row = self._rows.get(station[ID]) or self._new_row(station[ID])
        cells = {name: self._cells[f"{self._letter(name)}{row}"] for name in values}
        values |= {name: values[name] / factor for name, factor in self._factors.items() if name in values}
        empty = [name for name, cell in cells.items() if cell.value is None or (name == TKE and cell.data_type == "f")]
        if any(
            not _same(cells[name].value, values[name]) for name in (*COMPONENTS, AXES) if name in values.keys() - empty
        ):
            return False
        for name in empty:
            cells[name].value = values[name]
        (entered.added if empty else entered.kept).append(station[ID])
        return True

    def _new_row(self, name: str) -> int:
        self._last += 1
        while any(self._cells[f"{letter}{self._last}"].value is not None for letter in self._typed_letters()):
            self._last += 1
        cell = self._cells[f"{self._letters[ID]}{self._last}"]
        if name.isdecimal() and name == str(int(name)):
            cell.value = int(name)
        else:
            set_text(cell, name)
        if self._has_our_formulas and self._cells[f"G{self._last}"].value is None:
            add_formulas(self._cells, self._last)
        self._rows[name] = self._last
        return self._last

    def _typed_letters(self) -> list[str]:
        return [letter for name, letter in self._letters.items() if name not in (SPEED, TKE)]

    def _letter(self, name: str) -> str:
        if name not in self._letters:
            cell = self._cells.cell(self._header, self._cells.max_column + 1, _OUR_HEADERS[name])
            self._letters[name] = cell.column_letter
        return self._letters[name]


def _same(cell: Any, value: Any) -> bool:
    """A summary rounds to mm/s what the instrument's own file holds in full."""
    if isinstance(cell, int | float) and isinstance(value, float):
        return math.isclose(cell, value, abs_tol=0.001)
    return bool(cell == value)
