"""A key of a file is obeyed or refused: what each one needs of the file, so that none is passed over in silence."""

from collections.abc import Collection

from axqua.case.sources import TableKeys
from axqua.core.quantities import ARRIVAL, LEVEL, SPEED, U, V
from axqua.measurements import fields
from axqua.measurements.reader import Readings
from axqua.measurements.reading_log import ReadingLog

# What a file may be or have, besides fields.
TABLE = "table"
WORKBOOK = "sheets"
TEXT = "separators"
HEADER = "row of headers"
LAYER = "GIS layer"
EXTENT = "`kind: extent`"
KEY_COLUMN = "column of that name"

# For each key, that of which a file needs at least one. A key without any is obeyed in every file that takes it.
NEEDS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("file", "values", "positions", "kind", "name", "category", "crs_epsg", "statistic"), ()),
    **dict.fromkeys(("where", "ignore", "errors", "acceptance"), ()),
    **dict.fromkeys(("columns", "units", "missing", "at", "repeats", "group_key", "profile"), (TABLE,)),
    **dict.fromkeys(("period", "interval"), (fields.TIME,)),
    **dict.fromkeys(("timezone", "date_order"), (fields.TIME, fields.ARRIVAL_DATE)),
    **dict.fromkeys(("depth", "relative_to"), (ARRIVAL,)),
    **dict.fromkeys(("terrain", "edge_error"), (EXTENT,)),
    "sheet": (WORKBOOK,),
    "header_row": (HEADER,),
    "separator": (TEXT,),
    "layer": (LAYER,),
    "join_key": (KEY_COLUMN,),
    "datum": (LEVEL, fields.Z, fields.BED),
    "heading": (U,),
    "velocity_factor": (SPEED, U, V),
}


def content_of(readings: Readings) -> set[str]:
    """What a table is and has, in the words of `NEEDS`."""
    table, layout = readings.table, readings.layout
    kinds = {
        WORKBOOK: table.sheet,
        TEXT: layout.dialect.separator,
        HEADER: table.sheet or layout.dialect.separator,
        LAYER: table.is_layer,
        KEY_COLUMN: layout.has(fields.ID) and layout.fields[fields.ID].is_named,
        fields.TIME: layout.time_fields,
    }
    return {TABLE, *layout.fields, *readings.frame, *(kind for kind, holds in kinds.items() if holds)}


def require_obeyed(keys: TableKeys, has: Collection[str], log: ReadingLog) -> None:
    """Refuse each stated key for which the file `has` nothing to act on."""
    for key in keys.model_dump(exclude_defaults=True):
        if NEEDS[key] and not set(NEEDS[key]) & set(has):
            lack = f"`{key}` would change nothing, since it has no {' or '.join(NEEDS[key])}."
            log.refuse("idle_key", lack, "Remove the key, or check the file and its `columns`.")
