"""The result of a calibration. The manual's page on results explains each field."""

from typing import Any, Literal

from pydantic import Field

from axqua.results.comparison import Reading
from axqua.results.extent import ExtentFit
from axqua.results.fit import Fit
from axqua.results.gauges import GaugeFit
from axqua.results.least_squares import LeastSquares
from axqua.results.result import Check, Number, Record, Result
from axqua.results.river_axis import RiverAxis
from axqua.results.run_table import FailedRun
from axqua.results.surveyed import Surveyed


class ParameterEstimate(Record):
    best: float
    median: float
    low95: float
    high95: float
    width_ratio: Number
    density_at_limit: Number
    verdict: str
    min: float
    max: float
    prior: str
    unit: str | None
    comment: str | None
    prior_mean: Number
    prior_sd: Number
    law: str | None
    built: Number = None
    zone_name: str | None = None  # of the polygons of its zones

    @property
    def is_at_limit(self) -> bool:
        return self.verdict in ("at_lower_limit", "at_upper_limit")


class ParameterGroup(Record):
    parameters: list[str]
    identified: int
    dependent: list[str] | None = None  # those that are not identified by themselves, unless that is all of them


class Mode(Record):
    weight: float
    median: dict[str, float]
    low95: dict[str, float]
    high95: dict[str, float]


class GroupDiscrepancy(Record):
    situation: str
    quantity: str
    points: int
    probability_none: float
    size: float
    range: float
    effective_points: float
    sizes: list[float]
    ranges: list[float]
    weights: list[float]
    over_time: bool = False  # of the gauge records, whose error wanders in time and has no `range`
    scale: float = 1.0  # the independent errors are so many times as large as stated
    scatter: float = 0.0  # the RMS of that excess, in the quantity's unit
    memory: float = 0.0  # s
    offset: float = 0.0  # the RMS of a gauge's constant error
    shared: float = 0.0  # the share of the slow error that all gauges have in common
    misfit: Number = None  # the RMS of the residuals beyond their noise; a released calibration has none


class Suggestion(Record):
    """A further measurement, and what it would bring after those that are suggested before it."""

    situation: str
    x: float
    y: float
    quantity: str
    gain: float  # the expected information, in nats
    parameter: str  # whose interval it narrows most
    narrowing: float  # by this share
    km: Number = None


class BuiltFit(Record):
    """The fit with the built model's values, over the fitted targets."""

    fit_from: Literal["run", "emulator"] | None  # None where neither can give it
    run: int | None = None
    fit: dict[str, Fit]
    reason: str = ""  # why there is none


class Provenance(Record):
    case_file: str
    solver: str
    settings: dict[str, Any]
    versions: dict[str, str]
    inputs: dict[str, str]  # the digest of each of the model's files
    problem: str  # the digest of the targets and the priors


class CalibrationResult(Result):
    model: str
    id: str
    runs: int
    failed_runs: int
    stopped: Literal["converged", "max_runs"]
    draws: int
    parameters: dict[str, ParameterEstimate]
    combinations: list[ParameterGroup]
    modes: list[Mode]
    best_run: int | None
    fit_from: Literal["run", "emulator"]
    fit: dict[str, Fit]
    fit_by_situation: dict[str, dict[str, Fit]]
    checks: list[Check]
    near_failures: float
    failures: list[FailedRun]
    discrepancy: list[GroupDiscrepancy]
    emulator: dict[str, Number]
    history: list[dict[str, int | Number]]
    least_squares: LeastSquares
    sensitivity: dict[str, Any]
    provenance: Provenance
    # A stored result may lack the rest.
    fit_by_source: dict[str, dict[str, Fit]] = Field(default_factory=dict)
    accepted: bool | None = None  # None without a tolerance
    situations: dict[str, Surveyed] = Field(default_factory=dict)
    before: BuiltFit | None = None
    acceptance: dict[str, float | str] = Field(default_factory=dict)
    worst_points: list[Reading] = Field(default_factory=list)
    blunders: list[Reading] = Field(default_factory=list)
    gauges: dict[str, GaugeFit] = Field(default_factory=dict)
    extents: dict[str, ExtentFit] = Field(default_factory=dict)  # by situation
    suggestions: list[Suggestion] = Field(default_factory=list)
    river_axis: RiverAxis | None = None
    description: dict[str, str] = Field(default_factory=dict)  # of the model, in words by subject

    @property
    def only_in_combination(self) -> set[str]:
        return {name for group in self.combinations for name in group.dependent or group.parameters}

    @property
    def only_compared(self) -> list[str]:
        """The measured quantities that were fitted in no situation."""
        fitted = {check.quantity for check in self.checks if check.name == "residual_size" and check.fitted}
        return [quantity for quantity in self.fit if quantity not in fitted]

    @property
    def best(self) -> dict[str, float]:
        return {name: estimate.best for name, estimate in self.parameters.items()}
