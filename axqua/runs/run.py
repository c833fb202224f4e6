"""A finished run, how one is asked for, and how a job hears of it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from axqua.core.errors import SolverError
from axqua.core.launch import LOG
from axqua.core.quantities import QUANTITIES
from axqua.jobs.under_way import RunUnderWay
from axqua.runs.records import KEY_LENGTH
from axqua.solvers.output import Output
from axqua.solvers.solver import Outcome, Trial
from axqua.study.study import Study, Survey

# A shift of all modelled values by this share of the survey's standard error moves the posterior by at most
# the same share of its width.
SETTLED = 0.2


@dataclass(frozen=True, eq=False)
class Run:
    trial: Trial
    folder: Path
    reason: str = ""  # why it failed
    seconds: float = 0.0
    simulated_seconds: float | None = None
    processors: int = 1
    outcome: Outcome = field(default_factory=Outcome)
    result: Output | None = None  # None if it failed

    @property
    def ok(self) -> bool:
        return self.result is not None

    @property
    def output(self) -> Output:
        assert self.result, f"the run has failed: {self.reason}"
        return self.result

    @property
    def name(self) -> str:
        return self.folder.parent.name

    @property
    def key(self) -> str:
        return self.name[-KEY_LENGTH:]

    @property
    def log(self) -> Path:
        return self.folder / LOG


def trial(survey: Survey, parameters: Mapping[str, float], smoke: bool = False) -> Trial:
    """A quantity has settled within SETTLED / sqrt(sum(1 / error^2)), over its fitted targets."""
    targets = survey.targets
    errors = {name: targets.error[targets.used & targets.of(name)] for name in sorted(survey.quantities)}
    tolerance = {name: SETTLED / math.sqrt(math.fsum(error**-2.0)) for name, error in errors.items() if len(error)}
    if not tolerance:  # a prediction: well inside what an instrument would show
        tolerance = {quantity: SETTLED * QUANTITIES[quantity].instrument_error for quantity in survey.quantities}
    values = survey.situation.own_values(parameters)
    return Trial(values, survey.situation, survey.points, survey.quantities, tolerance, smoke=smoke)


def expects_derivatives(study: Study) -> bool:
    """Whether the study's runs will have derivatives, as far as that is known before the first."""
    return study.case.calibration.use_derivatives and study.solver.capabilities.gives_derivatives


def require_ok(runs: Sequence[Run], model: str = "") -> None:
    """End the job if one of these runs has failed."""
    on = model and f" on {model}"
    failures = [
        f"The run of {r.trial.situation.name}{on} failed: {r.reason}\nIts log is {r.log}" for r in runs if not r.ok
    ]
    if failures:
        raise SolverError("\n".join(failures))


class Progress(Protocol):
    def step(self, done: int, total: int) -> None:
        """`done` runs are finished, of the `total` that is now expected."""

    def say(self, text: str) -> None:
        """A line for the job's log."""

    def show(self, runs: Sequence[RunUnderWay]) -> None:
        """All runs that are under way and have lasted a moment. It is called every few seconds, and as one ends."""
