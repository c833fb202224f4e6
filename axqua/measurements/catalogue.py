"""The parameters that the workbook offers, with limits that suit most rivers."""

import csv
from dataclasses import dataclass

from axqua.core.resources import TEMPLATES

ZONE = "zone"
CATALOGUE_HEADERS = "Parameter", "Module", "Name in the case file", "Numbered by", "Default min", "Default max", "Tips"
# Existing workbooks offer this choice of a formula. It is no number to calibrate, so the list does not.
_NOT_OFFERED = "BED-LOAD TRANSPORT FORMULA FOR ALL SANDS"
NIKURADSE_ZONE, OTHER_ZONE = "FRICTION ZONE ks (Nikuradse)", "FRICTION ZONE coefficient (other law)"


@dataclass(frozen=True)
class CatalogueEntry:
    label: str  # in the drop-down list
    module: str
    name: str  # the parameter's, without its zone or class
    numbered_by: str
    low: float
    high: float
    tip: str


def read_catalogue() -> list[CatalogueEntry]:
    _, *rows = csv.reader((TEMPLATES / "parameter-catalog.csv").read_text("utf-8").splitlines())
    return [CatalogueEntry(row[0], row[1], row[2], row[3], float(row[4]), float(row[5]), row[6]) for row in rows]


def entry_labelled(label: str) -> CatalogueEntry | None:
    words = label.upper().split()
    entries = read_catalogue()
    if words[:2] == ["FRICTION", "ZONE"]:
        return entries[0]
    entries.append(CatalogueEntry(_NOT_OFFERED, "GAIA", f"gaia{_NOT_OFFERED}", "", 1, 7, ""))
    return next((entry for entry in entries if entry.label.upper().split() == words), None)
