"""Rows that do not fit their record are refused, and true records are not."""

import numpy as np
import pytest

from axqua.core.quantities import DEPTH, LEVEL

FLOOD = [8.0, 10.4, 27.9, 59.7, 91.9, 113.2, 120.0, 114.5, 101.0, 83.2, 64.8, 48.1, 34.6, 24.4]
START = "2021-07-14T00:00Z"
DAY = [START, "2021-07-15T00:00Z"]


def flood(site, flows, years=None):
    rows = [f"{(years or {}).get(hour, 2021)}-07-14T{hour:02}:00Z,{flow}\n" for hour, flow in enumerate(flows)]
    calibration = {"start": START, "hydrographs": {1: site.text("time,Q\n" + "".join(rows), "inflow.csv")}}
    return [{"values": site.text("x,y,wse\n50,0,102.9\n"), "statistic": "maximum"}], [LEVEL], calibration


def gauge(site, header, values, **keys):
    rows = "".join(f"2021-07-14T00:{step:02}Z,{value}\n" for step, value in enumerate(values))
    return [{"values": site.text(f"time,{header}\n{rows}"), "at": [1, 2], **keys}]


@pytest.mark.parametrize(
    ("changes", "years", "said"),
    [
        ({5: 0, 6: 0, 7: 0}, None, "rows 7, 8 and 9: its discharge jumps to or from 0"),
        ({3: 597}, None, "row 5: the discharge is 597 m3/s between 27.9 and 91.9"),
        ({6: 12.0}, None, "row 8: the discharge is 12 m3/s"),
        ({}, {6: 2012}, "row 8: the time lies 3,287 days from"),
        ({}, {13: 2022}, "row 15: the time lies 365 days from"),
    ],
)
def test_a_stray_row_of_a_hydrograph_is_refused(site, changes, years, said):
    flows = [changes.get(hour, flow) for hour, flow in enumerate(FLOOD)]
    assert said in site.refusal(*flood(site, flows, years))


@pytest.mark.parametrize(
    "flows", [FLOOD, [0, 100, 0, 80, 0], [10, 10, 100, 10, 10], [0, 0, 500, 480, 470], [50, 50, 0, 0, 50, 50, 0]]
)
def test_a_sketched_sudden_or_switched_flood_is_read(site, flows):
    assert site.study(*flood(site, flows)).calibration[0].situation.hydrographs[1].flows == tuple(flows)


def test_check_shows_the_peak_and_the_span_of_a_hydrograph_and_its_warnings(site):
    case = flood(site, FLOOD)
    site.text("time [h],Q,quality\n0,25,good\n12,60,estimated\n48,25,good\n", "inflow.csv")
    shown = site.shown(*case)
    assert "hydrograph of inflow 1: 0 to 172800 s, a peak of 60 m3/s at 43200 s" in shown
    assert "warning: inflow.csv, row 3: flagged as 'estimated'" in shown


def test_the_faults_of_two_hydrographs_and_of_a_gauge_are_reported_at_once(site):
    files = {1: site.text("time [h],Q\n0,5\n1,x\n", "one.csv"), 2: site.text("time [h],Q\n0,5\n0,6\n", "two.csv")}
    record = site.text("time,wse\n2021-07-14 01:00,1.2\n2021-07-14 02:00,1.3\n")
    said = site.refusal([{"values": record, "at": [1, 2]}], [LEVEL], {"start": START, "hydrographs": files})
    assert [part for part in ("one.csv, row 3", "two.csv, rows 2 and 3", "no time zone") if part not in said] == []


@pytest.mark.parametrize("at", [(0, 1), (7, 19), (23, 24)])
@pytest.mark.parametrize(("header", "quantity"), [("wse", LEVEL), ("depth", DEPTH)])
def test_zeros_in_a_period_are_not_averaged_in(site, header, quantity, at):
    values = [0 if step in at else 1.2 + 0.01 * (step % 2) for step in range(25)]
    keys = {"period": DAY, **({"datum": 100.5} if quantity == LEVEL else {})}
    assert "jumps to or from 0" in site.refusal(gauge(site, header, values, **keys), [quantity], solver="mock")
    (mean,) = site.values(gauge(site, header, values, missing=0, **keys), [quantity], solver="mock")
    assert 1.2 < mean - keys.get("datum", 0) < 1.21


@pytest.mark.parametrize("seed", range(5))
def test_a_tide_that_passes_zero_and_a_flat_that_dries_are_read(site, seed):
    random = np.random.default_rng(seed)
    tide = (2 * np.sin(np.arange(60) * random.uniform(0.1, 0.5) + random.uniform(0, 6))).round(1)
    assert site.values(gauge(site, "wse", tide), [LEVEL], {"start": START}) == tide.tolist()
    assert site.values(gauge(site, "depth", tide.clip(0)), [DEPTH], {"start": START}) == tide.clip(0).tolist()


def test_a_tide_may_be_fastest_at_zero_but_may_not_rest_there(site):
    tide = [1.4, 1.7, 1.4, 0.8, 0, -0.8, -1.4, -1.7, -1.4, -0.8, 0, 0.8, 1.4]
    assert site.values(gauge(site, "wse", tide), [LEVEL], {"start": START}) == tide
    tide[3:6] = 0, 0, 0
    assert "jumps to or from 0" in site.refusal(gauge(site, "wse", tide), [LEVEL], {"start": START})


def test_a_front_may_arrive_at_once(site):
    front = [0, 0, 2.1, 2.05, 2.0]
    assert site.values(gauge(site, "depth", front), [DEPTH], {"start": START}) == front


def test_two_series_below_each_other_are_refused_and_two_parts_of_one_are_not(site):
    def record(offset):
        minutes = [*range(0, 20, 2), *range(1, 20, 2)]
        rows = "".join(f"{60 * minute},{1 + minute / 50 + offset * (minute % 2):.2f}\n" for minute in minutes)
        return [{"values": site.text(f"time [s],wse\n{rows}"), "at": [1, 2]}], [LEVEL]

    assert "row 12: its times begin again" in site.refusal(*record(0.4))
    assert len(site.values(*record(0))) == 20
