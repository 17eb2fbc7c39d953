"""Locked defaults, presets and overrides."""

import difflib
import math
import runpy
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from eeg2img_jax.config import audit, data, eval, parts, reading, run
from eeg2img_jax.config.key import Key
from eeg2img_jax.runtime.errors import UserError

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def config_keys() -> dict[str, Key]:
    """Every key by its full name, with the sections that encoders and decoders bring."""

    def choice(section: str, default: str, meaning: str, table: Mapping[str, parts.Part]) -> list[Any]:
        own = [item for part in table.values() for item in part.sections.items()]
        return [(section, {"model": Key(default, meaning, tuple(table))}), *own]

    sections = [
        ("", run.KEYS),
        ("data", data.KEYS | reading.KEYS),
        *choice("encoder", parts.DEFAULT_ENCODER, "What reads the EEG; see encoder.md.", parts.ENCODERS),
        *choice(
            "decoder", parts.DEFAULT_DECODER, "What gives the pictures; see generator.md.", parts.DECODERS
        ),
        ("classifier", run.CLASSIFIER_KEYS),
        ("eval", eval.KEYS),
        ("report", run.REPORT_KEYS),
        ("audit", audit.KEYS),
    ]
    return {f"{section}.{name}".lstrip("."): key for section, keys in sections for name, key in keys.items()}


def default_config() -> ConfigDict:
    """The `default` recipe. It is locked, so a typo cannot add a key."""
    nested: dict[str, Any] = {}
    for name, key in config_keys().items():
        section, _, leaf = name.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[leaf] = key.default
    return ConfigDict(nested).lock()


def stored_config(nested: Mapping[str, Any]) -> ConfigDict:
    """A config that any release wrote. A key that it lacks gets the value that held before it existed."""
    keys = config_keys()
    before = {name: key.before for name, key in keys.items() if key.before is not None}
    return override(default_config(), before | {k: v for k, v in flatten(nested).items() if k in keys})


def flatten(nested: ConfigDict | Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """{"gan": {"steps": 1}} becomes {"gan.steps": 1}."""
    flat: dict[str, Any] = {}
    for name, value in nested.items():
        is_section = isinstance(value, ConfigDict | Mapping)
        flat |= flatten(value, f"{prefix}{name}.") if is_section else {prefix + name: value}
    return flat


def parse_value(name: str, given: Any, keys: Mapping[str, Key]) -> Any:
    """Converts text or a Python value to the type of the key `name`, and checks its range."""
    if name not in keys:
        near = difflib.get_close_matches(name, keys, n=1)
        way_out = f"Did you mean {near[0]}?" if near else "docs/config.md lists the keys."
        raise UserError(f"There is no config key {name}. {way_out}")
    key, text = keys[name], str(given)
    value: Any = text
    if isinstance(key.default, bool):
        if text.lower() not in _TRUTH:
            raise UserError(f"{name} must be true or false, not {text!r}.")
        return _TRUTH[text.lower()]
    if isinstance(key.default, int | float):
        whole = isinstance(key.default, int)
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not (math.isfinite(number) and key.least <= number <= key.most) or (whole and number % 1):
            span = f"of at least {key.least}" if key.most == math.inf else f"from {key.least} to {key.most}"
            raise UserError(f"{name} must be a {'whole ' * whole}number {span}, not {text!r}.")
        value = int(number) if whole else number
    if key.choices and value not in key.choices:
        raise UserError(f"{name} must be one of {', '.join(map(str, key.choices))}, not {text!r}.")
    return value


def override(config: ConfigDict, changes: Mapping[str, Any]) -> ConfigDict:
    """A checked copy of `config`, with `changes` such as {"gan.steps": 500}."""
    result, keys = default_config(), config_keys()
    values = flatten(config) | dict(changes)
    result.update_from_flattened_dict(
        {name: parse_value(name, value, keys) for name, value in values.items()}
    )
    vars(result)["given_keys"] = given_keys(config) | set(changes)
    return result


def given_keys(config: ConfigDict) -> set[str]:
    """The keys that came as changes, even where that left them at their defaults."""
    return vars(config).get("given_keys", set())


def _presets() -> dict[str, Path]:
    # A wheel holds the presets inside the package; a checkout has them beside it.
    package = Path(__file__).parents[1]
    folder = package / "presets" if (package / "presets").is_dir() else package.parent / "configs"
    paths = sorted(folder.rglob("*.py"))
    return {path.relative_to(folder).with_suffix("").as_posix(): path for path in paths}


def run_config_file(name: str | Path) -> Any:
    """What `get_config()` returns in a preset or in the user's own Python file."""
    presets, short = _presets(), Path(name).as_posix().removeprefix("configs/").removesuffix(".py")
    path = Path(name) if Path(name).is_file() else presets.get(short) or presets.get(f"ablations/{short}")
    if path is None:
        raise UserError(f"--config {name} is neither a file nor a preset. Presets: {', '.join(presets)}.")
    if path.suffix != ".py":
        raise UserError(f"--config {name} must be a Python file that defines get_config(), as presets do.")
    try:
        return runpy.run_path(str(path))["get_config"]()
    except UserError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())
        raise UserError(
            f"{path} gives no config: {type(error).__name__}: {cause} Mend get_config()."
        ) from error


def load_config(name: str | Path = "default", changes: Mapping[str, Any] | None = None) -> ConfigDict:
    """A preset or config file, with `changes` such as {"data.eeg": "recordings"}."""
    config = run_config_file(name)
    if not isinstance(config, ConfigDict):
        raise UserError(f"{name} is not the config of one run. If it is an ablation, use `eeg2img ablate`.")
    return override(config, changes or {})


def repeat_command(command: str, config: ConfigDict) -> str:
    """A shell line that gives `config` without any file."""
    keys = config_keys()
    changed = {name: value for name, value in flatten(config).items() if value != keys[name].default}
    flags = (f"--config.{name}={value}" for name, value in changed.items())
    return shlex.join(["eeg2img", command, "--config", "default", *flags])
