"""The tangent linear of a finished run: the derivatives at its points, and the state in which the next run starts."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from axqua.core.files import replacing
from axqua.flow.history import NotKeptError, Watch
from axqua.flow.selafin import Selafin
from axqua.flow.sites import Sites
from axqua.flow.tangent_linear.field_change import Parameters, field_change
from axqua.flow.tangent_linear.flood import Slopes, flood_slopes
from axqua.flow.tangent_linear.flow import Flow
from axqua.flow.tangent_linear.sampling import derivatives_at
from axqua.flow.tangent_linear.system import FAILURES, NoDerivativesError
from axqua.solvers.kept_derivatives import DAMAGED, kept_derivatives
from axqua.solvers.telemac.equations import built_flow, flow_at, perturbations_of, read_flow
from axqua.solvers.telemac.flood_frames import KEY_FRAMES
from axqua.solvers.telemac.forcing import FLOWS, LEVELS
from axqua.solvers.telemac.parameters import Values, built_value
from axqua.solvers.telemac.plan import HISTORY, WATCH, TelemacPlan
from axqua.solvers.telemac.results import KeptFrames
from axqua.solvers.telemac.variant import Variant

_SLOPES = "derivatives.npz"  # of a flood


def derivatives_of(folder: Path, variant: Variant, sites: Sites, is_steady: bool = True) -> dict[str, np.ndarray]:
    """By parameter, for those of the variant's trial that the equations cover."""
    compute = partial(_of_steady_run if is_steady else _of_flood, folder, variant, sites)
    try:
        return kept_derivatives(folder, variant.trial, sites, compute)
    except (*FAILURES, *DAMAGED, NotKeptError):
        return {}


def replace_key_frames(folder: Path, variant: Variant) -> None:
    """Puts a flood's derivatives on the whole mesh in the place of its key frames, if it has any.

    After a failure that may pass, such as a full disk, the frames stay for the next question.
    """
    if not (folder / KEY_FRAMES).exists():
        return
    with contextlib.suppress(*FAILURES, *DAMAGED):
        frames, end = Selafin(folder / KEY_FRAMES), read_flow(folder, variant)
        frames.counts_from = TelemacPlan.load(folder).counts_from
        watch = Watch.load(folder / WATCH) if (folder / HISTORY).exists() else None
        perturbations = partial(perturbations_of, model=variant.model, parameters=variant.trial.parameters)
        moment = partial(flow_at, end, frames)
        with contextlib.suppress(NoDerivativesError), replacing(folder / _SLOPES) as scratch:
            flood_slopes(frames, range(frames.frames), moment, perturbations, watch).save(scratch)
        (folder / KEY_FRAMES).unlink()
        (folder / WATCH).unlink(missing_ok=True)


def _of_flood(folder: Path, variant: Variant, sites: Sites) -> dict[str, np.ndarray]:
    replace_key_frames(folder, variant)
    plan = TelemacPlan.load(folder)
    frames = KeptFrames(folder, variant.model.module, variant.model.mesh, plan.counts_from)
    slopes = Slopes.load(folder / _SLOPES).at(frames, sites, variant.trial.quantities, plan.wet_depth)
    return {name: own for name, own in slopes.items() if name in variant.trial.parameters}


def _of_steady_run(folder: Path, variant: Variant, sites: Sites) -> dict[str, np.ndarray]:
    trial, flow = variant.trial, read_flow(folder, variant)
    perturbations = perturbations_of(flow, variant.model, trial.parameters)
    if not perturbations or not trial.quantities:
        return {}
    wet_depth = TelemacPlan.load(folder).wet_depth
    slopes = derivatives_at(flow, list(perturbations.values()), sites, trial.quantities, wet_depth)
    return dict(zip(perturbations, slopes, strict=True))


def change_from_runs(
    folder: Path, variant: Variant, made: Sequence[Parameters], weights: Sequence[float]
) -> dict[str, np.ndarray]:
    """What to add to the weighted sum of the runs that were `made`, of which the first lies in `folder`."""
    try:
        return _change(read_flow(folder, variant), variant, made, weights)
    except FAILURES:
        return {}


def change_from_built(variant: Variant) -> dict[str, np.ndarray]:
    """What to add to the model's own initial state, if that is the steady flow at the built values."""
    model, trial = variant.model, variant.trial
    as_built = Variant(model, Values(), replace(trial, parameters={})).forcing
    is_built_situation = all(as_built.listed(keyword) == model.forcing.listed(keyword) for keyword in (FLOWS, LEVELS))
    if not is_built_situation or model.steady_from != model.forcing.start:
        return {}
    built = {name: built_value(model, name, lambda module: {}) for name in trial.parameters}
    try:
        flow = built_flow(model)
        return _change(flow, variant, [{k: v for k, v in built.items() if v is not None}], [1.0]) if flow else {}
    except FAILURES:
        return {}


@np.errstate(all="ignore")  # what is not finite is left out
def _change(
    flow: Flow, variant: Variant, made: Sequence[Parameters], weights: Sequence[float]
) -> dict[str, np.ndarray]:
    wanted = variant.trial.parameters
    perturbations = perturbations_of(flow, variant.model, {name: made[0][name] for name in wanted if name in made[0]})
    return field_change(flow, perturbations, wanted, made, weights)
