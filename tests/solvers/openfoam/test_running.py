"""Single runs with real OpenFOAM, against values that OpenFOAM gives without axqua."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from axqua.core.launch import LOG
from axqua.core.quantities import DEPTH, LEVEL, SPEED, TKE, U, V, W
from axqua.core.situations import Situation
from axqua.solvers.openfoam import programs
from axqua.solvers.openfoam.dictionary import read, values
from axqua.solvers.programs import plain_path
from axqua.solvers.solver import Neighbour, RunFailedError, StaleRunError
from tests.solvers.openfoam import channel
from tests.solvers.openfoam.channel import append, edit, foam, points_at, run, sampled, solver_of, trial_of, truth

CLOSE = 1e-4  # m/s; 1 % of ks moves the velocities by three times as much


def with_loose_residuals(case):
    channel.with_old_result(case)
    edit(case / "system/fvSolution", "1e-05", "0.05")


def without_residuals(case):
    edit(case / "system/fvSolution", "residualControl", "unused")


def with_too_few_iterations(case):
    append(case / "system/controlDict", "endTime 7; writeInterval 7;")


@pytest.mark.parametrize(
    "form",
    [
        channel.with_old_result,
        channel.binary,
        channel.gzipped,
        channel.unbuilt,
        channel.only_decomposed,
        channel.linked,
        channel.written_on_windows,
        with_loose_residuals,
        without_residuals,
        with_too_few_iterations,
    ],
)
def test_every_form_of_a_case_gives_the_true_values_and_stays_unchanged(model, tmp_path, form):
    expected = truth(model, ks=0.2)
    form(model)
    solver, trial = solver_of(model), trial_of(quantities=(U, V, W, SPEED))
    before = channel.contents(model.parent)
    assert solver.refusals([], trial.quantities, [Situation()]) == []
    folder, outcome = run(solver, trial, tmp_path)
    found = solver.sample(folder, trial).values
    assert found == pytest.approx(np.column_stack([expected, expected[:, 0]]), abs=CLOSE)
    assert outcome.steady
    assert outcome.flux_imbalance < 1e-4
    assert not (folder / "constant/polyMesh").exists()
    assert not any(path.is_symlink() for path in folder.rglob("*"))

    exported = tmp_path / "exported"
    solver.export(exported, trial.parameters)
    assert "Time = " in foam(exported, "simpleFoam")
    result = max(exported.glob("[1-9]*"), key=lambda time: float(time.name))
    assert values(read(result / "nut")["boundaryField"]["gravel"]["Ks"]) == [0.2]
    assert channel.contents(model.parent) == before


def test_only_the_bed_changes_where_it_shares_its_entry(model, tmp_path):
    edit(model / "system/blockMeshDict", "surface { type symmetryPlane;", "sandyRoof { type wall; inGroups (solid);")
    foam(model, "blockMesh")
    folder, outcome = run(solver_of(model), trial_of(smoke=True), tmp_path)
    conditions = read(folder / outcome.details["results"] / "nut")["boundaryField"]
    assert [values(conditions[name]["Ks"]) for name in ("gravel", "sandyRoof")] == [0.2, 0.05]
    assert outcome.details["iterations"] == 20


@pytest.mark.parametrize("own", ["C1 1.5;", "kEpsilonCoeffs { C1 1.5; }"])
def test_a_constant_reaches_the_solver_and_leaves_the_users_own(model, tmp_path, own):
    edit(model / "constant/turbulenceProperties", "turbulence on;", f"turbulence on; {own}")
    expected = truth(model, prepare=lambda c: edit(c / "constant/turbulenceProperties", "C1 1.5;", "C1 1.5; C2 1.8;"))
    found = sampled(solver_of(model), trial_of({"c2": 1.8}), tmp_path)
    assert found == pytest.approx(expected[:, :1], abs=CLOSE)


@pytest.mark.parametrize(
    "inlet",
    [
        channel.FLOW_RATE,
        "type flowRateInletVelocity; volumetricFlowRate table ((0 1) (10 2)); value $internalField;",
        "type flowRateInletVelocity; volumetricFlowRate { type constant; value 2; } value $internalField;",
        "type fixedValue; value uniform (1 0 0);",
        f"type fixedValue; value nonuniform List<vector> 8({'(1 0 0)' * 8});",
        "type flowRateInletVelocity; volumetricFlowRate table; volumetricFlowRateCoeffs { values 2((0 1) (10 2)); }",
        "type uniformNormalFixedValue; uniformValue constant -1;",
        "type surfaceNormalFixedValue; refValue uniform -1;",
        "type uniformFixedValue; uniformValue table ((0 (0.5 0 0)) (10 (1 0 0)));",
    ],
)
def test_every_kind_of_inlet_delivers_another_discharge(model, tmp_path, inlet):
    expected = truth(model, prepare=lambda copy: edit(copy / "settings", "* 1.0", "* 1.65"))
    edit(model / "0/U", channel.FLOW_RATE, inlet)
    solver, trial = solver_of(model), trial_of({"discharge_factor": 1.1}, Situation("flood", prescribed_flowrate=3.0))
    assert solver.model.inflows == {1: pytest.approx(2)}
    folder, outcome = run(solver, trial, tmp_path)
    assert outcome.details["flows"]["upstream"] == pytest.approx(3.3)
    warm = replace(trial, parameters={"discharge_factor": 1.0}, neighbours=(Neighbour(folder, np.array([0.1])),))
    assert run(solver, warm, tmp_path)[1].details["flows"]["upstream"] == pytest.approx(3.0)
    assert solver.sample(folder, trial).values == pytest.approx(expected[:, :1], abs=CLOSE)


def test_a_warm_start_gives_the_cold_answer_in_fewer_iterations(model, tmp_path):
    solver, trial = solver_of(model), trial_of({"ks": 0.2, "discharge_factor": 1.0})
    near = run(solver, trial_of({"ks": 0.19, "discharge_factor": 1.01}), tmp_path)[0]
    neighbours = (Neighbour(tmp_path / "deleted", np.array([0.0, 0.01])), Neighbour(near, np.array([0.02, 0.02])))
    cold, warm = (run(solver, replace(trial, neighbours=each), tmp_path) for each in ((), neighbours))
    assert warm[1].details["iterations"] < cold[1].details["iterations"]
    assert solver.sample(warm[0], trial).values == pytest.approx(solver.sample(cold[0], trial).values, abs=CLOSE / 10)


def test_a_moved_run_answers_for_new_points_at_their_relative_height(model, tmp_path, monkeypatch):
    expected = truth(model, [(35, 1, 0.3), (35, 0, 1 - 1e-6)], ks=0.2)
    folder = run(solver_of(model), trial_of(), model.parent)[0]
    moved = model.parent.rename(tmp_path / "moved")
    solver, folder = solver_of(moved / model.name), moved / folder.name
    points = points_at([(35, 1, -7), (35, 0, 1), (50, 1, 0.5)], relative=[0.3, np.nan, np.nan])
    found = solver.sample(folder, trial_of(points=points, quantities=(U, DEPTH, LEVEL, TKE))).values
    assert found[:2, :3] == pytest.approx(np.column_stack([expected[:, 0], [1, 1], [1, 1]]), abs=CLOSE)
    assert np.isnan(found[2]).all()
    monkeypatch.setenv("PATH", os.defpath)
    assert solver.sample(folder, trial_of()).values.shape == (8, 1)
    with pytest.raises(StaleRunError):
        solver.sample(folder, trial_of(points=points_at([(5, 1, 0.5)])))


@pytest.mark.parametrize(
    ("file", "text", "said"),
    [
        (
            "0/nut",
            "boundaryField { gravel { Ks uniform 0.05; } }",
            "ks = 0.2 did not reach the solver, which used 0.05",
        ),
        ("constant/turbulenceProperties", "RAS { Cmu 0.09; }", "Cmu = 0.1 did not reach the solver"),
        ("0/U", "boundaryField { upstream { volumetricFlowRate 2.2; } }", "gave 2.2 m3/s of water, where 2 m3/s"),
        ("system/fvSolution", "solvers { p { solver unheardOf; } }", "simpleFoam stopped: Unknown .*unheardOf"),
        ("system/fvSolution", "relaxationFactors { fields { p 50; } }", "simpleFoam diverged"),
        (
            "system/fvSolution",
            "relaxationFactors { equations { U 0.001; } }",
            "has not converged after 2000 iterations",
        ),
    ],
)
def test_a_bad_run_fails_with_its_reason(model, tmp_path, file, text, said):
    append(model / "system/controlDict", "endTime 300;")
    with pytest.raises(RunFailedError, match=said):
        run(solver_of(model), trial_of({"ks": 0.2, "Cmu": 0.1}), tmp_path, lambda folder: append(folder / file, text))


@pytest.mark.parametrize(
    ("script", "said"),
    [("echo End", "exited with 0, but its last result is at 0"), ("kill -9 $$", "ended by signal 9")],
)
def test_a_solver_that_leaves_no_result_has_failed(model, tmp_path, script, said):
    (tmp_path / "simpleFoam").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "simpleFoam").chmod(0o755)
    (tmp_path / "bashrc").write_text(f'export PATH="{tmp_path}:$PATH"')
    with pytest.raises(RunFailedError, match=said):
        run(solver_of(model, openfoam={"bashrc": str(tmp_path / "bashrc")}), trial_of(), tmp_path)


def test_a_transient_solver_under_a_lid_reaches_the_steady_values(model, tmp_path):
    expected = truth(model, ks=0.2)
    append(model / "system/controlDict", "application pimpleFoam; endTime 20; deltaT 0.5;")
    append(model / "system/fvSchemes", "ddtSchemes { default Euler; }")
    finals = 'solvers { pFinal { $../p; } "(U|k|epsilon)Final" { solver PBiCGStab; preconditioner DILU; } }'
    append(model / "system/fvSolution", f"#remove relaxationFactors\nPIMPLE {{ nCorrectors 2; }}\n{finals}")
    edit(model / "system/fvSolution", "$../p;", "solver PCG; preconditioner DIC;")
    solver, trial = solver_of(model), trial_of(tolerance={U: 5e-4})
    folder, outcome = run(solver, trial, tmp_path)
    assert outcome.simulated_seconds > 20
    assert outcome.remaining[U] <= 5e-4
    assert solver.sample(folder, trial).values == pytest.approx(expected[:, :1], abs=2e-3)
    short = run(solver, replace(trial, situation=Situation("short", duration=12.0)), tmp_path)[1]
    assert (short.simulated_seconds, short.steady) == (12, False)


def with_mpi(prefix):
    """A folder with simpleFoam. The conda-forge build seeks its MPI library in `lib/sys-mpich`, which it lacks."""
    libraries = Path(os.environ["FOAM_LIBBIN"])
    for name in ("bin", "lib"):
        (prefix / name).mkdir(parents=True)
    for library in libraries.iterdir():
        (prefix / "lib" / library.name).symlink_to(library)
    (prefix / "lib/sys-mpich").symlink_to(next(libraries.glob("mpich*/libPstream.so")).parent)
    return Path(shutil.copy(shutil.which("simpleFoam"), prefix / "bin")).parent


def test_a_decomposed_case_runs_in_parallel(model, tmp_path):
    expected = truth(model, ks=0.2)
    channel.only_decomposed(model)
    (tmp_path / "bashrc").write_text(f'export PATH="{with_mpi(tmp_path)}:$PATH"')
    solver, trial = solver_of(model, openfoam={"n_processors": 2, "bashrc": str(tmp_path / "bashrc")}), trial_of()
    folder = run(solver, trial, tmp_path)[0]
    assert "nProcs : 2" in (folder / LOG).read_text()
    assert solver.sample(folder, trial).values == pytest.approx(expected[:, :1], abs=CLOSE)
    with pytest.raises(RunFailedError, match=r"cannot run in parallel.*n_processors to 1"):
        run(solver_of(model, openfoam={"n_processors": 2}), trial, tmp_path)


@pytest.fixture
def vof(openfoam, tmp_path):
    return shutil.copytree(channel.EXAMPLE / "vof", tmp_path / "free surface")


def test_a_free_surface_follows_the_outflow_level_and_leaves_points_in_the_air(vof, tmp_path):
    levels = [{"name": "high", "prescribed_elevation": 0.9}]
    solver = solver_of(vof, openfoam={"bed_patch": "bed"}, prediction=levels)
    points = points_at([(28, 1.5, 0), (28, 1.5, 0.27), (28, 1.5, 1.02), (28, 1.5, 1.15)], [0.3, *[np.nan] * 3])
    assert list(solver.locate(points)) == ["", "", "", "in the air, above the water surface"]
    situation = Situation("high", prescribed_flowrate=2.0, prescribed_elevation=0.9)
    trial = trial_of({"ks": 0.08}, situation, points, (U, DEPTH), tolerance={U: 0.005})
    folder, outcome = run(solver, trial, tmp_path)
    sample = solver.sample(folder, trial)
    assert sample.values[:, 1] == pytest.approx(0.9, abs=0.015)
    assert sample.values[0, 0] == pytest.approx(sample.values[1, 0], abs=0.005)
    assert (list(sample.dry), list(sample.values[2:, 0])) == ([False, False, True, True], [0, 0])
    assert outcome.notes == ("These points are in the air, and are compared as dry: 3 and 4.",)
    assert outcome.details["flows"]["inlet"] == pytest.approx(2.0, rel=1e-3)
    assert outcome.steady


def test_an_inlet_that_lets_air_in_is_judged_by_its_water(vof, tmp_path):
    edit(vof / "system/blockMeshDict", " (4 8 11 7)", "")
    edit(vof / "system/blockMeshDict", "((0 4 7 3))", "((0 4 7 3) (4 8 11 7))")
    edit(
        vof / "0.orig/U",
        "flowRateInletVelocity; volumetricFlowRate",
        "variableHeightFlowRateInletVelocity; alpha alpha.water; flowRate",
    )
    edit(vof / "0.orig/alpha.water", "fixedValue;", "variableHeightFlowRate; lowerBound 0; upperBound 1;")
    solver = solver_of(vof, openfoam={"bed_patch": "bed"})
    trial = trial_of({"ks": 0.08}, Situation("brief", duration=40.0), points_at([(20, 1.5, 0.3)]))
    outcome = run(solver, trial, tmp_path)[1]
    assert outcome.simulated_seconds == 40
    assert 1.62 < outcome.details["flows"]["inlet"] < 1.79
    assert "where 1.8 m3/s were asked" in outcome.notes[0]


def test_each_of_two_inflows_gets_its_own_discharge(openfoam, tmp_path):
    model = shutil.copytree(channel.EXAMPLE / "lid", tmp_path / "lid")
    edit(
        model / "system/blockMeshDict",
        "((0 1 5 4) (3 7 6 2)); }",
        "((0 1 5 4)); } side { type patch; faces ((3 7 6 2)); }",
    )
    append(model / "0/U", "boundaryField { side { type fixedValue; value uniform (0.5 -0.01 0); } }")
    for name in ("k", "epsilon"):
        append(model / "0" / name, "boundaryField { side { type zeroGradient; } }")
    solver = solver_of(model, openfoam={"bed_patch": "bed"})
    assert solver.model.inflows == {1: 1.8, 2: pytest.approx(0.24)}
    for situation, expected in [
        (Situation("a", inflows={1: 2.0, 2: 0.0}), (2, 0)),
        (Situation("b", 4.08), (3.6, 0.48)),
    ]:
        trial = trial_of(situation=situation, points=points_at([(20, 1.5, 0.3)]))
        flows = run(solver, trial, tmp_path)[1].details["flows"]
        assert (flows["inlet"], flows["side"]) == pytest.approx(expected)


def test_a_polyhedral_mesh_is_sampled_wherever_a_point_is_accepted(openfoam, tmp_path):
    model = shutil.copytree(channel.EXAMPLE / "lid", tmp_path / "lid")
    edit(model / "system/blockMeshDict", "(30 0 0) (30 3 0)", "(30 0 -0.2) (30 3 0.1)")
    foam(model, "blockMesh")
    channel.write(
        model / "system/topoSetDict",
        "actions ({ name c; type cellSet; action new; source boxToCell; box (9 0 -1) (21 1.5 0.4); });",
    )
    foam(model, "topoSet")
    foam(model, "refineHexMesh", "c", "-overwrite")
    solver = solver_of(model, openfoam={"bed_patch": "bed"})
    points = points_at(np.random.default_rng(0).uniform((-1, -0.2, -0.3), (31, 3.2, 0.9), (1000, 3)))
    reasons = solver.locate(points)
    found = sampled(solver, trial_of({"ks": 0.05}, points=points, smoke=True), tmp_path)[:, 0]
    assert (reasons == "").sum() > 300
    assert list(np.isnan(found)) == [reason.startswith("outside") for reason in reasons]


def test_a_lid_that_interfoam_runs_is_a_lid(vof, tmp_path):
    shutil.copy(channel.EXAMPLE / "lid/system/blockMeshDict", vof / "system")
    (vof / "system/setFieldsDict").unlink()
    edit(vof / "0.orig/alpha.water", "internalField uniform 0", "internalField uniform 1")
    for name, kind in [("U", "slip"), ("k", "zeroGradient"), ("epsilon", "zeroGradient")]:
        append(vof / "0.orig" / name, f"boundaryField {{ lid {{ type {kind}; }} }}")
    solver = solver_of(vof, openfoam={"bed_patch": "bed"}, calibration_quantities=[DEPTH])
    assert solver.model.label == "OpenFOAM (interFoam, rigid lid)"
    assert "under a rigid lid" in solver.refusals([], [DEPTH], [])[0]
    trial = trial_of(points=points_at([(20, 1.5, 0.16), (20, 1.5, 0.64)]))
    steady = solver_of(shutil.copytree(channel.EXAMPLE / "lid", tmp_path / "lid"), openfoam={"bed_patch": "bed"})
    assert sampled(solver, trial, tmp_path) == pytest.approx(sampled(steady, trial, tmp_path), abs=0.005)


def test_a_free_surface_run_is_continued_for_a_tighter_tolerance(vof, tmp_path):
    append(vof / "system/controlDict", "endTime 50;")
    solver = solver_of(vof, openfoam={"bed_patch": "bed"})
    trial = trial_of(points=points_at([(20, 1.5, 0.16)]), tolerance={U: 0.05})
    folder, first = run(solver, trial, tmp_path)
    again = replace(trial, tolerance={U: first.remaining[U] / 2}, neighbours=(Neighbour(folder, np.zeros(1)),))
    second = run(solver, again, tmp_path)[1]
    assert float(second.details["results"]) == first.simulated_seconds + second.simulated_seconds
    assert second.remaining[U] <= again.tolerance[U]


def test_a_prescribed_outflow_follows_the_inflow(model, tmp_path):
    append(model / "0/U", "boundaryField { downstream { type flowRateOutletVelocity; volumetricFlowRate 2; } }")
    append(model / "0/p", "boundaryField { downstream { type zeroGradient; } }")
    append(model / "system/fvSolution", "SIMPLE { pRefCell 0; pRefValue 0; }")
    outcome = run(solver_of(model), trial_of(situation=Situation("flood", 3.0)), tmp_path)[1]
    assert outcome.details["flows"] == pytest.approx({"upstream": 3, "downstream": -3})


def test_a_table_that_is_named_from_the_case_folder_is_found_under_a_path_with_blanks(model, tmp_path):
    (model / "flow.dat").write_text("((0 2) (1000 2))")
    inlet = 'type flowRateInletVelocity; volumetricFlowRate { type tableFile; file "flow.dat"; } value $internalField;'
    edit(model / "0/U", channel.FLOW_RATE, inlet)
    outcome = run(solver_of(model), trial_of(smoke=True), tmp_path)[1]
    assert outcome.details["flows"]["upstream"] == pytest.approx(2)


def test_a_program_starts_in_a_folder_without_blanks_even_if_it_resolves_links(tmp_path):
    (folder := tmp_path / "my run").mkdir()
    (folder / "flow.dat").write_text("2")
    with plain_path(folder) as case:
        for _ in range(2):
            start, table = programs.run(["sh", "-c", "pwd -P; cat flow.dat"], case).splitlines()
            assert " " not in start and table == "2"
    assert list(folder.iterdir()) == [folder / "flow.dat"]
