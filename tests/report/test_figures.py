from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import ListedColormap
from matplotlib.image import imread
from matplotlib.text import Text

from axqua.core.situations import Situation
from axqua.report import figures, fonts
from axqua.report.fit import thinned
from axqua.report.hydrographs import draw_records
from axqua.report.names import gauge_pages
from axqua.report.profile import draw_profile
from axqua.results.profile import Profile
from axqua.results.river_axis import RiverAxis
from benchmarks.linear_river import finished
from tests.results.tables import residuals

pytestmark = pytest.mark.filterwarnings("error:Glyph .* missing", "error:AutoDateLocator")


@pytest.fixture
def faults(monkeypatch):
    """Collects each text that a saved figure cuts off, or that covers another."""
    found, save, draw, drawn = [], FigureCanvasAgg.print_png, Text.draw, {}

    def drawing(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            drawn[text] = text.get_window_extent(renderer).padded(-2)

    def saving(canvas, path, **options):
        drawn.clear()
        save(canvas, path, **options)
        boxes, page = list(drawn.items()), canvas.figure.bbox
        for place, (text, box) in enumerate(boxes):
            if not (page.contains(*box.p0) and page.contains(*box.p1)):
                found.append((path.name, "cut off", text.get_text()))
            found.extend(
                (path.name, text.get_text(), other.get_text()) for other, its in boxes[:place] if box.overlaps(its)
            )

    monkeypatch.setattr(Text, "draw", drawing)
    monkeypatch.setattr(FigureCanvasAgg, "print_png", saving)
    return found


@pytest.mark.parametrize(("parameters", "gauges"), [(4, 22), (12, 0), (60, 0)])
def test_no_text_is_cut_off_or_covered(tmp_path, faults, parameters, gauges):
    names = [f"河道 नदी Überflutungsfläche links, oberhalb der Brücke {number}" for number in range(parameters)]
    case = finished(tmp_path, parameters, 110, names, gauges=gauges, nodes=2000, blunders=[3])
    case.write()
    assert {path.stem for path in case.folder.glob("hydro*")} == {f"{kind}-base" for kind in gauge_pages(gauges)}
    assert faults == []


def test_the_check_of_the_layout_sees_a_fault(tmp_path, faults):
    with figures.panels(tmp_path / "a.png", 1) as (axes,):
        for x in (0.5, 0.51, 0.99):
            axes.figure.text(x, 0.5, "river")
    assert [fault[1] for fault in faults] == ["river", "cut off"]


@pytest.mark.parametrize("hours", [0.2, 1.7, 30, 24 * 55, 24 * 400])
def test_dates_of_any_span_are_legible(tmp_path, faults, hours):
    time, gauge = np.tile(np.linspace(0, 3600 * hours, 900), 11), np.repeat(list("ABCDEFGHIJK"), 900)
    table = residuals(np.sin(time), np.sin(time), time=time, gauge=gauge)
    draw_records(tmp_path, None, Situation(start=datetime(2021, 7, 14, 22, tzinfo=ZoneInfo("Europe/Berlin"))), table)
    assert (tmp_path / "hydrographs-base.png").is_file()
    assert faults == []


@pytest.fixture
def installed(monkeypatch):
    def install(*paths):
        monkeypatch.setattr(font_manager, "findSystemFonts", lambda: list(paths))
        fonts._family_of.cache_clear()

    yield install
    fonts._family_of.cache_clear()


def test_a_name_without_a_font_is_spelled_in_latin_letters(installed):
    installed()
    assert figures.shortened("Река Süd 河道", 40) == "Река Süd HeDao"


def test_a_letter_is_drawn_in_an_installed_font_that_has_it(tmp_path, installed):
    letter = "\N{MATHEMATICAL SCRIPT CAPITAL A}"
    installed(font_manager.findfont("STIXGeneral:italic"))
    with figures.panels(tmp_path / "a.png", 1) as (axes,):
        title = axes.set_title(figures.shortened(f"Zone {letter}", 40))
    assert (title.get_text(), title.get_fontfamily()) == (
        f"Zone {letter}",
        [fonts.DEFAULT, "fallback STIXGeneralItalic"],
    )


def test_thinning_keeps_the_blunders_and_the_worst_reading():
    difference, blunder = np.random.default_rng(0).normal(size=50_000), np.arange(50_000) == 77
    shown = thinned(residuals(np.zeros(50_000), difference, blunder_probability=1.0 * blunder))
    assert len(shown) < 5000 and {77, np.abs(difference).argmax()} <= set(shown.index)


@pytest.mark.parametrize("size", [(11_000, 300), (30, 900), (4, 0.3)], ids=["valley", "gorge", "flume"])
def test_a_map_has_true_proportions_and_a_scale_bar_as_long_as_it_says(tmp_path, faults, size):
    outline = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size + [712_000, 5_340_000]
    with figures.maps(tmp_path / "a.png", 1, outline, [outline]) as (axes,):
        pass
    across, up = np.ptp(axes.transData.transform(outline), axis=0) / size
    length, unit = axes.texts[0].get_text().split()
    assert across == pytest.approx(up)
    bar = axes.lines[-1]
    pixels = np.ptp(bar.get_transform().transform(bar.get_xydata())[:, 0])
    assert pixels / across == pytest.approx(float(length) * {"m": 1, "km": 1000}[unit])
    assert faults == []


@pytest.mark.parametrize(("fall", "panels"), [(0.5, 1), (22, 2)])
def test_under_a_steep_river_the_residuals_stand_in_the_band(tmp_path, faults, monkeypatch, fall, panels):
    drawn = []
    monkeypatch.setattr(figures, "_add_legend", lambda figure: drawn.extend(figure.axes))
    km = np.linspace(0, 1, 5)
    level = 50 - fall * km
    line = pd.DataFrame({"km": km, "bed": level - 0.5, "level": level, "low95": level - 0.1, "high95": level + 0.1})
    axis = RiverAxis.along("flow", np.array([[0.0, 0], [1000, 0]]), np.array([0.0, 1]))
    draw_profile(tmp_path / "a.png", Profile(axis, "", line, residuals(level + 0.04, level, km=km), ()))
    assert len(drawn) == panels and faults == []
    if panels == 2:
        assert drawn[-1].get_ylim() == pytest.approx((-0.12, 0.12), abs=0.01)
        assert any(np.allclose(one.get_ydata(), 0.04) for one in drawn[-1].lines if len(one.get_ydata()) == 5)


@pytest.mark.parametrize("count", [300, 30_000], ids=["as dots", "as cells"])
def test_a_map_has_each_value_in_its_place(tmp_path, count):
    xy = np.random.default_rng(0).uniform(0, [900, 300], (count, 2))
    is_north_east = (xy > [450, 150]).all(axis=1)
    with figures.maps(tmp_path / "a.png", 1, xy, []) as (axes,):
        figures.colour_points(axes, xy, 1.0 * is_north_east, cmap=ListedColormap(["blue", "red"]))
    picture = imread(tmp_path / "a.png")[::-1, :, :3]
    red = np.argwhere((picture == [1, 0, 0]).all(axis=2))[:, ::-1]
    places = axes.transData.inverted().transform(red)
    assert places.min(axis=0) == pytest.approx([450, 150], abs=30)
    assert places.max(axis=0) == pytest.approx([900, 300], abs=30)
