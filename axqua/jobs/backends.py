"""The back ends by name."""

from typing import TYPE_CHECKING

from axqua.jobs.attempt import Backend
from axqua.jobs.local import LocalBackend
from axqua.jobs.slurm import SlurmBackend

if TYPE_CHECKING:
    from axqua.case.schema import Slurm


def backends(slurm: "Slurm | None" = None) -> dict[str, Backend]:
    """The settings are needed only to start attempts, and not to follow or stop them."""
    return {"local": LocalBackend(), "slurm": SlurmBackend(slurm)}
