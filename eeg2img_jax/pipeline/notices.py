"""What a run tells its user before it trains."""

from pathlib import Path

import jax
from ml_collections import ConfigDict

from eeg2img_jax.config import flatten
from eeg2img_jax.data.records import Split
from eeg2img_jax.models import sharding
from eeg2img_jax.runtime import console, devices

_NVIDIA_DEVICE = Path("/dev/nvidiactl")


def announce_devices(config: ConfigDict) -> None:
    count = jax.device_count()
    console.say(f"Running on {count} × {jax.devices()[0].device_kind}.")
    if sharding.on_cpu() and _NVIDIA_DEVICE.exists():
        console.say(
            "This machine has an NVIDIA GPU, but JAX runs on the CPU. "
            'To use the GPU, pip install "jax[cuda12]" and leave JAX_PLATFORMS unset.'
        )
    for name, asked in flatten(config).items():
        if name.endswith(".batch_size") and (used := devices.whole_batch(asked)) != asked:
            console.say(f"{name} {asked} is rounded up to {used}, to divide among {count} devices.")


def announce_split(split: Split) -> None:
    console.say(f"Split by {split.kind}{' (MIXED)' if split.mixed else ''}: {split.description}")
