"""Why runs of a case would fail, or ignore a value."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from axqua.case.parameters import ParameterEntry
from axqua.core.parameters import Parameter
from axqua.core.quantities import DEPTH, LEVEL, TKE
from axqua.core.situations import DISCHARGE_FACTOR, Situation
from axqua.solvers.names import KS, openfoam_name
from axqua.solvers.openfoam import flows, probing, sources
from axqua.solvers.openfoam.amending import CONSTANTS, bed_patches
from axqua.solvers.openfoam.built import Built
from axqua.solvers.openfoam.dictionary import number, values, word

ROUGH_WALL = "nutkRoughWallFunction"
_DEFAULT_E = 9.8
_SAME_LEVEL = 0.01  # m


def of_the_case(built: Built) -> Iterator[str]:
    gravity = values(built.optional("constant/g").get("value"))
    if built.alpha and gravity is not None and (gravity[:2].any() or gravity[2] >= 0):
        yield f"{built.folder / 'constant/g'}: gravity is {gravity.tolist()}, but z must point up. Rotate the case."
    if built.alpha and not built.has_field(built.alpha):
        yield f"{built.field_file(built.alpha)} does not exist. Add the water's first state."
    motion = built.optional("constant/dynamicMeshDict")
    if word(motion, "dynamicFvMesh") not in ("", "staticFvMesh") or {"mover", "topoChanger"} & set(motion):
        yield f"{built.folder / 'constant/dynamicMeshDict'}: a mesh that changes is not supported. Use a fixed one."
    empty = [patch for patch in built.patches if patch.kind == "empty"]
    if (mesh := built.mesh) and not (mesh.normals[~mesh.faces_of(empty), 2] > 0.5).any():
        yield f"The mesh of {built.folder} has no top, or only an empty one, so z is not its vertical. Rotate the case."


def of_parameters(built: Built, bed: str, parameters: Sequence[Parameter]) -> Iterator[str]:
    seen: dict[str, str] = {}
    for parameter in parameters:
        name, model = openfoam_name(parameter.name), built.turbulence_model
        if parameter.name == DISCHARGE_FACTOR:
            yield from _unchangeable_flows(built, f"The parameter {DISCHARGE_FACTOR}")
        elif not name:
            offered = ", ".join((KS, *CONSTANTS.get(model, ()), DISCHARGE_FACTOR))
            yield f"The parameter {parameter.name} is unknown to OpenFOAM. This model offers: {offered}."
        elif seen.setdefault(name, parameter.name) != parameter.name:
            yield f"The parameters {seen[name]} and {parameter.name} are the same. Remove one."
        elif name == KS:
            yield from list(_of_the_bed(built, bed)) or _of_the_range(built, bed, parameter)
        elif name not in CONSTANTS.get(model, ()):
            yield (
                f"The parameter {parameter.name} would do nothing: {built.folder / built.turbulence_file} chooses "
                f"{model}, which has no such constant. Use kEpsilon, or remove the parameter."
            )
        elif parameter.min <= 0:
            yield f"The parameter {parameter.name} must stay above 0, and its min is {parameter.min:g}."


def _of_the_bed(built: Built, bed: str) -> Iterator[str]:
    patches = bed_patches(built, bed)
    if not patches:
        names = ", ".join(patch.name for patch in built.patches)
        yield f"openfoam.bed_patch: {built.folder} has no patch {bed!r}. Its patches are: {names}."
    elif built.turbulence_model == "laminar":
        yield f"The parameter ks would do nothing: {built.folder / built.turbulence_file} switches turbulence off."
        return
    for patch in patches:
        if (kind := word(built.condition("nut", patch), "type")) != ROUGH_WALL:
            yield (
                f"The parameter ks would do nothing: in {built.field_file('nut')} the patch {patch.name} is "
                f"{kind or 'missing'}. Make it a {ROUGH_WALL}, or set openfoam.bed_patch to the patch that is one."
            )
        elif patch.kind != "wall":
            yield f"The patch {patch.name} of {built.folder} has the type {patch.kind}. A wall function needs a wall."
    if (mesh := built.mesh) and patches and not (mesh.normals[mesh.faces_of(patches), 2] < -0.5).any():
        yield (
            f"openfoam.bed_patch: no face of {bed!r} in {built.folder} lies under the water. "
            "Name the bed, or rotate the case so that z points up."
        )


def _of_the_range(built: Built, bed: str, parameter: Parameter) -> Iterator[str]:
    """The wall function takes log(E y1 / (Cs Ks)), which must stay above 0."""
    if parameter.min < 0:
        yield f"The parameter {parameter.name} has min {parameter.min:g}, which runs as a smooth bed. Use 0 or more."
    if not (mesh := built.mesh):
        return
    limits = []
    for patch in (patch for patch in bed_patches(built, bed) if patch.size):
        condition, file = built.condition("nut", patch), built.field_file("nut")
        distance = mesh.wall_distance[patch.faces]
        cs = values(condition.get("Cs"))
        cs = cs if cs is not None and cs.size == patch.size else np.array(number(condition, "Cs", file))
        per_face = number(condition, "E", file, _DEFAULT_E) * distance / np.maximum(cs, 1e-30)
        limits.append((float(per_face.min()), float(distance[per_face.argmin()])))
    limit, thinnest = min(limits, default=(math.inf, 0))
    if parameter.max >= limit * (1 - 1e-9):
        step = 10 ** (math.floor(math.log10(max(limit, 1e-30))) - 2)
        yield (
            f"The parameter {parameter.name} reaches {parameter.max:g} m, but the wall function of {built.folder} "
            f"breaks down at {limit:.4g} m: that is E/Cs times {thinnest:.3g} m, the height of the centre of the "
            f"thinnest bed cell. The usable range is 0 to {(math.ceil(limit / step - 1e-6) - 1) * step:.3g} m. "
            "Keep ks within it, or make the bed cells thicker."
        )


def of_quantities(built: Built, quantities: Sequence[str], only_reported: Sequence[str]) -> Iterator[str]:
    for quantity in quantities:
        if quantity not in probing.QUANTITIES:
            yield f"OpenFOAM gives no {quantity}. Use one of: {', '.join(probing.QUANTITIES)}."
        elif quantity == TKE and not built.has_tke:
            yield f"{TKE} needs a turbulence model with the field k, and {built.folder} uses {built.turbulence_model}."
        elif quantity in (DEPTH, LEVEL) and not built.alpha and quantity not in only_reported:
            yield (
                f"{quantity} cannot be fitted with {built.folder}: under a rigid lid no parameter changes it. "
                f"Set calibration_quantities to some of {', '.join(probing.IN_THE_FLOW)}, or use a vof case."
            )


def of_situation(built: Built, situation: Situation) -> Iterator[str]:
    subject = f"The situation {situation.name!r}"
    if situation.discharge is not None:
        yield from _unchangeable_flows(built, subject)
        if flood := flows.flood_in(built):
            yield f"{subject} states a steady discharge, but {flood}. Give the inlet a constant flow."
    if (asked := situation.prescribed_elevation) is None or not built.mesh:
        return
    level = flows.outflow_level(built)
    if built.alpha and level is None:
        yield (
            f"{subject} sets the outflow level, which needs constant/hRef and an outlet with p_rgh fixed at 0 in "
            f"{built.folder}. Add them, or remove the level."
        )
    elif not built.alpha and (level is None or abs(asked - level) > _SAME_LEVEL):
        found = "" if level is None else f" at {level:g} m"
        yield (
            f"{subject} asks for an outflow level of {asked:g} m, but the rigid lid of {built.folder} is fixed{found}. "
            "Remove prescribed_elevation and the rating curve, or use a vof case."
        )


def of_edited_files(built: Built, entries: Sequence[ParameterEntry]) -> Iterator[str]:
    for entry in entries:
        if entry.file and entry.file.is_file() and not sources.reaches_a_run(entry.file, built.files, built.folder):
            yield (
                f"The parameter {entry.name} would do nothing: no run reads {entry.file}. The mesh and the first "
                "water are made once. Name a file of `system`, `constant` or the first time folder, or an include."
            )


def _unchangeable_flows(built: Built, subject: str) -> Iterator[str]:
    openings = flows.openings(built)
    fixed = [o for o in openings if not o.key or (o.is_inflow and o.discharge is None and built.is_complete)]
    if fixed or not any(opening.is_inflow for opening in openings):
        kinds = ", ".join(f"{o.patch.name} ({word(built.condition('U', o.patch), 'type')})" for o in fixed)
        yield (
            f"{subject} changes the discharge, but {built.field_file('U')} has "
            f"{'a flow that axqua cannot scale: ' + kinds if fixed else 'no inflow'}. "
            "Use flowRateInletVelocity with a constant or a table, or fixedValue."
        )
