"""The keys that name measurements and say what their files hold."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationError, WrapValidator, model_validator

from axqua.case.block import AnyCase, Block, File, OneOrMore, Positive, QuantityName, Tolerances
from axqua.core.zones import zone_named

Position = tuple[float, float]
Line = Annotated[tuple[Position, ...], Field(min_length=2)]


def _place(given: Any, validate: Callable[[Any], Any]) -> Any:
    try:
        return validate(given)
    except ValidationError:
        raise ValueError("should be two numbers [x, y], or a line [[x, y], [x, y]]") from None


def _zone(name: str) -> str:
    if zone_named(name):
        return name
    raise ValueError(f'{name!r} is no time zone. Write an offset such as "+01:00", or a name such as Europe/Berlin')


class Workbook(Block):
    file: File = Path("user-sources/ground-truth/calibration-target-data.xlsx")
    """The workbook that `axqua targets` writes."""
    hydraulics_positions: File | None = None
    """Point layer with the positions of the sheet `hydraulics`."""
    sediment_positions: File | None = None
    """Point layer with the positions of the sheet `morphodynamics`."""
    join_key: str = "ID"
    """The layers' field that holds the ID."""


class TableKeys(Block):
    """Says what a file holds, where the file does not."""

    sheet: str | None = None
    """The sheet, where a workbook has several."""
    header_row: int | None = Field(None, ge=0)
    """The row of the headers, counted from 1; 0 where there is none. Default: the row with the most known names."""
    separator: Annotated[Literal["comma", "semicolon", "tab", "bar", "blank"], AnyCase] | None = None
    """Between the columns of a text. Default: as its header shows."""
    columns: dict[str, str] = {}
    """The column of `id`, `x`, `y`, `z`, `time`, a quantity or `<QUANTITY>_ERROR`: its header, or its number from 1."""
    units: dict[str, str] = {}
    """The unit of such a column, as in `{WATER DEPTH: cm}`. It wins over the file's."""
    where: dict[str, Annotated[tuple[str, ...], OneOrMore]] = {}
    """Only the rows that have these values in these columns. A list means any of them."""
    missing: Annotated[tuple[str, ...], OneOrMore] = ()
    """More numbers or words that mean "no value", such as -777."""
    ignore: Annotated[tuple[str, ...], OneOrMore] = ()
    """Columns that are not read, whatever their headers say."""
    timezone: Annotated[str, AfterValidator(_zone)] | None = None
    """Of dates that state none: an offset such as "+01:00", or a name such as Europe/Berlin for summer time."""
    date_order: Annotated[Literal["dmy", "mdy", "ymd"], AnyCase] | None = None
    """The order of day, month and year, where a date such as 06/01/2024 does not show it."""
    datum: float | None = None
    """Added to the levels, in m: the height of a gauge's zero."""
    statistic: Annotated[str | None, AnyCase] = None
    interval: Positive | None = None
    """For `statistic: mean`: each value is the mean of so many seconds that follow its time."""

    @model_validator(mode="after")
    def _mean_has_an_interval(self) -> Self:
        if (self.statistic == "mean") != bool(self.interval):
            raise ValueError("`statistic: mean` and `interval` go together, as in `interval: 86400` for daily means")
        return self


class TableFile(TableKeys):
    file: File
    """The table. A plain path stands for `{file: ...}`."""
    statistic: Annotated[Literal["mean"], AnyCase] | None = None
    """For a series over time whose values are means, such as those of a day."""

    @model_validator(mode="before")
    @classmethod
    def _path_is_the_file(cls, given: Any) -> Any:
        return given if isinstance(given, dict | TableFile) else {"file": given}


