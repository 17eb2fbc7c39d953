"""Labelled rows of images in one PNG."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Int, UInt8
from PIL import Image, ImageDraw, ImageFont

from eeg2img_jax.evaluate.results import RunScores
from eeg2img_jax.report.evidence import Samples
from eeg2img_jax.report.lettering import drawable, font_file
from eeg2img_jax.report.summary import marks, picture_notices, split_line
from eeg2img_jax.runtime.files import replacing

Row = tuple[str, UInt8[np.ndarray, "images size size 3"]]

_LEAST_SIDE, _LEAST_WIDTH, _GAP, _MARGIN, _LINE = 96, 640, 8, 16, 22
MOST_ROWS = 40
_INK, _ALERT = "#1c2330", "#c62828"


def write_sheet(
    path: Path,
    rows: Sequence[Row],
    caption: str,
    *,
    warning: str = "",
    missed: Sequence[Sequence[bool] | np.ndarray] | None = None,
) -> None:
    """`warning` stands in red above `caption`. `missed` says, row by row, which images get a red frame."""
    font, labels = ImageFont.truetype(font_file(), 15), [drawable(label) for label, _ in rows]
    size = max((pixels.shape[1] for _, pixels in rows if len(pixels)), default=_LEAST_SIDE)
    side = size * -(-_LEAST_SIDE // size)
    left = 2 * _MARGIN + round(max(map(font.getlength, labels), default=0))
    columns = max((len(pixels) for _, pixels in rows), default=0)
    width = max(left + columns * (side + _GAP) - _GAP + _MARGIN, _LEAST_WIDTH)
    lines = [
        (line, colour)
        for text, colour in ((warning, _ALERT), (caption, _INK))
        for line in textwrap.wrap(drawable(text, None), (width - 2 * _MARGIN) * 2 // 17)
    ]
    top = _MARGIN + len(lines) * _LINE + _GAP
    sheet = Image.new("RGB", (width, top + len(rows) * (side + _GAP) - _GAP + _MARGIN), "white")
    pen = ImageDraw.Draw(sheet)
    for index, (line, colour) in enumerate(lines):
        pen.text((_MARGIN, _MARGIN + index * _LINE), line, colour, font)
    for row, (label, (_, pixels)) in enumerate(zip(labels, rows, strict=True)):
        y = top + row * (side + _GAP)
        pen.text((left - _MARGIN, y + side // 2), label, _INK, font, anchor="rm")
        for column, image in enumerate(pixels):
            x = left + column * (side + _GAP)
            sheet.paste(Image.fromarray(image).resize((side, side), Image.Resampling.NEAREST), (x, y))
            if missed is not None and missed[row][column]:
                # The cross is for readers who cannot tell red, and for print.
                pen.rectangle((x - 2, y - 2, x + side + 1, y + side + 1), outline=_ALERT, width=4)
                pen.rectangle((x, y, x + 17, y + 17), _ALERT)
                pen.text((x + 8, y + 8), "✕", "white", font, anchor="mm")
    with replacing(path) as draft:
        sheet.save(draft)


def shown_classes(label: Int[np.ndarray, " images"], classes: int) -> Int[np.ndarray, " shown"]:
    """Those that get a row: all, or of very many the first in `label`, which is in random order."""
    return (
        np.arange(classes)
        if classes <= MOST_ROWS
        else np.sort(list(dict.fromkeys(label.tolist()))[:MOST_ROWS])
    )


def write_samples(path: Path, samples: Samples, classes: Sequence[str], scores: RunScores) -> None:
    """`samples.png`: a row for each class."""
    members = {classes[label]: samples.label == label for label in shown_classes(samples.label, len(classes))}
    which = "each class" if len(members) == len(classes) else f"each of {len(members)} random classes"
    caption = [
        f"Images from random test windows, a row for {which} of EEG.",
        split_line(scores),
        *scores.handling,
    ]
    caption += ["✕ marks an image in which the judge sees another class.", *picture_notices(scores)]
    write_sheet(
        path,
        [(name, samples.pixels[chosen]) for name, chosen in members.items()],
        " ".join(caption),
        warning=marks(scores),
        missed=[(samples.judged != samples.label)[chosen] for chosen in members.values()],
    )
