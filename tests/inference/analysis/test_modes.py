import numpy as np
import pytest

from axqua.inference.analysis.modes import separate_modes


def weights(draws):
    return [len(rows) / len(draws) for rows in separate_modes(draws)]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("dimensions", [1, 2, 12])
def test_modes_of_any_width_are_found_with_their_weights(seed, dimensions):
    rng = np.random.default_rng(seed)
    draws = rng.normal(size=(4000, dimensions))
    draws[:1000, 0] = rng.normal(8, 0.05, 1000)
    draws[1000:1200, -1] = rng.normal(-9, 0.7, 200)
    assert weights(draws) == pytest.approx([0.7, 0.25, 0.05], abs=0.005)


def test_modes_that_overlap_in_each_parameter_are_found():
    rng = np.random.default_rng(0)
    along, across = rng.normal(size=4000), rng.normal(np.repeat([0.3, -0.3], [2600, 1400]), 0.05)
    assert weights(np.column_stack([along + across, along - across])) == pytest.approx([0.65, 0.35], abs=0.005)


@pytest.mark.parametrize("seed", range(10))
def test_flat_skewed_curved_and_repeated_draws_are_one_mode(seed):
    rng = np.random.default_rng(seed)
    flat, angle = rng.random((4000, 20)), rng.uniform(0, np.pi, 4000)
    arc = np.column_stack([np.cos(angle), np.sin(angle)]) + rng.normal(0, 0.01, (4000, 2))
    skewed = np.column_stack([rng.lognormal(0, 2, 4000), 10 ** rng.uniform(-6, -2, 4000), np.ones(4000)])
    for draws in (flat, arc, skewed, rng.standard_t(2, (4000, 3)), flat[rng.integers(1000, size=4000)]):
        assert weights(draws) == [1.0]
