"""Draws images from a run's EEG and gathers every score of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Float, Int, UInt8
from ml_collections import ConfigDict

from eeg2img_jax import metrics
from eeg2img_jax.data.records import ImageSet, Split, Windows
from eeg2img_jax.evaluate.classes import Readings, class_scores, share_scores
from eeg2img_jax.evaluate.quality import distance_scores, inception_scores, network_method
from eeg2img_jax.evaluate.sampling import Indices, balanced_order, by_device, chunks, match_reference
from eeg2img_jax.evaluate.tally import FeatureTally, LogitTally
from eeg2img_jax.vision.pretrained import Inception
from eeg2img_jax.vision.probe import fit_probe
from eeg2img_jax.vision.weights import find_weights

Pixels = UInt8[np.ndarray, "images size size 3"]
Features = Float[np.ndarray, "images width"]
Classifier = Callable[[Pixels], tuple[Features, Float[np.ndarray, "images classes"]]]
Draw = Callable[..., Pixels]

_EXAMPLES = 8


@dataclass(frozen=True)
class ImageEvidence:
    """`scores` is `images` in scores.json. The examples are those of the first `windows`."""

    scores: dict[str, Any]
    windows: Int[np.ndarray, " scored"]  # test windows in random order, each drawn with repeat=0
    judged: Int[np.ndarray, " scored"]  # the class that the judge sees in each one's image
    examples: UInt8[np.ndarray, "examples size size 3"]
    nearest_images: UInt8[np.ndarray, "examples size size 3"]  # among the training images
    nearest_distance: Float[np.ndarray, " examples"]


def check_available(settings: ConfigDict) -> None:
    """Fetches the weights that scoring will need, so that their absence shows before training."""
    if settings.pretrained:
        find_weights(settings.weights)


class _Judge:
    """Inception with a linear probe, or else the local CNN; and its features of the real images."""

    def __init__(
        self, training: ImageSet, heldout: ImageSet, inception: Inception | None, local: Classifier | None
    ) -> None:
        self._inception, self._local = inception, local
        pixels = np.concatenate([training.pixels, heldout.pixels])
        self.real_label = np.concatenate([training.label, heldout.label])
        if inception:
            parts = chunks("real images", len(pixels))
            self.real_features = np.concatenate([inception.cached_features(pixels[part]) for part in parts])
            self._probe = fit_probe(self.real_features[: len(training)], training.label)
            judged = self._probe.predict(self.real_features)
        else:
            self.real_features, judged = self(pixels)
        self._training_features, self.heldout_features = np.split(self.real_features, [len(training)])
        self.heldout_judged = judged[len(training) :]

    def __call__(self, pixels: Pixels) -> tuple[Features, Int[np.ndarray, " images"]]:
        if self._inception:
            features = self._inception.features(pixels)
            return features, self._probe.predict(features)
        assert self._local, "without pretrained weights, a local judge is needed"
        features, logits = self._local(pixels)
        return features, logits.argmax(axis=1)

    def nearest(self, features: Features) -> tuple[Indices, Float[np.ndarray, " images"]]:
        index, distance = metrics.nearest_neighbour(features, self._training_features)
        return np.asarray(index), np.asarray(distance)


def _limit(training: ImageSet, heldout: ImageSet, most: int, seed: int) -> tuple[ImageSet, ImageSet]:
    """About `most` images in all, with every class of each set."""
    share, rng = most / (len(training) + len(heldout)), np.random.default_rng(seed)
    training, heldout = (
        images.take(balanced_order(images.label, rng)[: max(round(share * len(images)), len(images.classes))])
        for images in (training, heldout)
    )
    return training, heldout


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


def _distances_to_real(
    samples: FeatureTally, label: np.ndarray, judge: _Judge, seed: int
) -> tuple[dict[str, Any], Features]:
    """Also gives the real features in the samples' shares, with those that stand in for them first."""
    sets = match_reference(judge.real_label, label, np.random.default_rng(seed))
    reference, stand_ins, rest = (FeatureTally(judge.real_features[indices]) for indices in sets)
    scores = distance_scores(samples, reference, (stand_ins, rest), seed)
    return scores, judge.real_features[np.concatenate(sets[1:])]


