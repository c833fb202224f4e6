"""What a table holds. `filling.py` finds that out, and `reader.py` obeys it.

The dialect is filled first, since the rest can only be found in the table that is cut by it.
"""

import dataclasses
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from axqua.core.vocabulary import words
from axqua.measurements import fields, headers
from axqua.tables import units
from axqua.tables.dialect import Dialect
from axqua.tables.times import TimeFormat

DECLARED, BY_KEY = -2, -1  # the ranks of a column that `columns` names, and of one that `join_key` or `group_key` does

CellsByColumn = Mapping[int, tuple[str, ...]]


@dataclass(frozen=True)
class Purpose:
    """What a table is read for."""

    fields: Collection[str]  # columns of other fields are not read
    meaning: Callable[[str], headers.Meaning | None] = headers.meaning
    text_keys: Mapping[str, str] = dataclasses.field(default_factory=dict)  # by field, the header that a key gives
    needs: Sequence[Collection[str]] = ()  # among several sheets, those are read that have a field of each of these
    screens_rows: bool = True  # whether flags count, and rows of different kinds are refused
    has_totals: bool = True  # whether a last row that is labelled "mean" or "max" sums up the others
    crs_epsg: int | None = None  # of the case
    deepest: float = 0.0  # m of water that the model holds at rest; a sea is deeper than the usual limits


@dataclass(frozen=True)
class FieldLayout:
    """A column as one field."""

    field: str
    column: int  # its number, from 1
    name: str  # what the file calls it: its header, or the parameter in a long table
    rank: int = 0
    units: tuple[str, ...] = ()  # all that is offered as its unit
    only: Mapping[int, str] = dataclasses.field(default_factory=dict)  # in a long table: by column, its rows' cell

    @property
    def is_declared(self) -> bool:
        return self.rank == DECLARED

    @property
    def is_named(self) -> bool:
        """By any key of the case file."""
        return self.rank in (DECLARED, BY_KEY)

    @property
    def kind(self) -> fields.FieldKind:
        return fields.kind_of(self.field)

    @property
    def is_in_degrees(self) -> bool:
        return words("headers.degrees").occur_in(" ".join(self.units))

    @property
    def unit(self) -> str | None:
        """The unit, "" where none is stated, and None where what is stated is not understood."""
        dimension = self.kind.dimension
        if known := [unit for unit in self.units if units.factor(unit, dimension)]:
            return known[0] if len({units.factor(unit, dimension) for unit in known}) == 1 else None
        if not self.units or dimension in (units.NONE, units.ANGLE):
            return ""
        # A position's brackets may name its CRS. A wrong position shows when it misses the model.
        return "" if self.field in fields.PLACE and not self.is_in_degrees else None

    @property
    def factor(self) -> float:
        """To SI. A share's unit is left aside, since instruments head 0.6 with a per cent sign."""
        if self.kind.dimension == units.SHARE:
            return 1.0
        return units.factor(self.unit or "", self.kind.dimension) or 1.0


@dataclass(frozen=True)
class TableLayout:
    """All that decides which numbers a table gives. Columns are known by their numbers from 1."""

    fields: Mapping[str, FieldLayout] = dataclasses.field(default_factory=dict)
    dialect: Dialect = dataclasses.field(default_factory=Dialect)  # the separator and the rows of the header
    ignored: frozenset[int] = frozenset()
    where: CellsByColumn = dataclasses.field(default_factory=dict)  # only rows with one of these cells count
    rejected: CellsByColumn = dataclasses.field(default_factory=dict)  # rows with one of these flags do not
    comments: tuple[int, ...] = ()  # nor do the rows with these numbers, which begin with "#"
    totals: tuple[int, ...] = ()  # nor these, which sum up the others
    is_long: bool = False  # whether each row holds only one of several parameters
    missing: tuple[str, ...] = ()  # the marks for "no value", besides the usual ones
    time_fields: tuple[str, ...] = ()  # those that make up a row's time: one, a day and a clock, or the parts of a date
    time_format: TimeFormat = dataclasses.field(default_factory=TimeFormat)
    crs_epsg: int | None = None  # of the positions; 0 for the model's own, and None for the case's
    datum: float | None = None  # m that are added to the heights

    def has(self, *names: str) -> bool:
        """Whether it has any of these fields."""
        return any(name in self.fields for name in names)

    @property
    def columns(self) -> set[int]:
        """Those that give a field."""
        return {one.column for one in self.fields.values()}

    @property
    def selectors(self) -> set[int]:
        """The columns whose cells choose rows, for the table or for one field."""
        return {*self.where, *(number for one in self.fields.values() for number in one.only)}

    @property
    def settled(self) -> set[int]:
        """The columns whose part is known, so that they hold no flags. An ID or a label may."""
        read = {one.column for one in self.fields.values() if one.is_declared or one.field not in fields.TEXTS}
        return read | self.selectors | self.ignored
