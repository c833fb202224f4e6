import numpy as np
import pytest

from axqua.core.parameters import Prior
from tests.inference.families import space_of

PRIORS = [
    Prior(-3, 5),
    Prior(0.01, 0.8),
    Prior(1e-6, 1e-2, "log-uniform"),
    Prior(5, 50, "normal", 20, 5),
    Prior(0, 1, "normal", 3, 0.2),
    Prior(0, 1, "normal", -9, 0.2),
    Prior(0.8, 1.2, "log-normal", 0.0, 0.07),
]


@pytest.mark.parametrize("prior", PRIORS)
def test_the_density_between_two_quantiles_holds_their_share(prior):
    values = prior.quantile(np.linspace(0.1, 0.8, 4000))
    assert np.trapezoid(np.exp(prior.log_density(values)), values) == pytest.approx(0.7, abs=1e-4)
    assert prior.quantile([0, 1]) == pytest.approx([prior.lower, prior.upper], abs=1e-9)
    assert prior.log_density(prior.upper + 1) == -np.inf


def test_the_cube_maps_back_to_the_same_parameters():
    space, unit = space_of(PRIORS), np.random.default_rng(0).random((50, len(PRIORS)))
    assert space.to_unit(space.from_unit(unit)) == pytest.approx(unit)
    assert (space.from_unit(np.ones((1, len(PRIORS)))) <= space.upper).all()


def test_values_at_and_below_zero_keep_their_order_on_a_logarithmic_axis():
    unit = space_of([Prior(0.01, 0.8)]).to_unit([[-1], [0], [0.001], [0.01], [2]])[:, 0]
    assert np.isfinite(unit).all() and (np.diff(unit) > 0).all()


def test_the_density_over_the_cube_is_that_of_the_priors_times_the_stretching():
    space = space_of(PRIORS)
    unit = np.random.default_rng(0).random((50, len(PRIORS)))
    values = space.from_unit(unit)
    exact = sum(prior.log_density(own) for prior, own in zip(PRIORS, values.T, strict=True))
    exact += np.log(space.per_unit(values)).sum(axis=1)
    assert np.ptp(space.log_unit_prior(unit) - exact) < 1e-9


def test_the_gradient_of_the_density_over_the_cube_is_its_slope():
    space = space_of(PRIORS)
    unit = np.random.default_rng(0).uniform(0.1, 0.9, len(PRIORS))
    steps = 1e-6 * np.eye(len(PRIORS))
    slopes = (space.log_unit_prior(unit + steps) - space.log_unit_prior(unit - steps)) / 2e-6
    assert space.unit_prior_gradient(unit[None])[0] == pytest.approx(slopes, rel=1e-4, abs=1e-5)
