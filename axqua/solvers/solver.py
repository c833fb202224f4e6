"""What every solver adapter provides.

A run is `prepare`, then the returned command in a back end, then `collect`. From then on its folder
only serves `sample`, later warm starts and `export`, and may have been moved with the case.
An adapter whose result is a flow on a mesh derives from `MeshSolver`, which locates and samples for it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from axqua.core.launch import Launch
from axqua.core.parameters import Parameter, Zone
from axqua.core.situations import DISCHARGE_FACTOR, Situation
from axqua.core.targets import Points
from axqua.solvers.facts import Facts
from axqua.solvers.output import Output
from axqua.solvers.setup import Setup, stated_boundaries


@dataclass(frozen=True)
class Capabilities:
    """What a solver can do. The layers above ask this, and never for the solver's name."""

    locates_points: bool = True  # else only its runs show which points lie outside the model
    knows_quantities: bool = True  # else it is only asked for those that the case file names
    answers_anywhere: bool = True  # else a run only gives the points and quantities that it was asked for
    knows_inputs: bool = True  # else a stored run is repeated as a check: the model may read files that nobody named
    verifies: bool = False  # whether a second, free-surface form of the model can check the first
    follows_time: bool = False  # whether it gives values at times, maxima, arrival times and discharges
    alters_model: bool = False  # whether `of` gives the model with a situation's `works` and `roughness_factor`
    gives_derivatives: bool = False  # whether they can be expected before a run has shown it
    processors: int = 1  # of each run


@dataclass(frozen=True, eq=False)
class Model:
    """What the built model's files say, read without the solver."""

    label: str  # for reports, such as "TELEMAC-2D"
    three_dimensional: bool = False
    rigid_lid: bool = False
    zones: Mapping[str, Zone] = field(default_factory=dict)  # by parameter name
    inflows: Mapping[int, float] = field(default_factory=dict)  # m3/s by boundary number
    outline: Sequence[np.ndarray] = ()  # closed lines (n, 2) in plan view; none where unknown
    nodes: np.ndarray | None = None  # (n, 2): where a prediction without points is made
    constants: Mapping[str, float] = field(default_factory=dict)  # by label: what a roughness must be read with
    notes: tuple[str, ...] = ()  # sentences that belong in every report on this model
    triangles: np.ndarray | None = None  # (m, 3): indices into `nodes`
    zone_nodes: Mapping[str, np.ndarray] = field(default_factory=dict)  # by the name in `zones`: indices into `nodes`
    wet_shares: Mapping[str, float] = field(default_factory=dict)  # of each zone in the initial state, where known
    outflow_level: float | None = None  # m, where the built model holds one that does not follow the discharge
    outlet_bed: float | None = None  # m, the lowest bed at the outflow
    warnings: tuple[str, ...] = ()  # on what the solver would do otherwise than the files suggest
    open_nodes: np.ndarray | None = None  # indices into `nodes` of all inflows and outflows; None where unknown
    inflow_places: Mapping[int, np.ndarray] = field(default_factory=dict)  # x and y of the middle of each, where known
    facts: Facts = field(default_factory=Facts)  # what a report tells a reviewer of it


@dataclass(frozen=True)
class Timeline:
    """How a model runs in one situation. Times are seconds on its own clock."""

    unsteady: str = ""  # why the flow changes over time, as the end of "The model is unsteady: ..."; "" if it does not
    begin: float | None = None  # of the run; None where only the solver knows
    end: float | None = None
    origin: datetime | None = None  # the date of time 0 as the model's files state it, in UTC
    discharge: float | None = None  # m3/s that really enter, at the peak; None where unknown
    has_ramp: bool = False  # whether a steady model's boundary values change before they come to rest
    has_level_series: bool = False  # whether the level at the outflow of an unsteady model changes with its flood


@dataclass(frozen=True)
class RunProgress:
    """How far a run under way has come."""

    simulated_seconds: float  # or iterations; it rises for as long as the solver's clock moves
    total_seconds: float | None = None  # at its end; an estimate for a run that goes on until it has settled
    unsettled: float | None = None  # the change still to come, in tolerances; at 1 or less the run ends


@dataclass(frozen=True, eq=False)
class Neighbour:
    """A finished run of the same situation, from which a steady run may start."""

    folder: Path
    offset: np.ndarray  # its parameters minus the trial's, each scaled so that the limits are 1 apart


