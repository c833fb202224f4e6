"""A run's result files: the proof that TELEMAC wrote them whole, what is kept of them, and how that is read.

A good run keeps the last frame with its maxima, and the series at the gauges.
"""

import zipfile
from collections.abc import Collection
from pathlib import Path

import numpy as np

from axqua.core.errors import InputError
from axqua.core.launch import CANNOT_START, FROM_OUTSIDE
from axqua.core.quantities import BED_CHANGE, DEPTH, LEVEL, TKE, U, V
from axqua.flow.fields import BOTTOM, FRICTION
from axqua.flow.frames import Frames
from axqua.flow.history import History, NotKeptError, Watch
from axqua.flow.mesh import Mesh
from axqua.flow.planes import history_on_planes
from axqua.flow.plausibility import not_finite
from axqua.flow.selafin import (
    HIGHEST_LEVEL,
    HIGHEST_LEVEL_TIME,
    HIGHEST_SPEED,
    HIGHEST_SPEED_TIME,
    Selafin,
    english,
    write_selafin,
)
from axqua.solvers.programs import ProgramError
from axqua.solvers.telemac import listing
from axqua.solvers.telemac.module import GAIA, MODULES, Module
from axqua.solvers.telemac.plan import HISTORY, PLANE_HISTORY, PLANE_SERIES, PROBES, SERIES, WATCH

_WET = 0.01  # m; TELEMAC counts only deeper water for its maxima


class KeptFrames(Frames):
    """What a good run has kept in its `folder`. Raises `NotKeptError` for all that is missing there."""

    def __init__(self, folder: Path, module: Module, mesh: Mesh, counts_from: float | None = None) -> None:
        self._folder = folder
        self._mesh = mesh
        self._module = module
        self._flow = self._file(module.result_file)
        self.names = self._flow.names
        self.counts_from = counts_from

    def _file(self, name: str) -> Selafin:
        try:
            result = Selafin(self._folder / name)
        except InputError as error:
            raise NotKeptError(str(error)) from None
        if not result.frames or result.nodes != len(self._mesh.x):
            raise NotKeptError(f"{result.path} holds no whole frame of this mesh")
        return result

    @property
    def mesh(self) -> Mesh:
        return self._mesh

    def times(self) -> np.ndarray:
        return self._flow.times()

    def read(self, name: str, frame: int = -1) -> np.ndarray:
        return _holding(self._file(GAIA.result_file) if name == BED_CHANGE else self._flow, name).read(name, frame)

    def on_planes(self, name: str) -> np.ndarray:
        return _holding(self._file(self._module.planes_file), name).whole(name)

    def highest(self, quantity: str) -> np.ndarray:
        if quantity == LEVEL:
            return np.maximum(self.read(HIGHEST_LEVEL), self.read(BOTTOM))
        return self.read(HIGHEST_SPEED)

    def history(self, watch: Watch) -> History:
        return self._history(HISTORY)

    def history_on_planes(self) -> History:
        return self._history(PLANE_HISTORY)

    def _history(self, name: str) -> History:
        try:
            return History.load(self._folder / name)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            raise NotKeptError(f"{self._folder} holds no series over time") from None


def _holding(result: Selafin, name: str) -> Selafin:
    if name not in result.names:
        raise NotKeptError(f"{result.path} does not hold {name}")
    return result


def require_good_end(code: int, printed: str) -> None:
    if code or listing.GOOD_END not in printed:
        how = f"with exit code {code}" if code else "before its end, with exit code 0"
        passed_on = code if code in (*FROM_OUTSIDE, *CANNOT_START) else 1
        raise ProgramError(f"TELEMAC stopped {how}: {listing.cause(printed)}", passed_on)


def whole_results(
    work: Path, main: Module, modules: Collection[str], printed: str, begin: float, seconds: float, step: float
) -> Selafin:
    """The flow's frames, once those of all modules are finite and last for `seconds` from `begin`."""
    files = [file for name, module in MODULES.items() if name in modules for file in module.files]
    results = {file: written_result(work / file) for file in files}
    flow = results[main.result_file]
    reached = flow.time() - begin
    if abs(reached - seconds) > step / 2:
        raise ProgramError(f"the last frame is at {reached:g} s of {seconds:g} s: {listing.cause(printed)}")
    for result in results.values():
        if result is not flow and result.time() - result.time(0) < reached - 1.5 * step:  # GAIA's clock may run faster
            raise ProgramError(f"{result.path.name} ends at {result.time():g} s, before the flow does")
        if flaw := not_finite(result, (DEPTH, U, V, BOTTOM, FRICTION, TKE, BED_CHANGE)):
            raise ProgramError(flaw)
    return flow


