import numpy as np
import pytest

from axqua.results.acceptance import acceptance_checks, judged
from axqua.results.checks import Checker
from axqua.results.comparison import blunders
from axqua.results.fit import fit_by_quantity
from tests.results.tables import residuals

LEVEL, SPEED = "FREE SURFACE", "SCALAR VELOCITY"


def verdict_of(measured, modelled, acceptance, quantity=LEVEL, **columns):
    """The fit and the checks of one source."""
    table = residuals(measured, modelled, acceptance, quantity=quantity, **columns)
    fit = judged(fit_by_quantity(table), table, acceptance)[quantity]
    return fit, acceptance_checks(Checker.of_targets("validation", quantity, "May"), fit)


def test_a_difference_of_exactly_the_tolerance_is_within_it():
    fit, _ = verdict_of([100.1, 100.2, 100.3, 100.4], [100.25, 100.05, 100.451, 100.4], {LEVEL: 0.15})
    assert fit.within_acceptance == 0.75


def test_a_share_is_taken_of_the_size_of_each_measured_value():
    fit, _ = verdict_of([1, -2, 10, 0, 0], [1.15, -2.15, 10.15, 0.15, 0], {SPEED: "10%"}, SPEED)
    assert fit.within_acceptance == 0.6


def test_a_quantity_without_a_tolerance_gets_no_share_and_no_verdict():
    fit, checks = verdict_of([1, 2], [1, 2], {SPEED: 0.1})
    assert not {"within_acceptance", "accepted"} & fit.document().keys() and checks == []


@pytest.mark.parametrize(("outside", "verdict"), [(0, "pass"), (2, "pass"), (3, "warn")])
def test_nine_in_ten_must_lie_within_the_tolerance(outside, verdict):
    fit, (check,) = verdict_of(np.zeros(20), np.arange(20) < outside, {LEVEL: 0.5})
    assert (check.verdict, check.value, check.subject) == (verdict, pytest.approx(1 - outside / 20), "water level, May")
    assert (check.quantity, check.situation, fit.document()["accepted"]) == (LEVEL, "May", verdict == "pass")


@pytest.mark.parametrize(
    ("tolerance", "miss", "accepted"),
    [(0.2, 0.2, True), (0.2, -0.21, False), ("10%", 0.39, True), ("10%", 0.41, False)],
)
def test_each_gauge_of_a_source_must_meet_the_tolerance_at_its_peak(tolerance, miss, accepted):
    measured = np.tile(np.r_[np.ones(19), 4], 2)
    modelled = measured + miss * (np.arange(40) == 39)
    gauges = {"gauge": np.repeat(["A", "B"], 20), "time": np.arange(40.0)}
    fit, (share, peak) = verdict_of(measured, modelled, {SPEED: tolerance}, SPEED, **gauges)
    assert (fit.accepted, share.verdict, peak.verdict) == (accepted, "pass", "pass" if accepted else "warn")
    assert (fit.peak.gauge, fit.peak.error) == ("B", pytest.approx(miss))


def test_blunders_count_in_the_fit_and_the_verdict_and_are_left_out_beside_them():
    table = residuals([0, 0, 0, 0], [0.1, -0.1, 0.1, 5], {LEVEL: 0.2}, blunder_probability=[0, 0.5, np.nan, 0.9])
    fit = fit_by_quantity(table)
    assert (fit[LEVEL].n, fit[LEVEL].bias, fit[LEVEL].within_acceptance) == (4, pytest.approx(1.275), 0.75)
    clean = fit[LEVEL].document()["without_blunders"]
    assert (clean["n"], clean["rmse"], clean["within_acceptance"]) == (3, pytest.approx(0.1), 1)
    assert clean.keys() == fit[LEVEL].document().keys() - {"without_blunders"}
    (check,) = acceptance_checks(Checker("targets", quantity=LEVEL), judged(fit, table, {LEVEL: 0.2})[LEVEL])
    assert check.verdict == "warn" and "Without the blunders, 100 % lie within it." in check.advice
    assert [(one.file, one.row, one.blunder_probability) for one in blunders(table, 10)] == [("survey.csv", 5, 0.9)]
