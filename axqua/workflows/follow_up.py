"""How a job that builds on a calibration ends: the page is made anew, and the user hears where everything is."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from axqua.core.files import plain
from axqua.report.page import PAGE
from axqua.report.publish import refreshed_overview
from axqua.results.calibrated import CALIBRATION, SUMMARY
from axqua.study.study import Study
from axqua.workflows.job import Reply


class FollowUpJob:
    """A validation, a prediction or a verification.

    As a context, it renews `summary.json` and the page at the end, also after an error.
    """

    def __init__(self, study: Study, results: Path, kind: str) -> None:
        self._study = study
        self._results = results
        self._folder = results / kind
        self._report: Path | None = None
        self._notices: list[str] = []
        self.lines: list[str] = []  # for the terminal

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if (self._results / CALIBRATION / SUMMARY).is_file():  # a smoke test leaves the real calibration alone
            self._notices = refreshed_overview(self._study, self._results).notices
            self._report = self._results / CALIBRATION / PAGE

    def reply(self, data: Mapping[str, Any]) -> Reply:
        """The job's `data` and `lines`, with the results that are out of date and the places of the files."""
        lines = [*self.lines, *self._notices, f"Results: {self._folder}"]
        if self._report:
            lines.append(f"Report: {self._report}")
        return Reply(plain({**data, "folder": self._folder, "report": self._report, "outdated": self._notices}), lines)
