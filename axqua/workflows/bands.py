"""The uncertainty of a calibrated model in one situation, from real runs spread over the posterior."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from axqua.case.schema import Prediction, Validation
from axqua.inference.bands import Z95, Part, limits, shares, spread
from axqua.inference.problem import Prior, Space
from axqua.quantities import DEPTH, LEVEL, QUANTITIES, SPEED, TKE
from axqua.report.wording import listed
from axqua.sigma import sigma
from axqua.situations import DISCHARGE_FACTOR, Situation
from axqua.solvers.protocol import Neighbour, Trial
from axqua.workflows.calibrated import Calibrated, read_calibration
from axqua.workflows.job import Options, Progress
from axqua.workflows.later import Series, require_ok
from axqua.workflows.running.runner import Run
from axqua.workflows.situations import SAME_DISCHARGE, discharge
from axqua.workflows.study import Study, Survey
from axqua.workflows.trials import trial

KINDS = ("parameter", "input", "structural")


@dataclass(frozen=True, eq=False)
class Bands:
    """Arrays (points, quantities), NaN outside the model."""

    runs: Sequence[Run]  # the first is in the middle of the posterior
    median: np.ndarray
    true_low95: np.ndarray  # of the river's own value
    true_high95: np.ndarray
    low95: np.ndarray  # of a new measurement, which has its error too
    high95: np.ndarray
    shares: Mapping[str, np.ndarray]  # of the variance of the river's own value, by kind; NaN where unknown
    notes: Sequence[str]

    def share_inside(self, survey: Survey) -> dict[str, float]:
        """By quantity, the share of the survey's measurements that the bands hold."""
        low, high, targets = survey.modelled(self.low95), survey.modelled(self.high95), survey.targets
        held = ((low <= targets["value"]) & (targets["value"] <= high))[targets["inside"] & np.isfinite(low)]
        return {
            str(quantity): float(share)
            for quantity, share in held.groupby(targets["quantity"], observed=True).mean().items()
        }


def bands(study: Study, survey: Survey, options: Options, progress: Progress) -> Bands:
    calibrated = read_calibration(study, options)
    middle, ends, offsets, widths = _planned(study, survey, calibrated, options.smoke)
    series = Series(options, progress, 1 + len(ends))
    (centre,) = series.run(study, [middle])
    require_ok([centre])
    for index, offset in enumerate(offsets):
        ends[index] = replace(ends[index], neighbours=(Neighbour(centre.folder, offset),))
    runs = series.run(study, ends)

    median = _values(centre)
    pairs = zip(runs[::2], runs[1::2], [*widths, Z95], strict=False)
    found = [_part(median, one, other, width) for one, other, width in pairs]
    sizes = np.array([_structural_size(calibrated, quantity) for quantity in survey.quantities])
    # Land that no run floods gets no water from the model's error either.
    dry = np.logical_and.reduce([run.sample.dry for run in (centre, *runs) if run.sample])
    structural = Part.normal(np.where(dry[:, None], 0, np.nan_to_num(sizes)))
    parts = dict(zip(KINDS, (found[: len(widths)], found[len(widths) :], [structural]), strict=True))
    true_low, true_high = limits(median, [*found, structural])
    low, high = limits(median, [*found, structural, Part.normal(_measurement_error(study, survey, median))])
    by_kind = shares(parts)
    by_kind["structural"][:, np.isnan(sizes)] = np.nan
    notes = [*extrapolation_notes(study, survey.situation), *_notes(study, survey, sizes, [centre, *runs])]
    return Bands(
        [centre, *runs], median, np.maximum(true_low, _floor(survey, median)), true_high, low, high, by_kind, notes
    )


def extrapolation_notes(study: Study, situation: Situation) -> list[str]:
    own, known = discharge(study, situation), [discharge(study, survey.situation) for survey in study.calibration]
    if own in known:
        return []
    if own is None or not (flows := [flow for flow in known if flow]):
        return ["The calibrated discharge is unknown, so this may extrapolate. State `boundaries.prescribed_flowrate`."]
    if min(flows) * (1 - SAME_DISCHARGE) <= own <= max(flows) * (1 + SAME_DISCHARGE):
        return []
    span = " to ".join(f"{flow:g}" for flow in sorted({min(flows), max(flows)}))
    return [
        f"At {own:g} m3/s this extrapolates beyond the calibrated {span} m3/s. The bands do not cover a roughness or "
        "an error of the model that changes with the discharge."
    ]


def _values(run: Run) -> np.ndarray:
    assert run.sample
    return run.sample.values


