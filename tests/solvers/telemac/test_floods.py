"""Floods with real TELEMAC, against the frames of plain runs that print every step."""

from dataclasses import replace

import numpy as np
import pytest

from axqua.core.quantities import ARRIVAL, BED_CHANGE, DEPTH, DISCHARGE, LEVEL, SPEED, U
from axqua.core.situations import Hydrograph, Situation
from axqua.core.targets import END, MAXIMUM
from axqua.flow.balance import Balance
from axqua.flow.fields import BOTTOM
from axqua.flow.selafin import Selafin
from axqua.solvers.solver import RunFailedError, StaleRunError
from axqua.solvers.telemac.adapter import TelemacSolver
from axqua.solvers.telemac.listing import balances
from axqua.solvers.telemac.read_back import read_back
from tests.flow.made_up import points, through, together
from tests.solvers.telemac.reach import FINITE_VOLUMES, VARIABLE, Reach, trial

WAVE = Hydrograph((0, 60, 160), (10, 22, 12))
FLOOD = Situation(hydrographs={3: WAVE}, spin_up=0)  # it starts as a plain run does
GAUGES = np.array([[20.0, 10.0], [91.3, 4.2], [180.0, 8.0]])  # the last lies on the mesh's rim
TIMES = np.array([0, 31.0, 64, 159.5])
RECORDS = points(*np.repeat(GAUGES, len(TIMES), axis=0).T, time=np.tile(TIMES, len(GAUGES)))
BAR = ([114.0], [18.0])  # nearly dry at first
ACROSS = [(30, 40), (31, -30)]  # from the left bank, and beyond both
ALL = (DEPTH, LEVEL, SPEED, U, DISCHARGE, ARRIVAL)


def with_wave(reach, steps=80):
    (reach.model / "flows.qsl").write_text("T Q(3)\ns m3/s\n0. 10.\n60. 22.\n160. 12.\n")
    reach.set({"LIQUID BOUNDARIES FILE": "flows.qsl", "NUMBER OF TIME STEPS": steps})


def series(frames, name, x, y):
    """(frames, points), without the product's reader of series."""
    stencil = frames.mesh.stencil(np.asarray(x, float), np.asarray(y, float))
    return np.array([stencil(frames.read(name, frame)) for frame in range(frames.frames)])


def at_times(frames, name):
    times = [frames.time(frame) for frame in range(frames.frames)]
    return np.concatenate([np.interp(TIMES, times, gauge) for gauge in series(frames, name, *GAUGES.T).T])


def test_gauges_marks_arrivals_and_lines_agree_with_the_frames_of_a_plain_run(each_telemac, reach):
    marks, bar = points(*GAUGES.T, statistic=MAXIMUM), points(*BAR, arrival_depth=0.1)
    never, last = points(*BAR, arrival_depth=5), points(*GAUGES.T, statistic=END)
    lines = together(through(ACROSS, time=40), through(ACROSS[::-1], time=40), through(ACROSS, statistic=MAXIMUM))
    at = together(RECORDS, marks, last, bar, never, lines, points([500], [0], time=10))
    made = reach.run(trial(situation=FLOOD, quantities=ALL, at=at, needs_derivatives=False))
    with_wave(reach)
    frames = reach.uncut({"GRAPHIC PRINTOUT PERIOD": 1, "VARIABLES FOR GRAPHIC PRINTOUTS": "U,V,H,S,M"})

    records, marks, last, arrivals, lines, outside = np.split(made.values, np.cumsum([12, 3, 3, 2, 3]))
    for column, name in enumerate(ALL[:4]):
        np.testing.assert_allclose(records[:, column], at_times(frames, name), atol=1e-5)
        np.testing.assert_allclose(marks[:, column], series(frames, name, *GAUGES.T).max(axis=0), atol=2e-3)
        np.testing.assert_allclose(last[:, column], series(frames, name, *GAUGES.T)[-1], atol=1e-9)
    on_bar = series(frames, DEPTH, *BAR)[:, 0]
    passed = np.argmax(on_bar > 0.1)
    assert passed > 5 and arrivals[0, 5] == pytest.approx(
        np.interp(0.1, on_bar[passed - 1 :][:2], [-2, 0]) + 2 * passed
    )
    assert arrivals[1, 5] == 160
    assert 15 < lines[0, 4] < 18 and lines[1, 4] == pytest.approx(-lines[0, 4]) and 20.5 < lines[2, 4] < 22
    assert not records[:, 4:].any() and np.isnan(outside).all()
    assert made.outcome.details["flowrate"] == 24 and made.outcome.flux_imbalance is None
    assert made.log.count("CORRECT END OF RUN") == 1 and made.result.frames == 1
    assert sum(file.stat().st_size for file in made.folder.iterdir() if file.suffix != ".log") < 250_000


