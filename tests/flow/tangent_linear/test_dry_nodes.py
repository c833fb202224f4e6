import numpy as np
import pytest

from axqua.flow.tangent_linear.dry_nodes import net_outflows
from tests.flow.made_up import rectangles

MESH = rectangles(np.arange(8.0), np.arange(6.0))


def balanced(rng):
    """Gains of the corners that add up to 0 in each triangle."""
    gains = rng.normal(size=MESH.triangles.shape)
    return gains - gains.mean(axis=1, keepdims=True)


def test_a_wet_node_loses_what_its_corners_do():
    rng = np.random.default_rng(0)
    losses, change = net_outflows(MESH.triangles, balanced(rng), np.ones(len(MESH.x), bool)), balanced(rng).ravel()
    assert losses @ change == pytest.approx(-np.bincount(MESH.triangles.ravel(), change))


@pytest.mark.parametrize("seed", range(5))
def test_dry_nodes_neither_keep_nor_make_water(seed):
    rng = np.random.default_rng(seed)
    is_wet = rng.random(len(MESH.x)) < 0.7
    counts = is_wet[MESH.triangles].any(axis=1)
    lost = net_outflows(MESH.triangles[counts], balanced(rng)[counts], is_wet) @ balanced(rng)[counts].ravel()
    assert lost.any() and not lost[~is_wet].any() and lost.sum() == pytest.approx(0, abs=1e-9)


def test_a_dry_node_passes_on_what_it_gets_in_the_proportions_of_its_outflows():
    # Node 0 is dry. It gets 2 from node 1, and would give 1 to node 2 and 3 to node 3, so it gives half of that.
    triangles, is_wet = np.array([[0, 1, 2], [0, 2, 3]]), np.arange(4) > 0
    losses = net_outflows(triangles, np.array([[2.0, -2, 0], [-4, 1, 3]]), is_wet)
    assert losses @ [1, -1, 0, 0, 0, 0] == pytest.approx([0, 1, -0.25, -0.75])
    assert losses @ [0, 0, 0, -1, 1, 0] == pytest.approx([0, 0, -0.375, 0.375])
