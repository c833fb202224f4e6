"""The state that a steady run starts from, as the finished runs suggest it."""

import contextlib
from pathlib import Path

import numpy as np

from axqua.core.errors import InputError
from axqua.flow.selafin import Selafin
from axqua.solvers.telemac.plan import LAST_STATE, START, TelemacPlan, TelemacReport
from axqua.solvers.telemac.restart import WeightedFrame, blend_weights, write_restart
from axqua.solvers.telemac.steerings import PREVIOUS
from axqua.solvers.telemac.variant import Variant

_UNREADABLE = (InputError, OSError, ValueError)  # a deleted or damaged run only costs this one some time


def write_warm_start(folder: Path, variant: Variant, static: list[str], uses_derivatives: bool) -> TelemacReport | None:
    """Write the state that neighbours or derivatives suggest, if any. Returns the report of the nearest."""
    model, trial, found = variant.model, variant.trial, []
    for neighbour in [n for n in trial.neighbours if not n.offset.any()][:1] or trial.neighbours:
        try:
            result, report = Selafin(neighbour.folder / model.module.state_file), TelemacReport.load(neighbour.folder)
            if result.frames and result.nodes == model.geometry.nodes and report.ending:
                found.append((result, report, TelemacPlan.load(neighbour.folder).parameters, neighbour.offset))
        except _UNREADABLE:
            continue
    if not found:
        if uses_derivatives:
            _write_from_built(folder, variant, static)
        return None
    results, reports, parameters, offsets = zip(*found, strict=True)
    weights = blend_weights(trial.parameters, parameters, np.array(offsets)) if len(found) > 1 else {0: 1.0}
    nearest = next(iter(weights))
    source = results[nearest].path.parent
    parts = [WeightedFrame(results[index], weight=weight) for index, weight in weights.items()]
    with contextlib.suppress(*_UNREADABLE):  # only a flow that wavers has this file
        if (last := Selafin(source / LAST_STATE)).frames:  # from a mean or a blend, the eddies would have to grow again
            weights, parts = {nearest: 1.0}, [WeightedFrame(last)]
    change = {}
    if uses_derivatives:
        from axqua.solvers.telemac.derivatives import change_from_runs  # brings scipy.sparse

        made = [parameters[index] for index in weights]
        change = change_from_runs(source, variant, made, list(weights.values()))
    # The clock goes on past the model's start-up ramp, which a reset would replay.
    write_restart(folder / START, parts, model.forcing.end, static, change)
    return reports[nearest]


def _write_from_built(folder: Path, variant: Variant, static: list[str]) -> None:
    from axqua.solvers.telemac.derivatives import change_from_built

    model = variant.model
    if model.previous and model.previous_keyword == PREVIOUS and (change := change_from_built(variant)):
        parts = [WeightedFrame(model.previous, model.previous_frame)]
        write_restart(folder / START, parts, model.forcing.end, static, change)