def test_corrected_readings_and_new_marks_reuse_a_run_and_a_new_gauge_does_not(telemac, reach):
    made, solver = reach.run(trial(situation=FLOOD, at=RECORDS)), reach.solver()
    later = replace(made.trial, points=points([91.3, 20], [4.2, 10], time=[64, 100]), quantities=(U, DEPTH))
    assert solver.sample(made.folder, later).values[0, 1] == made.values[6, 0]
    nodes = replace(made.trial, points=points(*solver.model.nodes.T, statistic=MAXIMUM), quantities=(LEVEL, DEPTH))
    highest, bed = solver.sample(made.folder, nodes), solver.bed(*solver.model.nodes.T)
    np.testing.assert_allclose(highest.values[:, 0], bed + highest.values[:, 1])
    assert highest.dry.sum() < (made.result.read(DEPTH) < 0.01).sum()
    assert (highest.values[:, 1] >= made.result.read(DEPTH) - 0.01).all()
    for new in (points([50], [10], time=64), through(ACROSS, time=64)):
        with pytest.raises(StaleRunError):
            solver.sample(made.folder, replace(made.trial, points=new, quantities=(DISCHARGE,)))


def test_a_french_flood_on_two_processors_gives_the_serial_result(each_telemac, reach):
    at = together(RECORDS[::-1], points(*GAUGES.T, statistic=MAXIMUM), through(ACROSS, time=40))
    serial = reach.run(trial(situation=FLOOD, quantities=(LEVEL, SPEED, DISCHARGE), at=at))
    reach.in_french()
    reach.case["telemac"]["n_processors"] = 2
    parallel = reach.run(serial.trial)
    assert "OF THE GROUP OF            2" in parallel.log
    np.testing.assert_allclose(parallel.values, serial.values, atol=0.01)


def test_a_version_without_time_series_gives_the_same_values_from_its_frames(telemac, reach, monkeypatch):
    usual, whole = reach.run(trial(situation=FLOOD, at=RECORDS)), TelemacSolver._dictionary
    monkeypatch.setattr(
        TelemacSolver, "_dictionary", lambda *args: {k: v for k, v in whole(*args).items() if "TIME SERIES" not in k}
    )
    old = reach.run(usual.trial)
    assert "TIME SERIES" not in (old.folder / "steady.cas").read_text() and old.result.frames == 1
    np.testing.assert_allclose(old.values, usual.values, atol=1e-5)


@pytest.mark.parametrize("step", [0.4, 1.6])
def test_a_long_run_keeps_fewer_times_without_a_gap(telemac, reach, monkeypatch, step):
    monkeypatch.setattr("axqua.solvers.telemac.probes._TIMES", (20, 20))
    reach.set({"TIME STEP": step})
    flood = Situation(hydrographs={3: WAVE}, duration=100 * step, spin_up=0)
    with np.load(reach.run(trial(situation=flood, at=RECORDS)).folder / "history.npz") as kept:
        times = kept["times"]
    assert len(times) < 30 and times[0] == 0 and times[-1] == pytest.approx(100 * step) and np.diff(times).max() <= 10


@pytest.mark.parametrize("keywords", [{}, VARIABLE, VARIABLE | FINITE_VOLUMES], ids=["fixed", "variable", "volumes"])
def test_neither_the_spin_up_nor_an_earlier_run_counts_for_a_maximum(telemac, reach, keywords):
    reach.rewrite("initial.slf", {"HIGH WATER MARK M": 200.0, "HIGHEST VELOCITYM/S": 9.0})
    reach.set(keywords)
    gauge = points([20] * 31, [10] * 31, time=np.linspace(130, 160, 31))
    at = together(points([20], [10], statistic=MAXIMUM), gauge)
    early = Situation(hydrographs={3: Hydrograph((0, 30, 60, 160), (10, 24, 10, 10))}, spin_up=0)
    whole = reach.run(trial(situation=early, quantities=(LEVEL, SPEED), at=at)).values
    late = reach.run(trial(situation=replace(early, spin_up=130), quantities=(LEVEL, SPEED), at=at)).values
    assert (whole[0] > late[0] + (0.05, 0.3)).all() and (whole[0] < (102, 2)).all()
    np.testing.assert_allclose(late[0], whole[1:].max(axis=0), atol=0.004)


def test_a_peak_scales_every_inflow_and_source_and_a_duration_shortens_the_run(telemac, reach):
    with_wave(reach)
    reach.set({"ABSCISSAE OF SOURCES": 30.0, "ORDINATES OF SOURCES": 10.0, "WATER DISCHARGE OF SOURCES": 1.0})
    scaled = Situation(peak_flowrate=30, duration=100, spin_up=0)
    made = reach.run(trial(situation=scaled))
    assert max(balance.inflow for balance in balances(made.log)) == pytest.approx(30, rel=0.01)
    assert balances(made.log)[-1].sources == pytest.approx(1.2) and made.result.time() == 100
    assert made.outcome.details["flowrate"] == pytest.approx(30) == reach.solver().timeline(scaled).discharge
    assert "after 100 s" in made.outcome.notes[0]


