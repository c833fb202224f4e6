"""The manual's commands work as they stand there."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.examples import example

ROOT = Path(__file__).parents[1]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.M | re.S)


def test_the_tutorial_ends_with_a_validated_model(telemac, tmp_path):
    environment = os.environ | {"PATH": f"{os.environ['PATH']}{os.pathsep}{Path(sys.executable).parent}"}
    for language, text in blocks("docs/tutorial.md"):
        if language == "yaml":
            case = tmp_path / "river/case.yml"
            case.write_text(case.read_text().partition("\ncalibration:")[0] + "\n" + text)
        else:
            done = subprocess.run(["bash", "-ec", text], cwd=tmp_path, env=environment, capture_output=True, text=True)
            assert done.returncode == 0, text + done.stdout + done.stderr
    results = tmp_path / "river/axqua-case/calibration-validation"
    assert json.loads((results / "calibration/summary.json").read_text())["stopped"] == "converged"
    validation = json.loads((results / "validation/validation-flood.json").read_text())
    assert validation["summary"]["WATER DEPTH"]["within_two_errors"] > 0.85


def test_the_python_example_prints_a_rating_curve(tmp_path):
    example(tmp_path / "reach", "reach")
    ((_, script),) = blocks("docs/python.md")
    printed = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    levels = [float(line.split()[-1]) for line in printed.stdout.splitlines()[2:]]
    assert len(levels) == 4 and levels == sorted(levels)


def test_every_link_between_pages_leads_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("cases/*/README.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert len(links) > 10
    assert [link for link in links if not link.exists()] == []
