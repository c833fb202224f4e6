"""`report.html`: one file that works offline, built from the results on disk alone."""

import base64
from datetime import date
from pathlib import Path
from typing import Any

from axqua.quantities import QUANTITIES
from axqua.report import wording
from axqua.report.documents import CALIBRATION, LATER, SUMMARY, Later, later_results
from axqua.report.prediction import prediction_table
from axqua.report.templating import render
from axqua.report.verification import agreement_table
from axqua.situations import slug
from axqua.store.files import read_json, replacing

PAGE = "report.html"
# Of the `summary` of each kind of result.
_TABLES = {"validation": wording.fit_table, "prediction": prediction_table, "verification": agreement_table}


def write_page(results: Path, calibration: Path | None = None) -> Path | None:
    """Write the page of the calibration in `results`, or of the one being built in the folder `calibration`.

    Without a calibration there is no page.
    """
    folder = calibration or results / CALIBRATION
    if not (folder / SUMMARY).is_file():
        return None
    summary = read_json(folder / SUMMARY)
    later = {kind: later_results(results, kind, summary) for kind in LATER}
    html = render(
        PAGE,
        summary=summary,
        later=later,
        next_steps=_next_steps(summary, later["verification"]),
        tables=_TABLES,
        folder=folder,
        picture=_picture,
        today=date.today().isoformat(),
        quantities=QUANTITIES,
        slug=slug,
        wording=wording,
    )
    with replacing(folder / PAGE) as scratch:
        scratch.write_text(html, encoding="utf-8")
    return folder / PAGE


def _picture(path: Path) -> str | None:
    return f"data:image/png;base64,{base64.b64encode(path.read_bytes()).decode()}" if path.is_file() else None


def _next_steps(summary: dict[str, Any], verification: Later) -> dict[str, str]:
    """Each piece of advice once, with all that it concerns."""
    subjects: dict[str, list[str]] = {}
    for check in summary["checks"]:
        if check["verdict"] == "warn" or (check["verdict"] == "untested" and check["topic"] == "validation"):
            subjects.setdefault(check["advice"], []).append("" if check["name"] == "combination" else check["subject"])
    if any(
        found["n_differing"] for document in verification.current.values() for found in document["summary"].values()
    ):
        subjects["The free surface differs from the rigid lid by more than the errors: see Verification below."] = []
    return {advice: "; ".join(filter(None, names)) for advice, names in subjects.items()}
