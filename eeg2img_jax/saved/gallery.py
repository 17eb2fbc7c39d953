"""The candidates of a model of pairs. They travel in `params["gallery"]`, and any folder can replace them."""

import json
from pathlib import Path

import numpy as np
from jaxtyping import ArrayLike, Float, Int, UInt8

from eeg2img_jax.data.pairs import load_gallery
from eeg2img_jax.data.records import Gallery
from eeg2img_jax.metrics.retrieval import best_matches
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.saved.model import Model, Params


def _require_pairs(model: Model) -> None:
    if not model.paired:
        raise UserError("This model decodes classes, and matches no pictures. Train one with --config pairs.")


def gallery_params(gallery: Gallery, embeddings: Float[np.ndarray, "pictures code"]) -> Params:
    names = np.frombuffer(json.dumps(gallery.names).encode(), np.uint8)  # a model's file holds arrays only
    return {"gallery": {"names": names, "pixels": gallery.pixels, "embeddings": embeddings}}


def gallery_in(params: Params) -> Gallery:
    """The `names` and `pixels` of the candidates."""
    stored = params["gallery"]
    return Gallery(tuple(json.loads(np.asarray(stored["names"]).tobytes())), np.asarray(stored["pixels"]))


def embed_pictures(
    model: Model, params: Params, pixels: UInt8[np.ndarray, "pictures size size 3"], weights: str = ""
) -> Float[np.ndarray, "pictures code"]:
    """Vectors of length 1 in the space of the codes. `weights` is a folder, as in `eval.weights`."""
    from eeg2img_jax.encoders.contrastive import embed_pixels

    _require_pairs(model)
    size, trained_with = model.config["data"]["image_size"], model.config["eval"]["weights"]
    if np.shape(pixels)[1:] != (size, size, 3) or pixels.dtype != np.uint8:
        raise UserError(
            f"This model takes pictures as uint8 of (count, {size}, {size}, 3), not {np.shape(pixels)}."
        )
    folder = weights or (trained_with if trained_with and Path(trained_with).expanduser().exists() else "")
    return embed_pixels(model, params["encoder"], pixels, folder)


def with_gallery(model: Model, params: Params, folder: str | Path, weights: str = "") -> Params:
    """`params` with every picture in `folder` and its subfolders as the candidates."""
    _require_pairs(model)
    gallery = load_gallery(folder, model.config["data"]["image_size"])
    return params | gallery_params(gallery, embed_pictures(model, params, gallery.pixels, weights))


def retrieve(
    model: Model, params: Params, codes: Float[ArrayLike, "*batch code"], count: int = 5
) -> tuple[Int[np.ndarray, "*batch count"], Float[np.ndarray, "*batch count"]]:
    """For each code, its best matches as places in `gallery_in(params)`, and their cosines."""
    _require_pairs(model)
    *batch, width = np.shape(codes)
    places, cosines = best_matches(np.reshape(codes, (-1, width)), params["gallery"]["embeddings"], count)
    return places.reshape(*batch, -1), cosines.reshape(*batch, -1)
