"""Refuses a layout whose names or units the rest of the file puts in doubt. Nothing here changes a value."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from axqua.core.errors import Diagnostic
from axqua.core.quantities import BED_CHANGE, DEPTH, DISCHARGE, LEVEL, QUANTITIES, SPEED, TKE, W
from axqua.core.text import quoted
from axqua.core.vocabulary import folded, words
from axqua.measurements import fields, headers
from axqua.measurements.flags import has_few_kinds, label_columns
from axqua.measurements.reader import Cells, Readings
from axqua.measurements.reading_log import ReadingLog
from axqua.measurements.statements import MEASURED
from axqua.measurements.suggestions import hints_at
from axqua.tables import units
from axqua.tables.numbers import read_numbers
from axqua.tables.table import Table, count_numbers, count_values

_SPREADS = (fields.stated_error, fields.standard_error, fields.sample_error, fields.fluctuation)
_DEPTHS = DEPTH, fields.BELOW, fields.ABOVE_BED
# Fields that people give in the same unit, so that one without a unit cannot be taken for SI.
_OF_ONE_UNIT = [
    [*quantities, *(spread(name) for name in quantities for spread in _SPREADS)]
    for quantities in (_DEPTHS, (LEVEL,), (*fields.COMPONENTS, SPEED), (TKE,), (BED_CHANGE,))
]
_IN_FEET = {units.LENGTH: "ft", units.HEIGHT: "ft", units.SPEED: "ft/s", units.DISCHARGE: "cfs"}
_FOOTER_WITHIN = 30  # rows
_HOUR = 3600  # s; a shorter mean is as good as a moment in a river's flood
_SHORTEST_DAY = 23 * _HOUR  # when summer time begins
_USGS_MEAN = "_00003"  # the code of that statistic, at the end of a header
_UNCERTAIN = 10  # times the default error, so that such a reading would weigh a hundred times too much
_HIGHEST_STAGE, _HIGHEST_RISE = 20, 10  # m; few gauges show more, so whole numbers above these are in cm or mm


def require_units(readings: Readings, log: ReadingLog, in_feet: str = "") -> None:
    """A measurement without a unit is in SI, unless anything speaks of another. `in_feet` is such a cause."""
    for field, cells in readings.cells.items():
        if field not in fields.KINDS or cells.layout.units or cells.is_empty:
            continue
        if doubt := next(_other_units(readings, cells, in_feet), None):
            cause, unit = doubt
            found = f"column {quoted(cells.column.header)} has no unit, {cause}."
            log.refuse("unit", found, "State its unit.", keys={"units": {field: unit}})


def _other_units(readings: Readings, cells: Cells, in_feet: str) -> Iterator[tuple[str, str]]:
    """Each cause for doubting SI, with the unit that it suggests."""
    table, layout = readings.table, readings.layout
    field, dimension = cells.layout.field, cells.layout.kind.dimension
    for name in next((family for family in _OF_ONE_UNIT if field in family), ()):
        if (kin := readings.cells.get(name)) and kin.layout.factor != 1:
            yield f"while {quoted(kin.column.header)} is in {kin.layout.unit}", kin.layout.unit or ""
    is_curve = {*layout.fields} == {DISCHARGE, LEVEL}  # its title has no other subject
    for line in (*table.preamble, *_footer(table), *table.remarks, table.sheet) if field in MEASURED else ():
        if unit := _hinted_unit(line, field, is_curve):
            yield f"and the file says {quoted(line.strip())}", unit
    if field in QUANTITIES and dimension in _IN_FEET and (cause := _column_in_feet(readings) or in_feet):
        yield f"and {cause}", _IN_FEET[dimension]
    if field == LEVEL and (layout.datum or layout.time_fields):  # no gauge reads whole metres
        values = cells.numbers.values[~np.isnan(cells.numbers.values)]
        are_large = len(values) > 2 and np.median(values) > _HIGHEST_STAGE
        if are_large and (values == values.round()).all() and (layout.datum or np.ptp(values) > _HIGHEST_RISE):
            yield f"and holds only whole numbers such as {values[0]:g}", "cm"


def _hinted_unit(line: str, field: str, is_on_it: bool) -> str | None:
    """Feet count wherever they are named. Centimetres do only in a line on units or on this quantity, not on grains."""
    dimension = fields.KINDS[field].dimension
    hints = units.mentioned(re.sub(r"\bFt\.|\bFT ?\d", "", line), dimension)  # a fort, and a FlowTracker
    is_on_units = words("hints.units").occur_in(line)
    is_only_units = all(units.is_unit(word) for word in re.findall(r"[^\s,;|-]+", line))
    is_on_it = is_on_it or hints_at(re.sub(r"\b[A-Za-z]\d+", "", line), field)  # d50 is no depth
    if not (is_on_it or is_on_units or is_only_units):
        hints = list(filter(units.is_imperial, hints))
    if is_on_units and words("hints.imperial").occur_in(line):
        hints += _IN_FEET.values()
    if re.search(r"(?i)units?\W+in\W*$", line):
        hints.append("in")
    return next((hint for hint in hints if units.factor(hint, dimension) not in (None, 1)), None)


def _footer(table: Table) -> Iterator[str]:
    """The remarks below the last row of data."""
    for index in range(len(table) - 1, max(len(table) - _FOOTER_WITHIN, 0), -1):
        if count_values(cells := table.cells(index)):
            return
        yield " ".join(cells)


def _column_in_feet(readings: Readings) -> str:
    """The clause that names such a column, or ""."""
    read = {one.column: one.units for one in readings.layout.fields.values()}
    for number, column in readings.table.numbered.items():
        meant = headers.meaning(column.header)
        stated = read.get(number) or (meant and meant.units) or units.stated_in(column.header)
        if number not in readings.layout.ignored and any(map(units.is_imperial, stated)) and column.filled.any():
            return f"{quoted(column.header)} is in feet"
    return ""


def require_own_units(readings: Readings, log: ReadingLog) -> None:
    """A formula gives its result in the unit of its inputs, whatever its own header says."""
    for field, names in fields.DERIVED.items():
        if not {field, *names} <= readings.cells.keys():
            continue
        own = readings.cells[field]
        first = readings.cells[names[0]]
        factor = first.layout.factor if field == SPEED else first.layout.factor**2
        if np.isclose(factor, own.layout.factor):
            continue
        squares = sum(readings.cells[name].numbers.values ** 2 for name in names)
        derived = np.sqrt(squares) if field == SPEED else squares / 2
        is_computed = (derived > 0) & np.isclose(own.numbers.values / own.layout.factor, derived / factor, rtol=0.01)
        if len(at := np.flatnonzero(is_computed)):
            verdict = f"which was computed from {quoted(first.column.header)}, in that unit."
            log.problems.append(own.table.refusal("unit", own.column, at, verdict, "Correct the unit in its header."))


def _descriptions(readings: Readings, names: Collection[str]) -> list[str]:
    """All texts that may say what the values of these fields are: around the table, in their headers, and in labels."""
    table, layout = readings.table, readings.layout
    own = [layout.fields[name].name for name in names if layout.has(name)]
    labels = [column for _, column in label_columns(table, replace(layout, where={})) if has_few_kinds(column)]
    cells = [cell for column in labels for cell in column.kinds()]
    return [*own, *table.preamble, Path(table.name).name, *cells] if own else []


def mention_of_means(readings: Readings) -> str:
    """The file's words that show that the values of a record are means over an hour or more, or ""."""
    steps = np.diff(np.unique(fields.values_of(readings.frame, fields.TIME)))
    step = np.median(steps[steps > 0]) if (steps > 0).any() else np.inf
    if step < _HOUR:
        return ""
    for text in _descriptions(readings, (LEVEL, DEPTH, DISCHARGE)) or readings.table.preamble:
        is_mean = words("doubts.mean").occur_in(words("doubts.no_mean").removed_from(text))
        if text.endswith(_USGS_MEAN) or (is_mean and (step >= _SHORTEST_DAY or words("doubts.hourly").occur_in(text))):
            return text.strip("# ")
    return ""


