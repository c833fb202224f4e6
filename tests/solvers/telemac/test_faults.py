"""Models that TELEMAC runs well, and that a careless cut, limit or copy would get wrong. With real TELEMAC."""

import json
import os
import shutil
import subprocess
import time
from dataclasses import replace

import numpy as np
import pytest

from axqua.core.launch import LOG
from axqua.core.quantities import DEPTH, LEVEL, SPEED, U, V
from axqua.core.situations import Hydrograph, Situation
from axqua.core.targets import MAXIMUM
from axqua.flow.fields import BOTTOM, FRICTION
from axqua.flow.selafin import Selafin, write_selafin
from axqua.solvers.solver import StaleRunError
from axqua.solvers.telemac.listing import balances
from axqua.solvers.telemac.plan import TelemacPlan
from tests.flow.made_up import points
from tests.solvers.telemac.reach import ALONG, EXAMPLE, ROUGH, SHORT, Reach, trial

GEOMETRY = Selafin(EXAMPLE / "model/geometry.slf")
MESH = GEOMETRY.mesh
LONG = {"NUMBER OF TIME STEPS": 700, "GRAPHIC PRINTOUT PERIOD": 700}
SOURCE = {"ABSCISSAE OF SOURCES": 30.0, "ORDINATES OF SOURCES": 10.0, "WATER DISCHARGE OF SOURCES": 3.0}


def node(x, y):
    return int(np.argmin(np.hypot(MESH.x - x, MESH.y - y))) + 1


def along(frames, name):
    return MESH.stencil(ALONG.x, ALONG.y)(frames.read(name))


def with_culvert(reach):
    """It bypasses the middle of the reach, and needs 100 steps to reach its discharge."""
    row = f"{node(30, 10)} {node(150, 6)} 0.5 0.5 1 1 2.0 1.5 0 0.2 100.3 100.1 0 10 0 6 0 1.5 0.015 120 0 0 0 0 0 1"
    (reach.model / "culverts.txt").write_text(f"relaxation, number\n0.02 1\nnodes, losses, sizes\n{row}\n")
    reach.set({"NUMBER OF CULVERTS": 1, "CULVERTS DATA FILE": "culverts.txt"})


def with_memory_in_fortran(reach):
    """The bed gets rougher with each step, up to a limit."""
    (reach.model / "user_corstr.f").write_text(
        "      SUBROUTINE USER_CORSTR\n      USE DECLARATIONS_TELEMAC2D, ONLY: CHESTR\n"
        "      DOUBLE PRECISION, SAVE :: KS = 0.01D0\n"
        "      KS = MIN(KS + 0.002D0, 0.3D0)\n      CHESTR%R = KS\n      END\n"
    )
    reach.set({"FORTRAN FILE": "user_corstr.f"})


@pytest.mark.parametrize("change", [with_culvert, with_memory_in_fortran])
def test_a_model_with_a_memory_settles_as_one_uncut_run_does(telemac, reach, change):
    change(reach)
    uncut = reach.uncut(LONG, {})
    reach.set({"NUMBER OF TIME STEPS": 100})
    made = reach.run(trial({}, quantities=(DEPTH,), tolerance={DEPTH: 5e-4}))
    assert made.outcome.steady and made.log.count("CORRECT END OF RUN") > 1
    assert np.abs(made.values[:, 0] - along(uncut, DEPTH)).max() < 1e-3


