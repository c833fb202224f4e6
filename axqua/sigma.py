"""The one error formula, for every job."""

import numpy as np
from numpy.typing import ArrayLike


def sigma(own: ArrayLike, relative: ArrayLike, value: ArrayLike) -> np.ndarray:
    """The standard deviation of a measurement: its own absolute error and a share of `value`, in quadrature."""
    return np.hypot(own, np.multiply(relative, value))
