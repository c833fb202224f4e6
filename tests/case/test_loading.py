import json
from pathlib import Path

import pytest

from axqua.case.loading import load_case
from axqua.case.paths import find_case, results_folder
from axqua.case.reference import json_schema, table
from axqua.case.schema import Calibration
from axqua.core.errors import InputError
from axqua.core.text import slug

CLEAN = """\
project: {name: Süd}
solver: mock
ground_truth:
  measurements: data/survey.csv
calibration:
  calibration_quantities: [WATER DEPTH]
  parameters:
    - {name: zone1, min: 0.0001, max: 0.5}
"""


def load(folder, text, encoding="utf-8"):
    (folder / "case.yml").write_bytes(text.encode(encoding))
    return load_case(folder)


def refusal(folder, text):
    with pytest.raises(InputError) as caught:
        load(folder, text)
    assert "case.yml" in str(caught.value)
    return str(caught.value)


def test_paths_are_relative_to_the_case_file(tmp_path):
    case = load(tmp_path, CLEAN)
    assert case.ground_truth.measurements == tmp_path / "data/survey.csv"
    assert case.steering_file == tmp_path / "axqua-case/simulation/steady2d.cas"
    assert case.results == results_folder(case.file) == tmp_path / "axqua-case/calibration-validation"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_encoding_does_not_matter(tmp_path, encoding):
    assert load(tmp_path, CLEAN.replace("\n", "\r\n"), encoding) == load(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("0.0001", "1e-4"),
        ("0.5", "'0.5'"),
        ("solver: mock", "Solver: Mock"),
        ("zone1", "Zone1"),
        (" ", "\N{NO-BREAK SPACE}"),
        ("[WATER DEPTH]", "water depth"),
        ("data/survey", "data\\survey"),
        ("solver: mock", "solver: mock\nexecution:\ngeodata: null"),
        ("    - {name", "    {name"),
        ("min: 0.0001, max: 0.5", "<<: {min: 0.0001, max: 9}, max: 0.5"),
    ],
)
def test_another_way_to_type_it_gives_the_same_case(tmp_path, clean, typed):
    assert load(tmp_path, CLEAN.replace(clean, typed)) == load(tmp_path, CLEAN)


@pytest.mark.parametrize("name", ["no", "2025-09-30", "010", "1.50", "1:30:00"])
def test_a_name_stays_as_typed(tmp_path, name):
    assert load(tmp_path, f"project:\n  name: {name}\n").name == name


def test_situations_may_be_named_in_any_script(tmp_path):
    case = load(tmp_path, CLEAN + "  prediction: [{name: Паводок 1}, {name: 洪水}, {name: März / HQ 1}]\n")
    assert [slug(entry.name) for entry in case.calibration.prediction] == ["паводок-1", "洪水", "m-rz-hq-1"]


def test_an_unknown_key_is_refused_with_its_line_and_the_nearest_key(tmp_path):
    message = refusal(tmp_path, CLEAN + "  max_run: 20\n  validation: {sorces: [], name: a}\n")
    assert "line 9: `calibration.max_run`: unknown key. The nearest known key is `max_runs`" in message
    assert "line 10" in message and "`sources`" in message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN.replace("0.0001", "0.7"), ["line 8", "zone1: min (0.7) must be below max (0.5)"]),
        (CLEAN + "  measurement_error: 10\n", ["measurement_error", "write 0.1"]),
        (CLEAN + "  measurement_error: 0,1\n", ["line 9", "measurement_error", "decimal point"]),
        (CLEAN.replace("0.5}", "0,5}"), ["line 8", "decimal point"]),
        (CLEAN.replace("0.5}", ".inf}"), ["max"]),
        (CLEAN.replace("0.5}", "0.5, prior: normal}"), ["`mean` and `sd`"]),
        (CLEAN.replace("0.5}", "0.5, mean: 0.1, sd: 1}"), ["prior: normal"]),
        (CLEAN.replace("0.0001", "0, prior: log-uniform"), ["above 0"]),
        (CLEAN + "    - {name: ZONE1, min: 0, max: 1}\n", ["zone1 twice"]),
        (CLEAN.replace("WATER DEPTH", "WATER DEPT"), ["line 6", "is no quantity"]),
        (CLEAN + "solver: telemac\n", ["line 9", "already stands in line 2"]),
        (CLEAN + "  prediction: [{name: HQ 100}, {name: hq-100}]\n", ["'hq-100'"]),
        (CLEAN.replace("  measurements", "\tmeasurements"), ["line 4", "tabs"]),
        (CLEAN.replace("data/survey.csv", r'"C:\Users\survey.csv"'), ["line 4", "single quotes"]),
        (CLEAN.replace("mock", "command"), ["command.run"]),
        ("solver: command\ncommand: {run: python model.py}", ["command.run", "a list"]),
        ("project: 3", ["project", "block of keys"]),
        ("project: {sim_dir: [a]}", ["sim_dir"]),
        ("", ["no case file"]),
        ("x,y\n1,2\n", ["no case file"]),
        ("a: &a [*a]", ["no case file"]),
        (
            "a: &a [1,1,1,1]\n"
            + "".join(f"{b}: &{b} [{f'*{a},' * 9}]\n" for a, b in zip("abcdefgh", "bcdefghi", strict=True)),
            ["more than"],
        ),
        ("#" * 1_000_001, ["larger than"]),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_wrong_case_file_is_refused_with_the_cause(tmp_path, text, words):
    message = refusal(tmp_path, text)
    assert all(word in message for word in words), message


