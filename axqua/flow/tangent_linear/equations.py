"""The shallow-water equations at the nodes, written as TELEMAC's finite elements write them, without d/dt.

    momentum      (u . grad) u + g grad(level) + cf |u| u / (2 h) - div(nu grad u) = 0
    continuity    div(h u) = 0

The closer these come to the solver's own scheme, the closer their derivatives come to those of its results.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from axqua.flow.fields import GRAVITY
from axqua.flow.tangent_linear.characteristics import advection
from axqua.flow.tangent_linear.dry_nodes import TRICKLE, net_outflows
from axqua.flow.tangent_linear.elements import Elements
from axqua.flow.tangent_linear.flow import Flow
from axqua.flow.tangent_linear.linearised import Linearised, magnitude, weighted_rows
from axqua.flow.tangent_linear.perturbation import Perturbation
from axqua.flow.tangent_linear.unknowns import Unknowns

_BRAKED_BELOW = 0.03  # m; in shallower water TELEMAC's friction takes a least speed
_ELDER = 0.6  # eddy viscosity across a river, over shear velocity times depth


class Equations:
    def __init__(self, flow: Flow, unknowns: Unknowns, perturbations: Sequence[Perturbation]) -> None:
        mesh = flow.mesh
        self._flow, self._velocity, self._depth = flow, (unknowns.u, unknowns.v), unknowns.depth
        self.elements = Elements(mesh.x, mesh.y, mesh.triangles[flow.wet[mesh.triangles].any(axis=1)])
        depth, speed = unknowns.depth.with_value(flow.least_depth), magnitude(*self._velocity)
        speed = speed.with_value(flow.least_speed)
        cf = self._cf(unknowns, perturbations, speed)
        braking = np.sqrt(GRAVITY * depth.value * np.maximum(1 - depth.value / _BRAKED_BELOW, 0))
        braked = (speed * (speed.value >= braking)).with_value(np.maximum(speed.value, braking))
        self._drag = cf * braked / depth / 2  # 1/s
        stated = unknowns.given(np.array([[perturbation.diffusivity for perturbation in perturbations]]))[
            np.zeros(len(mesh.x), int)
        ]
        viscosity = stated + flow.diffusivity
        if flow.has_turbulence_model:
            scale = (cf / 2) ** 0.5 * speed * depth
            viscosity += scale * _ELDER if flow.eddy_viscosity is None else scale.relative() * flow.eddy_viscosity
        self._viscosity = viscosity.through(self.elements.mean)
        # Where the bed makes turbulence as fast as it decays, the k-epsilon model gives k ~ cf^(3/4) |u|^2.
        self.turbulence = (cf**0.75 * speed**2).relative()
        self._level_slope = self._slope_of_level()

    def _cf(self, unknowns: Unknowns, perturbations: Sequence[Perturbation], speed: Linearised) -> Linearised:
        flow = self._flow
        cf, by_depth, by_speed = np.zeros((3, len(flow.wet)))
        for resistance in flow.resistances.values():
            nodes = resistance.nodes
            state = flow.least_depth[nodes], flow.least_speed[nodes]
            cf[nodes], (by_depth[nodes], by_speed[nodes]) = resistance.cf(*state), resistance.by_flow(*state)
        starts = np.cumsum([0, *(len(perturbation.nodes) for perturbation in perturbations)])
        entries = (
            np.concatenate([perturbation.cf for perturbation in perturbations]),
            np.concatenate([perturbation.nodes for perturbation in perturbations]),
        )
        by_parameter = unknowns.given(sparse.csc_array((*entries, starts), (len(cf), len(perturbations))))
        return (self._depth * by_depth + speed * by_speed + by_parameter).with_value(np.maximum(cf, 1e-9))

    def _slope_of_level(self) -> list[Linearised]:
        """On each triangle. At the shore, TELEMAC keeps the slope of the dry bed from pushing the water."""
        elements, bed = self.elements, self._flow.bed
        level = self._depth + bed
        upward = np.argsort(bed[elements.triangles], axis=1, kind="stable")
        corners = np.take_along_axis(elements.triangles, upward, axis=1)
        low, middle, high = corners.T
        is_sunk, emerges = level.value[low] < bed[middle], bed[high] > level.value[middle]
        slopes = []
        for basis in elements.slopes:
            of_low, of_middle, of_high = np.take_along_axis(basis, upward, axis=1).T
            weights = np.column_stack([of_low * ~is_sunk, of_middle + of_high * emerges, of_high])
            of_bed = of_low * is_sunk * bed[middle] - of_high * emerges * bed[high]
            slopes.append(level.through(weighted_rows(corners, weights, len(bed))) + of_bed)
        return slopes

    def momentum(self) -> list[Linearised]:
        """In m/s2, east and north."""
        elements, flow = self.elements, self._flow
        around, area = elements.nodal_mean(), np.where(flow.wet, elements.node_area, np.inf)
        carried = advection(flow, np.sqrt(elements.node_area), *self._velocity) if flow.has_advection else (0.0, 0.0)
        equations = []
        for component, slope, advected in zip(self._velocity, self._level_slope, carried, strict=True):
            equation = slope.through(around) * GRAVITY + self._drag * component + advected
            for gradient, basis in zip(elements.gradient, elements.slopes, strict=True):
                equation += (component.through(gradient) * self._viscosity).through(elements.to_nodes(basis)) / area
            equations.append(equation)
        return equations

    def continuity(self) -> Linearised:
        """The m3/s that leave each wet node for the others."""
        elements = self.elements
        depth = self._depth.through(elements.mean)
        east, north = (  # m2/s on each triangle: the exact mean of h u
            (self._depth * component).through(elements.mean) / 4 + depth * component.through(elements.mean) * 0.75
            for component in self._velocity
        )
        from_east, from_north = map(elements.to_corners, elements.slopes)
        gains = from_east @ east.value + from_north @ north.value
        losses = net_outflows(elements.triangles, gains.reshape(-1, 3), self._flow.wet)
        passing = np.bincount(elements.triangles.ravel(), np.abs(gains), elements.nodes)
        imbalance = np.minimum(np.abs(losses @ gains) / np.maximum(passing, TRICKLE), 1)
        conductance = self._conductance(depth.value, elements.mean @ imbalance)
        east -= self._level_slope[0] * conductance
        north -= self._level_slope[1] * conductance
        return east.through(losses @ from_east) + north.through(losses @ from_north)

    def _conductance(self, depth: np.ndarray, imbalance: np.ndarray) -> np.ndarray:
        """The flux with which the smoothing answers a slope, on each triangle.

        Where the flow's own continuity is off by the share `imbalance`, the solver flickers. Small changes would grow
        there, so they are smoothed by that share too. Across a slender triangle, the flux would outweigh all the flow
        along it, so it fades with the triangle's regularity.
        """
        elements, flow = self.elements, self._flow
        rate = elements.mean @ (self._drag.value * flow.wet)
        rate += (elements.mean @ flow.least_speed) / np.sqrt(elements.area) + self._viscosity.value / elements.area
        return (flow.smoothing + imbalance) * elements.regularity() ** 2 * GRAVITY * depth / rate
