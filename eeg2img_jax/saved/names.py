"""Names and paths stay in the workdir's `names.json`. What is made to be sent on holds stand-ins."""

from dataclasses import dataclass, field
from pathlib import Path

import msgspec

FILE = "names.json"


@dataclass(frozen=True)
class NameKey:
    """Each table goes from a stand-in to what it stands for; `config` from a key to its true value."""

    format: int = 1
    checksum: str = ""  # of the model that it belongs to
    people: dict[str, str] = field(default_factory=dict)
    recordings: dict[str, str] = field(default_factory=dict)
    sessions: dict[str, str] = field(default_factory=dict)
    config: dict[str, str] = field(default_factory=dict)


def read_key(model_folder: Path, checksum: str) -> NameKey:
    """The key beside a model that still lies in its workdir; otherwise an empty one."""
    try:
        key = msgspec.json.decode((model_folder.resolve().parent / FILE).read_bytes(), type=NameKey)
    except (OSError, msgspec.DecodeError):
        return NameKey()
    return key if key.checksum == checksum else NameKey()
