"""What was understood of one file, kept so that `axqua check` can show it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from axqua.core.errors import Diagnostic, InputError
from axqua.core.text import listed


@dataclass(frozen=True)
class ColumnUse:
    header: str
    meaning: str
    unit: str  # as the file states it; "" where it states none
    si_unit: str


@dataclass(frozen=True, eq=False)
class LeftOut:
    rows: np.ndarray  # row numbers
    reason: str
    quantity: str = ""  # that they lack; "" where the whole rows are left out


@dataclass(eq=False)
class ReadingLog:
    """Filled while a table or a case is read. A problem is an error; reading goes on to find the others."""

    name: str
    row_word: str = "row"
    rows: int = 0
    columns: list[ColumnUse] = field(default_factory=list)
    unused_columns: list[str] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    guess: dict[str, Any] = field(default_factory=dict)  # for `columns`: where a lacking quantity may stand
    keys: dict[str, Any] = field(default_factory=dict)  # for `columns`: where each field was found
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    problems: list[Diagnostic] = field(default_factory=list)

    def problem(
        self, code: str, message: str, advice: str = "", rows: ArrayLike = (), keys: Mapping[str, Any] | None = None
    ) -> Diagnostic:
        """`keys` are those of the source that would likely mend it."""
        numbers = tuple(np.asarray(rows, int).ravel().tolist())
        return Diagnostic(code, message, advice, self.name, numbers, "", self.row_word, keys or {})

    def refuse(
        self, code: str, message: str, advice: str = "", rows: ArrayLike = (), keys: Mapping[str, Any] | None = None
    ) -> None:
        self.problems.append(self.problem(code, message, advice, rows, keys))

    def refuse_key(self, code: str, message: str, advice: str = "", key: str = "") -> None:
        """Of a case file."""
        self.problems.append(Diagnostic(code, message, advice, self.name, key=key))

    def raise_problems(self) -> None:
        if self.problems:
            raise InputError(*self.problems)

    def warn(self, message: str, rows: ArrayLike = ()) -> None:
        numbers = np.asarray(rows)
        place = f", {self.row_word}{'s' * (len(numbers) > 1)} {listed(numbers)}" if len(numbers) else ""
        self.warnings.append(f"{self.name}{place}: {message}")

    @contextmanager
    def noting(self, code: str = "file") -> Iterator[None]:
        """An `InputError` ends the block, and becomes a problem. It gets this code if it has none."""
        try:
            yield
        except InputError as error:
            self.problems += error.coded(code)

    def leave_out(self, rows: ArrayLike, reason: str, quantity: str = "") -> None:
        if len(numbers := np.asarray(rows)):
            self.left_out.append(LeftOut(numbers, reason, quantity))
