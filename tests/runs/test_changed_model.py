"""A user's program whose model changes in a place that its folder does not show."""

import json
import shutil
import sys

import pandas as pd
import pytest

from axqua.case.loading import load_case
from axqua.core.errors import InputError
from axqua.jobs.local import LocalBackend
from axqua.study.inspection import open_study
from axqua.workflows.calibrate import calibrate
from axqua.workflows.job import Options
from axqua.workflows.predict import predict
from axqua.workflows.validate import validate
from tests.examples import Quiet, axqua, work
from tests.jobs.stage import until
from tests.runs.stored_cases import RESULTS, unpacked
from tests.runs.test_runner import Job, depth_at_origin

MODEL = """import json, os, sys
{}
request = json.load(open("request.json"))
depth = request["parameters"]["a"] + float(offset)
open("response.csv", "w").write("id,WATER DEPTH\\n" + "".join(f"{{p['id']}},{{depth}}\\n" for p in request["points"]))
print(depth, file=open(os.environ["STAGE"] + "/count", "a"))
"""
# The file that holds the offset, its form, the arguments, and how the program gets it. STAGE is the stage's folder.
SCRIPTS = {
    "import": ("case/helper.py", "offset = %s", [], "from helper import offset"),
    "package": ("case/river/bed.py", "offset = %s", [], "from river.bed import offset"),
    "search path": ("lib/helper.py", "offset = %s", [], 'sys.path.append("STAGE/lib"); from helper import offset'),
    "option": ("setup.py", "offset = %s", ["--setup=STAGE/setup.py"], "exec(open(sys.argv[1][8:]).read())"),
}
DATA = {
    "argument": ("mesh", "%s", ["STAGE/mesh"], "offset = open(sys.argv[1]).read()"),
    "folder": ("data/mesh", "%s", ["STAGE/data"], "offset = open(sys.argv[1] + '/mesh').read()"),
    "log": ("case/model/gauge.log", "%s", [], "offset = open('gauge.log').read()"),
    "unnamed": ("bed", "%s", [], 'offset = open("STAGE/bed").read()'),
}


def build(stage, shape):
    """Returns the function that sets the offset."""
    name, form, arguments, reading = (SCRIPTS | DATA)[shape]
    (stage.folder / "model.py").write_text(MODEL.format(reading.replace("STAGE/", f"{stage.root}/")))
    words = [word.replace("STAGE/", f"{stage.root}/") for word in [*arguments, "STAGE/count"]]
    stage.set(command={"run": [sys.executable, "-B", "-S", "model.py", *words]})
    (stage.root / name).parent.mkdir(exist_ok=True)
    (stage.root / name).write_text(form % 1)
    return lambda offset: (stage.root / name).write_text(form % offset)


def count(stage):
    return len((stage.root / "count").read_text().split())


def is_unchanged(stage):
    job = Job(stage)
    return job.runner.model_is_unchanged(job.study.calibration)


@pytest.mark.parametrize("shape", SCRIPTS)
def test_a_changed_script_makes_new_runs_and_undoing_it_brings_the_old_ones_back(stage, shape):
    set_offset = build(stage, shape)
    for offset, runs in [(1, 2), (1, 2), (2, 4), (1, 4)]:
        set_offset(offset)
        assert depth_at_origin(Job(stage).run(0.25, 0.5)) == [offset + 0.25, offset + 0.5]
        assert count(stage) == runs


def test_a_run_that_failed_on_the_old_model_is_made_on_the_new(stage):
    set_offset = build(stage, "import")
    set_offset("'broken' if '0.25' in open('request.json').read() else 1")
    assert [run.ok for run in Job(stage).run(0.25, 0.5)] == [False, True]
    set_offset(1)
    assert Job(stage).run(0.25)[0].ok


@pytest.mark.parametrize("shape", ["import", "option"])
def test_a_script_that_changes_during_a_job_ends_it(stage, shape):
    set_offset = build(stage, shape)
    job = Job(stage)
    job.run(0.25)
    set_offset(2)
    with pytest.raises(InputError, match=r"changed while the job was running: .*(helper|setup).py"):
        job.run(0.5)


