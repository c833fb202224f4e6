"""The result of a prediction: the calibrated model in a situation without measurements."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import Field

from axqua.core.quantities import DEPTH, LEVEL, SPEED, quantity_label
from axqua.core.targets import END, MAXIMUM
from axqua.core.text import listed
from axqua.inference.bands import CAUSES
from axqua.results.bands import extrapolation_notes
from axqua.results.calibrated import Calibrated
from axqua.results.differences import Difference, proven_differences
from axqua.results.maps import Mapped, Wall, mapped
from axqua.results.point_table import DRY_TODAY, along_river, column_name, counts_for, with_band, without_films
from axqua.results.prediction_table import FREEBOARD, prediction_table
from axqua.results.result import Number, Record
from axqua.results.river_axis import RiverAxis, find_river_axis
from axqua.results.sampling import frames_of
from axqua.results.series import Hydrographs, SeriesSummary
from axqua.results.situation import Banded, SituationResult, situation_fields, situation_notes
from axqua.runs.band_runs import BandRuns
from axqua.runs.resampling import resampled
from axqua.runs.run import Run
from axqua.study.planned import own_values
from axqua.study.predictions import at_nodes, states
from axqua.study.study import Study, Survey


class Predicted(Record):
    """One quantity over the wet points. The shares are those of the variance summed over them, by cause."""

    mean: Number
    max: Number
    mean_band_width: Number = None
    shares: dict[str, Number] | None = None


class Extreme(Record):
    """A change or a freeboard at one point."""

    id: str
    x: float
    y: float
    value: float
    low95: Number = None
    high95: Number = None
    km: Number = None  # of a node, whose number tells a reader nothing


class Change(Record):
    """Of one quantity, planned minus present, over the points that count for it."""

    n: int
    mean: Number = None
    highest: Extreme | None = None
    lowest: Extreme | None = None
    mean_band_width: Number = None


class PredictionResult(SituationResult):
    KIND = "prediction"

    prescribed_flowrate: Number
    inflows: dict[str, float] | None
    prescribed_elevation: Number
    duration: Number
    peak_flowrate: Number = None
    steering_file: str | None = None
    statistic: str | None = None  # of an unsteady run
    runs: int
    summary: dict[str, Predicted]
    own_values: dict[str, float] = Field(default_factory=dict)  # that a planned model sets itself
    compare_with: str | None = None
    differences: list[Difference] | None = None  # against that state, as read back from the runs
    change: dict[str, Change] = Field(default_factory=dict)
    change_along_river: dict[str, Change] = Field(default_factory=dict)  # at the nodes on the river's line
    n_newly_wet: int | None = None
    n_newly_dry: int | None = None
    # Of its map, which needs a mesh. An earlier release made none.
    flooded_area: Banded | None = None  # m2
    flooded_volume: Banded | None = None  # m3
    map_cell: Number = None  # m
    wall: Wall | None = None
    series: list[SeriesSummary] = Field(default_factory=list)
    least_freeboard: Extreme | None = None

    def label(self, quantity: str) -> str:
        """Such as "highest water level (m)"."""
        return {MAXIMUM: "highest ", END: "final "}.get(self.statistic or "", "") + quantity_label(quantity)

    @property
    def main_change(self) -> str:
        """The quantity whose change sums up a compared state: the level, or else the depth, or else the first."""
        return next(name for name in (LEVEL, DEPTH, *self.change) if name in self.change)


@dataclass(frozen=True, eq=False)
class Forecast:
    """A prediction's result, with all that its files and figures are made from."""

    result: PredictionResult
    run: Run  # whose values are reported
    table: pd.DataFrame
    axis: RiverAxis | None
    triangles: np.ndarray | None  # where the points are the nodes of a mesh
    in_river: np.ndarray  # the points whose level is the river's
    map: Mapped | None
    series: Hydrographs | None


