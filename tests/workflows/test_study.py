import pytest

from axqua.case.loading import load_case
from axqua.errors import InputError
from axqua.workflows.study import open_study
from tests.examples import changed, example


def test_a_stated_discharge_must_be_that_of_the_model(tmp_path):
    case = example(tmp_path, "telemac", boundaries={"prescribed_flowrate": 12})
    assert open_study(load_case(case)).calibration[0].situation.discharge is None
    with pytest.raises(InputError, match="is 15 m3/s, but the model runs with 12 m3/s"):
        open_study(load_case(changed(case, boundaries={"prescribed_flowrate": 15})))


def test_a_parameter_of_the_other_solver_is_named_as_such(tmp_path):
    case = example(tmp_path, "telemac", calibration={"parameters": [{"name": "Cmu", "min": 0.06, "max": 0.12}]})
    with pytest.raises(InputError, match=r"Cmu is a parameter of OpenFOAM.*solver: openfoam"):
        open_study(load_case(case))
