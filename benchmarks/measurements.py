"""Time and memory of `axqua check` on large synthetic surveys, imports and the map included.

python benchmarks/measurements.py [POINTS ...]      (default: 100000 1000000)
"""

import io
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

CASE = """solver: mock
ground_truth: {{measurements: {}}}
calibration:
  calibration_quantities: [WATER DEPTH, SCALAR VELOCITY]
  parameters: [{{name: zone1, min: 0.01, max: 0.5}}]
"""
FORMS = {
    "CSV": "survey.csv",
    "CSV, semicolons, decimal commas, gaps": "german.csv",
    "CSV, three readings per vertical": "verticals.csv",
    "GeoPackage": "survey.gpkg",
    "xlsx": "survey.xlsx",
}


def write_survey(path: Path, count: int) -> None:
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    ranges = {"x": (-5, 800), "y": (-30, 30), "depth [m]": (0.2, 3), "u [m/s]": (0, 2), "v [m/s]": (-0.5, 0.5)}
    survey = pd.DataFrame({"ID": range(count)} | {n: rng.uniform(*r, count).round(3) for n, r in ranges.items()})

    def verticals(path: Path) -> None:
        rows = survey.iloc[np.arange(count) // 3].drop(columns="ID")
        rows["x"] = (rows["x"] + rng.uniform(0, 0.015, count)).round(3)
        rows.assign(pct_depth=np.resize([0.2, 0.6, 0.8], count)).to_csv(path, index=False)

    def german(path: Path) -> None:
        gaps = survey.assign(**{"depth [m]": survey["depth [m]"].mask(rng.random(count) < 0.05)})
        gaps.to_csv(path, index=False, sep=";", decimal=",", na_rep="dry")

    def layer(path: Path) -> None:
        import geopandas

        geopandas.GeoDataFrame(survey, geometry=geopandas.points_from_xy(survey.x, survey.y), crs=25832).to_file(path)

    def workbook(path: Path) -> None:
        """openpyxl would take minutes for the rows, so it only writes the header."""
        survey[:0].to_excel(empty := io.BytesIO(), index=False)
        cells = "".join(f'<c r="{letter}{{0}}"><v>{{{place}}}</v></c>' for place, letter in enumerate("ABCDEF", 1))
        rows = (f'<row r="{{0}}">{cells}</row>'.format(*row) for row in survey.set_index(survey.index + 2).itertuples())
        with (
            zipfile.ZipFile(empty) as source,
            zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
        ):
            for name in source.namelist():
                xml = source.read(name).decode().replace("A1:F1", f"A1:F{count + 1}")
                head, end, tail = xml.partition("</sheetData>")
                book.writestr(name, head + "".join(rows if end else ()) + end + tail)

    writers: dict[str, Callable[[Path], None]] = {
        "survey.csv": lambda path: survey.to_csv(path, index=False),
        "german.csv": german,
        "verticals.csv": verticals,
        "survey.gpkg": layer,
        "survey.xlsx": workbook,
    }
    writers[path.name](path)


def measure(folder: Path) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak MB."""
    start = time.perf_counter()
    process = subprocess.Popen([Path(sys.executable).with_name("axqua"), "check", folder], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("axqua check failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    print(f"{'form':40} {'points':>9} {'wall s':>7} {'CPU s':>7} {'MB':>6}")
    for form, name in FORMS.items():
        for count in [int(word) for word in sys.argv[1:]] or (100_000, 1_000_000):
            # The survey is made in another process, since a child's peak memory starts at its parent's.
            with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as pool:
                folder = Path(scratch)
                pool.submit(write_survey, folder / name, count).result()
                pool.shutdown()
                (folder / "case.yml").write_text(CASE.format(name))
                print(f"{form:40} {count:9,}", "{:7.2f} {:7.2f} {:6.0f}".format(*measure(folder)), flush=True)


if __name__ == "__main__":
    main()
