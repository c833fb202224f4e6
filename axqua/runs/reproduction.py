"""Whether the model still answers as it did. A user's program may read files that nobody has named."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from axqua.core.targets import rms
from axqua.runs.ledger import Ledger
from axqua.runs.run import Run, trial
from axqua.study.study import Study, Survey

# Two repeats show a solver's own noise. If that is one number for all points, 1 in 16 checks still passes this factor.
NOISE_FACTOR = 10
# This file lies among the results from when all runs are set aside until a calibration has ended. Meanwhile, a repeat
# would only confirm the new runs, and say nothing of the model that the stored calibration was made with.
STARTED_OVER = ".started-over"


def run_to_repeat(study: Study, ledger: Ledger, surveys: Sequence[Survey], smoke: bool) -> Run | None:
    """The stored run that a job repeats before it builds on those of these surveys.

    It is one at the highest discharge, which wets most of the model. Of these it is the oldest, so that a change
    during an earlier job shows too. Returns None without a good run, and for a solver whose inputs are all known.
    """
    if study.solver.capabilities.knows_inputs:
        return None
    for survey in sorted(surveys, key=lambda survey: study.discharge(survey.situation) or 0, reverse=True):
        for peer in ledger.peers(trial(survey, {}, smoke)):
            _, run = ledger.look_up(trial(survey, peer.parameters, smoke))
            if run and run.ok:
                return run
    return None


def is_reproduced(stored: Run, repeat: Callable[[Run], Run]) -> bool:
    """Whether a repeat differs by too little to move the posterior, or by no more than the solver's noise explains."""
    repeated = repeat(stored)
    change = _distance(stored, repeated)
    if change <= 1:
        return True
    noise = _distance(repeated, repeat(stored))
    return math.isfinite(noise) and change < NOISE_FACTOR * noise


def _distance(one: Run, other: Run) -> float:
    """max over the quantities of rms(one - other) / tolerance; infinite if they are empty at different points."""
    if (np.isnan(one.output.values) != np.isnan(other.output.values)).any():
        return math.inf
    differences = dict(zip(one.trial.quantities, (one.output.values - other.output.values).T, strict=True))
    return max((rms(differences[name]) / allowed for name, allowed in one.trial.tolerance.items()), default=0.0)
