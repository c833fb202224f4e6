import os
import re
import shutil
import subprocess
from dataclasses import replace
from html import escape

import pytest

from axqua.core.files import write_json
from axqua.core.situations import Situation
from axqua.report.page import _as_markup
from axqua.report.publish import refreshed_overview
from axqua.results.calibrated import load_calibration
from axqua.results.calibration import CalibrationResult
from axqua.results.origin import situation_origin, verification_origin
from axqua.results.prediction import PredictionResult
from axqua.results.verification import LID, VOF, Agreement
from benchmarks.linear_river import finished

NAMES = ['<img src=x onerror="document.title=1">', r"$\nosuch$ {{ 7*7 }}", "gaiaCLASSES SHIELDS PARAMETERS 1"]

# Runs beside the page, since no script runs in it.
PROBE = """<iframe src="report.html" width="760"></iframe><pre></pre><script>onload = () => {
  const page = frames[0].document, root = page.documentElement;
  document.querySelector("pre").textContent = [
    "pictures " + [...page.images].filter(image => image.naturalWidth).length + " of " + page.images.length,
    "overflow " + (root.scrollWidth > root.clientWidth),
    "fetched " + frames[0].performance.getEntriesByType("resource").length,
    "opens with " + page.querySelector("td").textContent,
  ].join("; ");
}</script>"""


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    case = finished(tmp_path_factory.mktemp("page"), 3, 20, NAMES)
    case.runs[1][0] = replace(case.runs[1][0], reason="<script>alert(1)</script>")
    case.write()
    return case


def refreshed_page(study, results):
    refreshed_overview(study, results)
    return (results / "calibration/report.html").read_text(encoding="utf-8")


