"""Whole jobs through `solver: command`, on a model that is linear in its two parameters."""

import json
import shutil
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.stats import multivariate_normal
from typer.testing import CliRunner

from axqua.case.loading import load_case
from axqua.cli.main import app
from axqua.core.errors import InputError, SolverError
from axqua.core.resources import EXAMPLES
from axqua.study.inspection import open_study
from axqua.workflows.calibrate import calibrate
from axqua.workflows.job import Options
from axqua.workflows.validate import validate
from tests.examples import Quiet

MODEL = """
import json, sys
request = json.load(open("request.json"))
a, b, flow = *request["parameters"].values(), request["situation"]["prescribed_flowrate"] or 10
if flow > 100:
    sys.exit("the banks have burst")
with open("response.csv", "w") as file:
    print("id", *request["quantities"], sep=",", file=file)
    for point in request["points"]:
        depth = (a + b * point["x"] / 100) * flow / 10 if point["y"] < 5 else 0.0
        values = {"WATER DEPTH": depth, "SCALAR VELOCITY": depth / 2}
        cells = [values[name] if point["x"] >= 0 else "" for name in request["quantities"]]
        print(point["id"], *cells, sep=",", file=file)
"""
QUIET = Quiet()
X = np.linspace(0, 100, 12)
MATRIX = np.column_stack([np.ones(12), X / 100])
DEPTHS = (MATRIX @ [1.0, 0.5] + 0.02 * np.tile([1, -1, -1, 1], 3)).round(4)  # errors that move neither parameter
RESULTS = "axqua-case/calibration-validation"


def write_case(folder, *situations, **settings):
    parameters = [{"name": name, "min": -1, "max": 3, "prior": "normal", "mean": 1, "sd": 0.3} for name in "ab"]
    calibration = {"extraction_quantities": ["SCALAR VELOCITY"], "measurement_error": 0, "error_model": "independent"}
    validation = [{"sources": [{"positions": "high.csv"}], **situation} for situation in situations]
    case = {
        "solver": "command",
        "command": {"run": [sys.executable, "-S", "model.py"], "folder": "model"},
        "boundaries": {"prescribed_flowrate": 10},
        "ground_truth": {"measurements": "low.csv"},
        "calibration": calibration | {"parameters": parameters, "validation": validation} | settings,
    }
    (folder / "case.yml").write_text(yaml.safe_dump(case))
    return open_study(load_case(folder))


HIGH = {"name": "High <water>", "prescribed_flowrate": 20}


@pytest.fixture(scope="module")
def calibrated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("linear")
    (folder / "model").mkdir()
    (folder / "model/model.py").write_text(MODEL)
    pd.DataFrame({"x": X, "y": 0, "depth": DEPTHS}).to_csv(folder / "low.csv", index=False)
    rows = "A,0,0,2.01,1.0", "B,50,0,2.48,", "C,100,0,3.0,1.5", "dry,50,9,0.03,0.01", "far,-5,0,1.0,0.5"
    (folder / "high.csv").write_text("\n".join(["ID,x,y,depth,speed", *rows]))
    calibrate(write_case(folder, HIGH), Options(), QUIET)
    return folder


@pytest.fixture
def folder(calibrated, tmp_path):
    return shutil.copytree(calibrated, tmp_path / "copy")


def read(folder, name):
    return json.loads((folder / RESULTS / name).read_bytes(), parse_constant=pytest.fail)


def page(folder):
    return (folder / RESULTS / "calibration/report.html").read_text(encoding="utf-8")


def validation_checks(folder):
    checks = read(folder, "calibration/summary.json")["checks"]
    return [(check["name"], check["verdict"]) for check in checks if check["topic"] == "validation"]


def test_the_summary_of_a_linear_gaussian_problem_agrees_with_closed_forms(calibrated):
    summary, information = read(calibrated, "calibration/summary.json"), MATRIX.T @ MATRIX / 0.02**2
    estimate = pd.DataFrame(summary["least_squares"]["parameters"]).T
    sd = np.sqrt(np.diag(np.linalg.inv(information)))
    assert estimate["estimate"].tolist() == pytest.approx(np.linalg.lstsq(MATRIX, DEPTHS)[0], abs=0.05 * sd.min())
    assert estimate["sd"].tolist() == pytest.approx(sd, rel=0.02)
    variance = (MATRIX**2).sum(axis=0)
    total = summary["sensitivity"]["sobol"]["WATER DEPTH"]["total"]
    assert list(total.values()) == pytest.approx(variance / variance.sum(), abs=0.03)
    covariance = np.linalg.inv(information + np.eye(2) / 0.09)
    mean = covariance @ (MATRIX.T @ DEPTHS / 0.02**2 + 1 / 0.09)
    assert [entry["best"] for entry in summary["parameters"].values()] == pytest.approx(mean, abs=0.1 * sd.min())
    evidence = multivariate_normal(MATRIX.sum(axis=1), 0.09 * MATRIX @ MATRIX.T + 0.02**2 * np.eye(12)).logpdf(DEPTHS)
    entropy = (
        (np.trace(covariance) + ((mean - 1) ** 2).sum()) / 0.09 - 2 - np.log(np.linalg.det(covariance / 0.09))
    ) / 2
    last = summary["history"][-1]
    assert (last["log_evidence"], last["relative_entropy"]) == pytest.approx((evidence, entropy), abs=0.4)


