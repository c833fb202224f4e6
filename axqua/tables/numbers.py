"""From a column's cells to numbers: decimal commas, grouped digits, typed units and the marks for "missing"."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from axqua.core.errors import Diagnostic, InputError
from axqua.core.vocabulary import entry
from axqua.tables import units
from axqua.tables.table import NO_TEXT, Column, Table, mask

MISSING_NUMBERS = (-999, -9999)

_PLAIN = r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?"
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}(?:([ '’.,])\d{3})(?:\2\d{3})*)((?!\2)[.,]\d+)?")
_OTHER = {".": ",", ",": "."}
_MOST_MARKS = 4  # different words in a column of numbers that may all mean "no value"
_PART = r"(\d+(?:[.,]\d+)?)"
_DEGREES = re.compile(rf"([-nsew]?) ?{_PART}(?:[°o:d ] *(?:{_PART}(?:['′:m ] *(?:{_PART}[\"′'s]*)?)?)?)? ?([nsew]?)")


@dataclass(frozen=True, eq=False)
class Numbers:
    values: np.ndarray  # in SI; NaN where the cell is missing or refused
    unreadable: np.ndarray
    ambiguous: np.ndarray  # such as 1,234, where the file does not show what the mark means

    def problems(self, table: Table, column: Column, among: np.ndarray | bool = True) -> list[Diagnostic]:
        """A problem for each kind of refused cell `among` these rows."""
        problems = []
        if len(at := np.flatnonzero(self.unreadable & among)):
            words = column.text.take(at).drop_null().unique()[: _MOST_MARKS + 1].to_pylist()
            are_marks = 0 < len(words) <= _MOST_MARKS and not re.search(r"\d", "".join(words))
            keys = {"missing": words} if are_marks and not np.isnan(self.values).all() else None
            advice = "Correct it, empty the cell, or list it under `missing`."
            problems.append(table.refusal("number", column, at, "which is no number.", advice, keys))
        if len(at := np.flatnonzero(self.ambiguous & among)):
            verdict = "whose mark may be a decimal one or one for thousands."
            problems.append(table.refusal("number", column, at, verdict, "Use one kind of decimal mark only."))
        return problems


def read_numbers(
    table: Table,
    column: Column,
    dimension: str = units.NONE,
    factor: float = 1.0,
    largest: float = np.inf,
    missing: Sequence[str | float] = MISSING_NUMBERS,
) -> Numbers:
    """The column in SI, given the `factor` of its header's unit.

    `missing` has the numbers, and further words, that mean "no value". A mark that would make a number larger than
    `largest` is no mark for thousands.
    """
    factors = np.full(len(table), factor)
    unreadable, ambiguous = np.zeros((2, len(table)), bool)
    codes = [code for mark in missing if (code := as_number(mark)) is not None]
    words = [str(mark).lower() for mark in missing if as_number(mark) is None]
    cells = column.text
    if words:
        cells = pc.if_else(pc.is_in(pc.utf8_lower(cells), pa.array(words)), NO_TEXT, cells)
    values = None if table.has_commas else _cast(cells)
    if values is None:
        text, unreadable = _tidied(cells, dimension, factors)
        values = np.array(pc.replace_substring(text, ",", ".").cast(pa.float64()))
        for mark in _OTHER:
            doubtful = mask(pc.match_substring_regex(text, rf"^[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$"))
            doubtful &= np.abs(values) * factors * 1000 <= largest
            if doubtful.any() and not _is_decimal(mark, text, table):
                if _groups_digits(mark, table):
                    values[doubtful] = np.rint(values[doubtful] * 1000)
                else:
                    ambiguous |= doubtful
    if column.stored is not None:
        values = np.where(np.isnan(column.stored), values, column.stored)
    unreadable |= np.isinf(values)
    is_void = np.isin(values, codes) | unreadable | ambiguous
    return Numbers(np.where(is_void, np.nan, _scaled(values, factors)), unreadable, ambiguous)


def as_number(mark: str | float) -> float | None:
    return float(str(mark).replace(",", ".")) if re.fullmatch(_PLAIN, str(mark)) else None


def read_complete(table: Table, column: Column, dimension: str = units.NONE, factor: float = 1.0) -> np.ndarray:
    """As `read_numbers`, for a column in which any refused cell ends the reading."""
    numbers = read_numbers(table, column, dimension, factor)
    problems = numbers.problems(table, column)
    if column.unsaved:
        problems.append(unsaved_problem(table, [formula.cell for formula in column.unsaved.values()]))
    if problems:
        raise InputError(*problems)
    return numbers.values


def unsaved_problem(table: Table, cells: list[str]) -> Diagnostic:
    more = f" and {len(cells) - 1} more cells" if len(cells) > 1 else ""
    advice = "Open the workbook in Excel or LibreOffice, recalculate and save it, or type the number."
    return Diagnostic(
        "formula", "the formula's value was never saved.", advice, table.name, key=f"cell {cells[0]}{more}"
    )


def _scaled(values: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Dividing by 100 makes 35 cm exactly 0.35 m, which multiplying by 0.01 does not."""
    divisors = np.rint(1 / factors)
    with np.errstate(over="ignore"):
        return np.where(np.abs(divisors * factors - 1) < 1e-12, values / np.maximum(divisors, 1), values * factors)


