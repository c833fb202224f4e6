"""The tables of validations, predictions and verifications, for the terminal, the page and the workbook."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from axqua.core.quantities import DEPTH, LEVEL, QUANTITIES, quantity_label
from axqua.core.text import counted, listed
from axqua.report.cells import (
    HECTARE,
    Rows,
    Shown,
    amount,
    count,
    discharge_text,
    duration,
    filled,
    fixed,
    share,
    shown,
    span,
)
from axqua.report.tables import comparison_tables, reading_table
from axqua.report.verdicts import tolerance_sentence
from axqua.results.prediction import Change, Extreme, PredictionResult
from axqua.results.result import FollowUpResult
from axqua.results.situation import Banded, SituationResult
from axqua.results.validation import ValidationResult
from axqua.results.verification import Agreement, VerificationResult

_DECIMALS = 3  # of a change, which is then to the millimetre
_CAUSES = (
    "The last three columns say where the band comes from: "
    "the calibrated values, an uncertain discharge, and the model's own error."
)


class Table(NamedTuple):
    title: str
    rows: Rows
    note: str = ""  # for the page


def prediction_table(result: PredictionResult) -> Rows:
    """A row for each quantity. The level has no mean, since that of a whole valley says nothing."""
    rows = [["at the wet points", "mean", "largest"]]
    for quantity, found in result.summary.items():
        mean = "" if quantity == LEVEL else shown(found.mean, 0.1)
        rows.append([result.label(quantity), mean, shown(found.max, 0.1)])
        if shares := found.shares:
            rows[0][3:] = ["95 % band width", *shares]
            rows[-1].append(shown(found.mean_band_width, digits=2))
            rows[-1] += ["unknown" if part is None else share(part) for part in shares.values()]
    return rows


def change_table(result: PredictionResult) -> Rows:
    rows = [["planned minus present", "highest", "95 % band", "at", "lowest", "95 % band", "at"]]
    changes = [(f"{result.label(name)}, along the river", one) for name, one in result.change_along_river.items()]
    for label, found in (*changes, *((result.label(name), one) for name, one in result.change.items())):
        rows.append([label, *_extreme_cells(found.highest), *_extreme_cells(found.lowest)])
    return filled(rows, "95 % band")


def series_table(result: PredictionResult) -> Rows:
    rows = [["hydrograph", "quantity", "peak", "95 % band", "at", "volume (m3)", "95 % band"]]
    for one in result.series:
        peak = _banded_cells(one.peak, partial(shown, resolution=0.1 if one.quantity == LEVEL else None))
        volume = _banded_cells(one.volume, amount)
        rows.append([one.id, quantity_label(one.quantity), *peak, duration(one.peak_time), *volume])
    return filled(rows, "95 % band", "volume (m3)")


def series_change_table(result: PredictionResult) -> Rows:
    rows = [["planned minus present", "quantity", "peak", "95 % band", "its time", "volume (m3)", "95 % band"]]
    for one in result.series if result.compare_with else ():
        peak = _banded_cells(one.peak_change, _signed)
        volume = _banded_cells(one.volume_change, amount)
        rows.append([one.id, quantity_label(one.quantity), *peak, duration(one.peak_time_change), *volume])
    return filled(rows, "95 % band", "volume (m3)")


def _banded_cells(found: Banded | Extreme | None, cell: Callable[[float | None], Shown]) -> list[str]:
    """The value, and its band."""
    if found is None:
        return ["", ""]
    value = found.modelled if isinstance(found, Banded) else found.value
    return [cell(value), "" if found.low95 is None else span(cell(found.low95), cell(found.high95))]


def _extreme_cells(extreme: Extreme | None) -> list[str]:
    return [*_banded_cells(extreme, _signed), _place(extreme)] if extreme else [shown(None), "", ""]


def _place(extreme: Extreme) -> str:
    return f"ID {extreme.id}" if extreme.km is None else f"km {extreme.km:.2f}"


def _signed(change: float | None) -> Shown:
    return fixed(change, _DECIMALS, "+")


def _with_band(cells: Sequence[str], unit: str) -> str:
    value, band = cells
    return f"{value} {unit} (95 % band: {band})" if band else f"{value} {unit}"


def agreement_table(summary: Mapping[str, Agreement]) -> Rows:
    rows = [["quantity", "points", "RMSE, rigid lid", "RMSE, vof", "RMS of vof minus lid", "beyond the error"]]
    for name, q in summary.items():
        sizes = (shown(size, digits=2) for size in (q.rigid_lid.rmse, q.vof.rmse, q.rms_difference))
        rows.append([quantity_label(name), count(q.n), *sizes, count(q.n_differing)])
    return rows


def follow_up_tables(result: FollowUpResult) -> list[Table]:
    """The result's tables that have a row, the main one first."""
    if isinstance(result, ValidationResult):
        tables = [Table(title, rows) for title, rows in comparison_tables(result).items()]
        tables.append(Table("Worst points", reading_table(result.worst_points)))
    elif isinstance(result, PredictionResult):
        has_bands = any(found.shares for found in result.summary.values())
        values = Table("Values", prediction_table(result), _CAUSES if has_bands else "")
        series = Table("Hydrographs", series_table(result)), Table("Their change", series_change_table(result))
        tables = [Table("Change", change_table(result)), values, *series]
    else:
        assert isinstance(result, VerificationResult)
        tables = [Table("Agreement", agreement_table(result.summary))]
    return [table for table in tables if len(table.rows) > 1]


