"""`axqua init`: a case file for an existing model, or a copy of an example."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from axqua.case.loading import load_case
from axqua.case.paths import SIM_DIR
from axqua.case.reference import json_schema
from axqua.core.errors import InputError
from axqua.core.launch import command_line
from axqua.core.quantities import DEPTH, LEVEL, U, V
from axqua.core.resources import EXAMPLES, render
from axqua.core.situations import Situation
from axqua.core.text import UNKNOWN, listed
from axqua.workflows.job import Reply

if TYPE_CHECKING:
    from axqua.workflows.proposal import ZoneProposal

CASE = "case.yml"
_BLANK = {"solver": "telemac", "path": "model/steady.cas", "quantities": DEPTH}


def init(folder: Path, model: Path | None = None, example: str | None = None) -> Reply:
    """Never overwrites a file."""
    if model and example:
        raise InputError("Give either --from or --example, not both.")
    case = folder / CASE
    place = command_line([str(folder)])
    if example:
        advice = f"Next: axqua submit {place} --kind calibration"
        return Reply({"case": case, "files": _copy_example(folder, example)}, [f"Wrote {case}.", advice])
    _refuse_existing([case])
    values: dict[str, Any] = _described(model, case.resolve()) if model else _BLANK
    data: dict[str, Any] = {"case": case, "files": _write_case(folder, values)}
    lines = [f"Wrote {case}."]
    if model:
        zones = [
            {"name": z.name, **vars(z.zone), "wet_share": z.wet_share, "proposed": z.proposed} for z in values["zones"]
        ]
        data |= {"steady": not values["unsteady"], "zones": zones, "notes": _notes(values)}
        lines += [*_notes(values), *_zone_lines(values["zones"])]
    return Reply(data, [*lines, f"Next: name your survey in it, then run: axqua check {place}"])


def examples() -> dict[str, Path]:
    return {path.name.removeprefix("example-"): path for path in sorted(EXAMPLES.glob("example-*"))}


def _copy_example(folder: Path, name: str) -> list[Path]:
    if not (source := examples().get(name.lower().removeprefix("example-"))):
        raise InputError(f"There is no example {name!r}. The examples are {', '.join(examples())}.")
    names = [file.relative_to(source) for file in sorted(source.rglob("*")) if file.is_file()]
    copies = {folder / name: source / name for name in names if {SIM_DIR, "__pycache__"}.isdisjoint(name.parts)}
    _refuse_existing(list(copies))
    for copy, file in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    return list(copies)


def _write_case(folder: Path, values: dict[str, Any]) -> list[Path]:
    case = folder / CASE
    schema = folder / "case.schema.json"
    text = render("case.yml.j2", **values, name=folder.resolve().name, quoted=_quoted, plain=_plain)
    folder.mkdir(parents=True, exist_ok=True)
    case.write_text(text, encoding="utf-8")
    schema.write_text(json.dumps(json_schema(), indent=1), encoding="utf-8")
    return [case, schema]


def _described(model: Path, case: Path) -> dict[str, Any]:
    """What the template needs to know of the model."""
    from axqua.solvers.registry import open_solver  # brings numpy, which an example does not need
    from axqua.workflows.proposal import common_factor, proposed_zones

    on_one_drive = model.resolve().anchor == case.anchor  # Windows has no relative path to another
    path = Path(os.path.relpath(model.resolve(), case.parent) if on_one_drive else model.resolve()).as_posix()
    if (model / "system").is_dir():
        from axqua.solvers.openfoam.adapter import rough_patch

        values: dict[str, Any] = {"solver": "openfoam", "quantities": f"{U}, {V}", "bed_patch": rough_patch(model)}
        block = {"case": str(model.resolve()), "bed_patch": values["bed_patch"]}
    elif model.is_file():
        values = {"solver": "telemac", "quantities": DEPTH}
        block = {"steering_file": str(model.resolve())}
    else:
        raise InputError(
            f"--from {model}: this is no TELEMAC steering file, and no OpenFOAM case with a folder system."
        )
    content = json.dumps({"solver": values["solver"], values["solver"]: block}, ensure_ascii=False).encode()
    solver = open_solver(load_case(case, content))
    unsteady = solver.timeline(Situation()).unsteady
    is_flood = bool(unsteady) and solver.capabilities.follows_time
    fixed = {name for name in solver.model.zones if solver.built_value(name) is None}
    zones = proposed_zones(solver.model, not unsteady, fixed)
    return values | {
        "path": path,
        "unsteady": unsteady,
        "is_flood": is_flood,
        "quantities": LEVEL if is_flood else values["quantities"],
        "zones": zones,
        "factor": common_factor(zones),
        "inflows": solver.model.inflows,
        "outflow_level": solver.model.outflow_level,
    }


def _notes(values: dict[str, Any]) -> list[str]:
    notes = ["The model is steady: it has an inflow, and nothing that drives it changes with time."]
    if values["unsteady"]:
        notes = [f"The model is unsteady: {values['unsteady']}."]
    if values["is_flood"]:
        notes.append("Each measurement needs its time, or a `statistic` such as `maximum`.")
    if dry := [zone.name for zone in values["zones"] if zone.wet_share == 0 and not zone.proposed]:
        notes.append(f"These zones are dry in the model's initial state, and keep their values: {listed(dry)}.")
    return notes


def _zone_lines(zones: Sequence["ZoneProposal"]) -> list[str]:
    from axqua.report.terminal import table_lines

    rows = [
        [zone.name, zone.built, zone.wet or UNKNOWN, "{:g} to {:g}".format(*zone.limits) if zone.proposed else "no"]
        for zone in zones
    ]
    return ["", *table_lines([["zone", "built", "at the start", "calibrated"], *rows]), ""] if rows else []


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # JSON is YAML


def _plain(text: str) -> str:
    return text if re.fullmatch(r"[\w ]+", text) else _quoted(text)


def _refuse_existing(files: list[Path]) -> None:
    if taken := next((file for file in files if file.exists()), None):
        raise InputError(f"{taken} exists already, and is left as it is. Choose another folder.")
