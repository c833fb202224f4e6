"""The one reader of tables. It obeys a `TableLayout`, and refuses the cells that do not fit it."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from axqua.core.errors import Diagnostic, InputError
from axqua.core.quantities import ARRIVAL, LEVEL, QUANTITIES
from axqua.core.text import listed, quoted
from axqua.core.vocabulary import entry
from axqua.measurements import fields
from axqua.measurements.fields import DERIVED, ID, MOMENT, ROW, TIME, X, Y, Z, values_of
from axqua.measurements.identifiers import read_ids
from axqua.measurements.layout import FieldLayout, TableLayout
from axqua.measurements.reading_log import ColumnUse, ReadingLog
from axqua.measurements.sheet_formulas import is_recomputed
from axqua.tables import units
from axqua.tables.numbers import MISSING_NUMBERS, Numbers, as_number, read_numbers, unsaved_problem
from axqua.tables.table import NO_TEXT, Column, Table, mask
from axqua.tables.times import all_match, read_times

_KINDS_SHOWN = 12


@dataclass(frozen=True, eq=False)
class Cells:
    """The cells of one field."""

    table: Table
    layout: FieldLayout
    missing: Sequence[str] = ()

    @cached_property
    def column(self) -> Column:
        column = self.table.numbered[self.layout.column]
        if not self.layout.only:
            return column
        own = np.all([self.table.numbered[number].among([cell]) for number, cell in self.layout.only.items()], axis=0)
        stored = None if column.stored is None else np.where(own, column.stored, np.nan)
        return replace(column, text=pc.if_else(own, column.text, NO_TEXT), stored=stored)

    @cached_property
    def numbers(self) -> Numbers:
        """In SI. Only a measurement's 0 can mean "no value", since a position of 0 is real."""
        field, kind = self.layout.field, self.layout.kind
        marks = [mark for mark in self.missing if field in QUANTITIES or as_number(mark) != 0]
        usual = () if field in (X, Y) else MISSING_NUMBERS  # see `_void_positions`
        return read_numbers(self.table, self.column, kind.dimension, self.layout.factor, kind.high, [*usual, *marks])

    @property
    def is_empty(self) -> bool:
        """Whether every cell is empty or marked as missing."""
        if self.layout.field not in fields.KINDS:
            return not self.column.filled.any()
        return not (self.column.unsaved or self.is_stated.any())

    @property
    def is_stated(self) -> np.ndarray:
        """Which cells hold a number, or something that is refused."""
        return ~np.isnan(self.numbers.values) | self.numbers.unreadable | self.numbers.ambiguous


@dataclass(frozen=True)
class Dating:
    """What the times of a table are. Only the situation tells whether they count, or are a label."""

    header: str
    is_dated: bool = True  # else they are seconds since the start
    zone: str = ""
    problems: tuple[Diagnostic, ...] = ()  # why they cannot be read
    are_days: bool = False  # whether all are at midnight


@dataclass(frozen=True, eq=False)
class Readings:
    table: Table  # the rows that `where` chooses
    layout: TableLayout
    cells: Mapping[str, Cells]  # by field
    is_remark: np.ndarray  # which rows of `table` hold no number
    is_data: np.ndarray  # which rows of `table` are in `frame`
    frame: pd.DataFrame  # a column for ROW and for each field, in SI; rows of equal times share a MOMENT
    dating: Dating | None


def read(table: Table, layout: TableLayout, log: ReadingLog) -> Readings:
    """The readings of a table. Refused cells and rows that are left out go into the `log`."""
    table = chosen_rows(table, layout, log)
    cells = {field: Cells(table, one, layout.missing) for field, one in layout.fields.items()}
    _record_columns(table, layout, cells, log)
    frame = _frame(table, cells, log)
    counts = _counted_rows(table, layout, log)
    is_remark = counts & _is_remark(table, layout, cells, frame)
    log.leave_out(table.rows[is_remark], "the row holds no number")
    is_data = counts & ~is_remark
    for field, own in cells.items():
        _require_saved(own, cells, table.rows[~is_data], log)
        if field in fields.KINDS:
            _require_known_unit(own, log)
            log.problems += own.numbers.problems(table, own.column, is_data)
        if field in QUANTITIES:
            _list_missing(own, frame, is_data & own.column.filled if layout.is_long else is_data, log)
    log.rows = int(is_data.sum())
    frame = frame[is_data].reset_index(drop=True)
    if layout.datum:
        frame[frame.columns.intersection([LEVEL, Z, fields.BED])] += layout.datum
        log.notes.append(f"{layout.datum:g} m added to the levels")
    dating = _add_times(table, layout, cells, is_data, frame)
    if arrivals := cells.get(fields.ARRIVAL_DATE):
        times = read_times(table.where(is_data), arrivals.column.where(is_data), layout.time_format)
        frame[ARRIVAL] = times.seconds
        if times.is_dated:  # they count from 1970
            frame[fields.ARRIVAL_DATE] = True
    return Readings(table, layout, cells, is_remark, is_data, frame, dating)


