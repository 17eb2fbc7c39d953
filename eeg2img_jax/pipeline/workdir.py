"""A run's folder: one run at a time, never mixed with another's results."""

import platform
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

import jax
from filelock import FileLock, Timeout
from ml_collections import ConfigDict

from eeg2img_jax.config import flatten
from eeg2img_jax.runtime import hosts
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.runtime.files import read_json, write_json

FORMAT = 1
_RESULTS = (
    "run.json",
    "scores.json",
    "audit.json",
    "ablation.json",
    "model",
    "config.json",
    "metrics.jsonl",
    "report.html",
    "samples.png",
    "figures",
    "tensorboard",
)
# These change no weights. The data may move, since its content is compared.
_FREE_KEYS = ("eval.", "audit.", "checkpoint_every", "log_every", "data.eeg", "data.images")
_HASHED = {
    "eeg": "the content of data.eeg",
    "images": "the content of data.images",
    "encoder": "your own encoder",
    "extra_loss": "your extra loss",
}
_PACKAGES = ("eeg2img-jax", "jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy", "mne")


def versions() -> dict[str, str]:
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in _PACKAGES}
    installed = {name: package.version for name, package in found.items() if package}
    return {"python": platform.python_version(), **installed}


@contextmanager
def locked(workdir: Path) -> Iterator[None]:
    """Holds the workdir with a lock of the operating system's, which ends with its process."""

    def acquire() -> None:
        workdir.mkdir(parents=True, exist_ok=True)
        try:
            stack.enter_context(FileLock(workdir / ".lock", timeout=0))
        except Timeout:
            raise UserError(
                f"Another run is using {workdir}. Wait for it, or name another --workdir."
            ) from None

    with ExitStack() as stack:
        hosts.on_first_process(acquire)
        yield


def refuse_other_results(workdir: Path) -> None:
    if taken := [name for name in _RESULTS if (workdir / name).exists()]:
        raise UserError(
            f"{workdir} already holds {', '.join(taken)}, which this command did not write. "
            "Name another --workdir."
        )


def _differences(earlier: dict[str, Any], config: ConfigDict, hashes: dict[str, str]) -> list[str]:
    before, found = flatten(earlier["config"]), []
    for name, value in flatten(config).items():
        old = before.get(name, value)
        if old != value and not name.startswith(_FREE_KEYS) and not (name == "gan.steps" and value > old):
            found.append(f"{name} was {old} and is now {value}")
    changed = [name for name, value in hashes.items() if earlier["hashes"][name] != value]
    return found + [f"{_HASHED[name]} has changed" for name in changed]


def claim(workdir: Path, config: ConfigDict, hashes: dict[str, str], has_checkpoints: bool) -> None:
    """Records this run in `run.json`, unless the workdir holds work that it could not go on from."""
    path, starts = workdir / "run.json", []
    workdir.mkdir(parents=True, exist_ok=True)
    if path.exists():
        try:
            earlier = read_json(path)
            newer, starts = earlier["format"] > FORMAT, earlier["starts"]
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{path} is damaged, or is not ours. Name another --workdir.") from error
        if newer:
            raise UserError(f"{path} was written by a newer eeg2img-jax. Upgrade to resume it.")
        differences = _differences(earlier, config, hashes)
        if differences and (has_checkpoints or (workdir / "scores.json").exists()):
            raise UserError(
                f"{workdir} holds another run: {'; '.join(differences)}. "
                "Nothing was changed. Name another --workdir, or undo the change."
            )
    else:
        refuse_other_results(workdir)
    start = {
        "versions": versions(),
        "devices": [device.device_kind for device in jax.devices()],
        "processes": jax.process_count(),
    }
    record = {"format": FORMAT, "config": config.to_dict(), "hashes": hashes}
    write_json(path, record | {"starts": starts if starts[-1:] == [start] else [*starts, start]})
    if not (workdir / "scores.json").exists():  # otherwise it describes those scores, until they are replaced
        write_json(workdir / "config.json", config.to_dict())


def is_finished(workdir: Path, config: ConfigDict, needed: tuple[str, ...]) -> bool:
    """Whether the results in a claimed workdir are already those of `config`."""
    names = ("scores.json", "config.json", "model/model.json", "model/weights.safetensors", *needed)
    whole = all((workdir / name).exists() for name in names) and not (workdir / ".draft").exists()
    return whole and read_json(workdir / "config.json") == config.to_dict()


def publish(workdir: Path, write: Callable[[Path], None]) -> None:
    """`write` fills a draft folder. Its files take their places only when all are written."""
    draft = workdir / ".draft"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        write(draft)
    except BaseException:
        shutil.rmtree(draft)
        raise
    for path in sorted(draft.rglob("*")):
        target = workdir / path.relative_to(draft)
        if path.is_dir():
            target.mkdir(exist_ok=True)
        else:
            path.replace(target)
    shutil.rmtree(draft)
