"""Tables as people save and type them."""

import datetime
import zipfile

import pandas as pd
import pytest

from axqua.core.quantities import DEPTH, SPEED, TKE
from axqua.tables import limits

CLEAN = "ID,x,y,depth [m],speed [m/s],site\n1,1394.935,2148.6,0.269,0.572,Süd\n2,1395.5,2149.607,1.250,1.5,Höhe\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
HEADER, FIRST, SECOND = CLEAN.splitlines()
SAVED = {
    "semicolons and decimal commas": GERMAN,
    "semicolons and decimal points": CLEAN.replace(",", ";"),
    "points between thousands": GERMAN.replace("139", "1.39").replace("214", "2.14"),
    "blanks between thousands": GERMAN.replace("139", "1\xa039").replace("214", "2 14"),
    "commas between thousands": CLEAN.replace("1394.935", '"1,394.935"'),
    "quoted decimal commas": "\n".join('"' + line.replace(";", '","') + '"' for line in GERMAN.splitlines()),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned with blanks": CLEAN.replace(",", "   ").replace("\n", "  \n "),
    "a blank after each comma": CLEAN.replace(",", ", "),
    "a title": f"Depth, and other things; measured in May\n\n{CLEAN}",
    "export details": f"Operator:,XX\nDate:,2025-09-30\nDepth,m\n\n{CLEAN}",
    "a hint for Excel": f"sep=;\n{GERMAN}",
    "group names": f",Position,,Depth,Velocity,\n{CLEAN}",
    "a units row": f"ID,x,y,depth,speed,site\n-,m,m,(m),[m/s],\n{FIRST}\n{SECOND}\n",
    "empty rows": f"\n{HEADER}\n\n{FIRST}\n   \n,,,,,\n{SECOND}\n,,,,,\n\n",
    "a totals row": f"{CLEAN}Total,2790.435,4298.207,1.519,2.072,\n",
    "a remark below": f"{CLEAN}\nmeasured at low water\n",
    "a comment": f"# {HEADER}\n{FIRST}\n# moved, after lunch, to, the, other, bank, 2\n{SECOND}\n",
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "capitals": CLEAN.upper(),
    "short and long rows": f"{HEADER}\n{FIRST.removesuffix(',Süd')}\n{SECOND},,",
    "a line break in a cell": CLEAN.replace("Süd", '"Süd,\nlinks"'),
    "units beside the numbers": CLEAN.replace("0.269", "26.9 cm").replace("1.5,", "1.5 m/s,"),
    "exponents and signs": CLEAN.replace("0.269", "+2.69E-01").replace("\n1,", "\n1.0,"),
}


def _clean(site):
    return site.targets(site.text(CLEAN, "clean.csv"), (DEPTH, SPEED))


def test_the_clean_table_gives_its_values(site):
    targets = _clean(site)
    assert targets[["id", "x", "value"]].to_numpy().tolist() == [
        ["1", 1394.935, 0.269],
        ["2", 1395.5, 1.25],
        ["1", 1394.935, 0.572],
        ["2", 1395.5, 1.5],
    ]


@pytest.mark.parametrize("way", SAVED)
def test_a_table_gives_the_same_targets_however_it_was_saved(site, way):
    pd.testing.assert_frame_equal(site.targets(site.text(SAVED[way]), (DEPTH, SPEED)), _clean(site))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_the_encoding_does_not_matter(site, encoding):
    targets = site.targets(site.text("ID;x;y;TKE [cm²/s²]\nSüd;1;2;150\n", encoding=encoding), [TKE])
    assert (targets["id"][0], targets["value"][0]) == ("Süd", 0.015)


