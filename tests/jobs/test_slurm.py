"""Whole jobs on a real Slurm."""

import os
import shutil
import subprocess

import pytest

from axqua.case.schema import Slurm as Settings
from axqua.core.errors import InputError, NotInstalledError
from axqua.core.launch import Launch, last_words
from axqua.jobs import slurm
from axqua.jobs.attempt import Attempt
from axqua.jobs.slurm import SlurmBackend
from tests.jobs.stage import ended, is_alive, need_slurm, until


@pytest.fixture
def cluster(stage):
    need_slurm()
    stage.set(execution={"backend": "slurm", "parallel_runs": 4})
    return stage


def slurm_jobs(stage, states="all"):
    """Id, state, partition, account, time limit, memory and comment of each Slurm job of this stage."""
    command = ["squeue", "-h", f"--states={states}", "-o%Z|%i|%T|%P|%a|%l|%m|%k"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return [line.split("|")[1:] for line in lines if line.startswith(str(stage.root))]


def test_a_calibration_completes_with_its_settings_and_one_failed_attempt(cluster):
    settings = {"partition": "rivers", "account": "rhine", "time": "2:00:00", "memory": "100M"}
    cluster.set(execution={"slurm": settings | {"options": ["--comment 'two words'"]}})
    cluster.set(calibration={"init_runs": 5, "max_runs": 6})
    cluster.direct({"2": "exit 1"})
    assert "the solution diverged" in cluster.calibrate()
    assert [run["state"] for run in cluster.runs()] == ["ok"] * 6
    assert [job[2:] for job in slurm_jobs(cluster)] == [["rivers", "rhine", "2:00:00", "100M", "two words"]] * 7


def test_a_job_cancelled_while_pending_is_submitted_again_and_cancel_leaves_none(cluster):
    cluster.set(execution={"parallel_runs": 1, "slurm": {"options": "--hold"}})
    follower = cluster.start("submit", "--kind", "calibration")
    (first,) = until(lambda: slurm_jobs(cluster, "PENDING"))
    until(lambda: "PENDING (JobHeld" in cluster.jobs()[0].log.read_text())
    subprocess.run(["scancel", first[0]], check=True)
    until(lambda: [job for job in slurm_jobs(cluster, "PENDING") if job[0] != first[0]])
    cluster.axqua("cancel")
    assert f"Slurm job {first[0]} is CANCELLED" in ended(follower, 130)
    assert [job[1] for job in slurm_jobs(cluster)] == ["CANCELLED"] * 2
    assert not cluster.calls()


def test_a_new_worker_picks_up_the_slurm_jobs_of_a_dead_one(cluster):
    cluster.direct({"all": "hang"})
    follower = cluster.start("submit", "--kind", "calibration")
    cluster.call(4)
    cluster.kill_worker()
    ended(follower, 1)
    follower = cluster.start("submit", "--kind", "calibration")
    until(lambda: cluster.jobs()[-1].log.read_text().count("is awaited") == 4)
    cluster.release()
    ended(follower)
    assert len(cluster.calls(repeats=False)) == len(cluster.runs()) == 4
    assert len(slurm_jobs(cluster)) == 4 + 1  # with the model's check


def test_run_timeout_cancels_the_slurm_job(cluster):
    cluster.set(execution={"run_timeout": 5})
    cluster.direct({"1": "hang"})
    assert "run_timeout" in cluster.calibrate()
    assert not is_alive(cluster.call(1)["pid"])


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"partition": "lakes"}, "invalid partition"),
        ({"memory": "900G"}, "Memory specification"),
        ({"options": "--array=1-3"}, "cannot follow"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_any_run(cluster, settings, words):
    with pytest.raises(InputError, match=words):
        SlurmBackend(Settings(**settings)).require(1)


def test_a_missing_scheduler_gives_exit_4(stage, tmp_path):
    stage.set(execution={"backend": "slurm"})
    assert "sbatch" in stage.calibrate(expect=4, PATH=str(tmp_path))
    assert not stage.jobs()


def mock_squeue(folder, monkeypatch, script):
    (folder / "squeue").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "squeue").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


@pytest.fixture
def attempt(tmp_path):
    attempt = Attempt(tmp_path / "attempt-1")
    attempt.folder.mkdir()
    attempt.announce("slurm", {})
    return attempt


def test_a_silent_controller_does_not_make_a_run_lost(attempt, tmp_path, monkeypatch):
    mock_squeue(tmp_path, monkeypatch, "echo 'Unable to contact slurm controller' >&2; exit 1")
    assert SlurmBackend().status(attempt).phase == "waiting"
    with pytest.raises(NotInstalledError, match="scancel --name"):
        SlurmBackend().stop(attempt)


