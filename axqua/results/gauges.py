"""How well the model follows each gauge over time."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from axqua.core.quantities import LEVEL
from axqua.core.targets import rms
from axqua.inference.analysis.residuals import correlation
from axqua.results.fit import is_blunder
from axqua.results.result import Number, Record
from axqua.solvers.solver import Solver


class GaugeFit(Record):
    """The statistics of one record. A difference is modelled minus measured."""

    situation: str
    quantity: str
    n: int
    bias: Number
    rmse: Number
    nse: Number
    kge: Number
    peak_error: Number
    peak_error_with_spike: Number = None  # only where a higher reading was taken for a spike
    peak_time_error: Number  # s; positive where the model is late


def in_record(table: pd.DataFrame) -> np.ndarray:
    """Which rows of the residuals are readings of a gauge."""
    return (table["gauge"] != "").to_numpy() & np.isfinite(table["time"].to_numpy())


def records(table: pd.DataFrame) -> dict[str, np.ndarray]:
    """The positions in `table` of each gauge's readings, in the order of time.

    A name that would stand twice gets its situation and quantity appended.
    """
    time = table["time"].to_numpy()
    timed = np.flatnonzero(in_record(table))
    keys = table[["gauge", "situation", "quantity"]].iloc[timed]
    groups = sorted(keys.groupby(list(keys), sort=False).indices.items(), key=lambda group: group[1][0])
    uses = Counter(key[0] for key, _ in groups)
    named = {key[0] if uses[key[0]] == 1 else ", ".join(key): timed[rows] for key, rows in groups}
    return {name: rows[np.argsort(time[rows], kind="stable")] for name, rows in named.items()}


def one_for_each_gauge(table: pd.DataFrame, size: np.ndarray, quantile: float) -> np.ndarray:
    """The positions of all rows that belong to no gauge, and of each gauge's reading at this `quantile` of `size`."""
    kept = np.ones(len(table), bool)
    for rows in records(table).values():
        rank = round(quantile * (len(rows) - 1))
        kept[rows] = False
        kept[rows[np.argpartition(size[rows], rank)[rank]]] = True
    return np.flatnonzero(kept)


def layer_rows(table: pd.DataFrame) -> pd.DataFrame:
    """The residuals for a map, on which a gauge stands once, with the reading that has its median difference."""
    return table.iloc[one_for_each_gauge(table, table["difference_in_sigmas"].to_numpy(), 0.5)]


def peak_of(record: pd.DataFrame) -> int:
    """The position of the measured peak among a gauge's residuals, which are in the order of time.

    A spike is no peak: that is a blunder between two sound readings. Blunders in a row may be a real wave, and count.
    """
    blunders = is_blunder(record)
    padded = np.pad(blunders, 1)
    is_spike = blunders & ~padded[:-2] & ~padded[2:]
    return _highest(np.where(is_spike, -np.inf, record["measured"]))


def gauge_fits(table: pd.DataFrame, solvers: Mapping[str, Solver]) -> dict[str, GaugeFit]:
    """The statistics of each record, by the names of `records`. Blunders count. `solvers` are by situation."""
    numbers = table.filter(["time", "measured", "modelled", "blunder_probability"])
    fits = {}
    for name, rows in records(table).items():
        record = numbers.iloc[rows]
        time, measured, modelled = record[["time", "measured", "modelled"]].to_numpy().T
        first = table.iloc[rows[0]]
        datum = _datum(solvers[first["situation"]], first, measured) if first["quantity"] == LEVEL else 0.0
        peak = peak_of(record)
        fits[name] = GaugeFit(
            situation=first["situation"],
            quantity=first["quantity"],
            n=len(rows),
            bias=np.mean(modelled - measured),
            rmse=rms(modelled - measured),
            nse=nash_sutcliffe(measured, modelled),
            kge=kling_gupta(measured - datum, modelled - datum),
            peak_error=modelled.max() - measured[peak],
            peak_error_with_spike=modelled.max() - measured.max() if measured.max() > measured[peak] else None,
            peak_time_error=time[_highest(modelled)] - time[peak],
        )
    return fits


def nash_sutcliffe(measured: np.ndarray, modelled: np.ndarray) -> float:
    """NSE = 1 - sum((modelled - measured)^2) / sum((measured - mean(measured))^2)"""
    return float(1 - np.mean((modelled - measured) ** 2) / measured.var()) if np.ptp(measured) else np.nan


def kling_gupta(measured: np.ndarray, modelled: np.ndarray) -> float:
    """KGE = 1 - sqrt((r - 1)^2 + (sd_modelled / sd_measured - 1)^2 + (mean_modelled / mean_measured - 1)^2)"""
    if not np.ptp(measured) or not measured.mean():
        return np.nan
    ratios = correlation(measured, modelled), modelled.std() / measured.std(), modelled.mean() / measured.mean()
    return float(1 - np.linalg.norm(np.subtract(ratios, 1)))


def _datum(solver: Solver, reading: pd.Series, measured: np.ndarray) -> float:
    """The model's bed at the gauge. Where that is unknown, the lowest level of the record stands in for it."""
    bed = solver.bed(np.array([reading["x"]]), np.array([reading["y"]]))[0]
    return float(bed if np.isfinite(bed) else measured.min())


def _highest(values: np.ndarray) -> int:
    """The middle one of the positions with the highest value. A gauge that reads whole centimetres has several."""
    highest = np.flatnonzero(values == values.max())
    return int(highest[(len(highest) - 1) // 2])
