"""The results of validations, predictions and verifications, and whether they belong to a calibration."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from axqua.store.files import read_json

CALIBRATION, SUMMARY = "calibration", "summary.json"
LATER = ("validation", "prediction", "verification")


@dataclass(frozen=True)
class Later:
    """The results of one kind of job that builds on a calibration."""

    current: dict[Path, dict[str, Any]]  # by JSON file
    outdated: list[str]  # the names of those that were made for other values, or cannot be read


def later_results(results: Path, kind: str, summary: Mapping[str, Any]) -> Later:
    best = {name: entry["best"] for name, entry in summary["parameters"].items()}
    later = Later({}, [])
    for path in sorted((results / kind).glob(f"{kind}*.json")):
        try:
            document = read_json(path)
        except ValueError:
            document = {}
        # The same best values, as at a limit, may come from another model or posterior.
        if document.get("parameters") == best and document.get("calibration", summary["id"]) == summary["id"]:
            later.current[path] = document
        else:
            later.outdated.append(document.get("name", path.name))
    return later
