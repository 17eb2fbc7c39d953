"""Answers and images for new recordings: the job behind `eeg2img generate`."""

import os
import re
from collections import Counter
from pathlib import Path

import numpy as np
from jaxtyping import Int
from PIL import Image

from eeg2img_jax.data.fingerprints import seen_in_training
from eeg2img_jax.data.readers.text import fold
from eeg2img_jax.data.records import Windows
from eeg2img_jax.evaluate.generated import Answers, pooled_groups
from eeg2img_jax.evaluate.pooling import pooled_logits
from eeg2img_jax.report.contact_sheet import write_contact_sheet, write_manifest
from eeg2img_jax.report.predictions import write_predictions
from eeg2img_jax.runtime import console
from eeg2img_jax.runtime.files import replacing
from eeg2img_jax.runtime.outputs import OutputFolder, written_by_us
from eeg2img_jax.saved.predictor import Decoded, Predictor

MANIFEST, _PREDICTIONS, SHEET, _IMAGES = "manifest.csv", "predictions.csv", "contact_sheet.png", "images"


def file_names(recordings: list[str], starts: Int[np.ndarray, " images"]) -> list[str]:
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


def prepare_folder(output: OutputFolder, files: list[str], tables: list[str]) -> None:
    out = output.path
    if not output.overwrite and (
        taken := [name for name in (*tables, *files) if os.path.lexists(out / name)]
    ):
        raise output.refusal(f"already holds {taken[0]}")
    # A folder `images` of the user's own stays theirs, though ours may go into it.
    ours = files and (_IMAGES in written_by_us(out) or not os.path.lexists(out / _IMAGES))
    output.claim((), tables + [_IMAGES] * bool(ours))
    # If this call is cut short, an earlier manifest must not describe its images.
    for name in tables:
        (out / name).unlink(missing_ok=True)
    if files:
        (out / _IMAGES).mkdir(exist_ok=True)
        if others := len({f"{_IMAGES}/{path.name}" for path in (out / _IMAGES).iterdir()} - set(files)):
            console.say(
                f"{out / _IMAGES} holds {others:,} other file(s). They stay, and are not in the manifest."
            )


def write_images(
    predictor: Predictor,
    out: Path,
    files: list[str],
    codes: np.ndarray,
    noise_ids: np.ndarray,
    batch_size: int,
) -> None:
    with console.progress("generating", len(files), "image") as bar:
        for done in range(0, len(files), batch_size):
            batch = slice(done, done + batch_size)
            for name, pixels in zip(
                files[batch], predictor.draw(codes[batch], noise_ids[batch]), strict=True
            ):
                with replacing(out / name) as draft:
                    Image.fromarray(pixels).save(draft)
                bar.update()


def write_answers(
    predictor: Predictor,
    windows: Windows,
    output: OutputFolder,
    *,
    seed: int = 0,
    batch_size: int = 16,
    pool: bool = False,
    pool_trials: int = 0,
) -> Answers:
    """An answer, and an image if the model draws, for each window or for each pooled group of them."""
    model, out, groups = predictor.model, output.path, pooled_groups(windows, pool, pool_trials)
    first = np.array([members[0] for members in groups])
    recordings, starts = [windows.recordings[k] for k in windows.recording[first]], windows.start[first]
    files = file_names(recordings, starts) if model.decoder else []
    prepare_folder(output, files, [MANIFEST, _PREDICTIONS, *[SHEET] * bool(files)])

    each = predictor.decode(windows.x)
    pooled = Decoded(
        np.stack([each.codes[members].mean(0) for members in groups]),
        np.stack([pooled_logits(each.logits[members], windows.trial[members]) for members in groups]),
    )
    write_images(
        predictor, out, files, pooled.codes, np.stack([np.full(len(groups), seed), starts], 1), batch_size
    )

    seen = seen_in_training(windows, model.fingerprints)
    place = {fold(name): index for index, name in enumerate(model.classes)}
    labels = [(*windows.classes, "")[label] for label in windows.label[first]]
    truth = np.array([place.get(fold(label), -1) for label in labels])
    answers = Answers(
        files, recordings, starts, labels, truth, pooled.probabilities, seen[windows.recording[first]]
    )
    parts = ["train" if each else "" for each in seen[windows.recording]]
    write_predictions(out / _PREDICTIONS, windows, model.classes, each.logits, parts)
    write_manifest(out / MANIFEST, answers, model.classes)
    if files:
        write_contact_sheet(out / SHEET, answers, model.classes, model.scores, seed)
    return answers
