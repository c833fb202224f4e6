"""Runs as Slurm jobs. It needs `sbatch`, `squeue` and `scancel`, but no accounting database.

A Slurm job is named by its attempt's token. So it is found again even if the worker died before `sbatch` answered.
"""

import os
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from axqua.core.errors import AxquaError, InputError, NotInstalledError
from axqua.core.launch import LOG, Launch
from axqua.jobs.attempt import SHELL, WRAPPER, Attempt, Status
from axqua.jobs.locks import hold, is_held
from axqua.jobs.processes import MARKER, end

if TYPE_CHECKING:
    from axqua.case import schema

OVER_LIMIT = {
    "TIMEOUT": "Slurm's time limit (execution.slurm.time)",
    "OUT_OF_MEMORY": "Slurm's memory limit (execution.slurm.memory)",
}
KILLED = {"CANCELLED", "NODE_FAIL", "PREEMPTED", "BOOT_FAIL", "DEADLINE"}
REVOKED = "REVOKED"  # on this cluster, since another one of the federation has started the job
FINAL = {"COMPLETED", "FAILED", *KILLED, *OVER_LIMIT}
UNFOLLOWABLE = re.compile(r"--(array|wait|wrap|clusters?|test-only)(=|$)|-[aWM]")
FIRST_DELAY_SECONDS, LONGEST_DELAY_SECONDS = 2.0, 120.0  # before a refused run is offered again; it doubles
PATIENCE_SECONDS = 3600  # with a refusal: longer than the restart of a controller takes
DRIVE_LAG_SECONDS = 60  # how long NFS may hide a file that another host has written
STOP_SECONDS = 60
# Without cgroups, Slurm loses sight of a process whose parent has ended.
ON_TERM = "trap 'kill -s KILL -- -$$' TERM"


class QueueEntry(NamedTuple):
    id: str
    state: str
    reason: str


@dataclass(frozen=True)
class Refusal:
    """A run that `sbatch` has not taken yet."""

    launch: Launch
    said: str
    since: float  # on the monotonic clock
    next_try: float


