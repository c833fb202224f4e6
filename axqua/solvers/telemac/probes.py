"""How TELEMAC is made to write series over time at the nodes around the gauges and lines.

A version without the keywords for time series writes whole frames instead, which are deleted once the series are
taken from them.
"""

import math

import numpy as np

from axqua.flow.selafin import Grid
from axqua.solvers.telemac.clock import Clock

_TIMES = (1000, 100_000)  # kept, at least and at most: a year then still has a value every five minutes
_VALUES = 5_000_000  # times by nodes; with nine variables TELEMAC's own file then takes 360 MB during the run
_FRAME_VALUES = 50_000_000  # the same for whole frames, which are the last resort
_FEWEST_FRAMES = 200
_INWARD = 1e-6  # a probe's distance from its node, as a share of that to the centre of one of its triangles


def probes_text(grid: Grid, nodes: np.ndarray, clock: Clock, begin: float, seconds: float) -> str:
    """The TIME SERIES COORDINATES FILE for these nodes.

    A probe lies just inside a triangle, since TELEMAC's test for that has no tolerance. A step is written if its time
    since the start of a period rounds to a multiple of the interval. So a long step needs a period for each of its
    seconds, or it would fall between them.
    """
    end, width = begin + seconds + clock.step, math.ceil(clock.step)
    stride = math.ceil(clock.steps(seconds) / np.clip(_VALUES // len(nodes), *_TIMES))
    periods = [(begin, end, 1)]
    if stride > 1:
        periods = [(begin + second, end, stride * width) for second in range(width)]
        periods.append((end - 2 * clock.step, end, 1))
    triangle = np.zeros(len(grid.x), int)
    triangle[grid.triangles] = np.arange(len(grid.triangles))[:, None]
    corners = grid.triangles[triangle[nodes]]
    x, y = (axis[nodes] + _INWARD * (axis[corners].mean(axis=1) - axis[nodes]) for axis in (grid.x, grid.y))
    lines = [f"{len(periods)} {len(nodes)}", *(f"{first:.6f} {last:.6f} {every}" for first, last, every in periods)]
    lines += [f"{x[k]:.17g} {y[k]:.17g} {k + 1} P{k + 1}" for k in range(len(nodes))]
    return "\n".join([*lines, ""])


def frame_period(clock: Clock, seconds: float) -> int:
    """The most steps between whole frames that stand in for the series."""
    return max(1, clock.steps(seconds) // max(_FEWEST_FRAMES, _FRAME_VALUES // clock.nodes))
