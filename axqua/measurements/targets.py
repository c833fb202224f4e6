"""From measured points to targets: a row for each point and quantity, with its error."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from axqua.case.schema import Calibration
from axqua.measurements.fields import BED, ID, OF_THE_VERTICAL, SHARE, X, Y, Z, standard_error, stated_error, values_of
from axqua.measurements.verticals import MEAN_FLOW_AT
from axqua.quantities import QUANTITIES
from axqua.sigma import sigma
from axqua.situations import Points

NOT_FITTED = "not a calibration quantity"


def as_points(frame: pd.DataFrame, three_dimensional: bool) -> Points:
    """In a 3D model a reading stands at its share of the depth, else at z, else where the mean flow is."""
    z, share = values_of(frame, Z), values_of(frame, SHARE)
    height = np.where(np.isnan(share) & np.isnan(z), 1 - MEAN_FLOW_AT, 1 - share)
    if three_dimensional:  # a depth or level alone has no height, and its z may be the bed or the surface
        held = frame.reindex(columns=list(QUANTITIES)).notna()
        height[held.any(axis=1) & ~held.drop(columns=list(OF_THE_VERTICAL)).any(axis=1)] = 1 - MEAN_FLOW_AT
    z = np.nan_to_num(np.where(np.isnan(z), values_of(frame, BED), z))
    height = height if three_dimensional else np.full(len(frame), np.nan)
    return Points(frame[ID].to_numpy(object), values_of(frame, X), values_of(frame, Y), z, height)


def own_error(frame: pd.DataFrame, quantity: str, settings: Calibration) -> np.ndarray:
    """A positive stated error as it stands; else the larger of the instrument's standard error and the default."""
    stated = values_of(frame, stated_error(quantity))
    floor = settings.own_error(quantity)
    return np.where(stated > 0, stated, np.fmax(values_of(frame, standard_error(quantity)), floor))


def target_table(
    situation: str,
    frame: pd.DataFrame,
    points: Points,
    reasons: np.ndarray,
    quantities: Sequence[str],
    fitted: Collection[str],
    settings: Calibration,
) -> pd.DataFrame:
    """The table that `Survey.targets` describes, ordered by quantity and then by point."""
    values = np.array([values_of(frame, name) for name in quantities]).reshape(len(quantities), len(frame))
    which, point = np.nonzero(~np.isnan(values))
    value = values[which, point]
    own = np.array([own_error(frame, name, settings) for name in quantities]).reshape(values.shape)[which, point]
    relative = np.array([settings.relative_error(name) for name in quantities])
    inside, is_fitted = (reasons == "")[point], np.array([name in fitted for name in quantities], bool)[which]
    kinds = [*np.unique(reasons[reasons != ""]).tolist(), NOT_FITTED, ""]
    note = np.where(is_fitted, len(kinds) - 1, len(kinds) - 2)
    note[~inside] = np.searchsorted(kinds[:-2], reasons[point[~inside]])
    columns = {
        "situation": _texts([situation], np.zeros(len(point), int)),
        "id": frame[ID].array.take(point),
        **{"x": points.x[point], "y": points.y[point], "z": points.z[point]},
        "quantity": _texts(quantities, which),
        **{"value": value, "error": sigma(own, relative[which], value)},
        **{"used": inside & is_fitted, "note": _texts(kinds, note)},
        **{"point": point, "own_error": own, "relative_error": relative[which], "inside": inside},
    }
    return pd.DataFrame(columns, copy=False)


def _texts(kinds: Sequence[str], which: np.ndarray) -> pd.api.extensions.ExtensionArray:
    return pd.Series(list(kinds), dtype=str).array.take(which)
