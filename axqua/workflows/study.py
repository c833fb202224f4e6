"""A case with all its inputs read and checked: what every job starts from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from axqua.case.schema import Case, Parameter
from axqua.situations import Points, Situation
from axqua.solvers.protocol import Solver


@dataclass(frozen=True, eq=False)
class Survey:
    """A situation with its measurements.

    `targets` has a row per point and quantity, with the columns of `targets.csv` and these:
    `point` (index into `points`), `own_error` and `relative_error` (the two parts of `error`),
    and `inside` (false where `Solver.locate` gave a reason, which is then the `note`).
    `used` is `inside`, and in a calibration also that the quantity is fitted.
    """

    situation: Situation
    points: Points  # all of them, those outside the model too
    targets: pd.DataFrame
    quantities: tuple[str, ...]  # to be sampled

    def modelled(self, values: np.ndarray) -> np.ndarray:
        """The entry of a run's `values` (points, quantities) for each row of `targets`."""
        return values[self.targets["point"].to_numpy(), pd.Index(self.quantities).get_indexer(self.targets["quantity"])]


@dataclass(frozen=True, eq=False)
class Study:
    case: Case
    solver: Solver
    parameters: tuple[Parameter, ...]  # of the case file, the roughness table and the workbook, with their units
    calibration: tuple[Survey, ...]  # the base situation, if it has measurements, and `calibration.discharges`
    validation: tuple[Survey, ...]
    prediction: tuple[Survey, ...]  # without targets
    warnings: tuple[str, ...]
