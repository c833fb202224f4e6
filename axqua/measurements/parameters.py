"""The parameters of the case file, the roughness table and the workbook, as one list."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from axqua.case.parameters import ParameterEntry
from axqua.case.schema import Case
from axqua.case.sources import TableKeys
from axqua.core import vocabulary
from axqua.core.errors import InputError
from axqua.core.parameters import Parameter
from axqua.core.text import quoted
from axqua.measurements.catalogue import ZONE, entry_labelled
from axqua.measurements.headers import Meaning, stem
from axqua.measurements.layout import Purpose
from axqua.measurements.reading_log import ReadingLog
from axqua.measurements.sheets import only
from axqua.measurements.table_file import open_sheets, open_tables
from axqua.tables import units
from axqua.tables.numbers import as_number, read_complete
from axqua.tables.spreadsheet import sheet_names
from axqua.tables.table import Column, Table

SHEET = "parameters"
_CODE = "parameter"  # of its problems


@dataclass(frozen=True)
class _Declared:
    entry: ParameterEntry
    place: str
    yields: bool = False  # its limits are those that another program filled in, and nobody touched


@dataclass(frozen=True)
class _Row:
    """A row of a table that has a limit. Its methods raise `InputError`."""

    place: str
    cells: Mapping[str, str]
    number: float  # of a zone or a class
    low: float
    high: float

    def whole_number(self, what: str) -> int:
        if not (self.number >= 0 and self.number.is_integer()):
            raise InputError(f"{self.place}: the number of the {what} is missing, or is no whole number.")
        return int(self.number)

    def entry(self, name: str) -> ParameterEntry:
        if math.isnan(self.low + self.high):
            raise InputError(f"{self.place}: {name} has only one limit. Give both, or neither.")
        keys = {"name": name, "min": self.low, "max": self.high, "prior": self.cells.get("prior") or None}
        try:
            return ParameterEntry.model_validate(keys)
        except ValidationError as error:
            raise InputError(f"{self.place}: {error.errors()[0]['msg'].removeprefix('Value error, ')}.") from None


def gather_parameters(case: Case, workbook: Path | None, log: ReadingLog) -> list[Parameter]:
    """Those that can be used. The problems with the others go into the `log`."""
    declared = [_Declared(entry, f"{case.file} (calibration.parameters)") for entry in case.calibration.parameters]
    for path, read in ((case.geodata.roughness_table, _from_roughness_table), (workbook, _from_workbook)):
        with log.noting(_CODE):
            declared += read(path, log) if path else ()
    return _merged(declared, log)


def _merged(declared: Iterable[_Declared], log: ReadingLog) -> list[Parameter]:
    merged: dict[str, _Declared] = {}
    for new in sorted(declared, key=lambda one: one.yields):
        first = merged.setdefault(" ".join(new.entry.name.lower().split()), new)
        one, other = first.entry, new.entry
        if new.yields:
            continue
        if not (math.isclose(one.min, other.min) and math.isclose(one.max, other.max)):
            found = f"{one.name} has the limits {one.min:g} to {one.max:g} in {first.place}, "
            log.refuse(_CODE, f"{found}but {other.min:g} to {other.max:g} in {new.place}.", "Keep them in one place.")
        elif "prior" in other.model_fields_set and one.prior != other.prior:
            found = f"{one.name} has a {one.prior} prior in {first.place}, but a {other.prior} one in {new.place}."
            log.refuse(_CODE, found, "Keep it in one place.")
    return [one.entry.declared(one.place) for one in merged.values()]


def _from_roughness_table(path: Path, log: ReadingLog) -> Iterator[_Declared]:
    purpose = _purpose("limits.table")
    table = only(path, open_tables(path, TableKeys(), purpose), "Keep one of them.")
    for row in _rows(table, _columns(table, purpose)):
        flag = row.cells.get("calibration", "")
        with log.noting(_CODE):
            if flag and not vocabulary.words("limits.yes", "limits.no").name(flag):
                raise InputError(f"{row.place}: `calibration` holds {quoted(flag)}. Write true or false.")
            if row.low != row.high and not vocabulary.words("limits.no").name(flag):
                yield _Declared(row.entry(f"{ZONE}{row.whole_number(ZONE)}"), row.place)


def _from_workbook(path: Path, log: ReadingLog) -> Iterator[_Declared]:
    if SHEET not in (name.strip().lower() for name in sheet_names(path)):
        return
    purpose = _purpose("limits.sheet")
    for table in open_sheets(path, [SHEET], TableKeys(), purpose):
        columns = _columns(table, purpose)
        if not {"label", "min", "max"} <= columns.keys():
            raise InputError(f"{table.name} needs the columns `Parameter`, `Min` and `Max`.")
        for row in _rows(table, columns):
            with log.noting(_CODE):
                entry = row.entry(_name(row))
                # Only our own sheet has a column for the prior, and it never fills in limits.
                yield _Declared(entry, row.place, "prior" not in columns and _is_untouched(row, entry))


def _purpose(headers: str) -> Purpose:
    """`headers` is their key in the vocabulary."""
    known = {header: Meaning(field) for header, field in vocabulary.entry(headers).items()}
    return Purpose((), lambda header: known.get(vocabulary.folded(stem(header))))


def _columns(table: Table, purpose: Purpose) -> dict[str, Column]:
    return {meant.field: column for column in reversed(table.columns) if (meant := purpose.meaning(column.header))}


def _rows(table: Table, columns: Mapping[str, Column]) -> Iterator[_Row]:
    has_limit = np.zeros(len(table), bool)
    for name in columns.keys() & {"min", "max"}:
        has_limit |= columns[name].filled
    table = table.where(has_limit)
    columns = {name: column.where(has_limit) for name, column in columns.items()}
    numbers = (_numbers(table, columns.get(name)) for name in ("number", "min", "max"))
    for index, (number, low, high) in enumerate(zip(*numbers, strict=True)):
        cells = {name: column.cell(index) for name, column in columns.items()}
        if not (math.isnan(low) and math.isnan(high)):
            yield _Row(f"{table.name}, {table.row_word} {table.rows[index]}", cells, number, low, high)


def _numbers(table: Table, column: Column | None) -> np.ndarray:
    if not column:
        return np.full(len(table), np.nan)
    return read_complete(table, column, factor=units.factor_in(column.header, units.LENGTH) or 1.0)


def _name(row: _Row) -> str:
    """That of the case file, for the label in the workbook's list."""
    if not (label := row.cells["label"]):
        raise InputError(f"{row.place} has limits, but names no parameter.")
    has_number = not math.isnan(row.number)
    if not (entry := entry_labelled(label)):
        return f"{label} {row.number:g}" if has_number and label.startswith("gaia") else label
    if entry.numbered_by == ZONE:
        return f"{ZONE}{row.whole_number(ZONE)}"
    return f"{entry.name} {row.whole_number(entry.numbered_by)}" if entry.numbered_by and has_number else entry.name


def _is_untouched(row: _Row, entry: ParameterEntry) -> bool:
    """Whether the limits of a zone are a quarter and four times its present value, rounded or not."""
    value = as_number(row.cells.get("value", ""))
    if value is None or not entry.name.startswith(ZONE):
        return False
    pairs = (entry.min, value / 4), (entry.max, value * 4)
    return all(any(math.isclose(limit, round(due, digits)) for digits in range(3, 13)) for limit, due in pairs)
