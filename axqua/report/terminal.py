"""Results as lines for the terminal."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from axqua.core.text import counted
from axqua.report import tables
from axqua.report.cells import Rows
from axqua.report.follow_up_tables import follow_up_sentences, follow_up_tables
from axqua.report.limits import blunder_sentence, understated_errors
from axqua.report.sheet import fit_sources
from axqua.results.calibration import CalibrationResult
from axqua.results.prediction import PredictionResult
from axqua.results.result import Check, FollowUpResult
from axqua.results.situation import SituationResult
from axqua.results.store import Overview
from axqua.results.validation import ValidationResult


def calibration_lines(overview: Overview) -> list[str]:
    summary = overview.summary
    return [
        f"{tables.headline(summary)} Model: {summary.model}.",
        *_titled("", tables.parameter_table(summary), tables.mode_table(summary)),
        *_comparison_lines(summary),
        *_titled(fit_sources(summary), tables.before_table(summary)),
        *_titled(understated_errors(summary), tables.discrepancy_table(summary)),
        *_titled(blunder_sentence(summary), tables.reading_table(summary.blunders)),
        *_titled("Further measurements would help most here:", tables.suggestion_table(summary)),
        *check_lines(summary.checks),
        *note_lines(summary.notes),
        *overview.notices,
    ]


def follow_up_lines(result: FollowUpResult) -> list[str]:
    headline = f"Verification: {result.name}."
    if isinstance(result, SituationResult):
        runs = f"{counted(result.runs, 'run')}, " if isinstance(result, PredictionResult) else ""
        counts = f"{runs}{counted(result.n_points, 'point')}, {result.n_outside} outside, {result.n_dry} dry"
        headline = f"{result.KIND.capitalize()} {result.name}: {counts}. Model: {result.model}."
    if isinstance(result, ValidationResult):
        body = _comparison_lines(result) + check_lines(result.checks)
    else:
        body = _titled("", *(table.rows for table in follow_up_tables(result)))
    return [headline, *follow_up_sentences(result), *body, *note_lines(result.notes), ""]


def check_lines(checks: Iterable[Check]) -> list[str]:
    lines = []
    for topic, together in groupby(tables.condensed(list(checks)), lambda check: check.topic):
        lines += ["", tables.TOPICS[topic]]
        for check in together:
            subject = f"{check.subject}: " if check.subject else ""
            verdict = check.verdict.upper() if check.verdict == "warn" else check.verdict
            lines.append(f"  {verdict:<4}  {subject}{check.label} {tables.against_threshold(check)}. {check.advice}")
    return lines


def table_lines(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def note_lines(notes: Sequence[str]) -> list[str]:
    return ["", *(f"Note: {note}" for note in notes)] if notes else []


def _comparison_lines(result: CalibrationResult | ValidationResult) -> list[str]:
    missed = [reading for reading in result.worst_points if reading.accepted is False]
    lines = _titled("", *tables.comparison_tables(result).values())
    return lines + _titled("The worst of the readings that miss their tolerance:", tables.reading_table(missed))


def _titled(title: str, *parts: Rows) -> list[str]:
    """Each table that has a row, after an empty line and the `title`."""
    lead = ["", title] if title else [""]
    return [line for rows in parts if len(rows) > 1 for line in (*lead, *table_lines(rows))]
