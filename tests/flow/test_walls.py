from types import SimpleNamespace

import numpy as np

from axqua.core.quantities import DEPTH, U, V
from axqua.flow.walls import wall_nodes
from tests.flow.made_up import rectangles


def test_an_outflow_is_no_wall_though_its_water_is_deepest_at_rest():
    mesh = rectangles(np.arange(6.0), np.arange(4.0))
    rim = np.flatnonzero(np.isin(mesh.x, (0, 5)) | np.isin(mesh.y, (0, 3)))
    values = {DEPTH: (2, 1), U: (0, 1), V: (0, 0)}
    frames = SimpleNamespace(mesh=mesh, rings=mesh.rings(rim))
    frames.series = lambda name, nodes: np.outer(values[name], np.ones(len(nodes)))
    walls = wall_nodes(frames, None)
    assert sorted(zip(mesh.x[walls], mesh.y[walls], strict=True)) == [(x, y) for x in range(1, 5) for y in (0, 3)]


def test_a_wall_stays_one_where_a_little_water_runs_steeply_against_it():
    mesh = rectangles(np.arange(9.0), np.arange(21.0))
    rim = np.flatnonzero(np.isin(mesh.x, (0, 8)) | np.isin(mesh.y, (0, 20)))
    at_a_step = (mesh.y == 0) & np.isin(mesh.x, (3, 4))
    values = {DEPTH: np.ones(len(mesh.x)), U: np.ones(len(mesh.x)), V: 0.8 * at_a_step}
    frames = SimpleNamespace(mesh=mesh, rings=mesh.rings(rim), series=lambda name, nodes: values[name][None, nodes])
    walls = wall_nodes(frames, None)
    assert sorted(zip(mesh.x[walls], mesh.y[walls], strict=True)) == [(x, y) for x in range(1, 8) for y in (0, 20)]
