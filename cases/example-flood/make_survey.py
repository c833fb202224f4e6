"""Write the example's synthetic depths: Ks 30, Zv 50 and Zm 55 at 20 discharges, with a noise of 0.1 m."""

from pathlib import Path

import numpy as np
import pandas as pd
from model.flood import depth

discharges = np.linspace(200, 3000, 20).round()
depths = np.random.default_rng(0).normal([depth(discharge, Ks=30, Zv=50, Zm=55) for discharge in discharges], 0.1)
table = pd.DataFrame({"ID": range(1, 21), "x": discharges, "y": 0, "depth [m]": depths.round(3)})
table.to_csv(Path(__file__).with_name("depths.csv"), index=False)
