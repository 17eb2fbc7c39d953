"""A run's figures as tables of text: a header, then rows."""

from collections.abc import Sequence

import numpy as np

from eeg2img_jax.data.records import Split, Windows
from eeg2img_jax.report import published
from eeg2img_jax.report.summary import Scores, number, share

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
    cheap = scores["baselines"]
    honest = cheap["honest"]["accuracy"] if cheap["honest"] else {}
    rows = [
        ("The encoder", scores["encoder"]["accuracy"], None),
        *((name, cheap["accuracy"][key], honest.get(key)) for key, name in cheap["names"].items()),
        ("Always the commonest class", scores["majority"], None),
        ("Chance", scores["chance"], scores["chance"]),
    ]
    columns = 3 if honest else 2
    header = ["Model", "Mixed split" if scores["mixed"] else "Test accuracy", "Honest split"]
    return header[:columns], [[name, *map(share, figures)][:columns] for name, *figures in rows]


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
    return header, [[name, *(number(value, 4) for value in values)] for name, *values in rows]


def inception_table(images: Scores) -> Table:
    """The paper's Table 2."""
    ours = {"This run": (images.get("inception_score_all"), images.get("inception_score"))}
    systems = ours | published.INCEPTION_SCORE
    rows = [[name, *(number(value, 2) for value in pair)] for name, pair in systems.items()]
    return ["System", "All EEG", "Test EEG"], rows
