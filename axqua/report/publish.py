"""Writing a result with all its tables, layers and figures, so that a crash leaves either the old or the new.

A finished case answers again without assessing or drawing anything, so the libraries for those are imported late.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from axqua.core.folders import replacing_files, replacing_folder
from axqua.report.page import PAGE, write_page
from axqua.report.workbook import WORKBOOK, write_workbook
from axqua.results.calibrated import CALIBRATION, RESULT, SUMMARY, load_calibration
from axqua.results.store import Overview, read_overview
from axqua.study.study import Study

if TYPE_CHECKING:
    from axqua.results.assessment import Assessment


def replace_calibration(study: Study, results: Path, found: "Assessment") -> Overview:
    """Replace `calibration/` as a whole, and return what its summary, workbook and page show."""
    from axqua.report.calibration_files import write_calibration

    overview = read_overview(results, found.result, study)
    with replacing_folder(results / CALIBRATION) as folder:
        found.result.save(folder / RESULT)
        study.solver.export(folder / "calibrated-model", found.result.best)
        write_calibration(folder, found, study)
        _write_views(folder, folder, overview)
    return overview


def refreshed_overview(study: Study, results: Path) -> Overview:
    """Make the summary, the workbook and the page anew from the stored results, and return what they show."""
    folder = results / CALIBRATION
    calibration = load_calibration(folder)
    overview = read_overview(results, calibration, study)
    views = [SUMMARY, WORKBOOK, PAGE]
    lacks_result = not (folder / RESULT).is_file()  # then the summary is its only copy, and is about to change
    with replacing_files(folder, [RESULT, *views] if lacks_result else views) as new:
        if lacks_result:
            calibration.save(new / RESULT)
        _write_views(new, folder, overview)
    return overview


def _write_views(folder: Path, figures: Path, overview: Overview) -> None:
    overview.summary.save(folder / SUMMARY)
    write_workbook(folder, overview)
    write_page(folder, figures, overview)
