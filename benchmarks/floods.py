"""Floods on public rivers with real TELEMAC, calibrated through the command at default settings.

The cases `culm`, `malpasset` and `wesel` are only read. TELEMAC must be in the environment, in any version.

The synthetic surveys aim at 5 runs on the Rhine and 10 on the Culm with 30 zones, and at 4 and 6 with 3. In all, 88 %
of the intervals should hold the truth. Gauges that are not fitted should be within 8 mm on the Rhine, and 40 mm on the
Culm.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from axqua.case.loading import load_case
from axqua.core.launch import LOG
from axqua.core.quantities import ARRIVAL, DEPTH, LEVEL
from axqua.core.situations import Situation
from axqua.core.targets import MAXIMUM, Points, rms
from axqua.flow.selafin import Selafin
from axqua.solvers.solver import Trial
from axqua.solvers.telemac.adapter import TelemacSolver
from axqua.solvers.telemac.forcing import CURVES
from axqua.solvers.telemac.installation import find_installation
from axqua.solvers.telemac.relaxation import RELAXATION
from axqua.solvers.telemac.steering import Steering

RESULTS = "axqua-case/calibration-validation"
HOUR, STEP = 3600, 120  # s; the second is the Rhine's time step
ZONE = "Europe/Berlin"
GAUGES = {"upper": 5, "middle": 35, "lower": 65}  # rows of the Rhine's survey
GAUGE_NOISE = 0.01  # m
# Of a survey of zones. As many gauges again are not fitted, and judge the delivered model.
SURVEY_GAUGES, READING_NOISE, READINGS = 10, 0.02, 36
SURVEY_MARKS, MARK_NOISE = 40, 0.05


@dataclass(frozen=True)
class Wave:
    """A synthetic flood on the Rhine."""

    start: str
    hours: tuple[int, ...]
    flows: tuple[float, ...]  # m3/s
    truth: dict[str, float]  # Nikuradse roughness in m
    is_built: bool  # whether it stands in the model's own files, or in the case file as `hydrographs`


# The first passes the end of daylight saving, and the second its beginning.
AUTUMN = Wave(
    "2021-10-30T20:00+00:00",
    (0, 2, 4, 6, 8, 10, 12),
    (1061, 1170, 1400, 1510, 1400, 1170, 1061),
    {"zone1": 0.08, "zone2": 0.02, "zone3": 0.05},
    is_built=True,
)
SPRING = Wave(
    "2022-03-26T19:00+01:00",
    (0, 2, 4, 6, 8, 10),
    (1061, 1061, 1400, 1250, 1500, 1200),
    {"zone1": 0.015, "zone2": 0.12, "zone3": 0.03},
    is_built=False,
)
# With steps of 120 s the model gets unstable at this peak, so that its levels scatter from run to run.
UNSTABLE = replace(SPRING, hours=(0, 2, 5, 8, 10, 14), flows=(1061, 1061, 1700, 1450, 1800, 1300))


def calibrate(label: str, folder: Path, case: dict) -> dict:
    (folder / "case.yml").write_text(yaml.safe_dump(case), "utf-8")
    command = [sys.executable, "-m", "axqua", "submit", str(folder), "--kind", "calibration"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    summary = json.loads((folder / RESULTS / "calibration/summary.json").read_text("utf-8"))
    kept = sum(file.stat().st_size for file in (folder / RESULTS / "runs").rglob("*") if file.is_file())
    print(
        f"{label}: {summary['runs']} runs, {summary['failed_runs']} failed, {kept / summary['runs'] / 1e6:.1f} MB each"
    )
    for name, one in summary["parameters"].items():
        print(f"  {name} {one['best']:.3g} ({one['low95']:.3g} to {one['high95']:.3g}), {one['verdict']}", flush=True)
    return summary


def malpasset(folder: Path, model: Path) -> None:
    """The real marks and travel times of the dam break, with one Strickler value."""
    sources = [
        {"values": str(model / "marks.csv"), "statistic": "maximum"},
        {"values": str(model / "arrivals.csv"), "depth": 0.1, "relative_to": "A"},
    ]
    settings = {
        "calibration_quantities": [LEVEL, ARRIVAL],
        "instrument_error": {LEVEL: 0.5, ARRIVAL: 30},
        "parameters": [{"name": "Strickler", "zones": [1, 2, 3], "min": 15, "max": 60}],
    }
    case = {"telemac": {"steering_file": str(model / "dambreak.cas")}, "ground_truth": {"sources": sources}}
    calibrate("Malpasset", folder, case | {"calibration": settings})
    fit = pd.read_csv(folder / RESULTS / "calibration/residuals.csv")
    misses = fit.loc[(fit["quantity"] == LEVEL) & (fit["id"] != "P1"), "difference"]
    print(f"  RMSE {rms(misses.to_numpy()):.2f} m on the {len(misses)} marks without P1")


def rated(flow: float) -> float:
    """The level at the Rhine's outflow in m, by an invented curve through the built point."""
    return 11.82 + 0.0018 * (flow - 1061)


