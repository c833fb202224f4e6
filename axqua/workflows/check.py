"""`axqua check`: what was understood of every input."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from axqua.case.schema import Case
from axqua.core import disk
from axqua.core.errors import InputError
from axqua.core.parameters import Parameter
from axqua.core.quantities import QUANTITIES
from axqua.core.situations import Situation
from axqua.core.targets import OUTSIDE
from axqua.core.text import listed, quoted
from axqua.measurements.reading_log import ReadingLog
from axqua.study.inspection import Inspection
from axqua.study.study import Study, Survey
from axqua.study.surveys import Placed, file_of
from axqua.study.timing import AFTER, BEFORE, SPIN_UP
from axqua.tables.writing import write_csv
from axqua.workflows.job import Reply

_SHOWN = 20  # lines of rows left out, for each source; left-out.csv has them all
_IN_JSON = 1000
_SO_FAR = "targets-so-far.csv"
_RUN = 3  # more successive rows that are left out for one reason share a line


def check(case: Case) -> Reply:
    """Read every input, and write `targets.csv`, `left-out.csv` and `targets.png`. Raises on any problem."""
    inspection = Inspection(case)
    result = describe(inspection)
    inspection.study()
    return result


def describe(inspection: Inspection) -> Reply:
    """What was understood, and the files that show it. With problems, the targets go to `targets-so-far.csv`."""
    case = inspection.case
    differences = _differences(inspection)
    with disk.explained(case.folder):
        files = _write_files(inspection)
    surveys = {role: getattr(inspection, role) for role in ("calibration", "validation", "prediction")}
    data = {
        "case": case.file,
        "model": inspection.model.label if inspection.model else None,
        "sources": [_source_data(placed) for placed in inspection.sources],
        "situations": [
            _situation_data(role, survey, inspection) | (differences.get(survey.name, {}) if survey.entry else {})
            for role, group in surveys.items()
            for survey in group
        ],
        "parameters": [_parameter_data(parameter) for parameter in inspection.parameters],
        "warnings": inspection.warnings,
        "problems": [problem.described() for problem in inspection.problems],
        "files": files,
    }
    inside_case = f"{case.folder}{os.sep}" if len(case.folder.parts) > 1 else "\0"
    lines = [line.replace(inside_case, "") for line in _lines(inspection, data)]
    return Reply(data, [*lines, "", *(f"Wrote {file}" for file in files)])


def _write_files(inspection: Inspection) -> list[Path]:
    results = inspection.case.results
    measured = [survey for survey in (*inspection.calibration, *inspection.validation) if len(survey.targets)]
    files = []
    (results / _SO_FAR).unlink(missing_ok=True)
    if not inspection.problems:
        files.append(write_targets(inspection.study(), results))
    elif measured:
        files.append(results / _SO_FAR)
        write_csv(files[-1], pd.concat(survey.targets.table(survey.name) for survey in measured))
    if inspection.sources:
        files += [_write_left_out(inspection), *_draw(inspection)]
    return files


def _differences(inspection: Inspection) -> dict[str, dict[str, Any]]:
    """What each planned state will change. Its problems go to the inspection."""
    if inspection.problems or not any(one.present or one.situation.steering_file for one in inspection.prediction):
        return {}
    from axqua.results.differences import expected_differences  # brings all that reads a calibration

    try:
        found = expected_differences(inspection.study())
    except InputError as error:
        inspection.problems += error.coded("planned_state")
        return {}
    return {name: {"differences": [one.document() for one in own]} for name, own in found.items()}


def write_targets(study: Study, results_folder: Path, outside: Mapping[str, np.ndarray] | None = None) -> Path:
    """Write `targets.csv`. `outside` marks, by situation, the target rows that only the runs showed to miss."""
    tables = []
    for survey in (*study.calibration, *study.validation):
        table = survey.targets.table(survey.name)
        if (missed := (outside or {}).get(survey.name)) is not None:
            missed = missed & survey.targets.inside  # the others have a more exact note
            table = table.assign(used=table["used"] & ~missed, note=table["note"].mask(missed, OUTSIDE))
        tables.append(table)
    path = results_folder / "targets.csv"
    write_csv(path, pd.concat(tables))
    return path


def _write_left_out(inspection: Inspection) -> Path:
    entries = [
        (placed.situation, file_of(inspection.case, placed.measured), entry)
        for placed in inspection.sources
        for entry in placed.measured.log.left_out
    ]
    kinds = pd.DataFrame([(*names, entry.reason) for *names, entry in entries], columns=["situation", "file", "reason"])
    table = kinds.astype("category").loc[kinds.index.repeat([len(entry.rows) for *_, entry in entries])]
    table.insert(2, "row", np.concatenate([np.empty(0, int), *(entry.rows for *_, entry in entries)]))
    path = inspection.case.results / "left-out.csv"
    write_csv(path, table)
    return path


def _draw(inspection: Inspection) -> list[Path]:
    from axqua.report.targets import draw_targets

    all_targets = [survey.targets for survey in (*inspection.calibration, *inspection.validation)]
    if not any(map(len, all_targets)):
        return []
    path = inspection.case.results / "targets.png"
    draw_targets(path, all_targets, inspection.model.outline if inspection.model else ())
    return [path]


def _left_out(log: ReadingLog, most: int) -> tuple[list[tuple[int, str]], int]:
    """The first rows with their reasons, and the number of all."""
    first = sorted((int(row), entry.reason) for entry in log.left_out for row in entry.rows[:most])
    return first[:most], sum(len(entry.rows) for entry in log.left_out)


def _points_used(placed: Placed) -> int:
    untimely = (entry.rows for entry in placed.measured.log.left_out if entry.reason in (BEFORE, SPIN_UP, AFTER))
    return int(placed.inside.sum()) - sum(map(len, untimely))


def _source_data(placed: Placed) -> dict[str, Any]:
    log = placed.measured.log
    first, count = _left_out(log, _IN_JSON)
    return {
        "situation": placed.situation,
        "file": log.name,
        "columns": [asdict(column) for column in log.columns],
        "unused_columns": log.unused_columns,
        "notes": log.notes,
        "rows": log.rows,
        "points_used": _points_used(placed),
        "points_outside": int((~placed.inside).sum()),
        "n_left_out": count,
        "left_out": [{"row": row, "reason": reason} for row, reason in first],
    }


def _parameter_data(parameter: Parameter) -> dict[str, Any]:
    stated = parameter.stated() | {"unit": parameter.unit, "comment": parameter.comment}
    return {key: value for key, value in stated.items() if value is not None}


def _situation_data(role: str, survey: Survey, inspection: Inspection) -> dict[str, Any]:
    targets = survey.targets
    quantities = {}
    for name in (name for name in targets.quantities if (targets.of(name) & targets.inside).any()):
        own = targets.of(name) & targets.inside
        values = targets.value[own]
        error = np.median(targets.error[own])
        spread = {"min": values.min(), "max": values.max(), "mean": values.mean(), "median_error": error}
        quantities[name] = {"n": len(values), "used": name in targets.fitted, **spread}
    return {
        "role": role,
        **survey.situation.described(),
        "points": len(survey.points),
        "quantities": quantities,
        **_time_data(survey, inspection),
    }


def _time_data(survey: Survey, inspection: Inspection) -> dict[str, Any]:
    clock = inspection.clock(survey)
    targets = survey.targets
    if not clock:
        return {"steady": None, "why": "", "gauges": []}
    on = np.flatnonzero((targets.gauge != "") & (targets.outside == ""))
    times = pd.Series(targets.points.time[on]).groupby(targets.gauge[on], sort=False).agg(["size", "min", "max"])
    gauges = [
        {"name": name, "n": count, "first": first, "last": last} for name, count, first, last in times.itertuples()
    ]
    period: dict[str, Any] = {
        "begin": clock.timeline.begin,
        "end": clock.timeline.end,
        "time_zero": clock.start and clock.start.isoformat(),
    }
    period |= {"peak_discharge": clock.timeline.discharge, "floods": _floods(survey.situation)}
    return {"steady": not clock.unsteady, "why": clock.why, "gauges": gauges, **(period if clock.unsteady else {})}


def _floods(situation: Situation) -> list[dict[str, float]]:
    """The peak and the span of each hydrograph as it was read, in m3/s and s."""
    return [
        {
            "inflow": number,
            "peak": max(flood.flows),
            "peak_time": flood.times[np.argmax(flood.flows)],
            "first": flood.times[0],
            "last": flood.times[-1],
        }
        for number, flood in (situation.hydrographs or {}).items()
    ]


def _lines(inspection: Inspection, data: Mapping[str, Any]) -> Iterator[str]:
    yield f"{inspection.case.name}: {data['model'] or 'the model cannot be read'}"
    for placed in inspection.sources:
        yield from _source_lines(placed)
    if rating := inspection.rating:
        yield from ("", f"Rating curve {rating.name}")
        yield f"  {quoted(rating.columns[0])} -> discharge, {rating.discharges[0]:g} to {rating.discharges[-1]:g} m3/s"
        yield f"  {quoted(rating.columns[1])} -> level, {rating.levels[0]:g} to {rating.levels[-1]:g} m"
    for situation in data["situations"]:
        yield from _situation_lines(situation)
    if inspection.parameters:
        yield from ("", "Parameters")
    for p in inspection.parameters:
        yield f"  {p.name}: {p.min:g} to {p.max:g}{f' {p.unit}' if p.unit else ''}, {p.prior.kind}; from {p.origin}"
    if inspection.warnings:
        yield from ("", *(f"warning: {warning}" for warning in inspection.warnings))


def _source_lines(placed: Placed) -> Iterator[str]:
    log = placed.measured.log
    yield from ("", f"{log.name} (situation {placed.situation})")
    width = max((len(quoted(column.header)) for column in log.columns), default=0)
    for column in log.columns:
        unit = f", in {column.unit or f'{column.si_unit} (no unit given)'}" if column.si_unit else ""
        yield f"  {quoted(column.header):{width}} -> {column.meaning}{unit}"
    if log.unused_columns:
        yield f"  not used: {listed([quoted(header) for header in log.unused_columns], 12)}"
    yield from (f"  {note}" for note in log.notes)
    if placed.measured.points is None:
        yield "  refused, see below"
        return
    outside = f", {(~placed.inside).sum():,} outside the model" if not placed.inside.all() else ""
    yield f"  {log.rows:,} {log.row_word}s read, {_points_used(placed):,} points used{outside}"
    spans = sorted((*span, entry.reason) for entry in log.left_out for span in islice(_spans(entry.rows), _SHOWN))
    for first, last, reason in spans[:_SHOWN]:
        rows = f"{log.row_word} {first}" if first == last else f"{log.row_word}s {first} to {last}"
        yield f"  left out: {log.name}, {rows}: {reason}"
    shown = sum(last - first + 1 for first, last, _ in spans[:_SHOWN])
    if (count := sum(len(entry.rows) for entry in log.left_out)) > shown:
        yield f"  left out: {count - shown:,} more, all listed in left-out.csv"


def _spans(rows: np.ndarray) -> Iterator[tuple[int, int]]:
    """The first and last of each run of successive rows. Those of a short run stand each alone."""
    starts = np.flatnonzero(np.append(True, np.diff(rows) != 1))
    for start, end in zip(starts, np.append(starts[1:], len(rows)), strict=True):
        if end - start > _RUN:
            yield int(rows[start]), int(rows[end - 1])
        else:
            yield from ((row, row) for row in rows[start:end].tolist())


def _situation_lines(situation: Mapping[str, Any]) -> Iterator[str]:
    flows = situation["inflows"] or {}
    stated = [f"inflow {number} {flow:g} m3/s" for number, flow in flows.items()]
    for key, form in (("prescribed_flowrate", "{:g} m3/s"), ("prescribed_elevation", "outflow level {:.3f} m")):
        if situation[key] is not None and not (flows and key == "prescribed_flowrate"):
            stated.append(form.format(situation[key]))
    stated += [f"a hydrograph at inflow {number}" for number in situation.get("hydrographs") or ()]
    stated += [f"a peak of {peak:g} m3/s"] if (peak := situation.get("peak_flowrate")) else []
    if series := situation.get("outflow_levels"):
        stated.append(f"outflow levels of {min(series['levels']):.3f} to {max(series['levels']):.3f} m")
    stated += [f"`{work['action']}` in {work['shapes']}" for work in situation.get("works", ())]
    stated += [f"Manning's n times {factor:g}"] if (factor := situation.get("roughness_factor")) else []
    yield ""
    yield f"{situation['role'].capitalize()}, {situation['name']}: {', '.join(stated) or 'as built'}"
    if situation["steady"] is not None:
        yield f"  The model is {'steady' if situation['steady'] else 'unsteady'}: {situation['why']}."
    if situation.get("end") is not None:
        zero = f", and time 0 is {situation['time_zero']}" if situation["time_zero"] else ""
        yield f"  It runs from {situation['begin'] or 0:.10g} to {situation['end']:.10g} s{zero}."
    for flood in situation.get("floods", ()):
        peak = f"a peak of {flood['peak']:g} m3/s at {flood['peak_time']:.10g} s"
        yield f"  hydrograph of inflow {flood['inflow']}: {flood['first']:.10g} to {flood['last']:.10g} s, {peak}"
    if situation.get("peak_discharge"):
        yield f"  All inflows together peak at {situation['peak_discharge']:g} m3/s."
    for gauge in situation["gauges"]:
        span = f"{gauge['first']:.10g} to {gauge['last']:.10g} s"
        yield f"  gauge {quoted(gauge['name'])}: {gauge['n']:,} readings, {span}"
    for name, q in situation["quantities"].items():
        unit = QUANTITIES[name].unit
        yield (
            f"  {name}: {q['n']:,} targets, {q['min']:.6g} to {q['max']:.6g} {unit}, "
            f"median error {q['median_error']:.3g} {unit}{'' if q['used'] else ' (reported, not fitted)'}"
        )
    if situation["role"] == "prediction":
        yield f"  {situation['points']:,} points"
    for difference in situation.get("differences", ()):
        yield f"  It differs from the present state in {difference['text']}."