def _planned(
    study: Study, survey: Survey, calibrated: Calibrated, smoke: bool
) -> tuple[Trial, list[Trial], np.ndarray, np.ndarray]:
    """The middle trial; the ends in pairs, the discharge's last; and the offsets and widths of the posterior's axes."""
    draws = calibrated.draws
    space = Space([Prior(low, high) for low, high in zip(draws.min(axis=0), draws.max(axis=0), strict=True)])
    placed = spread(space.to_unit(draws))
    units = placed.ends.reshape(-1, len(space))
    middle, *ends = (
        trial(survey, dict(zip(calibrated.best, values, strict=True)), smoke)
        for values in space.from_unit([placed.centre, *units])
    )
    entries: list[Validation | Prediction] = [*study.case.calibration.validation, *study.case.calibration.prediction]
    entry = next(entry for entry in entries if entry.name == survey.situation.name)
    if entry.discharge_error:  # log-normal, so that no discharge is negative
        follows = entry.prescribed_elevation is None and survey.situation.prescribed_elevation is not None
        factors = np.exp(np.array([-Z95, Z95]) * entry.discharge_error).tolist()
        ends += [_at_discharge(study, middle, factor, follows) for factor in factors]
    return middle, ends, placed.centre - units, placed.widths


def _at_discharge(study: Study, middle: Trial, factor: float, follows_rating: bool) -> Trial:
    situation = middle.situation
    if situation.discharge is None:
        return replace(middle, parameters={**middle.parameters, DISCHARGE_FACTOR: middle.discharge_factor * factor})
    total = situation.discharge * factor
    inflows = situation.inflows and {number: flow * factor for number, flow in situation.inflows.items()}
    level = study.rating(total) if study.rating and follows_rating else situation.prescribed_elevation
    return replace(
        middle, situation=replace(situation, prescribed_flowrate=total, inflows=inflows, prescribed_elevation=level)
    )


def _part(median: np.ndarray, one: Run, other: Run, width: float) -> Part:
    """Where one end of an axis has failed, the other stands for both."""
    if not (one.ok or other.ok):
        require_ok([one, other])
    ends = [
        _values(run) if run.ok else 2 * median - _values(opposite) for run, opposite in ((one, other), (other, one))
    ]
    return Part.between(median, ends[0], ends[1], width)


def _structural_size(calibrated: Calibrated, quantity: str) -> float:
    """The discrepancy's RMS size over its possibilities and the calibrated situations; NaN where none was inferred."""
    variances = [found.weights @ found.sizes**2 for found in calibrated.discrepancies if found.quantity == quantity]
    return float(np.sqrt(np.mean(variances))) if variances else np.nan


def _measurement_error(study: Study, survey: Survey, median: np.ndarray) -> np.ndarray:
    """That of the survey's own readings where there are any, and else the case's."""
    settings, targets = study.case.calibration, survey.targets
    own = np.tile([settings.own_error(quantity) for quantity in survey.quantities], (len(median), 1))
    for column, quantity in enumerate(survey.quantities):
        rows = targets[targets["quantity"] == quantity]
        own[rows["point"].to_numpy(int), column] = rows["own_error"]
    return sigma(own, [settings.relative_error(quantity) for quantity in survey.quantities], median)


def _floor(survey: Survey, median: np.ndarray) -> np.ndarray:
    """No depth, speed or energy lies below 0, and no level below the bed."""
    floor = np.tile([0 if name in (DEPTH, SPEED, TKE) else -np.inf for name in survey.quantities], (len(median), 1))
    if {LEVEL, DEPTH} <= set(survey.quantities):
        level, depth = survey.quantities.index(LEVEL), survey.quantities.index(DEPTH)
        floor[:, level] = median[:, level] - median[:, depth]
    return floor


def _notes(study: Study, survey: Survey, sizes: np.ndarray, runs: Sequence[Run]) -> list[str]:
    notes = [note for run in runs if run.outcome for note in run.outcome.notes]
    unknown = [QUANTITIES[name].label for name, size in zip(survey.quantities, sizes, strict=True) if np.isnan(size)]
    if unknown:
        independent = study.case.calibration.error_model == "independent"
        cause = "`error_model: independent` infers none" if independent else "it was never measured for the calibration"
        notes.append(f"The structural part is unknown for {listed(unknown)}, since {cause}. Those bands leave it out.")
    if failed := [run for run in runs if not run.ok]:
        notes.append(
            f"{len(failed)} of the {len(runs)} runs failed, and their opposites were mirrored: {failed[0].reason}"
        )
    return list(dict.fromkeys(notes))
