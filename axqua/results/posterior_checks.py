"""What the learning and the posterior show, with their checks."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd

from axqua.core.parameters import Parameter
from axqua.core.situations import is_own_factor
from axqua.core.text import listed, percent
from axqua.inference.analysis.combinations import KEPT, Combination, combinations
from axqua.inference.analysis.modes import separate_modes
from axqua.inference.analysis.verdicts import NARROWED, PILED, WIDE, marginal
from axqua.inference.result import EngineResult, StopReason
from axqua.inference.stopping import harmless_miss
from axqua.results.calibration import Mode, ParameterEstimate, ParameterGroup
from axqua.results.checks import Checker
from axqua.results.result import Check
from axqua.results.zones import name_of
from axqua.solvers.solver import Model

_NEAR_FAILURES = 0.1  # of the posterior. Cutting off so much of a normal one moves its mean by 0.2 standard deviations.
_EXPECTED_ERROR = "expected error of the posterior, in its standard deviations"
# What the stop's value is, and what it means.
_STOP_WORDS: dict[StopReason, tuple[str, str]] = {
    "settled": (_EXPECTED_ERROR, "More runs would hardly change the posterior."),
    "stalled": (_EXPECTED_ERROR, "More runs would hardly lower this error, so the intervals include it."),
    "imprecise": (_EXPECTED_ERROR, "the intervals include the emulator's uncertainty"),
    "contradicted": ("emulator's miss of the last run, over what is allowed", "the last run contradicts the emulator"),
    "other_mode": ("doubt about another mode, over what is allowed", "other values that no run has tried may fit too"),
    "untested": ("runs that are still needed to test the emulator", "too few runs have tested the emulator"),
    "moved": ("move of the posterior with the last run, in its standard deviations", "the posterior was still moving"),
}


@dataclass(frozen=True)
class Findings:
    parameters: dict[str, ParameterEstimate]
    combinations: list[ParameterGroup]
    modes: list[Mode]
    checks: list[Check]


def learning_checks(posterior: EngineResult) -> list[Check]:
    """The stop's own decision, the emulator's error, and the failed runs if there are any."""
    checker = Checker("learning")
    stop = posterior.stop
    more = f"Raise `max_runs` above {len(posterior.parameters)} and submit again; the finished runs are reused."
    label, meaning = _STOP_WORDS[stop.reason]
    advice = f"The learning had not converged: {meaning}. {more}"
    checks = [checker.at_most("convergence", label, stop.value, stop.threshold, advice, good=meaning)]

    if posterior.stopped == "converged":
        more = "To be sure, set `stop_early: false` with a few more `max_runs`; the finished runs are reused."
    label = "emulator's error on runs it had not seen, in σ"
    good = "The emulator can stand in for the solver."
    error = posterior.emulator_error or None  # it is exactly 0 where no run near the posterior could be left out
    threshold = round(harmless_miss(posterior.noise), 2)
    checks.append(checker.at_most("emulator_error", label, error, threshold, more, good=good))

    if np.isnan(posterior.outputs[:, 0]).any():
        label = "share of the posterior near failed runs"
        good = "The failed runs lie apart from the posterior."
        advice = "The failures may have cut the posterior short: mend their cause, which `runs.csv` gives."
        share = posterior.near_failures
        checks.append(checker.at_most("near_failures", label, share, _NEAR_FAILURES, advice, good=good))
    return checks


def instability_checks(posterior: EngineResult, readings: pd.DataFrame) -> list[Check]:
    """Names the readings at which the solver is unstable, if there are any. `readings` are the fitted residuals."""
    if posterior.solver_noise is None or not posterior.solver_noise.any():
        return []
    unstable = readings.assign(noise=posterior.solver_noise).query("noise > 0").sort_values("noise", ascending=False)
    timed = unstable["time"].notna()
    names = unstable["source"].where(timed, "ID " + unstable["id"].astype(str) + " of " + unstable["source"])
    advice = (
        f"The solver's own value jumps from run to run at readings of {listed(list(names.unique()), most=10)}, so "
        "those count for less. A shorter time step or a finer mesh there may calm it."
    )
    return [Checker("learning").warning("unstable", "readings in unstable spots", len(unstable), 0, advice)]


def posterior_findings(
    model: Model, posterior: EngineResult, effects: np.ndarray, zone_names: Mapping[str, str]
) -> Findings:
    """`effects` is the change of each output in sigmas per prior standard deviation of each parameter."""
    names = posterior.space.names
    # A discharge factor always trades off against the roughness. Its stated error holds it, and widens the intervals.
    combined = combinations(np.where(list(map(is_own_factor, names)), 0, effects))
    modes = [_mode(posterior, rows) for rows in separate_modes(posterior.draws)]
    parameters = {}
    checks = []
    for index, parameter in enumerate(posterior.space):
        found = parameters[parameter.name] = _estimate(posterior, index, name_of(parameter, zone_names))
        partners = [names[i] for c in combined if index in c.dependent for i in c.members if i != index]
        if not is_own_factor(parameter.name) or found.is_at_limit:  # nobody expects to narrow a discharge
            checks.append(_parameter_check(parameter, found, model, partners, len(modes)))
    groups = [_group(names, combination) for combination in combined]
    checks += map(_combination_check, groups, combined)
    advice = (
        f"Separate sets of values fit, with weights of {listed([percent(mode.weight) for mode in modes])}: "
        "exclude the implausible ones through the limits, or measure where they differ."
    )
    good = "The posterior has one mode."
    checks.append(Checker("parameters").at_most("modes", "separate modes", len(modes), 1, advice, good=good))
    return Findings(parameters, groups, modes, checks)


def _estimate(posterior: EngineResult, index: int, zone_name: str | None) -> ParameterEstimate:
    parameter = posterior.space[index]
    prior = parameter.prior
    best = posterior.best[index]
    found = marginal(posterior.draws[:, index], prior)
    # The fit may lie nearer to a limit than nearly all draws of a widened posterior.
    found = replace(found, low95=min(found.low95, best), high95=max(found.high95, best))
    if parameter.name in posterior.no_effect:
        found = replace(found, verdict="no_effect")
    limits = {"min": prior.lower, "max": prior.upper}
    shape = {"prior": prior.kind, "prior_mean": prior.mean, "prior_sd": prior.sd}
    about = {"unit": parameter.unit, "comment": parameter.comment, "built": parameter.built}
    zone = {"law": parameter.zone and parameter.zone.law, "zone_name": zone_name}
    return ParameterEstimate(best=best, **asdict(found), **limits, **shape, **about, **zone)


def _group(names: Sequence[str], found: Combination) -> ParameterGroup:
    members, dependent = ([names[index] for index in some] for some in (found.members, found.dependent))
    some = {"dependent": dependent} if dependent != members else {}
    return ParameterGroup(parameters=members, identified=found.identified, **some)


def _mode(posterior: EngineResult, rows: np.ndarray) -> Mode:
    """Of these rows of the draws."""
    median, low, high = map(posterior.space.named, np.quantile(posterior.draws[rows], [0.5, 0.025, 0.975], axis=0))
    return Mode(weight=len(rows) / len(posterior.draws), median=median, low95=low, high95=high)


def _parameter_check(
    parameter: Parameter, found: ParameterEstimate, model: Model, partners: list[str], modes: int
) -> Check:
    checker = Checker("parameters", parameter.name)
    if found.verdict == "no_effect":
        advice = "Two runs at very different values gave the same outputs: check that the model reads it and uses it."
        return checker.warning("no_effect", "runs in which it changed nothing", 1, 0, advice)
    if found.is_at_limit:
        is_low = found.verdict == "at_lower_limit"
        move = f"lower `min` below {parameter.min:g}" if is_low else f"raise `max` above {parameter.max:g}"
        advice = (
            f"The measurements press it against its limit: {move} if that is physically plausible (the finished runs "
            "are reused), and otherwise look for the fault in the model that this parameter makes up for."
        )
        if partners:
            advice = f"The posterior reaches its limit as it trades off against {listed(partners)}: fix one of them."
        if is_own_factor(parameter.name):
            advice = "The measurements ask for another discharge: check the gauged one, or raise `discharge_error`."
        density = found.density_at_limit or 0
        return checker.warning("at_limit", "density at the limit over its peak", density, PILED, advice)
    label = "width of the posterior over the prior's"
    good = f"The measurements have {'only ' if (found.width_ratio or 0) >= NARROWED else ''}narrowed it."
    if partners:
        good = f"The measurements have narrowed it, but only given the priors of {listed(partners)}."
    advice = f"The measurements say little about it: {_remedy(parameter, model, partners, modes)}."
    return checker.at_most("width", label, found.width_ratio, WIDE, advice, good=good)


def _remedy(parameter: Parameter, model: Model, partners: list[str], modes: int) -> str:
    if model.three_dimensional and (parameter.zone or parameter.name.lower() == "ks"):
        return "measure velocities nearer the bed, where the roughness shapes the profile"
    if partners:
        return f"it trades off against {listed(partners)}, so measure it directly or fix it at a plausible value"
    if modes > 1:
        return "see whether it differs between the modes, and otherwise fix it at a plausible value"
    if parameter.zone:
        return "measure in and upstream of this zone while it carries flow, or fix it at a plausible value"
    return "measure what it acts on, or fix it at a plausible value"


def _combination_check(group: ParameterGroup, combination: Combination) -> Check:
    members = listed(group.parameters, most=len(group.parameters))
    count = group.identified
    what = f"a combination of {members} is" if count == 1 else f"{count} combinations of {members} are"
    advice = (
        f"Only {what} identified: "
        "use their values together, and to tell them apart measure another quantity or fix one of them."
    )
    label = "share of a parameter's information left when the others are free"
    return Checker("parameters", members).warning("combination", label, combination.kept, KEPT, advice)
