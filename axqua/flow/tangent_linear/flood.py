"""The derivatives of a flood, in the form in which a run keeps them: all that sampling reads, and not the frames."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from axqua.core.quantities import DEPTH, DISCHARGE, LEVEL, SPEED, U, V
from axqua.flow.fields import BOTTOM, Table
from axqua.flow.frames import Frames
from axqua.flow.history import History, Watch, between
from axqua.flow.sites import Sites
from axqua.flow.tangent_linear.flow import Flow
from axqua.flow.tangent_linear.march import march
from axqua.flow.tangent_linear.perturbation import Perturbation
from axqua.flow.tangent_linear.sampling import STEP, Change, differences
from axqua.flow.tangent_linear.system import NoDerivativesError

_END, _HIGHEST, _SERIES, _SCALE = "end", "highest", "series", "scale"


@dataclass(frozen=True, eq=False)
class Slopes:
    names: np.ndarray  # of the parameters
    times: np.ndarray  # of the series
    places: np.ndarray  # and their places and lines, as in a `History`
    lines: np.ndarray
    # By "part/field": half precision (parameters, ...), to be multiplied by the factors under "scale/part/field".
    arrays: Mapping[str, np.ndarray]

    def save(self, path: Path) -> None:
        np.savez(path, names=self.names, times=self.times, places=self.places, lines=self.lines, **self.arrays)  # type: ignore[arg-type]

    @classmethod
    def load(cls, path: Path) -> "Slopes":
        with np.load(path) as kept:
            arrays = dict(kept)
        return cls(arrays.pop("names"), arrays.pop("times"), arrays.pop("places"), arrays.pop("lines"), arrays)

    def at(self, frames: Frames, sites: Sites, quantities: Sequence[str], wet_depth: float) -> Table:
        """By parameter (points, quantities). Raises `NotKeptError` for a record that was not watched."""
        changes = map(self._change, range(len(self.names)))
        return dict(zip(self.names.tolist(), differences(frames, changes, sites, quantities, wet_depth), strict=True))

    def _change(self, parameter: int) -> Change:
        def part(wanted: str) -> Table:
            return {
                key.partition("/")[2]: values[parameter].astype(float) * self.arrays[f"{_SCALE}/{key}"][parameter]
                for key, values in self.arrays.items()
                if key.startswith(wanted)
            }

        series = part(_SERIES)
        history = History(self.times, self.places, self.lines, series) if series else None
        return Change(part(_END), part(_HIGHEST), history)


@np.errstate(all="ignore")  # what is not finite is refused
def flood_slopes(
    frames: Frames,
    chosen: Sequence[int],
    flow_at: Callable[[int], Flow],
    perturbations_of: Callable[[Flow], Mapping[str, Perturbation]],
    watch: Watch | None,
) -> Slopes:
    """From the `chosen` frames, of which one at a time is read. The first is the start, which no parameter changes."""
    if not chosen or not (names := list(perturbations_of(flow_at(chosen[-1])))):
        raise NoDerivativesError("no frames or no parameters")
    times = frames.times()[chosen]

    def moments() -> Iterator[tuple[Flow, list[Perturbation]]]:
        for frame in chosen[1:]:
            flow = flow_at(frame)
            yield flow, list(perturbations_of(flow).values())

    peaks = {quantity: _Peaks(frames, chosen[1:], quantity, len(names)) for quantity in (LEVEL, SPEED)}
    rows = []
    for index, (flow, changes) in enumerate(march(times, moments())):
        along = changes[U] * (flow.u / flow.least_speed)[:, None] + changes[V] * (flow.v / flow.least_speed)[:, None]
        peaks[LEVEL].add(index, flow.wet, changes[DEPTH])
        peaks[SPEED].add(index, flow.wet, along)
        if watch:
            rows.append(_watched(flow, changes, watch))
    parts = {_END: {name: values.T for name, values in changes.items()}}
    parts[_HIGHEST] = {quantity: peak.slopes() for quantity, peak in peaks.items()}
    parts[_SERIES] = _series(rows) if watch else {}
    places, lines = (watch.places, watch.lines) if watch else np.empty((2, 0))
    return Slopes(np.array(names), times[1:], places, lines, _packed(parts))


class _Peaks:
    """The derivative of a maximum over time is that of the value at the time of the maximum."""

    def __init__(self, frames: Frames, chosen: Sequence[int], quantity: str, parameters: int) -> None:
        times = frames.times()[chosen]
        since = times[0] if frames.counts_from is None else min(frames.counts_from, times[-1])
        counted = np.flatnonzero(times >= since)
        values = np.array([_height(frames, chosen[index], quantity) for index in counted.tolist()], np.float32)
        self._before, self._share = between(times, _peak_times(times[counted], values))
        self._sums = np.zeros((values.shape[1], parameters), np.float32)
        self._weights = np.zeros(values.shape[1])

    def add(self, index: int, is_wet: np.ndarray, slopes: np.ndarray) -> None:
        weights = is_wet * np.maximum(1 - np.abs(self._before + self._share - index), 0)
        nodes = np.flatnonzero(weights)
        self._sums[nodes] += weights[nodes, None] * slopes[nodes]
        self._weights += weights

    def slopes(self) -> np.ndarray:
        return self._sums.T / np.where(self._weights > 0, self._weights, 1)


def _height(frames: Frames, frame: int, quantity: str) -> np.ndarray:
    return frames.read(DEPTH, frame) if quantity == LEVEL else np.hypot(frames.read(U, frame), frames.read(V, frame))


def _peak_times(times: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each column of (times, nodes), the top of the parabola through its highest value and those beside it."""
    top, each = values.argmax(axis=0), np.arange(values.shape[1])
    before, after = np.maximum(top - 1, 0), np.minimum(top + 1, len(times) - 1)
    rise = (values[top, each] - values[before, each]) / (times[top] - times[before])
    fall = (values[top, each] - values[after, each]) / (times[after] - times[top])
    vertex = (times[before] + times[top] + rise / (rise + fall) * (times[after] - times[before])) / 2
    return np.where(np.isfinite(vertex), vertex, times[top])


