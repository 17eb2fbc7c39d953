"""Pickles of arrays. Nothing that the file names is called, not even NumPy: stand-ins take the bytes."""

import pickle
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from eeg2img_jax.runtime.errors import UserError

_WAY_OUT = "Save the arrays with numpy.savez."


class _Pickled:
    """What the file would have passed to NumPy."""

    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Text(_Pickled):
    """Bytes, as protocol 2 spells them in Python 3."""


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        builds_array = name in ("_reconstruct", "ndarray", "dtype", "_frombuffer", "scalar")
        if module.partition(".")[0] == "numpy" and builds_array:
            return _Pickled
        if (module, name) == ("_codecs", "encode"):
            return _Text
        raise UserError(f"names {module}.{name}, and a pickle may hold arrays only. {_WAY_OUT}")


def is_pickled(path: Path) -> bool:
    """True of a .npy file that is a bare pickle, or that `np.save` made of a dict."""
    with path.open("rb") as file:
        return _skip_npy_header(file)


def _skip_npy_header(file: BinaryIO) -> bool:
    """Goes to where a pickle starts. False if the file holds a plain array instead."""
    if file.read(6) != np.lib.format.MAGIC_PREFIX:
        file.seek(0)
        return True
    is_first_version = file.read(2)[0] == 1
    read = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
    return read(file)[2].hasobject


def load_array_pickle(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        _skip_npy_header(file)
        content = _ArraysOnly(file, encoding="latin1").load()  # latin1 keeps Python 2's bytes as they are
    if isinstance(content, _Pickled) and content.state and content.state[-4] == ():
        content = content.state[-1][0]  # np.save wraps a dict in an array of one object.
    if not isinstance(content, dict):
        raise UserError(f"is not a dict of arrays. {_WAY_OUT}")
    return {
        _bytes(name).decode() if isinstance(name, bytes | _Text) else name: _value(value)
        for name, value in content.items()
    }


def _bytes(data: Any) -> Any:
    data = data.arguments[0] if isinstance(data, _Text) else data
    return data.encode("latin1") if isinstance(data, str) else data


def _value(item: Any) -> Any:
    if isinstance(item, list | tuple) and not any(isinstance(part, list | tuple) for part in item):
        return [_value(part) for part in item]
    if not isinstance(item, _Pickled):
        return item
    if item.state:
        shape, kind, fortran, data = item.state[-4:]
    elif len(item.arguments) == 2:
        (kind, data), shape, fortran = item.arguments, (), False
    else:
        data, kind, shape, order = item.arguments
        fortran = order == "F"
    dtype = np.dtype(kind.arguments[0]).newbyteorder(kind.state[1])
    if dtype.kind == "O" and all(isinstance(part, str) for part in data):
        return np.array(data, str).reshape(shape)
    if dtype.kind not in "biufSU":
        raise UserError(f"holds an array of {dtype}, and a pickle may hold numbers and text only. {_WAY_OUT}")
    return np.frombuffer(_bytes(data), dtype).reshape(shape, order="F" if fortran else "C")[()]
