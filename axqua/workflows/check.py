"""`axqua check`: what was understood of every input."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from axqua.case.schema import Case
from axqua.measurements.account import Account
from axqua.quantities import QUANTITIES
from axqua.reading.table import listed, quoted
from axqua.store.tables import write_csv
from axqua.workflows.job import Result
from axqua.workflows.study import Inspection, Study, Survey
from axqua.workflows.surveys import Placed

COLUMNS = ["situation", "id", "x", "y", "z", "quantity", "value", "error", "used", "note"]
_SHOWN = 20  # rows left out, for each source; left-out.csv has them all
_IN_JSON = 1000


def check(case: Case) -> Result:
    """Read every input, and write `targets.csv`, `left-out.csv` and `targets.png`. Raises on any problem."""
    inspection = Inspection(case)
    result = describe(inspection)
    inspection.study()
    return result


def describe(inspection: Inspection) -> Result:
    """What was understood, and the files that show it. With problems there is no `targets.csv` to write."""
    case, files = inspection.case, []
    if not inspection.problems:
        files.append(write_targets(inspection.study(), case.results))
    if inspection.sources:
        files += [_write_left_out(inspection), *_draw(inspection)]
    surveys = {role: getattr(inspection, role) for role in ("calibration", "validation", "prediction")}
    data = {
        "case": case.file,
        "model": inspection.model.label if inspection.model else None,
        "sources": [_source_data(placed) for placed in inspection.sources],
        "situations": [_situation_data(role, survey) for role, group in surveys.items() for survey in group],
        "parameters": [parameter.model_dump(exclude_none=True) for parameter in inspection.parameters],
        "warnings": inspection.warnings,
        "problems": inspection.problems,
        "files": files,
    }
    lines = [*_lines(inspection, data), "", *(f"Wrote {file}" for file in files)]
    inside_case = f"{case.folder}{os.sep}" if len(case.folder.parts) > 1 else "\0"
    return Result(data, [line if line.startswith("Wrote") else line.replace(inside_case, "") for line in lines])


def write_targets(study: Study, results_folder: Path, outside: Mapping[str, np.ndarray] | None = None) -> Path:
    """Write `targets.csv`. `outside` marks, by situation, the target rows that only the runs showed to miss."""
    tables = []
    for survey in (*study.calibration, *study.validation):
        table = survey.targets[COLUMNS]
        if (missed := (outside or {}).get(survey.situation.name)) is not None:
            missed = missed & survey.targets["inside"].to_numpy()  # the others have a more exact note
            table = table.assign(used=table["used"] & ~missed, note=table["note"].mask(missed, "outside the model"))
        tables.append(table)
    path = results_folder / "targets.csv"
    write_csv(path, pd.concat(tables))
    return path


def _write_left_out(inspection: Inspection) -> Path:
    entries = [
        (placed.situation, placed.measured.account.name.removeprefix(f"{inspection.case.folder}{os.sep}"), entry)
        for placed in inspection.sources
        for entry in placed.measured.account.left_out
    ]
    kinds = pd.DataFrame([(*names, entry.reason) for *names, entry in entries], columns=["situation", "file", "reason"])
    table = kinds.astype("category").loc[kinds.index.repeat([len(entry.rows) for *_, entry in entries])]
    table.insert(2, "row", np.concatenate([np.empty(0, int), *(entry.rows for *_, entry in entries)]))
    path = inspection.case.results / "left-out.csv"
    write_csv(path, table)
    return path


def _draw(inspection: Inspection) -> list[Path]:
    from axqua.report.positions import Group, draw_positions

    groups = [
        Group(f"{Path(placed.measured.account.name).name} ({placed.situation})", placed.x, placed.y, placed.inside)
        for placed in inspection.sources
        if len(placed.x)
    ]
    if not groups:
        return []
    path = inspection.case.results / "targets.png"
    draw_positions(path, inspection.model.outline if inspection.model else (), groups)
    return [path]


def _left_out(account: Account, most: int) -> tuple[list[tuple[int, str]], int]:
    """The first rows with their reasons, and the number of all."""
    first = sorted((int(row), entry.reason) for entry in account.left_out for row in entry.rows[:most])
    return first[:most], sum(len(entry.rows) for entry in account.left_out)


def _source_data(placed: Placed) -> dict[str, Any]:
    account = placed.measured.account
    first, count = _left_out(account, _IN_JSON)
    return {
        "situation": placed.situation,
        "file": account.name,
        "columns": [asdict(column) for column in account.columns],
        "unused_columns": account.unused_columns,
        "notes": account.notes,
        "rows": account.rows,
        "points_used": int(placed.inside.sum()),
        "points_outside": int((~placed.inside).sum()),
        "n_left_out": count,
        "left_out": [{"row": row, "reason": reason} for row, reason in first],
    }


def _situation_data(role: str, survey: Survey) -> dict[str, Any]:
    inside = survey.targets.loc[survey.targets["inside"], ["quantity", "value", "error", "used"]]
    quantities = {
        str(name): {
            "n": len(rows),
            "used": bool(rows["used"].any()),
            "min": rows["value"].min(),
            "max": rows["value"].max(),
            "mean": rows["value"].mean(),
            "median_error": rows["error"].median(),
        }
        for name, rows in inside.groupby("quantity", sort=False)
    }
    return {"role": role, **asdict(survey.situation), "points": len(survey.points), "quantities": quantities}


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
    if inspection.declared:
        yield from ("", "Parameters")
    for p, one in zip(inspection.parameters, inspection.declared, strict=True):
        yield f"  {p.name}: {p.min:g} to {p.max:g}{f' {p.unit}' if p.unit else ''}, {p.prior}; from {one.place}"
    if inspection.warnings:
        yield from ("", *(f"warning: {warning}" for warning in inspection.warnings))


def _source_lines(placed: Placed) -> Iterator[str]:
    account = placed.measured.account
    yield from ("", f"{account.name} (situation {placed.situation})")
    width = max((len(quoted(column.header)) for column in account.columns), default=0)
    for column in account.columns:
        unit = f", in {column.unit or f'{column.si_unit} (no unit given)'}" if column.si_unit else ""
        yield f"  {quoted(column.header):{width}} -> {column.meaning}{unit}"
    if account.unused_columns:
        yield f"  not used: {listed([quoted(header) for header in account.unused_columns], 12)}"
    yield from (f"  {note}" for note in account.notes)
    if placed.measured.points is None:
        yield "  refused, see below"
        return
    outside = f", {(~placed.inside).sum():,} outside the model" if not placed.inside.all() else ""
    yield f"  {account.rows:,} {account.row_word}s read, {placed.inside.sum():,} points used{outside}"
    first, count = _left_out(account, _SHOWN)
    yield from (f"  left out: {account.name}, {account.row_word} {row}: {reason}" for row, reason in first)
    if count > len(first):
        yield f"  left out: {count - len(first):,} more, all listed in left-out.csv"


def _situation_lines(situation: Mapping[str, Any]) -> Iterator[str]:
    flows = situation["inflows"] or {}
    stated = [f"inflow {number} {flow:g} m3/s" for number, flow in flows.items()]
    for key, form in (("prescribed_flowrate", "{:g} m3/s"), ("prescribed_elevation", "outflow level {:.3f} m")):
        if situation[key] is not None and not (flows and key == "prescribed_flowrate"):
            stated.append(form.format(situation[key]))
    yield ""
    yield f"{situation['role'].capitalize()}, {situation['name']}: {', '.join(stated) or 'as built'}"
    for name, q in situation["quantities"].items():
        unit = QUANTITIES[name].unit
        yield (
            f"  {name}: {q['n']:,} targets, {q['min']:.6g} to {q['max']:.6g} {unit}, "
            f"median error {q['median_error']:.3g} {unit}{'' if q['used'] else ' (reported, not fitted)'}"
        )
    if situation["role"] == "prediction":
        yield f"  {situation['points']:,} points"
