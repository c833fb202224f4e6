"""A whole case: its sources, its situations and their checks."""

import numpy as np
import pytest
from pytest import approx

from axqua.core.quantities import DEPTH, LEVEL, SPEED, TKE
from tests.measurements.site import table

SURVEY = "ID,x,y,depth,speed,wse\n=A1,100,0,0.4,0.5,101\n007,200,0,0.6,,102\n"
MOCK = {"solver": "mock"}
SOURCES = [{"positions": "survey.csv"}]
CURVE = {"outflow_condition": "stage_discharge", "stage_discharge": "rating.csv"}


@pytest.fixture(autouse=True)
def survey(site):
    site.text(SURVEY)
    site.text("Q,WSE\n10,100\n50,102\n", "rating.csv")


def _validation(**entry):
    return {"validation": [{"name": "May", "sources": SOURCES, **entry}]}


def test_measurements_and_sources_add_up_and_no_input_is_written(site):
    truth = {"measurements": "survey.csv", "sources": [{"category": "morphodynamics", "positions": "more.gpkg"}]}
    site.layer([300], [0], "more.gpkg", depth=[0.8])
    site.case(truth)
    before = {path: path.read_bytes() for path in site.folder.iterdir()}
    assert site.values(truth) == [0.4, 0.6, 0.8]
    assert set(site.folder.iterdir()) == before.keys()
    site.shown(truth)
    assert all(path.read_bytes() == content for path, content in before.items())


def test_each_target_knows_its_entry_in_the_case_file(site):
    sources = [{"values": "survey.csv", "where": {"depth": depth}} for depth in (0.6, 0.4)]
    sources[1]["name"] = "Bridge"
    study = site.study({"measurements": "survey.csv", "sources": sources}, calibration=_validation())
    assert study.calibration[0].targets.source.tolist() == ["survey.csv", "survey.csv", "survey.csv (2)", "Bridge"]
    assert set(study.validation[0].targets.source) == {"survey.csv"}


def test_the_first_design_must_fit_into_the_runs_that_its_parameters_allow(site):
    zones = [{"name": f"zone{number}", "min": 0.01, "max": 0.5} for number in range(100)]
    assert "init_runs" in site.refusal(calibration={"init_runs": 60, "parameters": zones[:3]})
    assert len(site.study(calibration={"init_runs": 101, "parameters": zones}).parameters) == 100


def test_a_survey_that_is_named_twice_gets_a_warning(site):
    assert "They count twice" in site.study({"measurements": "survey.csv", "sources": SOURCES}).warnings[0]


def test_extraction_quantities_are_sampled_but_not_used(site):
    survey = site.study(calibration={"extraction_quantities": [SPEED]}).calibration[0]
    assert table(survey)[["quantity", "used"]].to_numpy().tolist() == [[DEPTH, True], [DEPTH, True], [SPEED, False]]
    assert survey.targets.pick(np.array([[1, 2], [3, 4]])).tolist() == [1, 3, 2]


def test_a_validation_compares_the_flow_that_it_measures_unless_the_solver_is_a_command(site):
    calibration = _validation(prescribed_flowrate=40)
    study = site.study(calibration=calibration, **MOCK)
    assert set(study.validation[0].quantities) == {DEPTH, LEVEL, SPEED}
    assert study.validation[0].targets.used.all()
    assert not study.warnings
    assert site.study(calibration=calibration).validation[0].quantities == (DEPTH,)


def test_a_validation_at_a_calibrated_discharge_gets_a_warning(site):
    assert "only tests interpolation" in site.study(calibration=_validation(), **MOCK).warnings[0]
    more = {"discharges": [{"name": "high", "prescribed_flowrate": 40, "sources": SOURCES}]}
    assert "(40 m3/s)" in site.study(calibration=more | _validation(inflows={1: 40}), **MOCK).warnings[0]


def test_a_situation_takes_its_level_from_the_rating_curve_unless_it_has_one(site):
    situations = [
        {"name": "a", "prescribed_flowrate": 20},
        {"name": "b", "inflows": {1: 90}, "prescribed_elevation": 7},
    ]
    study = site.study(calibration={"prediction": situations}, boundaries=CURVE, **MOCK)
    assert [survey.situation.prescribed_elevation for survey in (*study.calibration, *study.prediction)] == [
        None,
        100.5,
        7,
    ]
    assert study.rating(30) == approx(101)


@pytest.mark.parametrize(
    ("entry", "boundaries", "expected"),
    [
        ({"prescribed_flowrate": 60}, CURVE, "situation 'May': A discharge of 60 m3/s is outside the rating curve"),
        ({"prescribed_flowrate": 20}, {"outflow_condition": "stage_discharge"}, "needs a level at the outflow"),
        ({"inflows": {2: 20}}, {}, "`inflows` names 2, but the model's inflows are 1 ("),
        ({"inflows": {1: 0}}, {}, "all `inflows` are 0"),
    ],
)
def test_boundary_values_that_do_not_fit_are_refused(site, entry, boundaries, expected):
    assert expected in site.refusal(calibration=_validation(**entry), boundaries=boundaries, **MOCK)


def test_a_prediction_has_its_own_points_or_those_of_the_calibration(site):
    situations = [{"name": "a"}, {"name": "b", "points": site.text("x,y\n5,0\n6,1\n7,2\n", "gauges.csv")}]
    default, own = site.study(calibration={"prediction": situations}, **MOCK).prediction
    assert (default.points.x.tolist(), default.quantities, len(default.targets)) == (
        [100, 200],
        (LEVEL, DEPTH, SPEED),
        0,
    )
    assert (own.points.ids.tolist(), own.points.x.tolist()) == (["1", "2", "3"], [5, 6, 7])
    site.text("x,y\n0,500\n", "gauges.csv")
    assert "exchanged" in site.refusal(calibration={"prediction": situations}, **MOCK)


def test_a_quantity_that_nothing_measures_is_refused(site):
    assert f"nothing measures {TKE}. The sources have {DEPTH}" in site.refusal(quantities=(DEPTH, TKE))
    assert "has no measurements" in site.refusal({})
    assert site.refusal({"targets": {}}).endswith("does not exist. `axqua targets` writes it.")


def test_a_case_without_parameters_passes_with_a_warning(site):
    assert "no parameters yet" in site.study(calibration={"parameters": []}).warnings[0]


def test_a_prediction_s_crests_have_their_unit_and_a_point_without_a_position_is_named(site):
    points = site.text("id,x,y,crest_cm\nA,100,0,10250\nB,,,10300\nC,200,0,\n", "assets.csv")
    calibration = {"prediction": [{"name": "Now", "points": points}]}
    study = site.study(calibration=calibration, **MOCK)
    assert study.prediction[0].crests == approx([102.5, np.nan], nan_ok=True)
    assert "assets.csv, row 3: left out, since the position is missing" in study.warnings[0]
    site.text("id,x,y,crest [yd]\nA,100,0,112\n", "assets.csv")
    assert "'yd' is not understood as the unit of crest" in site.refusal(calibration=calibration, **MOCK)
