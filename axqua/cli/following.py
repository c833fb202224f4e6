"""A job's news, as a progress bar on a terminal and as plain lines elsewhere."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from axqua.core.errors import AxquaError
from axqua.core.text import counted
from axqua.jobs.queue import COMPLETED, Job, is_routine
from axqua.jobs.under_way import duration
from axqua.workflows.kinds import CALIBRATION
from axqua.workflows.submit import Listener, result_of


def iteration(job: Job) -> str:
    return f"iter {job.iteration}/{job.max_iterations}" if job.max_iterations else ""


def time_left(job: Job) -> str:
    """Until the runs that are expected have been made."""
    seconds = round((job.latest_end or 0) - time.time())
    if job.is_over or seconds <= 0:
        return ""
    return f"about {duration(seconds)} left"


def progress_text(job: Job) -> str:
    """Of the job, and of its first run under way or the first that is stalled."""
    run = min(job.runs, key=lambda run: run.stalled_seconds is None, default="")
    return "  ".join(filter(None, [iteration(job), time_left(job), str(run), _ending(job)]))


def _ending(job: Job) -> str:
    """How a finished calibration has stopped. It is "" if its result is lost, or it has only prepared runs."""
    if job.state == COMPLETED and job.kind == CALIBRATION:
        with suppress(AxquaError, KeyError):
            summary = result_of(job).data
            ending = "converged" if summary["stopped"] == "converged" else "stopped at max_runs"
            return f"{ending} after {counted(summary['runs'], 'run')}"
    return ""


@contextmanager
def listener(stream: TextIO, bar: bool = True) -> Iterator[Listener]:
    if bar and stream.isatty():
        with _progress_bar(stream) as tell:
            yield tell
    else:
        yield lambda _, lines: print(*(f"{line}\n" for line in lines), sep="", end="", file=stream, flush=True)


@contextmanager
def _progress_bar(stream: TextIO) -> Iterator[Listener]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn
    from rich.table import Column

    console = Console(file=stream, markup=False, highlight=False, emoji=False, soft_wrap=True)
    text = TextColumn("{task.description}", markup=False, table_column=Column(overflow="fold"))
    with Progress(BarColumn(bar_width=12), text, console=console, refresh_per_second=4) as progress:
        task = progress.add_task("", total=None)

        def tell(job: Job, lines: list[str]) -> None:
            for line in lines:
                if not is_routine(line):
                    console.print(line)
            state = progress_text(job) or job.state
            progress.update(task, completed=job.iteration, total=job.max_iterations or None, description=state)

        yield tell
