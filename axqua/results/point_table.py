"""The table of a validation or a prediction, with a row for each point: its columns, and which points count."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import scipy

from axqua.core.quantities import DEPTH, LEVEL
from axqua.core.text import slug
from axqua.results.river_axis import RiverAxis
from axqua.study.study import Survey

DRY_TODAY = "dry_in_present"
STATIONS = 300  # along the river; more cannot be told apart in a figure
_LOCATED = 40_000  # points that are enough to find the first and the last kilometre
_AROUND = 6  # nodes for each sounding, since on a coarse mesh the nearest one often stands on the bank
_FILM = 0.1  # m; shallower water is a film
_FILM_SHARE = 0.05  # of the median depth, which takes the place of that limit in a flume


def column_name(quantity: str, part: str) -> str:
    """Such as `water_depth_modelled`."""
    return f"{slug(quantity).replace('-', '_')}_{part}"


def point_columns(survey: Survey, quantities: Sequence[str], parts: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A column for each quantity and each of the `parts`, which are arrays (points, the survey's quantities)."""
    indices = {name: survey.quantities.index(name) for name in quantities}
    return {column_name(name, part): array[:, at] for name, at in indices.items() for part, array in parts.items()}


def with_band(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """The places of the points with this column as `value`, and with its band as `low95` and `high95` if it has one."""
    stem = column.removesuffix("_modelled")
    names = {column: "value", f"{stem}_low95": "low95", f"{stem}_high95": "high95"}
    return table.filter(["id", "x", "y", "km", *names]).rename(columns=names)


def without_films(table: pd.DataFrame, wet: np.ndarray, state: str = "modelled") -> np.ndarray:
    """The `wet` nodes but for the films that a solver leaves on high banks, metres above the river's level."""
    if (name := column_name(DEPTH, state)) not in table or not wet.any():
        return wet
    depth = table[name].to_numpy()
    return wet & (depth >= min(_FILM, _FILM_SHARE * np.median(depth[wet])))


def counts_for(table: pd.DataFrame, quantity: str) -> np.ndarray:
    """The points at which the change of this quantity means something.

    A dry point has the bed as its level, and so has a film on a new dike. So the level counts where both states have
    more than a film. All else counts where one is wet.
    """
    dry = table[["dry_in_model", DRY_TODAY]].to_numpy()
    is_known = np.isfinite(table[column_name(quantity, "change")].to_numpy())
    if quantity != LEVEL:
        return is_known & ~dry.all(axis=1)
    both = is_known & ~dry.any(axis=1)
    return without_films(table, both) & without_films(table, both, "present")


def along_river(table: pd.DataFrame, axis: RiverAxis | None, usable: np.ndarray) -> pd.DataFrame:
    """Those of the `usable` points that lie nearest to the river's line, by their `km`.

    Of points that cover an area, the deepest among the line's `soundings` counts.
    """
    rows = np.flatnonzero(usable)
    if axis is None or not len(rows):
        return table.iloc[rows[:: 1 + len(rows) // STATIONS]].assign(km=lambda few: few.index + 1)
    xy = table[["x", "y"]].to_numpy()[rows]
    km = axis.locate(*xy[:: 1 + len(xy) // _LOCATED].T)[0]
    tree = scipy.spatial.KDTree(xy, balanced_tree=False, compact_nodes=False)
    stations = axis.stations(STATIONS, (km.min(), km.max()))[1]
    if axis.source != "centreline" and len(rows) > STATIONS and (name := column_name(DEPTH, "modelled")) in table:
        across = tree.query(axis.soundings(stations), _AROUND)[1].swapaxes(1, 2).reshape(-1, STATIONS)
        nearest = np.unique(across[table[name].to_numpy()[rows[across]].argmax(axis=0), np.arange(STATIONS)])
    else:
        nearest = np.unique(tree.query(stations)[1])
    return table.iloc[rows[nearest]].assign(km=axis.locate(*xy[nearest].T)[0]).sort_values("km")
