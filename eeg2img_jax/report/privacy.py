"""Stand-ins for the names and paths in what is made to be sent on: `report.html` and `model/`."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any, TypeVar

from ml_collections import ConfigDict

from eeg2img_jax.config import flatten, override
from eeg2img_jax.data.records import Windows
from eeg2img_jax.data.sessions import session_of
from eeg2img_jax.evaluate.pair_results import PairScores
from eeg2img_jax.evaluate.results import RunScores
from eeg2img_jax.saved.names import NameKey

AnyScores = TypeVar("AnyScores", RunScores, PairScores)

_HIDDEN = "PRIVATE"
_PRIVATE_KEYS = ("data.eeg", "data.images", "data.label_table", "data.test", "eval.weights")
_BUILT_IN = ("demo", "demo_pairs")


def public_value(name: str, value: Any) -> Any:
    """Even a relative path or a glob can name a person."""
    if not isinstance(value, str) or not value or value in _BUILT_IN or value.startswith("tfds:"):
        return value
    return _HIDDEN if name in _PRIVATE_KEYS or PurePath(value).is_absolute() else value


def public_config(config: ConfigDict) -> ConfigDict:
    if config.report.names:
        return config
    return override(config, {name: public_value(name, value) for name, value in flatten(config).items()})


def public_command(line: str) -> str:
    """A command as it was typed, less its paths."""
    words, before = [], ""
    for word in shlex.split(line):
        flag, equals, value = word.partition("=") if word.startswith("--") else (before, "", word)
        if flag == "--vary":
            key, _, values = value.partition("=")
            value = f"{key}={public_value(key, values)}"
        elif flag in ("--config", "--recipe"):
            value = PurePath(value).name if PurePath(value).suffix or PurePath(value).is_absolute() else value
        elif value:
            value = _HIDDEN if flag == "--workdir" else public_value(flag.removeprefix("--config."), value)
        words.append(f"{flag}{equals}{value}" if word.startswith("--") else value)
        before = word
    return shlex.join(words)


@dataclass(frozen=True)
class Aliases:
    """Each table goes from a name to its stand-in."""

    people: dict[str, str]
    recordings: dict[str, str]
    sessions: dict[str, str]
    config: dict[str, str]  # the true values of the keys that `public_config` hides

    def person(self, name: str) -> str:
        return self.people[name]

    def recording(self, name: str) -> str:
        return self.recordings[name]

    def key(self, checksum: str = "") -> dict[str, Any]:
        """The contents of names.json."""
        tables = (
            {alias: name for name, alias in each.items()}
            for each in (self.people, self.recordings, self.sessions)
        )
        return vars(NameKey(1, checksum, *tables, self.config))  # type: ignore[call-arg]

    def windows(self, windows: Windows) -> Windows:
        people, recordings = map(self.person, windows.people), map(self.recording, windows.recordings)
        return replace(windows, people=tuple(people), recordings=tuple(recordings))

    def scores(self, scores: AnyScores) -> AnyScores:
        def renamed(by_name: Mapping[str, Any], table: dict[str, str]) -> dict[str, Any]:
            return {table[name]: value for name, value in by_name.items()}

        if isinstance(scores, PairScores):
            found = scores.retrieval
            ridge = replace(found.ridge, by_person=renamed(found.ridge.by_person, self.people))
            return replace(
                scores, retrieval=replace(found, by_person=renamed(found.by_person, self.people), ridge=ridge)
            )
        encoder, folds = scores.encoder, scores.cross_validation
        people, sessions = renamed(encoder.by_person, self.people), renamed(encoder.by_session, self.sessions)
        return replace(
            scores,
            encoder=replace(encoder, by_person=people, by_session=sessions),
            cross_validation=folds and replace(folds, by_person=renamed(folds.by_person, self.people)),
        )


def aliases(windows: Windows, config: ConfigDict) -> Aliases:
    """With `report.names`, each name stands for itself."""

    def numbered(what: str, names: Iterable[str]) -> dict[str, str]:
        pairs = enumerate(dict.fromkeys(names), 1)
        return {name: name if config.report.names else f"{what} {number}" for number, name in pairs}

    shown = flatten(public_config(config))
    return Aliases(
        numbered("person", windows.people),
        numbered("recording", windows.recordings),
        numbered("session", map(session_of, windows.recordings)),
        {name: value for name, value in flatten(config).items() if value != shown[name]},
    )
