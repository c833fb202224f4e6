"""The `axqua` command. Errors become a message and an exit code here, and nowhere else."""

import sys
from typing import Annotated

import typer

from axqua.cli import case, jobs, measurements
from axqua.cli.output import show_error
from axqua.core.disk import raise_if_full
from axqua.core.errors import AxquaError, InputError

app = typer.Typer(
    help="Calibrate a river model against field measurements, in few solver runs.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(case.init)
app.command()(measurements.targets)
app.command()(measurements.check)
app.command()(jobs.submit)
app.command()(measurements.validation)
app.command("list")(jobs.list_jobs)
app.command()(jobs.status)
app.command()(jobs.logs)
app.command()(jobs.cancel)
app.command()(case.results)
app.command()(case.case)
app.command()(case.plugin)
app.command()(case.schema)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"axqua {version('axqua')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    for stream in (sys.stdout, sys.stderr):  # a terminal may lack a letter of a name, and so would a pipe on Windows
        stream.reconfigure(errors="replace", encoding=None if stream.isatty() else "utf-8")  # type: ignore[union-attr]
    arguments = sys.argv[1:]
    if arguments[:1] == ["--json"]:  # it may stand before the command too
        arguments = [*arguments[1:], "--json"]
    try:
        _run(arguments)
    except AxquaError as error:
        show_error(error, "--json" in arguments)
        sys.exit(error.exit_code)


def _run(arguments: list[str]) -> None:
    try:
        app(arguments, prog_name="axqua")
    except OSError as error:
        raise_if_full(error, error.filename or "the case's folder")
        where = f"{error.filename}: " if error.filename else ""
        raise InputError(f"{where}{error.strerror or error}.") from None
