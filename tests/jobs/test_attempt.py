import os
import shutil
from pathlib import Path

from axqua.jobs.attempt import Attempt


def test_a_folder_that_the_solver_removes_while_it_is_watched_ends_no_job(tmp_path, monkeypatch):
    (tmp_path / "210/uniform").mkdir(parents=True)
    (tmp_path / "solver.log").touch()
    os.utime(tmp_path / "solver.log", (4e9, 4e9))
    scandir = os.scandir

    def removing(path):
        if not isinstance(path, int) and Path(path).name == "uniform":
            shutil.rmtree(tmp_path / "210")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", removing)
    assert Attempt(tmp_path).last_write() == 4e9
    assert not (tmp_path / "210").exists()
