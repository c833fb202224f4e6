"""Submitting again after whatever may happen to a job, through the command line."""

import os
import shutil
import signal
import subprocess

import pytest

from axqua import AxquaError, check
from axqua.jobs.locks import is_held
from axqua.runs.records import stop_leftovers
from tests.examples import axqua
from tests.jobs.kills import kill_study
from tests.jobs.stage import SURVEY, ended, is_alive, until


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def kill_worker_during(stage, number):
    """Returns the id of the solver that it leaves behind."""
    follower = stage.start("submit", "--kind", "calibration")
    pid = stage.call(number)["pid"]
    stage.kill_worker()
    assert "has died" in ended(follower, 1)
    return pid


def test_kill_9_at_seeded_moments_loses_and_repeats_no_run(tmp_path):
    tally = kill_study(tmp_path, kills=8, seed=0)
    assert (tally.repeated_runs, tally.equal_posteriors) == (0, tally.jobs)
    assert 0 < tally.during_write < tally.kills


def test_four_kinds_of_failed_run_have_reasons_and_logs_and_the_job_goes_on(stage):
    stage.set(calibration={"init_runs": 9, "max_runs": 10}, execution={"run_timeout": 3})
    failures = {2: "exit 1", 5: "0 bytes", 8: "half", 11: "hang"}
    stage.direct({str(call + retry): failure for call, failure in failures.items() for retry in (0, 1)})
    printed, runs = stage.calibrate(), stage.runs()
    failed = [run["reason"] for run in runs if run["state"] == "failed"]
    for reason, words in zip(failed, ["diverged", "empty", "no row", "run_timeout"], strict=True):
        assert words in reason
    assert (len(runs), len(stage.calls())) == (10, 14)
    logs = [path for path in stage.results.glob("runs/*/*/solver.log") if str(path) in printed]
    assert len(logs) == 8


def test_only_missing_runs_are_made_after_a_stop_more_runs_wider_limits_and_corrected_measurements(stage):
    stage.set(calibration={"init_runs": 6, "max_runs": 12})
    stage.direct({"3": "exit 1", "4": "exit 1", "9": "hang"})
    follower = stage.start("submit", "--kind", "calibration")
    stage.call(9)
    stage.axqua("cancel")
    ended(follower, 130)
    stage.calibrate_here()
    assert [run["state"] for run in stage.runs()] == ["ok"] * 2 + ["failed"] + ["ok"] * 9
    assert len(stage.calls(repeats=False)) == 12 + 2
    stage.set(calibration={"max_runs": 13, "parameters": [{"name": name, "min": -1, "max": 2} for name in "ab"]})
    (stage.folder / "survey.csv").write_text(SURVEY.replace("2.25", "2.30"))
    stage.calibrate_here()
    assert (len(stage.runs()), len(stage.calls(repeats=False))) == (13, 13 + 2)


def test_a_dead_workers_solver_is_awaited_and_never_raced(stage):
    stage.direct({"2": "hang"})
    kill_worker_during(stage, 2)
    assert "FAILED" in stage.axqua("list")
    follower = stage.start("submit", "--kind", "calibration")
    until(lambda: "is awaited" in stage.jobs()[-1].log.read_text())
    stage.release()
    ended(follower)
    assert [call["event"] for call in stage.calls(None)] == ["start", "end"] * (4 + 1)  # with the model's check


def test_a_dead_workers_solver_is_not_ended_for_an_earlier_failure_that_is_tried_again(stage):
    stage.direct({"2": "exit 1", "3": "exit 1", "4": "hang"})
    kill_worker_during(stage, 4)
    follower = stage.start("submit", "--kind", "calibration")
    until(lambda: "is awaited" in stage.jobs()[-1].log.read_text())
    stage.release()
    ended(follower)
    assert [run["state"] for run in stage.runs()] == ["ok"] * 4
    assert len(stage.calls(repeats=False)) == 4 + 2


def test_a_run_that_ended_without_a_worker_is_collected_in_a_moved_case(stage):
    stage.direct({"2": "hang"})
    pid = kill_worker_during(stage, 2)
    stage.release()
    until(lambda: not is_alive(pid))
    stage.folder = stage.folder.rename(stage.root / "moved")
    stage.calibrate_here()
    assert (len(stage.runs()), len(stage.calls(repeats=False))) == (4, 4)


