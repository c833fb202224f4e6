"""Text files with a separator: CSV and its relatives."""

import csv
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from axqua.core.errors import InputError, file_error
from axqua.core.text import decoded
from axqua.tables.dialect import BLANKS, Dialect
from axqua.tables.limits import other_format, require_rows
from axqua.tables.table import Column, Table, count_numbers, trimmed

BETWEEN_COLUMNS = re.compile(r"(?<=\S) +(?![\[( \n]|$|[a-zA-Z ]+[\])])")  # blanks, but not at a unit in brackets
DAY_AND_CLOCK = re.compile(r"(\d[-./]\d\d?[-./]\d+) (?=\d\d?:\d\d)")
_UNITS_ROW = re.compile(r"(?m)^ *(?:[(\[][^\n()\[\]]*[)\]] *){2,}$")
_GAP = "\x1f"  # stands for the blanks between two columns
_MAX_COLUMNS = 16_384  # as in a spreadsheet
_TOP = 2_000_000  # characters in which the header is looked for
_LONGEST_LINE = 20_000  # characters of a line that are looked at for that
_LINES_OF_A_HEADER = 6  # names, descriptions, units, and empty rows between them
_OTHER_FORMATS = {  # by how their files begin
    "a web page (HTML)": r"(?i)<(!doctype html|html)",
    "XML, such as WaterML": r"<(\?xml|!--|[\w:]+\s+xmlns|[\w:]+>\s*<)",
    "JSON": r'(\[\s*)?\{\s*"',
    "NetCDF or HDF": r"CDF[\1\2\5]|.HDF\r",
    "HEC-DSS": r"ZDSS",
    "PDF": r"%PDF",
}


def read_plain_csv(path: Path) -> Table:
    """A file that a program wrote, with commas and its header in the first line. A short row is a cut one."""
    return cut_text(path, read_text(path).lstrip(), Dialect(separator=","), whole_rows=True)


def read_text(path: Path) -> str:
    content = path.read_bytes()
    require_rows(path, max(content.count(b"\n"), content.count(b"\r")) - 1)
    text = decoded(content)
    if not text.strip():
        raise file_error(path, "is empty.")
    if other := next((name for name, start in _OTHER_FORMATS.items() if re.match(start, text.lstrip()[:100])), None):
        raise other_format(path, other)
    if text[:4096].count("\0") > len(text[:4096]) / 10 or text.startswith("PK\3\4"):
        raise file_error(path, "holds no table as text. Save it as CSV (UTF-8), or give it the ending of its format.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def cut_text(path: Path, text: str, dialect: Dialect, whole_rows: bool = False) -> Table:
    """The table in the `text` of a file. With `whole_rows`, a row with fewer cells than the header is refused."""
    rows, ends = first_rows(text, dialect)
    headers = dialect.headers(rows)
    if len(headers) > _MAX_COLUMNS:
        raise file_error(path, f"has {len(headers):,} columns, and the limit is {_MAX_COLUMNS:,}.")
    above = dialect.first_row - 1 + ends[dialect.header_rows]
    body, separator = _separated(_below(text, above), dialect)
    cells, numbers = _cells(path, body.encode(), separator, len(headers), above + 1, whole_rows)
    columns = tuple(Column(header, trimmed(column)) for header, column in zip(headers, cells, strict=True))
    preamble = tuple(first_lines(text, dialect.first_row - 1))
    return Table(str(path), columns, numbers, dialect, preamble).without_empty_rows()


def first_lines(text: str, count: int) -> list[str]:
    return [line[:_LONGEST_LINE] for line in text[:_TOP].split("\n", count)[:count]]


def first_rows(text: str, dialect: Dialect) -> tuple[list[list[str]], list[int]]:
    """The rows that may be the header, and the lines that 0, 1, 2 ... of them take up: a cell may hold line breaks."""
    lines = _below(text[:_TOP], dialect.first_row - 1).split("\n", _LINES_OF_A_HEADER)[:_LINES_OF_A_HEADER]
    top, separator = _separated("\n".join(lines).replace("\0", ""), dialect)
    reader = csv.reader((f"{line}\n" for line in top.split("\n")), delimiter=separator, skipinitialspace=True)
    records = [(cells, reader.line_num) for cells in reader]
    return [cells for cells, _ in records], [0, *(end for _, end in records)]


def _below(text: str, lines: int) -> str:
    return "".join(text.split("\n", lines)[lines:])


def _separated(text: str, dialect: Dialect) -> tuple[str, str]:
    """The text with one character between its columns, and that character."""
    if dialect.separator != BLANKS:
        return text, dialect.separator
    text = _UNITS_ROW.sub(lambda row: re.sub(r"(?<=[])]) +(?=\S)", _GAP, row[0]), text, count=1)
    return BETWEEN_COLUMNS.sub(_GAP, DAY_AND_CLOCK.sub(r"\1T", text) if dialect.joins_day_and_clock else text), _GAP


def _cells(
    path: Path, body: bytes, separator: str, width: int, first: int, whole_rows: bool
) -> tuple[list[pa.Array], np.ndarray]:
    """The columns of `body` as text, and the row numbers, counted from `first`."""
    names = [str(number) for number in range(width)]
    ragged: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body or b"\n"),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 23),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        extra = [_fitted(path, first + index, line, separator, width) for index, line in ragged.items()]
    except (pa.ArrowInvalid, csv.Error):
        raise file_error(path, "has a row without end. Look for a quotation mark that is not closed.") from None
    if whole_rows and (short := [first + index for index, line in ragged.items() if line.strip()]):
        raise InputError(f"row {short[0]} of {path.name} does not have the {width} cells of its header")
    count = table.num_rows + len(ragged)
    columns = [column.combine_chunks() for column in table.columns]
    if ragged:
        indices = np.fromiter(ragged, int)
        order = np.argsort(np.concatenate([np.delete(np.arange(count), indices), indices]))
        added = [pa.array(cells, pa.string()) for cells in zip(*extra, strict=True)]
        columns = [pa.concat_arrays(parts).take(order) for parts in zip(columns, added, strict=True)]
    if count < body.count(b"\n") + (not body.endswith(b"\n")) and body.count(b'"') % 2:
        raise file_error(path, f"ends in row {first + count - 1} or above: a quotation mark is not closed. Remove it.")
    return columns, first + np.arange(count)


def _fitted(path: Path, row: int, line: str, separator: str, width: int) -> list[str]:
    """The cells of a row that has fewer or more of them than the header."""
    if line.lstrip().startswith(("# ", "```")):
        return [""] * width
    cells = next(csv.reader([line.replace("\0", "")], delimiter=separator, skipinitialspace=True), [])
    # Blanks do not show which cell of a short row is the missing one.
    if any(cell.strip() for cell in cells[width:]) or (separator == _GAP and count_numbers(cells)):
        hint = {
            ",": " With decimal commas, separate the columns by semicolons; put text with a comma in quotes.",
            _GAP: " Where blanks separate the columns, no cell may be empty or hold a blank.",
        }.get(separator, "")
        raise file_error(path, f"is ragged: row {row} has {len(cells)} cells, and the header has {width}.{hint}")
    return (cells + [""] * width)[:width]
