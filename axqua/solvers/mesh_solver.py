"""The base of every adapter whose result is a flow on a mesh."""

from abc import abstractmethod
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from axqua.core.targets import OUTSIDE, Points
from axqua.flow.frames import Frames
from axqua.flow.history import NotKeptError
from axqua.flow.mesh import Mesh
from axqua.flow.sampling import sample
from axqua.flow.sites import Sites
from axqua.solvers.output import Output
from axqua.solvers.solver import Solver, StaleRunError, Trial


class MeshSolver(Solver):
    """Such an adapter returns the `Frames` of a run. Points are located and sampled in the same way for all."""

    def __init__(self, mesh: Mesh, wet_depth: float, bed: np.ndarray | None = None) -> None:
        """`bed` is that of the built model at the nodes, where it is known before a run."""
        self._mesh = mesh
        self._bed = bed
        self._wet_depth = wet_depth
        self._located: WeakKeyDictionary[Points, Sites] = WeakKeyDictionary()

    @abstractmethod
    def frames(self, folder: Path, trial: Trial) -> Frames:
        """The result of the collected run in `folder`; or raise `StaleRunError`."""

    def sites(self, points: Points) -> Sites:
        if points not in self._located:
            self._located[points] = Sites(self._mesh, points)
        return self._located[points]

    def bed(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        if self._bed is None:
            return super().bed(x, y)
        return self._mesh.stencil(np.asarray(x, float), np.asarray(y, float))(self._bed)

    def locate(self, points: Points) -> np.ndarray:
        return np.array([OUTSIDE, ""], object)[self.sites(points).stencil.inside.astype(int)]

    def sample(self, folder: Path, trial: Trial) -> Output:
        try:
            table, dry = sample(self.frames(folder, trial), self.sites(trial.points), trial.quantities, self._wet_depth)
        except NotKeptError as error:
            raise StaleRunError(str(error)) from None
        return Output.of(table, trial.quantities, dry)
