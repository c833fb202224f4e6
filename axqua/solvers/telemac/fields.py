"""From a frame of a result to quantities at points, and whether the frame is a river at all."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from axqua.quantities import BED_CHANGE, DEPTH, LEVEL, SPEED, U, V
from axqua.solvers.telemac.mesh import Stencil
from axqua.solvers.telemac.selafin import BOTTOM, Selafin

GRAVITY = 9.81
FASTEST_RIVER = 15.0  # m/s
_FILM = 0.1  # m; shallower water at a drying front has any speed, in good runs too
_HEAD_FROM_NOWHERE = 0.5  # m


def sample_frame(
    read: Callable[[str], np.ndarray], stencil: Stencil, quantities: Sequence[str], wet_depth: float
) -> tuple[np.ndarray, np.ndarray]:
    """The values (points, quantities) and which points are dry. `read` gives a variable at the nodes."""
    read = functools.cache(read)
    depth = stencil(read(DEPTH))
    dry = (depth < wet_depth) | (depth <= 0)

    def column(quantity: str) -> np.ndarray:
        if quantity == BED_CHANGE:
            return stencil(read(quantity))
        if quantity == LEVEL:
            return stencil(read(BOTTOM)) + np.where(dry, 0, depth)
        return np.where(dry, 0, stencil(np.hypot(read(U), read(V)) if quantity == SPEED else read(quantity)))

    return np.array([column(quantity) for quantity in quantities]).reshape(len(quantities), len(depth)).T, dry


def not_finite(result: Selafin, names: Sequence[str]) -> str:
    for name in names:
        if name in result.names and (bad := np.count_nonzero(~np.isfinite(result.read(name)))):
            return f"{name} is not finite at {bad} nodes"
    return ""


def implausible_speed(result: Selafin, is_steady: bool) -> str:
    """TELEMAC ends normally with such speeds, and with balanced fluxes."""
    depth, speed = result.read(DEPTH), np.hypot(result.read(U), result.read(V))
    wet = np.flatnonzero(depth > min(_FILM, depth.max() / 4))
    if not wet.size:
        return "the model is dry"
    speed = speed[wet]
    impossible = speed > FASTEST_RIVER
    if is_steady:
        # Steady water cannot gain energy on its way. An outlier with more head than the flow began with is an artefact.
        level, usual = (depth + result.read(BOTTOM))[wet], np.quantile(speed, 0.95)
        gained = level + (speed**2 - usual**2) / (2 * GRAVITY) - level.max()
        impossible |= (speed > 3 * usual) & (gained > _HEAD_FROM_NOWHERE)
    if not impossible.any():
        return ""
    worst = np.argmax(speed * impossible)
    return f"implausible speed of {speed[worst]:.3g} m/s at node {wet[worst] + 1}, a sign of numerical instability"