def evaluate_images(
    *,
    draw: Draw,
    has_noise: bool,
    windows: Windows,
    split: Split,
    predicted: Int[np.ndarray, " windows"],
    training_images: ImageSet,
    heldout_images: ImageSet,
    paper_classifier: Classifier,
    local_judge: Classifier | None,
    settings: ConfigDict,
    seed: int,
) -> ImageEvidence:
    """Scores `draw(indices, repeat=0)`, which gives one image for each of those windows.

    `predicted` is the encoder's class of every window. The generator must not have seen `heldout_images`
    or `local_judge`, which is needed only if `settings.pretrained` is false.
    """
    wanted, rng = settings.samples or by_device(1_000, 50_000), np.random.default_rng(seed)
    test, train = (part[balanced_order(windows.label[part], rng)] for part in (split.test, split.train))
    # No test window is scored twice, so that variants with and without noise get the same count.
    scored = test[:wanted] = rng.permutation(test[:wanted])
    label = windows.label[scored]
    from_train, from_test = _mixture(split, settings.samples_all or wanted, has_noise)

    inception = Inception(find_weights(settings.weights)) if settings.pretrained else None
    if inception:
        most = settings.real_images or by_device(5_000, 20_000)
        training_images, heldout_images = _limit(training_images, heldout_images, most, seed)
    judge = _Judge(training_images, heldout_images, inception, local_judge)

    tally = FeatureTally()
    test_logits, all_logits = LogitTally(len(scored), seed), LogitTally(from_train + from_test, seed)
    columns = []
    for pixels in _draw_in_turn("test EEG", draw, test, 0, len(scored)):
        features, judged = judge(pixels)
        columns.append((judged, paper_classifier(pixels)[1].argmax(axis=1), *judge.nearest(features)))
        if inception:
            logits = inception.logits(features)
            test_logits.add(logits)
            all_logits.add(logits[: max(from_test - tally.images, 0)])
        tally.add(features)
    judged, by_paper, nearest, distance = map(np.concatenate, zip(*columns, strict=True))

    judged_train = []
    for pixels in _draw_in_turn("training EEG", draw, train, 0, from_train):
        features, classes = judge(pixels)
        judged_train.append(classes)
        if inception:
            all_logits.add(inception.logits(features))

    real = Readings(
        heldout_images.label,
        judge.heldout_judged,
        paper_classifier(heldout_images.pixels)[1].argmax(axis=1),
        judge.nearest(judge.heldout_features)[1],
        judge.heldout_features,
    )
    scores = class_scores(Readings(label, judged, by_paper, distance, tally.kept()), real, windows.classes)
    scores |= share_scores("class_accuracy_when_decoded", (judged == label)[predicted[scored] == label])
    train_label = np.resize(windows.label[train], from_train)
    scores |= share_scores("class_accuracy_train", np.concatenate(judged_train) == train_label)
    scores["judge_method"] = {
        "judge": "a linear probe on Inception's features" if inception else "a CNN trained on its own",
        **(network_method(seed) if inception else {"network": "local", "resize": "none", "seed": seed}),
        "samples": len(scored),
        "training_images": len(training_images),
        "heldout_images": len(heldout_images),
    }
    if inception:
        for pixels in _draw_in_turn("more test EEG", draw, test, len(scored), from_test):
            all_logits.add(inception.logits(inception.features(pixels)))
        distances, real_features = _distances_to_real(tally, label, judge, seed)
        for name, drawn in (("inception_score", test_logits), ("inception_score_all", all_logits)):
            real_logits = LogitTally(min(drawn.images, len(real_features)), seed)
            real_logits.add(inception.logits(real_features))
            scores |= inception_scores(name, drawn, real_logits, seed)
        scores |= distances
    examples, near = draw(scored[:_EXAMPLES]), training_images.pixels[nearest[:_EXAMPLES]]
    return ImageEvidence(scores, scored, judged, examples, near, distance[:_EXAMPLES])
