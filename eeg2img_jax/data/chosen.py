"""The recordings that `data.test` names."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from eeg2img_jax.data.readers.text import fold, listed
from eeg2img_jax.data.records import Recording
from eeg2img_jax.runtime.errors import UserError


def chosen_for_test(recordings: Sequence[Recording], files: Sequence[str], globs: str) -> set[str]:
    """Names of the recordings with trials that a glob matches: by name, by file, or by a folder above."""
    paths = {r.name: (r.name, file) for r, file in zip(recordings, files, strict=True) if r.events}
    chosen: set[str] = set()
    for glob in filter(None, map(str.strip, globs.split(","))):
        matched = {name for name, spellings in paths.items() if any(_matches(s, glob) for s in spellings)}
        if not matched:
            raise UserError(
                f"data.test has {glob}, which matches no recording with trials. Paths count from data.eeg, "
                f"as in {listed(paths, 3)}."
            )
        chosen |= matched
    if chosen and len(chosen) == len(paths):
        raise UserError(f"data.test={globs} matches every recording. Leave some to train on.")
    if chosen and any(recording.given_test is not None for recording in recordings):
        raise UserError("data.test is set, but the files bring a test part of their own. Leave it empty.")
    return chosen


def _matches(path: str, glob: str) -> bool:
    path, glob = fold(path), fold(glob).replace("\\", "/").removeprefix("./").rstrip("/")
    # With a slash in front, `*/test*` also finds a file that lies in no folder.
    return path == glob or any(fnmatchcase(p, g) for p in (path, f"/{path}") for g in (glob, f"{glob}/*"))
