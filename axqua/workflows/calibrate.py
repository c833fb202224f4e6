"""A calibration from top to bottom: the study's targets, the runs, the posterior, the result and its report."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from axqua.core.errors import InputError
from axqua.inference.design import first_design
from axqua.inference.settings import Settings
from axqua.report.page import PAGE
from axqua.report.publish import refreshed_overview, replace_calibration
from axqua.report.terminal import calibration_lines
from axqua.results.calibrated import CALIBRATION
from axqua.results.store import Overview
from axqua.results.up_to_date import is_up_to_date, note_up_to_date
from axqua.runs.campaign import Campaign
from axqua.runs.checkpoint import Checkpoint
from axqua.runs.observations import observations_of
from axqua.runs.run import Progress, require_ok
from axqua.study.plausibility import require_within_reach
from axqua.study.study import Study
from axqua.workflows.check import write_targets
from axqua.workflows.job import Options, Reply

if TYPE_CHECKING:
    from axqua.inference.error_model.model import ErrorModel

SMOKE_RUNS = 3  # a design of two, and one run that the engine chooses


def calibrate(study: Study, options: Options, progress: Progress) -> Reply:
    """A new calibration and a resumed one take the same loop. They differ only in what the engine is told first."""
    if not study.parameters:
        raise InputError(f"{study.case.file}: `calibration.parameters` is empty. Add a name with `min` and `max`.")
    results = options.results(study.case)
    settings = _settings(study, options)
    campaign = Campaign(study, results, progress, settings, options.smoke)
    if options.prepare_only:
        return _prepared(campaign, first_design(study.parameters, settings))
    campaign.resume(options.fresh)
    if is_up_to_date(study, campaign.runs, results):
        campaign.finish()
        return _reply(refreshed_overview(study, results), results)

    from axqua.inference.engine import Engine  # these two load much that a finished case can spare
    from axqua.results.assessment import assess

    checkpoint = Checkpoint(campaign.plan_file.with_suffix(".npz"), study.case.calibration.error_model)
    engine = Engine(study.parameters, partial(_error_model, campaign, options), settings, checkpoint.load())
    for batch in campaign.batches:
        engine.tell(batch)
    while parameter_sets := engine.ask():
        checkpoint.save(engine.state())
        engine.tell(campaign.run(parameter_sets))
    checkpoint.save(engine.state())
    campaign.finish()

    if engine.fitted is None:  # each parameter set has failed in one situation or another
        require_ok([run for row in campaign.runs for run in row])
    assert engine.fitted is not None
    fitted = campaign.among_all_targets(engine.fitted)
    found = assess(study, engine.result(), campaign.judged_runs(fitted), fitted, results, options.smoke)
    overview = replace_calibration(study, results, found)
    note_up_to_date(study, campaign.runs, results)
    return _reply(overview, results)


def _settings(study: Study, options: Options) -> Settings:
    given = study.case.calibration
    settings = Settings(
        init_runs=given.init_runs,
        max_runs=given.run_limit(len(study.parameters)),
        stop_early=given.stop_early,
        seed=given.seed,
        batch=study.case.execution.parallel_runs,
    )
    return replace(settings, init_runs=None, max_runs=SMOKE_RUNS, stop_early=False) if options.smoke else settings


def _error_model(campaign: Campaign, options: Options, has_values: np.ndarray) -> "ErrorModel":
    """The errors of the used targets that the first design `has_values` for. Ends a job that cannot learn from them."""
    from axqua.inference.error_model.model import ErrorModel

    study = campaign.study
    fitted = campaign.among_all_targets(has_values)
    outputs = campaign.outputs(campaign.runs)
    good = outputs[np.isfinite(outputs[:, fitted]).all(axis=1)]
    outside = np.isnan(good).any(axis=0)
    write_targets(study, options.results(study.case), campaign.by_survey(outside))
    if not options.smoke:  # its runs are too short to tell
        if len(good) > 1 and (good[:, fitted] == good[0, fitted]).all():
            campaign.abandon()
            raise InputError(
                f"No parameter changes any output: the {len(good)} runs of the first design gave the same values. "
                f"Check that the model uses {', '.join(study.parameters.names)}, and that the points are wet."
            )
        require_within_reach(study, good)
    return ErrorModel.named(study.case.calibration.error_model, observations_of(study, fitted))


def _prepared(campaign: Campaign, design: np.ndarray) -> Reply:
    folders = campaign.prepare(design)
    lines = [f"The input files of {len(design)} runs are written, and no solver was started:", *map(str, folders)]
    return Reply({"prepared": folders}, lines)


def _reply(overview: Overview, results: Path) -> Reply:
    report = results / CALIBRATION / PAGE
    places = {"folder": str(report.parent), "report": str(report)}
    return Reply(overview.summary.document() | places, [*calibration_lines(overview), "", f"Report: {report}"])
