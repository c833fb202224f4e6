"""What a reviewer is told of a model. No run and no result depends on it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from axqua.core.launch import LOG
from axqua.core.quantities import DISCHARGE, LEVEL
from axqua.core.situations import Situation

_BANNER_BYTES = 20_000  # within which a solver has said its version


@dataclass(frozen=True, eq=False)
class Boundary:
    """What one open boundary is given in one situation."""

    name: str  # such as "inflow 1"
    quantity: str  # DISCHARGE or LEVEL
    values: np.ndarray | str  # one value, one for each of the `times`, or words such as "a rating curve"
    times: np.ndarray = field(default_factory=lambda: np.zeros(1))  # s on the model's clock


class Facts:
    """An adapter gives its settings, or a subclass that reads them when a job ends."""

    def __init__(self, settings: Mapping[str, str] | None = None, version_pattern: str = "") -> None:
        """The first group of `version_pattern` finds the solver's version in a run's log."""
        self._settings = settings or {}
        self._version_pattern = version_pattern

    def settings(self) -> Mapping[str, str]:
        """Of the built model, in words, such as {"time step": "2 s"}."""
        return self._settings

    def boundaries(self, situation: Situation, inflows: Mapping[int, float]) -> list[Boundary]:
        """As the situation states them, before any calibrated factor. `inflows` are those of the built model."""
        if situation.hydrographs and situation.peak_flowrate:
            situation = situation.scaled(situation.peak_flowrate / situation.summed_peak)
        found = [
            Boundary(f"inflow {number}", DISCHARGE, np.array(curve.flows), np.array(curve.times))
            for number, curve in (situation.hydrographs or {}).items()
        ]
        steady = {f"inflow {number}": flow for number, flow in (situation.inflows or inflows).items()}
        if situation.prescribed_flowrate and not situation.inflows:
            steady = {"inflow": situation.prescribed_flowrate}
        if situation.inflows or not (found or situation.peak_flowrate):
            found += [Boundary(name, DISCHARGE, np.array([flow])) for name, flow in steady.items()]
        if series := situation.outflow_levels:
            found.append(Boundary("outflow", LEVEL, np.array(series.levels), np.array(series.times)))
        elif situation.prescribed_elevation is not None:
            found.append(Boundary("outflow", LEVEL, np.array([situation.prescribed_elevation])))
        elif situation.outflow_curve:
            found.append(Boundary("outflow", LEVEL, "a rating curve"))
        return found

    def version(self, folder: Path) -> str | None:
        """Of the solver that made the run in `folder`."""
        if not (self._version_pattern and (folder / LOG).is_file()):
            return None
        with (folder / LOG).open(encoding="utf-8", errors="replace") as log:
            found = re.search(self._version_pattern, log.read(_BANNER_BYTES))
        return found[1] if found else None

    def volume_error(self, folder: Path) -> float | None:
        """The share of the water that this run lost or gained, by the solver's own balance."""
        return None