def means_problem(cause: str, log: ReadingLog) -> Diagnostic:
    advice = "Fetch the values of single moments, or set `statistic: mean` and the `interval` in seconds that follows "
    advice += "each time. If they are of single moments, give a short one, such as 60."
    return log.problem("means", f"{cause}, so its values seem to be means, which flatten a flood's peak.", advice)


def mention_of_surface(readings: Readings) -> str:
    """The file's words that show that its velocities are those of the surface, as a video measures them, or ""."""
    if readings.layout.has(*fields.HEIGHTS):
        return ""
    texts = filter(words("doubts.surface_velocity").occur_in, _descriptions(readings, (SPEED, *fields.COMPONENTS)))
    return next(texts, "").strip("# ")


def require_read_errors(readings: Readings, log: ReadingLog) -> None:
    """A column that is not read may say that some levels or depths are far less certain than they would count."""
    table, layout = readings.table, readings.layout
    field = next((name for name in (LEVEL, DEPTH) if layout.has(name)), None)
    if not field or layout.has(fields.stated_error(field), fields.standard_error(field)):
        return
    known = words("doubts.uncertainty")
    passed = layout.columns | layout.ignored
    if (of_w := layout.fields.get(fields.fluctuation(W))) and not layout.has(SPEED, *fields.COMPONENTS):
        passed -= {of_w.column} - layout.ignored  # a surveyor's `sigma z` is no turbulence
    for number, column in table.numbered.items():
        name = headers.stem(column.header)
        if number in passed or not known.occur_in(name) or name.upper() == "HRMS":
            continue
        subject = known.removed_from(name)
        is_of_height = not subject or hints_at(subject, field) or words("doubts.vertical").occur_in(subject)
        errors = read_numbers(table, column, units.LENGTH, units.factor_in(column.header, units.LENGTH) or 1.0).values
        is_large = readings.is_data & (errors > _UNCERTAIN * QUANTITIES[field].instrument_error)
        if is_of_height and len(at := np.flatnonzero(is_large)):
            advice = f"Name it as `{fields.stated_error(field)}` under `columns`, with its unit, or `ignore` it."
            log.problems.append(table.refusal("columns", column, at, f"which may be the error of {field}.", advice))


