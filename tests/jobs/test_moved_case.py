import json
import shutil
from pathlib import Path

import pytest

from axqua.jobs.queue import Queue
from axqua.jobs.relocation import relocated
from axqua.workflows.submit import submit
from tests.jobs.stage import ended, is_alive, until


def test_a_case_that_is_moved_during_a_job_leaves_no_stub_and_loses_no_run(stage):
    stage.direct({"2": "hang"})
    follower, old = stage.start("submit", "--kind", "calibration"), stage.folder
    pid, worker = stage.call(2)["pid"], stage.jobs()[0].pid
    stage.folder = old.rename(stage.root / "moved")
    assert "was moved" in ended(follower, 1)
    until(lambda: not is_alive(worker))
    assert "The case was moved" in stage.axqua("status")
    assert is_alive(pid)
    stage.release()
    stage.calibrate_here()
    assert (old.exists(), len(stage.calls(repeats=False))) == (False, 4)


def test_cancel_ends_the_solver_that_a_job_has_left_in_a_moved_case(stage):
    stage.direct({"1": "hang"})
    stage.calibrate("--detach")
    pid = stage.call(1)["pid"]
    stage.folder = stage.folder.rename(stage.root / "moved")
    until(lambda: stage.jobs()[0].is_over)
    stage.axqua("cancel")
    assert not is_alive(pid)


def test_a_job_that_is_moved_while_it_waits_in_the_queue_ends_and_leaves_no_stub(stage):
    _, lock = Queue(stage.results).join("calibration", {}, b"")
    with lock:
        job, old = submit(stage.folder, "calibration"), stage.folder
        until(lambda: "Waiting in the queue" in job.log.read_text())
        stage.folder = old.rename(stage.root / "moved")
        until(lambda: not is_alive(job.pid))
    assert (old.exists(), stage.jobs()[1].exit_code, stage.calls()) == (False, 1, [])
    assert "The case was moved" in stage.jobs()[1].message


def test_a_run_that_failed_after_its_case_was_moved_is_made_again(stage):
    stage.direct({"2": "hang then fail"})
    stage.calibrate("--detach")
    pid = stage.call(2)["pid"]
    stage.folder = stage.folder.rename(stage.root / "moved")
    stage.release()
    until(lambda: not is_alive(pid) and stage.jobs()[0].is_over)
    stage.calibrate_here()
    assert [run["state"] for run in stage.runs()] == ["ok"] * 4


@pytest.mark.parametrize("is_of_release_0_1", [False, True])
def test_a_copy_names_its_own_report(stage, is_of_release_0_1):
    stage.calibrate()
    original, stage.folder = stage.folder, shutil.copytree(stage.folder, stage.root / "copy")
    if is_of_release_0_1:
        (status,) = stage.results.glob("jobs/*/status.json")
        stored = json.loads(status.read_text())
        status.write_text(json.dumps({key: stored[key] for key in stored.keys() - {"results", "runs"}}))
    for printed in (stage.axqua("status"), stage.axqua("status", "--json")):
        assert str(stage.results / "calibration/report.html") in printed
        assert f"{original}/" not in printed


@pytest.mark.parametrize(
    ("then", "now", "expected"),
    [
        ("/a/case/out", "/a/case/out", "/a/case/out/log, /a/case2/out"),
        ("/a/case/out", "/a/copy/out", "/a/copy/out/log, /a/case2/out"),
        ("/a/case/out", "/backup/a/case/out", "/backup/a/case/out/log, /a/case2/out"),
    ],
)
def test_only_paths_into_the_moved_folder_are_changed(then, now, expected):
    assert relocated({"lines": ["/a/case/out/log, /a/case2/out"]}, then, Path(now)) == {"lines": [expected]}
