"""Which column of a table is which field, in which unit."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from axqua.case.sources import TableKeys
from axqua.core.errors import Diagnostic, InputError
from axqua.core.quantities import ARRIVAL, DEPTH, LEVEL, QUANTITIES, SPEED, TKE, V
from axqua.core.text import listed, quoted
from axqua.core.vocabulary import folded, words
from axqua.core.zones import zone_in
from axqua.measurements import fields, statements
from axqua.measurements.fields import ABOVE, ID, KINDS, TIME
from axqua.measurements.headers import is_gauge_height, stem
from axqua.measurements.layout import BY_KEY, DECLARED, FieldLayout, Purpose, TableLayout
from axqua.measurements.reader import Cells
from axqua.measurements.reading_log import ReadingLog
from axqua.tables import units
from axqua.tables.table import Table, count_numbers
from axqua.tables.times import begins_like_a_time, has_clock

_UNKNOWN = ""  # the field of a column whose name means nothing
_OF_THE_FLOW = {SPEED, TKE, *fields.COMPONENTS, *map(fields.fluctuation, fields.COMPONENTS)}
_ANGLES = {fields.X: fields.LONGITUDE, fields.Y: fields.LATITUDE}


def chosen_fields(table: Table, layout: TableLayout, keys: TableKeys, purpose: Purpose, log: ReadingLog) -> TableLayout:
    """`layout` with its fields. `table` has only the rows that `where` chooses."""
    parameters = statements.parameters(table, layout.ignored)
    spread = {one.column for one in parameters}
    plain = [
        FieldLayout(_UNKNOWN, number, column.header)
        for number, column in table.numbered.items()
        if number not in layout.ignored | spread
    ]
    named = [_as_named(one, one.name, purpose) for one in (*plain, *parameters)]
    named = _with_declared_units(table, _with_declared_fields(table, named, keys, purpose, log), keys, purpose)
    candidates = defaultdict(list)
    for field, key in purpose.text_keys.items():
        for number in _columns_like(table, key):
            candidates[field].append(Cells(table, FieldLayout(field, number, table.numbered[number].header, BY_KEY)))
    for one in named:
        is_in_geometry = table.geometry and one.field in (*_ANGLES, *_ANGLES.values())
        if one.field in purpose.fields and not is_in_geometry:
            stated = statements.with_stated_unit(table, one, layout.ignored, log)
            candidates[one.field].append(Cells(table, stated, layout.missing))
    chosen = {field: best.layout for field, rivals in candidates.items() if (best := _best(rivals, log))}
    for one in chosen.values():
        _warn_if_cut_short(one, purpose, log)
    return replace(layout, fields=_in_context(table, chosen), is_long=len(parameters) > 1)


def columns_named(table: Table, name: str, key: str) -> list[int]:
    """The columns that a `key` of the case file names: by header, with or without its unit, or by number."""
    exact = [number for number, column in table.numbered.items() if column.header == name]
    by_number = [number for number in table.numbered if name.isdecimal() and number == int(name)]
    alike = [number for number, column in table.numbered.items() if folded(column.header) == folded(name)]
    if found := exact or by_number or alike or _columns_like(table, name):
        return found
    lack = f"`{key}` names the column {quoted(name)}, but it has only {table.headers()}."
    advice = "Correct the name, or set `header_row` if these are not the headers."
    raise InputError(Diagnostic("columns", lack, advice, table.name))


def has_column(table: Table, name: str) -> bool:
    return bool(_columns_like(table, name))


def _columns_like(table: Table, name: str) -> list[int]:
    """Those with this header, with or without its unit."""
    return [n for n, one in table.numbered.items() if folded(name) in (folded(one.header), folded(stem(one.header)))]


def _as_named(one: FieldLayout, name: str, purpose: Purpose) -> FieldLayout:
    """The column as the field that `name` means, if any."""
    meant = purpose.meaning(name)
    return replace(one, field=meant.field, rank=meant.rank, units=meant.units) if meant else one


def _warn_if_cut_short(one: FieldLayout, purpose: Purpose, log: ReadingLog) -> None:
    if (meant := purpose.meaning(one.name)) and meant.is_cut_short and not (one.is_declared or one.units):
        found = f"the name {quoted(one.name)} is cut short, perhaps with its unit"
        log.warn(f"{found}. It is read as {one.field} in {units.SI[one.kind.dimension]}.")


def _with_declared_fields(
    table: Table, named: Sequence[FieldLayout], keys: TableKeys, purpose: Purpose, log: ReadingLog
) -> list[FieldLayout]:
    """A column that `columns` names is that field, whatever its header says."""
    declared: list[FieldLayout] = []
    replaced: list[FieldLayout] = []
    for key, name in keys.columns.items():
        if not (meant := purpose.meaning(key)):
            known = "id, x, y, z, longitude, latitude, time, date, a quantity or <QUANTITY>_ERROR"
            raise InputError(log.problem("columns", f"`columns` has the key {quoted(key)}.", f"Use {known}."))
        if meant.field not in purpose.fields and not purpose.text_keys:  # a survey's discharge may only be unwanted
            raise InputError(log.problem("columns", f"no {meant.field} is read from it.", f"Remove {quoted(key)}."))
        if table.geometry and meant.field in (*_ANGLES, *_ANGLES.values()):
            found_in = "a layer's positions are those of its geometry."
            raise InputError(log.problem("columns", found_in, f"Remove {quoted(key)} from `columns`."))
        numbers = columns_named(table, name, "columns")
        found = [one for one in named if one.column in numbers]
        found = [one for one in found if one.field == meant.field] or found
        if len(found) > 1:
            advice = "Name one by its number, or choose the rows of one parameter with `where`."
            raise InputError(log.problem("columns", f"{len(found)} columns are {quoted(name)}.", advice))
        if not found or (found[0] in replaced and meant.field != ID):
            raise InputError(log.problem("columns", f"the column {quoted(name)} is named twice.", "Keep one key."))
        (one,) = found
        dimension = fields.kind_of(meant.field).dimension
        stated = one.units or units.stated_in(one.name) or units.mentioned(one.name, dimension)
        field = fields.SHARE if meant.field in (DEPTH, fields.BELOW) and list(stated) == ["%"] else meant.field
        replaced.append(one)
        declared.append(replace(one, field=field, rank=DECLARED, units=(*meant.units, *stated)))
    return sorted([*(one for one in named if one not in replaced), *declared], key=lambda one: one.column)


def _with_declared_units(
    table: Table, named: list[FieldLayout], keys: TableKeys, purpose: Purpose
) -> list[FieldLayout]:
    """A key of `units` names a field or a column. `time` also stands for a day or an arrival time."""
    for key, unit in keys.units.items():
        field = meant.field if (meant := purpose.meaning(key)) else None
        found = [one for one in named if one.field == field]
        namesakes = [one for one in named if one.field in QUANTITIES and one.column in _columns_like(table, key)]
        others = [one.field for one in namesakes if one.is_declared and one not in found]
        if found and others and key not in keys.columns:
            doubt = f"{quoted(key)} under `units` may mean {field}, or the column that holds {others[0]}."
            raise InputError(Diagnostic("unit", doubt, "Name the column by its number.", table.name))
        if not found and field == TIME:
            found = [one for one in named if one.field in (fields.DAY, ARRIVAL)][:1]
        if not found:
            numbers = columns_named(table, key, "units")
            found = [one for one in named if one.column in numbers]
        for one in found:
            is_told_by_unit = one.field == _UNKNOWN or (unit == "%" and not one.is_declared)  # as `t [h]`, `depth [%]`
            told = _as_named(one, f"{stem(one.name)} [{unit}]", purpose) if is_told_by_unit else one
            named[named.index(one)] = replace(told, units=(unit,))
    return named


def _best(candidates: list[Cells], log: ReadingLog) -> Cells | None:
    """The column with the clearest name. Columns that are named as clearly must agree with it."""
    candidates = [cells for cells in candidates if not _is_something_else(cells)]
    if len(candidates) < 2:
        return next(iter(candidates), None)
    candidates = [cells for cells in candidates if not cells.is_empty] or candidates[:1]
    candidates = [cells for cells in candidates if cells.layout.unit is not None] or candidates
    best, *rivals = sorted(candidates, key=lambda cells: cells.layout.rank)
    field, name = best.layout.field, best.layout.name
    if best.layout.only and (twins := [one for one in rivals if one.layout.column == best.layout.column]):
        found = f"{quoted(best.column.header)} holds both {quoted(name)} and {quoted(twins[0].layout.name)}."
        log.refuse("columns", found, "Make a source for each, with `where`.")
    if field == TIME and not best.layout.is_declared:  # as of `time_local` and `time_utc`
        return next((cells for cells in candidates if zone_in(cells.column.header)), best)
    if field not in KINDS:
        return best
    # A stage may count from a gauge's zero, so it does not beat another level.
    is_stage = field == LEVEL and (words("headers.stage").begin(name) or is_gauge_height(name))
    yields = is_stage and not best.layout.is_declared
    for rival in (rival for rival in rivals if yields or rival.layout.rank == best.layout.rank):
        agree = np.isclose(best.numbers.values, rival.numbers.values, rtol=1e-9, atol=0, equal_nan=True)
        if len(at := np.flatnonzero(~agree)):
            both = [f"{quoted(one.column.header)} ({one.column.cell(at[0]) or 'empty'})" for one in (best, rival)]
            hint = " A water level is headed `water_level`." if field == DEPTH else ""
            keys = {"columns": {field: best.table.key_of((rival if yields else best).layout.column)}}
            found = f"the columns {listed(both)} both name {field}, and differ."
            log.refuse("columns", found, f"Say which one it is.{hint}", best.table.rows[at[:1]], keys)
            return None
    return best


def _is_something_else(cells: Cells) -> bool:
    """Whether a vague name heads another unit or only words, as a width `W [m]` or a quality `level` does."""
    layout = cells.layout
    first = cells.column.first_cells()
    if layout.field == fields.KM:  # it only labels a figure
        return bool(cells.numbers.unreadable.any() or cells.numbers.ambiguous.any())
    if layout.is_declared:
        return False
    if layout.field in (TIME, fields.DAY, fields.CLOCK):  # `Datum` may hold NAVD88
        return not begins_like_a_time("".join(first))
    if layout.field not in KINDS or not (layout.rank > 0 or words("headers.vague").name(stem(cells.column.header))):
        return False
    if layout.field == ABOVE and (cells.numbers.values > fields.DEEPEST_SHARE).any():  # a Froude number, perhaps
        return True
    if layout.unit is None and any(units.is_unit(unit.partition(" ")[0]) for unit in layout.units):
        return True
    return not count_numbers(first) and bool(cells.numbers.unreadable.any() and np.isnan(cells.numbers.values).all())


def _in_context(table: Table, given: Mapping[str, FieldLayout]) -> dict[str, FieldLayout]:
    """What a header means only beside others."""
    chosen = dict(given)

    def turn(field: str, into: str) -> None:
        chosen[into] = replace(chosen.pop(field), field=into)

    if _ANGLES.keys() <= chosen.keys():
        are_degrees = all(chosen[axis].is_in_degrees and chosen[axis].unit is None for axis in _ANGLES)
        has_declared_angle = any(chosen[angle].is_declared for angle in _ANGLES.values() if angle in chosen)
        for axis, angle in _ANGLES.items():
            if are_degrees:
                turn(axis, angle)
            else:
                chosen.pop(axis if has_declared_angle else angle, None)
    if ABOVE in chosen and not chosen[ABOVE].is_declared and not chosen.keys() & _OF_THE_FLOW:
        del chosen[ABOVE]  # only a velocity has a height, and F may be a flag
    if ARRIVAL in chosen and has_clock(table.numbered[chosen[ARRIVAL].column]):
        turn(ARRIVAL, fields.ARRIVAL_DATE)
    of_v, of_speed = fields.standard_error(V), fields.standard_error(SPEED)
    if {of_v, SPEED} <= chosen.keys() and not {V, of_speed} & chosen.keys():  # a FlowTracker's Verr
        turn(of_v, of_speed)
    return chosen
