"""The names and units of columns."""

import pytest
from pytest import approx

from axqua.core.quantities import BED_CHANGE, DEPTH, LEVEL, SPEED, TKE, U, V, W


@pytest.mark.parametrize(
    ("quantity", "headers"),
    [
        (DEPTH, "h|Depth|water_depth|WaterDepth|FinalD|TotalD|total depth|WATER DEPTH|WATER DEPTH_DATA|depth_m"),
        (LEVEL, "water_level|WSE|stage|FREE SURFACE|Water level (m a.s.l.)|WSE [m ü. NHN]"),
        (SPEED, "speed|U_h|u_mag|SCALAR VELOCITY|speed_m_s|Speed [m s⁻¹]"),
        (U, "u|vx|VelX|ux|u_x|v(x)|v_x|VELOCITY U"),
        (V, "v|vy|VelY|uy|u_y|v(y) [m/s]|v_y|VELOCITY V"),
        (W, "w|vz|VelZ|uz|U_z|v(z)|v_z|VELOCITY W"),
        (TKE, "tke|TKE [m²/s²]|TURBULENT ENERG.|TURBULENT ENERGY"),
        (BED_CHANGE, "bed_change|dz|dz DoD [m] (auto)|CUMUL BED EVOL|BED EVOLUTION"),
    ],
)
def test_each_quantity_stands_alone_under_each_of_its_names(site, quantity, headers):
    for header in headers.split("|"):
        assert site.values(site.text(f"x;y;{header}\n1;2;0.4\n"), [quantity]) == [0.4], header


@pytest.mark.parametrize("names", ["Easting,Northing,Alt.", "East.,North.,bed", "E,N,Z", "Ostwert,Nordwert,elevation"])
def test_positions_are_known_by_each_of_their_names(site, names):
    assert site.targets(site.text(f"{names},h\n1,2,3,0.4\n"))[["x", "y", "z"]].to_numpy().tolist() == [[1, 2, 3]]


def test_units_are_converted(site):
    site.text("x,y,u [cm/s],v [cm/s],depth (ft)\n1,2,30,40,2\n")
    assert site.values(quantities=(SPEED, DEPTH)) == approx([0.5, 0.6096])


def test_without_its_unit_a_speed_of_50_is_implausible(site):
    message = site.refusal(site.text("x,y,u,v,depth\n1,2,30,40,2\n"), [SPEED])
    assert "survey.csv, row 2: column 'u' holds '30', and 30 m/s is implausible" in message
    assert "`u [cm/s]`" in message


def test_a_chute_may_be_fast_if_it_states_its_unit(site):
    assert site.values(site.text("x,y,speed [m/s]\n1,2,18\n"), [SPEED]) == [18]


def test_a_unit_for_a_header_that_also_names_another_quantity_is_refused(site):
    source = {"values": site.text("x,y,h,depth\n1,2,167,0.4\n"), "columns": {LEVEL: "h"}}
    assert "'h' under `units` may mean WATER DEPTH" in site.refusal([source | {"units": {"h": "cm"}}], [LEVEL, DEPTH])
    assert site.values([source | {"units": {3: "cm"}}], [LEVEL, DEPTH]) == [1.67, 0.4]


def test_a_key_means_the_same_under_units_as_under_columns(site):
    name = site.text("x,y,depth,sounding\n1,2,1.67,40\n")
    source = {"values": name, "columns": {LEVEL: "depth", "depth": "sounding"}, "units": {"depth": "cm"}}
    assert site.values([source], [LEVEL, DEPTH]) == [1.67, 0.4]
