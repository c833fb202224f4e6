"""From the files of a survey to its points. Every kind of source takes these same steps."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from axqua.case.sources import Source, Workbook
from axqua.core.errors import InputError
from axqua.core.quantities import DISCHARGE, LEVEL, QUANTITIES
from axqua.core.text import listed, quoted
from axqua.measurements import fields, flowtracker
from axqua.measurements.bed_change import fill_bed_change
from axqua.measurements.columns import has_column
from axqua.measurements.doubts import mention_of_means, mention_of_surface, require_units
from axqua.measurements.fields import ID, ROW, X
from axqua.measurements.headers import is_gauge_height
from axqua.measurements.obedience import KEY_COLUMN, LAYER, content_of, require_obeyed
from axqua.measurements.positions import (
    Positions,
    join,
    own_columns,
    place_at,
    placed,
    read_positions,
    require_coordinates,
)
from axqua.measurements.projection import in_case_crs, project
from axqua.measurements.reader import Dating, Readings
from axqua.measurements.reading_log import ReadingLog
from axqua.measurements.records import in_period, name_gauges
from axqua.measurements.repeats import merge_repeats
from axqua.measurements.sheets import only, require_apart, require_measured
from axqua.measurements.strays import require_no_dropouts, require_one_series
from axqua.measurements.suggestions import suggest_layout
from axqua.measurements.table_file import open_sheets, open_tables
from axqua.measurements.values import read_values, reduce_to_points, survey_purpose
from axqua.tables.crs import OwnCrs, case_crs, unit_of
from axqua.tables.layers import is_layer
from axqua.tables.table import Table

HYDRAULICS, MORPHODYNAMICS = "hydraulics", "morphodynamics"


@dataclass(frozen=True)
class Setting:
    """What the case and its model mean for every source."""

    crs_epsg: int | None = None
    three_dimensional: bool = False
    dem_of_difference: Path | None = None
    quantities: tuple[str, ...] = ()  # that the case asks for
    deepest: float = 0.0  # m of water that the model holds at rest; 0 where that is not known


@dataclass(frozen=True, eq=False)
class Measured:
    """The points of one table: ID, x, y, the quantities that it has and their errors. None if it was refused."""

    log: ReadingLog
    keys: Source
    points: pd.DataFrame | None = None
    crs: OwnCrs = field(default_factory=OwnCrs)  # of the positions
    dating: Dating | None = None
    extents: Sequence[Any] = ()  # of a flood, as shapely polygons
    source: str = ""  # the name of its entry in the case file
    why_means: str = ""  # what shows that its values are means over time, if anything does
    mention_of_surface: str = ""  # the file's words that show that its velocities are those of the surface


def read_source(source: Source, setting: Setting, every_sheet: bool = False) -> list[Measured]:
    path = source.values or source.positions
    assert path
    log = ReadingLog(str(path))
    joined = source.positions != path and source.positions
    # Where both files are layers, `layer` and `crs_epsg` are those of the positions.
    of_values = source.model_copy(update={"layer": None, "crs_epsg": None}) if joined and is_layer(joined) else source
    with log.noting():
        tables = source_tables(path, of_values, setting)
        if not source.sheet:
            require_measured(path, tables)
        tables = tables if every_sheet else [only(path, tables)]
    with log.noting():
        positions = read_positions(joined, setting.crs_epsg, source) if joined else None
    if not log.problems:
        with log.noting():
            found = [_measured(table, positions, of_values, setting) for table in tables]
            require_apart(path, tables, [one.points for one in found])
            return [replace(one, keys=source) for one in found]
    return [Measured(log, source)]


def read_workbook(book: Workbook, setting: Setting) -> list[Measured]:
    """The sheets `hydraulics` and `morphodynamics` that hold data."""
    log = ReadingLog(str(book.file))
    source = Source(values=book.file, join_key=book.join_key)
    layers = {HYDRAULICS: book.hydraulics_positions, MORPHODYNAMICS: book.sediment_positions}
    found = []
    with log.noting():
        for table in filter(len, open_sheets(book.file, list(layers), source, survey_purpose(source))):
            sheet = table.sheet.strip().lower()
            with log.noting():
                layer = layers[sheet]
                positions = read_positions(layer, setting.crs_epsg, source) if layer else None
                found.append(_measured(table, positions, source, setting, sheet))
    return [*found, Measured(log, source)] if log.problems else found


def source_tables(path: Path, source: Source, setting: Setting) -> list[Table]:
    flowtracker.refuse_other_export(path)
    if path.suffix.lower() == ".ft":
        return [flowtracker.read_instrument_file(path)]
    tables = open_tables(path, source, survey_purpose(source, setting.crs_epsg))
    return [flowtracker.in_english(table) for table in tables]


def _measured(table: Table, positions: Positions | None, source: Source, setting: Setting, sheet: str = "") -> Measured:
    log = ReadingLog(table.name, table.row_word)
    if table.other_sheets:
        log.notes.append(f"sheets passed over: {listed([*map(quoted, table.other_sheets)], 30)}")
    with log.noting():
        layer = (positions.table if positions else table).geometry
        has_lines = bool(source.at and isinstance(source.at[0], tuple)) or bool(layer and layer.lines is not None)
        purpose = survey_purpose(source, setting.crs_epsg, has_lines or DISCHARGE in setting.quantities)
        own_keys = _without_those_of(positions, table, source)
        purpose = replace(purpose, deepest=setting.deepest)
        readings = read_values(table, own_keys, purpose, log, bool(positions), bool(sheet))
        frame, dating = readings.frame, readings.dating
        log.guess = suggest_layout(readings.table, readings.layout, setting.quantities).get("columns", {})
        _warn_of_gauge_zero(readings, setting, log)
        crs = _add_positions(readings, positions, source, setting, bool(sheet), log)
        _require_metres(readings, crs, setting, log)
        if has_lines and DISCHARGE not in frame and not log.problems:
            advice = f"Only a {DISCHARGE} is measured along a line, and other measurements need one point each."
            raise InputError(log.problem("positions", "it has no discharge, but a position is a LineString.", advice))
        numbers = pd.Series(frame.index + 1, frame[ROW])
        frame = in_period(placed(table, frame, positions, log), dating, source, log)
        if sheet == MORPHODYNAMICS and setting.dem_of_difference:
            fill_bed_change(frame, setting.dem_of_difference, setting.crs_epsg, log)
        name_gauges(frame, source.name, Path(source.values or source.positions or table.name).stem)
        if {fields.GAUGE, fields.TIME} <= {*frame}:
            require_no_dropouts(frame, source.datum or 0, bool(source.period), log)
            if not (source.repeats or log.problems):
                require_one_series(frame, log)
        _name_points(frame, numbers)
        frame[ID] = frame[ID].fillna(f"{table.row_word} " + frame[ROW][frame[ID].isna()].astype(str))
        frame = merge_repeats(readings, frame, source, setting.three_dimensional, log)
        profile = source.profile or ("all" if setting.three_dimensional else "single")
        points = reduce_to_points(frame, source, profile, log)
        if not log.problems and QUANTITIES.keys() & {*points}:  # without any quantity, `columns` comes first
            of_positions = {KEY_COLUMN, *([LAYER] if layer else [])} if positions else set()
            require_obeyed(source, content_of(readings) | of_positions, log)
        if not log.problems:
            measured = Measured(log, source, points, crs, dating)
            surface = mention_of_surface(readings)
            return replace(measured, why_means=_why_means(readings, points), mention_of_surface=surface)
    return Measured(log, source)


def _why_means(readings: Readings, points: pd.DataFrame) -> str:
    if fields.GAUGE not in points or not readings.dating:
        return ""
    if said := mention_of_means(readings):
        return f"it says {quoted(said)}"
    return "it has one value a day, at midnight" if readings.dating.are_days else ""


def _without_those_of(positions: Positions | None, table: Table, source: Source) -> Source:
    """`columns` also names those of the file of positions."""
    elsewhere = own_columns(positions.table, source.columns) if positions else {}
    own = {key: name for key, name in source.columns.items() if key not in elsewhere or has_column(table, name)}
    return source.model_copy(update={"columns": own})


def _warn_of_gauge_zero(readings: Readings, setting: Setting, log: ReadingLog) -> None:
    level = readings.cells.get(LEVEL) if LEVEL in setting.quantities else None
    if level and readings.layout.datum is None and is_gauge_height(level.layout.name):
        found = f"{quoted(level.column.header)} is a height above the gauge's zero, which is taken to be 0 m"
        log.warn(f"{found}. Give that zero as `datum`.")


def _add_positions(
    readings: Readings, positions: Positions | None, source: Source, setting: Setting, z_is_bed: bool, log: ReadingLog
) -> OwnCrs:
    """Give the readings x and y in the case's CRS: from `at`, from the file of `positions`, or their own."""
    frame, layout = readings.frame, readings.layout
    if source.at:
        vertices = np.array(source.at, float).reshape(-1, 2)
        crs = OwnCrs(is_local=source.crs_epsg == 0)
        if source.crs_epsg:
            vertices, crs = in_case_crs(vertices, source.crs_epsg, setting.crs_epsg, log)
        place_at(frame, vertices, log)
        return crs
    if positions:
        if setting.crs_epsg or X in frame:  # else a station's longitude and latitude are only a remark
            project(readings, setting.crs_epsg, log)
        has_own = layout.has(X) or bool(readings.table.geometry)
        join(frame, positions, source.kind == "points" and has_own, z_is_bed, log)
        return positions.crs
    require_coordinates(readings, log, () if layout.has(*QUANTITIES) else setting.quantities[:1])
    return project(readings, setting.crs_epsg, log)


def _require_metres(readings: Readings, crs: OwnCrs, setting: Setting, log: ReadingLog) -> None:
    """Where positions are in feet, a measurement without a unit is hardly in m."""
    if crs.unit != "m":
        require_units(readings, log, f"its CRS, {crs.name}, is in the unit {crs.unit}")
    elif setting.crs_epsg and (unit := unit_of(case_crs(setting.crs_epsg))[0]) != "m":
        require_units(readings, log, f"`project.crs_epsg` ({setting.crs_epsg}) is in the unit {unit}")


def _name_points(frame: pd.DataFrame, places: pd.Series) -> None:
    """Without an ID column a point is known by its label, or else by its place among the rows."""
    if ID not in frame:
        numbers = pd.Series(pa.array(places[frame[ROW]].to_numpy()).cast(pa.string()), dtype=str)
        named = [name for name in (fields.GAUGE, fields.LABEL, fields.STATION) if name in frame]
        frame[ID] = frame[named[0]].fillna(numbers) if named else numbers
