"""Copies of the examples, and jobs on them without the queue."""

import hashlib
import subprocess
import sys

import yaml

from axqua.case.loading import load_case
from axqua.study.inspection import open_study
from axqua.workflows.init import init
from axqua.workflows.job import Options


class Quiet:
    def step(self, done, total):
        pass

    def say(self, text):
        pass

    def show(self, runs):
        pass


def example(folder, name, **blocks):
    init(folder, example=name)
    return changed(folder, **blocks)


def changed(folder, **blocks):
    """Set keys in blocks of the case file."""
    case = yaml.safe_load((folder / "case.yml").read_text())
    for name, keys in blocks.items():
        case.setdefault(name, {}).update(keys)
    (folder / "case.yml").write_text(yaml.safe_dump(case))
    return folder


def work(workflow, folder, **options):
    return workflow(open_study(load_case(folder)), Options(**options), Quiet()).data


def contents(folder):
    """A digest of each of the user's files."""
    files = (file for file in folder.rglob("*") if file.is_file() and "axqua-case" not in file.parts)
    return {file.relative_to(folder): hashlib.sha256(file.read_bytes()).hexdigest() for file in files}


def axqua(*arguments, expect=0, cwd=None):
    done = subprocess.run(
        [sys.executable, "-m", "axqua", *map(str, arguments)], capture_output=True, text=True, cwd=cwd
    )
    assert done.returncode == expect, done.stdout + done.stderr
    assert "Traceback" not in done.stdout + done.stderr
    return done
