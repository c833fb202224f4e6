"""The frames that TELEMAC writes during a flood, and the few that a run keeps until it has its derivatives."""

import math
from pathlib import Path

import numpy as np

from axqua.core.quantities import DEPTH, TKE, U, V
from axqua.flow.fields import BOTTOM, DISSIPATION
from axqua.flow.key_frames import key_frames
from axqua.flow.selafin import Selafin, write_selafin
from axqua.solvers.telemac.clock import Clock

KEY_FRAMES = "key-frames.slf"
_FRAMES = (40, 200)  # that are written, at least and at most
_VALUES = 5_000_000  # frames by nodes; TELEMAC's own file then takes some 500 MB during the run


def key_period(clock: Clock, seconds: float) -> int:
    """The steps between the frames of a flood of this length. A variable step may give many more than it promises."""
    frames = _FRAMES[0] if clock.is_variable else np.clip(_VALUES // clock.nodes, *_FRAMES)
    return math.ceil(clock.steps(seconds) / frames)


def whole_periods(clock: Clock, lead_in: float, seconds: float) -> float:
    """The `lead_in`, lengthened so that the flood of `seconds` after it ends with a frame."""
    missing = -clock.steps(lead_in + seconds) % key_period(clock, seconds)
    return lead_in if clock.is_variable else lead_in + missing * clock.step


def keep_key_frames(result: Selafin, folder: Path) -> bool:
    """Returns whether there are any. The linearised equations know no moving bed."""
    if not np.array_equal(result.read(BOTTOM, 0), result.read(BOTTOM)) or not (chosen := key_frames(result)):
        return False
    names = [name for name in (DEPTH, U, V, TKE, DISSIPATION) if name in result.names]
    frames = [(result.time(k), {name: result.read(name, k).astype(np.float32) for name in names}) for k in chosen]
    write_selafin(folder / KEY_FRAMES, result.grid(), frames, ">f4")
    return True
