"""Which readings form a vertical, and what a vertical gives."""

import numpy as np
import pandas as pd

from axqua.core.quantities import DEPTH, SPEED, TKE, U, V
from axqua.core.targets import MEAN_FLOW_AT
from axqua.measurements import fields
from axqua.measurements.fields import ABOVE, ABOVE_BED, BELOW, GROUP, OF_THE_VERTICAL, ROW, SHARE, X, Y, values_of
from axqua.measurements.reading_log import ReadingLog

SAME_PLACE = 0.05 + 1e-6  # m; the addition absorbs the rounding of large coordinates

_NEAR = 0.05 + 1e-9  # a reading this close to 0.2 or 0.8 counts as taken there
_NEIGHBOURS = 8


def places(frame: pd.DataFrame) -> np.ndarray:
    """For each reading the number of its position, counted in the order of the rows."""
    return pd.factorize(values_of(frame, X).round(3) + 1j * values_of(frame, Y).round(3))[0]


def heights_of(frame: pd.DataFrame) -> list[str]:
    """Its columns that place a reading in a vertical."""
    return [name for name in (SHARE, BELOW, ABOVE_BED) if name in frame]


def has_height(frame: pd.DataFrame) -> np.ndarray:
    return frame[heights_of(frame)].notna().any(axis=1).to_numpy()


def sensors(frame: pd.DataFrame, is_3d: bool = False) -> np.ndarray:
    """The same number for the readings of one position and height. Only in a 3D model is z a height.

    A sensor keeps one of its heights while the water rises, and the others change. That one has the fewest values.
    """
    place = places(frame)
    heights = [name for name in heights_of(frame) if frame[name].notna().any()]
    if not (heights := heights or ([fields.Z] if is_3d and fields.Z in frame else [])):
        return place
    numbered = {name: frame.groupby([place, name], dropna=False, sort=False).ngroup().to_numpy() for name in heights}
    return numbered[min(heights, key=lambda name: (frame[name].isna().sum(), numbered[name].max()))]


def add_shares(frame: pd.DataFrame, log: ReadingLog) -> None:
    """Set each reading's share of the depth below the surface, from whichever column of its row tells it."""
    if not {*fields.HEIGHTS, fields.LABEL} & set(frame):
        return
    share = pd.Series(values_of(frame, SHARE))
    if (share > fields.DEEPEST_SHARE).any():  # 60 is 0.6
        share = share.mask(share >= 1, share / 100)
    frame[SHARE] = share.fillna(pd.Series(1 - values_of(frame, ABOVE)))
    _fill_shares(frame, values_of(frame, DEPTH), log)
    if ABOVE_BED in frame and DEPTH not in frame:  # then it places no reading
        del frame[ABOVE_BED]
    if fields.LABEL in frame:
        in_label = frame[fields.LABEL].astype("string").str.extract(r"(?i)-(0?[.,]\d+) ?h$")[0]
        frame[SHARE] = frame[SHARE].fillna(in_label.str.replace(",", ".").astype(float))


def _fill_shares(frame: pd.DataFrame, depth: np.ndarray, log: ReadingLog) -> None:
    """The shares that are still missing, from a reading's height in m and this water `depth`."""
    depth = np.where(depth > 0, depth, np.nan)
    share = frame[SHARE].fillna(pd.Series(np.abs(values_of(frame, BELOW)) / depth))
    share = share.fillna(pd.Series(1 - values_of(frame, ABOVE_BED) / depth))
    if (deep := share > fields.DEEPEST_SHARE).any():
        found = f"the reading lies below the bed, at {share[deep].iloc[0]:.3g} times the water depth."
        log.refuse("implausible", found, "Check the two depths and their units.", frame[ROW][deep])
    frame[SHARE] = share.clip(0, 1)


