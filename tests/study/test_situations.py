import numpy as np
import pytest

from axqua.case.loading import load_case
from axqua.core.errors import InputError
from axqua.core.situations import Hydrograph
from axqua.study.inspection import open_study
from axqua.study.outflow import Outflow
from axqua.study.predictions import swept
from tests.examples import changed, example
from tests.solvers.telemac.reach import Reach


def test_a_stated_discharge_must_be_that_of_the_model(tmp_path):
    case = example(tmp_path, "telemac", boundaries={"prescribed_flowrate": 12})
    assert open_study(load_case(case)).calibration[0].situation.discharge is None
    with pytest.raises(InputError, match="is 15 m3/s, but the model runs with 12 m3/s"):
        open_study(load_case(changed(case, boundaries={"prescribed_flowrate": 15})))


def test_a_parameter_of_the_other_solver_is_named_as_such(tmp_path):
    case = example(tmp_path, "telemac", calibration={"parameters": [{"name": "Cmu", "min": 0.06, "max": 0.12}]})
    with pytest.raises(InputError, match=r"Cmu is a parameter of OpenFOAM.*solver: openfoam"):
        open_study(load_case(case))


@pytest.mark.parametrize(("name", "built"), [("telemac", r"1 \(2 m3/s\) and 3 \(10 m3/s\)"), ("openfoam", r"1 \(")])
def test_inflows_must_name_those_of_the_model(request, tmp_path, name, built):
    request.getfixturevalue(name)
    case = example(tmp_path, name, calibration={"prediction": [{"name": "flood", "inflows": {1: 1, 2: 3}}]})
    with pytest.raises(InputError, match=f"`inflows` names 1 and 2, but the model's inflows are {built}"):
        open_study(load_case(case))


def opened(folder, *predictions, name="telemac", **blocks):
    case = changed(example(folder, name), calibration={"prediction": list(predictions)})
    (case / "rating.csv").write_text("Q [m3/s],WSE [m]\n5,100.5\n12,100.8\n24,101.1\n48,101.5\n")
    (case / "wave.csv").write_text("time [h],Q [m3/s]\n0,10\n1,30\n2,10\n")
    return open_study(load_case(changed(case, **blocks)))


CURVE = {"stage_discharge": "rating.csv"}


@pytest.mark.parametrize(
    "keys",
    [
        {"prescribed_flowrate": 24},
        {"prescribed_flowrate": 11},
        {"inflows": {1: 2, 3: 22}},
        {"hydrographs": {3: "wave.csv"}},
        {"hydrographs": {3: "wave.csv"}, "peak_flowrate": 12},
        {"discharge_error": 0.1},
    ],
)
def test_another_discharge_is_refused_while_the_built_level_would_stay(tmp_path, keys):
    ways = "100.750 m would stay.*`prescribed_elevation: <m>`.*stage_discharge.*`prescribed_elevation: built`"
    with pytest.raises(InputError, match=ways):
        opened(tmp_path, {"name": "n", **keys})


@pytest.mark.parametrize(
    ("keys", "boundaries", "level"),
    [
        ({"prescribed_flowrate": 12.2}, {}, None),
        ({"prescribed_flowrate": 24, "prescribed_elevation": "Built"}, CURVE, None),
        ({"prescribed_flowrate": 24}, {"outflow_condition": "constant"}, None),
        ({"prescribed_flowrate": 24}, CURVE, 101.1),
        ({"inflows": {1: 6, 3: 30}}, CURVE, 101.3),
    ],
)
def test_the_level_comes_from_a_named_curve_or_stays_where_the_case_says_so(tmp_path, keys, boundaries, level):
    (survey,) = opened(tmp_path, {"name": "n", **keys}, boundaries=boundaries).prediction
    assert survey.situation.prescribed_elevation == pytest.approx(level)


def test_a_sweep_needs_its_levels_like_any_situation(tmp_path):
    with pytest.raises(InputError, match=r"'Q 24'.*would stay"):
        swept(opened(tmp_path / "plain"), [12, 24])
    rated = swept(opened(tmp_path / "rated", boundaries=CURVE), [12, 24])
    assert [survey.situation.prescribed_elevation for survey in rated] == pytest.approx([100.8, 101.1])


