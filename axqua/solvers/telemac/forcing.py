"""The boundary values: which of TELEMAC's sources gives each, and how a situation changes them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from axqua.core.errors import InputError
from axqua.solvers.telemac.boundaries import LiquidBoundary
from axqua.solvers.telemac.series import FOREVER, BoundarySeries
from axqua.solvers.telemac.steering import Steering, Value

FLOWS, LEVELS, CURVES = "PRESCRIBED FLOWRATES", "PRESCRIBED ELEVATIONS", "STAGE-DISCHARGE CURVES"
SOURCES, TIDES = "WATER DISCHARGE OF SOURCES", "OPTION FOR TIDAL BOUNDARY CONDITIONS"
COLUMN = {FLOWS: "Q({})", LEVELS: "SL({})"}
_RISE = 0.25  # of the built run: gentle enough for its time step, and leaves most of it to settle in


@dataclass(frozen=True, eq=False)
class Forcing:
    """Strongest first: a tide, a curve, a column of the liquid boundaries file, and the steering file's list."""

    steering: Steering
    boundaries: Sequence[LiquidBoundary]
    series: BoundarySeries | None
    start: float  # of the built run, on the model's clock
    end: float
    curves: Mapping[int, np.ndarray] = field(default_factory=dict)  # rows of discharge and level, by boundary
    source_series: BoundarySeries | None = None  # of the sources file, which beats the steering file's list
    lead_in: float = 0.0  # s that are simulated before `start`

    @property
    def begin(self) -> float:
        """The model's clock at its first step."""
        return self.start - self.lead_in

    def _listed(self, keyword: str, number: int) -> float | None:
        values = self.steering.numbers(keyword)
        return values[number - 1] if number <= len(values) else None

    def column(self, keyword: str, number: int) -> str | None:
        name = COLUMN[keyword].format(number)
        return name if self.series and name in self.series.columns else None

    def has_curve(self, number: int) -> bool:
        return bool(self._listed(CURVES, number))

    @property
    def tidal(self) -> list[int]:
        """The boundaries whose level TELEMAC computes from a tidal data base."""
        return [b.number for b in self.boundaries if b.has_level and self._listed(TIDES, b.number)]

    @property
    def _lacks_placeholder(self) -> bool:
        """Once a model has a series, TELEMAC reads a level even for a boundary whose tide then replaces it."""
        return any(self._listed(LEVELS, n) is None and not self.column(LEVELS, n) for n in self.tidal)

    def takes(self, keyword: str) -> list[int]:
        """The boundaries at which a discharge, or a level, counts if a column or the steering file's list gives it."""
        if keyword == FLOWS:
            numbers = [b.number for b in self.boundaries if b.has_flow]
        else:
            numbers = [b.number for b in self.boundaries if b.has_level and b.number not in self.tidal]
        return [number for number in numbers if not self.has_curve(number)]

    def value(self, keyword: str, number: int, time: float) -> float | None:
        """A boundary's discharge or level; None where the boundary conditions file gives it node by node."""
        if self.series and (name := self.column(keyword, number)):
            return self.series.at(name, time)
        value = self._listed(keyword, number)
        if value is None and (self.series or self.steering.entry(keyword)):
            raise InputError(
                f"{self.steering.path}: {self.steering.spelled(keyword)} has no value for liquid boundary {number}. "
                f"The list needs one for each of the {len(self.boundaries)} boundaries, with 0 as a placeholder."
            )
        return value

    def values(self, keyword: str, time: float) -> dict[int, float]:
        """The prescribed discharges or levels, by boundary."""
        values = {number: self.value(keyword, number, time) for number in self.takes(keyword)}
        return {number: value for number, value in values.items() if value is not None}

    def flows(self, time: float) -> dict[int, float]:
        """The prescribed discharges, withdrawals too."""
        return self.values(FLOWS, time)

    @property
    def inflows(self) -> dict[int, float]:
        """At the end of the run, which is the state that is compared. A wave that ends dry counts by its peak."""
        flows = self.flows(self.end)
        for number, flow in flows.items():
            if flow == 0 and self.series and (name := self.column(FLOWS, number)):
                flows[number] = float(self.series.between(self.start, self.end).columns[name].max())
        return {number: flow for number, flow in flows.items() if flow >= 0}

    @property
    def _bends(self) -> np.ndarray:
        parts = [series.between(self.start, self.end) for series in (self.series, self.source_series) if series]
        return np.unique(np.concatenate([[self.end], *(part.times for part in parts)]))

    def _over_time(self) -> tuple[np.ndarray, np.ndarray]:
        """The discharges (times, boundaries) and (times, point sources), at each time at which one of them bends."""
        times = self._bends

        def table(flows: Mapping[int, float], series: BoundarySeries | None) -> np.ndarray:
            values = np.tile(np.array([*flows.values()], float), (len(times), 1))
            for index, number in enumerate(flows):
                if series and (name := COLUMN[FLOWS].format(number)) in series.columns:
                    values[:, index] = np.interp(times, series.times, series.columns[name])
            return values

        return table(self.flows(self.end), self.series), table(self._sources, self.source_series)

    @property
    def _sources(self) -> dict[int, float]:
        """By number, as the steering file lists them. One that only the sources file gives has 0."""
        columns = self.source_series.columns if self.source_series else {}
        in_file = [int(name[2:-1]) for name in columns if re.fullmatch(r"Q\(\d+\)", name)]
        return dict.fromkeys(in_file, 0.0) | dict(enumerate(self.steering.numbers(SOURCES), 1))

    @property
    def total(self) -> float:
        """All that enters at the end of the run, through the boundaries and from point sources."""
        return sum(self.inflows.values()) + float(np.maximum(self._over_time()[1][-1], 0).sum())

    @property
    def peak(self) -> float:
        """The most that enters at one time during the run."""
        return float(np.maximum(np.hstack(self._over_time()), 0).sum(axis=1).max())

    @property
    def has_hydrograph(self) -> bool:
        """Whether a discharge changes during the run."""
        return bool(np.ptp(np.hstack(self._over_time()), axis=0).any())

    @property
    def has_level_series(self) -> bool:
        """Whether the level at an outflow changes during the run."""
        columns = self.series.between(self.start, self.end).columns if self.series else {}
        fixed = [boundary.number for boundary in self.outflows if not self.has_curve(boundary.number)]
        return any(np.ptp(columns[name]) for number in fixed if (name := self.column(LEVELS, number)))

    @property
    def has_sources(self) -> bool:
        """Whether point sources bring water."""
        return bool((self._over_time()[1] > 0).any())

    @property
    def has_transfer(self) -> bool:
        """Whether a source returns what another withdraws, as a pump does."""
        flows = self._over_time()[1].T
        return any(np.array_equal(one, -other) for one in flows if one.max() > 0 for other in flows)

    @property
    def outflows(self) -> list[LiquidBoundary]:
        """The boundaries that take the level of a situation."""
        return [b for b in self.boundaries if b.has_level and not b.has_flow and b.number not in self.tidal]

    def listed(self, keyword: str) -> list[float]:
        """The values at the end of the run for all boundaries, with 0 as TELEMAC's placeholder."""
        values = self.values(keyword, self.end)
        return [values.get(boundary.number, 0.0) for boundary in self.boundaries]

    def changed(self, inflows: Mapping[int, float], level: float | None) -> "Forcing":
        """With these inflows and this level at the outflow. A hydrograph is scaled, and a level series shifted."""
        built, series = self.inflows, self.series
        flows = {number: flow for number, flow in inflows.items() if flow != built.get(number, flow)}
        levels = {} if level is None else {boundary.number: level for boundary in self.outflows}
        for number, flow in flows.items():
            if series and (name := self.column(FLOWS, number)):
                old = series.columns[name]
                scaled = old * flow / built[number] if built[number] else np.full_like(old, flow)
                series = series.with_column(name, scaled)
        for number, new in levels.items():
            if series and (name := self.column(LEVELS, number)):
                series = series.with_column(name, series.columns[name] - series.at(name, self.end) + new)
        lists: dict[str, Value] = {k: self._list(k, new) for k, new in ((FLOWS, flows), (LEVELS, levels)) if new}
        if series and self._lacks_placeholder:
            lists[LEVELS] = self._list(LEVELS, levels)
        if curves := {number: 0 for number in levels if self.has_curve(number)}:
            left = [int(option) for option in self._list(CURVES, curves)]
            lists |= {CURVES: left} if any(left) else {CURVES: None, f"{CURVES} FILE": None}
        return replace(self, steering=self.steering.edited(lists), series=series)

    def rising_to_its_peak(self) -> "Forcing":
        """The boundary values pass from their first ones to those at the flood's peak, and then hold."""
        if not (series := self.series):
            return self
        peak = self._bends[np.maximum(np.hstack(self._over_time()), 0).sum(axis=1).argmax()]
        times = np.array([self.start, self.start + _RISE * (self.end - self.start), FOREVER])
        columns = series.at_times(np.array([self.start, peak, peak])).columns
        return replace(self, series=BoundarySeries(times, columns))

    def with_constant(self, columns: Sequence[str]) -> "Forcing":
        """These columns of the series hold their last value throughout."""
        series = self.series
        for name in columns:
            series = series and series.with_column(name, np.full_like(series.times, series.columns[name][-1]))
        return replace(self, series=series)

    def with_sources_times(self, factor: float) -> "Forcing":
        """A withdrawal stays as it is."""
        if factor == 1 or not self.has_sources:
            return self
        series, listed = self.source_series, self.steering.numbers(SOURCES)
        for name, flows in series.columns.items() if series else ():
            if series and name.startswith("Q("):
                series = series.with_column(name, np.where(flows > 0, flows * factor, flows))
        steering = self.steering.edited({SOURCES: [flow * factor if flow > 0 else flow for flow in listed] or None})
        return replace(self, steering=steering, source_series=series)

    def with_curve(self, rows: np.ndarray) -> "Forcing":
        """With this stage-discharge curve at the outflow."""
        numbers = [boundary.number for boundary in self.outflows]
        options = [int(option) for option in self._list(CURVES, dict.fromkeys(numbers, 1))]
        curves = {**self.curves, **dict.fromkeys(numbers, rows)}
        return replace(self, steering=self.steering.edited({CURVES: options}), curves=curves)

    def eased_from(self, built: "Forcing", seconds: float) -> BoundarySeries | None:
        """A series that passes from the `built` values to these; None if they are the same, or not all are known."""
        if self._lacks_placeholder:
            return None
        times = np.union1d(self.series.times if self.series else [FOREVER], [self.start, self.start + seconds])
        share = np.clip((times - self.start) / seconds, 0, 1)
        columns = dict(self.series.at_times(times).columns) if self.series else {}
        differs = False
        for keyword in (FLOWS, LEVELS):
            for number in self.takes(keyword):
                old, new = (np.array([one.value(keyword, number, t) for t in times], float) for one in (built, self))
                if np.isnan(new).any():
                    return None
                if not (built.has_curve(number) or np.isnan(old).any() or np.array_equal(old, new)):
                    columns[COLUMN[keyword].format(number)] = old + share * (new - old)
                    differs = True
        return BoundarySeries(times, columns) if differs else None

    def _list(self, keyword: str, new: Mapping[int, float]) -> list[float]:
        return [new.get(b.number, self._listed(keyword, b.number) or 0.0) for b in self.boundaries]
