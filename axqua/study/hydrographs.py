"""The hydrographs of a situation and its levels at the outflow, on the clock of its model."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from axqua.case.schema import Case
from axqua.case.sources import TableFile
from axqua.core.errors import Diagnostic, InputError
from axqua.core.quantities import DISCHARGE, LEVEL
from axqua.core.situations import Hydrograph, LevelSeries, Situation
from axqua.measurements.reading_log import ReadingLog
from axqua.measurements.series import Series, read_series
from axqua.solvers.solver import Solver
from axqua.study.remedies import offering_lines

_LONGEST_GAP = 0.1  # of the run; a shorter one is bridged
_RECORDED_FROM = 10  # equal steps; a shape that someone has typed has fewer
_JITTER = 0.05  # of a logger's step
_NEAR_THE_TOP = 0.1  # of the range of the values, which is more than a gauge's noise


def with_hydrographs(
    situation: Situation, files: Mapping[int, TableFile], solver: Solver, case: Case, log: ReadingLog
) -> Situation:
    """Steady `inflows` beside a flood become level hydrographs. What the files warn of goes into the `log`."""
    built = solver.timeline(Situation(steering_file=situation.steering_file))
    begin = built.begin or 0.0
    read = {}
    of_all = ReadingLog(log.name)
    for number, entry in sorted(files.items()):
        with of_all.noting("inflows"), offering_lines(case, entry, str(number)):
            series = read_series(entry, DISCHARGE)
            log.warnings += series.warnings
            start = situation.start or built.origin
            read[number] = Hydrograph(*_on_the_clock(series, "discharge", start, begin, situation.duration or 0.0))
    of_all.raise_problems()
    if not any(any(one.flows) for one in read.values()):
        name = str(next(iter(files.values())).file)
        raise InputError(Diagnostic("hydrograph", "all its discharges are 0.", "Name the column with `columns`.", name))
    span = begin, max(one.times[-1] for one in read.values())
    level = {number: Hydrograph(span, (flow, flow)) for number, flow in (situation.inflows or {}).items()}
    return replace(situation, hydrographs=read | level, inflows=None)


def with_levels(situation: Situation, file: TableFile, solver: Solver, case: Case, log: ReadingLog) -> Situation:
    """The levels must last as long as the flood. A steady model runs for as long as they do."""
    if not solver.capabilities.follows_time:
        raise InputError(f"{solver.model.label} is only run to a steady state, so it takes one level at the outflow.")
    built = solver.timeline(Situation(steering_file=situation.steering_file))
    begin = built.begin or 0.0
    ends = [one.times[-1] for one in (situation.hydrographs or {}).values()]
    end = min(ends, default=built.end if built.unsteady and built.end else begin)
    with offering_lines(case, file, "prescribed_elevation"):
        series = read_series(file, LEVEL)
    log.warnings += series.warnings
    start = situation.start or built.origin
    levels = LevelSeries(*_on_the_clock(series, "level", start, begin, situation.duration or end - begin))
    situation = replace(situation, outflow_levels=levels)
    if situation.hydrographs or built.unsteady or not solver.capabilities.knows_quantities:
        return situation
    if not (inflows := situation.inflows or solver.model.inflows):
        raise InputError("a series of levels needs an inflow with a prescribed discharge, and the model has none.")
    constant = {number: Hydrograph((begin, levels.times[-1]), (flow, flow)) for number, flow in inflows.items()}
    total = None if situation.inflows else situation.prescribed_flowrate
    return replace(situation, hydrographs=constant, inflows=None, prescribed_flowrate=None, peak_flowrate=total)


def _on_the_clock(
    series: Series, word: str, start: datetime | None, begin: float, duration: float
) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Times and values from the run's `begin` on, so that an earlier flood in the same file counts for no peak."""

    def refusal(message: str, advice: str, rows: Iterable[int] = ()) -> InputError:
        return InputError(Diagnostic("hydrograph", message, advice, series.name, tuple(map(int, rows))))

    times = series.seconds
    advice = "Check `duration`, or extend the hydrograph."
    if series.is_dated:
        first = datetime.fromtimestamp(times[0] - begin, UTC).isoformat()
        to_start = f"To begin with its first row, give the situation `start: {first}`."
        if not start:
            raise refusal("it has dates, but the model has none.", to_start)
        times = times - start.timestamp()
        advice = advice if times[0] <= begin < times[-1] else to_start
    if not times[0] <= begin < times[-1] or times[-1] < begin + duration:
        run = f"goes from {begin:.10g} to {begin + duration:.10g} s" if duration else f"begins at {begin:.10g} s"
        found = f"it covers {times[0]:.10g} to {times[-1]:.10g} s on the model's clock, but the run {run}."
        raise refusal(found, advice)
    if (gap := _first_gap(series, times, begin, duration)) is not None:
        found = f"it has no {word} from {times[gap]:.10g} to {times[gap + 1]:.10g} s, which may hide the peak."
        advice = f"Fill in the gap. If the {word} is linear there, replace the gap by one row in its middle."
        raise refusal(found, advice, series.rows[gap : gap + 2])
    kept = np.r_[begin, times[times > begin]]
    return tuple(kept.tolist()), tuple(np.interp(kept, times, series.values).tolist())


def _first_gap(series: Series, times: np.ndarray, begin: float, duration: float) -> int | None:
    """The reading after which too much of the run lacks values. Rows that are merely far apart are no gap."""
    in_run = times.clip(begin, begin + duration if duration else None)
    is_long = np.diff(in_run) > _LONGEST_GAP * np.ptp(in_run)
    is_broken_off = _skips_readings(times) & _is_at_the_top(np.interp(in_run, times, series.values))
    is_gap = is_long & (_skips_rows(series.rows) | is_broken_off)
    return int(is_gap.argmax()) if is_gap.any() else None


def _skips_rows(rows: np.ndarray) -> np.ndarray:
    """For each step between two readings, whether several rows without a value lie in it."""
    skipped = np.abs(np.diff(rows))
    return np.asarray(skipped > 2 * np.median(skipped))


def _skips_readings(times: np.ndarray) -> np.ndarray:
    """For each step, whether a logger has missed several of its regular readings, and has written no rows for them."""
    steps = np.diff(times)
    usual = np.median(steps)
    is_usual = np.pad(np.isclose(steps, usual, rtol=_JITTER), 1)
    return np.asarray((is_usual.sum() >= _RECORDED_FROM) & is_usual[:-2] & (steps > 2 * usual) & is_usual[2:])


def _is_at_the_top(values: np.ndarray) -> np.ndarray:
    """For each step, whether it begins or ends at about the greatest value. Elsewhere a line is a fair guess."""
    return np.asarray(np.maximum(values[:-1], values[1:]) > values.max() - _NEAR_THE_TOP * np.ptp(values))
