"""Prepared windows on disk, found by the content of the files, the settings and the code that read them."""

import hashlib
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from eeg2img_jax.data.readers.paths import companions
from eeg2img_jax.data.records import Windows
from eeg2img_jax.runtime.files import cache_dir, content_hash, replacing

_MOST_BYTES = 10 * 2**30
_NAMES = ("classes", "channels", "people", "recordings")


def cache_key(sources: Mapping[str, Path], settings: Mapping[str, Any]) -> str:
    code = sorted(Path(__file__).parent.rglob("*.py"))
    needed = {name: sorted(companions(path)) for name, path in sources.items()}
    digests = {path: _digest(path) for path in set(code).union(*needed.values())}
    content = {name: [(path.name, digests[path]) for path in paths] for name, paths in needed.items()}
    return content_hash(content, dict(settings), [digests[path] for path in code])


def _digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return "unreadable"  # Reading will say why.


def load_cached(key: str) -> tuple[Windows, list[str]] | None:
    """The windows and the notes from when they were read; None if they are missing or damaged."""
    try:
        path = cache_dir("windows") / f"{key}.npy"
        with np.load(path.with_suffix(".npz")) as file:
            fields = dict(file)
        # Mapped copy-on-write, so that a large set costs no time until it is used.
        x = np.asarray(np.load(path, mmap_mode="c"))
        path.touch()
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None
    notes = fields.pop("notes").tolist()
    fields |= {name: tuple(fields[name].tolist()) for name in _NAMES} | {"rate_hz": float(fields["rate_hz"])}
    return Windows(x=x, **fields), notes


def save_cached(key: str, windows: Windows, notes: list[str]) -> None:
    fields = {name: value for name, value in vars(windows).items() if name != "x" and value is not None}
    # A full or read-only disk costs only time.
    with suppress(OSError):
        folder, room = cache_dir("windows"), _MOST_BYTES - windows.x.nbytes
        for old in sorted(folder.glob("[!.]*.npy"), key=lambda path: -path.stat().st_mtime):
            room -= old.stat().st_size
            if room < 0:
                old.with_suffix(".npz").unlink(missing_ok=True)
                old.unlink()
        with replacing(folder / f"{key}.npy") as draft:
            np.save(draft, windows.x)
        with replacing(folder / f"{key}.npz") as draft:
            np.savez(draft, notes=np.array(notes, str), **fields)
