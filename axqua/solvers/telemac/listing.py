"""What TELEMAC prints: fluxes, the keywords as it read them, and why it stopped."""

import math
import re
from dataclasses import replace
from pathlib import Path

from axqua.core.launch import LOG
from axqua.flow.balance import Balance
from axqua.solvers.programs import OWN_LINE

GOOD_END = "CORRECT END OF RUN"
_LINE = re.compile(
    r"^ *ITERATION +(?P<step>[\d*]+) +(?:TIME|TEMPS) ?:?(?:.*\()? *(?P<time>\S+) S\)? *$"
    r"|^ *VOLUME IN THE DOMAIN *: *(?P<volume>\S+)"
    r"|^ *FLUX BOUNDARY +\d+ ?: *(?P<flux>\S+)"
    r"|^ *RELATIVE ERROR IN VOLUME AT T =.*: *(?P<error>\S+)"
    r"|^ *VOLUME ADDED BY SOURCE TERM *: *(?P<added>\S+)"
    # TELEMAC-3D's balance of water. Those of its tracers have the same lines for their fluxes.
    r"|^VOLUME AT THE PRESENT TIME STEP *: *(?P<held>\S+) *\n.*: *(?P<left>\S+)"
    r"(?:.*\n){3,4}?(?P<fluxes>(?:FLUX B.*\n)+)",
    re.M,
)
_ECHO = re.compile(r"^ (\S.*?) *\n MOT(?:REA|INT)\(.*\)= *(\S+)", re.M)
_VOLUME_ERROR = re.compile(r"RELATIVE ERROR CUMULATED ON VOLUME *: *(\S+)")
_LOST_IN_3D = re.compile(r"FINAL VOLUME +: *(\S+)\s+.*\nTOTAL VOLUME LOST +: *(\S+)")
_NO_CAUSE = re.compile(rf"^[\W_]*$|^{OWN_LINE}|^Note: The following floating|^STOP \d|^RETURNING EXIT CODE")


def logged(folder: Path) -> str:
    """The listings of all segments of the run in `folder`."""
    return (folder / LOG).read_text("utf-8", "replace") if (folder / LOG).is_file() else ""


def _number(text: str) -> float:
    try:
        return float(re.sub(r"(?<=\d)(?=[-+]\d{3}$)", "E", text))  # Fortran drops the E of a long exponent
    except ValueError:
        return float("nan")


def balances(listing: str) -> list[Balance]:
    """The volume balances through all segments of a run."""
    found: list[Balance] = []
    time, began, first, step, step_seconds = 0.0, 0.0, 0, 0.0, math.nan
    for line in _LINE.finditer(listing):
        if line["step"]:
            now, steps = _number(line["time"]), _number(line["step"])
            step_seconds = (now - time) / (steps - step) if steps > step else math.nan
            time, step = now, steps
            began, first = (time, len(found)) if line["step"] == "0" else (began, first)
        elif line["error"] and found and step_seconds > 0:
            found[-1] = replace(found[-1], lost=_number(line["error"]) * found[-1].volume / step_seconds)
        elif line["volume"]:
            found.append(Balance(time, _number(line["volume"]), ()))
        elif line["flux"] and found:
            found[-1] = replace(found[-1], fluxes=(*found[-1].fluxes, _number(line["flux"])))
        elif line["held"]:
            fluxes = tuple(_number(row.rpartition(":")[2]) for row in line["fluxes"].splitlines())
            sources = -_number(line["left"]) / step_seconds - sum(fluxes) if step_seconds > 0 else 0.0
            found.append(Balance(time, _number(line["held"]), fluxes, sources))
        elif line["added"] and time > began:
            found[first:] = [replace(one, sources=_number(line["added"]) / (time - began)) for one in found[first:]]
    return [balance for balance in found if balance.fluxes]


def last_time(listing: str) -> float | None:
    """The model's clock at the last printout, if the text holds one."""
    times = [line["time"] for line in _LINE.finditer(listing) if line["step"]]
    return _number(times[-1]) if times and math.isfinite(_number(times[-1])) else None


def echoed(listing: str) -> dict[str, list[float]]:
    """The numbers that TELEMAC read for each keyword, where the steering file asked for them with &ETA."""
    values: dict[str, list[float]] = {}
    for keyword, number in _ECHO.findall(listing):
        values.setdefault(keyword, []).append(_number(number))
    return values


def vegetation_read(listing: str, zone: int) -> list[float]:
    """The values of the zone's vegetation law, from the columns of eight characters in which TELEMAC prints them."""
    row = re.search(rf"^ {zone:8}{zone:8} +[A-Z]{{4}}.{{16}} +[A-Z]{{4}}(.*)", listing, re.M)
    return [_number(column) for column in re.findall(".{8}", row[1])] if row else []


def volume_error(listing: str) -> float | None:
    """The share of the water that the last segment has lost or gained."""
    errors = [_number(error) for error in _VOLUME_ERROR.findall(listing)]
    errors += [_number(lost) / _number(held) for held, lost in _LOST_IN_3D.findall(listing) if _number(held)]
    return abs(errors[-1]) if errors and math.isfinite(errors[-1]) else None


def cause(listing: str) -> str:
    """The solver's own words on why it stopped."""
    if limit := re.search(r"(?:UPPER|LOWER) LIMIT ON (\w) REACHED AT POINT +(\d*)[\s\S]*? IS +(\S+)", listing):
        return f"it diverged: {limit[1]} reached {_number(limit[3]):.3g} at node {limit[2] or '?'}"
    if compiler := re.search(r"([^/\s]+:\d+):\d+:\n(?:.*\n){1,5}?(?:Fatal )?Error: (.*)", listing, re.M):
        return f"the user Fortran does not compile: {compiler[1]}: {compiler[2]}"
    if crash := re.search(r"^(?:Fortran runtime error|Program received signal).*", listing, re.M):
        return crash[0]
    tail = re.sub(r"(?m)^[ =*-]*$", "", listing.partition("PLANTE:")[0][-4000:]).strip()
    paragraph = tail.rpartition("\n\n")[2].splitlines()
    # TELEMAC begins a message with its subject, so a short one is given whole.
    lines = paragraph if 2 <= len(paragraph) <= 10 else tail.splitlines()
    said = [" ".join(line.split()) for line in lines if not _NO_CAUSE.search(line)]
    return " | ".join(said if lines is paragraph else said[-4:])[-500:] or "it printed nothing"
