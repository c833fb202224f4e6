"""The commands that read the inputs and start no solver, and the command line of `extract_flowtracker.py`."""

import argparse
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from axqua.cli.output import CaseArgument, JsonOption, show, show_error
from axqua.core.errors import AxquaError, InputError


def targets(case: CaseArgument, as_json: JsonOption = False) -> None:
    """Write the workbook for measurements and parameters. An existing one is never overwritten."""
    from axqua.case.loading import load_case
    from axqua.workflows.workbook import write_templates

    show(write_templates(load_case(case)), as_json)


def check(case: CaseArgument, as_json: JsonOption = False) -> None:
    """Read every input and show what was understood. Writes targets.csv, and needs no solver."""
    with _without_collections():
        from axqua.case.loading import load_case
        from axqua.study.inspection import Inspection
        from axqua.workflows.check import describe

        inspection = Inspection(load_case(case))
        result = describe(inspection)
    if not (as_json and inspection.problems):  # the error is then the one JSON document
        show(result, as_json)
    if inspection.problems:
        sys.stdout.flush()
        show_error(InputError(*inspection.problems), as_json, result.data)
        sys.exit(InputError.exit_code)


@contextmanager
def _without_collections() -> Iterator[None]:
    """Searching the libraries' objects for garbage, now and at exit, would take a sixth of this command's time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def extract_flowtracker(workbook: Path) -> None:
    parser = argparse.ArgumentParser(description="Add FlowTracker2 stations to the workbook. Its rows are kept.")
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help=".ft, .ft.sum.csv or .xlsx")
    parser.add_argument("--workbook", type=Path, default=workbook, help="default: the one beside this script")
    parser.add_argument("--prefix", default="", help="put before each station's number, to keep surveys apart")
    parser.add_argument(
        "--heading", type=float, help="direction of the probe's X axis, in degrees clockwise from north"
    )
    parser.add_argument(
        "--profile", choices=["single", "depth-average"], default="single", help="what a vertical gives"
    )
    parser.add_argument("--sheet", help="the sheet, where an .xlsx file has several")
    parser.add_argument("--xy", action="store_true", help="also enter the file's x and y, which beat those of a layer")
    arguments = parser.parse_args()
    from axqua.workflows import workbook as workflow

    try:
        show(workflow.extract_flowtracker(**vars(arguments)), as_json=False)
    except (AxquaError, OSError) as error:
        locked = InputError(f"{error}. If the workbook is open, close it and try again.")
        show_error(error if isinstance(error, AxquaError) else locked, as_json=False)
        sys.exit(InputError.exit_code)


def validation(case: CaseArgument, as_json: JsonOption = False) -> None:
    """List the model's inflows and the validation situations. Starts no solver."""
    from axqua.case.loading import load_case
    from axqua.workflows.list_situations import list_situations

    show(list_situations(load_case(case)), as_json)
