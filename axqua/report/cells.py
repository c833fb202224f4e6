"""Cells of tables that read as rounded text on the page, and stay numbers in the workbook."""

import math
from collections.abc import Sequence
from typing import Self

from axqua.core.text import UNKNOWN, number, percent
from axqua.results.result import Verdict

Rows = list[list[str]]  # a table, with its headers first
TIME_UNITS = {"days": 86400, "h": 3600, "min": 60, "s": 1}
HECTARE = 10_000  # m2
_SMALL = 1e-4  # below this, a number is written with an exponent


class Shown(str):
    """The text of one number, or of a range of two."""

    values: tuple[float, ...]
    unit: str  # of the values, where the text has one; a share from 0 to 1 has "%"

    def __new__(cls, text: str, *values: float | None, unit: str = "") -> Self:
        cell = super().__new__(cls, text)
        cell.unit = unit
        cell.values = tuple(value for value in values if value is not None and math.isfinite(value))
        return cell


class Judged(str):
    """The words of a verdict. Their `level` says how they are coloured."""

    level: Verdict

    def __new__(cls, text: str, level: Verdict) -> Self:
        cell = super().__new__(cls, text)
        cell.level = level
        return cell


def rounded(value: float, digits: int) -> float:
    """The value to so many significant digits, also before the decimal point."""
    return float(f"{value:.{digits}g}")


def shown(value: float | None, resolution: float | None = None, digits: int = 3) -> Shown:
    return Shown(number(value, resolution, digits), value)


def measure(value: float, unit: str) -> Shown:
    """The value to two digits, with its unit."""
    return Shown(f"{number(rounded(value, 2), digits=2)} {unit}", value, unit=unit)


def amount(value: float | None, unit: float = 1.0) -> Shown:
    """An area or a volume to three digits, as a multiple of this `unit`."""
    return shown(None) if value is None else Shown(f"{rounded(value / unit, 3):z,.12g}", value / unit)


def fixed(value: float | None, decimals: int, sign: str = "") -> Shown:
    """The value to so many decimals. With the `sign` "+", a positive value has one too."""
    return shown(None) if value is None else Shown(f"{value:{sign}z.{decimals}f}", value)


def beside(value: float | None, size: float | None) -> Shown:
    """The value with the decimals that show `size` to two digits, so that a bias reads well beside its RMSE."""
    if not size or size < _SMALL:
        return shown(value, digits=2)
    return fixed(value, max(0, 1 - math.floor(math.log10(rounded(size, 2)))))


def share(value: float | None) -> Shown:
    """A share from 0 to 1 in per cent. Only the whole is shown as 100 %."""
    nearly_all = value is not None and 0.995 <= value < 1
    return Shown(f"{math.floor(1000 * (value or 0)) / 10} %" if nearly_all else percent(value), value, unit="%")


def count(value: int) -> Shown:
    return Shown(str(value), value)


def span(low: Shown, high: Shown) -> Shown:
    return Shown(f"{low} to {high}", *low.values, *high.values)


def stated(value: float | None) -> Shown:
    """A number of the user's, with the digits that they gave it."""
    return shown(None) if value is None else Shown(f"{value:.7g}", value)


def chainages(kilometres: Sequence[float | None]) -> list[Shown]:
    """Kilometres to ten metres, or to the metre where all lie within one kilometre."""
    known = [km for km in kilometres if km is not None] or [0]
    return [fixed(km, 2 if max(known) - min(known) > 1 else 3) for km in kilometres]


def duration(seconds: float | None) -> Shown:
    """A time in the largest unit of which it has at least two. Its number stays in seconds."""
    if seconds is None:
        return shown(None)
    unit = next((name for name, length in TIME_UNITS.items() if abs(seconds) >= 2 * length), "s")
    return Shown(f"{round(seconds / TIME_UNITS[unit], 1):zg} {unit}", seconds, unit="s")


def discharge_text(flow: float) -> str:
    return f"{rounded(flow, 3):g}"


def filled(rows: Rows, *optional: str) -> Rows:
    """The table without those of its `optional` columns in which no cell says anything."""
    kept = [column for column in zip(*rows, strict=True) if column[0] not in optional or {*column[1:]} - {"", UNKNOWN}]
    return [list(row) for row in zip(*kept, strict=True)]
