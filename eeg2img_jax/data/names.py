"""People and classes from the names of files and folders."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from eeg2img_jax.data.readers.text import fold
from eeg2img_jax.runtime.errors import UserError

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
    r"(?:run|rec|recording|ses|sess|session|trial|block|take|day|part|rep|file|test|train|data|eeg|raw|epo)"
    r"[-_ \[]?\d*\]?|r\d+|\d{4}-?\d\d-?\d\d.*|task-.*"
)
# A date or a time of day, as recorders put into a file's name.
_STAMP = re.compile(
    r"(?<!\d)(?:(?:19|20)\d\d([-._]?)[01]\d\1[0-3]\d|[0-3]?\d([-.])[0-3]?\d\2(?:20)?\d\d"
    r"|[0-2]?\d[-.:_h][0-5]\d[-.:_m][0-5]\d|[0-2]\d[h:][0-5]\d|[0-2]\d[0-5]\d[0-5]\d|\d{10,17})(?!\d)"
)
_REPEAT = re.compile(r"(?:[-_ ]\d{1,2}| ?\(\d+\)|(?: -)? copy(?: \(?\d+\)?)?)$", re.IGNORECASE)
_NUMBERED_PERSON = re.compile(r"(?:^|[/_])((?:sub|subj|subject|s|p)[-_]?\d+)(?=$|[/_r -])", re.IGNORECASE)


@dataclass(frozen=True)
class Naming:
    """What a pattern finds in each file's name; empty where it finds nothing."""

    pattern: str
    people: list[str]
    classes: list[str]


def apply_pattern(pattern: str, files: Sequence[str], expected: Collection[str] = ()) -> Naming:
    """Matches `pattern` against the end of each path, less its extension.

    `expected` are likely classes, folded. They settle whether anna_ice_cream is about ice_cream or cream.
    """
    parts = re.split(r"(\{person\}|\{class\}|\*)", _stem(pattern))
    fields = [part for part in parts[1::2] if part != "*"]
    if not fields or len(set(fields)) < len(fields) or re.search("[{}]", "".join(parts[::2])):
        raise UserError(
            f"data.pattern={pattern} must hold {{person}}, {{class}} or both, once each, with * for the "
            "rest, as in {person}_{class}_*."
        )

    def search(classes: str) -> list[re.Match[str] | None]:
        meaning = {"{person}": "(?P<person>[^/]+?)", "{class}": f"(?P<label>{classes})", "*": "[^/]*"}
        body = "".join(meaning.get(part) or re.escape(part) for part in parts)
        expression = re.compile(f"(?:^|/){body}$", re.IGNORECASE)
        return [expression.search(_stem(file)) for file in files]

    # A number at the end of a longer name is likelier to count recordings than to be the class.
    words = "|".join(re.escape(name) for name in expected if not name.isdigit()) or "(?!)"
    matches = [likely or other for likely, other in zip(search(words), search("[^/]+?"), strict=True)]
    found = [match.groupdict() if match else {} for match in matches]
    classes = [f.get("label", "") for f in found]
    # Beside cat, cat-2 and "cat (1)" are further recordings of it.
    known, bare = set(map(fold, classes)), [_REPEAT.sub("", name) for name in classes]
    classes = [
        short if short and fold(short) in known and fold(name) not in expected else name
        for name, short in zip(classes, bare, strict=True)
    ]
    return Naming(pattern, [f.get("person", "") for f in found], classes)


def guess_naming(files: Sequence[str], expected: Collection[str]) -> Naming | None:
    """The likeliest of the usual patterns, if one gives most files a class."""
    is_bids = all(re.search(r"(?:^|/)sub-[^/]*_task-[^/]*_eeg\.\w+$", file) for file in files)
    patterns = ["sub-{person}_*task-{class}_*"] if is_bids else _PATTERNS
    namings = [apply_pattern(pattern, files, expected) for pattern in patterns]
    best = max(namings, key=lambda naming: _merit(naming, files, expected))
    if not _merit(best, files, expected):
        return None
    # In cat/1.edf the number counts recordings. Taking it for a person would claim too much.
    class_first = best.pattern.startswith("{class}")
    people = ["" if _is_counting(name) or (class_first and name.isdigit()) else name for name in best.people]
    return Naming(best.pattern, people, best.classes)


def _merit(naming: Naming, files: Sequence[str], expected: Collection[str]) -> tuple[int, ...]:
    """A sort key; empty if the pattern gives no classes."""
    pairs = [(fold(p), fold(c)) for p, c in zip(naming.people, naming.classes, strict=True) if c]
    people, classes = {person for person, _ in pairs}, {name for _, name in pairs}
    hits = len(classes.intersection(expected))
    if 2 * len(pairs) <= len(files) or naming.classes == naming.people:
        return ()
    if len(classes) < 2 and naming.pattern != _PATTERNS[0]:
        return ()
    if hits < 2 and 2 * sum(map(_is_counting, classes)) >= len(classes):
        return ()
    holds_a_count = all(re.search(r"\D[-_ ]\d+$", name) for name in classes)  # as in anna_cat_2
    crossed = len(pairs) > len(classes) and len(set(pairs)) > len(people)
    counts_in_folders = "/" in files[0] and all(name.isdigit() for name in classes)
    return (hits if hits > 1 else 0, len(classes) > 1, not holds_a_count, crossed, not counts_in_folders)


def guess_person(file: str) -> str:
    """For files whose names hold no class: `sub-01`, else the top folder, else the name up to a `_`."""
    if match := _NUMBERED_PERSON.search(_stem(file)):
        return match[1]
    first, *rest = re.split("/" if "/" in file else "_", _stem(file))
    return first if rest and not _is_counting(first) else ""


def _is_counting(name: str) -> bool:
    is_stamped = _STAMP.search(fold(name)) and not _NUMBERED_PERSON.fullmatch(name)
    return bool(is_stamped or _COUNTING.fullmatch(fold(name)))


def _stem(file: str) -> str:
    """Without the extension, and without the ending that MNE asks of FIF files."""
    return re.sub(r"(?:[-_](?:raw|epo|eeg))?\.fif(?:\.gz)?$|\.[a-z][a-z0-9]{1,5}$", "", file, flags=re.I)
