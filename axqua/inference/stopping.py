"""The one rule for when more runs would not change the posterior.

The expected error of the posterior must be within a tolerance, which is doubled once further runs hardly lower it.
That estimate is the emulator's own, so it must also be borne out: the latest run does not contradict the emulator and
has left the posterior where it was, and no other mode is in doubt.

Distances are in standard deviations of the posterior. A constant that is called empirical was set on the synthetic
problems of benchmarks/engine_accuracy.py, which shows what a change does to the runs and to the real error.
"""

import math
from collections.abc import Sequence

import numpy as np

from axqua.inference.result import Step, StopDecision

# An error of this size lets a 95 % interval hold the truth in 94.7 % of cases. Two exact samples differ by 0.05.
TOLERANCE = 0.17
# Where runs only average noise away, the error falls with the root of their number, so by 15 % from the third quarter
# of them to the last. Learning that is hardly faster has stalled: half the error would take about four times the runs.
_RECENT_SHARE = 1 / 4
_STALLED_FALL = 0.2
_WIDEST_TOLERANCE = 0.95  # it widens the intervals by 40 %, and is below the error of an untested emulator
NOISY = 0.03  # sigmas of a solver's noise, from which it limits what a run can show; empirical
_STALLS_FROM = 4  # steps; the first two only find the posterior, and a fall needs two more
# Runs for which a slow fall is no stall: each corrects slopes along one direction only. Both are empirical.
_PATIENCE_PER_PARAMETER = 1 / 3
_MOST_PATIENCE = 7
# A run is expected to move the posterior by the error that it removes. A move of about twice the tolerance belies that.
_SURPRISING_MOVE = 0.3
_SAMPLING_MOVE = 0.025  # times log d: what the sampling alone adds to the largest move along the axes of d parameters
FEWEST_RUNS = 3  # one to start from, one that finds the posterior, and one that tests the emulator there

# With derivatives, the estimate is the largest of 2 d terms, and overstates the real error by a factor of about
# 1 + this times log d. Empirical.
_OVERSTATEMENT = 1 / 8
_FASTEST_FALL = 0.6  # of the error with one run; empirical
_AT_KINKS = 1.35  # the real error over the estimate of a smooth kernel, where targets fall dry; empirical
_MANY_KINKS = 0.15  # the share of such targets from which that factor holds in full; empirical

_HARMLESS_MISS = 0.5  # sigmas RMS; it adds an eighth to the scatter of the measurements
_NOISE_MARGIN = 1.5  # a run and its forecast both hold the solver's noise, so they differ by 1.4 times that
_HARMLESS_SHARE = 0.5  # of a run's distance from the fit: with such a miss the emulator still tells it from the fit

# By so many of its own errors the emulator must rule out another mode. Less is asked as the runs add up, and with many
# parameters, where one more look shows little. All four are empirical.
_MOST_CLEARANCE = 5.5
_FIRST_CLEARANCE = 7.5
_CLEARANCE_PER_RUN = 0.2
_CLEARANCE_PER_PARAMETER = 0.25


def decide(
    history: Sequence[Step],
    parameters: int,
    *,
    tolerance: float,
    contradiction: float,
    clearance: float,
    untested: int,
    flicker: float,
) -> StopDecision:
    """The first condition that is not met, or else the expected error against its threshold.

    An error within the `tolerance` is not worth a run. Above `TOLERANCE`, the posterior is widened by it.
    `contradiction` is that of the latest run. `clearance` is the number of its own errors by which the emulator rules
    out another mode, and `untested` the number of runs that must still work before it is believed.
    `flicker` is the solver's noise in gauge records, in sigmas. Neighbouring readings share it, so only whole runs
    average it away, and the learning is known to stall without waiting to see it.
    """
    latest = history[-1]
    error = latest.expected_error
    precise = StopDecision(error, TOLERANCE, "settled")
    surprising_move = _SURPRISING_MOVE
    if not precise.is_met:
        may_stall = tolerance > TOLERANCE or latest.runs >= min(_PATIENCE_PER_PARAMETER * parameters, _MOST_PATIENCE)
        is_doubled = error > tolerance and (flicker > NOISY or (may_stall and _has_stalled(history)))
        precise = StopDecision(error, 2 * tolerance if is_doubled else tolerance, "stalled")
    if tolerance > TOLERANCE:
        surprising_move = max(tolerance, precise.threshold)
    conditions = [
        StopDecision(error, precise.threshold, "imprecise"),
        StopDecision(contradiction, 1, "contradicted"),
        StopDecision(_needed_clearance(latest.runs, parameters) / clearance, 1, "other_mode"),
        StopDecision(untested, 0, "untested"),
        StopDecision(latest.moved or 0, surprising_move + _SAMPLING_MOVE * math.log(parameters), "moved"),
    ]
    return next((condition for condition in conditions if not condition.is_met), precise)


def tolerance(parameters: int, may_widen: bool) -> float:
    """The expected error that is not worth another run. With `may_widen`, derivatives give all slopes but roughly.

    A run then corrects them along one of d directions, and removes about 1 / d of the error's variance. Where that is
    no more than a stalled job accepts, the error widens the intervals instead, as the model's own errors do.
    """
    return min(2 * TOLERANCE * math.sqrt(parameters), _WIDEST_TOLERANCE) if may_widen else TOLERANCE


def error_with_derivatives(estimate: float, parameters: int) -> float:
    """The expected error of a gradient-enhanced emulator, from its own `estimate`."""
    return estimate / (1 + _OVERSTATEMENT * math.log(parameters))


def error_without_derivatives(estimate: float, before: float, kinked: float) -> float:
    """The expected error of an emulator without derivatives, from its own `estimate` and that of the step `before`.

    With few runs a kernel may fit by chance, and the estimate collapses. So a fall counts only once it has held.
    `kinked` is the share of the targets that have met a floor.
    """
    factor = float(np.interp(kinked, [0, _MANY_KINKS], [1, _AT_KINKS]))
    return factor * max(estimate, _FASTEST_FALL * before)


def harmless_miss(noise: float) -> float:
    """The sigmas RMS by which the emulator may miss a run in the posterior, with this much noise of the solver."""
    return float(np.hypot(_HARMLESS_MISS, _NOISE_MARGIN * noise))


def contradiction(emulated: np.ndarray, real: np.ndarray, fit: np.ndarray, noise: float) -> float:
    """The emulator's worst miss of these runs (k, n), over the miss that is allowed. Above 1, a run contradicts it.

    All values are in sigmas. A run that lies far from the posterior's `fit` (n,) may be missed by more.
    """
    misses = np.sqrt(((emulated - real) ** 2).mean(axis=1))
    distances = np.sqrt(((real - fit) ** 2).mean(axis=1))
    return float((misses / np.hypot(harmless_miss(noise), _HARMLESS_SHARE * distances)).max())


def _has_stalled(history: Sequence[Step]) -> bool:
    """Whether the median error of the most recent runs is hardly below that of as many runs before them."""
    recent = max(round(_RECENT_SHARE * history[-1].runs), 1)
    if len(history) < max(_STALLS_FROM, 2 * recent):
        return False
    errors = [step.expected_error for step in history[-2 * recent :]]
    return bool(np.median(errors[recent:]) > (1 - _STALLED_FALL) * np.median(errors[:recent]))


def _needed_clearance(runs: int, parameters: int) -> float:
    needed = min(_FIRST_CLEARANCE - _CLEARANCE_PER_RUN * runs, _MOST_CLEARANCE)
    return needed - _CLEARANCE_PER_PARAMETER * parameters
