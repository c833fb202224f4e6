"""Whether a stored run was made as a trial's own would be. Each earlier `REVISION` has one migration."""

from dataclasses import replace
from pathlib import Path

from axqua.flow.sites import Sites
from axqua.solvers.solver import StaleRunError, Trial
from axqua.solvers.telemac.built import BuiltModel
from axqua.solvers.telemac.facts import TelemacFacts
from axqua.solvers.telemac.parameters import Values
from axqua.solvers.telemac.plan import TelemacPlan
from axqua.solvers.telemac.staging import is_steady_run, tolerance_of
from axqua.solvers.telemac.steerings import PREVIOUS, SWITCHES
from axqua.solvers.telemac.variant import Variant


def fitting_plan(folder: Path, built: BuiltModel, trial: Trial, sites: Sites) -> TelemacPlan:
    """The plan of the run in `folder`. Raises `StaleRunError` if that run cannot answer the trial."""
    try:
        plan = TelemacPlan.load(folder)
    except (OSError, ValueError):
        raise StaleRunError(f"{folder} holds no plan of its run") from None
    is_steady = is_steady_run(built, trial.situation, sites)
    if plan.revision == 0:
        plan = _plan_of_0_1(plan, folder, built, trial, is_steady)
    if plan.revision == 1:
        plan = _plan_of_0_2(plan, built, trial)
    if is_steady != (plan.counts_from is None):
        raise StaleRunError("the run was made for readings with a time, and these have none, or the reverse")
    if trial.is_compared and plan.settles and plan.tolerance != tolerance_of(trial, sites):
        raise StaleRunError("the run was not made for a comparison of two states")
    return plan


def _plan_of_0_1(plan: TelemacPlan, folder: Path, built: BuiltModel, trial: Trial, is_steady: bool) -> TelemacPlan:
    """Release 0.1 did not say from when maxima count, and made three kinds of run wrongly."""
    was_cut = plan.settles and (built.has_memory or not is_steady)
    is_scaled = trial.discharge_factor != 1 or trial.situation.prescribed_flowrate
    has_unscaled_sources = is_scaled and built.forcing.has_sources
    lacks_switch = built.previous and not built.steering.entry(SWITCHES[PREVIOUS])
    started_cold = lacks_switch and (TelemacFacts(built).version(folder) or "").lstrip("V").startswith("8")
    if was_cut or has_unscaled_sources or started_cold:
        raise StaleRunError("an earlier version of axqua made this run otherwise than the model states")
    return replace(plan, revision=1, counts_from=None if is_steady else plan.begin)


def _plan_of_0_2(plan: TelemacPlan, built: BuiltModel, trial: Trial) -> TelemacPlan:
    """Up to release 0.2, only a flood at another first discharge had a lead-in.

    And where the geometry was the start too, a new friction at its nodes left only its first frame.
    """
    is_shared = built.previous and built.previous.path == built.geometry.path and built.geometry.frames > 1
    has_nodal_friction = built.friction.nodal is not None or built.polygon_ids is not None
    if is_shared and has_nodal_friction and not plan.settles:
        raise StaleRunError("an earlier version of axqua may have started this run from another frame")
    if plan.counts_from is not None and not plan.lead_in and Variant(built, Values(), trial).forcing.lead_in:
        raise StaleRunError("an earlier version of axqua started this flood from the flow at the built roughness")
    return replace(plan, revision=2)
