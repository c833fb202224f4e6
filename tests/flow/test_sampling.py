"""A straight channel with 1:2 banks on cells of 2 m, whose water is level across it."""

import numpy as np
import pytest

from axqua.core.quantities import ARRIVAL, DEPTH, DISCHARGE, LEVEL, SPEED, U, V
from axqua.core.targets import MAXIMUM
from axqua.flow.fields import BOTTOM
from axqua.flow.history import History
from axqua.flow.sampling import sample
from axqua.flow.selafin import Grid, Selafin, write_selafin
from axqua.flow.sites import Sites
from tests.flow.made_up import points, rectangles, through, together

MESH = rectangles(np.arange(0.0, 41, 2), np.arange(-12.0, 13, 2))
SLOPE = 0.001
TOE = 4.0  # m from the axis
INWARD = np.linspace(0.1, 1, 10)  # m from the water's edge


def ground(x, y):
    return 500 - SLOPE * x + np.maximum(np.abs(y) - TOE, 0) / 2


def frames_of(folder, depths, counts_from=None, film=0.0):
    """A frame every 100 s, with these depths on the axis and a speed of as many m/s."""
    bed = ground(MESH.x, MESH.y)
    frames = []
    for number, deepest in enumerate(depths):
        depth = np.maximum(ground(MESH.x, 0) + deepest - bed, film)
        frames.append((100.0 * number, {BOTTOM: bed, DEPTH: depth, U: np.full(len(bed), deepest), V: 0 * bed}))
    write_selafin(folder / "result.slf", Grid(MESH.triangles, 0 * bed, MESH.x, MESH.y), frames)
    result = Selafin(folder / "result.slf")
    result.counts_from = counts_from
    return result


def values(frames, at, quantity):
    return sample(frames, Sites(MESH, at), [quantity], 0.01)[0][quantity]


@pytest.mark.parametrize("depth", [1.1, 1.3, 1.5, 1.9])
@pytest.mark.parametrize("film", [0, 0.002])
@pytest.mark.parametrize("when", [{}, {"time": 0}, {"statistic": MAXIMUM}], ids=["steady", "record", "maximum"])
def test_every_level_near_the_edge_of_the_water_is_that_of_the_water(tmp_path, depth, film, when):
    x = np.linspace(5.3, 34.1, len(INWARD))
    frames = frames_of(tmp_path, [depth, depth], 0.0 if when else None, film)
    for side in (-1, 1):
        found = values(frames, points(x, side * (TOE + 2 * depth - INWARD), **when), LEVEL)
        assert found == pytest.approx(ground(x, 0) + depth, abs=2 * SLOPE)  # the water's fall along one cell


def test_dry_land_has_its_ground_as_the_level_unless_it_is_a_mark(tmp_path):
    at = together(points([9], [11]), points([9], [11], time=0), points([9], [11], statistic=MAXIMUM))
    table, dry = sample(frames_of(tmp_path, [1.5, 1.5], 0.0), Sites(MESH, at), [LEVEL, SPEED], 0.01)
    assert table[LEVEL] == pytest.approx([ground(9, 11), ground(9, 11), ground(9, 0) + 1.5], abs=SLOPE)
    assert dry.all() and not table[SPEED].any()


@pytest.mark.parametrize("quantity", [DEPTH, SPEED, U])
def test_each_point_gets_its_own_moment_and_the_spin_up_counts_for_no_maximum(tmp_path, quantity):
    at = together(
        *(points([9], [1], **when) for when in ({}, {"time": 150}, {"statistic": MAXIMUM})), points([99], [1])
    )
    found = values(frames_of(tmp_path, [3, 1, 2, 1.2], counts_from=50), at, quantity)
    assert found == pytest.approx([1.2, 1.5, 2, np.nan], nan_ok=True)


def test_water_arrives_when_it_passes_the_depth_and_else_at_the_end(tmp_path):
    at = points([9, 9], [1, 1], arrival_depth=[1.25, 5])
    table, dry = sample(frames_of(tmp_path, [3, 1, 2, 1.2], counts_from=50), Sites(MESH, at), [ARRIVAL], 0.01)
    assert table[ARRIVAL] == pytest.approx([125, 300]) and dry.tolist() == [False, True]


def test_the_discharge_is_that_of_the_trapezoid_at_each_moment(tmp_path):
    line = [(9, 20), (9, -20)]
    at = together(through(line), through(line, time=0), through(line, statistic=MAXIMUM), points([9], [1]))
    flows = [depth * (2 * TOE + 2 * depth) * depth for depth in (1, 3, 2)]
    assert values(frames_of(tmp_path, [3, 2, 1], counts_from=50), at, DISCHARGE) == pytest.approx([*flows, 0])


def test_a_stored_history_keeps_a_level_in_the_mountains_to_a_micrometre(tmp_path):
    sites = Sites(MESH, points([9], [6.5], time=0))
    history = frames_of(tmp_path, [1.3, 1.7]).history(sites.watch(np.arange(1)))
    history.save(tmp_path / "history.npz")
    stored, exact = (
        one.at(np.array([40.0]), np.array([np.nan]), np.array([0]), [BOTTOM, DEPTH, LEVEL])
        for one in (History.load(tmp_path / "history.npz"), history)
    )
    assert stored[LEVEL] == pytest.approx(exact[LEVEL], abs=1e-6)


def test_a_mean_is_that_of_the_seconds_that_follow_its_time(tmp_path):
    frames = frames_of(tmp_path, [1.0, 2.0, 1.0, 1.0])
    at = points([20] * 4, [0] * 4, time=[0, 50, 100, 100], interval=[200, 100, 200, np.nan])
    depths = np.array([1.5, 1.75, 1.25, 2.0])
    assert values(frames, at, DEPTH) == pytest.approx(depths, abs=1e-4)
    assert values(frames, at, LEVEL) == pytest.approx(ground(20, 0) + depths, abs=1e-4)
    line = [(20, 12), (20, -12)]
    low, high = values(frames, through(line, line, time=[0, 100]), DISCHARGE)
    assert values(frames, through(line, time=0, interval=300), DISCHARGE) == pytest.approx((2 * low + high) / 3)


def test_the_mean_level_at_a_gauge_that_stays_dry_is_its_ground(tmp_path):
    at = points([9], [11], time=0, interval=200)
    assert values(frames_of(tmp_path, [1.0, 2.0, 1.0], 0.0), at, LEVEL) == pytest.approx(ground(9, 11))
