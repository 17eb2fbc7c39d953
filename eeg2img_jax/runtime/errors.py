"""Errors that are shown without a traceback."""


class UserError(Exception):
    """A mistake that the user can mend. The message names the file or key, the cause and the way out."""

    exit_code = 2


class RunError(Exception):
    """A run that could not go on, such as one whose loss diverged. What it saved before is whole."""

    exit_code = 1


class StoppedError(RunError):
    """A run that saved its state and stopped on a signal."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.exit_code = 128 + signal_number
