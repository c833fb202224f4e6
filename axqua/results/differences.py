"""What a planned state really changes against the present one: as `check` expects it, and as the runs had it."""

from collections.abc import Iterator, Mapping
from typing import Literal

import numpy as np

from axqua.core.errors import Diagnostic, InputError, SolverError
from axqua.results.calibrated import CALIBRATION, load_calibration
from axqua.results.result import Number, Record
from axqua.runs.run import Run, trial
from axqua.solvers.setup import BED, INITIAL_DEPTH, ROUGHNESS, Setting, Setup, counterpart, differs
from axqua.study.planned import own_values
from axqua.study.study import Study

Kind = Literal["bed", "roughness", "initial depth", "mesh", "boundaries", "settings"]
_FIELDS: tuple[Kind, ...] = (BED, ROUGHNESS, INITIAL_DEPTH)


class Difference(Record):
    kind: Kind
    text: str  # such as "the bed at 12 of 1,130 nodes (by +2 m)"
    n_nodes: int | None = None
    # Planned minus present, where those are numbers.
    lowest: Number = None
    highest: Number = None


def expected_differences(study: Study) -> dict[str, list[Difference]]:
    """The differences of each compared prediction, from the files alone, at the calibrated values if there are any.

    Raises `InputError` for each that differs in nothing, and for a copy of an earlier calibration's model.
    """
    best = _best_values(study)
    found = {}
    problems = []
    for survey in study.prediction:
        try:
            states = [survey.present, survey] if survey.present else [survey]
            trials = [trial(one, own_values(study, one, best).applied_to(best)) for one in states]
        except InputError as error:
            problems += error.coded("planned_state")
            continue
        if not survey.present:
            continue
        found[survey.name] = differences(*(study.solver.of(one.situation).setup(one) for one in trials))
        if not found[survey.name]:
            same = f"{survey.name!r} differs from {survey.present.name!r} in nothing that moves the water."
            advice = "Give it `works`, or check that its `steering_file` names the files that you have edited."
            problems.append(Diagnostic("planned_state", same, advice, str(study.case.file)))
    if problems:
        raise InputError(*problems)
    return found


def proven_differences(study: Study, present: Run, planned: Run) -> list[Difference]:
    """The differences as read back from both runs. Raises `SolverError` if they lack one that the files have."""
    solvers = [(study.solver.of(run.trial.situation), run) for run in (present, planned)]
    expected = differences(*(solver.setup(run.trial) for solver, run in solvers))
    found = differences(*(solver.setup(run.trial, run.folder) for solver, run in solvers))
    for difference in expected:
        if difference.kind not in {one.kind for one in found}:
            raise SolverError(
                f"{planned.trial.situation.name} changes {difference.text}, but that did not reach the solver. "
                f"Does user code, or another file of the model, set the {difference.kind}? The log is {planned.log}"
            )
    return found


def differences(present: Setup, planned: Setup) -> list[Difference]:
    return [
        *_on_the_mesh(present, planned),
        *_of_values("boundaries", present.boundaries, planned.boundaries),
        *_of_values("settings", present.settings, planned.settings),
    ]


def _best_values(study: Study) -> dict[str, float]:
    try:
        best = load_calibration(study.case.results / CALIBRATION).best
    except (FileNotFoundError, ValueError):
        return {}
    return {name: value for name, value in best.items() if name in study.parameters.names}


def _on_the_mesh(present: Setup, planned: Setup) -> Iterator[Difference]:
    if not (present.mesh and planned.mesh):
        return
    old, new = present.mesh, planned.mesh
    if not (old.are_nodes(new.x, new.y) and np.array_equal(old.triangles, new.triangles)):
        yield Difference(kind="mesh", text=f"the mesh ({len(new.x):,} nodes, against {len(old.x):,})")
    for name in (name for name in _FIELDS if name in present.fields and name in planned.fields):
        after = planned.fields[name]
        before = counterpart(new, after, old, present.fields[name])
        if (nodes := np.flatnonzero(differs(after, before))).size:
            after, before = after[nodes], before[nodes]
            change = after - before
            size = f"{_span(after)} instead of {_span(before)}" if name == ROUGHNESS else f"by {_span(change, '+')} m"
            text = f"the {name} at {len(nodes):,} of {len(new.x):,} nodes ({size})"
            yield Difference(kind=name, text=text, n_nodes=len(nodes), lowest=change.min(), highest=change.max())


def _span(values: np.ndarray, sign: str = "") -> str:
    return " to ".join(dict.fromkeys(f"{value:{sign}.3g}" for value in (values.min(), values.max())))


def _of_values(kind: Kind, present: Mapping[str, Setting], planned: Mapping[str, Setting]) -> Iterator[Difference]:
    for subject in {**present, **planned}:
        before, after = present.get(subject, "none"), planned.get(subject, "none")
        if isinstance(before, float) and isinstance(after, float):
            if differs(before, after):
                text = f"{subject} ({after:g} instead of {before:g})"
                yield Difference(kind=kind, text=text, lowest=after - before, highest=after - before)
        elif before != after:
            is_shown = not (isinstance(before, bytes) or isinstance(after, bytes))
            yield Difference(kind=kind, text=f"{subject} ({after!s} instead of {before!s})" if is_shown else subject)
