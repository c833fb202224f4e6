import numpy as np
import pandas as pd
import pytest

from axqua.results.point_table import along_river, without_films
from axqua.results.river_axis import RiverAxis


@pytest.mark.parametrize("scale", [1, 0.02], ids=["river", "flume"])
def test_a_film_on_the_bank_is_not_the_river(scale):
    depth = scale * np.array([3, 4, 2.5, 3, 0.3, 0.03, 0])
    found = without_films(pd.DataFrame({"water_depth_modelled": depth}), depth > 0)
    assert found.tolist() == [True] * 5 + [False] * 2


def test_the_points_along_the_river_are_the_usable_ones_nearest_to_its_line():
    x, y = (grid.ravel() for grid in np.meshgrid(np.arange(0.0, 1001, 50), [-30, -5, 0, 20]))
    axis = RiverAxis.along("centreline", np.array([[1000.0, 0], [0, 0]]), np.array([12.0, 13.0]))
    line = along_river(pd.DataFrame({"x": x, "y": y}), axis, y != 0)
    assert set(line["y"]) == {-5} and line["km"].to_numpy() == pytest.approx(np.linspace(12, 13, 21))
    assert along_river(pd.DataFrame({"x": x, "y": y}), axis, y > 100).empty


@pytest.mark.parametrize(("source", "y"), [("flow", 6), ("centreline", 0)])
def test_beside_a_line_that_was_found_the_channel_counts_and_not_a_distant_pit(source, y):
    east, north = (grid.ravel() for grid in np.meshgrid(np.arange(0.0, 1001, 5), [0, 6, 40]))
    table = pd.DataFrame({"x": east, "y": north, "water_depth_modelled": 1 + north})
    axis = RiverAxis.along(source, np.array([[0.0, 0], [1000, 0]]), np.array([0.0, 1]))
    assert set(along_river(table, axis, np.ones(len(table), bool))["y"]) == {y}
