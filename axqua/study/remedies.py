"""The lines of the case file that would mend a refused table."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from axqua.case.schema import Case
from axqua.case.sources import TableKeys
from axqua.core.errors import Diagnostic, InputError
from axqua.core.quantities import quantity_named
from axqua.study.entries import as_named


def with_lines(case: Case, entry: TableKeys, problems: Sequence[Diagnostic], key: str = "") -> list[Diagnostic]:
    """The last of the problems that has a guess gets the file's entry, with the guesses of all filled in.

    `key` is that under which the entry stands in the case file, unless it is a source.
    """
    guessing = [problem for problem in problems if problem.keys]
    keys = entry.model_dump(exclude_defaults=True)
    files_first = sorted(keys, key=lambda name: not isinstance(keys[name], Path))
    stated = {name: _plain(case, keys[name]) for name in files_first}
    for problem in guessing:
        stated |= {name: _merged(name, stated.get(name), value) for name, value in problem.keys.items()}
    line = yaml.safe_dump(stated, default_flow_style=True, sort_keys=False, allow_unicode=True, width=10_000).strip()
    if key:
        lines = f"  {key}: {line}"
    elif (path := getattr(entry, "values", None)) == case.ground_truth.measurements and path:
        lines = f"ground_truth:\n  sources:  # in place of `measurements`\n    - {line}"
    else:
        lines = f"    - {line}"
    return [replace(problem, paste=lines) if guessing[-1:] == [problem] else problem for problem in problems]


@contextmanager
def offering_lines(case: Case, entry: TableKeys, key: str) -> Iterator[None]:
    """An `InputError` of the block gets the lines of `with_lines`."""
    try:
        yield
    except InputError as error:
        raise InputError(*with_lines(case, entry, error.problems, key)) from None


def _merged(key: str, stated: Any, guessed: Any) -> Any:
    if isinstance(guessed, Mapping):
        replaced = {str(name).lower() for name in guessed}
        return {name: value for name, value in (stated or {}).items() if name.lower() not in replaced} | dict(guessed)
    return list(dict.fromkeys([*(stated or ()), *guessed])) if key in ("missing", "ignore") else guessed


def _plain(case: Case, value: Any) -> Any:
    if isinstance(value, Mapping):
        return {quantity_named(str(key)) or key: _plain(case, item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_plain(case, item) for item in value]
    if isinstance(value, str) and re.fullmatch(r"[1-9]\d*", value):
        return int(value)
    return as_named(case, value) if isinstance(value, Path) else value