def test_the_outflow_of_a_flood_follows_the_rating_curve(each_telemac, reach):
    slow = Situation(
        hydrographs={3: Hydrograph((0, 200, 1000), (10, 20, 20))}, outflow_curve=((8, 100.65), (28, 101.15))
    )
    at = points([180, 180], [8, 8], time=[0, 1000])
    assert reach.run(trial(situation=slow, quantities=(LEVEL,), at=at)).values[:, 0] == pytest.approx(
        [100.75, 101.0], abs=0.005
    )


@pytest.mark.parametrize("is_cold", [False, True])
def test_a_hydrograph_starts_at_its_own_time_0_whatever_the_clock_of_a_steady_model(telemac, reach, is_cold):
    if is_cold:
        reach.set({"PREVIOUS COMPUTATION FILE": None, "INITIAL CONDITIONS": "CONSTANT ELEVATION"})
        reach.set({"INITIAL ELEVATION": 100.9})
    usual = reach.run(trial(situation=replace(FLOOD, spin_up=None), at=RECORDS))
    reach.set({"INITIAL TIME SET TO ZERO": None, "INITIAL TIME": 5000.0})
    reach.rewrite("initial.slf", time=5000)
    assert reach.solver().timeline(Situation()).begin == 5000
    assert np.array_equal(reach.run(usual.trial).values, usual.values)


def test_a_steady_flow_splits_as_its_inflows_do_and_its_peak_is_its_state(telemac, reach):
    tributary, below = [(56, -8), (76, -8)], [(150, 40), (148, 9), (153, -30)]
    at = together(through(ACROSS, tributary, below), points(*GAUGES.T, statistic=MAXIMUM), points(*GAUGES.T))
    made = reach.run(trial(quantities=(DISCHARGE, LEVEL), at=at, tolerance={DISCHARGE: 0.005}))
    assert made.values[:3, 0] == pytest.approx([10, 2, 12], abs=0.05) and made.outcome.remaining[DISCHARGE] < 0.005
    np.testing.assert_allclose(made.values[3:6], made.values[6:], atol=1e-4)


def test_readings_with_a_time_keep_a_run_of_a_steady_model_whole(telemac, reach):
    reach.set({"NUMBER OF TIME STEPS": 80})
    made = reach.run(trial(at=RECORDS, quantities=(DEPTH,)))
    np.testing.assert_allclose(
        made.values[:, 0], at_times(reach.uncut({"GRAPHIC PRINTOUT PERIOD": 1}), DEPTH), atol=1e-5
    )
    with pytest.raises(StaleRunError):
        reach.solver().sample(made.folder, trial())


def test_with_long_steps_the_level_still_keeps_close_to_the_rating_curve(telemac, tmp_path, shared):
    rhine = Reach(tmp_path, shared / "cases/wesel")
    rise = Situation(hydrographs={1: Hydrograph((0, 9600), (1061, 1400))}, outflow_curve=((561, 10.92), (2061, 13.62)))
    made = rhine.run(trial({}, rise, (LEVEL,), points([6513.7], [382.1])))
    codes = np.loadtxt(rhine.model / "geo_wesel.cli", usecols=(0, 11)).astype(int)
    outlet = [node - 1 for code, node in codes if code == 5 and made.result.read(DEPTH)[node - 1] > 2]
    on_curve = 11.82 + 0.0018 * (-balances(made.log)[-1].fluxes[1] - 1061)
    assert on_curve > 11.95 and made.result.read(LEVEL)[outlet] == pytest.approx(on_curve, abs=0.035)


def test_a_gauge_above_a_moving_bed_has_the_level_of_its_frames(telemac, tmp_path, shared):
    yen = Reach(tmp_path, shared / "cases/yen", "flood.cas")
    x, y = np.loadtxt(yen.model / "bed_change.csv", delimiter=",", skiprows=1, usecols=(1, 2))[:3].T
    at = together(points(x, y, time=300), points(x, y, statistic=END), points(x, y, time=0))
    made = yen.run(trial({}, Situation(duration=300, spin_up=50), (LEVEL, DEPTH, BED_CHANGE), at))
    timed, last, first = np.split(made.values, 3)
    np.testing.assert_allclose(timed, last, atol=1e-6)
    assert np.abs(last[:, 2]).max() > 1e-3
    np.testing.assert_allclose((timed[:, 0] - timed[:, 1]) - (first[:, 0] - first[:, 1]), last[:, 2], atol=1e-5)


