"""`report.html`: one file that works offline, built from the results on disk alone."""

import base64
import html
import re
from datetime import date
from pathlib import Path

from axqua.core import text
from axqua.core.quantities import QUANTITIES
from axqua.core.resources import render
from axqua.core.text import listed
from axqua.report import limits, sheet, situations, tables
from axqua.report.cells import Rows, Shown
from axqua.report.follow_up_tables import follow_up_sentences, follow_up_tables
from axqua.report.names import figure_path, gauge_pages
from axqua.results.checks import joint_verdict
from axqua.results.store import Overview
from axqua.results.verification import VerificationResult

PAGE = "report.html"
_EXPONENT = re.compile(r"(?<=m)\^\((1/[23])\)|(?:(?<=\d m)|(?<=\(m))([23])\b")  # as in m^(1/3), 5 m3/s and (m2)


def write_page(folder: Path, figures: Path, overview: Overview) -> None:
    """Write the page into `folder`, with the calibration's pictures from the folder `figures`."""
    values = {"overview": overview, "summary": overview.summary, "next_steps": _next_steps(overview), "folder": figures}
    tools = {
        "picture": _picture,
        "as_markup": _as_markup,
        "quantities": QUANTITIES,
        "figure_path": figure_path,
        "sheet": sheet,
        "numeric_headers": _numeric_headers,
        "gauge_pages": gauge_pages,
        "joint_verdict": joint_verdict,
        "limits": limits,
        "tables": tables,
        "described": situations,
        "follow_up_tables": follow_up_tables,
        "follow_up_sentences": follow_up_sentences,
        "text": text,
    }
    (folder / PAGE).write_text(render(PAGE, **values, **tools, today=date.today().isoformat()), encoding="utf-8")


def _numeric_headers(rows: Rows) -> set[str]:
    return {header for header, *cells in zip(*rows, strict=True) if any(isinstance(cell, Shown) for cell in cells)}


def _as_markup(words: str) -> str:
    """Escaped, and with the exponents of its units raised."""
    return _EXPONENT.sub(r"<sup>\1\2</sup>", html.escape(words, quote=False))


def _picture(path: Path) -> str | None:
    return f"data:image/png;base64,{base64.b64encode(path.read_bytes()).decode()}" if path.is_file() else None


def _next_steps(overview: Overview) -> dict[str, str]:
    """Each piece of advice once, with all that it concerns."""
    subjects: dict[str, list[str]] = {}
    for check in tables.condensed(overview.summary.checks):
        if check.verdict == "warn" or (check.verdict == "untested" and check.topic == "validation"):
            subjects.setdefault(check.advice, []).append("" if check.name == "combination" else check.subject)
    if any(isinstance(one, VerificationResult) and one.differs for one in overview.current["verification"].values()):
        subjects["The free surface differs from the rigid lid by more than the errors: see Verification below."] = []
    return {advice: listed([*filter(None, names)]) for advice, names in subjects.items()}
