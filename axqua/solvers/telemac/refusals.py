"""Every reason why runs of a model would fail or ignore a value, found before the first of them."""

import difflib
from collections.abc import Iterator, Mapping, Sequence

from axqua.core.errors import InputError
from axqua.core.parameters import Parameter
from axqua.core.quantities import BED_CHANGE, TKE, W
from axqua.core.situations import Situation
from axqua.flow.fields import FRICTION
from axqua.solvers.programs import why_no_plain_path
from axqua.solvers.setup import differs
from axqua.solvers.telemac.built import BuiltModel
from axqua.solvers.telemac.dictionary import Keyword
from axqua.solvers.telemac.forcing import FLOWS, LEVELS
from axqua.solvers.telemac.friction import COEFFICIENT
from axqua.solvers.telemac.keywords import ENGLISH
from axqua.solvers.telemac.module import GAIA, MODULES
from axqua.solvers.telemac.parameters import Dictionaries, Values, sort_values
from axqua.solvers.telemac.planned import friction_field
from axqua.solvers.telemac.steering import Steering
from axqua.solvers.telemac.steerings import BREACHES, PREVIOUS, START_IN_2D, SWITCHES

_RECORD = "RECORD NUMBER FOR RESTART"
_DIRECT_SOLVER = 8
_WITH_TKE_IN_3D = {3, 7}  # k-epsilon and k-omega


def of_model(model: BuiltModel, dictionaries: Dictionaries, processors: int) -> Iterator[str]:
    for module, steering in model.steerings.items():
        if dictionary := dictionaries(module):
            yield from _of_keywords(steering, dictionary, module in MODULES)
    steering, series = model.steering, model.forcing.series
    yield from _of_version_8(model, dictionaries(model.module.name))
    yield from _of_3d(steering) if steering.is_3d else ()
    if processors > 1 and steering.number("SOLVER", 3) == _DIRECT_SOLVER:
        yield f"{steering.path}: SOLVER = 8 works on one processor only. Set telemac.n_processors to 1."
    if (processors > 1 or model.fortran.sources) and (reason := why_no_plain_path(model.results)):
        yield reason  # only the launcher needs one
    if series and series.times[0] > model.forcing.start + 1e-3:
        file = steering.file("LIQUID BOUNDARIES FILE")
        yield f"{file} begins at {series.times[0]:g} s, after the run does ({model.forcing.start:g} s). Add a row."


def _of_3d(steering: Steering) -> Iterator[str]:
    law = "LAW OF BOTTOM FRICTION"
    for keyword in (law, COEFFICIENT) if steering.number(law, 1) else ():
        if not steering.entry(keyword):
            yield f"{steering.path}: TELEMAC-3D stops without {steering.spelled(keyword)}. Add it."
    for keyword in ("SPHERICAL COORDINATES", "OPEN BOUNDARY CONDITIONS ON THE BED"):
        if steering.flag(keyword):
            yield f"{steering.path}: axqua cannot run TELEMAC-3D with {keyword}. Use `solver: command`."


def _of_keywords(steering: Steering, dictionary: Mapping[str, Keyword], loses_switches: bool) -> Iterator[str]:
    """`loses_switches` says that a copy leaves out those of version 8."""
    names = {keyword.french if steering.french else keyword.english for keyword in dictionary.values()}
    for entry in steering.entries:
        unknown = f"the installed TELEMAC does not know {entry.keyword}."
        switch = ENGLISH.get(entry.keyword, entry.keyword)
        if entry.keyword in names:
            problem = entry.mismatch(dictionary[entry.keyword].kind)
        elif other := dictionary.get(entry.keyword):
            own = other.french if steering.french else other.english
            problem = f"{unknown} It is in the other language. Write {own}."
        elif loses_switches and switch in SWITCHES.values() and entry.keyword == steering.spelled(switch):
            problem = _without_switch(steering, switch)
        elif entry.keyword == "SISYPHE STEERING FILE":
            problem = f"{unknown} Convert the sediment model to GAIA."
        else:
            nearest = difflib.get_close_matches(entry.keyword, names, n=1)
            problem = f"{unknown} Did you mean {nearest[0]}?" if nearest else unknown
        if problem:
            yield f"{steering.path}, line {entry.line}: {problem}"


