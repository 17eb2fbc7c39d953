"""Pictures by class, from a folder, tensorflow-datasets or the demo."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from eeg2img_jax.data.readers.demo import demo_digits
from eeg2img_jax.data.readers.images import list_images, read_image
from eeg2img_jax.data.readers.picture_classes import class_folders, match_classes
from eeg2img_jax.data.readers.text import listed
from eeg2img_jax.data.records import ImageSet
from eeg2img_jax.runtime import console
from eeg2img_jax.runtime.errors import UserError


def load_images(source: str, classes: Sequence[str], size: int, in_order: bool = False) -> ImageSet:
    """The images of `classes`, labelled in that order. `in_order` is that of `match_classes`."""
    if source == "demo":
        pixels, names = demo_digits(size)
        label_of = match_classes(source, names, classes)
        chosen = [index for index, name in enumerate(names) if name in label_of]
        return ImageSet(
            pixels[chosen], np.array([label_of[names[i]] for i in chosen], np.int32), tuple(classes)
        )
    if source.startswith("tfds:"):
        from eeg2img_jax.data.readers.tfds_images import load_tfds

        return load_tfds(source, classes, size, in_order)
    if not source or not Path(source).expanduser().is_dir():
        problem = f"data.images={source} is not a folder" if source else "data.images is not set"
        raise UserError(f"{problem}. Give a folder with one subfolder a class, tfds:NAME, or demo.")
    folders = class_folders(source)
    label_of = match_classes(source, [folder.name for folder in folders], classes, in_order)
    found = [
        (path, label_of[f.name])
        for f in folders
        if f.name in label_of
        for path in list_images(f, drawn=False)
    ]
    labels = np.array([label for _, label in found], np.int32)
    if empty := [name for label, name in enumerate(classes) if label not in labels]:
        raise UserError(
            f"{source} has no images in the folder for {listed(empty)}. Add some, as PNG or JPEG."
        )
    pixels, problems = np.empty((len(found), size, size, 3), np.uint8), []
    with console.progress("images", len(found), "image") as bar:
        for place, (path, _) in enumerate(found):
            try:
                pixels[place] = read_image(path, size)
            except UserError as error:
                problems.append(str(error))
            bar.update()
    if problems:
        raise UserError("\n".join(problems))
    return ImageSet(pixels, labels, tuple(classes))
