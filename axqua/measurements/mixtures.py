"""Refuses rows of different kinds in one table: measured and modelled, two gauges, two floods. The user chooses."""

import re

import numpy as np
import pyarrow.compute as pc

from axqua.core.quantities import DISCHARGE, LEVEL, SPEED, U
from axqua.core.text import listed, quoted
from axqua.core.vocabulary import words
from axqua.measurements import fields
from axqua.measurements.flags import MOST_KINDS, has_few_kinds, label_columns
from axqua.measurements.headers import field_named
from axqua.measurements.layout import Purpose
from axqua.measurements.reader import Readings
from axqua.measurements.reading_log import ReadingLog
from axqua.measurements.suggestions import suggest_layout
from axqua.tables.numbers import read_numbers
from axqua.tables.table import Column
from axqua.tables.times import has_clock
from axqua.tables.units import is_unit

_SAME_FLOW = 1.1  # the ratio within which a discharge drifts during a day's survey
_ANOTHER_FLOW = 1.3
_LONGEST_CODE = 8  # characters that a surveyor keys in at each point
_LONGEST_TITLE = 3  # words
_MOST_REMARKS = 1000  # rows without a number that are looked at
_CHOOSE = "If they do not belong together, choose with `where`."


def require_one_kind(readings: Readings, log: ReadingLog) -> None:
    """Of the columns that are not read, each with a few different cells may tell kinds of rows apart."""
    table, layout = readings.table, readings.layout
    _warn_of_years(readings, log)
    for number, column in label_columns(table, layout):
        if not has_few_kinds(column):
            continue
        kinds = [kind for kind in column.kinds() if kind not in layout.rejected.get(number, ())]
        if not kinds or (len(kinds) == 1 and column.filled.all()):
            continue
        holds = f"the column {quoted(column.header)} holds {listed([*map(quoted, kinds)], MOST_KINDS)}"
        if _numbers_cells(readings, column, kinds):
            advice = "Name the column of their depth below the surface as `measured_depth`, or `ignore` this one."
            keys = suggest_layout(table, layout, [fields.BELOW])
            log.refuse("mixed_rows", f"{holds}, so the rows are cells of verticals.", advice, keys=keys)
        elif doubt := _mixture(readings, column, kinds):
            advice = f"Choose the rows, as in `where: {{{table.key_of(number)}: [...]}}`, or `ignore` the column if "
            log.refuse("mixed_rows", f"{holds}, so {doubt}.", advice + "they belong together.")
        elif len(kinds) > 1 and _may_differ(readings, column, kinds):
            log.warn(f"{holds}, and all rows count for one situation. {_CHOOSE}")


def require_one_table(readings: Readings, purpose: Purpose, log: ReadingLog) -> None:
    """Below a second header, rows may have other units or another order. Below a title, they may be a model's."""
    table = readings.table
    for index in np.flatnonzero(readings.is_remark)[:_MOST_REMARKS]:
        cells = table.cells(index)
        title = " ".join(cells)
        if sum(bool(purpose.meaning(cell)) or is_unit(cell) for cell in cells) >= 2:
            found = f"{quoted(title)} is a second header, which differs from the first."
        elif len(title.split()) <= _LONGEST_TITLE and words("mixtures.modelled").occur_in(title):
            found = f"the rows below {quoted(title)} seem to be a model's results."
        else:
            continue
        if readings.is_data[index:].any():
            log.refuse("mixed_rows", found, "Keep the rows below it in another file.", table.rows[[index]])


def _warn_of_years(readings: Readings, log: ReadingLog) -> None:
    """The dates of a survey are only a label, but points that lie years apart hardly show one flow."""
    if fields.DAY not in readings.cells or _is_record(readings):
        return
    column = readings.cells[fields.DAY].column
    found = pc.extract_regex(column.distinct, r"\b(?P<year>(?:1[89]|20)\d\d)\b").drop_null()
    years = sorted(map(int, set(found.field("year").to_pylist())))
    if years and years[-1] - years[0] > 1:
        span = f"{quoted(column.header)} runs from {years[0]} to {years[-1]}"
        log.warn(f"{span}, and all rows count for one situation. {_CHOOSE}")


