"""OpenFOAM dictionaries as the solver sees them: with includes read, macros expanded and repeated keys merged."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from axqua.core.errors import InputError
from axqua.solvers.openfoam.arithmetic import evaluated
from axqua.solvers.openfoam.syntax import WIDTHS, Format, NumberList, Scanner, content, stored

# A value is a dictionary, or a tuple of tokens: text, `NumberList` and dictionaries. Regex keys keep their quotes.
Entries = dict[str, Any]

_INCLUDES = {"#include": True, "#includeIfPresent": False, "#sinclude": False}  # whether the file must exist
_IGNORED = ("#includeEtc", "#sincludeEtc", "#includeFunc", "#includeModel", "#includeConstraint", "#message")
_MODES = ("#merge", "#overwrite", "#default", "#warn", "#error")
_MACRO = re.compile(r"\$\{([^{}]+)\}|\$\[(?:\(\w+\))?([^]]+)\]|\$((?:[:/!]|\.\./|\.)*\w+(?:\.\w+)*)")
MAX_INCLUDE_DEPTH = 30


def read(path: Path, case: Path | None = None, data: bytes | None = None) -> Entries:
    """The entries of the file at `path`, or of `data` in its place. `case` is what `$FOAM_CASE` stands for."""
    top: Entries = {}
    _Parser(case or path.parent.parent).file(path, [top], data)
    return top


def after_header(path: Path, data: bytes | None = None) -> tuple[Scanner, Entries]:
    """A scanner that knows the file's format and stands behind its header, and that header."""
    scanner = Scanner(path, content(path) if data is None else data)
    header: Entries = {}
    if scanner.token() == "FoamFile" and scanner.token() == "{":
        _Parser(path.parent).block(scanner, [header], "}")
        scanner.format = Format.stated(word(header, "format"), word(header, "arch"))
    else:
        scanner.position = 0
    return scanner, header


def included(name: str, beside: Path, case: Path) -> Path:
    """The file that `#include "name"` means in the file `beside`."""
    name = re.sub(r"^<(system|constant)>", r"<case>/\1", name)
    inside = re.match(r"(?:<case>|\$FOAM_CASE|\$\{FOAM_CASE\})/+(.*)", name)
    return case / inside[1] if inside else beside.parent / Path(name).expanduser()


def word(entries: Entries, *keys: str) -> str:
    """The single word at this path of keys, or "" if there is none."""
    value: Any = entries
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value[0].strip('"') if isinstance(value, tuple) and value and isinstance(value[0], str) else ""


def is_on(switch: str) -> bool:
    return switch.lower() in ("on", "yes", "true", "y", "t", "1", "any")


def values(value: Any) -> np.ndarray | None:
    """The numbers of `2`, `uniform (1 0 0)`, `[0 1 0 0 0 0 0] 2` or a nonuniform list; None if it is anything else."""
    if not isinstance(value, tuple) or not value:
        return None
    if isinstance(value[-1], NumberList):
        return value[-1].array
    tokens = value[value.index("]") + 1 :] if "]" in value else value
    try:
        return np.array([float(token) for token in tokens if token not in ("uniform", "constant", "(", ")")])
    except (TypeError, ValueError):
        return None


def number(entries: Entries, key: str, file: Path, default: float | None = None) -> float:
    """The value of `key`; the largest, if it is a list."""
    if key not in entries and default is not None:
        return default
    found = values(entries.get(key))
    if found is None or not found.size or not np.isfinite(found).all():
        stated = written(entries[key]).decode(errors="replace")[:60] if key in entries else "nothing"
        raise InputError(f"{file}: `{key}` must be a number, found {stated}. Write the number itself.")
    return float(found.max())


def matching(key: str, names: Iterable[str]) -> list[str]:
    """Those of `names` that a key stands for, which is a regular expression if it is quoted."""
    if not key.startswith('"'):
        return [name for name in names if name == key]
    try:
        return [name for name in names if re.fullmatch(key[1:-1], name)]
    except re.error:
        return []


