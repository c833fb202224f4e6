"""What a finished run shows between the measured points."""

from dataclasses import replace

import numpy as np

from axqua.core.situations import Situation
from axqua.core.targets import END, MAXIMUM, MEAN_FLOW_AT, Points
from axqua.flow.frames import Frames
from axqua.results.grid import Grid
from axqua.runs.run import Run
from axqua.solvers.composite import mesh_adapter
from axqua.solvers.output import Output
from axqua.solvers.solver import RunFailedError, Solver, StaleRunError, Trial


def statistic_of(solver: Solver, situation: Situation, points: Points) -> str:
    """What stands for a whole run: nothing in a steady flow, else its maximum, or its end if only that was measured."""
    if (points.statistic == END).all() and len(points):
        return END
    has_times = np.isfinite(points.time).any() or (points.statistic != "").any()
    return MAXIMUM if has_times or solver.timeline(situation).unsteady else ""


def frames_of(solver: Solver, run: Run) -> Frames | None:
    """None for a solver whose result is no flow on a mesh."""
    adapter = mesh_adapter(solver.of(run.trial.situation))
    return adapter.frames(run.folder, run.trial) if adapter else None


def trial_at(solver: Solver, run: Run, xy: np.ndarray, quantities: tuple[str, ...], at_peak: bool = False) -> Trial:
    """The run's trial at other places (n, 2), with its `statistic_of`, or for a flood `at_peak` with its maximum.

    A 3D model is asked at the height where a profile has its mean speed.
    """
    statistic = statistic_of(solver, run.trial.situation, run.trial.points)
    if statistic and at_peak:
        statistic = MAXIMUM
    count = len(xy)
    ids = np.arange(count).astype(str).astype(object)
    heights = np.full(count, 1 - MEAN_FLOW_AT)
    points = Points(ids, xy[:, 0], xy[:, 1], np.zeros(count), heights, statistic=np.full(count, statistic, object))
    return replace(run.trial, points=points, quantities=quantities, is_compared=False)


def water_at(
    solver: Solver, run: Run | None, xy: np.ndarray, quantities: tuple[str, ...], at_peak: bool = False
) -> Output | None:
    """The values of `trial_at`. None without a run, or where its files cannot answer for new places."""
    if run is None or not solver.capabilities.answers_anywhere:
        return None
    try:
        return solver.sample(run.folder, trial_at(solver, run, xy, quantities, at_peak))
    except (StaleRunError, RunFailedError):
        return None


def water_on_grid(
    solver: Solver, run: Run, cells: int, quantities: tuple[str, ...], at_peak: bool = False
) -> tuple[Grid, Output] | None:
    """The same on a grid of about so many `cells`. None also for a model without an outline."""
    if not len(solver.model.outline):
        return None
    grid = Grid.over(solver.model.outline, cells)
    water = water_at(solver, run, grid.centres, quantities, at_peak)
    return (grid, water) if water else None
