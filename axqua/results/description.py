"""The model and the conditions of its runs, as a report describes them to a reviewer."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from axqua.core.quantities import LEVEL
from axqua.core.situations import Situation
from axqua.core.text import number
from axqua.results.result import Number, Record
from axqua.runs.run import Run
from axqua.solvers.facts import Boundary
from axqua.solvers.solver import Model, Solver
from axqua.study.study import Study


class Conditions(Record):
    """The boundary values and the mass balance of one run. What the solver does not tell is None."""

    boundaries: dict[str, str]  # in words, by name
    duration: Number  # s of an unsteady flow
    flux_imbalance: Number
    volume_error: Number  # the share of the water that was lost or gained


def conditions(study: Study, run: Run) -> Conditions:
    situation = run.trial.situation
    solver = study.solver.of(situation)
    timeline = solver.timeline(situation)
    boundaries: dict[str, list[str]] = {}
    for boundary in boundaries_of(solver, situation):
        boundaries.setdefault(boundary.name, []).append(_in_words(boundary))
    return Conditions(
        boundaries={name: " and ".join(values) for name, values in boundaries.items()},
        duration=timeline.end - (timeline.begin or 0) if timeline.unsteady and timeline.end else None,
        flux_imbalance=run.outcome.flux_imbalance,
        volume_error=solver.model.facts.volume_error(run.folder),
    )


def boundaries_of(solver: Solver, situation: Situation) -> Iterator[Boundary]:
    """The situation's boundaries. A steady one has only their final values, since a ramp before them does not count."""
    is_steady = not solver.timeline(situation).unsteady
    for one in solver.model.facts.boundaries(situation, solver.model.inflows):
        has_ramp = is_steady and not isinstance(one.values, str)
        yield replace(one, values=one.values[-1:], times=one.times[-1:]) if has_ramp else one


def _in_words(boundary: Boundary) -> str:
    if isinstance(boundary.values, str):
        return boundary.values
    is_level = boundary.quantity == LEVEL
    ends = (float(end) for end in (boundary.values.min(), boundary.values.max()))
    texts = dict.fromkeys(f"{end:.2f}" if is_level else number(end) for end in ends)
    return f"{' to '.join(texts)} {'m' if is_level else 'm³/s'}"


def model_description(model: Model, run: Run) -> dict[str, str]:
    """The model in words, by subject. The solver's version is that of the `run`."""
    version = model.facts.version(run.folder)
    return {
        "solver": f"{model.label}, version {version}" if version else model.label,
        **dict(_mesh(model)),
        **model.facts.settings(),
        **{name: f"{value:g}" for name, value in model.constants.items()},
    }


def _mesh(model: Model) -> Iterator[tuple[str, str]]:
    if model.nodes is None or model.triangles is None:
        return
    corners = model.nodes[model.triangles]
    east, north = (corners - np.roll(corners, 1, axis=1)).T
    area = np.abs(east[0] * north[1] - east[1] * north[0]).sum() / 2
    size = f"{number(area / 1e6)} km²" if area >= 1e5 else f"{number(area)} m²"
    yield "mesh", f"{len(model.nodes):,} nodes and {len(corners):,} triangles, over {size}"
    shortest, median, longest = (number(edge, digits=2) for edge in np.quantile(np.hypot(east, north), [0, 0.5, 1]))
    yield "edges of the mesh", f"{shortest} to {longest} m, with a median of {median} m"
