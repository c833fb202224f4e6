"""The `Dialect` of a text or a sheet, as its first rows show it. What the case file states wins."""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from axqua.core.errors import file_error
from axqua.tables.delimited import BETWEEN_COLUMNS, DAY_AND_CLOCK, first_lines, first_rows
from axqua.tables.dialect import BLANKS, Dialect, header_in
from axqua.tables.spreadsheet import Sheet
from axqua.tables.table import count_numbers, count_values
from axqua.tables.units import is_unit

_HEADER_WITHIN = 200  # rows; the longest preambles, those of the USGS, have about 50
_LONGEST_NAME = 200  # characters
# By their names in the case file. They are tried in this order, since a header may hold a comma or a blank.
_SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "blank": BLANKS}

Rows = Sequence[Sequence[str]]
Recognise = Callable[[str], str | None]  # what a header means. The header row is the one that means the most.


def sheet_dialect(sheet: Sheet, recognise: Recognise, header_row: int | None) -> Dialect:
    top = sheet.rows(_HEADER_WITHIN + (header_row or 0))
    start, has_header = _table_start(sheet.place, top, recognise, header_row)
    return _with_header(Dialect(start + 1, 0), top[start:]) if has_header else Dialect(start + 1, 0)


def text_dialect(path: Path, text: str, recognise: Recognise, header_row: int | None, separator: str | None) -> Dialect:
    """`separator` is the name of one."""
    top = first_lines(text, _HEADER_WITHIN + (header_row or 0))
    start, has_header = _table_start(path, [_words(line) for line in top], recognise, header_row)
    mark = _SEPARATORS[separator] if separator else _separator(path, top[start : start + 5], has_header, recognise)
    dialect = Dialect(start + 1, 0, separator=mark, joins_day_and_clock=mark == BLANKS and _joins(top[start:]))
    return _with_header(dialect, first_rows(text, dialect)[0]) if has_header else dialect


def _words(line: str) -> list[str]:
    """The cells of a line whose separator is not yet known."""
    cells = re.split(r"[\t;|,]", line)
    return cells if len(cells) > 1 or not line.strip() else BETWEEN_COLUMNS.split(line)


def _separator(path: Path, lines: Sequence[str], has_header: bool, recognise: Recognise) -> str:
    """That of the header. Without one, it is that of the plainest row of numbers."""
    line = lines[0]
    if not has_header:
        numeric = (line for line in lines if count_numbers(_words(line)) >= 2)
        line = min(numeric, key=lambda line: len(_words(line)), default=line)
    elif len(_words(line)) == 1 and recognise(line.strip(' "')):
        return "\t"  # it has one column
    if plain := next((mark for mark in "\t;" if mark in re.sub(r"\"[^\"]*\"", "", line.strip())), None):
        return plain
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS.values())
    try:
        return sniffer.sniff(re.sub(r"\"[^\"]*\"|\([^)]*\)|'", "_", line), "".join(sniffer.preferred)).delimiter
    except csv.Error:
        raise file_error(path, "has no columns. Separate them by commas, semicolons or tabs.") from None


def _joins(lines: Sequence[str]) -> bool:
    """Whether the rows have a day and a clock under one header, although blanks separate the columns."""
    row = next(filter(DAY_AND_CLOCK.search, lines[1:]), "")
    return len(BETWEEN_COLUMNS.split(row.strip())) == len(BETWEEN_COLUMNS.split(lines[0].strip("# "))) + 1


def _table_start(name: object, rows: Rows, recognise: Recognise, header_row: int | None) -> tuple[int, bool]:
    """The index of the table's first row, and whether that is a header. A header may have no known name."""
    if header_row == 0:
        return _first_data(rows), False
    if header_row:
        if header_row > len(rows) or not "".join(rows[header_row - 1]).strip():
            raise file_error(name, f"has nothing in row {header_row}, which `header_row` names. Rows count from 1.")
        return header_row - 1, True
    index, names = _best_header(rows, recognise)
    if names >= 2:
        return index, True
    data = _first_data(rows, index + 1 if names else 0)
    above = [at for at in range(data) if sum(bool(cell.strip()) for cell in rows[at]) >= 2][-2:]
    if above:
        last = rows[above[-1]]
        if _is_setting(last):
            return data, False
        if names and index in above:
            return (above[-1] if any(recognise(header_in(cell)) for cell in last if cell.strip()) else index), True
        if not count_numbers(last):
            return (above[0] if _are_units(last) or _are_formats(last) else above[-1]), True
    return (data, False) if data or not names else (index, True)


def _best_header(rows: Rows, recognise: Recognise) -> tuple[int, int]:
    """The index of the header among the top `rows`, and how many names it has that mean something."""
    best = 0
    most = 0
    for index, cells in enumerate(rows):
        meant = {cell: recognise(header_in(cell)) for cell in cells if 0 < len(cell) < _LONGEST_NAME}
        names = len({*filter(None, meant.values())})
        values = count_values(cell for cell in cells if not meant.get(cell))
        if most >= 2 and values >= 2 and not cells[0].startswith("#"):
            break
        is_sentence = any(cell.endswith(":") for cell in cells[:-1]) and not cells[-1].endswith(":")
        is_better = names > max(values, most) or values < names == most > 1
        if is_better and not is_sentence and not _is_comment(rows, index):
            best = index
            most = names
    return best, most


def _is_comment(rows: Rows, index: int) -> bool:
    """A line that begins with # is the header only if no row of names follows the lines that do."""
    if not rows[index][0].startswith("#"):
        return False
    below = next((cells for cells in rows[index:] if "".join(cells).strip() and not cells[0].startswith("#")), ())
    are_names = len(below) > 1 and not any(cell.strip(' "')[:1].isdigit() for cell in below) and not count_values(below)
    return are_names and not _are_units(below) and len(below) != len(rows[index])


def _first_data(rows: Rows, first: int = 0) -> int:
    """The first row of values, below all lines such as "Unit: cm" that have such rows after them."""
    data = [at for at in range(first, len(rows)) if count_values(rows[at]) >= 2 and not _is_setting(rows[at])]
    settings = [at for at in range(data[-1] if data else 0) if _is_setting(rows[at])]
    begins = [at for at in data if at > max(settings, default=-1)]
    return (begins[0] if 2 * len(begins) > len(data) else data[0]) if data else 0


def _is_setting(cells: Sequence[str]) -> bool:
    labels = [cell.strip(' "').endswith(":") for cell in cells]
    return labels[:1] == [True] and sum(labels) == 1


def _with_header(dialect: Dialect, rows: Rows) -> Dialect:
    """The first of `rows` has the names. A row of units may follow, also below one of descriptions."""
    filled = [index for index, cells in enumerate(rows) if index and "".join(cells).strip()]
    for below in filled[:2]:
        if _are_formats(rows[below]) or _are_units(rows[below]):
            return replace(dialect, header_rows=below + 1, has_units=not _are_formats(rows[below]))
        if count_values(rows[below]):
            break
    return replace(dialect, header_rows=1)


def _are_formats(cells: Sequence[str]) -> bool:
    """As below the header of a USGS file."""
    return all(re.fullmatch(r"(\d+[sdn])?", cell.lower().strip(' "()[]')) for cell in cells)


def _are_units(cells: Sequence[str]) -> bool:
    return not count_values(cells) and any(is_unit(cell.strip(' "')) for cell in cells)
