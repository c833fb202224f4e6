"""Submitting, following and cancelling jobs. It loads no numerical library: the worker does all the work."""

import json
import socket
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT, Popen
from typing import Any

from axqua.case.paths import find_case, results_folder
from axqua.core import migrations
from axqua.core.errors import AxquaError
from axqua.core.files import read_json
from axqua.jobs.detaching import start_detached
from axqua.jobs.locks import hold
from axqua.jobs.queue import COMPLETED, Job, Queue, pause, read_job
from axqua.jobs.relocation import relocated
from axqua.workflows.job import Reply
from axqua.workflows.kinds import checked_kind, checked_options

WORKER = "axqua.workflows.worker"
ANSWER = "axqua worker: "  # starts the one line that a worker prints for `submit`
CANCEL_SECONDS = 15  # that a worker has to end by itself
_KILL_SECONDS = 5  # that the system has to free a killed worker's lock

# Called whenever there is news, with the job as it is now and the new lines of its log.
Listener = Callable[[Job, list[str]], None]


def queue_of(case: Path | str) -> Queue:
    """It is found even if the case file is no longer valid."""
    return Queue(results_folder(find_case(Path(case))))


def submit(case: Path | str, kind: str, options: Mapping[str, Any] | None = None) -> Job:
    """Check the case and queue a job, which goes on without this process. `options` may hold `smoke` too."""
    kind = checked_kind(kind)
    arguments = [str(find_case(Path(case))), kind, json.dumps(checked_options(kind, options or {}))]
    command = [sys.executable, "-P", "-u", "-m", WORKER, *arguments]
    answer = _answer(start_detached(command, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT))
    if "folder" not in answer:
        raise _error(answer["exit_code"], answer["message"])
    return read_job(Path(answer["folder"]))


def _answer(worker: "Popen[bytes]") -> dict[str, Any]:
    threading.Thread(target=worker.wait, daemon=True).start()
    assert worker.stdout
    printed = ""
    with worker.stdout:
        for line in (line.decode(errors="replace") for line in worker.stdout):
            if line.startswith(ANSWER):
                return json.loads(line.removeprefix(ANSWER))
            printed += line
    raise AxquaError(f"The worker ended before it had queued the job.\n{printed}".strip())


def follow(job: Job, listener: Listener | None = None) -> Job:
    """Wait until the job is over. An interruption ends the waiting, never the job."""
    seen = None
    offset = 0
    since = time.monotonic()
    while True:
        job = read_job(job.folder)
        lines, offset = log_lines(job, offset)
        if lines or job != seen:
            seen = job
            since = time.monotonic()
            if listener:
                listener(job, lines)
        if job.is_over:
            return job
        time.sleep(pause(since))


def result_of(job: Job) -> Reply:
    """The result of a job that is over, or its error."""
    if job.state != COMPLETED:
        raise _error(job.exit_code, job.message)
    try:
        stored = read_json(job.result)
    except (FileNotFoundError, ValueError):
        raise AxquaError(f"{job.result} is missing or damaged. Submit again: finished runs are kept.") from None
    results_then = job.results or migrations.results_folder_of_0_1(stored["data"])
    stored = relocated(stored, results_then, job.folder.parents[1])
    return Reply(stored["data"], stored["lines"])


def run_job(
    case: Path | str, kind: str, options: Mapping[str, Any] | None = None, listener: Listener | None = None
) -> Reply:
    """Submit a job, follow it, and return its result or raise its error."""
    return result_of(follow(submit(case, kind, options), listener))


def log_lines(job: Job, offset: int = 0) -> tuple[list[str], int]:
    """The log's whole lines from the byte `offset` on, and the offset after them."""
    with suppress(FileNotFoundError), job.log.open("rb") as log:
        log.seek(offset)
        new = log.read()
        new = new if job.is_over else new[: new.rfind(b"\n") + 1]
        return new.decode(errors="replace").splitlines(), offset + len(new)
    return [], offset


def cancel(job: Job) -> Job:
    """End the job and its solvers, also those that a dead worker has left. Finished runs are kept."""
    if not read_job(job.folder).is_over:
        job.cancel_request.touch()
        if not _ends_within(job, CANCEL_SECONDS):
            _kill_worker(job)
        if not _ends_within(job, _KILL_SECONDS):
            raise AxquaError(f"The worker of {job.id} on {job.host} does not answer. It ends as soon as it does.")
    _stop_leftovers(Queue(job.folder.parents[1]))
    return read_job(job.folder)


def _ends_within(job: Job, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not read_job(job.folder).is_over and time.monotonic() < deadline:
        time.sleep(0.05)
    return read_job(job.folder).is_over


def _kill_worker(job: Job) -> None:
    import psutil

    try:
        if job.host == socket.gethostname() and WORKER in (worker := psutil.Process(job.pid)).cmdline():
            worker.kill()
    except psutil.NoSuchProcess:
        pass
    except psutil.AccessDenied:
        raise AxquaError(
            f"The worker of {job.id} does not answer, and belongs to another user, who must end process {job.pid}."
        ) from None


def _stop_leftovers(queue: Queue) -> None:
    from axqua.runs.records import RUNS, stop_leftovers

    # While no job can join, and none is there, every solver that still runs is a dead worker's.
    with hold(queue.folder / "submit.lock"):
        if all(job.is_over for job in queue.jobs()):
            results = queue.folder.parent
            for runs in (results / RUNS, *results.glob(f"*/{RUNS}")):
                stop_leftovers(runs)


def _error(exit_code: int | None, message: str) -> AxquaError:
    kinds = (kind for kind in AxquaError.__subclasses__() if kind.exit_code == exit_code)
    return next(kinds, AxquaError)(message)
