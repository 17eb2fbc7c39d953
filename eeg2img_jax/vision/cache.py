"""Features on disk, one entry for each image's content, so that any subset or order finds them.

The cache only saves time. An entry that is damaged or cannot be read is computed again.
"""

import sqlite3
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

import numpy as np
from jaxtyping import Float, Shaped

from eeg2img_jax.runtime.files import cache_dir, content_hash

Pixels = Shaped[np.ndarray, "images height width 3"]
Features = Float[np.ndarray, "images width"]


@contextmanager
def _store(identity: str) -> Iterator[sqlite3.Connection]:
    path = cache_dir("features") / f"{content_hash(identity, 'with checksums')}.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=10)) as store, store:
            store.execute("CREATE TABLE IF NOT EXISTS features (image TEXT PRIMARY KEY, value BLOB, sum INT)")
            yield store
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            path.unlink()
        raise


def _checksum(key: str, value: bytes) -> int:
    return zlib.crc32(key.encode() + value)


def cached_features(compute: Callable[[Pixels], Features], pixels: Pixels, identity: str) -> Features:
    """`compute(pixels)`, run only on unseen images. `identity` must change whenever `compute` does."""
    keys = [content_hash(image) for image in pixels]
    known: dict[str, bytes] = {}
    # SQLite's message about a damaged schema can quote bytes that are no text.
    unusable = sqlite3.Error, OSError, UnicodeDecodeError
    with suppress(*unusable), _store(identity) as store:
        for key in keys:
            for value, checksum in store.execute("SELECT value, sum FROM features WHERE image = ?", (key,)):
                if isinstance(value, bytes) and _checksum(key, value) == checksum:
                    known[key] = value
    if missing := {key: index for index, key in enumerate(keys) if key not in known}:
        features = compute(pixels[list(missing.values())]).astype("<f4")
        known |= {key: row.tobytes() for key, row in zip(missing, features, strict=True)}
        with suppress(*unusable), _store(identity) as store:
            rows = ((key, known[key], _checksum(key, known[key])) for key in missing)
            store.executemany("INSERT OR REPLACE INTO features VALUES (?, ?, ?)", rows)
    return np.stack([np.frombuffer(known[key], "<f4") for key in keys])
