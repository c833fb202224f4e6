"""`results.xlsx`: the tables of the page, with numbers as numbers and users' text as text."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, Cell
from openpyxl.styles import Alignment, Border, Font, Side
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.worksheet import Worksheet

from axqua.report import situations, tables
from axqua.report.cells import Rows, Shown, filled
from axqua.report.follow_up_tables import follow_up_sentences, follow_up_tables
from axqua.report.sheet import first_sheet, fit_sources, has_tolerance
from axqua.results.calibration import CalibrationResult
from axqua.results.store import Overview

WORKBOOK = "results.xlsx"
_WIDEST = 60  # letters in a column; a longer cell wraps
_FORMATS = {"": "General", "%": "0.0%"}


def write_workbook(folder: Path, overview: Overview) -> None:
    book = Workbook()
    book.remove(book.active)
    for title, parts in _sheets(overview):
        if kept := {heading: rows for heading, rows in parts.items() if len(rows) > 1}:
            _fill(book.create_sheet(title), kept)
    book.save(folder / WORKBOOK)


def _sheets(overview: Overview) -> Iterator[tuple[str, Mapping[str, Rows]]]:
    """Each sheet's title with its tables, by their headings. No title holds a user's text, which Excel restricts."""
    summary = overview.summary
    sheet = first_sheet(overview)
    texts = [[role, name] for role, name in overview.parties.items()]
    texts += [["model", summary.model], ["basis", sheet.basis], ["verdict", " ".join(sheet.judgement)]]
    texts += [["runs", tables.headline(summary)], ["fit", fit_sources(summary)]]
    texts += [*(["limit", one] for one in sheet.limits), *(["note", one] for one in summary.notes)]
    for kind, current in overview.current.items():
        for result in current.values():
            notes = [note for note in result.notes if note not in summary.notes]
            said = " ".join(follow_up_sentences(result))
            texts += [[f"{kind} {result.name}", text] for text in (said, *notes) if text]
    texts += [["out of date", notice] for notice in overview.notices]
    yield "Summary", {"": [["project", summary.name], *texts]}
    yield "Parameters", {"": _parameter_table(summary), "Separate modes": tables.mode_table(summary)}
    yield "Model", {"": situations.model_table(overview), "Boundaries": situations.condition_table(overview)}
    yield "Situations", {"": situations.situation_table(overview), "Variants": situations.difference_table(overview)}
    apart = summary.fit_by_situation.items() if len(summary.fit_by_situation) > 1 else ()
    compared = tables.comparison_tables(summary)
    yield "Fit", {"": compared.pop("Fit")} | {f"Situation {n}": tables.fit_table(fit) for n, fit in apart}
    for title, rows in (
        ("Before and after", tables.before_table(summary)),
        ("Acceptance", sheet.fit if has_tolerance(summary) else []),
        *compared.items(),
        ("Worst points", tables.reading_table(summary.worst_points)),
        ("Blunders", tables.reading_table(summary.blunders)),
        ("Shared errors", tables.discrepancy_table(summary)),
        ("Further measurements", tables.suggestion_table(summary)),
    ):
        yield title, {"": rows}
    for kind, current in overview.current.items():
        named = ((result.name, table) for result in current.values() for table in follow_up_tables(result))
        yield kind.capitalize(), {f"{name}: {table.title.lower()}": table.rows for name, table in named}
    yield "Least squares", {"": tables.least_squares_table(summary)}
    yield "Failed runs", {"": tables.failure_table(summary)}
    yield "Checks", {"": tables.check_table(summary.checks)}


def _parameter_table(summary: CalibrationResult) -> Rows:
    """The table of the parameters, with what only the first sheet of the page says of each."""
    more = [["friction law", "meaning"], *([one.law or "", one.comment or ""] for one in summary.parameters.values())]
    return filled([[*row, *own] for row, own in zip(tables.parameter_table(summary), more, strict=True)], *more[0])


def _fill(sheet: Worksheet, parts: Mapping[str, Rows]) -> None:
    """The tables one below the other."""
    row = 1
    widths: dict[int, int] = {}
    for heading, rows in parts.items():
        if heading:
            _write(sheet.cell(row, 1), heading).font = Font(bold=True, size=12)
            row += 1
        for number, cells in enumerate(_split_ranges(rows)):
            for column, text in enumerate(cells, 1):
                cell = _write(sheet.cell(row + number, column), text)
                widths[column] = max(widths.get(column, 10), len(text))
                if number == 0:
                    cell.font = Font(bold=True)
                    cell.border = Border(bottom=Side("thin"))
                if len(text) > _WIDEST:
                    cell.alignment = Alignment(wrap_text=True, vertical="top")
        row += len(rows) + 1
    for column, width in widths.items():
        sheet.column_dimensions[get_column_letter(column)].width = min(width, _WIDEST) + 3
    if list(parts) == [""]:
        sheet.freeze_panes = "A2"


def _split_ranges(rows: Rows) -> Iterator[tuple[str, ...]]:
    """A column of ranges becomes two columns of numbers."""
    columns: list[list[str]] = []
    for header, *cells in zip(*rows, strict=True):
        ranges = [cell.values if isinstance(cell, Shown) and len(cell.values) == 2 else (None, None) for cell in cells]
        if set(ranges) == {(None, None)}:
            columns.append([header, *cells])
            continue
        for end, word in enumerate(("from", "to")):
            columns.append([f"{header}, {word}", *(Shown("", values[end]) for values in ranges)])
    return zip(*columns, strict=True)


def _write(cell: Cell, text: str) -> Cell:
    if isinstance(text, Shown):
        if text.values:
            cell.value, cell.number_format = text.values[0], _FORMATS.get(text.unit, f'General" {text.unit}"')
    elif text:
        cell.value = ILLEGAL_CHARACTERS_RE.sub(" ", text.strip())
        cell.data_type = "s"  # never a formula or an error value, whatever it starts with
        cell.quotePrefix = text.lstrip()[:1] in ("=", "+", "-", "@")  # nor once the cell is edited
    return cell
