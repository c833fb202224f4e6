"""When a steady run has settled, and how much longer it should run if it has not.

A solver's own test usually compares successive steps, which says more about the step than about the flow.
This one divides the later part of the run into three blocks, and continues the decay of their means.

Its time scale is the flushing time, the volume of water over the inflow, which a disturbance needs to leave a river.
A lake settles long before it is flushed, so the scale is at most the length of the built run, or of this one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from axqua.core.targets import rms
from axqua.flow.balance import Balance, final_imbalance
from axqua.flow.history import between

SHORTEST_SEGMENT = 0.2  # time scales that it takes to see a trend
_BLOCK = 0.2  # of the time so far
_PER_BLOCK = 8  # times at which the frames are interpolated
_FASTEST_DECAY = 0.2  # the shortest time constant that is believed, in time scales
_SLOWEST_DECAY = 0.6  # and the longest, in flushing times
_ALIGNED = 0.5  # the cosine between two successive changes from which they count as one drift
_WAVERING = 0.5  # of the built run, or of a shorter flushing time: so long a flow must be watched to only waver
_UNABATED = 0.8  # of the scatter before it; wavering that has fallen by less is not dying away
# A wavering flow is averaged over its last segment, with Hann's window. Over so many periods and frames, that leaves
# under 3 % of a swing and of its harmonics.
_AVERAGED_PERIODS, _AVERAGED_FRAMES = 3, 24
_PATH_OF_A_PERIOD = 5.7  # a sine covers so many times its scatter
_FAR = 5  # tolerances; from nearer than that, a leap saves less than it takes to judge the new state
_LIMIT_FLUSHES, _LIMIT_BUILT = 8, (4, 50)  # the limit in flushing times, kept between these multiples of the built run
# Of a whole mesh, some nodes at the water's edge flicker for ever: on the Rhine one in 200.
_MANY_POINTS, _FLICKERING = 500, 0.02


@dataclass(frozen=True)
class Verdict:
    ending: str  # settled, restless (its mean stands for the flow) or limit; "" to go on
    remaining: dict[str, float]
    time_scale: float
    more_seconds: float  # for the next segment of the run
    is_far: bool
    wavers: bool  # about a settled mean. Unless that ends the run, the next segment is averaged, and needs many frames.
    distance: float  # the largest change still to come, in tolerances
    needed_seconds: float  # until that is expected to be 1


@dataclass(frozen=True)
class _Trend:
    remaining: float  # the drift that is still expected, and the wobble about it
    decay_seconds: float
    keeps_direction: bool
    swings: bool  # to and fro, about a mean that has settled
    period: float  # s, of swings that are not dying away; 0 for others


@dataclass(frozen=True)
class Decay:
    """Of the means over three equal blocks of a run, continued as a geometric sequence. Sizes are RMS over points."""

    last_change: float
    shrink: float  # of a change from one block to the next
    to_come: float  # the sum of all changes after the last block
    keeps_direction: bool

    @classmethod
    def of(cls, means: np.ndarray, fastest: float, slowest: float) -> "Decay":
        """`means` are (3, points). `fastest` and `slowest` are the limits of a `shrink` that is believed."""
        changes = np.diff(means, axis=0)
        earlier, later = map(rms, changes)
        keeps_direction = bool(np.sum(changes[0] * changes[1]) > _ALIGNED * earlier * later * changes[0].size)
        # Changes that do not add up are no slow drift, however little they shrink.
        shrink = float(np.clip(later / earlier, fastest, slowest)) if keeps_direction else fastest
        # A change that falls faster than is believed is the turning point of a slow wave.
        to_come = max(later, earlier * shrink) * shrink / (1 - shrink)
        return cls(later, shrink, to_come, keeps_direction)


class SteadyStateTest:
    """A run's samples since its boundary values became constant at `start`, or since its last leap."""

    def __init__(
        self, tolerance: Mapping[str, float], flux_tolerance: float, built_seconds: float, start: float
    ) -> None:
        self._tolerance = tolerance
        self._flux_tolerance = flux_tolerance
        self._built = built_seconds
        self._start = self._since = start
        self._times: list[float] = []
        self._samples: list[Mapping[str, np.ndarray]] = []
        self._new_samples = 0  # since the last verdict

    def add(self, time: float, values: Mapping[str, np.ndarray]) -> None:
        """`values` are those of each quantity at its points or lines."""
        if not self._times or time > self._times[-1]:
            self._times.append(time)
            self._samples.append(values)
            self._new_samples += 1

    def leap(self) -> None:
        self._since, self._times, self._samples = self._times[-1], [], []

    def judge(self, balances: Sequence[Balance]) -> Verdict:
        times = np.array(self._times) - self._since
        elapsed = times[-1]
        total = self._times[-1] - self._start
        imbalance = final_imbalance(balances)
        flush = self._built if imbalance is None else balances[-1].volume / balances[-1].inflow
        scale = min(flush, max(self._built, total))
        decay = (_FASTEST_DECAY * scale, _SLOWEST_DECAY * flush)
        samples = {quantity: np.array([one[quantity] for one in self._samples]) for quantity in self._tolerance}
        trends = {
            quantity: _trend(times, _without_flickering(times, values), decay) for quantity, values in samples.items()
        }
        # Each is a trend with its distance in tolerances.
        unsettled = [(trend, trend.remaining / self._tolerance[quantity]) for quantity, trend in trends.items()]
        if imbalance is not None:
            unsettled.append((self._flux_trend(balances, imbalance, decay[0]), imbalance / self._flux_tolerance))
        largest = max(distance for _, distance in unsettled)
        unsettled = [(trend, distance) for trend, distance in unsettled if distance > 1]
        limit = np.clip(_LIMIT_FLUSHES * flush, _LIMIT_BUILT[0] * self._built, _LIMIT_BUILT[1] * self._built)
        # Once one quantity never comes to rest a mean is taken, so the others' swings need not die away.
        period = max((trend.period for trend, _ in unsettled if trend.swings), default=0.0)
        is_watched = elapsed >= _WAVERING * min(flush, self._built)
        wavers = is_watched and period > 0 and all(trend.swings for trend, _ in unsettled)
        is_averaged = self._new_samples >= _AVERAGED_FRAMES or largest <= _FAR  # of small swings, any mean will do
        self._new_samples = 0
        is_far = any(trend.keeps_direction and not trend.swings and distance > _FAR for trend, distance in unsettled)
        endings = {"settled": not unsettled, "restless": wavers and is_averaged, "limit": total >= limit}
        need = max((trend.decay_seconds * np.log(distance) for trend, distance in unsettled), default=0)
        more = np.clip(need / 2, max(scale / 15, elapsed / 8), max(scale / 4, elapsed / 2))
        more = _AVERAGED_PERIODS * period if wavers else more
        return Verdict(
            ending=next((ending for ending, applies in endings.items() if applies), ""),
            remaining={quantity: trend.remaining for quantity, trend in trends.items()},
            time_scale=float(scale),
            more_seconds=float(min(more, limit - total)),
            is_far=is_far and total < limit / 2 and not period,
            wavers=wavers,
            distance=float(largest),
            needed_seconds=float(min(max(need, more), limit - total)),
        )

    def _flux_trend(self, balances: Sequence[Balance], imbalance: float, decay_seconds: float) -> _Trend:
        times, excess = np.array([(b.time - self._since, b.excess) for b in balances if b.inflow]).T
        late = excess[times >= (1 - 2 * _BLOCK) * times[-1]]
        is_centred = abs(late.mean()) <= max(self._flux_tolerance, late.std() / 2)
        swings, period = _swinging(times, excess[:, None]) if is_centred and len(times) > 1 else (False, 0.0)
        return _Trend(imbalance, decay_seconds, bool(late.min() * late.max() > 0), swings, period)