@pytest.mark.parametrize(("own", "accepted"), [(0.1, False), (0.5, True)])
def test_a_source_is_judged_by_its_own_tolerance(folder, own, accepted):
    pd.DataFrame({"x": X, "y": 0, "depth": 2 * DEPTHS}).to_csv(folder / "good.csv", index=False)
    (folder / "mark.csv").write_text("x,y,depth\n20,1,2.5\n")
    tolerances = {"good.csv": 0.1, "mark.csv": own}
    sources = [{"positions": name, "acceptance": {"WATER DEPTH": size}} for name, size in tolerances.items()]
    validate(write_case(folder, HIGH | {"sources": sources}), Options(), QUIET)
    document = read(folder, "validation/validation-high-water.json")
    by_source = {name: fits["WATER DEPTH"]["accepted"] for name, fits in document["fit_by_source"].items()}
    assert (document["accepted"], by_source) == (accepted, {"good.csv": True, "mark.csv": accepted})
    assert f"It {'passes' if accepted else 'fails'} the validation" in page(folder)


@pytest.mark.parametrize("acceptance", [{}, {"WATER DEPTH": 0.1}])
def test_a_validation_with_most_of_its_points_outside_is_untested(folder, acceptance):
    x = np.r_[-np.arange(1, 26), 0, 100]
    pd.DataFrame({"x": x, "y": 0, "depth": 2 + x / 100}).to_csv(folder / "high.csv", index=False)
    sources = [{"positions": "high.csv", "acceptance": acceptance}]
    validate(write_case(folder, HIGH | {"sources": sources}), Options(), QUIET)
    document = read(folder, "validation/validation-high-water.json")
    assert {check["verdict"] for check in document["checks"]} == {"untested"} and document["accepted"] is None
    sheet = page(folder).partition("</section>")[0]
    assert "some were left out: 25 outside the model" in sheet and ">met<" not in sheet
    assert "is untested: only 2 of its 27 points could be compared" in sheet and "It passes" not in sheet


def test_a_validation_compares_the_best_values_with_the_other_survey(folder):
    assert validation_checks(folder) == [("independent_data", "untested")]
    result = validate(write_case(folder, HIGH), Options(), QUIET)

    table = pd.read_csv(folder / RESULTS / "validation/validation-high-water.csv", dtype=str, keep_default_na=False)
    parts = [
        f"{q}_{part}"
        for q in ("scalar_velocity", "water_depth")
        for part in ["measured", "error", "modelled", "difference"]
    ]
    assert list(table) == ["id", "x", "y", "inside_model", *parts, "dry_in_model"]
    assert table["inside_model"].tolist() == ["True"] * 4 + ["False"]
    assert table["dry_in_model"].tolist() == ["False"] * 3 + ["True", "False"]
    assert table.loc[4, ["water_depth_measured", "water_depth_modelled", "water_depth_difference"]].tolist() == [
        "1",
        "",
        "",
    ]
    document = read(folder, "validation/validation-high-water.json")
    a, b = (entry["best"] for entry in read(folder, "calibration/summary.json")["parameters"].values())
    difference = np.array([2 * a - 2.01, 2 * a + b - 2.48, 2 * (a + b) - 3.0, -0.03])
    assert table["water_depth_difference"][:4].astype(float).tolist() == pytest.approx(difference)
    assert [document[key] for key in ("n_points", "n_outside", "n_dry", "flux_imbalance")] == [5, 1, 1, None]
    assert document["summary"]["WATER DEPTH"]["bias"] == pytest.approx(difference.mean())
    assert [document["summary"][name]["n"] for name in ("SCALAR VELOCITY", "WATER DEPTH")] == [3, 4]
    assert (document["run"]["parameters"], document["run"]["flowrate"]) == ({"a": a, "b": b}, 20)
    assert "interpolation" not in "\n".join(result.lines)
    assert validation_checks(folder) == [("independent_data", "pass")] * 2
    assert "<h3>High &lt;water&gt;</h3>" in page(folder)
    assert sorted(path.suffix for path in (folder / RESULTS / "validation").glob("v*")) == [
        ".csv",
        ".gpkg",
        ".json",
        ".png",
    ]


def test_a_validation_stays_in_the_report_only_while_the_calibration_is_the_same(folder):
    validate(write_case(folder, HIGH), Options(), QUIET)
    calibrate(write_case(folder, HIGH), Options(), QUIET)
    assert validation_checks(folder) == [("independent_data", "pass")] * 2
    result = calibrate(write_case(folder, HIGH, measurement_error=0.05), Options(), QUIET)
    assert validation_checks(folder) == [("independent_data", "untested")]
    assert "made for an earlier calibration: High &lt;water&gt;" in page(folder)
    assert "<h3>High" not in page(folder)
    assert "Made for an earlier calibration: the validation of High <water>. Submit it again." in result.lines
    assert not list((folder / RESULTS).glob("*calibration-*"))