def _watched(flow: Flow, changes: Table, watch: Watch) -> Table:
    """The derivatives (parameters, places or lines) of one time in a history."""
    state = {DEPTH: flow.depth, U: flow.u, V: flow.v, BOTTOM: flow.bed}
    near = {name: values[watch.nodes].T for name, values in changes.items()}
    largest = np.abs(np.hstack(list(near.values()))).max(axis=1, keepdims=True, initial=0)
    steps = STEP / np.where(largest > 0, largest, 1)

    def read(name: str) -> np.ndarray:
        """The first row is the flow itself, and each other has moved with one parameter."""
        own = state[name][watch.nodes] if name in state else np.zeros(len(watch.nodes))
        return np.vstack([own, own + steps * near.get(name, 0.0)])

    table = History.of(np.empty(0), [*changes, BOTTOM], read, watch).table
    return {name: (values[1:] - values[0]) / steps for name, values in table.items() if name != BOTTOM}


def _series(rows: Sequence[Table]) -> Table:
    """As (parameters, times, places or lines). A place that is dry takes the slopes of a wet frame beside its own."""
    series = {name: np.stack([row[name] for row in rows], axis=1) for name in rows[0]}
    is_wet = np.pad(series[DEPTH].any(axis=0), ((1, 1), (0, 0)))
    source = np.arange(len(rows))[:, None] + np.select([is_wet[1:-1], is_wet[2:], is_wet[:-2]], [0, 1, -1])
    at_places = {name: values for name, values in series.items() if name != DISCHARGE}
    return series | {name: np.take_along_axis(values, source[None], axis=1) for name, values in at_places.items()}


def _packed(parts: Mapping[str, Table]) -> Table:
    """Three digits are more than the derivatives have."""
    arrays = {}
    for part, table in parts.items():
        for name, values in table.items():
            scale = np.abs(values).max(axis=tuple(range(1, values.ndim)), keepdims=True, initial=0)
            arrays[f"{part}/{name}"] = (values / np.where(scale > 0, scale, 1)).astype(np.float16)
            arrays[f"{_SCALE}/{part}/{name}"] = scale
    return arrays
