"""The hydrographs of a prediction: levels at points and discharges through lines, with their peaks and volumes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from axqua.core.quantities import DISCHARGE, LEVEL
from axqua.results.bands import situation_bands
from axqua.results.calibration import CalibrationResult
from axqua.results.result import Number, Record
from axqua.results.situation import Banded, from_runs, widened
from axqua.runs.band_runs import BandRuns
from axqua.study.study import Study, Survey


class SeriesSummary(Record):
    """Of one hydrograph. Times are in s and volumes in m3, which only a line has. A change is planned minus present."""

    id: str
    quantity: str
    peak: Banded
    peak_time: float
    volume: Banded | None = None
    peak_change: Banded | None = None
    peak_time_change: Number = None
    volume_change: Banded | None = None


@dataclass(frozen=True, eq=False)
class Hydrographs:
    table: pd.DataFrame
    summaries: list[SeriesSummary]
    notes: Sequence[str]


class _Curves:
    """The readings of a survey as curves. It has all times of its first place, then those of the next."""

    def __init__(self, survey: Survey, reference: BandRuns) -> None:
        """A discharge is positive in the direction in which most water passes in the `reference` runs."""
        points = survey.points
        self.times = np.unique(points.time)
        self.ids = points.ids[:: len(self.times)]
        self.quantities = np.array([LEVEL if line is None else DISCHARGE for line in points.line[:: len(self.times)]])
        self._columns = [survey.quantities.index(quantity) for quantity in self.quantities]
        self._signs = np.ones(len(self.ids))
        self._signs[(self.quantities == DISCHARGE) & (self.of(reference.reported.output.values).sum(axis=1) < 0)] = -1

    def of(self, values: np.ndarray) -> np.ndarray:
        """From (points, quantities, ...) to (places, times, ...)."""
        by_place = values.reshape(len(self.ids), len(self.times), *values.shape[1:])
        return np.einsum("p,p...->p...", self._signs, by_place[np.arange(len(self.ids)), :, self._columns])

    def peak_positions(self, made: BandRuns) -> np.ndarray:
        return self.of(made.reported.output.values).argmax(axis=1)

    def volumes(self, _: BandRuns, values: np.ndarray) -> np.ndarray:
        return np.trapezoid(self.of(values), self.times, axis=1)

    def peaks(self, made: BandRuns, values: np.ndarray) -> np.ndarray:
        """Each run is read at the time of the reported peak. To first order a peak does not depend on its time."""
        return self.of(values)[np.arange(len(self.ids)), self.peak_positions(made)]


def hydrographs(study: Study, survey: Survey, calibration: CalibrationResult, made: Sequence[BandRuns]) -> Hydrographs:
    """The hydrographs of the survey's readings. `made` has its runs, and then those of a present state, if any."""

    def by_place(banded: dict[str, np.ndarray]) -> pd.Series:
        return pd.Series(pd.DataFrame(banded).to_dict("records"))

    own = made[0]
    curves = _Curves(survey, made[-1])
    is_line = curves.quantities == DISCHARGE
    bands = situation_bands(study, survey, calibration, own) if own.spread else None
    limits = (bands.true_low95, bands.true_high95) if bands else ()
    columns = widened(curves.of(own.reported.output.values), *map(curves.of, limits))
    summary = pd.DataFrame({"id": curves.ids, "quantity": curves.quantities})
    summary["peak"] = by_place({name: values.max(axis=1) for name, values in columns.items()})
    summary["peak_time"] = curves.times[curves.peak_positions(own)]
    summary["volume"] = by_place(from_runs([own], curves.volumes)).where(is_line, None)
    if survey.present:
        columns["present"] = curves.of(made[1].reported.output.values)
        summary["peak_change"] = by_place(from_runs(made, curves.peaks))
        summary["peak_time_change"] = summary["peak_time"] - curves.times[curves.peak_positions(made[1])]
        summary["volume_change"] = by_place(from_runs(made, curves.volumes)).where(is_line, None)
    points = survey.points
    labels = {"id": points.ids, "quantity": curves.quantities.repeat(len(curves.times)), "time": points.time}
    table = pd.DataFrame(labels | {name: values.ravel() for name, values in columns.items()})
    summaries = [SeriesSummary(**row) for row in summary.to_dict("records")]
    return Hydrographs(table, summaries, bands.notes if bands else ())
