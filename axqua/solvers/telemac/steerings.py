"""The steering files of a model's modules, and the files that they read."""

import re
from collections.abc import Mapping
from pathlib import Path

from axqua.case.schema import Case
from axqua.core.errors import InputError
from axqua.solvers.telemac.dictionary import Keyword
from axqua.solvers.telemac.keywords import names_input
from axqua.solvers.telemac.module import GAIA, TELEMAC_2D, TELEMAC_3D, Module
from axqua.solvers.telemac.steering import Steering
from axqua.solvers.telemac.texts import Texts

PREVIOUS, BREACHES = "PREVIOUS COMPUTATION FILE", "BREACHES DATA FILE"
START_IN_2D = "FILE FOR 2D CONTINUATION"  # of a 3D model
RESTART = "RESTART FILE"
SWITCHES = {  # without which version 8 does not use the file. Version 9 uses each file that is named.
    PREVIOUS: "COMPUTATION CONTINUED",
    "PREVIOUS SEDIMENTOLOGICAL COMPUTATION FILE": "COMPUTATION CONTINUED",
    BREACHES: "BREACH",
    START_IN_2D: "2D CONTINUATION",
    RESTART: "RESTART MODE",
}
_COUPLED = (GAIA.name, "tomawac", "waqtel", "khione")
_OTHER_PROGRAMS = {  # by keywords that TELEMAC-2D does not have, in both languages
    "GAIA": r"^(CLASSES|LAYERS) |PAR (CLASSE|COUCHE)$|FOR ALL SANDS|TOUS LES SABLES",
    "TOMAWAC": r"NUMBER OF FREQUENCIES|NOMBRE DE FREQUENCES",
}


def is_switched_off(steering: Steering, keyword: str) -> bool:
    """Whether the steering file says that the file of this keyword is not to be read."""
    return keyword in SWITCHES and not steering.flag(SWITCHES[keyword], True)


def start_keyword(steering: Steering) -> str:
    """The keyword that names the initial state, if any does."""
    used = [key for key in (PREVIOUS, START_IN_2D) if steering.file(key) and not is_switched_off(steering, key)]
    if len(used) > 1:
        raise InputError(f"{steering.path} names a {PREVIOUS} and a {START_IN_2D}. Keep one of them.")
    return used[0] if used else PREVIOUS


def left_out(steering: Steering, dictionary: Mapping[str, Keyword]) -> dict[str, None]:
    """What a copy must lack to mean the same to the installed version: idle files, and switches that it lacks."""
    idle = [keyword for keyword in SWITCHES if is_switched_off(steering, keyword)]
    unknown = [switch for switch in SWITCHES.values() if dictionary and switch not in dictionary]
    return dict.fromkeys([*idle, *unknown])


def read_steerings(case: Case, texts: Texts) -> tuple[Module, dict[str, Steering]]:
    """The module that computes the flow, and the steering files of all modules by their names."""
    path = case.steering_file
    if not path.is_file():
        raise InputError(f"The steering file {path} does not exist. Set telemac.steering_file in {case.file.name}.")
    main = Steering(texts.text(path), path)
    if main.is_3d:
        if _coupled(main) or main.flag("SEDIMENT"):
            raise InputError(f"{path}: axqua runs TELEMAC-3D without sediment or couplings. Use `solver: command`.")
        return TELEMAC_3D, {TELEMAC_3D.name: main}
    for program, keywords in _OTHER_PROGRAMS.items():
        if any(re.search(keywords, entry.keyword) for entry in main.entries):
            advice = "Name the TELEMAC-2D steering file that is coupled with it."
            raise InputError(f"{path} steers {program}, and axqua runs {TELEMAC_2D.label}. {advice}")
    steerings = {TELEMAC_2D.name: main}
    for module in _coupled(main):
        file = main.file(f"{module.upper()} STEERING FILE")
        if not file or not file.is_file():
            raise InputError(f"{path}: the coupling needs a {module.upper()} STEERING FILE, found {file or 'none'}.")
        # The launcher looks for the files of every module beside the main steering file.
        steerings[module] = Steering(texts.text(file), file, path.parent)
    return TELEMAC_2D, steerings


def _coupled(steering: Steering) -> list[str]:
    """The solver passes over a name that it does not know, and would run with a fixed bed."""
    coupling = steering.string("COUPLING WITH").lower()
    for name in re.findall(r"[^,; ]+", coupling):
        if not any(module in name for module in (*_COUPLED, "delwaq")):
            known = f"Use one of {', '.join(_COUPLED).upper()}."
            advice = "Convert the sediment model to GAIA, which has replaced it." if "sisyphe" in name else known
            raise InputError(f"{steering.path}: TELEMAC would ignore the coupling with {name.upper()}. {advice}")
    return [module for module in _COUPLED if module in coupling]


def input_files(steerings: Mapping[str, Steering]) -> dict[tuple[str, str], Path]:
    """The files that are read, by module and keyword."""
    idle = {f"{module.upper()} STEERING FILE" for module in _COUPLED if module not in steerings}
    inputs = {}
    for module, steering in steerings.items():
        for keyword, path in steering.files().items():
            if not names_input(keyword) or keyword in idle:
                continue
            if path.exists():
                inputs[module, keyword] = path
            elif not is_switched_off(steering, keyword):
                raise InputError(f"{steering.path}: {steering.spelled(keyword)} names {path}, which does not exist.")
    return inputs
