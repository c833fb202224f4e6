"""`axqua case --table`: the first rows of one file of a form, what each column is taken for, and its curve."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from axqua.case.loading import load_case
from axqua.case.paths import find_case
from axqua.case.schema import Case
from axqua.case.sources import Source, TableFile, TableKeys
from axqua.core.errors import InputError
from axqua.core.quantities import DISCHARGE, LEVEL, QUANTITIES, quantity_label
from axqua.core.text import listed
from axqua.measurements import fields
from axqua.measurements.columns import columns_named
from axqua.measurements.filling import fill_layout
from axqua.measurements.layout import FieldLayout, Purpose
from axqua.measurements.rating import rating_purpose, read_rating, unnamed_columns
from axqua.measurements.reading_log import ReadingLog
from axqua.measurements.series import read_series
from axqua.measurements.sources import Setting, read_source, source_tables
from axqua.measurements.table_file import open_table
from axqua.measurements.values import survey_purpose
from axqua.tables import units
from axqua.tables.table import Table
from axqua.workflows.edit_case import filled_in
from axqua.workflows.job import Reply

_ROWS = 5
_PLOTTED = 2000  # points, which is more than a small plot has pixels
_PLACE_AND_TIME = (fields.ID, fields.X, fields.Y, fields.Z, fields.LONGITUDE, fields.LATITUDE, fields.TIME, fields.DAY)
_OFFERED = (*_PLACE_AND_TIME, *QUANTITIES, *map(fields.stated_error, QUANTITIES))


def preview_table(path: Path, form: bytes, key: str) -> Reply:
    """`key` is such as `ground_truth.sources.0`. Only `check` also holds the file against the model."""
    file = find_case(path)
    case = load_case(file, filled_in(file, file.read_bytes(), form))
    entry = _entry(case, key)
    log = ReadingLog(key)
    data: dict[str, Any] = {"columns": [], "fields": [], "curve": None}
    with log.noting():
        if isinstance(entry, Source):
            _of_a_source(case, entry, data, log)
        elif key.endswith("stage_discharge"):
            _of_a_rating(entry, data)
        else:
            _of_a_series(entry, DISCHARGE if "hydrographs" in key else LEVEL, data)
    data |= {"problems": [problem.described() for problem in log.problems], "warnings": log.warnings}
    lines = [f"{column['header']} -> {column['field'] or 'not used'}" for column in data["columns"]]
    return Reply(data, [*lines, *map(str, log.problems)])


def _entry(case: Case, key: str) -> Source | TableFile:
    found: Any = case
    with suppress(AttributeError, LookupError, TypeError):
        for step in key.split("."):
            found = found[int(step)] if step.isdecimal() else getattr(found, step)
        if isinstance(found, Source | TableFile):
            return found
    raise InputError(f"The case names no table under {key}.")


def _of_a_source(case: Case, source: Source, data: dict[str, Any], log: ReadingLog) -> None:
    if source.kind == "extent":
        return
    setting = Setting(case.project.crs_epsg, quantities=case.calibration.quantities)
    table = source_tables(source.values or source.positions or Path(), source, setting)[0]
    data |= _described(table, source, survey_purpose(source, setting.crs_epsg, with_discharge=True))
    measured = read_source(source, setting)[0]
    log.problems += measured.log.problems
    log.warnings += measured.log.warnings
    if (guess := measured.log.guess) and not QUANTITIES.keys() & measured.log.keys.keys():
        found = f"no column is known to hold {listed(list(guess))}."
        log.problems.append(measured.log.problem("columns", found, keys={"columns": guess}))
    points = measured.points
    if points is not None and fields.TIME in points and (held := [name for name in QUANTITIES if name in points]):
        record = points[[fields.TIME, held[0]]].dropna().sort_values(fields.TIME).to_numpy().T
        data["curve"] = _over_time(record[0], record[1], held[0])


def _of_a_rating(entry: TableFile, data: dict[str, Any]) -> None:
    table = open_table(entry, rating_purpose())
    named = entry.model_copy(update={"columns": entry.columns | unnamed_columns(table, entry)[0]})
    data |= _described(table, named, rating_purpose())
    rating = read_rating(entry)
    data["curve"] = _curve(rating.discharges, rating.levels, quantity_label(DISCHARGE), quantity_label(LEVEL))


def _of_a_series(entry: TableFile, quantity: str, data: dict[str, Any]) -> None:
    purpose = Purpose((quantity, *fields.TIMES))
    data |= _described(open_table(entry, purpose), entry, purpose)
    series = read_series(entry, quantity)
    data["curve"] = _over_time(series.seconds, series.values, quantity)


def _described(table: Table, keys: TableKeys, purpose: Purpose) -> dict[str, Any]:
    """Also where the keys are wrong, so that they can be mended. Reading the table names that problem."""
    taken: dict[int, FieldLayout] = {}
    declared: dict[int, list[str]] = {}
    with suppress(InputError):
        for key, name in keys.columns.items():
            declared.setdefault(columns_named(table, name, "columns")[0], []).append(key)
        taken = {one.column: one for one in fill_layout(table, keys, purpose, ReadingLog(table.name)).fields.values()}
    unit_keys = {meant.field: key for key in keys.units if (meant := purpose.meaning(key))}
    columns = []
    for number, column in table.numbered.items():
        field = taken[number].field if number in taken else ""
        dimension = units.TIME if field == fields.TIME else fields.kind_of(field).dimension
        columns.append(
            {
                "header": column.header,
                "name": str(table.key_of(number)),  # in the case file
                "cells": [column.cell(index) for index in range(min(len(table), _ROWS))],
                "field": field,
                "declared_as": declared.get(number, []),  # the keys of `columns` that name it
                "unit": field and (taken[number].unit or "".join(taken[number].units[:1])),
                "units": units.USUAL.get(dimension, ()),
                "unit_key": unit_keys.get(field, field),  # in `units`
            }
        )
    return {"columns": columns, "fields": [field for field in _OFFERED if field in purpose.fields]}


def _over_time(seconds: np.ndarray, values: np.ndarray, quantity: str) -> dict[str, Any]:
    return _curve((seconds - seconds[:1]) / 3600, values, "hours since the first row", quantity_label(quantity))


def _curve(x: np.ndarray, y: np.ndarray, x_label: str, y_label: str) -> dict[str, Any]:
    """Of a long record, the lowest and the highest value of each stretch are kept."""
    stretches = np.array_split(np.arange(len(x)), min(len(x), _PLOTTED // 2)) if len(x) else []
    kept = sorted({int(rows[extreme(y[rows])]) for rows in stretches for extreme in (np.argmin, np.argmax)})
    return {"x": x[kept], "y": y[kept], "x_label": x_label, "y_label": y_label}
