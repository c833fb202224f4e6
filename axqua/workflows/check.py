"""`axqua check`: what was understood of every input."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from axqua.store.tables import write_csv
from axqua.workflows.study import Study

COLUMNS = ["situation", "id", "x", "y", "z", "quantity", "value", "error", "used", "note"]


def write_targets(study: Study, results_folder: Path, outside: Mapping[str, np.ndarray] | None = None) -> Path:
    """Write `targets.csv`. `outside` marks, by situation, the target rows that only the runs showed to miss."""
    tables = []
    for survey in (*study.calibration, *study.validation):
        table = survey.targets[COLUMNS]
        if (missed := (outside or {}).get(survey.situation.name)) is not None:
            table = table.assign(used=table["used"] & ~missed, note=table["note"].mask(missed, "outside the model"))
        tables.append(table)
    path = results_folder / "targets.csv"
    write_csv(path, pd.concat(tables))
    return path
