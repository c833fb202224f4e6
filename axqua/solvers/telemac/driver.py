"""The one command that makes a run: `python -m axqua.solvers.telemac.driver`, started in the run's folder.

A steady run is made in legs, each restarted from the last in double precision, and judged between them.
No decision depends on the wall clock, so the same inputs give the same bits on a busy machine.
"""

import functools
import math
import shutil
import signal
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from axqua.errors import InputError, NotInstalledError
from axqua.quantities import BED_CHANGE, DEPTH, TKE, U, V
from axqua.solvers.telemac import listing, settling
from axqua.solvers.telemac.clock import Clock
from axqua.solvers.telemac.fields import implausible_speed, not_finite, sample_frame
from axqua.solvers.telemac.installation import MAIN, find_installation
from axqua.solvers.telemac.mesh import Stencil
from axqua.solvers.telemac.plan import RESULTS, START, WATCH, Plan, Report
from axqua.solvers.telemac.restart import write_restart
from axqua.solvers.telemac.selafin import BOTTOM, FRICTION, Selafin, write_selafin
from axqua.solvers.telemac.steering import Steering, Value
from axqua.solvers.telemac.workplace import Workplace

CANNOT_START = 127
_FRAMES = 12  # per leg
_RESTART = "leg.slf"
# A diverging run can stall for ever in one step. With limits on depth and velocity TELEMAC stops it instead.
_LIMITS: dict[str, Value] = {"CONTROL OF LIMITS": True, "LIMIT VALUES": [-1e3, 1e5, -1e3, 1e3, -1e3, 1e3, -1e30, 1e30]}
_FROM_OUTSIDE = {128 + number for number in (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)}


class LegFailedError(Exception):
    def __init__(self, reason: str, exit_code: int = 1) -> None:
        super().__init__(reason)
        self.exit_code = exit_code


