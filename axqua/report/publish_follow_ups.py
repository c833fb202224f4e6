"""Writing the result of a validation, a prediction or a verification, with its table, layer and figures."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from axqua.core.folders import replacing_files, replacing_folder
from axqua.core.text import slug
from axqua.report import prediction
from axqua.report.calibration_files import write_comparison
from axqua.report.fit import draw_validation, draw_verification
from axqua.report.hydrographs import draw_boundaries, draw_series
from axqua.report.layers import Colouring, write_mesh, write_points
from axqua.report.maps import draw_map, write_map, write_outlines
from axqua.report.names import figure_path, gauge_pages
from axqua.results.flooded_land import PROBABILITY
from axqua.results.point_table import column_name
from axqua.results.prediction import Forecast
from axqua.results.result import FollowUpResult
from axqua.results.validation import Validated
from axqua.results.verification import VerificationResult
from axqua.solvers.solver import Solver, Trial
from axqua.study.study import Study
from axqua.tables.writing import write_csv

# The further files that a result may have. "map.tif" stands for map-<slug>.tif.
_OF_A_VALIDATION = ("validation.gpkg", "profile.png", "sections.png", "extent.png", "boundaries.png")
_OF_A_PREDICTION = (
    *("prediction.gpkg", "prediction.slf", "profile.png", "flooding.png", "change.png", "boundaries.png"),
    *("map.png", "map.tif", "map.qml", "outline.gpkg", "wall.gpkg", "series.csv"),
)


def publish_validation(study: Study, results: Path, found: Validated) -> None:
    (survey,) = found.comparison.surveys
    outline = study.solver.of(survey.situation).model.outline
    with _replacing(results, found.result, found.points, _OF_A_VALIDATION, len(found.result.gauges)) as stem:
        draw_validation(stem.with_suffix(".png"), found.comparison.residuals, outline)
        write_comparison(stem.with_suffix(".gpkg"), found.comparison, study)


def publish_prediction(study: Study, results: Path, found: Forecast) -> None:
    result = found.result
    table = found.table
    situation = found.run.trial.situation
    solver = study.solver.of(situation)
    outline = solver.model.outline
    crs_epsg = study.case.project.crs_epsg
    _replace_model(results / result.KIND / f"model-{slug(result.name)}", solver, found.run.trial)
    with _replacing(results, result, table, _OF_A_PREDICTION, len(result.series)) as stem:

        def path(kind: str, suffix: str = ".png") -> Path:
            return figure_path(stem.parent, kind, result.name).with_suffix(suffix)

        draw_boundaries(stem.parent, solver, situation)
        prediction.draw_values(stem.with_suffix(".png"), found, outline)
        if PROBABILITY in table and table[PROBABILITY].min() < 1:
            prediction.draw_probability(path("flooding"), found, outline)
        if result.change:
            prediction.draw_change_maps(path("change"), found, outline)
            prediction.draw_change_profile(path("profile"), found)
        else:
            prediction.draw_predicted_profile(path("profile"), found)
        shown: Colouring = "change" if result.change else "modelled"
        write_points(stem.with_suffix(".gpkg"), table, crs_epsg, column_name(next(iter(result.summary)), shown), shown)
        if found.triangles is not None:
            write_mesh(stem.with_suffix(".slf"), table, found.triangles)
        if found.map:
            write_map(path("map", ".tif"), found.map, crs_epsg, is_compared=bool(result.compare_with))
            write_outlines(path("outline", ".gpkg"), found.map, crs_epsg)
            draw_map(path("map"), found.map, outline)
            if len(found.map.at_wall):
                write_points(path("wall", ".gpkg"), found.map.at_wall, crs_epsg, "depth")
        if found.series:
            write_csv(path("series", ".csv"), found.series.table)
            draw_series(stem.parent, solver, situation, found.series.table)


def publish_verification(results: Path, result: VerificationResult, table: pd.DataFrame) -> None:
    with _replacing(results, result, table) as stem:
        draw_verification(stem.with_suffix(".png"), table.dropna(subset="difference"))


def _replace_model(folder: Path, solver: Solver, trial: Trial) -> None:
    """Write the model of a state that alters the built one. For any other state, remove an earlier job's."""
    if trial.situation.alters_the_model and solver.capabilities.alters_model:
        with replacing_folder(folder) as new:
            solver.deliver(new, trial)
    elif folder.exists():
        with replacing_folder(folder):  # which first sets aside a model that the user has edited or run
            pass
        shutil.rmtree(folder)


@contextmanager
def _replacing(
    results: Path, result: FollowUpResult, table: pd.DataFrame, further: Sequence[str] = (), hydrographs: int = 0
) -> Iterator[Path]:
    """Write the JSON and the CSV into an empty folder, and yield their path there without its suffix.

    At the end, what the folder holds of the main figure, the `further` files and the figures of so many `hydrographs`
    replaces all of these that an earlier job has left. The JSON comes last.
    """
    stem = result.stem(results)
    ending = f"-{slug(result.name)}."
    earlier_pages = {path.name.partition("-")[0] for path in stem.parent.glob(f"hydrographs*{ending}png")}
    pages = [f"{kind}.png" for kind in sorted(earlier_pages.union(gauge_pages(hydrographs)))]
    names = [name.replace(".", ending) for name in (*further, *pages)]
    names += [stem.name + suffix for suffix in (".png", ".csv", ".json")]
    with replacing_files(stem.parent, names) as folder:
        new = folder / stem.name
        result.save(new.with_suffix(".json"))
        write_csv(new.with_suffix(".csv"), table)
        yield new