def test_a_rigid_lid_predicts_another_discharge_only_where_the_level_stays(openfoam, tmp_path):
    with pytest.raises(InputError, match="rigid lid cannot rise"):
        opened(tmp_path / "moves", {"name": "n", "prescribed_flowrate": 99}, name="openfoam")
    stays = {"name": "n", "prescribed_flowrate": 99, "prescribed_elevation": "built"}
    assert opened(tmp_path / "stays", stays, name="openfoam").prediction[0].situation.discharge == 99


def test_the_level_follows_the_curve_at_both_ends_of_an_uncertain_discharge(tmp_path):
    study = opened(tmp_path, {"name": "n", "discharge_error": 0.1}, boundaries=CURVE)
    (survey,) = study.prediction
    ends = Outflow(study.case, survey.entry, study.solver, study.rating).ends(survey.situation)
    flows = 12 * np.exp([-0.196, 0.196])
    assert [12 * factor for _, factor in ends] == pytest.approx(flows, rel=1e-4)
    rises = np.interp(flows, [5, 12, 24], [-0.3, 0, 0.3])
    assert [end.prescribed_elevation for end, _ in ends] == pytest.approx(100.75 + rises, abs=1e-4)


@pytest.mark.parametrize(
    "keys", [{"prescribed_flowrate": 45, "discharge_error": 0.1}, {"hydrographs": {3: "wave.csv"}, "peak_flowrate": 60}]
)
def test_a_curve_must_reach_as_far_as_the_runs_do(tmp_path, keys):
    with pytest.raises(InputError, match="outside the rating curve"):
        opened(tmp_path, {"name": "n", **keys}, boundaries=CURVE)


def test_a_flood_states_its_peak_and_is_predicted_at_its_highest(tmp_path):
    flood = {"name": "n", "hydrographs": {3: "wave.csv"}, "inflows": {1: 5}}
    study = opened(tmp_path, flood, flood | {"name": "scaled", "peak_flowrate": 42}, boundaries=CURVE)
    assert [study.discharge(survey.situation) for survey in study.prediction] == pytest.approx([35, 42])
    situation = study.prediction[0].situation
    assert situation.hydrographs[3] == Hydrograph((0, 3600, 7200), (10, 30, 10))
    assert situation.outflow_curve[2] == (24, 101.1) and situation.prescribed_elevation is None
    assert set(study.prediction[0].points.statistic) == {"maximum"}


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"peak_flowrate": 30}, "the model is steady"),
        ({"hydrographs": {1: "wave.csv"}, "prescribed_flowrate": 30}, "with `peak_flowrate` alone"),
        ({"hydrographs": {2: "wave.csv"}}, "`hydrographs` names 2"),
        ({"hydrographs": {1: "wave.csv"}, "duration": 9000}, "covers 0 to 7200 s"),
        ({"start": "2021-07-14 22:00"}, r"no time zone. Write 2021-07-14T22:00\+00:00"),
        ({"hydrographs": "wave.csv"}, "needs the number of its inflow"),
        ({"start": "2021"}, "Write a date with its zone"),
        ({"prescribed_elevation": "101,5"}, "a level in m with a decimal point, or `built`"),
        ({"compare_with": "today"}, "`compare_with` is 'today'"),
    ],
)
def test_keys_that_contradict_each_other_or_the_model_are_refused(tmp_path, keys, expected):
    with pytest.raises(InputError, match=expected):
        opened(tmp_path, {"name": "n", **keys}, name="reach")


