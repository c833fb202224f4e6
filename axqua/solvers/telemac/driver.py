"""The one command that makes a run: `python -m axqua.solvers.telemac.driver`, started in the run's folder.

A steady run is made in segments, each restarted from the last in double precision, and judged between them.
An unsteady run is never cut.
No decision depends on the wall clock, so the same inputs give the same bits on a busy machine.
"""

import math
import shutil
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

from axqua.core.errors import NotInstalledError
from axqua.core.launch import NOT_FOUND, shell_code
from axqua.flow.history import Watch
from axqua.flow.planes import averaged, sample_planes
from axqua.flow.plausibility import implausible_peak, implausible_speed
from axqua.flow.sampling import sample_frame
from axqua.flow.selafin import Selafin
from axqua.flow.steady_state import SHORTEST_SEGMENT, SteadyStateTest, Verdict
from axqua.solvers.programs import ProgramError, say
from axqua.solvers.telemac import listing
from axqua.solvers.telemac.clock import Clock
from axqua.solvers.telemac.flood_frames import keep_key_frames
from axqua.solvers.telemac.installation import find_installation
from axqua.solvers.telemac.launcher import Launcher
from axqua.solvers.telemac.module import GAIA, MODULES
from axqua.solvers.telemac.plan import EASED, LAST_STATE, PROBES, START, WATCH, TelemacPlan, TelemacReport
from axqua.solvers.telemac.restart import WeightedFrame, extrapolated, write_restart
from axqua.solvers.telemac.results import (
    keep_history,
    keep_history_on_planes,
    keep_last_frame,
    require_good_end,
    whole_results,
    written_result,
)
from axqua.solvers.telemac.steering import Steering, Value
from axqua.solvers.telemac.steerings import PREVIOUS, RESTART, START_IN_2D, SWITCHES

_FRAMES = 12  # per segment
_MANY_FRAMES = 36  # of a segment that is judged without those before it, or that may be averaged
_MOST_LEAPS = 3
_RESTART = "segment.slf"
# A diverging run can stall for ever in one step. With limits on depth and velocity TELEMAC-2D stops instead.
_LIMITS: dict[str, Value] = {"CONTROL OF LIMITS": True, "LIMIT VALUES": [-1e3, 1e5, -1e3, 1e3, -1e3, 1e3, -1e30, 1e30]}


