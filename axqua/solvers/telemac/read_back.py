"""Reading back from a finished run that it used the values that it was given."""

from collections.abc import Iterator

import numpy as np

from axqua.core.quantities import DEPTH
from axqua.flow.balance import Balance, last_tenth
from axqua.flow.fields import BOTTOM, FRICTION
from axqua.flow.frames import Frames
from axqua.solvers.solver import RunFailedError
from axqua.solvers.telemac.forcing import LEVELS
from axqua.solvers.telemac.listing import echoed, vegetation_read
from axqua.solvers.telemac.planned import KEPT
from axqua.solvers.telemac.variant import Variant

_NOTED_FLOW, _WRONG_FLOW, _WRONG_WEAK_FLOW = 0.01, 0.02, 0.1  # shares of the discharge
_WRONG_LEVEL = 0.02  # m
_PRINTED_VEGETATION = 1e-4


def read_back(variant: Variant, result: Frames, listing: str, balances: list[Balance]) -> list[str]:
    """Raises `RunFailedError`, or returns notes on smaller departures."""
    _keywords(variant, listing)
    _vegetation(variant, listing)
    notes = list(_friction(variant, result))
    trial, situation = variant.trial, variant.trial.situation
    # Where user Fortran sets the boundaries, the steering file's values only count if a trial states them.
    is_stated = situation.discharge or situation.hydrographs or situation.peak_flowrate or trial.discharge_factor != 1
    is_stated = is_stated or situation.states_a_level
    if not trial.smoke and (is_stated or not variant.model.fortran.boundary_code):
        notes += _inflows(variant, balances)
        _level(variant, result)
    return notes


def _keywords(variant: Variant, listing: str) -> None:
    read = echoed(listing)
    for slot, value in variant.values.keywords.items():
        keyword = variant.model.steerings[slot.module].spelled(slot.keyword)
        if not _equals(read.get(keyword, []), value).any():
            raise RunFailedError(f"TELEMAC read {keyword} as {read.get(keyword, 'nothing')}, not as {value:g}")


def _vegetation(variant: Variant, listing: str) -> None:
    """TELEMAC prints the table with four decimals, and stars for a value that does not fit."""
    for zone, values in variant.values.vegetation.items():
        printed = vegetation_read(listing, zone)
        for number, value in values.items():
            if number > len(printed) or abs(printed[number - 1] - value) > _PRINTED_VEGETATION:
                raise RunFailedError(f"zone{zone} vegetation {number} = {value:g} did not reach the solver")


def _friction(variant: Variant, result: Frames) -> Iterator[str]:
    values, ids = variant.values, variant.model.friction.ids
    if not values.set_friction:
        return
    used = result.read(FRICTION)
    has_fortran = bool(variant.model.fortran.sources)
    for zone, value in values.zones.items():
        if ids is not None:
            yield from _compared(f"zone{zone}", value, used[ids == zone], has_fortran)
        elif not _equals(used, value).any():  # user Fortran assigns the zones, so nothing tells where it lies
            raise RunFailedError(f"zone{zone} = {value:g} did not reach the solver: no node of the result holds it")
    if values.coefficient is not None:
        rest = used if ids is None else used[~np.isin(ids, [*values.zones, KEPT])]
        yield from _compared("FRICTION COEFFICIENT", values.coefficient, rest, has_fortran)


def _compared(name: str, value: float, found: np.ndarray, has_fortran: bool) -> Iterator[str]:
    """User Fortran may change the friction at up to half of the nodes."""
    other = found[~_equals(found, value)]
    if other.size > (found.size // 2 if has_fortran else 0):
        raise RunFailedError(
            f"{name} = {value:g} did not reach the solver: the result holds {other[0]:g} at {other.size} nodes"
        )
    if other.size:
        yield f"The user Fortran replaces {name} at {other.size} of its {found.size} nodes."


def _equals(found: np.ndarray | list[float], value: float) -> np.ndarray:
    return np.isclose(found, value, rtol=1e-6, atol=0)


def _is_weak(variant: Variant) -> bool:
    """Finite volumes and Thompson's boundaries only approach what is prescribed."""
    steering = variant.model.steering
    return steering.has_finite_volumes or 2 in steering.numbers("OPTION FOR LIQUID BOUNDARIES")


def _inflows(variant: Variant, balances: list[Balance]) -> Iterator[str]:
    if not balances:
        return
    is_flood = variant.trial.situation.hydrographs or (variant.model.unsteady and variant.forcing.has_hydrograph)
    forcing = variant.forcing
    # In its spin-up, a flood that was made again has had gentler values than those that were asked.
    counts_from = forcing.begin + (variant.trial.situation.spin_up or 0)
    late = [one for one in balances if is_flood and one.time >= counts_from] or last_tenth(balances)
    # A step delivers the mean of the values at its ends.
    asked = [forcing.flows(balance.time - variant.model.clock.step / 2) for balance in late]
    total = np.mean([sum(map(abs, flows.values())) for flows in asked])
    for boundary in (b for b in forcing.boundaries if b.number in asked[0] and not b.has_level):
        number = boundary.number
        wanted = float(np.mean([flows[number] for flows in asked]))
        got = float(np.mean([balance.fluxes[number - 1] for balance in late if len(balance.fluxes) >= number] or [0]))
        miss = abs(got - wanted) / max(abs(wanted), total / 20, 1e-12)
        said = f"liquid boundary {number} delivered {got:.5g} m3/s where {wanted:.5g} m3/s was asked"
        if not miss <= (_WRONG_WEAK_FLOW if _is_weak(variant) else _WRONG_FLOW):
            raise RunFailedError(f"{said}. Is it dry, or set by user Fortran?")
        if miss > _NOTED_FLOW:
            yield f"{said.capitalize()}."


def _level(variant: Variant, result: Frames) -> None:
    if not variant.trial.situation.states_a_level or _is_weak(variant):
        return
    depth, bottom = result.read(DEPTH), result.read(BOTTOM)
    asked = variant.forcing.values(LEVELS, result.times()[-1])
    for boundary in variant.forcing.outflows:
        deepest = boundary.nodes[np.argmin(bottom[boundary.nodes])]
        level, wanted = bottom[deepest] + depth[deepest], asked[boundary.number]
        if abs(level - wanted) > _WRONG_LEVEL:
            raise RunFailedError(
                f"the level at liquid boundary {boundary.number} is {level:.3f} m where {wanted:.3f} m was asked "
                f"(its lowest bed is at {bottom[deepest]:.3f} m)"
            )