def written(value: Any, form: Format = Format(), indent: bytes = b"") -> bytes:  # noqa: B008
    """A value as it stands in a file of this format."""
    if isinstance(value, dict):
        return b"\n%s{\n%s%s}" % (indent, lines(value, form, indent + b"    "), indent)
    if isinstance(value, tuple):
        return b" ".join(written(token, form, indent) for token in value)
    return value.written(form) if isinstance(value, NumberList) else str(value).encode(errors="surrogateescape")


def lines(entries: Entries, form: Format = Format(), indent: bytes = b"") -> bytes:  # noqa: B008
    return b"".join(
        (b"%s%s%s\n" if isinstance(value, dict) else b"%s%s %s;\n")
        % (indent, written(key), written(value, form, indent))
        for key, value in entries.items()
    )


class _Parser:
    """`scopes` lists the open dictionaries, the outermost first."""

    def __init__(self, case: Path) -> None:
        self.case, self.mode, self.depth = case, "#merge", 0

    def file(self, path: Path, scopes: list[Entries], data: bytes | None = None) -> None:
        self.block(after_header(path, data)[0], scopes, "")

    def block(self, scanner: Scanner, scopes: list[Entries], end: str) -> None:
        while (key := scanner.token()) != end:
            if key in ("", "}"):
                raise scanner.fault("the braces do not match")
            if key.startswith("#") and key not in _MODES:
                self._directive(key, scanner, scopes)
            elif key.startswith("$") and scanner.peek() != b"{":
                source = _merged_in(key[1:].strip("{}"), scopes)
                for name, value in source.items() if isinstance(source, dict) else ():
                    _add(scopes[-1], name, value, "#merge")
            elif key != ";":
                mode, key = (key, scanner.token()) if key in _MODES else (self.mode, key)
                name = self._expanded(key, scopes)[0] if key.startswith("$") else key
                _add(scopes[-1], name, self._value(scanner, scopes), mode)

    def _value(self, scanner: Scanner, scopes: list[Entries]) -> Any:
        if scanner.peek() == b"{":
            scanner.token()
            return self._nested(scanner, scopes)
        tokens: list[Any] = []
        depth = 0
        while (token := scanner.token()) and (token != ";" or depth):
            depth += (token == "(") - (token == ")")
            if token == "}" or depth < 0:
                raise scanner.fault("a semicolon is missing, or the brackets do not match")
            if token.startswith("List<") and token[5:-1] in WIDTHS:
                tokens.append(scanner.numbers(token[5:-1]))
            elif token == "{" and tokens[-1:] and str(tokens[-1]).isdigit():  # a list of equal items, as in 4{0}
                tokens += ["{", *iter(lambda: scanner.token() or "}", "}"), "}"]
            elif token == "{":
                tokens.append(self._nested(scanner, scopes))
            elif token in ("#calc", "#eval"):
                tokens += self._calculated(f"{token} {scanner.token()}", scopes)
            elif token.startswith(("#eval", "${{")):
                tokens += self._calculated(token, scopes)
            else:
                tokens += self._expanded(token, scopes)
        return tokens[0] if len(tokens) == 1 and isinstance(tokens[0], dict) else tuple(tokens)

    def _nested(self, scanner: Scanner, scopes: list[Entries]) -> Entries:
        entries: Entries = {}
        self.block(scanner, [*scopes, entries], "}")
        return entries

    def _expanded(self, token: str, scopes: list[Entries]) -> tuple[Any, ...]:
        value = _looked_up(token[1:].strip("{}"), scopes) if token.startswith("$") else None
        return (token,) if value is None else (value,) if isinstance(value, dict) else value

    def _calculated(self, token: str, scopes: list[Entries]) -> tuple[str]:
        body = re.sub(r"^(#eval|#calc|\$)\s*", "", token)
        body = body[2:-2] if body.startswith(("#{", "{{")) else body[1:-1]
        result = evaluated(_substituted(body, scopes))
        return (token if result is None else repr(result).removesuffix(".0"),)

    def _directive(self, name: str, scanner: Scanner, scopes: list[Entries]) -> None:
        if name in _INCLUDES:
            self._include(_substituted(scanner.token().strip('"'), scopes), _INCLUDES[name], scanner, scopes)
        elif name == "#inputMode":
            mode = scanner.token()
            self.mode = {"protect": "#default", "default": "#merge"}.get(mode, f"#{mode}")
        elif name == "#remove":
            for key in self._arguments(scanner):
                for gone in {key, *matching(key, scopes[-1])}:
                    scopes[-1].pop(gone, None)
        elif name in _IGNORED:  # they bring nothing that is read here
            arguments = scanner.token()
            depth = arguments.count("(") - arguments.count(")")
            while (depth > 0 or scanner.peek() == b"(") and (token := scanner.token()):
                depth += token.count("(") - token.count(")")
        else:
            raise scanner.fault(f"axqua cannot follow `{name}`. Write the file out with `foamDictionary -expand`")

    def _arguments(self, scanner: Scanner) -> list[str]:
        first = scanner.token()
        return list(iter(lambda: scanner.token() or ")", ")")) if first == "(" else [first]

    def _include(self, name: str, required: bool, scanner: Scanner, scopes: list[Entries]) -> None:
        path = included(name, scanner.path, self.case)
        if self.depth > MAX_INCLUDE_DEPTH:
            raise scanner.fault(f"{name} includes itself")
        if stored(path):
            self.depth += 1
            self.file(path, scopes)
            self.depth -= 1
        elif required:
            raise scanner.fault(f"the included file {path} does not exist")