def reduce_verticals(frame: pd.DataFrame, profile: str, log: ReadingLog) -> pd.DataFrame:
    """What `profile` makes of the readings of each vertical."""
    frame = _without_lost_cells(frame, log)
    vertical = _number_verticals(frame)
    if (count := vertical.max(initial=-1) + 1) == len(frame):
        return frame
    log.notes.append(f"{len(frame):,} readings in {count:,} verticals, profile `{profile}`")
    if SHARE in frame:  # the water depth may stand in only one row of a vertical
        _fill_shares(frame, pd.Series(values_of(frame, DEPTH)).groupby(vertical).transform("mean").to_numpy(), log)
        if (lost := frame[SHARE].isna() & has_height(frame) & (np.bincount(vertical) > 1)[vertical]).any():
            found = "readings of one vertical, but no water depth to place them in."
            log.refuse("vertical", found, "Add the total depth, or a column `% depth`.", frame[ROW][lost])
    return _apply_profile(frame, vertical, profile)


def _without_lost_cells(frame: pd.DataFrame, log: ReadingLog) -> pd.DataFrame:
    """A velocity in a vertical that lacks its height would count as the mean of another vertical."""
    is_placed = has_height(frame)
    lost = ~is_placed & ~(np.isnan(values_of(frame, SPEED)) & np.isnan(values_of(frame, U)))
    if GROUP in frame or not (is_placed.any() and lost.any()):
        return frame
    lost &= np.isin(place := places(frame), place[is_placed])
    log.leave_out(frame[ROW][lost], "its height in the vertical is missing")
    return frame[~lost].reset_index(drop=True)


def _number_verticals(frame: pd.DataFrame) -> np.ndarray:
    """For each reading the number of its vertical, counted in the order of the rows."""
    labels = np.arange(len(frame))
    if GROUP in frame:
        named = pd.factorize(frame[GROUP])[0]
        labels = np.where(named < 0, labels, len(frame) + named)
    elif (in_profile := has_height(frame)).any():
        labels[in_profile] = len(frame) + _clusters(frame[X].to_numpy()[in_profile], frame[Y].to_numpy()[in_profile])
    if fields.GAUGE in frame:  # a profiler that stays in its place gives a vertical at each time
        labels = labels * (len(frame) + 2) + np.where(frame[fields.GAUGE].isna(), 0, frame[fields.MOMENT] + 1)
    return pd.factorize(labels)[0]


def _apply_profile(frame: pd.DataFrame, vertical: np.ndarray, profile: str) -> pd.DataFrame:
    """The readings that `profile` keeps, or their mean in each vertical."""
    share = np.nan_to_num(values_of(frame, SHARE), nan=MEAN_FLOW_AT)
    measured = ~np.isnan(values_of(frame, SPEED)) | ~np.isnan(values_of(frame, U) + values_of(frame, V))
    profiles = _Profiles(vertical, share, measured | (np.bincount(vertical, measured) == 0)[vertical])
    if profile == "single":
        return _means(frame, profiles, profiles.single())
    if profile == "depth-average":
        return _means(frame, profiles, profiles.depth_average())
    keep = np.ones(len(frame), bool)
    if profile == "drop-lowest":
        keep = (profiles.nearest(1) == 0) | (profiles.nearest(0) > 0)  # a lone reading stays
    # Depth and level were measured once, and must not count once for each reading.
    bearer = profiles.heaviest(keep * (1 + profiles.nearest(MEAN_FLOW_AT)), frame)
    for name in (name for name in OF_THE_VERTICAL if name in frame):
        once = np.full(len(frame), np.nan)
        once[bearer] = profiles.mean(frame[name].to_numpy(), profiles.nearest(MEAN_FLOW_AT), or_any=True)
        frame = frame.assign(**{name: once})
    return frame[keep].reset_index(drop=True)