def prediction(
    study: Study, calibrated: Calibrated, survey: Survey, made: Sequence[BandRuns], series: Hydrographs | None = None
) -> Forecast:
    """Work out a prediction. `made` has the survey's runs, and then those of a present state to compare with."""
    run = made[0].reported
    table, band_notes = prediction_table(study, survey, calibrated.result, made)
    inside = table["inside_model"].to_numpy()
    wet = inside & ~run.output.dry
    triangles = study.triangles(survey)
    in_river = wet if triangles is None else without_films(table, wet)
    axis = find_river_axis(study, run, calibrated.result.river_axis)

    fields = survey.situation.described() | situation_fields(study, calibrated, survey, run, inside)
    notes = situation_notes(study, calibrated, run)
    own = own_values(study, survey, calibrated.result.best)
    if own.changed:
        fields["own_values"] = own.changed
        values = listed([f"{name} = {value:g}" for name, value in own.changed.items()], 12)
        notes.append(f"The planned model sets {values} itself. Its own values are used there, and taken as exact.")
    if own.missing:
        notes.append(f"The planned model has no {listed(own.missing, 12)}, so those calibrated values are not used.")
    if survey.present:
        fields["compare_with"] = survey.present.name
        fields["differences"] = proven_differences(study, made[1].reported, run)
        has_present = table[column_name(survey.quantities[0], "present")].notna()
        fields["n_newly_wet"] = (wet & table[DRY_TODAY]).sum()
        fields["n_newly_dry"] = (run.output.dry & ~table[DRY_TODAY] & has_present).sum()
        fields |= _changes(table, survey.quantities, None if triangles is None else axis)
        if of_present := [note for note in made[1].reported.outcome.notes if note not in run.outcome.notes]:
            notes.append(f"In {survey.present.name}: {' '.join(of_present)}")
        if beyond := (inside & ~has_present).sum():
            notes.append(f"{beyond:,} points lie outside the model of {survey.present.name}, so they have no change.")
    notes += [*extrapolation_notes(study, survey.situation), *run.outcome.notes, *band_notes]
    if found := _map(study, calibrated, survey, made, table):
        fields |= found.fields()
        notes += found.notes
    if series:
        fields["series"] = series.summaries
        notes += series.notes
    if FREEBOARD in table and table[FREEBOARD].notna().any():
        fields["least_freeboard"] = with_band(table, FREEBOARD).loc[table[FREEBOARD].idxmin()].to_dict()
    result = PredictionResult(
        **fields,
        statistic=survey.points.statistic[0] or None,
        runs=len({one.folder for runs in made for one in (*runs.runs, runs.reported)}),
        summary={name: _summary(table, in_river if name == LEVEL else wet, name) for name in survey.quantities},
        notes=list(dict.fromkeys(notes)),
    )
    return Forecast(result, run, table, axis, triangles, in_river, found, series)


def _map(
    study: Study, calibrated: Calibrated, survey: Survey, made: Sequence[BandRuns], table: pd.DataFrame
) -> Mapped | None:
    """The map; None without a mesh. Unless the `table` is at its nodes, the same runs are read there."""
    frames = frames_of(study.solver, made[0].reported)
    if not (frames and {LEVEL, DEPTH, SPEED} <= set(survey.quantities)):
        return None
    if not frames.mesh.are_nodes(survey.points.x, survey.points.y):
        survey = at_nodes(survey, frames.mesh)
        made = [resampled(study, runs, state) for runs, state in zip(made, states(survey), strict=True)]
        table = prediction_table(study, survey, calibrated.result, made)[0]
    return mapped(study, survey, frames, table)


def _summary(table: pd.DataFrame, wet: np.ndarray, quantity: str) -> Predicted:
    def column(part: str) -> pd.Series:
        return table[column_name(quantity, part)][wet]

    values = column("modelled")
    if column_name(quantity, "low95") not in table:
        return Predicted(mean=values.mean(), max=values.max())
    width = column("high95") - column("low95")
    weight = width**2 / (width**2).sum()
    shares = {cause: (weight * column(f"share_{cause}")).sum(min_count=1) for cause in CAUSES}
    return Predicted(mean=values.mean(), max=values.max(), mean_band_width=width.mean(), shares=shares)


def _changes(table: pd.DataFrame, quantities: Sequence[str], axis: RiverAxis | None) -> dict[str, dict[str, Change]]:
    """The fields `change` and `change_along_river`.

    Single nodes at a bank may change by far more than the river does, so its `axis` gets a summary of its own.
    """
    everywhere = {name: _change(table, counts_for(table, name), name, axis) for name in quantities}
    on_line = {}
    if axis and LEVEL in quantities:
        line = along_river(table, axis, counts_for(table, LEVEL))
        on_line[LEVEL] = _change(line, np.ones(len(line), bool), LEVEL, axis)
    return {"change": everywhere, "change_along_river": on_line}


def _change(table: pd.DataFrame, counts: np.ndarray, quantity: str, axis: RiverAxis | None) -> Change:
    """The change at the points that `counts` marks. With an `axis`, the extremes get their kilometre."""
    rows = with_band(table, column_name(quantity, "change"))[counts]
    if rows.empty:
        return Change(n=0)
    ends = rows.iloc[[rows["value"].argmax(), rows["value"].argmin()]]
    if axis:
        ends = ends.assign(km=axis.locate(ends["x"].to_numpy(), ends["y"].to_numpy())[0])
    highest, lowest = (Extreme(**end) for end in ends.to_dict("records"))
    width = (rows["high95"] - rows["low95"]).mean() if "low95" in rows else None
    return Change(n=len(rows), mean=rows["value"].mean(), highest=highest, lowest=lowest, mean_band_width=width)
