"""Draws images from a run's EEG and gathers every score of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from jaxtyping import Float, Int, UInt8
from ml_collections import ConfigDict

from eeg2img_jax import metrics
from eeg2img_jax.data.records import Split, Windows
from eeg2img_jax.evaluate.classes import copying, diversity, hits_from_eeg, independent_hits, variety
from eeg2img_jax.evaluate.judges import Classify, Features, Judge, Judges, Pixels, Reading
from eeg2img_jax.evaluate.quality import distance_scores, inception_score, network_method
from eeg2img_jax.evaluate.results import ImageScores, Measure
from eeg2img_jax.evaluate.sampling import Indices, balanced_order, by_device, chunks, match_reference
from eeg2img_jax.evaluate.tally import FeatureTally, LogitTally

Draw = Callable[..., Pixels]

_EXAMPLES = 8
MOST_CLASSES_CONFUSED = 100  # a confusion matrix grows with their square


@dataclass(frozen=True)
class ImageEvidence:
    """By the strictest judge at hand. The examples are those of the first `windows`."""

    windows: Int[np.ndarray, " scored"]  # test windows in random order, each drawn with repeat=0
    judged: Int[np.ndarray, " scored"]  # the class that the judge sees in each one's image
    examples: UInt8[np.ndarray, "examples size size 3"]
    nearest_images: UInt8[np.ndarray, "examples size size 3"]  # among the training images
    nearest_distance: Float[np.ndarray, " examples"]


@dataclass
class _Hearing:
    """What one judge has made of the images from test EEG."""

    judge: Judge
    tally: FeatureTally = field(default_factory=FeatureTally)
    readings: list[Reading] = field(default_factory=list)

    def add(self, pixels: Pixels) -> Features:
        features, judged = self.judge.look(pixels)
        self.readings.append(self.judge.reading(features, judged))
        self.tally.add(features)
        return features

    @property
    def reading(self) -> Reading:
        return Reading(*map(np.concatenate, zip(*self.readings, strict=True)))

    def scores(self, windows: Windows, scored: Indices, decoded: np.ndarray) -> dict[str, Any]:
        right, real = self.reading.judged == windows.label[scored], self.judge.of_heldout
        distance, copied = copying(self.reading.distance, real.distance)
        return {
            "class_accuracy": hits_from_eeg(right, windows, scored),
            "class_accuracy_when_decoded": hits_from_eeg(right[decoded], windows, scored[decoded]),
            "judge_accuracy": independent_hits(real.judged == self.judge.heldout.label),
            "nearest_distance": distance,
            "copied": copied,
        }

    def distances(
        self, windows: Windows, scored: Indices, seed: int, names: tuple[str, ...]
    ) -> tuple[dict[str, Measure], Features]:
        """Also gives the real features in the samples' shares, with those that stand in for them first."""
        judge = self.judge
        assert judge.network
        sets = match_reference(judge.real_label, windows.label[scored], np.random.default_rng(seed))
        reference, stand_ins, rest = (FeatureTally(judge.real_features[indices]) for indices in sets)
        method = network_method(judge.network, seed)
        scores = distance_scores(
            self.tally, reference, (stand_ins, rest), method, names, windows.trial[scored]
        )
        return scores, judge.real_features[np.concatenate(sets[1:])]


def _draw_in_turn(name: str, draw: Draw, order: Indices, start: int, stop: int) -> Iterator[Pixels]:
    """Images `start` to `stop` of a walk that goes round `order`, with new noise on each round."""
    if start >= stop:
        return
    for part in chunks(name, stop - start):
        repeat, place = np.divmod(np.arange(start, stop)[part], len(order))
        yield np.concatenate([draw(order[place[repeat == r]], repeat=int(r)) for r in np.unique(repeat)])


def _mixture(split: Split, wanted: int, has_noise: bool) -> tuple[int, int]:
    """How many images of the all-EEG condition come from training windows, and how many from test."""
    windows = len(split.train) + len(split.test)
    total = wanted if has_noise else min(wanted, windows)
    from_test = min(round(total * len(split.test) / windows), total - 1)
    return total - from_test, from_test


