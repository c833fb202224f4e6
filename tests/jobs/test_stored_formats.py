"""Cases as each format version stored them. They are never rewritten: a new format adds a folder."""

import shutil
from pathlib import Path

import pytest

from axqua.store.files import FORMAT_VERSION


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_case_is_resumed_without_a_run(stage, version):
    stage.folder = shutil.copytree(Path(__file__).with_name("stored") / f"format-{version}", stage.root / "old")
    stored = stage.folder / "stored"
    attempts = sorted(stored.glob("runs/*/attempt-*"))
    assert "COMPLETED" in stage.axqua("list")
    assert "damaged" not in stage.calibrate()
    assert sorted(stored.glob("runs/*/attempt-*")) == attempts
    table = (stored / "calibration/runs.csv").read_text()
    assert (table.count(",ok,"), table.count(",failed,")) == (3, 1)

    record = min(stored.glob("runs/*/record.json"))
    record.write_text(record.read_text().replace(f'"format_version": {version}', '"format_version": 999'))
    assert "format version 999" in stage.calibrate(expect=2)
