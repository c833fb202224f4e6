"""The process behind a job. It checks the case, joins the queue, waits for its turn and does the work.

`submit` starts one for each job, so a job has the environment of its own shell, and that is never stored.
"""

import gc
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

from axqua.case.loading import load_case
from axqua.core import disk
from axqua.core.errors import AxquaError, CancelledError
from axqua.core.files import write_json
from axqua.core.folders import kept_folders
from axqua.core.renaming import held_open_note, waiting_in
from axqua.core.text import counted
from axqua.jobs.backends import backends
from axqua.jobs.queue import CANCELLED, COMPLETED, FAILED, RUNNING, Queue
from axqua.jobs.under_way import RunUnderWay
from axqua.results.calibrated import read_calibration
from axqua.runs.records import RUNS, stop_leftovers
from axqua.study.inspection import open_study
from axqua.study.study import Study
from axqua.workflows.check import write_targets
from axqua.workflows.job import Options, Reply
from axqua.workflows.kinds import CALIBRATION, KINDS
from axqua.workflows.submit import ANSWER

GC_THRESHOLD = 50_000  # new objects; with Python's 700, a short job spends a seventh of its time collecting garbage
HEARTBEAT_SECONDS = 10
FIRST_NEWS_SECONDS, NEWS_SECONDS = 5, 300  # between two lines of the log on one run: at first, and at most
REUSE_SECONDS = 0.25  # a step that comes sooner is a reused run, and says nothing about the time left


class Worker:
    def __init__(self, file: Path, kind: str, options: dict[str, Any]) -> None:
        """Raises, and queues nothing, if the job cannot succeed."""
        self._file = file
        self._content = file.read_bytes()
        self._options = Options(**options)
        self._study = self._open()
        self._queue = Queue(self._study.case.results)
        _require_feasible(self._study, kind, self._options, self._queue)
        self.job, self._lock = self._queue.join(kind, options, self._content)
        self._turn: BinaryIO | None = None
        self._ending = threading.Event()
        self._last_reuse = (time.time(), 0)  # its time, and the number of runs until then
        self._logged: dict[str, RunUnderWay] = {}  # each run as the log last had it

    def say(self, text: str) -> None:
        self.job.write_log(text)

    def step(self, done: int, total: int) -> None:
        if (done, total) == (self.job.iteration, self.job.max_iterations):
            return
        if not done and (self.job.iteration or not self.job.max_iterations):  # a prediction counts by situation
            self.say(f"Expect about {counted(total, 'run')}. Finished ones are reused.")
        now = time.time()
        since, reused = self._last_reuse
        if now - since < REUSE_SECONDS or done <= reused:
            self._last_reuse = (now, done)
            end = None
        else:
            end = now + (total - done) * (now - since) / (done - reused)
        self.job = self.job.save(iteration=done, max_iterations=total, latest_end=end)
        self.job.write_log(f"iter {done}/{total}", routine=True)

    def show(self, runs: Sequence[RunUnderWay]) -> None:
        """The status has each run as it is now. The log hears of it ever less often, and when it stalls or recovers."""
        if tuple(runs) != self.job.runs:
            self.job = self.job.save(runs=tuple(runs))
        for run in runs:
            last = self._logged.get(run.run)
            if not last or last.seconds > run.seconds:  # its first attempt, or another
                last = RunUnderWay(run.run, run.situation, seconds=0)
            is_due = run.seconds - last.seconds >= min(max(last.seconds, FIRST_NEWS_SECONDS), NEWS_SECONDS)
            if is_due or (run.stalled_seconds is None) != (last.stalled_seconds is None):
                self._logged[run.run] = run
                self.job.write_log(f"{run}.", routine=not run.waiting and run.stalled_seconds is None)

    def work(self) -> None:
        """Do the job, and leave its ending in its status."""
        os.chdir(self.job.folder)  # which follows the case if that is moved
        try:
            self._work()
        except (Exception, KeyboardInterrupt):
            if self.job.folder.exists():
                raise
            self._leave_moved_case()

    def _work(self) -> None:
        try:
            try:
                signal.signal(signal.SIGINT, self._interrupt)
                threading.Thread(target=self._heartbeat, daemon=True).start()
                with disk.explained(self._queue.folder):
                    result = self._result()
                    self.job.free_reserve()
                    write_json(self.job.result, {"data": result.data, "lines": result.lines})
            finally:
                self._ending.set()
        except KeyboardInterrupt:
            self._fail(CancelledError(f"Job {self.job.id} was cancelled. Submit again to resume."))
        except AxquaError as error:
            self._fail(error)
        else:
            self._end(state=COMPLETED, exit_code=0)

    def _end(self, **ending: Any) -> None:
        self.job.save(**ending, finished=time.time(), latest_end=None, runs=())

    def _leave_moved_case(self) -> None:
        """Its solvers go on, and the next job picks them up."""
        with suppress(FileNotFoundError):  # it was deleted, or moved to another drive
            self.job = replace(self.job, folder=Path.cwd())
            message = "The case was moved while the job was at work. Submit again: finished runs are kept."
            self._end(state=FAILED, exit_code=1, message=message)

    def _open(self) -> Study:
        return open_study(load_case(self._file, self._content))

    def _result(self) -> Reply:
        queued = time.monotonic()
        self._turn = self._queue.await_turn(self.job, self.say)
        if self.job.cancel_request.exists():
            raise KeyboardInterrupt
        self.job = self.job.save(state=RUNNING, started=time.time())
        if time.monotonic() - queued > 0.5:  # the model or the measurements may have changed since
            self._study = self._open()
        for warning in self._study.warnings:
            self.say(f"Warning: {warning}")
        results = self._options.results(self._study.case)
        if self._study.solver.capabilities.locates_points:  # else only a calibration's runs show which are outside
            write_targets(self._study, results)
        name = KINDS[self.job.kind].workflow
        workflow = getattr(import_module(f"axqua.workflows.{name}"), name)
        self._last_reuse = (time.time(), 0)
        kept_before = _kept_folders(results)
        reply = workflow(self._study, self._options, self)
        kept = sorted(_kept_folders(results) - kept_before)
        waiting = sorted({file for name in ("", CALIBRATION, self.job.kind) for file in waiting_in(results / name)})
        notes = [f"Files that you had added or edited are now in {folder}." for folder in kept]
        return Reply({**reply.data, "held_open": waiting}, [*reply.lines, *notes, *map(held_open_note, waiting)])

    def _fail(self, error: AxquaError) -> None:
        message = str(error)
        if self._turn:
            try:
                stop_leftovers(self._options.results(self._study.case) / RUNS)
            except AxquaError as further:
                if str(further) != message:
                    message += f" {further}"
        self.job.free_reserve()
        state = CANCELLED if isinstance(error, CancelledError) else FAILED
        self._end(state=state, exit_code=error.exit_code, message=message)

    def _interrupt(self, *_: object) -> None:
        if not self._ending.is_set():
            raise KeyboardInterrupt

    def _heartbeat(self) -> None:
        """Keep up the heartbeat, and interrupt the work if the job is cancelled or its case was moved.

        Files carry both the heartbeat and the request to cancel, so both work from another host.
        """
        beat = time.monotonic()
        while not self._ending.wait(0.1):
            with suppress(OSError):  # a shared drive may be away for a moment
                if self.job.cancel_request.exists() or not self.job.folder.exists():
                    signal.raise_signal(signal.SIGINT)
                    self._ending.wait(1)
                elif time.monotonic() - beat > HEARTBEAT_SECONDS:
                    os.utime(self.job.lock)
                    beat = time.monotonic()


