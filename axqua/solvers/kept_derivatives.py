"""The derivatives at a trial's points, kept in the run's folder, so that a resumed job need not compute them again."""

import contextlib
import hashlib
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from axqua.core.files import replacing
from axqua.flow.sites import Sites
from axqua.solvers.solver import Trial

DAMAGED = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile)
_REVISION = 4  # raise it when the derivatives change, so that those in a run's folder are computed again
_MOST_KEPT = 1 << 21  # numbers in a run's folder for one set of points; more are computed again when asked for


def kept_derivatives(
    folder: Path, trial: Trial, sites: Sites, compute: Callable[[], Mapping[str, np.ndarray]]
) -> dict[str, np.ndarray]:
    """By parameter (points, quantities): what `compute` gives, or gave when it was first asked the same."""
    names = repr((_REVISION, list(trial.parameters), trial.quantities)).encode()
    places = (sites.places, sites.line, sites.digests)
    moments = (sites.is_maximum, sites.time, sites.interval, sites.arrival_depth)
    question = hashlib.sha256(b"".join([names, *(array.tobytes() for array in (*places, *moments))]))
    path = folder / f"derivatives-{question.hexdigest()[:16]}.npz"
    try:
        with np.load(path) as kept:
            covered, slopes = kept["names"].tolist(), kept["slopes"]
    except DAMAGED:
        with np.errstate(all="ignore"):  # what is not finite is left out
            computed = compute()
            covered, slopes = list(computed), np.array(list(computed.values()), np.float32)
        if slopes.size <= _MOST_KEPT:
            with contextlib.suppress(OSError), replacing(path) as scratch:  # a finished case may be read-only
                np.savez(scratch, names=np.array(covered, str), slopes=slopes)
    return {name: own.astype(float) for name, own in zip(covered, slopes, strict=True) if np.isfinite(own).all()}
