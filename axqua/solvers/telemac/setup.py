"""What a run of TELEMAC is made of. Bed and roughness are read back from its result, once it has one."""

import re
from collections.abc import Iterator

import numpy as np

from axqua.core.files import digest, file_digest
from axqua.core.quantities import BED_CHANGE, DEPTH
from axqua.flow.fields import BOTTOM, FRICTION
from axqua.flow.frames import Frames
from axqua.solvers.setup import BED, INITIAL_DEPTH, ROUGHNESS, Setting, Setup
from axqua.solvers.telemac.forcing import CURVES, FLOWS, LEVELS, Forcing
from axqua.solvers.telemac.friction import ZONE_IDS
from axqua.solvers.telemac.keywords import names_file
from axqua.solvers.telemac.module import GAIA
from axqua.solvers.telemac.planned import friction_field
from axqua.solvers.telemac.steering import to_number
from axqua.solvers.telemac.steerings import PREVIOUS
from axqua.solvers.telemac.variant import Variant

# These keywords and files move no water, or are compared through what they set.
_PASSED_OVER = re.compile(
    r"TITLE|PRINTOUT|LISTING|FORMAT$|MASS-BALANCE|PARALLEL|STEERING FILE|^FRICTION (COEFFICIENT|DATA)|FRICTION DOMAINS"
    rf"|^(GEOMETRY|ZONES|FORTRAN|LIQUID BOUNDARIES) FILE|{PREVIOUS}|{FLOWS}|{LEVELS}|^{CURVES}( FILE)?$"
    r"|2D CONTINUATION"
)


def setup_of(variant: Variant, result: Frames | None) -> Setup:
    model = variant.model
    fields = {BED: model.bottom, ROUGHNESS: friction_field(model, variant.values), INITIAL_DEPTH: model.initial(DEPTH)}
    if not variant.values.set_friction and (initial := model.initial(FRICTION)) is not None:
        fields[ROUGHNESS] = initial
    if result:
        moved = result.read(BED_CHANGE) if GAIA.name in model.steerings else 0
        fields |= {BED: result.read(BOTTOM) - moved, ROUGHNESS: result.read(FRICTION)}
    return Setup(
        boundaries=dict(_boundaries(variant.boundary_values)),
        settings=dict(_keywords(variant)) | dict(_contents(variant)),
        mesh=model.mesh,
        fields={name: values for name, values in fields.items() if values is not None},
    )


def _boundaries(forcing: Forcing) -> Iterator[tuple[str, Setting]]:
    """A good run has shown that it had them, see `read_back`."""
    series = forcing.series and forcing.series.between(forcing.start, forcing.end)
    for keyword, word in ((FLOWS, "discharge"), (LEVELS, "level")):
        for number, value in forcing.values(keyword, forcing.end).items():
            subject = f"{word} at boundary {number}"
            if series and (name := forcing.column(keyword, number)) and np.ptp(series.columns[name]):
                yield f"the highest {subject}", float(series.columns[name].max())
                yield f"the series of the {subject}", _content(series.times, series.columns[name])
            else:
                yield f"the {subject}", value
    for number, rows in forcing.curves.items():
        if forcing.has_curve(number):
            yield f"the rating curve of boundary {number}", _content(rows)


def _keywords(variant: Variant) -> Iterator[tuple[str, Setting]]:
    for module in variant.model.steerings:
        steering = variant.steering(module, {})
        for entry in steering.entries:
            keyword = steering.named(entry.keyword)
            if not (names_file(keyword) or _PASSED_OVER.search(keyword)):
                yield _of_module(variant, module, keyword), ";".join(map(_plain, entry.values))
    if duration := variant.trial.situation.duration:
        yield "`duration`", float(duration)


def _contents(variant: Variant) -> Iterator[tuple[str, Setting]]:
    model, geometry = variant.model, variant.model.geometry
    for (module, keyword), path in model.inputs.items():
        if not _PASSED_OVER.search(keyword):
            content = model.texts.content(path) if model.texts.is_edited(path) else file_digest(path).encode()
            yield f"the {_of_module(variant, module, keyword)}", content
    for name in sorted(set(geometry.names) - {BOTTOM, FRICTION, ZONE_IDS}) if geometry.frames else ():
        yield f"{name} in the geometry", _content(geometry.read(name, 0))
    if sources := variant.fortran.sources:
        yield "the user Fortran", digest(sorted(sources.values())).encode()
    for zone, row in (model.friction.table or {}).items():
        if model.friction.carries(zone) and zone not in model.friction.of_works:
            words = row.with_values(None, variant.values.vegetation.get(zone, {})).replace(",", " ").split()
            yield f"the law of zone{zone}", " ".join(map(_plain, [row.law, *words[-len(row.vegetation) :]]))
            if model.friction.ids is None and row.value is not None:
                yield f"zone{zone}", variant.values.zones.get(zone, row.value)


def _of_module(variant: Variant, module: str, keyword: str) -> str:
    return keyword if module == variant.model.module.name else f"{keyword} of {module.upper()}"


def _plain(word: str) -> str:
    """So that 2. and 2.D0 are the same."""
    try:
        return f"{to_number(word):.7g}"
    except ValueError:
        return word


def _content(*arrays: np.ndarray) -> bytes:
    return np.concatenate(arrays, axis=None).astype(np.float32).tobytes()