def test_a_model_with_a_tracer_settles_as_one_uncut_run_does(telemac, reach):
    tracer = {"NUMBER OF TRACERS": 1, "NAMES OF TRACERS": "DYE             MG/L", "INITIAL VALUES OF TRACERS": 0.0}
    reach.set(tracer | {"PRESCRIBED TRACERS VALUES": [4.0, 0.0, 1.0], "SCHEME FOR ADVECTION OF TRACERS": 1})
    boundaries = (reach.model / "boundaries.cli").read_text().splitlines()
    rows = [line.split() for line in boundaries]
    (reach.model / "boundaries.cli").write_text(
        "".join(" ".join([*row[:7], "5" if row[1] == "5" else row[7], *row[8:]]) + "\n" for row in rows)
    )
    made = reach.run(trial(quantities=(DEPTH,)))
    steps = round(made.outcome.simulated_seconds / 2)
    whole = {"NUMBER OF TIME STEPS": steps, "GRAPHIC PRINTOUT PERIOD": steps, "VARIABLES FOR GRAPHIC PRINTOUTS": "H,T1"}
    uncut = reach.uncut(whole)
    assert along(uncut, "DYE").min() > 0.99 and np.array_equal(made.result.read("DYE"), uncut.read("DYE"))
    reach.set({"NUMBER OF TIME STEPS": 40})
    in_segments = reach.run(trial(quantities=(DEPTH,), tolerance={DEPTH: 2e-4}))
    assert in_segments.log.count("CORRECT END OF RUN") > 1
    assert np.abs(in_segments.values[:, 0] - along(uncut, DEPTH)).max() < 1e-3
    # The dye enters with 1 and 4 mg/l, and wavers in the wake of the tributary.
    np.testing.assert_allclose(along(in_segments.result, "DYE"), along(uncut, "DYE"), atol=0.15)


@pytest.mark.parametrize(
    "keywords", [{"VELOCITY PROFILES": [1, 1, 1]}, {"TREATMENT OF THE LINEAR SYSTEM": 1, "SOLVER": 7, "TIME STEP": 1.0}]
)
def test_a_run_whose_printed_fluxes_never_balance_ends_when_it_has_settled(telemac, reach, keywords):
    reach.set({"CONTINUITY CORRECTION": None, "TREATMENT OF NEGATIVE DEPTHS": 1, "MASS-LUMPING ON H": None})
    reach.set({"SUPG OPTION": [2, 2, 2, 2]} | keywords)
    reach.case["hydrodynamics"] = {"flux_tolerance": 3e-4}
    made = reach.run(trial(quantities=(DEPTH,), tolerance={DEPTH: 1e-3}))
    assert abs(sum(balances(made.log)[-1].fluxes)) > 2 * 3e-4 * 12
    assert made.outcome.steady and made.outcome.simulated_seconds < 1000 and "by the volume" in made.outcome.notes[0]
    assert np.abs(made.values[:, 0] - along(reach.uncut(LONG), DEPTH)).max() < 2e-3


def test_a_dam_break_may_be_faster_than_any_river(telemac, reach):
    reach.rewrite("initial.slf", {DEPTH: np.where(MESH.x < 60, 45.0, 0.5), U: 0.0, V: 0.0}, without=(DEPTH, U, V))
    walls = [["2", "2", "2", *line.split()[3:]] for line in (reach.model / "boundaries.cli").read_text().splitlines()]
    (reach.model / "boundaries.cli").write_text("".join(" ".join(row) + "\n" for row in walls))
    reach.set(dict.fromkeys(("PRESCRIBED FLOWRATES", "PRESCRIBED ELEVATIONS", "VELOCITY PROFILES", "TURBULENCE MODEL")))
    reach.set({"TIME STEP": 0.02, "NUMBER OF TIME STEPS": 100})
    assert "no discharge is prescribed" in reach.solver().timeline(Situation()).unsteady
    assert reach.run(trial(quantities=(SPEED,), at=points([80], [10], statistic=MAXIMUM))).values[0, 0] > 16


def test_steady_water_that_has_fallen_far_may_be_as_fast(telemac, reach):
    chute = GEOMETRY.read(BOTTOM) + 0.25 * np.clip(180 - MESH.x, 0, 150)
    reach.rewrite("geometry.slf", {BOTTOM: chute}, without=[BOTTOM])
    reach.rewrite("initial.slf", {U: 17 * np.clip((MESH.x - 30) / 120, 0, 1) * (MESH.y > 0)}, without=[U])
    reach.set({"TIME STEP": 0.001})
    assert reach.run(trial(quantities=(SPEED,), smoke=True)).values.max() > 16


def test_version_8_starts_from_the_previous_file_and_gives_the_result_of_version_9(activate, reach, tmp_path):
    made = {}
    for package in ("telemac", "telemac8"):
        activate(package)
        made[package] = [reach.run(trial(situation=situation)) for situation in (SHORT, Situation())]
    for new, old in zip(*made.values(), strict=True):
        assert "VERSION 8" in old.log.replace("V8", "8") and "VERSION 9" in new.log.replace("V9", "9")
        np.testing.assert_allclose(old.values, new.values, atol=1e-3)
    reach.solver().export(tmp_path / "calibrated", ROUGH)
    assert "COMPUTATION CONTINUED = YES" in (tmp_path / "calibrated/steady.cas").read_text()


