"""The measured points on the outline of the model, coloured by their values."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from axqua.core.quantities import QUANTITIES, quantity_label
from axqua.core.targets import Targets
from axqua.report import figures
from axqua.report.figures import DOTS, RED, Outline

_MAPS = 4  # quantities, of which more would make the figure too long


def draw_targets(path: Path, surveys: Sequence[Targets], outline: Outline) -> None:
    """A map for each of the first quantities. At least one survey must have a target."""
    measured = [name for name in QUANTITIES if any(targets.of(name).any() for targets in surveys)][:_MAPS]
    # Where situations share a gauge, the first lies on top.
    tables = [pd.concat([_places(targets, name) for targets in reversed(surveys)]) for name in measured]
    corners = np.vstack([table[["x", "y"]].agg(["min", "max"]) for table in tables])
    with figures.maps(path, len(tables), np.vstack([corners, *outline]), outline) as all_axes:
        for axes, quantity, table in zip(all_axes, measured, tables, strict=True):
            used, left_out = table[table["inside"]], table[~table["inside"]]
            title = f"{len(used):,} position{'' if len(used) == 1 else 's'}"
            axes.set_title(f"{title}; {len(left_out):,} left out (crosses)" if len(left_out) else title)
            crosses = left_out[:: 1 + len(left_out) // DOTS]
            axes.plot(crosses["x"], crosses["y"], "x", color=RED, markersize=max(3, figures.marker_size(len(table))))
            if len(used):
                colours = figures.colour_points(axes, used[["x", "y"]].to_numpy(), used["value"].to_numpy())
                figures.add_colour_bar(axes, colours).set_ylabel(quantity_label(quantity))


def _places(targets: Targets, quantity: str) -> pd.DataFrame:
    """The positions at which the quantity was measured. A gauge has its highest value."""
    own = targets.of(quantity)
    at = targets.point[own]
    columns = {"x": targets.points.x[at], "y": targets.points.y[at], "value": targets.value[own]}
    table = pd.DataFrame(columns | {"inside": targets.inside[own]})
    if np.isnan(targets.points.time[at]).all():
        return table
    return table.sort_values(["inside", "value"]).drop_duplicates(["x", "y"], keep="last")
