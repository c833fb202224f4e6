import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import axqua
from axqua.core.errors import InputError
from axqua.core.quantities import DEPTH, LEVEL, SPEED
from axqua.solvers.mock import river
from axqua.solvers.mock.adapter import at_points
from axqua.workflows.predict import predict
from axqua.workflows.validate import validate
from tests.core.test_replacing import held  # noqa: F401
from tests.examples import changed, example, work


def predicted(reach, **situation):
    (document,) = work(predict, changed(reach, calibration={"prediction": [{"name": "HQ", **situation}]}))[
        "predictions"
    ]
    return document, pd.read_csv(document["table"])


def test_the_bands_are_those_of_runs_at_every_draw(reach):
    document, table = predicted(reach, prescribed_flowrate=90, discharge_error=0.05)
    rng, draws = np.random.default_rng(0), axqua.posterior(reach).sample(300, random_state=0)
    flows = [river.flow(draw, 90 * np.exp(rng.normal(0, 0.05)), None) for draw in draws.to_dict("records")]
    depths = np.array([at_points(flow, table["x"], table["y"], 0.01)[0][DEPTH] for flow in flows])
    width = table["water_depth_high95"] - table["water_depth_low95"]
    known = width * np.sqrt(1 - table["water_depth_share_structural"])

    assert document["runs"] == 1 + 2 * 3 + 2
    assert known.to_numpy() == pytest.approx(np.ptp(np.quantile(depths, [0.025, 0.975], axis=0), axis=0), rel=0.15)
    assert table["water_depth_modelled"].to_numpy() == pytest.approx(np.median(depths, axis=0), abs=0.01)
    assert table.filter(like="water_depth_share").sum(axis=1).to_numpy() == pytest.approx(1)
    assert document["summary"][DEPTH]["shares"]["input"] > 0.5


def test_a_prediction_says_what_it_cannot_know(reach):
    document, table = predicted(reach, prescribed_flowrate=90)
    notes = " ".join(document["notes"])
    assert "extrapolates beyond the calibrated 25 m3/s" in notes
    assert (table["water_depth_share_input"] == 0).all()
    results = reach / "axqua-case/calibration-validation"
    assert {path.suffix for path in (results / "prediction").glob("p*")} == {".csv", ".json", ".png", ".gpkg"}
    assert "extrapolates" in (results / "calibration/report.html").read_text()
    assert "extrapolates" not in " ".join(predicted(reach, prescribed_flowrate=25)[0]["notes"])


def test_the_waters_edge_has_a_one_sided_band_and_dry_land_none(reach):
    across = np.arange(-29, 29, 0.25)
    pd.DataFrame({"x": [*np.full(len(across), 400), 900], "y": [*across, 0]}).to_csv(reach / "section.csv", index=False)
    document, table = predicted(reach, prescribed_flowrate=15, discharge_error=0.1, points="section.csv")
    dry = table[table["dry_in_model"]]
    assert document["n_outside"] == 1 and np.isnan(table["water_depth_high95"].iloc[-1])
    assert table["water_depth_low95"].min() == 0
    assert (dry["water_depth_high95"] > 0).any() and (dry["water_depth_high95"] == 0).any()
    assert (dry["free_surface_low95"] == dry["free_surface_modelled"]).all()


def test_a_validation_counts_the_points_inside_its_bands(reach):
    (document,) = work(validate, reach, bands=True)["validations"]
    table = pd.read_csv(reach / "axqua-case/calibration-validation/validation/validation-high-water.csv")
    inside = table["water_depth_measured"].between(table["water_depth_low95"], table["water_depth_high95"])
    assert document["summary"][DEPTH]["within_band"] == pytest.approx(inside.mean())
    assert document["summary"][SPEED]["within_band"] > 0.87


def test_a_script_sweeps_over_discharges(reach):
    log = []
    table = axqua.sweep(reach, [10, 20.5, 80], log=log.append)
    levels = table.pivot(index="discharge", columns="id", values="free_surface_modelled")
    assert levels.index.tolist() == [10, 20.5, 80] and levels.mean(axis=1).is_monotonic_increasing
    assert sum(" took " in line for line in log) == 3


def test_the_table_that_a_script_reads_is_the_new_one_while_the_old_is_open(reach, held):  # noqa: F811
    document, low = predicted(reach, prescribed_flowrate=30)
    held.add(Path(document["table"]))
    _, high = predicted(reach, prescribed_flowrate=90)
    assert high["water_depth_modelled"].mean() > 1.2 * low["water_depth_modelled"].mean()


def test_a_script_gets_the_error_of_a_job(tmp_path):
    with pytest.raises(InputError, match="no calibration yet"):
        axqua.predict(example(tmp_path, "reach"))


@pytest.mark.parametrize("measured", [DEPTH, LEVEL])
def test_level_and_depth_carry_the_same_model_error_and_lend_it_to_the_speed(reach, measured):
    stored = reach / "axqua-case/calibration-validation/calibration/.result.json"
    result = json.loads(stored.read_bytes())
    error = result["discrepancy"][0] | {"quantity": measured, "sizes": [0.2], "weights": [1.0], "scatter": 0.15}
    stored.write_text(json.dumps(result | {"discrepancy": [error | {"misfit": None}]}))  # as a release stored it
    document, table = predicted(reach, prescribed_flowrate=90)
    widths = [document["summary"][name]["mean_band_width"] for name in (LEVEL, DEPTH, SPEED)]
    assert widths[0] == pytest.approx(widths[1]) == pytest.approx(2 * 1.96 * 0.25, rel=0.02)
    per_depth = table["scalar_velocity_modelled"].mean() / table["water_depth_modelled"].mean()
    assert widths[2] == pytest.approx(widths[1] * per_depth, rel=0.05)


def test_the_misfit_of_a_calibration_grows_with_the_discharge_as_a_depth_does(reach):
    stored = reach / "axqua-case/calibration-validation/calibration/.result.json"
    result = json.loads(stored.read_bytes())
    error = result["discrepancy"][0] | {"quantity": DEPTH, "sizes": [0.3], "weights": [1.0], "misfit": 0.3}
    stored.write_text(json.dumps(result | {"discrepancy": [error]}))
    at_90, at_180 = (predicted(reach, prescribed_flowrate=flow)[0]["summary"][LEVEL] for flow in (90, 180))
    assert at_180["mean_band_width"] / at_90["mean_band_width"] == pytest.approx(2**0.6, rel=0.03)
