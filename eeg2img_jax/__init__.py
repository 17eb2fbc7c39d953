"""Images from EEG. docs/api.md describes these names. Each is imported when first used."""

import importlib
from typing import TYPE_CHECKING, Any

# `name as name` tells type checkers that a name is public.
if TYPE_CHECKING:
    from eeg2img_jax import losses as losses
    from eeg2img_jax import metrics as metrics
    from eeg2img_jax.bundle import Model as Model
    from eeg2img_jax.bundle import Params as Params
    from eeg2img_jax.bundle import load_model as load_model
    from eeg2img_jax.config import load_config as load_config
    from eeg2img_jax.errors import RunError as RunError
    from eeg2img_jax.errors import UserError as UserError
    from eeg2img_jax.generation import read_windows as read_windows
    from eeg2img_jax.infer import classify as classify
    from eeg2img_jax.infer import encode as encode
    from eeg2img_jax.infer import generate as generate
    from eeg2img_jax.models.classifiers import ImageClassifier as ImageClassifier
    from eeg2img_jax.models.discriminators import DISCRIMINATORS as DISCRIMINATORS
    from eeg2img_jax.models.encoders import build_encoder as build_encoder
    from eeg2img_jax.models.generators import GENERATORS as GENERATORS
    from eeg2img_jax.models.layers import to_pixels as to_pixels
    from eeg2img_jax.pipeline import train as _train
    from eeg2img_jax.train.gan import GanData as GanData
    from eeg2img_jax.train.gan import GanRecipe as GanRecipe
    from eeg2img_jax.train.gan import gan_init as gan_init
    from eeg2img_jax.train.gan import gan_step as gan_step
    from eeg2img_jax.train.supervised import Examples as Examples
    from eeg2img_jax.train.supervised import Network as Network
    from eeg2img_jax.train.supervised import classification_step as classification_step

    train_model = _train

_NAMES_BY_MODULE = {
    "bundle": ("Model", "Params", "load_model"),
    "config": ("load_config",),
    "errors": ("RunError", "UserError"),
    "generation": ("read_windows",),
    "infer": ("classify", "encode", "generate"),
    "models.classifiers": ("ImageClassifier",),
    "models.discriminators": ("DISCRIMINATORS",),
    "models.encoders": ("build_encoder",),
    "models.generators": ("GENERATORS",),
    "models.layers": ("to_pixels",),
    "train.gan": ("GanData", "GanRecipe", "gan_init", "gan_step"),
    "train.supervised": ("Examples", "Network", "classification_step"),
}
_PLACES = {name: f"{module}:{name}" for module, names in _NAMES_BY_MODULE.items() for name in names}
# Not `train`: Python binds that name to the subpackage as soon as anything imports it.
_PLACES |= {"train_model": "pipeline:train", "losses": "losses:", "metrics": "metrics:"}

if not TYPE_CHECKING:  # A checker that saw `__getattr__` would accept any misspelt name.
    __all__ = sorted(_PLACES)

    def __getattr__(name: str) -> Any:
        if name not in _PLACES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        place, attribute = _PLACES[name].split(":")
        if name == "train_model":  # its imports start a thread
            importlib.import_module(f"{__name__}.parallel").keep_freed_memory()
        module = importlib.import_module(f"{__name__}.{place}")
        return getattr(module, attribute) if attribute else module

    def __dir__() -> list[str]:
        return __all__
