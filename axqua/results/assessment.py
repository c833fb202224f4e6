"""From the engine's posterior and the runs to the result of a calibration."""

import hashlib
import os
import platform
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from axqua.core.files import digest
from axqua.core.situations import DISCHARGE_FACTOR, discharge_of
from axqua.core.text import listed, slug
from axqua.inference.analysis.least_squares import Objective
from axqua.inference.result import EngineResult
from axqua.results import run_table
from axqua.results.bands import calibration_band
from axqua.results.calibration import BuiltFit, CalibrationResult, GroupDiscrepancy, Provenance
from axqua.results.comparison import Comparison, Modelled, blunders
from axqua.results.description import model_description
from axqua.results.fit import fit_by_quantity
from axqua.results.least_squares import least_squares_view
from axqua.results.origin import calibration_origin, problem_digest
from axqua.results.posterior_checks import instability_checks, learning_checks, posterior_findings
from axqua.results.residual_checks import target_checks
from axqua.results.result import SMOKE_NOTE
from axqua.results.river_axis import find_river_axis
from axqua.results.run_table import Runs
from axqua.results.suggestions import suggestions
from axqua.results.surveyed import empty_notes, surveyed
from axqua.results.zones import ZoneMap, zone_map, zone_names
from axqua.runs.run import Run
from axqua.study.study import Study, Survey

_SETTINGS = {"seed", "error_model", "measurement_error", "instrument_error", "init_runs", "max_runs", "stop_early"}
_LISTED_BLUNDERS = 200  # more would bury the report; `residuals.csv` has them all


@dataclass(frozen=True, eq=False)
class Assessment:
    """A calibration's result, with all that its files and figures are made from."""

    result: CalibrationResult
    posterior: EngineResult
    objective: Objective
    comparison: Comparison
    tables: dict[str, pd.DataFrame]  # by the name of their CSV file
    zones: ZoneMap | None


def assess(
    study: Study, posterior: EngineResult, runs: Runs, fitted: np.ndarray, results: Path, smoke: bool
) -> Assessment:
    """Work out the result of a calibration, with its checks and its tables. Starts no run.

    `runs` has a run per survey for each parameter set. `fitted` marks the engine's outputs among all targets.
    """
    nearest = _nearest_runs(posterior, runs)
    highest = int(np.argmax([study.discharge(survey.situation) or 0 for survey in study.calibration]))
    axis = find_river_axis(study, nearest[highest])
    comparison = Comparison.of(study, _modelled(study, posterior, runs, fitted), axis)
    residuals = comparison.residuals
    learned = residuals if residuals["fitted"].all() else residuals[residuals["fitted"]].reset_index(drop=True)
    view = least_squares_view(posterior, learned["quantity"])
    names = zone_names(study.case)
    findings = posterior_findings(study.solver.model, posterior, view.effects, names)
    provenance = _provenance(study)
    notes = list(dict.fromkeys(_notes(study, posterior, runs, fitted, comparison)))
    result = CalibrationResult(
        name=study.case.name,
        model=study.solver.model.label,
        id=digest([provenance.inputs, hashlib.sha256(posterior.draws.tobytes()).hexdigest()])[:12],
        smoke=smoke,
        runs=len(runs),
        failed_runs=sum(not all(run.ok for run in together) for together in runs),
        stopped=posterior.stopped,
        draws=len(posterior.draws),
        parameters=findings.parameters,
        combinations=findings.combinations,
        modes=findings.modes,
        best_run=None if posterior.best_run is None else posterior.best_run + 1,
        fit_from="emulator" if posterior.best_run is None else "run",
        fit=comparison.fit,
        fit_by_situation=comparison.fit_by_situation,
        **comparison.fields(),
        acceptance=study.case.calibration.acceptance,
        extents={name: extent.fit for name, extent in comparison.extents.items()},
        blunders=blunders(residuals, _LISTED_BLUNDERS),
        checks=[
            *learning_checks(posterior),
            *instability_checks(posterior, learned),
            *findings.checks,
            *comparison.acceptance_checks("targets"),
            *target_checks(residuals, study.case.calibration.error_model == "correlated", posterior.errors),
        ],
        notes=[SMOKE_NOTE, *notes] if smoke else notes,
        near_failures=posterior.near_failures,
        failures=run_table.failures(runs, results),
        discrepancy=list(_discrepancies(posterior, learned)),
        emulator={"error": posterior.emulator_error, "noise": posterior.noise},
        history=[vars(step) for step in posterior.history],
        least_squares=view.summary,
        sensitivity=view.sensitivity,
        provenance=provenance,
        made_from=calibration_origin(study),
        situations={
            survey.name: surveyed(study, survey, run, own, _discharge_factor(posterior, survey))
            for survey, run, own in zip(study.calibration, nearest, _by_survey(study, fitted), strict=True)
        },
        before=_built_fit(posterior, learned),
        suggestions=suggestions(study, posterior, [row[highest] for row in runs], nearest[highest], learned, axis),
        river_axis=axis,
        description=model_description(study.solver.model, nearest[highest]),
    )
    jacobian = pd.DataFrame(view.jacobian, columns=study.parameters.names)
    tables = {
        "posterior": pd.DataFrame(posterior.draws, columns=study.parameters.names),
        "runs": run_table.table(runs),
        "residuals": residuals,
        "jacobian": pd.concat([learned[["situation", "id", "quantity"]], jacobian], axis=1),
        **{f"profile-{slug(name)}": profile.line for name, profile in comparison.profiles.items()},
    }
    zones = zone_map(study.solver.model, study.parameters, findings.parameters, names)
    return Assessment(result, posterior, view.objective, comparison, tables, zones)


