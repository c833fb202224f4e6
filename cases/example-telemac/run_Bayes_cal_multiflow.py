"""Calibrate one roughness per zone on both discharges of this case, through the Python interface."""

import argparse
from pathlib import Path

import axqua

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--smoke", action="store_true", help="three short runs that try the whole chain")
summary = axqua.calibrate(Path(__file__).with_name("case.yml"), smoke=parser.parse_args().smoke)
for name, found in summary["parameters"].items():
    print(f"{name}: {found['best']:.3f} m (95 %: {found['low95']:.3f} to {found['high95']:.3f}), {found['verdict']}")