class SlurmBackend:
    def __init__(self, settings: "schema.Slurm | None" = None) -> None:
        self._settings = settings
        self._entries: dict[str, QueueEntry] | None = None
        self._asked = 0.0
        self._changed = time.monotonic()
        self._completed: dict[str, float] = {}
        self._refused: dict[str, Refusal] = {}

    def require(self, processors: int) -> None:
        if missing := [name for name in ("sbatch", "squeue", "scancel") if not shutil.which(name)]:
            raise NotInstalledError(
                f"execution.backend is slurm, but {', '.join(missing)} is not on PATH. "
                "Submit on a login node of the cluster, or set `backend: local`."
            )
        sbatch = ["sbatch", *self._options(processors), "--output=/dev/null", "--wrap=true"]
        if _call([*sbatch, "--test-only"]).returncode:
            # That test also fails while the nodes are down, when Slurm lets a real job wait.
            done = _call(sbatch)
            if done.returncode:
                raise self._refusal_error(_said(done))
            _call(["scancel", done.stdout.strip().partition(";")[0]])

    def start(self, attempt: Attempt, launch: Launch) -> None:
        words = shlex.join([attempt.folder.name, *launch.command])
        lines = [f"#!{' '.join(SHELL)}", ON_TERM, f"export {MARKER}={attempt.token}", f"set -- {words}", WRAPPER]
        attempt.mark(".sh").write_text("\n".join(lines), encoding="utf-8")
        self._offer(attempt, launch, since=time.monotonic())

    def _offer(self, attempt: Attempt, launch: Launch, since: float) -> None:
        """`require` has shown that the settings work, so a refusal is taken to pass. `status` offers the run again."""
        # The last of two equal options wins. A requeued job would start over in a used folder.
        ours = [f"--job-name={attempt.token}", f"--chdir={attempt.folder}", f"--output={LOG}", "--no-requeue"]
        sbatch = ["sbatch", *self._options(launch.processors), *ours, str(attempt.mark(".sh"))]
        with hold(attempt.mark(".lock")) as lock:  # an sbatch that outlives its worker is waited for
            done = _call(sbatch, launch.environment, lock)
        if done.returncode:
            self._refused[attempt.token] = Refusal(launch, _said(done), since, _next_try(since))
            return
        self._changed = time.monotonic()
        if self._entries is not None:
            self._entries[attempt.token] = QueueEntry(done.stdout.strip(), "PENDING", "None")

    def _offer_again(self, attempt: Attempt, refusal: Refusal) -> None:
        """An `sbatch` that timed out may have queued the job all the same, so the queue is asked first."""
        entries = self._queue(now=True)
        if entries is None:
            self._refused[attempt.token] = replace(refusal, next_try=_next_try(refusal.since))
            return
        del self._refused[attempt.token]
        if attempt.token in entries or attempt.mark(".started").exists():
            return
        self._offer(attempt, refusal.launch, refusal.since)
        # A limit on the number of jobs passes when one of ours ends, however long that takes.
        is_busy = any(entry.state not in FINAL for entry in entries.values())
        if attempt.token in self._refused and not is_busy and time.monotonic() - refusal.since > PATIENCE_SECONDS:
            raise self._refusal_error(self._refused[attempt.token].said)

    def status(self, attempt: Attempt) -> Status:
        if (refusal := self._refused.get(attempt.token)) and time.monotonic() > refusal.next_try:
            self._offer_again(attempt, refusal)
        if refusal := self._refused.get(attempt.token):
            return Status("waiting", f"Slurm has refused it, and is asked again ({refusal.said})")
        code = attempt.exit_code()
        if code is not None and code <= 128:
            return Status("ended")
        if is_held(attempt.mark(".lock")):
            self._asked = 0.0
            return Status("waiting")
        _require_cluster(attempt)
        entries = self._queue(now=code is not None)
        if entries is None:
            return Status("waiting", "Slurm does not answer, and is asked again")
        entry = entries.get(attempt.token)
        if entry and entry.state in OVER_LIMIT:
            return Status("over_limit", OVER_LIMIT[entry.state])
        if entry and entry.state not in FINAL and not (entry.state == REVOKED and code):
            return _under_way(entry, attempt)
        if attempt.exit_code() is not None:
            return Status("ended")
        if entry and entry.state == "COMPLETED":
            since = self._completed.setdefault(attempt.token, time.monotonic())
            if time.monotonic() - since < DRIVE_LAG_SECONDS:
                return Status("waiting")
        return Status("lost", f"Slurm job {entry.id} is {entry.state}" if entry else "Slurm does not know the job")

    def stop(self, attempt: Attempt) -> None:
        self._refused.pop(attempt.token, None)
        deadline = time.monotonic() + STOP_SECONDS
        cancelled = False
        while time.monotonic() < deadline and (cancelled or attempt.exit_code() is None):
            _require_cluster(attempt)
            entries = self._queue(now=True)
            if entries is None:
                raise NotInstalledError(f"Slurm does not answer. End the run with `scancel --name {attempt.token}`.")
            entry = entries.get(attempt.token)
            if not entry or entry.state in FINAL:
                break
            cancelled = cancelled or _call(["scancel", entry.id]).returncode == 0
            time.sleep(0.25)
        end(attempt.token)  # where this host is the node too

    def activity(self, attempt: Attempt) -> float | None:
        return None

    def _refusal_error(self, said: str) -> AxquaError:
        if self._queue(now=True) is None:
            return NotInstalledError(f"Slurm cannot be reached: {said}")
        return InputError(f"Slurm refuses the run: {said}. Check execution.slurm in the case file.")

    def _options(self, processors: int) -> list[str]:
        always = ["--parsable", f"--ntasks={processors}", "--export=ALL"]
        if not (given := self._settings):
            return always
        named = {"partition": given.partition, "account": given.account, "time": given.time, "mem": given.memory}
        try:
            further = [word for option in given.options for word in shlex.split(option)]
        except ValueError as error:
            raise InputError(f"execution.slurm.options: {error} in {list(given.options)}.") from None
        if refused := next(filter(UNFOLLOWABLE.match, further), None):
            raise InputError(f"execution.slurm.options: axqua cannot follow a run with {refused}. Remove it.")
        return always + [f"--{name}={value}" for name, value in named.items() if value] + further

    def _queue(self, now: bool) -> dict[str, QueueEntry] | None:
        """This user's jobs by name, or None if Slurm is silent. The longer runs take, the less often it is asked."""
        pause = 0.2 if now else (time.monotonic() - self._changed) / 10 + 1
        if time.monotonic() - self._asked >= min(pause, 30):
            everywhere = ["--all", "--federation", "--states=all"]
            done = _call(["squeue", "--noheader", *everywhere, f"--user={os.getuid()}", "-o%j|%i|%T|%r"])
            rows = [line.split("|", 3) for line in done.stdout.splitlines() if line.startswith("axqua-")]
            rows.sort(key=lambda row: REVOKED not in row)  # so that the row of the cluster that runs the job wins
            self._entries = None if done.returncode else {row[0]: QueueEntry(*row[1:]) for row in rows if len(row) == 4}
            self._asked = time.monotonic()
        return self._entries


def _require_cluster(attempt: Attempt) -> None:
    if not shutil.which("squeue"):
        raise NotInstalledError(
            f"Run {attempt.run_name} was started on Slurm, and squeue is not on PATH. "
            f"Go on from the cluster, or give that start up by deleting {attempt.mark('.json')}."
        )


def _next_try(since: float) -> float:
    now = time.monotonic()
    return now + min(max(now - since, FIRST_DELAY_SECONDS), LONGEST_DELAY_SECONDS)


def _said(done: subprocess.CompletedProcess[str]) -> str:
    return " ".join(done.stderr.split())


def _under_way(entry: QueueEntry, attempt: Attempt) -> Status:
    if entry.state in ("RUNNING", REVOKED) and attempt.mark(".started").exists():
        return Status("running")
    if entry.state in ("RUNNING", "COMPLETING") or entry.reason == "None":
        return Status("waiting")
    return Status("waiting", f"Slurm job {entry.id} is {entry.state} ({entry.reason})")


def _call(
    command: list[str], environment: Mapping[str, str] | None = None, lock: BinaryIO | None = None
) -> subprocess.CompletedProcess[str]:
    # A user's default filters would hide our jobs from these commands.
    variables = {key: value for key, value in os.environ.items() if not key.startswith(("SQUEUE_", "SCANCEL_"))}
    return subprocess.run(
        [shutil.which(command[0]) or command[0], *command[1:]],
        env={**variables, **(environment or {})},
        stdin=lock or subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
