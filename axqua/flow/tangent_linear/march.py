"""The tangent linear over time: from frame to frame, with one factorisation for each.

A step of t seconds is Rosenbrock's (1963) with a complex coefficient c = (1 + i) / 2: an implicit step of c t seconds
gives y, and Re(y / c) is the result. For a constant flow that is of second order, and it damps all that is faster than
the frames. A solver's flow is often unstable in some spots, at rates of any size. A real step would divide by 0 where
one of them is 1 / t. This one lets such a spot double at most, unless it also swings at just that rate.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from axqua.core.quantities import DEPTH
from axqua.flow.fields import Table
from axqua.flow.tangent_linear.flow import Flow
from axqua.flow.tangent_linear.perturbation import Perturbation
from axqua.flow.tangent_linear.system import NoDerivativesError, TangentLinear

_MOST_GROUPS = 1 << 14  # a quarter of a steady flow's, since a flood needs some thirty factorisations
_FIRST_STEPS = 8  # up to the second frame, which may lie a whole spin-up after the first
_COMPLEX = (1 + 1j) / 2
# Twice the roughness or discharge cannot deepen the water by much more than its greatest depth.
_REASONABLE = 2.0
_WILD_NODES = 0.01  # the share of the wet nodes that may pass that bound; a node at the shore does so for a moment


def march(times: np.ndarray, moments: Iterable[tuple[Flow, Sequence[Perturbation]]]) -> Iterator[tuple[Flow, Table]]:
    """Each flow with the derivatives (nodes, parameters) of its fields.

    `times` begin with the start of the run, which no parameter changes. The `moments` are those of the other times.
    Up to the first of them the flow is taken as constant. So a long lead-in ends at the derivatives of a steady flow.
    """
    now: Table = {}
    for (flow, perturbations), seconds in zip(moments, np.diff(times), strict=True):
        steps = 1 if now else _FIRST_STEPS
        tangent = TangentLinear(flow, perturbations, _MOST_GROUPS, _COMPLEX * seconds / steps)
        for _ in range(steps):
            end = tangent.changes(np.eye(len(perturbations)), now)
            now = {name: (values / _COMPLEX).real for name, values in end.items()}
        del tangent  # so that the factors of two frames are never held together
        _require_reason(flow, perturbations, now)
        yield flow, now


def _require_reason(flow: Flow, perturbations: Sequence[Perturbation], changes: Table) -> None:
    """Sets the changes to 0 at the few nodes where they have grown beyond reason, and raises if those are many."""
    sizes = np.array([perturbation.size for perturbation in perturbations])
    is_wild = ~(np.abs(changes[DEPTH]) * sizes <= _REASONABLE * flow.depth.max()).all(axis=1)
    if is_wild.sum() > _WILD_NODES * flow.wet.sum():
        raise NoDerivativesError("the derivatives grow beyond reason")
    for values in changes.values():
        values[is_wild] = 0
