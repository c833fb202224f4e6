"""Units as people write them in a header, and their factors to SI."""

import re
import unicodedata
from functools import lru_cache

from axqua.core.vocabulary import entry, words

LENGTH, HEIGHT, SPEED, ENERGY, DISCHARGE, SHARE, NONE = "length", "height", "speed", "energy", "discharge", "share", ""
TIME, ANGLE = "time", "angle"
CLOCK = "hh:mm:ss"  # as the unit of a time since the start
USUAL = {  # by dimension: the units that a user is offered
    **dict.fromkeys((LENGTH, HEIGHT), ("m", "cm", "mm", "ft")),
    SPEED: ("m/s", "cm/s", "ft/s"),
    ENERGY: ("m2/s2", "cm2/s2"),
    DISCHARGE: ("m3/s", "l/s", "cfs"),
    TIME: ("s", "min", "h"),
    SHARE: ("%",),
}
SI = {dimension: names[0] for dimension, names in USUAL.items()} | {SHARE: "", NONE: "", ANGLE: "degrees"}

_FOOT = 0.3048
_PREFIXES = {("", ""): 1.0, ("d", "deci"): 0.1, ("c", "centi"): 0.01, ("m", "milli"): 0.001, ("k", "kilo"): 1000.0}
_LENGTHS = {
    **{f"{short}m": factor for (short, _), factor in _PREFIXES.items()},
    **{long + m: f for (_, long), f in _PREFIXES.items() for m in ("meter", "meters", "metre", "metres")},
    **dict.fromkeys(("ft", "feet", "foot"), _FOOT),
    **dict.fromkeys(("usft", "ftus", "sft", "ussurveyfeet", "ussurveyfoot"), 1200 / 3937),
    **dict.fromkeys(("in", "inch", "inches"), 0.0254),
}
_PER_SECOND = ("/s", "/sec", "/second", "s-1", "s", "ps", "pers", "persecond")
_FACTORS: dict[str, dict[str, float]] = {
    LENGTH: _LENGTHS,
    HEIGHT: _LENGTHS,
    SPEED: {name + per: factor for name, factor in _LENGTHS.items() for per in _PER_SECOND}
    | {"fps": _FOOT, "km/h": 1 / 3.6, "kmh": 1 / 3.6, "mph": 0.44704}
    | dict.fromkeys(("kn", "kt", "knots"), 1852 / 3600),
    ENERGY: {name + per: f**2 for name, f in _LENGTHS.items() for per in ("2/s2", "2s-2", "2s2")} | {"j/kg": 1.0},
    DISCHARGE: {f"{name}3{per}": factor**3 for name, factor in _LENGTHS.items() for per in _PER_SECOND}
    | {f"cubic{name}{per}": factor**3 for name, factor in _LENGTHS.items() for per in _PER_SECOND}
    | {f"l{per}": 0.001 for per in _PER_SECOND}
    | dict.fromkeys(("ml/d", "ml/day"), 1000 / 86400)  # megalitres
    | {"cfs": _FOOT**3, "cumecs": 1.0, "cms": 1.0, "m3/h": 1 / 3600},
    TIME: dict.fromkeys(("s", "sec", "second", "seconds"), 1.0)
    | dict.fromkeys(("min", "minute", "minutes"), 60.0)
    | dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600.0)
    | dict.fromkeys(("d", "day", "days"), 86400.0),
    ANGLE: dict.fromkeys(("°", "°e", "°n", "deg", "degree", "degrees", "dd", "decimaldegrees", "grad"), 1.0),
    SHARE: {"%": 0.01},
    NONE: {},
}
_DATUM = r"(a?[ms]sl|asl|aod|ahd|above.*|[uü+]\w*|slm|snm|n?h?nn?|dhhn\d*|ngf|nap|egm\d*)"
_DATUM_OF_ANY_UNIT = r"(navd\d*|ngvd\d*|igld\d*|ml?lw|mh?hw|ap|pnp)"  # by itself it does not tell the unit
_WORDS = r"[A-ZÄÖÜ]?[a-zäöü]+[²³23]?(?:/[a-z]+)?|[A-Z]+(?![a-z])"  # also those of DepthFt
_ALSO_WORDS = {"in", "foot", "s", "h", "d", "ms", "cms", "kn", "kt", "ins", "ls", "km", "kms", "day", "second", "min"}
_WIDE_BRACKETS = str.maketrans("\uff08\uff09\uff3b\uff3d", "()[]")
_BEFORE_UNIT = r"\s+in\s+|[\s_,/]+"


