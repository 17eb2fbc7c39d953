"""A run's folder: one run at a time, never mixed with another's results."""

import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import jax
import msgspec
from ml_collections import ConfigDict

from eeg2img_jax.config import config_keys, flatten, override, stored_config
from eeg2img_jax.config.released import as_started
from eeg2img_jax.decoders import decoder_of
from eeg2img_jax.runtime import console, hosts
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.runtime.files import read_json, write_json
from eeg2img_jax.runtime.outputs import OutputFolder
from eeg2img_jax.training import checkpoint

FORMAT = 2
_FIGURES = ("confusion_*", "training_*", "codes_by_*", "responses", "repeats")
_RESULTS = (
    *("scores.json", "predictions.csv", "names.json", "report.html", "samples.png", "samples.npz"),
    *("model/model.json", "model/weights.safetensors", "embeddings.npz"),
    *(f"figures/{name}.{kind}" for name in _FIGURES for kind in ("png", "pdf")),
)
_WORKING = ("run.json", "metrics.jsonl", "checkpoints", "tensorboard")
# These change no weights. The data may move, since its content is compared.
_FREE_KEYS = (
    *("eval.", "audit.", "report.", "checkpoint_every", "log_every", "feed_from_host"),
    *("data.eeg", "data.images", "data.label_table"),
)
_HASHED = {
    "eeg": "the content of data.eeg",
    "images": "the content of data.images",
    "split": "the split",
    "encoder": "your own encoder",
    "extra_loss": "your extra loss",
}
_PACKAGES = ("eeg2img-jax", "jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy", "mne")


@dataclass
class _Run:
    """run.json."""

    format: int
    config: dict[str, Any]
    hashes: dict[str, str]
    starts: list[dict[str, Any]]

    @property
    def began_in_first_release(self) -> bool:
        return "format" not in self.starts[0]


def versions() -> dict[str, str]:
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in _PACKAGES}
    installed = {name: package.version for name, package in found.items() if package}
    return {"python": platform.python_version(), **installed}


@contextmanager
def locked(folder: OutputFolder) -> Iterator[None]:
    """Only the first process touches the folder."""
    with ExitStack() as stack:
        hosts.on_first_process(lambda: stack.enter_context(folder.locked()))
        yield


def earlier_run(workdir: Path) -> _Run | None:
    """None if there is no run.json, or if it is somebody else's."""
    try:
        run = msgspec.json.decode((workdir / "run.json").read_bytes(), type=_Run)
    except (OSError, msgspec.DecodeError):
        return None
    if run.format > FORMAT:
        raise UserError(f"{workdir / 'run.json'} was written by a newer eeg2img-jax. Upgrade to resume it.")
    return run if run.starts else None


def settled(config: ConfigDict, workdir: Path) -> ConfigDict:
    """The config that will really run in `workdir`. A used one keeps the recipe that it began with."""

    def settle() -> ConfigDict:
        run, decoder = earlier_run(workdir), decoder_of(config)
        if run and run.began_in_first_release:
            started = as_started(config, stored_config(run.config), _FREE_KEYS)
            if started != config:
                console.say(f"{workdir} goes on under the settings that it started with in release 0.1.0.")
            return started
        if run and decoder:
            # The recipe can turn on `eval` keys, which the user may change in order to score again.
            for pretrained in (True, False):
                with console.muted():
                    recipe = decoder.settle(
                        override(config, {"eval.pretrained": pretrained, "eval.weights": ""})
                    )
                if not _differences(run, recipe, {}):
                    return override(recipe, flatten(config.eval, "eval."))
        return decoder.settle(config) if decoder else config

    return stored_config(hosts.json_from_first_process(hosts.on_first_process(lambda: settle().to_dict())))


def _differences(earlier: _Run, config: ConfigDict, hashes: dict[str, str]) -> list[str]:
    before, keys, found = flatten(stored_config(earlier.config)), config_keys(), []
    for name, value in flatten(config).items():
        old = before[name]
        if old != value and not name.startswith(_FREE_KEYS) and not (keys[name].may_grow and value > old):
            found.append(f"{name} was {old} and is now {value}")
    changed = [name for name, value in hashes.items() if earlier.hashes.get(name, value) != value]
    if found or len(changed) > 1:  # the split follows from the rest
        changed = [name for name in changed if name != "split"]
    return found + [f"{_HASHED[name]} has changed" for name in changed]


def claim(folder: OutputFolder, config: ConfigDict, hashes: dict[str, str]) -> None:
    """Records this run in `run.json`, unless the folder holds what it could not go on from."""
    workdir, earlier = folder.path, earlier_run(folder.path)
    has_work = (workdir / "scores.json").exists() or any(
        map(checkpoint.saved_steps, workdir.glob("checkpoints/*"))
    )
    differences = _differences(earlier, config, hashes) if earlier and has_work else []
    if differences and not folder.overwrite:
        raise folder.refusal(f"holds another run: {'; '.join(differences)}. Nothing was changed")
    folder.claim((*_RESULTS, "config.json"), _WORKING, earlier=earlier is not None)
    if earlier is None and (workdir / "run.json").exists() and not folder.overwrite:
        raise folder.refusal("holds a run.json that is damaged")
    if differences or (earlier is None and has_work):
        folder.clear()
        earlier = None
    start = {
        "format": FORMAT,
        "versions": versions(),
        "devices": [device.device_kind for device in jax.devices()],
        "processes": jax.process_count(),
    }
    starts = earlier.starts if earlier else []
    starts = starts if starts[-1:] == [start] else [*starts, start]
    write_json(workdir / "run.json", asdict(_Run(FORMAT, config.to_dict(), hashes, starts)))
    if not (workdir / "scores.json").exists():  # otherwise it describes those scores, until they are replaced
        folder.publish(lambda draft: write_json(draft / "config.json", config.to_dict()))


def is_finished(folder: OutputFolder, config: ConfigDict, needed: list[str]) -> bool:
    """Whether the results in a claimed workdir are already those of `config`."""
    names = ("scores.json", "config.json", "model/model.json", "model/weights.safetensors", *needed)
    whole = all((folder.path / name).exists() for name in names) and folder.is_whole
    return whole and not folder.overwrite and stored_config(read_json(folder.path / "config.json")) == config