@pytest.mark.parametrize("keys", [{"prescribed_flowrate": 100}, {"inflows": {1: 2, 3: 98}}])
def test_a_steady_discharge_is_refused_for_a_model_that_runs_a_flood(tmp_path, keys):
    flood = Reach(tmp_path / "flood")
    (flood.model / "wave.txt").write_text("T Q(3)\ns m3/s\n0 10\n400 64\n800 18.6\n")
    flood.set({"LIQUID BOUNDARIES FILE": "wave.txt"})
    entry = {"name": "n", "steering_file": str(flood.cas), "prescribed_elevation": 102}
    with pytest.raises(InputError, match=r"peak_flowrate.*hydrographs"):
        opened(tmp_path / "steady", entry | keys)
    study = opened(tmp_path / "scaled", entry, entry | {"name": "scaled", "peak_flowrate": 100})
    assert [study.discharge(survey.situation) for survey in study.prediction] == pytest.approx([66, 100])


def test_a_steady_discharge_in_the_rain_is_predicted_at_its_end_unless_the_case_asks_for_the_maximum(tmp_path):
    rainy = Reach(tmp_path / "rainy")
    rainy.set({"RAIN OR EVAPORATION": "YES", "RAIN OR EVAPORATION IN MM PER DAY": 100})
    entry = {"name": "n", "steering_file": str(rainy.cas), "prescribed_flowrate": 12}
    study = opened(tmp_path / "case", entry, entry | {"name": "peak", "statistic": "maximum"})
    assert [survey.points.statistic[0] for survey in study.prediction] == ["end", "maximum"]


def test_a_dated_hydrograph_counts_from_the_start_and_an_earlier_flood_for_nothing(tmp_path):
    dated = tmp_path / "q.csv"
    dated.write_text(
        "Datum;Abfluss [m³/s]\n01.06.2013 06:00;40\n01.06.2013 02:00;20,5\n"
        "31.05.2013 22:00;10,5\n30.05.2013 22:00;300\n"
    )
    flood = {"name": "n", "hydrographs": {1: {"file": str(dated), "timezone": "Europe/Berlin"}}}
    study = opened(tmp_path / "dated", flood | {"start": "2013-05-31T22:00Z"}, name="reach")
    assert study.prediction[0].situation.hydrographs == {1: Hydrograph((0, 7200, 21600), (15.5, 20.5, 40))}
    for name, keys in (("undated", {}), ("later", {"start": "2021-07-14T22:00Z"})):
        with pytest.raises(InputError, match=r"`start: 2013-05-30T20:00:00\+00:00`"):
            opened(tmp_path / name, flood | keys, name="reach")
    with pytest.raises(InputError, match="timezone"):
        opened(
            tmp_path / "zoneless", flood | {"hydrographs": {1: str(dated)}, "start": "2013-05-31T22:00Z"}, name="reach"
        )


GAUGE = {"values": "gauge.csv", "at": [20, 10]}
MARKS = {"values": "marks.csv"}
WAVE = {3: "wave.csv"}


def surveyed(reach, sources=(GAUGE,), files=None, **settings):
    own = {
        "gauge.csv": "time [s],water_level\n40,101.3\n80,101.4\n120,101.35\n",
        "marks.csv": "x,y,water_level\n40,10,101.3\n80,10,101.2\n120,8,101.1\n",
        "wave.csv": "time [s],Q [m3/s]\n0,10\n60,22\n160,12\n",
    }
    for name, text in (own | (files or {})).items():
        (reach.folder / name).write_text(text)
    reach.case["ground_truth"] = {"sources": list(sources)}
    bed = {"name": "bed", "zones": [1, 2, 3], "min": 0.02, "max": 0.5}
    reach.case["calibration"] = {"calibration_quantities": ["FREE SURFACE"], "parameters": [bed], **settings}
    return open_study(load_case(reach.write_case()))


def with_series(reach, text):
    (reach.model / "series.qsl").write_text(text)
    reach.set({"LIQUID BOUNDARIES FILE": "series.qsl"})
    return reach


def test_the_base_situation_states_its_level_and_its_duration_as_any_other(tmp_path):
    (base,) = surveyed(Reach(tmp_path), hydrographs=WAVE, prescribed_elevation=100.9, duration=100).calibration
    assert (base.situation.prescribed_elevation, base.situation.duration) == (100.9, 100)
    assert base.targets.outside.tolist() == ["", "", "after the run"]


