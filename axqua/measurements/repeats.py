"""Rows that share a position, and are neither a vertical nor a record: they become one target, or are refused."""

import numpy as np
import pandas as pd

from axqua.case.sources import Source
from axqua.core.quantities import DEPTH, LEVEL, QUANTITIES
from axqua.core.text import listed, quoted
from axqua.measurements import fields
from axqua.measurements.fields import GAUGE, MOMENT, ROW, Z, values_of
from axqua.measurements.reader import Readings
from axqua.measurements.reading_log import ReadingLog
from axqua.measurements.suggestions import suggest_layout
from axqua.measurements.verticals import has_height, places

_REPEATABLE, _OF_THE_DEPTH = 0.1, 0.3  # m, and a share: by how much two readings of one level or depth may differ
_BY_CHANCE = 0.05  # a dense survey with rounded coordinates has up to this share of its rows on another's position


def merge_repeats(
    readings: Readings, frame: pd.DataFrame, source: Source, is_3d: bool, log: ReadingLog
) -> pd.DataFrame:
    """Equal rows count once. Others are averaged, unless a column that was not understood tells them apart."""
    if source.repeats == "keep" or fields.GROUP in frame or len(frame) < 2:
        return frame
    group = _groups(frame, is_3d)
    names = [name for name in QUANTITIES if name in frame]
    if group.max() + 1 == len(frame):
        return frame
    shared = np.zeros(len(frame), bool)
    for name in names:
        shared |= (np.bincount(group, frame[name].notna()) > 1)[group]
    if not shared.any():
        return frame
    by_group = frame.loc[shared, names].groupby(group[shared])
    spread = (by_group.transform("max") - by_group.transform("min")).reindex(frame.index)
    differs = (spread > 0).any(axis=1).to_numpy()
    if not source.repeats and differs.mean() > _BY_CHANCE:
        _refuse_if_told_apart(readings, frame[differs], group[differs], spread[differs], log)
    if not log.problems:
        rule = "give their mean" if differs.any() else "are equal, so they count once"
        log.warn(f"rows that share a position {rule}.", frame[ROW][shared])
    return averaged(frame, np.where(shared, group, len(frame) + np.arange(len(frame))))


def averaged(frame: pd.DataFrame, group: np.ndarray) -> pd.DataFrame:
    """One row for each group: the mean of its values and errors, and the rest as in its first row."""
    numbers = [name for name in frame if name in fields.KINDS and name not in (fields.X, fields.Y)]
    is_first = ~pd.Index(group).duplicated()
    is_shared = np.bincount(group)[group] > 1
    result = frame[is_first].reset_index(drop=True)
    means = frame.loc[is_shared, numbers].groupby(group[is_shared], sort=False).mean()
    result.loc[is_shared[is_first], numbers] = means.to_numpy()
    return result


def _groups(frame: pd.DataFrame, is_3d: bool) -> np.ndarray:
    """The same number for rows of one position and time. The readings of a vertical are each their own."""
    group = places(frame)
    if GAUGE in frame:
        group = group * (len(frame) + 2) + frame[MOMENT].to_numpy() + 1
    if is_3d and Z in frame:
        group = pd.factorize(group)[0] * (len(frame) + 2) + pd.factorize(frame[Z])[0] + 1
    return pd.factorize(np.where(has_height(frame), -1 - np.arange(len(frame)), group))[0]


def _refuse_if_told_apart(
    readings: Readings, frame: pd.DataFrame, group: np.ndarray, spread: pd.DataFrame, log: ReadingLog
) -> None:
    """`frame` has the rows that differ from others at their position, by this `spread`."""
    table, layout = readings.table, readings.layout
    at = np.searchsorted(table.rows, frame[ROW].to_numpy())
    understood = {one.column for one in layout.fields.values() if one.field != Z or one.is_declared} | layout.ignored
    telling = {}
    for number in sorted(table.numbered.keys() - understood):
        codes = table.numbered[number].as_text().take(at).dictionary_encode().indices.fill_null(-1).to_numpy()
        if (pd.Series(codes).groupby(group).nunique() > 1).any():
            telling[number] = quoted(table.numbered[number].header)
    allowed = {LEVEL: _REPEATABLE, DEPTH: _REPEATABLE + _OF_THE_DEPTH * values_of(frame, DEPTH)}
    unlike = [name for name in allowed if name in spread and (spread[name] > allowed[name]).mean() > 0.5]
    first = frame[ROW][group == group[0]]
    if GAUGE in frame and frame[GAUGE].notna().any():
        advice = "If the clock shows an hour twice in autumn, name its `timezone`. Else choose the rows with `where`, "
        advice += "or set `repeats: mean`."
        keys = suggest_layout(table, layout, [fields.TIME])
        log.refuse("shared_position", "one gauge has different values at one time.", advice, first, keys)
    elif telling or unlike:
        cause = f"{listed(unlike)} by more than a repeated reading does"
        if telling:
            cause = f"{listed([*telling.values()])}, which is not understood"
        advice = "Name the `time`, the `date` and `time`, or the `measured_depth` below the surface under `columns`, "
        advice += "choose rows with `where`, name the vertical with `group_key`, or set `repeats: mean`."
        guesses = (suggest_layout(table, layout, [field]) for field in (fields.TIME, fields.BELOW))
        telling_keys = set(map(table.key_of, telling))
        keys = next((guess for guess in guesses if guess and telling_keys & set(guess["columns"].values())), {})
        log.refuse("shared_position", f"these rows share a position, and differ in {cause}.", advice, first, keys)
