"""The model against the targets. A calibration and a validation both say how well they fit through a `Comparison`."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

from axqua.core.quantities import LEVEL
from axqua.core.targets import MAXIMUM
from axqua.core.text import counted
from axqua.results.acceptance import acceptance_checks, judged, with_tolerances
from axqua.results.checks import Checker
from axqua.results.extent import ExtentMap, compare_extent
from axqua.results.fit import Acceptance, Fit, fit_by_quantity, in_tolerances, is_blunder
from axqua.results.gauges import GaugeFit, gauge_fits, one_for_each_gauge
from axqua.results.profile import Profile, longitudinal_profile
from axqua.results.result import Check, Number, Record, Topic
from axqua.results.river_axis import RiverAxis, with_km
from axqua.runs.run import Run
from axqua.study.entries import tolerances_of
from axqua.study.study import Study, Survey

_WORST = 10  # readings, which a reader still looks up one by one


class Reading(Record):
    """A row of `residuals.csv`."""

    situation: str
    id: str
    quantity: str
    measured: float
    modelled: float
    difference: float
    difference_in_sigmas: float
    time: Number
    gauge: str
    file: str
    row: int  # 0 where the file has none
    km: Number
    blunder_probability: Number = None
    accepted: bool | None = None  # None without a tolerance

    @classmethod
    def each(cls, table: pd.DataFrame) -> list[Self]:
        return [cls(**row) for row in table.filter(list(cls.model_fields)).to_dict("records")]


@dataclass(frozen=True, eq=False)
class Modelled:
    """What the model gives for one survey. Each array has an entry for each target, and NaN where it is unknown."""

    survey: Survey
    run: Run | None  # None where the values are the emulator's
    values: np.ndarray
    low95: np.ndarray | None = None  # the band of a new measurement
    high95: np.ndarray | None = None
    fitted: np.ndarray | None = None  # only of a calibration: whether it learned from the target
    blunder_probability: np.ndarray | None = None

    def residuals(self) -> pd.DataFrame:
        """The targets that have a modelled value, with the columns of `residuals.csv`."""
        targets = self.survey.targets

        def text_by_target(by_point: np.ndarray) -> pd.api.extensions.ExtensionArray:
            return pd.Series(by_point, dtype=str).array.take(targets.point)

        table = targets.table(self.survey.name).drop(columns=["used", "note"]).rename(columns={"value": "measured"})
        difference = self.values - targets.value
        columns = {
            "modelled": self.values,
            "difference": difference,
            "difference_in_sigmas": difference / targets.error,
            "fitted": self.fitted,
            "dry_in_model": self.run.output.dry[targets.point] if self.run else np.nan,
            "time": table.pop("time"),
            "statistic": table.pop("statistic"),
            "gauge": text_by_target(targets.gauge),
            "file": text_by_target(targets.file),
            "row": targets.row[targets.point],
            "km": targets.km[targets.point],
            "extent_edge": targets.is_edge[targets.point],
            "blunder_probability": self.blunder_probability,
            "low95": self.low95,
            "high95": self.high95,
            "source": text_by_target(targets.source),
        }
        table = table.assign(**{name: column for name, column in columns.items() if column is not None})
        is_known = np.isfinite(self.values)
        return table if is_known.all() else table[is_known]


@dataclass(frozen=True, eq=False)
class Comparison:
    """The residuals of one or more surveys, and all that follows from them. Dicts are by the situation's name."""

    surveys: Sequence[Survey]
    residuals: pd.DataFrame  # the rows of one situation stand together
    tolerances: Callable[[str, str], Acceptance]  # of a situation's source
    gauges: dict[str, GaugeFit]  # by the gauge's name
    profiles: dict[str, Profile]
    extents: dict[str, ExtentMap]
    can_pass: bool = True  # False where too little was compared for a tolerance to count as met

    @classmethod
    def of(cls, study: Study, modelled: Sequence[Modelled], axis: RiverAxis | None) -> Self:
        """Compare each survey with its modelled values. `axis` gives the kilometres, which a profile needs."""
        solvers = {one.survey.name: study.solver.of(one.survey.situation) for one in modelled}
        tolerances = partial(tolerances_of, study.case)
        tables = []
        profiles = {}
        extents = {}
        for one in modelled:
            name = one.survey.name
            solver = solvers[name]
            rows = with_tolerances(with_km(one.residuals(), axis), partial(tolerances, name))
            tables.append(rows)
            if axis and len(rows) and (profile := longitudinal_profile(solver, one.survey, one.run, axis, rows)):
                profiles[name] = profile
            if one.run and (extent := compare_extent(solver, one.survey, one.run)):
                extents[name] = extent
        surveys = [one.survey for one in modelled]
        residuals = pd.concat(tables, ignore_index=True)
        gauges = gauge_fits(residuals, solvers)
        return cls(surveys, residuals, tolerances, gauges, profiles, extents)

    def by_situation(self) -> Iterator[tuple[str, pd.DataFrame]]:
        """The name and the residuals of each situation that has any."""
        numbers, names = pd.factorize(self.residuals["situation"])
        starts = np.searchsorted(numbers, range(len(names) + 1))
        for name, (start, end) in zip(names, pairwise(starts), strict=True):
            yield str(name), self.residuals.iloc[start:end]

    @cached_property
    def fit(self) -> dict[str, Fit]:
        """By quantity, over all situations and sources."""
        return fit_by_quantity(self.residuals)

    @property
    def fit_by_situation(self) -> dict[str, dict[str, Fit]]:
        return {name: self._fit_of(rows) for name, rows in self.by_situation()}

    @property
    def fit_by_source(self) -> dict[str, dict[str, Fit]]:
        """By source and quantity. A source that stands in several situations gets the situation appended."""
        uses = Counter(source for source, _ in self._source_fits)
        return {key[0] if uses[key[0]] == 1 else ", ".join(key): fit for key, fit in self._source_fits.items()}

    def fields(self) -> dict[str, Any]:
        """What the results of a calibration and a validation both keep.

        `accepted` says whether every source meets each of its tolerances, and is None without one.
        """
        fits = (fit for of_source in self._source_fits.values() for fit in of_source.values())
        verdicts = [fit.accepted for fit in fits if fit.accepted is not None]
        return {
            "accepted": all(verdicts) if verdicts else None,
            "fit_by_source": self.fit_by_source,
            "gauges": self.gauges,
            "worst_points": worst_points(self.residuals),
        }

    def acceptance_checks(self, topic: Topic) -> list[Check]:
        alone = topic == "targets" and len(self.surveys) == 1
        checks = []
        for (source, situation), fits in self._source_fits.items():
            for quantity, fit in fits.items():
                checker = Checker.of_targets(topic, quantity, situation, alone=alone)
                checks += acceptance_checks(checker.of_source(source), fit)
        return checks

    @property
    def notes(self) -> list[str]:
        """A note on measured points that the model leaves dry, unless all are high-water marks or an extent's edge."""
        dry = self.residuals[self.residuals["dry_in_model"] == 1]
        points = dry.drop_duplicates(["situation", "source", "id", "x", "y", "z", "time", "statistic"])
        marks = ((points["statistic"] == MAXIMUM) & (points["quantity"] == LEVEL)).sum()
        if marks == len(points):
            return []
        among_them = f", of which {marks:,} mark the flood's height or edge" if marks else ""
        return [
            f"The model leaves {counted(len(points), 'measured point')} dry{among_them}. "
            "A dry point stays in the statistics, with depth 0, speed 0 and the bed as its level."
        ]

    def _fit_of(self, rows: pd.DataFrame) -> dict[str, Fit]:
        return self.fit if len(rows) == len(self.residuals) else fit_by_quantity(rows)

    @cached_property
    def _source_fits(self) -> dict[tuple[str, str], dict[str, Fit]]:
        """By source and situation, and then by quantity."""
        fits = {}
        for situation, table in self.by_situation():
            for source, rows in table.groupby("source", sort=False):
                tolerances = self.tolerances(situation, str(source))
                fits[str(source), situation] = judged(self._fit_of(rows), rows, tolerances, self.can_pass)
        return fits


def blunders(table: pd.DataFrame, most: int) -> list[Reading]:
    """The `most` blunders that lie farthest off, in the order of their files."""
    found = table[is_blunder(table)]
    largest = np.argsort(-found["difference_in_sigmas"].abs().to_numpy(), kind="stable")[:most]
    return Reading.each(found.iloc[np.sort(largest)])


def worst_points(table: pd.DataFrame, count: int = _WORST) -> list[Reading]:
    """The readings that use most of their tolerance; without any tolerance, the largest differences in sigmas.

    A gauge stands once, with its worst reading.
    """
    used = in_tolerances(table["difference"], table.get("tolerance", np.nan))
    has_tolerance = np.isfinite(used).any()
    size = used if has_tolerance else table["difference_in_sigmas"].abs().to_numpy()
    candidates = one_for_each_gauge(table, size, 1)
    chosen = pd.Series(size[candidates], candidates).dropna().nlargest(count).index
    found = table.iloc[chosen]
    return Reading.each(found.assign(accepted=used[chosen] <= 1) if has_tolerance else found)
