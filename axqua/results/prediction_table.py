"""The table of a prediction: the values at its points with their bands, the freeboard, and the change."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from axqua.core.quantities import LEVEL
from axqua.core.targets import Targets
from axqua.flow.flooding import exceedance
from axqua.results.bands import situation_bands
from axqua.results.calibration import CalibrationResult
from axqua.results.flooded_land import PROBABILITY
from axqua.results.point_table import DRY_TODAY, point_columns
from axqua.results.situation import from_runs, points_inside, widened
from axqua.runs.band_runs import BandRuns
from axqua.runs.resampling import resampled
from axqua.solvers.composite import mesh_adapter
from axqua.study.study import Study, Survey

FREEBOARD = "freeboard"


def prediction_table(
    study: Study, survey: Survey, calibration: CalibrationResult, made: Sequence[BandRuns]
) -> tuple[pd.DataFrame, Sequence[str]]:
    """A row for each of the survey's points, and the notes on the bands.

    `made` has the survey's runs, and then those of the present state if it is compared with one.
    """
    own = made[0]
    output = own.reported.output
    points = survey.points
    inside = points_inside(survey, own.reported)
    bands = situation_bands(study, survey, calibration, own) if own.spread else None
    parts = widened(output.values)
    if bands:
        parts = widened(output.values, bands.true_low95, bands.true_high95)
        of_a_measurement = widened(output.values, bands.low95, bands.high95)
        parts |= {f"measured_{end}": of_a_measurement[end] for end in ("low95", "high95")}
        parts |= {f"share_{cause}": share for cause, share in bands.shares.items()}
    columns = {"id": points.ids, "x": points.x, "y": points.y, "inside_model": inside, "dry_in_model": output.dry}
    columns |= point_columns(survey, survey.quantities, parts)
    if bands and bands.flood_probability is not None:
        columns[PROBABILITY] = bands.flood_probability.round(4)
    columns |= _freeboard_columns(study, survey, calibration, own)
    if survey.present:
        today = made[1].reported.output
        change = from_runs(made, lambda _, values: values)
        parts = {"present": today.values, "change": change.pop("modelled")}
        parts |= {f"change_{end}": values for end, values in change.items()}
        columns |= {DRY_TODAY: today.dry} | point_columns(survey, survey.quantities, parts)
    return pd.DataFrame(columns, copy=False), bands.notes if bands else ()


def _freeboard_columns(
    study: Study, survey: Survey, calibration: CalibrationResult, made: BandRuns
) -> dict[str, np.ndarray]:
    """How far each crest stands above the highest water beside it, since the crest itself is dry as a rule.

    Without a mesh that water is not known, and a dry point has no freeboard.
    """
    if survey.crests is None or LEVEL not in survey.quantities:
        return {}
    is_known = ~made.reported.output.dry
    if mesh_adapter(study.solver):
        marks = replace(survey.points, is_mark=np.ones(len(is_known), bool))
        survey = replace(survey, targets=Targets.unmeasured(marks, (LEVEL,)))
        made = resampled(study, made, survey)
        is_known = np.ones(len(marks), bool)
        # The model's own error counts at the water beside a crest, though the crest is dry.
        made = replace(made, centre=replace(made.centre, result=replace(made.centre.output, dry=~is_known)))
    column = survey.quantities.index(LEVEL)
    level = made.reported.output.values[:, column]
    freeboard = np.where(is_known, survey.crests - level, np.nan)
    columns = {"crest": np.asarray(survey.crests), FREEBOARD: freeboard}
    if not made.spread:
        return columns
    bands = situation_bands(study, survey, calibration, made)
    down = np.maximum(level - bands.true_low95[:, column], 0)
    up = np.maximum(bands.true_high95[:, column] - level, 0)
    return columns | {
        f"{FREEBOARD}_low95": freeboard - up,
        f"{FREEBOARD}_high95": freeboard + down,
        "overtopping_probability": np.where(np.isnan(freeboard), np.nan, exceedance(-freeboard, down, up).round(4)),
    }
