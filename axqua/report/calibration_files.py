"""The tables, the layer and the figures of a calibration. Those of its comparison are also a validation's."""

from pathlib import Path

import numpy as np

from axqua.inference.analysis.verdicts import dependent_pairs
from axqua.report import fit, learning, posterior, sensitivity
from axqua.report.hydrographs import draw_boundaries, draw_records
from axqua.report.layers import write_points
from axqua.report.maps import draw_extent
from axqua.report.names import figure_path
from axqua.report.profile import draw_profile, draw_sections
from axqua.report.zones import draw_zones
from axqua.results.assessment import Assessment
from axqua.results.comparison import Comparison
from axqua.results.gauges import layer_rows
from axqua.study.study import Study
from axqua.tables.writing import write_csv

_PAIRS = 6  # of parameters, in two rows of panels
_SURFACES = 3  # in one row


def write_calibration(folder: Path, found: Assessment, study: Study) -> None:
    result = found.result
    outline = study.solver.model.outline
    for name, table in found.tables.items():
        write_csv(folder / f"{name}.csv", table)
    write_comparison(folder / "residuals.gpkg", found.comparison, study)
    fit.draw_fit(folder / "fit.png", found.comparison.residuals)
    along = result.river_axis.label if result.river_axis else ""
    for name, rows in found.comparison.by_situation():
        fit.draw_residuals(figure_path(folder, "residuals", name), rows, outline, along)
    if found.zones:
        draw_zones(folder / "zones.png", found.zones, result.suggestions, outline)
    posterior.draw_posterior(folder / "posterior.png", found.posterior)
    if pairs := dependent_pairs(found.posterior.draws):
        posterior.draw_pairs(folder / "pairs.png", found.posterior, pairs[:_PAIRS])
    objectives = np.array(result.least_squares.objective_by_run, float)
    learning.draw_learning(folder / "convergence.png", found.posterior, objectives)
    sensitivity.draw_sensitivity(folder / "sensitivity.png", result.sensitivity)
    sensitivity.draw_surfaces(folder / "response-surfaces.png", found.posterior, found.objective, pairs[:_SURFACES])


def write_comparison(layer: Path, comparison: Comparison, study: Study) -> None:
    """Write the residuals into the GeoPackage `layer`, and the figures of each situation beside it."""
    write_points(layer, layer_rows(comparison.residuals), study.case.project.crs_epsg, "difference_in_sigmas", "sigmas")
    folder = layer.parent
    situations = {survey.name: survey.situation for survey in comparison.surveys}
    for name, rows in comparison.by_situation():
        solver = study.solver.of(situations[name])
        draw_boundaries(folder, solver, situations[name])
        draw_records(folder, solver, situations[name], rows)
        if profile := comparison.profiles.get(name):
            draw_profile(figure_path(folder, "profile", name), profile)
            if profile.sections:
                draw_sections(figure_path(folder, "sections", name), profile)
        if extent := comparison.extents.get(name):
            draw_extent(figure_path(folder, "extent", name), extent, solver.model.outline)