def test_a_plain_workbook_gives_the_same_targets_among_other_sheets(site):
    rows = [
        [None, *row] for row in ([1, 1394.935, 2148.6, 0.269, "0,572"], [], ["2", "1395.5", 2149.607, "1,250", 1.5])
    ]
    name = site.sheets(
        notes=[["Measured by wading"]],
        data=[["Survey"], [], [None, "ID", "x", "y", "depth", "speed"], [None, None, "m", "m", "m", "m/s"], *rows],
        statistics=[["depth", "speed"], [0.76, 1.04]],
    )
    pd.testing.assert_frame_equal(site.targets([{"positions": name}], (DEPTH, SPEED)), _clean(site))


def test_a_source_needs_its_sheet_named_and_measurements_take_all_sheets(site):
    name = site.sheets(May=[["x", "y", "h"], [1, 2, 0.3]], June=[["x", "y", "h"], [3, 4, 0.5]])
    assert "'May' and 'June'. Choose one with `sheet`" in site.refusal([{"positions": name}])
    assert "no sheet 'July'" in site.refusal([{"positions": name, "sheet": "July"}])
    assert site.values([{"positions": name, "sheet": "june"}]) == [0.5]
    assert site.values(name) == [0.3, 0.5]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("x,y,H,depth\n1,2,817.2,0.4", "the columns 'H' (817.2) and 'depth' (0.4) both name WATER DEPTH"),
        ("x,y,H [m]\n1,2,817.2", "817.2 m is implausible for WATER DEPTH"),
        ("x,y,depth\n1,2,-0.6", "cannot be negative"),
        ("x,y,depth\n1,2,0.4\n3,4,deep", "row 3: column 'depth' holds 'deep', which is no number"),
        ("x,y,depth\n1,2,inf", "holds 'inf', which is no number"),
        ("x,y,depth\n1,2,<0.05", "holds '<0.05', which is no number"),
        ("x,y,depth [fathom]\n1,2,3", "'fathom' is not understood as the unit"),
        ("x,y,depth [m/s]\n1,2,3", "'m/s' is not understood as the unit"),
        ("x,y,depth [cm]\nm,m,m\n1,2,3", "'cm, m' is not understood"),
        ("x,y,depth [cm],depth_error\n1,2,30,2", "'depth_error' has no unit, while 'depth [cm]' is in cm"),
        ("x,y,depth,u [cm/s],v\n1,2,0.3,30,4", "'v' has no unit, while 'u [cm/s]' is in cm/s"),
        ("x,y,depth\n1,2,45", "45 m is implausible for WATER DEPTH. State its unit"),
        ("x y water depth speed\n1 2 0.4 0.9", "row 2 has 4 cells, and the header has 5. Where blanks"),
        ("x y depth speed\n1 2 0.4 0.9\n3 4     0.8", "row 3 has 3 cells"),
        ("x,y,depth\n1,2,0,4", "row 2 has 4 cells, and the header has 3. With decimal commas"),
        ('x,y,depth\n"1,234",2.5,0.4', "holds '1,234', whose mark may be a decimal one or one for thousands"),
        ("x;y;depth\n1.234;2,5;0,4", "holds '1.234', whose mark may be"),
        ('x,y,depth,note\n1,2,0.4,"open\n3,4,0.5,b\n', "a quotation mark is not closed"),
        ("x,y,depth\n1,2,0.4\nx,y,depth [cm]\n3,4,50", "row 3: 'x y depth [cm]' is a second header"),
        ("ID,x,y,depth\n7,1,2,0.4\n7,3,4,0.5", "rows 2 and 3: the ID '7' stands more than once"),
        ("lon,lat,depth\n11.3,47.5,0.4", "Longitude and latitude are degrees"),
        ("x [deg],y [deg],depth\n11.3,47.5,0.4", "Set `project.crs_epsg`"),
        ("1,2,0.4\n3,4,0.5", "has no header"),
        ("x,y,depth\n", "no rows of data"),
        ("", "is empty"),
        ("depth\n0.4\n", "has no columns"),
        ("x,y,deepness\n1,2,0.4", "nothing measures WATER DEPTH"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(site, table, expected):
    assert expected in site.refusal(site.text(table))


def test_missing_cells_are_left_out_and_each_is_listed_with_file_and_row(site):
    cells = ["-9999", "dry", "", "NaN", "NA", "n/a", "-", "-999.0"]
    site.text("x,y,depth [cm]\n0,0,40\n" + "".join(f"{n},1,{cell}\n" for n, cell in enumerate(cells)))
    assert site.values() == [0.4]
    shown = site.shown()
    for row, cell in enumerate(cells, 3):
        assert f"survey.csv, row {row}: 'depth [cm]' is {repr(cell) if cell else 'empty'}" in shown


def test_rows_keep_their_numbers_below_titles_and_empty_rows(site):
    assert "row 7: column 'h [m]'" in site.refusal(site.text("Title\n\nx,y,h,note\nm,m,m\n1,2,0.4\n\n3,4,?,b\n"))


def test_columns_that_only_share_a_name_are_passed_over(site):
    site.text("x,y,n,depth,W [m],level,velocity,speed\n1,2,60,0.4,12,good,9,0.5\n")
    assert site.targets(quantities=(DEPTH, SPEED))[["y", "value"]].to_numpy().tolist() == [[2, 0.4], [2, 0.5]]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("=A2*0.4", "cell C2: the formula's value was never saved"),
        ("#DIV/0!", "holds '#DIV/0!', which is no number"),
        (datetime.date(2025, 5, 1), "holds '2025-05-01', which is no number"),
        (True, "holds 'True', which is no number"),
    ],
)
def test_a_workbook_cell_that_is_no_number_is_refused(site, cell, expected):
    assert expected in site.refusal(site.sheets(data=[["x", "y", "depth"], [1, 2, cell], [3, 4, 0.5]]))