def chosen_rows(table: Table, layout: TableLayout, log: ReadingLog) -> Table:
    """The rows that `where` chooses, without the header where pasted downloads repeat it."""
    is_header = np.full(len(table), layout.dialect.header_rows > 0 and len(table.columns) > 1)
    for column in table.columns:
        if is_header.any():
            is_header &= mask(pc.equal(column.text.fill_null(""), column.header))
    table = table.where(~is_header)
    for number, wanted in layout.where.items():
        column = table.numbered[number]
        kinds = column.as_text().fill_null("").unique().to_pylist()
        is_wanted = mask(pc.is_in(_comparable(kinds), _comparable(wanted)))
        if not is_wanted.any():
            there = listed([*map(quoted, kinds)], _KINDS_SHOWN)
            found = f"no row has {listed([*map(quoted, wanted)])} in {quoted(column.header)}, which holds {there}."
            raise InputError(log.problem("where", found, "Correct `where`."))
        keep = column.among([kinds[index] for index in np.flatnonzero(is_wanted)])
        log.leave_out(table.rows[~keep], f"{quoted(column.header)} is not among those of `where`")
        table = table.where(keep)
    return table


def _comparable(cells: Sequence[str]) -> pa.Array:
    """Letter case, leading zeros and the zeros that end a decimal number do not matter."""
    text = pa.array([unicodedata.normalize("NFKC", cell).lower() for cell in cells], pa.string())
    text = pc.replace_substring_regex(text, r"^(-?)0*(\d+)[.,]0*$|^0+(\d+)$", r"\1\2\3")
    return pc.replace_substring_regex(text, r"^(-?\d+)[.,](\d*[1-9])0*$", r"\1.\2")


def _record_columns(table: Table, layout: TableLayout, cells: Mapping[str, Cells], log: ReadingLog) -> None:
    for number, column in table.numbered.items():
        if number not in layout.columns | layout.selectors and column.header and column.filled.any():
            log.unused_columns.append(column.header)
    for field, own in cells.items():
        log.keys[field] = table.key_of(own.layout.column)
        if own.column.filled.any():
            si_unit = units.SI[own.layout.kind.dimension]
            log.columns.append(ColumnUse(own.column.header, field, own.layout.unit or "", si_unit))


def _frame(table: Table, cells: Mapping[str, Cells], log: ReadingLog) -> pd.DataFrame:
    numbers = {field: own.numbers.values for field, own in cells.items() if field in fields.KINDS}
    frame = pd.DataFrame({ROW: table.rows, **numbers})
    for field in cells.keys() & set(fields.TEXTS):
        frame[field] = read_ids(cells[field].column)
    _void_positions(table, cells, frame, log)
    if geometry := table.geometry:
        frame[X], frame[Y] = geometry.x, geometry.y
        frame[Z] = np.where(np.isnan(values_of(frame, Z)), geometry.z, values_of(frame, Z))
        if geometry.lines is not None:
            frame[fields.LINE] = geometry.lines
    return frame


def _void_positions(table: Table, cells: Mapping[str, Cells], frame: pd.DataFrame, log: ReadingLog) -> None:
    """-999 means "no position", except in a local grid whose other points reach at least halfway to there."""
    written = {axis: (frame[axis] / cells[axis].layout.factor).round(6).to_numpy() for axis in (X, Y) if axis in cells}
    is_code = {axis: np.isin(values, MISSING_NUMBERS) for axis, values in written.items()}
    for axis, values in written.items():
        if not is_code[axis].any():
            continue
        lowest = np.nanmin(values[~is_code[axis]], initial=np.inf)
        is_real = is_code[axis] & (lowest <= values / 2) & ~np.all(list(is_code.values()), axis=0)
        frame.loc[is_code[axis] & ~is_real, axis] = np.nan
        if is_real.any():
            found = f"{values[is_real][0]:g} is read as {axis}, since other points lie near it"
            log.warn(f"{found}. If it is none, list it under `missing`.", table.rows[is_real])


def _counted_rows(table: Table, layout: TableLayout, log: ReadingLog) -> np.ndarray:
    """All but comments, totals and the rows that a flag rejects."""
    counts = ~np.isin(table.rows, [*layout.comments, *layout.totals])
    if layout.comments:
        log.leave_out(layout.comments, "the row begins with #")
        log.warn("left out as a comment, for its #.", layout.comments)
    for number, flags in layout.rejected.items():
        column = table.numbered[number]
        for flag in flags:
            log.leave_out(table.rows[column.among([flag])], f"{quoted(column.header)} is {quoted(flag)}")
        is_rejected = column.among(flags)
        log.warn(f"left out, since {quoted(column.header)} says so.", table.rows[is_rejected])
        counts &= ~is_rejected
    log.leave_out(layout.totals, "a summary row")
    return counts


