"""Where further measurements would tell most about many zones."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from axqua.core.quantities import DEPTH, LEVEL, SPEED
from axqua.inference.analysis.next_measurements import next_measurements
from axqua.inference.result import EngineResult
from axqua.results.calibration import Suggestion
from axqua.results.river_axis import RiverAxis
from axqua.results.sampling import trial_at, water_at, water_on_grid
from axqua.runs.run import Run
from axqua.solvers.solver import Solver, StaleRunError
from axqua.study.study import Study

_MANY_ZONES = 5  # of fewer, the advice on each says enough
_PLACES = 2000  # that are chosen among; far closer together than `_SPACING`
_SUGGESTED = 8  # about a day in the field
_SHALLOW = 0.2  # m, below which neither an instrument nor the linearised model is to be trusted
_SLACK = 0.1  # m/s, likewise
_AROUND = 5  # places whose median slope counts, since the very largest slope is usually an artefact of the mesh
_SPACING = 0.03  # of the model's size; readings closer together share the model's error
_STEP = 1e-4  # of a parameter's range
_QUANTITIES = (LEVEL, DEPTH, SPEED)


def suggestions(
    study: Study, posterior: EngineResult, runs: list[Run], reference: Run, fitted: pd.DataFrame, axis: RiverAxis | None
) -> list[Suggestion]:
    """The best further measurements in the situation of the `runs`, of which `reference` is nearest the best values.

    A new reading is taken to be as good as those of the `fitted` residuals have turned out, or else as stated.
    """
    space = posterior.space
    solver = study.solver.of(reference.trial.situation)
    if sum(bool(parameter.zones) for parameter in space) < _MANY_ZONES:
        return []
    if not (sampled := water_on_grid(solver, reference, _PLACES, _QUANTITIES)):
        return []
    grid, water = sampled
    wet = (water.values[:, 1:] > [_SHALLOW, _SLACK]).all(axis=1)
    if wet.sum() < _AROUND:
        return []
    places, values = grid.centres[wet], water.values[wet]
    slopes = _linearised(study, solver, posterior, reference, places)
    if slopes is None:
        slopes = _regressed(solver, posterior, runs, places)
    if slopes is None:
        return []
    slopes = np.median(slopes[KDTree(places).query(places, _AROUND)[1]], axis=1)
    kinds = [DEPTH if (fitted["quantity"] == DEPTH).any() else LEVEL, SPEED]
    columns = [_QUANTITIES.index(kind) for kind in kinds]
    errors = np.column_stack([_error(study, fitted, kind, values[:, _QUANTITIES.index(kind)]) for kind in kinds])
    in_errors = np.nan_to_num(slopes[:, columns] / errors[:, :, None]).reshape(-1, len(space))
    covariance = np.cov(space.to_unit(posterior.draws).T)
    spacing = _SPACING * np.hypot(*np.ptp(places, axis=0))
    found = []
    for choice in next_measurements(covariance, in_errors, np.repeat(places, len(kinds), axis=0), spacing, _SUGGESTED):
        place, kind = divmod(choice.candidate, len(kinds))
        most = int(choice.narrowing.argmax())
        x, y = places[place]
        km = axis.locate(x[None], y[None])[0].item() if axis else None
        where = {"situation": reference.trial.situation.name, "x": x, "y": y, "km": km}
        effect = {"gain": choice.gain, "parameter": space.names[most], "narrowing": choice.narrowing[most]}
        found.append(Suggestion(**where, quantity=kinds[kind], **effect))
    return found


def _error(study: Study, fitted: pd.DataFrame, quantity: str, values: np.ndarray) -> np.ndarray:
    """The error of a new reading: the instrument's, but no less than the model's misfit of that quantity so far."""
    settings = study.case.calibration
    misfit = fitted.loc[fitted["quantity"] == quantity, "difference"]
    stated = np.hypot(settings.own_error(quantity), settings.relative_error(quantity) * values)
    return np.maximum(stated, misfit.abs().quantile(0.68) if len(misfit) else 0)


def _linearised(
    study: Study, solver: Solver, posterior: EngineResult, run: Run, places: np.ndarray
) -> np.ndarray | None:
    """The slopes (places, quantities, d) over the unit cube, from the solver's derivatives; 0 where it has none."""
    space = posterior.space
    trial = trial_at(solver, run, places, _QUANTITIES)
    try:
        derivatives = solver.derivatives(run.folder, trial) if study.case.calibration.use_derivatives else {}
    except StaleRunError:
        return None
    if not derivatives:
        return None
    unit = space.to_unit(space.array([run.trial.parameters])[0]).clip(_STEP, 1 - _STEP)
    per_unit = (space.from_unit(unit + _STEP) - space.from_unit(unit - _STEP)) / (2 * _STEP)
    nothing = np.zeros((len(places), len(_QUANTITIES)))
    return np.stack([derivatives.get(name, nothing) for name in space.names], axis=-1) * per_unit


def _regressed(solver: Solver, posterior: EngineResult, runs: list[Run], places: np.ndarray) -> np.ndarray | None:
    """The same slopes from a plane through the runs, which takes more runs than parameters."""
    space = posterior.space
    good = [run for run in runs if run.ok]
    if len(good) <= len(space):
        return None
    sampled = [(run, water_at(solver, run, places, _QUANTITIES)) for run in good]
    known = [(run.trial.parameters, water.values) for run, water in sampled if water is not None]
    if len(known) <= len(space):
        return None
    unit = space.to_unit(space.array([parameters for parameters, _ in known]))
    values = np.array([sampled for _, sampled in known]).reshape(len(known), -1)
    slopes = np.linalg.lstsq(unit - unit.mean(axis=0), np.nan_to_num(values - values.mean(axis=0)))[0]
    return slopes.T.reshape(len(places), len(_QUANTITIES), len(space))
