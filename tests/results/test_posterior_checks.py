from dataclasses import replace
from typing import get_args

import numpy as np
import pytest

from axqua.core.parameters import Parameter, ParameterSpace, Prior
from axqua.inference.result import StopDecision, StopReason
from axqua.results.posterior_checks import learning_checks, posterior_findings
from axqua.solvers.solver import Model
from benchmarks.linear_river import finished


@pytest.mark.parametrize("reason", get_args(StopReason))
def test_the_check_of_convergence_is_the_stops_own_decision(tmp_path, reason):
    is_met = reason in ("settled", "stalled")
    stop = StopDecision(0.33 if is_met else 0.35, 0.34, reason)
    check = learning_checks(replace(finished(tmp_path, 1, 10).calibration, stop=stop))[0]
    assert (check.name, check.value, check.threshold) == ("convergence", stop.value, stop.threshold)
    assert check.verdict == ("pass" if is_met else "warn")
    assert ("had not converged" in check.advice) != is_met


def test_the_scatter_of_the_evidence_does_not_put_a_converged_job_in_doubt(tmp_path):
    calibration = finished(tmp_path, 1, 10).calibration
    history = tuple(
        replace(step, log_evidence=5.0 * step.runs, relative_entropy=step.runs * 2.0) for step in calibration.history
    )
    assert {check.verdict for check in learning_checks(replace(calibration, history=history))} == {"pass"}


@pytest.mark.parametrize(("error", "verdict"), [(0.0, "untested"), (0.1, "pass"), (0.9, "warn")])
def test_the_emulator_is_untested_where_no_run_could_be_left_out(tmp_path, error, verdict):
    checks = learning_checks(replace(finished(tmp_path, 1, 10).calibration, emulator_error=error))
    assert [check.verdict for check in checks if check.name == "emulator_error"] == [verdict]


@pytest.mark.parametrize("three_dimensional", [True, False])
def test_an_unconstrained_roughness_in_three_dimensions_needs_readings_nearer_the_bed(tmp_path, three_dimensional):
    case = finished(tmp_path, 2, 10, ["ks", "Cmu"])
    case.study.solver.model = Model("a mock", three_dimensional=three_dimensional)
    prior = case.calibration.space.priors[0].quantile(np.random.default_rng(0).random((4000, 2)))
    space = ParameterSpace([replace(parameter, zone=None, zones=()) for parameter in case.calibration.space])
    calibration = replace(case.calibration, draws=prior, space=space)
    found = posterior_findings(case.study.solver.model, calibration, np.zeros((20, 2)), {})
    assert [entry.verdict for entry in found.parameters.values()] == ["unconstrained"] * 2
    assert ["nearer the bed" in check.advice for check in found.checks[:2]] == [three_dimensional, False]


def test_a_parameter_is_at_the_limit_where_its_posterior_piles_up_whichever_way_the_residuals_pull(tmp_path):
    case = finished(tmp_path, 1, 10)
    calibration = replace(
        case.calibration,
        space=ParameterSpace([Parameter("zone1", Prior(0.1, 0.3))]),
        draws=0.1 + np.random.default_rng(0).exponential(0.01, (4000, 1)),
        best=np.array([0.1001]),
        observations=replace(case.calibration.observations, value=case.offset + case.matrix @ [0.5]),
    )
    found = posterior_findings(case.study.solver.model, calibration, case.matrix, {})
    assert found.parameters["zone1"].verdict == "at_lower_limit"
    assert found.parameters["zone1"].low95 == 0.1001
    assert "lower `min` below 0.1" in found.checks[0].advice


@pytest.mark.parametrize(("sd", "only"), [(4.4, True), (0.5, False)])
def test_an_interval_that_fills_half_of_the_limits_is_only_narrowed(tmp_path, sd, only):
    case = finished(tmp_path, 1, 10)
    draws = np.random.default_rng(0).normal(32, sd, (4000, 1)).clip(15, 45)
    space = ParameterSpace([Parameter("zone1", Prior(15, 45))])
    calibration = replace(case.calibration, space=space, draws=draws, best=np.array([32.0]))
    found = posterior_findings(case.study.solver.model, calibration, case.matrix, {})
    assert found.parameters["zone1"].verdict == "identified"
    assert ("only narrowed" in found.checks[0].advice) == only


def test_separate_modes_are_reported_with_their_weights(tmp_path):
    case = finished(tmp_path, 1, 10)
    draws = np.random.default_rng(0).normal(np.repeat([0.3, 0.6], [1200, 2800]), 0.01)[:, None]
    calibration = replace(case.calibration, draws=draws)
    found = posterior_findings(case.study.solver.model, calibration, np.ones((20, 1)), {})
    modes = [(mode.weight, round(mode.median["zone1"], 2)) for mode in found.modes]
    assert modes == [(0.7, 0.6), (0.3, 0.3)]
    assert (found.checks[-1].verdict, found.checks[-1].value) == ("warn", 2)
    assert "70 % and 30 %" in found.checks[-1].advice


def test_a_weak_parameter_does_not_put_its_strong_partners_in_doubt(tmp_path):
    case, effects = finished(tmp_path, 2, 10), np.zeros((20, 2))
    effects[:2] = [[50, 3], [0, 0.3]]
    effects[2, 0] = 15
    found = posterior_findings(case.study.solver.model, case.calibration, effects, {})
    assert [(group.parameters, group.dependent) for group in found.combinations] == [(["zone1", "zone2"], ["zone2"])]
