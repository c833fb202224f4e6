"""Series over time at gauges and through lines, which a run can keep instead of its frames."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import scipy

from axqua.core.quantities import DEPTH, DISCHARGE, LEVEL, SPEED, TKE, U, V
from axqua.flow.fields import BOTTOM, Reader, Table, dried, interpolated
from axqua.flow.mesh import Stencil
from axqua.flow.sections import Sections

# The level is kept as the metres by which it lies below bed + depth. Single precision holds those, also in mountains.
BANK = "BANK"


class NotKeptError(Exception):
    """What a run has kept does not hold a field, or a series at some place."""


def between(known: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of the `times` the index of the `known` one before it, and its share of the way to the next."""
    step = np.interp(times, known, np.arange(len(known)))
    before = np.minimum(step.astype(int), len(known) - 2)
    return before, step - before


@dataclass(frozen=True, eq=False)
class Watch:
    """The places and lines that are followed through a run."""

    places: np.ndarray  # x + iy
    stencil: Stencil
    lines: np.ndarray  # their digests
    sections: Sections

    def save(self, path: Path) -> None:
        sections = self.sections
        np.savez(
            path,
            places=self.places,
            nodes=self.stencil.nodes,
            weights=self.stencil.weights,
            lines=self.lines,
            line_nodes=sections.stencil.nodes,
            line_weights=sections.stencil.weights,
            normals=sections.normals,
            starts=sections.starts,
        )

    @classmethod
    def load(cls, path: Path) -> "Watch":
        with np.load(path) as kept:
            sections = Sections(Stencil(kept["line_nodes"], kept["line_weights"]), kept["normals"], kept["starts"])
            return cls(kept["places"], Stencil(kept["nodes"], kept["weights"]), kept["lines"], sections)

    @cached_property
    def nodes(self) -> np.ndarray:
        """All that its places and lines touch, in order."""
        return np.union1d(self.stencil.nodes, self.sections.stencil.nodes)

    def renumbered(self, stencil: Stencil) -> Stencil:
        """One of its stencils, for fields that hold only its `nodes`."""
        return Stencil(np.searchsorted(self.nodes, stencil.nodes), stencil.weights)


@dataclass(frozen=True, eq=False)
class History:
    times: np.ndarray  # s on the model's clock
    places: np.ndarray  # x + iy, in order
    lines: np.ndarray  # their digests
    table: Mapping[str, np.ndarray]  # by name (times, places), or (times, lines); a fixed bed has one time

    @classmethod
    def of(cls, times: np.ndarray, fields: Collection[str], read: Reader, watch: Watch) -> "History":
        """`read` gives each of the `fields` as (times, nodes of the watch)."""
        read = cache(read)
        names = [name for name in (DEPTH, U, V, TKE, BOTTOM) if name in fields]
        table = interpolated(read, watch.renumbered(watch.stencil), [*names, SPEED, LEVEL])
        table[BANK] = table[BOTTOM] + table[DEPTH] - table.pop(LEVEL)
        sections = replace(watch.sections, stencil=watch.renumbered(watch.sections.stencil))
        table[DISCHARGE] = sections.discharges(read(DEPTH), read(U), read(V))
        if (table[BOTTOM] == table[BOTTOM][0]).all():
            table[BOTTOM] = table[BOTTOM][:1]
        return cls(times, watch.places, watch.lines, table)

    def save(self, path: Path) -> None:
        small = {name: values if name == BOTTOM else values.astype(np.float32) for name, values in self.table.items()}
        np.savez(path, times=self.times, places=self.places, lines=self.lines, **small)  # type: ignore[arg-type]

    @classmethod
    def load(cls, path: Path) -> "History":
        with np.load(path) as kept:
            table = dict(kept)
        return cls(table.pop("times"), table.pop("places"), table.pop("lines"), table)

    def columns(self, wanted: np.ndarray) -> np.ndarray:
        """The column of each place, or of each line's digest."""
        kept = self.places if np.iscomplexobj(wanted) else self.lines
        if not np.isin(wanted, kept).all():
            raise NotKeptError("the run has no series at a gauge or line that is new")
        order = np.argsort(kept)
        return order[np.searchsorted(kept, wanted, sorter=order)]

    def at(self, times: np.ndarray, intervals: np.ndarray, columns: np.ndarray, names: Collection[str]) -> Table:
        """Each column's value at its time, or its mean over the interval that follows, where that is not NaN.

        A series is linear between the kept times. LEVEL needs BOTTOM and DEPTH too.
        """
        table = self._at_moments(times, columns, names)
        is_mean = np.isfinite(intervals)
        for column in np.unique(columns[is_mean]):
            rows = np.flatnonzero(is_mean & (columns == column))
            for name, means in self._means(times[rows], intervals[rows], column, names).items():
                table[name][rows] = means
        return table

    def _means(self, starts: np.ndarray, intervals: np.ndarray, column: int, names: Collection[str]) -> Table:
        """Of what a gauge would read, which is the bed and no flow while its place is dry."""
        ends = starts + intervals
        times = np.union1d(self.times, [starts, ends])
        table = self._at_moments(times, np.full(len(times), column), names)
        if DEPTH in table:
            table = dried(table, table[BOTTOM], table[DEPTH] <= 0)
        first, last = np.searchsorted(times, [starts, ends])
        means = {}
        for name in names:
            integral = scipy.integrate.cumulative_trapezoid(table[name], times, initial=0)
            means[name] = (integral[last] - integral[first]) / intervals
        return means

    def _at_moments(self, times: np.ndarray, columns: np.ndarray, names: Collection[str]) -> Table:
        before, share = between(self.times, times)

        def values(name: str) -> np.ndarray:
            series = self.table[name]
            if len(series) == 1:
                return series[0, columns]
            earlier = series[before, columns]
            return earlier + share * (series[before + 1, columns] - earlier)

        table = {name: values(name) for name in names if name != LEVEL}
        if LEVEL in names:
            table[LEVEL] = table[BOTTOM] + table[DEPTH] - values(BANK)
        return table

    def highest(self, name: str, columns: np.ndarray, since: float) -> np.ndarray:
        return self.table[name][self.times >= min(since, self.times[-1])].max(axis=0)[columns]

    def arrivals(self, columns: np.ndarray, depths: np.ndarray, since: float) -> np.ndarray:
        """When each depth is first passed after `since`; NaN where it never is."""
        counted = self.times >= min(since, self.times[-1])
        times = self.times[counted]
        series = self.table[DEPTH][counted][:, columns]
        is_above = series > depths
        each = np.arange(len(columns))
        after = is_above.argmax(axis=0)
        before = np.maximum(after - 1, 0)
        rise = series[after, each] - series[before, each]
        share = np.divide(depths - series[before, each], rise, out=np.zeros(len(each)), where=rise > 0)
        return np.where(is_above.any(axis=0), times[before] + share * (times[after] - times[before]), np.nan)
