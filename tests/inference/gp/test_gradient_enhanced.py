import zlib
from dataclasses import replace

import numpy as np

from axqua.inference.error_model.model import ErrorModel
from axqua.inference.gp.gradient_enhanced import GradientEnhancedEmulator
from tests.inference.families import SEED, guided, river, space_of


def test_a_run_beside_another_does_not_pass_the_flicker_of_its_derivatives_for_curvature():
    problem, rng = guided(river(0)), np.random.default_rng(SEED)
    space, errors = space_of(problem.priors), ErrorModel.named("independent", problem.observations)
    unit = space.to_unit(problem.truth) + np.array([[0.0] * 3, [0.2, -0.1, 0.1], [0.001] * 3])
    runs = space.from_unit(unit)
    slopes = np.array([problem.slopes(row) * space.per_unit(row) for row in runs])
    slopes *= rng.normal(1, 0.02, slopes.shape)
    two, three = (
        GradientEnhancedEmulator(space, unit[:n], problem.model(runs[:n]), slopes[:n], errors, unit[0]) for n in (2, 3)
    )
    around = unit[0] + rng.normal(0, 0.1, (20, 3))
    assert three.error_kernel(around).trace() < 2 * two.error_kernel(around).trace()


def shaken(seed):
    """Each run is off as if its parameters were, by about as much as the measurements can tell."""
    problem = guided(river(seed), seed, off_by=0.03)
    root = np.linalg.cholesky(np.cov(problem.exact(500).T))

    def model(sets):
        shifts = [np.random.default_rng(zlib.crc32(row.tobytes())).normal(size=len(row)) for row in sets]
        return problem.model(sets) + shifts @ root.T @ problem.slopes(problem.truth).T

    return replace(problem, model=model)


def test_noise_that_looks_like_a_change_of_the_parameters_is_averaged_in_a_few_runs():
    problems = list(map(shaken, range(8)))
    found = [problem.calibrate(correlated=True) for problem in problems]
    errors = [(one.draws.mean(0) - own.truth) / one.draws.std(0) for one, own in zip(found, problems, strict=True)]
    # About 4.5 each, with a standard deviation of 1. Taken for an error of the slopes, it costs 14.
    assert np.mean([len(one.parameters) for one in found]) < 7
    assert 0.5 < np.sqrt(np.mean(np.square(errors))) < 1.5  # 1, with a standard deviation of 0.15
