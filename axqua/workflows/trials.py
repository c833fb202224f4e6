"""From surveys and parameter values to trials."""

from collections.abc import Mapping, Sequence

import numpy as np

from axqua.quantities import QUANTITIES
from axqua.solvers.protocol import Neighbour, Trial
from axqua.workflows.study import Survey

# A shift of all modelled values by this share of the survey's standard error moves the posterior by at most
# the same share of its width.
SETTLED = 0.2


def trial(
    survey: Survey, parameters: Mapping[str, float], smoke: bool = False, neighbours: Sequence[Neighbour] = ()
) -> Trial:
    used = survey.targets[survey.targets["used"]]
    precision = (used["error"] ** -2.0).groupby(used["quantity"], observed=True).sum()
    tolerance = {str(quantity): float(SETTLED / np.sqrt(total)) for quantity, total in precision.items()}
    if not tolerance:  # a prediction: well inside what an instrument would show
        tolerance = {quantity: SETTLED * QUANTITIES[quantity].instrument_error for quantity in survey.quantities}
    values = {name: float(value) for name, value in parameters.items()}
    return Trial(values, survey.situation, survey.points, survey.quantities, tolerance, tuple(neighbours), smoke)
