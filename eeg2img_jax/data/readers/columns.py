"""Which columns hold EEG, by what they hold as well as by their names."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from eeg2img_jax.data.readers.channels import channel_key, is_electrode, is_site, may_be_eeg, pick_eeg
from eeg2img_jax.data.readers.text import fold, listed
from eeg2img_jax.runtime.errors import UserError

_LEAST_STEPS = 20  # Fewer can rise by chance.
_SAYS_EEG = re.compile(r"(?:eeg|raw)(?![a-z])|(?:eeg|raw)[\W_]*(?:eeg|raw|value|data|signal|wave)")


def rises(values: np.ndarray) -> bool:
    """True of a clock or a counter, also of one that jitters or starts again."""
    values = values[np.isfinite(values)]
    steps = np.diff(values)
    moves = steps[steps != 0]
    if len(moves) < _LEAST_STEPS:
        return False
    usual = np.median(moves)
    is_posix = values.min() > 1e9 and values[-1] > values[0]
    is_even = usual > 0 and np.mean(np.abs(moves - usual) < 0.01 * usual) > 0.7
    return bool(is_posix or is_even or np.mean(moves > 0) > 0.97)


def is_held(values: np.ndarray) -> bool:
    """True of what changes only now and then, such as band powers. A flat channel never changes."""
    values = values[np.isfinite(values)][1:]  # OpenBCI's first sample is 0.
    return bool(0 < np.count_nonzero(np.diff(values)) < len(values) / 8)


def is_no_signal(values: np.ndarray) -> bool:
    """True of an empty column, a clock, a counter and a column of codes."""
    known = values[np.isfinite(values)]
    if not known.size or rises(known):
        return True
    return is_held(known) and not (known % 1).any() and np.abs(known).max() < 1e5


def pick_columns(names: Sequence[str], values_of: Callable[[int], np.ndarray | None]) -> list[int]:
    """The places of a table's EEG columns. `values_of` gives None for a column of text."""

    def may_be(index: int) -> bool:
        name = names[index]
        if not may_be_eeg(name):
            return False
        values = values_of(index)
        if values is None:
            return is_electrode(name)  # so that its damaged cell is named
        if is_site(name):
            return bool(np.isfinite(values).any())
        return not is_no_signal(values) and (is_electrode(name) or not is_held(values))

    allowed = [may_be(index) for index in range(len(names))]
    stated = [ok and bool(_SAYS_EEG.match(fold(name))) for ok, name in zip(allowed, names, strict=True)]
    picks = pick_eeg(names, (), stated if any(stated) else allowed)
    keys = [channel_key(names[index]) for index in picks]
    families = [re.sub(r"\d+", "#", key) for key in keys]
    sizes = Counter(families)
    if any(stated) or len(sizes) == 1:
        return picks
    if all(is_electrode(names[index]) for index in picks):
        # BioSemi numbers its electrodes A1 to H32, but b1 and b2 beside t1 and a1 are band powers.
        lettered = [f for key, f in zip(keys, families, strict=True) if len(f) == 2 and not is_site(key)]
        if all(sizes[family] >= 4 for family in lettered):
            return picks
    elif len(numbered := [family for family in sizes if sizes[family] > 1]) == 1:
        return [index for index, family in zip(picks, families, strict=True) if family in numbered]
    raise UserError(
        f"has the columns {listed(names[index] for index in picks)}, and it is unclear which are EEG. Name "
        f"those, as in --config.data.channels='{names[picks[0]]},{names[picks[1]]}'."
    )
