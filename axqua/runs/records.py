"""The folder of runs: `007-base-<key>/` holds a run's `record.json` and a folder for each attempt at it."""

import re
import shutil
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from axqua.core import migrations
from axqua.core.files import read_json, write_json
from axqua.jobs.attempt import Attempt
from axqua.jobs.backends import backends
from axqua.jobs.locks import is_held

RUNS = "runs"
RECORD = "record.json"
KEY_LENGTH = 16
_RUN_FOLDER = re.compile(rf"\d+-.*-[0-9a-f]{{{KEY_LENGTH}}}")


@dataclass(frozen=True)
class RunRecord:
    """What is known of a run. It names no path, so the case can be moved."""

    group: str  # the digest of the model and the situation: runs of one group are peers
    situation: Mapping[str, Any]
    parameters: Mapping[str, float]
    state: Literal["unfinished", "ok", "failed"] = "unfinished"
    reason: str = ""
    attempt: int = 0  # the one that `state` speaks of
    judged: int = 0  # the last one that this record accounts for
    seconds: float = 0.0  # of all attempts
    simulated_seconds: float | None = None  # of all attempts
    longest_seconds: float = 0.0  # of the longest attempt that ended well
    processors: int = 1
    tolerance: Mapping[str, float] = field(default_factory=dict)  # that it was made for
    outcome: Mapping[str, Any] | None = None
    limits: Mapping[str, Any] | None = None  # on time and memory, under which it has failed
    inputs: Mapping[str, str] | None = None  # the model's discovered ones, once it has a verdict


class RunStore:
    def __init__(self, folder: Path, say: Callable[[str], None]) -> None:
        self.folder = folder
        self._say = say
        self._records: dict[str, RunRecord | None] = {}

    @cached_property
    def _folders(self) -> dict[str, Path]:
        """By key, the oldest first. They are listed once, since only the job whose turn it is makes runs."""
        paths = [path for path in self.folder.glob("[0-9]*") if _RUN_FOLDER.fullmatch(path.name)]
        return {path.name[-KEY_LENGTH:]: path for path in sorted(paths, key=_number)}

    def __contains__(self, key: str) -> bool:
        return key in self._folders

    def __getitem__(self, key: str) -> Path:
        return self._folders[key]

    def place(self, key: str, label: str) -> Path:
        """The run's folder, made if it is new."""
        if key not in self:
            number = 1 + max(map(_number, self._folders.values()), default=0)
            self._folders[key] = self.folder / f"{number:03d}-{label[:40]}-{key}"
            self[key].mkdir(parents=True)
        return self[key]

    def read(self, key: str) -> RunRecord | None:
        if not self._records.get(key) and key in self:
            folder = self[key]
            try:
                self._records[key] = _read(folder)
            except ValueError:
                (folder / RECORD).replace(folder / "record-damaged.json")
                self._say(
                    f"Warning: the run record {folder / RECORD} is damaged. "
                    "It is rebuilt from the run's files, or else the run is made again."
                )
        return self._records.get(key)

    def write(self, key: str, record: RunRecord) -> None:
        write_json(self[key] / RECORD, asdict(record))
        self._records[key] = record

    def records(self) -> list[RunRecord]:
        """The oldest first."""
        return [record for key in self._folders if (record := self.read(key))]

    def set_aside(self, key: str) -> Path:
        """Move one run to where it is no longer reused."""
        self._records.pop(key, None)
        return _move_aside(self._folders.pop(key), self.folder)

    def delete(self, key: str) -> None:
        self._records.pop(key, None)
        shutil.rmtree(self._folders.pop(key), ignore_errors=True)

    def set_all_aside(self) -> Path:
        self._folders.clear()
        self._records.clear()
        return _move_aside(self.folder, self.folder)


def uncollected(run: Path) -> Attempt | None:
    """The last attempt in a run's folder, if it was started and the run's record does not account for it."""
    attempt = Attempt.last(run)
    record = None
    with suppress(ValueError):
        record = _read(run)
    return attempt if attempt.number > (record.judged if record else 0) and attempt.ticket else None


def stop_leftovers(runs: Path) -> None:
    """End each solver under `runs` that no record accounts for.

    One that has ended well, or that runs on where this host cannot end it, is left to be collected.
    """
    by_name = backends()
    for run in runs.glob("[0-9]*/"):
        if Attempt.last(run).exit_code() != 0 and (attempt := uncollected(run)):
            by_name[attempt.backend].stop(attempt)
            if not is_held(attempt.mark(".lock")) and attempt.exit_code() != 0:
                attempt.withdraw()


def _number(run: Path) -> int:
    return int(run.name.partition("-")[0])


def _read(run: Path) -> RunRecord | None:
    """Raises `ValueError` for a damaged record. A field that it lacks takes its default, and others are ignored."""
    try:
        document = migrations.run_record_of_0_2(read_json(run / RECORD))
    except FileNotFoundError:
        return None
    if missing := {"group", "situation", "parameters", "state"} - document.keys():
        raise ValueError(f"{min(missing)} is missing")
    return RunRecord(**{entry.name: document[entry.name] for entry in fields(RunRecord) if entry.name in document})


def _move_aside(path: Path, runs: Path) -> Path:
    aside = runs.with_name("runs-set-aside")
    aside.mkdir(exist_ok=True)
    return path.rename(aside / f"{datetime.now():%Y-%m-%d-%H%M%S}-{uuid.uuid4().hex[:4]}-{path.name}")