def _patched(path, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in content for content in parts.values())
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content.replace(old, new))


def test_a_saved_formula_value_is_read_but_a_placeholder_of_zero_is_not(site):
    name = site.sheets(data=[["x", "y", "depth"], [1, 2, "=A2*0.4"]])
    _patched(site.folder / name, b"</f>", b"</f><v>0.4</v>")
    with zipfile.ZipFile(site.folder / name) as archive:
        empty = b"<v />" if b"<v />" in archive.read("xl/worksheets/sheet1.xml") else b"<v></v>"
    _patched(site.folder / name, empty, b"")
    assert site.values(name) == [0.4]
    _patched(site.folder / name, b"<v>0.4</v>", b"<v>0</v>")
    assert "cell C2" in site.refusal(name)


@pytest.mark.parametrize("name", ["a.xlsx", "a.gpkg", "a.shp", "a.geojson", "a.ft", "a.csv"])
def test_a_damaged_or_missing_file_is_refused_by_name(site, name):
    assert f"{name} does not exist" in site.refusal(name)
    (site.folder / name).write_bytes(b"PK\3\4" + bytes(range(256)))
    assert name in site.refusal(name)


def test_input_beyond_the_limits_is_refused(site, monkeypatch):
    with (site.folder / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 10**6)
    assert "the limit is 1,000 MB" in site.refusal("huge.csv")
    name = site.sheets(data=[["x", "y", "h"], [1, 2, 0.4], [5]])
    _patched(site.folder / name, b'r="A3"', b'r="XFD1048576"')
    _patched(site.folder / name, b"A1:C3", b"A1:XFD1048576")
    assert "reaches to column XFD and row 1,048,576" in site.refusal(name)
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    assert "has 3 rows, and the limit is 2" in site.refusal(site.text("x,y,h\n" + "1,2,0.4\n" * 3))


def test_the_case_file_s_separator_wins_over_the_header_s(site):
    name = site.text("x,y,depth,remark; by whom\n1,2,0.4,\n")
    assert "has no columns x and y" in site.refusal(name)
    assert site.values([{"values": name, "separator": "comma"}]) == [0.4]
