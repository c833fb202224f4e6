"""Values against the model's bed, and against its first runs."""

import numpy as np
import pytest
from pytest import approx

from axqua.core.errors import InputError
from axqua.core.quantities import DEPTH, LEVEL
from axqua.flow.selafin import Selafin
from axqua.study.inspection import Inspection
from axqua.study.plausibility import require_within_reach
from tests.solvers.telemac.reach import Reach

MOCK = {"solver": "mock"}
X = np.linspace(50, 750, 10)
LEVELS = 101.9 - X / 2000


def survey(site, header, values):
    return site.text(f"x,y,{header}\n" + "".join(f"{x},0,{value}\n" for x, value in zip(X, values, strict=False)))


@pytest.mark.parametrize(
    ("header", "quantity", "values", "said"),
    [
        ("water_level", LEVEL, LEVELS / 0.3048, "units: {FREE SURFACE: ft}"),
        ("water_level", LEVEL, LEVELS + 47, "another datum"),
        ("water_level", LEVEL, LEVELS - 3, "another datum"),
        ("water_level", LEVEL, LEVELS[:1] - 99, "another datum"),
        ("depth [m]", DEPTH, LEVELS, "such as levels"),
        ("depth", DEPTH, [12, 13, 14], "the unit"),
    ],
)
def test_a_file_that_cannot_fit_the_bed_is_refused(site, header, quantity, values, said):
    assert said in site.refusal(survey(site, header, values), [quantity], **MOCK)


def test_a_few_blunders_are_no_reason_to_refuse(site):
    values = LEVELS + np.array([0, 9.1, 0, 0, -4.2, 0, 0, 15.3, 0, 0])
    assert site.values(survey(site, "water_level", values), [LEVEL], **MOCK) == approx(values)


def test_a_level_far_from_all_of_the_model_is_refused_with_its_row(site):
    values = LEVELS + np.array([0, 0, 915.3, 0, 0, 0, 0, 0, -99, -99])
    assert "rows 4, 10 and 11: the water levels are" in site.refusal(
        survey(site, "water_level", values), [LEVEL], **MOCK
    )


def test_each_source_of_one_file_meets_the_bed_by_itself(site):
    site.text("x,y,level,crew\n" + "".join(f"{x},0,{LEVELS[n]},{'AB'[n % 2]}\n" for n, x in enumerate(X)))
    right, low = ({"values": "survey.csv", "where": {"crew": crew}} for crew in "AB")
    (problem,) = Inspection(site.case([right, low | {"datum": -8}], [LEVEL], **MOCK)).problems
    assert problem.code == "against_model"
    assert f"its water levels are {LEVELS[9] - 8:.6g} to {LEVELS[1] - 8:.6g} m" in problem.message


def runs(values, spread):
    return np.array([values * (1 + factor) if spread < 1 else values + factor for factor in (-0.25, 0.05, 0.3)])


@pytest.mark.parametrize(
    ("header", "quantity", "measured", "modelled", "said"),
    [
        ("water_level", LEVEL, LEVELS - 99, runs(LEVELS, 1), "about 99 m too low"),
        ("water_level", LEVEL, LEVELS + 3, runs(LEVELS, 1), "another datum"),
        ("water_level", LEVEL, LEVELS / 0.3048, runs(LEVELS, 1)[:1], "in ft they would fit"),
        ("depth", DEPTH, np.full(10, 1.2 / 0.3048), runs(np.full(10, 1.2), 0), "in ft they would fit"),
        ("depth", DEPTH, np.full(10, 5.0), runs(np.full(10, 0.05), 0), "in cm they would fit"),
    ],
)
def test_where_the_bed_is_unknown_the_first_runs_serve(site, header, quantity, measured, modelled, said):
    study = site.study(survey(site, header, measured), [quantity])
    with pytest.raises(InputError, match=f"survey.csv: its .* but the model gives .*{said}"):
        require_within_reach(study, np.vstack([modelled, np.full(10, np.nan)]))


@pytest.mark.parametrize(
    ("header", "quantity", "measured", "modelled"),
    [
        ("water_level", LEVEL, LEVELS + 1.2, runs(LEVELS, 1)),
        ("water_level", LEVEL, LEVELS + np.resize([6, -5, 17], 10), runs(LEVELS, 1)),
        ("depth", DEPTH, np.full(10, 2.2), runs(np.full(10, 1.2), 0)),
        ("depth", DEPTH, np.full(10, 1.2), np.zeros((3, 10))),
    ],
)
def test_a_poor_model_is_still_calibrated(site, header, quantity, measured, modelled):
    study = site.study(survey(site, header, measured), [quantity])
    assert require_within_reach(study, modelled) is None


@pytest.mark.parametrize(
    ("scale", "shift", "deeper"),
    [(1, -530, 0), (1, 2900, 0), (0.05, 0, 0), (1, 0, 79)],
    ids=["below sea level", "at 3,000 m", "a flume", "a reservoir"],
)
def test_an_unusual_river_passes_its_own_bed_and_a_slip_does_not(site, scale, shift, deeper):
    reach = Reach(site.folder)
    mesh = Selafin(reach.model / "geometry.slf")
    grid, bed = mesh.grid(), mesh.read("BOTTOM") * scale + shift
    reach.rewrite(mesh.path.name, {"BOTTOM": bed}, ["BOTTOM"], x=grid.x * scale, y=grid.y * scale)
    depth = scale + deeper
    reach.set(
        {"PRESCRIBED ELEVATIONS": [0, float(bed.min() + depth), 0], "PRESCRIBED FLOWRATES": [0, 0, 12 * scale**2.5]}
    )
    nodes = np.flatnonzero((np.abs(grid.y - grid.y.mean()) < 2) & (np.abs(grid.x - grid.x.mean()) < 60))[::10]

    def problems(levels, depths):
        rows = zip(grid.x[nodes] * scale, grid.y[nodes] * scale, levels, np.resize(depths, len(nodes)), strict=True)
        site.text("x,y,level [m],depth [m]\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))
        case = site.case(quantities=[LEVEL, DEPTH], solver="telemac", **reach.case)
        return [problem.code for problem in Inspection(case).problems if problem.file.endswith("survey.csv")]

    assert problems(bed[nodes] + depth, depth) == []
    assert problems(bed[nodes] - 20, depth) == ["against_model"]
    assert problems(bed[nodes] + depth, min(100 * depth, 249)) == ["against_model"]
