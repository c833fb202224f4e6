"""Failures in a row: an outage, or a region of the parameters."""

import pytest

from axqua.core.errors import SolverError
from tests.jobs.stage import Stage
from tests.runs.test_runner import Job

VALUES = [number / 16 for number in range(12)]


@pytest.mark.parametrize(("first_failure", "failed_starts"), [(1, 10), (4, 5), (7, 5)])
def test_an_outage_ends_the_job_soon_and_leaves_no_mark_on_the_posterior(stage, tmp_path, first_failure, failed_starts):
    unbroken = Stage(tmp_path / "unbroken")
    for one in (stage, unbroken):
        one.set(calibration={"init_runs": 6, "max_runs": 9})
    unbroken.calibrate_here()
    stage.direct({"outage from": first_failure})
    with pytest.raises(SolverError, match="the solution diverged"):
        stage.calibrate_here()
    assert len(stage.calls()) - len(stage.calls("end")) == failed_starts
    stage.direct({})
    stage.calibrate_here()
    assert [run["state"] for run in stage.runs()] == ["ok"] * 9
    assert len(stage.calls("end", repeats=False)) == 9
    assert stage.posterior() == unbroken.posterior()


def test_an_outage_in_the_last_run_of_a_job_is_no_success(stage):
    stage.direct({"outage from": 4})
    assert "stopped working" in stage.calibrate(expect=5)


@pytest.mark.parametrize("parallel_runs", [1, 3])
def test_a_solver_that_fails_in_a_region_is_calibrated_and_those_runs_are_not_made_again(stage, parallel_runs):
    """The design has one run in each eighth of the range of a, so three fail whatever the seed. The truth is 0.4."""
    stage.set(calibration={"init_runs": 8, "max_runs": 12}, execution={"parallel_runs": parallel_runs})
    stage.direct({"fails above": 0.65})
    found = stage.calibrate_here()
    assert found["parameters"]["a"]["low95"] < 0.4 < found["parameters"]["a"]["high95"] < 0.65
    assert [run["state"] == "failed" for run in stage.runs()] == [float(run["a"]) > 0.65 for run in stage.runs()]
    assert found["failed_runs"] >= 3
    assert len(stage.calls(repeats=False)) == 12 + found["failed_runs"]
    stage.calibrate_here()
    assert len(stage.calls(repeats=False)) == 12 + found["failed_runs"]


def test_a_job_whose_first_values_all_fail_ends_and_the_next_gets_further(stage):
    stage.direct({"fails above": 0.3})
    values = VALUES[::-1]  # the first seven fail
    with pytest.raises(SolverError, match="has not worked yet: 5 runs"):
        Job(stage).run(*values)
    assert [run.ok for run in Job(stage).run(*values)] == [a <= 0.3 for a in values]
    calls = len(stage.calls())
    Job(stage).run(*values)
    assert len(stage.calls()) == calls


def test_a_calibration_whose_first_values_all_fail_needs_no_other_seed_or_limits(stage):
    stage.set(calibration={"init_runs": 8, "max_runs": 9})
    stage.direct({"all": "exit 1"})
    with pytest.raises(SolverError, match="has not worked yet"):
        stage.calibrate_here()
    stage.direct({"fails at": [call["parameters"] for call in stage.calls()]})
    assert stage.calibrate_here()["failed_runs"] == 5


def test_failures_by_chance_leave_no_failed_run(stage):
    stage.direct(dict.fromkeys("135", "exit 1"))
    assert all(run.ok for run in Job(stage).run(*VALUES))
    assert len(stage.calls()) == len(VALUES) + 3


@pytest.mark.parametrize("parallel_runs", [1, 4])
def test_an_outage_ends_a_long_batch_early_and_again_if_it_lasts(stage, parallel_runs):
    stage.set(execution={"parallel_runs": parallel_runs})
    values = [number / 64 for number in range(40)]
    Job(stage).run(values[0])
    stage.direct({"outage from": 2})
    for job in (1, 2):
        with pytest.raises(SolverError, match="stopped working"):
            Job(stage).run(*values)
        # Two tries at each run of the streak and at those under way beside its last, and the probe run.
        assert len(stage.calls()) <= 1 + job * (2 * (max(2, parallel_runs) + parallel_runs - 1) + 1)
    stage.direct({})
    assert all(run.ok for run in Job(stage).run(*values[:10]))


def test_a_good_run_that_started_before_the_outage_confirms_no_failure(stage):
    stage.set(execution={"parallel_runs": 2})
    stage.direct({"1": "slower", "outage from": 2})
    assert sum(run.ok for run in Job(stage).run(*VALUES[:2])) == 1
    stage.direct({})
    assert all(run.ok for run in Job(stage).run(*VALUES[:2]))


def test_failures_are_tried_again_after_a_job_that_ended_among_them_and_keep_their_logs(stage):
    stage.direct({"outage from": 2})
    runs = Job(stage).run(*VALUES[:3])
    assert [run.ok for run in runs] == [True, False, False]
    stage.direct({})
    assert all(run.ok for run in Job(stage).run(*VALUES[:3]))
    assert "diverged" in runs[1].log.read_text()


def test_a_probe_run_tells_a_long_row_of_failing_values_from_an_outage(stage):
    stage.direct({"fails above": 0.3})
    expected = [a <= 0.3 for a in VALUES]
    job = Job(stage)
    assert [run.ok for run in job.run(*VALUES)] == expected
    job.runner.dispatcher.rule_out_outage()
    starts = 5 + 2 * 7 + 4  # a probe run follows every second failure, and the last
    assert len(stage.calls()) == starts
    assert [run.ok for run in Job(stage).run(*VALUES)] == expected
    assert len(stage.calls()) == starts
    assert len(list(stage.results.glob("runs/*/"))) == len(VALUES)
