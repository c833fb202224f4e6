"""Text that people read and write: bytes as text, names, lists and numbers in sentences."""

import math
import re
from collections.abc import Sequence
from typing import Any

UNKNOWN = "n/a"


def decoded(content: bytes) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, without its byte-order mark."""
    from bs4.dammit import UnicodeDammit  # which would add a third to the start of every command

    return UnicodeDammit(content, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""


def slug(name: str) -> str:
    """`name` as it stands in file names: a to z and digits, unless it is written in another script."""
    dropped = r"[^a-z0-9]+" if re.search("[a-z]", name.lower()) else r"[\W_]+"
    return re.sub(dropped, "-", name.lower()).strip("-")


def listed(items: Sequence[object] | Any, most: int = 8) -> str:
    words = [str(item) for item in items[:most]]
    if len(items) > most:
        words.append(f"{len(items) - most:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def quoted(text: str) -> str:
    """A user's text for a message: short, and without control characters."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def number(value: float | None, resolution: float | None = None, digits: int = 3) -> str:
    """`value` with so many significant digits, or more where that shows a `resolution` to two."""
    if value is None or not math.isfinite(value):
        return UNKNOWN
    if isinstance(value, int) or value == 0:
        return f"{value:.0f}"
    magnitude = int(f"{value:.{digits - 1}e}".partition("e")[2])  # once rounded
    if resolution:
        digits = min(9, max(digits, 2 + magnitude - math.floor(math.log10(resolution))))
    return f"{value:.{max(0, digits - 1 - magnitude)}f}" if -4 <= magnitude < 7 else f"{value:.{digits - 1}e}"


def percent(share: float | None) -> str:
    return UNKNOWN if share is None else f"{100 * share:.0f} %" if abs(share) >= 0.095 else f"{100 * share:z.1f} %"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def extent(x: Any, y: Any) -> str:
    return f"x {x.min():.9g} to {x.max():.9g} and y {y.min():.9g} to {y.max():.9g}"