def _is_remark(table: Table, layout: TableLayout, cells: Mapping[str, Cells], frame: pd.DataFrame) -> np.ndarray:
    """Which rows have no number, and are neither a gap in a record nor a point that lacks its values."""
    if table.geometry or layout.is_long:
        return np.zeros(len(table), bool)
    is_remark = frame[frame.columns.intersection(list(fields.KINDS))].isna().all(axis=1).to_numpy(copy=True)
    for field in layout.time_fields if is_remark.any() else ():
        is_remark &= ~mask(pc.match_substring_regex(cells[field].column.as_text(), r"^\d"))
    if ID in cells:
        is_remark &= ~cells[ID].column.filled | (cells[X].numbers.unreadable if X in cells else False)
    return is_remark


def _require_known_unit(cells: Cells, log: ReadingLog) -> None:
    layout = cells.layout
    column = f"column {quoted(cells.column.header)}"
    if layout.unit is not None or cells.is_empty:
        return
    if layout.field in (X, Y):
        log.refuse("unit", f"{column} is in degrees, and the other coordinate is not.", "Give both the same unit.")
        return
    dimension = layout.kind.dimension
    likely = units.likely(" ".join([cells.column.header, *layout.units]), dimension)
    found = f"{column}: {quoted(', '.join(layout.units))} is not understood as the unit of {layout.field}."
    advice = f"State one unit under `units`, such as {' or '.join(units.USUAL[dimension])}."
    log.refuse("unit", found, advice, keys={"units": {layout.field: likely}} if likely else None)


def _require_saved(own: Cells, cells: Mapping[str, Cells], passed_over: np.ndarray, log: ReadingLog) -> None:
    """A formula needs its saved value, unless it is the workbook's own for a quantity that is computed anyway."""
    field = own.layout.field
    if not own.column.unsaved or field not in (ID, *fields.KINDS):
        return
    inputs = {cells[name].column.letter for name in DERIVED.get(field, ()) if name in cells}
    rows = sorted(own.column.unsaved.keys() - set(passed_over))
    formulas = (own.column.unsaved[row] for row in rows)
    if unsaved := [formula.cell for formula in formulas if not is_recomputed(formula.text, field, inputs)]:
        log.problems.append(unsaved_problem(own.table, unsaved))


def _list_missing(cells: Cells, frame: pd.DataFrame, among: np.ndarray, log: ReadingLog) -> None:
    field, column = cells.layout.field, cells.column
    missing = ~cells.is_stated & among
    if field in DERIVED:
        missing &= np.isnan(sum(values_of(frame, name) for name in DERIVED[field]))
    if not missing.any() or not column.filled.any():
        return
    marks = column.where(missing).as_text().fill_null("").to_pandas()
    for mark, rows in pd.Series(cells.table.rows[missing]).groupby(marks):
        log.leave_out(rows, f"{quoted(column.header)} is {quoted(str(mark)) if mark else 'empty'}", field)


def _add_times(
    table: Table, layout: TableLayout, cells: Mapping[str, Cells], is_data: np.ndarray, frame: pd.DataFrame
) -> Dating | None:
    """Give the readings their TIME where it can be read, and a MOMENT that equal times share in any case."""
    if not layout.time_fields:
        return None
    column = _time_column([cells[field].column for field in layout.time_fields])
    if not column.filled.any():
        return None
    column = column.where(is_data)
    zones = _zones(cells[fields.ZONE].column.where(is_data)) if fields.ZONE in cells else None
    gauge = values_of(frame, X) + 1j * values_of(frame, Y) if X in frame else frame.get(ID, np.zeros(len(frame)))
    try:
        times = read_times(table.where(is_data), column, layout.time_format, zones, pd.factorize(gauge)[0])
    except InputError as error:
        frame[MOMENT] = column.as_text().dictionary_encode().indices.fill_null(-1).to_numpy()
        return Dating(column.header, problems=error.problems)
    frame[TIME] = times.seconds
    frame[MOMENT] = pd.factorize(times.seconds)[0]
    return Dating(column.header, times.is_dated, times.zone, are_days=times.are_days)


def _zones(column: Column) -> pa.Array:
    names = column.as_text()
    for name, offset in entry("zones.usgs").items() if column.header == "tz_cd" else ():
        names = pc.replace_substring(names, name, offset)
    return names


def _time_column(parts: Sequence[Column]) -> Column:
    """One column from itself, from a day and a clock, or from year, month, day, hour and perhaps minute."""
    if len(parts) == 1:
        return parts[0]

    def joined(texts: Sequence[pa.Array], mark: str) -> pa.Array:
        return pc.binary_join_element_wise(*texts, mark)

    texts = [part.as_text() for part in parts]
    if len(parts) == 2:  # a day may stand only in its first row, and a spreadsheet gives it a midnight
        day = pc.fill_null_forward(pc.replace_substring_regex(texts[0], r"[ T]00:00(:00)?$", ""))
        clock = texts[1]
    else:
        day = joined(texts[:3], "-")
        clock = joined([texts[3], pc.utf8_lpad(texts[4], 2, "0")], ":") if len(parts) > 4 else texts[3]
    if all_match(clock, r"^\d\d?$"):  # the hour alone
        clock = joined([clock, "00"], ":")
    return Column(", ".join(part.header for part in parts), joined([day, clock], " "))