def written_result(path: Path, holds_points: bool = False) -> Selafin:
    try:
        result = Selafin(path, holds_points)
    except InputError as error:
        raise ProgramError(str(error)) from None
    if not result.frames:
        raise ProgramError(f"{path.name} holds no frame")
    return result


def keep_last_frame(result: Selafin, target: Path, maxima_from: float | None = None, wavers: bool = False) -> None:
    """Of a flow that `wavers`, the mean of all frames. Hann's window keeps a period that is cut off from counting."""
    last = variables = result.variables()
    weights = np.hanning(result.frames)
    for frame in range(1, result.frames - 1) if wavers else ():
        own = result.variables(frame)  # as differences, so that the bed and the friction stay exactly what they are
        share = weights[frame] / weights.sum()
        variables = {name: variables[name] + share * (own[name] - last[name]) for name in last}
    if maxima_from is not None:
        labels = {english(label): label for label in variables}
        variables |= {labels.get(name, name): own for name, own in _maxima_since(result, maxima_from).items()}
    write_selafin(target, result.grid(), [(result.time(), variables)])


def _maxima_since(result: Selafin, time: float) -> dict[str, np.ndarray]:
    """Where TELEMAC's own maximum came before `time`, or it keeps none, that of the later frames takes its place."""
    level, speed = result.read(BOTTOM), np.zeros(result.nodes)
    for frame in np.flatnonzero(result.times() >= min(time, result.time())).tolist():
        depth = result.read(DEPTH, frame)
        is_wet = depth > _WET
        level = np.maximum(level, np.where(is_wet, result.read(BOTTOM, frame) + depth, -np.inf))
        speed = np.maximum(speed, is_wet * np.hypot(result.read(U, frame), result.read(V, frame)))
    maxima = {HIGHEST_LEVEL: level, HIGHEST_SPEED: speed}
    for name, when in ((HIGHEST_LEVEL, HIGHEST_LEVEL_TIME), (HIGHEST_SPEED, HIGHEST_SPEED_TIME)):
        if when in result.names:
            maxima[name] = np.where(result.read(when) >= time, result.read(name), maxima[name])
    return maxima


def keep_history(result: Selafin, folder: Path, step: float) -> None:
    """From TELEMAC's series at the watched nodes, or else from the whole frames of its `result`."""
    watch = Watch.load(folder / WATCH)
    source = _series(result, SERIES, len(watch.nodes), step) if (folder / PROBES).exists() else result
    columns = np.argsort(source.station_numbers()) if source.holds_points else watch.nodes
    _save(History.of(source.times(), source.names, lambda name: source.series(name, columns), watch), folder / HISTORY)


def keep_history_on_planes(result: Selafin, planes: int, folder: Path, step: float) -> None:
    """TELEMAC-3D writes each node once for each plane, from the bed up."""
    watch = Watch.load(folder / WATCH)
    source = _series(result, PLANE_SERIES, planes * len(watch.nodes), step)
    columns = np.argsort(source.station_numbers(), kind="stable").reshape(-1, planes).T

    def read(name: str) -> np.ndarray:
        return source.series(name, columns).swapaxes(0, 1)

    _save(history_on_planes(source.times(), source.names, read, watch), folder / PLANE_HISTORY)


def _series(result: Selafin, name: str, nodes: int, step: float) -> Selafin:
    source = written_result(result.path.with_name(name), holds_points=True)
    if source.nodes != nodes:
        raise ProgramError(f"TELEMAC wrote series at {source.nodes} of the {nodes} nodes around the gauges")
    if source.time() < result.time() - step / 2:
        raise ProgramError("the series at the gauges end before the run does")
    return source


def _save(history: History, path: Path) -> None:
    if not all(np.isfinite(values).all() for values in history.table.values()):
        raise ProgramError("the series at the gauges are not finite")
    history.save(path)
