"""The calibration loop: one for all solvers and any number of discharges."""

from dataclasses import replace

import numpy as np

from axqua.errors import InputError, SolverError
from axqua.inference.design import first_design
from axqua.inference.learner import Learner
from axqua.inference.problem import Observations, Prior, Settings
from axqua.workflows.assessment.results import write_calibration
from axqua.workflows.campaign import Batch, Campaign
from axqua.workflows.check import write_targets
from axqua.workflows.job import Options, Progress, Result
from axqua.workflows.running.runner import Runner
from axqua.workflows.study import Study

SMOKE_RUNS = 3


def calibrate(study: Study, options: Options, progress: Progress) -> Result:
    """Resuming is no other path: the stored plan is replayed, and its finished runs are reused."""
    if not study.parameters:
        raise InputError(f"{study.case.file}: `calibration.parameters` is empty. Add a name with `min` and `max`.")
    priors = [Prior(p.min, p.max, p.prior, p.mean, p.sd) for p in study.parameters]
    settings, runner = _settings(study, options), Runner(study, options, progress)
    campaign = Campaign(study, runner, priors, settings, options.smoke, progress)
    design = campaign.named(first_design(priors, settings))
    if options.prepare_only:
        folders = runner.prepare([trial for values in design for trial in campaign.trials(values)])
        lines = [f"The input files of {len(design)} runs are written, and no solver was started:", *map(str, folders)]
        return Result({"prepared": folders}, lines)

    first, *later = campaign.resumed() or [design]
    campaign.make(first)
    fitted = _fitted(campaign, options)
    learner = Learner(priors, _observations(study, fitted), settings)
    learner.tell(*campaign.training(len(first), fitted))

    def learn(batch: Batch) -> None:
        campaign.make(batch)
        learner.tell(*campaign.training(len(batch), fitted))

    for batch in later:
        learn(batch)
    while len(chosen := learner.ask()):
        learn(campaign.named(chosen))
    return write_calibration(study, options, learner.result(), campaign.runs, fitted)


def _settings(study: Study, options: Options) -> Settings:
    given = study.case.calibration
    settings = Settings(
        init_runs=given.init_runs,
        max_runs=given.max_runs,
        stop_early=given.stop_early,
        seed=given.seed,
        batch=study.case.execution.parallel_runs,
        correlated=given.error_model == "correlated",
    )
    return replace(settings, init_runs=None, max_runs=SMOKE_RUNS, stop_early=False) if options.smoke else settings


def _fitted(campaign: Campaign, options: Options) -> np.ndarray:
    """The target rows that are learned from, as the first design shows them. Ends a job that cannot learn."""
    study = campaign.study
    if not any(all(run.ok for run in row) for row in campaign.runs):
        campaign.abandon()
        failed = next(run for run in campaign.runs[0] if not run.ok)
        raise SolverError(
            f"All {len(campaign.runs)} runs of the first design failed. The first: {failed.reason}\n"
            f"Its log is {failed.log}"
        )
    outside = campaign.settle_outside()
    write_targets(study, options.results(study.case), outside)
    fitted = np.concatenate([s.targets["used"].to_numpy() & ~outside[s.situation.name] for s in study.calibration])
    if not fitted.any():
        campaign.abandon()
        raise InputError("The solver has no value for any target that is fitted. Check the points' coordinates.")
    outputs = campaign.training(len(campaign.runs), fitted)[1]
    good = outputs[np.isfinite(outputs).all(axis=1)]
    if len(good) > 1 and (good == good[0]).all() and not options.smoke:
        campaign.abandon()
        raise InputError(
            f"No parameter changes any output: the {len(good)} runs of the first design gave the same values. "
            f"Check that the model uses {', '.join(p.name for p in study.parameters)}, and that the points are wet."
        )
    return fitted


def _observations(study: Study, fitted: np.ndarray) -> Observations:
    def column(name: str) -> np.ndarray:
        return np.concatenate([survey.targets[name].to_numpy() for survey in study.calibration])[fitted]

    groups: dict[tuple[str, str], int] = {}
    keys = zip(column("situation"), column("quantity"), strict=True)
    return Observations(
        value=column("value"),
        own_error=column("own_error"),
        relative_error=column("relative_error"),
        group=np.array([groups.setdefault(key, len(groups)) for key in keys]),
        xy=np.column_stack([column("x"), column("y")]),
    )
