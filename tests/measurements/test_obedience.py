"""Each key changes what a file gives, or is refused, in every kind of source."""

import geopandas
import pytest
import shapely
from pytest import approx

from axqua.case.sources import Source, TableFile
from axqua.core.errors import InputError
from axqua.core.quantities import DEPTH, LEVEL, SPEED, U
from axqua.measurements.obedience import NEEDS
from axqua.study.entries import tolerances_of

# For each key a value that differs from what the files below give without it.
VALUES = {
    "sheet": "other",
    "header_row": 2,
    "separator": "semicolon",
    "columns": {"time": "other"},
    "units": {"other": "cm"},
    "where": {"other": "a"},
    "missing": [101.8, 25, 0.9],
    "ignore": ["other"],
    "timezone": "+02:00",
    "date_order": "mdy",
    "datum": 0.25,
    "statistic": "mean",
    "interval": 600,
    "name": "Bridge",
    "layer": "other",
    "join_key": "other",
    "at": [300, 1],
    "crs_epsg": 4326,
    "period": [0, 100],
    "repeats": "keep",
    "errors": {LEVEL: 0.3},
    "acceptance": {LEVEL: 0.3},
    "velocity_factor": 0.85,
    "depth": 0.3,
    "relative_to": "1",
    "terrain": "other.tif",
    "edge_error": 1.0,
    "group_key": "other",
    "profile": "depth-average",
    "heading": 30,
}
NAME_THE_FILE = {"file", "values", "positions", "kind"}
LABELS = {"category"}
# Two rows at one position, and a vertical.
SURVEY = """ID,x,y,wse,{},% depth
1,50,0,101.8,0.9,0,
2,90,0,101.7,1.0,0,
3,90,0,101.72,1.0,0,
4,130,0,101.6,0.7,0,0.2
4,130,0,101.6,0.6,0,0.6
4,130,0,101.6,0.2,0,0.8
"""


def write(site):
    site.text(SURVEY.format("u,v"))
    site.text(SURVEY.format("VelX,VelY"), "probe.csv")
    site.text("time,Q\n01/06/2024 00:00,25\n01/06/2024 12:00,60\n02/06/2024 09:00,30\n", "inflow.csv")
    site.text("Q [m3/s],WSE [m]\n5,100.8\n25,101.3\n90,102.2\n", "rating.csv")
    geopandas.GeoDataFrame(geometry=[shapely.box(100, -24, 800, 24)], crs=25832).to_file(site.folder / "flood.gpkg")


def study(site, kind, keys):
    sources = {
        "points": {"values": "survey.csv"},
        "flowtracker": {"kind": "flowtracker", "values": "probe.csv", "heading": 90},
        "extent": {"kind": "extent", "positions": "flood.gpkg"},
    }
    source = sources[kind] | keys if kind in sources else sources["points"]
    calibration = {}
    blocks = {}
    if kind == "hydrograph":
        inflow = {"file": "inflow.csv", "timezone": "UTC", "date_order": "dmy"} | keys
        calibration = {"prediction": [{"name": "Flood", "start": "2024-06-01T00:00Z", "hydrographs": {1: inflow}}]}
    if kind == "rating":
        blocks = {"boundaries": {"stage_discharge": {"file": "rating.csv", **keys}}}
    if kind == "prediction points":
        calibration = {
            "prediction": [{"name": "Now", "points": {"file": "survey.csv", **keys} if keys else "survey.csv"}]
        }
    quantities = [LEVEL] if kind == "extent" else [LEVEL, U]
    return site.study([source], quantities, calibration, solver="mock", **blocks)


def outcome(found):
    (survey,) = found.calibration
    targets = survey.targets
    return (
        targets.table("").to_csv(),
        targets.source.tolist(),
        tolerances_of(found.case, survey.name, targets.source[0]),
        [one.situation.hydrographs for one in found.prediction],
        found.rating and (found.rating.discharges.tolist(), found.rating.levels.tolist()),
    )


def test_every_key_of_the_schema_says_what_it_needs_and_is_tried_below():
    keys = Source.model_fields.keys() | TableFile.model_fields.keys()
    assert keys == NEEDS.keys() == VALUES.keys() | NAME_THE_FILE | LABELS


@pytest.mark.parametrize("kind", ["points", "flowtracker", "extent", "hydrograph", "rating", "prediction points"])
def test_a_key_is_obeyed_or_refused(site, kind):
    write(site)
    plain = outcome(study(site, kind, {}))
    idle = []
    for key, value in VALUES.items():
        keys = {"statistic": "mean", "interval": 600} if key in ("statistic", "interval") else {key: value}
        try:
            idle += [key] if outcome(study(site, kind, keys)) == plain else []
        except InputError:
            continue
    assert idle == []


def test_the_errors_of_a_source_replace_the_default_and_yield_to_a_cell(site):
    marks = site.text("x,y,wse,wse_error\n1,2,10.1,\n3,4,10.2,0.01\n", "marks.csv")
    others = site.text("x,y,wse\n5,6,10.3\n")
    sources = [{"values": marks, "errors": {LEVEL: 0.015}}, {"values": others}]
    found = site.targets(sources, [LEVEL], {"instrument_error": {LEVEL: 0.04}})
    assert found["own_error"].tolist() == [0.015, 0.01, 0.04]


def test_the_velocity_factor_scales_speeds_and_their_errors_but_no_depth(site):
    video = site.text("x,y,u,v,u_error,v_error,depth\n1,2,0.6,0.8,0.1,0.1,1.5\n")
    found = site.targets([{"values": video, "velocity_factor": 0.8}], [SPEED, DEPTH])
    assert found["value"].tolist() == approx([0.8, 1.5])
    assert found["own_error"].tolist() == approx([0.08, 0.02])


@pytest.mark.parametrize(
    "keys", [{"datum": 5}, {"velocity_factor": 0.85}, {"errors": {LEVEL: 0.1}}, {"acceptance": {LEVEL: 0.1}}]
)
def test_a_key_for_a_quantity_that_the_file_lacks_is_refused(site, keys):
    assert f"`{next(iter(keys))}`" in site.refusal([{"values": site.text("x,y,depth\n1,2,0.5\n"), **keys}])
