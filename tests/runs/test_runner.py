"""The runner, with real subprocesses."""

import json
import os
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from axqua.case.loading import load_case
from axqua.core.errors import InputError, NotInstalledError, SolverError
from axqua.core.situations import Situation
from axqua.inference.settings import Settings
from axqua.jobs import watchdog
from axqua.jobs.local import LocalBackend
from axqua.runs.campaign import Campaign
from axqua.runs.run import trial
from axqua.runs.runner import Runner
from axqua.solvers.solver import Capabilities, Outcome, RunFailedError
from axqua.study.inspection import open_study
from tests.jobs.stage import SURVEY, is_alive


class Job:
    """What one job has: the case as it is now, a runner and a log."""

    def __init__(self, stage, change=lambda study: study, **options):
        self.study, self.said = change(open_study(load_case(stage.file))), []
        self.runner = Runner(self.study, self.study.case.results, self, **options)

    def say(self, text):
        self.said.append(text)

    def step(self, done, total):
        pass

    def show(self, runs):
        pass

    def trials(self, *values, **changes):
        return [replace(trial(self.study.calibration[0], {"a": a, "b": 0.5}), **changes) for a in values]

    def run(self, *values, **changes):
        return self.runner.run(self.trials(*values, **changes))

    def has_said(self, words):
        return any(words in line for line in self.said)


def depth_at_origin(runs):
    return [run.output.values[0, 0] for run in runs]


def test_each_of_many_parallel_runs_belongs_to_its_own_values(stage):
    stage.set(execution={"parallel_runs": 3})
    stage.direct({"1": "hang", "2": "hang", "3": "hang"})
    threading.Thread(target=lambda: (stage.call(3), stage.release())).start()
    values = [number / 8 for number in range(8)]
    assert depth_at_origin(Job(stage).run(*values)) == [1 + a for a in values]
    at_once = np.cumsum([1 if call["event"] == "start" else -1 for call in stage.calls(None)])
    assert at_once.max() == 3


def test_a_situation_with_a_model_of_its_own_is_known_by_that_model(stage):
    class WithPlan(Settling):
        def of(self, situation):
            other = Settling(self._adapter)
            other.inputs = lambda: {"plan": situation.steering_file.read_text()}
            return other

    plan = Situation(steering_file=stage.root / "plan.cas")
    for content, calls in [("dam", 2), ("dam", 2), ("weir", 3)]:
        plan.steering_file.write_text(content)
        job = Job(stage, lambda study: replace(study, solver=WithPlan(study.solver)))
        assert job.run(0.25)[0].folder != job.run(0.25, situation=plan)[0].folder
        assert len(stage.calls()) == calls


def test_a_run_is_made_once_whatever_its_situation_is_called(stage):
    stage.set(execution={"parallel_runs": 2})
    first = Job(stage).run(0.25, 0.25, situation=Situation("flood", prescribed_flowrate=5))
    again = Job(stage).run(0.25, situation=Situation("renamed", prescribed_flowrate=5.0))
    assert {run.folder for run in first + again} == {first[0].folder}
    assert len(stage.calls()) == 1


@pytest.mark.parametrize("change", [{"smoke": True}, {"situation": Situation(prescribed_flowrate=6)}])
def test_other_boundary_values_or_a_smoke_test_are_another_run(stage, change):
    Job(stage).run(0.25)
    assert Job(stage).runner.finished(*Job(stage).trials(0.25, **change)) is None


def test_a_changed_model_never_reuses_a_run_and_changing_it_back_does(stage):
    Job(stage).run(0.25)
    (stage.folder / "model/mesh").write_text("finer")
    Job(stage).run(0.25)
    (stage.folder / "model/mesh").unlink()
    Job(stage).run(0.25)
    assert len(stage.calls()) == 2


def test_a_model_that_changes_during_a_job_is_refused(stage):
    job = Job(stage)
    (stage.folder / "model/mesh").write_text("finer")
    with pytest.raises(InputError, match="changed while the job was running: mesh"):
        job.run(0.25)
    assert not stage.calls()


def test_a_run_on_a_copy_of_the_model_survives_a_change_that_is_undone(stage, monkeypatch):
    mesh = stage.folder / "model/mesh"
    start = LocalBackend.start
    monkeypatch.setattr(LocalBackend, "start", lambda *arguments: (mesh.write_text("finer"), start(*arguments)))
    with pytest.raises(InputError, match="changed while the job was running: mesh"):
        Job(stage, with_processors(1)).run(0.25)
    mesh.unlink()
    assert depth_at_origin(Job(stage).run(0.25)) == [1.25]
    assert len(stage.calls()) == 1


