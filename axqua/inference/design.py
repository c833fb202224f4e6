"""The runs that are made before anything is known about the model."""

from collections.abc import Sequence

import numpy as np

from axqua.inference.problem import Prior, Settings, Space


def first_design(priors: Sequence[Prior], settings: Settings) -> np.ndarray:
    """Parameter sets (k, d): a Latin hypercube over the priors whose columns are as unalike as possible."""
    space, rng = Space(priors), np.random.default_rng([settings.seed, 0])
    count = first_design_size(len(space), settings)
    levels = (np.arange(count) + 0.5) / count
    designs = rng.permuted(np.tile(levels[:, None], (400, 1, len(space))), axis=1)
    return space.quantile(0.5 + (designs[np.argmax(_merit(designs))] - 0.5) * 1.0)


def first_design_size(dimensions: int, settings: Settings) -> int:
    if settings.init_runs:
        return min(settings.init_runs, settings.max_runs)
    whole_batches = -(-(dimensions + 2) // settings.batch) * settings.batch
    # One run is kept for the best parameters, unless that leaves too few to see any change.
    return min(whole_batches, max(settings.max_runs - 1, 2), settings.max_runs)


def _merit(designs: np.ndarray) -> np.ndarray:
    """How well each design pins down a linear trend, and how far apart its two closest runs are."""
    centred = designs - 0.5
    inner = centred @ centred.transpose(0, 2, 1)
    own = np.einsum("kii->ki", inner)
    closest = (own[:, :, None] + own[:, None] - 2 * inner + 1e9 * np.eye(designs.shape[1])).min(axis=(1, 2))
    return np.log(np.linalg.svd(centred, compute_uv=False) + 1e-3).sum(axis=1) + 0.5 * np.log(closest)
