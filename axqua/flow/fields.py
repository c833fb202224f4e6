"""The fields of a flow, and their values at points."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache

import numpy as np

from axqua.core.quantities import BED_CHANGE, DEPTH, LEVEL, SPEED, U, V
from axqua.flow.mesh import Stencil
from axqua.flow.shore import level_weights

GRAVITY = 9.81  # m/s2

# The fields that are no quantity of a target.
BOTTOM = "BOTTOM"
FRICTION = "BOTTOM FRICTION"
DISSIPATION = "DISSIPATION"

Reader = Callable[[str], np.ndarray]  # from a field's name to its values (..., nodes)
Table = dict[str, np.ndarray]  # values at points, by name


def interpolated(read: Reader, stencil: Stencil, names: Iterable[str]) -> Table:
    """These fields, SPEED or LEVEL as (..., points). The level comes from the wet corners, and all else is linear."""

    @cache
    def at_corners(name: str) -> np.ndarray:
        return (np.hypot(read(U), read(V)) if name == SPEED else read(name))[..., stencil.nodes]

    def at_points(name: str) -> np.ndarray:
        if name == LEVEL:
            bed, depth = at_corners(BOTTOM), at_corners(DEPTH)
            return np.einsum("...j,...j->...", level_weights(stencil.weights, bed, depth), bed + depth)
        return np.einsum("...ij,ij->...i", at_corners(name), stencil.weights)

    return {name: at_points(name) for name in names}


def is_dry(depth: np.ndarray, wet_depth: float) -> np.ndarray:
    return (depth < wet_depth) | (depth <= 0)


def dried(table: Mapping[str, np.ndarray], bed: np.ndarray, dry: np.ndarray) -> Table:
    """Where it is `dry`, depth and flow are 0 and the level is the bed. A table without a level gets bed + depth."""
    level = table[LEVEL] if LEVEL in table else bed + table[DEPTH]
    flow = {name: np.where(dry, 0.0, values) for name, values in table.items() if name not in (BOTTOM, BED_CHANGE)}
    return {**table, **flow, LEVEL: np.where(dry, bed, level)}
