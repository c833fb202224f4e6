"""`axqua validation`."""

from axqua.cli.output import CaseArgument, JsonOption, show


def validation(case: CaseArgument, as_json: JsonOption = False) -> None:
    """List the model's inflows and the validation situations. Starts no solver."""
    from axqua.case.loading import load_case
    from axqua.workflows.inflows import list_situations

    show(list_situations(load_case(case)), as_json)
