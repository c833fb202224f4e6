"""How far a run still is from its end state."""

import math

import numpy as np

from axqua.core.quantities import DEPTH, LEVEL, SPEED, TKE
from axqua.core.targets import rms
from axqua.flow.fields import Table
from axqua.flow.steady_state import Decay
from axqua.solvers.openfoam.controls import WINDOWS

_SLOWEST_DECAY = 0.95  # from one window to the next; it keeps a steady drift from counting as endless
_SHORTEST_WINDOW = 5  # iterations


def still_to_come(means: np.ndarray) -> float:
    """From the means (windows, points) over equal windows: the last change, or the sum of its geometric sequel."""
    if len(means) < WINDOWS:
        return math.inf
    means = means[-WINDOWS:]
    decay = Decay.of(means[:, np.isfinite(means).all(axis=0)], 0, _SLOWEST_DECAY)
    return max(decay.last_change, decay.to_come)


def after_iterations(history: np.ndarray) -> float:
    """The same from (iterations, points). The last iteration is the result, so its swing about the mean counts too."""
    window = max(len(history) // 10, _SHORTEST_WINDOW)
    if len(history) < WINDOWS * window:
        return math.inf
    windows = history[-WINDOWS * window :].reshape(WINDOWS, window, -1)
    return max(still_to_come(windows.mean(axis=1)), rms(windows[-1] - history[-1]))


def sizes(table: Table) -> dict[str, float]:
    """What a change of each quantity is set against: the typical speed, depth or turbulent energy."""
    like = {TKE: TKE, DEPTH: DEPTH, LEVEL: DEPTH}
    return {name: rms(table[like.get(name, SPEED)]) * (10 if name == TKE else 1) for name in table}
