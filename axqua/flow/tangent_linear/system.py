"""The linear system whose solution is the derivatives, factorised once for all parameters.

The state x follows M dx/dt + R(x, p) = 0, with the storage M and the parameters p. So its derivative y = dx/dp at the
end of an implicit step t follows  (M / t + dR/dx) y = M y0 / t - dR/dp.  A steady flow is one very long step.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from axqua.core.errors import InputError
from axqua.core.quantities import DEPTH, TKE, U, V
from axqua.flow.fields import Table
from axqua.flow.tangent_linear.equations import Equations
from axqua.flow.tangent_linear.flow import Flow
from axqua.flow.tangent_linear.linearised import Linearised, placed
from axqua.flow.tangent_linear.openings import Conditions, conditions_at
from axqua.flow.tangent_linear.perturbation import Perturbation
from axqua.flow.tangent_linear.unknowns import MOST_GROUPS, Unknowns, pieces

_LONG_TIME = 1e9  # s; a little storage and inertia give a pond a solution, which is that nothing changes
_ACCURACY = 1e-5  # of a solution, as its residual over the right-hand side


class NoDerivativesError(Exception):
    """The linearised equations do not describe this flow, or have no solution."""


# A run's files may also be deleted or damaged. Without derivatives the engine learns from the runs alone.
FAILURES = (NoDerivativesError, InputError, OSError, ValueError, MemoryError)


class TangentLinear:
    def __init__(
        self,
        flow: Flow,
        perturbations: Sequence[Perturbation],
        most_groups: int = MOST_GROUPS,
        seconds: complex | None = None,
    ) -> None:
        """For one implicit step of `seconds` that ends at this flow. Without `seconds` the flow is steady."""
        if not flow.wet.any():
            raise NoDerivativesError("the model is dry")
        self.unknowns = unknowns = Unknowns(flow, len(perturbations), most_groups)
        equations = Equations(flow, unknowns, perturbations)
        self.turbulence, continuity, area = equations.turbulence, equations.continuity(), equations.elements.node_area
        conditions = [conditions_at(opening, flow, unknowns, perturbations, continuity) for opening in flow.openings]
        if seconds is None:
            _require_outlets(flow, conditions)
        self.fields = {U: unknowns.u, V: unknowns.v, DEPTH: unknowns.depth}
        if np.any(flow.tke):
            self.fields[TKE] = self.turbulence * (flow.tke * flow.wet)
        for one in conditions:
            continuity += placed(one.outflow, one.nodes, len(area))
        volume = area * flow.depth
        along_x, along_y = equations.momentum()
        balances = {U: (along_x * volume, volume), V: (along_y * volume, volume), DEPTH: (continuity, area)}
        jacobian = sparse.csr_array((unknowns.count, unknowns.width))
        self._storage = {}  # by field: from its values at the start of the step to the right-hand side
        for k, (name, (balance, capacity)) in enumerate(balances.items()):
            own, storage = self.fields[name], capacity / (seconds or _LONG_TIME)
            equation = balance + own * storage
            stated = [] if name == DEPTH else [(flow.held_nodes, own[flow.held_nodes])]
            stated += [(one.nodes, one.instead[name]) for one in conditions if name in one.instead]
            for nodes, condition in stated:
                equation = _replaced(equation, nodes, condition)
                storage[nodes] = 0
            gathering = unknowns.gathering(k)
            jacobian += gathering @ equation.jacobian
            self._storage[name] = gathering @ sparse.diags_array(storage)
        self._factorise(jacobian)

    def _factorise(self, jacobian: sparse.csr_array) -> None:
        count = self.unknowns.count
        if not np.isfinite(jacobian.data).all():
            raise NoDerivativesError("the equations are not finite")
        self._row_scale = sparse.diags_array(1 / abs(jacobian[:, :count]).sum(axis=1))
        self._matrix, self._forcing = (self._row_scale @ jacobian[:, :count]).tocsc(), jacobian[:, count:]
        try:
            # Pivots on the diagonal keep the factors several times smaller. Each solution is checked instead.
            self._factors = splu(self._matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        except RuntimeError as error:
            raise NoDerivativesError(str(error)) from None

    def solution(self, steps: np.ndarray, start: Table | None = None) -> np.ndarray:
        """The unknowns and parameters (width, m) for the steps (parameters, m), to multiply a Jacobian with.

        `start` has the changes (nodes, m) of the fields at the start of the time step.
        """
        right = (-self._forcing @ steps).astype(self._matrix.dtype)
        if start:
            right += sum(storage @ start[name] for name, storage in self._storage.items())
        return np.vstack([self._solved(self._row_scale @ right), steps])

    def changes(self, steps: np.ndarray, start: Table | None = None) -> Table:
        """Of the `fields`, each as (nodes, m)."""
        solution = self.solution(steps, start)
        return {name: field.jacobian @ solution for name, field in self.fields.items()}

    def _solved(self, right: np.ndarray) -> np.ndarray:
        solution = self._factors.solve(right)
        if not (np.abs(self._matrix @ solution - right).max(axis=0) <= _ACCURACY * np.abs(right).max(axis=0)).all():
            raise NoDerivativesError("the equations are nearly singular")
        return solution


def _replaced(equation: Linearised, nodes: np.ndarray, condition: Linearised) -> Linearised:
    if not len(nodes):
        return equation
    kept = np.ones(len(equation.value))
    kept[nodes] = 0
    return equation * kept + placed(condition, nodes, len(kept))


def _require_outlets(flow: Flow, conditions: Sequence[Conditions]) -> None:
    """Water that leaves by a solver's own weir or culvert takes a way that these equations lack."""
    water = pieces(flow.mesh.triangles, np.where(flow.wet, 0, -1))
    fed, drained = set(), set()
    for one in conditions:
        bodies = set(water[one.nodes[flow.wet[one.nodes]]].tolist())
        if one.outflow.value.sum() < 0:
            fed |= bodies
        if one.outflow.value.sum() > 0 or DEPTH in one.instead:
            drained |= bodies
    if not fed <= drained:
        raise NoDerivativesError("an inflow has no open way to an outflow")