class Source(TableKeys):
    name: str | None = None
    """Names the gauge in reports. Default: its ID, else the file's name."""
    category: str = "hydraulics"
    """A label. It never filters rows."""
    kind: Annotated[Literal["points", "flowtracker", "extent"], AnyCase] = "points"
    """A table or layer of points, a FlowTracker2 file, or the polygons of a flood's greatest extent."""
    values: File | None = None
    """The file with the measured values."""
    positions: File | None = None
    """The file with the positions. It may hold the values too."""
    join_key: str = "ID"
    """The column that joins `values` and `positions`."""
    layer: str | None = None
    """The layer, where a GeoPackage has several."""
    at: Annotated[Position | Line | None, WrapValidator(_place)] = None
    """The position [x, y] of all rows, in the model's coordinates. For a discharge, a line of such positions."""
    crs_epsg: int | None = Field(None, ge=0)
    """EPSG code of the positions; 0 for local ones. Default: the file's own, WGS 84 for degrees, else the project's."""
    period: tuple[float, float] | tuple[datetime, datetime] | None = None
    """Only the readings from one time to another, both included. A steady situation takes their mean."""
    repeats: Annotated[Literal["mean", "keep"], AnyCase] | None = None
    """What rows of one position and time give: their mean, or a target each."""
    statistic: Annotated[Literal["maximum", "end", "mean"], AnyCase] | None = None
    """What of an unsteady run values without a time are compared with. With `mean`, each has a time and `interval`."""
    errors: dict[QuantityName, Positive] = {}
    """Absolute error by quantity, in place of `calibration.instrument_error`. A cell of `<QUANTITY>_ERROR` wins."""
    acceptance: Tolerances = {}
    """The largest acceptable difference by quantity, in place of that in `calibration.acceptance`."""
    velocity_factor: float | None = Field(None, gt=0, le=1.5)
    """Turns surface velocities into depth averages. 0.85 is usual."""
    depth: Positive = 0.1
    """The water depth in m whose first passing is the ARRIVAL TIME."""
    relative_to: str | None = None
    """The ID of the row whose arrival time is subtracted from the others, measured and modelled alike."""
    terrain: File | None = None
    """For an extent: a raster of the ground, where the model does not tell its bed."""
    edge_error: Positive | None = None
    """For an extent: the error of its edge in plan, in m. Default: 5, or 2 % of the flood's width if that is less."""
    group_key: str | None = None
    """The column that names a reading's vertical. Default: readings within 5 cm are one vertical."""
    profile: Annotated[Literal["single", "all", "drop-lowest", "depth-average"], AnyCase] | None = None
    """What a vertical gives. Default: `single` for a 2D model, `all` for a 3D one."""
    heading: float | None = None
    """Direction of the probe's X axis, in degrees clockwise from north."""

    @model_validator(mode="after")
    def _names_a_file(self) -> Self:
        if not (self.values or self.positions):
            raise ValueError("a source needs `values` or `positions`")
        if self.at and self.values and self.positions:
            raise ValueError("a source takes `at` or `positions`, not both")
        if self.kind == "extent" and self.values and self.positions:
            raise ValueError("an extent is one layer, so it takes `values` or `positions`, not both")
        return self


Sources = Annotated[tuple[Source, ...], OneOrMore]


class GroundTruth(Block):
    measurements: File | None = None
    """A table or layer with positions and values."""
    targets: Workbook | None = None
    sources: Sources = ()


class Boundaries(Block):
    outflow_condition: Annotated[Literal["elevation", "stage_discharge", "constant", "free"], AnyCase] = "elevation"
    """`stage_discharge` is the default if a rating curve is named. With `constant` the built level always holds."""
    stage_discharge: TableFile | None = None
    """The rating curve: a table of `discharge` and `level`."""
    prescribed_flowrate: Positive | None = None
    """Discharge of the built model in m3/s, for `solver: command`. Other models state their own."""

    @model_validator(mode="before")
    @classmethod
    def _uses_a_named_curve(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("stage_discharge") and not given.get("outflow_condition"):
            return given | {"outflow_condition": "stage_discharge"}
        return given
