from dataclasses import replace

import pytest
from scipy.spatial import Delaunay

from axqua.case.loading import load_case
from axqua.report import figures
from axqua.report.prediction import draw_change_maps
from axqua.report.publish_follow_ups import publish_prediction
from axqua.results.calibrated import read_calibration
from axqua.results.prediction import prediction
from axqua.runs.band_runs import BandRunner
from axqua.runs.runner import Runner
from axqua.solvers.solver import Outcome
from axqua.study.inspection import open_study
from axqua.study.predictions import states
from axqua.workflows.calibrate import calibrate
from tests.examples import Quiet, example, work


@pytest.fixture(scope="module")
def planned(tmp_path_factory):
    """The study, its calibration, and a state without works with the runs of both itself and the present one."""
    predictions = [
        {"name": "Today", "prescribed_flowrate": 60},
        {"name": "Plan", "compare_with": "Today", "prescribed_flowrate": 70},
    ]
    settings = {"prediction": predictions, "max_runs": 5, "init_runs": 4}
    folder = example(tmp_path_factory.mktemp("planned"), "reach", calibration=settings)
    work(calibrate, folder)
    study = open_study(load_case(folder))
    calibrated, survey = read_calibration(study, study.case.results), study.prediction[1]
    runner = Runner(study, study.case.results, Quiet(), False)
    return study, calibrated, survey, BandRunner(study, runner, states(survey), calibrated.result.best, False).at_best()


def test_nothing_stays_of_an_earlier_prediction_but_what_the_user_has_edited(planned, tmp_path, monkeypatch):
    study, found = planned[0], prediction(*planned)
    trial = found.run.trial
    with_works = replace(found.run, trial=replace(trial, situation=replace(trial.situation, roughness_factor=1.2)))
    monkeypatch.setattr(study.solver, "capabilities", replace(study.solver.capabilities, alters_model=True))
    monkeypatch.setattr(study.solver, "of", lambda situation: study.solver)
    monkeypatch.setattr(study.solver, "deliver", lambda folder, trial: (folder / "model.cas").write_text("dike"))
    folder = tmp_path / "prediction"

    publish_prediction(study, tmp_path, replace(found, run=with_works))
    assert (folder / "model-plan/model.cas").read_text() == "dike" and (folder / "map-plan.tif").is_file()
    publish_prediction(study, tmp_path, replace(found, map=None))
    assert not [path for kind in ("model", "map", "outline") for path in folder.glob(f"*{kind}*")]

    publish_prediction(study, tmp_path, replace(found, run=with_works, map=None))
    (folder / "model-plan/model.cas").write_text("mine")
    publish_prediction(study, tmp_path, replace(found, map=None))
    (kept,) = folder.glob("*/model.cas")
    assert (kept.parent.name, kept.read_text()) == ("model-plan-earlier-1", "mine")


def test_a_change_has_the_notes_of_both_runs_that_it_comes_from(planned):
    *given, made = planned

    def with_note(runs, note):
        reported = replace(runs.centre, outcome=Outcome(notes=(note,)))
        return replace(runs, at_best=reported, spread=[runs.centre] * 2, widths=[1.96])

    found = prediction(*given, [with_note(made[0], "It wavers."), with_note(made[1], "It had not settled.")])
    assert {"It wavers.", "In Today: It had not settled."} <= set(found.result.notes)


@pytest.mark.parametrize("scour", [0, 0.1])
def test_the_change_in_depth_has_a_map_only_if_the_beds_end_up_apart(planned, tmp_path, monkeypatch, scour):
    found = prediction(*planned)
    table = found.table.assign(water_depth_change=found.table["free_surface_change"] + scour)
    triangles = Delaunay(table[["x", "y"]]).simplices
    titles = []
    monkeypatch.setattr(
        figures, "_add_legend", lambda figure: titles.extend(one.get_title("left") for one in figure.axes)
    )
    draw_change_maps(tmp_path / "change.png", replace(found, table=table, triangles=triangles), [])
    assert "Change in water level (m)" in titles
    assert ("Change in water depth (m)" in titles) == bool(scour)
