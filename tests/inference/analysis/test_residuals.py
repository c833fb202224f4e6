from dataclasses import asdict

import numpy as np
import pytest

from axqua.inference.analysis.chainage import chainage
from axqua.inference.analysis.residuals import fit, neighbour_correlation, outliers


def test_the_statistics_agree_with_a_calculation_by_hand():
    found = fit(np.array([1.0, 2, 3, 6]), np.array([1.1, 1.8, 3.0, 6.5]), np.full(4, 0.1))
    expected = {"n": 4, "mean_measured": 3, "mean_modelled": 3.1, "bias": 0.1, "relative_bias": 0.1 / 3, "mae": 0.2}
    expected |= {"rmse": 0.075**0.5, "rms_in_sigmas": 7.5**0.5, "within_error": 0.5, "within_two_errors": 0.75}
    assert asdict(found) == pytest.approx(expected | {"correlation": 15.5 / (14 * 17.26) ** 0.5})


def test_what_is_undefined_is_nan():
    assert np.isnan(fit(np.ones(1), np.ones(1), np.ones(1)).correlation)
    assert np.isnan(fit(np.array([-1.0, 1]), np.zeros(2), np.ones(2)).relative_bias)
    assert np.isnan(fit(np.zeros(2), np.ones(2), np.ones(2)).relative_bias)
    assert np.isnan(fit(*np.empty((3, 0))).rmse)


def test_neighbours_correlate_only_where_there_is_a_pattern():
    rng = np.random.default_rng(0)
    positions, noise = rng.random((2000, 2)), rng.normal(size=2000)
    assert abs(neighbour_correlation(positions, noise)) < 0.08
    assert abs(neighbour_correlation(np.repeat(positions[:1000], 2, axis=0), noise)) < 0.08
    assert neighbour_correlation(positions, noise + 2**0.5 * np.sin(19 * positions[:, 0])) == pytest.approx(
        0.5, abs=0.08
    )


@pytest.mark.parametrize("count", [30, 20_000])
def test_gaussian_residuals_rarely_have_an_outlier_however_many_or_wide(count):
    rng = np.random.default_rng(0)
    assert sum(len(outliers(rng.normal(0, 1, count))) > 0 for _ in range(100)) <= 4
    assert sum(len(outliers(rng.normal(4, 3, count))) > 0 for _ in range(100)) <= 12


def test_outliers_are_named_worst_first():
    in_sigmas = np.random.default_rng(0).normal(size=50)
    in_sigmas[[3, 40]] = 6, -9
    assert outliers(in_sigmas).tolist() == [40, 3]


def test_the_chainage_follows_a_bend_that_doubles_back():
    angle = np.random.default_rng(0).uniform(0, 1.5 * np.pi, 5000)
    distance = chainage(200 * np.column_stack([np.cos(angle), np.sin(angle)]))
    along = 200 * (angle if np.corrcoef(angle, distance)[0, 1] > 0 else 1.5 * np.pi - angle)
    assert distance == pytest.approx(along, abs=15)


def test_points_at_one_place_have_no_chainage():
    assert chainage(np.ones((3, 2))).tolist() == [0, 0, 0]