class _Profiles:
    """Weights of the readings. Those of a vertical add up to 1, and do not depend on the order of the rows."""

    def __init__(self, vertical: np.ndarray, share: np.ndarray, usable: np.ndarray) -> None:
        self.vertical, self.share, self.usable = vertical, share, usable

    def count(self, marked: np.ndarray | bool) -> np.ndarray:
        return np.bincount(self.vertical, marked & self.usable)[self.vertical]

    def nearest(self, share: float) -> np.ndarray:
        distance = np.where(self.usable, np.abs(self.share - share), np.inf)
        least = np.full(self.vertical.max() + 1, np.inf)
        np.minimum.at(least, self.vertical, distance)
        tied = distance <= least[self.vertical] + 1e-9
        return tied / self.count(tied)

    def single(self) -> np.ndarray:
        upper, lower = (self.count(np.abs(self.share - share) <= _NEAR) for share in (0.2, 0.8))
        between = self.count((self.share > 0.2 + _NEAR) & (self.share < 0.8 - _NEAR))
        two_point = (upper > 0) & (lower > 0) & (between == 0)
        return np.where(two_point, (self.nearest(0.2) + self.nearest(0.8)) / 2, self.nearest(MEAN_FLOW_AT))

    def depth_average(self) -> np.ndarray:
        three_point = (self.nearest(0.2) + 2 * self.nearest(MEAN_FLOW_AT) + self.nearest(0.8)) / 4
        return np.where(self.count(True) >= 3, three_point, self.usable / self.count(True))

    def heaviest(self, weights: np.ndarray, frame: pd.DataFrame) -> np.ndarray:
        """For each vertical the index of its reading with the most weight, the upper one of equals."""
        order = np.lexsort((values_of(frame, X) + values_of(frame, Y), self.share, -weights, self.vertical))
        return order[np.flatnonzero(np.diff(self.vertical[order], prepend=-1))]

    def mean(self, values: np.ndarray, weights: np.ndarray, or_any: bool = False) -> np.ndarray:
        """NaN where a weighted reading lacks the value; with `or_any`, the other readings stand in."""
        if not or_any:
            return np.bincount(self.vertical, np.where(weights > 0, weights * values, 0))
        known = ~np.isnan(values)
        weights = known * np.where((np.bincount(self.vertical, known * weights) > 0)[self.vertical], weights, 1)
        with np.errstate(invalid="ignore"):
            return self.mean(values, weights) / np.bincount(self.vertical, weights)


def _means(frame: pd.DataFrame, profiles: _Profiles, weights: np.ndarray) -> pd.DataFrame:
    result = frame.iloc[profiles.heaviest(weights, frame)].reset_index(drop=True)
    of_the_vertical = {*fields.PLACE, *OF_THE_VERTICAL}
    of_the_vertical |= {error(q) for q in OF_THE_VERTICAL for error in (fields.stated_error, fields.standard_error)}
    independent = {fields.standard_error(name) for name in (SPEED, TKE, *fields.COMPONENTS)}
    for name in (name for name in frame if name in fields.KINDS):
        values = frame[name].to_numpy()
        if name in independent:
            result[name] = np.sqrt(profiles.mean(values**2, weights**2))
        else:
            result[name] = profiles.mean(values, weights, or_any=name in of_the_vertical)
    if SHARE in frame:  # a mean over several heights stands for the mean flow
        mixed = np.bincount(
            profiles.vertical, weights * np.abs(profiles.share - result[SHARE].to_numpy()[profiles.vertical])
        )
        result[SHARE] = np.where(mixed > 1e-9, MEAN_FLOW_AT, result[SHARE])
    return result


def _clusters(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A label for each position, shared by those within 5 cm of each other."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    distinct, which = np.unique(x + 1j * y, return_inverse=True)
    xy = np.column_stack([distinct.real, distinct.imag])
    count = len(distinct)
    tree = KDTree(xy, balanced_tree=False)
    near = tree.query(xy, _NEIGHBOURS, distance_upper_bound=SAME_PLACE)[1]
    start, rank = np.nonzero(near < count)
    links = coo_array((np.ones(len(start), bool), (start, near[start, rank])), shape=(count, count))
    labels = connected_components(links, directed=False)[1].astype(int)
    # In a true vertical each position reaches all others. A dense track does not, and must not become one vertical.
    reached = np.bincount(start, minlength=count)
    chained = (reached < np.bincount(labels)[labels]) | (reached == _NEIGHBOURS)
    open_ = np.bincount(labels, chained)[labels] > 0
    for index in np.flatnonzero(open_).tolist():
        if open_[index]:
            around = np.array(tree.query_ball_point(xy[index], SAME_PLACE))
            around = around[open_[around]]
            labels[around], open_[around] = count + index, False
    return labels[which]
