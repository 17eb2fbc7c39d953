"""Features on disk, one entry for each image's content, so that any subset or order finds them."""

import sqlite3
from collections.abc import Callable
from contextlib import closing

import numpy as np
from jaxtyping import Float, Shaped

from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.runtime.files import cache_dir, content_hash

Pixels = Shaped[np.ndarray, "images height width 3"]
Features = Float[np.ndarray, "images width"]


def cached_features(compute: Callable[[Pixels], Features], pixels: Pixels, identity: str) -> Features:
    """`compute(pixels)`, run only on unseen images. `identity` must change whenever `compute` does."""
    path = cache_dir("features") / f"{content_hash(identity)}.sqlite"
    keys = [content_hash(image) for image in pixels]
    try:
        with closing(sqlite3.connect(path, timeout=60)) as store:
            store.execute("CREATE TABLE IF NOT EXISTS features (image TEXT PRIMARY KEY, value BLOB)")
            query = "SELECT image, value FROM features WHERE image = ?"
            known = dict(row for key in keys for row in store.execute(query, (key,)))
            if missing := {key: index for index, key in enumerate(keys) if key not in known}:
                features = compute(pixels[list(missing.values())]).astype("<f4")
                new = {key: row.tobytes() for key, row in zip(missing, features, strict=True)}
                with store:
                    store.executemany("INSERT OR IGNORE INTO features VALUES (?, ?)", new.items())
                known |= new
    except sqlite3.Error as error:
        raise UserError(
            f"{path}: the cache of features cannot be used ({error}). "
            "Delete that file, or set EEG2IMG_CACHE to another folder."
        ) from error
    return np.stack([np.frombuffer(known[key], "<f4") for key in keys])