def _add(entries: Entries, key: str, value: Any, mode: str) -> None:
    if key in entries and mode not in ("#merge", "#overwrite"):
        return
    if mode == "#merge" and isinstance(value, dict) and isinstance(entries.get(key), dict):
        merged = dict(entries[key])  # a copy, since a macro may share the old one
        for name, item in value.items():
            _add(merged, name, item, mode)
        value = merged
    entries[key] = value


def _substituted(text: str, scopes: list[Entries]) -> str:
    def replacement(macro: re.Match[str]) -> str:
        value = _looked_up(macro[1] or macro[2] or macro[3], scopes)
        return written(value).decode(errors="surrogateescape").strip('"') if isinstance(value, tuple) else macro[0]

    return _MACRO.sub(replacement, text)


def _merged_in(name: str, scopes: list[Entries]) -> Any:
    """What `$name;` copies into a dictionary. Unlike a value's macro, it also finds regex keys."""
    for scope in reversed(scopes) if name.isidentifier() else ():
        if keys := [name] if name in scope else [key for key in scope if matching(key, [name])]:
            return scope[keys[-1]]
    return _looked_up(name, scopes)


def _looked_up(name: str, scopes: list[Entries]) -> Any:
    """The value of a macro such as `a`, `a.b`, `:a.b`, `/a/b`, `../a` or `..a`; None if it is unknown."""
    if name[:1] in (":", "/", "!"):
        return _within(scopes[0], name[1:]) or _within_open(scopes, name[1:])
    rest = name.lstrip("./")
    up = name[: len(name) - len(rest)].count("../") if "/" in name else max(len(name) - len(rest) - 1, 0)
    found = (_within(scope, rest) for scope in reversed(scopes[: len(scopes) - up]))
    return next((value for value in found if value is not None), None)


def _within_open(scopes: list[Entries], path: str) -> Any:
    """A path from the top through dictionaries that are still being read, and so not yet filed under their names."""
    steps = re.split(r"[./]", path)
    found = (_within(scopes[depth], "/".join(steps[depth:])) for depth in range(1, min(len(scopes), len(steps))))
    return next((value for value in found if value is not None), None)


def _within(entries: Entries, path: str) -> Any:
    if path in entries or f'"{path}"' in entries or (path := path.strip('"')) in entries:
        return entries.get(path, entries.get(f'"{path}"'))
    for separator in re.finditer(r"[./]", path):
        inner = entries.get(path[: separator.start()])
        if isinstance(inner, dict) and (value := _within(inner, path[separator.end() :])) is not None:
            return value
    return None
