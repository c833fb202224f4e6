"""What passes between the adapter and the driver, as files in a run's folder."""

from dataclasses import dataclass, field

from axqua.core.files import Filed
from axqua.core.launch import LOG
from axqua.solvers.telemac.module import MODULES, TELEMAC_2D

START = "start.slf"  # the state that a warm start begins with
LAST_STATE = "last-state.slf"  # of a flow that wavers, whose result is a mean
WATCH = "watch.npz"  # the places and lines that must settle, or that get a series over time
EASED = "eased.qsl"  # boundary values that pass gently from the built ones to the trial's
WORK = "work"
PROBES, SERIES = "axqua-probes.txt", "axqua-series.slf"  # where TELEMAC is to write series, and those series
HISTORY = "history.npz"  # the series that are kept
PLANE_SERIES, PLANE_HISTORY = "axqua-series-3d.slf", "history-3d.npz"  # both again, on the planes of a 3D model
OWN_SERIES, OWN_CURVES = "axqua-boundaries.qsl", "axqua-curves.txt"  # for a model that has no such file
REVISION = 2  # of the way in which runs are made. It tells those that were made before a fault was mended.


@dataclass(frozen=True)
class TelemacPlan(Filed):
    NAME = "telemac-plan.json"

    steering: dict[str, str]  # file name by module
    parameters: dict[str, float]
    bulky: list[str]  # inputs that are deleted once the run is good
    pysource: str | None
    processors: int
    echo: bool  # whether TELEMAC is to print the keywords as it read them
    wet_depth: float
    flux_tolerance: float
    seconds: float  # the length of a run that does not settle; else that of the built model
    settles: bool
    ramp_seconds: float = 0.0  # from the built start until the boundary values are constant
    eased_seconds: float = 0.0  # how long that passage takes; 0 without one
    tolerance: dict[str, float] = field(default_factory=dict)
    static: list[str] = field(default_factory=list)  # variables of the user's restart that later segments must keep
    open_nodes: list[int] = field(default_factory=list)  # where all the water of a steady flow enters and leaves
    time_scale: float | None = None  # as the nearest neighbour found it
    may_leap: bool = True  # not where that neighbour wavered: a leap damps the eddies, which must then grow again
    is_continued: bool = False
    revision: int = 0
    begin: float = 0.0  # the model's clock at its own start
    counts_from: float | None = None  # the time after the spin-up, from which maxima count; None in a steady run
    has_memory: bool = False  # whether a restart loses part of the state, so that the last segment must settle alone
    nodes: int = 1  # of the mesh
    lead_in: float = 0.0  # the part of `seconds` before a flood begins
    module: str = TELEMAC_2D.name  # that computes the flow
    builds: str | None = None  # where runs share compiled user Fortran, seen from the run's folder
    keeps_key_frames: bool = False  # for the derivatives of a flood


@dataclass(frozen=True)
class TelemacReport(Filed):
    """Saved before and after each segment, so that it is there for a killed run too."""

    NAME = "telemac-report.json"

    simulated_seconds: float = 0.0  # of all finished segments, those of a start that was given up too
    end_time: float | None = None  # of the last frame; None until the run is complete
    failure: str = ""
    was_eased: bool = False
    ending: str = ""  # of a run that settles: settled, restless or limit
    remaining: dict[str, float] = field(default_factory=dict)
    time_scale: float | None = None  # s, see `flow.steady_state`
    passing_flaw: str = ""  # an instability of an unsteady run that had died away by its end
    leg_begin: float | None = None  # the model's clock at the start of the segment under way; a stored name
    total_seconds: float | None = None  # what `simulated_seconds` is expected to reach
    unsettled: float | None = None  # the change still to come, in tolerances
    balances_given_up: int = 0  # how many of the log's first balances belong to a start that was given up

    def seconds_reached(self, clock: float | None) -> float:
        """`simulated_seconds` with the segment under way, in which the solver has last printed this time."""
        if self.leg_begin is None or clock is None:
            return self.simulated_seconds
        return self.simulated_seconds + max(0, clock - self.leg_begin)


RESERVED = {START, WATCH, EASED, WORK, LOG, TelemacPlan.NAME, TelemacReport.NAME}
RESERVED |= {PROBES, SERIES, HISTORY, OWN_SERIES, OWN_CURVES}
RESERVED |= {PLANE_SERIES, PLANE_HISTORY}
RESERVED |= {name for module in MODULES.values() for name in module.files}
