"""Which moment of a run each reading is compared with."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

import numpy as np
import pandas as pd

from axqua.core.quantities import ARRIVAL, BED_CHANGE, DISCHARGE, QUANTITIES
from axqua.core.situations import Situation
from axqua.core.targets import MAXIMUM, MEAN
from axqua.core.text import listed, quoted
from axqua.measurements import fields
from axqua.measurements.fields import GAUGE, ID, INTERVAL, ROW, STATISTIC, TIME, values_of
from axqua.measurements.identifiers import as_keys
from axqua.measurements.records import without_blunders
from axqua.measurements.repeats import averaged
from axqua.measurements.sources import Measured
from axqua.measurements.verticals import sensors
from axqua.solvers.solver import Solver, Timeline

SPIN_UP, BEFORE, AFTER = "during the spin-up", "before the run", "after the run"
_NO_START = "it has dates, but the model's time 0 has none."
IS_MARK = "is a mark"  # a column of the readings of a steady flow
_ROUNDING = 1e-3  # s by which a reading may miss the run's ends
_TIMELESS = (ARRIVAL, BED_CHANGE)  # they have no moment of their own


@dataclass(frozen=True, eq=False)
class Clock:
    """The time of one situation. Problems go into the sources' logs."""

    solver: Solver
    situation: Situation
    sources: Sequence[Measured]
    has_statistic: bool = False  # as the points of a predicted flood have, without any source

    @cached_property
    def timeline(self) -> Timeline:
        return self.solver.timeline(self.situation)

    @cached_property
    def unsteady(self) -> str:
        """Why the flow changes over time, or "". Of a user's own program only the targets tell."""
        if self.timeline.has_ramp and any(map(self._is_record_of_the_run, self.sources)):
            return "its boundary values change at first, and a gauge records that"
        if self.timeline.unsteady or self.solver.capabilities.knows_quantities:
            return self.timeline.unsteady
        states_moments = self.has_statistic or any(one.keys.statistic or _has_times(one) for one in self.sources)
        return "its targets have times or a `statistic`" if states_moments else ""

    def _is_record_of_the_run(self, source: Measured) -> bool:
        is_on_the_clock = bool(self.start or (source.dating and not source.dating.is_dated))
        return _has_times(source) and is_on_the_clock and not source.keys.period

    @property
    def why(self) -> str:
        """The end of "The model is steady: ..." or "The model is unsteady: ..."."""
        if self.unsteady:
            return self.unsteady
        if self.solver.capabilities.knows_quantities:
            return "nothing that drives its flow changes over time"
        return "no target has a time or a `statistic`"

    @property
    def start(self) -> datetime | None:
        return self.situation.start or self.timeline.origin

    def timed(self, source: Measured, frame: pd.DataFrame) -> pd.DataFrame:
        """The wanted readings with their TIME on the model's clock, or their STATISTIC. Empty if they are refused."""
        known = len(source.log.problems)
        if self.solver.capabilities.follows_time or not self._needs_time(source, frame):
            frame = self._in_a_flood(source, frame) if self.unsteady else self._in_a_steady_flow(source, frame)
        return frame if len(source.log.problems) == known else frame.iloc[:0]

    def reasons(self, source: Measured, frame: pd.DataFrame) -> np.ndarray:
        """For each reading "", or why the run has no value to compare it with."""
        time = values_of(frame, TIME)
        begin = self.timeline.begin or 0.0
        end = self.timeline.end or self.situation.duration or np.inf
        fitted_from = begin + (self.situation.spin_up or 0)
        is_after = time + (source.keys.interval or 0) > end + _ROUNDING
        which = np.select([time < begin - _ROUNDING, is_after, time < fitted_from - _ROUNDING], [1, 2, 3])
        reasons = np.array(["", BEFORE, AFTER, SPIN_UP], object)[which]
        for reason in (BEFORE, AFTER, SPIN_UP) if which.any() else ():
            source.log.leave_out(frame[ROW][reasons == reason], reason)
        if (has_time := ~np.isnan(time)).any() and which[has_time].all():
            run = f"from {self._moment(fitted_from)}" + (f" to {self._moment(end)}" if np.isfinite(end) else " on")
            source.log.refuse(
                "outside_period",
                f"its readings run from {self._moment(np.nanmin(time))} to {self._moment(np.nanmax(time))}, "
                f"but the run is compared {run}.",
                "Check the situation's `start` and `spin_up`, and the source's `timezone`"
                f"{' and `date_order`' if source.keys.date_order else ''}.",
            )
        return reasons

    def _moment(self, seconds: float) -> str:
        if not self.start:
            return f"{seconds:.10g} s"
        date = pd.Timestamp(self.start.timestamp() + seconds, unit="s", tz=UTC)
        return f"{date:%Y-%m-%d %H:%M} UTC ({seconds:.10g} s)"

    def _needs_time(self, source: Measured, frame: pd.DataFrame) -> bool:
        kinds = {
            "a record over time": not source.keys.period and _has_times(source),
            "`statistic: maximum`": source.keys.statistic == MAXIMUM,
            **{name: name in _held(frame) for name in (ARRIVAL, DISCHARGE)},
        }
        if found := [kind for kind, is_found in kinds.items() if is_found]:
            source.log.refuse(
                "not_supported",
                f"{self.solver.model.label} is compared at points in its steady state, not with {listed(found)}.",
                "Give one value for each point, or use TELEMAC-2D or `solver: command`.",
            )
        return bool(found)

    def _in_a_steady_flow(self, source: Measured, frame: pd.DataFrame) -> pd.DataFrame:
        log, dating = source.log, source.dating
        flood = "For a flood, give the situation `hydrographs`, or use an unsteady model."
        if GAUGE in frame and source.keys.period and source.keys.statistic == MAXIMUM:
            found = "the readings of its `period` are averaged, so they are no `statistic: maximum`."
            log.refuse("statistic", found, "Remove `statistic`, or give one value for each position.")
        elif dating and source.keys.period:
            log.notes.append("the readings of the period are averaged at each position")
            sensor = sensors(frame, self.solver.model.three_dimensional)
            frame = averaged(without_blunders(frame, sensor, log), sensor)
        elif dating and GAUGE in frame and (rows := frame[ROW][frame[GAUGE] == frame[GAUGE].dropna().min()]).size:
            log.refuse(
                "record_in_steady",
                f"it is a record over time: {len(rows):,} rows share one position and differ in "
                f"{quoted(dating.header)}. But the situation {self.situation.name!r} is steady.",
                f"Choose one time or period with `period: [FROM, TO]`, whose readings are averaged. {flood}",
                rows,
            )
        elif dating and not dating.is_dated:
            advice = f"If the column is only a label, `ignore` it. {flood}"
            found = (
                f"{quoted(dating.header)} holds times of a run, but the situation {self.situation.name!r} is steady."
            )
            log.refuse("record_in_steady", found, advice, keys={"ignore": [dating.header]})
        elif ARRIVAL in _held(frame) and self.solver.capabilities.knows_quantities:
            log.refuse("record_in_steady", f"the steady situation {self.situation.name!r} has no {ARRIVAL}.", flood)
        elif dating:
            log.notes.append(f"{quoted(dating.header)} is only a label, since the flow is steady")
        frame = frame.drop(columns=[TIME, GAUGE], errors="ignore")
        return frame.assign(**{IS_MARK: 1.0}) if source.keys.statistic == MAXIMUM else frame

    def _in_a_flood(self, source: Measured, frame: pd.DataFrame) -> pd.DataFrame:
        log, dating, interval = source.log, source.dating, source.keys.interval
        statistic = None if interval else source.keys.statistic  # a mean has a time, unlike the others
        momentary = [name for name in _held(frame) if name not in _TIMELESS]
        needs_moment = frame[momentary].notna().any(axis=1).to_numpy()
        if statistic and dating and GAUGE in frame:
            found = f"it is a record over time, by {quoted(dating.header)}, and has `statistic: {statistic}` too."
            log.refuse("statistic", found, "Remove `statistic`, or give one value for each position.")
        if statistic or not momentary:
            if statistic:
                log.notes.append(f"compared with the run's {statistic}")
            frame = frame.drop(columns=[TIME, GAUGE], errors="ignore")
            return frame.assign(**{STATISTIC: np.where(needs_moment, statistic or "", "")})
        if dating and dating.problems:
            peaks = "" if GAUGE in frame else "If these are high-water marks, set `statistic: maximum`."
            log.problems += [problem.advising(peaks) for problem in dating.problems]
        elif (timeless := needs_moment & np.isnan(values_of(frame, TIME))).any():
            log.refuse(
                "no_moment",
                f"{listed(momentary)} has no time, but the model is unsteady: {self.unsteady}.",
                "Add a column `time`, or set `statistic`: `maximum` for high-water marks, `end` for the last moment.",
                frame[ROW][timeless] if dating else (),
                {"statistic": MAXIMUM},
            )
        elif dating and dating.is_dated and not self.start:
            where = "`calibration.start`, or `start` in its situation"
            log.refuse("no_start", _NO_START, f"Set {where}, with its zone.")
        elif dating and self.start and dating.is_dated:
            frame = frame.assign(**{TIME: frame[TIME] - self.start.timestamp()})
            log.notes.append(f"time zone: {dating.zone}")
        if interval:
            log.notes.append(f"compared with the run's mean over the {interval:g} s that follow each time")
            frame = frame.assign(**{STATISTIC: np.where(needs_moment, MEAN, "")})
            frame[INTERVAL] = np.where(needs_moment, interval, np.nan)
        return frame.assign(**{TIME: np.where(needs_moment, values_of(frame, TIME), np.nan)})