class Driver:
    def __init__(self, folder: Path) -> None:
        self._folder, self._plan, self._report = folder, Plan.load(folder), Report()
        files = {module: folder / name for module, name in self._plan.steering.items()}
        self._steerings = {module: Steering(file.read_text("utf-8"), file) for module, file in files.items()}
        self._clock = Clock.of(self._steerings[MAIN])
        self._installation = find_installation(Path(self._plan.pysource) if self._plan.pysource else None)
        self._place = Workplace(folder, self._installation, self._plan.processors)
        self._listing = ""

    def run(self) -> int:
        try:
            result = self._from_any_start()
            self._keep_last_frames()
            self._save(end_time=result.time())
            return 0
        except LegFailedError as failure:
            self._save(failure=str(failure))
            print(f"axqua: {failure}", flush=True)
            return failure.exit_code
        finally:
            shutil.rmtree(self._place.path, ignore_errors=True)

    def _save(self, **news: object) -> None:
        self._report = replace(self._report, **news)  # type: ignore[arg-type]
        self._report.save(self._folder)

    def _from_any_start(self) -> Selafin:
        if (self._folder / START).exists():
            try:
                return self._from(START)
            except LegFailedError as failure:
                # The start must not decide whether parameter values count as failed.
                if self._plan.is_continued or failure.exit_code != 1:
                    raise
                print(f"axqua: the warm start is given up: {failure}", flush=True)
        return self._from(None)

    def _from(self, start: str | None) -> Selafin:
        print(f"{listing.NEW_START} {'finished runs' if start else 'the initial state of the model'}", flush=True)
        self._listing = ""
        result = self._settle(start) if self._plan.settles else self._leg(self._plan.seconds, {})
        if flaw := implausible_speed(result, self._plan.settles):
            raise LegFailedError(flaw)
        return result

    def _settle(self, start: str | None) -> Selafin:
        plan, clock = self._plan, self._clock
        with np.load(self._folder / WATCH) as stored:
            stencil = Stencil(stored["nodes"], stored["weights"])
        ramp, seconds = (0.0, plan.seconds / 4) if start else (plan.ramp_seconds, plan.ramp_seconds + plan.seconds / 4)
        if start and plan.flush_seconds:
            seconds = settling.shortest_leg(plan.flush_seconds, plan.seconds)
        times: list[float] = []
        frames: list[np.ndarray] = []
        # A variable step may lie far below its limit, so that a period in steps gives far too many frames.
        thinning = 4.0 if clock.is_variable else 1.0
        while True:
            period = math.ceil(clock.steps(seconds) / _FRAMES)
            seconds = max(4, math.ceil(clock.steps(seconds) / period)) * period * clock.step
            period = round(period * thinning)
            result = self._leg(seconds, clock.keywords(seconds, period, period // 3) | self._restarting(start))
            for frame in range(bool(times), result.frames):
                times.append(result.time(frame))
                read = functools.partial(result.read, frame=frame)
                frames.append(sample_frame(read, stencil, list(plan.tolerance), plan.wet_depth)[0])
            verdict = settling.judge(
                np.array(times) - times[0] - ramp,
                dict(zip(plan.tolerance, np.moveaxis(frames, 2, 0), strict=True)),
                listing.balances(self._listing),
                plan.tolerance,
                plan.flux_tolerance,
                plan.seconds,
            )
            self._save(ending=verdict.ending, remaining=verdict.remaining, flush_seconds=verdict.flush_seconds)
            to_come = ", ".join(f"{q} {verdict.remaining[q]:.2g} (allowed {t:.2g})" for q, t in plan.tolerance.items())
            print(f"axqua: {verdict.ending or 'not settled'} after {times[-1] - times[0]:g} s: {to_come}", flush=True)
            if verdict.ending:
                return result
            write_restart(self._place.path / _RESTART, [result], [1.0], result.time(), plan.static)
            start, seconds = _RESTART, verdict.more_seconds
            thinning = max(1, thinning * (result.frames - 1) / _FRAMES) if clock.is_variable else 1

    def _restarting(self, start: str | None) -> dict[str, Value]:
        if not start:
            return {}
        is_old = "COMPUTATION CONTINUED" in self._installation.dictionary(MAIN)
        return {
            "PREVIOUS COMPUTATION FILE": start,
            "PREVIOUS COMPUTATION FILE FORMAT": "SERAFIND",
            "INITIAL TIME SET TO ZERO": None,
            "RECORD NUMBER FOR RESTART": None,
            "COMPUTATION CONTINUED": is_old or None,
        }

    def _leg(self, seconds: float, changes: dict[str, Value]) -> Selafin:
        main = self._steerings[MAIN]
        steerings = {
            **self._steerings,
            MAIN: main.edited(changes | ({} if main.flag("CONTROL OF LIMITS") else _LIMITS)),
        }
        if self._plan.echo and not self._listing:
            steerings = {module: Steering(f"{one.text}&ETA\n", one.path) for module, one in steerings.items()}
        print(f"{listing.NEW_LEG} {seconds:g} s", flush=True)
        try:
            code, printed = self._place.run(steerings)
        except (FileNotFoundError, PermissionError) as error:
            raise LegFailedError(f"TELEMAC could not be started: {error}", CANNOT_START) from None
        self._listing += printed
        try:
            result = self._finished(128 - code if code < 0 else code, printed, seconds)
        except LegFailedError:
            self._save(simulated_seconds=self._report.simulated_seconds + listing.seconds_reached(printed))
            raise
        self._save(simulated_seconds=self._report.simulated_seconds + seconds)
        return result

    def _finished(self, code: int, printed: str, seconds: float) -> Selafin:
        if code or listing.GOOD_END not in printed:
            how = f"with exit code {code}" if code else "before its end, with exit code 0"
            passed_on = code if code in (*_FROM_OUTSIDE, 126, CANNOT_START) else 1
            raise LegFailedError(f"TELEMAC stopped {how}: {listing.cause(printed)}", passed_on)
        results = {module: self._result(module) for module in RESULTS if module in self._steerings}
        result = results[MAIN]
        reached = result.time() - result.time(0)
        if abs(reached - seconds) > self._clock.step / 2:
            raise LegFailedError(f"the last frame is at {reached:g} s of {seconds:g} s: {listing.cause(printed)}")
        for other in results.values():
            if other.time() - other.time(0) < reached - self._clock.step * 1.5:  # GAIA's clock may run faster
                raise LegFailedError(f"{other.path.name} ends at {other.time():g} s, before the flow does")
            if flaw := not_finite(other, (DEPTH, U, V, BOTTOM, FRICTION, TKE, BED_CHANGE)):
                raise LegFailedError(flaw)
        return result

    def _result(self, module: str) -> Selafin:
        try:
            result = Selafin(self._place.path / RESULTS[module])
        except InputError as error:
            raise LegFailedError(str(error).replace(f"{self._place.path}/", "")) from None
        if not result.frames:
            raise LegFailedError(f"{RESULTS[module]} holds no frame")
        return result

    def _keep_last_frames(self) -> None:
        for module in RESULTS.keys() & self._steerings.keys():
            result = self._result(module)
            write_selafin(self._folder / RESULTS[module], result.grid(), [(result.time(), result.variables())])
        for path in (self._folder / name for name in (*self._plan.bulky, START, WATCH)):
            path.unlink(missing_ok=True)


def main() -> int:
    try:
        return Driver(Path.cwd()).run()
    except NotInstalledError as error:
        print(error)
        return CANNOT_START


if __name__ == "__main__":
    sys.exit(main())
