"""Prepared windows on disk, found by the content of the files, the settings and the code that read them."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from eeg2img_jax.data.readers.paths import companions
from eeg2img_jax.data.records import Handling, Windows
from eeg2img_jax.runtime.files import cache_dir, content_hash, file_hash, replacing, to_json

_MOST_BYTES = 10 * 2**30


def cache_key(sources: Mapping[str, Path], settings: Mapping[str, Any]) -> str:
    code = sorted(Path(__file__).parent.rglob("*.py"))
    needed = {name: sorted(companions(path)) for name, path in sources.items()}
    digests = {path: _digest(path) for path in set(code).union(*needed.values())}
    content = {name: [(path.name, digests[path]) for path in paths] for name, paths in needed.items()}
    return content_hash(content, dict(settings), [digests[path] for path in code])


def _digest(path: Path) -> str:
    try:
        return file_hash(path)
    except OSError:
        return "unreadable"  # Reading will say why.


def load_cached(key: str) -> tuple[Windows, list[str]] | None:
    """The windows and the notes from when they were read; None if they are missing or damaged."""
    try:
        path = cache_dir("windows") / f"{key}.npy"
        # The zip format checks its own members.
        with zipfile.ZipFile(path.with_suffix(".npz")) as archive:
            members = {Path(name).stem: io.BytesIO(archive.read(name)) for name in archive.namelist()}
        arrays = {name: np.load(member) for name, member in members.items()}
        facts = json.loads(arrays.pop("facts").item())
        # Mapped copy-on-write, so that processes share one copy.
        x = np.asarray(np.load(path, mmap_mode="c"))
        if [_checksum(x), sorted(arrays)] != facts.pop("check"):
            return None
    except Exception:  # NumPy and zipfile raise all kinds on a damaged file.
        return None
    with suppress(OSError):
        path.touch()
    notes, handling = facts.pop("notes"), Handling(**_as_tuples(facts.pop("handling")))
    return Windows(x=x, handling=handling, **arrays, **_as_tuples(facts)), notes


def _checksum(x: np.ndarray) -> str:
    return f"{x.dtype.str}{x.shape}{zlib.crc32(np.ascontiguousarray(x).data)}"


def _as_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _as_tuples(item) for name, item in value.items()}
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


def save_cached(key: str, windows: Windows, notes: list[str]) -> None:
    fields = {name: value for name, value in vars(windows).items() if name != "x"}
    arrays: dict[str, Any] = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
    facts = {name: value for name, value in fields.items() if name not in arrays}
    facts |= {
        "handling": asdict(windows.handling),
        "notes": notes,
        "check": [_checksum(windows.x), sorted(arrays)],
    }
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
            np.savez(draft, facts=to_json(facts), **arrays)
