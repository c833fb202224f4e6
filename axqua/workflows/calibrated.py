"""The last calibration of a case, as later jobs find it on disk."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from axqua.errors import InputError
from axqua.report.documents import CALIBRATION, SUMMARY
from axqua.report.wording import listed
from axqua.store.files import digest, read_json
from axqua.store.folders import recover
from axqua.workflows.job import Options
from axqua.workflows.study import Study


@dataclass(frozen=True, eq=False)
class ModelError:
    """The inferred discrepancy of one quantity in one situation: its possibilities and their probabilities."""

    situation: str
    quantity: str
    sizes: np.ndarray  # standard deviations in the quantity's unit; 0 is "none"
    ranges: np.ndarray  # m
    weights: np.ndarray


@dataclass(frozen=True, eq=False)
class Calibrated:
    best: dict[str, float]
    draws: np.ndarray  # (m, d), in the order of `best`
    discrepancies: tuple[ModelError, ...]  # none with independent errors
    summary: Mapping[str, Any]
    notes: tuple[str, ...]  # for the report of a job that builds on it


def read_calibration(study: Study, options: Options) -> Calibrated:
    """Refuses if there is none or the model has changed since. A smoke test takes the real one if it has none."""
    folders = [options.results(study.case) / CALIBRATION, study.case.results / CALIBRATION]
    for folder in folders:
        recover(folder)
    submit = f'`axqua submit "{study.case.file}" --kind calibration`'
    folder = next((folder for folder in folders if (folder / SUMMARY).is_file()), folders[0])
    try:
        calibrated = _read(folder, study)
    except FileNotFoundError as error:
        raise InputError(f"There is no calibration yet: {error.filename} is missing. Run {submit} first.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder} is damaged ({error}). Run {submit} again; the finished runs are reused.") from error
    then, now = calibrated.summary["provenance"]["inputs"], study.solver.inputs()
    if changed := sorted(name for name in {*then, *now} if then.get(name) != now.get(name)):
        raise InputError(
            f"The model has changed since it was calibrated: {listed(changed)}. Undo that, or run {submit} again."
        )
    return calibrated


def _read(folder: Path, study: Study) -> Calibrated:
    summary = read_json(folder / SUMMARY)
    best = {name: float(entry["best"]) for name, entry in summary["parameters"].items()}
    draws = np.loadtxt(folder / "posterior.csv", delimiter=",", skiprows=1, ndmin=2, encoding="utf-8")
    if draws.shape != (summary["draws"], len(best)) or np.isnan(draws).any():
        raise ValueError(f"posterior.csv should have {summary['draws']} full rows of {listed(list(best))}")
    discrepancies = tuple(
        ModelError(d["situation"], d["quantity"], *(np.array(d[key], float) for key in ("sizes", "ranges", "weights")))
        for d in summary["discrepancy"]
    )
    outdated = "The parameters, measurements or errors of the case have changed since the calibration that was used."
    notes = () if summary["provenance"]["problem"] == problem_digest(study) else (outdated,)
    return Calibrated(best, draws, discrepancies, summary, notes)


def problem_digest(study: Study) -> str:
    """Of all that the posterior depends on, apart from the model."""
    targets = hashlib.sha256()
    for survey in study.calibration:
        used = survey.targets[survey.targets["used"]]
        targets.update(used[["x", "y", "value", "error"]].to_numpy(float).round(9).tobytes())
    priors = [parameter.model_dump(exclude={"unit", "comment"}) for parameter in study.parameters]
    situations = [vars(survey.situation) for survey in study.calibration]
    return digest([targets.hexdigest(), priors, situations, study.case.calibration.error_model])
