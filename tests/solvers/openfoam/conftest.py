import pytest

from tests.solvers.openfoam import channel


@pytest.fixture
def model(openfoam, tmp_path):
    """The synthetic channel with its mesh, in a folder whose path has a space and an umlaut."""
    return channel.build(tmp_path / "Inn bei Mühldorf" / "rigid lid")