def evaluate_images(
    *,
    draw: Draw,
    has_noise: bool,
    windows: Windows,
    split: Split,
    predicted: Int[np.ndarray, " windows"],
    judges: Judges,
    paper_classifier: Classify | None,
    settings: ConfigDict,
    seed: int,
) -> tuple[ImageScores, ImageEvidence]:
    """Scores `draw(indices, repeat=0)`, which gives one image for each of those windows.

    `predicted` is the encoder's class of every window. With no `paper_classifier`, the judge stands in.
    """
    wanted, rng = settings.samples or by_device(1_000, 50_000), np.random.default_rng(seed)
    test, train = (part[balanced_order(windows.label[part], rng)] for part in (split.test, split.train))
    # No test window is scored twice, so that variants with and without noise get the same count.
    scored = test[:wanted] = rng.permutation(test[:wanted])
    label, classes, inception, judge = windows.label[scored], windows.classes, judges.inception, judges.plain
    from_train, from_test = _mixture(split, settings.samples_all or wanted, has_noise)
    # The images of the all-EEG condition, in the order in which they are drawn.
    early, trained = min(from_test, len(scored)), np.resize(train, from_train)
    mixture = np.concatenate([scored[:early], trained, np.resize(test, from_test)[early:]])
    test_logits, all_logits = (LogitTally(len(rows), seed, windows.trial[rows]) for rows in (scored, mixture))

    plain, dino, by_paper = _Hearing(judge), judges.dino and _Hearing(judges.dino), []
    for pixels in _draw_in_turn("test EEG", draw, test, 0, len(scored)):
        if dino:
            dino.add(pixels)
        room, features = max(from_test - plain.tally.images, 0), plain.add(pixels)
        by_paper.append(
            paper_classifier(pixels)[1].argmax(1) if paper_classifier else plain.readings[-1].judged
        )
        if inception:
            logits = inception.logits(features)
            test_logits.add(logits)
            all_logits.add(logits[:room])

    judged_train = []
    for pixels in _draw_in_turn("training EEG", draw, train, 0, from_train):
        features, judged = judge.look(pixels)
        judged_train.append(judged)
        if inception:
            all_logits.add(inception.logits(features))

    decoded, judged, real = predicted[scored] == label, plain.reading.judged, judge.of_heldout.judged
    figures = plain.scores(windows, scored, decoded)
    if inception:
        for pixels in _draw_in_turn("more test EEG", draw, test, len(scored), from_test):
            all_logits.add(inception.logits(inception.features(pixels)))
        distances, real_features = plain.distances(
            windows, scored, seed, ("fid", "kid", "precision", "recall")
        )
        for name, drawn in (("inception_score", test_logits), ("inception_score_all", all_logits)):
            real_logits = LogitTally(min(drawn.images, len(real_features)), seed)
            real_logits.add(inception.logits(real_features))
            figures[name] = inception_score(drawn, real_logits, network_method(inception, seed))
        figures |= distances
    if dino:
        own = dino.scores(windows, scored, decoded) | dino.distances(windows, scored, seed, ("kid",))[0]
        right = dino.reading.judged == label
        own["class_accuracy_by_class"] = {
            classes[k]: float(right[label == k].mean()) for k in np.unique(label)
        }
        figures |= {f"dino_{name}": value for name, value in own.items()}

    strictest, heldout = (dino or plain).reading, judge.heldout
    real_by_paper = paper_classifier(heldout.pixels)[1].argmax(1) if paper_classifier else real
    few = len(classes) <= MOST_CLASSES_CONFUSED
    method = (
        network_method(inception, seed) if inception else {"network": "local", "resize": "none", "seed": seed}
    )
    counts = {"samples": len(scored), "training_images": len(judge.training), "heldout_images": len(heldout)}
    scores = ImageScores(
        class_accuracy_train=hits_from_eeg(
            np.concatenate(judged_train) == windows.label[trained], windows, trained
        ),
        balanced_class_accuracy=hits_from_eeg(strictest.judged == label, windows, scored, balanced=True),
        diversity=diversity((label, np.concatenate(by_paper)), (heldout.label, real_by_paper), classes),
        diversity_judge=diversity((label, judged), (heldout.label, real), classes),
        variety=variety((plain.tally.kept(), judged), (judge.heldout_features, real), classes),
        classes=classes,
        confusion=metrics.confusion_matrix(label, judged, len(classes)).tolist() if few else None,
        judge_method=method | counts,
        **figures,
    )
    near = judge.training.pixels[strictest.nearest[:_EXAMPLES]]
    return scores, ImageEvidence(
        scored, strictest.judged, draw(scored[:_EXAMPLES]), near, strictest.distance[:_EXAMPLES]
    )
