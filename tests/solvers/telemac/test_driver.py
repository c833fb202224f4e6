"""Settling, warm starts and failures, with real TELEMAC."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest

import axqua
from axqua.core.errors import NotInstalledError
from axqua.core.quantities import DEPTH, SPEED, U
from axqua.core.situations import Situation
from axqua.flow.selafin import Selafin, write_selafin
from axqua.solvers.solver import Neighbour, RunFailedError, StaleRunError
from axqua.solvers.telemac.installation import find_installation
from axqua.solvers.telemac.listing import balances
from axqua.solvers.telemac.plan import LAST_STATE, START
from tests.flow.made_up import points
from tests.solvers.telemac.reach import EXAMPLE, FINITE_VOLUMES, ROUGH, SHORT, VARIABLE, Reach, trial

pytestmark = pytest.mark.usefixtures("telemac")
TOLERANCE = {DEPTH: 1e-3, SPEED: 2e-3}  # the wake of the tributary wavers by 1 mm/s


def agree(made, other):
    return (np.sqrt(np.mean((made.values - other.values) ** 2, axis=0)) < 1.5 * np.array([*TOLERANCE.values()])).all()


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"NUMBER OF TIME STEPS": 10},
        {"STOP IF A STEADY STATE IS REACHED": True, "STOP CRITERIA": [1.0, 1.0, 1.0]},
        {"PREVIOUS COMPUTATION FILE": None, "INITIAL CONDITIONS": "CONSTANT ELEVATION", "INITIAL ELEVATION": 100.75},
        {"ABSCISSAE OF SOURCES": 30.0, "ORDINATES OF SOURCES": 10.0, "WATER DISCHARGE OF SOURCES": 0.5},
        {"SECONDARY CURRENTS": True, "TURBULENCE MODEL": 1, "VELOCITY DIFFUSIVITY": 0.05},
        {"TURBULENCE MODEL": 6},
        VARIABLE,
        VARIABLE | FINITE_VOLUMES,
    ],
    ids=["built", "too short", "own stop", "at rest", "source", "secondary", "Spalart", "variable", "volumes"],
)
def test_a_settled_run_is_within_its_tolerance_of_a_long_one(reach, keywords):
    reach.set(keywords)
    made, long = reach.run(trial(tolerance=TOLERANCE)), reach.run(trial(situation=Situation(duration=2000)))
    assert made.outcome.steady and not made.outcome.notes and made.outcome.remaining[DEPTH] <= 1e-3
    assert agree(made, long) and made.outcome.simulated_seconds < 1000


def test_a_warm_start_is_cheaper_gives_the_same_answer_and_the_same_bits_twice(reach):
    corners = [(0.03, 0.1, 0.2), (0.1, 0.1, 0.4), (0.03, 0.4, 0.4), (0.1, 0.3, 0.1), (0.06, 0.15, 0.25)]
    finished = [reach.run(trial(dict(zip(ROUGH, corner, strict=True)))) for corner in corners]
    wanted = trial(tolerance=TOLERANCE, neighbours=tuple(made.seen_from(ROUGH) for made in finished))
    cold, warm, again = reach.run(trial(tolerance=TOLERANCE)), reach.run(wanted), reach.run(wanted)
    assert warm.outcome.simulated_seconds < 0.7 * cold.outcome.simulated_seconds and agree(warm, cold)
    assert (warm.folder / "result.slf").read_bytes() == (again.folder / "result.slf").read_bytes()


def test_a_run_is_continued_to_a_tighter_tolerance_without_replaying_its_ramp(reach):
    (reach.model / "flows.qsl").write_text("T Q(3)\ns m3/s\n0. 1.\n300. 10.\n800. 10.\n")
    reach.set({"LIQUID BOUNDARIES FILE": "flows.qsl"})
    reach.case["hydrodynamics"] = {"flux_tolerance": 0.05}
    rough = reach.run(trial(tolerance={DEPTH: 0.05}))
    fine = reach.run(trial(tolerance={DEPTH: 4e-4}, neighbours=(Neighbour(rough.folder, np.zeros(3)),)))
    assert rough.outcome.simulated_seconds > 300 and min(one.fluxes[2] for one in balances(fine.log)) > 9.99
    assert fine.outcome.remaining[DEPTH] <= 4e-4 < rough.outcome.remaining[DEPTH]


def test_a_start_that_fails_or_is_gone_does_not_fail_the_run(reach):
    cold, other = reach.run(trial()), reach.run(trial({**ROUGH, "zone1": 0.1}))
    wild = {label: values * (1e4 if "VELOCITY" in label else 1) for label, values in other.result.variables().items()}
    write_selafin(other.result.path, other.result.grid(), [(0, wild)])
    gone = Neighbour(reach.folder / "gone", np.ones(3))
    made = reach.run(trial(neighbours=(other.seen_from(ROUGH), gone)))
    assert "given up" in made.log and agree(made, cold)


def test_a_run_that_reaches_its_limit_is_flagged(reach):
    reach.set({"TIME STEP": 0.05, "NUMBER OF TIME STEPS": 8})
    outcome = reach.run(trial()).outcome
    assert outcome.steady is False and "had not settled" in outcome.notes[0]
    assert outcome.simulated_seconds == pytest.approx(50 * 0.4, rel=0.05)


def test_a_flow_that_never_gets_calm_is_not_run_to_the_limit(tmp_path, shared):
    confluence = Reach(tmp_path, shared / "cases/confluence")
    nodes = confluence.solver().model.nodes[::40]
    asked = {"at": points(*nodes.T), "tolerance": {SPEED: 1e-5}}
    first = confluence.run(trial({}, **asked))
    outcome = first.outcome
    assert "keeps wavering" in outcome.notes[0] and outcome.simulated_seconds < 300 and not outcome.remaining
    # The next run goes on from the eddies, and not from their mean.
    wanted = trial({}, neighbours=(Neighbour(first.folder, np.zeros(0)),), **asked)
    (folder := tmp_path / "next").mkdir()
    confluence.solver().prepare(folder, wanted)
    start, last = (Selafin(path).read(U) for path in (folder / START, first.folder / LAST_STATE))
    assert start == pytest.approx(last, abs=1e-12) and start != pytest.approx(first.result.read(U), abs=1e-6)
    (first.folder / LAST_STATE).write_bytes(b"damaged")
    (folder := tmp_path / "from the mean").mkdir()
    confluence.solver().prepare(folder, wanted)
    assert Selafin(folder / START).read(U) == pytest.approx(first.result.read(U), abs=1e-12)


def test_a_finished_run_keeps_one_frame_and_survives_a_move(reach, tmp_path):
    made = reach.run(trial())
    kept = {file.name for file in made.folder.iterdir() if file.suffix != ".json"}
    assert kept == {"result.slf", "solver.log", "steady.cas", "friction.tbl"} and made.result.frames == 1
    moved = Reach(tmp_path / "moved", reach.model)
    folder = shutil.move(made.folder, moved.folder / "run")
    shutil.rmtree(reach.folder)
    assert moved.solver().collect(folder, made.trial, 0) == made.outcome
    assert np.array_equal(moved.solver().sample(folder, made.trial).values, made.values)
    (folder / "result.slf").write_bytes(b"")
    with pytest.raises(StaleRunError):
        moved.solver().sample(folder, made.trial)


def test_a_speed_that_no_river_has_fails_a_run_that_ends_normally(reach):
    start = Selafin(reach.model / "initial.slf")
    reach.rewrite("initial.slf", {U: np.where(np.abs(start.grid().x - 90) < 20, 25, start.read(U))}, without=[U])
    reach.set({"TIME STEP": 0.001})
    with pytest.raises(RunFailedError, match="implausible speed of 2"):
        reach.run(trial(smoke=True))


@pytest.mark.parametrize(
    ("keywords", "parameters", "reason"),
    [
        ({"VELOCITY PROFILES": [7, 1, 7]}, ROUGH, "exit code 2: .*VELOCITY PROFILE 7 NOT IMPLEMENTED"),
        ({}, {"zone1": float("nan")}, "not finite|diverged|exit code"),
    ],
)
def test_a_bad_run_fails_with_its_reason(reach, keywords, parameters, reason):
    reach.set(keywords)
    with pytest.raises(RunFailedError, match=reason):
        reach.run(trial(parameters, SHORT))


@pytest.fixture
def rhine(tmp_path, shared):
    rhine = Reach(tmp_path, shared / "cases/wesel")
    return rhine, points(*pd.read_csv(rhine.model / "water_levels_1997.csv")[["x", "y"]].to_numpy().T)


def test_a_change_of_discharge_that_upsets_the_rhine_is_made_again_gently(rhine):
    rhine, at = rhine
    made = rhine.run(trial({}, Situation(prescribed_flowrate=1300, prescribed_elevation=12.3), (SPEED,), at))
    assert "given up: implausible speed" in made.log and made.outcome.steady and "gradually" in made.outcome.notes[0]
    assert balances(made.log)[-1].fluxes[0] == pytest.approx(1300) and np.abs(made.result.read(U)).max() < 2


def test_a_spurious_speed_on_the_rhine_fails_a_run_that_ends_normally(rhine):
    rhine, at = rhine
    with pytest.raises(RunFailedError, match="implausible speed") as failure:
        rhine.run(trial({f"zone{n}": 0.5 for n in range(1, 5)}, at=at, tolerance={DEPTH: 0.01}))
    assert 3000 < failure.value.simulated_seconds < 40_000


def test_four_kinds_of_failure_are_recorded_and_the_job_goes_on(reach, monkeypatch, tmp_path):
    real, home = find_installation(None), tmp_path / "faulty"
    for folder in ("scripts/python3", "builds/one/bin"):
        (home / folder).mkdir(parents=True)
    (home / "sources").symlink_to(real.root / "sources")
    shutil.copy(real.launcher, home / "scripts/python3")
    (home / "builds/one/bin/telemac2d").write_text(
        f"""#!/bin/sh
        case "$PWD" in
        */runs/001-*) echo "out of licences"; exit 1;;
        */runs/002-*) '{real.executable}'; : > T2DRES;;
        */runs/003-*) '{real.executable}'; truncate -s 300000 T2DRES;;
        */runs/004-*) exec sleep 600;;
        *) exec '{real.executable}';;
        esac"""
    )
    (home / "builds/one/bin/telemac2d").chmod(0o755)
    for name, value in {
        "HOMETEL": home,
        "USETELCFG": "one",
        "PATH": f"{home}/scripts/python3:{os.environ['PATH']}",
    }.items():
        monkeypatch.setenv(name, str(value))
    reach.case |= {
        "ground_truth": {"measurements": str(EXAMPLE / "surveys/mean-flow.csv")},
        "execution": {"run_timeout": 25, "parallel_runs": 2},
        "calibration": {"init_runs": 8, "max_runs": 8, "parameters": [{"name": "zone1", "min": 0.02, "max": 0.5}]},
    }
    assert axqua.calibrate(reach.write_case())["failed_runs"] == 4
    runs = pd.read_csv(reach.folder / "axqua-case/calibration-validation/calibration/runs.csv")
    assert runs["state"].tolist() == ["failed"] * 4 + ["ok"] * 4
    for reason, words in zip(
        runs["reason"], ("out of licences", "it is empty", "the last frame is at", "timed out"), strict=False
    ):
        assert words in reason


def test_mpiruns_refusal_of_root_is_explained_where_it_is_needed(reach, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    monkeypatch.delenv("OMPI_ALLOW_RUN_AS_ROOT", raising=False)
    reach.solver().require()
    assert reach.run(trial(situation=SHORT)).outcome.simulated_seconds == 20
    reach.case["telemac"]["n_processors"] = 2
    with pytest.raises(NotInstalledError, match="refuses to run as root"):
        reach.solver().require()
