"""`axqua validation`."""

from axqua.cli.output import CaseArgument, JsonOption, show


def validation(case: CaseArgument, as_json: JsonOption = False) -> None:
    """List the model's inflows with their discharges, and the validation situations. Starts no solver."""
    from axqua.case.loading import load_case
    from axqua.workflows.inflows import list_situations
    from axqua.workflows.study import open_study

    show(list_situations(open_study(load_case(case))), as_json)
