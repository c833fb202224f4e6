"""When a steady run has settled, and how much longer it should run if it has not.

TELEMAC's own test compares successive steps, which says more about the step than about the flow. This one divides
the later part of the run into three blocks, and continues the decay of their means as an exponential.
Its unit of time is the flushing time, the volume of water over the inflow, which a disturbance needs to leave.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from axqua.solvers.telemac.listing import Balance, flux_imbalance

_BLOCK = 0.2  # of the time so far
_PER_BLOCK = 8  # times at which the frames are interpolated
_FASTEST_DECAY, _SLOWEST_DECAY = 0.2, 0.6  # time constants that are believed, in flushing times
_PATIENCE = 2.0  # flushing times, after which a flow that only wavers is left as it is
_LIMIT_FLUSHES, _LIMIT_BUILT = 8, (4, 50)  # the limit in flushing times, kept between these multiples of the built run


@dataclass(frozen=True)
class Verdict:
    ending: str  # settled, restless or limit; "" to go on
    remaining: dict[str, float]
    flush_seconds: float
    more_seconds: float  # for the next leg
    is_far: bool  # whether a leap to an extrapolated state would save more than it takes to judge that anew


@dataclass(frozen=True)
class _Trend:
    to_come: float  # the drift that is still expected
    wobble: float  # about the drift
    decay_seconds: float
    only_wavers: bool

    @property
    def remaining(self) -> float:
        return float(np.hypot(self.to_come, self.wobble))


class Progress:
    """A run's samples and balances since the boundary values became constant, or since its last leap."""

    def __init__(
        self, tolerance: Mapping[str, float], flux_tolerance: float, built_seconds: float, start: float
    ) -> None:
        self._tolerance, self._flux_tolerance, self._built = tolerance, flux_tolerance, built_seconds
        self._start = self._since = start
        self._times: list[float] = []
        self._samples: list[np.ndarray] = []

    def add(self, time: float, values: np.ndarray) -> None:
        """`values` are (points, quantities), in the order of the tolerances."""
        if not self._times or time > self._times[-1]:
            self._times.append(time)
            self._samples.append(values)

    def leap(self) -> None:
        self._since, self._times, self._samples = self._times[-1], [], []

    def judge(self, balances: Sequence[Balance]) -> Verdict:
        times, balances = np.array(self._times) - self._since, [b for b in balances if b.time > self._since]
        elapsed, total, imbalance = times[-1], self._times[-1] - self._start, flux_imbalance(balances)
        flush = self._built if imbalance is None else balances[-1].volume / balances[-1].inflow
        unit = min(flush, self._built)
        decay = (_FASTEST_DECAY * unit, _SLOWEST_DECAY * flush)
        samples = dict(zip(self._tolerance, np.moveaxis(self._samples, 2, 0), strict=True))
        trends = {quantity: _trend(times, values, decay) for quantity, values in samples.items()}
        unsettled = {q: trend for q, trend in trends.items() if trend.remaining > self._tolerance[q]}
        needs = [trend.decay_seconds * np.log(trend.remaining / self._tolerance[q]) for q, trend in unsettled.items()]
        only_wavers = all(trend.only_wavers for trend in unsettled.values())
        if imbalance is not None and imbalance > self._flux_tolerance:
            needs.append(decay[0] * np.log(imbalance / self._flux_tolerance))
            late = np.array([b.excess for b in balances if b.inflow and b.time >= balances[-1].time - _BLOCK * elapsed])
            only_wavers &= abs(late.mean()) <= max(self._flux_tolerance, late.std() / 2)
        limit = np.clip(_LIMIT_FLUSHES * flush, *(factor * self._built for factor in _LIMIT_BUILT))
        endings = {
            "settled": not needs,
            "restless": only_wavers and elapsed >= _PATIENCE * unit,
            "limit": total >= limit,
        }
        need = max(needs, default=0)
        more = np.clip(need / 2, max(unit / 15, elapsed / 8), max(unit / 4, elapsed / 2))
        return Verdict(
            ending=next((ending for ending, applies in endings.items() if applies), ""),
            remaining={quantity: trend.remaining for quantity, trend in trends.items()},
            flush_seconds=flush,
            more_seconds=float(min(more, limit - total)),
            is_far=bool(need > 1.5 * shortest_leg(flush, self._built) and not only_wavers and total < limit / 2),
        )


def shortest_leg(flush_seconds: float, built_seconds: float) -> float:
    """What it takes to see a trend."""
    return _FASTEST_DECAY * min(flush_seconds, built_seconds)


def _trend(times: np.ndarray, values: np.ndarray, decay: tuple[float, float]) -> _Trend:
    width = _BLOCK * times[-1]
    blocks = _resampled(times, values, np.linspace(times[-1] - 3 * width, times[-1], 3 * _PER_BLOCK + 1)[1:])
    blocks = blocks.reshape(3, _PER_BLOCK, -1)
    earlier, later = (_rms(change) for change in np.diff(blocks.mean(axis=1), axis=0))
    rate = np.log(earlier / later) / width if earlier > later > 0 else 0.0
    rate = float(np.clip(rate, 1 / decay[1], 1 / decay[0]))
    # A change that falls faster than is believed is the turning point of a slow wave.
    shrink = np.exp(-rate * width)
    to_come = max(later, earlier * shrink) * rate * width * (shrink / (1 - shrink)) ** 2
    first, last = _wobble(blocks[0]), _wobble(blocks[-1])
    path = sum(_rms(step) for step in np.diff(blocks.reshape(3 * _PER_BLOCK, -1), axis=0))
    aimless = _rms(blocks[-1].mean(axis=0) - blocks[0].mean(axis=0)) < 0.2 * path
    return _Trend(float(to_come), last, 1 / rate, aimless and last > 0.5 * first)


def _resampled(times: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    place = np.interp(wanted, times, np.arange(len(times)))
    below = np.minimum(place.astype(int), len(times) - 2)
    return values[below] + (place - below)[:, None] * (values[below + 1] - values[below])


def _wobble(block: np.ndarray) -> float:
    """The scatter about a straight line in time."""
    line, centred = np.linspace(-1, 1, len(block)), block - block.mean(axis=0)
    return _rms(centred - np.outer(line, (line[:, None] * centred).sum(axis=0) / (line**2).sum()))


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2))) if values.size else 0.0
