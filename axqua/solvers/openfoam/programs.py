"""Starting OpenFOAM's programs, and telling why one failed."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

_HARMLESS_PATH = re.compile(r"[\w./+@=-]+")  # a space is fatal to OpenFOAM, and it expands $ and drops quotes
_HEAD_LINES, _TAIL_LINES = 2000, 200
_NO_MPI = "This OpenFOAM cannot run in parallel: it loads the dummy Pstream library. Set openfoam.n_processors to 1"


class ProgramError(Exception):
    """A program of OpenFOAM did not do its work. The message is its own, where it gave one."""

    def __init__(self, reason: str, exit_code: int = 1) -> None:
        super().__init__(reason)
        self.exit_code = exit_code  # as a shell reports it, which tells a kill from outside from a crash


def installed(program: str, environment: Mapping[str, str]) -> bool:
    return shutil.which(program, path=environment.get("PATH", os.environ.get("PATH"))) is not None


def not_startable(names: Sequence[str], environment: Mapping[str, str]) -> str:
    """Why one of these programs cannot be started, or ""."""
    if missing := [name for name in names if not installed(name, environment)]:
        return f"OpenFOAM's {missing[0]} was not found on PATH"
    if "WM_PROJECT_DIR" not in (whole := {**os.environ, **environment}):  # only some builds do without it
        with scratch() as folder:
            command = [names[0], "-help"]
            if subprocess.run(command, cwd=folder, env=whole, stdin=subprocess.DEVNULL, capture_output=True).returncode:
                return f"{names[0]} is on PATH, but does not start without OpenFOAM's environment (WM_PROJECT_DIR)"
    return ""


def scratch() -> "tempfile.TemporaryDirectory[str]":
    """A temporary folder whose path OpenFOAM accepts."""
    usual = os.path.realpath(tempfile.gettempdir())
    return tempfile.TemporaryDirectory(prefix="axqua-", dir=usual if _HARMLESS_PATH.fullmatch(usual) else "/tmp")


@contextmanager
def reachable(case: Path) -> Iterator[Path]:
    """`case` under a path that OpenFOAM accepts, as does its parent."""
    if _HARMLESS_PATH.fullmatch(str(case.resolve())):
        yield case.resolve()
        return
    with scratch() as folder:
        link = Path(folder, "case")
        link.symlink_to(case.resolve())
        yield link


def run(
    command: Sequence[str],
    case: Path,
    environment: Mapping[str, str] | None = None,
    show: Callable[[bytes], object] = len,
) -> str:
    """Run a program on a `reachable` case. Each line goes to `show`; the first and the last ones are returned."""
    program = command[3] if command[0] == "mpirun" else command[0]
    start = case.parent if case.is_symlink() else case
    head: list[bytes] = []
    tail: deque[bytes] = deque(maxlen=_TAIL_LINES)
    try:
        process = subprocess.Popen(
            [*command, "-case", str(case)],
            cwd=start,
            env={**os.environ, **(environment or {}), "PWD": str(start)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    except OSError as error:
        raise ProgramError(f"{command[0]} cannot be started: {error.strerror}", 127) from None
    with process:
        try:
            for line in process.stdout or ():
                show(line)
                (head if len(head) < _HEAD_LINES else tail).append(line)
            process.wait()
        finally:
            process.terminate()
    printed = b"".join([*head, *tail]).decode(errors="replace")
    if code := process.returncode:
        raise ProgramError(f"{program} {_cause(printed, code)}", code if code > 0 else 128 - code)
    return printed


def _cause(printed: str, exit_code: int) -> str:
    printed = re.sub(r"(?m)^\[\d+\] ?", "", printed)
    if "dummy Pstream" in printed:
        return f"stopped. {_NO_MPI}"
    if "sigFpe::sigHandler" in printed or exit_code in (-signal.SIGFPE, 128 + signal.SIGFPE):
        return "diverged (floating point exception)"
    if re.search(r"residual = -?nan", printed):
        return "diverged (the residuals are not numbers)"
    if fatal := re.search(
        r"FOAM FATAL (?:IO )?ERROR[^\n]*\n(.*?)(?:\n\s*From |\nFOAM (?:exit|abort)|\Z)", printed, re.S
    ):
        return f"stopped: {' '.join(fatal[1].split())[:400]}"
    if exit_code < 0:
        return f"was ended by signal {-exit_code}"
    return f"exited with {exit_code}: {' '.join(printed.split())[-300:]}"
