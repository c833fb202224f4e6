"""The YAML of a case file as plain values, with the line of each key."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from axqua.core.errors import InputError
from axqua.core.text import decoded

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000  # also bounds what aliases expand to

Location = tuple[str | int, ...]


@dataclass(frozen=True)
class Document:
    """Scalars stay text, so that the schema decides their type: `1e-4` is a number, and `no` or `1:30` a name."""

    values: dict[str, Any]
    lines: dict[Location, int]

    def line(self, location: Location) -> int | None:
        """The line of the key at `location`, or of the nearest key above it that was written."""
        known = tuple(step.lower() if isinstance(step, str) else step for step in location)
        return next((self.lines[known[:n]] for n in range(len(known), 0, -1) if known[:n] in self.lines), None)


def read_document(file: Path, content: bytes | None = None) -> Document:
    if (file.stat().st_size if content is None else len(content)) > MAX_BYTES:
        raise InputError(f"{file} is larger than {MAX_BYTES // 10**6} MB, so it is no case file.")
    lines: dict[Location, int] = {}
    text = decoded(file.read_bytes() if content is None else content).replace("\N{NO-BREAK SPACE}", " ")
    try:
        root = yaml.compose(text, yaml.SafeLoader)
        values = _value(root, (), lines, file) if root else None
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        number = mark.line + 1 if mark else 1
        line = "".join(text.splitlines()[number - 1 : number])
        hint = " Indent with spaces, not tabs." if "\t" in line else ""
        hint += " Put a Windows path in single quotes." if '"' in line and "\\" in line else ""
        raise InputError(f"{file}, line {number}: no valid YAML: {error.problem}.{hint}") from None
    except (yaml.YAMLError, RecursionError):
        values = None
    if not isinstance(values, dict):
        raise InputError(f"{file} is no case file: it needs YAML keys such as `calibration:`. `axqua init` writes one.")
    return Document(values, lines)


def _value(node: yaml.Node, location: Location, lines: dict[Location, int], file: Path) -> Any:
    lines.setdefault(location, node.start_mark.line + 1)
    if len(lines) > MAX_VALUES:
        raise InputError(f"{file} holds more than {MAX_VALUES:,} values.")
    if isinstance(node, yaml.SequenceNode):
        return [_value(item, (*location, index), lines, file) for index, item in enumerate(node.value)]
    if not isinstance(node, yaml.MappingNode):
        return None if node.tag.endswith(":null") else node.value
    merged: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for key_node, item in node.value:
        key, line = str(key_node.value).strip().lower(), key_node.start_mark.line + 1
        if key in own:
            first = lines[*location, key]
            raise InputError(f"{file}, line {line}: `{key}` already stands in line {first}. Keep one of them.")
        lines[*location, key] = line
        own[key] = _value(item, (*location, key), lines, file)
    others = own.pop("<<", [])
    for other in others if isinstance(others, list) else [others]:
        if not isinstance(other, dict):
            raise InputError(f"{file}, line {lines[*location, '<<']}: `<<` needs a block of keys.")
        merged = other | merged
    return merged | own


def value_at(values: Any, *keys: str) -> Any:
    """The value under these nested keys, or None."""
    for key in keys:
        values = values.get(key) if isinstance(values, dict) else None
    return values
