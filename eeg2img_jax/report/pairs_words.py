"""The scores of a run of pairs, in words and in tables."""

from collections.abc import Mapping
from typing import Any

from eeg2img_jax.data.readers.flicker_pictures import SOURCE
from eeg2img_jax.evaluate.pair_results import BothRates, Drawings, Finding, PairScores, Rate, Retrieval
from eeg2img_jax.report.formats import Table
from eeg2img_jax.report.words import number, share

SHUFFLED = "SHUFFLED: as a control, trials were paired with random pictures."
FLICKER = (
    "The EEG is real, but nobody saw these pictures as pictures: each is 64 frames of the flicker that the "
    "person watched, laid out as 8×8 squares. Photographs are far harder to decode."
)
_MOST_PEOPLE = 60


def about_pictures(config: Mapping[str, Any]) -> str:
    return FLICKER * (config["data"]["eeg"] == SOURCE)


def _with_interval(rate: Rate) -> str:
    return f"{share(rate.value)} ({100 * rate.interval[0]:.1f}–{100 * rate.interval[1]:.1f})"


def retrieval_sentence(found: Retrieval) -> str:
    pooled = f" and for {share(found.top1_pooled.value)} of pooled repeats" * (
        found.queries_pooled < found.queries
    )
    return (
        f"Among {found.candidates:,} pictures that training never saw, the encoder ranks the picture seen "
        f"first for {share(found.top1.value)} of single trials{pooled}. "
        f"Chance is {share(1 / found.candidates)}"
        f"{'' if found.above_chance else ', and the encoder cannot be told from it'}."
    )


def ridge_sentence(found: Retrieval) -> str:
    ridge = found.ridge
    pooled = f" and {share(ridge.top1_pooled.value)}" * (found.queries_pooled < found.queries)
    return f"Ridge regression to the same features gets {share(ridge.top1.value)}{pooled}."


def mix_sentence(scores: PairScores) -> str:
    weights = ", ".join(f"{name} {weight:.0%}" for name, weight in scores.encoder.mix.items())
    return f"Weights of the targets: {weights}."


def finding_sentence(found: Finding) -> str:
    folds = f"Over {found.folds} folds of pictures" if found.folds > 1 else "On the test pictures"
    low, high = found.two_way_interval
    return (
        f"{folds}, two-way identification is {share(found.two_way)} (95% interval {share(low)} to "
        f"{share(high)}; p = {found.p:.3f}), where chance is 50%."
    )


def drawings_sentence(drawings: Drawings) -> str:
    judge, two_way = "DINOv2" if drawings.two_way else "pixels", drawings.two_way or drawings.two_way_pixels
    scores = {"pixel correlation": drawings.pixel_correlation, "SSIM": drawings.ssim}
    listed = ", ".join(f"{name} {number(s.value)} ({number(s.shuffled)})" for name, s in scores.items())
    return (
        f"Drawings, with those from shuffled EEG in brackets: {listed}, two-way identification by {judge} "
        f"{share(two_way.value)} ({share(two_way.shuffled)})."
    )


def pair_lines(scores: PairScores) -> list[str]:
    lines = [retrieval_sentence(scores.retrieval), ridge_sentence(scores.retrieval), mix_sentence(scores)]
    lines += [finding_sentence(scores.cross_validation)] if scores.cross_validation else []
    return lines + ([drawings_sentence(scores.drawings)] if scores.drawings else [])


def retrieval_table(found: Retrieval) -> Table:
    chances = [share(min(k / found.candidates, 1)) for k in (1, 5)]
    rows = [
        [f"{model}, {kind}", *map(_with_interval, rates), f"{queries:,}"]
        for kind in ("single trials", "pooled repeats")[: 1 + (found.queries_pooled < found.queries)]
        for model, each in (("Encoder", found), ("Ridge", found.ridge))
        for *rates, queries in [_rates(each, pooled=kind == "pooled repeats")]
    ]
    return Table(
        ["", "Top-1", "Top-5", "Two-way", "Queries"],
        [*rows, ["Chance", *chances, share(0.5), ""]],
        note="Each query is ranked alone. Two-way is the share of other candidates that the picture seen "
        "beats. The 95% intervals are for further pictures, seen by the people who were tested.",
    )


def _rates(found: BothRates, pooled: bool) -> tuple:
    if pooled:
        return found.top1_pooled, found.top5_pooled, found.two_way_pooled, found.queries_pooled
    return found.top1, found.top5, found.two_way, found.queries


def people_table(found: Retrieval) -> Table:
    rows = [
        [
            name,
            *map(_with_interval, (own.top1, own.top5, own.top1_pooled, own.top5_pooled)),
            *(share(rate.value) for rate in (ridge.top1, ridge.top1_pooled)),
        ]
        for (name, own), ridge in zip(found.by_person.items(), found.ridge.by_person.values(), strict=True)
    ]
    header = ["Person", "Top-1", "Top-5", "Top-1, pooled", "Top-5, pooled", "Ridge, top-1", "Ridge, pooled"]
    return Table(header, rows[:_MOST_PEOPLE], note="scores.json has the rest." * (len(rows) > _MOST_PEOPLE))


def drawings_table(drawings: Drawings) -> Table:
    scores = (
        ("Pixel correlation", drawings.pixel_correlation, number),
        ("SSIM", drawings.ssim, number),
        ("Two-way identification by pixels", drawings.two_way_pixels, share),
        ("Two-way identification by DINOv2", drawings.two_way, share),
    )
    low, high = drawings.two_way_interval
    judge = " DINOv2 took no part in training." if drawings.two_way else " No pretrained network judged them."
    return Table(
        ["", "From the EEG", "From shuffled EEG"],
        [[title, form(each.value), form(each.shuffled)] for title, each, form in scores if each],
        note=f"Of {drawings.count:,} drawings from pooled repeats. Only the difference between the columns "
        f"comes from the EEG. The last row's 95% interval is {share(low)} to {share(high)}.{judge}",
    )
