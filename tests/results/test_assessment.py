from dataclasses import replace

import numpy as np
import pytest

from axqua.core.parameters import ParameterSpace
from axqua.core.quantities import LEVEL, SPEED
from axqua.core.targets import MAXIMUM, Points
from axqua.report.terminal import calibration_lines
from axqua.results.assessment import assess
from axqua.results.store import read_overview
from axqua.solvers.solver import Capabilities
from benchmarks.linear_river import BUILT, SIGMA, finished, unbent


def assessed(case, fitted=None):
    fitted = np.ones(len(case.matrix), bool) if fitted is None else fitted
    return assess(case.study, case.calibration, case.runs, fitted, case.study.case.results, smoke=False)


def terminal(case, found):
    return "\n".join(calibration_lines(read_overview(case.study.case.results, found.result, case.study)))


def with_parameters(case, **changed):
    space = ParameterSpace([replace(parameter, **changed) for parameter in case.study.parameters])
    return replace(
        case, study=replace(case.study, parameters=space), calibration=replace(case.calibration, space=space)
    )


def test_the_fit_before_comes_from_the_emulator_and_says_so(tmp_path):
    case = finished(tmp_path, 2, 30)
    found = assessed(case)
    difference = (case.offset + BUILT * case.matrix.sum(axis=1) - case.calibration.observations.value)[:30]
    before = found.result.document()["before"]
    assert (before["fit_from"], found.result.parameters["zone1"].built) == ("emulator", BUILT)
    assert before["fit"]["WATER DEPTH"]["rmse"] == pytest.approx(np.sqrt(np.mean(difference**2)))
    assert "with the built values, is an estimate by the emulator" in terminal(case, found)


def test_a_run_at_the_built_values_gives_the_fit_before(tmp_path):
    case = finished(tmp_path, 1, 30)
    case.calibration.outputs[2] += 0.25  # which the emulator does not know
    before = assessed(with_parameters(case, built=case.calibration.parameters[2, 0])).result.before
    bias = np.mean((case.calibration.outputs[2] - case.calibration.observations.value)[:30])
    assert (before.fit_from, before.run, before.fit["WATER DEPTH"].bias) == ("run", 3, pytest.approx(bias))


@pytest.mark.parametrize(("built", "reason"), [(None, "zone1 is unknown"), (1.5, "zone1 lies outside its limits")])
def test_the_emulator_never_guesses_the_fit_before_beyond_what_it_has_seen(tmp_path, built, reason):
    case = with_parameters(finished(tmp_path, 1, 10), built=built)
    before = assessed(case).result.before
    assert (before.fit_from, before.fit) == (None, {}) and reason in before.reason


def test_the_band_adds_the_parameters_the_readings_and_the_models_own_error(tmp_path):
    case = finished(tmp_path, 4, 5)
    table = assessed(case).tables["residuals"]
    of_parameters = np.einsum("nd,de,ne->n", case.matrix, np.cov(case.calibration.draws.T), case.matrix)
    expected = 1.96 * np.sqrt(of_parameters + SIGMA**2 + 0.3 * 0.02**2)
    assert (table["high95"] - table["modelled"]).to_numpy() == pytest.approx(expected, rel=0.05)
    assert (expected > 1.1 * 1.96 * SIGMA).any()


def test_a_blunder_has_the_band_of_a_sound_reading(tmp_path):
    case = finished(tmp_path, 2, 12, blunders=[0])
    case.calibration.sigma[0] *= 1000  # as in the likelihood
    found = assessed(case)
    for table in (found.tables["residuals"], found.comparison.profiles["base"].line):
        assert (table["high95"] - table["low95"]).max() < 6 * SIGMA


def test_the_edge_of_an_extent_sets_neither_the_band_nor_the_count_of_dry_points(tmp_path):
    case, is_edge = finished(tmp_path, 1, 60), np.arange(60) % 6 > 0
    (survey,) = case.study.calibration
    points = replace(survey.points, statistic=np.full(60, MAXIMUM, object))
    own_error, quantities = np.where(np.tile(is_edge, 2), 0.5, SIGMA), (LEVEL, SPEED)
    changed = {"points": points, "is_edge": is_edge, "own_error": own_error}
    targets = replace(survey.targets, **changed, quantities=quantities, fitted=quantities)
    study = replace(case.study, calibration=[replace(survey, targets=targets)])
    observations = replace(case.calibration.observations, own_error=own_error)
    case.runs[-1][0].output.dry[is_edge] = True
    found = assessed(replace(case, study=study, calibration=replace(case.calibration, observations=observations)))
    line = found.comparison.profiles["base"].line
    assert (line["high95"] - line["low95"]).max() < 6 * SIGMA
    assert (found.result.situations["base"].n_marks, found.result.situations["base"].n_edge) == (10, 50)
    assert not replace(found.comparison, residuals=found.comparison.residuals.query("quantity == @LEVEL")).notes


