"""Calibrate the bed's roughness on the rigid-lid case. With --smoke, only try the chain."""

import sys
from pathlib import Path

import axqua

summary = axqua.calibrate(Path(__file__).parent, smoke="--smoke" in sys.argv)
for name, found in summary["parameters"].items():
    print(f"{name} = {found['best']:.3g} ({found['low95']:.3g} to {found['high95']:.3g}), {found['verdict']}")
