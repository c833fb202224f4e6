"""Whether a program's steady run has settled, and at its boundary values. Only its fields can tell."""

from collections.abc import Iterator

import numpy as np

from axqua.core.quantities import ARRIVAL, BED_CHANGE, DEPTH, QUANTITIES
from axqua.flow.fields import BOTTOM
from axqua.flow.frames import Frames
from axqua.flow.openings import open_stretches
from axqua.flow.sampling import sample_frame
from axqua.flow.sites import Sites
from axqua.flow.steady_state import SteadyStateTest
from axqua.solvers.solver import Outcome, Trial

_FEWEST_FRAMES = 5  # with fewer, the blocks that the test compares reach back to the start
_MOST_FRAMES = 41  # the test resamples a run in 40 steps
_MOST_WATCHED = 2000  # points, which tell as much as all nodes
# Values on faces show the outline's flow and level only roughly.
_OTHER_FLOW = 0.1  # of the discharge
_OTHER_LEVEL = 0.1  # m


def settling(frames: Frames, sites: Sites, trial: Trial, wet_depth: float) -> Outcome:
    """What is still to come goes into a note, and not into `remaining`: such a run cannot be continued."""
    times, inside = frames.times(), np.flatnonzero(sites.stencil.inside)
    tolerance = {name: size for name, size in trial.tolerance.items() if name not in (ARRIVAL, BED_CHANGE)}
    if not (inside.size and tolerance):
        return Outcome()
    if len(times) < _FEWEST_FRAMES:
        return Outcome(notes=(f"With under {_FEWEST_FRAMES} frames, it is unknown whether the flow has settled.",))
    watch = sites.watch(inside[:: 1 + len(inside) // _MOST_WATCHED])
    test = SteadyStateTest(tolerance, flux_tolerance=0, built_seconds=times[-1] - times[0], start=times[0])
    for frame in np.unique(np.linspace(0, len(times) - 1, _MOST_FRAMES).round().astype(int)).tolist():
        test.add(times[frame], sample_frame(frames, frame, watch, list(tolerance), wet_depth))
    verdict = test.judge([])
    if verdict.ending == "settled":
        return Outcome(steady=True, notes=tuple(_departures(frames, trial)))
    if verdict.wavers:
        return Outcome(steady=False, notes=("The flow wavers, and has not settled. Its last state is used.",))
    worst = max(tolerance, key=lambda name: verdict.remaining[name] / tolerance[name])
    quantity = QUANTITIES[worst]
    to_come = f"the {quantity.label} may still change by {verdict.remaining[worst]:.1g} {quantity.unit}"
    return Outcome(steady=False, notes=(f"The flow has not settled: {to_come}. Let your program run longer.",))


def _departures(frames: Frames, trial: Trial) -> Iterator[str]:
    """From the situation's values. They fail no run, since water may also enter and leave inside the mesh."""
    outflows = [one for one in open_stretches(frames) if one.outflow > 0]
    if not outflows:
        return
    situation = trial.situation.scaled(trial.discharge_factor)
    found = sum(one.outflow for one in outflows)
    if (asked := situation.discharge) and abs(found - asked) > _OTHER_FLOW * asked:
        yield f"{found:.3g} m3/s leave the mesh where {asked:.3g} were asked. Does your program use the request's flow?"
    nodes = max(outflows, key=lambda one: one.outflow).nodes
    depths = frames.read(DEPTH)[nodes]
    level = (frames.read(BOTTOM)[nodes] + depths)[depths.argmax()]
    if (held := situation.prescribed_elevation) is not None and abs(level - held) > _OTHER_LEVEL:
        yield f"The outflow is at {level:.2f} m where {held:.2f} m were asked. Does your program use that level?"
