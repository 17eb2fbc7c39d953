"""The description of one config key."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Key:
    """The type of `default` is the type of the key. `meaning` goes into the config reference."""

    default: bool | int | float | str
    meaning: str
    choices: tuple[int | str, ...] = ()
    least: float = 0
    most: float = math.inf
