"""No row is dropped on a guess."""

import pytest

from axqua.study.inspection import Inspection


def survey(header, *cells):
    return f"x,y,depth,{header}\n" + "".join(f"{n},0,1.{n},{cell}\n" for n, cell in enumerate(cells, 1))


@pytest.mark.parametrize(
    ("header", "good", "other"),
    [
        ("remark", "", "checked: not rejected"),
        ("remark", "", "repeat of the discarded reading"),
        ("status", "ok", "rejected at first but fine"),
        ("first attempt", "", "discarded"),
        ("error", "0", "1"),
    ],
)
def test_what_only_may_reject_a_row_is_refused_until_the_user_decides(site, header, good, other):
    name = site.text(survey(header, good, other, good))
    problems = Inspection(site.case(name)).problems
    assert {(problem.code, 3 in problem.rows, problem.paste) for problem in problems} == {("flags", True, "")}
    assert all(repr(other) in problem.message for problem in problems)
    assert site.values([{"values": name, "ignore": header}]) == [1.1, 1.2, 1.3]
    assert site.values([{"values": name, "where": {header: [good]}}]) == [1.1, 1.3]


@pytest.mark.parametrize(
    ("header", "good", "bad"),
    [("QC", "ok", "bad"), ("Remarks", "", "Do not use"), ("is_valid", "yes", "no"), ("outlier", "0", "1")],
)
def test_a_plain_flag_drops_its_row_with_a_warning(site, header, good, bad):
    study = site.study(site.text(survey(header, good, bad, good)))
    assert study.calibration[0].targets.value.tolist() == [1.1, 1.3]
    assert f"row 3: left out, since {header!r} says so" in study.warnings[0]


def test_a_count_above_the_header_is_no_mark_for_missing_values(site):
    assert site.values(site.text("Invalid readings: 3\nx,y,depth\n1,0,3\n2,0,2.5\n")) == [3, 2.5]


def test_a_column_of_errors_holds_no_flags(site):
    assert site.values(site.text(survey("error", 2, 1, 5))) == [1.1, 1.2, 1.3]


@pytest.mark.parametrize(
    ("positions", "kept"),
    [
        ([(-998, 0), (-999, 0), (-1000, 0)], [-998, -999, -1000]),
        ([(10, 0), (-999, 0), (3000, 0)], [10, 3000]),
        ([(-998, -990), (-999, -999), (-1000, -995)], [-998, -1000]),
    ],
)
def test_minus_999_is_a_position_only_among_its_like(site, positions, kept):
    name = site.text("x,y,depth\n" + "".join(f"{x},{y},1.2\n" for x, y in positions))
    assert site.targets(name)["x"].tolist() == kept
    assert -999 not in site.targets([{"values": name, "missing": -999}])["x"].tolist()


@pytest.mark.parametrize("label", ["max", "Mean"])
def test_rows_that_share_a_label_such_as_max_are_no_totals(site, label):
    rows = "".join(f"{label},{n},0,1.{n}\n" for n in range(1, 4))
    assert site.values(site.text(f"kind,x,y,depth\n{rows}Total,6,0,3.6\n")) == [1.1, 1.2, 1.3]


def test_a_row_that_is_not_ticked_for_use_is_refused_until_the_user_decides(site):
    name = site.text(survey("use", "x", "", "x"))
    assert "row 3: the column 'use' is empty here" in site.refusal(name)
    assert site.values([{"values": name, "where": {"use": "x"}}]) == [1.1, 1.3]


def test_a_row_of_totals_needs_no_tick(site):
    assert site.values(site.text("id,x,y,depth,valid\nA,1,0,1.1,yes\nB,2,0,1.3,yes\nMean,,,1.2,\n")) == [1.1, 1.3]


@pytest.mark.parametrize(
    ("first", "summaries"), [("id", "Mean,1,0,1.1,left\nMean,2,0,1.3,right\n"), ("crew", "Mean,1.5,0,1.2,Mean\n")]
)
def test_a_summary_with_a_position_is_left_out_although_its_label_stands_again(site, first, summaries):
    assert site.values(site.text(f"{first},x,y,depth,remark\nA,1,0,1.1,\nB,2,0,1.3,\n{summaries}")) == [1.1, 1.3]
