"""The state that a run starts from: the end of its last leg, or a blend of finished runs."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np

from axqua.quantities import DEPTH, LEVEL, SPEED, TKE, U, V
from axqua.solvers.telemac.selafin import BOTTOM, DISSIPATION, FRICTION, Selafin, english, write_selafin

# TELEMAC would take the first two from a restart, in place of the trial's.
STATIC = (BOTTOM, FRICTION)
_DERIVED = (LEVEL, SPEED)
_MOST_NEIGHBOURS = 16
_LARGEST_REACH = 3.0  # of the sum of absolute weights, which is 1 within the neighbours and grows beyond them


def write_restart(
    path: Path, results: Sequence[Selafin], weights: Sequence[float], time: float, static: Collection[str]
) -> None:
    """The weighted sum of the last frames. Of bed and friction it holds only what is named in `static`."""
    state = {}
    for label in results[0].labels:
        name = english(label)
        if name in static:
            state[label] = results[0].read(name)
        elif name not in (*STATIC, *_DERIVED):
            state[label] = _blend(name, results, weights)
    if len(results) > 1:
        labels = {english(label): label for label in state}
        for name in (U, V):
            state[labels[name]][state[labels[DEPTH]] <= 0] = 0
    write_selafin(path, results[0].grid(), [(time, state)])


def _blend(name: str, results: Sequence[Selafin], weights: Sequence[float]) -> np.ndarray:
    total, lowest, highest = 0.0, np.inf, -np.inf
    for result, weight in zip(results, weights, strict=True):
        values = result.read(name)
        total, lowest, highest = total + weight * values, np.minimum(lowest, values), np.maximum(highest, values)
    # Where runs differ by wetting and drying, a weighted sum can leave all that is physical.
    spread = (highest - lowest) / 2
    floor = lowest / 2 if name in (TKE, DISSIPATION) else np.minimum(lowest, 0) if name == DEPTH else -np.inf
    return np.clip(total, np.maximum(lowest - spread, floor), highest + spread)


def blend_weights(
    trial: Mapping[str, float], others: Sequence[Mapping[str, float]], offsets: np.ndarray
) -> dict[int, float]:
    """By neighbour: the weights that predict the trial's state from theirs, by kriging with a linear trend."""
    places = _places(trial, others, offsets)
    near = np.argsort(np.linalg.norm(places, axis=1), kind="stable")[:_MOST_NEIGHBOURS]
    points = np.vstack([places[near], np.zeros(places.shape[1])])
    distance = np.sqrt(3) * np.linalg.norm(points[:, None] - points, axis=2) / np.sqrt(places.shape[1])
    covariance = points @ points.T + 0.3 * (1 + distance) * np.exp(-distance)
    ones = np.ones((len(near), 1))
    for noise in (1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0, 1e3):
        system = np.block([[covariance[:-1, :-1] + noise * np.eye(len(near)), ones], [ones.T, np.zeros((1, 1))]])
        weights = np.linalg.solve(system, np.append(covariance[-1, :-1], 1))[:-1]
        if np.abs(weights).sum() <= _LARGEST_REACH:
            break
    return dict(zip(near.tolist(), weights.tolist(), strict=True))


def _places(trial: Mapping[str, float], others: Sequence[Mapping[str, float]], offsets: np.ndarray) -> np.ndarray:
    """The offsets, but on a logarithmic scale for a parameter that varies by a large factor, as roughness does."""
    places = np.array(offsets, float)
    for column, (name, own) in enumerate(trial.items()):
        values = np.array([*(other.get(name, own) for other in others), own])
        if column < places.shape[1] and 0 < 2 * values.min() < values.max():
            span = np.ptp(np.append(places[:, column], 0))
            places[:, column] = np.log(values[:-1] / own) / np.log(values.max() / values.min()) * span
    return places
