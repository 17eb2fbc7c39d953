"""What the markers of a set say about each other: which are no classes, and how long a trial lasts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from statistics import median, median_high

from eeg2img_jax.data.readers.text import distinct, fold
from eeg2img_jax.data.records import Event, Recording

_PULSE_SECONDS = 0.25  # An event shorter than this marks a moment, not a stretch.
_NEARLY_ALL = 0.8  # Responses are missed, and recordings begin and end within a trial.
_LEAST_COMPANIONS = 6  # Fewer markers can alternate with the others by chance.
_LEAST_REPEATS = 5
_ENOUGH_SPACINGS = 10  # for a recording to set its own pace
_QUICK_SECONDS, _BRIEF_SECONDS = 0.95, 0.5
_EVOKED_TIMING = (-0.1, 0.9)  # a baseline, and the late components of an evoked response


def find_non_classes(recordings: Sequence[Recording]) -> tuple[str, ...]:
    """Names of instant markers that merely precede or follow the trials of two or more other classes."""
    marked = [(r, sorted(set(r.events))) for r in recordings if not r.in_trials]
    counts = Counter(fold(event.name) for _, events in marked for event in events)
    lasting = Counter(fold(e.name) for r, events in marked for e in events if not _is_instant(e, r))
    instant = {name for name in counts if 2 * lasting[name] < counts[name]}
    # Markers on one sample come in one order, whatever they are called.
    orders = [
        [fold(e.name) for e in sorted(events, key=lambda e: (e.start, -counts[fold(e.name)]))]
        for _, events in marked
    ]
    found: set[str] = set()
    while more := instant & (_companions(orders) or _bookends(orders, instant)):
        found |= more
        orders = [[name for name in order if name not in more] for order in orders]
    return distinct(event.name for _, events in marked for event in events if fold(event.name) in found)


def _is_instant(event: Event, recording: Recording) -> bool:
    return event.length < _PULSE_SECONDS * recording.rate_hz


def _companions(orders: list[list[str]]) -> set[str]:
    """Names that stand on one side of every trial of several classes, and nowhere else.

    The common stimulus of an oddball also precedes every rare one, but mostly it precedes itself.
    """
    counts, found = Counter(name for order in orders for name in order), set()
    for direction in (1, -1):
        beside = defaultdict(list)
        for (name, other), times in Counter(
            p for order in orders for p in pairwise(order[::direction])
        ).items():
            if name != other and times > 1 and times >= _NEARLY_ALL * counts[other]:
                beside[name].append(times)
        found |= {
            name
            for name, times in beside.items()
            if len(times) > 1 and sum(times) >= max(_NEARLY_ALL * counts[name], _LEAST_COMPANIONS)
        }
    return found


def _bookends(orders: list[list[str]], instant: set[str]) -> set[str]:
    """Names such as `start` and `end`: once a recording, and outside the trials of the classes that recur."""
    outside, inside = set[str](), set[str]()
    for order in orders:
        counts = Counter(order)
        recurring = [place for place, name in enumerate(order) if counts[name] > 1]
        if sum(times >= _LEAST_REPEATS for times in counts.values()) > 1:
            outside.update(order[: recurring[0]], order[recurring[-1] + 1 :])
            order = order[recurring[0] : recurring[-1] + 1]
        inside.update(order)
    return (outside - inside) & instant


def _until_next(recording: Recording) -> dict[int, int]:
    starts = sorted({event.start for event in recording.events})
    return {start: following - start for start, following in pairwise(starts)}


def _spacings(recording: Recording) -> dict[str, list[int]]:
    """Samples from each event to the next, by folded name. The empty name has them all."""
    until_next = _until_next(recording)
    spacings = defaultdict(list, {"": list(until_next.values())} if until_next else {})
    for event in dict.fromkeys(recording.events):
        if event.name and event.start in until_next:
            spacings[fold(event.name)].append(until_next[event.start])
    return spacings


def usual_spacings(recordings: Iterable[Recording]) -> dict[str, float]:
    """Seconds from an event to the next in the whole set, by folded name. The empty name has them all."""
    seconds = defaultdict[str, list[float]](list)
    for recording in recordings:
        for name, spacings in ({} if recording.in_trials else _spacings(recording)).items():
            seconds[name] += [spacing / recording.rate_hz for spacing in spacings]
    return {name: median_high(values) for name, values in seconds.items()}


def with_lengths(recording: Recording, in_set: Mapping[str, float]) -> list[Event]:
    """An event with no duration lasts until the next, but no longer than is usual for its name.

    Without that cap, a pause between blocks and the end of the recording would take the class before them. A
    recording that lost most of its markers cannot tell what is usual, so `in_set` (`usual_spacings`) does.
    """
    until_next, spacings = _until_next(recording), _spacings(recording)
    events, usual = list(dict.fromkeys(recording.events)), {}
    overall = median_high(spacings.get("", [recording.samples]))
    for name in {fold(event.name) for event in events}:
        usual[name] = median_high(spacings.get(name, [overall]))
        elsewhere = round(in_set.get(name, in_set.get("", 0)) * recording.rate_hz)
        if len(spacings.get(name, ())) < _ENOUGH_SPACINGS and 0 < 2 * elsewhere < usual[name]:
            usual[name] = elsewhere
    return [
        event._replace(length=min(until_next.get(event.start, recording.samples), usual[fold(event.name)]))
        if _is_instant(event, recording)
        else event
        for event in events
    ]


def find_timing(recordings: Sequence[Recording], classes: set[str]) -> tuple[float, float] | None:
    """A start and a length for trials, if the response to an event of `classes` outlasts the event."""
    spacings, durations = [], []
    for recording in recordings:
        until_next = {} if recording.in_trials else _until_next(recording)
        for event in recording.events:
            if event.start in until_next and fold(event.name) in classes:
                spacings.append(until_next[event.start] / recording.rate_hz)
                durations.append(
                    spacings[-1] if _is_instant(event, recording) else event.length / recording.rate_hz
                )
    if len(spacings) < _ENOUGH_SPACINGS:
        return None
    return _EVOKED_TIMING if median(spacings) < _QUICK_SECONDS or median(durations) < _BRIEF_SECONDS else None