def test_version_8_leaves_a_file_alone_that_is_switched_off_and_asks_about_breaches(telemac8, reach):
    reach.set({"COMPUTATION CONTINUED": False, "PREVIOUS COMPUTATION FILE": "deleted long ago.slf"})
    reach.set({"INITIAL CONDITIONS": "CONSTANT ELEVATION", "INITIAL ELEVATION": 100.9})
    at_start = trial(quantities=(LEVEL,), at=points([90], [4], time=0), smoke=True)
    assert reach.run(at_start).values[0, 0] == pytest.approx(100.9)
    assert reach.run(trial()).outcome.steady
    reach.set({"BREACHES DATA FILE": "friction.tbl"})
    assert "also needs BREACH = YES" in reach.refusal()
    reach.set({"BREACH": False})
    assert not reach.refusal() and not reach.solver().timeline(Situation()).unsteady


@pytest.mark.parametrize("in_file", [False, True])
def test_a_discharge_scales_the_point_sources_too(telemac, reach, in_file):
    reach.set(SOURCE | {"NUMBER OF TIME STEPS": 10})
    if in_file:
        (reach.model / "sources.txt").write_text("T Q(1)\ns m3/s\n0. 3.\n900. 3.\n")
        reach.set({"SOURCES FILE": "sources.txt", "WATER DISCHARGE OF SOURCES": 0.0})
    assert reach.solver().timeline(Situation()).discharge == 15
    made = reach.run(trial({"discharge_factor": 1.1}, Situation(prescribed_flowrate=20, duration=20)))
    last = balances(made.log)[-1]
    assert (last.sources, last.inflow, made.outcome.details["flowrate"]) == pytest.approx((4.4, 22, 22), rel=1e-3)


def test_a_time_that_stands_twice_makes_a_step_as_in_a_plain_run(telemac, reach):
    (reach.model / "flows.qsl").write_text("T Q(3)\ns m3/s\n0. 10.\n10. 10.\n10. 14.\n30. 14.\n30. 9.\n40. 9.\n")
    reach.set({"LIQUID BOUNDARIES FILE": "flows.qsl", "NUMBER OF TIME STEPS": 20})
    as_built = Situation(spin_up=0)
    made = reach.run(trial(situation=as_built, quantities=(DEPTH,)))
    uncut = reach.uncut({"GRAPHIC PRINTOUT PERIOD": 20})
    np.testing.assert_allclose(made.values[:, 0], along(uncut, DEPTH), atol=1e-9)
    doubled = reach.run(trial({"discharge_factor": 1.25}, as_built))
    assert [one.fluxes[2] for one in balances(doubled.log)][4:7] == pytest.approx([12.5, 15, 17.5])


def test_a_run_that_an_earlier_version_made_wrongly_is_not_reused(telemac, reach):
    made = reach.run(trial({"discharge_factor": 1.1}, SHORT))
    plan = made.folder / "telemac-plan.json"
    plan.write_text(json.dumps(json.loads(plan.read_text()) | {"revision": 0}))
    assert np.array_equal(reach.solver().sample(made.folder, made.trial).values, made.values)
    reach.set(SOURCE)
    with pytest.raises(StaleRunError, match="earlier version"):
        reach.solver().sample(made.folder, made.trial)


def test_a_value_of_the_vegetation_law_reaches_the_solver(each_telemac, reach):
    table = "1 NIKU 0.1 NULL\n2 NIKU 0.1 BAPT 1.0 0.01 2.0\n3 NIKU 0.1 NULL\nEND\n"
    (reach.model / "friction.tbl").write_text(table)
    reach.set({"VEGETATION FRICTION": True})
    sparse, dense = (reach.run(trial({"zone2 vegetation 2": value}, SHORT)) for value in (0.01, 0.2))
    assert "BAPT 1.0 0.2 2.0" in (dense.folder / "friction.tbl").read_text()
    assert (dense.values - sparse.values)[-5:, 1].max() < -0.05


