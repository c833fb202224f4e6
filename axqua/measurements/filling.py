"""A table's layout, from the keys of the case file and from what the file states. The keys win."""

from dataclasses import replace

from axqua.case.sources import TableKeys
from axqua.core.vocabulary import words
from axqua.core.zones import zone_in, zone_named
from axqua.measurements import fields, flags, statements
from axqua.measurements.columns import chosen_fields, columns_named
from axqua.measurements.fields import ARRIVAL_DATE, CLOCK, DATE_PARTS, DAY, TIME
from axqua.measurements.headers import field_named, stem
from axqua.measurements.layout import FieldLayout, Purpose, TableLayout
from axqua.measurements.reader import chosen_rows
from axqua.measurements.reading_log import ReadingLog
from axqua.tables import units
from axqua.tables.table import Column, Table
from axqua.tables.times import TimeFormat, all_match, has_clock


def stated_layout(table: Table, keys: TableKeys) -> TableLayout:
    """What the keys and the file state of the table as a whole. It has no fields yet."""
    return TableLayout(
        dialect=table.dialect,
        where={columns_named(table, name, "where")[0]: wanted for name, wanted in keys.where.items()},
        ignored=frozenset(number for name in keys.ignore for number in columns_named(table, name, "ignore")),
        missing=(*table.missing, *keys.missing, *statements.missing_codes(table)),
        datum=keys.datum,
    )


def fill_layout(table: Table, keys: TableKeys, purpose: Purpose, log: ReadingLog) -> TableLayout:
    """What could be read in two ways is refused, in the `log` or by an `InputError`."""
    layout = stated_layout(table, keys)
    table = chosen_rows(table, layout, ReadingLog(log.name))
    layout = chosen_fields(table, layout, keys, purpose, log)
    if TIME in purpose.fields:
        layout = _with_time_fields(table, layout)
        layout = replace(layout, time_format=_time_format(table, layout, keys, log))
    layout = replace(layout, crs_epsg=_crs(table, layout, keys, purpose, log))
    if purpose.has_totals:
        layout = replace(layout, totals=flags.totals(table, layout))
    if purpose.screens_rows:
        layout = replace(layout, comments=flags.comments(table, layout), rejected=flags.rejected(table, layout, log))
    return layout


def _crs(table: Table, layout: TableLayout, keys: TableKeys, purpose: Purpose, log: ReadingLog) -> int | None:
    declared = getattr(keys, "crs_epsg", None)  # only a source has positions
    if declared or table.geometry or (declared == 0 and layout.has(fields.X)):
        return declared
    if not layout.has(fields.X, fields.LONGITUDE):
        return None
    stated = statements.epsg_code(table, layout.has(fields.LONGITUDE), log)
    return stated if purpose.crs_epsg and stated != purpose.crs_epsg else None


def _with_time_fields(table: Table, layout: TableLayout) -> TableLayout:
    """A row's time stands in the parts of a date, in a day and a clock, or in one column."""
    if not layout.has(TIME) and (parts := _date_parts(table, layout)):
        return replace(layout, fields={**layout.fields, **parts}, time_fields=tuple(parts))
    clock = next((name for name in (TIME, CLOCK) if layout.has(name)), None)
    if not (clock and layout.has(DAY)):
        return replace(layout, time_fields=tuple(name for name in (DAY, clock) if name and layout.has(name)))
    days, clocks = (table.numbered[layout.fields[name].column] for name in (DAY, clock))
    if (has_clock(clocks) or not has_clock(days)) and _holds_times_of_day(clocks, layout.fields[clock]):
        return replace(layout, time_fields=(DAY, clock))
    return replace(layout, time_fields=(TIME if clock == TIME else DAY,))


def _date_parts(table: Table, layout: TableLayout) -> dict[str, FieldLayout]:
    """The columns of year, month, day, hour and minute. Only the last may be absent."""
    parts: dict[str, FieldLayout] = {}
    for part in DATE_PARTS:
        for number, column in table.numbered.items():
            is_named = words(f"date_parts.{part}").name(stem(column.header))
            if is_named and number not in layout.ignored and column.filled.any():
                parts.setdefault(part, FieldLayout(part, number, column.header))
    return parts if set(DATE_PARTS[:-1]) <= parts.keys() else {}


def _holds_times_of_day(column: Column, layout: FieldLayout) -> bool:
    """As 13:30, 13.30 or 1330, or as the hour alone. Numbers with a unit count from the start."""
    cells = column.distinct
    if all_match(cells, r"^\d{1,2}[:h]\d\d") or all_match(cells, r"^[0-2]\d\.[0-5]\d$"):
        return True
    if any(units.factor(unit, units.TIME) for unit in layout.units):
        return False
    return all_match(cells, r"^([01]?\d|2[0-4])$") or all_match(cells, r"^[0-2]\d[0-5]\d([0-5]\d)?$")


def _time_format(table: Table, layout: TableLayout, keys: TableKeys, log: ReadingLog) -> TimeFormat:
    """A header's "hh:mm:ss" may be the time of day, so only the case file can say that it counts from the start."""
    own = [layout.fields[name] for name in (*layout.time_fields, ARRIVAL_DATE) if layout.has(name)]
    if not own:
        return TimeFormat()
    unit = next((unit for unit in own[0].units if units.factor(unit, units.TIME)), "")
    if units.CLOCK in keys.units.values():
        unit = units.CLOCK
    headers = "; ".join(text for one in own for text in (one.name, *one.units))
    in_headers = zone_in(headers)
    stated = in_headers or zone_in(f"{headers}; {statements.timezone(table)}")
    zone = zone_named(keys.timezone) if keys.timezone else stated
    if stated and zone != stated:
        if in_headers and sum(field_named(column.header) == TIME for column in table.columns) > 1:
            zone = stated  # the key may be meant for the other column of times
        else:
            log.warn(f"it states the zone {stated}, but is read in {keys.timezone}, as `timezone` says.")
    return TimeFormat(unit, zone, keys.date_order or statements.date_order(headers), bool(keys.interval))
