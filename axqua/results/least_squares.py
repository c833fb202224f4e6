"""The least-squares view of a calibration and its sensitivities, from the emulator at no further run."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from axqua.inference.analysis.least_squares import Objective, estimate
from axqua.inference.analysis.sobol import sobol_indices
from axqua.inference.analysis.verdicts import prior_spread
from axqua.inference.result import EngineResult
from axqua.results.result import Number, Record


class PointEstimate(Record):
    estimate: float
    sd: Number
    composite_sensitivity: Number


class LeastSquares(Record):
    objective: float
    degrees_of_freedom: int
    shares: dict[str, Number]
    parameters: dict[str, PointEstimate]
    correlations: dict[str, dict[str, Number]]
    objective_by_run: list[Number]


@dataclass(frozen=True, eq=False)
class LeastSquaresView:
    objective: Objective
    jacobian: np.ndarray  # at the least-squares estimate
    effects: np.ndarray  # at the best values: change of each output in sigmas per prior standard deviation
    summary: LeastSquares
    sensitivity: dict[str, Any]


def least_squares_view(posterior: EngineResult, quantities: pd.Series) -> LeastSquaresView:
    """The least-squares estimate and the sensitivities. `quantities` names the quantity of each output."""

    def named(values: Any) -> dict[str, Any]:
        return dict(zip(space.names, values, strict=True))

    space = posterior.space
    observations = posterior.observations
    best = posterior.best
    # The quartiles, since a long tail would make the finite differences coarse.
    quartiles = np.quantile(posterior.draws, [0.25, 0.75], axis=0)
    scale = np.maximum(np.ptp(quartiles, axis=0), 1e-9 * (space.upper - space.lower))
    objective = Objective(posterior.predict, observations.value, observations.sigma(), space.lower, space.upper, scale)
    found = estimate(objective, best)
    spreads = [prior_spread(prior, value) for prior, value in zip(space.priors, best, strict=True)]
    effects = objective.jacobian(best) / objective.sigma[:, None] * spreads
    sensitivities = np.sqrt(np.mean(np.square(effects), axis=0))
    codes, kinds = pd.factorize(quantities)
    first, total = sobol_indices(posterior.predict, objective.sigma, codes, len(space), space.quantile)
    by_run = np.array([np.square(objective.weighted(outputs)).sum() for outputs in posterior.outputs])
    minimum = float(found.squares.sum())
    figures = zip(found.values, found.sd, found.sensitivities * np.abs(found.values), strict=True)
    summary = LeastSquares(
        objective=minimum,
        degrees_of_freedom=len(codes) - len(space),
        shares=dict(zip(kinds, np.bincount(codes, found.squares) / (minimum or np.nan), strict=True)),
        parameters=named(PointEstimate(estimate=at, sd=sd, composite_sensitivity=size) for at, sd, size in figures),
        correlations=named(map(named, found.correlations)),
        objective_by_run=by_run,
    )
    sobol = {kind: {"first_order": named(first[k]), "total": named(total[k])} for k, kind in enumerate(kinds)}
    sensitivity = {"per_prior_sd": named(sensitivities), "sobol": sobol}
    return LeastSquaresView(objective, found.jacobian, effects, summary, sensitivity)