def edited(reach, name, old, new):
    content = (reach.model / name).read_bytes()
    assert old in content
    return {(reach.model / name).resolve(): content.replace(old, new)}


def test_an_edited_file_counts_as_the_same_edit_on_disk(telemac, reach):
    with_culvert(reach)
    (reach.model / "flows.qsl").write_text("T Q(3)\ns m3/s\n0. 10.\n900. 10.\n")
    reach.set({"LIQUID BOUNDARIES FILE": "flows.qsl"})
    reach.rewrite("initial.slf", {"BOTTOM FRICTION": 0.8})
    edits = [
        ("culverts.txt", b"1 1 2.0", b"1 1 4.0"),
        ("flows.qsl", b"10.", b"13."),
        ("friction.tbl", b"3 NIKU 0.10", b"3 NIKU 0.4"),
        ("steady.cas", b"100.75", b"100.8"),
    ]
    files = {path: content for edit in edits for path, content in edited(reach, *edit).items()}
    made = reach.run(trial({}, SHORT, edited=files))
    reach.solver().export(reach.folder / "calibrated", {}, files)
    for name, _, new in edits:
        assert new in (reach.folder / "calibrated" / name).read_bytes()
    for path, content in files.items():
        path.write_bytes(content)
    assert np.array_equal(reach.run(trial({"zone3": 0.4}, SHORT)).values, made.values)


def test_two_hundred_zones_each_get_their_value(telemac, reach):
    ids = 1 + np.arange(GEOMETRY.nodes) % 200
    reach.rewrite("geometry.slf", {"FRIC_ID": ids}, without=["FRIC_ID"])
    (reach.model / "friction.tbl").write_text("FROM 1 TO 200 NIKU 0.1 NULL\nEND\n")
    values = {f"zone{zone}": zone / 1000 for zone in range(1, 201)}
    assert not reach.refusal(*values)
    assert np.array_equal(reach.run(trial(values, SHORT)).result.read("BOTTOM FRICTION"), ids / 1000)


@pytest.mark.parametrize("situation", [Situation(), Situation(hydrographs={3: Hydrograph((0, 500), (10, 14))})])
def test_the_progress_of_a_run_rises_to_its_simulated_time(telemac, reach, situation):
    solver, folder, seen = reach.solver(), reach.folder / "run", []
    folder.mkdir()
    launch = solver.prepare(folder, wanted := trial(situation=situation))
    assert solver.progress(folder) is None
    with (folder / LOG).open("w") as log, subprocess.Popen(launch.command, cwd=folder, stdout=log) as driver:
        while driver.poll() is None:
            seen += filter(None, [solver.progress(folder)])
            time.sleep(0.01)
    last, seconds = solver.progress(folder), [one.simulated_seconds for one in seen]
    assert seconds == sorted(seconds) and len(set(seconds)) > 5
    assert last.simulated_seconds == last.total_seconds == solver.collect(folder, wanted, 0).simulated_seconds
    assert last.unsettled is None if situation.hydrographs else 0 < last.unsettled <= 1


def test_a_run_needs_no_symbolic_link(telemac, reach, tmp_path, monkeypatch):
    usual = reach.run(trial())
    (tmp_path / "sitecustomize.py").write_text(
        "import os\ndef refuse(*_, **__):\n    raise OSError('no privilege')\nos.symlink = refuse\n"
    )
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}{os.pathsep}{os.environ['PYTHONPATH']}")
    assert np.array_equal(reach.run(trial()).values, usual.values)


@pytest.mark.parametrize("row", ["1 NOFR NULL", "1 NOFR", "1 NOFR 0. NULL"])
def test_a_row_without_friction_does_not_swallow_the_next(telemac, reach, row):
    (reach.model / "friction.tbl").write_text(f"{row}\n2 NIKU 0.1 NULL\n3 NIKU 0.1\nEND\n")
    reach.set({"VEGETATION FRICTION": True, "TURBULENCE MODEL": 1})
    friction = reach.run(trial({"zone2": 0.2}, SHORT)).result.read("BOTTOM FRICTION")
    assert np.array_equal(friction, np.choose(GEOMETRY.read("FRIC_ID").astype(int) - 1, [0, 0.2, 0.1]))


