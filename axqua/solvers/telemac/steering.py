"""Steering files, read by the rules of TELEMAC's own parser and edited in place, so that comments stay."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from axqua.core.errors import InputError
from axqua.solvers.telemac.keywords import ENGLISH, FRENCH, IN_3D, IN_FRENCH_3D, SIGNS_OF_3D, names_file

WIDTH = 72  # TELEMAC does not see what stands beyond this column
NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[EeDd][-+]?\d+)?"  # as Fortran writes it
Scalar = bool | int | float | str
Value = Scalar | Sequence[Scalar] | None  # None takes the keyword out

_BLANK = re.compile(r"\s*")
_DIRECTIVE = re.compile(r"&\w+")
_KEYWORD = re.compile(r"([^=:/\n;]+?)\s*[=:]")
_ITEM = re.compile(r"""'(?:[^']|'')*'|"[^"]*"|[^\s;/'"]+""")
_TRUE = {"YES", "OUI", "TRUE", ".TRUE.", "VRAI", "1"}
_FALSE = {"NO", "NON", "FALSE", ".FALSE.", "FAUX", "0"}
_KINDS = {  # by the dictionary's word: what TELEMAC reads as such, and its name in a message
    "INTEGER": (r"[-+]?\d+\.?", "whole numbers, separated by semicolons"),
    "REAL": (NUMBER, "numbers with decimal points, separated by semicolons"),
    "LOGICAL": ("|".join(map(re.escape, _TRUE | _FALSE)), "YES or NO"),
}


@dataclass(frozen=True)
class Assignment:
    keyword: str  # as written
    values: tuple[str, ...]  # without quotes
    start: int
    end: int
    line: int

    def mismatch(self, kind: str) -> str:
        """Why TELEMAC cannot read the values for a keyword of this kind, or ""."""
        pattern, name = _KINDS.get(kind, ("(?s).*", ""))
        if all(re.fullmatch(pattern, value.strip().upper()) for value in self.values if value.strip()):
            return ""
        return f"{self.keyword} needs {name}. Found {';'.join(self.values)}."


def to_number(text: str) -> float:
    """A number as Fortran writes it, such as 2.6D1."""
    return float(text.upper().replace("D", "E"))


