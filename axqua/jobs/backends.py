"""The back ends by name."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from axqua.jobs.attempt import Attempt, Backend
from axqua.jobs.local import Local
from axqua.jobs.slurm import Slurm
from axqua.store.runs import unjudged_attempts

if TYPE_CHECKING:
    from axqua.case.schema import Execution


class Backends:
    """An attempt stays with the back end that started it, whatever the case file says by now."""

    def __init__(self, execution: "Execution | None" = None) -> None:
        self._named: dict[str, Backend] = {"local": Local(), "slurm": Slurm(execution.slurm if execution else None)}

    def __getitem__(self, name: str) -> Backend:
        return self._named[name]

    def of(self, attempt: Attempt) -> Backend:
        return self[attempt.ticket["backend"]]

    def stop_leftovers(self, runs: Path, keep: Collection[Path] = ()) -> None:
        """End each solver under `runs` that nobody has collected, except in the run folders to `keep`.

        One that has failed unseen gets no verdict, since it may share the cause that ended its job.
        """
        for attempt in map(Attempt, unjudged_attempts(runs)):
            if attempt.ticket and attempt.exit_code() != 0 and attempt.folder.parent not in keep:
                self.of(attempt).stop(attempt)
                if attempt.exit_code():
                    attempt.withdraw()
