"""How far a solver's approximate derivatives can be trusted, and their correction by the runs.

Between the anchor run and another run k, output i changes by the mean of the two runs' slopes times the step:

    change[k, i] = sum over j of step[k, j] (mean_slope[k, i, j] (1 + column[j] + group[i] + entry[i, j]) + stray[i, j])

`column` and `group` say that all slopes of one parameter, or of one quantity, are off by a factor. `entry` is the
relative error of a single slope, and `stray` an error that does not scale with it. All are normal with mean 0, and
their sizes are fitted to the runs. A parameter without derivatives has only a `stray` part, which is large.

Each run has the solver's noise besides. A part of it is each output's own. Another is shared: it moves whole reaches
up or down, as a change of the parameters would. Over a short step it must not pass for an error of the slopes.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize

_THIRD_ORDER = 0.2  # the error of the mean slope over a step, as a share of the slope's change along it; empirical
_INDEPENDENT = 60  # neighbouring outputs err alike, so no survey counts as more independent outputs than this
_PATTERNS = 3  # the slopes' leading directions, along which noise is shared. They are the widest in space.
_FAINTEST_PATTERN = 0.02  # of the strongest. A fainter one may be rounding, and is not scaled up to the same size.
_FITTED_CELLS = 1500  # outputs times steps, which is many times what counts as independent
_FEWEST_FITTED = 30  # outputs, however many steps there are
_LEAST_SLOPE = 0.02  # of the mean over the parameters. A derivative of 0 may be wrong too, as where a zone is just dry.


class _Sizes(NamedTuple):
    """The standard deviations of the errors."""

    column: float  # also that of `group`
    entry: float
    stray: float  # as a share of the parameter's typical slope
    noise: float  # each output's own, in sigmas
    sharing: float  # the shared noise, as a multiple of that
    unknown: float  # `stray` of a parameter without derivatives


# Their log-normal priors. The medians are what linearised flow equations achieve: about a tenth. TELEMAC's floods on
# the Rhine and the Culm have a sharing of 0.2 to 0.8.
_MEDIANS = _Sizes(column=0.15, entry=0.1, stray=0.04, noise=0.01, sharing=0.5, unknown=1.0)
_LOG_SDS = _Sizes(column=0.7, entry=0.8, stray=1.2, noise=1.5, sharing=1.0, unknown=1.5)


@dataclass(frozen=True, eq=False)
class CorrectedSlopes:
    """In sigmas of each output, per unit of each axis."""

    mean: np.ndarray  # (n, d), at the anchor
    scattered: np.ndarray  # (d, d): the covariance of an output's slopes that is its own, averaged over the outputs
    shared: np.ndarray  # (d, d): the same for the errors that all outputs share
    noise: float  # of the solver, with both its parts
    shared_noise: np.ndarray  # (N, n), as found in each run
    anchor_variance: float  # of the shared noise that is left in the anchor, averaged over the outputs
    gradient_error: float  # the relative error of a single slope that no factor explains


@dataclass(frozen=True, eq=False)
class _Steps:
    """The K steps from the anchor, for some outputs."""

    steps: np.ndarray  # (K, d)
    runs: np.ndarray  # (K, N): 1 for the run at which a step ends, and -1 for the anchor
    terms: np.ndarray  # (n, K, d): mean slope times step
    groups: np.ndarray  # (n, G): 1 for the group of each output
    patterns: np.ndarray  # (n, P), of the shared noise. Their mean squares add up to 1.
    misses: np.ndarray  # (n, K): the real change minus the sum of the terms
    curvature: np.ndarray  # (n, K): the variance of what the mean slope leaves out
    typical: np.ndarray  # (d,): the RMS slope of each parameter
    known: np.ndarray  # (d,): whether it has derivatives

    def thinned(self) -> Self:
        """With enough of the outputs, evenly spread, to find all that they share."""
        count = max(_FITTED_CELLS // max(len(self.steps), 1), _FEWEST_FITTED)
        rows = np.linspace(0, len(self.terms) - 1, min(count, len(self.terms))).astype(int)
        return replace(
            self,
            terms=self.terms[rows],
            groups=self.groups[rows],
            patterns=self.patterns[rows],
            misses=self.misses[rows],
            curvature=self.curvature[rows],
        )

    def stray_variance(self, sizes: _Sizes) -> np.ndarray:
        return (self.typical * np.where(self.known, sizes.stray, sizes.unknown)) ** 2

    def own_covariance(self, sizes: _Sizes) -> np.ndarray:
        """Of each output's misses (n, K, K), from all errors that are its own."""
        covariance = sizes.entry**2 * (self.terms @ self.terms.mT)
        covariance += (self.steps * self.stray_variance(sizes)) @ self.steps.T
        covariance += sizes.noise**2 * self.runs @ self.runs.T
        return covariance + self.curvature[:, :, None] * np.eye(len(self.steps))


