"""Where each calibrated zone lies, what roughness it has got, and how well that is known."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from axqua.case.schema import Case
from axqua.core.parameters import Parameter, ParameterSpace
from axqua.core.text import listed
from axqua.results.calibration import ParameterEstimate
from axqua.results.grid import Grid
from axqua.solvers.solver import Model
from axqua.tables.zones import read_zones

_CELLS = 80_000  # finer than a printed map shows
_NAME_FIELDS = ("zonename", "name", "landuse", "description")  # without blanks and underscores; the first one counts
_NAMED = 3  # zones of one parameter


@dataclass(frozen=True, eq=False)
class ZoneMap:
    """The arrays from `roughness` on have an entry for each of the `names`."""

    grid: Grid
    zone: np.ndarray  # of each cell, as an index into `names`; -1 where it was not calibrated
    names: list[str]  # that of its polygons, or else its number
    laws: list[str]  # such as "Nikuradse (m)"
    roughness: np.ndarray
    width_ratio: np.ndarray  # of the 95 % intervals of posterior and prior


def zone_names(case: Case) -> dict[str, str]:
    """What the polygons of each zone are called, as in {"zone3": "Willows"}."""
    if not case.geodata.roughness_zones:
        return {}
    layer = read_zones(case.geodata.roughness_zones, case.geodata.zone_field, case.project.crs_epsg)
    columns = {re.sub(r"[^a-z]", "", str(name).lower()): layer[name] for name in layer.columns}
    field = next((name for name in _NAME_FIELDS if name in columns), None)
    if not field or "zoneid" not in columns:
        return {}
    numbers = columns["zoneid"].astype(str).str.extract(r"(\d+)")[0].astype(float)
    texts = columns[field].dropna().astype(str).str.strip()
    named = texts[texts != ""].groupby(numbers).unique()
    return {f"zone{number:.0f}": listed(names, _NAMED) for number, names in named.items()}


def name_of(parameter: Parameter, names: Mapping[str, str]) -> str | None:
    """The `zone_names` of all zones that the parameter sets, in one text."""
    return listed(list(dict.fromkeys(names[zone] for zone in parameter.zones if zone in names)), _NAMED) or None


def zone_map(
    model: Model, space: ParameterSpace, estimates: Mapping[str, ParameterEstimate], names: Mapping[str, str]
) -> ZoneMap | None:
    """The zones on a grid. None unless at least two parameters set zones, and the model tells where they lie."""
    from scipy.spatial import KDTree

    owners = {name: parameter for parameter in space for name in parameter.zones if name in model.zone_nodes}
    if len({parameter.name for parameter in owners.values()}) < 2 or model.nodes is None or not len(model.outline):
        return None
    of_node = np.full(len(model.nodes), -1)
    for index, name in enumerate(owners):
        of_node[model.zone_nodes[name]] = index
    grid = Grid.over(model.outline, _CELLS)
    zones = [model.zones[name] for name in owners]
    nearest = KDTree(model.nodes, balanced_tree=False, compact_nodes=False).query(grid.centres)[1]
    found = [(estimates[parameter.name], parameter.relative) for parameter in owners.values()]
    roughness = [one.best * (zone.value if relative else 1) for zone, (one, relative) in zip(zones, found, strict=True)]
    laws = [f"{zone.law} ({zone.unit})" if zone.unit else zone.law for zone in zones]
    widths = np.array([one.width_ratio for one, _ in found], float)
    labels = [names.get(name, name.removeprefix("zone")) for name in owners]
    return ZoneMap(grid, of_node[nearest], labels, laws, np.array(roughness), widths)