def test_a_run_that_lacks_a_point_is_made_again_and_still_serves_its_own(stage):
    Job(stage).run(0.25)
    (stage.folder / "survey.csv").write_text(SURVEY.replace("4,3,0", "4,5,0"))
    assert Job(stage).run(0.25)[0].output.values[3, 0] == 1.25 + 2.5 + 0.125 * 25
    (stage.folder / "survey.csv").write_text(SURVEY)
    assert Job(stage).run(0.25)[0].output.values[3, 0] == 1.25 + 1.5 + 0.125 * 9
    assert len(stage.calls()) == 2


@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: os.truncate(path, 9)])
def test_a_run_whose_files_are_gone_or_cut_is_made_again(stage, spoil):
    folder = Job(stage).run(0.25)[0].folder
    for path in folder.iterdir():
        spoil(path)
    job = Job(stage)
    assert depth_at_origin(job.run(0.25)) == [1.25]
    assert len(stage.calls()) == 2


FAILURES = ["exit 1", "SIGSEGV", "SIGKILL", "SIGTERM", "kill group", "0 bytes", "half"]


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failed_run_is_tried_once_more_and_then_recorded_and_not_repeated(stage, failure):
    stage.direct(dict.fromkeys("123", failure))
    twice, once = Job(stage).run(0.25, 0.5)
    assert (twice.ok, twice.result, once.ok) == (False, None, True)
    assert twice.reason
    assert twice.log.is_file()
    (again,) = Job(stage).run(0.25)
    assert (again.ok, again.reason, again.log) == (False, twice.reason, twice.log)
    assert len(stage.calls()) == 4


def test_a_solver_that_cannot_start_is_no_verdict_on_the_run(stage):
    stage.direct({"2": "not found"})
    with pytest.raises(NotInstalledError, match=r"telemac2d\.py: not found"):
        Job(stage).run(0.25, 0.5)
    assert depth_at_origin(Job(stage).run(0.25, 0.5)) == [1.25, 1.5]
    assert len(stage.calls()) == 3


def test_run_timeout_ends_a_run_which_a_later_job_tries_again_only_with_more_time(stage):
    stage.set(execution={"run_timeout": 2})
    stage.direct({"1": "hang", "2": "hang"})
    run, _ = Job(stage).run(0.25, 0.5)
    assert "run_timeout" in run.reason
    assert not [call for call in stage.calls() if is_alive(call["pid"])]
    for limit, ok in [(2, False), (1, False), (200, True)]:
        stage.set(execution={"run_timeout": limit})
        assert Job(stage).run(0.25)[0].ok is ok


def test_a_run_that_takes_far_longer_than_its_peers_is_ended_without_a_set_limit(stage, monkeypatch):
    monkeypatch.setattr(watchdog, "SHORTEST_LIMIT_SECONDS", 1)
    monkeypatch.setattr(watchdog, "SILENT_FACTOR", 2)
    stage.direct({"2": "hang", "3": "hang"})
    assert [run.reason[:5] for run in Job(stage).run(0.25, 0.5)] == ["", "hung:"]
    assert not [call for call in stage.calls() if is_alive(call["pid"])]


def test_the_runs_of_another_situation_are_no_peers(stage, monkeypatch):
    monkeypatch.setattr(watchdog, "SHORTEST_LIMIT_SECONDS", 0.1)
    monkeypatch.setattr(watchdog, "SILENT_FACTOR", 1)
    stage.direct({"2": "hang"})
    threading.Thread(target=lambda: (stage.call(2), threading.Timer(2, stage.release).start())).start()
    job = Job(stage)
    job.run(0.25)
    assert job.run(0.25, situation=Situation("flood", prescribed_flowrate=50))[0].ok


@pytest.mark.parametrize("keep", [0, 0.5])
def test_a_truncated_record_is_named_and_rebuilt_without_a_run(stage, keep):
    record = Job(stage).run(0.25, 0.5)[0].folder.parent / "record.json"
    record.write_bytes(record.read_bytes()[: int(keep * record.stat().st_size)])
    job = Job(stage)
    assert depth_at_origin(job.run(0.25, 0.5)) == [1.25, 1.5]
    assert job.has_said(f"{record} is damaged")
    assert len(stage.calls()) == 2


def test_a_failure_that_an_earlier_release_held_in_doubt_is_made_again(stage):
    stage.direct(dict.fromkeys("12", "exit 1"))
    record = Job(stage).run(0.25, 0.5)[0].folder.parent / "record.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"doubtful": True, "kills": 0}))
    assert Job(stage).run(0.25)[0].ok


def test_a_record_of_a_newer_format_is_refused_and_left_alone(stage):
    record = Job(stage).run(0.25)[0].folder.parent / "record.json"
    record.write_text(newer := json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match=r"format version 99.*Upgrade axqua"):
        Job(stage).run(0.25)
    assert record.read_text() == newer