def _without_flickering(times: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Leaves out those of many points that swing most. One that only drifts, as a pond that fills, always stays."""
    if values.shape[1] < _MANY_POINTS:
        return values
    steps = np.diff(values[times >= (1 - 3 * _BLOCK) * times[-1]], axis=0)
    swing = np.abs(steps).sum(axis=0) - np.abs(steps.sum(axis=0))
    return values[:, swing <= np.quantile(swing, 1 - _FLICKERING)]


def _trend(times: np.ndarray, values: np.ndarray, decay_seconds: tuple[float, float]) -> _Trend:
    width = _BLOCK * times[-1]
    blocks = _resampled(times, values, np.linspace(times[-1] - 3 * width, times[-1], 3 * _PER_BLOCK + 1)[1:])
    blocks = blocks.reshape(3, _PER_BLOCK, -1)
    fastest, slowest = np.exp(-width / np.array(decay_seconds)).clip(np.finfo(float).tiny)
    decay = Decay.of(blocks.mean(axis=1), fastest, slowest)
    seconds = -width / np.log(decay.shrink)
    # The run's result is the end of the last block, which is nearer to the steady state than that block's mean.
    to_come = decay.to_come * width / seconds * decay.shrink / (1 - decay.shrink)
    if not decay.keeps_direction:
        to_come = max(to_come, rms(blocks[-1].mean(axis=0) - blocks.mean(axis=(0, 1))))
    remaining = float(np.hypot(to_come, _wobble(blocks[-1])))
    return _Trend(remaining, float(seconds), decay.keeps_direction, *_swinging(times, values))


def _swinging(times: np.ndarray, values: np.ndarray) -> tuple[bool, float]:
    """Whether the flow has swung to and fro twice about one mean, by no more than before. If by no less, its period."""
    seconds = 3 * _BLOCK * times[-1]
    count = max(3 * _PER_BLOCK, int(np.sum(times >= times[-1] - seconds)))
    # Interpolating would shrink the swings where the frames are few.
    late = values[np.searchsorted(times, np.linspace(times[-1] - seconds, times[-1], count))]
    before, now = np.array_split(late, 2)
    scatter_before, scatter_now, scatter = (rms(part - part.mean(axis=0)) for part in (before, now, late))
    periods = sum(map(rms, np.diff(late, axis=0))) / (_PATH_OF_A_PERIOD * scatter) if scatter else 0.0
    drift = rms(now.mean(axis=0) - before.mean(axis=0))
    if periods < 2 or drift >= scatter_now or _UNABATED * scatter_now > scatter_before:
        return False, 0.0
    return True, seconds / periods if scatter_now > _UNABATED * scatter_before else 0.0


def _resampled(times: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    before, share = between(times, wanted)
    return values[before] + share[:, None] * (values[before + 1] - values[before])


def _wobble(block: np.ndarray) -> float:
    """The scatter about a straight line in time."""
    line, centred = np.linspace(-1, 1, len(block)), block - block.mean(axis=0)
    return rms(centred - np.outer(line, (line[:, None] * centred).sum(axis=0) / (line**2).sum()))
