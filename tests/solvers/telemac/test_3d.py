"""Real TELEMAC-3D on a synthetic channel, and what is refused without it."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml

import axqua
from axqua.core.errors import InputError
from axqua.core.quantities import BED_CHANGE, DEPTH, LEVEL, SPEED, TKE, U, V, W
from axqua.core.situations import Hydrograph, Situation
from axqua.core.targets import MAXIMUM
from axqua.flow.fields import FRICTION
from axqua.flow.selafin import Selafin
from axqua.solvers.telemac.installation import find_installation
from axqua.solvers.telemac.listing import balances
from axqua.solvers.telemac.steering import Steering
from tests import examples
from tests.flow.made_up import points, together
from tests.solvers.telemac.channel import Channel, speeds, verticals
from tests.solvers.telemac.reach import trial

KS = "FRICTION COEFFICIENT FOR THE BOTTOM"
SETTLED = {"NUMBER OF TIME STEPS": 600, "GRAPHIC PRINTOUT PERIOD": 600}
K_EPSILON = {"HORIZONTAL TURBULENCE MODEL": 3, "VERTICAL TURBULENCE MODEL": 3, "NON-HYDROSTATIC VERSION": True}


@pytest.fixture
def channel(tmp_path):
    return Channel(tmp_path / "Fluß")


def start_from(channel, result, keyword="PREVIOUS COMPUTATION FILE"):
    shutil.copyfile(result.path, channel.model / "start.slf")
    channel.set({keyword: "start.slf", "INITIAL TIME SET TO ZERO": True})


def layer(path, corners, **properties):
    shape = {"type": "Polygon", "coordinates": [[*corners, corners[0]]]}
    features = [{"type": "Feature", "properties": properties, "geometry": shape}]
    crs = {"type": "name", "properties": {"name": "EPSG:25832"}}
    path.write_text(json.dumps({"type": "FeatureCollection", "crs": crs, "features": features}))


def test_speeds_at_three_heights_give_the_roughness_in_few_runs_and_it_holds_at_another_discharge(telemac, channel):
    at, rng = verticals([24, 42, 60, 78, 96], (0.15, 0.45, 0.85)), np.random.default_rng(1)
    high_flow = {"PRESCRIBED FLOWRATES": [0.0, 9.0], "PRESCRIBED ELEVATIONS": [101.25, 0.0]}
    for name, keywords in {"low": {}, "high": high_flow}.items():
        planes, _ = channel.plain_run(SETTLED | keywords | {KS: 0.08})
        surveyed = replace(at, z=100.12 - at.x / 1000 + 0.9 * at.relative_height, relative_height=at.x * np.nan)
        measured = speeds(planes, surveyed) + rng.normal(0, 0.005, len(at))
        table = pd.DataFrame({"x": at.x, "y": at.y, "z": surveyed.z, SPEED: measured})
        table.to_csv(channel.folder / f"{name}.csv", index=False)
    start_from(channel, channel.plain_run(SETTLED)[0])
    examples.axqua("init", channel.folder, "--from", channel.cas)
    case = yaml.safe_load((channel.folder / "case.yml").read_text())
    assert [(one["name"], one["max"]) for one in case["calibration"]["parameters"]] == [(KS, 0.12)]
    high = {"name": "high", "prescribed_flowrate": 9, "prescribed_elevation": 101.25}
    case["project"] = {"crs_epsg": 25832}
    case["ground_truth"] = {"measurements": "low.csv"}
    case["calibration"] |= {"calibration_quantities": [SPEED], "measurement_error": 0}
    case["calibration"]["validation"] = [high | {"sources": [{"positions": "high.csv"}]}]
    (channel.folder / "case.yml").write_text(yaml.safe_dump(case))

    summary = axqua.calibrate(channel.folder)
    found = summary["parameters"][KS]
    assert found["low95"] < 0.08 < found["high95"] < 1.6 * found["low95"]
    assert summary["stopped"] == "converged" and summary["runs"] <= 7 and not summary["failed_runs"]
    (validation,) = axqua.validate(channel.folder)
    assert validation["steady"] and validation["summary"][SPEED]["rmse"] < 0.01
    assert summary["situations"]["base"]["conditions"]["volume_error"] < 1e-9


def test_a_start_with_its_own_friction_does_not_defeat_a_zone_in_a_french_model(each_telemac, channel):
    start_from(channel, channel.plain_run(SETTLED)[1], "FILE FOR 2D CONTINUATION")
    start = Selafin(channel.model / "start.slf")
    names = {"VITESSE U": U, "VITESSE V": V, "HAUTEUR D'EAU": DEPTH, "FROTTEMENT": FRICTION}
    channel.rewrite("start.slf", {french: start.read(name) for french, name in names.items()}, start.names)
    channel.set({"2D CONTINUATION": True, "LISTING PRINTOUT PERIOD": 50})
    dictionary = find_installation(None).dictionary("telemac3d")
    lines = [
        f"{dictionary[e.keyword].french if e.keyword in dictionary else 'SUITE 2D'} =\n{';'.join(e.values)}"
        for e in Steering(channel.cas.read_text(), channel.cas).entries
    ]
    channel.cas.write_text("\n".join(lines).replace("CONSTANT ELEVATION", "'COTE CONSTANTE'").replace("YES", "OUI"))
    layer(channel.folder / "zones.geojson", [(-1, -1), (61, -1), (61, 9), (-1, 9)], **{"Zone ID": 1})
    channel.case |= {"geodata": {"roughness_zones": "zones.geojson"}, "project": {"crs_epsg": 25832}}
    values = {"zone1": 0.2, "COEFFICIENT FOR VERTICAL DIFFUSION OF VELOCITIES": 1e-4}
    assert channel.refusal(*values) == ""

    made = channel.run(trial(values, at=verticals([30])))
    assert made.outcome.steady and made.log.count("axqua: running") > 1
    assert made.result.read(FRICTION) == pytest.approx(np.where(made.result.mesh.x < 61, 0.2, 0.03))


@pytest.mark.parametrize("is_flood", [False, True])
def test_derivatives_of_depths_speeds_and_turbulence_follow_two_runs(telemac, channel, is_flood):
    channel.set(K_EPSILON)
    start_from(channel, channel.plain_run({KS: 0.1, "VARIABLES FOR 3D GRAPHIC PRINTOUTS": "Z,U,V,W,K,EPS"})[0])
    asked = {"quantities": (DEPTH, SPEED, TKE), "at": verticals([60, 90]), "tolerance": {SPEED: 3e-4}}
    if is_flood:
        flood = Situation(hydrographs={2: Hydrograph((0, 200), (6, 10))}, spin_up=0)
        asked |= {"situation": flood, "at": verticals([60, 90], time=180)}
    first = channel.run(trial({KS: 0.1}, **asked))
    second = channel.run(trial({KS: 0.13}, neighbours=(first.seen_from({KS: 0.13}),), **asked))
    change = (second.values - first.values) / 0.03
    slopes = np.mean([channel.solver().derivatives(run.folder, run.trial)[KS] for run in (first, second)], axis=0)
    assert (np.linalg.norm(slopes - change, axis=0) < 0.25 * np.linalg.norm(change, axis=0)).all()


@pytest.mark.parametrize(("package", "processors"), [("telemac8", 1), ("telemac", 2)])
def test_a_flood_gives_the_records_and_peaks_of_a_plain_run_at_their_heights(activate, channel, package, processors):
    activate(package)
    channel.set({"NUMBER OF TIME STEPS": 100})
    (channel.model / "flood.txt").write_text("T Q(2)\ns m3/s\n0 0\n100 9\n200 5\n")
    planes, _ = channel.plain_run({"LIQUID BOUNDARIES FILE": "flood.txt"})
    channel.case["telemac"]["n_processors"] = processors
    sensors = verticals([18, 102], (0.3, np.nan))
    sensors = replace(sensors, z=np.full(4, 100.8))
    records = np.array([speeds(planes, sensors, frame) for frame in range(planes.frames)])
    at = together(
        replace(sensors, time=np.full(4, 150.0)),
        replace(sensors, time=np.full(4, 100.0), interval=np.full(4, 60.0)),
        replace(sensors, statistic=np.full(4, MAXIMUM, object)),
        sensors,
    )
    flood = Situation(hydrographs={2: Hydrograph((0, 100, 200), (0, 9, 5))}, spin_up=0)

    made = channel.run(trial({KS: 0.03}, flood, (SPEED, LEVEL, W), at))
    wanted = [records[75], np.trapezoid(records[50:81], axis=0) / 30, records.max(axis=0), records[-1]]
    assert made.values[:, 0] == pytest.approx(np.concatenate(wanted), abs=1e-3)
    nodes = points(*channel.solver().model.nodes.T, statistic=MAXIMUM)
    peaks = channel.solver().sample(made.folder, replace(made.trial, points=nodes, quantities=(SPEED,))).values
    means = [np.hypot(planes.read("VELOCITY U", k), planes.read("VELOCITY V", k)) for k in range(planes.frames)]
    assert peaks[:, 0] == pytest.approx(np.max(means, axis=0), abs=1e-3)


def test_a_flood_of_a_prime_number_of_steps_writes_few_frames_and_ends_on_time(telemac, channel):
    flood = Situation(hydrographs={2: Hydrograph((0, 1594), (6, 7))}, spin_up=0)  # 797 steps
    made = channel.run(trial({KS: 0.03}, flood, at=verticals([60], time=1594)))
    steering = Steering((made.folder / "channel.cas").read_text(), made.folder)
    assert [steering.number(key, 0) for key in ("NUMBER OF TIME STEPS", "GRAPHIC PRINTOUT PERIOD")] == [798, 3]
    assert made.result.time() == pytest.approx(1594)
    at_end = channel.solver().sample(made.folder, replace(made.trial, points=verticals([60]))).values
    assert made.values == pytest.approx(at_end, abs=1e-5)


def test_a_planned_bed_reaches_the_planes_of_the_initial_state(telemac, channel):
    start_from(channel, channel.plain_run({"GRAPHIC PRINTOUT PERIOD": 200})[0])
    shutil.copytree(channel.model, channel.folder / "planned")
    before = channel.model
    channel.model = channel.folder / "planned"
    geometry = Selafin(before / "geometry.slf")
    bed = geometry.read("BOTTOM") + 0.2 * (geometry.mesh.x == 60)
    channel.rewrite("geometry.slf", {"BOTTOM": bed}, ["BOTTOM"], real=">f8")
    channel.case["calibration"] = {"prediction": [{"name": "sill", "steering_file": "planned/channel.cas"}]}
    sill = Situation(duration=4, steering_file=channel.model / "channel.cas")
    present = channel.solver()
    channel.solver = lambda: present.of(sill)
    assert channel.run(trial({KS: 0.05}, sill, at=verticals([30]))).result.read("BOTTOM") == pytest.approx(bed)


def test_the_balance_of_water_is_read_with_its_sources_and_without_the_tracers():
    step = "ITERATION       {} TIME    0 D  0 H  0 MN  20.0000 S   (         {}.0000 S)\n"
    listing = f"""{step.format(0, 0)}{step.format(10, 20)}
