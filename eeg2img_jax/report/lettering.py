"""Users' names as they can be drawn. Pages show them whole; a picture has one font and little room."""

import functools
import importlib.util
from pathlib import Path


@functools.cache
def font_file() -> Path:
    """DejaVu Sans, which matplotlib ships, so that pictures are the same on every machine."""
    package = importlib.util.find_spec("matplotlib")
    assert package and package.origin, "matplotlib is a dependency"
    return Path(package.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf"


@functools.cache
def _characters() -> frozenset[int]:
    from matplotlib.ft2font import FT2Font

    return frozenset(FT2Font(str(font_file())).get_charmap())


def drawable(name: str, most: int | None = 28) -> str:
    """One line, cut in the middle to `most` characters. One that the font lacks becomes its code point."""
    name = " ".join(name.split())
    if not (name.isascii() and name.isprintable()):
        name = "".join(c if ord(c) in _characters() and c.isprintable() else f"<{ord(c):X}>" for c in name)
    if most is None or len(name) <= most:
        return name
    return f"{name[: most // 2]}…{name[-((most - 1) // 2) :]}"
