"""The config of an ablation."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from eeg2img_jax.config import flatten, load_config, run_config_file
from eeg2img_jax.runtime.errors import UserError

# The budget, which an ablation keeps equal when it swaps recipes.
_BUDGET_KEYS = ("gan.steps", "gan.width", "gan.validate_every")


@dataclass(frozen=True)
class Ablation:
    """Each variant is `base` with a few keys changed. The others are compared with the first."""

    question: str
    base: ConfigDict
    variants: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    seeds: int = 3  # counted up from `base.seed`


def gan_recipe_of(preset: str | Path) -> dict[str, Any]:
    """How a preset trains its generator, as changes to another config."""
    keys = flatten(load_config(preset).gan, "gan.")
    return {name: value for name, value in keys.items() if name not in _BUDGET_KEYS}


def load_ablation(name: str | Path) -> Ablation:
    ablation = run_config_file(name)
    if not isinstance(ablation, Ablation) or not ablation.variants:
        raise UserError(
            f"{name} gives no Ablation with variants. Start from a copy of configs/ablations/noise.py."
        )
    return ablation
