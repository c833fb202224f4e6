"""Putting trial values into the copy of a case."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from axqua.solvers.names import K_EPSILON, KS, openfoam_name
from axqua.solvers.openfoam import flows, sources
from axqua.solvers.openfoam.built import Built
from axqua.solvers.openfoam.dictionary import Entries, after_header, lines, matching, read, written
from axqua.solvers.openfoam.mesh import Patch
from axqua.solvers.openfoam.syntax import content, stored

CONSTANTS = {
    **dict.fromkeys(("kEpsilon", "RNGkEpsilon", "LaunderSharmaKE", "buoyantKEpsilon"), K_EPSILON),
    "realizableKE": ("C2", "sigmak", "sigmaEps"),
}
MARK = b"\n// Set by axqua. These entries win over those above.\n#inputMode merge\n"


def by_known_name(parameters: Mapping[str, float]) -> dict[str, float]:
    return {known: float(value) for name, value in parameters.items() if (known := openfoam_name(name))}


def bed_patches(built: Built, name: str) -> list[Patch]:
    """`openfoam.bed_patch` is the name of a patch, else of a group, else a regular expression."""
    patches = built.patches
    return (
        [patch for patch in patches if patch.name == name]
        or [patch for patch in patches if name in patch.groups]
        or [patch for patch in patches if matching('"{}"'.format(name.strip('"')), [patch.name])]
    )


def amend(path: Path, case: Path, changes: Entries, in_place: bool = False) -> None:
    """Append `changes`, which OpenFOAM merges into what stands above, whatever form that has.

    With `in_place`, for a file that people will read, the old line is replaced instead where that means the same.
    """
    path = path.with_name(path.name.removesuffix(".gz"))
    data = content(path)
    amended = data + MARK + lines(changes, after_header(path, data)[0].format)
    if in_place:
        amended = _edited(path, case, data, changes, read(path, case, amended)) or amended
    (stored(path) or path).unlink()
    path.write_bytes(amended)


def _edited(path: Path, case: Path, data: bytes, changes: Entries, meant: Entries) -> bytes | None:
    for keys, value in _leaves(changes):
        entry = b"%s %s;" % (written(keys[-1]), written(value))
        before = read(path, case, data + MARK + lines(_nested(keys, value)))
        places = re.finditer(rb"(?<![\w$.])%s\s[^;{}\x00]*;" % re.escape(written(keys[-1])), data)
        edits = (data[: place.start()] + entry + data[place.end() :] for place in places)
        data = next((edit for edit in edits if read(path, case, edit) == before), data)
    return data if read(path, case, data) == meant else None


def _leaves(entries: Entries, keys: tuple[str, ...] = ()) -> list[tuple[tuple[str, ...], tuple]]:
    return [
        leaf
        for key, value in entries.items()
        for leaf in (_leaves(value, (*keys, key)) if isinstance(value, dict) else [((*keys, key), value)])
    ]


def _nested(keys: Sequence[str], value: tuple) -> Entries:
    return {keys[0]: _nested(keys[1:], value) if keys[1:] else value}


def _amend_patches(path: Path, case: Path, changes: Mapping[Patch, Entries], in_place: bool) -> None:
    """A patch that a group or a regular expression covers gets a whole entry of its own, so that only it changes."""
    conditions = read(path, case)["boundaryField"]
    entries = {
        patch.name: change if patch.name in conditions else conditions[patch.key_in(conditions)] | change
        for patch, change in changes.items()
    }
    amend(path, case, {"boundaryField": entries}, in_place)


def set_values(
    case: Path,
    built: Built,
    bed: str,
    parameters: Mapping[str, float],
    factors: Mapping[flows.Opening, float],
    in_place: bool = False,
) -> None:
    """Give a copy of the case these parameters, and the built model's flows times their `factors`."""
    constants = by_known_name(parameters)
    ks = constants.pop(KS, None)
    scaled = {opening.patch: flows.scaled(opening, factor) for opening, factor in factors.items() if opening.key}
    for time in (time for time in sources.times(case) if stored(time / "U")):  # a table may lie in one without fields
        if ks is not None:
            rough = {patch: {"Ks": ("uniform", repr(ks))} for patch in bed_patches(built, bed)}
            _amend_patches(time / "nut", case, rough, in_place)
        if scaled:
            _amend_patches(time / "U", case, scaled, in_place)
    if constants:
        # The model reads its own block of coefficients if there is one, and else the `RAS` block.
        block = f"{built.turbulence_model}Coeffs"
        entries: Entries = {name: (repr(value),) for name, value in constants.items()}
        entries = {block: entries} if block in built.turbulence["RAS"] else entries
        amend(case / built.turbulence_file, case, {"RAS": entries | {"printCoeffs": ("on",)}}, in_place)
