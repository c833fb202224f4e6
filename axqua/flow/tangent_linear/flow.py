"""One moment of a finished run, with all that its equations depend on."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from axqua.flow.mesh import Mesh
from axqua.flow.tangent_linear.resistance import Resistance

_FILM, _FILM_SHARE = 0.005, 0.01  # m, and of the largest depth, for a flume: thinner water counts as dry
_CREEP = 1e-3  # m/s; still water takes this speed, so that it has some friction
_C_MU = 0.09  # of the k-epsilon model


@dataclass(frozen=True, eq=False)
class Opening:
    """An open boundary."""

    number: int
    nodes: np.ndarray  # along the outline, with the water on their left
    has_level: bool  # whether the level is prescribed
    has_flow: bool  # whether the discharge is
    follows_depth: bool = False  # whether an inflow's speed is spread as the square root of the depth
    curve: np.ndarray | None = None  # (k, 2) discharges and levels


@dataclass(frozen=True, eq=False)
class Flow:
    mesh: Mesh
    rings: list[np.ndarray]
    openings: list[Opening]
    bed: np.ndarray
    depth: np.ndarray
    u: np.ndarray
    v: np.ndarray
    resistances: Mapping[int | None, Resistance]  # by zone; under None where all nodes share one law
    diffusivity: float  # m2/s
    has_turbulence_model: bool = False
    tracing_seconds: float | None = None  # the time step, where it sets the length of the characteristics
    has_advection: bool = True
    tke: np.ndarray | float = 0.0  # 0 without the k-epsilon model
    dissipation: np.ndarray | float = 0.0
    smoothing: float = 0.02  # of the flow that a slope drives in crossing a triangle; it keeps levels from zigzagging

    @property
    def eddy_viscosity(self) -> np.ndarray | None:
        """In m2/s, where the result gives it."""
        return _C_MU * self.tke**2 / np.maximum(self.dissipation, np.finfo(float).eps) if np.any(self.tke) else None

    @cached_property
    def wet(self) -> np.ndarray:
        return self.depth > self._film

    @cached_property
    def _film(self) -> float:
        return min(_FILM, _FILM_SHARE * float(self.depth.max()))

    @cached_property
    def least_depth(self) -> np.ndarray:
        """The depth, kept above 0 for the friction laws."""
        return np.maximum(self.depth, self._film)

    @cached_property
    def least_speed(self) -> np.ndarray:
        return np.maximum(np.hypot(self.u, self.v), _CREEP)

    @cached_property
    def held_nodes(self) -> np.ndarray:
        """Where the water sticks to a wall."""
        rim = np.concatenate(self.rings)
        return rim[self.wet[rim] & (self.u[rim] == 0) & (self.v[rim] == 0)]
