"""A prediction's bands from derivatives, against those from 40 real draws, at all nodes deeper than 0.3 m.

It takes a case that `floods.py --keep` or `rhine.py --keep` has calibrated, and predicts the model's own situation.
TELEMAC must be in the environment. The aim is a width within 25 % at 90 % of the nodes.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

import axqua

DEEP = 0.3  # m
CLOSE = 0.25


def predicted(case: Path, use_derivatives: bool) -> pd.DataFrame:
    document = yaml.safe_load((case / "case.yml").read_text("utf-8"))
    document["calibration"] |= {"prediction": [{"name": "own"}], "use_derivatives": use_derivatives}
    (case / "case.yml").write_text(yaml.safe_dump(document), "utf-8")
    (result,) = axqua.predict(case)
    print(f"{'With' if use_derivatives else 'Without'} derivatives: {result['runs']} runs", flush=True)
    return pd.read_csv(result["table"])


def widths(table: pd.DataFrame, quantity: str) -> tuple[pd.Series, pd.Series]:
    """Of the whole band, and of the part that the parameters cause."""
    whole = table[f"{quantity}_high95"] - table[f"{quantity}_low95"]
    return whole, whole * np.sqrt(table[f"{quantity}_share_parameter"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", type=Path, help="the case's folder")
    folder = parser.parse_args().case
    linearised, drawn = predicted(folder, use_derivatives=True), predicted(folder, use_derivatives=False)
    is_deep = drawn["water_depth_modelled"] > DEEP
    for name in ("free_surface", "scalar_velocity"):
        pairs = zip(widths(linearised, name), widths(drawn, name), strict=True)
        whole, own = (((ours / theirs - 1).abs() < CLOSE)[is_deep].mean() for ours, theirs in pairs)
        print(f"{name}: close at {whole:.0%} of {is_deep.sum():,} nodes, and at {own:.0%} in the parameters' part")
