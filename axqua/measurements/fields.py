"""What a column of a survey can be."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from axqua.core.quantities import ARRIVAL, BED_CHANGE, DEPTH, DISCHARGE, LEVEL, QUANTITIES, SPEED, TKE, U, V, W
from axqua.tables import units

ID, LABEL, STATION, AXES, GROUP = "ID", "label", "station", "axes", "vertical"
X, Y, Z, BED, LONGITUDE, LATITUDE = "x", "y", "z", "bed elevation", "longitude", "latitude"
BELOW, SHARE = "depth below the surface", "share of the depth below the surface"
ABOVE_BED, ABOVE = "height above the bed", "share of the depth above the bed"
CREST = "crest"
SAMPLES, SPIKES = "samples", "spikes"
TIME, DAY, CLOCK, ZONE, KM = "time", "date", "time of day", "time zone", "km"
# These are added by the reader.
ROW, PROBE, MOMENT, GAUGE, LINE = "row", "in probe axes", "moment", "gauge", "line"
SOURCE, FILE, EDGE, ARRIVAL_DATE = "source", "file", "edge", "date of arrival"
STATISTIC, ARRIVAL_DEPTH, TO_REFERENCE = "statistic", "arrival depth", "rows to the reference"
INTERVAL = "interval"

TEXTS = (ID, LABEL, STATION, AXES, GROUP)
TIMES = (TIME, DAY, CLOCK, ZONE)
DATE_PARTS = ("year", "month", "day", "hour", "minute")
PLACE = (X, Y, Z, BED)
HEIGHTS = (BELOW, SHARE, ABOVE_BED, ABOVE)  # of a reading in its vertical
COMPONENTS = (U, V, W)
OF_THE_VERTICAL = (DEPTH, LEVEL, BED_CHANGE)  # the same at every height
DEEPEST_SHARE = 1.05  # of the depth; a reading may lie a little below a bed that was sounded beside it


def stated_error(quantity: str) -> str:
    return f"{quantity}_ERROR"


def standard_error(quantity: str) -> str:
    return f"standard error of {quantity}"


def source_error(quantity: str) -> str:
    """What the source's `errors` gives for readings that state none."""
    return f"error of {quantity} in its source"


def sample_error(component: str) -> str:
    """A standard error that the user computed from the samples, which may stand beside the instrument's."""
    return f"standard error of {component}, from the samples"


def fluctuation(component: str) -> str:
    return f"fluctuation of {component}"


# The quantities that follow from other fields where a table lacks them.
DERIVED = {SPEED: (U, V), TKE: tuple(map(fluctuation, COMPONENTS))}


def values_of(frame: pd.DataFrame, name: str) -> np.ndarray:
    """A number column of a frame of readings, which holds only the fields that its file has."""
    return frame[name].to_numpy() if name in frame else np.full(len(frame), np.nan)


@dataclass(frozen=True)
class FieldKind:
    """A field's dimension, and the range in SI beyond which a value is a mistake."""

    dimension: str = units.NONE
    low: float = -np.inf
    high: float = np.inf
    high_without_unit: float = np.inf  # lower, since a number without a unit may be in cm or cm/s


_VELOCITY = FieldKind(units.SPEED, -40, 40, 10)
KINDS = {
    **dict.fromkeys((X, Y), FieldKind(units.LENGTH, -1e8, 1e8)),
    LONGITUDE: FieldKind(units.ANGLE, -360, 360),
    LATITUDE: FieldKind(units.ANGLE, -90, 90),
    **dict.fromkeys((Z, BED, CREST), FieldKind(units.HEIGHT, -11000, 9000)),
    LEVEL: FieldKind(units.HEIGHT, -500, 9000),
    **dict.fromkeys((DEPTH, BELOW, ABOVE_BED), FieldKind(units.LENGTH, -250, 250, 30)),
    BED_CHANGE: FieldKind(units.LENGTH, -50, 50),
    **dict.fromkeys((SPEED, *COMPONENTS), _VELOCITY),
    ARRIVAL: FieldKind(units.TIME),
    KM: FieldKind(),
    DISCHARGE: FieldKind(units.DISCHARGE),
    TKE: FieldKind(units.ENERGY, -100, 100, 20),
    **dict.fromkeys((SHARE, ABOVE), FieldKind(units.SHARE, 0, 105)),
    **dict.fromkeys((SAMPLES, SPIKES), FieldKind(low=0)),
}
KINDS |= {name(q): KINDS[DEPTH if q == LEVEL else q] for q in QUANTITIES for name in (stated_error, standard_error)}
KINDS |= {name(component): _VELOCITY for component in COMPONENTS for name in (sample_error, fluctuation)}
ALL = frozenset((*KINDS, *TEXTS, *TIMES))


def kind_of(field: str) -> FieldKind:
    """A text or a time has no dimension and no range."""
    return KINDS.get(field, FieldKind())