def apart_by_moment(frame: pd.DataFrame) -> pd.DataFrame:
    """A point has one moment, so an arrival time or a bed change gets a point of its own beside a level."""
    has_moments = TIME in frame or STATISTIC in frame
    timeless = [name for name in _held(frame) if name == ARRIVAL or (name == BED_CHANGE and has_moments)]
    if not timeless or len(_held(frame)) == 1:
        return frame
    parts = [frame.drop(columns=timeless)]
    parts += [
        frame.drop(columns=[q for q in (*QUANTITIES, TIME, STATISTIC, INTERVAL, GAUGE) if q != name and q in frame])
        for name in timeless
    ]
    return pd.concat([part[part[_held(part)].notna().any(axis=1)] for part in parts], ignore_index=True)


def with_arrivals(source: Measured, frame: pd.DataFrame, start: datetime | None) -> pd.DataFrame:
    """Add the depth that counts as arrived, and subtract the time of the row that `relative_to` names."""
    keys, log = source.keys, source.log
    if ARRIVAL not in _held(frame):
        return frame
    arrives = frame[ARRIVAL].notna().to_numpy()
    frame = frame.assign(**{fields.ARRIVAL_DEPTH: np.where(arrives, keys.depth, np.nan)})
    log.notes.append(f"the water has arrived once it is {keys.depth:g} m deep")
    if keys.relative_to is None and fields.ARRIVAL_DATE in frame:
        if not start:
            log.refuse("no_start", _NO_START, "Set the situation's `start`, or the source's `relative_to`.")
        return frame.assign(**{ARRIVAL: frame[ARRIVAL] - start.timestamp()}) if start else frame.iloc[:0]
    if keys.relative_to is None:
        return frame
    is_reference = arrives & (as_keys(frame[ID]) == as_keys(pd.Series([keys.relative_to]))[0]).to_numpy()
    if is_reference.sum() != 1 or arrives.sum() < 2:
        known = listed([quoted(name) for name in frame[ID][arrives][:20]], 12)
        found = f"`relative_to` is {quoted(keys.relative_to)}, and the IDs with an arrival time are {known}."
        log.refuse("relative_to", found, "Name one of at least two.")
        return frame.iloc[:0]
    log.notes.append(f"arrival times count from that at {quoted(keys.relative_to)}, which is no target itself")
    after = np.where(is_reference, np.nan, frame[ARRIVAL] - frame[ARRIVAL][is_reference].iloc[0])
    steps = np.where(arrives & ~is_reference, is_reference.argmax() - np.arange(len(frame)), np.nan)
    return frame.assign(**{ARRIVAL: after, fields.TO_REFERENCE: steps})


def _held(frame: pd.DataFrame) -> list[str]:
    return [name for name in QUANTITIES if name in frame and frame[name].notna().any()]


def _has_times(source: Measured) -> bool:
    is_record = source.points is not None and GAUGE in source.points
    return bool(is_record or (source.dating and not source.dating.is_dated))
