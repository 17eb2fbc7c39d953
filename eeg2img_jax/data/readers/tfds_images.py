"""Image sets of tensorflow-datasets, without TensorFlow.

Preparing a set needs TensorFlow, to encode each array as PNG. So tfds only downloads, checks and unpacks it,
and the examples come straight from the builder's generator, which is also faster and works on any system.
"""

import importlib.resources.abc
import io
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import tensorflow_datasets as tfds
from etils import epath
from PIL import Image
from tensorflow_datasets.core import dataset_builder, visibility
from tensorflow_datasets.core.download import downloader, extractor

from eeg2img_jax.data.readers.images import as_rgb
from eeg2img_jax.data.readers.picture_classes import match_classes
from eeg2img_jax.data.readers.text import listed
from eeg2img_jax.data.records import ImageSet
from eeg2img_jax.runtime import console
from eeg2img_jax.runtime.errors import UserError

# All that the downloader and the builders of MNIST, CIFAR and their kin ask of TensorFlow.
_FILES_ONLY = SimpleNamespace(
    io=SimpleNamespace(gfile=SimpleNamespace(GFile=open, copy=shutil.copyfile)),
    compat=SimpleNamespace(as_text=str),
    errors=SimpleNamespace(UnimplementedError=NotImplementedError),
)


def load_tfds(source: str, classes: Sequence[str], size: int, in_order: bool = False) -> ImageSet:
    """The training split of `tfds:NAME`, or the first split if it has none."""
    try:
        with _builder(source.removeprefix("tfds:")) as builder:
            return _read(source, builder, classes, size, in_order)
    except UserError:
        raise
    except tfds.core.registered.DatasetNotFoundError:
        raise UserError(f"data.images={source} is no set of tensorflow-datasets. Try tfds:mnist.") from None
    except Exception as error:  # Each builder fails in its own way.
        cause = " ".join(str(error).split())[:200]
        raise UserError(
            f"data.images={source} cannot be loaded ({type(error).__name__}: {cause}). It needs the network "
            "once, and some sets need TensorFlow. Otherwise give a folder of images."
        ) from error


@contextmanager
def _builder(name: str) -> Iterator[Any]:
    with ExitStack() as stack:
        # The community registry would be asked over the network even for a local set.
        stack.enter_context(visibility.set_availables_tmp([visibility.DatasetType.TFDS_PUBLIC]))
        # tfds uses this backport without depending on it. Python has had the real one since 3.11.
        stack.enter_context(_standing_in(dataset_builder, "importlib_resources", importlib.resources))
        builder = tfds.builder(name)
        own = {sys.modules.get(kind.__module__) for kind in type(builder).__mro__}
        own = {module for module in own if module and ".core." not in module.__name__}
        for module in (downloader, extractor, *own):
            if module and "tf" in vars(module):
                stack.enter_context(_standing_in(module, "tf", _FILES_ONLY))
        yield builder


@contextmanager
def _standing_in(module: ModuleType, name: str, value: Any) -> Iterator[None]:
    """Replaces a package that `module` imports lazily. tfds has no setting for that."""
    names = vars(module)
    original, names[name] = names.get(name), value
    try:
        yield
    finally:
        names[name] = original


def _read(source: str, builder: Any, classes: Sequence[str], size: int, in_order: bool) -> ImageSet:
    image_key, label_key = builder.info.supervised_keys or ("image", "label")
    features = builder.info.features
    kinds = {image_key: tfds.features.Image, label_key: tfds.features.ClassLabel}
    if not all(key in features and isinstance(features[key], kind) for key, kind in kinds.items()):
        raise UserError(f"data.images={source} is not a set of images with one class each. Try tfds:mnist.")
    examples = _examples(builder)  # CIFAR learns the names of its classes from the download.
    names = features[label_key].names
    label_of, pixels, labels = match_classes(source, names, classes, in_order), [], []
    console.say(f"Reading {source}.")
    for example in examples:
        label = example[label_key]
        name = label if isinstance(label, str) else names[label] if label >= 0 else None
        if name in label_of:
            pixels.append(as_rgb(_as_image(example[image_key]), size))
            labels.append(label_of[name])
    if empty := [classes[label] for label in sorted(set(range(len(classes))) - set(labels))]:
        raise UserError(f"data.images={source} has no images of {listed(empty)}. Select with data.classes.")
    return ImageSet(np.stack(pixels), np.array(labels, np.int32), tuple(classes))


def _examples(builder: Any) -> Iterable[dict[str, Any]]:
    is_ready = builder.is_prepared() and builder.info.file_format == tfds.core.FileFormat.ARRAY_RECORD
    if is_ready or not hasattr(builder, "_generate_examples"):
        splits = builder.as_data_source()
        stored = splits["train" if "train" in splits else next(iter(splits))]
        return (stored[index] for index in range(len(stored)))
    downloads = builder._make_download_manager(None, tfds.download.DownloadConfig(try_download_gcs=False))
    splits = builder._split_generators(downloads)
    if isinstance(splits, list):  # the older form, which MNIST has
        splits = {split.name: builder._generate_examples(**split.gen_kwargs) for split in splits}
    return (example for _, example in splits["train" if "train" in splits else next(iter(splits))])


def _as_image(value: Any) -> Image.Image:
    """A builder may give an image as an array, a PIL image, bytes, a path or an open file."""
    if isinstance(value, np.ndarray):
        return Image.fromarray(value[..., 0] if value.shape[2:] == (1,) else value)
    if isinstance(value, Image.Image):
        return value
    if not isinstance(value, bytes):
        value = value.read() if hasattr(value, "read") else epath.Path(value).read_bytes()
    return Image.open(io.BytesIO(value))
