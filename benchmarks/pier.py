"""A synthetic steady flow that never comes to rest behind a pier, calibrated with real TELEMAC at default settings.

TELEMAC must be in the environment. The aim is at most 4 runs, and five lengths of the built run in all.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from floods import RESULTS, calibrate, edit
from response import points_at, run_once, solver_of
from weir import STEERING, write_channel

from axqua.core.quantities import DEPTH, LEVEL, SPEED, U, V
from axqua.core.situations import Situation
from axqua.flow.fields import BOTTOM
from axqua.flow.selafin import write_selafin
from axqua.solvers.solver import Trial

LENGTH, WIDTH, PIER, RADIUS = 60.0, 15.0, 15 + 7j, 2.2  # m
STEP, STEPS = 0.4, 600  # of the built run
ERRORS = {LEVEL: 0.005, SPEED: 0.02}
LIMITS = (25, 75)  # Strickler
POINTS = 40


def write_pier(folder: Path, zones: int) -> Path:
    """Returns the steering file."""
    x, y = np.meshgrid(np.linspace(0, LENGTH, 81), np.linspace(0, WIDTH, 21), indexing="ij")
    bed = 0.001 * (LENGTH - x) + 2.0 * (np.abs(x + 1j * y - PIER) < RADIUS)
    ids = 1 + np.minimum(x / LENGTH * zones, zones - 1) // 1
    grid = write_channel(folder, "weir", x, y, {BOTTOM: bed, "FRIC_ID": ids})
    depth = np.maximum(1.03 - bed, 0).ravel()
    write_selafin(folder / "initial.slf", grid, [(0, {U: 0.8 * (depth > 0), V: 0 * depth, DEPTH: depth})])
    (folder / "weir.tbl").write_text("".join(f"{k + 1} STRI 50 NULL\n" for k in range(zones)) + "END\n", "ascii")
    (cas := folder / "pier.cas").write_text(STEERING, "ascii")
    edit(cas, {"TIME STEP": STEP, "NUMBER OF TIME STEPS": STEPS, "SOLVER ACCURACY": 1e-5, "TYPE OF ADVECTION": [1, 5]})
    edit(cas, {"PRESCRIBED FLOWRATES": [12.0, 12.0], "PRESCRIBED ELEVATIONS": [1.0, 1.0], "VELOCITY DIFFUSIVITY": 1e-3})
    return cas


def measure(folder: Path, zones: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    (folder / "model").mkdir(parents=True)
    cas = write_pier(folder / "model", zones)
    truth = {f"zone{k + 1}": value for k, value in enumerate(rng.uniform(*LIMITS, zones).tolist())}
    x, y = rng.uniform(1, (LENGTH - 1, WIDTH - 1), (2 * POINTS, 2)).T
    x, y = (values[np.abs(x + 1j * y - PIER) > 2 * RADIUS][:POINTS] for values in (x, y))
    solver = solver_of(folder, cas)
    strict = {quantity: error / 20 for quantity, error in ERRORS.items()}
    made = run_once(solver, folder / "truth", Trial(truth, Situation(), points_at(x, y), tuple(ERRORS), strict))
    level, speed = rng.normal(solver.sample(*made).values, list(ERRORS.values())).T
    pd.DataFrame({"x": x, "y": y, "water_level": level, "speed": abs(speed)}).to_csv(folder / "survey.csv", index=False)

    parameters = [{"name": name, "min": LIMITS[0], "max": LIMITS[1]} for name in truth]
    case = {
        "telemac": {"steering_file": str(cas)},
        "ground_truth": {"measurements": "survey.csv"},
        "calibration": {"calibration_quantities": list(ERRORS), "instrument_error": ERRORS, "parameters": parameters},
    }
    summary = calibrate(f"The pier with {zones} zones, survey {seed}", folder, case)
    held = sum(one["low95"] <= truth[name] <= one["high95"] for name, one in summary["parameters"].items())
    lengths = pd.read_csv(folder / RESULTS / "calibration/runs.csv")["simulated_seconds"].sum() / (STEP * STEPS)
    print(f"  {summary['stopped']} after {lengths:.1f} lengths of the built run, {held} of {zones} hold the truth")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--zones", type=int, default=7)
    parser.add_argument("--surveys", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a folder in which the cases and their results stay")
    asked = parser.parse_args()
    for survey in range(asked.surveys):
        with tempfile.TemporaryDirectory() as scratch:
            measure((asked.keep or Path(scratch)).resolve() / f"pier{asked.zones}-{survey}", asked.zones, survey)
