"""A solver's own last words, for the reason of a failed run."""

from pathlib import Path

from axqua.launch import LOG


def exit_reason(folder: Path, exit_code: int) -> str:
    """How the run's command ended, and the end of what it printed."""
    ending = f"exit code {exit_code}" if exit_code >= 0 else f"ended by signal {-exit_code}"
    log = folder / LOG
    if not log.is_file():
        return ending
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - 2000))
        lines = [line.strip() for line in file.read().decode(errors="replace").splitlines() if line.strip()]
    return f"{ending}: {' | '.join(lines[-3:])[-400:]}" if lines else ending
