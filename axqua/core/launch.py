"""What a solver adapter hands to an execution back end, and the log that comes back."""

import os
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

LOG = "solver.log"  # in the run's folder: all that the command printed
# Exit codes, as a shell gives them, that are no verdict on a run's parameters.
FROM_OUTSIDE = (129, 130, 137, 143)  # SIGHUP, SIGINT, SIGKILL and SIGTERM
KILLED = 137  # also stands for a run that is gone without an exit code
_LAST_SIGNAL = 64
NOT_FOUND = 127
CANNOT_START = (126, NOT_FOUND)  # a program that is missing, or lacks a library or its interpreter


@dataclass(frozen=True)
class Launch:
    """One command that makes a whole run. It starts in the run's folder, without a shell."""

    command: tuple[str, ...]
    environment: Mapping[str, str] = field(default_factory=dict)  # added to that of the job
    processors: int = 1


def command_line(words: Sequence[str]) -> str:
    """As a user types it on this system."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def shell_code(return_code: int) -> int:
    """A process's return code as a shell gives it: 128 + N after signal N."""
    return 128 - return_code if return_code < 0 else return_code


def last_words(folder: Path) -> str:
    """The end of the log in a run's folder."""
    with suppress(FileNotFoundError), (folder / LOG).open("rb") as file:
        file.seek(max(file.seek(0, 2) - 12_000, 0))
        return file.read().decode(errors="replace").strip()
    return ""


def exit_reason(folder: Path, exit_code: int) -> str:
    """How the run's command ended, and its last three lines. The code is as a shell gives it."""
    signal = exit_code - 128
    ending = f"ended by signal {signal}" if 0 < signal <= _LAST_SIGNAL else f"exit code {exit_code}"
    lines = [line.strip() for line in last_words(folder).splitlines() if line.strip()]
    return f"{ending}: {' | '.join(lines[-3:])[-400:]}" if lines else ending
