import math

import numpy as np
import pytest

from axqua.solvers.openfoam import settling


def test_the_change_to_come_of_a_decay_is_never_underrated():
    random = np.random.default_rng(0)
    for _ in range(50):
        start, ratio = random.normal(size=7), random.uniform(0.05, 0.95)
        means = start * ratio ** np.arange(3)[:, None]
        left = np.sqrt(np.mean(means[-1] ** 2))
        assert settling.still_to_come(means) >= left * (1 - 1e-9)
        assert ratio < 0.5 or settling.still_to_come(means) == pytest.approx(left)


def test_iterations_that_swing_about_a_fixed_mean_have_not_settled():
    assert settling.after_iterations(1 + 0.1 * (-1.0) ** np.arange(200)[:, None]) > 0.1


def test_a_few_iterations_prove_nothing():
    assert settling.after_iterations(np.ones((5, 3))) == math.inf


def test_the_imbalance_is_unknown_without_an_inflow():
    assert settling.imbalance({"in": 5.3, "out": -4.9}) == pytest.approx(0.0755, abs=1e-4)
    assert settling.imbalance({}) is None
