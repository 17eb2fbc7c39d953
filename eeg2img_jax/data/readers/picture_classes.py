"""Which pictures belong to which class of EEG."""

import re
from collections.abc import Sequence
from pathlib import Path

from ml_collections import ConfigDict

from eeg2img_jax.data.readers.paths import own_outputs
from eeg2img_jax.data.readers.text import distinct, fold, listed
from eeg2img_jax.runtime import console
from eeg2img_jax.runtime.errors import UserError

_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


def class_folders(source: str) -> list[Path]:
    """The subfolders of `data.images`; none if it is not a folder."""
    folder = Path(source).expanduser()
    inside = sorted(folder.iterdir()) if source not in ("", "demo") and folder.is_dir() else []
    ours = own_outputs(folder) if inside else set()
    return [p for p in inside if p.is_dir() and not p.name.startswith((".", "__MACOSX")) and p not in ours]


def pairs_in_order(settings: ConfigDict) -> bool:
    """ThoughtViz's data.pkl numbers its classes in alphabetical order. Of other files that is unknown."""
    eeg = Path(settings.eeg).expanduser()
    is_thoughtviz = eeg.suffix.lower() == ".pkl" or (bool(settings.eeg) and (eeg / "data.pkl").is_file())
    return is_thoughtviz or settings.picture_order == "alphabetical"


def match_classes(
    source: str, offered: Sequence[str], classes: Sequence[str], in_order: bool = False
) -> dict[str, int]:
    """The label of each offered name that is one of `classes`. `in_order` pairs 0, 1, 2 alphabetically."""
    names, label_of = distinct(offered), {fold(name): label for label, name in enumerate(classes)}
    numbered = list(classes) == [str(number) for number in range(len(names))]
    if in_order and numbered and not any(name.isdigit() for name in names):
        label_of = {fold(name): label for label, name in enumerate(names)}
        pairs = listed(f"{label}={name}" for label, name in enumerate(names))
        console.say(f"Numbered classes are paired with images in order: {pairs}. data.classes changes that.")
        return {name: label_of[fold(name)] for name in offered if fold(name) in label_of}
    missing, spare = [], [name for name in names if fold(name) not in label_of]
    for name in classes:
        if fold(name) not in map(fold, names):
            number = _number(name) if name.isdecimal() or fold(name) in _NUMBER_WORDS else None
            alike = [other for other in spare if number is not None and _number(other) == number]
            label_of |= {fold(other): label_of[fold(name)] for other in alike}
            missing += [name] * (len(alike) != 1)
    if missing:
        example = ",".join(f"{name}={other}" for name, other in zip(missing[:2], spare, strict=False))
        raise UserError(
            f"data.images={source} has no images of {listed(missing)}; its classes are {listed(names)}. "
            "Add a subfolder for each, or say which is which, as in "
            f"--config.data.classes={example or '1=cat,2=dog'}."
        )
    return {name: label_of[fold(name)] for name in offered if fold(name) in label_of}


def _number(name: str) -> int | None:
    """3 for three, 03, digit3 and 3_owl."""
    if fold(name) in _NUMBER_WORDS:
        return _NUMBER_WORDS.index(fold(name))
    numbers = re.findall(r"\d+", name)
    return int(numbers[0]) if len(numbers) == 1 else None
