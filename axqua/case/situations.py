"""The keys of a situation."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, Final, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, WrapValidator, model_validator

from axqua.case.block import AnyCase, Block, File, OneOrMore, Positive
from axqua.case.sources import Sources, TableFile
from axqua.core import situations
from axqua.core.errors import InputError
from axqua.core.text import listed, slug

AS_BUILT: Final = "built"
_DISCHARGE_KEYS = {"prescribed_flowrate", "inflows", "hydrographs", "peak_flowrate"}
_FLOOD_KEYS = {"hydrographs", "peak_flowrate", "prescribed_elevation", "duration", "spin_up", "statistic"}


def _moment(given: Any) -> datetime:
    try:
        moment = given if isinstance(given, datetime) else datetime.fromisoformat(str(given).strip())
    except ValueError:
        raise ValueError(f"found {given!r:.80}. Write a date with its zone, such as 2021-07-14T22:00+00:00") from None
    if moment.tzinfo is None:
        stated = moment.isoformat(timespec="seconds" if moment.second else "minutes")
        raise ValueError(f"{given} has no time zone. Write {stated}+00:00 for UTC, or {stated}+01:00 for UTC+1")
    return moment


def _level(given: Any, validate: Callable[[Any], Any], info: ValidationInfo) -> Any:
    if given is None or isinstance(given, TableFile):
        return given
    if str(given).strip().lower() == AS_BUILT:
        return AS_BUILT
    with suppress(TypeError, ValueError):
        if abs(float(given)) < float("inf"):
            return validate(given)
    if isinstance(given, dict) or re.search(r"\.[A-Za-z]\w*$", str(given).strip()):
        return TableFile.model_validate(given, context=info.context)
    kinds = f"a level in m with a decimal point, or `{AS_BUILT}`, or a file such as outflow.csv"
    raise ValueError(f"should be {kinds}, found {given!r:.80}")


def _own_height(given: Any) -> Any:
    return None if str(given).strip().lower() in ("z", "true") else given


def _by_inflow(given: Any) -> Any:
    if isinstance(given, dict) and "file" not in given:
        return given
    raise ValueError("each file needs the number of its inflow, as in {1: q.csv}. `axqua validation` lists the numbers")


class Timing(Block):
    """The keys that the base situation takes too."""

    start: Annotated[datetime, BeforeValidator(_moment)] | None = None
    """The date of the model's time 0, such as 2021-07-14T22:00+00:00. Default: the date in its files, as UTC."""
    spin_up: float | None = Field(None, ge=0)
    """Seconds at the start of a run whose readings are not fitted, and that count for no maximum."""
    hydrographs: Annotated[dict[int, TableFile], BeforeValidator(_by_inflow)] | None = None
    """The discharge over time of any of the inflows, by boundary number."""
    peak_flowrate: Positive | None = None
    """Scales all hydrographs by one factor, so that their sum peaks at this discharge in m3/s."""
    prescribed_elevation: Annotated[float | Literal["built"] | TableFile | None, WrapValidator(_level)] = None
    """Water level at the outflow in m, a table of `time` and `level`, or `built` for the built model's own."""
    duration: Positive | None = None
    """Simulated seconds. Default: until the flow has settled, or to the end of a flood."""
    discharge_error: float = Field(0.0, ge=0, le=0.5)
    """Relative standard deviation of the discharge. The calibration then finds a factor on this situation's inflows."""

    def as_situation(self, name: str) -> "BoundaryValues":
        return BoundaryValues(name=name, **{key: getattr(self, key) for key in Timing.model_fields})


class BoundaryValues(Timing):
    name: str
    """Names the situation and its result files."""
    prescribed_flowrate: Positive | None = None
    """Total steady discharge in m3/s, split in the built model's proportions."""
    inflows: dict[int, Annotated[float, Field(ge=0)]] | None = None
    """Steady discharge in m3/s of every inflow without a hydrograph, by number. Wins over `prescribed_flowrate`."""
    steering_file: File | None = None
    """Another TELEMAC steering file than the case's own: another flood, or a planned state."""
    steady: bool = False
    """Runs a flood's model to a steady state. Without a discharge, at that of the flood's peak."""

    @model_validator(mode="after")
    def _has_one_discharge(self) -> Self:
        if self.prescribed_flowrate and (self.hydrographs or self.peak_flowrate):
            raise ValueError("`prescribed_flowrate` is a steady discharge. Scale a flood with `peak_flowrate` alone")
        if self.inflows and self.peak_flowrate and not self.hydrographs:
            raise ValueError("`inflows` are steady, so `peak_flowrate` has nothing to scale. Keep one of them")
        if both := sorted({*(self.inflows or ())} & {*(self.hydrographs or ())}):
            raise ValueError(f"inflow {listed(both)} stands in both `inflows` and `hydrographs`. Keep one of them")
        if self.steady and (self.hydrographs or self.peak_flowrate or isinstance(self.prescribed_elevation, TableFile)):
            raise ValueError("a `steady` situation takes no hydrograph, `peak_flowrate` or series of levels")
        return self