def follow_up_sentences(result: FollowUpResult) -> list[str]:
    """What was simulated, and what it comes to."""
    if not isinstance(result, SituationResult):
        return []
    sentences = []
    if result.discharge:
        kind = "An unsteady flow that peaks at" if result.flood else "A steady discharge of"
        sentences.append(f"{kind} {discharge_text(result.discharge)} m3/s was simulated.")
    if isinstance(result, ValidationResult) and result.accepted is not None:
        sentences.append(tolerance_sentence(result.accepted))
    if isinstance(result, PredictionResult):
        sentences += _change_sentences(result) if result.compare_with else []
        sentences += _flood_sentences(result)
    return sentences


def _flood_sentences(result: PredictionResult) -> Iterator[str]:
    if area := result.flooded_area:
        unit, size = ("ha", HECTARE) if area.modelled >= HECTARE else ("m2", 1.0)
        yield f"The water covers {_with_band(_banded_cells(area, partial(amount, unit=size)), unit)}."
    if DEPTH in result.summary and (deepest := result.summary[DEPTH].max):
        yield f"The greatest predicted depth is {deepest:.2f} m."
    if least := result.least_freeboard:
        freeboard = _with_band(_banded_cells(least, partial(fixed, decimals=2)), "m")
        yield f"The least freeboard is {freeboard}, at {_place(least)}."
    if result.wall and result.wall.n_flooded:
        part = share(result.wall.n_flooded / result.wall.n_nodes)
        yield f"The flood stands against {part} of the model's wall, which may hold it back."


def _change_sentences(result: PredictionResult) -> list[str]:
    quantity = result.main_change
    change = (result.change | result.change_along_river)[quantity]
    subject = QUANTITIES[quantity].label
    if quantity in result.change_along_river:
        subject += " along the river"
    unit = QUANTITIES[quantity].unit
    moves = []
    bands = []
    for move, extreme, sign in (("rise", change.highest, 1), ("fall", change.lowest, -1)):
        if extreme and round(sign * extreme.value, _DECIMALS) > 0:
            where = "" if extreme.km is None else f" at {_place(extreme)}"
            moves.append(f"{move}s by up to {abs(extreme.value):.{_DECIMALS}f} {unit}{where}")
            if band := _extreme_cells(extreme)[1]:
                bands.append(f"The 95 % band of that {move} is {band} {unit}.")
    sentences = [f"Against {result.compare_with}, the {subject} {listed(moves) or _without_change(change, quantity)}."]
    sentences += bands
    if result.differences is not None:  # an earlier release did not record them
        differences = listed([one.text for one in result.differences]) or "nothing that moves the water"
        sentences.append(f"The two runs differ in {differences}.")
    are_nodes = bool(result.change_along_river)  # whose count tells a reader nothing
    for points, state in (result.n_newly_wet, "newly flooded"), (result.n_newly_dry, "no longer flooded"):
        if points and not are_nodes:
            sentences.append(f"{counted(points, 'point')} {'is' if points == 1 else 'are'} {state}.")
    return sentences


def _without_change(change: Change, quantity: str) -> str:
    if not (change.highest and change.lowest):
        return "cannot be compared, since no point is wet in both"
    if change.highest.value == change.lowest.value == 0:
        return "changes by exactly 0: both runs give the very same numbers"
    return f"changes by less than {10**-_DECIMALS:g} {QUANTITIES[quantity].unit}"
