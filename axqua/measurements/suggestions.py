"""Which column a field may be. A suggestion only fills in the lines of a refusal, and is never acted on."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from axqua.core.quantities import DEPTH, LEVEL, QUANTITIES, SPEED, U, V, W
from axqua.core.vocabulary import entry, words
from axqua.measurements import fields
from axqua.measurements.fields import BELOW, DAY, TIME, X, Y, Z
from axqua.measurements.headers import stem
from axqua.measurements.layout import FieldLayout, TableLayout
from axqua.tables import units
from axqua.tables.table import Column, Table, count_numbers
from axqua.tables.times import has_clock, holds_dates

Keys = dict[str, str | int]  # of `columns`

_SAMPLE = 20  # cells
_UTM_EASTING = 6  # digits; a northing has one more
# What a short header, or one of two meanings, is read as, and what its author may have meant.
_MISTAKEN = {Z: (LEVEL, DEPTH), V: (SPEED,), W: (LEVEL,), DEPTH: (LEVEL,), BELOW: (DEPTH,)}


def suggest_layout(table: Table, layout: TableLayout, wanted: Sequence[str], by_name: bool = False) -> dict[str, Any]:
    """The key `columns` for those of the `wanted` fields that `layout` lacks, or nothing.

    A field that no header hints at gets the likeliest column of numbers, unless only names count (`by_name`).
    """
    lacking = [field for field in wanted if field not in layout.fields and field != TIME]
    taken = {one.column for one in layout.fields.values() if one.field in wanted or not _may_be_other(one, lacking)}
    if sum(map(layout.has, fields.COMPONENTS)) > 1:  # a lone `v` is the usual letter for a speed
        taken |= {layout.fields[name].column for name in fields.COMPONENTS if layout.has(name)}
    free = {number: column for number, column in table.numbered.items() if number not in taken | layout.ignored}
    found = _times(table, layout, free) if TIME in wanted else {}
    if lacking:
        measured = {n: one for n, one in free.items() if _holds_numbers(one) and table.key_of(n) not in found.values()}
        if table.has_header:
            found |= _by_header(table, measured, lacking, by_name)
        elif not by_name:
            found |= _by_order(table, measured, lacking)
    return {"columns": found} if found else {}


def hints_at(text: str, field: str) -> bool:
    return field in entry("hints") and words(f"hints.{field}").occur_in(text)


def _by_header(table: Table, free: dict[int, Column], lacking: Sequence[str], by_name: bool) -> Keys:
    found: Keys = {}

    def take(field: str, among: Sequence[int]) -> None:
        if best := _likeliest(field, {number: free[number] for number in among if _may_be(free[number], field)}):
            found["measured_depth" if field == BELOW else field] = table.key_of(best)
            del free[best]

    named = {field: [n for n, column in free.items() if hints_at(column.header, field)] for field in lacking}
    north_of = _components(free)
    free = {number: column for number, column in free.items() if number not in {*north_of, *north_of.values()}}
    for field in (field for field in lacking if field not in (U, V)):
        take(field, [number for number in named[field] if number in free])
    east = _likeliest(U, {number: table.numbered[number] for number in north_of})
    if east and {SPEED, U, V} & {*lacking} - found.keys():
        found |= {U: table.key_of(east), V: table.key_of(north_of[east])}
    for field in (field for field in lacking if not named[field] and field not in (BELOW, U, V) and not by_name):
        if field == LEVEL and table.geometry and table.geometry.has_heights:
            found[field] = Z
        elif not (field == SPEED and north_of):
            take(field, list(free))
    return found


def _may_be(column: Column, field: str) -> bool:
    """An error, a model's result or a sensor's own data is no measurement, and a component is not the speed."""
    name = stem(column.header)
    if field == SPEED and len(name) > 1 and _is_component(name):
        return False
    if field in (X, Y) and units.mentioned(column.header, units.SPEED):
        return False
    is_aside = words("hints.aside", "doubts.uncertainty", "mixtures.modelled", "flags.header").occur_in(name)
    has_unit = any(map(units.is_unit, units.split_header(column.header)[1]))
    has_other_unit = has_unit and not units.factor_in(column.header, fields.kind_of(field).dimension)
    return not (field in QUANTITIES and (is_aside or has_other_unit))


def _is_component(name: str) -> bool:
    """The v in `v_mean` is the velocity, and that in `vel_v` its direction."""
    rest = re.sub(r"(?i)^v(?![a-z])", "", name)
    return words("hints.component", f"hints.{U}", f"hints.{V}").occur_in(rest)


def _components(free: Mapping[int, Column]) -> dict[int, int]:
    """For each column of an eastward velocity, the one whose header differs only in saying north."""

    def by_rest(field: str) -> dict[str, int]:
        axis = words(f"hints.{field}")
        named = (n for n, one in free.items() if axis.occur_in(stem(one.header)) and _may_be(one, field))
        return {axis.removed_from(stem(free[number].header)): number for number in named}

    east, north = by_rest(U), by_rest(V)
    return {east[rest]: north[rest] for rest in east.keys() & north.keys() if _is_velocity(free[east[rest]])}


def _is_velocity(column: Column) -> bool:
    return hints_at(column.header, SPEED) or bool(units.mentioned(column.header, units.SPEED))


def _likeliest(field: str, columns: Mapping[int, Column]) -> int | None:
    """None where two are as likely to be a measurement. A wrong position would show, so there the first will do."""
    signs = {number: _likelihood(field, column) for number, column in columns.items()}
    best = [number for number in signs if signs[number] == max(signs.values())]
    return best[0] if best and (len(best) == 1 or field not in QUANTITIES) else None


def _by_order(table: Table, free: Mapping[int, Column], lacking: Sequence[str]) -> Keys:
    """Without a header. After the number of the point, surveyors write the northing first, except in UTM."""
    numbers = list(free)
    is_counted = all(map(str.isdigit, table.columns[0].first_cells(_SAMPLE))) and len(free) > len(lacking)
    found: Keys = {}
    if X in lacking and len(free) > 2 and (is_counted or 1 not in free):
        found["id"] = 1
        first, second, *rest = (number for number in numbers if number != 1)
        digits = [len(free[number].cell(0).partition(".")[0]) for number in (first, second)]
        numbers = [first, second, *rest] if digits[0] == _UTM_EASTING < digits[1] else [second, first, *rest]
    return found | dict(zip((field for field in lacking if field != BELOW), numbers, strict=False))


def _times(table: Table, layout: TableLayout, free: Mapping[int, Column]) -> Keys:
    """Columns that hold dates, times of day or times of a run, whatever their headers."""
    known = layout.fields[DAY].column if layout.has(DAY) else None
    day = known or next((number for number, column in free.items() if holds_dates(column)), None)
    if not day:
        elapsed = [number for number, one in free.items() if hints_at(one.header, TIME) and _holds_numbers(one)]
        return {TIME: table.key_of(elapsed[0])} if elapsed and not layout.has(TIME) else {}
    clocks = [n for n, one in free.items() if has_clock(one) or words(f"hints.{fields.CLOCK}").name(one.header)]
    if clocks and not has_clock(table.numbered[day]):
        return {DAY: table.key_of(day), TIME: table.key_of(clocks[0])}
    return {} if known else {TIME: table.key_of(day)}


def _may_be_other(layout: FieldLayout, lacking: Sequence[str]) -> bool:
    is_short = len(stem(layout.name)) == 1 or layout.field in (Z, BELOW)
    return is_short and not layout.is_declared and any(other in lacking for other in _MISTAKEN.get(layout.field, ()))


def _likelihood(field: str, column: Column) -> tuple[bool, ...]:
    """Signs that a column is this measurement, the strongest first."""
    cells = column.first_cells(_SAMPLE)
    return (
        not words("mixtures.modelled").occur_in(column.header),
        words("mixtures.measured").occur_in(column.header),
        words("hints.value").occur_in(column.header),
        field in (SPEED, U) and words("doubts.mean").occur_in(column.header),
        bool(units.mentioned(column.header, fields.kind_of(field).dimension)),
        len(set(cells)) > 1,
        not all(map(str.isdigit, cells)),
    )


def _holds_numbers(column: Column) -> bool:
    cells = [cell for cell in column.first_cells(_SAMPLE) if cell.count(".") < 2]  # a date has two
    return 2 * count_numbers(cells) > len(cells)
