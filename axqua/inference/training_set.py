"""The runs that the emulator learns from."""

from collections.abc import Sequence

import numpy as np

from axqua.core.parameters import ParameterSpace
from axqua.inference.batch import TrainingRun

# Stored runs may stem from wider limits. One that lies more than so many ranges from the middle of today's limits
# says nothing about the posterior, and would set the kernel's scales.
_REMOTE = 4
SAME = 1e-9  # in the cube: more than the rounding of a conversion to the user's units and back
_UNIFORM_SD = 1 / np.sqrt(12)


class TrainingSet:
    """N runs of d parameters, with their outputs at the n fitted targets."""

    def __init__(self, space: ParameterSpace, fitted: np.ndarray) -> None:
        """`fitted` says which of a run's outputs are kept."""
        self.space = space
        self.parameters = np.empty((0, len(space)))
        self.outputs = np.empty((0, np.count_nonzero(fitted)))  # a failed run is a row of NaN
        self.has_derivative = np.zeros(len(space), bool)  # for each parameter, whether a run has one other than 0
        self.is_covered = np.zeros(len(space), bool)  # and whether a run has any, even of 0
        self._fitted = fitted
        self._derivatives: list[np.ndarray | None] = []

    def __len__(self) -> int:
        return len(self.parameters)

    def add(self, run: TrainingRun) -> None:
        """A run that lacks a fitted output counts as failed."""
        outputs = run.outputs[self._fitted]
        has_worked = np.isfinite(outputs).all()
        self.parameters = np.vstack([self.parameters, run.parameters])
        self.outputs = np.vstack([self.outputs, outputs if has_worked else np.full(len(outputs), np.nan)])
        derivatives = None
        if has_worked and run.derivatives is not None:
            derivatives = run.derivatives[self._fitted]
            self.has_derivative |= np.nan_to_num(derivatives).any(axis=0)
            self.is_covered |= np.isfinite(derivatives).any(axis=0)
        self._derivatives.append(derivatives)

    @property
    def unit(self) -> np.ndarray:
        """The parameters as points of the unit cube."""
        return self.space.to_unit(self.parameters)

    @property
    def ok(self) -> np.ndarray:
        """Which runs have worked."""
        return np.asarray(np.isfinite(self.outputs[:, 0]))

    @property
    def near(self) -> np.ndarray:
        """Which runs are close enough to the limits to be learned from. One that has worked always is."""
        remoteness = np.abs(self.unit - 0.5).max(axis=1)
        return remoteness <= max(_REMOTE, remoteness[self.ok].min())

    def at(self, point: np.ndarray) -> np.ndarray:
        """Which runs were made at this point of the cube."""
        return is_same(self.unit, point)

    def derivatives(self, rows: Sequence[int]) -> np.ndarray:
        """Those of these runs, (rows, n, d), per unit of the cube. They are NaN where there are none."""
        found = np.full((len(rows), self.outputs.shape[1], len(self.space)), np.nan)
        for place, row in enumerate(rows):
            if (given := self._derivatives[row]) is not None:
                found[place] = given * self.space.per_unit(self.parameters[row])
        return found

    def directions(self) -> np.ndarray:
        """D (k, n), such that D'D is about the covariance of the outputs that the parameters can bring about."""
        outputs = self.outputs[self.ok & self.near]
        spread = (outputs - outputs.mean(axis=0)) / np.sqrt(len(outputs))
        with_derivatives = [row for row, given in enumerate(self._derivatives) if given is not None]
        if not with_derivatives:
            return spread
        latest = np.nan_to_num(self.derivatives(with_derivatives[-1:])[0])
        return np.vstack([spread, _UNIFORM_SD * latest.T])


def is_same(points: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Which of these points of the cube (m, d) equal `point` but for rounding."""
    return np.asarray((np.abs(points - point) < SAME).all(axis=1))
