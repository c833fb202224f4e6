"""The covariance function that all outputs share, and its fit to the runs."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve
from scipy.optimize import minimize

T = dict(
    amp=-0.5,
    ampsd=1.5,
    len=0.5,
    lensd=1.0,
    warp=0.2,
    warpsd=0.3,
    rel=1.0,
    neff=3.0,
    nug=-14.0,
    nugsd=6.0,
    tol=0.1,
    tol2=0.12,
    infl=1.0,
    norm=0.0,
    own=0.5,
)


@dataclass(frozen=True)
class Kernel:
    """A linear trend plus a Matern 5/2 process, over parameters that are each bent by a power."""

    relevance: np.ndarray
    lengths: np.ndarray
    bends: np.ndarray
    amplitude: float
    nugget: float

    def bent(self, unit: np.ndarray) -> np.ndarray:
        return np.expm1(self.bends * (unit - 0.75)) / self.bends

    def __call__(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        a, b = self.bent(a), self.bent(b)
        return (a * self.relevance**2) @ b.T + self.amplitude * _matern(_distances(a / self.lengths, b / self.lengths))

    def diagonal(self, a: np.ndarray) -> np.ndarray:
        return self.bent(a) ** 2 @ self.relevance**2 + self.amplitude


def _distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    square = a @ (-10 * b.T)
    square += 5 * np.einsum("ij,ij->i", a, a)[:, None]
    square += 5 * np.einsum("ij,ij->i", b, b)
    return np.sqrt(np.maximum(square, 0, out=square), out=square)


def _matern(r: np.ndarray) -> np.ndarray:
    return (1 + r * (1 + r / 3)) * np.exp(-r)


def _kernel(vector: np.ndarray) -> Kernel:
    relevance, lengths, bends = vector[3:].reshape(3, -1)
    return Kernel(
        np.exp(relevance),
        np.exp(vector[2] + lengths - relevance),
        bends + 1e-9,
        np.exp(2 * vector[0]),
        np.exp(vector[1]),
    )


def fit_kernel(unit, scores, log_spans):
    count, d = unit.shape
    gram = scores @ scores.T
    spectrum = np.linalg.svd(scores, compute_uv=False)
    weight = min(T["neff"], spectrum.sum() ** 2 / (spectrum**2).sum()) if scores.size else 0.0
    centre = np.r_[T["amp"], T["nug"], T["len"], np.zeros(2 * d), T["warp"] * log_spans]
    spread = np.r_[
        T["ampsd"],
        T["nugsd"],
        T["lensd"],
        np.full(d, T["rel"]),
        np.full(d, T["own"]),
        np.maximum(T["warpsd"] * log_spans, 0.5),
    ]
    if count < 3 or not weight:
        return _kernel(centre)

    def objective(z):
        kernel = _kernel(centre + spread * z)
        x = kernel.bent(unit)
        scaled = x / kernel.lengths
        r = _distances(scaled, scaled)
        smooth = kernel.amplitude * _matern(r)
        matrix = (x * kernel.relevance**2) @ x.T + smooth
        matrix[np.diag_indices(count)] += kernel.nugget + 1e-11 * matrix.diagonal().max()
        factor = np.linalg.cholesky(matrix)
        inverse = cho_solve((factor, True), np.eye(count), check_finite=False)
        ones = inverse.sum(axis=1)
        inverse -= np.outer(ones, ones) / ones.sum()
        solved = inverse @ scores
        misfit = np.vdot(solved, scores)
        value = np.log(factor.diagonal()).sum() + 0.5 * np.log(ones.sum()) + 0.5 * (count - 1) * np.log(misfit)
        slope = 0.5 * (inverse - (count - 1) / misfit * solved @ solved.T)
        radial = slope * (kernel.amplitude * 5 / 3 * (1 + r) * np.exp(-r))
        pull = 2 * (radial @ scaled - radial.sum(axis=1)[:, None] * scaled)
        trend = 2 * slope @ x * kernel.relevance**2
        by_length = -(pull * scaled).sum(axis=0)
        by_bend = ((unit - 0.75) * (kernel.bends * x + 1) - x) / kernel.bends
        gradient = np.r_[
            2 * np.vdot(slope, smooth),
            kernel.nugget * slope.trace(),
            by_length.sum(),
            (trend * x).sum(axis=0) - by_length,
            by_length,
            ((trend + pull / kernel.lengths) * by_bend).sum(axis=0),
        ]
        return weight * value + 0.5 * z @ z, weight * gradient * spread + z

    found = minimize(
        objective,
        np.zeros(len(centre)),
        jac=True,
        method="L-BFGS-B",
        bounds=[(-4, 4)] * len(centre),
        options={"maxiter": 60, "ftol": 1e-6},
    )
    return _kernel(centre + spread * found.x)
