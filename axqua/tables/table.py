"""A table as it stands in a file of any format."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from axqua.core.errors import Diagnostic
from axqua.core.text import listed, quoted
from axqua.tables.crs import OwnCrs
from axqua.tables.dialect import Dialect

PLAIN_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
NO_TEXT = pa.scalar(None, pa.string())


@dataclass(frozen=True)
class Formula:
    """A spreadsheet cell whose formula was saved without its value."""

    cell: str
    text: str


@dataclass(frozen=True, eq=False)
class Column:
    header: str  # with the unit of a units row in brackets
    text: pa.Array  # trimmed; null where the cell is empty or stored as a number
    stored: np.ndarray | None = None  # NaN where the cell is not stored as a number
    letter: str = ""  # in a spreadsheet
    unsaved: Mapping[int, Formula] = field(default_factory=dict)  # by row number

    @cached_property
    def filled(self) -> np.ndarray:
        has_text = mask(self.text.is_valid())
        return has_text if self.stored is None else has_text | ~np.isnan(self.stored)

    def as_text(self) -> pa.Array:
        """Every cell as text, with whole numbers written as such."""
        if self.stored is None:
            return self.text
        whole = (np.abs(self.stored) < 2**53) & (self.stored == np.rint(self.stored))
        integers = pa.array(np.where(whole, self.stored, 0).astype(np.int64), mask=~whole)
        others = pa.array(self.stored, mask=whole | np.isnan(self.stored))
        return pc.coalesce(self.text, integers.cast(pa.string()), others.cast(pa.string()))

    def as_floats(self) -> np.ndarray:
        """For a file that a program wrote: each cell's exact value, and NaN for all but a plain number."""
        plain = pc.if_else(pc.match_substring_regex(self.text, PLAIN_NUMBER), self.text, NO_TEXT)
        return plain.cast(pa.float64()).to_numpy(zero_copy_only=False)

    def cell(self, index: int) -> str:
        if self.stored is not None and not np.isnan(self.stored[index]):
            return f"{self.stored[index]:.12g}"
        return self.text[int(index)].as_py() or ""

    def first_cells(self, count: int = 1) -> list[str]:
        """Of those that are not empty."""
        return [self.cell(index) for index in np.flatnonzero(self.filled)[:count]]

    @cached_property
    def distinct(self) -> pa.Array:
        """Its different cells, in the order of the rows and without the empty one."""
        return self.as_text().unique().drop_null()

    def kinds(self) -> list[str]:
        return self.distinct.to_pylist()

    def among(self, cells: Sequence[str]) -> np.ndarray:
        """Which rows hold one of these cells. "" is the empty one."""
        return mask(pc.is_in(self.as_text().fill_null(""), pa.array(cells, pa.string())))

    def where(self, keep: np.ndarray) -> "Column":
        return replace(self, text=self.text.filter(keep), stored=None if self.stored is None else self.stored[keep])


@dataclass(frozen=True, eq=False)
class Geometry:
    """The positions of a layer's features, in the case's CRS."""

    x: np.ndarray
    y: np.ndarray
    z: np.ndarray
    crs: OwnCrs
    lines: np.ndarray | None = None  # the vertices (k, 2) of each feature that is a line, whose middle x and y are

    @property
    def has_heights(self) -> bool:
        return bool(np.nan_to_num(self.z).any())

    def where(self, keep: np.ndarray) -> "Geometry":
        lines = None if self.lines is None else self.lines[keep]
        return replace(self, x=self.x[keep], y=self.y[keep], z=self.z[keep], lines=lines)


@dataclass(frozen=True, eq=False)
class Table:
    name: str  # the file, with its sheet or layer
    columns: tuple[Column, ...]
    rows: np.ndarray  # the number of each row, as a spreadsheet program shows it
    dialect: Dialect = field(default_factory=Dialect)  # by which it was cut, if it is a text or a sheet
    preamble: tuple[str, ...] = ()  # the lines above the header
    row_word: str = "row"
    is_layer: bool = False
    geometry: Geometry | None = None
    missing: tuple[str, ...] = ()  # the marks for "no value" that its format states
    timezone: str = ""  # that its format states
    sheet: str = ""
    other_sheets: tuple[str, ...] = ()  # of its workbook, which are passed over
    remarks: tuple[str, ...] = ()  # the sentences on those sheets

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def has_header(self) -> bool:
        return bool(self.dialect.header_rows)

    @cached_property
    def has_commas(self) -> bool:
        return any(pc.any(pc.match_substring(column.text, ",")).as_py() for column in self.columns)

    def where(self, keep: np.ndarray) -> "Table":
        """The rows that `keep` marks."""
        if keep.all():
            return self
        columns = tuple(column.where(keep) for column in self.columns)
        geometry = self.geometry
        return replace(self, columns=columns, rows=self.rows[keep], geometry=geometry and geometry.where(keep))

    def without_empty_rows(self) -> "Table":
        return self.where(np.logical_or.reduce([column.filled for column in self.columns]))

    @cached_property
    def numbered(self) -> dict[int, Column]:
        """The columns by their numbers from 1."""
        return dict(enumerate(self.columns, 1))

    def key_of(self, number: int) -> str | int:
        """What the case file calls a column: its header, or its number where that is not clear."""
        header = self.columns[number - 1].header
        is_unique = sum(column.header == header for column in self.columns) == 1
        return header if self.has_header and header and is_unique else number

    def cells(self, index: int) -> list[str]:
        """Of one row, without the empty ones."""
        return [cell for column in self.columns if (cell := column.cell(index))]

    def headers(self) -> str:
        """For a message."""
        return listed([*dict.fromkeys(quoted(one.header) for one in self.columns if one.header)], 20) or "(none)"

    def refusal(
        self,
        code: str,
        column: Column,
        at: np.ndarray,
        verdict: str,
        advice: str,
        keys: Mapping[str, Any] | None = None,
    ) -> Diagnostic:
        """The problem with the cells of `column` at these indices. The `verdict` goes on after the first's text."""
        found = f"column {quoted(column.header)} holds {quoted(column.cell(at[0]))}, {verdict}"
        return Diagnostic(code, found, advice, self.name, tuple(self.rows[at].tolist()), "", self.row_word, keys or {})


def mask(flags: pa.Array) -> np.ndarray:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


def trimmed(text: pa.Array) -> pa.Array:
    text = pc.utf8_trim(text, " \t\r\n\0\xa0\u200b\u202f\ufeff")
    return pc.if_else(pc.equal(text, ""), NO_TEXT, text)


def count_numbers(cells: Iterable[str]) -> int:
    return sum(bool(re.fullmatch(r"[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?", cell.strip(' "'))) for cell in cells)


def count_values(cells: Iterable[str]) -> int:
    """Of numbers, dates and times."""
    return sum(bool(re.fullmatch(r"[+-]?[.,]?\d[-+\d.,:/eETZ ]*( [AP]M)?", cell.strip(' "'))) for cell in cells)
