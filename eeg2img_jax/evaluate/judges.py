"""Networks that say which class an image shows, and which training image is nearest."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int, UInt8
from ml_collections import ConfigDict

from eeg2img_jax import metrics
from eeg2img_jax.data.records import ImageSet
from eeg2img_jax.evaluate.sampling import balanced_order, by_device, chunks
from eeg2img_jax.models.classifiers import LocalJudge
from eeg2img_jax.training.classifier import Classify, fit_classifier, frozen
from eeg2img_jax.training.trainer import Trainer
from eeg2img_jax.vision.pretrained import Dino, Extractor, Inception
from eeg2img_jax.vision.weights import find_weights, has_weights

Pixels = UInt8[np.ndarray, "images size size 3"]
Features = Float[np.ndarray, "images width"]


class Reading(NamedTuple):
    """What a judge makes of some images."""

    judged: Int[np.ndarray, " images"]
    nearest: Int[np.ndarray, " images"]  # among the training images
    distance: Float[np.ndarray, " images"]


class Judge:
    """A pretrained `network` with a linear probe, or else a `local` CNN; and its view of the real images."""

    def __init__(
        self,
        training: ImageSet,
        heldout: ImageSet,
        network: Extractor | None = None,
        local: Classify | None = None,
    ) -> None:
        self.training, self.heldout, self.network, self._local = training, heldout, network, local
        pixels = np.concatenate([training.pixels, heldout.pixels])
        self.real_label = np.concatenate([training.label, heldout.label])
        if network:
            from eeg2img_jax.vision.probe import fit_probe  # scikit-learn is slow to import

            parts = chunks(f"real images, {network.release.title}", len(pixels))
            self.real_features = np.concatenate([network.cached_features(pixels[part]) for part in parts])
            self._probe = fit_probe(self.real_features[: len(training)], training.label)
            judged = self._probe.predict(self.real_features)
        else:
            self.real_features, judged = self.look(pixels)
        self._training_features, self.heldout_features = np.split(self.real_features, [len(training)])
        self.of_heldout = self.reading(self.heldout_features, judged[len(training) :])

    def look(self, pixels: Pixels) -> tuple[Features, Int[np.ndarray, " images"]]:
        if self.network:
            features = self.network.features(pixels)
            return features, self._probe.predict(features)
        assert self._local, "without pretrained weights, a local judge is needed"
        features, logits = self._local(pixels)
        return features, logits.argmax(axis=1)

    def reading(self, features: Features, judged: Int[np.ndarray, " images"]) -> Reading:
        return Reading(judged, *map(np.asarray, metrics.nearest_neighbour(features, self._training_features)))


class Judges(NamedTuple):
    plain: Judge  # Inception's, or the local one
    inception: Inception | None = None
    dino: Judge | None = None


def check_available(settings: ConfigDict) -> None:
    """Fetches the weights that scoring will need, so that their absence shows before training."""
    for network in (Inception, Dino) if settings.pretrained else ():
        if network is Inception or has_weights(settings.weights, network.release):
            find_weights(settings.weights, network=network.release)


def limit_real(training: ImageSet, heldout: ImageSet, most: int, seed: int) -> tuple[ImageSet, ImageSet]:
    """About `most` images in all, with every class of each set."""
    share, rng = most / (len(training) + len(heldout)), np.random.default_rng(seed)
    training, heldout = (
        images.take(balanced_order(images.label, rng)[: max(round(share * len(images)), len(images.classes))])
        for images in (training, heldout)
    )
    return training, heldout


def judges_for(trainer: Trainer, training: ImageSet, heldout: ImageSet) -> Judges:
    settings = trainer.config.eval
    if not settings.pretrained:
        module = LocalJudge(len(training.classes))
        local = frozen(module, fit_classifier(trainer, "judge", module, training).params)
        return Judges(Judge(training, heldout, local=local))
    real = limit_real(
        training, heldout, settings.real_images or by_device(5_000, 20_000), trainer.config.seed
    )
    inception, dino = Inception(find_weights(settings.weights)), None
    if has_weights(settings.weights, Dino.release):
        dino = Judge(*real, Dino(find_weights(settings.weights, network=Dino.release)))
    return Judges(Judge(*real, inception), inception, dino)
