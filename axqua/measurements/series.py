"""A file of discharges or levels over time."""

from dataclasses import dataclass, replace

import numpy as np

from axqua.case.sources import TableFile
from axqua.core.errors import InputError
from axqua.core.quantities import DISCHARGE, QUANTITIES
from axqua.core.text import quoted
from axqua.core.vocabulary import words
from axqua.measurements import strays
from axqua.measurements.doubts import means_problem, mention_of_means
from axqua.measurements.fields import ROW, TIME, TIMES
from axqua.measurements.layout import Purpose
from axqua.measurements.reader import Readings
from axqua.measurements.reading_log import ReadingLog
from axqua.measurements.table_file import open_table, pairs_of, read_table
from axqua.tables.times import has_clock

_DAILY = {"statistic": "mean", "interval": 86400}
_CLEAR_OF_ZERO = 2.0  # m; nearer to its datum, a tide may be several times its neighbours


@dataclass(frozen=True, eq=False)
class Series:
    """In the order of time, without its gaps."""

    name: str
    rows: np.ndarray
    seconds: np.ndarray  # since 1970 in UTC if `is_dated`, else since the model's start
    is_dated: bool
    values: np.ndarray  # m3/s or m
    warnings: tuple[str, ...] = ()


def read_series(entry: TableFile, quantity: str) -> Series:
    """Of DISCHARGE or LEVEL."""
    purpose = Purpose((quantity, *TIMES))
    table = open_table(entry, purpose)
    log = ReadingLog(table.name)
    readings = read_table(table, entry, purpose, log)
    dating = readings.dating
    log.problems += dating.problems if dating else ()
    if not entry.interval and (said := mention_of_means(readings)):
        problem = means_problem(f"it says {quoted(said)}", log)
        log.problems.append(replace(problem, keys=_DAILY if _are_whole_days(readings, said) else {}))
    frame = pairs_of(readings, (TIME, quantity), entry, log)
    assert dating
    strays.require_one_series(frame, log)
    frame = frame.drop_duplicates([TIME, quantity]).sort_values(TIME, kind="stable")
    if (twice := frame[TIME].duplicated(keep=False)).any():
        found = f"one time in {quoted(dating.header)} has different {QUANTITIES[quantity].label}s."
        raise InputError(log.problem("time", found, "Keep one, or choose a station with `where`.", frame[ROW][twice]))
    rows, seconds, values = (frame[name].to_numpy() for name in frame)
    strays.require_no_dropouts(frame, entry.datum or 0.0, False, log)
    if quantity == DISCHARGE or values.min() > _CLEAR_OF_ZERO:
        strays.require_no_spikes(rows, values, log, quantity)
    strays.require_one_period(rows, seconds, dating.is_dated, log)
    if quantity == DISCHARGE and (negative := values < 0).any():
        found = f"the discharge is {values[negative][0]:g} m3/s."
        log.refuse("hydrograph", found, "If that marks a gap, list it under `missing`.", rows[negative])
    log.raise_problems()
    series = Series(table.name, rows, seconds, dating.is_dated, values, tuple(log.warnings))
    return _through_the_middles(series, entry.interval) if entry.interval else series


def _are_whole_days(readings: Readings, said: str) -> bool:
    """Whether the file calls its means daily and gives days alone, so that no doubt is left where each begins."""
    columns = [readings.cells[field].column for field in readings.layout.time_fields]
    return words("doubts.daily").occur_in(said) and len(columns) == 1 and not has_clock(columns[0])


def _through_the_middles(means: Series, interval: float) -> Series:
    """Each mean stands in the middle of its interval. The first and the last also hold to the outer end of theirs."""
    seconds = np.r_[means.seconds[0], means.seconds + interval / 2, means.seconds[-1] + interval]
    return replace(means, rows=np.pad(means.rows, 1, "edge"), seconds=seconds, values=np.pad(means.values, 1, "edge"))