@pytest.mark.parametrize("statistic", ["", MAXIMUM])
def test_high_water_marks_make_a_flood_of_a_users_program(tmp_path, statistic):
    case = finished(tmp_path, 1, 10)
    case.study.solver.capabilities = Capabilities(knows_quantities=False)
    (survey,) = case.study.calibration
    points = replace(survey.points, statistic=np.full(10, statistic, object))
    study = replace(case.study, calibration=[replace(survey, targets=replace(survey.targets, points=points))])
    assert assessed(replace(case, study=study)).result.situations["base"].unsteady == bool(statistic)


def test_a_record_of_a_steady_models_ramp_is_of_a_flood(tmp_path):
    case = finished(tmp_path, 1, 10)
    (survey,) = case.study.calibration
    assert not assessed(case).result.situations["base"].unsteady
    points = replace(survey.points, time=np.arange(10.0))
    study = replace(case.study, calibration=[replace(survey, targets=replace(survey.targets, points=points))])
    assert assessed(replace(case, study=study)).result.situations["base"].unsteady


def test_the_discharge_that_is_stated_has_the_calibrated_factor(tmp_path):
    case = finished(tmp_path, 1, 10, ["discharge_factor"])
    assert assessed(case).result.situations["base"].discharge == pytest.approx(80 * case.calibration.best[0])


def test_each_blunder_is_named_with_its_probability_file_and_row(tmp_path):
    case = finished(tmp_path, 2, 30, blunders=[4, 41])
    found = assessed(case)
    assert np.flatnonzero(found.tables["residuals"]["blunder_probability"] > 0.5).tolist() == [4, 41]
    assert found.result.fit["WATER DEPTH"].without_blunders.n == 29
    listed = [line.split() for line in terminal(case, found).splitlines() if line.endswith("99 %")]
    assert [line[:3] for line in listed] == [["5", "survey.csv", "6"], ["12", "survey.csv", "13"]]


def test_understated_errors_are_said_plainly(tmp_path):
    case = finished(tmp_path, 1, 10)
    assert "understated:" not in terminal(case, assessed(case))
    depth, speed = case.calibration.errors.discrepancies
    errors = replace(case.calibration.errors, discrepancies=(replace(depth, scale=3.04), speed))
    case = replace(case, calibration=replace(case.calibration, errors=errors))
    assert "The stated errors are understated" in (text := terminal(case, assessed(case)))
    assert "water depth 3.0 times" in text


def test_points_that_the_solver_left_empty_are_counted(tmp_path):
    case, small = finished(tmp_path, 1, 20), finished(tmp_path, 1, 11)
    for (run,) in case.runs[:1] + case.runs[2:]:
        run.output.values[11:] = np.nan
    found = assessed(replace(case, calibration=small.calibration), np.tile(np.arange(20) < 11, 2))
    assert (found.result.situations["base"].n_empty, found.result.fit["WATER DEPTH"].n) == (9, 11)
    assert "The solver gave no value at 9 of the 20 points" in terminal(case, found)


def test_the_zone_map_has_each_zone_in_its_place_with_a_factor_applied(tmp_path):
    case = with_parameters(finished(tmp_path, 4, 40, nodes=4000), relative=True)
    zones = assessed(case).zones
    along = unbent(*zones.grid.centres.T)[0]
    assert np.mean(zones.zone == np.floor(4 * along)) > 0.98
    assert zones.roughness == pytest.approx(BUILT * case.calibration.best)


@pytest.mark.parametrize("derivatives", [True, False], ids=["from derivatives", "from the runs"])
def test_further_measurements_are_suggested_in_the_zone_that_is_least_known(tmp_path, derivatives):
    case = finished(tmp_path, 6, 200, settings={"use_derivatives": derivatives})
    case.calibration.draws[:, 3] = case.calibration.best[3] * np.random.default_rng(0).uniform(0.6, 1.4, 4000)
    found = assessed(case)
    first = found.result.suggestions[0]
    place = Points(np.zeros(1), *np.array([[first.x], [first.y], [0], [0]]))
    offset, slopes = case.study.solver.linear(place, first.quantity)
    error = np.hypot(
        case.study.case.calibration.own_error(first.quantity), 0.1 * (offset + slopes @ case.calibration.best)
    )
    misfit = found.comparison.residuals.query("quantity == @first.quantity")["difference"].abs().quantile(0.68)
    signal = slopes[0, 3] * case.calibration.draws[:, 3].std() / max(error[0], misfit)
    assert first.parameter == "zone4"
    if derivatives:  # a plane through runs all over the prior only ranks the places
        assert first.narrowing == pytest.approx(1 - (1 + signal**2) ** -0.5, abs=0.04)
    assert 3 / 6 < unbent(first.x, first.y)[0] < 4 / 6
