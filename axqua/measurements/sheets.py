"""Which sheets of a workbook are read."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from axqua.core.errors import Diagnostic, InputError, file_error
from axqua.core.quantities import QUANTITIES
from axqua.core.text import listed
from axqua.core.vocabulary import words
from axqua.measurements.fields import X, Y
from axqua.tables.sniffing import Recognise
from axqua.tables.table import Table, count_values

_NOTES_WITHIN = 100  # rows


def with_data(path: Path, sheets: list[Table], recognise: Recognise, needs: Sequence[Collection[str]]) -> list[Table]:
    """The sheets that have a field of each of the `needs`; else those with two known headers; else the likeliest.

    Each knows which sheets are passed over, and the notes on those.
    """
    if not sheets:
        raise file_error(path, "has only empty sheets.")
    known = {table: {recognise(column.header) for column in table.columns} - {None} for table in sheets}
    filled = [table for table in sheets if len(known[table]) >= 2 and len(table)]
    fitting = [table for table in filled if all(known[table].intersection(group) for group in needs)]
    kept = fitting or filled or [max(sheets, key=lambda table: len(known[table]))]
    others = [table for table in sheets if table not in kept]
    names = tuple(table.sheet for table in others)
    remarks = tuple(line for table in others for line in _sentences(table))
    return [replace(table, other_sheets=names, remarks=remarks) for table in kept]


def only(path: Path, tables: list[Table], remedy: str = "Choose one with `sheet`.") -> Table:
    if len(tables) > 1:
        names = listed([repr(table.sheet) for table in tables], 30)
        raise file_error(path, f"has data in the sheets {names}. {remedy}", "sheet")
    return tables[0]


def require_measured(path: Path, tables: Sequence[Table]) -> None:
    """Refuse a sheet, among several, that is called like a model's results."""
    names = _names(tables)
    beside_measured = any(map(_is_measured, names))
    modelled = [table.sheet for table in tables if _is_modelled(table.sheet, beside_measured)]
    if modelled and len(names) > 1:
        raise _refusal(path, tables, f"and {listed([*map(repr, modelled)])} seems to hold a model's results")


def require_apart(path: Path, tables: Sequence[Table], frames: Sequence[pd.DataFrame | None]) -> None:
    """Sheets that give one quantity at the same points are two surveys, or a survey and a model."""
    for name in QUANTITIES if len(tables) > 1 else ():
        parts = [frame[frame[name].notna()] for frame in frames if frame is not None and name in frame]
        if parts and pd.concat(part[[X, Y]].round(2).drop_duplicates() for part in parts).duplicated().any():
            raise _refusal(path, tables, f"which give {name} at the same points")


def _sentences(table: Table) -> list[str]:
    """The lines of a sheet that holds notes, and no table of numbers."""
    rows = [table.cells(index) for index in range(min(len(table), _NOTES_WITHIN))]
    if any(count_values(cells) >= 2 for cells in rows):
        return []
    headers = [column.header for column in table.columns if table.has_header and column.header]
    return [*table.preamble, *map(" ".join, (headers, *rows))]


def _names(tables: Sequence[Table]) -> list[str]:
    return [*(table.sheet for table in tables), *tables[0].other_sheets]


def _is_measured(name: str) -> bool:
    return words("mixtures.measured").occur_in(name)


def _is_modelled(name: str, beside_measured: bool) -> bool:
    are_results = beside_measured and words("mixtures.results").occur_in(name) and not _is_measured(name)
    return are_results or words("mixtures.modelled").occur_in(name)


def _refusal(path: Path, tables: Sequence[Table], cause: str) -> InputError:
    """Only a sheet that alone is called like a measurement is suggested."""
    names = _names(tables)
    measured = [name for name in names if _is_measured(name) and not _is_modelled(name, False)]
    found = f"it has the sheets {listed([*map(repr, names)], 30)}, {cause}."
    keys = {"sheet": measured[0]} if len(measured) == 1 else {}
    return InputError(Diagnostic("sheet", found, "Choose the measured one with `sheet`.", str(path), keys=keys))
