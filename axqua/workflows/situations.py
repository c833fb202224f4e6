"""`axqua validation`: the model's inflows and the situations that it can be validated on. Starts no solver."""

import math
from dataclasses import asdict
from typing import Any, Literal

from axqua.errors import InputError
from axqua.report.wording import counted, listed
from axqua.situations import Situation, slug
from axqua.workflows.checks import note_lines, table_lines
from axqua.workflows.job import Result
from axqua.workflows.study import Study, Survey

SAME_DISCHARGE = 0.02  # relative; a gauge cannot tell closer ones apart


def chosen(study: Study, kind: Literal["validation", "prediction"], name: str | None) -> list[Survey]:
    """The situations of a job: the one that `--option situation` names, or all."""
    surveys: tuple[Survey, ...] = getattr(study, kind)
    if not surveys:
        raise InputError(f"{study.case.file}: `calibration.{kind}` has no situation. Add one with its discharge.")
    if found := [survey for survey in surveys if name is None or slug(name) == slug(survey.situation.name)]:
        return found
    names = listed([repr(survey.situation.name) for survey in surveys], most=len(surveys))
    raise InputError(f"--option situation={name}: `calibration.{kind}` of {study.case.file} has only {names}.")


def discharge(study: Study, situation: Situation) -> float | None:
    """The total inflow in m3/s, as stated or as built; None where the model does not tell."""
    built = sum(study.solver.model.inflows.values()) or study.case.boundaries.prescribed_flowrate
    return built if situation.discharge is None else situation.discharge


def is_calibrated_on(study: Study, situation: Situation) -> bool:
    own = discharge(study, situation)
    others = [discharge(study, survey.situation) for survey in study.calibration]
    return own in others or any(math.isclose(own, other, rel_tol=SAME_DISCHARGE) for other in others if own and other)


def same_discharge_note(name: str) -> str:
    return (
        f"{name} is at a discharge that was calibrated on. Points of one discharge share one flow field, so this "
        "only tests interpolation; a validation needs another survey at another discharge."
    )


def list_situations(study: Study) -> Result:
    inflows, situations = study.solver.model.inflows, [_entry(study, survey) for survey in study.validation]
    lines = [f"The model ({study.solver.model.label}) has {counted(len(inflows), 'inflow')}:"]
    lines += [f"  boundary {number}: {flow:g} m3/s" for number, flow in inflows.items()]
    if not inflows:
        lines = [f"The model ({study.solver.model.label}) states no inflows that axqua can read."]
    if situations:
        rows = [["validation", "discharge", "outflow level", "duration", "points"], *map(_row, situations)]
        lines += ["", *table_lines(rows)]
    else:
        example = f"inflows: {{{', '.join(f'{n}: {q:g}' for n, q in inflows.items())}}}"
        lines += ["", "There is no validation situation. Add one under `calibration`, with its own discharge:"]
        lines += ["  validation:", "    - name: high water", "      sources: [{positions: high-water.csv}]"]
        lines += [f"      {example if inflows else 'prescribed_flowrate: 10'}"]
    notes = [same_discharge_note(entry["name"]) for entry in situations if entry["at_calibrated_discharge"]]
    flows = [{"boundary": number, "discharge": flow} for number, flow in inflows.items()]
    return Result({"inflows": flows, "situations": situations, "notes": notes}, lines + note_lines(notes))


def _entry(study: Study, survey: Survey) -> dict[str, Any]:
    outside = survey.targets.loc[~survey.targets["inside"], "point"].nunique()
    return asdict(survey.situation) | {
        "discharge": discharge(study, survey.situation),
        "n_points": len(survey.points),
        "n_outside": outside,
        "quantities": survey.quantities,
        "at_calibrated_discharge": is_calibrated_on(study, survey.situation),
    }


def _row(entry: dict[str, Any]) -> list[str]:
    flow = "as built" if entry["discharge"] is None else f"{entry['discharge']:g} m3/s"
    if entry["inflows"]:
        flow += f" ({', '.join(f'{number}: {value:g}' for number, value in entry['inflows'].items())})"
    return [
        entry["name"],
        flow,
        "as built" if entry["prescribed_elevation"] is None else f"{entry['prescribed_elevation']:.3f} m",
        f"{entry['duration']:g} s" if entry["duration"] else "not stated",
        f"{entry['n_points']}" + (f", {entry['n_outside']} outside" if entry["n_outside"] else ""),
    ]
