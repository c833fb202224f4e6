import pytest

from tests.solvers.telemac.reach import Reach


@pytest.fixture
def reach(tmp_path):
    return Reach(tmp_path / "Fluß & Mühle")
