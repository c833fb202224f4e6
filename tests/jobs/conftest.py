import pytest

from tests.jobs.stage import Stage


@pytest.fixture
def stage(tmp_path, monkeypatch):
    stage = Stage(tmp_path / "a stage's 100% $path")
    monkeypatch.setenv("STAGE", str(stage.root))
    yield stage
    stage.clear()
