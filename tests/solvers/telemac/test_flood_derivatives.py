"""The derivatives of a flood against the differences of real TELEMAC runs on the example's model."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from axqua.core.quantities import ARRIVAL, DEPTH, DISCHARGE, LEVEL, SPEED
from axqua.core.situations import Hydrograph, Situation
from axqua.core.targets import MAXIMUM, MEAN
from axqua.solvers.telemac.flood_frames import KEY_FRAMES
from tests.flow.made_up import points, through, together
from tests.installations import activated
from tests.solvers.telemac.reach import ROUGH, Reach, trial
from tests.solvers.telemac.test_derivatives import CALM, slopes_of

FLOOD = Situation(hydrographs={3: Hydrograph((0, 200, 500), (10, 22, 12))})
TIMES = np.arange(0, 401, 25.0)
ASKED = {
    "record": (points([30] * len(TIMES), [9] * len(TIMES), time=TIMES), LEVEL),
    "speeds": (points([30] * len(TIMES), [9] * len(TIMES), time=TIMES), SPEED),
    "means": (points([60] * 2, [9] * 2, time=[0, 250], interval=250, statistic=MEAN), LEVEL),
    "marks": (points([20, 60, 115], [9, 4, 19.9], statistic=MAXIMUM), LEVEL),
    "arrival": (points([30], [9], arrival_depth=0.9), ARRIVAL),
    "ends": (points([20, 60], [9, 4]), DEPTH),
}
SECTION = through(*[[(150, 25), (150, -5)]] * 3, time=[0, 200, 400])
STEPS = {"zone2": 0.02, "discharge_factor": 0.03}


@pytest.fixture(scope="module")
def flood(tmp_path_factory):
    """The model, a run, and by parameter one with another value."""
    reach = Reach(tmp_path_factory.mktemp("flood"))
    reach.set(CALM | {"NUMBER OF TIME STEPS": 200})
    values, at = ROUGH | {"discharge_factor": 1.0}, together(SECTION, *(at for at, _ in ASKED.values()))
    wanted = trial(values, FLOOD, (LEVEL, DEPTH, SPEED, DISCHARGE, ARRIVAL), at)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in activated("telemac").items():
            patch.setenv(name, value)
        moved = {
            name: reach.run(replace(wanted, parameters=values | {name: values[name] + step}, needs_derivatives=False))
            for name, step in STEPS.items()
        }
        return reach, reach.run(wanted), moved


def miss(flood, name, at, quantity):
    reach, made, moved = flood
    asked = {"points": at, "quantities": (quantity,)}
    after, before = (reach.solver().sample(run.folder, replace(run.trial, **asked)) for run in (moved[name], made))
    true = (after.values - before.values) / STEPS[name]
    return np.abs(slopes_of(reach, made, **asked)[name] - true).sum() / np.abs(true).sum()


@pytest.mark.parametrize("name", STEPS)
@pytest.mark.parametrize("kind", ASKED)
def test_the_slopes_of_each_kind_of_reading_are_those_of_real_runs(flood, kind, name):
    assert miss(flood, name, *ASKED[kind]) < 0.15


def test_the_first_reading_has_the_slope_of_the_steady_flow_that_the_flood_starts_from(flood):
    assert miss(flood, "zone2", ASKED["record"][0][:1], LEVEL) < 0.1


def test_the_discharge_through_a_line_follows_the_flood(flood):
    assert miss(flood, "discharge_factor", SECTION, DISCHARGE) < 0.05


@pytest.mark.parametrize("statistic", [MAXIMUM, ""])
def test_all_nodes_have_slopes(flood, statistic):
    assert miss(flood, "zone2", points(*flood[0].solver().model.nodes.T, statistic=statistic), DEPTH) < 0.15


def test_the_slopes_replace_the_frames_and_survive_a_move(flood, tmp_path):
    reach, made, _ = flood
    first = slopes_of(reach, made)
    assert not (made.folder / KEY_FRAMES).exists()
    shutil.copytree(made.folder, tmp_path / "moved", ignore=shutil.ignore_patterns("derivatives-*"))
    again = slopes_of(reach, replace(made, folder=tmp_path / "moved"))
    assert first and all(np.array_equal(first[name], again[name]) for name in first)
    for file in (tmp_path / "moved").glob("derivatives*"):
        file.write_bytes(file.read_bytes()[:200])
    assert slopes_of(reach, replace(made, folder=tmp_path / "moved")) == {}


def test_a_run_without_frames_has_no_slopes(flood):
    reach, _, moved = flood
    assert not (moved["zone2"].folder / KEY_FRAMES).exists() and slopes_of(reach, moved["zone2"]) == {}


def test_a_flood_of_a_prime_number_of_steps_has_slopes(telemac, tmp_path):
    reach = Reach(tmp_path)
    reach.set(CALM | {"TIME STEP": 1.0})
    prime = replace(FLOOD, spin_up=0, duration=499)
    assert "zone2" in slopes_of(reach, reach.run(trial(ROUGH, prime, (LEVEL,), ASKED["marks"][0])))


def test_the_slopes_hold_in_a_channel_that_is_one_slender_triangle_wide(telemac, tmp_path, shared):
    culm = Reach(tmp_path, shared / "cases/culm", "flood.cas")
    culm.set({"NUMBER OF TIME STEPS": 4000})
    rng = np.random.default_rng(0)
    values, steps = rng.uniform(15, 40, 30), rng.choice([-1.0, 1.0], 30)
    names, nodes = [f"zone{number}" for number in range(1, 31)], points(*culm.solver().model.nodes.T)
    middle, above, below = (
        culm.run(trial(dict(zip(names, values + sign * steps, strict=True)), Situation(spin_up=0), (DEPTH,), nodes))
        for sign in (0, 1, -1)
    )
    depth, *ends = (culm.solver().sample(run.folder, run.trial).values[:, 0] for run in (middle, above, below))
    slopes = slopes_of(culm, middle)
    expected = sum(slopes[name][:, 0] * step for name, step in zip(names, steps, strict=True))
    true, jump = (ends[0] - ends[1]) / 2, (ends[0] + ends[1]) / 2 - depth
    is_clear = (depth > 0.3) & (np.abs(true) > 10 * np.abs(jump))  # some spots of TELEMAC jump between two states
    assert is_clear.sum() > 100
    # Over the seeds, the miss is 0.11 with a standard deviation of 0.02. An even smoothing gives 0.19 to 0.37.
    assert np.median(np.abs(expected[is_clear] / true[is_clear] - 1)) < 0.17