def test_another_flood_of_the_same_peak_does_not_get_the_levels_of_the_built_one(tmp_path):
    reach = with_series(Reach(tmp_path), "T Q(3) SL(2)\ns m3/s m\n0 10 100.75\n400 22 101\n800 12 100.8\n")
    with pytest.raises(InputError, match="levels at the outflow would stay those of the built one"):
        surveyed(reach, hydrographs=WAVE)
    assert surveyed(reach, hydrographs=WAVE, prescribed_elevation="built").calibration


def test_a_gauge_may_record_the_ramp_of_a_steady_model(tmp_path):
    reach = with_series(Reach(tmp_path), "T Q(3)\ns m3/s\n0 10\n60 22\n800 22\n")
    assert surveyed(reach).calibration[0].points.time.tolist() == [40, 80, 120]
    assert np.isnan(surveyed(reach, [MARKS]).calibration[0].points.time).all()
    with pytest.raises(InputError, match=r"marks\.csv: FREE SURFACE has no time"):
        surveyed(reach, [GAUGE, MARKS])


@pytest.mark.parametrize("role", ["discharges", "validation"])
@pytest.mark.parametrize(
    ("keywords", "text", "expected"),
    [
        ({"FRICTION DATA": None, "FRICTION DATA FILE": None}, "", "has no zone1"),
        ({"FRICTION DATA FILE": "other.txt"}, "FROM 1 TO 3 STRI 30 NULL\nEND\n", "the law of Strickler"),
    ],
)
def test_a_survey_is_refused_on_a_model_with_other_zones(tmp_path, role, keywords, text, expected):
    other = Reach(tmp_path / "other")
    (other.model / "other.txt").write_text(text)
    other.set(keywords)
    situation = {"name": "n", "steering_file": str(other.cas), "sources": [MARKS]}
    with pytest.raises(InputError, match=expected):
        surveyed(Reach(tmp_path / "own"), [MARKS], **{role: [situation]})


def test_a_survey_is_refused_where_its_zones_lie_elsewhere(tmp_path):
    other = Reach(tmp_path / "other")
    other.rewrite("geometry.slf", {"FRIC_ID": 1 + np.arange(len(other.solver().model.nodes)) % 3}, ["FRIC_ID"])
    situation = {"name": "n", "steering_file": str(other.cas), "sources": [MARKS]}
    with pytest.raises(InputError, match="other nodes in zone1"):
        surveyed(Reach(tmp_path / "own"), [MARKS], validation=[situation])


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("0,10\n10,11\n" + "".join(f"{time},\n" for time in range(20, 110, 10)) + "110,12\n120,12\n", "10 to 110 s"),
        ("0,0\n160,0\n", "all its discharges are 0"),
        ("30,10\n160,12\n", "covers 30 to 160 s"),
    ],
    ids=["gap", "no flow", "late"],
)
def test_a_bad_hydrograph_is_the_only_problem_that_is_named(tmp_path, rows, expected):
    files = {"wave.csv": f"time [s],Q [m3/s]\n{rows}"}
    with pytest.raises(InputError, match=expected) as refusal:
        surveyed(Reach(tmp_path), files=files, hydrographs=WAVE, prescribed_elevation="built")
    assert len(refusal.value.problems) == 1


def test_a_design_flood_is_not_blamed_for_lacking_the_hydrograph_that_was_refused(tmp_path):
    case = example(tmp_path, "event")
    with (case / "2021/inflow.csv").open("a") as file:
        file.write("2021-07-15T03:00+02:00,-8\n")
    with pytest.raises(InputError, match="the discharge is -8") as refusal:
        open_study(load_case(case))
    assert len(refusal.value.problems) == 1


def test_a_dry_tributary_and_a_short_gap_are_accepted(tmp_path):
    rows = "".join(f"{time},{'' if 50 < time < 55 else 10}\n" for time in range(161))
    files = {"wave.csv": f"time [s],Q [m3/s]\n{rows}", "dry.csv": "time [s],Q [m3/s]\n0,0\n160,0\n"}
    study = surveyed(Reach(tmp_path), files=files, hydrographs=WAVE | {1: "dry.csv"}, prescribed_elevation="built")
    assert study.discharge(study.calibration[0].situation) == 10


