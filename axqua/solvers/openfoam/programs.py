"""Starting OpenFOAM's programs, and telling why one failed."""

import os
import re
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from axqua.core.launch import NOT_FOUND, shell_code
from axqua.solvers.programs import ProgramError, run_program, scratch

_TAIL_LINES = 200
_NO_MPI = "This OpenFOAM cannot run in parallel: it loads the dummy Pstream library. Set openfoam.n_processors to 1"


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


def run(command: Sequence[str], case: Path, environment: Mapping[str, str] | None = None, echo: bool = False) -> str:
    """Run a program on a case with a plain path. Returns the first and the last lines that it printed."""
    program = command[3] if command[0] == "mpirun" else command[0]
    start = case
    if case.is_symlink():  # openfoam.org's line would see through it, so links beside it stand in for its files
        start = case.parent
        for path in case.iterdir():
            if not (link := start / path.name).is_symlink():
                link.symlink_to(path)
    variables = {**os.environ, **(environment or {}), "PWD": str(start)}
    try:
        code, printed = run_program([*command, "-case", str(case)], start, variables, echo, _TAIL_LINES)
    except (FileNotFoundError, PermissionError) as error:
        raise ProgramError(f"{command[0]} cannot be started: {error.strerror}", NOT_FOUND) from None
    if code:
        raise ProgramError(f"{program} {_cause(printed, code)}", shell_code(code))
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
