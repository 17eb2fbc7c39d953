"""Image files to pixels."""

import warnings
from pathlib import Path

import numpy as np
from jaxtyping import UInt8
from PIL import Image, ImageOps

from eeg2img_jax.data.readers.paths import walk
from eeg2img_jax.runtime.errors import UserError

MOST_PIXELS = 120_000_000  # of one decoded image; JPEGs decode at a reduced size
# Pillow knows more, but runs an outside program for some, such as EPS.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "JPEG2000", "PPM", "TGA", "ICO")
_SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".apng", ".webp", ".gif", ".bmp", ".tif", ".tiff"}
_SUFFIXES |= {".avif", ".jp2", ".j2k", ".ppm", ".pgm", ".pbm", ".pnm", ".tga", ".mpo"}
_SUFFIXES |= {".heic", ".heif"}  # Unreadable, but a phone's photos should be refused aloud.


def list_images(folder: str | Path, drawn: bool = True) -> list[Path]:
    """The images in a folder and its subfolders, sorted. Of our own outputs, only the `drawn` ones count."""
    folder = Path(folder).expanduser()
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder. Give a folder of images.")
    return sorted(
        path for path in walk(folder, keep="images" if drawn else "") if path.suffix.lower() in _SUFFIXES
    )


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
            return as_rgb(image, size)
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


def as_rgb(image: Image.Image, size: int | None) -> UInt8[np.ndarray, "height width 3"]:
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
