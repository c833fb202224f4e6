"""Uniform flow in a river 300 m wide and 5 km long, behind the contract of `solver: command`.

Each point stands for a discharge: its x, in m3/s.
"""

import csv
import json
import math
import sys
from pathlib import Path


def depth(discharge: float, Ks: float, Zv: float, Zm: float) -> float:
    """Strickler's formula, with the bed at Zm upstream and Zv downstream."""
    return (discharge / (Ks * 300 * math.sqrt((Zm - Zv) / 5000))) ** 0.6


if __name__ == "__main__":
    request = json.loads(Path("request.json").read_text())
    parameters = request["parameters"]
    if parameters["Zm"] <= parameters["Zv"]:
        sys.exit("the bed does not fall: Zm is not above Zv")
    with Path("response.csv").open("w", newline="") as file:
        response = csv.writer(file)
        response.writerow(["id", "WATER DEPTH"])
        response.writerows([point["id"], depth(point["x"], **parameters)] for point in request["points"])
