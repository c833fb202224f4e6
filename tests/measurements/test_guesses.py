"""Following every guess that a refusal prints ends in the right targets, or in a refusal that leaves the choice."""

import pytest
import yaml
from pytest import approx

from axqua.core.errors import InputError
from axqua.core.quantities import DEPTH, LEVEL, SPEED
from tests.measurements.test_inputs import INPUTS, Folder

# For each folder of synthetic files: its targets, or the words of the refusal in which the guesses end.
RIGHT = {
    "adcp-cells": [1.25, 0.8, 1.1, 0.8],
    "adcp-east-north-components": [1.0, 1.1, 1.2, 0.9],
    "case-crs-in-feet": [1.0668, 1.2192, 1.3716, 0.9144],
    "columns-in-french": [1.28, 1.37, 1.31, 1.30, 1.05, 0.91, 1.06, 1.16],
    "daily-means-with-clock": "DailyMean.*seem to be means.*`statistic: mean`",
    "extent-radar-gaps": (101.9, 102.65),
    "extent-where-ignored": (101.91, 102.62),
    "flowtracker1-feet": [0.4572, 0.762, 0.9144, 0.6096],
    "gauge-daylight-saving": "a record over time",
    "gauge-french-export": "a record over time",
    "gauge-series-as-points": "a record over time",
    "gauge-zrxp": "a record over time",
    "geojson-local-coordinates": [1.18, 1.22, 1.25, 1.19],
    "gnss-float-solutions": "holds the flags 'FIX' and 'FLOAT'",
    "grdc-hydrograph": [102.88, 102.73, 102.55],
    "high-water-marks": [13.2588, 13.1826, 13.1064, 13.0302],
    "levels-other-datum": "Set `datum` to the surveyed height",
    "logger-not-compensated": r"would be 11\.\d m deep.*air pressure",
    "logger-preamble": "a record over time",
    "lspiv-surface-velocities": "those of the surface.*`velocity_factor`",
    "measured-and-modelled-sheets": [1.28, 1.21, 1.37, 1.29],
    "no-data-codes": [101.87, 101.77, 101.67, 101.54],
    "pnezd-no-header": "not all rows are water levels",
    "rating-columns-swapped": "Set `datum` to the surveyed height",
    "response-no-data": None,  # its fault lies in the runs
    "survey-height-as-depth": "nothing measures WATER DEPTH. The sources have FREE SURFACE",
    "swot-nodes": "'node_q' holds the flags '0' and '3'",
    "twelve-hour-clock": "12 hours but no AM and PM",
    "waterml2-record": "is XML, such as WaterML.*as CSV",
    "zeros-at-start-of-record": "upper-gauge.csv, rows 2, 3.*jumps to or from 0.*`missing: 0`",
    "zrxp-two-series": "'WeirUp_W' and 'WeirDown_W'",
}


def followed(inputs):
    """The inspection of the case once every offered line is pasted."""
    for _ in range(4):
        inspection = inputs.inspect()
        pasted = [yaml.safe_load(problem.paste) for problem in inspection.problems if problem.paste]
        if not pasted:
            return inspection
        for lines in pasted:
            if isinstance(lines, list):
                inputs.case["ground_truth"] = {"sources": lines}
            elif "ground_truth" in lines:
                inputs.case |= lines
            elif "stage_discharge" in lines:
                inputs.case["boundaries"] |= lines
            else:
                inputs.case["calibration"]["hydrographs"] |= lines
    raise AssertionError("the guesses go round in a circle")


@pytest.mark.parametrize("name", sorted(path.name for path in INPUTS.iterdir()))
def test_following_every_guess_never_ends_in_wrong_targets(tmp_path, name):
    right = RIGHT[name]
    inspection = followed(Folder(tmp_path, name))
    if isinstance(right, str):
        with pytest.raises(InputError, match=right):
            inspection.study()
        return
    values = inspection.study().calibration[0].targets.value
    if isinstance(right, tuple):
        assert (values.min(), values.max()) == approx(right, abs=0.04)
    elif right:
        assert values == approx(right)