def test_a_failed_situation_fails_the_job_after_the_others_are_written(folder):
    study = write_case(
        folder, {"name": "Flood", "prescribed_flowrate": 500}, {"name": "Same", "prescribed_flowrate": 10}
    )
    with pytest.raises(SolverError, match=r"Flood failed.*banks have burst"):
        validate(study, Options(), QUIET)
    assert "only tests interpolation" in " ".join(read(folder, "validation/validation-same.json")["notes"])
    assert validation_checks(folder) == [("independent_data", "warn")] * 2 + [("same_discharge", "warn")]
    assert [entry["name"] for entry in validate(study, Options(situation="SAME"), QUIET).data["validations"]] == [
        "Same"
    ]


def test_what_cannot_be_validated_is_refused_before_a_run(folder):
    with pytest.raises(InputError, match=r"situation=low.*'High <water>'"):
        validate(write_case(folder, HIGH), Options(situation="low"), QUIET)
    with pytest.raises(InputError, match="has no situation"):
        validate(write_case(folder), Options(), QUIET)
    (folder / "model/model.py").write_text(MODEL + "# edited")
    with pytest.raises(InputError, match=r"model has changed.*model\.py"):
        validate(write_case(folder, HIGH), Options(), QUIET)
    assert not (folder / RESULTS / "validation").exists()


def test_bands_add_their_columns_and_the_share_inside(folder):
    validate(write_case(folder, HIGH), Options(bands=True), QUIET)
    table = pd.read_csv(folder / RESULTS / "validation/validation-high-water.csv")
    assert table.loc[4, ["water_depth_low95", "water_depth_high95"]].isna().all()
    inside = table["water_depth_measured"].between(table["water_depth_low95"], table["water_depth_high95"])
    assert (
        read(folder, "validation/validation-high-water.json")["summary"]["WATER DEPTH"]["within_band"]
        == inside[:4].mean()
    )
    assert "within band" in page(folder)


def test_a_smoke_validation_leaves_the_real_results_alone(folder):
    before = page(folder), read(folder, "calibration/summary.json")
    result = validate(write_case(folder, HIGH), Options(smoke=True), QUIET)
    assert "smoke test" in "\n".join(result.lines)
    assert (page(folder), read(folder, "calibration/summary.json")) == before
    assert not (folder / RESULTS / "validation").exists()


def example(name, tmp_path):
    return shutil.copytree(EXAMPLES / name, tmp_path / name, ignore=shutil.ignore_patterns("axqua-case"))


def test_a_run_that_has_not_settled_gets_the_advice_to_raise_its_duration(tmp_path, monkeypatch):
    study = open_study(load_case(example("example-reach", tmp_path)))
    calibrate(study, Options(smoke=True), QUIET)
    collect = study.solver.collect
    unsettled = {"flux_imbalance": 0.075, "steady": False}
    monkeypatch.setattr(study.solver, "collect", lambda *given: replace(collect(*given), **unsettled))
    (document,) = validate(study, Options(smoke=True), QUIET).data["validations"]
    assert {key: document[key] for key in unsettled} == unsettled
    assert "7.5 %" in document["notes"][-1] and "`duration`" in document["notes"][-1]
    assert [(check["value"], check["verdict"]) for check in document["checks"]][-1] == (0.075, "warn")
    assert "mock" in document["model"].lower()


def test_the_command_lists_inflows_and_situations_and_writes_nothing(tmp_path):
    case = example("example-reach", tmp_path)
    data = json.loads(CliRunner().invoke(app, ["validation", str(case), "--json"]).stdout)["data"]
    inflows = open_study(load_case(case)).solver.model.inflows
    assert {entry["boundary"]: entry["discharge"] for entry in data["inflows"]} == inflows != {}
    assert [(entry["name"], entry["discharge"]) for entry in data["situations"]] == [("High water", 45)]
    assert f"boundary 1: {inflows[1]:g} m3/s" in CliRunner().invoke(app, ["validation", str(case)]).stdout
    assert not (case / "axqua-case").exists()


def test_of_the_flood_example_only_a_combination_is_identified(tmp_path):
    result = calibrate(open_study(load_case(example("example-flood", tmp_path))), Options(), QUIET)
    assert result.data["combinations"] == [{"parameters": ["Ks", "Zv", "Zm"], "identified": 1}]
    assert "Only a combination of Ks, Zv and Zm is identified" in "\n".join(result.lines)
    assert len(result.data["modes"]) == 1


def test_a_survey_in_another_unit_is_refused_after_its_run(folder):
    pd.DataFrame({"x": X, "y": 0, "depth": 19 * DEPTHS}).to_csv(folder / "high.csv", index=False)
    with pytest.raises(InputError, match=r"(?s)high.csv.*the model gives"):
        validate(write_case(folder, HIGH), Options(), QUIET)
    assert not list((folder / RESULTS).glob("validation/*.json"))
