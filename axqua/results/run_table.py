"""What the runs of a calibration tell the reader. `runs` has a run per situation for each parameter set."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from axqua.core.text import listed
from axqua.results.result import Record
from axqua.runs.run import Run

Runs = Sequence[Sequence[Run]]

_OTHER_NOTES = 5  # notes that hold a number differ from run to run


def _numbered(runs: Runs) -> list[tuple[int, Run]]:
    return [(number, run) for number, together in enumerate(runs, 1) for run in together]


class FailedRun(Record):
    run: int
    situation: str
    reason: str
    parameters: dict[str, float]
    log: str  # relative to the folder of results


def table(runs: Runs) -> pd.DataFrame:
    """The table of `runs.csv`. Its parts are joined side by side, since a parameter may be named like a column."""
    numbered = _numbered(runs)
    rows = [
        (number, run.trial.situation.name, "ok" if run.ok else "failed", run.reason, run.seconds, run.simulated_seconds)
        for number, run in numbered
    ]
    states = pd.DataFrame(rows, columns=["run", "situation", "state", "reason", "seconds", "simulated_seconds"])
    states = states.astype({"seconds": float, "simulated_seconds": float}).round({"seconds": 3})
    values = pd.DataFrame([dict(run.trial.parameters) for _, run in numbered])
    return pd.concat([states, values, pd.Series([run.processors for _, run in numbered], name="processors")], axis=1)


def failures(runs: Runs, results: Path) -> list[FailedRun]:
    return [
        FailedRun(
            run=number,
            situation=run.trial.situation.name,
            reason=run.reason,
            parameters=run.trial.parameters,
            log=Path(os.path.relpath(run.log, results)).as_posix(),
        )
        for number, run in _numbered(runs)
        if not run.ok
    ]


def notes(runs: Runs, best_run: int | None) -> list[str]:
    """What the solver had to say: all of it on the run at the best values, and the most frequent on the others."""
    numbers: defaultdict[str, list[int]] = defaultdict(list)
    for number, run in _numbered(runs):
        for note in run.outcome.notes:
            numbers[f": {note}" if len(runs[0]) == 1 else f" in {run.trial.situation.name}: {note}"].append(number)
    of_best = [note for note in numbers if best_run is not None and best_run + 1 in numbers[note]]
    others = sorted((note for note in numbers if note not in of_best), key=lambda note: -len(numbers[note]))
    lines = [f"{_runs(numbers[note], len(runs))}{note}" for note in of_best + others[:_OTHER_NOTES]]
    if rest := sorted({number for note in others[_OTHER_NOTES:] for number in numbers[note]}):
        lines.append(f"{_runs(rest, len(runs))}: there are more notes in the records under `runs/`.")
    return lines


def _runs(numbers: Sequence[int], total: int) -> str:
    if len(numbers) == total:
        return "All runs"
    return f"{'Runs' if len(numbers) > 1 else 'Run'} {listed(numbers)}"
