"""Five models that take seconds, and that an encoder should beat."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from jaxtyping import Int

from eeg2img_jax.data.design import people_differ_in_classes
from eeg2img_jax.data.records import Split, Windows
from eeg2img_jax.data.split import make_split
from eeg2img_jax.evaluate.simple_models import Scores, fit
from eeg2img_jax.evaluate.views import cheap_views
from eeg2img_jax.runtime.errors import UserError

# Too little to hold out; a file's own test part, which cannot be verified; classes in runs; people who differ
# in their classes.
NoHonestSplit = Literal["too_little", "given", "runs", "people"]


@dataclass(frozen=True)
class CheapScores:
    """On one split's test part. Each score is by model."""

    split: str
    description: str
    accuracy: dict[str, float]
    balanced_accuracy: dict[str, float]
    auc: dict[str, float | None]


@dataclass(frozen=True)
class CheapModels:
    """Beside a mixed split stands either `honest` or `no_honest_split`."""

    scores: CheapScores
    honest: CheapScores | None = None
    no_honest_split: NoHonestSplit | None = None


def auc(scores: Scores, label: Int[np.ndarray, " tested"]) -> float | None:
    """The mean area under the ROC curve of each tested class against the rest; None with one class."""
    if not np.ptp(label):
        return None
    order, ranks = np.argsort(label, kind="stable"), []
    own, ordered = scores[order, label[order]], np.sort(np.ascontiguousarray(scores.T))
    tested, starts, sizes = np.unique(label[order], return_index=True, return_counts=True)
    for one, values in zip(tested, np.split(own, starts[1:]), strict=True):
        ranks.append(ordered[one].searchsorted(values, "left") + ordered[one].searchsorted(values, "right"))
    mean_rank = np.add.reduceat(np.concatenate(ranks), starts) / (2 * sizes)
    return float(np.mean((mean_rank - sizes / 2) / (len(label) - sizes)))  # Mann and Whitney's U


def honest_split(windows: Windows, seed: int) -> Split | NoHonestSplit:
    """The split of `auto`, or why that is not an honest one."""
    try:
        split = make_split(windows, "auto", seed)
    except UserError:
        return "too_little"
    if split.kind == "given":
        return "given"
    return split if not split.mixed else "people" if people_differ_in_classes(windows) else "runs"


def cheap_models(windows: Windows, split: Split, seed: int) -> CheapModels:
    """They decide with all classes equally likely."""
    views = cheap_views(windows)

    def scored(split: Split) -> CheapScores:
        label, result = windows.label[split.test], CheapScores(split.kind, split.description, {}, {}, {})
        tested = np.unique(label, return_inverse=True)[1]
        for view, features in views.items():
            scores = fit(view, features, windows, split)(windows.label)
            correct = scores.argmax(1) == label
            result.accuracy[view] = float(correct.mean())
            result.balanced_accuracy[view] = float(
                np.mean(np.bincount(tested, correct) / np.bincount(tested))
            )
            result.auc[view] = auc(scores, label)
        return result

    if not split.mixed:
        return CheapModels(scored(split))
    honest = honest_split(windows, seed)
    if isinstance(honest, Split):
        return CheapModels(scored(split), honest=scored(honest))
    return CheapModels(scored(split), no_honest_split=honest)
