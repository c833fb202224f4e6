"""`axqua validation`: the model's inflows and the situations that it can be validated on. Starts no solver."""

from typing import Any

from axqua.case.schema import Case
from axqua.core.parameters import ParameterSpace
from axqua.core.text import counted
from axqua.report.terminal import note_lines, table_lines
from axqua.results.surveyed import is_in_period
from axqua.solvers.registry import open_solver
from axqua.study.inspection import open_study
from axqua.study.study import Study, Survey
from axqua.workflows.job import Reply


def list_situations(case: Case) -> Reply:
    """Users ask for the inflows' numbers to write their first situation. Until then, only the model must be there."""
    study = open_study(case) if case.calibration.validation else Study(case, open_solver(case), ParameterSpace(()))
    inflows = study.solver.model.inflows
    situations = [_entry(study, survey) for survey in study.validation]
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
        if (level := study.solver.model.outflow_level) is not None:
            lines += [f"      prescribed_elevation: {level:g}   # the outflow level at that discharge"]
    notes = [note for survey in study.validation for note in study.repetition(survey.situation)]
    flows = [{"boundary": number, "discharge": flow} for number, flow in inflows.items()]
    return Reply({"inflows": flows, "situations": situations, "notes": notes}, lines + note_lines(notes))


def _entry(study: Study, survey: Survey) -> dict[str, Any]:
    outside = int(((survey.targets.outside != "") & is_in_period(survey.targets)).sum())
    return survey.situation.described() | {
        "discharge": study.discharge(survey.situation),
        "flood": study.is_flood(survey),
        "n_points": len(survey.points),
        "n_outside": outside,
        "quantities": survey.quantities,
        "at_calibrated_discharge": bool(study.repetition(survey.situation)),
    }


def _row(entry: dict[str, Any]) -> list[str]:
    flow = "as built" if entry["discharge"] is None else f"{entry['discharge']:g} m3/s"
    if entry["flood"]:
        flow += " at the peak"
    level = "rating curve" if entry.get("outflow_curve") else "as built"
    if entry["inflows"]:
        flow += f" ({', '.join(f'{number}: {value:g}' for number, value in entry['inflows'].items())})"
    return [
        entry["name"],
        flow,
        level if entry["prescribed_elevation"] is None else f"{entry['prescribed_elevation']:.3f} m",
        f"{entry['duration']:g} s" if entry["duration"] else "not stated",
        f"{entry['n_points']}" + (f", {entry['n_outside']} outside" if entry["n_outside"] else ""),
    ]
