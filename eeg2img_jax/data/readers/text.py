"""Comparing, sorting and listing names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np


def fold(name: str) -> str:
    """The same for names that differ in letter case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts 2 before 10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", fold(name)))]


def distinct(names: Iterable[str]) -> tuple[str, ...]:
    """Sorted names, each in its commonest spelling."""
    counts = Counter(names)
    spelling = {fold(name): name for name in sorted(counts, key=lambda name: (-counts[name], name))[::-1]}
    return tuple(spelling[key] for key in sorted(spelling, key=lambda key: (natural_order(key), key)) if key)


def as_name(value: object) -> str:
    """7, 7.0 and b"7" are all "7". NaN is no name."""
    if isinstance(value, float):
        return "" if value != value else f"{value:.15g}"
    return (value.decode() if isinstance(value, bytes) else str(value)).strip()


def as_names(values: Any) -> list[str]:
    return [as_name(value) for value in np.ravel(values).tolist()]


def listed(names: Iterable[str], most: int = 12) -> str:
    names = list(names)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more or "none"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
