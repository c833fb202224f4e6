"""All results of a case together: a calibration, its follow-ups, and which of them are current."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from axqua.core.errors import InputError
from axqua.core.renaming import newest
from axqua.core.text import listed
from axqua.results import first_release
from axqua.results.calibrated import calibration_changes, calibration_notice
from axqua.results.calibration import CalibrationResult
from axqua.results.checks import Checker
from axqua.results.origin import situation_origin, verification_origin
from axqua.results.prediction import PredictionResult
from axqua.results.residual_checks import CARRIES_OVER
from axqua.results.result import FollowUpResult
from axqua.results.validation import ValidationResult
from axqua.results.verification import VerificationResult
from axqua.study.predictions import swept, swept_discharge
from axqua.study.study import Study, Survey

FOLLOW_UPS: tuple[type[FollowUpResult], ...] = (ValidationResult, PredictionResult, VerificationResult)


@dataclass(frozen=True)
class Outdated:
    """A stored follow-up that does not count."""

    kind: str
    name: str
    why: str  # such as "made for an earlier calibration"
    advice: str = "Submit it again."

    @property
    def notice(self) -> str:
        return f"{self.why[0].upper()}{self.why[1:]}: the {self.kind} of {self.name}. {self.advice}"


@dataclass(frozen=True)
class Overview:
    calibration: CalibrationResult
    current: dict[str, dict[Path, FollowUpResult]]  # by kind and file
    outdated: dict[str, list[Outdated]]  # by kind
    changed: tuple[str, ...] = ()  # what the calibration itself was made from, and is no longer so
    parties: Mapping[str, str] = field(default_factory=dict)  # the author and the client, where the case names them

    @property
    def notices(self) -> list[str]:
        """A sentence for each result that is not current, the calibration's first."""
        own = [calibration_notice(self.changed)] if self.changed else []
        return own + [result.notice for of_kind in self.outdated.values() for result in of_kind]

    @property
    def validations(self) -> list[ValidationResult]:
        return [one for one in self.current["validation"].values() if isinstance(one, ValidationResult)]

    @property
    def predictions(self) -> list[PredictionResult]:
        return [one for one in self.current["prediction"].values() if isinstance(one, PredictionResult)]

    @property
    def summary(self) -> CalibrationResult:
        """The calibration with the checks of its validations, as `summary.json` has it."""
        checks = [check for validation in self.validations for check in validation.checks]
        if not checks:
            label = "RMS over the calibration's residuals"
            advice = (
                "Validate on another survey at another discharge: `calibration.validation`, then `--kind validation`."
            )
            checks = [Checker("validation").untested("independent_data", label, CARRIES_OVER, advice)]
        added = {"checks": [*self.calibration.checks, *checks], "outdated": self.notices}
        return self.calibration.model_copy(update=added)


def read_overview(results: Path, calibration: CalibrationResult, study: Study | None) -> Overview:
    """Read the follow-ups. Without a `study`, as while the case has a problem, nothing is known to have changed."""
    current = {}
    outdated = {}
    for kind in FOLLOW_UPS:
        current[kind.KIND], outdated[kind.KIND] = _read_follow_ups(results, calibration, study, kind)
    if not study:
        return Overview(calibration, current, outdated)
    parties = study.case.project.model_dump(include={"author", "client"}, exclude_none=True)
    return Overview(calibration, current, outdated, tuple(calibration_changes(study, calibration)), parties)


def why_outdated(
    study: Study | None, calibration: CalibrationResult, result: FollowUpResult, results: Path
) -> Outdated | None:
    """Why the result does not count. None if all that it was made from is still so."""
    survey = None
    if study and not isinstance(result, VerificationResult):
        survey = _survey_of(study, result)
        if not survey:
            advice = "Delete its files if you no longer need them."
            return Outdated(result.KIND, result.name, "no longer in the case file", advice)
    if result.calibration != calibration.id or result.parameters != calibration.best:
        return Outdated(result.KIND, result.name, "made for an earlier calibration")
    if not study:
        return None
    today = situation_origin(study, survey, calibration.id) if survey else verification_origin(study, calibration.id)
    then = result.made_from or first_release.origin_of_follow_up(study, calibration, today, result, survey, results)
    if changed := today.differences(then):
        return Outdated(result.KIND, result.name, f"made before a change to {listed(changed)}")
    return None


def _read_follow_ups(
    results: Path, calibration: CalibrationResult, study: Study | None, kind: type[FollowUpResult]
) -> tuple[dict[Path, FollowUpResult], list[Outdated]]:
    """The current results of one kind by file, and the others."""
    current = {}
    outdated = []
    for path in sorted((results / kind.KIND).glob(f"{kind.KIND}*.json")):
        try:
            result = kind.load(newest(path))
        except ValueError:
            outdated.append(Outdated(kind.KIND, path.name, "damaged"))
            continue
        if path.stem != result.stem(results).name:  # a copy, of the user's or beside an open file
            continue
        if reason := why_outdated(study, calibration, result, results):
            outdated.append(reason)
        else:
            current[path] = result
    return dict(sorted(current.items(), key=lambda entry: _position(study, entry[1]))), outdated


def _position(study: Study | None, result: FollowUpResult) -> tuple[int, float]:
    """Results stand in the order of the case file, and then those of a sweep by their discharge."""
    names = [survey.name for survey in getattr(study, result.KIND, ())]
    in_case_file = names.index(result.name) if result.name in names else len(names)
    return in_case_file, swept_discharge(result.name) or 0


def _survey_of(study: Study, result: FollowUpResult) -> Survey | None:
    """The survey with the result's name: of the case file, or else of a sweep, whose name tells its discharge."""
    for survey in getattr(study, result.KIND):
        if survey.name == result.name:
            return survey
    discharge = swept_discharge(result.name)
    if not discharge or not isinstance(result, PredictionResult):
        return None
    try:
        return swept(study, [discharge])[0]
    except InputError:
        return None