class Steering:
    """Keywords are named in English and as in TELEMAC-2D. One without a known translation goes as it is."""

    def __init__(self, text: str, path: Path, folder: Path | None = None) -> None:
        self.path, self.folder = path, folder or path.parent  # file names are relative to `folder`
        self.text = re.sub(r"\r\n?", "\n", text).replace("\t", " ").rstrip() + "\n"
        self.entries: list[Assignment] = []
        self._parse()
        self.french = sum((entry.keyword in ENGLISH) - (entry.keyword in FRENCH) for entry in self.entries) > 0
        self._last = {entry.keyword: entry for entry in self.entries}  # of two equal keywords the last wins
        self.is_3d = any(ENGLISH.get(keyword, keyword) in SIGNS_OF_3D for keyword in self._last)
        self.synonyms = (IN_FRENCH_3D if self.french else IN_3D) if self.is_3d else {}

    def _parse(self) -> None:
        position = self._skip(0)
        while position < len(self.text):
            if directive := _DIRECTIVE.match(self.text, position):
                if directive[0] == "&FIN":  # the solver stops here, but its launcher would read on
                    ignored = self.text[directive.end() :].strip().splitlines()
                    self.text = self.text[:position].rstrip() + "\n" + "".join(f"/ {line}\n" for line in ignored)
                    return
                position = self._skip(directive.end())
            else:
                self.entries.append(self._entry(position))
                position = self._skip(self.entries[-1].end)

    def _entry(self, start: int) -> Assignment:
        line, head = self.text.count("\n", 0, start) + 1, _KEYWORD.match(self.text, start)
        if not head or head[1] != head[1].upper():
            found = self.text[start : self.text.index("\n", start)]
            raise InputError(f"{self.path}, line {line}: found {found!r} where KEYWORD = value in capitals is needed.")
        keyword, position, values = head[1], head.end(), []
        while True:
            if not (item := _ITEM.match(self.text, self._skip(position))):
                raise InputError(f"{self.path}, line {line}: {keyword} lacks a value or a closing quote.")
            # The launcher reads file names in full, and each copy gets short ones.
            if self._column(item.end()) > WIDTH and not (names_file(keyword) or keyword in ("TITLE", "TITRE")):
                raise InputError(
                    f"{self.path}, line {line}: the value {item[0]} of {keyword} passes column {WIDTH}, "
                    "where TELEMAC cuts it without a word. Move it to the next line."
                )
            values.append(_unquoted(item[0]))
            position = self._skip(item.end()) + 1
            if self.text[position - 1 : position] != ";":
                return Assignment(keyword, tuple(values), start, item.end(), line)

    def _column(self, position: int) -> int:
        return position - self.text.rfind("\n", 0, position) - 1

    def _skip(self, position: int) -> int:
        """Past blanks and comments. A comment ends at a second slash, unless it begins in column 1."""
        while True:
            position = _BLANK.match(self.text, position).end()  # type: ignore[union-attr]
            if self.text[position : position + 1] != "/":
                return position
            column, end = self._column(position), self.text.index("\n", position)
            closing = self.text.find("/", position + 1, min(end, position - column + WIDTH)) if column else -1
            goes_on = closing >= 0 and self.text[closing + 1 : position - column + WIDTH].strip()
            position = closing + 1 if goes_on else end

    @property
    def has_finite_volumes(self) -> bool:
        return self.string("EQUATIONS").upper().endswith(("FV", "VF"))

    def is_cut(self, entry: Assignment) -> bool:
        return self._column(entry.end) > WIDTH

    def spelled(self, keyword: str) -> str:
        """The keyword in the file's language, and as its module calls it."""
        keyword = self.synonyms.get(keyword, keyword)
        return (FRENCH if self.french else ENGLISH).get(keyword, keyword)

    def named(self, spelling: str) -> str:
        """The reverse of `spelled`."""
        english = ENGLISH.get(spelling, spelling)
        return next((keyword for keyword, own in self.synonyms.items() if own == english), english)

    def entry(self, keyword: str) -> Assignment | None:
        return self._last.get(self.spelled(keyword))

    def string(self, keyword: str) -> str:
        entry = self.entry(keyword)
        return ";".join(entry.values).strip() if entry else ""

    def flag(self, keyword: str, default: bool = False) -> bool:
        return self.string(keyword).upper() in _TRUE if self.entry(keyword) else default

    def numbers(self, keyword: str) -> list[float]:
        if not (entry := self.entry(keyword)):
            return []
        if mismatch := entry.mismatch("REAL"):
            raise InputError(f"{self.path}, line {entry.line}: {mismatch}")
        return [to_number(value) for value in entry.values if value.strip()]

    def number(self, keyword: str, default: float) -> float:
        return next(iter(self.numbers(keyword)), default)

    def file(self, keyword: str) -> Path | None:
        name = self.string(keyword)
        return self.folder / name.replace("\\", "/") if name else None

    def files(self) -> dict[str, Path]:
        """All that the file names, inputs and results, by keyword."""
        named = {self.named(keyword): self.file(keyword) for keyword in self._last if names_file(keyword)}
        return {keyword: path for keyword, path in named.items() if path}

    def edited(self, changes: Mapping[str, Value]) -> "Steering":
        """A copy with these values, each in the place of the old one or else at the end."""
        wanted = {self.spelled(keyword): value for keyword, value in changes.items()}
        text = self.text
        for entry in reversed(self.entries):
            if entry.keyword in wanted:
                before, after = text[: entry.start], text[entry.end :]
                new = self._rendered(entry.keyword, wanted[entry.keyword]) if entry is self.entry(entry.keyword) else ""
                # What shared the old line gets its own, and a blank keeps a comment out of column 1.
                before = before.rstrip(" ") + ("" if before.rstrip(" ")[-1:] in ("", "\n") else "\n")
                text = before + new + (after if after.startswith("\n") else f"\n {after.lstrip(' ')}")
        added = (self._rendered(keyword, value) for keyword, value in wanted.items() if keyword not in self._last)
        return Steering(text + "".join(f"{line}\n" for line in added if line), self.path, self.folder)

    def _rendered(self, keyword: str, value: Value) -> str:
        if value is None:
            return ""
        items = [self._word(item) for item in ([value] if isinstance(value, Scalar) else value)]
        lines = [f"{keyword} = "]
        for piece in re.findall(r"[^,;]*[,;]|[^,;]+", ";".join(items)):
            if len(lines[-1] + piece) > WIDTH:
                lines.append("")
            lines[-1] += piece
        return "\n".join(line.rstrip() for line in lines)

    def _word(self, item: Scalar) -> str:
        if isinstance(item, bool):
            return (("NO", "YES"), ("NON", "OUI"))[self.french][item]
        if isinstance(item, str):
            return "'" + item.replace("'", "''") + "'"
        return str(item) if isinstance(item, int) else repr(float(item)).upper()


def _unquoted(item: str) -> str:
    return re.sub(r" *\n", "", item[1:-1]).replace("''", "'") if item[0] in "'\"" else item