@pytest.mark.parametrize("keywords", [{}, VARIABLE], ids=["fixed", "variable"])
def test_a_flood_that_starts_at_another_discharge_starts_from_its_steady_flow(each_telemac, reach, keywords):
    reach.set(keywords)
    low = Situation(inflows={1: 2, 3: 4}, prescribed_elevation=100.6)
    steady = reach.run(trial(situation=low, quantities=(LEVEL,), at=points(*GAUGES[:2].T))).values[:, 0]
    falling = Situation(hydrographs={3: Hydrograph((0, 40, 100), (4, 4, 3))}, prescribed_elevation=100.6)
    at = together(*(points(*GAUGES[:2].T, **when) for when in ({"time": 0}, {"time": 30}, {"statistic": MAXIMUM})))
    wet = points(*GAUGES[:1].T, arrival_depth=0.1)
    made = reach.run(trial(situation=falling, quantities=(LEVEL, ARRIVAL), at=together(at, wet)))
    np.testing.assert_allclose(made.values[:-1, 0], np.tile(steady, 3), atol=0.01)
    assert made.outcome.details["flowrate"] == 6 and 0 <= made.values[-1, 1] <= 2
    assert made.result.time() == pytest.approx(100) and made.outcome.simulated_seconds > 300
    as_built = reach.run(trial(situation=replace(falling, spin_up=0), quantities=(LEVEL,), at=at))
    assert as_built.outcome.simulated_seconds == 100 and (as_built.values[-2:, 0] > steady + 0.1).all()


def test_a_model_that_starts_from_rest_fills_before_its_flood(telemac, reach):
    at_start = points(*GAUGES.T, time=0)
    steady = reach.run(trial(quantities=(LEVEL,), at=points(*GAUGES.T))).values
    reach.set({"PREVIOUS COMPUTATION FILE": None, "INITIAL CONDITIONS": "CONSTANT ELEVATION"})
    reach.set({"INITIAL ELEVATION": 100.9})
    cold = reach.run(trial(situation=replace(FLOOD, duration=20, spin_up=None), quantities=(LEVEL,), at=at_start))
    np.testing.assert_allclose(cold.values, steady, atol=0.005)
    assert cold.outcome.notes == ("The model ran for 800 s before the flood began, to settle at its first discharge.",)


def test_a_gauge_and_a_steady_mark_on_a_bank_have_the_level_of_the_water_beside_them(telemac, reach):
    bed = Selafin(reach.model / "geometry.slf").read(BOTTOM)
    x, y = reach.solver().model.nodes.T
    bank = np.argmin(np.hypot(x - 40, y - 20))
    reach.rewrite("geometry.slf", {BOTTOM: bed + 3 * (np.arange(len(bed)) == bank)}, without=[BOTTOM])
    depth = Selafin(reach.model / "initial.slf").read(DEPTH) * (np.arange(len(bed)) != bank)
    reach.rewrite("initial.slf", {DEPTH: depth}, without=[DEPTH, BOTTOM])
    gauges = points([x[bank]] * 2, [y[bank] - 0.8, 12], time=80)
    on_bank, in_stream = reach.run(trial(situation=FLOOD, quantities=(LEVEL,), at=gauges)).values[:, 0]
    assert reach.solver().bed(gauges.x, gauges.y)[0] > in_stream + 0.5
    assert on_bank == pytest.approx(in_stream, abs=0.05)
    marks = replace(points([x[bank]] * 2, [y[bank], 12]), is_mark=np.ones(2, bool))
    dry, wet = reach.run(trial(situation=Situation(duration=40), quantities=(LEVEL,), at=marks)).values[:, 0]
    assert dry == pytest.approx(wet, abs=0.1)


def test_a_flood_that_was_eased_into_is_judged_by_its_inflow_after_the_spin_up(reach):
    flood = Situation(hydrographs={3: Hydrograph((0, 160), (2, 2))}, spin_up=80)
    variant = reach.solver()._variant(trial({}, flood))
    other = variant.forcing.flows(0)[1]

    def eased_until(end):
        return [Balance(time, 1.0, (other, 0.0, np.interp(time, (0, end), (10, 2)))) for time in range(0, 161, 10)]

    assert read_back(variant, None, "", eased_until(40)) == []
    with pytest.raises(RunFailedError, match="boundary 3 delivered"):
        read_back(variant, None, "", eased_until(120))


def test_a_collected_flood_keeps_its_derivatives_and_no_frames_though_nobody_has_asked(telemac, reach):
    made = reach.run(trial(situation=FLOOD, at=RECORDS))
    assert [file.name for file in made.folder.glob("*.slf")] == ["result.slf"]
    assert reach.solver().derivatives(made.folder, made.trial).keys() == made.trial.parameters.keys()
