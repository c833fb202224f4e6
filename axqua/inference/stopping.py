"""When more runs would not change the answer.

The learning ends in two steps. Once the posterior has settled, a run is made at its maximum. That run is the test: if it
surprises, the learning goes on.
"""

import numpy as np

from axqua.inference.belief import Belief

_TOLERANCE = 0.13  # of the expected error, in standard deviations of the posterior
_SURPRISING_MOVE = 0.3
_SURPRISING_GAP = 0.5  # in log density, between the run at the old maximum and the new maximum


def expected_error(belief: Belief, before: Belief | None) -> float:
    """With few runs a kernel may fit by chance, and the doubt collapses. So a fall counts only when it has held."""
    if before is None or len(belief.emulator.unit) < len(belief.space) + 2:
        return max(belief.doubt.error, 1.0)
    return max(belief.doubt.error, 0.6 * before.doubt.error)


def may_hide_a_mode(belief: Belief, runs: int) -> bool:
    """A look elsewhere is cheap while the runs are few. After many, each has been such a look in part."""
    return belief.clearance < min(7 - runs / 5, 5)


def settled(belief: Belief, error: float, runs: int, leeway: float = 1.0) -> bool:
    # Noise averages out only with the root of the number of runs, and an edge of failures is found by halving.
    # Past some point, what is left to gain is not worth the runs.
    patience = 2.2 if belief.emulator.noise > 0.1 else 1.6 if belief.failures else 1.0
    return bool(error < leeway * _TOLERANCE * np.interp(runs, [25, 38], [1, patience]))


def confirmed(belief: Belief, error: float, moved: float, runs: int) -> bool:
    """Whether the latest run, made at the maximum, has left the answer standing."""
    at_run, at_maximum = belief.log_density(np.array([belief.emulator.unit[-1], belief.best]))
    unsurprising = moved < _SURPRISING_MOVE and at_maximum - at_run < _SURPRISING_GAP
    return bool(unsurprising and settled(belief, error, runs, leeway=1.15))
