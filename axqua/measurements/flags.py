"""Which rows a file itself rules out: by a flag, as a comment or as a total. What only may rule one out is refused."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from axqua.core.quantities import QUANTITIES, TKE
from axqua.core.text import listed, quoted
from axqua.core.vocabulary import words
from axqua.measurements import fields
from axqua.measurements.headers import usgs_code
from axqua.measurements.layout import TableLayout
from axqua.measurements.reader import Cells
from axqua.measurements.reading_log import ReadingLog
from axqua.tables.table import Column, Table, count_numbers, mask

MOST_KINDS = 30  # a column with more different cells holds remarks, names or measurements
_SAMPLE = 2000  # rows that show whether it has so many
_TOTALS_WITHIN = 30  # rows from the end
_SHORT_CODE = r"\w{1,3}"  # a flag that says nothing if all rows share it, such as the "P" of provisional data
_CHOOSE = "List the cells of the good rows under `where`, or `ignore` the column."


def label_columns(table: Table, layout: TableLayout) -> Iterator[tuple[int, Column]]:
    """The columns that may say something about their rows: those that are not read, and hold no measurement."""
    for number, column in table.numbered.items():
        if number in layout.settled or not column.filled.any():
            continue
        if not count_numbers(column.first_cells()) or has_few_kinds(column):
            yield number, column


def has_few_kinds(column: Column) -> bool:
    first = column.as_text()[:_SAMPLE].unique().drop_null()
    return len(first) <= MOST_KINDS and len(column.distinct) <= MOST_KINDS


def rejected(table: Table, layout: TableLayout, log: ReadingLog) -> dict[int, tuple[str, ...]]:
    """By column, the flags that plainly reject their rows."""
    found = {}
    if any(label_columns(table, layout)):
        table = _rows_with_values(table.where(~np.isin(table.rows, layout.totals)), layout)
    for number, column in label_columns(table, layout):
        bad = _bad_flags(table, column, log) if has_few_kinds(column) else []
        struck_out = [cell for cell in _struck_out(column) if cell not in bad]
        if words("flags.header", "flags.remark").occur_in(column.header):
            bad += filter(words("flags.struck_out").name, struck_out)
        if doubtful := [cell for cell in struck_out if cell not in bad]:
            said = f"{quoted(column.header)} holds {listed([*map(quoted, doubtful)])}, which may reject a row."
            log.refuse("flags", f"the column {said}", _CHOOSE, table.rows[column.among(doubtful)])
        if bad:
            found[number] = tuple(bad)
    return found


def _rows_with_values(table: Table, layout: TableLayout) -> Table:
    """The flag of a row that measures nothing decides nothing."""
    measured = layout.fields.keys() & {*QUANTITIES, *fields.DERIVED[TKE]}
    stated = [Cells(table, layout.fields[field], layout.missing).is_stated for field in measured]
    return table.where(np.any(stated, axis=0)) if stated and not layout.has(fields.ARRIVAL_DATE) else table


def _struck_out(column: Column) -> list[str]:
    """The different cells that have a word such as "rejected" anywhere."""
    known = words("flags.struck_out")
    likely = column.distinct.filter(pc.match_substring_regex(column.distinct, known.anywhere, ignore_case=True))
    return list(filter(known.occur_in, likely.to_pylist()))


def _bad_flags(table: Table, column: Column, log: ReadingLog) -> list[str]:
    """Those of a column of flags, or of yes and no. Flags that tell rows apart in an unknown way are refused."""
    header = re.sub(r"(?i)^is_?", "", column.header)
    kinds = column.kinds()
    is_answer = all(map(words("flags.yes", "flags.no").name, kinds))
    if is_answer and words("flags.says_good").name(header):
        denials = list(filter(words("flags.no").name, kinds))
        if not (denials or column.filled.all()):
            found = f"the column {quoted(column.header)} is empty here and ticked elsewhere, which may reject a row."
            log.refuse("flags", found, _CHOOSE, table.rows[~column.filled])
        return denials
    if is_answer and words("flags.says_bad").name(header):
        return list(filter(words("flags.yes").name, kinds))
    # The USGS replaces a value that must not be used by its code, so its flags reject nothing.
    is_usgs = header.endswith("_cd") and bool(usgs_code(header.removesuffix("_cd")))
    is_verdict = words("flags.says_good", "flags.says_bad", "flags.may_say_bad").name(header)
    holds_flags = is_usgs or words("flags.header").occur_in(header)
    holds_flags |= is_verdict and (is_answer or not count_numbers(kinds))
    holds_flags |= len(kinds) > 1 and any(map(words("flags.telling").name, kinds))
    is_score = any(re.fullmatch(r"\d*[.,]\d*[1-9]\d*", kind) for kind in kinds)
    if is_score or not holds_flags:
        return []
    bad = [] if is_usgs else list(filter(words("flags.bad", "flags.struck_out").name, kinds))
    is_good = words("flags.good").name if is_usgs else words("flags.good").begin  # "A:e" is approved, but estimated
    others = [kind for kind in kinds if kind not in bad and not is_good(kind)]
    unknown = [] if is_usgs else [kind for kind in others if not _is_usable(kind)]
    left = [kind for kind in kinds if kind not in bad] + ([] if column.filled.all() else [""])
    if unknown and len(left) > 1:
        found = f"the column {quoted(column.header)} holds the flags {listed([*map(quoted, left)], MOST_KINDS)}"
        doubt = f"and the meaning of {listed([*map(quoted, unknown)])} is not known."
        log.refuse("flags", f"{found}, {doubt}", _CHOOSE, table.rows[column.among(unknown)])
    elif others and not (len(kinds) == len(left) == 1 and re.fullmatch(_SHORT_CODE, kinds[0])):
        found = f"flagged as {listed([*map(quoted, others)])} in {quoted(column.header)}, and used like the others."
        log.warn(f"{found} To leave them out, list the good flags under `where`.", table.rows[column.among(others)])
    return bad


def _is_usable(flag: str) -> bool:
    return words("flags.usable").begin(flag) or "+/-" in flag or "±" in flag


def comments(table: Table, layout: TableLayout) -> tuple[int, ...]:
    """The rows of a text that begin with #. Only where most rows begin with a digit is that no part of an ID."""
    first = table.columns[0].text if layout.dialect.separator else None
    if first is None or not pc.any(pc.starts_with(first, "#")).as_py():
        return ()
    is_marked = mask(pc.match_substring_regex(first, r"^# ?-?\d"))
    is_plain = mask(pc.match_substring_regex(first, r"^-?\d|^#"))
    return tuple(table.rows[is_marked].tolist()) if is_plain.all() and 2 * is_marked.sum() < len(table) else ()


def totals(table: Table, layout: TableLayout) -> tuple[int, ...]:
    """The rows below the data that are labelled as their sum or mean."""
    is_total = words("structure.total").name
    found: list[int] = []
    for index in range(len(table) - 1, max(len(table) - _TOTALS_WITHIN, 0), -1) if not table.geometry else ():
        cells = {field: table.numbered[one.column].cell(index) for field, one in layout.fields.items()}
        with_digits = {field for field, cell in cells.items() if re.search(r"\d", cell)}
        first = next((column for column in table.columns if column.cell(index)), table.columns[0])
        is_named = is_total(first.cell(index)) and first.among([first.cell(index)]).sum() == 1  # else a kind of row
        is_named |= is_total(cells.get(fields.ID, ""))
        is_unplaced = fields.X in cells and not re.match(r"[-+.,]?\d", cells[fields.X])
        if is_named or (is_unplaced and any(map(words("structure.total").begin, table.cells(index)))):
            found.insert(0, int(table.rows[index]))
        elif with_digits & {*fields.KINDS, *layout.time_fields} or (fields.ID in with_digits and not is_unplaced):
            break
    return tuple(found)
