"""The description of one config key."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Key:
    """The type of `default` is the type of the key. `meaning` goes into the config reference.

    What was stored before the key existed gets `before`, or the default if that is None.
    """

    default: bool | int | float | str
    meaning: str
    choices: tuple[int | str, ...] = ()
    least: float = 0
    most: float = math.inf
    before: bool | int | float | str | None = None
    may_grow: bool = False  # a larger value in a used workdir goes on from there