def with_wave(folder, times, flows=None):
    """The peak as it is read. Without `flows`, a noisy wave rises from 10 to 30 m3/s at 80 s."""
    noise = 0.2 * (-1) ** np.arange(len(times))
    flows = flows or 10 + 20 * np.exp(-(((np.array(times) - 80) / 30) ** 2)) + noise
    rows = "".join(f"{time},{flow}\n" for time, flow in zip(times, flows, strict=True))
    files = {"wave.csv": f"time [s],Q [m3/s]\n{rows}"}
    study = surveyed(Reach(folder), files=files, hydrographs=WAVE, prescribed_elevation="built")
    (wave,) = study.calibration[0].situation.hydrographs.values()
    return max(wave.flows)


@pytest.mark.parametrize(("last", "first"), [(60, 100), (70, 130), (20, 90)])
def test_a_record_that_breaks_off_at_its_top_is_refused_until_a_row_fills_the_gap(tmp_path, last, first):
    before, after = range(0, last + 1, 2), range(first, 161, 2)
    with pytest.raises(InputError, match=f"no discharge from {last} to {first} s"):
        with_wave(tmp_path / "broken", [*before, *after])
    assert with_wave(tmp_path / "filled", [*before, (last + first) / 2, *after]) > 20


@pytest.mark.parametrize(
    ("times", "flows"),
    [
        ([0, 20, 140, 160], [10, 30, 30, 10]),
        ([*range(0, 41, 2), 160], [*range(10, 31), 30]),
        ([*range(0, 111, 2), *range(140, 161, 2)], None),
    ],
    ids=["typed plateau", "held to the end", "thinned recession"],
)
def test_rows_that_are_merely_far_apart_are_no_gap(tmp_path, times, flows):
    assert with_wave(tmp_path, times, flows) == pytest.approx(30, abs=0.3)


def test_a_case_without_depths_is_told_the_line_that_fits_its_levels(tmp_path):
    surveyed(reach := Reach(tmp_path), [MARKS])
    del reach.case["calibration"]["calibration_quantities"]
    with pytest.raises(InputError, match=r"`calibration_quantities: \[FREE SURFACE\]`"):
        open_study(load_case(reach.write_case()))


def test_the_reference_of_arrival_times_is_found_with_leading_zeros(tmp_path):
    files = {"arrivals.csv": "id,x,y,arrival_time\n01,20,10,5\n10,90,10,30\n"}
    sources, flood = [{"values": "arrivals.csv", "relative_to": 1}], {"hydrographs": WAVE, "prescribed_elevation": 101}
    study = surveyed(Reach(tmp_path), sources, files, calibration_quantities=["ARRIVAL TIME"], **flood)
    assert study.calibration[0].targets.value.tolist() == [25]


def test_a_solver_without_time_refuses_a_flood(openfoam, tmp_path):
    with pytest.raises(InputError, match="only run to a steady state, so remove `hydrographs`"):
        opened(tmp_path, {"name": "n", "hydrographs": {1: "wave.csv"}}, name="openfoam")


def test_a_planned_state_inherits_all_but_the_level_of_another_discharge(tmp_path):
    present = {"name": "HQ", "inflows": {1: 4, 3: 20}, "prescribed_elevation": 101.0, "duration": 600}
    planned = {"name": "dike", "compare_with": "hq"}
    larger = {"name": "larger", "compare_with": "dike", "prescribed_flowrate": 48}
    today, dike, more = opened(tmp_path, present, planned, larger, boundaries=CURVE).prediction
    assert dike.situation.forcing() == today.situation.forcing() and dike.present.name == "HQ"
    assert more.situation.forcing() == {"prescribed_flowrate": 48, "prescribed_elevation": 101.5, "duration": 600}


def test_predictions_cannot_be_compared_in_a_circle(tmp_path):
    with pytest.raises(InputError, match="`compare_with` is 'a'"):
        opened(tmp_path, {"name": "a", "compare_with": "b"}, {"name": "b", "compare_with": "a"}, name="reach")
