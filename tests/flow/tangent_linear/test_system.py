"""A uniform flow in a straight channel, whose derivatives the backwater equation gives."""

from dataclasses import replace

import numpy as np
import pytest

from axqua.core import quantities
from axqua.core.quantities import LEVEL
from axqua.core.targets import MAXIMUM
from axqua.flow.mesh import Mesh
from axqua.flow.sites import Sites
from axqua.flow.tangent_linear.flow import Flow, Opening
from axqua.flow.tangent_linear.perturbation import Perturbation
from axqua.flow.tangent_linear.resistance import Resistance
from axqua.flow.tangent_linear.sampling import derivatives_at
from axqua.flow.tangent_linear.system import NoDerivativesError, TangentLinear
from tests.flow.made_up import points, rectangles, together

LENGTH, DEPTH, SLOPE, STRICKLER = 3000.0, 2.0, 1e-3, 30.0
SPEED = STRICKLER * DEPTH ** (2 / 3) * SLOPE**0.5
BACKWATER = 0.3 * DEPTH * (1 - SPEED**2 / (9.81 * DEPTH)) / SLOPE  # m in which a change of depth fades to 1 / e


def channel(clockwise=False, **changes):
    mesh = rectangles(np.linspace(0, LENGTH, 151), np.linspace(0, 160, 9))
    if clockwise:
        mesh = Mesh(mesh.x, mesh.y, mesh.triangles[:, ::-1])
    nodes, ones = np.arange(len(mesh.x)), np.ones(len(mesh.x))
    inflow = Opening(1, nodes[:9][::-1], has_level=False, has_flow=True)
    outflow = Opening(2, nodes[-9:], has_level=True, has_flow=False)
    friction = {None: Resistance(nodes, "Strickler", STRICKLER * ones)}
    state = SLOPE * (LENGTH - mesh.x), DEPTH * ones, SPEED * ones, 0 * ones
    return replace(Flow(mesh, mesh.rings(nodes), [inflow, outflow], *state, friction, 0.1), **changes)


def depth_slopes(flow, **options):
    """By Strickler's coefficient, the logarithm of the discharge, and the outflow level."""
    resistance = flow.resistances[None]
    rougher = Perturbation(resistance.nodes, resistance.by_value(flow.least_depth, flow.least_speed))
    tangent = TangentLinear(flow, [rougher, Perturbation(inflows={1: 1.0}), Perturbation(levels={2: 1.0})], **options)
    return tangent.changes(np.eye(3))[quantities.DEPTH].T, tangent


@pytest.mark.parametrize(
    ("changes", "options", "miss"),
    [
        ({}, {}, 0.02),
        ({"clockwise": True}, {}, 0.02),
        ({"tracing_seconds": 30.0}, {}, 0.03),
        ({}, {"most_groups": 256}, 0.06),
    ],
)
def test_a_uniform_flow_responds_as_the_backwater_equation_says(changes, options, miss):
    flow = channel(**changes)
    (by_friction, by_discharge, by_level), tangent = depth_slopes(flow, **options)
    fading = np.exp((flow.mesh.x - LENGTH) / BACKWATER)
    assert by_friction * STRICKLER / (-0.6 * DEPTH) == pytest.approx(1 - fading, abs=miss)
    assert by_discharge / (0.6 * DEPTH) == pytest.approx(1 - fading, abs=miss)
    assert by_level == pytest.approx(fading, abs=miss)
    assert (tangent.unknowns.count < len(fading)) == bool(options)


def test_with_the_curve_of_uniform_flow_at_the_outflow_more_water_is_deeper_everywhere():
    flow, factors = channel(), np.array([0.99, 1.01])
    curve = np.column_stack([SPEED * DEPTH * 160 * factors, DEPTH * factors**0.6])
    flow = replace(flow, openings=[flow.openings[0], replace(flow.openings[1], curve=curve)])
    assert depth_slopes(flow)[0][1] == pytest.approx(0.6 * DEPTH, rel=0.01)


def test_a_pond_does_not_change_and_no_group_reaches_into_it():
    flow = channel()
    is_beside = (np.abs(flow.mesh.x - 1500) < 200) & (flow.mesh.y > 110)
    is_pond = (np.abs(flow.mesh.x - 1500) < 170) & (flow.mesh.y > 130)
    dike = is_beside & ~is_pond
    flow = replace(flow, bed=flow.bed + 5 * dike, depth=flow.depth * ~dike, u=flow.u * ~is_beside)
    by_discharge = depth_slopes(flow, most_groups=256)[0][1]
    assert np.abs(by_discharge[is_beside]).max() < 1e-6 and by_discharge[flow.mesh.x < 1000].min() > 1


def test_an_inflow_without_an_open_way_out_has_no_derivatives():
    flow = channel()
    with pytest.raises(NoDerivativesError, match="no open way"):
        depth_slopes(replace(flow, depth=flow.depth * (flow.mesh.x != 1500)))


def test_a_dry_model_has_no_derivatives():
    with pytest.raises(NoDerivativesError, match="dry"):
        TangentLinear(channel(depth=0 * channel().depth), [Perturbation(levels={2: 1.0})])


def test_a_level_beside_dry_land_changes_as_that_of_the_river_does():
    flow = channel()
    is_land = flow.mesh.y > 130
    flow = replace(flow, bed=flow.bed + 5 * is_land, depth=flow.depth * ~is_land, u=flow.u * ~is_land)
    at = together(points([510] * 3, [60, 135, 150]), points([510] * 2, [135, 150], statistic=MAXIMUM))
    slopes = derivatives_at(flow, [Perturbation(inflows={1: 1.0})], Sites(flow.mesh, at), [LEVEL], 0.01)
    river, shore, land, *marks = slopes.ravel()
    assert river > 1 and land == 0 and [shore, *marks] == pytest.approx([river] * 3, rel=0.02)


@np.errstate(all="ignore")
def test_a_triangle_without_area_changes_nothing():
    flow = channel()
    mesh = Mesh(flow.mesh.x, flow.mesh.y, np.vstack([flow.mesh.triangles, [9, 18, 27]]))
    assert depth_slopes(replace(flow, mesh=mesh))[0] == pytest.approx(depth_slopes(flow)[0], abs=1e-6)