@pytest.mark.parametrize(
    ("name", "keys", "values", "errors"),
    [
        ("gnss-float-solutions", {"where": {"Solution status": "FIX"}}, [101.871, 101.542], [0.02, 0.02]),
        ("swot-nodes", {"where": {"node_q": 0}}, [101.8712, 101.7921, 101.6533, 101.481], [0.094, 0.101, 0.097, 0.095]),
        ("zrxp-two-series", {"where": {"ID": "WeirDown_W"}}, [101.61, 102.09, 102.01], [0.02] * 3),
        ("lspiv-surface-velocities", {"velocity_factor": 0.85}, [0.95234, 0.89266, 1.02854, 0.92712], [0.01] * 4),
        ("daily-means-with-clock", {"statistic": "mean", "interval": 86400}, [102.042, 101.971, 101.702], [0.02] * 3),
    ],
)
def test_the_choice_that_a_refusal_leaves_to_the_user_gives_the_right_targets(tmp_path, name, keys, values, errors):
    targets = Folder(tmp_path, name).targets(keys)
    assert targets.value == approx(values, abs=1e-5)
    assert targets.own_error == approx(errors)


def test_daily_means_of_a_hydrograph_stand_at_noon(tmp_path):
    flood = followed(Folder(tmp_path, "grdc-hydrograph")).study().calibration[0].situation.hydrographs[1]
    assert [time / 3600 for time in flood.times] == [0, 12, 36, 60, 84, 108, 120]
    assert flood.flows == (25, 25, 61, 88, 47, 29, 29)


def guess(site, headers, quantity):
    cells = ",".join(f"0.{number + 3}1" for number in range(headers.count(",") + 1))
    site.text(f"x,y,{headers}\n1,2,{cells}\n3,4,{cells.replace('1', '2')}\n")
    lines = site.refusal("survey.csv", [quantity]).partition("in place of `measurements`")[2]
    return yaml.safe_load(lines)[0]["columns"] if lines else None


@pytest.mark.parametrize(
    ("headers", "east", "north"),
    [
        ("Vel_East,Vel_North,Vel_Up,Vel_Error", "Vel_East", "Vel_North"),
        ("EastVel,NorthVel", "EastVel", "NorthVel"),
        ("Geschw. Ost,Geschw. Nord", "Geschw. Ost", "Geschw. Nord"),
        ("vitesse_est,vitesse_nord", "vitesse_est", "vitesse_nord"),
        ("Ve [m/s],Vn [m/s]", "Ve [m/s]", "Vn [m/s]"),
        ("Boat Vel E,Boat Vel N,Water Vel E,Water Vel N", "Water Vel E", "Water Vel N"),
        ("u_mean,v_mean", "u_mean", "v_mean"),
    ],
)
def test_for_a_speed_both_components_are_guessed(site, headers, east, north):
    assert guess(site, headers, SPEED) == {"VELOCITY U": east, "VELOCITY V": north}


@pytest.mark.parametrize(
    ("headers", "quantity"),
    [
        ("Vel_East", SPEED),
        ("streamwise velocity,lateral velocity", SPEED),
        ("u,w", SPEED),
        ("u", SPEED),
        ("u_mean", SPEED),
        ("vel_1,vel_2", SPEED),
        ("Boat speed", SPEED),
        ("Ellipsoidal height", LEVEL),
        ("level_left,level_right", LEVEL),
        ("bottom_elev", LEVEL),
        ("depth_sim", DEPTH),
        ("temperature", DEPTH),
        ("Q [m3/s]", LEVEL),
    ],
)
def test_no_guess_is_offered_that_may_be_something_else(site, headers, quantity):
    assert guess(site, headers, quantity) is None
