import ast
import re
from pathlib import Path

import numpy as np
import pytest

from axqua.core.errors import InputError
from axqua.solvers.telemac import steerings
from axqua.solvers.telemac.installation import find_installation
from axqua.solvers.telemac.keywords import FRENCH, SIGNS_OF_3D, names_file, names_input
from axqua.solvers.telemac.steering import Steering


def read(text):
    return Steering(text, Path("model/x.cas"))


@pytest.mark.parametrize(
    "text",
    [
        "PRESCRIBED FLOWRATES = 0.;26.;1.5",
        "PRESCRIBED FLOWRATES\t:\t0. ; 2.6D1 ; 1.5 / in cubic metres",
        "PRESCRIBED FLOWRATES =\r\n 0.; / the outflow\r\n/ a whole line / = 3\r\n 26.\r\n ;1.5\r\n",
        "TIME STEP = 1. / ends / PRESCRIBED FLOWRATES = 0.;26.;1.5 SOLVER = 1",
        "PRESCRIBED FLOWRATES = 9.\n&ETA\nPRESCRIBED FLOWRATES = 0.;26.;1.5\n&FIN\nPRESCRIBED FLOWRATES = 7.",
        "TITRE = 'L''eau / ici'\nCRITERES D'ARRET = 1.;1.;1.\nDEBITS IMPOSES : 0.;26.;1.5",
        "PRESCRIBED FLOWRATES = 0.;26.;1.5 / a comment that runs past the last column / and on",
    ],
)
def test_a_list_is_read_as_telemac_reads_it(text):
    assert read(text).numbers("PRESCRIBED FLOWRATES") == [0, 26, 1.5]


def test_quotes_keep_slashes_and_apostrophes_and_may_span_lines():
    steering = read("TITLE = 'L''eau / ici'\nGEOMETRY FILE = '..\\mesh/ge\no.slf'")
    assert steering.string("TITLE") == "L'eau / ici"
    assert steering.file("GEOMETRY FILE") == Path("model/../mesh/geo.slf")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SOLVER = 1\n" + "FRICTION COEFFICIENT =".ljust(70) + "25.5", r"line 2: the value 25\.5 .* column 72"),
        ("time step = 1", "line 1: .*in capitals"),
        ("TITLE = 'open", "lacks a value or a closing quote"),
        ("TIME STEP = 0,5", r"line 1: TIME STEP needs numbers with decimal points.*0,5"),
    ],
)
def test_what_telemac_would_misread_is_refused_with_its_line(text, message):
    with pytest.raises(InputError, match=message):
        read(text).numbers("TIME STEP")


def test_an_edit_keeps_comments_replaces_every_twin_and_lands_before_the_end_mark():
    text = "/ head\nPAS DE TEMPS = 1. / why\nSOLVEUR = 1 PAS DE TEMPS = 2. / c / TITRE = 'a'\n&FIN\nSOLVEUR = 8\n"
    edited = read(text).edited({"TIME STEP": 0.25, "MASS-BALANCE": True})
    assert [(entry.keyword, *entry.values) for entry in edited.entries] == [
        ("SOLVEUR", "1"),
        ("PAS DE TEMPS", "0.25"),
        ("TITRE", "a"),
        ("BILAN DE MASSE", "OUI"),
    ]
    assert "/ head" in edited.text and "/ why" in edited.text


def test_any_list_comes_back_exactly_and_within_72_columns():
    rng = np.random.default_rng(0)
    for _ in range(100):
        values = (rng.normal(size=rng.integers(1, 30)) * 10.0 ** rng.integers(-12, 12)).tolist()
        edited = read("SOLVER = 1 PRESCRIBED FLOWRATES = 1. TIME STEP = 2.").edited({"PRESCRIBED FLOWRATES": values})
        assert edited.numbers("PRESCRIBED FLOWRATES") == values and edited.number("TIME STEP", 0) == 2
        assert max(map(len, edited.text.splitlines())) <= 72


def test_what_is_known_without_telemac_agrees_with_its_dictionaries(telemac):
    installation, translations = find_installation(None), {}
    for module in ("khione", "waqtel", "tomawac", "gaia", "telemac3d", "telemac2d"):
        text = installation.dictionary_file(module).read_text("latin-1")
        for keyword in installation.dictionary(module).values():
            translations[keyword.english] = keyword.french
            if keyword.opened_as and keyword.english not in ("STEERING FILE", "DICTIONARY"):
                submit = next(line for line in text.splitlines() if f";{keyword.opened_as};" in line)
                for name in (keyword.english, keyword.french):
                    assert names_file(name), name
                    assert names_input(name) == ("LIT;" in submit), name
            elif "STEERING FILE" not in keyword.english:
                assert not names_file(keyword.english) and not names_file(keyword.french), keyword
    assert {english for english, french in FRENCH.items() if translations.get(english) != french} == {
        "2D CONTINUATION",
        "RESTART MODE",
        "BREACH",
        "COMPUTATION CONTINUED",  # of releases before v9
    }


def test_each_keyword_that_the_adapter_names_is_known_in_french(telemac):
    installation = find_installation(None)
    dictionary = {**installation.dictionary("gaia"), **installation.dictionary("telemac3d")}
    dictionary |= installation.dictionary("telemac2d")
    trees = [ast.parse(file.read_text("utf-8")) for file in Path(steerings.__file__).parent.glob("*.py")]
    named = {node.value for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant)}
    translated = {keyword.english for keyword in dictionary.values() if keyword.english != keyword.french}
    assert (named & translated) - FRENCH.keys() == {"DICTIONARY"}  # which is only looked up in the dictionary


def test_no_keyword_of_telemac_2d_is_taken_for_one_of_another_program(each_telemac):
    signs = "|".join(steerings._OTHER_PROGRAMS.values())
    assert not [name for name in find_installation(None).dictionary("telemac2d") if re.search(signs, name)]
    for module in ("khione", "waqtel", "tomawac", "gaia", "telemac2d"):
        assert not {*SIGNS_OF_3D, *map(FRENCH.get, SIGNS_OF_3D)} & find_installation(None).dictionary(module).keys()
