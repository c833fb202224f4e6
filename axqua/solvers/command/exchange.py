"""The two files through which axqua and the user's program talk."""

import csv
import io
import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from axqua.launch import exit_reason
from axqua.quantities import quantity_named
from axqua.reading.text import decoded
from axqua.situations import DISCHARGE_FACTOR, Points, Situation
from axqua.solvers.protocol import RunFailedError, StaleRunError

REQUEST, RESPONSE = "request.json", "response.csv"


def write_request(
    folder: Path,
    parameters: Mapping[str, float],
    situation: Situation,
    quantities: Sequence[str],
    points: Points | None,
) -> None:
    factor = parameters.get(DISCHARGE_FACTOR, 1)
    request = {
        "parameters": dict(parameters),
        "quantities": list(quantities),
        "points": listed(points) if points else [],
        "situation": {
            "name": situation.name,
            "prescribed_flowrate": situation.prescribed_flowrate and situation.prescribed_flowrate * factor,
            "inflows": situation.inflows and {number: flow * factor for number, flow in situation.inflows.items()},
            "prescribed_elevation": situation.prescribed_elevation,
            "duration": situation.duration,
        },
    }
    (folder / REQUEST).write_text(json.dumps(request))


def listed(points: Points) -> list[dict[str, Any]]:
    """The points as the request has them. An ID that two sources share is numbered, since it names a row."""
    seen: Counter[str] = Counter()
    listed = []
    for name, x, y, z in zip(
        map(str, points.ids), points.x.tolist(), points.y.tolist(), np.nan_to_num(points.z).tolist(), strict=True
    ):
        seen[name] += 1
        listed.append({"id": name if seen[name] == 1 else f"{name}#{seen[name]}", "x": x, "y": y, "z": z})
    return listed


def rows_in(asked_then: list[dict[str, Any]], asked_now: list[dict[str, Any]]) -> list[int]:
    """Where each point stands in an earlier request. Points are known by position, since rows may be renumbered."""
    by_position: dict[tuple[float, ...], dict[str, int]] = {}
    for row, point in enumerate(asked_then):
        by_position.setdefault((point["x"], point["y"], point["z"]), {})[point["id"]] = row
    rows = []
    for point in asked_now:
        here = by_position.get((point["x"], point["y"], point["z"]), {})
        if point["id"] not in here and len(here) != 1:
            raise StaleRunError
        rows.append(here.get(point["id"], next(iter(here.values()))))
    return rows


def read_response(folder: Path) -> tuple[dict[str, Any], np.ndarray]:
    """A run's request, and its response in that order, as (points, quantities)."""
    try:
        request = json.loads((folder / REQUEST).read_bytes())
        text = decoded((folder / RESPONSE).read_bytes())
        lines = [line for line in csv.reader(io.StringIO(text, newline=""), skipinitialspace=True) if any(line)]
    except FileNotFoundError as error:
        raise RunFailedError(f"no {Path(error.filename).name} after {exit_reason(folder, 0)}") from None
    except (csv.Error, ValueError) as error:
        raise RunFailedError(f"{REQUEST} or {RESPONSE} is damaged: {error}") from None
    if not lines:
        raise RunFailedError(f"{RESPONSE} is empty")
    header = [quantity_named(name) or name.strip().lower() for name in lines[0]]
    if missing := [name for name in ("id", *request["quantities"]) if name not in header]:
        raise RunFailedError(f"{RESPONSE} has no column {missing[0]}; its header is {','.join(lines[0]):.200}")
    if short := [number for number, line in enumerate(lines, 1) if len(line) != len(header)]:
        raise RunFailedError(f"row {short[0]} of {RESPONSE} does not have the {len(header)} cells of its header")
    key, columns = header.index("id"), [header.index(quantity) for quantity in request["quantities"]]
    by_id = {line[key].strip(): line for line in lines[1:]}
    if len(by_id) < len(lines) - 1:
        twice = Counter(line[key].strip() for line in lines[1:]).most_common(1)[0][0]
        raise RunFailedError(f"{RESPONSE} has more than one row for the point {twice}")
    if missing := [point["id"] for point in request["points"] if point["id"] not in by_id]:
        raise RunFailedError(f"{RESPONSE} has no row for {len(missing)} of the points, such as {missing[0]}")
    return request, np.array(
        [[_number(by_id[p["id"]][column], p["id"]) for column in columns] for p in request["points"]]
    )


def _number(cell: str, point: str) -> float:
    if not cell.strip():
        return math.nan
    try:
        if math.isfinite(value := float(cell)):
            return value
    except ValueError:
        pass
    raise RunFailedError(f"{RESPONSE} holds {cell!r:.40} for the point {point}, which is not a finite number")
