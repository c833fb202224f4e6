"""What a solver adapter hands to an execution back end."""

from collections.abc import Mapping
from dataclasses import dataclass, field

LOG = "solver.log"  # in the run's folder: all that the command printed


@dataclass(frozen=True)
class Launch:
    """One command that makes a whole run. It starts in the run's folder, without a shell."""

    command: tuple[str, ...]
    environment: Mapping[str, str] = field(default_factory=dict)  # added to that of the job
    processors: int = 1
