"""Seeded property: numbers read back as they were, in whichever convention they were written."""

import numpy as np
import pytest

from axqua.tables.delimited import cut_text
from axqua.tables.dialect import Dialect
from axqua.tables.numbers import read_numbers


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("decimal", "thousands"), [(".", ""), (",", ""), (".", ","), (",", "."), (",", " "), (".", "'")]
)
def test_numbers_read_back_in_every_convention(tmp_path, seed, decimal, thousands):
    rng = np.random.default_rng(seed)
    digits = rng.integers(0, 5, 300)
    written = [f"{rng.normal() * 10 ** rng.uniform(-1, 7):,.{places}f}" for places in digits]
    marks = str.maketrans({",": thousands, ".": decimal})
    text = "n;v\n" + "".join(f"1;{cell.translate(marks)}\n" for cell in written)
    table = cut_text(tmp_path / "a.csv", text, Dialect(separator=";"))
    expected = np.array([float(cell.replace(",", "")) for cell in written])
    expected[np.isin(expected, (-999, -9999))] = np.nan
    np.testing.assert_array_equal(read_numbers(table, table.columns[1]).values, expected)