def rating_rows(separator: str) -> str:
    return "".join(f"{flow}{separator}{rated(flow):.3f}\n" for flow in (800, 2200))


def edit(cas: Path, keywords: dict) -> None:
    cas.write_text(Steering(cas.read_text("utf-8"), cas).edited(keywords).text, "utf-8")


def rhine_copy(source: Path, folder: Path, processors: int) -> Path:
    shutil.copytree(source, folder, copy_function=shutil.copyfile)
    folder.chmod(0o755)
    edit(folder / "steady.cas", {RELAXATION: 0.15})
    if processors > 1:  # the direct solver of the built model works on one processor only
        edit(folder / "steady.cas", {"SOLVER": 1, "MAXIMUM NUMBER OF ITERATIONS FOR SOLVER": 2000})
    return folder / "steady.cas"


def build_in(cas: Path, wave: Wave) -> None:
    """The outflow gets a series of levels, or else the curve that the case names too."""
    if not wave.is_built:
        cas.with_name("curve.txt").write_text(f"Q(2) Z(2)\nm3/s m\n{rating_rows(' ')}#\n", "ascii")
        edit(cas, {CURVES: [0, 1], f"{CURVES} FILE": "curve.txt"})
    rows = [f"{HOUR * hour} {flow} {rated(flow):.3f}" for hour, flow in zip(wave.hours, wave.flows, strict=True)]
    cas.with_name("wave.qsl").write_text("\n".join(["T Q(1) SL(2)", "s m3/s m", *rows, ""]), "ascii")
    edit(cas, {"LIQUID BOUNDARIES FILE": "wave.qsl", "NUMBER OF TIME STEPS": wave.hours[-1] * HOUR // STEP})


def record(folder: Path, cas: Path, wave: Wave) -> list[dict]:
    """Write the gauges' files from the frames of a plain `telemac2d.py` with the true roughness."""
    rows = [f"{zone} NIKU {wave.truth.get(f'zone{zone}', 0.035)} NULL" for zone in range(1, 5)]
    cas.with_name("friction.tbl").write_text("\n".join([*rows, "END", ""]), "ascii")
    edit(cas, {"GRAPHIC PRINTOUT PERIOD": 5})
    telemac = find_installation(None)
    if "COMPUTATION CONTINUED" in telemac.dictionary(telemac.module.name):
        edit(cas, {"COMPUTATION CONTINUED": True})
    subprocess.run([*telemac.launcher_command, cas.name], cwd=cas.parent, check=True, stdout=subprocess.DEVNULL)
    frames, rng, sources = Selafin(cas.with_name("r2d_wesel.slf")), np.random.default_rng(0), []
    places = pd.read_csv(cas.with_name("water_levels_1997.csv"))[["x", "y"]].to_numpy()[list(GAUGES.values())]
    stencil = frames.mesh.stencil(*places.T.copy())
    levels = np.array([stencil(frames.read(LEVEL, frame)) for frame in range(frames.frames)])
    for name, place, level in zip(GAUGES, places, rng.normal(levels, GAUGE_NOISE).T, strict=True):
        table = pd.DataFrame({"time": local(wave, frames.times()), "water_level": level.round(3)})
        table.to_csv(folder / f"{name}.csv", index=False)
        sources.append({"name": name, "values": f"{name}.csv", "at": place.tolist(), "timezone": ZONE})
    return sources


def local(wave: Wave, seconds: np.ndarray) -> pd.Index:
    return (pd.Timestamp(wave.start) + pd.to_timedelta(seconds, "s")).tz_convert(ZONE).strftime("%d.%m.%Y %H:%M")


def rhine(folder: Path, source: Path, wave: Wave, processors: int) -> None:
    """Three gauges in local time. A wave that is not built in gets its outflow level from a rating curve."""
    build_in(truth := rhine_copy(source, folder / "truth", processors), wave)
    case: dict = {
        "telemac": {"steering_file": str(cas := rhine_copy(source, folder / "model", processors))},
        "ground_truth": {"sources": record(folder, truth, wave)},
        "calibration": {"start": wave.start, "spin_up": 2 * HOUR, "calibration_quantities": [LEVEL]},
    }
    case["telemac"]["n_processors"] = processors
    case["calibration"]["parameters"] = [{"name": name, "min": 0.005, "max": 0.2} for name in wave.truth]
    if wave.is_built:
        build_in(cas, wave)
    else:
        inflow = pd.DataFrame({"time": local(wave, HOUR * np.array(wave.hours)), "Q [m3/s]": wave.flows})
        inflow.to_csv(folder / "inflow.csv", index=False)
        (folder / "rating.csv").write_text(f"discharge,level\n{rating_rows(',')}", "ascii")
        case["calibration"]["hydrographs"] = {1: {"file": "inflow.csv", "timezone": ZONE}}
        case["boundaries"] = {"stage_discharge": "rating.csv"}
    calibrate(f"Rhine from {wave.start}, made from {wave.truth}, on {processors} processor(s)", folder, case)


def zoned_river(folder: Path, cases: Path, river: str) -> Path:
    """The steering file of a copy with 30 zones."""
    if river == "culm":
        shutil.copytree(cases / river, folder, copy_function=shutil.copyfile).chmod(0o755)
        return folder / "flood.cas"
    build_in(cas := rhine_copy(cases / "wesel", folder, processors=1), AUTUMN)
    shutil.copyfile(folder / "zones30.txt", folder / "zones.txt")
    (folder / "friction.tbl").write_text("".join(f"{k} NIKU 0.035 NULL\n" for k in range(1, 31)) + "END\n", "ascii")
    edit(cas, {"MAXIMUM NUMBER OF FRICTION DOMAINS": 40})
    return cas


def levels(solver: TelemacSolver, folder: Path, zones: dict[str, float], table: pd.DataFrame) -> pd.DataFrame:
    """The `table` of places and times with the level and depth of one run. A row without a time gets the maxima."""
    x, y, time = table[["x", "y", "time [s]"]].to_numpy().T.copy()
    statistic = np.where(np.isnan(time), MAXIMUM, "").astype(object)
    points = Points(table.index.to_numpy(str), x, y, np.zeros(len(x)), np.full(len(x), np.nan), time, statistic)
    trial = Trial(zones, Situation(), points, (LEVEL, DEPTH), needs_derivatives=False)
    folder.mkdir()
    solver.prepare(folder, trial)
    with (folder / LOG).open("w") as log:
        subprocess.run([sys.executable, "-m", "axqua.solvers.telemac.driver"], cwd=folder, stdout=log, check=True)
    level, depth = solver.sample(folder, trial).values.T
    return table.assign(water_level=level, depth=depth)


def survey_places(start: Selafin, seconds: float, rng: np.random.Generator) -> pd.DataFrame:
    """Gauges in the channel with the times of their readings, and then a mark in each triangle, in random order."""
    mesh = start.mesh
    centres = pd.DataFrame({"x": mesh.x[mesh.triangles].mean(axis=1), "y": mesh.y[mesh.triangles].mean(axis=1)})
    depth = start.read(DEPTH)[mesh.triangles].min(axis=1)
    gauges = centres[depth >= np.median(depth[depth > 0.05])].sample(2 * SURVEY_GAUGES, random_state=rng)
    times = pd.DataFrame({"time [s]": np.linspace(0, seconds, READINGS + 1)[1:]})
    readings = gauges.assign(gauge=range(len(gauges))).merge(times, how="cross")
    return pd.concat([readings, centres.sample(frac=1, random_state=rng)], ignore_index=True)


def zones(folder: Path, cases: Path, river: str, count: int, seed: int) -> None:
    """A synthetic survey of gauges and marks, with the 30 zones in `count` groups whose truth is drawn at random."""
    rng = np.random.default_rng(seed)
    cas = zoned_river(folder / "model", cases, river)
    case: dict = {"telemac": {"steering_file": str(cas)}}
    (folder / "case.yml").write_text(yaml.safe_dump(case), "utf-8")
    solver = TelemacSolver(load_case(folder))
    low, high = {"rhine": (0.01, 0.1), "culm": (12, 45)}[river]
    groups = {f"part{k}": part.tolist() for k, part in enumerate(np.array_split(np.arange(1, 31), count), 1)}
    truth = dict(zip(groups, rng.uniform(low, high, count).tolist(), strict=True))

    def by_zone(values: dict[str, float]) -> dict[str, float]:
        return {f"zone{zone}": values[name] for name, members in groups.items() for zone in members}

    places = survey_places(Selafin(next(cas.parent.glob("ini_*.slf"))), solver.timeline(Situation()).end, rng)
    true = levels(solver, folder / "truth", by_zone(truth), places)
    marks = true[true["gauge"].isna() & (true["depth"] > 0.3)].head(SURVEY_MARKS)
    noisy = marks.assign(water_level=rng.normal(marks["water_level"], MARK_NOISE))
    noisy[["x", "y", "water_level"]].to_csv(folder / "marks.csv", index=False)
    sources: list[dict] = [{"values": "marks.csv", "statistic": "maximum", "errors": {LEVEL: MARK_NOISE}}]
    for number in range(SURVEY_GAUGES):
        gauge = true[true["gauge"] == number]
        noisy = gauge.assign(water_level=rng.normal(gauge["water_level"], READING_NOISE))
        noisy[["time [s]", "water_level"]].to_csv(folder / f"gauge{number}.csv", index=False)
        sources.append({"values": f"gauge{number}.csv", "at": gauge[["x", "y"]].iloc[0].tolist()})
    case["ground_truth"] = {"sources": sources}
    case["calibration"] = {
        "calibration_quantities": [LEVEL],
        "instrument_error": {LEVEL: READING_NOISE},
        "parameters": [{"name": name, "zones": own, "min": low, "max": high} for name, own in groups.items()],
    }
    summary = calibrate(f"The {river.title()} in {count} parts, survey {seed}", folder, case)

    found = summary["parameters"]
    held = sum(found[name]["low95"] <= value <= found[name]["high95"] for name, value in truth.items())
    unseen = true[true["gauge"] >= SURVEY_GAUGES]
    delivered = levels(solver, folder / "best", by_zone({name: one["best"] for name, one in found.items()}), unseen)
    miss = rms((delivered["water_level"] - unseen["water_level"]).to_numpy())
    print(f"  {summary['stopped']}, {held} of {count} intervals hold the truth, {1000 * miss:.1f} mm at unseen gauges")


if __name__ == "__main__":
    waves = {"autumn": AUTUMN, "spring": SPRING, "unstable": UNSTABLE}
    surveys = {
        f"{river}{count}-{seed}": (river, count, seed)
        for river in ("rhine", "culm")
        for count in (30, 3)
        for seed in range(6)
    }
    studies = ["malpasset", *waves, *surveys]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="the folder that holds culm, malpasset and wesel")
    parser.add_argument("--only", choices=studies, nargs="+", default=studies)
    parser.add_argument("--processors", type=int, default=1, help="of each run of a wave on the Rhine")
    parser.add_argument("--keep", type=Path, help="a folder in which the cases and their results stay")
    asked = parser.parse_args()
    for study in asked.only:
        with tempfile.TemporaryDirectory() as scratch:
            (place := (asked.keep or Path(scratch)).resolve() / study).mkdir(parents=True)
            if study in waves:
                rhine(place, asked.cases.resolve() / "wesel", waves[study], asked.processors)
            elif study in surveys:
                zones(place, asked.cases.resolve(), *surveys[study])
            else:
                malpasset(place, asked.cases.resolve() / "malpasset")
