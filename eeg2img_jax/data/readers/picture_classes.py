"""Which pictures belong to which class of EEG."""

from collections.abc import Sequence
from pathlib import Path

from eeg2img_jax.data.readers.text import distinct, fold, listed
from eeg2img_jax.runtime import console
from eeg2img_jax.runtime.errors import UserError


def class_folders(source: str) -> list[Path]:
    """The subfolders of `data.images`; none if it is not a folder."""
    folder = Path(source).expanduser()
    inside = sorted(folder.iterdir()) if source not in ("", "demo") and folder.is_dir() else []
    return [path for path in inside if path.is_dir() and not path.name.startswith((".", "__MACOSX"))]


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
