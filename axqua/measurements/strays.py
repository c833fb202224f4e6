"""Refuses the rows of a record that do not fit their neighbours: a silent sensor, a second series, a typing error."""

import numpy as np
import pandas as pd

from axqua.core.quantities import DEPTH, DISCHARGE, LEVEL, QUANTITIES, SPEED
from axqua.measurements.fields import GAUGE, ROW, TIME
from axqua.measurements.reading_log import ReadingLog

_SUDDEN = 3  # times the largest other step; water that really runs dry may do so faster than it otherwise changes
_NOISE = 5  # times the instrument's error by which readings near 0 scatter
_SPIKE = 4  # times both neighbours: a slipped decimal point is a factor of 10, less what a steep limb takes
_VISIBLE = 0.05  # of the peak; at low flow, noise may be several times the discharge
_SAMPLED = 8  # different values; a shorter series may be a sketch of a flood, with only its corners
_MOST_SERIES = 10
_ZIGZAG = 2  # times the rises and falls within the parts; parts of one series have no more when merged
_NEARLY_A_YEAR = 300 * 86400  # s


def require_no_dropouts(frame: pd.DataFrame, datum: float, is_steady: bool, log: ReadingLog) -> None:
    """Refuse the zeros that a record jumps to or from. A `frame` without the column GAUGE is one record."""
    for quantity in frame.columns.intersection([LEVEL, DEPTH, SPEED, DISCHARGE]):
        written = frame[quantity] - (datum if quantity == LEVEL else 0)
        if not (written == 0).any():
            continue
        in_order = written[frame[TIME].sort_values(kind="stable").index].dropna()
        for _, record in in_order.groupby(frame[GAUGE]) if GAUGE in frame else [("", in_order)]:
            if (at := _dropouts(record.to_numpy(), quantity, is_steady)).any():
                found = f"its {QUANTITIES[quantity].label} jumps to or from 0, as if the sensor gave no reading."
                advice = "If so, set `missing: 0`. Write a true 0 as 0.001."
                log.refuse("no_data_code", found, advice, frame[ROW][record.index[at]])


def _dropouts(values: np.ndarray, quantity: str, is_steady: bool) -> np.ndarray:
    """Which zeros are reached by a larger step than the record takes anywhere else."""
    is_zero = values == 0
    found = np.zeros(len(values), bool)
    steps = np.abs(np.diff(values))[~is_zero[1:] & ~is_zero[:-1]]
    is_schedule = quantity == DISCHARGE and not steps.any()  # as of a gate that opens and closes
    if not len(steps) or is_schedule:
        return found
    begins_dry = is_zero[0] and quantity != LEVEL and not is_steady  # a front arrives at once
    for first, end in np.flatnonzero(np.diff(is_zero, prepend=False, append=False)).reshape(-1, 2):
        beside = values[[at for at in (first - 1, end) if 0 <= at < len(values)]]
        is_within = len(beside) == 2
        if end - first == 1 and beside.min() < 0 < beside.max():  # a tide is at its fastest where it passes 0
            continue
        may_run_dry = begins_dry or not is_within or quantity in (DEPTH, SPEED)
        allowed = max(steps.max() * (_SUDDEN if may_run_dry else 1), _NOISE * QUANTITIES[quantity].instrument_error)
        found[first:end] = np.abs(beside).min() > allowed and (is_within or not begins_dry)
    return found


def require_one_series(frame: pd.DataFrame, log: ReadingLog) -> None:
    """Refuse a record that begins again in time, if its parts zigzag once they are merged: those are two series."""
    for _, record in frame.groupby(GAUGE) if GAUGE in frame else [("", frame)]:
        steps = np.diff(record[TIME])
        turns = steps < 0 if (steps > 0).sum() >= (steps < 0).sum() else steps > 0
        if not 0 < turns.sum() <= min(_MOST_SERIES, len(steps) / 3):  # else the rows are merely in another order
            continue
        for quantity in record.columns.intersection([LEVEL, DEPTH, DISCHARGE]):
            apart = np.nansum(np.abs(np.diff(record[quantity]))[~turns])
            merged = record.sort_values(TIME, kind="stable")[quantity].diff().abs().sum()
            if merged > _ZIGZAG * apart + _NOISE * QUANTITIES[quantity].instrument_error:
                found = f"its times begin again with other {QUANTITIES[quantity].label}s, so it holds several series."
                advice = "Choose one with `where`, or keep each in a file of its own."
                log.refuse("mixed_rows", found, advice, record[ROW][1:][turns])


def require_no_spikes(rows: np.ndarray, flows: np.ndarray, log: ReadingLog, quantity: str = DISCHARGE) -> None:
    """Refuse a discharge or level that is many times, or a fraction of, both its neighbours in time."""
    if len(np.unique(flows)) < _SAMPLED:
        return
    own = flows[1:-1]
    low = np.minimum(flows[:-2], flows[2:])
    high = np.maximum(flows[:-2], flows[2:])
    peak = np.sort(flows)[-2]  # the highest may be the spike
    is_spike = (own > 0) & (low > 0) & ((own > _SPIKE * high) | (_SPIKE * own < low))
    if len(at := np.flatnonzero(is_spike & (np.maximum(own, low) > _VISIBLE * peak))):
        before, value, after = flows[at[0] : at[0] + 3]
        label, unit = QUANTITIES[quantity].label, QUANTITIES[quantity].unit
        found = f"the {label} is {value:g} {unit} between {before:g} and {after:g} {unit}."
        log.refuse("implausible", found, "Correct it. If it is true, add a row on each side of it.", rows[at + 1])


def require_one_period(rows: np.ndarray, seconds: np.ndarray, is_dated: bool, log: ReadingLog) -> None:
    """Refuse a few rows that lie far in time from all others: by a year, or against the order of the file."""
    steps = np.diff(seconds)
    if len(steps) < 3:
        return
    cut = steps.argmax() + 1
    few, rest = sorted(np.split(rows, [cut]), key=len)
    others = np.delete(steps, cut - 1)
    is_another_year = is_dated and steps.max() > max(_NEARLY_A_YEAR, _SUDDEN * others.sum())
    is_misplaced = len(rest) >= _SAMPLED and steps.max() > _SUDDEN * others.max() and rest.min() < few[0] < rest.max()
    is_rest_in_order = len(np.unique(np.sign(np.diff(rest)))) == 1
    if 3 * len(few) <= len(rest) and (is_another_year or (is_misplaced and is_rest_in_order)):
        found = f"the time lies {steps.max() / 86400:,.4g} days from that of all other rows."
        log.refuse("time", found, "Correct it, or delete the row.", few)