def _without_switch(steering: Steering, switch: str) -> str:
    """Why a copy without this switch of version 8 would not mean the same, or ""."""
    if not steering.flag(switch):
        return ""
    if not any(steering.file(keyword) for keyword, own in SWITCHES.items() if own == switch):
        return f"{switch} is on, but no file is named for it. Name the file, or delete this line."
    if switch == SWITCHES[PREVIOUS] and steering.number(_RECORD, -1) != -1:
        return f"releases of version 8 differ in how they count {_RECORD}. Count it from 0, and delete this line."
    return ""


def _of_version_8(model: BuiltModel, dictionary: Mapping[str, Keyword]) -> Iterator[str]:
    """What the installed version would read otherwise than version 9 does."""
    steering, switch = model.steering, SWITCHES[BREACHES]
    if switch in dictionary and steering.file(BREACHES) and not steering.entry(switch):
        yield f"{steering.path} names a {BREACHES}. The installed TELEMAC also needs {switch} = YES, or NO."
    if model.previous and steering.entry(_RECORD) and _RECORD in dictionary and dictionary[_RECORD].default == ("0",):
        yield f"{steering.path}: the installed TELEMAC counts {_RECORD} from 1. Save that frame alone, and delete it."


def of_parameters(
    model: BuiltModel, dictionaries: Dictionaries, parameters: Sequence[Parameter], situations: Sequence[Situation]
) -> Iterator[str]:
    usable: dict[str, float] = {}
    sets_friction = False
    for parameter in parameters:
        try:
            values = sort_values(model, {parameter.name: parameter.min}, dictionaries)
            sort_values(model, usable | {parameter.name: parameter.min}, dictionaries)
        except InputError as error:
            yield str(error)
            continue
        usable[parameter.name] = parameter.min
        sets_friction |= values.set_friction
        if values.set_friction and parameter.min <= 0:
            yield f"{parameter.name}: a friction coefficient must be above 0, and min is {parameter.min:g}."
        keywords = {slot.keyword for slot in values.keywords}
        flows = {slot.index + 1 for slot in values.keywords}
        for situation in situations:
            if (FLOWS in keywords and (situation.inflows or flows & set(situation.hydrographs or ()))) or (
                LEVELS in keywords and (situation.states_a_level or situation.outflow_curve)
            ):
                yield f"{parameter.name} would be ignored in the situation {situation.name}, which states its own."
    if parameters and not sets_friction and _starts_with_other_friction(model):
        yield (
            f"{model.steering.file(START_IN_2D)} holds another {FRICTION} than the model, and only the first "
            "segment of a run would have it. Move it into the geometry, or delete it."
        )


def _starts_with_other_friction(model: BuiltModel) -> bool:
    """The 3D state from which a run goes on holds no friction."""
    if model.previous_keyword != START_IN_2D or (initial := model.initial(FRICTION)) is None:
        return False
    own = friction_field(model, Values())
    return own is not None and bool(differs(initial, own).any())


def of_quantities(model: BuiltModel, quantities: Sequence[str]) -> Iterator[str]:
    path = model.steering.path
    if model.steering.is_3d:
        if TKE in quantities and not model.turbulence_models & _WITH_TKE_IN_3D:
            yield f"{TKE} needs the k-epsilon or k-omega model, VERTICAL TURBULENCE MODEL = 3 or 7, in {path}."
        if BED_CHANGE in quantities:
            yield f"{BED_CHANGE} needs a movable bed, which axqua runs only with TELEMAC-2D."
        return
    if W in quantities:
        yield f"{W}: TELEMAC-2D has no vertical velocity. Take it out of the quantities."
    if TKE in quantities and (found := model.steering.number("TURBULENCE MODEL", 1)) != 3:
        yield f"{TKE} needs the k-epsilon model, TURBULENCE MODEL = 3, and {path} has {found:g}."
    if BED_CHANGE in quantities and GAIA.name not in model.steerings:
        yield f"{BED_CHANGE} needs a movable bed, and {path} has no COUPLING WITH = 'GAIA'."