def _cast(text: pa.Array) -> np.ndarray | None:
    try:
        return np.array(text.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def _tidied(text: pa.Array, dimension: str, factors: np.ndarray) -> tuple[pa.Array, np.ndarray]:
    """Each cell as a plain number or null, and which are unreadable. A typed unit goes into `factors`."""
    odd = mask(pc.invert(pc.match_substring_regex(text, f"^{_PLAIN}$")))
    unreadable = np.zeros(len(text), bool)
    if not odd.any():
        return text, unreadable
    kinds = text.filter(odd).dictionary_encode()
    which = kinds.indices.to_numpy()
    numbers, own = zip(*(_tidy(cell, dimension) for cell in kinds.dictionary.to_pylist()), strict=True)
    tidy = pa.array(numbers, pa.string()).take(which)
    unreadable[odd] = mask(tidy.is_null())
    typed = np.array(own, float)[which]
    factors[odd] = np.where(np.isnan(typed), factors[odd], typed)
    return pc.replace_with_mask(text, pa.array(odd), pc.if_else(pc.equal(tidy, ""), NO_TEXT, tidy)), unreadable


def _tidy(cell: str, dimension: str) -> tuple[str | None, float | None]:
    """A plain number, "" if missing or None if unreadable; and the factor of a unit behind it."""
    text = re.sub("[−–—]", "-", unicodedata.normalize("NFKC", cell)).lower()
    text = re.sub(r"^([-\d.,]+)['′]$", r"\1 ft", text).strip("\"' ")
    if not text or text in entry("structure.missing"):
        return "", None
    if dimension == units.ANGLE and (angle := _DEGREES.fullmatch(text)):
        degrees, minutes, seconds = (float((part or "0").replace(",", ".")) for part in angle.groups()[1:4])
        sign = "-" if {angle[1], angle[5]} & set("-sw") else ""
        return (f"{sign}{degrees + minutes / 60 + seconds / 3600:.10f}" if max(minutes, seconds) < 60 else None), None
    match = re.fullmatch(r"([+-]?[0-9.,][0-9.,'’ ]*?(?:e[+-]?[0-9]+)?) *([a-z%].*)?", text)
    if not match or (match[2] and not units.factor(match[2], dimension)):
        return None, None
    number = match[1]
    factor = units.factor(match[2], dimension) if match[2] else None
    if re.fullmatch(_PLAIN, number):
        return number, factor
    if grouped := _GROUPED.fullmatch(number):
        return f"{grouped[1].replace(grouped[2], '')}{grouped[3] or ''}", factor
    return None, None


def _shows(text: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(text, f"^[+-]?({pattern})$")).as_py())


def _decimal_marks(*texts: pa.Array) -> set[str]:
    """The marks that some cell can only use as a decimal one."""
    patterns = {m: rf"(0?|\d{{4,}}|\d+([{o} ']\d{{3}})+)[{m}]\d+|\d+[{m}](\d\d?|\d{{4,}})" for m, o in _OTHER.items()}
    return {mark for mark, pattern in patterns.items() if any(_shows(text, pattern) for text in texts)}


def _is_decimal(mark: str, text: pa.Array, table: Table) -> bool:
    if mark == "." and not table.has_commas:
        return True
    marks = _decimal_marks(text) or _decimal_marks(*(column.text for column in table.columns))
    return mark in marks if marks else mark == "." or table.dialect.separator == ";"


def _groups_digits(mark: str, table: Table) -> bool:
    pattern = rf"\d{{1,3}}([{mark}]\d{{3}})+([{mark}]\d{{3}}|[{_OTHER[mark]}]\d+)"
    return any(_shows(column.text, pattern) for column in table.columns)
