import numpy as np
import pytest

from axqua.core.quantities import DEPTH
from axqua.flow.selafin import Grid, Selafin, write_selafin
from axqua.solvers.telemac.results import keep_last_frame


@pytest.mark.parametrize("periods", [2.3, 2.5, 3.4, 6.5])
def test_the_mean_of_a_wavering_flow_holds_hardly_any_of_a_period_that_is_cut_off(tmp_path, periods):
    grid = Grid(np.array([[0, 1, 2]]), np.arange(1, 4), np.array([0.0, 1, 0]), np.array([0.0, 0, 1]))
    frames = [(t, {DEPTH: 2 + np.sin(2 * np.pi * periods * t + np.arange(3))}) for t in np.linspace(0, 1, 37)]
    write_selafin(tmp_path / "segment.slf", grid, frames)
    keep_last_frame(Selafin(tmp_path / "segment.slf"), tmp_path / "mean.slf", wavers=True)
    assert Selafin(tmp_path / "mean.slf").read(DEPTH) == pytest.approx([2] * 3, abs=0.03)  # a plain mean leaves 0.13