class Discharge(BoundaryValues):
    sources: Sources = Field(min_length=1)


class Validation(Discharge):
    name: str = "validation"
    """Names the situation and its result files."""
    discharge_error: float = Field(0, ge=0, le=0.5)
    """Relative standard deviation of the discharge, for `--option bands=true`."""


class Work(Block):
    shapes: File
    """A layer of lines or polygons."""
    layer: str | None = None
    """The layer, where a GeoPackage has several."""
    crs_epsg: int | None = Field(None, ge=0)
    """EPSG code of the shapes; 0 for the model's own coordinates. Default: the file's own, else the project's."""
    crest: Annotated[float | None, BeforeValidator(_own_height)] = None
    """Raises the bed under the shapes to this level in m. Default, without another action: the shapes' z."""
    lower: Positive | None = None
    """Lowers the bed inside the polygons by so many m."""
    raise_: Positive | None = Field(None, alias="raise")
    """Raises the bed inside the polygons by so many m."""
    roughness: Positive | None = None
    """The roughness inside the polygons, in the model's friction law."""

    @model_validator(mode="after")
    def _moves_the_bed_once(self) -> Self:
        if len(self.model_fields_set & {"crest", "lower", "raise_"}) > 1:
            raise ValueError("a work takes one of `crest`, `lower` and `raise`. Give each an entry of its own")
        return self

    def actions(self) -> list[situations.Work]:
        """What it does to the bed, and then to the roughness."""
        stated = self.model_dump(by_alias=True, exclude_unset=True, exclude={"shapes", "layer", "crs_epsg"})
        actions = (stated or {"crest": None}).items()
        return [situations.Work(self.shapes, action, amount, self.layer, self.crs_epsg) for action, amount in actions]


class Prediction(BoundaryValues):
    points: File | None = None
    """A table or layer of positions. Default: every node of a TELEMAC mesh, else the measured points."""
    series: Annotated[tuple[File, ...], OneOrMore] = ()
    """Tables or layers of points, which get levels over time, and of lines, which get discharges."""
    works: Annotated[tuple[Work, ...], OneOrMore] = ()
    """Changes to the bed and the roughness of a TELEMAC model, made in this order."""
    roughness_factor: Positive = 1.0
    """Multiplies Manning's n everywhere, or does what equals that in another friction law."""
    discharge_error: float = Field(0, ge=0, le=0.5)
    """Relative standard deviation of the discharge."""
    statistic: Annotated[Literal["maximum", "end"], AnyCase] | None = None
    """What of an unsteady run is predicted. Default: the maximum, or the end under a steady discharge."""
    compare_with: str | None = None
    """The prediction of the present state. This one inherits the keys that it does not state, and adds the change."""

    def completed(self, others: Sequence["Prediction"]) -> "Prediction":
        """With the keys that it inherits. Raises `InputError` unless `compare_with` leads to one of the `others`."""
        if self.compare_with is None:
            return self
        rest = [other for other in others if other.name != self.name]
        found = next((other for other in rest if slug(other.name) == slug(self.compare_with)), None)
        if found is None:
            names = listed([repr(other.name) for other in rest], 30) or "none"
            raise InputError(f"`compare_with` is {self.compare_with!r}. The predictions that it can name are: {names}.")
        present = found.completed(rest)
        inherited = present.model_fields_set - self.model_fields_set - self._displaced(present)
        return self.model_copy(update={key: getattr(present, key) for key in inherited} | {"compare_with": found.name})

    def _displaced(self, present: "Prediction") -> set[str]:
        """The keys of `present` that contradict a discharge of this one's own, or that hold only for theirs."""
        own = {key for key in _DISCHARGE_KEYS & self.model_fields_set if getattr(self, key) != getattr(present, key)}
        if self.steady and not present.steady:
            return _DISCHARGE_KEYS | _FLOOD_KEYS if own else _FLOOD_KEYS
        if not own:
            return {"steady"} if isinstance(self.prescribed_elevation, TableFile) else set()
        displaced = set() if present.prescribed_elevation == AS_BUILT else {"prescribed_elevation"}
        if self.prescribed_flowrate or (self.inflows and not (present.hydrographs and present.inflows)):
            return displaced | _DISCHARGE_KEYS
        return displaced | {"prescribed_flowrate", "steady"} | (set() if present.hydrographs else {"inflows"})
