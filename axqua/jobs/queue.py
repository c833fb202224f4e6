"""The jobs of a case: a folder for each, and a lock that lets one of them work at a time."""

import os
import socket
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, BinaryIO

from axqua.core.errors import InputError
from axqua.core.files import read_json, write_json
from axqua.jobs.locks import hold, is_held
from axqua.jobs.relocation import relocated
from axqua.jobs.under_way import RunUnderWay

QUEUED, RUNNING, COMPLETED, FAILED, CANCELLED = "QUEUED", "RUNNING", "COMPLETED", "FAILED", "CANCELLED"
STATUS = "status.json"
_ROUTINE = "  "  # indents the text of a routine line in the log
SILENCE_SECONDS = 120  # without a heartbeat, after which a worker on another host is taken for dead
RESERVE_BYTES = 1 << 16  # given back so that the last status can be written on a full disk


@dataclass(frozen=True)
class Job:
    """All but `folder` is its `status.json`. Times are seconds since 1970."""

    folder: Path
    number: int = 0  # its place in the queue
    kind: str = "unknown"
    options: Mapping[str, Any] = field(default_factory=dict)
    host: str = ""
    pid: int = 0
    state: str = QUEUED
    submitted: float | None = None
    started: float | None = None
    finished: float | None = None
    iteration: int = 0
    max_iterations: int = 0
    latest_end: float | None = None  # if all `max_iterations` are needed
    exit_code: int | None = None
    message: str = ""
    runs: Sequence[RunUnderWay] = ()
    results: str = ""  # the folder that held `jobs/` when the job was submitted

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def is_over(self) -> bool:
        return self.state not in (QUEUED, RUNNING)

    @property
    def log(self) -> Path:
        return self.folder / "runner.log"

    @property
    def lock(self) -> Path:
        """Held by the job's worker, and touched as its heartbeat."""
        return self.folder / "worker.lock"

    @property
    def cancel_request(self) -> Path:
        return self.folder / "cancel"

    @property
    def result(self) -> Path:
        return self.folder / "result.json"

    def save(self, **changes: Any) -> "Job":
        """Only the job's own worker writes its status."""
        self.folder.stat()  # raises if the case was moved, where writing would make its old folders anew
        job = replace(self, **changes)
        write_json(job.folder / STATUS, {name: value for name, value in asdict(job).items() if name in _STORED})
        return job

    def write_log(self, text: str, routine: bool = False) -> None:
        """A `routine` line only repeats the status, so a progress bar may take its place."""
        with self.log.open("a", encoding="utf-8", errors="backslashreplace") as log:
            log.write(f"{_timestamp()}{_ROUTINE if routine else ''}{text}\n")

    def free_reserve(self) -> None:
        (self.folder / ".reserve").unlink(missing_ok=True)


_STORED = [entry.name for entry in fields(Job)][1:]


def is_routine(line: str) -> bool:
    """Whether `Job.write_log` has written this line as a routine one."""
    return line[:1].isdigit() and line.startswith(_ROUTINE, len(_timestamp()))


def _timestamp() -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S  ")


def read_job(folder: Path) -> Job:
    """The job as it is now. One whose worker has died is over, whatever its file says."""
    job = _stored(folder)
    if job.is_over or _has_worker(job):
        return job
    job = _stored(folder)  # it may have ended properly in the meantime
    if job.is_over:
        return job
    if job.cancel_request.exists():
        return replace(job, state=CANCELLED, runs=(), exit_code=130, message=f"Job {job.id} was cancelled.")
    message = f"The worker of job {job.id} has died. Submit again to resume: finished runs are kept."
    return replace(job, state=FAILED, runs=(), exit_code=1, message=message)


def _stored(folder: Path) -> Job:
    try:
        document = read_json(folder / STATUS)
        document["runs"] = tuple(RunUnderWay(**run) for run in document.get("runs", ()))
        job = Job(folder, **{name: document[name] for name in _STORED if name in document})
        return replace(job, message=relocated(job.message, job.results, folder.parents[1]))
    except FileNotFoundError:
        message = f"{folder} is gone. If the case was moved, submit again at its new place: finished runs are kept."
    except (ValueError, TypeError):
        message = f"{folder / STATUS} is damaged."
    return Job(folder, state=FAILED, exit_code=1, message=message)


def _has_worker(job: Job) -> bool:
    if is_held(job.lock):
        return True
    # Some shared drives keep locks to each host.
    with suppress(FileNotFoundError):
        return job.host != socket.gethostname() and time.time() - job.lock.stat().st_mtime < SILENCE_SECONDS
    return False


class Queue:
    def __init__(self, results: Path) -> None:
        self.folder = results / "jobs"
        self.turn = self.folder / "turn.lock"

    def jobs(self) -> list[Job]:
        """In the order submitted."""
        jobs = (read_job(status.parent) for status in self.folder.glob(f"[0-9]*-*/{STATUS}"))
        return sorted(jobs, key=lambda job: (job.number, job.id))

    def find(self, name: str | None) -> Job:
        """The job of which `name` is the id or a part of it. Without a name: the one at work, or else the last."""
        jobs = self.jobs()
        if not jobs:
            raise InputError(f"There are no jobs in {self.folder}. `axqua submit` starts one.")
        if not name:
            return next((job for job in jobs if not job.is_over), jobs[-1])
        found = [job for job in jobs if name.strip().lower() in job.id]
        if len(found) != 1:
            problem = f"{len(found)} jobs match" if found else "No job matches"
            raise InputError(f"{problem} {name!r} in {self.folder}. `axqua list` shows the ids.")
        return found[0]

    def join(self, kind: str, options: Mapping[str, Any], case_file: bytes) -> tuple[Job, BinaryIO]:
        """Queue a job of this process, which counts as its worker while it keeps the returned file open."""
        name = f"{time.strftime('%Y-%m-%d')}-{kind}-{uuid.uuid4().hex[:6]}"
        job = Job(self.folder / name, kind=kind, options=options, host=socket.gethostname(), pid=os.getpid())
        job.folder.mkdir(parents=True)
        lock = hold(job.lock)
        job.log.touch()
        (job.folder / "case-as-submitted.yml").write_bytes(case_file)
        (job.folder / ".reserve").write_bytes(os.urandom(RESERVE_BYTES))
        with hold(self.folder / "submit.lock"):
            number = 1 + max((other.number for other in self.jobs()), default=0)
            return job.save(number=number, submitted=time.time(), results=str(self.folder.parent)), lock

    def await_turn(self, job: Job, say: Callable[[str], None]) -> BinaryIO:
        """Wait until each earlier job is over. The turn lasts while the returned file is open."""
        ahead = [
            other for other in self.jobs() if not other.is_over and (other.number, other.id) < (job.number, job.id)
        ]
        if ahead:
            say(f"Waiting in the queue behind {ahead[-1].id}.")
        for other in reversed(ahead):
            since = time.monotonic()
            while not read_job(other.folder).is_over:
                time.sleep(pause(since))
        return hold(self.turn)


def pause(since: float) -> float:
    """Seconds until the next look at something that has not changed `since` that monotonic time."""
    return min(0.01 + (time.monotonic() - since) / 100, 0.5)
