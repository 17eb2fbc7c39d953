"""Errors that are shown without a traceback."""


class UserError(Exception):
    """A mistake that the user can mend. The message names the file or key, the cause and the way out."""

    exit_code = 2


class RunError(Exception):
    """A run that could not go on, such as one whose loss diverged. What it saved before is whole."""

    exit_code = 1
