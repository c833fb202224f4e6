"""The commands that write a case or show it, as the QGIS plugin needs them too."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from axqua.cli.output import CaseArgument, JsonOption, show


def init(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where the case goes.")],
    model: Annotated[
        Path | None, typer.Option("--from", metavar="MODEL", help="A TELEMAC steering file or an OpenFOAM case.")
    ] = None,
    example: Annotated[
        str | None, typer.Option(metavar="NAME", help="reach, levels, event, telemac, openfoam, anuga or flood.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Write a case file for a model, or a whole example."""
    from axqua.workflows import init as workflow

    show(workflow.init(folder, model, example), as_json)


def schema() -> None:
    """Print the JSON Schema of the case file, for editors."""
    from axqua.case.reference import json_schema

    print(json.dumps(json_schema(), indent=1))


def plugin(
    place: Annotated[Path, typer.Argument(metavar="[PATH]", help="A folder, or a .zip. Default: here.")] = Path(),
    as_json: JsonOption = False,
) -> None:
    """Write axqua-qgis.zip, the plugin that QGIS installs."""
    from axqua.workflows.plugin import write_plugin

    show(write_plugin(place), as_json)


def case(
    case: CaseArgument,
    save: Annotated[
        bool, typer.Option("--save", help="Read the changed `form` of --json from standard input, and save it.")
    ] = False,
    in_full: Annotated[bool, typer.Option("--full", help="Also map the model, and look for its solver.")] = False,
    table: Annotated[
        str, typer.Option(metavar="KEY", help="Read a `form` too, and show the table that it names under this key.")
    ] = "",
    as_json: JsonOption = False,
) -> None:
    """List the case's measurement files and parameters, or change them and keep all comments."""
    from axqua.workflows.edit_case import save_case, show_case

    if table:
        from axqua.workflows.preview import preview_table

        return show(preview_table(case, sys.stdin.buffer.read(), table), as_json)
    show(save_case(case, sys.stdin.buffer.read(), in_full) if save else show_case(case, in_full), as_json)


def results(case: CaseArgument, as_json: JsonOption = False) -> None:
    """Show the last calibration and its validations again. Starts no solver."""
    from axqua.workflows.show_results import show_results

    show(show_results(case, with_map=as_json), as_json)
