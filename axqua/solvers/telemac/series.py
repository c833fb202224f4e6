"""The liquid boundaries file and the stage-discharge curves file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from axqua.core.errors import InputError
from axqua.solvers.telemac.clock import NO_DATE, date_of, origin_of
from axqua.solvers.telemac.steering import NUMBER, Steering, to_number
from axqua.solvers.telemac.texts import ON_DISK, Texts

FOREVER = 1e12  # s
_STEP = 1e-4  # s that a sudden change is given; TELEMAC itself takes times within 1e-3 s for the same


@dataclass(frozen=True, eq=False)
class BoundarySeries:
    """Boundary values over the model's clock, by column name such as Q(1) or SL(2)."""

    times: np.ndarray
    columns: Mapping[str, np.ndarray]
    as_written: str = ""  # the text that it was read from, if TELEMAC reads the same values there

    def at(self, name: str, time: float) -> float:
        return float(np.interp(time, self.times, self.columns[name]))

    def at_times(self, times: np.ndarray) -> "BoundarySeries":
        """Beyond its own times, each column holds its first or last value."""
        return BoundarySeries(times, {name: np.interp(times, self.times, own) for name, own in self.columns.items()})

    def between(self, start: float, end: float) -> "BoundarySeries":
        return self.at_times(np.array([start, *self.times[(self.times > start) & (self.times < end)], end]))

    def constant_from(self, start: float, end: float) -> float | None:
        """When the last ramp is over, or None if a value rises and falls. Tracers do not count."""
        part = self.between(start, end)
        changes = [np.diff(values) for name, values in part.columns.items() if not name.startswith("TR")]
        if any(change.min() < 0 < change.max() for change in changes):
            return None
        return float(max((part.times[1:][change != 0].max(initial=start) for change in changes), default=start))

    def held(self, start: float, end: float) -> "BoundarySeries":
        """The values at `end` hold from then on, since TELEMAC stops at a time beyond the last row."""
        part = self.between(min(start, *self.times[self.times > -FOREVER][:1]), end)
        return part.at_times(np.append(part.times, FOREVER))

    def frozen(self, time: float) -> "BoundarySeries":
        """The values at `time`, at all times."""
        return BoundarySeries(np.array([-FOREVER, FOREVER]), self.at_times(np.full(2, time)).columns)

    def joined(self, name: str, times: np.ndarray, values: np.ndarray) -> "BoundarySeries":
        """With a column that has times of its own."""
        both = np.union1d(self.times, times)
        return self.at_times(both).with_column(name, np.interp(both, times, values))

    def with_column(self, name: str, values: np.ndarray) -> "BoundarySeries":
        return BoundarySeries(self.times, {**self.columns, name: values})

    def text(self) -> str:
        if self.as_written:
            return "\n".join([*self.as_written.splitlines(), ""])
        units = [{"Q(": "m3/s", "SL": "m", "VI": "m/s"}.get(name[:2], "-") for name in self.columns]
        rows = np.column_stack([self.times, *self.columns.values()]).tolist()
        lines = [["T", *self.columns], ["s", *units], *(list(map(repr, row)) for row in rows)]
        return "".join(f"{' '.join(words)}\n" for words in lines)


def read_series(path: Path, steering: Steering, texts: Texts = ON_DISK) -> BoundarySeries:
    """Of the liquid boundaries file or the sources file. A time that stands twice makes a step, as in TELEMAC."""
    lines = texts.numbered_words(path)
    table = [(line, words) for line, words in lines if not words[0].startswith("#")]
    # TELEMAC skips the line of units whatever it holds, so it would lose the first row of a file without one.
    lacks_units = len(table) > 1 and re.match(r"[-+.\d]", table[1][1][0])
    body = table[1:] if lacks_units else table[2:]
    if len(body) < 2 or table[0][1][0] != "T":
        raise InputError(f"{path} needs a header such as `T Q(1) SL(2)`, a line of units and at least two rows.")
    names = re.findall(r"\S+\([\d ]+\)|\S+", " ".join(table[0][1][1:]))  # TR(1,2) was split at its comma
    rows = np.array([_row(path, line, words, len(names) + 1) for line, words in body])
    if (backwards := np.flatnonzero(np.diff(rows[:, 0]) < 0)).size:
        raise InputError(f"{path}, line {body[backwards[0] + 1][0]}: the time is earlier than in the row above.")
    offset = next((_offset(path, words, steering) for _, words in lines if words[0] == "#REFDATE"), 0.0)
    repeats = np.arange(len(rows)) - np.searchsorted(rows[:, 0], rows[:, 0])
    columns = {name.replace(" ", ","): rows[:, k] for k, name in enumerate(names, 1)}
    return BoundarySeries(rows[:, 0] + offset + _STEP * repeats, columns, "" if lacks_units else texts.text(path))


def _row(path: Path, line: int, words: list[str], count: int) -> list[float]:
    try:
        row = [to_number(word) for word in words[:count]]
        # More numbers than columns are most often decimal commas, which TELEMAC would read as separators.
        if len(row) == count and np.isfinite(row).all() and not re.match(r"\d", "".join(words[count:])):
            return row
    except ValueError:
        pass
    raise InputError(f"{path}, line {line}: {count} numbers with decimal points are needed, found {' '.join(words)!r}.")


def _offset(path: Path, words: list[str], steering: Steering) -> float:
    """Seconds from the model's origin of time to the file's."""
    try:
        own = date_of(re.findall(r"\d+", " ".join(words)))
    except (TypeError, ValueError):
        raise InputError(f"{path}: #REFDATE needs a date such as 2024-05-31 12:00:00.") from None
    return (own - (origin_of(steering) or NO_DATE)).total_seconds()


def read_curves(path: Path, texts: Texts = ON_DISK) -> dict[int, np.ndarray]:
    """The rows of discharge and level of each stage-discharge curve, by boundary number."""
    curves: dict[int, list[tuple[float, float]]] = {}
    current: list[tuple[float, float]] = []
    column = 0
    for _, words in texts.numbered_words(path):
        if header := re.match(r"([QZ])\((\d+)\)", words[0]):
            column, current = "QZ".index(header[1]), curves.setdefault(int(header[2]), [])
        elif len(words) >= 2 and all(re.fullmatch(NUMBER, word) for word in words[:2]):
            current.append((to_number(words[column]), to_number(words[1 - column])))
    return {number: np.array(rows) for number, rows in curves.items() if rows}


def curves_text(curves: Mapping[int, np.ndarray]) -> str:
    """A comment ends each curve."""
    blocks = (
        [f"Q({number}) Z({number})", "m3/s m", *(f"{flow!r} {level!r}" for flow, level in rows.tolist()), "#"]
        for number, rows in curves.items()
    )
    return "".join(f"{line}\n" for block in blocks for line in block)
