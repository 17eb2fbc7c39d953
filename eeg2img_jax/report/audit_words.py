"""The verdict's reasons in plain words. They name no recording, and people only by number."""

from collections.abc import Sequence

from eeg2img_jax.data.readers.text import listed
from eeg2img_jax.evaluate.audit_results import ALPHA, Audit, Cell, Contrasts, Judgement, Pair, PermutationTest
from eeg2img_jax.report.audit_terms import CHEAP_TITLES, NO_HONEST_SPLIT, interval_scope

HELD_OUT = {
    "person": "new people",
    "recording": "new recordings",
    "trial": "new trials",
    "time": "later windows",
    "window": "random windows",
    "given": "the file's test part",
}
AMONG = {
    "people": "people",
    "recordings": "each person's recordings",
    "runs": "the runs of each recording",
    "trials": "the trials of each recording",
    "windows": "windows",
}
_MOST_GROUPS = 8


def _headline(found: Judgement) -> str:
    if found.verdict == "confounded":
        return "A model can score above chance here without reading the class from the brain."
    if found.verdict == "no-signal":
        return "The cheap models find nothing that tells the classes apart."
    contrasts = found.contrasts
    some = found.set_aside is not None or (contrasts and 0 < contrasts.pairs_apart < contrasts.pairs)
    return f"These recordings carry a signal that tells {'some of ' * bool(some)}the classes apart."


def _pairs(pairs: Sequence[Pair], total: int) -> str:
    more = f"; and {total - len(pairs):,} more" * (total > len(pairs))
    return "; ".join(f"{first} from {second}" for first, second in pairs) + more


def _which_classes(found: Contrasts, set_aside: str | None) -> str:
    if found.pairs_apart == found.pairs:
        start = "Each" if set_aside is None else f"Leaving out the class {set_aside}, each"
        return f"{start} class can be told from every other."
    if not found.pairs_apart:
        return "No single pair of classes has enough trials to say which classes differ."
    if found.groups:
        named = "; ".join(listed(group) for group in found.groups if len(group) > 1)
        alone = [group[0] for group in found.groups if len(group) == 1]
        if sum(len(group) > 1 for group in found.groups) <= _MOST_GROUPS:
            rest = f"{listed(alone)} can be told from every other class. " if alone else ""
            if len(found.groups) == len(alone) + 1:
                return f"{rest}These cannot be told from each other: {named}."
            return f"{rest}These groups can be told apart, but not the classes within one: {named}."
    count, alike = found.pairs_apart, found.pairs - found.pairs_apart
    start = f"{count:,} of the {found.pairs:,} pairs of classes can be told apart"
    if found.in_every_pair_apart is not None:
        return f"{start}, and {found.in_every_pair_apart} is in each. No two other classes can be."
    if count <= alike:
        return f"{start}: {_pairs(found.apart, count)}."
    return f"{start}, but not {_pairs(found.alike, alike)}."


def _which_people(found: Judgement) -> str:
    failed = [str(each.person + 1) for each in found.by_person if each.verdict != "decodable"]
    passed = [str(each.person + 1) for each in found.by_person if each.verdict == "decodable"]
    if not failed or not passed:
        who = "each" if passed else "none"
        return f"Taken alone, {who} of the {len(found.by_person):,} people tested can be decoded."
    side, numbers = ("not ", failed) if len(failed) < len(passed) else ("", passed)
    return (
        f"Taken alone, {len(passed):,} of the {len(found.by_person):,} people tested can be decoded: "
        f"{side}person {listed(numbers)}."
    )


def best_honest_cell(audit: Audit) -> tuple[str, Cell] | None:
    """The cheap model with the highest balanced accuracy on the verdict's split."""
    honest = audit.judgement.honest
    rows = (row for row in audit.rows if honest and (row.split, row.classes) == (honest.split, "true"))
    cells = [(model, row.models[model]) for row in rows for model in CHEAP_TITLES]
    return max(cells, key=lambda item: item[1].balanced_accuracy.value, default=None)


def per_cent(audit: Audit, value: float) -> str:
    """Among hundreds of classes, chance needs another digit."""
    return f"{100 * value:.{1 if len(audit.data.classes) <= 100 else 2}f}"


def _best_figures(audit: Audit, test: PermutationTest) -> list[str]:
    if not (best := best_honest_cell(audit)):
        return []
    share, area, chance = best[1].balanced_accuracy, best[1].auc, 1 / len(audit.data.classes)
    value, low, high, level = (per_cent(audit, each) for each in (share.value, *share.interval, chance))
    said = [
        f"The best of them ({CHEAP_TITLES[best[0]].split(',')[0].lower()}) has a balanced accuracy of "
        f"{value}% over all classes{'' if area is None else f' and an AUC of {area:.2f}'}; chance is "
        f"{level}%. The 95% interval, for {interval_scope(share, test.split)}, is {low}% to {high}%."
    ]
    cells = (row.models.values() for row in audit.rows if (row.split, row.classes) == (test.split, "true"))
    if not test.passed and any(cell.balanced_accuracy.low > chance for cell in next(cells)):
        said.append(
            "One interval or more on that split lies above chance. Among several models that can be luck, "
            "or a signal too weak for the test: more data would tell."
        )
    return said


