"""What a reader of cell values cannot see in an xlsx file: formulas without a saved value, and error cells.

The sheet's XML is searched directly. openpyxl needs two passes to see a formula and its value, and is far slower.
"""

import html
import posixpath
import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from axqua.core.errors import file_error
from axqua.tables.limits import MAX_CELLS
from axqua.tables.table import Formula

_TAG = rb"(?:\w+:)?"
_FORMULA_CELL = re.compile(
    rb"<%bc ([^>]*[^/>])>\s*<%bf\b([^>]*?)(?:/>|>([^<]*)</%bf>)\s*(?:<%bv>([^<]*))?" % (_TAG, _TAG, _TAG, _TAG)
)
_ERROR_CELL = re.compile(rb'<%bc ([^>]*t="e"[^>]*)>(?:(?!</%bc>).)*?<%bv>([^<]*)' % (_TAG, _TAG, _TAG), re.DOTALL)
_FILLED_CELL = re.compile(rb'<%bc [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>' % _TAG)
_ADDRESS = re.compile(rb'\br="([A-Z]+)(\d+)"')


@dataclass(frozen=True)
class Flaws:
    unsaved: dict[int, dict[int, Formula]] = field(default_factory=dict)  # by column index and row number
    overrides: dict[tuple[int, int], str] = field(default_factory=dict)  # what (row number, column index) really holds


def column_letter(index: int) -> str:
    return (column_letter(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def find_flaws(path: Path, sheets: Sequence[str]) -> dict[str, Flaws]:
    """For each of these sheets. A workbook of another format has none."""
    found = {name: Flaws() for name in sheets}
    if not zipfile.is_zipfile(path):
        return found
    with zipfile.ZipFile(path) as archive:
        members = set(archive.namelist())
        if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= members:
            return found
        book = archive.read("xl/workbook.xml")
        # Libraries that cannot calculate store 0 for each formula, and ask the next program to do so.
        zero_is_unsaved = bool(re.search(rb'fullCalcOnLoad="(1|true)"', book))
        relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        parts = {link.get("Id"): posixpath.join("/xl", link.get("Target", "")).lstrip("/") for link in relations}
        for sheet in ElementTree.fromstring(book).iterfind(".//{*}sheet"):
            name = sheet.get("name", "")
            part = next((parts.get(v) for k, v in sheet.items() if k.endswith("}id")), None)
            if name in sheets and part in members:
                xml = archive.read(part)
                _require_extent(path, name, xml)
                found[name] = _flaws(xml, zero_is_unsaved)
    return found


def _index(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters))) - 1


def _require_extent(path: Path, sheet: str, xml: bytes) -> None:
    stated = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', xml[:4096])
    if stated and (_index(stated[1]) + 1) * int(stated[2]) <= MAX_CELLS:
        return
    # The stated extent also counts cells that only have a format.
    letters = set()
    last = 0
    for cell in _FILLED_CELL.finditer(xml):
        letters.add(cell[1])
        last = int(cell[2])
    width = max(map(_index, letters), default=0) + 1
    if width * last > MAX_CELLS:
        raise file_error(
            f"{path}, sheet {sheet}",
            f"reaches to column {column_letter(width - 1)} and row {last:,}, and the limit is "
            f"{MAX_CELLS:,} cells. Delete stray cells, or save the table as CSV.",
        )


def _flaws(xml: bytes, zero_is_unsaved: bool) -> Flaws:
    flaws = Flaws()
    for attributes, value in _ERROR_CELL.findall(xml) if b't="e"' in xml else ():
        if address := _ADDRESS.search(attributes):
            flaws.overrides[int(address[2]), _index(address[1])] = value.decode(errors="replace")
    shared: dict[bytes, bytes] = {}
    has_formulas = any(mark in xml for mark in (b"<f>", b"<f ", b":f>", b":f "))
    for attributes, kind, text, value in _FORMULA_CELL.findall(xml) if has_formulas else ():
        if group := re.search(rb'si="(\d+)"', kind):
            text = shared.setdefault(group[1], text)
        is_saved = not (zero_is_unsaved and value == b"0") if value else b't="str"' in attributes
        if not is_saved and (address := _ADDRESS.search(attributes)):
            row, column = int(address[2]), _index(address[1])
            formula = Formula(f"{address[1].decode()}{row}", html.unescape(text.decode(errors="replace")))
            flaws.unsaved.setdefault(column, {})[row] = formula
            flaws.overrides[row, column] = ""
    return flaws