@pytest.mark.parametrize(
    ("state", "phase"),
    [("TIMEOUT", "over_limit"), ("OUT_OF_MEMORY", "over_limit"), ("NODE_FAIL", "lost"), ("SUSPENDED", "waiting")],
)
def test_slurms_own_limits_are_told_from_a_kill(attempt, tmp_path, monkeypatch, state, phase):
    mock_squeue(tmp_path, monkeypatch, f"echo '{attempt.token}|7|{state}|None'")
    assert SlurmBackend().status(attempt).phase == phase


def test_a_revoked_job_runs_on_another_cluster_and_is_awaited(attempt, tmp_path, monkeypatch):
    mock_squeue(tmp_path, monkeypatch, f"echo '{attempt.token}|7|REVOKED|None'")
    assert SlurmBackend().status(attempt).phase == "waiting"
    attempt.mark(".started").touch()
    assert SlurmBackend().status(attempt).phase == "running"
    mock_squeue(tmp_path, monkeypatch, f"echo '{attempt.token}|7|TIMEOUT|None'; echo '{attempt.token}|7|REVOKED|None'")
    assert SlurmBackend().status(attempt).phase == "over_limit"


def refusing_sbatch(folder, monkeypatch, said, times, queues=False):
    """The real `sbatch`, which says this instead on its first calls."""
    real, calls = shutil.which("sbatch"), folder / "sbatch-calls"
    (folder / "sbatch").write_text(
        f"#!/bin/sh\necho >> '{calls}'\n[ $(wc -l < '{calls}') -gt {times} ] && exec {real} \"$@\"\n"
        + (f'{real} "$@"\n' if queues else "")
        + f"echo 'sbatch: error: {said}' >&2; exit 1\n"
    )
    (folder / "sbatch").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    monkeypatch.setattr(slurm, "FIRST_DELAY_SECONDS", 0.01)


@pytest.mark.parametrize(
    ("said", "times", "queues"),
    [
        ("Job violates accounting/QOS policy (job submit limit)", 5, False),
        ("Unexpected message received", 1, False),
        ("Socket timed out on send/recv operation", 1, True),
    ],
)
def test_a_refused_run_is_offered_again_and_made_once(cluster, attempt, tmp_path, monkeypatch, said, times, queues):
    refusing_sbatch(tmp_path, monkeypatch, said, times, queues)
    backend = SlurmBackend()
    backend.start(attempt, Launch(("true",)))
    until(lambda: backend.status(attempt).phase == "ended")
    known = subprocess.run(["squeue", "-h", "--states=all", f"--name={attempt.token}"], capture_output=True)
    assert (attempt.exit_code(), len(known.stdout.splitlines())) == (0, 1)


def test_a_lasting_refusal_ends_the_job(cluster, attempt, tmp_path, monkeypatch):
    refusing_sbatch(tmp_path, monkeypatch, "Invalid account", times=99)
    monkeypatch.setattr(slurm, "PATIENCE_SECONDS", 1)
    backend = SlurmBackend()
    backend.start(attempt, Launch(("true",)))
    with pytest.raises(InputError, match="Invalid account"):
        until(lambda: backend.status(attempt).phase != "waiting")


def test_settings_that_fail_only_slurms_test_are_accepted_and_leave_no_job(cluster, tmp_path, monkeypatch):
    """As while all nodes are down."""
    refusing_sbatch(tmp_path, monkeypatch, "Requested node configuration is not available", times=1)
    monkeypatch.chdir(cluster.root)
    SlurmBackend(Settings(options="--hold")).require(1)
    assert [job[1] for job in slurm_jobs(cluster)] == ["CANCELLED"]


def test_a_silent_controller_is_told_from_a_refusal_whatever_sbatch_says(cluster, tmp_path, monkeypatch):
    refusing_sbatch(tmp_path, monkeypatch, "keine Verbindung", times=99)
    mock_squeue(tmp_path, monkeypatch, "exit 1")
    with pytest.raises(NotInstalledError, match="keine Verbindung"):
        SlurmBackend().require(1)


def test_a_case_that_was_cancelled_on_the_cluster_goes_on_without_slurm(cluster, tmp_path, monkeypatch):
    cluster.set(execution={"slurm": {"options": "--hold"}})
    cluster.calibrate("--detach")
    until(lambda: len(slurm_jobs(cluster, "PENDING")) == 4)
    cluster.axqua("cancel")
    cluster.set(execution={"backend": "local"})
    monkeypatch.setenv("PATH", str(tmp_path))
    assert cluster.calibrate_here()["runs"] == 4


def test_a_run_asks_for_its_processors(cluster, attempt):
    SlurmBackend().start(attempt, Launch(("sh", "-c", "echo $SLURM_NTASKS"), processors=3))
    until(lambda: attempt.exit_code() == 0)
    assert last_words(attempt.folder) == "3"
