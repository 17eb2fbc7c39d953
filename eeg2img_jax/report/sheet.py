"""Labelled rows of images in one PNG."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import UInt8
from PIL import Image, ImageDraw, ImageFont

from eeg2img_jax.report.evidence import Samples
from eeg2img_jax.report.lettering import drawable, font_file
from eeg2img_jax.report.summary import split_line, trust_warning
from eeg2img_jax.runtime.files import replacing

Row = tuple[str, UInt8[np.ndarray, "images size size 3"]]

_LEAST_SIDE, _LEAST_WIDTH, _GAP, _MARGIN, _LINE = 96, 640, 8, 16, 22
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


def write_samples(path: Path, samples: Samples, classes: Sequence[str], scores: dict[str, Any]) -> None:
    """`samples.png`: a row for each class."""
    members = [samples.label == label for label in range(len(classes))]
    write_sheet(
        path,
        [(name, samples.pixels[chosen]) for name, chosen in zip(classes, members, strict=True)],
        f"Images from random test windows, a row for each class of EEG. {split_line(scores)} "
        "✕ marks an image in which the judge sees another class.",
        warning=trust_warning(scores),
        missed=[(samples.judged != samples.label)[chosen] for chosen in members],
    )
