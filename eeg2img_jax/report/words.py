"""Numbers as they are written, and the one rule on when classes count as unequal."""

_MARGIN = 0.01


def share(value: float | None) -> str:
    return "–" if value is None else f"{value:.1%}"


def number(value: float | None, decimals: int = 3) -> str:
    return "–" if value is None else f"{value:z.{1 if abs(value) >= 100 else decimals}f}"


def is_imbalanced(majority: float, chance: float) -> bool:
    """Whether always naming the commonest class does so much better than chance that it must be said."""
    return majority > chance + _MARGIN
