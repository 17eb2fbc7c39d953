"""Every encoder and decoder, by the name that `encoder.model` and `decoder.model` take."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from eeg2img_jax.config import encoder, gan, pairs
from eeg2img_jax.config.key import Key


@dataclass(frozen=True)
class Part:
    """`record` is an `Encoder` or a `Decoder`, or its place as `module:NAME`, which spares a config JAX."""

    record: Any
    sections: Mapping[str, Mapping[str, Key]] = field(default_factory=dict)

    def load(self) -> Any:
        return pkgutil.resolve_name(self.record) if isinstance(self.record, str) else self.record


_NETWORKS = "eeg2img_jax.encoders.networks"
DEFAULT_ENCODER, DEFAULT_DECODER = "stacked", "gan"

ENCODERS = {
    "stacked": Part("eeg2img_jax.encoders.stacked:STACKED", {"encoder": encoder.KEYS}),
    "sourceformer": Part(f"{_NETWORKS}:SOURCEFORMER", {"encoder": encoder.KEYS}),
    "cformer": Part(f"{_NETWORKS}:CFORMER", {"encoder": encoder.KEYS}),
    "eegnet": Part(f"{_NETWORKS}:EEGNET", {"encoder": encoder.KEYS}),
    "thoughtviz": Part(f"{_NETWORKS}:THOUGHTVIZ", {"encoder": encoder.KEYS}),
    "contrastive": Part(
        "eeg2img_jax.encoders.contrastive:CONTRASTIVE", {"encoder": encoder.KEYS, "pairs": pairs.KEYS}
    ),
}

DECODERS = {
    "gan": Part("eeg2img_jax.decoders.gan:GAN", {"gan": gan.KEYS}),
    "nearest": Part("eeg2img_jax.decoders.nearest:NEAREST"),
}
