"""The layout alone decides what a table gives."""

import numpy as np
import pytest
from pytest import approx

from axqua.case.sources import TableKeys
from axqua.core.quantities import DEPTH, LEVEL
from axqua.core.zones import zone_named
from axqua.measurements import fields
from axqua.measurements.filling import fill_layout
from axqua.measurements.layout import FieldLayout, Purpose, TableLayout
from axqua.measurements.reader import read
from axqua.measurements.reading_log import ReadingLog
from axqua.measurements.table_file import open_tables
from axqua.tables.delimited import cut_text
from axqua.tables.dialect import Dialect
from axqua.tables.times import TimeFormat


@pytest.mark.parametrize("seed", range(5))
def test_the_reader_obeys_the_layout_whatever_the_headers_say(site, seed):
    rng = np.random.default_rng(seed)
    numbers, flags = rng.uniform(1, 9, (20, 3)).round(2), rng.choice(["a", "b", "bad"], 20)
    rows = "".join(f"{a}|{b}|{c}|{flag}\n" for (a, b, c), flag in zip(numbers, flags, strict=True))
    column = int(rng.integers(1, 4))
    level = FieldLayout(LEVEL, column, "", units=("cm",))
    layout = TableLayout({LEVEL: level}, Dialect(first_row=2, separator="|"), where={4: ("a", "bad")}, datum=7)
    table = cut_text(site.folder / "a.csv", "x;y;z;depth;speed\nx|depth [ft]|level|QC; 2\n" + rows, layout.dialect)
    log = ReadingLog(table.name)
    frame = read(table, layout, log).frame
    assert list(frame) == [fields.ROW, LEVEL]
    assert frame[LEVEL].to_numpy() == approx(7 + numbers[flags != "b", column - 1] / 100)
    assert not log.problems


def test_the_layout_holds_what_the_file_states_and_the_keys_win(site):
    above = "Time zone: UTC+2\nUnit: cm\nNo data: -7\n"
    name = site.text(above + "Date (dd.mm.yy),Time,level,depth,QC\n1.6.24,00:00,167,3,ok\n1.6.24,01:00,9,4,bad\n")
    keys = TableKeys(units={DEPTH: "dm"}, missing="M")
    (table,) = open_tables(site.folder / name, keys, Purpose(fields.ALL))
    layout = fill_layout(table, keys, Purpose(fields.ALL), ReadingLog(table.name))
    assert {name: (one.column, one.unit) for name, one in layout.fields.items()} == {
        fields.DAY: (1, ""),
        fields.TIME: (2, ""),
        LEVEL: (3, "cm"),
        DEPTH: (4, "dm"),
    }
    assert layout.dialect == Dialect(first_row=4, header_rows=1, separator=",")
    assert (layout.missing, layout.rejected) == (("M", "-7"), {5: ("bad",)})
    assert layout.time_fields == (fields.DAY, fields.TIME)
    assert layout.time_format == TimeFormat("", zone_named("+02:00"), "dmy")
