"""What encoders and decoders have in common. Opening a saved model needs this, and no training library."""

from dataclasses import dataclass
from typing import Any

import flax.linen as nn
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

Params = dict[str, Any]  # nested, with arrays as leaves
Arrays = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False, kw_only=True)
class Spec:
    """All that an encoder or a decoder may assume about a model, but its arrays."""

    config: dict[str, Any]  # nested, as in config.json
    classes: tuple[str, ...]
    channels: tuple[str, ...]
    rate_hz: float
    window: int  # samples
    people: tuple[str, ...] = ()
    own_encoder: nn.Module | None = None  # the user's module, in place of `encoder.model`

    @property
    def paired(self) -> bool:
        """Whether it finds the picture seen, and names no class."""
        return bool(self.config["data"].get("paired"))


@dataclass(frozen=True)
class Fit:
    """A fitted part. One that is fitted in closed form takes no steps."""

    params: Params
    parameters: int = 0
    steps: int = 0
    kept_step: int = 0


def named_arrays(params: Params) -> Arrays:
    """The usual `save`: each array under its path."""
    return {name: np.array(array, order="C") for name, array in flatten_dict(params, sep="/").items()}


def nested_params(spec: Spec, arrays: Arrays) -> Params:
    """The usual `load`."""
    return unflatten_dict(arrays, sep="/")