def _tests(audit: Audit) -> list[str]:
    found, said = audit.judgement, []
    if found.no_honest_split:
        said.append(NO_HONEST_SPLIT[found.no_honest_split])
    if test := found.honest:
        without = f" and without the class {found.set_aside}" * (found.set_aside is not None)
        said.append(
            f"On {HELD_OUT[test.split]}{without}, the cheap models do {'no ' * (not test.passed)}better than "
            f"with the classes shuffled among {AMONG[test.among]} (p = {test.p:.3f}; the test passes at "
            f"{ALPHA})."
        )
        said += _best_figures(audit, test)
        if test.least_p > ALPHA:
            said.append("With so few recordings or trials, not even a strong signal could pass this test.")
    if test := found.shared:
        start = "With recordings shared between training and test, but no samples, the cheap models"
        if test.passed:
            meaning = "So they recognise the recording or the trial, or a pattern that does not outlast them."
            said.append(f"{start} beat chance (p = {test.p:.3f}). {meaning}")
        else:
            overlap = " A higher figure in the table comes from windows that overlap." * audit.windows_overlap
            said.append(f"{start} do not beat chance (p = {test.p:.3f}).{overlap}")
    return said


def _flaws(found: Judgement) -> list[tuple[str, str]]:
    """What is wrong with the design, each with what to change."""
    flaws, design, order = [], found.design, found.design.order
    interleave = "Show every class many times within each recording, in short trials that are shuffled."
    reorder = "Draw a new random order of the classes for each person and each recording."
    if design.one_class_people:
        finding = "Each person has one class, so any difference between the people passes for the class."
        flaws.append((finding, "Record every class from every person."))
    if design.one_class_recordings:
        finding = "Each recording holds one class, so whatever marks a recording marks its class."
        flaws.append((finding, interleave))
    if design.classes_in_runs:
        finding = "The trials of a class come in runs, so slow drift can pass for the class."
        flaws.append((finding, f"{interleave} If the trials were sorted afterwards, restore their order."))
    if found.set_aside is not None:
        finding = (
            f"The class {found.set_aside} is tied to position in the order of the trials "
            f"(p = {order.p:.3f}), so drift can pass for it. The verdict rests on the other classes."
        )
        flaws.append((finding, reorder))
    elif order.tied:
        finding = (
            f"Class is tied to position in the order of the {order.of} (p = {order.p:.3f}): "
            f"{'the order is always the same, and ' * order.same_for_all}{order.first_class} comes first in "
            f"{order.first_share:.0%} of cases. Settling electrodes and tiredness can then pass for the "
            "class, even in new people."
        )
        flaws.append((finding, reorder))
    if not order.known and design.one_class_recordings:
        finding = "The files give no usable start times, so the order of the classes could not be checked."
        flaws.append((finding, "Keep each recording's start time in its file."))
    return flaws


def _identities(audit: Audit) -> list[str]:
    return [
        f"The {level} can be told from "
        + ("" if found.code is None else f"the encoder's code in {found.code:.0%} and from ")
        + f"the channel means in {found.channel_means:.0%} of later windows (chance {found.chance:.1%})."
        for level, found in audit.identifies.items()
    ]


def sentences(audit: Audit) -> list[str]:
    """The first is the headline."""
    found = audit.judgement
    said = [_headline(found)]
    if found.contrasts:
        said.append(_which_classes(found.contrasts, found.set_aside))
    said += _tests(audit)
    if found.verdict == "decodable" and len(found.by_person) > 1:
        said.append(_which_people(found))
    said += [finding for finding, _ in _flaws(found)] + audit.handling.sentences() + _identities(audit)
    own_classes = found.design.one_class_recordings and not found.design.one_class_people
    if own_classes and any(row.split == "recording" for row in audit.rows):
        said.append(
            "New recordings can score below chance: they resemble the same person's other recordings, which "
            "have other classes."
        )
    return said


def advice(found: Judgement) -> list[str]:
    remedies = [remedy for _, remedy in _flaws(found)]
    said = list(remedies)
    if found.no_honest_split == "people":
        said.append("Record every class from every person.")
    if found.honest is None or found.honest.least_p > ALPHA:
        said.append("Record more people, or more sessions with the headset put on anew.")
    if found.verdict == "confounded":
        said.append("Do not report accuracy from a mixed split as decoding.")
    if found.verdict != "decodable" and not remedies:
        said.append(
            "Check the electrodes' contact and the events' timing, record more trials, and try classes that "
            "are known to show in EEG, such as flicker or movement."
        )
    return list(dict.fromkeys(said))