def test_a_solver_that_this_host_cannot_end_is_still_collected(stage, monkeypatch):
    """As when it runs on another computer that shares the drive."""
    stage.direct({"2": "hang"})
    kill_worker_during(stage, 2)
    with monkeypatch.context() as patch:
        patch.setattr("axqua.jobs.local.end", lambda token: True)
        stop_leftovers(stage.results / "runs")
    stage.release()
    stage.calibrate_here()
    assert len(stage.calls(repeats=False)) == 4


def test_a_copy_of_a_running_case_goes_on_alone(stage):
    stage.direct({"2": "hang"})
    follower, original = stage.start("submit", "--kind", "calibration"), stage.folder
    pid = stage.call(2)["pid"]
    stage.folder = shutil.copytree(original, stage.root / "copy")
    stage.calibrate_here()
    copied, stage.folder = stage.posterior(), original
    assert is_alive(pid)
    assert len(stage.calls(repeats=False)) == 2 + 3
    stage.release()
    ended(follower)
    assert stage.posterior() == copied


def test_fresh_ends_a_leftover_solver_and_destroys_nothing(stage):
    stage.direct({"2": "hang"})
    pid = kill_worker_during(stage, 2)
    stage.calibrate_here(fresh=True)
    assert not is_alive(pid)
    assert len(stage.calls()) == 2 + 4
    assert len(list(stage.results.glob("runs-set-aside/**/response.csv"))) == 1


def test_earlier_results_stay_whole_until_new_ones_are_complete(stage):
    stage.calibrate_here()
    before = contents(stage.results / "calibration")
    stage.set(calibration={"max_runs": 6})
    stage.direct({"7": "hang"})
    os.kill(kill_worker_during(stage, 7), signal.SIGKILL)
    assert contents(stage.results / "calibration") == before


def test_a_job_says_where_it_has_put_the_users_own_files(stage):
    stage.calibrate_here()
    (stage.results / "calibration/notes.txt").write_text("mine")
    assert f"are now in {stage.results / 'calibration-earlier-1'}." in stage.calibrate()


@pytest.fixture
def small_disk(stage):
    folder = stage.folder / "axqua-case"
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder], capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root on Linux")
    yield folder
    stage.clear()
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_full_disk_gives_a_clear_message_and_loses_nothing(stage, small_disk):
    stage.direct({"3": "hang"})
    follower = stage.start("submit", "--kind", "calibration")
    stage.call(3)
    with pytest.raises(OSError, match="No space"):
        (small_disk / "ballast").write_bytes(bytes(9 << 20))
    stage.release()
    assert "disk is full" in ended(follower, 1)
    assert "disk is full" in stage.calibrate(expect=1)
    with pytest.raises(OSError, match="No space"):  # the job has given its reserve back
        (small_disk / "ballast").write_bytes(bytes(9 << 20))
    assert "disk is full" in axqua("init", small_disk / "new", expect=1).stderr
    with pytest.raises(AxquaError, match="disk is full"):
        check(stage.folder)
    (small_disk / "ballast").unlink()
    stage.calibrate_here()
    assert [run["state"] for run in stage.runs()] == ["ok"] * 4
    assert len(stage.calls("end", repeats=False)) == 4


def test_solvers_that_died_with_their_job_still_have_both_tries(stage):
    stage.set(execution={"parallel_runs": 4})
    stage.direct({"all": "hang"})
    kill_worker_during(stage, 4)
    for call in stage.calls():
        os.kill(call["pid"], signal.SIGSEGV)
    until(lambda: not any(map(is_held, stage.results.glob("runs/*/*.lock"))))
    stage.direct({"5": "exit 1"})
    stage.calibrate_here()
    assert [run["state"] for run in stage.runs()] == ["ok"] * 4


def test_a_read_only_model_is_calibrated_and_a_read_only_case_folder_is_explained(stage):
    if os.geteuid() == 0:  # root may write anywhere unless it gives that up
        stage.prefix = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    model = stage.folder / "model"
    before = contents(model)
    for path in (model / "solver.py", model, stage.folder):
        path.chmod(0o555)
    assert "set `project.sim_dir`" in stage.calibrate(expect=2)
    stage.folder.chmod(0o755)
    stage.calibrate()
    assert contents(model) == before
