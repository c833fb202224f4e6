"""Reading all inputs of a case, and checking them against the model."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from axqua.case.schema import Case
from axqua.case.situations import BoundaryValues
from axqua.case.sources import Workbook
from axqua.core.errors import Diagnostic, InputError
from axqua.core.parameters import ParameterSpace
from axqua.core.quantities import ARRIVAL, DEPTH, DISCHARGE, LEVEL, SPEED, U, V
from axqua.core.situations import BASE, Situation
from axqua.core.text import listed, quoted
from axqua.measurements import fields
from axqua.measurements.parameters import gather_parameters
from axqua.measurements.rating import Rating, read_rating
from axqua.measurements.reading_log import ReadingLog
from axqua.measurements.sources import Measured, Setting, read_source, read_workbook
from axqua.solvers.registry import open_solver
from axqua.solvers.solver import Solver
from axqua.study.centreline import read_centreline
from axqua.study.entries import as_named, sources_of
from axqua.study.extent import read_extent
from axqua.study.parameters import parameter_space
from axqua.study.plausibility import against_the_model, depth_at_rest, require_near_the_outlet
from axqua.study.predictions import build_predictions, given_by
from axqua.study.remedies import offering_lines, with_lines
from axqua.study.situations import Situations, model_refusals
from axqua.study.study import GAUGING_RESOLUTION, Study, Survey
from axqua.study.surveys import Placed, build_survey, file_of, measured_quantities
from axqua.study.timing import Clock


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
        self.sources: list[Placed] = []
        self.solver: Solver | None = None
        self.rating: Rating | None = None
        self._log = ReadingLog(str(case.file), warnings=list(case.notes))
        with self._log.noting("model"):
            self.solver = open_solver(case)
        self.model = self.solver.model if self.solver else None
        self._read_rating()
        is_3d = bool(self.model and self.model.three_dimensional)
        self._setting = Setting(
            case.project.crs_epsg, is_3d, case.geodata.dem_of_difference, case.calibration.quantities
        )
        self._situations = Situations(case, self.solver, self.rating, self._log)
        workbook = self._workbook()
        declared = self._parameters(workbook.file if workbook else None)
        self.calibration = self._calibration(workbook)
        self.parameters = self._situations.with_own_factors(declared, self.calibration)
        self.validation = [self._validation(entry) for entry in case.calibration.validation]
        self.prediction = build_predictions(self._situations, self.calibration)
        with self._log.noting("centreline"):
            read_centreline(case)
        self._check_as_a_whole()
        self.problems = list(dict.fromkeys(self._log.problems))
        self.warnings = list(dict.fromkeys(self._log.warnings))

    def study(self) -> Study:
        if self.problems or not self.solver:
            raise InputError(*self.problems)
        return self._study(self.solver, self.warnings)

    def clock(self, survey: Survey) -> Clock | None:
        sources = [placed.measured for placed in self.sources if placed.situation == survey.name]
        is_maximum = bool(len(survey.points) and survey.points.statistic[0])
        return self._clock(survey.situation, sources, is_maximum)

    def _clock(self, situation: Situation, sources: Sequence[Measured], has_statistic: bool = False) -> Clock | None:
        """None where the model or the flood cannot be read, so that no reading is blamed for it."""
        if not self.solver or situation.name in self._situations.unread:
            return None
        return Clock(self.solver.of(situation), situation, sources, has_statistic)

    def _study(self, solver: Solver, warnings: Sequence[str] = ()) -> Study:
        surveys = self.calibration, self.validation, self.prediction
        return Study(self.case, solver, self.parameters, *surveys, tuple(warnings), self.rating)

    def _read_rating(self) -> None:
        entry = self.case.boundaries.stage_discharge
        if entry and self.case.boundaries.outflow_condition != "stage_discharge":
            self._log.warnings.append("The rating curve is not used, since `outflow_condition` is not stage_discharge.")
        elif entry:
            with self._log.noting("rating_curve"), offering_lines(self.case, entry, "stage_discharge"):
                self.rating = read_rating(entry)
                self._log.warnings += self.rating.warnings
                if self.solver:
                    require_near_the_outlet(self.rating, self.solver)

    def _workbook(self) -> Workbook | None:
        truth = self.case.ground_truth
        book = workbook_of(self.case)
        if truth.targets and not book.file.exists():
            self._log.refuse("workbook", f"The workbook {book.file} does not exist.", "`axqua targets` writes it.")
            return None
        if truth.targets or not book.file.is_file():
            return truth.targets
        if not (truth.measurements or truth.sources):
            return book
        if book.file not in self.case.measurement_files:
            advice = "To read it too, add `targets: {}` to `ground_truth`."
            self._log.warnings.append(f"{book.file} is not read. {advice}")
        return None

    def _parameters(self, workbook: Path | None) -> ParameterSpace:
        known = len(self._log.problems)
        declared = gather_parameters(self.case, workbook, self._log)
        if not declared and len(self._log.problems) == known:
            self._log.warnings.append("The case has no parameters yet. Add them under `calibration.parameters`.")
        space, unusable = parameter_space(declared, self.solver)
        self._log.problems += unusable
        with self._log.noting("parameter"):
            self.case.calibration.run_limit(len(space))
        return space

    def _read(self, situation: Situation) -> list[Measured]:
        solver = self.solver and self.solver.of(situation)
        setting = replace(self._setting, deepest=depth_at_rest(solver)) if solver else self._setting
        found: list[Measured] = []
        for name, source in sources_of(self.case, situation.name).items():
            is_measurements = situation.name == BASE and not found and bool(self.case.ground_truth.measurements)
            if source.kind == "extent":
                tables = [read_extent(source, solver, self._setting.crs_epsg)]
            else:
                tables = read_source(source, setting, every_sheet=is_measurements)
            found += [replace(table, source=name) for table in tables]
        return found

    def _calibration(self, workbook: Workbook | None) -> list[Survey]:
        truth, settings = self.case.ground_truth, self.case.calibration
        sheets = []
        if workbook:
            name = as_named(self.case, workbook.file)
            sheets = [replace(sheet, source=name) for sheet in read_workbook(workbook, self._setting)]
        measured = []
        if sheets or truth.measurements or truth.sources:
            situation = self._situations.of(settings.as_situation(BASE))
            measured.append((situation, sheets + self._read(situation)))
        for entry in settings.discharges:
            situation = self._situations.of(entry)
            measured.append((situation, self._read(situation)))
        surveys = [self._survey(*pair, settings.quantities, settings.calibration_quantities) for pair in measured]
        sources = [source for _, own in measured for source in own]
        if not sources and (workbook or not truth.targets):
            where = f"Fill in {workbook.file}, or name" if workbook else "Run `axqua targets` for a workbook, or name"
            advice = f"{where} a file in `ground_truth.measurements`."
            self._log.refuse("unmeasured", "it has no measurements.", advice)
        elif sources and not any(source.log.problems for source in sources):
            self._require_fitted(surveys, sources)
        return surveys

    def _require_fitted(self, surveys: Sequence[Survey], sources: Sequence[Measured]) -> None:
        fitted = self.case.calibration.calibration_quantities
        found = measured_quantities(sources)
        used = [
            {one.quantities[column] for column in np.unique(one.targets.column[one.targets.used])} for one in surveys
        ]
        unmeasured = [name for name in fitted if not any(name in names for names in used)]
        is_default = "calibration_quantities" not in self.case.calibration.model_fields_set
        if is_default and found and not {*fitted} & {*found}:
            line = f"Under `calibration`, write `calibration_quantities: [{', '.join(found)}]` to fit these."
            lack = f"nothing measures {listed(fitted)}, which is fitted by default."
            self._log.refuse_key("unmeasured", lack, f"{_what_there_is(sources)} {line}", "calibration_quantities")
            return
        for name in unmeasured:
            lack = f"all points with {name} are left out" if name in found else f"nothing measures {name}"
            self._log.refuse_key("unmeasured", f"{lack}.", _what_there_is(sources), "calibration_quantities")
        self._suggest_columns(sources, [name for name in unmeasured if name not in found])
        for survey, names in zip(surveys, used, strict=True):
            if not names and not unmeasured:
                lack = f"none of its points measures a calibration quantity ({listed(fitted)})."
                self._log.refuse_key("unmeasured", lack, key=f"situation {survey.name!r}")

    def _validation(self, entry: BoundaryValues) -> Survey:
        situation = self._situations.of(entry)
        sources = self._read(situation)
        found = measured_quantities(sources)
        wanted = self.case.calibration.quantities
        others: tuple[str, ...] = ()
        if self.solver and self.solver.capabilities.answers_anywhere:  # a user's program may know only those
            wanted += given_by(self.solver, [name for name in (LEVEL, DEPTH, SPEED) if name not in wanted])
            others = (ARRIVAL, DISCHARGE) if self.solver.capabilities.follows_time else ()
        quantities = tuple(name for name in dict.fromkeys(wanted + others) if name in found)
        if not quantities and not any(source.log.problems for source in sources):
            lack = f"it measures none of {listed(wanted)}."
            self._log.refuse_key("unmeasured", lack, _what_there_is(sources), f"validation {entry.name!r}")
            self._suggest_columns(sources, wanted)
        return self._survey(situation, sources, quantities, quantities)

    def _survey(
        self, situation: Situation, sources: Sequence[Measured], quantities: tuple[str, ...], fitted: tuple[str, ...]
    ) -> Survey:
        clock = self._clock(situation, sources)
        survey, placed = build_survey(self.case, clock, situation, sources, quantities, fitted)
        self.sources += placed
        unfit = against_the_model(survey, clock.solver) if clock else {}
        for source in sources:
            own = unfit.get((source.source, file_of(self.case, source)), ())
            source.log.problems += [replace(problem, file=source.log.name) for problem in own]
            self._add(source, source.log.problems)
            self._log.warnings += source.log.warnings
        return survey

    def _add(self, source: Measured, problems: Sequence[Diagnostic]) -> None:
        is_workbook = source.keys.values == workbook_of(self.case).file  # it takes no keys
        self._log.problems += problems if is_workbook else with_lines(self.case, source.keys, problems)

    def _suggest_columns(self, sources: Sequence[Measured], lacking: Sequence[str]) -> None:
        lacking = [*lacking, *(fields.DERIVED[SPEED] if {SPEED, U, V} & {*lacking} else ())]
        for source in sources:
            if guess := {name: column for name, column in source.log.guess.items() if name in lacking}:
                likely = listed([f"{quoted(str(column))} may be {name}" for name, column in guess.items()])
                problem = source.log.problem("columns", f"{likely}.", "Say so with `columns`.", keys={"columns": guess})
                self._add(source, [problem])

    def _check_as_a_whole(self) -> None:
        log = self._log
        systems = sorted({placed.measured.crs.name or "" for placed in self.sources} - {""})
        if len(systems) > 1 and not self.case.project.crs_epsg:
            log.refuse("crs", f"The layers are in {listed(systems)}.", "Set `project.crs_epsg` to the model's CRS.")
        if not self.solver:
            return
        stated = self.case.boundaries.prescribed_flowrate  # it looks as if it set the base situation's discharge
        built = sum(self.solver.model.inflows.values())
        if stated and built and not math.isclose(stated, built, rel_tol=GAUGING_RESOLUTION):
            found = f"`boundaries.prescribed_flowrate` is {stated:g} m3/s, but the model runs with {built:g} m3/s."
            advice = "Remove the key, or put the survey with its discharge under `calibration.discharges`."
            log.refuse("discharge", found, advice)
        study = self._study(self.solver)
        log.warnings += [note for survey in self.validation for note in study.repetition(survey.situation)]
        with log.noting("model"):
            for survey in (*self.calibration, *self.validation, *self.prediction):
                log.warnings += self.solver.of(survey.situation).model.warnings
            refusals = model_refusals(study, self._situations.unread)
            log.problems += [Diagnostic("model", refusal) for refusal in refusals]


def _what_there_is(sources: Sequence[Measured]) -> str:
    unused = list(dict.fromkeys(quoted(header) for source in sources for header in source.log.unused_columns))
    found = f"The sources have {listed(measured_quantities(sources)) or 'no quantity at a known position'}."
    return found + (f" These columns were not understood: {listed(unused, 12)}." if unused else "")
