"""Records of scores to the nested dicts of scores.json, and back."""

import dataclasses
import typing
from typing import Any, TypeVar

import msgspec

METHOD = {"is_method": True}  # marks a field that tells how a score was made, and is no score
Record = TypeVar("Record")


class Siblings:
    """A score with companions. In JSON its `value` stands under its name, and the rest as `NAME_FIELD`."""


def _record_type(annotation: Any) -> Any:
    return next(
        (kind for kind in (annotation, *typing.get_args(annotation)) if dataclasses.is_dataclass(kind)), None
    )


def _key(name: str, part: str) -> str:
    return name if part == "value" else f"{name}_{part}"


def to_plain(record: Any, methods: bool = True) -> Any:
    """A record that was not made is left out; a number that could not be computed is None."""
    if isinstance(record, dict):
        return {name: to_plain(value, methods) for name, value in record.items()}
    if not dataclasses.is_dataclass(record):
        return list(record) if isinstance(record, tuple) else record
    plain: dict[str, Any] = {}
    for field in dataclasses.fields(record):
        value = getattr(record, field.name)
        if isinstance(value, Siblings):
            plain |= {_key(field.name, part): each for part, each in to_plain(value, methods).items()}
        elif (methods or field.metadata != METHOD) and not (value is None and _record_type(field.type)):
            plain[field.name] = to_plain(value, methods)
    return plain


def _gathered(plain: Any, kind: Any) -> Any:
    """With each score's siblings under its name."""
    if not isinstance(plain, dict):
        return plain
    nested = dict(plain)
    for field in dataclasses.fields(kind):
        if (inner := _record_type(field.type)) and field.name in plain:
            if typing.get_origin(field.type) is dict:
                if isinstance(by_name := plain[field.name], dict):
                    nested[field.name] = {name: _gathered(each, inner) for name, each in by_name.items()}
            elif issubclass(inner, Siblings):
                keys = {part.name: _key(field.name, part.name) for part in dataclasses.fields(inner)}
                nested[field.name] = {part: plain[key] for part, key in keys.items() if key in plain}
            else:
                nested[field.name] = _gathered(plain[field.name], inner)
    return nested


def from_plain(plain: Any, kind: type[Record]) -> Record:
    """Raises `msgspec.ValidationError`, which names the key. Unknown keys are passed over."""
    return msgspec.convert(_gathered(plain, kind), kind)
