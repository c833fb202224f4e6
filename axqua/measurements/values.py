"""The values of one table: its readings, and what their verticals give."""

from dataclasses import replace

import pandas as pd

from axqua.case.sources import Source
from axqua.core.errors import InputError
from axqua.core.quantities import DISCHARGE, QUANTITIES, TKE
from axqua.core.text import quoted
from axqua.measurements import fields, flowtracker, velocity
from axqua.measurements.fields import GROUP, ID, PROBE, ROW, X, Y
from axqua.measurements.identifiers import as_keys, require_unique
from axqua.measurements.layout import Purpose
from axqua.measurements.reader import Readings
from axqua.measurements.reading_log import ReadingLog
from axqua.measurements.table_file import read_table
from axqua.measurements.verticals import add_shares, has_height, heights_of, reduce_verticals
from axqua.tables.table import Table

# Beside a survey of points, a column `Q` is most often a remark on its flow.
_OF_DISCHARGE = {DISCHARGE, fields.stated_error(DISCHARGE), fields.standard_error(DISCHARGE)}
# Unlike a sheet of statistics or of benchmarks, a survey has both places and values.
_OF_A_SURVEY = {X, ID, fields.LONGITUDE, fields.TIME, fields.DAY}, set(QUANTITIES)


def survey_purpose(source: Source, crs_epsg: int | None = None, with_discharge: bool = False) -> Purpose:
    keys = {ID: source.join_key} | ({GROUP: source.group_key} if source.group_key else {})
    wanted = fields.ALL - {fields.CREST} - (set() if with_discharge else _OF_DISCHARGE)
    return Purpose(wanted, text_keys=keys, needs=_OF_A_SURVEY, crs_epsg=crs_epsg)


def read_values(
    table: Table, source: Source, purpose: Purpose, log: ReadingLog, is_joined: bool, is_sheet: bool = False
) -> Readings:
    """The readings of a survey, complete in themselves but not yet placed. `is_sheet` means one of the workbook."""
    if not len(table):
        raise InputError(log.problem("file", "it has a header, but no rows of data."))
    readings = read_table(table, source, purpose, log)
    frame, layout = readings.frame, readings.layout
    _require_values(readings, source, log)
    from_probe = source.kind == "flowtracker" or flowtracker.has_its_columns(layout)
    for name in frame.columns.intersection(fields.TEXTS) if is_joined or from_probe or is_sheet else ():
        frame[name] = as_keys(frame[name])
    if from_probe:
        flowtracker.complete(readings, log)
    frame[PROBE] = from_probe or (fields.AXES in frame and frame[fields.AXES].astype(str).str.lower() == "probe")
    add_shares(frame, log)
    may_repeat = not from_probe and (layout.time_fields or layout.is_long or source.repeats)
    if ID in frame and (is_joined or is_sheet or layout.fields[ID].is_named) and not (may_repeat and source.at):
        once = frame.drop_duplicates([name for name in (ID, X, Y) if name in frame]) if may_repeat else frame
        ids = _own_ids(once, from_probe) if not is_sheet and (GROUP in frame or heights_of(frame)) else once[ID]
        remedy = "Give each point an ID of its own, or a gauge one position and a column `time`."
        require_unique(ids, frame[ROW], remedy, log)
    velocity.add_turbulence(frame, log)
    if frame[PROBE].any():  # the instrument's times tell only in which order it was carried along
        return replace(readings, frame=frame.drop(columns=[fields.TIME, fields.MOMENT], errors="ignore"), dating=None)
    return readings


def reduce_to_points(frame: pd.DataFrame, source: Source, profile: str, log: ReadingLog) -> pd.DataFrame:
    """What the verticals give, with speed, and in map axes where there is a heading."""
    frame = reduce_verticals(frame, profile, log)
    velocity.add_speed(frame)
    if source.velocity_factor:
        velocity.to_depth_average(frame, source.velocity_factor)
        log.notes.append(f"velocities multiplied by {source.velocity_factor:g}, which gives depth averages")
    if source.heading is not None:
        velocity.turn_to_map(frame, source.heading)
        log.notes.append(f"components turned to east and north, from a heading of {source.heading:g}°")
    return frame


def _require_values(readings: Readings, source: Source, log: ReadingLog) -> None:
    table, layout = readings.table, readings.layout
    if source.group_key and not layout.has(GROUP):
        found = f"it has no column {quoted(source.group_key)}."
        raise InputError(log.problem("columns", found, f"Set `group_key` to one of {table.headers()}."))
    measures = layout.has(*QUANTITIES, fields.ARRIVAL_DATE, *fields.DERIVED[TKE])
    if not measures and not log.problems and table.has_header:
        log.warn("none of its columns is a known quantity. Name one with `columns`.")


def _own_ids(frame: pd.DataFrame, from_probe: bool) -> pd.Series:
    """The IDs that may stand only once. The readings of a vertical share theirs, and an instrument may repeat one."""
    if GROUP in frame:
        return frame[ID].iloc[:0]
    is_repeated = frame[[ID, *heights_of(frame)]].duplicated(keep=False) & (not from_probe)
    return frame[ID][is_repeated | ~has_height(frame)]