class _Regression:
    """The posterior of the errors that the outputs share, for given sizes.

    Its coefficients are the factors of the parameters, those of the groups, and each run's noise along each pattern.
    """

    def __init__(self, data: _Steps, sizes: _Sizes) -> None:
        of_groups = data.terms.sum(axis=2, keepdims=True) * data.groups[:, None]
        of_noise = [data.runs * pattern[:, None, None] for pattern in data.patterns.T]
        design = np.concatenate([data.terms, of_groups, *of_noise], axis=2)
        factors = data.terms.shape[2] + data.groups.shape[1]
        prior = np.where(np.arange(design.shape[2]) < factors, sizes.column, sizes.sharing * sizes.noise)

        root = np.linalg.cholesky(data.own_covariance(sizes))
        whiten = np.linalg.inv(root)
        misses = (whiten @ data.misses[:, :, None]).ravel()
        design = (whiten @ design).reshape(len(misses), len(prior)) * prior
        weight = min(1, _INDEPENDENT / len(data.misses))
        precision = weight * design.T @ design + np.eye(len(prior))
        pull = weight * design.T @ misses
        covariance = np.linalg.inv(precision)

        own = 0.5 * misses @ misses + np.log(np.diagonal(root, axis1=1, axis2=2)).sum()
        shared = 0.5 * (np.linalg.slogdet(precision)[1] - pull @ covariance @ pull)
        self.minus_log_evidence = float(weight * own + shared)

        mean = prior * (covariance @ pull)
        covariance *= np.outer(prior, prior)
        self.factors = mean[:factors]
        self.factor_covariance = covariance[:factors, :factors]
        self.noise = mean[factors:].reshape(len(of_noise), -1)  # (P, N)
        self.noise_variance = covariance.diagonal()[factors:].reshape(self.noise.shape)


def corrected_slopes(
    x: np.ndarray, outputs: np.ndarray, slopes: np.ndarray, anchor: int, group: np.ndarray
) -> CorrectedSlopes:
    """From runs at `x` (N, d) with `outputs` (N, n) and `slopes` (N, n, d), which are NaN where there are none."""
    d = x.shape[1]
    data = _steps(x, outputs, slopes, anchor, group)
    some = data.thinned()
    sizes = _fitted_sizes(some)
    found = _Regression(some, sizes)
    given = np.nan_to_num(slopes[anchor])
    factors = found.factors[:d] + (data.groups @ found.factors[d:])[:, None]
    shared_noise = data.patterns @ found.noise
    residuals = data.misses - np.einsum("nkd,nd->nk", data.terms, factors) - shared_noise @ data.runs.T

    # How each output's own slopes covary with its whitened misses, (n, K, d).
    whiten = np.linalg.inv(np.linalg.cholesky(data.own_covariance(sizes)))
    stray_variance = data.stray_variance(sizes)
    cross = whiten @ (sizes.entry**2 * data.terms * given[:, None] + data.steps * stray_variance)
    mean = given * (1 + factors) + np.einsum("nkd,nk->nd", cross, np.einsum("njk,nk->nj", whiten, residuals))

    squares = given.T @ given / len(given)
    flat = cross.reshape(-1, d)
    with_groups = np.hstack([np.eye(d), np.tile(data.groups.mean(axis=0), (d, 1))])  # adds their mean factor to each
    return CorrectedSlopes(
        mean,
        scattered=np.diag(sizes.entry**2 * squares.diagonal() + stray_variance) - flat.T @ flat / len(given),
        shared=squares * (with_groups @ found.factor_covariance @ with_groups.T),
        noise=float(sizes.noise * np.hypot(1, sizes.sharing)),
        shared_noise=shared_noise.T,
        anchor_variance=float(found.noise_variance[:, anchor].mean()),
        gradient_error=float(np.hypot(sizes.entry, sizes.stray)),
    )


def _steps(x: np.ndarray, outputs: np.ndarray, slopes: np.ndarray, anchor: int, group: np.ndarray) -> _Steps:
    others = np.arange(len(x)) != anchor
    runs = np.eye(len(x))[others] - ~others
    steps = runs @ x
    at_anchor = np.nan_to_num(slopes[anchor])
    half_change = np.nan_to_num(slopes[others].transpose(1, 0, 2) - slopes[anchor][:, None]) / 2
    terms = (at_anchor[:, None] + half_change) * steps
    curvature = ((2 * _THIRD_ORDER * half_change * steps) ** 2).sum(axis=2)
    misses = (runs @ outputs).T - terms.sum(axis=2)

    # A parameter without derivatives is taken to act like the others, and by at least one sigma across its limits.
    known = ~np.isnan(slopes[anchor, 0])
    typical = np.sqrt((at_anchor**2).mean(axis=0))
    usual = typical[known].mean()
    typical = np.where(known, np.hypot(typical, _LEAST_SLOPE * usual), np.hypot(usual, 1))
    groups = (group[:, None] == np.unique(group)).astype(float)
    curvature += curvature.mean(axis=0)
    return _Steps(steps, runs, terms, groups, _patterns(at_anchor), misses, curvature, typical, known)


def _patterns(slopes: np.ndarray) -> np.ndarray:
    """The leading directions (n, P) of the outputs in which the `slopes` (n, d) act."""
    leading = slopes @ np.linalg.eigh(slopes.T @ slopes)[1][:, -_PATTERNS:]
    sizes = np.sqrt((leading**2).mean(axis=0))
    return leading / np.maximum(sizes, _FAINTEST_PATTERN * sizes.max() + 1e-300) / np.sqrt(len(sizes))


def _fitted_sizes(data: _Steps) -> _Sizes:
    """The most probable ones."""
    if not len(data.steps):
        return _MEDIANS

    def sizes(z: np.ndarray) -> _Sizes:
        return _Sizes(*(np.array(_MEDIANS) * np.exp(np.array(_LOG_SDS) * z)))

    def objective(z: np.ndarray) -> float:
        return _Regression(data, sizes(z)).minus_log_evidence + 0.5 * z @ z

    limits = [(-4, 4)] * len(_MEDIANS)  # in standard deviations of the priors
    options = {"maxiter": 25, "ftol": 1e-4, "eps": 1e-4}
    return sizes(minimize(objective, np.zeros(len(limits)), method="L-BFGS-B", bounds=limits, options=options).x)
