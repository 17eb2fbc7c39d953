"""People and classes from the names of files and folders."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from eeg2img_jax.errors import UserError
from eeg2img_jax.readers.text import fold

_PATTERNS = (
    "{person}_{class}",
    "{person}_{class}_*",
    "{person}/{class}/*",
    "{class}/{person}_*",
    "{class}/{person}",
    "{class}/*",
    "{person}/{class}_*",
    "{person}/{class}",
    "{class}_{person}",
    "{class}_*",
    "{class}",
)
# These tell one recording from the next, and are neither a person nor a class.
_COUNTING = re.compile(
    r"(?:run|r|rec|recording|ses|sess|session|trial|block|take|day|part|rep|file|test|data|eeg|raw)[-_ ]?\d*"
    r"|train|epo|\d{4}-?\d\d-?\d\d.*|task-.*"
)


@dataclass(frozen=True)
class Naming:
    """What a pattern finds in each file's name; empty where it finds nothing."""

    pattern: str
    people: list[str]
    classes: list[str]


def apply_pattern(pattern: str, files: Sequence[str]) -> Naming:
    """Matches `pattern` against the end of each path, from the start of a name, without the extension."""
    parts = re.split(r"(\{person\}|\{class\}|\*)", _stem(pattern))
    fields = [part for part in parts[1::2] if part != "*"]
    if not fields or len(set(fields)) < len(fields) or re.search("[{}]", "".join(parts[::2])):
        raise UserError(
            f"data.pattern={pattern} must hold {{person}}, {{class}} or both, once each, with * for the rest, "
            "as in {person}_{class}_*."
        )
    meaning = {"{person}": "(?P<person>[^/]+?)", "{class}": "(?P<label>[^/]+?)", "*": "[^/]*"}
    expression = re.compile("(?:^|/)" + "".join(meaning.get(p) or re.escape(p) for p in parts) + "$", re.I)
    found = [match.groupdict() if (match := expression.search(_stem(file))) else {} for file in files]
    return Naming(pattern, [f.get("person", "") for f in found], [f.get("label", "") for f in found])


def guess_naming(files: Sequence[str], expected: Collection[str]) -> Naming | None:
    """The usual pattern that gives most files a class. `expected` are folded names that classes likely have."""
    ranked = []
    for order, pattern in enumerate(_PATTERNS):
        naming = apply_pattern(pattern, files)
        classes = [fold(name) for name in naming.classes if name]
        kinds = set(classes)
        hits = len(kinds & set(expected))
        if 2 * len(classes) <= len(files) or naming.classes == naming.people:
            continue
        if hits < 2 and (any(map(_COUNTING.fullmatch, kinds)) or (len(kinds) < 2 and order)):
            continue
        # A class that only one file has is likely the class and a count together, as in anna_cat_2.
        counted = all(re.search(r"\D[-_ ]\d+$", name) for name in kinds)
        numbered = all(name.isdigit() for name in kinds)
        repeats = len(kinds) < len(classes)
        ranked.append(
            (
                (
                    hits * (hits > 1),
                    len(kinds) > 1,
                    not counted,
                    repeats,
                    not (numbered and "/" in files[0]),
                    -order,
                ),
                naming,
            )
        )
    if not ranked:
        return None
    best = max(ranked, key=lambda entry: entry[0])[1]
    # In cat/1.edf the number counts recordings. Taking it for a person would claim too much.
    in_class_folder = best.pattern.startswith("{class}")
    people = [
        "" if _COUNTING.fullmatch(fold(name)) or (in_class_folder and name.isdigit()) else name
        for name in best.people
    ]
    return Naming(best.pattern, people, best.classes)


def guess_person(file: str) -> str:
    """For files whose names hold no class: `sub-01`, else the top folder, else the name up to a `_`."""
    if match := re.search(
        r"(?:^|[/_])((?:sub|subj|subject|s|p)[-_]?\d+)(?![\d.]*[a-qs-z])", _stem(file), re.I
    ):
        return match[1]
    first, *rest = re.split("/" if "/" in file else "_", _stem(file))
    return first if rest and not _COUNTING.fullmatch(fold(first)) else ""


def _stem(file: str) -> str:
    """Without the extension, and without the ending that MNE asks of FIF files."""
    return re.sub(r"(?:[-_](?:raw|epo|eeg))?\.fif(?:\.gz)?$|\.[a-z][a-z0-9]{1,5}$", "", file, flags=re.I)
