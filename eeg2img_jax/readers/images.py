"""Pictures by class, from a folder, tensorflow-datasets or the demo."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jaxtyping import UInt8
from PIL import Image, ImageOps

from eeg2img_jax import console
from eeg2img_jax.errors import UserError
from eeg2img_jax.readers.demo import demo_digits
from eeg2img_jax.readers.paths import walk
from eeg2img_jax.readers.text import distinct, fold, listed
from eeg2img_jax.records import ImageSet

MOST_PIXELS = 120_000_000  # of one decoded image; JPEGs decode at a reduced size
# Pillow knows more, but runs an outside program for some, such as EPS.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "JPEG2000", "PPM", "TGA", "ICO")
_SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".apng", ".webp", ".gif", ".bmp", ".tif", ".tiff"}
_SUFFIXES |= {".avif", ".jp2", ".j2k", ".ppm", ".pgm", ".pbm", ".pnm", ".tga", ".mpo"}
_SUFFIXES |= {".heic", ".heif"}  # Unreadable, but a phone's photos should be refused aloud.


def list_images(folder: str | Path) -> list[Path]:
    """The images in a folder and its subfolders, sorted."""
    folder = Path(folder).expanduser()
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder. Give a folder of images.")
    return sorted(path for path in walk(folder) if path.suffix.lower() in _SUFFIXES)


def read_image(path: str | Path, size: int | None) -> UInt8[np.ndarray, "height width 3"]:
    """Upright RGB on white: the central square at `size`, or the whole image if that is None."""
    too_large = f"{path} claims over {MOST_PIXELS // 10**6} megapixels, the limit. Shrink or remove it."
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            if size:
                image.draft(None, (4 * size, 4 * size))
            if image.width * image.height > MOST_PIXELS:
                raise UserError(too_large)
            ImageOps.exif_transpose(image, in_place=True)
            return to_pixels(image, size)
    except Image.DecompressionBombError:
        raise UserError(too_large) from None
    except UserError:
        raise
    except Exception as error:  # Pillow's decoders raise all kinds on a damaged file.
        known = not isinstance(error, Image.UnidentifiedImageError)
        cause = (str(error) or type(error).__name__) if known else "empty, damaged or of an unknown format"
        raise UserError(
            f"{path} is no readable image ({cause}). Save it as PNG or JPEG, or remove it."
        ) from error


def to_pixels(image: Image.Image, size: int | None) -> UInt8[np.ndarray, "height width 3"]:
    if image.mode.startswith(("I", "F")):
        # `convert` would clip these to white.
        values = np.nan_to_num(np.asarray(image, np.float32))
        top = (
            65535
            if image.mode.startswith("I;16")
            else next((t for t in (1, 255, 65535) if values.max() <= t), values.max())
        )
        grey = np.rint(np.clip(values / top, 0, 1) * 255).astype(np.uint8)
        grey[values == image.info.get("transparency")] = 255
        image = Image.fromarray(grey)
    if image.has_transparency_data:
        layer, image = image.convert("RGBA"), Image.new("RGB", image.size, "white")
        image.paste(layer, mask=layer)
    image = image if image.mode == "RGB" else image.convert("RGB")
    return np.array(ImageOps.fit(image, (size, size), Image.Resampling.LANCZOS) if size else image)


def class_folders(source: str) -> list[Path]:
    """The subfolders of `data.images`; none if it is not a folder."""
    folder = Path(source).expanduser()
    inside = sorted(folder.iterdir()) if source not in ("", "demo") and folder.is_dir() else []
    return [path for path in inside if path.is_dir() and not path.name.startswith((".", "__MACOSX"))]


def load_images(source: str, classes: Sequence[str], size: int) -> ImageSet:
    """The images of `classes`, labelled in that order."""
    if source == "demo":
        pixels, names = demo_digits(size)
        label_of = match_classes(source, names, classes)
        chosen = [index for index, name in enumerate(names) if name in label_of]
        return ImageSet(
            pixels[chosen], np.array([label_of[names[i]] for i in chosen], np.int32), tuple(classes)
        )
    if source.startswith("tfds:"):
        from eeg2img_jax.readers.tfds_images import load_tfds

        return load_tfds(source, classes, size)
    if not source or not Path(source).expanduser().is_dir():
        problem = f"data.images={source} is not a folder" if source else "data.images is not set"
        raise UserError(f"{problem}. Give a folder with one subfolder a class, tfds:NAME, or demo.")
    folders = class_folders(source)
    label_of = match_classes(source, [folder.name for folder in folders], classes)
    found = [(path, label_of[f.name]) for f in folders if f.name in label_of for path in list_images(f)]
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


def match_classes(source: str, offered: Sequence[str], classes: Sequence[str]) -> dict[str, int]:
    """The label of each offered name that is one of `classes`."""
    names, label_of = distinct(offered), {fold(name): label for label, name in enumerate(classes)}
    numbered = list(classes) == [str(number) for number in range(len(names))]
    if numbered and not any(name.isdigit() for name in names):
        # Arrays number their classes, and the convention is alphabetical order.
        label_of = {fold(name): label for label, name in enumerate(names)}
        pairs = listed(f"{label}={name}" for label, name in enumerate(names))
        console.say(f"Numbered classes are paired with images in order: {pairs}. data.classes changes that.")
    elif missing := [name for name in classes if fold(name) not in map(fold, names)]:
        raise UserError(
            f"data.images={source} has no images of {listed(missing)}; its classes are {listed(names)}. "
            "Add a subfolder for each, or select and rename classes, as in --config.data.classes=1=cat,2=dog."
        )
    return {name: label_of[fold(name)] for name in offered if fold(name) in label_of}
