"""Enter SonTek FlowTracker2 stations into the sheet `hydraulics` of the workbook beside this script.

    python extract_flowtracker.py day1.ft
    python extract_flowtracker.py day2.ft.sum.csv --prefix day2- --heading 135

Run it with the Python in which axqua is installed, while the workbook is closed. --help lists the options.
"""

from pathlib import Path

from axqua.cli.measurements import extract_flowtracker

if __name__ == "__main__":
    extract_flowtracker(Path(__file__).with_name("calibration-target-data.xlsx"))