def test_no_run_that_started_on_a_changed_script_is_reused_once_the_change_is_undone(stage, monkeypatch):
    """As when the script is edited while the runs wait in a cluster's queue, and they end together."""
    set_offset = build(stage, "import")
    stage.set(execution={"parallel_runs": 2})
    start = LocalBackend.start
    queued = []

    def start_both_after_an_edit(*arguments):
        queued.append(arguments)
        if len(queued) == 2:
            set_offset(2)
            for backend, attempt, launch in queued:
                start(backend, attempt, launch)
            until(lambda: all(attempt.exit_code() == 0 for _, attempt, _ in queued))

    with monkeypatch.context() as patch, pytest.raises(InputError, match="changed while the job was running"):
        patch.setattr(LocalBackend, "start", start_both_after_an_edit)
        Job(stage).run(0.25, 0.5)
    set_offset(1)
    assert depth_at_origin(Job(stage).run(0.25, 0.5)) == [1.25, 1.5]


@pytest.mark.parametrize("shape", DATA)
def test_one_repeated_run_shows_whether_a_data_file_has_changed(stage, shape):
    set_offset = build(stage, shape)
    Job(stage).run(0.25, 0.5)
    assert is_unchanged(stage)
    assert count(stage) == 2 + 1
    set_offset(2)
    assert not is_unchanged(stage)


def test_the_next_job_notices_a_data_file_that_changed_during_a_job(stage):
    set_offset = build(stage, "argument")
    job = Job(stage)
    job.run(0.25)
    set_offset(2)
    job.run(0.1, 0.5)
    assert not is_unchanged(stage)


def test_a_solvers_own_noise_is_no_change(stage):
    stage.direct({"shift": 0.1})
    Job(stage).run(0.25)
    stage.direct({"shift": 0, "shift of 3": 0.2})
    assert is_unchanged(stage)
    assert len(stage.calls()) == 3


@pytest.fixture
def raised_bed(tmp_path):
    """A calibrated case whose script reads the bed from a file beside it. That bed has since risen by 0.2 m."""
    case = unpacked("0.2-command", tmp_path)
    (case / "bed.txt").write_text("100.2\n")
    return case


@pytest.mark.parametrize("has_own_runs", [True, False])
@pytest.mark.parametrize("workflow", [validate, predict])
def test_a_follow_up_job_is_refused_once_a_data_file_has_changed(raised_bed, workflow, has_own_runs):
    if not has_own_runs:
        for run in list((raised_bed / RESULTS).glob("runs/*/")):
            if "-base-" not in run.name:
                shutil.rmtree(run)
    with pytest.raises(InputError, match="has changed since it was calibrated"):
        work(workflow, raised_bed, bands=False)


def test_a_calibration_starts_over_on_a_changed_data_file_and_until_it_ends_the_old_one_is_refused(raised_bed):
    class CancelledError(Exception):
        pass

    class Cancelling(Quiet):
        def step(self, done, total):
            if done == 2:
                raise CancelledError

    with pytest.raises(CancelledError):
        calibrate(open_study(load_case(raised_bed)), Options(), Cancelling())
    with pytest.raises(InputError, match="has started over"):
        work(predict, raised_bed, bands=False)

    # Manning's formula gives these for depths of 1.27 m and 1.67 m, which are 0.2 m less than before.
    estimates = work(calibrate, raised_bed)["parameters"]
    assert [estimates[zone]["median"] for zone in ("zone1", "zone2")] == pytest.approx([0.0235, 0.0373], rel=0.04)
    assert work(predict, raised_bed, bands=False)["predictions"]


def test_a_run_that_returns_a_code_for_no_data_is_not_trained_on(shared, tmp_path):
    case = shutil.copytree(shared / "inputs/response-no-data", tmp_path / "case")
    done = axqua("submit", case, "--kind", "calibration", "--json")
    assert "response.csv holds '-99999' for the point 3" in done.stderr
    assert json.loads(done.stdout)["data"]["parameters"]["n"]["best"] == pytest.approx(0.030, abs=0.002)


def test_a_prediction_on_a_raised_bed_is_refused_until_the_model_is_calibrated_on_it(shared, tmp_path):
    case = shutil.copytree(shared / "inputs/data-file-beside-script", tmp_path / "case", copy_function=shutil.copyfile)
    work(calibrate, case)
    (case / "bed.txt").write_text("0.2\n")
    with pytest.raises(InputError, match="has changed since it was calibrated"):
        work(predict, case, bands=False)
    work(calibrate, case)
    (predicted,) = work(predict, case, bands=False)["predictions"]
    levels = pd.read_csv(predicted["table"]).filter(regex="modelled$")
    assert levels.mean().tolist() == pytest.approx([104.14], abs=0.02)
