"""What follows from the velocity components: speed, turbulent energy, their errors, and east and north."""

import numpy as np
import pandas as pd

from axqua.core.quantities import SPEED, TKE, U, V
from axqua.core.targets import MEAN_FLOW_AT
from axqua.measurements import fields
from axqua.measurements.fields import fluctuation, sample_error, standard_error, stated_error, values_of
from axqua.measurements.reading_log import ReadingLog


def add_turbulence(frame: pd.DataFrame, log: ReadingLog) -> None:
    """Complete each reading's standard errors, fluctuations and turbulent kinetic energy from one another."""
    samples = values_of(frame, fields.SAMPLES) - np.nan_to_num(values_of(frame, fields.SPIKES))
    root = np.sqrt(np.where(samples > 1, samples, np.nan))
    for component in (name for name in fields.COMPONENTS if name in frame):
        deviation, computed = _in_their_places(frame, component, log)
        error = _or(values_of(frame, standard_error(component)), computed)
        if (impossible := error > deviation + 0.0005).any():  # the instrument rounds to mm/s
            found = f"the standard error of {component} is above its standard deviation, which is impossible."
            log.warn(f"{found} That standard deviation is not used.", frame[fields.ROW][impossible])
            deviation = np.where(impossible, np.nan, deviation)
        _set(frame, fluctuation(component), _or(deviation, error * root))
        _set(frame, standard_error(component), _or(error, deviation / root))
    energy = 0.5 * sum(values_of(frame, fluctuation(component)) ** 2 for component in fields.COMPONENTS)
    _set(frame, TKE, _or(values_of(frame, TKE), energy))


def add_speed(frame: pd.DataFrame) -> None:
    """Where no speed is given, that of the horizontal components, with their errors propagated."""
    if U not in frame or V not in frame:
        return
    u, v = frame[U].to_numpy(), frame[V].to_numpy()
    speed = np.hypot(u, v)
    frame[SPEED] = _or(values_of(frame, SPEED), speed)
    with np.errstate(invalid="ignore"):
        along = np.where(speed == 0, np.sqrt(0.5), np.array([u, v]) / speed)
    for error in (stated_error, standard_error):
        if error(U) in frame and error(V) in frame:
            propagated = np.hypot(along[0] * frame[error(U)].to_numpy(), along[1] * frame[error(V)].to_numpy())
            _set(frame, error(SPEED), _or(values_of(frame, error(SPEED)), propagated))


def to_depth_average(frame: pd.DataFrame, factor: float) -> None:
    """Scale surface velocities and their errors. In a 3D model they then stand where the flow has its mean."""
    for quantity in (SPEED, U, V):
        for name in frame.columns.intersection([quantity, stated_error(quantity), standard_error(quantity)]):
            frame[name] *= factor
    frame[fields.SHARE] = MEAN_FLOW_AT


def turn_to_map(frame: pd.DataFrame, heading: float) -> None:
    """From probe axes to east and north. X points along `heading`, and Y to its left, since Z is up."""
    sin, cos = np.round([np.sin(np.radians(heading)), np.cos(np.radians(heading))], 15)
    x, y = values_of(frame, U), values_of(frame, V)
    frame[U], frame[V], frame[fields.PROBE] = x * sin - y * cos, x * cos + y * sin, False
    for spread in (stated_error, standard_error, fluctuation):
        x, y = values_of(frame, spread(U)), values_of(frame, spread(V))
        x, y = _or(x, y), _or(y, x)
        _set(frame, spread(U), np.hypot(x * sin, y * cos))
        _set(frame, spread(V), np.hypot(x * cos, y * sin))


def _in_their_places(frame: pd.DataFrame, component: str, log: ReadingLog) -> tuple[np.ndarray, ...]:
    """The standard deviation and the standard error of the samples, which published workbooks have exchanged."""
    deviation = values_of(frame, fluctuation(component))
    error = values_of(frame, sample_error(component))
    exchanged = error > deviation
    if exchanged.sum() <= (error < deviation).sum():
        return deviation, error
    first = exchanged.argmax()
    log.warn(
        f"the standard error of {component} ({error[first]:.3g}) is above its standard deviation "
        f"({deviation[first]:.3g}), which is impossible. The columns `std` and `stderr` are read as exchanged."
    )
    return error, deviation


def _or(first: np.ndarray, second: np.ndarray | float) -> np.ndarray:
    return np.where(np.isnan(first), second, first)


def _set(frame: pd.DataFrame, name: str, values: np.ndarray) -> None:
    if name in frame or not np.isnan(values).all():
        frame[name] = values
