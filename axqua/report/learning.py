"""The figure of how the learning went, run by run."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from axqua.inference.result import EngineResult
from axqua.report.figures import BLUE, INK, logarithmic, marker_size, panels


def draw_learning(path: Path, posterior: EngineResult, objectives: np.ndarray) -> None:
    """`objectives` has the weighted sum of squares of each run, and NaN for a failed one."""
    steps = posterior.history
    runs = [step.runs for step in steps]
    count = len(objectives)
    size = marker_size(2 * count)
    with panels(path, 4, 2, 2.1, left=0.85) as (evidence, entropy, objective, unseen):
        _nats(evidence, runs, [step.log_evidence for step in steps], size)
        evidence.set(title="Bayesian model evidence", ylabel="natural logarithm")
        _nats(entropy, runs, [step.relative_entropy for step in steps], size)
        entropy.set(title="Relative entropy of the posterior", ylabel="nats")
        _positive(objective, np.arange(1, count + 1), objectives, size)
        objective.set(title="Misfit of each run", ylabel="sum of squares, in σ²")
        if len(failed := np.flatnonzero(np.isnan(objectives)) + 1):
            top = objective.get_xaxis_transform()
            objective.plot(failed, np.full(len(failed), 0.97), "x", color=INK, label="failed run", transform=top)
        _positive(unseen, np.array(runs), np.array([step.unseen_error for step in steps], float), size)
        unseen.set(title="Emulator's error on each new run", ylabel="RMS, in σ")
        for axes in (evidence, entropy, objective, unseen):
            axes.set(xlabel="run", xlim=(0.5, count + 0.5))
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))


def _nats(axes: Axes, runs: list[int], values: list[float], size: float) -> None:
    axes.plot(runs, values, "o-", color=BLUE, markersize=size)
    axes.update_datalim([(runs[-1], values[-1] + margin) for margin in (-1, 1)])  # so that sampling noise looks flat


def _positive(axes: Axes, runs: np.ndarray, values: np.ndarray, size: float) -> None:
    """Plots the values that are known, on a logarithmic axis."""
    known = np.isfinite(values)
    if known.any():
        values = np.maximum(values[known], 1e-4)
        axes.plot(runs[known], values, "o", color=BLUE, markersize=size)
        logarithmic(axes.yaxis, values.min() / 1.5, values.max() * 1.5)
