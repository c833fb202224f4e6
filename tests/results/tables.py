"""Tables of residuals for tests, without a calibration."""

import numpy as np
import pandas as pd

from axqua.results.acceptance import with_tolerances


def residuals(measured, modelled, acceptance=(), **columns):
    measured, modelled = np.array(measured, float), np.array(modelled, float)
    given = {"situation": "base", "id": np.arange(1, len(measured) + 1).astype(str), "x": 0.0, "y": 0.0}
    given |= {"quantity": "FREE SURFACE", "error": 0.1, "time": np.nan, "statistic": "", "gauge": ""}
    given |= {"file": "survey.csv", "row": np.arange(2, len(measured) + 2), "km": np.nan, "fitted": True}
    given |= {"source": "survey.csv", "dry_in_model": False}
    table = pd.DataFrame(given | columns | {"measured": measured, "modelled": modelled})
    table = with_tolerances(table, lambda source: dict(acceptance))
    return table.assign(difference=modelled - measured, difference_in_sigmas=(modelled - measured) / table["error"])
