"""Which picture is shown when."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eeg2img_jax.data.readers.images import list_images, read_image
from eeg2img_jax.data.readers.picture_classes import class_folders, match_classes
from eeg2img_jax.data.readers.text import distinct, fold, listed
from eeg2img_jax.runtime.errors import UserError

_BLOCK_TRIALS = 60
_LEAST_BLOCKS = 3  # With three runs, `auto` holds out whole runs.


class Picture(NamedTuple):
    path: Path
    name: str  # its path within the folder of pictures
    label: str


class Trial(NamedTuple):
    picture: int
    pause: float  # seconds of the cross after it


@dataclass(frozen=True)
class Pace:
    """The flags of the same names."""

    trials: int = 300
    show: float = 0.8
    pause: float = 0.5


def find_pictures(folder: str, classes: Sequence[str] = ()) -> list[Picture]:
    """The pictures of `classes`, or of all subfolders."""
    root = Path(folder).expanduser()
    if not root.is_dir():
        raise UserError(f"--images {folder} is not a folder. Give a folder with one subfolder a class.")
    inside = {sub: list_images(sub) for sub in class_folders(str(root.absolute()))}
    names = [sub.name for sub, paths in inside.items() if paths]
    if len(distinct(names)) < 2:
        raise UserError(
            f"--images {folder} has pictures in these subfolders: {listed(names)}. Give a folder with one "
            "subfolder a class, and at least two classes."
        )
    if classes:
        try:
            label_of = {name: classes[label] for name, label in match_classes(folder, names, classes).items()}
        except UserError:
            raise UserError(
                f"--images {folder} has {listed(names)}, and the model's classes are {listed(classes)}. "
                "Give a subfolder of pictures for each."
            ) from None
    else:
        spelling = {fold(name): name for name in distinct(names)}
        label_of = {name: spelling[fold(name)] for name in names}
    return [
        Picture(path, path.relative_to(sub.parent).as_posix(), label_of[sub.name])
        for sub, paths in inside.items()
        if sub.name in label_of
        for path in paths
    ]


def plan_blocks(pictures: Sequence[Picture], pace: Pace, random: np.random.Generator) -> list[list[Trial]]:
    """Every class equally often in each block, and no picture again until its class has shown all others."""
    members: dict[str, list[int]] = {}
    for number, picture in enumerate(pictures):
        members.setdefault(picture.label, []).append(number)
    rounds = math.ceil(pace.trials / len(members))
    by_round = np.stack(
        [
            np.concatenate([random.permutation(own) for _ in range(math.ceil(rounds / len(own)))])[:rounds]
            for own in members.values()
        ],
        axis=1,
    )
    count = min(max(round(by_round.size / _BLOCK_TRIALS), _LEAST_BLOCKS), rounds)
    blocks = [random.permutation(part.ravel()) for part in np.array_split(by_round, count)]
    # With very many classes, one of each is too long to sit through.
    blocks = [part for b in blocks for part in np.array_split(b, math.ceil(len(b) / (2 * _BLOCK_TRIALS)))]
    return [
        [Trial(number, pace.pause * random.uniform(0.7, 1.3)) for number in block.tolist()]
        for block in blocks
    ]


def planned(pictures: Sequence[Picture], blocks: Sequence[Sequence[Trial]]) -> list[Picture]:
    """The pictures in `blocks`. An unreadable one is refused now, not in the middle of a session."""
    used = [pictures[number] for number in sorted({trial.picture for block in blocks for trial in block})]
    for picture in used:
        read_image(picture.path, 32)
    return used
