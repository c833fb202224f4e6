"""A prediction: the calibrated model in a situation without measurements."""

from axqua.core.renaming import newest
from axqua.report.publish_follow_ups import publish_prediction
from axqua.report.terminal import follow_up_lines
from axqua.results.calibrated import read_calibration
from axqua.results.prediction import PredictionResult, prediction
from axqua.results.series import hydrographs
from axqua.runs.band_runs import BandRunner, BandRuns
from axqua.runs.run import Progress
from axqua.runs.runner import Runner
from axqua.study.predictions import states
from axqua.study.study import Study, Survey
from axqua.workflows.follow_up import FollowUpJob
from axqua.workflows.job import Options, Reply


def predict(study: Study, options: Options, progress: Progress) -> Reply:
    results = options.results(study.case)
    calibrated = read_calibration(study, results)
    runner = Runner(study, results, progress, options.fresh)

    def runs_of(survey: Survey) -> list[BandRuns]:
        runs = BandRunner(study, runner, states(survey), calibrated.result.best, options.smoke)
        return runs.at_best() if options.bands is False else runs.with_bands(calibrated.draws)

    documents = []
    with FollowUpJob(study, results, PredictionResult.KIND) as job:
        for survey in options.chosen(study, PredictionResult.KIND):
            series = None
            if survey.series:  # first, since a run keeps only the hydrographs that it was made for
                series = hydrographs(study, survey.series, calibrated.result, runs_of(survey.series))
            found = prediction(study, calibrated, survey, runs_of(survey), series)
            publish_prediction(study, results, found)
            table = newest(found.result.stem(results).with_suffix(".csv"))
            documents.append(found.result.document() | {"table": table})
            job.lines += follow_up_lines(found.result)
    return job.reply({"predictions": documents})
