"""Images from new recordings: the job behind `eeg2img generate`."""

import os
import re
from collections import Counter
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int
from PIL import Image

from eeg2img_jax.data.records import Windows
from eeg2img_jax.report import summarise_model, write_sheet
from eeg2img_jax.runtime import console
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.runtime.files import replacing, write_csv
from eeg2img_jax.saved.model import Model
from eeg2img_jax.saved.predictor import Predictor

_SHOWN_A_CLASS = 10
_MANIFEST, _SHEET, _IMAGES = "manifest.csv", "contact_sheet.png", "images"


def _file_names(recordings: list[str], starts: Int[np.ndarray, " images"]) -> list[str]:
    """Only letters, digits and dashes of a recording's name are kept, so no name can leave the folder."""
    names, seen = [], Counter[str]()
    for recording, start in zip(recordings, starts, strict=True):
        # 48 characters of up to 4 bytes keep a name within a file system's 255.
        stem = re.sub(r"[^\w-]+", "_", recording)[-48:].strip("_-") or "recording"
        name = f"{stem}_{start:07d}"
        seen[name.casefold()] += 1
        repeat = seen[name.casefold()]
        names.append(f"{_IMAGES}/{name}{f'~{repeat}' * (repeat > 1)}.png")
    return names


def _prepare_folder(out: Path, files: list[str], overwrite: bool) -> None:
    taken = [name for name in (_MANIFEST, _SHEET, *files) if os.path.lexists(out / name)]
    if taken and not overwrite:
        raise UserError(f"{out} already holds {taken[0]}. Name another --out, or pass --overwrite.")
    (out / _IMAGES).mkdir(parents=True, exist_ok=True)
    # If this call is cut short, an earlier manifest must not describe its images.
    for name in (_MANIFEST, _SHEET):
        (out / name).unlink(missing_ok=True)
    if others := len({f"{_IMAGES}/{path.name}" for path in (out / _IMAGES).iterdir()} - set(files)):
        console.say(
            f"{out / _IMAGES} holds {others:,} other file(s). They stay, and are not in the manifest."
        )


def _label_of(windows: Windows, members: Int[np.ndarray, " members"]) -> str:
    """The class that the file gives, if all of `members` have the same."""
    labels = set(windows.label[members].tolist())
    return windows.classes[min(labels)] if len(labels) == 1 and -1 not in labels else ""


def _write_contact_sheet(
    out: Path, files: list[str], predicted: Int[np.ndarray, " images"], model: Model, seed: int
) -> None:
    order, rows = np.random.default_rng(seed).permutation(len(files)), []
    for label in np.unique(predicted):
        members = order[predicted[order] == label]
        pixels = np.stack([np.asarray(Image.open(out / files[index])) for index in members[:_SHOWN_A_CLASS]])
        rows.append((f"{model.classes[label]} ({len(members):,})", pixels))
    record, warning = summarise_model(model.scores)
    caption = f"Random images, a row for each predicted class, with its count. The model's own test: {record}"
    write_sheet(out / _SHEET, rows, caption, warning=warning)


def _top_probability(logits: Float[np.ndarray, "images classes"]) -> Float[np.ndarray, " images"]:
    return 1 / np.exp(logits - logits.max(-1, keepdims=True)).sum(-1)


def write_images(
    predictor: Predictor,
    windows: Windows,
    out: Path,
    *,
    seed: int = 0,
    batch_size: int = 16,
    pool: bool = False,
    overwrite: bool = False,
) -> int:
    """Writes an image for each window, or with `pool` for each recording, and returns how many."""
    groups = [np.array([index]) for index in range(len(windows))]
    if pool:
        groups = [np.flatnonzero(windows.recording == index) for index in range(len(windows.recordings))]
        if any(len(set(windows.label[members])) > 1 for members in groups):
            console.say("A recording holds trials of several classes, and --pool blends them into one image.")
    first = np.array([members[0] for members in groups])
    recordings, starts = [windows.recordings[k] for k in windows.recording[first]], windows.start[first]
    files = _file_names(recordings, starts)
    _prepare_folder(out, files, overwrite)

    model = predictor.model
    noise_ids = np.stack([np.full(len(files), seed), starts], 1).astype(np.uint32)
    all_logits: list[np.ndarray] = []
    with console.progress("generating", len(files), "image") as bar:
        for done in range(0, len(files), batch_size):
            batch = slice(done, done + batch_size)
            edges = np.cumsum([len(members) for members in groups[batch]])[:-1]
            codes, logits = (
                np.stack([of_group.mean(0) for of_group in np.split(of_windows, edges)])
                for of_windows in predictor.decode(windows.x[np.concatenate(groups[batch])])
            )
            all_logits.extend(logits)
            for name, pixels in zip(files[batch], predictor.draw(codes, noise_ids[batch]), strict=True):
                with replacing(out / name) as draft:
                    Image.fromarray(pixels).save(draft)
                bar.update()

    predicted = np.argmax(all_logits, -1)
    columns = {
        "file": files,
        "recording": [name.encode(errors="replace").decode() for name in recordings],
        "start": starts,
        "predicted_class": [model.classes[label] for label in predicted],
        "probability": [f"{value:.4f}" for value in _top_probability(np.stack(all_logits))],
        "label": [_label_of(windows, members) for members in groups],
    }
    write_csv(out / _MANIFEST, [list(columns), *zip(*columns.values(), strict=True)])
    _write_contact_sheet(out, files, predicted, model, seed)
    return len(files)
