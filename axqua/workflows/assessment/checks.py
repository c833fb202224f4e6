"""The record of a quality check. The terminal, `summary.json` and the page all show the same records."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from axqua.report.wording import TOPICS, comparison

Topic = Literal["learning", "parameters", "targets", "validation"]


@dataclass(frozen=True)
class Check:
    topic: Topic
    name: str  # for scripts
    subject: str  # the parameter, quantity or situation; empty for the whole calibration
    label: str  # what `value` is
    value: float | None
    bound: Literal["at most", "at least"]
    threshold: float
    verdict: Literal["pass", "warn", "untested"]
    advice: str


@dataclass(frozen=True)
class Checker:
    """Makes the checks of one subject."""

    topic: Topic
    subject: str = ""

    def at_most(self, name: str, label: str, value: float | None, threshold: float, advice: str, *, good: str) -> Check:
        if value is None or math.isnan(value):
            return self.untested(name, label, threshold, "There is too little to judge this by.")
        if value <= threshold:
            return Check(self.topic, name, self.subject, label, value, "at most", threshold, "pass", good)
        return self.warning(name, label, value, threshold, advice)

    def warning(self, name: str, label: str, value: float, threshold: float, advice: str) -> Check:
        bound: Literal["at most", "at least"] = "at most" if value >= threshold else "at least"
        return Check(self.topic, name, self.subject, label, value, bound, threshold, "warn", advice)

    def untested(self, name: str, label: str, threshold: float, advice: str) -> Check:
        return Check(self.topic, name, self.subject, label, None, "at most", threshold, "untested", advice)


def check_lines(checks: Iterable[Mapping[str, Any]]) -> list[str]:
    """For the terminal, from checks as they stand in JSON."""
    lines, topic = [], None
    for check in checks:
        if check["topic"] != topic:
            topic = check["topic"]
            lines += ["", TOPICS[topic]]
        subject = f"{check['subject']}: " if check["subject"] else ""
        verdict = "WARN" if check["verdict"] == "warn" else check["verdict"]
        lines += [f"  {verdict:<4}  {subject}{check['label']} {comparison(check)}. {check['advice']}"]
    return lines


def table_lines(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def note_lines(notes: Sequence[str]) -> list[str]:
    return ["", *(f"Note: {note}" for note in notes)] if notes else []
