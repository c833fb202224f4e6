"""The IDs of points."""

import unicodedata

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from axqua.core.text import quoted
from axqua.measurements.reading_log import ReadingLog
from axqua.tables.table import Column

_SHOWN = 5  # IDs


def read_ids(column: Column) -> pd.Series:
    """The IDs as text, where 1.0 is 1."""
    text = column.as_text()
    if pc.any(pc.match_substring_regex(text, r"^'|^0.*'$|[.,]0+$|[^ -~]")).as_py():
        if not pc.all(pc.string_is_ascii(text)).as_py():  # some releases of Arrow decompose where they should compose
            text = pa.array([cell and unicodedata.normalize("NFC", cell) for cell in text.to_pylist()], pa.string())
        text = pc.replace_substring_regex(text, r"^'?(\d+)(?:[.,]0+)?'?$", r"\1")
    return text.to_pandas()


def as_keys(ids: pd.Series) -> pd.Series:
    """For a join, in which 01 is 1 too."""
    return ids.str.replace(r"^0+(\d+)$", r"\1", regex=True) if ids.str.startswith("0").any() else ids


def require_unique(ids: pd.Series, rows: pd.Series, remedy: str, log: ReadingLog) -> None:
    """Refuse each of the first few IDs that stand in several rows. `rows` has their numbers, by the index of `ids`."""
    ids = as_keys(ids)
    if ids.nunique() == ids.count():
        return
    twice = ids[ids.duplicated() & ids.notna()].unique()
    for name in twice[:_SHOWN]:
        log.refuse("repeated_id", f"the ID {quoted(name)} stands more than once.", remedy, rows[ids.index[ids == name]])
    if len(twice) > _SHOWN:
        log.refuse("repeated_id", f"{len(twice) - _SHOWN:,} more IDs stand more than once.", remedy)
