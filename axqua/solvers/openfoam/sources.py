"""Which of a case's files define the model, and how they are copied so that the copy stands alone."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from axqua.core.errors import InputError
from axqua.core.files import file_digest
from axqua.solvers.openfoam.dictionary import MAX_INCLUDE_DEPTH, included
from axqua.solvers.openfoam.syntax import COMMENT, content, stored

MESH = "constant/polyMesh"
_INCLUDE = re.compile(COMMENT + rb'|#\{.*?#\}|#(?:s?include|includeIfPresent)\s*"([^"]+)"', re.DOTALL)
_DATA_FILE = re.compile(rb'\b(?:file|fileName)\s+"([^"]+)"')
_LEFTOVER = re.compile(r"\..*|.*~|.*\.(bak|swp|foam|log)|log\..*|Thumbs\.db")
_NOT_FOR_THE_SOLVER = {"polyMesh", "triSurface", "geometry", "extendedFeatureEdgeMesh"}
_ONLY_FOR_BUILDING = ("blockMeshDict", "snappyHexMeshDict", "setFieldsDict")


def times(case: Path) -> list[Path]:
    """The time folders, the earliest first."""
    folders = [path for path in case.iterdir() if re.fullmatch(r"-?\d+\.?\d*(e[-+]?\d+)?", path.name) and path.is_dir()]
    return sorted(folders, key=lambda path: float(path.name))


def files_in(folder: Path, name: str) -> dict[str, Path]:
    """The files under `folder` by their place in a copy, where it is called `name`. Links are followed."""
    found = {}
    for parent, folders, files in os.walk(folder, followlinks=True):
        folders[:] = [each for each in folders if each not in _NOT_FOR_THE_SOLVER and not each.startswith(".")]
        for file in files:
            path = Path(parent, file)
            if path.is_file() and not _LEFTOVER.fullmatch(file):
                found[f"{name}/{path.relative_to(folder).as_posix()}"] = path
    return dict(sorted(found.items()))


def fields_in(folder: Path, name: str) -> dict[str, Path]:
    """As `files_in`, without what belongs to an earlier run. `alpha.water.orig` stands in for a missing field."""
    found = {}
    for place, path in files_in(folder, name).items():
        field = place.removesuffix(".gz")
        if field.endswith(".orig") and not stored(path.with_name(Path(field).stem)):
            found[place.replace(".orig", "")] = path
        elif not re.search(r"/uniform/(?!time)|Mean(_\w+)?$|\.orig$", field):
            found[place] = path
    return found


def with_data_files(files: Mapping[str, Path], case: Path) -> dict[str, Path]:
    """`files`, and the tables elsewhere in the case that they name."""
    named = {
        included(os.fsdecode(name), case / "any", case)
        for place, path in files.items()
        if not place.startswith(MESH)
        for name in _data_files(content(path))
    }
    inside = [Path(os.path.normpath(path)) for path in sorted(named) if path.is_file()]
    root = Path(os.path.normpath(case))
    return {path.relative_to(root).as_posix(): path for path in inside if path.is_relative_to(root)} | dict(files)


def _data_files(data: bytes) -> Iterator[bytes]:
    # A plain search first, since the expression is slow on a field of a million cells.
    for found in re.finditer(b"file", data):
        if match := _DATA_FILE.match(data, found.start()):
            yield match[1]


def digests(files: Mapping[str, Path], case: Path) -> dict[str, str]:
    found = {}
    for place, path in files.items():
        text = _standing_alone(place, path, case, {})
        found[place] = file_digest(path) if text is None else hashlib.sha256(text).hexdigest()
    return found


def copy(files: Mapping[str, Path], case: Path, target: Path, edited: Mapping[Path, bytes]) -> None:
    """Plain, writable copies: never a link, through which a program could write into the user's case."""
    for place, path in files.items():
        (target / place).parent.mkdir(parents=True, exist_ok=True)
        if (text := _standing_alone(place, path, case, edited)) is None:
            shutil.copyfile(path, target / place)
        else:
            (target / place.removesuffix(".gz")).write_bytes(text)


def reaches_a_run(file: Path, files: Mapping[str, Path], case: Path) -> bool:
    """Whether an edit of `file` changes what a solver reads in a copy of `files`."""
    return any(
        _standing_alone(place, path, case, {file.resolve(): b""}) != _standing_alone(place, path, case, {})
        for place, path in files.items()
        if path.name not in _ONLY_FOR_BUILDING
    )


def _standing_alone(place: str, path: Path, case: Path, edited: Mapping[Path, bytes]) -> bytes | None:
    """The file as `edited`, with the text of those includes that a copy would not find; None if that is no change."""
    if place.startswith(MESH):
        return None
    text = edited.get(path.resolve(), data := content(path))
    if b"include" in text:
        own_folder = path.parents[place.count("/") - 1] if "/" in place else None
        text = _inlined(text, path, case, edited, depth=0, own_folder=own_folder)
    return None if text == data else text


def _inlined(
    data: bytes, path: Path, case: Path, edited: Mapping[Path, bytes], depth: int, own_folder: Path | None = None
) -> bytes:
    def replacement(match: re.Match[bytes]) -> bytes:
        if not match[1]:
            return match[0]
        name = os.fsdecode(match[1])
        source = included(name, path, case)
        travels = own_folder and name[0] not in "/~$<" and Path(os.path.normpath(source)).is_relative_to(own_folder)
        if travels or not stored(source):
            return match[0]
        if depth > MAX_INCLUDE_DEPTH:
            raise InputError(f"{source} includes itself. Remove that `#include`.")
        return b"\n%s\n" % _inlined(edited.get(source.resolve(), content(source)), source, case, edited, depth + 1)

    return _INCLUDE.sub(replacement, data)
