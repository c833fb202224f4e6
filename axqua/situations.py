"""Boundary values, and the points at which a model is sampled."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

BASE = "base"
DISCHARGE_FACTOR = "discharge_factor"  # the parameter that scales all inflows, with any solver


def slug(name: str) -> str:
    """`name` as it stands in file names: a to z and digits, unless it is written in another script."""
    dropped = r"[^a-z0-9]+" if re.search("[a-z]", name.lower()) else r"[\W_]+"
    return re.sub(dropped, "-", name.lower()).strip("-")


@dataclass(frozen=True)
class Situation:
    """A set of boundary values. What is None stays as in the built model."""

    name: str = BASE
    prescribed_flowrate: float | None = None  # m3/s in all
    inflows: Mapping[int, float] | None = None  # m3/s by boundary number; wins over the total
    prescribed_elevation: float | None = None  # m at the outflow, as stated or from the rating curve
    duration: float | None = None  # s; without it, a steady run goes on until it settles

    @property
    def discharge(self) -> float | None:
        """The total inflow in m3/s, where the situation states one."""
        return sum(self.inflows.values()) if self.inflows else self.prescribed_flowrate


@dataclass(frozen=True, eq=False)
class Points:
    """Positions in the model's coordinates, as arrays of one length."""

    ids: "np.ndarray"  # the user's IDs as text; two sources may share one
    x: "np.ndarray"
    y: "np.ndarray"
    z: "np.ndarray"  # height of the reading; a 2D model ignores it
    relative_height: "np.ndarray"  # 0 at the bed, 1 at the surface; NaN where `z` counts

    def __len__(self) -> int:
        return len(self.x)
