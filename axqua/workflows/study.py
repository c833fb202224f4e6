"""A case with all its inputs read and checked: what every job starts from."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from axqua.case.schema import BoundaryValues, Case, Parameter, Prediction, Source, Workbook
from axqua.errors import InputError
from axqua.measurements import fields
from axqua.measurements.parameters import Declared, gather_parameters
from axqua.measurements.positions import read_positions
from axqua.measurements.rating import Rating, read_rating
from axqua.measurements.sources import Measured, Setting, read_source, read_workbook
from axqua.measurements.targets import as_points
from axqua.measurements.verticals import MEAN_FLOW_AT
from axqua.quantities import DEPTH, LEVEL, SPEED
from axqua.reading.table import listed, quoted
from axqua.situations import Points, Situation
from axqua.solvers.protocol import Solver
from axqua.solvers.registry import open_solver
from axqua.workflows.situations import build_situation, built_discharge, contradicts_the_model, repeats_a_discharge
from axqua.workflows.surveys import (
    Placed,
    Survey,
    build_survey,
    measured_quantities,
    miss,
    miss_message,
    without_targets,
)

__all__ = ["Inspection", "Study", "Survey", "open_study", "workbook_of"]


@dataclass(frozen=True, eq=False)
class Study:
    case: Case
    solver: Solver
    parameters: tuple[Parameter, ...]  # of the case file, the roughness table and the workbook, with their units
    calibration: tuple[Survey, ...]  # the base situation, if it has measurements, and `calibration.discharges`
    validation: tuple[Survey, ...]
    prediction: tuple[Survey, ...]  # without targets
    warnings: tuple[str, ...]
    rating: Callable[[float], float] | None = None  # the outflow level in m at a discharge in m3/s


def open_study(case: Case) -> Study:
    """Read and check every input of `case`, and write nothing. One `InputError` lists all problems."""
    return Inspection(case).study()


def workbook_of(case: Case) -> Workbook:
    """The workbook that the case names, or else the one in the usual place."""
    return case.ground_truth.targets or Workbook.model_validate({}, context={"folder": case.folder})


class Inspection:
    """Reads all inputs of a case, and goes on after a problem, so that the user hears of all of them at once."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.problems: list[str] = []
        self.warnings = list(case.notes)
        self.sources: list[Placed] = []
        self.solver: Solver | None = None
        self.rating: Rating | None = None
        with self._noting():
            self.solver = open_solver(case)
        self.model = self.solver.model if self.solver else None
        if case.boundaries.stage_discharge and case.boundaries.outflow_condition == "stage_discharge":
            with self._noting():
                self.rating = read_rating(case.boundaries.stage_discharge)
        elif case.boundaries.stage_discharge:
            self.warnings.append("The rating curve is not used, since `outflow_condition` is not stage_discharge.")
        is_3d = bool(self.model and self.model.three_dimensional)
        self._setting = Setting(case.project.crs_epsg, is_3d, case.geodata.dem_of_difference)
        workbook = self._workbook()
        self.declared = self._parameters(workbook.file if workbook else None)
        self.calibration = self._calibration(workbook)
        self.validation = [self._validation(entry, entry.sources) for entry in case.calibration.validation]
        self.prediction = [self._prediction(entry) for entry in case.calibration.prediction]
        self._check_as_a_whole()

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        units = {name.lower(): zone.unit for name, zone in self.model.zones.items()} if self.model else {}
        given = (one.parameter for one in self.declared)
        return tuple(p.model_copy(update={"unit": p.unit or units.get(p.name.lower())}) for p in given)

    def study(self) -> Study:
        if self.problems or not self.solver:
            count = len(self.problems)
            raise InputError("\n- ".join([f"{count} problems:"] * (count > 1) + self.problems))
        surveys = (tuple(self.calibration), tuple(self.validation), tuple(self.prediction))
        return Study(self.case, self.solver, self.parameters, *surveys, tuple(self.warnings), self.rating)

    @contextmanager
    def _noting(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.problems.append(str(error))

    def _workbook(self) -> Workbook | None:
        truth, book = self.case.ground_truth, workbook_of(self.case)
        if truth.targets and not book.file.exists():
            self.problems.append(f"The workbook {book.file} does not exist. `axqua targets` writes it.")
            return None
        if truth.targets or not book.file.is_file():
            return truth.targets
        if not (truth.measurements or truth.sources):
            return book
        if book.file not in self.case.measurement_files:
            self.warnings.append(f"{book.file} is not read. To read it too, add `targets: {{}}` to `ground_truth`.")
        return None

    def _parameters(self, workbook: Path | None) -> list[Declared]:
        declared, problems = gather_parameters(self.case, workbook)
        self.problems += problems
        if not declared and not problems:
            self.warnings.append("The case has no parameters yet. Add them under `calibration.parameters`.")
        return declared

    def _read(self, sources: Sequence[Source]) -> list[Measured]:
        return [measured for source in sources for measured in read_source(source, self._setting)]

    def _situation(self, entry: BoundaryValues) -> Situation:
        return build_situation(self.case, entry, self.model, self.rating, self.problems)

    def _calibration(self, workbook: Workbook | None) -> list[Survey]:
        truth, settings = self.case.ground_truth, self.case.calibration
        base = read_workbook(workbook, self._setting) if workbook else []
        if truth.measurements:
            base += read_source(Source(values=truth.measurements), self._setting, every_sheet=True)
        base += self._read(truth.sources)
        measured = [(Situation(), base)] if base else []
        measured += [(self._situation(entry), self._read(entry.sources)) for entry in settings.discharges]
        surveys = [self._survey(*pair, settings.quantities, settings.calibration_quantities) for pair in measured]
        sources = [source for _, own in measured for source in own]
        if not sources and (workbook or not truth.targets):
            where = f"Fill in {workbook.file}, or name" if workbook else "Run `axqua targets` for a workbook, or name"
            self.problems.append(
                f"{self.case.file} has no measurements. {where} a file in `ground_truth.measurements`."
            )
        elif sources and not any(source.account.problems for source in sources):
            self._require_fitted(surveys, sources)
        return surveys

    def _require_fitted(self, surveys: Sequence[Survey], sources: Sequence[Measured]) -> None:
        fitted, found = self.case.calibration.calibration_quantities, measured_quantities(sources)
        used = [set(survey.targets["quantity"][survey.targets["used"]].unique()) for survey in surveys]
        unmeasured = [name for name in fitted if not any(name in names for names in used)]
        for name in unmeasured:
            lack = f"all points with {name} are left out" if name in found else f"nothing measures {name}"
            self.problems.append(f"{self.case.file}, calibration_quantities: {lack}. {_what_there_is(sources)}")
        for survey, names in zip(surveys, used, strict=True):
            if not names and not unmeasured:
                self.problems.append(
                    f"{self.case.file}, situation {survey.situation.name!r}: none of its points measures a "
                    f"calibration quantity ({listed(fitted)})."
                )

    def _validation(self, entry: BoundaryValues, given: Sequence[Source]) -> Survey:
        situation, sources = self._situation(entry), self._read(given)
        found, wanted = measured_quantities(sources), self._with_flow(self.case.calibration.quantities)
        quantities = tuple(name for name in wanted if name in found)
        if not quantities and not any(source.account.problems for source in sources):
            self.problems.append(
                f"{self.case.file}, validation {entry.name!r}: it measures none of {listed(wanted)}. "
                + _what_there_is(sources)
            )
        calibrated = [survey.situation for survey in self.calibration]
        self.warnings += repeats_a_discharge(situation, calibrated, built_discharge(self.case, self.model))
        return self._survey(situation, sources, quantities, quantities)

    def _with_flow(self, own: tuple[str, ...]) -> tuple[str, ...]:
        """`own`, and those of level, depth and speed that the model gives. A user's program may know only its own."""
        if self.case.solver == "command" or not self.solver:
            return self.case.calibration.quantities
        more, refused = [name for name in (LEVEL, DEPTH, SPEED) if name not in own], self._refusals
        if refused(more) - refused(()):
            more = [name for name in more if not refused([name]) - refused(())]
        return (*own, *more)

    def _refusals(self, quantities: Sequence[str]) -> set[str]:
        return set(self.solver.refusals((), quantities, ())) if self.solver else set()

    def _survey(
        self, situation: Situation, sources: Sequence[Measured], quantities: tuple[str, ...], fitted: Sequence[str]
    ) -> Survey:
        survey, placed = build_survey(self.case, self.solver, situation, sources, quantities, fitted)
        self.sources += placed
        for source in sources:
            self.problems += source.account.problems
            self.warnings += source.account.warnings
        return survey

    def _prediction(self, entry: Prediction) -> Survey:
        points = self._default_points()
        if entry.points:
            with self._noting():
                points = self._own_points(entry.points)
        return without_targets(self.case, self._situation(entry), points, self._with_flow(()))

    def _default_points(self) -> Points:
        if self.model and self.model.nodes is not None:
            count, (x, y) = len(self.model.nodes), self.model.nodes.T
            height = np.full(count, 1 - MEAN_FLOW_AT if self.model.three_dimensional else np.nan)
            return Points(np.arange(1, count + 1).astype(str).astype(object), x, y, np.zeros(count), height)
        return self.calibration[0].points if self.calibration else Points(*(np.empty(0) for _ in range(5)))

    def _own_points(self, path: Path) -> Points:
        positions = read_positions(path, None, self._setting.crs_epsg, None)
        numbers = (positions.frame.index + 1).astype(str).to_series(index=positions.frame.index)
        named = positions.frame.assign(**{fields.ID: positions.frame.get(fields.ID, numbers).fillna(numbers)})
        points, geometry = as_points(named, self._setting.three_dimensional), positions.table.geometry
        if self.solver:
            reasons = self.solver.locate(points)
            cause = miss(self.case, self.solver, points, reasons, bool(geometry and not geometry.crs))
            if cause or (reasons != "").all():
                raise InputError(miss_message(positions.table.name, self.solver, points, reasons, cause))
        return points

    def _check_as_a_whole(self) -> None:
        systems = sorted({placed.measured.crs for placed in self.sources if placed.measured.crs})
        if len(systems) > 1 and not self.case.project.crs_epsg:
            self.problems.append(f"The layers are in {listed(systems)}. Set `project.crs_epsg` to the model's CRS.")
        self.problems += contradicts_the_model(self.case, self.model)
        if self.solver:
            situations = [survey.situation for survey in (*self.calibration, *self.validation, *self.prediction)]
            with self._noting():
                self.problems += self.solver.refusals(self.parameters, self.case.calibration.quantities, situations)
        self.problems, self.warnings = list(dict.fromkeys(self.problems)), list(dict.fromkeys(self.warnings))


def _what_there_is(sources: Sequence[Measured]) -> str:
    unused = list(dict.fromkeys(quoted(header) for source in sources for header in source.account.unused_columns))
    found = f"The sources have {listed(measured_quantities(sources)) or 'no quantity at a known position'}."
    return found + (f" These columns were not understood: {listed(unused, 12)}." if unused else "")
