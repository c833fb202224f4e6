"""A prediction: the calibrated model in a situation without measurements."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, Final

import numpy as np
import pandas as pd

from axqua.errors import InputError
from axqua.report.layers import write_points
from axqua.report.page import write_page
from axqua.report.prediction import draw_prediction, prediction_table
from axqua.report.wording import column, counted
from axqua.situations import slug
from axqua.store.files import plain, write_json
from axqua.store.tables import write_csv
from axqua.workflows.assessment.checks import note_lines, table_lines
from axqua.workflows.assessment.quality import SMOKE_NOTE
from axqua.workflows.bands import KINDS, Bands, bands, extrapolation_notes
from axqua.workflows.calibrated import Calibrated, read_calibration
from axqua.workflows.job import Options, Progress, Result
from axqua.workflows.later import Series, closing_lines, replacing_together, require_ok
from axqua.workflows.situations import chosen, discharge
from axqua.workflows.study import Study, Survey
from axqua.workflows.trials import trial

PREDICTION: Final = "prediction"


def predict(study: Study, options: Options, progress: Progress) -> Result:
    calibrated, results = read_calibration(study, options), options.results(study.case)
    try:
        surveys = chosen(study, PREDICTION, options.situation)
        documents = [_predicted(study, survey, calibrated, options, progress) for survey in surveys]
    finally:
        report = write_page(results)
    lines = [line for document in documents for line in _lines(document)]
    lines += closing_lines(results / PREDICTION, report)
    return Result({"predictions": documents, "folder": results / PREDICTION, "report": report}, lines)


def _predicted(
    study: Study, survey: Survey, calibrated: Calibrated, options: Options, progress: Progress
) -> dict[str, Any]:
    if options.bands is False:
        runs, found = Series(options, progress, 1).run(study, [trial(survey, calibrated.best, options.smoke)]), None
        require_ok(runs)
        notes = [*extrapolation_notes(study, survey.situation), *(runs[0].outcome.notes if runs[0].outcome else ())]
    else:
        found = bands(study, survey, options, progress)
        runs, notes = list(found.runs), list(found.notes)
    sample, outcome = runs[0].sample, runs[0].outcome
    assert sample and outcome
    inside = np.isfinite(sample.values).any(axis=1)
    if not inside.any():
        raise InputError(f"{survey.situation.name}: the solver has no value at any point. Check their coordinates.")
    points = survey.points
    place = {"id": points.ids, "x": points.x, "y": points.y, "inside_model": inside, "dry_in_model": sample.dry}
    table = pd.DataFrame(place | _columns(survey, sample.values, found))
    stem = options.results(study.case) / PREDICTION / f"{PREDICTION}-{slug(survey.situation.name)}"
    document = {
        **asdict(survey.situation),
        "discharge": discharge(study, survey.situation),
        "model": study.solver.model.label,
        "calibration": calibrated.summary["id"],
        "parameters": calibrated.best,
        "runs": len(runs),
        "n_points": len(table),
        "n_outside": np.sum(~inside),
        "n_dry": np.sum(sample.dry),
        "flux_imbalance": outcome.flux_imbalance,
        "steady": outcome.steady,
        "summary": {quantity: _summary(table[inside & ~sample.dry], quantity) for quantity in survey.quantities},
        "notes": [*([SMOKE_NOTE] if options.smoke else []), *study.solver.model.notes, *calibrated.notes, *notes],
    }
    with replacing_together(stem, ".json", ".csv", ".png", ".gpkg") as (json, csv, png, layer):
        write_json(json, document)
        write_csv(csv, table)
        draw_prediction(png, table, document["summary"], study.solver.model.outline)
        write_points(
            layer, table, study.case.project.crs_epsg, column(survey.quantities[0], "modelled"), layer=stem.name
        )
    return plain(document | {"table": stem.with_suffix(".csv")})


def _columns(survey: Survey, values: np.ndarray, found: Bands | None) -> dict[str, np.ndarray]:
    parts = {"modelled": values}
    if found:
        parts |= {"low95": found.true_low95, "high95": found.true_high95}
        parts |= {"measured_low95": found.low95, "measured_high95": found.high95}
        parts |= {f"share_{kind}": share for kind, share in found.shares.items()}
    return {
        column(quantity, part): array[:, index]
        for index, quantity in enumerate(survey.quantities)
        for part, array in parts.items()
    }


def _summary(wet: pd.DataFrame, quantity: str) -> dict[str, Any]:
    """Over the wet points. The shares are those of the variance summed over them."""
    values = wet[column(quantity, "modelled")]
    summary = {"mean": values.mean(), "max": values.max()}
    if column(quantity, "low95") in wet:
        width = wet[column(quantity, "high95")] - wet[column(quantity, "low95")]
        weight = width**2 / (width**2).sum()
        shares = {kind: (weight * wet[column(quantity, f"share_{kind}")]).sum(min_count=1) for kind in KINDS}
        summary |= {"mean_band_width": width.mean(), "shares": shares}
    return plain(summary)


def _lines(document: Mapping[str, Any]) -> list[str]:
    rows = prediction_table(document["summary"])
    counts = f"{counted(document['runs'], 'run')}, {counted(document['n_points'], 'point')}"
    headline = f"Prediction {document['name']}: {counts}, {document['n_outside']} outside, {document['n_dry']} dry."
    return [f"{headline} Model: {document['model']}.", "", *table_lines(rows), *note_lines(document["notes"]), ""]
