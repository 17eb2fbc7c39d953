"""Which recordings were made in one sitting."""

from pathlib import PurePosixPath


def session_of(recording: str) -> str:
    """The folder below a person's, as in `anna/monday/run1.csv`. Otherwise a recording is its own session."""
    folders = [part for part in PurePosixPath(recording).parent.parts if part != "eeg"]
    return "/".join(folders) if len(folders) > 1 else recording
