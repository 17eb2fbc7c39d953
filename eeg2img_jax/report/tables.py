"""A run's figures as tables of text: a header, then rows."""

from collections.abc import Sequence

import numpy as np

from eeg2img_jax.records import Split, Windows
from eeg2img_jax.report import published
from eeg2img_jax.report.summary import Scores, cheap_models, number, share

Table = tuple[Sequence[str], Sequence[Sequence[str]]]

_QUALITY = {
    "diversity": "Diversity, by the paper's classifier ↓",
    "diversity_judge": "Diversity, by the judge ↓",
    "variety": "Variety within a class",
    "inception_score": "Inception Score, test EEG ↑",
    "inception_score_all": "Inception Score, all EEG ↑",
    "fid": "FID ↓",
    "kid": "KID ↓",
    "precision": "Precision ↑",
    "recall": "Recall ↑",
}


def split_table(windows: Windows, split: Split) -> Table:
    rows = []
    for name, part in (("Training", split.train), ("Validation", split.validation), ("Test", split.test)):
        units = (len(np.unique(unit[part])) for unit in (windows.trial, windows.recording, windows.person))
        rows.append([name, *(f"{count:,}" for count in (len(part), *units))])
    return ["Part", "Windows", "Trials", "Recordings", "People"], rows


def decoding_table(scores: Scores) -> Table:
    cheap = cheap_models(scores)
    rows = [
        ("The encoder", scores["encoder"]["accuracy"], None),
        *((name[:1].upper() + name[1:], here, honest) for name, here, honest in cheap),
        ("Always the commonest class", scores["majority"], None),
        ("Chance", scores["chance"], scores["chance"]),
    ]
    columns = 3 if any(honest is not None for *_, honest in cheap) else 2
    header = ["Model", "Mixed split" if scores["mixed"] else "Test accuracy", "Honest split"]
    return header[:columns], [[name, share(here), share(honest)][:columns] for name, here, honest in rows]


def right_class_table(scores: Scores) -> Table:
    images = scores["images"]
    titles = {
        "class_accuracy": "From test EEG",
        "class_accuracy_when_decoded": "From test EEG that the encoder gets right",
        "class_accuracy_train": "From training EEG",
        "judge_accuracy": "Held-out real images",
    }
    rows = [[title, share(images[key]), f"{images[f'{key}_samples']:,}"] for key, title in titles.items()]
    return ["Images", "Right class", "Count"], [*rows, ["Chance", share(scores["chance"]), "–"]]


def quality_table(images: Scores) -> Table:
    rows = []
    for key, title in _QUALITY.items():
        if images.get(key) is not None:
            spread = "" if images.get(f"{key}_std") is None else f" ± {number(images[f'{key}_std'])}"
            rows.append([title, number(images[key]) + spread, number(images[f"{key}_real"])])
    return ["Score", "Generated", "Real images"], rows


def diversity_table(images: Scores) -> Table:
    """The paper's Table 1. Its figures by class stand beside ours only where a class has the same name."""
    theirs = {name.casefold(): pair for name, pair in published.DIVERSITY.items()}
    rows = [
        (name, value, images["diversity_real_by_class"].get(name), *theirs.get(name.casefold(), (None, None)))
        for name, value in images["diversity_by_class"].items()
    ]
    rows.append(("Mean", images["diversity"], images["diversity_real"], *published.MEAN_DIVERSITY))
    header = ["Class", "This run", "Real images", "The paper", "ThoughtViz"]
    return header, [[name, *map(number, values)] for name, *values in rows]


def inception_table(images: Scores) -> Table:
    """The paper's Table 2."""
    ours = {"This run": (images.get("inception_score_all"), images.get("inception_score"))}
    rows = [
        [name, *("–" if value is None else f"{value:.2f}" for value in pair)]
        for name, pair in (ours | published.INCEPTION_SCORE).items()
    ]
    return ["System", "All EEG", "Test EEG"], rows
