"""Settings that a workdir keeps when a later release changes its preset."""

from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from eeg2img_jax.config import default_config, flatten, load_config, override, stored_config
from eeg2img_jax.runtime.files import read_json


def as_started(asked: ConfigDict, started: ConfigDict, free: tuple[str, ...]) -> ConfigDict:
    """`asked`, with the values of `started` wherever only a preset of release 0.1.0 has moved since.

    What the user changed stays changed. `free` are the prefixes of keys that shape no weights.
    """
    released = read_json(Path(__file__).with_name("presets-0.1.0.json"))
    now, then = flatten(asked), flatten(started)

    def under(preset: str) -> dict[str, Any]:
        old = flatten(stored_config(released["default"] | released[preset]))
        new = flatten(load_config(preset) if preset != "default" else default_config())
        return {name: then[name] for name in now if old[name] != new[name] == now[name]}

    def misfit(kept: dict[str, Any]) -> int:
        return sum(value != then[name] for name, value in (now | kept).items() if not name.startswith(free))

    best = min(map(under, released), key=misfit)
    return override(asked, best)
