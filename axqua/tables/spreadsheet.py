"""Workbooks: xlsx, and also xls and ods."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from axqua.core.errors import file_error
from axqua.core.text import listed, quoted
from axqua.tables.dialect import Dialect
from axqua.tables.formulas import Flaws, column_letter, find_flaws
from axqua.tables.limits import require_file, require_unpacked_size
from axqua.tables.table import Column, Table, trimmed

WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}


@dataclass(frozen=True, eq=False)
class Sheet:
    name: str
    place: str  # the file and the sheet, for messages
    grid: list[list[Any]]  # the cells by row, from A1 on
    flaws: Flaws

    def rows(self, count: int) -> list[list[str]]:
        """The first ones, as text."""
        return [[str(cell) for cell in cells] for cells in self.grid[:count]]

    def cut(self, dialect: Dialect) -> Table:
        start = dialect.first_row - 1
        above = start + dialect.header_rows
        top = self.rows(above + 1)
        columns = []
        for index, header in enumerate(dialect.headers(top[start:])):
            unsaved = {row: formula for row, formula in self.flaws.unsaved.get(index, {}).items() if row > above}
            text, stored = _cells([cells[index] for cells in self.grid[above:]])
            columns.append(Column(header, text, stored, column_letter(index), unsaved))
        numbers = np.arange(above, len(self.grid)) + 1
        preamble = tuple("\t".join(filter(None, cells)) for cells in top[:start])
        return Table(self.place, tuple(columns), numbers, dialect, preamble, sheet=self.name).without_empty_rows()


def read_sheets(path: Path, wanted: Sequence[str] = ()) -> list[Sheet]:
    """The sheets that are not empty: the visible ones, or those `wanted`, in any letter case."""
    sheets = []
    with _opened(path) as book:
        for name, flaws in find_flaws(path, _chosen(path, book, wanted)).items():
            grid = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for (row, column), text in flaws.overrides.items():
                if row <= len(grid) and column < len(grid[0]):
                    grid[row - 1][column] = text
            sheets.append(Sheet(name, f"{path}, sheet {name}", grid, flaws))
    return [sheet for sheet in sheets if sheet.grid]


def sheet_names(path: Path) -> list[str]:
    with _opened(path) as book:
        return book.sheet_names


@contextmanager
def _opened(path: Path) -> Iterator[CalamineWorkbook]:
    require_file(path)
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                require_unpacked_size(path, archive)
        with CalamineWorkbook.from_path(path) as book:
            yield book
    except (CalamineError, zipfile.BadZipFile, zlib.error, ParseError, OSError) as error:
        raise file_error(
            path, f"cannot be read as a workbook ({error}). Save it again as .xlsx, without a password."
        ) from None


def _chosen(path: Path, book: CalamineWorkbook, wanted: Sequence[str]) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if not wanted:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    names = [sheet.name for sheet in sheets if sheet.name.strip().lower() in map(str.lower, wanted)]
    if not names:
        found = listed([quoted(sheet.name) for sheet in sheets], 30)
        raise file_error(path, f"has no sheet {' or '.join(map(quoted, wanted))}. It has {found}.")
    return names


def _cells(cells: list[Any]) -> tuple[pa.Array, np.ndarray]:
    """A column's text and its numbers. A date or a truth value is text, so that it is never taken for a number."""
    numeric = (float, int)
    if set(map(type, cells)).issubset(numeric):
        return pa.nulls(len(cells), pa.string()), np.array(cells, float)
    text = pa.array([None if type(cell) in numeric else str(cell) for cell in cells], pa.string())
    return trimmed(text), np.array([cell if type(cell) in numeric else np.nan for cell in cells], float)
