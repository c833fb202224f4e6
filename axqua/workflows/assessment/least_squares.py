"""The least-squares view of a calibration and its sensitivities, from the emulator at no further run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from axqua.inference.analysis.least_squares import Objective, estimate
from axqua.inference.analysis.sobol import sobol_indices
from axqua.inference.analysis.verdicts import prior_spread
from axqua.inference.calibration import Calibration
from axqua.inference.problem import Space


@dataclass(frozen=True, eq=False)
class LeastSquaresView:
    objective: Objective
    by_run: np.ndarray  # the objective of each run; NaN for a failed one
    jacobian: np.ndarray  # at the least-squares estimate
    effects: np.ndarray  # at the best values: change of each output in sigmas per prior standard deviation
    sensitivities: np.ndarray  # their RMS for each parameter
    total_indices: dict[str, np.ndarray]  # Sobol's, by quantity
    entries: dict[str, Any]  # for `summary.json`


def least_squares_view(calibration: Calibration, names: Sequence[str], quantities: pd.Series) -> LeastSquaresView:
    """`quantities` names the quantity of each output."""

    def named(values: Any) -> dict[str, Any]:
        return dict(zip(names, values, strict=True))

    space, observations, best = Space(calibration.priors), calibration.observations, calibration.best
    # The quartiles, since a long tail would make the finite differences coarse.
    scale = np.ptp(np.quantile(calibration.draws, [0.25, 0.75], axis=0), axis=0).clip(
        1e-9 * (space.upper - space.lower)
    )
    objective = Objective(
        calibration.predict, observations.value, observations.sigma(), space.lower, space.upper, scale
    )
    found = estimate(objective, best)
    spreads = [prior_spread(prior, value) for prior, value in zip(calibration.priors, best, strict=True)]
    effects = objective.jacobian(best) / objective.sigma[:, None] * spreads
    sensitivities = np.sqrt(np.mean(np.square(effects), axis=0))
    codes, kinds = pd.factorize(quantities)
    first, total = sobol_indices(lambda u: calibration.predict(space.quantile(u)), objective.sigma, codes, len(names))
    by_run = np.array([np.square(objective.weighted(outputs)).sum() for outputs in calibration.outputs])
    minimum, freedom = float(found.squares.sum()), len(codes) - len(names)
    columns = {
        "estimate": found.values,
        "sd": found.sd,
        "composite_sensitivity": found.sensitivities * np.abs(found.values),
    }
    entries = {
        "least_squares": {
            "objective": minimum,
            "degrees_of_freedom": freedom,
            "shares": dict(zip(kinds, np.bincount(codes, found.squares) / (minimum or np.nan), strict=True)),
            "parameters": named(pd.DataFrame(columns).to_dict("records")),
            "correlations": named(map(named, found.correlations)),
            "objective_by_run": by_run,
        },
        "sensitivity": {
            "per_prior_sd": named(sensitivities),
            "sobol": {kind: {"first_order": named(first[k]), "total": named(total[k])} for k, kind in enumerate(kinds)},
        },
    }
    totals = dict(zip(kinds, total, strict=True))
    return LeastSquaresView(objective, by_run, found.jacobian, effects, sensitivities, totals, entries)
