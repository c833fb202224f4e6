"""A linear model with normal priors and errors, for which everything is known exactly.

The emulator is then all but exact. The 4,000 draws add a noise of about 0.03 standard deviations to a mean, and of 0.06
to the log evidence.
"""

import numpy as np
import pytest

from axqua.core.parameters import Prior
from axqua.inference.acquisition import distance
from tests.inference.families import allowed_error, flood, measured

MEAN, SD, SIGMA = np.array([1.0, -2.0, 30.0]), np.array([0.5, 1.0, 3.0]), 0.3


@pytest.fixture(scope="module", params=[0, 1])
def linear(request):
    rng = np.random.default_rng(request.param)
    slopes = rng.normal(size=(3, 15)) / SD[:, None]
    priors = [Prior(mean - 7 * sd, mean + 7 * sd, "normal", mean, sd) for mean, sd in zip(MEAN, SD, strict=True)]
    problem = measured(lambda theta: theta @ slopes, priors, rng.normal(MEAN, SD), SIGMA, rng)
    covariance = np.linalg.inv(slopes @ slopes.T / SIGMA**2 + np.diag(SD**-2))
    mean = covariance @ (slopes @ problem.observations.value / SIGMA**2 + MEAN / SD**2)
    return problem.calibrate(), slopes, mean, covariance


def test_the_posterior_and_its_maximum(linear):
    found, _, mean, covariance = linear
    assert distance(found.draws, np.random.default_rng(0).multivariate_normal(mean, covariance, 20_000)) < 0.1
    below_maximum = (found.best - mean) @ np.linalg.solve(covariance, found.best - mean) / 2
    assert below_maximum < 1  # in log density, within which a run may stand for the maximum; a typical draw has 1.5


def test_the_evidence(linear):
    found, slopes, _, _ = linear
    spread, residual = slopes.T * SD**2 @ slopes + SIGMA**2 * np.eye(15), found.observations.value - MEAN @ slopes
    exact = -0.5 * (residual @ np.linalg.solve(spread, residual) + np.linalg.slogdet(2 * np.pi * spread)[1])
    assert found.history[-1].log_evidence == pytest.approx(exact, abs=0.3)


def test_the_relative_entropy(linear):
    found, _, mean, covariance = linear
    squares = ((covariance.diagonal() + (mean - MEAN) ** 2) / SD**2).sum()
    exact = 0.5 * (squares - 3 + np.log(SD**2).sum() - np.linalg.slogdet(covariance)[1])
    assert found.history[-1].relative_entropy == pytest.approx(exact, abs=0.3)


def test_the_emulator_predicts_new_parameters(linear):
    found, slopes, _, _ = linear
    misses = np.abs(found.predict(found.draws) - found.draws @ slopes)
    assert np.quantile(misses, 0.95) < 0.05 * SIGMA  # the largest is that of a rare draw far from all runs


@pytest.mark.parametrize("seed", [0, 1])
def test_the_flood_problem_agrees_with_metropolis_chains_on_its_formula(seed):
    problem, rng = flood(seed), np.random.default_rng(0)

    def log_density(theta):
        squares = (((problem.model(theta) - problem.observations.value) / 0.5) ** 2).sum(axis=1)
        log_prior = sum(prior.log_density(values) for prior, values in zip(problem.priors, theta.T, strict=True))
        return np.nan_to_num(log_prior - 0.5 * squares, nan=-np.inf)

    chains = np.tile(problem.truth, (2000, 1)).astype(float)
    density = log_density(chains)
    for _ in range(600):
        proposed = np.abs(chains + rng.normal(0, (1.5, 0.4, 0.4), chains.shape))
        accepted = np.log(rng.random(2000)) < (new := log_density(proposed)) - density
        chains[accepted], density[accepted] = proposed[accepted], new[accepted]
    assert distance(problem.exact(4000), chains) < 4.5 * np.sqrt(3 / 4000 + 1 / 2000)  # the sampler's noise alone
    found = problem.calibrate()
    assert distance(found.draws, chains) < allowed_error(found)
