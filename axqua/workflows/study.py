"""A case with all its inputs read and checked: what every job starts from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from axqua.case.schema import BoundaryValues, Case, Parameter, Source
from axqua.errors import InputError
from axqua.quantities import BED_CHANGE, DEPTH, LEVEL, QUANTITIES, SPEED
from axqua.sigma import sigma
from axqua.situations import Points, Situation
from axqua.solvers.protocol import Solver
from axqua.solvers.registry import open_solver


@dataclass(frozen=True, eq=False)
class Survey:
    """A situation with its measurements.

    `targets` has a row per point and quantity, with the columns of `targets.csv` and these:
    `point` (index into `points`), `own_error` and `relative_error` (the two parts of `error`),
    and `inside` (false where `Solver.locate` gave a reason, which is then the `note`).
    `used` is `inside`, and in a calibration also that the quantity is fitted.
    """

    situation: Situation
    points: Points  # all of them, those outside the model too
    targets: pd.DataFrame
    quantities: tuple[str, ...]  # to be sampled

    def modelled(self, values: np.ndarray) -> np.ndarray:
        """The entry of a run's `values` (points, quantities) for each row of `targets`."""
        return values[self.targets["point"].to_numpy(), pd.Index(self.quantities).get_indexer(self.targets["quantity"])]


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
    """Read and check every input of `case`. Writes nothing."""
    solver, settings = open_solver(case), case.calibration
    zones = solver.model.zones
    parameters = tuple(
        p.model_copy(update={"unit": zones[p.name].unit}) if p.name in zones and not p.unit else p
        for p in settings.parameters
    )
    truth = case.ground_truth
    base = [*filter(None, [truth.measurements]), *_files(truth.sources)]
    calibration = [_survey(case, solver, Situation(), base, True)] if base else []
    calibration += [_survey(case, solver, _situation(e), _files(e.sources), True) for e in settings.discharges]
    validation = [_survey(case, solver, _situation(e), _files(e.sources), False) for e in settings.validation]
    quantities = settings.quantities if case.solver == "command" else (LEVEL, DEPTH, SPEED)
    first = calibration[0]
    prediction = [Survey(_situation(e), first.points, first.targets[:0], quantities) for e in settings.prediction]
    situations = [survey.situation for survey in (*calibration, *validation, *prediction)]
    if problems := solver.refusals(parameters, settings.quantities, situations):
        raise InputError("\n".join(problems))
    return Study(case, solver, parameters, tuple(calibration), tuple(validation), tuple(prediction), ())


def _files(sources: Sequence[Source]) -> list[Path]:
    return [path for source in sources if (path := source.values or source.positions)]


def _situation(e: BoundaryValues) -> Situation:
    return Situation(e.name, e.prescribed_flowrate, e.inflows, e.prescribed_elevation, e.duration)


def _survey(case: Case, solver: Solver, situation: Situation, files: Sequence[Path], fitting: bool) -> Survey:
    aliases = {"water_level": LEVEL, "depth": DEPTH, "speed": SPEED, "bed_change": BED_CHANGE, "ID": "id"}
    table = pd.concat([pd.read_csv(file).rename(columns=aliases) for file in files], ignore_index=True)
    count, settings = len(table), case.calibration
    ids = np.asarray(table.get("id", np.arange(1, count + 1))).astype(str).astype(object)
    x, y, z = (np.asarray(table.get(name, np.zeros(count)), float) for name in "xyz")
    points = Points(ids, x, y, z, np.full(count, np.nan))
    reasons, quantities = solver.locate(points), settings.quantities
    if not fitting:
        more = () if case.solver == "command" else (DEPTH, LEVEL, SPEED)
        quantities = tuple(name for name in dict.fromkeys(quantities + more) if name in table)
    parts = []
    for name in (name for name in quantities if name in table):
        default = settings.instrument_error.get(name, QUANTITIES[name].instrument_error)
        stated = np.asarray(table.get(f"{name}_ERROR", np.zeros(count)), float)
        own = np.where(stated > 0, stated, default)
        relative = settings.measurement_error * QUANTITIES[name].has_relative_error
        used = (reasons == "") & (not fitting or name in settings.calibration_quantities)
        part = {"situation": situation.name, "id": ids, "x": x, "y": y, "z": z, "quantity": name, "value": table[name]}
        part |= {"error": sigma(own, relative, table[name]), "used": used, "note": reasons, "point": np.arange(count)}
        part |= {"own_error": own, "relative_error": relative, "inside": reasons == ""}
        parts.append(pd.DataFrame(part).dropna(subset="value"))
    return Survey(situation, points, pd.concat(parts, ignore_index=True), quantities)
