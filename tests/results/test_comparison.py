from dataclasses import replace

import numpy as np
import pytest

from axqua.core.quantities import DEPTH, LEVEL, SPEED
from axqua.core.situations import Situation
from axqua.results.comparison import Comparison, Modelled, worst_points
from benchmarks.linear_river import finished
from tests.results.tables import residuals

SOURCES = np.array(["gauge"] * 19 + ["marks.csv"], object)


def compared(folder, *situations, acceptance=(), **columns):
    """Depth and speed at 20 points. The model is exact, but for a depth that is 0.6 m too high at the last one."""
    case = finished(folder, 1, 20, settings={"acceptance": dict(acceptance)})
    (survey,) = case.study.calibration
    targets = replace(survey.targets, source=SOURCES)
    values = targets.value + 0.6 * (np.arange(40) == 19)
    columns = {name: targets.value + offset for name, offset in columns.items()}
    surveys = [replace(survey, situation=Situation(name), targets=targets) for name in situations]
    return Comparison.of(case.study, [Modelled(one, None, values, **columns) for one in surveys], None)


def test_each_source_has_its_own_fit_against_the_tolerance(tmp_path):
    found = compared(tmp_path, "base", acceptance={DEPTH: 0.15})
    by_source = {
        name: (fit[DEPTH].n, fit[DEPTH].bias, fit[DEPTH].accepted) for name, fit in found.fit_by_source.items()
    }
    assert by_source == {"gauge": (19, 0, True), "marks.csv": (1, pytest.approx(0.6), False)}
    assert (found.fit[DEPTH].within_acceptance, found.fit[SPEED].accepted) == (0.95, None)
    assert found.fields()["accepted"] is False
    assert [check.source for check in found.acceptance_checks("targets") if check.verdict == "warn"] == ["marks.csv"]


@pytest.mark.parametrize(("acceptance", "accepted"), [({}, None), ({SPEED: 0.1}, True), ({DEPTH: 0.7}, True)])
def test_nothing_is_accepted_without_a_tolerance(tmp_path, acceptance, accepted):
    assert compared(tmp_path, "base", acceptance=acceptance).fields()["accepted"] is accepted


@pytest.mark.parametrize(("tolerance", "accepted"), [(0.7, None), (0.15, False)])
def test_a_comparison_that_cannot_pass_can_still_fail(tmp_path, tolerance, accepted):
    found = replace(compared(tmp_path, "base", acceptance={DEPTH: tolerance}), can_pass=False).fields()
    assert found["accepted"] is accepted
    assert [fit[DEPTH].accepted for fit in found["fit_by_source"].values()] == [None, accepted]


def test_a_source_of_two_situations_stands_once_for_each(tmp_path):
    found = compared(tmp_path, "May", "June")
    assert list(found.fit_by_source) == ["gauge, May", "marks.csv, May", "gauge, June", "marks.csv, June"]
    assert [fit[DEPTH].n for fit in (found.fit, *found.fit_by_situation.values())] == [40, 20, 20]


def test_the_share_within_the_band_counts_only_targets_that_have_one(tmp_path):
    low = np.r_[np.full(6, -0.1), np.full(2, 0.05), np.full(32, np.nan)]
    fit = compared(tmp_path, "base", low95=low, high95=low + 0.2).fit
    assert (fit[DEPTH].within_band, fit[SPEED].within_band) == (0.75, None)


def test_the_worst_points_are_those_that_use_most_of_their_tolerance():
    table = residuals(
        [1, 1, 1, 1], [1.3, 1.2, 1.05, 9], {LEVEL: 0.5, SPEED: "10%"}, quantity=[LEVEL, SPEED, SPEED, "WATER DEPTH"]
    )
    found = worst_points(table)
    assert [(one.id, one.accepted) for one in found] == [("2", False), ("1", True), ("3", True)]
    assert [(one.id, one.accepted) for one in worst_points(table.assign(tolerance=np.nan), 2)] == [
        ("4", None),
        ("1", None),
    ]


def test_a_gauge_stands_once_among_the_worst_points():
    table = residuals(np.zeros(5), [3, -5, 4, 1, 2], gauge=["A", "A", "A", "", "B"], time=[0, 1, 2, np.nan, 0])
    assert [(one.gauge, one.difference) for one in worst_points(table)] == [("A", -5), ("B", 2), ("", 1)]
