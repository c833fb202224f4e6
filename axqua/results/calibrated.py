"""The last calibration of a case, as follow-up jobs find it on disk."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from axqua.core.errors import InputError
from axqua.core.folders import recover
from axqua.core.origin import Origin
from axqua.core.renaming import newest
from axqua.core.text import listed
from axqua.results import first_release
from axqua.results.calibration import CalibrationResult
from axqua.results.origin import ACCEPTANCE, KILOMETRES, calibration_origin
from axqua.runs.reproduction import STARTED_OVER
from axqua.study.study import Study
from axqua.tables.delimited import read_plain_csv

CALIBRATION = "calibration"
RESULT = ".result.json"  # written once, by the calibration
SUMMARY = "summary.json"  # for users: the result, with the checks of its validations


@dataclass(frozen=True, eq=False)
class Calibrated:
    result: CalibrationResult
    draws: np.ndarray  # (m, d), in the order of the result's parameters
    notes: list[str]  # for the report of a job that builds on it


def load_calibration(folder: Path) -> CalibrationResult:
    """The calibration in `folder`. Raises `FileNotFoundError` without one, and `ValueError` for a damaged one.

    Where the hidden file of the result is missing, it is taken from the summary, without the validations' checks.
    """
    if (folder / RESULT).is_file():
        return CalibrationResult.load(newest(folder / RESULT))
    summary = CalibrationResult.load(newest(folder / SUMMARY))
    return summary.model_copy(update={"checks": [check for check in summary.checks if check.topic != "validation"]})


def calibration_folder(study: Study, results: Path) -> Path:
    """The folder of the calibration in `results`. A smoke test that has none takes the real one."""
    folders = [results / CALIBRATION, study.case.results / CALIBRATION]
    return next((folder for folder in folders if (folder / SUMMARY).is_file()), folders[0])


def calibration_changes(study: Study, calibration: CalibrationResult) -> list[str]:
    """What the calibration was made from that is no longer so."""
    today = calibration_origin(study)
    return today.differences(calibration.made_from or first_release.origin_of_calibration(study, calibration, today))


def calibration_notice(changed: Sequence[str]) -> str:
    return f"The calibration was made before a change to {listed(changed)}. Submit it again."


def read_calibration(study: Study, results: Path) -> Calibrated:
    """The calibration to build on. Raises `InputError` if there is none, it is damaged, or the model has changed."""
    for place in (results, study.case.results):
        recover(place / CALIBRATION)
    submit = f'`axqua submit "{study.case.file}" --kind calibration`'
    folder = calibration_folder(study, results)
    try:
        result = load_calibration(folder)
        draws = _read_draws(folder, result)
    except FileNotFoundError as error:
        raise InputError(f"There is no calibration yet: {error.filename} is missing. Run {submit} first.") from error
    except (ValueError, InputError) as error:
        raise InputError(f"{folder} is damaged ({error}). Run {submit} again; the finished runs are reused.") from error
    if changed := Origin(study.solver.inputs()).differences(result.provenance.inputs):
        raise InputError(
            f"The model has changed since it was calibrated: {listed(changed)}. Undo that, or run {submit} again."
        )
    if not study.solver.capabilities.knows_inputs and folder.with_name(STARTED_OVER).exists():
        raise InputError(
            "The calibration has started over and has not ended, so the last one may be that of another model. "
            f"Run {submit} to finish it."
        )
    # Tolerances and kilometres change none of its values.
    changed = [part for part in calibration_changes(study, result) if part not in (ACCEPTANCE, KILOMETRES)]
    notes = [f"The case has changed since the calibration that was used: {listed(changed)}."] if changed else []
    return Calibrated(result, draws, notes)


def _read_draws(folder: Path, result: CalibrationResult) -> np.ndarray:
    table = read_plain_csv(newest(folder / "posterior.csv"))
    draws = np.column_stack([column.as_floats() for column in table.columns])
    if draws.shape != (result.draws, len(result.parameters)) or np.isnan(draws).any():
        raise ValueError(f"posterior.csv should have {result.draws} full rows of {listed(list(result.parameters))}")
    return draws