def test_keys_that_build_a_model_are_passed_over_with_one_note(tmp_path):
    (tmp_path / "river.axq-case").write_text(
        "project: {results_dir: out, job_root: jobs}\n"
        "telemac: {version: v8p4, environment: {setup_script: env.sh}}\n"
        "geodata: {dem_initial: dem.tif, boundary: roi.gpkg, breaklines: lines.gpkg}\n"
        "mesh: {size: 1}\noutputs: {cas_file: river.cas}\nopenfoam: {n_layers: 14, max_courant: 0.8}\n"
        "calibration: {gp_library: gpy, calibration_quantities: [TURBULENT ENERGY, BED EVOLUTION, U_x]}\n"
    )
    case = load_case(tmp_path)
    (note,) = case.notes
    assert all(key in note for key in ("mesh", "geodata.breaklines", "openfoam.max_courant", "calibration.gp_library"))
    assert case.steering_file == tmp_path / "axqua-case/simulation/river.cas"
    assert case.telemac.pysource == tmp_path / "env.sh"
    assert case.results == results_folder(case.file) == tmp_path / "out"
    assert case.calibration.calibration_quantities == ("TURBULENT ENERG.", "CUMUL BED EVOL", "VELOCITY U")


def test_a_typing_error_is_refused_in_a_file_that_builds_a_model_too(tmp_path):
    assert "`wet_depth`" in refusal(tmp_path, "geodata: {dem_initial: dem.tif}\nhydrodynamics: {wet_dept: 0.1}")


def test_a_folder_needs_exactly_one_case_file(tmp_path):
    with pytest.raises(InputError, match=r"no case\.yml"):
        find_case(tmp_path)
    for name in ("case.yml", "b.axq-case"):
        (tmp_path / name).touch()
    with pytest.raises(InputError, match=r"b\.axq-case, case\.yml"):
        find_case(tmp_path)


def test_the_results_are_found_for_a_case_file_that_is_broken(tmp_path):
    (tmp_path / "case.yml").write_text("calibration: [")
    assert results_folder(tmp_path / "case.yml") == tmp_path / "axqua-case/calibration-validation"


def test_the_schema_describes_the_keys_for_editors():
    schema = json.loads(json.dumps(json_schema()))
    assert schema["$defs"]["Calibration"]["properties"]["max_runs"]["default"] == 50
    assert schema["$defs"]["ParameterEntry"]["required"] == ["name", "min", "max"]


def test_the_reference_page_is_that_of_the_schema():
    assert table() in (Path(__file__).parents[2] / "docs/case-file.md").read_text(encoding="utf-8")


def test_the_first_design_is_held_against_the_limit_that_the_parameters_give():
    calibration = Calibration(init_runs=101)
    assert calibration.run_limit(parameters=100) == 300
    with pytest.raises(InputError, match=r"init_runs \(101\) is above max_runs \(50\)"):
        calibration.run_limit(parameters=3)