VOLUME AT THE PRESENT TIME STEP               :     918.1697
VOLUME LEAVING DOMAIN DURING THIS TIME STEP   :    0.2000000
ERROR ON THE VOLUME DURING THIS TIME STEP     :    0.2593481E-12
  BOUNDARY FLUXES FOR WATER IN M3/S ( >0 : ENTERING )
FLUX BOUNDARY      1                          :    -6.600000
FLUX BOUNDARY      2                          :     6.000000
  BOUNDARY FLUXES FOR TRACER  1 IN KG/M3           * M3/S) ( >0 : ENTERING )
FLUX BOUNDARY      1                          :    -70.00000
"""
    (balance,) = balances(listing)
    assert (balance.time, balance.volume, balance.fluxes) == (20, 918.1697, (-6.6, 6.0))
    assert balance.sources == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("keywords", "parameter", "quantity", "message"),
    [
        ({}, KS, TKE, "VERTICAL TURBULENCE MODEL = 3"),
        ({}, KS, BED_CHANGE, "only with TELEMAC-2D"),
        ({}, "zone1", W, f"geodata.roughness_zones, or calibrate {KS}"),
        ({}, "NUMBER OF HORIZONTAL LEVELS", W, "steers the computation"),
        ({KS: None}, KS, W, f"stops without {KS}"),
        ({"OPEN BOUNDARY CONDITIONS ON THE BED": True}, KS, W, "cannot run TELEMAC-3D with OPEN"),
        ({"FILE FOR 2D CONTINUATION": "start.slf"}, "KARMAN CONSTANT", W, "holds another BOTTOM FRICTION"),
    ],
)
def test_what_3d_would_not_do_is_refused(channel, keywords, parameter, quantity, message):
    shutil.copyfile(channel.model / "geometry.slf", channel.model / "start.slf")
    channel.rewrite("start.slf", {FRICTION: 0.5})
    channel.set(keywords)
    assert message in channel.refusal(parameter, quantities=(quantity,))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"COUPLING WITH": "GAIA"}, "without sediment or couplings"),
        ({"PREVIOUS COMPUTATION FILE": "geometry.slf"}, "has 1 plane, .* needs 6"),
        ({"PREVIOUS COMPUTATION FILE": "geometry.slf", "FILE FOR 2D CONTINUATION": "geometry.slf"}, "Keep one"),
    ],
)
def test_a_3d_model_that_cannot_be_read_as_it_is_meant_is_refused(channel, keywords, message):
    channel.set(keywords)
    with pytest.raises(InputError, match=message):
        channel.solver()


def test_a_velocity_below_the_bed_is_left_out(channel):
    channel.case["calibration"] = {"calibration_quantities": [SPEED]}
    at = replace(verticals([60], (np.nan, np.nan, 0.4)), z=np.array([0.3, 100.3, 0.3]))
    assert channel.solver().locate(at).tolist() == ["outside the model: below the bed", "", ""]


def test_an_older_case_that_asks_for_3d_does_not_fall_back_on_the_2d_model(channel):
    channel.case["telemac"]["solver"] = "telemac3d"
    assert channel.solver().model.three_dimensional
    del channel.case["telemac"]["steering_file"]
    with pytest.raises(InputError, match=r"Name its `telemac\.steering_file`"):
        channel.solver()
