"""The adapter for a case."""

from importlib import import_module

from axqua.case.schema import Case
from axqua.solvers.protocol import Solver

# Imported on demand, since each brings libraries of its own.
_ADAPTERS = {
    "command": ("axqua.solvers.command.adapter", "Command"),
    "mock": ("axqua.solvers.mock.adapter", "Mock"),
    "openfoam": ("axqua.solvers.openfoam.adapter", "OpenFoam"),
    "telemac": ("axqua.solvers.telemac.adapter", "Telemac"),
}


def open_solver(case: Case) -> Solver:
    module, name = _ADAPTERS[case.solver]
    return getattr(import_module(module), name)(case)
