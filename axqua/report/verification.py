"""Measured, rigid-lid and free-surface values side by side."""

from pathlib import Path

import numpy as np
import pandas as pd

from axqua.core.quantities import QUANTITIES
from axqua.report.figures import BLUE, GREY, INK, ORANGE, PALE, RED, marker_size, panels
from axqua.results.verification import LID, VOF

_RANK = "points, by measured value"


def draw_verification(path: Path, table: pd.DataFrame) -> None:
    """A row for each quantity: the three values of every point, and how far the two models are apart."""
    groups = list(table.groupby("quantity", sort=False))
    with panels(path, 2 * len(groups), columns=2) as axes:
        for (name, rows), values, apart in zip(groups, axes[::2], axes[1::2], strict=True):
            rows = rows.sort_values("measured", kind="stable")
            rank = np.arange(1, len(rows) + 1)
            size = 0.8 * marker_size(len(rows))
            measured, error = rows["measured"], rows["error"]
            values.vlines(rank, measured - error, measured + error, color=GREY, linewidth=0.8)
            values.plot(rank, measured, "_", color=INK, markersize=size * 1.5, label="measured, with its error")
            values.plot(rank, rows[LID], "o", color=BLUE, markersize=size, markerfacecolor="none", label="rigid lid")
            values.plot(rank, rows[VOF], "x", color=ORANGE, markersize=size, label="vof")
            values.set(title=QUANTITIES[name].label.capitalize(), xlabel=_RANK, ylabel=QUANTITIES[name].unit)

            in_errors = rows["difference"] / error
            apart.axhspan(-1, 1, color=PALE, linewidth=0, label="within the error")
            apart.plot(rank, in_errors.mask(rows["differs"]), "o", color=GREY, markersize=size)
            apart.plot(rank, in_errors.where(rows["differs"]), "o", color=RED, markersize=size, label="beyond it")
            apart.set(title="Vof minus rigid lid", xlabel=_RANK, ylabel="in measurement errors")
