import numpy as np
import pytest

from axqua.flow.balance import Balance
from axqua.flow.steady_state import SteadyStateTest

FLUSH = 100.0
SHAPE = np.linspace(0.5, 1.5, 10)


def settle(departure, excess=lambda time: 0.0, built=200.0, shape=SHAPE):
    """The verdict on a made-up flow, and when it falls."""
    progress, found, time, seconds = SteadyStateTest({"h": 1e-3}, 1e-3, built, 0.0), [], 0.0, built / 4
    frames = 13
    while True:
        for moment in np.linspace(time, time + seconds, frames):
            progress.add(moment, {"h": departure(moment) * shape})
            found.append(Balance(moment, FLUSH, (1.0, excess(moment) - 1)))
        time, verdict = time + seconds, progress.judge(found)
        if verdict.ending:
            return verdict.ending, time
        seconds, frames = verdict.more_seconds, 37 if verdict.wavers else 13


@pytest.mark.parametrize("decay", [5, 20, 40, 60])
@pytest.mark.parametrize("built", [20, 200, 400])
def test_a_decay_ends_within_the_tolerance_and_not_much_later(decay, built):
    ending, time = settle(lambda t: 0.2 * np.exp(-t / decay), built=built)
    needed = decay * np.log(0.2 / 1e-3)
    assert ending == "settled" and 0.97 * needed < time < max(1.3 * needed + 40, 0.4 * built)


def test_calm_points_do_not_end_a_run_that_still_fills():
    ending, time = settle(lambda t: 0.0, lambda t: np.exp(-t / 40))
    assert ending == "settled" and time >= 40 * np.log(1000)


@pytest.mark.parametrize("period", range(60, 400, 40))
def test_a_slow_wave_is_not_taken_for_settled_at_its_turning_point(period):
    def wave(time):
        return 0.1 * np.exp(-time / 60) * np.cos(2 * np.pi * time / period)

    ending, time = settle(wave, lambda t: FLUSH * (wave(t + 0.5) - wave(t - 0.5)))
    assert ending == "settled" and np.abs(wave(time + np.arange(period))).max() < 2e-3


def test_a_flow_that_only_wavers_ends_long_before_the_limit():
    ending, time = settle(lambda t: 0.1 * np.exp(-t / 20) + 0.01 * np.sin(t / 1.7), lambda t: 0.02 * np.sin(t / 1.7))
    assert ending == "restless" and time < 4 * FLUSH


def test_a_few_flickering_nodes_of_a_mesh_do_not_hold_up_a_run_but_a_filling_pond_does():
    rng, few = np.random.default_rng(0), np.arange(1000) < 5

    def river(time):
        return np.full(1000, 0.2 * np.exp(-time / 20))

    calm = settle(river, shape=1)
    ending, time = settle(lambda t: river(t) + few * rng.normal(0, 0.5, 1000), shape=1)
    assert ending == "settled" and time < 1.1 * calm[1]
    assert settle(lambda t: river(t) + few * 0.01 * t, shape=1)[0] == "limit"


def test_a_drift_runs_to_the_limit():
    assert settle(lambda t: 1e-3 * t) == ("limit", pytest.approx(8 * FLUSH))


def test_a_wavering_flow_in_a_long_river_ends_within_the_built_run_once_its_mean_has_settled():
    ending, time = settle(lambda t: 0.01 * np.exp(-t / 2) + 0.004 * np.sin(t / 0.17), built=20)
    assert ending == "restless" and time <= 20


def test_wavering_does_not_hide_a_drift():
    ending, time = settle(lambda t: 0.2 * np.exp(-t / 40) + 0.004 * np.sin(t / 1.7))
    assert ending == "restless" and 0.2 * np.exp(-time / 40) < 0.004


@pytest.mark.parametrize("period", [7.0, 13.0, 29.0])
def test_large_swings_end_with_a_segment_of_a_few_periods(period):
    ends = []

    def swinging(time):
        ends.append(time)
        return 0.05 * np.sin(2 * np.pi * time / period + np.arange(10))

    assert settle(swinging)[0] == "restless"
    # From two periods on, Hann's window leaves under 3 % of a swing.
    assert 2 * period < ends[-1] - ends[-37] < 8 * period and ends[-1] < 2 * FLUSH


def test_swings_that_still_grow_are_not_averaged():
    ending, time = settle(lambda t: 0.05 * min(t / 200, 1) ** 2 * np.sin(t / 3 + np.arange(10)))
    assert ending == "restless" and time > 200
