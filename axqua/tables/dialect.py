"""How a text or a sheet is cut into a table. `sniffing.py` finds that out, and the readers of the formats obey it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

BLANKS = " "  # as a separator, it means any number of them


@dataclass(frozen=True)
class Dialect:
    first_row: int = 1  # of the table, below its titles and settings
    header_rows: int = 1  # how many of its rows are the header. The first of them has the names.
    has_units: bool = False  # whether the last of them has the units
    separator: str = ""  # of a text
    joins_day_and_clock: bool = False  # whether the blank within "2024-06-01 13:30" separates no columns

    def headers(self, rows: Sequence[Sequence[str]]) -> list[str]:
        """Of a table that begins with these rows. A unit is put in brackets behind its name."""
        if not self.header_rows:
            return [f"column {number + 1}" for number in range(len(rows[0]))]
        names = [header_in(cell) for cell in rows[0]]
        units = [cell.strip(' "()[]') for cell in rows[self.header_rows - 1]] if self.has_units else []
        pairs = zip(names, units + [""] * len(names), strict=False)
        return [f"{name} [{unit}]" if unit else name for name, unit in pairs]


def header_in(cell: str) -> str:
    """Without quotes, line breaks and the mark of a comment."""
    return re.sub(r"^(#|//)\s*(?=[A-Za-z])", "", " ".join(cell.strip(' "\ufeff').split()))
