"""From a path to a `Case`."""

from pathlib import Path

import yaml

from axqua.case.schema import Case


def find_case(path: Path) -> Path:
    """The case file that `path` names: itself, or the one case file in that folder."""
    return (path / "case.yml" if path.is_dir() else path).absolute()


def load_case(path: Path, content: bytes | None = None) -> Case:
    """Read the case at `path`. A job passes the `content` that the file had when it was submitted."""
    file = find_case(path)
    given = yaml.safe_load(file.read_bytes() if content is None else content)
    return Case.model_validate(given, context={"file": file, "folder": file.parent, "notes": ()})
