"""One start of a solver, as any later process can find it on the disk.

Beside the folder `attempt-1` stand `attempt-1.json` (written before the start), `.lock`, `.started`, and `.exit`,
which is blank until the solver has ended.
"""

import os
import re
import shutil
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Protocol, Self

from axqua.core.files import digest, read_json, write_json
from axqua.core.launch import Launch

# With -p, bash reads no start-up file and hands exported functions such as `module` on, which dash would drop.
SHELL = ("/bin/bash", "-p") if Path("/bin/bash").exists() else ("/bin/sh",)
# The exit code overwrites three blanks in one write. That needs no free space on the disk and no further process.
# Relative paths survive a move of the case.
WRAPPER = """\
mark=../$1; shift
: > "$mark.started"
{ (exec "$@" 2>&3 3>&-); } < /dev/null 3>&2 2> /dev/null
printf '%3d' $? 1<> "$mark.exit"
"""
WRAPPER_MODULE = "axqua.jobs.wrapper"  # in its place on Windows


@dataclass(frozen=True)
class Attempt:
    folder: Path

    @classmethod
    def of(cls, run: Path, number: int) -> Self:
        return cls(run / f"attempt-{number}")

    @classmethod
    def last(cls, run: Path) -> Self:
        """That with the highest number that any file of the run uses, which is 0 before the first."""
        numbers = [int(name[1]) for path in run.iterdir() if (name := re.match(r"attempt-(\d+)", path.name))]
        return cls.of(run, max(numbers, default=0))

    def next(self) -> Self:
        return self.of(self.folder.parent, self.number + 1)

    @property
    def number(self) -> int:
        return int(self.folder.name.rpartition("-")[2])

    @property
    def run_name(self) -> str:
        return self.folder.parent.name

    @property
    def backend(self) -> str:
        """The name of the one that has started it, whatever the case file says by now."""
        return self.ticket["backend"]

    def mark(self, suffix: str) -> Path:
        return self.folder.with_suffix(suffix)

    def announce(self, backend: str, facts: Mapping[str, Any]) -> None:
        """Call this before the start, so that no solver ever runs without a trace."""
        self.mark(".exit").write_bytes(b"   ")
        write_json(self.mark(".json"), {"backend": backend, "nonce": uuid.uuid4().hex, **facts})

    def withdraw(self) -> None:
        """Keep the files of an ended attempt, but let nobody collect it."""
        self.mark(".json").unlink(missing_ok=True)

    def discard(self) -> None:
        """Remove all its traces. The ticket goes first, so that a rest is never collected."""
        self.withdraw()
        for path in self.folder.parent.glob(f"{self.folder.name}.*"):
            path.unlink()
        shutil.rmtree(self.folder, ignore_errors=True)

    @cached_property
    def ticket(self) -> dict[str, Any]:
        """What was announced; empty if the solver was never started."""
        with suppress(FileNotFoundError, ValueError):
            return read_json(self.mark(".json"))
        return {}

    @cached_property
    def token(self) -> str:
        """Names the solver's processes. The inode makes it the same in a moved case, and another in a copy."""
        return "axqua-" + digest([self.ticket["nonce"], self.mark(".json").stat().st_ino])[:16]

    def exit_code(self) -> int | None:
        """As a shell gives it: 128 + N after signal N."""
        with suppress(FileNotFoundError, ValueError):
            return int(self.mark(".exit").read_bytes())
        return None

    def seconds(self) -> float:
        """From the start to the end, or else to the last thing that the solver wrote."""
        try:
            end = self.mark(".exit").stat().st_mtime if self.exit_code() is not None else self.last_write()
            return max(end - self.mark(".started").stat().st_mtime, 0.0)
        except FileNotFoundError:
            return 0.0

    def last_write(self) -> float:
        newest = 0.0
        # A running solver removes files and whole folders. os.walk passes over a folder that has gone; rglob raises.
        for parent, folders, files in os.walk(self.folder):
            for name in (*folders, *files):
                with suppress(FileNotFoundError, PermissionError):
                    newest = max(newest, Path(parent, name).lstat().st_mtime)
        return newest


@dataclass(frozen=True)
class Status:
    """`ended` has an exit code, `lost` is gone without one, and `over_limit` was ended by the scheduler."""

    phase: Literal["waiting", "running", "ended", "lost", "over_limit"]
    detail: str = ""

    @property
    def is_under_way(self) -> bool:
        return self.phase in ("waiting", "running")


class Backend(Protocol):
    """It keeps nothing that matters in memory, so a new worker can take over the attempts of a dead one."""

    def require(self, processors: int) -> None:
        """Raise unless attempts with so many processors can be started."""

    def start(self, attempt: Attempt, launch: Launch) -> None:
        """Start an announced attempt, so that it outlives this process."""

    def status(self, attempt: Attempt) -> Status: ...

    def stop(self, attempt: Attempt) -> None:
        """End all that the attempt started, and nothing else."""

    def activity(self, attempt: Attempt) -> float | None:
        """The CPU seconds so far. None if the solver may be working where we cannot see it."""