def _folded(unit: str) -> str:
    text = unicodedata.normalize("NFKC", unit).lower().replace("−", "-")
    return re.sub(r"[\s_.,^*·()\[\]{}]", "", text)


def is_remark(text: str) -> bool:
    """Whether `text`, found in brackets, says nothing about the unit."""
    word = _folded(text)
    is_share = text == "*D"  # a FlowTracker's "times the depth"
    return is_share or word in ("", "-", *entry("structure.no_unit")) or word.isdecimal()


@lru_cache(maxsize=4096)
def factor(unit: str, dimension: str) -> float | None:
    """What a value in `unit` is multiplied by to be in SI; None if that is no unit of the dimension."""
    text = _folded(re.sub(r"^(in|en) (?=\w)", "", unit))
    if dimension == HEIGHT and text not in _LENGTHS:
        if match := re.fullmatch(f"(cm|m|ft|feet){_DATUM_OF_ANY_UNIT}", text):
            text = match[1]
        elif match := re.fullmatch(f"(cm|m|ft|feet|){_DATUM}", text):
            text = match[1] or ("" if text[0] in "uü+" else "m")
    return _FACTORS[dimension].get(text)


def mentioned(text: str, dimension: str) -> list[str]:
    """The units of a dimension among the words of `text`. "Every 50 cm" says nothing of a column's unit."""
    text = re.sub(r"(?<![A-Za-z^\d])[\d.,]*\d ?[a-zA-Z/]+|(?i:\S*(dd|yy|hh|tt)\S?mm\S*|mm\S?dd\S*)", " ", text)
    text = re.sub(r"_s(?![a-z])", "/s", text).replace("^", "")
    names = [word.lower() for word in re.findall(r"(?i:cubic \w+ per second|\w+ per second)|" + _WORDS, text)]
    return [word for word in dict.fromkeys(names) if word not in _ALSO_WORDS and _folded(word) in _FACTORS[dimension]]


def likely(text: str, dimension: str) -> str | None:
    """The unit that `text` speaks of, by its name or by a datum that is usually given in feet."""
    by_datum = "ft" if dimension == HEIGHT and words("hints.datums_in_feet").occur_in(text) else None
    return next(iter(mentioned(text, dimension)), by_datum)


def is_imperial(unit: str) -> bool:
    return bool(re.match(r"(us)?ft|feet|foot|fps|cfs", _folded(unit)))


def is_signal(unit: str) -> bool:
    """Whether it is that of a logger's pressure or voltage, which no factor turns into a level."""
    return bool(re.fullmatch(r"[hk]?pa|psi[ag]?|[md]?bar|m?v|ma", _folded(unit)))


def is_unit(text: str) -> bool:
    dimensions = _FACTORS.keys() - {ANGLE} - ({TIME} if len(text) == 1 and text != "s" else set())
    return any(factor(text, dimension) for dimension in dimensions)


def split_header(header: str) -> tuple[str, list[str]]:
    """The name in a header, and what stands in brackets. The axis in `v(x)` belongs to the name."""
    text = re.sub(r"\(([xyz])\)", r" \1", header.translate(_WIDE_BRACKETS), flags=re.IGNORECASE)
    brackets = r"\[([^\]]*)\]?|\(([^)]*)\)?"
    inside = [(square or round_).strip() for square, round_ in re.findall(brackets, text)]
    return re.sub(brackets, " ", text).strip(), [part for part in inside if not is_remark(part)]


def factor_in(header: str, dimension: str) -> float | None:
    """The factor of the unit that a header states, in brackets or at its end."""
    return next(filter(None, (factor(unit, dimension) for unit in stated_in(header))), None)


def stated_in(header: str) -> list[str]:
    """What stands in a header's brackets, or else the unit at its end."""
    name, offered = split_header(header)
    return offered or [unit for _, unit in trailing_units(name)][:1]


def trailing_units(name: str) -> list[tuple[str, str]]:
    """Each way to read `name` as a shorter name and a unit, as in `depth_cm` or `discharge in m3/s`."""
    cuts = [(name[: gap.start()], name[gap.end() :]) for gap in re.finditer(_BEFORE_UNIT, name)]
    return [(stem, unit) for stem, unit in cuts if stem and (is_unit(unit) or (factor(unit, TIME) and _is_time(stem)))]


def _is_time(name: str) -> bool:
    """Only then is the h in `time_h` an hour."""
    return bool(re.search(r"(?i)time|zeit|temps|^t$", name))
