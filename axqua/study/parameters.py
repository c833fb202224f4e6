"""The declared parameters against the model: which zones each one sets, and its value as built."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError
from pathlib import Path

from axqua.core.errors import Diagnostic, InputError
from axqua.core.files import file_digest
from axqua.core.parameters import Parameter, ParameterSpace, Zone
from axqua.core.situations import DISCHARGE_FACTOR, is_own_factor
from axqua.core.text import listed
from axqua.solvers.solver import Solver
from axqua.solvers.text_numbers import number_at

EVERY_ZONE = "zone*"
_MOST_PARAMETERS = 250  # the sampler learns its steps from a few hundred draws, which must outnumber the parameters


def parameter_space(declared: Sequence[Parameter], solver: Solver | None) -> tuple[ParameterSpace, list[Diagnostic]]:
    """The parameters that can be used, and the problems with the others."""
    problems: list[Diagnostic] = []
    zones = solver.model.zones if solver else {}
    parameters = []
    for parameter in declared:
        try:
            if is_own_factor(parameter.name):
                raise InputError("such a name stands for a situation's `discharge_error`. Choose another one.")
            if solver and parameter.place:
                _require_model_file(parameter.place.file, solver)
            each = _each_zone(parameter, declared, zones) if solver and parameter.name == EVERY_ZONE else [parameter]
            parameters += [_in_the_model(one, solver) if solver else one for one in each]
        except InputError as error:
            problems.append(Diagnostic("parameter", str(error), key=f"parameter {parameter.name}"))
    problems += _set_twice(parameters)
    if len(parameters) > _MOST_PARAMETERS:
        found = f"There are {len(parameters)} parameters, and the limit is {_MOST_PARAMETERS}."
        problems.append(Diagnostic("parameter", found, "Give several zones one value, with the key `zones`."))
    try:
        return _ordered(parameters), problems
    except InputError as error:
        problems += error.coded("parameter")
        return ParameterSpace([replace(one, above=None) for one in parameters]), problems


def _each_zone(every: Parameter, declared: Sequence[Parameter], zones: Mapping[str, Zone]) -> list[Parameter]:
    named = {name for parameter in declared for name in (parameter.name, *parameter.zones)}
    if left := [name for name in zones if name.startswith("zone") and name not in named]:
        return [replace(every, name=name) for name in left]
    found = "the model has no zones that axqua can read"
    if zones.keys() & named:
        found = "all zones of the model are named elsewhere"
    raise InputError(f"{found}. Remove it, or name the parameters one by one.")


def _in_the_model(parameter: Parameter, solver: Solver) -> Parameter:
    zones = solver.model.zones
    if parameter.place:
        return replace(parameter, built=number_at(parameter.place))
    own = [name for name in zones if name.lower() == parameter.name.lower()]
    names = parameter.zones or tuple(own)
    if missing := [name for name in names or [parameter.name] if name not in zones]:
        if parameter.relative or (parameter.zones and zones):
            raise InputError(
                f"the model has no {listed(missing)}. Its zones are: {listed(list(zones), 30) or 'unknown'}."
            )
        return replace(
            parameter, built=1.0 if parameter.name == DISCHARGE_FACTOR else solver.built_value(parameter.name)
        )
    first = zones[names[0]]
    values = {zones[name].value for name in names}
    if len(laws := {zones[name].law for name in names}) > 1 and not parameter.relative:
        raise InputError(
            f"its zones have the laws {listed(sorted(laws))}, so one value cannot serve them all. Split it."
        )
    if parameter.relative and parameter.zones:
        return replace(parameter, zone=first, built=1.0)
    # A single zone is reported as a roughness, so only its limits are relative.
    prior = parameter.prior.scaled(first.value) if parameter.relative else parameter.prior
    if not prior.lower < prior.upper:
        raise InputError(f"its built value is {first.value:g}, which no factor can change. Remove `relative`.")
    built = first.value if len(values) == 1 else None
    return replace(
        parameter, prior=prior, unit=parameter.unit or first.unit, zone=first, zones=names, relative=False, built=built
    )


def _require_model_file(file: Path, solver: Solver) -> None:
    """Each run must get its own copy of the file, or the parameter would change nothing."""
    if file.is_file() and file_digest(file) not in solver.inputs().values():
        raise InputError(f"{file} is no file of the model. Name one that the model reads.")


def _set_twice(parameters: Sequence[Parameter]) -> Iterator[Diagnostic]:
    setters = defaultdict(list)
    for one in parameters:
        for part in one.zones or ([one.place] if one.place else []):
            setters[part].append(one.name)
    for part, names in setters.items():
        if len(names) > 1:
            what = part if isinstance(part, str) else "the same number"
            yield Diagnostic("parameter", f"{listed(names)} both set {what}.", "Keep one of them.")


def _ordered(parameters: Sequence[Parameter]) -> ParameterSpace:
    by_name = {parameter.name: parameter for parameter in parameters}
    for one in (parameter for parameter in parameters if parameter.above):
        if not (other := by_name.get(one.above or "")):
            raise InputError(
                f"{one.name} stays `above` {one.above}, which is no parameter. They are: {listed(list(by_name), 30)}."
            )
        if one.relative != other.relative:
            raise InputError(f"Of {one.name} and {other.name} only one is a factor, so `above` cannot compare them.")
    try:
        space = ParameterSpace(parameters)
    except CycleError as error:
        raise InputError(f"`above` goes in a circle: {listed(error.args[1][1:])}. Remove one of them.") from None
    lowest = space.in_order(space.lower)
    if stuck := [one.name for one, value in zip(space, lowest, strict=True) if not one.min <= value < one.max]:
        raise InputError(
            f"The limits of {listed(stuck)} leave no room for the order that `above` asks for. Widen them."
        )
    return space
