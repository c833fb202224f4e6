"""The laws of vegetation against TELEMAC's own routines, compiled from the installed sources."""

import ctypes
import subprocess

import numpy as np
import pytest

from axqua.flow.fields import GRAVITY
from axqua.flow.tangent_linear.resistance import KARMAN, Resistance
from axqua.solvers.telemac.installation import find_installation

CHEZY = 30.0
BED = 2 * GRAVITY / CHEZY**2


@pytest.fixture
def routine(telemac, tmp_path):
    installation = find_installation(None)
    names = ("friction_lindner", "friction_vanvelzen", "dragcoeff", "cubeequation")
    sources = [next(installation.root.glob(f"sources/**/{name}.f")) for name in names]
    modules = installation.executable.parents[1] / "obj/telemac2d"
    subprocess.run(["mpif90", "-shared", "-fPIC", "-I", modules, *sources, "-o", tmp_path / "laws.so"], check=True)
    library = ctypes.CDLL(str(tmp_path / "laws.so"))

    def call(name, *numbers):
        arguments = [ctypes.c_double(number) for number in (*numbers, 0)]
        library[f"friction_{name}_"](*map(ctypes.byref, arguments))
        return arguments[-1].value

    return call


def added(law, numbers, depth, speed):
    resistance = Resistance(np.arange(1), "Chezy", np.array([CHEZY]), 0, law, numbers)
    return resistance.cf(np.array([depth]), np.array([speed]))[0] - BED


def test_van_velzens_law_is_telemacs(routine):
    random = np.random.default_rng(0)
    limits = np.log([[0.05, 0.5, 0.01, 0.1], [8, 2, 3, 3]])
    for depth, drag, density, height in np.exp(random.uniform(*limits, (300, 4))):
        depth += 0.01 * (depth > height)  # just above the canopy, TELEMAC's formula loses its digits
        expected = routine("vanvelzen", depth, drag, density, height, KARMAN)
        assert added("van Velzen", (drag, density, height), depth, 1) == pytest.approx(expected, rel=1e-6)


def test_lindners_law_is_telemacs_wherever_its_iteration_ends(routine):
    random = np.random.default_rng(0)
    limits = np.log([[0.1, 0.01, 0.005, 4], [5, 0.6, 0.5, 100]])
    ratios = []
    for depth, froude, diameter, apart in np.exp(random.uniform(*limits, (300, 4))):
        speed, spacing = froude * np.sqrt(GRAVITY * depth), apart * diameter
        if (expected := routine("lindner", speed, depth, BED, 1e-6, GRAVITY, diameter, spacing)) > 0:
            ratios.append(added("Lindner", (diameter, spacing), depth, speed) / expected)
    assert len(ratios) > 280 and ratios == pytest.approx(np.ones(len(ratios)), abs=0.01)
