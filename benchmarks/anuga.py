"""Real ANUGA with 12 zones through `command.result`: runs and intervals over several synthetic surveys.

Each case is the example `anuga`, calibrated through the command at default settings.
"""

import argparse
import json
import runpy
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from axqua.core.resources import EXAMPLES
from axqua.workflows.init import init

MAKER = runpy.run_path(str(EXAMPLES / "example-anuga/make_survey.py"))
WAVE = {"times": [0, 600, 1500, 3000], "flows": [40, 40, 120, 50]}
SPIN_UP = 600  # s
MARKS = 40
GAUGES = [complex(x, y) for x in (70, 180, 300, 420) for y in (12, 45, 78)]  # one in each zone
SPARSE_GAUGES = 8  # at random places, so that some zones have none


def steady(folder: Path, case: dict, flow: tuple, seed: int) -> None:
    MAKER["survey"](flow, seed).to_csv(folder / "survey.csv", index=False)


def flood(folder: Path, case: dict, flow: tuple, seed: int, is_sparse: bool = False) -> None:
    """Gauges that record level and speed every five minutes, and high-water marks."""
    times, x, y, levels, speeds = flow
    rng = np.random.default_rng(seed)
    gauges = [np.abs(x + 1j * y - place).argmin() for place in GAUGES]
    if is_sparse:
        gauges = list(rng.choice(np.flatnonzero(x > 40), SPARSE_GAUGES, replace=False))
    marks = rng.choice(np.flatnonzero(x > 40), MARKS, replace=False)
    counted = np.flatnonzero(times >= SPIN_UP)
    frame, cell = np.tile(counted[::4], len(gauges)), np.repeat(gauges, len(counted[::4]))
    speed = speeds[frame, cell]
    records = {"x": x[cell], "y": y[cell], "time [s]": times[frame]}
    records["water level [m]"] = rng.normal(levels[frame, cell], MAKER["LEVEL_ERROR"])
    records["speed [m/s]"] = np.abs(rng.normal(speed, np.hypot(MAKER["SPEED_SHARE"] * speed, MAKER["SPEED_ERROR"])))
    pd.DataFrame(records).round(3).to_csv(folder / "gauges.csv", index=False)
    peaks = rng.normal(levels[counted].max(axis=0)[marks], MAKER["LEVEL_ERROR"])
    marked = pd.DataFrame({"x": x[marks], "y": y[marks], "water level [m]": peaks})
    marked.round(3).to_csv(folder / "marks.csv", index=False)
    pd.DataFrame({"time [s]": WAVE["times"], "Q [m3/s]": WAVE["flows"]}).to_csv(folder / "inflow.csv", index=False)
    case["ground_truth"] = {"sources": [{"values": "gauges.csv"}, {"values": "marks.csv", "statistic": "maximum"}]}
    case["calibration"] |= {"hydrographs": {1: "inflow.csv"}, "spin_up": SPIN_UP}


FLOOD = {"hydrographs": {"1": WAVE}, "duration": WAVE["times"][-1]}
KINDS = {
    "steady": (steady, {"prescribed_flowrate": 80}),
    "flood": (flood, FLOOD),
    "sparse": (partial(flood, is_sparse=True), FLOOD),
}


def measure(kind: str, surveys: int, use_derivatives: bool, scratch: Path) -> None:
    write_survey, situation = KINDS[kind]
    flow, right = MAKER["true_flow"](**situation), []
    for seed in range(1, surveys + 1):
        folder = scratch / f"{kind}-{seed}"
        init(folder, example="anuga")
        case = yaml.safe_load((folder / "case.yml").read_text("utf-8"))
        case["command"]["run"][0] = sys.executable
        case["calibration"] |= {"use_derivatives": use_derivatives, "validation": [], "prediction": []}
        write_survey(folder, case, flow, seed)
        (folder / "case.yml").write_text(yaml.safe_dump(case), "utf-8")
        command = [sys.executable, "-m", "axqua", "submit", str(folder), "--kind", "calibration"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        summary = json.loads(next(folder.rglob("calibration/summary.json")).read_text("utf-8"))
        own = [one["low95"] <= MAKER["TRUTH"][name] <= one["high95"] for name, one in summary["parameters"].items()]
        print(
            f"{kind}, survey {seed}: {summary['runs']} runs, {summary['stopped']}, {sum(own)} of 12 right", flush=True
        )
        right += own
    print(f"{kind}: {np.mean(right):.0%} of the 95 % intervals hold the truth", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kind", choices=KINDS, action="append")
    parser.add_argument("--surveys", type=int, default=3)
    parser.add_argument("--without-derivatives", action="store_true")
    parser.add_argument("--keep", type=Path, help="a folder in which the cases and their results stay")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for kind in arguments.kind or KINDS:
            measure(kind, arguments.surveys, not arguments.without_derivatives, arguments.keep or Path(scratch))