def _kept_folders(results: Path) -> set[Path]:
    """Those with the user's own files, of all folders that a job may write anew."""
    return {kept for pattern in (*KINDS, "prediction/model-*") for kept in kept_folders(results / pattern)}


def _require_feasible(study: Study, kind: str, options: Options, queue: Queue) -> None:
    if kind in ("validation", "prediction"):
        options.chosen(study, kind)
    if kind != CALIBRATION and not any(job.kind == CALIBRATION and not job.is_over for job in queue.jobs()):
        read_calibration(study, options.results(study.case))
    if not options.prepare_only:
        study.solver.require()
        execution = study.case.execution
        backends(execution.slurm)[execution.backend].require(study.solver.capabilities.processors)


def _answer(answer: dict[str, Any]) -> bool:
    """Tell `submit`, if it still listens."""
    with suppress(OSError):
        return os.write(sys.stdout.fileno(), f"\n{ANSWER}{json.dumps(answer)}\n".encode()) > 0
    return False


def main(file: str, kind: str, options: str) -> NoReturn:
    if hasattr(os, "fork") and os.fork():  # so that ending `submit` with all its children leaves the job alone
        os._exit(0)
    gc.set_threshold(GC_THRESHOLD)
    try:
        with disk.explained(Path(file).parent):
            worker = Worker(Path(file), kind, json.loads(options))
    except AxquaError as error:
        _answer({"exit_code": error.exit_code, "message": str(error)})
        os._exit(error.exit_code)
    if not _answer({"folder": str(worker.job.folder)}):
        worker.job.cancel_request.touch()  # interrupted before the user had heard of a job
    with worker.job.log.open("ab") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    worker.work()
    os._exit(0)  # the next job need not wait while Python tidies up


if __name__ == "__main__":
    main(*sys.argv[1:])