def _mixture(readings: Readings, column: Column, kinds: list[str]) -> str | None:
    """Why not all of these kinds can count."""
    layout, header = readings.layout, column.header
    modelled = list(filter(_names_a_model, kinds))
    is_id = fields.ID in readings.cells and column is readings.cells[fields.ID].column
    if modelled and not is_id and (modelled != kinds or not column.filled.all()):
        return "not all rows are measurements"
    if len(kinds) < 2:
        return None
    do_repeat = len(kinds) < len(readings.table)
    if level := layout.fields.get(LEVEL):
        water = list(filter(_names_water, kinds))
        is_coded = _is_point_code(readings, column, kinds)
        # A surveyor's plain heights may be of anything. A column that is headed as levels is doubted only by codes.
        is_plain = level.is_declared and _is_headed(header, "point_code", "point_text")
        if water and water != kinds and (is_plain or is_coded):
            return "not all rows are water levels"
        if level.is_declared and not water and is_coded and do_repeat:
            return "not all rows may be water levels"
        if words("mixtures.vertical_datum").occur_in(header):
            return "the levels have different datums"
    if do_repeat and _is_headed(header, "flood"):
        return "they belong to different floods, each of which is a situation of its own"
    is_placed = readings.table.geometry or layout.has(fields.ID, fields.X, fields.LONGITUDE)
    if do_repeat and not is_placed and _is_record(readings) and _is_headed(header, "station"):
        return "it has several gauges"
    if 2 * len(kinds) <= len(readings.table) and _ratio_of_flows(readings, column) > _ANOTHER_FLOW:
        return "they belong to different discharges, each of which is a situation under `calibration.discharges`"
    return None


def _may_differ(readings: Readings, column: Column, kinds: list[str]) -> bool:
    is_coded = readings.layout.has(LEVEL) and _is_point_code(readings, column, kinds)
    if is_coded and len(kinds) < len(readings.table) and not all(map(_names_water, kinds)):
        return True
    return words("mixtures.campaign").occur_in(column.header) or _ratio_of_flows(readings, column) > _SAME_FLOW


def _is_headed(header: str, *keys: str) -> bool:
    """Whether the header is one of these words, perhaps with "no", "name" or a number after it."""
    known = words(*(f"mixtures.{key}" for key in keys))
    rest = known.removed_from(header)
    return known.begin(header) and (not rest or rest.isdecimal() or words("mixtures.number").name(rest))


def _names_a_model(cell: str) -> bool:
    rest = words("mixtures.modelled").removed_from(cell)
    is_bare = not rest or rest.isdecimal() or words("mixtures.results", "mixtures.run").name(rest)
    return is_bare and words("mixtures.modelled").begin(cell)


def _names_water(cell: str) -> bool:
    """As "WSE", "wl-2", "EOW_L" or "edge of water"."""
    without_bank = re.sub(r"(?i)[ _-]?[lr]?\d*$", "", cell)
    is_code = any(map(words("mixtures.water").name, (cell.rstrip("0123456789 _-"), without_bank)))
    return is_code or words("mixtures.water_in_words").begin(cell) or words("mixtures.of_water").occur_in(cell)


def _is_record(readings: Readings) -> bool:
    day = readings.cells.get(fields.DAY)
    return readings.layout.has(fields.TIME, fields.CLOCK, *fields.DATE_PARTS) or bool(day and has_clock(day.column))


def _is_point_code(readings: Readings, column: Column, kinds: list[str]) -> bool:
    are_codes = all(len(kind) <= _LONGEST_CODE and re.fullmatch(r"[\w-]+", kind) for kind in kinds)
    return are_codes and not _is_record(readings) and _is_headed(column.header, "point_code")


def _numbers_cells(readings: Readings, column: Column, kinds: list[str]) -> bool:
    """Whether it counts the cells of a profiler, although nothing tells their heights."""
    layout = readings.layout
    has_height = layout.has(*fields.HEIGHTS, fields.GROUP, fields.Z)
    are_counted = 1 < len(kinds) < len(readings.table) and all(map(str.isdecimal, kinds))
    return are_counted and layout.has(SPEED, U) and not has_height and _is_headed(column.header, "cell")


def _ratio_of_flows(readings: Readings, column: Column) -> float:
    """Of the largest to the smallest, where a column states the discharge during a survey."""
    is_survey = not (readings.layout.has(fields.SAMPLES) or readings.layout.is_long or _is_record(readings))
    if field_named(column.header) != DISCHARGE or not is_survey:
        return 1.0
    flows = read_numbers(readings.table, column).values
    flows = flows[flows > 0]
    return float(flows.max() / flows.min()) if len(flows) else 1.0
