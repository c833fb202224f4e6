"""The stop: the rule on given figures, and then in whole calibrations."""

from dataclasses import replace

import numpy as np
import pytest

from axqua.inference.acquisition import distance
from axqua.inference.result import Step, StopDecision
from axqua.inference.stopping import TOLERANCE, contradiction, decide, error_without_derivatives, tolerance
from tests.inference.families import allowed_error, guided, river, side_weir


def decided(errors, moved=0.1, parameters=3, **changes):
    """The decision after one run for each of these expected errors."""
    history = [Step(runs, 0.0, 0.0, moved, None, error) for runs, error in enumerate(errors, 1)]
    usual = {"tolerance": TOLERANCE, "contradiction": 0.2, "clearance": np.inf, "untested": 0, "flicker": 0.0}
    return decide(history, parameters, **usual | changes)


def test_a_small_expected_error_settles_and_a_larger_one_that_still_falls_does_not():
    assert decided([3, 1, 0.1]) == StopDecision(0.1, TOLERANCE, "settled")
    assert decided([3, 1, 0.5, 0.25]) == StopDecision(0.25, TOLERANCE, "imprecise")


def test_runs_that_only_average_noise_stall_within_twice_the_tolerance():
    errors = 1.3 / np.sqrt(np.arange(1, 21))
    assert decided(errors) == StopDecision(errors[-1], 2 * TOLERANCE, "stalled")
    assert decided(2 * errors) == StopDecision(2 * errors[-1], 2 * TOLERANCE, "imprecise")


def test_flickering_records_stall_at_once():
    assert decided([3, 1, 0.5, 0.3], flicker=0.1) == StopDecision(0.3, 2 * TOLERANCE, "stalled")


def test_an_error_that_is_spread_over_many_parameters_is_not_worth_a_run_but_an_unknown_one_is():
    assert decided([3, 0.8, 0.7], tolerance=tolerance(30, may_widen=True)).is_met
    assert not decided([3, 0.8, 0.7], tolerance=tolerance(3, may_widen=True)).is_met
    assert not decided([3, 0.6, 0.5], tolerance=tolerance(30, may_widen=False)).is_met
    assert not decided([3, 1, 1], tolerance=tolerance(300, may_widen=True)).is_met


def test_one_setback_in_a_steady_fall_is_no_stall():
    assert decided([*(1.5 * 0.9 ** np.arange(19)), 0.33]).reason == "imprecise"


def test_many_parameters_take_more_runs_to_stall():
    assert decided([1, 0.3, 0.3, 0.3], parameters=20).reason == "imprecise"
    assert decided([1, *[0.3] * 6], parameters=20).reason == "stalled"


def test_three_steps_are_too_few_to_stall():
    assert decided([1, 0.3, 0.3]).reason == "imprecise"
    assert decided([1, 0.3, 0.3, 0.3]).reason == "stalled"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"contradiction": 1.1}, "contradicted"),
        ({"clearance": 2.0}, "other_mode"),
        ({"untested": 1}, "untested"),
        ({"moved": 0.5}, "moved"),
    ],
)
def test_a_small_expected_error_is_not_believed_against_the_runs(change, reason):
    decision = decided([3, 1, 0.1], **change)
    assert (decision.reason, decision.is_met) == (reason, False)


def test_a_sudden_fall_of_the_estimate_counts_only_once_it_has_held():
    assert error_without_derivatives(0.01, before=1.0, kinked=0) > 2 * TOLERANCE
    assert error_without_derivatives(0.01, before=0.01, kinked=0) == 0.01


@pytest.mark.parametrize(
    ("miss", "from_the_fit", "noise", "contradicts"),
    [(4, 4, 0, True), (1, 0, 0, True), (0.2, 0, 0, False), (4, 40, 0, False), (1, 0, 1, False)],
)
def test_a_miss_contradicts_unless_it_is_small_or_far_from_the_fit_or_noise(miss, from_the_fit, noise, contradicts):
    real = np.full((1, 10), from_the_fit)
    assert (contradiction(real + miss, real, np.zeros(10), noise) > 1) == contradicts


@pytest.mark.parametrize("problem", [river(1), guided(river(1))], ids=["plain", "guided"])
@pytest.mark.parametrize("sigmas", [3, np.nan], ids=["surprises", "fails"])
def test_a_last_run_that_surprises_or_fails_does_not_end_the_job(problem, sigmas):
    *batches, last = problem.batches(problem.engine())
    signs = np.random.default_rng(0).choice([-1, 1], last.outputs.shape)  # so that it hardly moves the posterior
    engine = problem.engine()
    for batch in [*batches, replace(last, outputs=last.outputs + sigmas * signs * problem.observations.own_error)]:
        engine.tell(batch)
    assert engine.ask()
    assert not engine.result().stop.is_met


@pytest.mark.parametrize("built", [1.9, 2.1])
def test_a_threshold_that_exact_derivatives_do_not_show_is_found(built):
    problem = replace(side_weir(2), keys={"built": [0.035, built]})
    found = problem.calibrate()
    assert (found.stopped, found.used_derivatives, found.no_effect) == ("converged", False, ())
    assert distance(found.draws, problem.exact()) < allowed_error(found)


@pytest.mark.parametrize("built", [1.9, 2.1])
def test_such_a_threshold_does_not_pass_for_an_error_of_the_model(built):
    problem = replace(side_weir(2), keys={"built": [0.035, built]})
    assert problem.calibrate(correlated=True).best == pytest.approx(problem.truth, rel=0.05)


def test_a_parameter_without_derivatives_is_learned_from_the_runs_before_the_job_ends():
    problem = guided(river(2, zones=8), missing=[0, 1])
    found = problem.calibrate(correlated=True)
    assert found.stopped == "converged" and found.stop.threshold <= 2 * TOLERANCE
    assert (np.abs(found.draws.mean(axis=0) - problem.truth) < 4 * found.draws.std(axis=0)).all()
