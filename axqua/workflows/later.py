"""What the jobs that build on a calibration share: validation, prediction and verification."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from axqua.errors import SolverError
from axqua.solvers.protocol import Trial
from axqua.store.files import replacing
from axqua.workflows.job import Options, Progress
from axqua.workflows.running.runner import Run, Runner
from axqua.workflows.study import Study


class Series:
    """A known number of runs, counted as they finish. One that fails is tried again by the next job."""

    def __init__(self, options: Options, progress: Progress, total: int) -> None:
        self._options, self._progress, self._done, self._total = options, progress, 0, total
        progress.step(0, total)

    def run(self, study: Study, trials: Sequence[Trial]) -> list[Run]:
        runner = Runner(study, self._options, self._progress)
        runs = runner.run(trials, self._count)
        runner.forget_failures(runs)
        return runs

    def _count(self, _: Run) -> None:
        self._done += 1
        self._progress.step(self._done, self._total)


def require_ok(runs: Sequence[Run], model: str = "") -> None:
    """End the job if one of these runs has failed."""
    failures = [
        f"The run of {run.trial.situation.name}{model and f' on {model}'} failed: {run.reason}\nIts log is {run.log}"
        for run in runs
        if not run.ok
    ]
    if failures:
        raise SolverError("\n".join(failures))


@contextmanager
def replacing_together(stem: Path, *suffixes: str) -> Iterator[list[Path]]:
    """Scratch paths for the files of one result. All are complete before any is replaced, the first one last."""
    with ExitStack() as files:
        yield [files.enter_context(replacing(stem.with_suffix(suffix))) for suffix in suffixes]


def closing_lines(folder: Path, report: Path | None) -> list[str]:
    return [f"Results: {folder}", *([f"Report: {report}"] if report else [])]