@pytest.mark.parametrize("is_continued", [True, False])
def test_version_9_runs_a_model_of_version_8_as_that_does(activate, reach, is_continued):
    reach.set({"COMPUTATION CONTINUED": is_continued, "BREACH": False, "BREACHES DATA FILE": "none.txt"})
    reach.set({"INITIAL CONDITIONS": "CONSTANT ELEVATION", "INITIAL ELEVATION": 101.0})
    values = []
    for package in ("telemac", "telemac8"):
        activate(package)
        assert not reach.refusal()
        values.append(reach.run(trial(situation=Situation(duration=4))).values)
    np.testing.assert_allclose(*values, atol=1e-3)


def test_a_flood_meets_a_tide_without_a_level_of_its_own(telemac, reach):
    rows = [line.split() for line in (reach.model / "boundaries.cli").read_text().splitlines()]
    outflow = [row[12] for row in rows if row[0] == "5"]
    wave = "0. 0. 0.05 0. 0. 0. 0. 0.\n" * len(outflow)
    (reach.model / "tide.txt").write_text(f"1\n{outflow[0]} {outflow[-1]}\n{len(outflow)} 1 waves\nM2\n{wave}")
    tide = {"OPTION FOR TIDAL BOUNDARY CONDITIONS": [0, 1, 0], "TIDAL DATA BASE": 3, "PRESCRIBED ELEVATIONS": None}
    reach.set(tide | {"HARMONIC CONSTANTS FILE": "tide.txt", "COEFFICIENT TO CALIBRATE SEA LEVEL": 100.8})
    reach.set({"ORIGINAL DATE OF TIME": [2021, 7, 14]})
    flood = Situation(hydrographs={3: Hydrograph((0, 20), (10, 11))})
    assert not reach.refusal(situation=flood)
    made = reach.run(trial(situation=flood, quantities=(LEVEL,), at=points([180], [10], time=20)))
    assert made.values[0, 0] == pytest.approx(100.8, abs=0.055)


def test_a_model_with_rain_settles_if_the_case_calls_it_steady(telemac, reach):
    reach.set({"RAIN OR EVAPORATION": True, "RAIN OR EVAPORATION IN MM PER DAY": 10_000.0})
    reach.case["telemac"]["steady"] = True
    made = reach.run(trial(quantities=(DEPTH,)))
    assert made.outcome.steady and balances(made.log)[-1].sources == pytest.approx(10 / 86400 * 3708, rel=0.05)


def test_user_fortran_is_compiled_once_until_it_changes_also_in_a_moved_case(telemac, reach, tmp_path):
    with_memory_in_fortran(reach)
    first = reach.run(trial({}, SHORT))
    moved = Reach(tmp_path / "moved", reach.model)
    shutil.copytree(reach.folder / "axqua-case", moved.folder / "axqua-case", copy_function=shutil.copyfile)
    again = moved.run(trial({}, SHORT))
    assert "compiling" in first.log and "compiling" not in again.log and np.array_equal(first.values, again.values)
    source = moved.model / "user_corstr.f"
    source.write_text(source.read_text().replace("0.01D0", "0.11D0"))
    rougher = moved.run(trial({}, SHORT)).result.read("BOTTOM FRICTION") - first.result.read("BOTTOM FRICTION")
    assert rougher == pytest.approx(0.1)


def test_an_earlier_result_may_be_both_the_geometry_and_the_start(telemac, reach):
    reach.without_table()
    wanted = trial({"FRICTION COEFFICIENT": 0.3}, SHORT)
    usual = reach.run(wanted).values
    last = Selafin(reach.model / "initial.slf").variables() | {BOTTOM: GEOMETRY.read(BOTTOM)}
    last[FRICTION] = np.full(GEOMETRY.nodes, 0.1)
    first = {label: values * (1 if label in (BOTTOM, FRICTION) else 0.5) for label, values in last.items()}
    write_selafin(reach.model / "geometry.slf", GEOMETRY.grid(), [(-60, first), (0, last)])
    reach.set({"PREVIOUS COMPUTATION FILE": "geometry.slf"})
    made = reach.run(wanted)
    np.testing.assert_allclose(made.values, usual, atol=1e-6)
    replace(TelemacPlan.load(made.folder), revision=1).save(made.folder)
    with pytest.raises(StaleRunError, match="another frame"):
        reach.solver().sample(made.folder, wanted)
