"""From a template to one HTML file that needs no other."""

import base64
import functools
import io
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from eeg2img_jax.report.summary import MIXED_WARNING
from eeg2img_jax.report.words import number, share
from eeg2img_jax.runtime.files import write_text


def data_uri(content: bytes, kind: str = "png") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _picture(pixels: np.ndarray) -> str:
    """Lossless while images are small. Hundreds of large ones would make the page too heavy to send."""
    kind, content = "png" if len(pixels) <= 64 else "jpeg", io.BytesIO()
    Image.fromarray(pixels).save(content, kind, quality=92)
    return data_uri(content.getvalue(), kind)


@functools.cache
def _templates() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"picture": _picture, "share": share, "number": number, "grouped": "{:,}".format}
    environment.globals["mixed_warning"] = MIXED_WARNING
    return environment


def write_page(folder: Path, template: str, **values: Any) -> None:
    """Every template takes `opening`, its first two sentences, and `command`."""
    page = _templates().get_template(template).render(values)
    write_text(folder / "report.html", page.encode(errors="replace").decode())  # a file name may not be UTF-8
