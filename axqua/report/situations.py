"""The tables that describe the model, and that set all its situations and variants side by side."""

from collections.abc import Iterator

from axqua.core.quantities import DEPTH, LEVEL
from axqua.core.text import percent
from axqua.report.cells import HECTARE, Rows, Shown, amount, duration, filled, fixed, shown, span
from axqua.results.prediction import PredictionResult
from axqua.results.situation import SituationResult
from axqua.results.store import Overview
from axqua.results.surveyed import Surveyed

_NEGLIGIBLE = 0.001  # a smaller share of the water is not worth a number
_OF_A_PREDICTION = (
    *("greatest depth (m)", "flooded (ha)", "95 % band", "volume (1000 m³)"),
    *("against", "largest rise (m)", "at km"),
)


def _situations(overview: Overview) -> Iterator[tuple[str, str, Surveyed | SituationResult]]:
    """The name, the use and the record of each that is current."""
    for name, surveyed in overview.calibration.situations.items():
        yield name, "calibration", surveyed
    for kind, current in overview.current.items():
        yield from ((one.name, kind, one) for one in current.values() if isinstance(one, SituationResult))


def model_table(overview: Overview) -> Rows:
    return [["subject", "the built model"], *map(list, overview.calibration.description.items())]


def condition_table(overview: Overview) -> Rows:
    rows = [["situation", "boundaries", "duration", "inflow and outflow differ by", "water lost or gained"]]
    for name, _, one in _situations(overview):
        if found := one.conditions:
            boundaries = "; ".join(f"{boundary}: {values}" for boundary, values in found.boundaries.items())
            balance = map(_small_share, (found.flux_imbalance, found.volume_error))
            rows.append([name, boundaries, duration(found.duration) if found.duration else "", *balance])
    return filled(rows, *rows[0][1:])


def _small_share(part: float | None) -> str:
    if part is None:
        return ""
    return Shown(f"under {percent(_NEGLIGIBLE)}" if part < _NEGLIGIBLE else percent(part), part, unit="%")


def situation_table(overview: Overview) -> Rows:
    """A row for each situation. A single one has none, since there is nothing to compare it with."""
    rows = [["situation", "use", "flow", "discharge (m³/s)", *_OF_A_PREDICTION]]
    for name, use, one in _situations(overview):
        is_flood = one.unsteady if isinstance(one, Surveyed) else one.flood
        answer = _answer(one) if isinstance(one, PredictionResult) else {}
        cells = (answer.get(header, "") for header in _OF_A_PREDICTION)
        rows.append([name, use, "flood" if is_flood else "steady", shown(one.discharge), *cells])
    return filled(rows, *rows[0][3:]) if len(rows) > 2 else []


def difference_table(overview: Overview) -> Rows:
    """What each variant really changes, as read back from the runs."""
    rows = [["variant", "against", "differs in"]]
    for one in overview.predictions:
        if one.compare_with and one.differences:
            rows.append([one.name, one.compare_with, "; ".join(part.text for part in one.differences)])
    return rows


def _answer(result: PredictionResult) -> dict[str, str]:
    """A prediction's cells by their header. A rise is that of the river's level, where the points give one."""
    cells: dict[str, str] = {"against": result.compare_with or ""}
    if depth := result.summary.get(DEPTH):
        cells["greatest depth (m)"] = fixed(depth.max, 2)
    if area := result.flooded_area:
        cells["flooded (ha)"] = amount(area.modelled, HECTARE)
        if area.low95 is not None and area.high95 is not None:
            cells["95 % band"] = span(amount(area.low95, HECTARE), amount(area.high95, HECTARE))
    if volume := result.flooded_volume:
        cells["volume (1000 m³)"] = amount(volume.modelled, 1000)
    change = (result.change | result.change_along_river).get(LEVEL)
    if change and (highest := change.highest):
        cells["largest rise (m)"] = fixed(max(highest.value, 0), 3)
        cells["at km"] = fixed(highest.km, 2) if round(highest.value, 3) > 0 else ""
    return cells
