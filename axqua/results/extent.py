"""The modelled greatest extent of a flood against the observed one."""

from dataclasses import dataclass

import numpy as np
import shapely

from axqua.core.quantities import DEPTH, LEVEL
from axqua.results.grid import Grid
from axqua.results.result import Number, Record
from axqua.results.sampling import water_on_grid
from axqua.runs.run import Run
from axqua.solvers.solver import Solver
from axqua.study.study import Survey

_CELLS = 100_000  # the areas are then good to a few tenths of a per cent


class ExtentFit(Record):
    """Areas are in m2, within the model."""

    critical_success_index: Number  # both / (both + only_modelled + only_observed)
    both: float
    only_modelled: float
    only_observed: float


@dataclass(frozen=True, eq=False)
class ExtentMap:
    grid: Grid
    modelled: np.ndarray  # whether each cell floods
    observed: np.ndarray

    @property
    def fit(self) -> ExtentFit:
        kinds = self.modelled & self.observed, self.modelled & ~self.observed, ~self.modelled & self.observed
        both, only_modelled, only_observed = (np.count_nonzero(cells) * self.grid.step**2 for cells in kinds)
        index = both / (both + only_modelled + only_observed or np.nan)
        return ExtentFit(
            critical_success_index=index, both=both, only_modelled=only_modelled, only_observed=only_observed
        )


def compare_extent(solver: Solver, survey: Survey, run: Run) -> ExtentMap | None:
    """Both extents on one grid. None where none was observed, or the run cannot answer between its points."""
    if not (len(survey.extents) and (found := water_on_grid(solver, run, _CELLS, (LEVEL, DEPTH), at_peak=True))):
        return None
    grid, water = found
    inside = np.isfinite(water.values[:, 0])
    flooded = shapely.union_all(shapely.make_valid(list(survey.extents)))
    shapely.prepare(flooded)
    return ExtentMap(grid, inside & ~water.dry, inside & shapely.contains_xy(flooded, grid.centres))
