"""Starting a solver's programs, for the drivers that make a run in several steps."""

import ctypes
import os
import re
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

from axqua.core.errors import NotInstalledError
from axqua.core.launch import Launch

# TELEMAC's launcher pastes a path into shell commands and has room for 250 characters. OpenFOAM fails on a blank.
_PLAIN_PATH = re.compile(r"[\w/.+-]{1,180}", re.ASCII)
_BREAKS_CMD = re.compile(r"[ &^%;,=]")  # what cmd.exe acts on in a path without quotes
_HEAD_LINES = 2000
OWN_LINE = "axqua: "  # begins what a driver adds to the solver's log


class ProgramError(Exception):
    """A solver's program failed, or left no usable result. The driver ends with `exit_code`."""

    def __init__(self, reason: str, exit_code: int = 1) -> None:
        super().__init__(reason)
        self.exit_code = exit_code  # as a shell reports it, which tells a kill from outside from a crash


def driver_launch(module: str, processors: int, environment: Mapping[str, str]) -> Launch:
    return Launch((sys.executable, "-P", "-m", module), {**environment, "OPENBLAS_NUM_THREADS": "1"}, processors)


def scratch() -> "tempfile.TemporaryDirectory[str]":
    """A temporary folder with a plain path."""
    usual = _short_path(Path(tempfile.gettempdir()).resolve())
    return tempfile.TemporaryDirectory(prefix="axqua-", dir="/tmp" if _needs_link(usual) else usual)


def why_no_plain_path(folder: Path) -> str:
    """Why `plain_path` will fail for this folder, which need not exist yet; else "". Only on Windows can it fail."""
    folder = folder.resolve()
    existing = next((one for one in (folder, *folder.parents) if one.exists()), folder)
    if not (found := _BREAKS_CMD.search(str(_short_path(existing)))) or _needs_link(existing):
        return ""
    return (
        f"The solver cannot start in {existing}, since that path holds {found[0]!r} and its drive keeps no "
        "short names. Move the case to a folder without blanks or such signs."
    )


@contextmanager
def plain_path(folder: Path) -> Iterator[Path]:
    """`folder` under a path that every solver accepts, as does its parent: its own, its short one, or a link."""
    if reason := why_no_plain_path(folder):
        raise NotInstalledError(reason)
    folder = _short_path(folder.resolve())
    if not _needs_link(folder):
        yield folder
        return
    with scratch() as parent:
        link = Path(parent, "case")
        link.symlink_to(folder)
        yield link


def _needs_link(folder: Path) -> bool:
    """Windows grants links to few users, so there the short path must do."""
    return sys.platform != "win32" and not _PLAIN_PATH.fullmatch(str(folder))


def _short_path(folder: Path) -> Path:
    """On Windows in its names of eight letters, which have no blanks. A drive without those gives the long ones."""
    if sys.platform != "win32":
        return folder
    buffer = ctypes.create_unicode_buffer(1 << 15)
    ctypes.windll.kernel32.GetShortPathNameW(str(folder), buffer, len(buffer))
    return Path(buffer.value or folder)


def run_program(
    command: Sequence[str], folder: Path, environment: Mapping[str, str], echo: bool, tail: int | None = None
) -> tuple[int, str]:
    """Its return code and what it printed: with `tail`, only the first `_HEAD_LINES` and so many of the last."""
    head: list[bytes] = []
    rest: deque[bytes] = deque(maxlen=tail)
    with subprocess.Popen(command, cwd=folder, env=environment, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT) as process:
        try:
            for line in process.stdout or ():
                (head if len(head) < _HEAD_LINES else rest).append(line)
                if echo:
                    os.write(sys.stdout.fileno(), line)
            return process.wait(), b"".join([*head, *rest]).decode(errors="replace")
        finally:
            process.terminate()


def say(text: str) -> None:
    os.write(sys.stdout.fileno(), f"{OWN_LINE}{text}\n".encode(errors="replace"))
