"""From the runs of a prediction to the land that may flood."""

import numpy as np

from axqua.core.quantities import DEPTH, LEVEL
from axqua.flow.flooding import Flooding, Water, flooding, within_mesh
from axqua.results.sampling import frames_of
from axqua.runs.band_runs import BandRuns
from axqua.runs.resampling import resampled
from axqua.study.predictions import at_nodes
from axqua.study.study import Study, Survey

PROBABILITY = "flood_probability"


def flooded_land(
    study: Study, survey: Survey, made: BandRuns, down: np.ndarray, up: np.ndarray, model_error: float
) -> Flooding:
    """Each point's chance of flooding, and its depth at the upper end of the band.

    `down` and `up` are the halves of the depth's band, and `model_error` is its structural part, all in m.
    """
    frames = frames_of(study.solver, made.centre)
    if frames and frames.mesh.are_nodes(survey.points.x, survey.points.y):
        return flooding(_water(survey, made, down, up, frames.mesh.triangles))
    water = _water(survey, made, down, up)
    if not (frames and np.any(water.dry) and water.bed is not None):
        return flooding(water)
    # A few points do not show how near the water is, but the same runs at the nodes do.
    nodes = at_nodes(survey, frames.mesh)
    made = resampled(study, made, nodes)
    depth = made.ensemble.mapped(lambda values: values[:, nodes.quantities.index(DEPTH)])
    low, high = depth.band(model_error).limits()
    mesh = _water(nodes, made, depth.centre - low, high - depth.centre, frames.mesh.triangles)
    found = flooding(within_mesh(water, mesh))
    return Flooding(found.probability[: len(down)], found.high95[: len(down)])


def _water(
    survey: Survey, made: BandRuns, down: np.ndarray, up: np.ndarray, triangles: np.ndarray | None = None
) -> Water:
    quantities = survey.quantities
    outputs = [run.output for run in made.runs if run.ok]
    depths = [output.values[:, quantities.index(DEPTH)] for output in outputs]
    bed = outputs[0].values[:, quantities.index(LEVEL)] - depths[0] if LEVEL in quantities else None
    xy = np.column_stack([survey.points.x, survey.points.y])
    return Water(xy, depths, [output.dry for output in outputs], down, up, bed, triangles)