@dataclass(frozen=True, eq=False)
class Trial:
    """One set of parameter values in one situation."""

    parameters: Mapping[str, float]
    situation: Situation
    points: Points
    quantities: tuple[str, ...]
    # By quantity: a steady run has settled once the change still to come, as an RMS over the points, is below this.
    tolerance: Mapping[str, float] = field(default_factory=dict)
    neighbours: tuple[Neighbour, ...] = ()  # an offset of zero is this very run, to be continued
    smoke: bool = False  # a few steps only, to try the chain
    edited: Mapping[Path, bytes] = field(default_factory=dict)  # by resolved path: model files with a parameter in them
    # Whether another model's run is subtracted from this one. Where a flow wavers, its last state depends on the way
    # that the run took. So both must be made alike, and a run that was made for another purpose does not serve.
    is_compared: bool = False
    needs_derivatives: bool = True  # else the run need not keep what they are computed from

    @property
    def discharge_factor(self) -> float:
        return self.parameters.get(DISCHARGE_FACTOR, 1.0)

    def inflows(self, built: Mapping[int, float]) -> dict[int, float]:
        """The discharge of each inflow of the `built` model. A stated total is split in its proportions."""
        if not built:
            return {}
        flows, factor = self.situation.inflows or built, self.discharge_factor
        if not self.situation.inflows and self.situation.prescribed_flowrate is not None:
            factor *= self.situation.prescribed_flowrate / sum(built.values())
        return {number: flow * factor for number, flow in flows.items()}


@dataclass(frozen=True)
class Outcome:
    """What a usable run showed. All of it goes into the run's record, as JSON."""

    simulated_seconds: float | None = None
    flux_imbalance: float | None = None  # None where unknown, never 0
    steady: bool | None = None
    remaining: Mapping[str, float] = field(default_factory=dict)  # to compare with `Trial.tolerance`; empty if n/a
    notes: tuple[str, ...] = ()
    # For the `run` key of a validation: cas, results, flowrate, prescribed_flowrates, prescribed_elevations, friction.
    details: Mapping[str, Any] = field(default_factory=dict)


class RunFailedError(Exception):
    """This run is unusable. It becomes a record with the reason, and the job goes on."""

    def __init__(self, reason: str, simulated_seconds: float | None = None) -> None:
        super().__init__(reason)
        self.simulated_seconds = simulated_seconds


class StaleRunError(Exception):
    """What a finished run left cannot answer this trial, such as for a new point. It is made again."""


class Solver(Protocol):
    """An adapter is built from the case, and raises `InputError` there if it cannot read the model."""

    capabilities: Capabilities = Capabilities()

    @property
    def model(self) -> Model: ...

    def of(self, situation: Situation) -> "Solver":
        """The adapter that runs this situation: another one, if the situation has a `model` of its own."""
        return self

    def timeline(self, situation: Situation) -> Timeline:
        """Without `capabilities.knows_quantities`, a situation whose targets have times is unsteady too."""
        return Timeline(discharge=situation.discharge or sum(self.model.inflows.values()) or None)

    def bed(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The elevation of the built model's bed in m; NaN outside the model and where it is unknown."""
        return np.full(len(x), np.nan)

    def built_value(self, name: str) -> float | None:
        """The value of a parameter in the built model; None where it is unknown."""
        return zone.value if (zone := self.model.zones.get(name)) else None

    def files(self) -> dict[str, Path]:
        """The model's files under their names in `inputs`, where another model's files can have the same names."""
        return {}

    def progress(self, folder: Path) -> RunProgress | None:
        """Of the run under way in `folder`; None where the solver shows no clock. It is asked every few seconds."""
        return None

    def derivatives(self, folder: Path, trial: Trial) -> Mapping[str, np.ndarray]:
        """Approximate derivatives (points, quantities) of a collected run, by parameter, for any of them."""
        return {}

    def setup(self, trial: Trial, folder: Path | None = None) -> Setup:
        """What the trial's run will be made of. With the `folder` of that run, what it really had."""
        files = {f"the model's {name}": content.encode() for name, content in self.inputs().items()}
        return Setup(stated_boundaries(trial.situation), files)

    def deliver(self, folder: Path, trial: Trial) -> None:
        """With `capabilities.alters_model`: write the trial's model with its boundary values into `folder`."""
        return

    def inputs(self) -> dict[str, str]:
        """The SHA-256 of all that defines the model, under names that survive a move of the case."""

    def locate(self, points: Points) -> np.ndarray:
        """For each point "" if it can be used, else why not, such as "outside the model". Needs no solver."""

    def refusals(
        self, parameters: Sequence[Parameter], quantities: Sequence[str], situations: Sequence[Situation]
    ) -> list[str]:
        """Every reason why such runs would fail or ignore a value. Needs no solver, but may ask an installed one."""

    def require(self) -> None:
        """Raise `NotInstalledError` unless the solver can be started."""

    def prepare(self, folder: Path, trial: Trial) -> Launch:
        """Write the run's input files into the new, empty `folder`."""

    def collect(self, folder: Path, trial: Trial, exit_code: int) -> Outcome:
        """Prove that the run ended well and used the trial's values, or raise `RunFailedError`.

        It may be called again after a crash, also by another process than `prepare`.
        """

    def sample(self, folder: Path, trial: Trial) -> Output:
        """The trial's quantities at its points, from a collected run; or raise `StaleRunError`.

        A quantity that means nothing at a point, such as DISCHARGE without a line, is 0 there.
        """

    def export(self, folder: Path, parameters: Mapping[str, float], edited: Mapping[Path, bytes] | None = None) -> None:
        """Write a copy of the built model with these values and `edited` files, ready to run, into `folder`."""