def test_a_plan_is_kept_exactly_and_a_damaged_one_is_named(stage):
    def campaign(job):
        made = Campaign(job.study, stage.results, job, Settings(), smoke=False)
        made.resume(fresh=False)
        return made

    batches = [[[0.1 + 0.2, 1e-300]], [[1 / 3, 2.0]]]
    first = campaign(Job(stage))
    for batch in batches:
        first.run(np.array(batch))
    assert [batch.parameters.tolist() for batch in campaign(Job(stage)).batches] == batches
    first.plan_file.write_text('{"format_version": 1, "bat')
    job = Job(stage)
    assert campaign(job).batches == []
    assert job.has_said("is damaged")


def test_fresh_concerns_only_the_runs_asked_for(stage):
    Job(stage).run(0.25, 0.5)
    job = Job(stage, fresh=True)
    job.run(0.25)
    job.run(0.25)
    Job(stage).run(0.25, 0.5)
    assert [call["parameters"]["a"] for call in stage.calls()] == [0.25, 0.5, 0.25]


class Settling:
    """The command adapter, with the outcome of a steady solver: each start leaves a tenth of the change to come."""

    def __init__(self, adapter):
        self._adapter = adapter

    def __getattr__(self, name):
        return getattr(self._adapter, name)

    def of(self, situation):
        return self

    def prepare(self, folder, trial):
        own = [neighbour.folder for neighbour in trial.neighbours if not neighbour.offset.any()]
        (folder / "remaining").write_text(str(float((own[0] / "remaining").read_text()) / 10 if own else 0.01))
        return self._adapter.prepare(folder, trial)

    def collect(self, folder, trial, exit_code):
        if exit_code:
            raise RunFailedError("it stopped", simulated_seconds=7)
        self._adapter.collect(folder, trial, exit_code)
        return Outcome(100, remaining={"WATER DEPTH": float((folder / "remaining").read_text())}, notes=("a note",))


def settle(stage, tolerance):
    job = Job(stage, lambda study: replace(study, solver=Settling(study.solver)))
    (run,) = job.run(0.25, tolerance={"WATER DEPTH": tolerance})
    job.runner.dispatcher.rule_out_outage()
    return run


def test_a_run_is_continued_only_for_a_clearly_tighter_tolerance_that_it_misses(stage):
    stage.direct({"1": "SIGKILL"})
    first = settle(stage, 0.011)
    assert first.simulated_seconds == 107
    assert settle(stage, 0.009).outcome == first.outcome
    continued = settle(stage, 0.002)
    assert (continued.outcome.remaining, continued.simulated_seconds) == ({"WATER DEPTH": 0.001}, 207)
    assert settle(stage, 0.001).folder == continued.folder
    assert len(stage.calls()) == 3


def test_a_failed_continuation_leaves_the_run_as_it_was_and_is_not_repeated(stage):
    stage.direct({"2": "exit 1", "3": "exit 1"})
    first, second, third = (settle(stage, tolerance) for tolerance in (0.02, 0.002, 0.002))
    assert (second.ok, second.folder, third.folder, third.simulated_seconds) == (True, first.folder, first.folder, 114)
    assert (len(stage.calls(repeats=False)), len(stage.calls())) == (3, 4)  # one probe run rules out an outage


def test_a_continuation_that_fails_in_an_outage_is_made_by_the_next_job(stage):
    settle(stage, 0.02)
    stage.direct({"outage from": 2})
    with pytest.raises(SolverError, match="stopped working"):
        settle(stage, 0.002)
    stage.direct({})
    assert settle(stage, 0.002).outcome.remaining == {"WATER DEPTH": 0.001}


def with_processors(count):
    def change(study):
        study.solver.capabilities = Capabilities(processors=count)
        return study

    return change


def test_another_number_of_processors_is_recorded_per_run_with_one_warning(stage):
    first, second = Job(stage, with_processors(1)), Job(stage, with_processors(4))
    first.run(0.25, 0.5)
    assert [run.processors for run in second.run(0.25, 0.5, 0.75)] == [1, 1, 4]
    assert not first.has_said("processors")
    assert len([line for line in second.said if "millimetres" in line]) == 1


@pytest.mark.parametrize(("value", "outside", "ok"), [(np.nan, "", False), (np.inf, "", False), (np.nan, "out", True)])
def test_a_value_that_is_not_finite_inside_the_model_fails_the_run(stage, value, outside, ok):
    class Spoiling(Settling):
        def locate(self, points):
            return np.array(["", "", outside, ""])

        def sample(self, folder, trial):
            sample = self._adapter.sample(folder, trial)
            sample.values[2] = value
            return sample

    (run,) = Job(stage, lambda study: replace(with_processors(1)(study), solver=Spoiling(study.solver))).run(0.25)
    assert (run.ok, run.reason) == (ok, "" if ok else "WATER DEPTH is not finite at the point 3")
