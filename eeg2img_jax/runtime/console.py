"""Notes and progress bars. Both go to standard error, which leaves standard output to results."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

_muted = False


def mute() -> None:
    """Silences this process: on many hosts, only the first one speaks."""
    global _muted
    _muted = True


@contextmanager
def muted() -> Iterator[None]:
    global _muted
    before, _muted = _muted, True
    try:
        yield
    finally:
        _muted = before


def say(message: str) -> None:
    if not _muted:
        tqdm.write(message, file=sys.stderr)


def progress(name: str, total: int, unit: str, done: int = 0) -> tqdm:
    """A bar with the time left. In a log file it is redrawn rarely."""
    seconds = 0.2 if sys.stderr.isatty() else 30
    return tqdm(
        desc=name,
        total=total,
        unit=unit,
        initial=done,
        disable=_muted or not total,
        mininterval=seconds,
        maxinterval=60,
    )
