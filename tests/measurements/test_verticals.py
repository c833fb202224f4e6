import numpy as np
import pandas as pd
import pytest
from pytest import approx

from axqua.case.sources import Source
from axqua.core.quantities import DEPTH, SPEED
from axqua.measurements.fields import SHARE
from axqua.measurements.sources import Setting, read_source
from axqua.measurements.targets import as_points
from axqua.measurements.verticals import sensors

THREE = "x,y,depth,% depth,speed\n1,2,0.5,0.2,1.0\n1,2,0.5,0.6,0.7\n1,2,0.5,0.8,0.2\n"


def _with(profile):
    return [{"positions": "survey.csv", "profile": profile}]


@pytest.mark.parametrize(
    ("column", "upper", "lower"),
    [
        ("% depth", 0.2, 0.8),
        ("pct_depth", 20, 80),
        ("depth [%]", "20%", "80%"),
        ("f", 0.8, 0.2),
        ("MeasD [cm]", 10, 40),
        ("label", "P1-0.2h", "P1-0.8h"),
    ],
)
def test_readings_at_two_and_eight_tenths_give_their_mean(site, column, upper, lower):
    site.text(f"x,y,h [m],{column},u,v\n1,2,0.5,{upper},1.0,0\n1,2,0.5,{lower},0.5,0\n")
    assert site.values(quantities=(SPEED, DEPTH)) == approx([0.75, 0.5])


@pytest.mark.parametrize(
    ("profile", "speeds"),
    [(None, [0.7]), ("depth-average", [0.65]), ("all", [1.0, 0.7, 0.2]), ("drop-lowest", [1.0, 0.7])],
)
def test_the_profile_says_what_a_vertical_gives_and_its_depth_counts_once(site, profile, speeds):
    site.text(THREE)
    assert site.values(_with(profile), (SPEED, DEPTH)) == approx([*speeds, 0.5])


def test_a_failed_reading_at_six_tenths_leaves_the_two_point_rule(site):
    assert site.values(site.text(THREE.replace("0.7", "NaN")), [SPEED]) == approx([0.6])


def test_repeated_readings_are_averaged_and_their_standard_error_shrinks(site):
    site.text("x,y,% depth,speed,speed_err\n1,2,0.6,1.0,0.04\n1,2,0.6,0.8,0.03\n")
    assert site.targets(quantities=[SPEED])[["value", "own_error"]].to_numpy().tolist() == [approx([0.9, 0.025])]


def test_positions_that_differ_by_millimetres_are_one_vertical(site):
    places = [(677394.998, 0.2, 1.0), (677395.0, 0.6, 0.7), (677395.014, 0.8, 0.2), (677395.08, 0.6, 0.3)]
    site.text("x,y,% depth,speed\n" + "".join(f"{x},5268148.6,{share},{speed}\n" for x, share, speed in places))
    assert site.targets(quantities=[SPEED])[["x", "value"]].to_numpy().tolist() == [[677395.0, 0.7], [677395.08, 0.3]]


def test_points_without_a_depth_below_the_surface_are_merged_only_at_the_very_same_position(site):
    assert site.values(site.text("x,y,speed\n1,2,0.5\n1,2,0.6\n1.01,2,0.7\n"), [SPEED]) == [0.55, 0.7]
    assert site.values([{"values": "survey.csv", "repeats": "keep"}], [SPEED]) == [0.5, 0.6, 0.7]


def test_a_dense_track_does_not_chain_into_one_vertical(site):
    site.text("x,y,% depth,speed\n" + "".join(f"{0.03 * n},0,0.6,1\n" for n in range(100)))
    assert len(site.values(quantities=[SPEED])) == 50


def test_a_group_key_names_the_verticals(site):
    site.text("Lotrechte,x,y,% depth,speed\na,1,2,0.2,1.0\na,1.3,2,0.8,0.5\nb,1.3,2,0.6,0.1\n")
    assert site.values([{"positions": "survey.csv", "group_key": "lotrechte"}], [SPEED]) == approx([0.75, 0.1])
    assert "no column 'V'" in site.refusal([{"positions": "survey.csv", "group_key": "V"}], [SPEED])


def test_the_water_depth_may_stand_in_one_row_of_a_vertical(site):
    site.text("x,y,depth,MeasD,speed\n1,2,1.0,0.2,1.0\n1,2,,0.6,0.7\n")
    assert site.values(quantities=(SPEED, DEPTH)) == [0.7, 1.0]


@pytest.mark.parametrize(
    ("rows", "expected"), [("1,2,0.5,20,1", "lies below the bed"), ("1,2,,0.1,1\n1,2,,0.3,1", "no water depth")]
)
def test_a_reading_that_cannot_be_placed_in_its_vertical_is_refused(site, rows, expected):
    assert expected in site.refusal(site.text(f"x,y,depth,MeasD,speed\n{rows}\n"), [SPEED])


def test_a_3d_model_gets_every_reading_at_its_height(site):
    site.text("x,y,z,depth,MeasD,u\n1,2,9,1,0.2,1.0\n1,2,9,1,0.8,0.5\n5,2,9.3,,,0.4\n7,2,,,,0.3\n8,2,9,1,,\n")
    (measured,) = read_source(Source(positions=site.folder / "survey.csv"), Setting(three_dimensional=True))
    points = as_points(measured.points, three_dimensional=True)
    np.testing.assert_allclose(points.relative_height, [0.8, 0.2, np.nan, 0.4, 0.4])
    assert points.z[2] == 9.3
    assert np.isnan(as_points(measured.points, three_dimensional=False).relative_height).all()


@pytest.mark.parametrize(("column", "heights"), [("MeasD", (0.2, 0.6, 0.8)), ("height above bed", (0.8, 0.4, 0.2))])
def test_one_row_s_water_depth_places_all_readings_of_its_vertical(site, column, heights):
    rows = zip(heights, (1.0, "", ""), (1.3, 1.1, 0.8), strict=True)
    site.text(f"x,y,{column},depth,speed\n" + "".join("1,2,{},{},{}\n".format(*row) for row in rows))
    assert site.values(quantities=(SPEED, DEPTH)) == approx([1.1, 1.0])


@pytest.mark.parametrize("column", ["MeasD", "height above bed"])
def test_a_sensor_at_a_fixed_height_keeps_its_readings_while_the_water_rises(site, column):
    site.text(f"time [s],{column},depth,speed\n0,0.5,1.0,0.6\n60,0.5,1.2,0.8\n120,0.5,1.5,1.3\n")
    source = {"values": "survey.csv", "at": [450, 0]}
    assert site.targets([source], [SPEED])[["time", "value"]].to_numpy().tolist() == [[0, 0.6], [60, 0.8], [120, 1.3]]
    assert site.values([source | {"period": [0, 120]}], [SPEED], solver="mock") == approx([0.9])


@pytest.mark.parametrize("others", [{}, {SHARE: np.nan}], ids=["alone", "beside an empty column of shares"])
def test_in_a_3d_model_the_sensors_of_one_position_differ_in_z(others):
    frame = pd.DataFrame({"x": 1.0, "y": 2.0, "z": [100.2, 100.8, 100.2, 100.8], **others})
    assert (sensors(frame, is_3d=True).tolist(), sensors(frame).tolist()) == ([0, 1, 0, 1], [0, 0, 0, 0])