def chromium(folder, *arguments):
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync allow-file-access-from-files" + " no-sandbox" * (os.geteuid() == 0)
    command = [program, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={folder / 'profile'}", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stdout


def test_chromium_shows_every_picture_and_users_text_as_text(case, tmp_path):
    shutil.copy(case.folder / "report.html", tmp_path)
    (tmp_path / "probe.html").write_text(PROBE)
    found = re.search("<pre>(.*)</pre>", chromium(tmp_path, "--dump-dom", (tmp_path / "probe.html").as_uri()))[1]
    assert found == f"pictures 8 of 8; overflow false; fetched 0; opens with {escape(NAMES[0], quote=False)}"


def test_the_page_has_its_sections_and_no_markup_of_the_user(case):
    page = (case.folder / "report.html").read_text(encoding="utf-8")
    sections = ["result", "model", "fit", "parameters", "diagnostics", "residuals", "convergence", "sensitivity"]
    sections += ["failures", "checks", "repeat"]
    assert re.findall('<section id="(.*)">', page) == sections
    assert all(text in page for text in ("a linear mock", "0" * 64, "seed: 0", NAMES[1], "&lt;script&gt;alert(1)"))
    assert not re.search(r"<script|<img src=x|https?:", page)


def test_the_first_printed_page_is_the_whole_sheet_and_nothing_else(case, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not on PATH")
    chromium(tmp_path, f"--print-to-pdf={tmp_path / 'a.pdf'}", (case.folder / "report.html").as_uri())
    pages = subprocess.run(["pdftotext", tmp_path / "a.pdf", "-"], capture_output=True, text=True, check=True).stdout
    first, second, *_ = (" ".join(page.split()) for page in pages.split("\f"))
    said = "against 20 readings of water depth and 20 of speed", "has not been validated", "only at 80 m³/s"
    assert all(words in first for words in (*said, "Calibrated values", "RMSE before", "Longitudinal profile"))
    assert "Contents 1. The model" in second and "Contents" not in first and "Modelled against measured" not in first


def test_the_contents_list_every_section_and_the_figures_are_numbered(case):
    page = (case.folder / "report.html").read_text(encoding="utf-8")
    listed = re.findall(r'<a href="#(\w+)">(.*?)</a>', page.partition("<nav>")[2].partition("</nav>")[0])
    headings = re.findall(r'<section id="(\w+)">\s*<h2>(.*)</h2>', page)
    assert len(listed) == 10 and headings == [(id, f"{n} {title}") for n, (id, title) in enumerate(listed, 1)]
    assert re.findall(r"Figure (\d+)\.", page) == [str(n + 1) for n in range(page.count("<img "))]


def test_exponents_are_raised_in_units_and_not_in_names():
    found = _as_markup("<b>m2, km3: 5 m3/s, volume (m3), 30 m^(1/3)/s")
    assert found == "&lt;b&gt;m2, km3: 5 m<sup>3</sup>/s, volume (m<sup>3</sup>), 30 m<sup>1/3</sup>/s"


def test_author_and_client_follow_the_case_file_without_a_new_calibration(case, tmp_path):
    results = shutil.copytree(case.folder.parent, tmp_path / "results")
    project = case.study.case.project.model_copy(update={"author": "A & B", "client": NAMES[0]})
    study = replace(case.study, case=case.study.case.model_copy(update={"project": project}))
    page = refreshed_page(study, results)
    assert "Author: A &amp; B · Client: &lt;img src=x" in page and "out of date" not in page


def test_a_result_without_the_newer_fields_still_gives_a_page_and_a_workbook(case, tmp_path):
    results = shutil.copytree(case.folder.parent, tmp_path / "results")
    stored = load_calibration(case.folder).document()
    stored = {key: value for key, value in stored.items() if CalibrationResult.model_fields[key].is_required()}
    for entry in (*stored["parameters"].values(), *stored["fit"].values(), *stored["discrepancy"]):
        for key in ("built", "without_blunders", "scale", "over_time"):
            entry.pop(key, None)
    for name in (".result.json", "results.xlsx", "profile-base.png"):
        (results / "calibration" / name).unlink()
    write_json(results / "calibration/summary.json", stored)
    page = refreshed_page(case.study, results)
    assert "calibrated against 20 readings of water depth and 20 of speed." in page and "RMSE before" not in page
    assert (results / "calibration/results.xlsx").is_file()


def test_an_edited_page_is_kept_when_a_later_job_writes_it_anew(case, tmp_path):
    results = shutil.copytree(case.folder.parent, tmp_path / "results")
    (results / "calibration/report.html").write_text("mine", encoding="utf-8")
    assert "Calibration report" in refreshed_page(case.study, results)
    assert (results / "calibration-earlier-1/report.html").read_text(encoding="utf-8") == "mine"


def made_for(case):
    result = load_calibration(case.folder)
    return {"calibration": result.id, "parameters": result.best}


def test_a_prediction_for_other_values_is_named_but_not_shown(case, tmp_path):
    results = shutil.copytree(case.folder.parent, tmp_path / "results")
    blank = (
        dict.fromkeys(key for key, field in PredictionResult.model_fields.items() if field.is_required())
        | made_for(case)
        | {"model": "", "summary": {}}
    )
    blank |= dict.fromkeys(("runs", "n_points", "n_outside", "n_dry"), 1)
    surveys = [replace(case.study.calibration[0], situation=Situation(f"flood {n}")) for n in ("now", "then", "other")]
    study = replace(case.study, prediction=surveys)
    blank["made_from"] = situation_origin(study, surveys[0], blank["calibration"])
    for name, more in (
        ("now", {}),
        ("then", {"parameters": dict.fromkeys(NAMES, 0.5)}),
        ("other", {"calibration": "1"}),
    ):
        document = blank | {"name": f"flood {name}", "notes": [f"Note of {name}."]}
        write_json(results / f"prediction/prediction-flood-{name}.json", document | more)
    page = refreshed_page(study, results)
    assert re.findall(r"Note of (\w+)", page) == ["now"]
    assert re.findall(r"made for an earlier calibration: flood (\w+)", page) == ["other", "then"]


@pytest.mark.parametrize("differing", [0, 13])
def test_a_verification_that_disagrees_is_among_the_next_steps(case, tmp_path, differing):
    results = shutil.copytree(case.folder.parent, tmp_path / "results")
    found = dict.fromkeys(Agreement.model_fields, 0.02) | {"n": 36, "n_differing": differing}
    found |= {LID: {"n": 36, "rmse": 0.01}, VOF: {"n": 36, "rmse": 0.03}}
    document = {"name": "vof", "notes": [], "differs": bool(differing), "runs": {}, "summary": {"VELOCITY U": found}}
    document["made_from"] = verification_origin(case.study, made_for(case)["calibration"])
    write_json(results / "verification/verification.json", document | made_for(case))
    assert ("see Verification below" in refreshed_page(case.study, results)) == bool(differing)