def _discharge_factor(posterior: EngineResult, survey: Survey) -> float:
    """The factor by which the best values scale the survey's stated discharge."""
    best = posterior.space.named(posterior.best)
    return best.get(DISCHARGE_FACTOR, 1) * best.get(discharge_of(survey.name), 1)


def _by_survey(study: Study, values: np.ndarray) -> list[np.ndarray]:
    """An array over the targets of all calibrated situations, cut into one for each."""
    return np.split(values, np.cumsum([len(survey.targets) for survey in study.calibration])[:-1])


def _modelled(study: Study, posterior: EngineResult, runs: Runs, fitted: np.ndarray) -> list[Modelled]:
    """Each survey's values in the runs at the best values. Without those, the emulator gives the fitted targets."""

    def among_all(of_fitted: np.ndarray) -> np.ndarray:
        values = np.full(len(fitted), np.nan)
        values[fitted] = of_fitted
        return values

    surveys = study.calibration
    at_best: Sequence[Run | None] = [None] * len(surveys)
    if posterior.best_run is None:
        values = among_all(posterior.predict(posterior.best[None])[0])
    else:
        at_best = made = runs[posterior.best_run]
        values = np.concatenate([run.output.at(survey.targets) for run, survey in zip(made, surveys, strict=True)])
    low, high = calibration_band(posterior, values[fitted])
    probability = posterior.errors.blunder_probability.round(6)
    columns = values, among_all(low), among_all(high), fitted, among_all(probability)
    return list(map(Modelled, surveys, at_best, *(_by_survey(study, column) for column in columns)))


def _nearest_runs(posterior: EngineResult, runs: Runs) -> Sequence[Run]:
    """The runs at the best values, one for each situation; without them, the good ones that come closest."""
    if posterior.best_run is not None:
        return runs[posterior.best_run]
    distance = np.square(posterior.outputs - posterior.predict(posterior.best[None])) @ posterior.sigma**-2.0
    return runs[int(np.nanargmin(distance))]


def _notes(
    study: Study, posterior: EngineResult, runs: Runs, fitted: np.ndarray, comparison: Comparison
) -> Iterator[str]:
    yield from study.solver.model.notes
    yield from (warning.replace(f"{study.case.folder}{os.sep}", "") for warning in study.warnings)
    yield from run_table.notes(runs, posterior.best_run)
    for survey, own in zip(study.calibration, _by_survey(study, fitted), strict=True):
        yield from empty_notes(survey, own)
        if len(survey.extents) and survey.name not in comparison.extents:
            yield (
                f"The extent of {survey.name!r} was fitted by its edge. Its map and its critical success index need "
                "a run at the best values that can be read between the measured points, and there is none."
            )
    if posterior.best_run is None:
        yield (
            "No run was made at the best values, so the fit and the residuals come from the emulator and cover "
            "only the fitted quantities. Raise `max_runs` to get them from the solver."
        )
    yield from comparison.notes


def _built_fit(posterior: EngineResult, learned: pd.DataFrame) -> BuiltFit:
    """The fit in a run with the built values, or else in the emulator. `learned` has a row for each output."""
    space = posterior.space
    built = np.array([parameter.built for parameter in space], float)
    if unknown := [parameter.name for parameter in space if parameter.built is None]:
        return BuiltFit(fit_from=None, fit={}, reason=f"the built value of {listed(unknown)} is unknown")
    has_built = np.isclose(posterior.parameters, built, rtol=1e-9, atol=0).all(axis=1)
    runs = np.flatnonzero(has_built & np.isfinite(posterior.outputs[:, 0]))
    targets = learned.filter(["quantity", "measured", "error", "tolerance"])
    if len(runs):
        fit = fit_by_quantity(targets.assign(modelled=posterior.outputs[runs[0]]))
        return BuiltFit(fit_from="run", run=runs[0] + 1, fit=fit)
    if beyond := [p.name for p, value in zip(space, built, strict=True) if not p.min <= value <= p.max]:
        return BuiltFit(fit_from=None, fit={}, reason=f"the built value of {listed(beyond)} lies outside its limits")
    fit = fit_by_quantity(targets.assign(modelled=posterior.predict(built[None])[0]))
    return BuiltFit(fit_from="emulator", fit=fit)


def _discrepancies(posterior: EngineResult, learned: pd.DataFrame) -> Iterator[GroupDiscrepancy]:
    """`learned` has a row for each of the engine's outputs."""
    for found in posterior.errors.discrepancies:
        first = learned.iloc[found.rows[0]]
        yield GroupDiscrepancy(
            **{name: value for name, value in vars(found).items() if name in GroupDiscrepancy.model_fields},
            situation=first["situation"],
            quantity=first["quantity"],
            points=len(found.rows),
        )


def _provenance(study: Study) -> Provenance:
    case = study.case
    libraries = {name: version(name) for name in ("axqua", "numpy", "scipy")}
    return Provenance(
        case_file=case.file.name,
        solver=case.solver,
        settings=case.calibration.model_dump(include=_SETTINGS) | {"parallel_runs": case.execution.parallel_runs},
        versions={"python": platform.python_version(), **libraries},
        inputs=study.solver.inputs(),
        problem=problem_digest(study),
    )