class Driver:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._plan = TelemacPlan.load(folder)
        self._report = TelemacReport()
        self._module = MODULES[self._plan.module]
        files = {module: folder / name for module, name in self._plan.steering.items()}
        self._steerings = {module: Steering(file.read_text("utf-8"), file) for module, file in files.items()}
        self._main = self._steerings[self._module.name]
        self._clock = Clock.of(self._main, self._plan.nodes)
        self._installation = find_installation(Path(self._plan.pysource) if self._plan.pysource else None, self._module)
        builds = folder / self._plan.builds if self._plan.builds else None
        self._launcher = Launcher(folder, self._installation, self._plan.processors, builds)
        self._listing = ""  # since the last start
        self._leaps = 0
        # A variable step may lie far below its limit, so that a period in steps gives far too many frames.
        self._thinning = 4.0 if self._clock.is_variable else 1.0

    def run(self) -> int:
        try:
            result = self._from_any_start()
            self._keep(result)
            self._save(end_time=result.time())
            return 0
        except ProgramError as failure:
            self._save(failure=str(failure))
            say(str(failure))
            return failure.exit_code
        finally:
            shutil.rmtree(self._launcher.path, ignore_errors=True)

    def _save(self, **news: object) -> None:
        self._report = replace(self._report, **news)  # type: ignore[arg-type]
        self._report.save(self._folder)

    def _from_any_start(self) -> Selafin:
        """A run that fails after a warm start, a leap or a sudden change is made again without them."""
        plan = self._plan
        start = START if (self._folder / START).exists() else None
        try:
            return self._from(start, plan.ramp_seconds, _MOST_LEAPS if plan.may_leap else 0)
        except ProgramError as failure:
            if plan.is_continued or failure.exit_code != 1 or not (start or self._leaps or plan.eased_seconds):
                raise
            say(f"this start is given up: {failure}")
            self._save(balances_given_up=len(listing.balances(self._listing)))
        if plan.eased_seconds:
            self._main = self._main.edited({"LIQUID BOUNDARIES FILE": EASED})
            self._save(was_eased=True)
        return self._from(None, max(plan.ramp_seconds, plan.eased_seconds), 0)

    def _from(self, start: str | None, ramp_seconds: float, leaps: int) -> Selafin:
        say(f"starting from {'finished runs' if start else 'the initial state of the model'}")
        self._listing = ""
        self._leaps = 0
        expected = (start and self._plan.time_scale) or self._plan.seconds
        self._save(total_seconds=self._report.simulated_seconds + expected, unsettled=None)
        if self._plan.settles and self._plan.has_memory:
            result = self._settle_uncut(start, 0 if start else ramp_seconds)
        elif self._plan.settles:
            result = self._settle(start, 0 if start else ramp_seconds, leaps)
        else:
            result = self._segment(self._plan.begin, self._plan.seconds, {})
        if self._main.is_3d:  # its highest speeds are those of the frames that count
            result.counts_from = self._plan.counts_from
        if flaw := self._flaw(result):
            raise ProgramError(flaw)
        if self._plan.counts_from is not None:
            self._save(passing_flaw=implausible_peak(result))
        return result

    def _flaw(self, result: Selafin) -> str:
        """Why the result is no river, or "". An instability flickers, so a steady run needs three calm frames."""
        frames = range(result.frames)[-3 if self._plan.settles else -1 :]
        return next(filter(None, (implausible_speed(result, frame, self._plan.open_nodes) for frame in frames)), "")

    def _settle(self, start: str | None, ramp: float, leaps: int) -> Selafin:
        plan = self._plan
        seconds = SHORTEST_SEGMENT * plan.time_scale if start and plan.time_scale else ramp + plan.seconds / 4
        result = self._watched_segment(start, seconds)
        test = SteadyStateTest(plan.tolerance, plan.flux_tolerance, plan.seconds, result.time(0) + ramp)
        flawed_since = math.inf
        while not (verdict := self._judge(test, result)).ending:
            flawed_since = min(flawed_since, result.time()) if self._flaw(result) else math.inf
            if result.time() - flawed_since >= verdict.time_scale / 2:  # longer than the shock of a start lasts
                break
            seconds = verdict.more_seconds
            may_leap = self._leaps < leaps and flawed_since == math.inf
            if parts := (extrapolated(self._state()) if verdict.is_far and may_leap else None):
                say("going on from the state that the last frames point to")
                self._leaps += 1
                seconds = SHORTEST_SEGMENT * verdict.time_scale
                test.leap()
            self._write_restart(parts)
            result = self._watched_segment(_RESTART, seconds, _MANY_FRAMES if verdict.wavers else _FRAMES)
        return result

    def _settle_uncut(self, start: str | None, ramp: float) -> Selafin:
        """For a model that a restart upsets. Each segment is judged alone, and must be long enough to settle."""
        plan = self._plan
        seconds = min(plan.seconds, 2 * plan.time_scale) if start and plan.time_scale else ramp + plan.seconds
        result = self._watched_segment(start, seconds, _MANY_FRAMES)
        test = SteadyStateTest(plan.tolerance, plan.flux_tolerance, plan.seconds, result.time(0) + ramp)
        while not (verdict := self._judge(test, result)).ending and not self._flaw(result):
            seconds = max(2 * seconds, seconds + verdict.needed_seconds)
            test.leap()
            self._write_restart()
            result = self._watched_segment(_RESTART, seconds, _MANY_FRAMES)
        return result

    def _state(self) -> Selafin:
        """The frames of the last segment from which the run can go on."""
        return written_result(self._launcher.path / self._module.state_file)

    def _write_restart(self, parts: list[WeightedFrame] | None = None) -> None:
        state = self._state()
        write_restart(self._launcher.path / _RESTART, parts or [WeightedFrame(state)], state.time(), self._plan.static)

    def _watched_segment(self, start: str | None, seconds: float, frames: int = _FRAMES) -> Selafin:
        clock = self._clock
        period = max(1, round(clock.steps(seconds) / frames))
        seconds = max(4, math.ceil(clock.steps(seconds) / period)) * period * clock.step
        period = max(1, round(period * self._thinning))
        folder = self._launcher.path if start == _RESTART else self._folder
        begin = Selafin(folder / start).time() if start else self._plan.begin
        changes = clock.keywords(seconds, period, period // 3) | self._restarting(start)
        if self._main.is_3d:
            changes[f"{RESTART} PRINTOUT PERIOD"] = period
        result = self._segment(begin, seconds, changes)
        if clock.is_variable:
            self._thinning = max(1, self._thinning * (result.frames - 1) / frames)
        return result

    def _judge(self, test: SteadyStateTest, result: Selafin) -> Verdict:
        plan = self._plan
        watch = Watch.load(self._folder / WATCH)
        quantities = list(plan.tolerance)
        planes = self._state() if self._main.is_3d else None
        for frame in range(result.frames):
            values = sample_frame(result, frame, watch, averaged(quantities) if planes else quantities, plan.wet_depth)
            if planes:
                values |= sample_planes(partial(planes.whole, frame=frame), watch, quantities, plan.wet_depth)
            test.add(result.time(frame), values)
        verdict = test.judge(listing.balances(self._listing))
        self._save(
            ending=verdict.ending,
            remaining=verdict.remaining,
            time_scale=verdict.time_scale,
            unsettled=verdict.distance,
            total_seconds=self._report.simulated_seconds + (0 if verdict.ending else verdict.needed_seconds),
        )
        to_come = ", ".join(f"{q} {verdict.remaining[q]:.2g} of {allowed:.2g}" for q, allowed in plan.tolerance.items())
        state = verdict.ending or "not settled"
        say(f"{state} after {self._report.simulated_seconds:g} s. Still to come: {to_come}")
        return verdict

    def _restarting(self, start: str | None) -> dict[str, Value]:
        if not start:
            return {}
        needs_switch = SWITCHES[PREVIOUS] in self._installation.dictionary(self._module.name)
        return {
            PREVIOUS: start,
            f"{PREVIOUS} FORMAT": "SERAFIND",
            "INITIAL TIME SET TO ZERO": None,
            "RECORD NUMBER FOR RESTART": None,
            SWITCHES[PREVIOUS]: needs_switch or None,
            START_IN_2D: None,
            SWITCHES[START_IN_2D]: None,
        }

    def _segment(self, begin: float, seconds: float, changes: dict[str, Value]) -> Selafin:
        limits = {} if self._main.is_3d or self._main.flag("CONTROL OF LIMITS") else _LIMITS
        steerings = self._steerings | {self._module.name: self._main.edited(changes | limits)}
        if self._plan.echo and not self._listing:
            steerings = {module: Steering(f"{one.text}&ETA\n", one.path) for module, one in steerings.items()}
        say(f"running for {seconds:g} s")
        done = self._report.simulated_seconds
        self._save(leg_begin=begin, total_seconds=max(self._report.total_seconds or 0, done + seconds))
        try:
            code, printed = self._launcher.run(steerings)
        except (FileNotFoundError, PermissionError) as error:
            raise ProgramError(f"TELEMAC could not be started: {error}", NOT_FOUND) from None
        self._listing += printed
        try:
            require_good_end(shell_code(code), printed)
            result = whole_results(
                self._launcher.path, self._module, steerings, printed, begin, seconds, self._clock.step
            )
        except ProgramError:
            self._save(simulated_seconds=self._report.seconds_reached(listing.last_time(printed)), leg_begin=None)
            raise
        self._save(simulated_seconds=done + seconds, leg_begin=None)
        return result

    def _keep(self, result: Selafin) -> None:
        plan, folder = self._plan, self._folder
        if plan.counts_from is not None and (folder / WATCH).exists():
            keep_history(result, folder, self._clock.step)
            if self._main.is_3d:
                keep_history_on_planes(result, self._state().planes, folder, self._clock.step)
        mends_maxima = self._main.is_3d or (self._clock.is_variable and plan.counts_from != plan.begin)
        wavers = self._report.ending == "restless"
        if wavers:
            keep_last_frame(self._state(), folder / LAST_STATE)
        keep_last_frame(result, folder / self._module.result_file, plan.counts_from if mends_maxima else None, wavers)
        if self._main.is_3d:
            keep_last_frame(self._state(), folder / self._module.planes_file, wavers=wavers)
        if GAIA.name in self._steerings:
            keep_last_frame(written_result(self._launcher.path / GAIA.result_file), folder / GAIA.result_file)
        if not (plan.keeps_key_frames and keep_key_frames(result, folder)):
            (folder / WATCH).unlink(missing_ok=True)
        for name in (*plan.bulky, START, EASED, PROBES):
            (folder / name).unlink(missing_ok=True)


def main() -> int:
    try:
        return Driver(Path.cwd()).run()
    except NotInstalledError as error:
        print(error)
        return NOT_FOUND


if __name__ == "__main__":
    sys.exit(main())