def require_clear_names(readings: Readings, log: ReadingLog) -> None:
    """Beside `depth_observed`, a plain `depth` may be the model's. Beside easting and northing, H is the height."""
    table, layout = readings.table, readings.layout
    for number, column in table.numbered.items():
        if number in layout.columns | layout.ignored or not words("mixtures.measured").occur_in(column.header):
            continue
        field = headers.field_named(words("mixtures.measured").removed_from(column.header))
        plain = layout.fields.get(field or "") if field in (DEPTH, LEVEL, SPEED, DISCHARGE) else None
        if plain and not plain.is_declared and count_numbers(column.first_cells(5)):
            found = f"both {quoted(plain.name)} and {quoted(column.header)} may be the measured {field}."
            log.refuse("columns", found, "Say which one it is.", keys={"columns": {field: table.key_of(number)}})
    depth = layout.fields.get(DEPTH)
    across = layout.fields.get(fields.X) or layout.fields.get(fields.LONGITUDE)
    if not (depth and across) or depth.is_declared or folded(headers.stem(depth.name)) != "h":
        return
    is_of_a_hydraulician = across.name.startswith("x") or (across.name.startswith("X") and "H" not in depth.name)
    if not is_of_a_hydraulician and not layout.has(fields.Z, fields.BED, LEVEL, SPEED, *fields.COMPONENTS):
        found = f"beside easting and northing, the column {quoted(depth.name)} may be a height, not a depth."
        advice = f"Declare it under `columns` as a level ({LEVEL}) or as a depth ({DEPTH})."
        log.refuse("columns", found, advice, keys={"columns": {LEVEL: depth.name}})
