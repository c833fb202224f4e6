"""The rating curve: the water level at the outflow for a discharge."""

from dataclasses import dataclass

import numpy as np

from axqua.case.sources import TableFile
from axqua.core.errors import InputError
from axqua.core.quantities import DISCHARGE, LEVEL
from axqua.core.text import listed
from axqua.core.vocabulary import words
from axqua.measurements.columns import columns_named
from axqua.measurements.fields import KINDS
from axqua.measurements.filling import stated_layout
from axqua.measurements.headers import Meaning, stem
from axqua.measurements.layout import Purpose
from axqua.measurements.reading_log import ReadingLog
from axqua.measurements.table_file import open_table, pairs_of, read_table
from axqua.tables import units
from axqua.tables.table import Table

_FIELDS = DISCHARGE, LEVEL
_HIGHEST_RISE = 100.0  # m between the ends of a curve, which is more than any river rises
_SCATTER = 0.05  # m by which gaugings scatter; a step or a fall beyond that is a typing error
# The USGS heads the gauge height INDEP and the discharge DEP, and states their units only in a comment.
_OF_THE_USGS = {"columns": {"discharge": "DEP", "level": "INDEP"}, "units": {"discharge": "cfs", "level": "ft"}}


@dataclass(frozen=True, eq=False)
class Rating:
    """Linear between its points, and not extended beyond them."""

    name: str
    discharges: np.ndarray  # m3/s, rising
    levels: np.ndarray  # m
    columns: tuple[str, str]  # the headers of the two
    warnings: tuple[str, ...] = ()

    def __call__(self, discharge: float) -> float:
        low, high = self.discharges[[0, -1]]
        if not low * (1 - 1e-9) <= discharge <= high * (1 + 1e-9):
            raise InputError(
                f"A discharge of {discharge:g} m3/s is outside the rating curve {self.name}, which runs from {low:g} "
                f"to {high:g} m3/s. Extend the curve, or give the situation a `prescribed_elevation`."
            )
        return float(np.interp(discharge, self.discharges, self.levels))


def rating_purpose() -> Purpose:
    return Purpose(_FIELDS, _meaning, screens_rows=False, has_totals=False)


def read_rating(entry: TableFile) -> Rating:
    purpose = rating_purpose()
    table = open_table(entry, purpose)
    log = ReadingLog(table.name)
    if not entry.columns and {"INDEP", "DEP"} <= {column.header for column in table.columns}:
        found = "INDEP and DEP do not say what they are."
        advice = "Say which column is which, and in what unit."
        raise InputError(log.problem("columns", found, advice, keys=_OF_THE_USGS))
    unnamed, is_by_order = unnamed_columns(table, entry)
    readings = read_table(table, entry.model_copy(update={"columns": entry.columns | unnamed}), purpose, log)
    pairs = pairs_of(readings, _FIELDS, entry, log).sort_values(list(_FIELDS))
    rows, discharges, levels = (pairs[name].to_numpy() for name in pairs)
    headers = readings.cells[DISCHARGE].column.header, readings.cells[LEVEL].column.header
    rating = Rating(table.name, discharges, levels, headers, tuple(log.warnings))
    _require_possible(rating, rows, is_by_order, log)
    log.raise_problems()
    return rating


def _meaning(header: str) -> Meaning | None:
    """One word of the header tells, since a curve has only two things to name. Between two, its unit decides."""
    named = [field for field in _FIELDS if words(f"rating.{field}").occur_in(stem(header))]
    by_unit = [field for field in named if units.factor_in(header, KINDS[field].dimension)]
    return Meaning((by_unit or named)[0], units=tuple(units.stated_in(header))) if named else None


def unnamed_columns(table: Table, entry: TableFile) -> tuple[dict[str, str], bool]:
    """For `columns`, where a table has two and no name tells them: by their units, else with the discharge first.

    Also returns whether only their order tells them apart.
    """
    ignored = stated_layout(table, entry).ignored
    free = {n: column.header for n, column in table.numbered.items() if column.filled.any() and n not in ignored}
    if len(free) != len(_FIELDS):
        return {}, False
    for key, unit in entry.units.items():
        if not _meaning(key) and (number := columns_named(table, key, "units")[0]) in free:
            free[number] = f"{stem(free[number])} [{unit}]"
    names = free | {columns_named(table, name, "columns")[0]: key for key, name in entry.columns.items()}
    named = {number: meant.field for number, name in names.items() if (meant := _meaning(name))}
    lacking = [field for field in _FIELDS if field not in named.values()]
    rest = [number for number in free if number not in named]
    if len(rest) == len(_FIELDS):
        first, second = (free[number] for number in rest)
        if units.factor_in(first, units.HEIGHT) or units.factor_in(second, units.DISCHARGE):
            rest.reverse()
    is_by_order = not (named or any(map(units.stated_in, free.values())))
    return {field: str(number) for field, number in zip(lacking, rest, strict=False)}, is_by_order


def _require_possible(rating: Rating, rows: np.ndarray, is_by_order: bool, log: ReadingLog) -> None:
    """Where only their order tells the columns apart, the level must also rise less than the discharge."""
    discharge, level = rating.discharges, rating.levels
    rise = np.diff(level)
    is_same = np.diff(discharge) == 0
    is_possible = np.ptp(level) <= _HIGHEST_RISE and discharge.min() >= 0
    if not is_possible or (is_by_order and np.ptp(level) > np.ptp(discharge)):
        found = (
            f"levels of {level.min():g} to {level.max():g} m at discharges of {discharge.min():g} to "
            f"{discharge.max():g} m3/s {'are doubtful' if is_possible else 'cannot be'}."
        )
        advice = "Say which column is which, and in what unit, as in `columns: {discharge: 2, level: 1}` and "
        log.refuse("rating_curve", found, advice + "`units: {level: cm}`, or list a code under `missing`.")
    elif len(wrong := np.flatnonzero((rise < -_SCATTER) | (is_same & (rise > _SCATTER)))):
        both = [wrong[0], wrong[0] + 1]
        found = listed([f"{level[at]:g} m at {discharge[at]:g} m3/s" for at in both])
        advice = "A rating curve has one level for each discharge, and it rises with the discharge."
        log.refuse("rating_curve", f"{found}.", advice, rows[both])
