from dataclasses import replace

import numpy as np
import pytest

from axqua.results.calibrated import Calibrated
from axqua.results.verification import verification
from benchmarks.linear_river import finished
from tests.results.test_assessment import assessed


def test_only_points_that_both_cases_have_are_compared(tmp_path):
    case = finished(tmp_path, 1, 10)
    calibrated = Calibrated(assessed(case).result, case.calibration.draws, [])
    (lid,) = case.runs[-1]
    vof = replace(lid, result=replace(lid.output, values=lid.output.values + 0.01))
    lid.output.values[3] = np.nan
    result, _ = verification(case.study, case.study, calibrated, [lid], [vof])
    found = result.summary["WATER DEPTH"]
    assert (found.n, found.rigid_lid.n, found.vof.n, found.rms_difference) == (9, 9, 9, pytest.approx(0.01))
