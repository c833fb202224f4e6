"""The errors that users see. `cli/` turns them into a message and an exit code."""


class AxquaError(Exception):
    """The message names the file, the row or key, what was found, and what to do."""

    exit_code = 1


class InputError(AxquaError):
    """The case file, a measurement file, the model or an argument cannot be used."""

    exit_code = 2


class NotInstalledError(AxquaError):
    """The solver or the scheduler was not found, or cannot be started here."""

    exit_code = 4


class SolverError(AxquaError):
    """The solver failed so that the job cannot go on."""

    exit_code = 5


class CancelledError(AxquaError):
    """The job was cancelled or interrupted."""

    exit_code = 130
