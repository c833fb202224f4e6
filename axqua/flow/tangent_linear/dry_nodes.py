"""Continuity where some nodes are dry: such a node gives no more water than it gets.

Finite elements say what each corner of a triangle gains. TELEMAC turns that into flows along the edges, and scales
those that leave a dry node by one factor, so that the depth stays 0. A dry node thus passes on any change of what it
gets, in the proportions of its outflows.
"""

import numpy as np
from scipy import sparse

from axqua.flow.tangent_linear.linearised import weighted_rows
from axqua.flow.tangent_linear.unknowns import pieces

_SWEEPS = 4  # water seldom passes more dry nodes in a row, since a triangle without a wet corner carries none
TRICKLE = 1e-12  # m3/s. So much goes to each neighbour, so that a dry node without an outflow shares evenly.


def net_outflows(triangles: np.ndarray, gains: np.ndarray, is_wet: np.ndarray) -> sparse.csr_array:
    """The matrix from small changes of the `gains` (triangles, 3), flattened, to those of what each wet node loses."""
    own_nodes = len(is_wet)
    triangles, is_wet = _parted(triangles, is_wet)
    nodes = len(is_wet)
    source, target, along_edges = _edges(triangles, gains, nodes)
    flows = along_edges @ gains.ravel()
    outflows = np.bincount(source, flows, nodes) + TRICKLE
    factors = is_wet * 1.0
    for _ in range(_SWEEPS):
        inflows = np.bincount(target, flows * factors[source], nodes)
        factors = np.where(is_wet, 1, np.minimum(inflows / outflows, 1))
    losses = weighted_rows(np.column_stack([source, target]), np.outer(factors[source], (1, -1)), nodes).T
    passing_on = _passing_on(triangles, sparse.csr_array((flows, (target, source)), (nodes, nodes)), is_wet)
    return passing_on.tocsr()[:own_nodes] @ (losses @ along_edges)


def _parted(triangles: np.ndarray, is_wet: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With new dry nodes, one for each body of water that a dry node touches. So none leaks into a pond."""
    body = pieces(triangles, np.where(is_wet, 0, -1)).astype(np.int64)
    is_dry = ~is_wet[triangles]
    touched = np.where(is_dry, 0, body[triangles]).max(axis=1, keepdims=True)
    keys, numbers = np.unique((touched * len(is_wet) + triangles)[is_dry], return_inverse=True)
    parted = triangles.copy()
    parted[is_dry] = len(is_wet) + numbers
    return parted, np.pad(is_wet, (0, len(keys)))


def _edges(triangles: np.ndarray, gains: np.ndarray, nodes: int) -> tuple[np.ndarray, np.ndarray, sparse.csr_array]:
    """The node at which the flow along each edge starts, that at which it ends, and the matrix from gains to flows.

    The corner that gains or loses most exchanges its water with the other two, which exchange none.
    """
    first = 3 * np.arange(len(triangles))[:, None]
    largest = np.abs(gains).argmax(axis=1, keepdims=True)
    others = (first + (largest + np.arange(1, 3)) % 3).ravel()
    start = triangles.ravel()[first + largest].repeat(2).astype(np.int64)
    end = triangles.ravel()[others]
    keys, edge = np.unique(np.minimum(start, end) * nodes + np.maximum(start, end), return_inverse=True)
    upward = np.sign(end - start)
    is_upward = np.bincount(edge, upward * gains.ravel()[others]) >= 0
    ends = np.divmod(keys, nodes)
    source, target = np.where(is_upward, ends, ends[::-1])
    signs = upward * np.where(is_upward, 1.0, -1.0)[edge]
    return source, target, sparse.csr_array((signs, (edge, others)), (len(keys), gains.size))


def _passing_on(triangles: np.ndarray, flows: sparse.csr_array, is_wet: np.ndarray) -> sparse.csr_array:
    """The matrix that hands what a dry node gets to the wet ones that it feeds. `flows` go from column to row."""
    shore = triangles[~is_wet[triangles].all(axis=1)]
    corners = weighted_rows(shore, np.ones(shore.shape), len(is_wet))
    wet = sparse.diags_array(is_wet * 1.0)
    feeding = wet @ (flows + TRICKLE * corners.T @ corners)
    return wet + feeding @ sparse.diags_array(~is_wet / np.maximum(feeding.sum(axis=0), TRICKLE))
