"""Jobs that are killed again and again at seeded moments, for the test and the benchmark."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.jobs.stage import Stage

RUNS = 8


@dataclass
class Tally:
    kills: int = 0
    during_write: int = 0
    jobs: int = 0
    equal_posteriors: int = 0
    repeated_runs: int = 0  # started again after their solver had ended


def new_stage(root):
    stage = Stage(root)
    stage.set(calibration={"max_runs": RUNS})
    stage.direct({"all": "slow"})
    return stage


def kill_study(root, kills, seed):
    random, tally, unbroken = np.random.default_rng(seed), Tally(), new_stage(root / "unbroken")
    unbroken.calibrate()
    while tally.kills < kills:
        stage, ended = new_stage(root / str(tally.jobs)), {}
        while not stage.jobs() or stage.jobs()[-1].state != "COMPLETED":
            if tally.kills < kills:
                _kill_once(stage, random, tally)
            else:
                stage.calibrate()
            starts = Counter(Path(call["folder"]).parent for call in stage.calls())
            for path in stage.results.glob("runs/*/*.exit"):
                if path.read_text().strip() == "0":
                    ended.setdefault(path.parent, starts[path.parent])
        assert len(ended) == len(stage.runs()) == RUNS
        tally.jobs += 1
        tally.repeated_runs += sum(starts[run] - then for run, then in ended.items())
        tally.equal_posteriors += stage.posterior() == unbroken.posterior()
    return tally


def _kill_once(stage, random, tally):
    # A resumed job first writes its status for each run that it reuses.
    reused = len(list(stage.results.glob("runs/*/record.json")))
    write = int(random.integers(1, reused + (12 if reused < RUNS else 30)))
    moment = f"write {write}" if random.random() < 0.5 else f"time {random.uniform(0, 1 + reused / 5):.3f}"
    killer = os.pathsep.join(filter(None, [str(Path(__file__).with_name("killer")), os.environ.get("PYTHONPATH")]))
    process = stage.start("submit", "--kind", "calibration", PYTHONPATH=killer, KILL_AT=moment)
    printed = process.communicate(timeout=600)[0]
    if process.returncode:
        assert "has died" in printed or "before it had queued" in printed, printed
        assert "Traceback" not in printed, printed
        tally.kills += 1
        tally.during_write += moment.startswith("write")
