"""The words for cheap models and intervals, which the audit and a run's report share."""

from typing import TYPE_CHECKING

from eeg2img_jax.evaluate.intervals import Share

if TYPE_CHECKING:  # scikit-learn, which `generate` does not wait for
    from eeg2img_jax.evaluate.cheap import NoHonestSplit

CHEAP_TITLES = {
    "channel_means": "Channel means, nearest neighbour",
    "band_power": "Band power, linear",
    "narrow_band": "Narrow bands, linear",
    "covariance": "Covariance, linear",
    "time_locked": "Time-locked, linear",
}
NO_HONEST_SPLIT: dict["NoHonestSplit", str] = {
    "too_little": "There is no honest split: that takes three people who share their classes, or several "
    "recordings of a class.",
    "given": "There is no honest split: the file does not say where its windows came from.",
    "runs": "There is no honest split: the classes come in runs, within too few recordings.",
    "people": "There is no honest split: people have different classes, and none can be held out whole.",
}


def interval_scope(share: Share, split: str) -> str:
    """Completes "a 95% interval for ..."."""
    if share.about == "people":
        # Unless people were held out, the figure says nothing of a stranger.
        condition = " if they too are trained on" * (split != "person")
        return f"other people like the {share.people:,} tested{condition}"
    people = "the one person" if share.people == 1 else f"the {share.people:,} people"
    if share.about == "recordings":
        return f"further recordings of {people} tested"
    recordings = "the one recording" if share.recordings == 1 else f"these {share.recordings:,} recordings"
    return f"{people} tested, in {recordings}"
