import numpy as np
import pytest

from axqua.core.parameters import Prior
from axqua.inference.design import first_design
from axqua.inference.settings import Settings
from tests.inference.families import SEED, space_of

PRIORS = [
    Prior(-3, 5),
    Prior(0.01, 0.8),
    Prior(1e-6, 1e-2, "log-uniform"),
    Prior(5, 50, "normal", 20, 5),
    Prior(0, 1, "normal", 3, 0.2),
    Prior(0, 1, "normal", -9, 0.2),
]


@pytest.mark.parametrize(
    ("settings", "runs"),
    [({}, 7), ({"init_runs": 30}, 30), ({"batch": 4}, 8), ({"max_runs": 3}, 2), ({"max_runs": 2}, 2)],
)
def test_the_first_design_has_the_runs_asked_for_and_varies_every_parameter(settings, runs):
    design = first_design(space_of(PRIORS), Settings(seed=SEED, **settings))
    assert design.shape == (runs, len(PRIORS))
    assert all(np.isfinite(prior.log_density(values)).all() for prior, values in zip(PRIORS, design.T, strict=True))
    assert all(len(set(column)) == runs for column in design.T)


def test_the_first_run_has_the_built_values_that_lie_well_within_their_limits():
    design = first_design(space_of([Prior(10, 30)] * 3, built=[17, 29.9, None]), Settings(seed=SEED))
    assert design[0] == pytest.approx([17, 20, 20])
