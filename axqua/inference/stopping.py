"""When more runs would not change the answer.

The learning ends in two steps. Once the posterior has settled, a run is made at its maximum. That run is the test: if
it surprises, the learning goes on. The constants are empirical; benchmarks/engine_accuracy.py shows what they give.
"""

import numpy as np

from axqua.inference.belief import Belief
from axqua.inference.calibration import Step

TOLERANCE = 0.16  # of the expected error, in standard deviations of the posterior
# Noise averages out only with the root of the number of runs, and an edge or a kink is found by halving. So between
# these numbers of runs the tolerance rises, since what is left to gain is no longer worth them.
_LATE_RUNS = (32, 37)
_LATE_WITH_NOISE, _LATE_WITH_EDGES = 0.26, 0.22
_NOISY = 0.1  # sigmas
_FASTEST_FALL = 0.6
_AT_KINKS = 1.35  # a smooth kernel expects too small an error there
_SURPRISING_MOVE = 0.3
_SURPRISING_GAP = 0.5  # in log density, between the run at the old maximum and the new maximum


def expected_error(belief: Belief, before: Belief | None) -> float:
    """With few runs a kernel may fit by chance, and the doubt collapses. So a fall counts only when it has held."""
    if before is None or len(belief.emulator.unit) < len(belief.space) + 2:
        return max(belief.doubt.error, 1.0)
    kinks = float(np.interp(belief.emulator.kinked, [0, 0.15], [1, _AT_KINKS]))
    return kinks * max(belief.doubt.error, _FASTEST_FALL * before.doubt.error)


def settled(belief: Belief, step: Step, leeway: float = 1.0) -> bool:
    late = _LATE_WITH_EDGES if belief.failures or belief.emulator.kinked else TOLERANCE
    late = _LATE_WITH_NOISE if belief.emulator.noise > _NOISY else late
    return bool(step.expected_error < leeway * np.interp(step.runs, _LATE_RUNS, [TOLERANCE, late]))


def must_look_elsewhere(belief: Belief, step: Step) -> bool:
    """Whether a run should go to where another mode may hide.

    That waits until this mode is roughly known, since its runs sharpen the whole trend. It asks for less as the runs
    add up, and with many parameters, where one more look shows little.
    """
    needed = min(7.5 - step.runs / 5, 5.5) - len(belief.space) / 4
    return belief.clearance < needed and settled(belief, step, leeway=1.5)


def confirmed(belief: Belief, step: Step) -> bool:
    """Whether the latest run, made at the maximum, has left the answer standing."""
    unsurprising = (step.moved or 0) < _SURPRISING_MOVE and _gap(belief) < _SURPRISING_GAP
    return bool(unsurprising and settled(belief, step, leeway=1.15))


def stands_for_the_maximum(belief: Belief) -> bool:
    """Whether the latest run, made at the maximum as it was known, is still as probable as a typical draw."""
    return _gap(belief) < _SURPRISING_GAP + len(belief.space) / 2


def _gap(belief: Belief) -> float:
    at_run, at_maximum = belief.log_density(np.array([belief.emulator.unit[-1], belief.best]))
    return float(at_maximum - at_run)
