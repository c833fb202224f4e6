"""What a calibration was made on: the measurements of each situation, and those that had to be left out."""

from collections import Counter

import numpy as np
import pandas as pd

from axqua.core.quantities import LEVEL
from axqua.core.targets import MAXIMUM, Targets
from axqua.core.text import listed
from axqua.results.description import Conditions, conditions
from axqua.results.result import Number, Record
from axqua.runs.run import Run
from axqua.study.study import Study, Survey
from axqua.study.timing import AFTER, BEFORE, SPIN_UP


class Surveyed(Record):
    """One situation. Points are the rows of the measurement files, so each reading of a gauge is one."""

    discharge: Number  # m3/s that were simulated, at the peak of a flood
    unsteady: bool
    files: list[str]
    fitted: dict[str, int]  # the number of targets, by quantity
    gauges: int
    n_readings: int = 0  # of those gauges
    n_marks: int = 0  # of high water
    n_edge: int = 0  # points on the edge of an observed extent
    n_points: int
    n_outside: int  # of the model
    n_empty: int  # for which the solver gave no value
    left_out: dict[str, int]  # how many points do not count, by the reason
    conditions: Conditions | None = None  # an earlier release did not record them


def surveyed(study: Study, survey: Survey, run: Run, fitted: np.ndarray, factor: float) -> Surveyed:
    """Count a survey's points. `fitted` marks those learned from, and `factor` is calibrated on the discharge."""
    targets = survey.targets
    counts = np.bincount(targets.column[fitted], minlength=len(targets.quantities))
    points = targets.point[fitted]
    discharge = study.discharge(survey.situation)
    is_peak = (targets.points.statistic[points] == MAXIMUM) & targets.of(LEVEL)[fitted]
    empty = _empty(survey, fitted)
    reasons = targets.outside.astype(object)
    reasons[empty] = "without a value from the solver"
    return Surveyed(
        discharge=discharge and discharge * factor,
        unsteady=study.is_flood(survey),
        files=[file for file in pd.unique(targets.file[points]) if file],
        fitted={name: count for name, count in zip(targets.quantities, counts, strict=True) if count},
        gauges=sum(map(bool, pd.unique(targets.gauge[points]))),
        n_readings=np.count_nonzero(targets.gauge[points] != ""),
        n_marks=np.count_nonzero(is_peak & ~targets.is_edge[points]),
        n_edge=np.count_nonzero(targets.of(LEVEL)[fitted] & targets.is_edge[points]),
        n_points=len(targets.points),
        n_outside=np.count_nonzero((targets.outside != "") & is_in_period(targets)),
        n_empty=len(empty),
        left_out=Counter(reasons[reasons != ""]),
        conditions=conditions(study, run),
    )


def is_in_period(targets: Targets) -> np.ndarray:
    """Which points lie in the time that is compared. The others are left out too, but are not outside the model."""
    return ~np.isin(targets.outside, (SPIN_UP, BEFORE, AFTER))


def empty_notes(survey: Survey, fitted: np.ndarray) -> list[str]:
    if not len(empty := _empty(survey, fitted)):
        return []
    ids = listed(pd.unique(survey.points.ids[empty]))
    return [
        f"The solver gave no value at {len(empty):,} of the {len(survey.points):,} points of {survey.name!r}, "
        f"so they are left out: ID {ids}. Check their coordinates."
    ]


def _empty(survey: Survey, fitted: np.ndarray) -> np.ndarray:
    """The points that were to be fitted, and for which the solver gave no value."""
    return np.unique(survey.targets.point[survey.targets.used & ~fitted])
