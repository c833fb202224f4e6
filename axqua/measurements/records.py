"""Which readings lie in a period, which of them are blunders, and which form the record of a gauge."""

from datetime import datetime

import numpy as np
import pandas as pd

from axqua.case.sources import Source
from axqua.core.errors import InputError
from axqua.core.quantities import QUANTITIES
from axqua.core.text import listed, quoted
from axqua.core.zones import zone_named
from axqua.measurements import fields
from axqua.measurements.fields import GAUGE, ID, MOMENT, ROW, TIME, X, Y, values_of
from axqua.measurements.reader import Dating
from axqua.measurements.reading_log import ReadingLog
from axqua.measurements.verticals import heights_of, places, sensors

_DRIFT = 0.05  # m; a whole file within this is one gauge, whose receiver logs its position anew each time
_MOST_BLUNDERS = 1 / 3  # of a sensor's readings; more are another state of the river, and either may be the right one


def in_period(frame: pd.DataFrame, dating: Dating | None, source: Source, log: ReadingLog) -> pd.DataFrame:
    """The readings of the source's `period`. A date without a zone is meant in that of the file."""
    if not source.period:
        return frame

    def refusal(found: str, advice: str = "") -> InputError:
        return InputError(log.problem("period", found, advice))

    if not dating:
        raise refusal("it has a `period`, but no column `time`.")
    if dating.problems:
        raise InputError(*dating.problems)
    if isinstance(source.period[0], datetime) != dating.is_dated:
        kind = "dates" if dating.is_dated else "seconds since the start"
        raise refusal(f"{quoted(dating.header)} holds {kind}.", f"Give `period` as {kind} too.")
    zone = zone_named(dating.zone)
    if not zone and any(isinstance(end, datetime) and not end.tzinfo for end in source.period):
        raise refusal("its dates have zones.", "Give `period` one too, as in 2024-06-01T10:00Z.")
    first, last = (
        end.replace(tzinfo=end.tzinfo or zone).timestamp() if isinstance(end, datetime) else end
        for end in source.period
    )
    within = frame[TIME].between(first, last)
    if not within.any():
        raise refusal("none of its readings lies in its `period`.", "Check that and `timezone`.")
    log.leave_out(frame[ROW][~within], "outside the `period`")
    return frame[within].reset_index(drop=True)


def without_blunders(frame: pd.DataFrame, sensor: np.ndarray, log: ReadingLog) -> pd.DataFrame:
    """The readings of a steady period, less the values that are blunders among those of their `sensor`.

    Once they are averaged, the error model could no longer tell.
    """
    from axqua.inference.analysis.residuals import robust_spread  # these bring scipy, which most checks can spare
    from axqua.inference.error_model.blunders import probability_of_blunder
    from axqua.inference.error_model.findings import BLUNDER

    frame = frame.copy()
    rows = frame[ROW].to_numpy()
    for name in (name for name in QUANTITIES if name in frame):
        values = frame[name].to_numpy()
        error = np.fmax(values_of(frame, fields.stated_error(name)), QUANTITIES[name].instrument_error)
        is_blunder = np.zeros(len(frame), bool)
        for own in frame.groupby(np.where(np.isnan(values), np.nan, sensor)).indices.values():
            deviation = values[own] - np.median(values[own])
            if deviation.any():
                spread = np.maximum(robust_spread(deviation), error[own])
                is_blunder[own] = probability_of_blunder(deviation / spread) > BLUNDER
            if is_blunder[own].mean() > _MOST_BLUNDERS:
                found = f"its {name} is not steady in the `period`: these readings lie far from the others."
                log.refuse("period", found, "Choose another period, or remove them.", rows[own][is_blunder[own]])
        if is_blunder.any():
            frame.loc[is_blunder, name] = np.nan
            log.leave_out(rows[is_blunder], "far from the other readings of the `period`", name)
            found = f"{name} in {log.row_word} {listed(rows[is_blunder].tolist())} lies far from the other readings"
            log.warn(f"{found} of the `period`, and is left out of their mean.")
    return frame


def name_gauges(frame: pd.DataFrame, name: str | None, default: str) -> None:
    """Set GAUGE where a position was read at several times: the source's name, or the ID if there are several."""
    if MOMENT not in frame or frame.empty:
        return
    if np.hypot(np.ptp(frame[X]), np.ptp(frame[Y])) <= _DRIFT and not heights_of(frame):
        frame[X], frame[Y] = frame[X].iloc[0], frame[Y].iloc[0]
    place = places(frame)
    by_sensor = frame[MOMENT].groupby(sensors(frame))
    is_series = (by_sensor.transform("min") != by_sensor.transform("max")).to_numpy()
    gauges, first = np.unique(place[is_series], return_index=True)
    if not len(gauges):
        return
    names = [f"{name or default} {number}" for number in range(1, len(gauges) + 1)] if len(gauges) > 1 else [default]
    if ID in frame:
        ids = frame[ID][is_series]
        is_one = pd.Series(pd.factorize(ids)[0]).groupby(place[is_series]).agg(["min", "max"])
        if (is_one["min"] == is_one["max"]).all() and is_one["min"].is_unique and ids.notna().all():
            names = ids.iloc[first].tolist()
    names = [name] if name and len(gauges) == 1 else names
    which = np.where(np.isin(place, gauges), np.searchsorted(gauges, place), len(gauges))
    frame[GAUGE] = pd.array([*names, None], dtype=str).take(which)
