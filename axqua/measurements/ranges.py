"""Refuses numbers that cannot be their field's: no-data codes that nobody has declared, and implausible values."""

from typing import Any

import numpy as np

from axqua.core.errors import Diagnostic
from axqua.core.quantities import ARRIVAL, DEPTH, DISCHARGE, LEVEL, QUANTITIES, SPEED, TKE
from axqua.core.text import listed
from axqua.measurements import fields
from axqua.measurements.headers import stem
from axqua.measurements.reader import Cells, Readings
from axqua.measurements.reading_log import ReadingLog
from axqua.tables import units

SMALLEST_CODE = 99  # 77 and 88 are too common as values
_WHOLE = [float(digit * count) for digit in "789" for count in range(2, 10)]
_WHOLE += [6999, 7999, 9998, 32767, 32768, 65535]  # of loggers, and the ends of 16 bits
_BROKEN = [float(f"{digit * whole}.{digit * part}") for digit in "789" for whole in range(1, 7) for part in range(1, 5)]
_CODES = [code for code in _WHOLE if code >= SMALLEST_CODE]
_CODES += [code for code in _BROKEN if code > 100 or "9" in str(code)]
_CODES += [-code for code in (*_WHOLE, *_BROKEN, 9, 1000, 10000)]
_ROUND = [0, -1, -100, 100, 1000, 10000]  # these are also real values, so they must lie farther apart
_APART = 2.0  # m or m/s from the nearest other value, so that 99.99 among levels near 100 m is a level
_ROUND_APART = 10.0
_TIMES = 10.0
_CONSTANT = 700  # a level of 99.9 m may well stand in every row
_NEVER_NEGATIVE = DEPTH, SPEED, TKE
_DEEPEST_SEA = 11_000  # m
_NOISE = 5  # times its error by which noise may take a small value below 0


def require_plausible(readings: Readings, deepest: float, log: ReadingLog) -> None:
    """Depths down to `deepest` m are plausible in any case."""
    for field, cells in readings.cells.items():
        if field in QUANTITIES and (codes := _undeclared_codes(cells, readings.is_data)):
            log.problems += codes
        elif field in fields.KINDS and len(at := np.flatnonzero(_is_implausible(cells, readings, deepest))):
            log.problems.append(_implausible_problem(cells, at))


def _undeclared_codes(cells: Cells, is_data: np.ndarray) -> list[Diagnostic]:
    """A code is refused where it also lies apart from all other values, by half their range at least."""
    field = cells.layout.field
    values = np.where(is_data, cells.numbers.values, np.nan)
    written = (values / cells.layout.factor).round(6)
    is_code = np.isin(written, _CODES)
    is_round = np.isin(written, _ROUND) & ((written < 0) | (field == LEVEL))
    is_round |= (written <= -_ROUND_APART) & (written == written.round()) & (field == LEVEL)
    suspect = is_code | is_round
    others = values[~suspect & ~np.isnan(values)]
    if not suspect.any():
        return []
    if not len(others):
        code = written[suspect][0]
        if not (is_code.sum() > 1 and np.ptp(written[suspect]) == 0 and not -SMALLEST_CODE < code < _CONSTANT):
            return []
        verdict = "in every row. The likely cause is a no-data code."
        advice = "Give a file that has values."
        return [cells.table.refusal("no_data_code", cells.column, np.flatnonzero(suspect), verdict, advice)]
    distance = np.maximum(others.min() - values, values - others.max())
    span = np.ptp(others)
    needed = np.where(is_code, max(span / 2, _APART), max(span, _ROUND_APART))
    needed[is_code & (written <= -SMALLEST_CODE) & (others.min() >= 0)] = _APART  # no river falls from 20 to -99 m
    if field in (DISCHARGE, ARRIVAL):  # these may well be several times their other values
        needed[written > 0] = _TIMES * np.abs(others).max()
    if not len(at := np.flatnonzero(suspect & (distance > needed))):
        return []
    codes = _as_written(written[at])
    rest = f"{others.min() / cells.layout.factor:.6g} to {others.max() / cells.layout.factor:.6g}"
    verdict = f"while its other values are {rest}. The likely cause is a no-data code: {listed(codes)}."
    advice = "List it under `missing`."
    return [cells.table.refusal("no_data_code", cells.column, at, verdict, advice, {"missing": codes})]


def _is_implausible(cells: Cells, readings: Readings, deepest: float) -> np.ndarray:
    kind, field, values = cells.layout.kind, cells.layout.field, cells.numbers.values
    wrong = (values < kind.low) | (values > kind.high)
    if not cells.layout.unit:
        wrong |= np.abs(values) > kind.high_without_unit
    if field in (DEPTH, fields.BELOW) and wrong.any():
        is_plain = cells.layout.unit and len(stem(cells.layout.name)) > 1  # H may be a height
        is_sea = is_plain and not deepest and np.nanmedian(values) > kind.high  # then the first runs decide
        wrong &= (values < 0) | (values > (_DEEPEST_SEA if is_sea else deepest))
    if field in _NEVER_NEGATIVE:
        stated = readings.cells.get(fields.stated_error(field))
        error = np.fmax(stated.numbers.values if stated else np.nan, QUANTITIES[field].instrument_error)
        wrong |= values < -_NOISE * error
    return wrong & readings.is_data


def _implausible_problem(cells: Cells, at: np.ndarray) -> Diagnostic:
    layout = cells.layout
    wrong = cells.numbers.values[at]
    field = layout.field
    kind = layout.kind
    value = wrong[0]
    are_few = len(at) < np.count_nonzero(~np.isnan(cells.numbers.values))
    is_code = np.ptp(wrong) == 0 and (value < 0 or (are_few and (layout.unit or value > kind.high * _TIMES)))
    keys: dict[str, Any] = {}
    if field in (fields.LONGITUDE, fields.LATITUDE):
        remedy = "Check whether longitude and latitude are exchanged, and that they are decimal degrees."
    elif (
        is_code
        or layout.unit
        or kind.dimension in (units.SHARE, units.NONE)
        or (field in _NEVER_NEGATIVE and value < 0)
    ):
        check = "It cannot be negative" if field in _NEVER_NEGATIVE and value < 0 else "Check the value and the unit"
        remedy = f"{check}. List a no-data code under `missing`."
        keys = {"missing": _as_written(wrong / layout.factor)} if is_code else {}
    else:
        example = units.USUAL[kind.dimension][1]
        remedy = f"State its unit in the header, as in `{cells.column.header} [{example}]`, or under `units`."
        is_fine = (wrong != wrong.round(1)).any() and np.abs(wrong).max() < kind.high  # finer than a mm, as cm
        keys = {"units": {field: units.SI[kind.dimension] if is_fine else example}}
    if field == DEPTH and value > 0:
        remedy += " A water level is headed `water_level`."
    amount = f"{value:g} {units.SI[kind.dimension]}".strip()
    return cells.table.refusal(
        "implausible", cells.column, at, f"and {amount} is implausible for {field}.", remedy, keys
    )


def _as_written(numbers: np.ndarray) -> list[float]:
    """The different ones, for the key `missing`."""
    distinct = (float(f"{number:.12g}") for number in dict.fromkeys(numbers.tolist()))
    return [int(number) if number.is_integer() and abs(number) < 2**53 else number for number in distinct]
