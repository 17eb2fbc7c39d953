"""A run's scores as records. A field that format 1 of scores.json lacks has a default."""

from dataclasses import dataclass, field
from typing import Any

from eeg2img_jax.evaluate.intervals import Share
from eeg2img_jax.evaluate.plain import METHOD, Siblings

Interval = tuple[float, float]


@dataclass(frozen=True)
class Hits(Siblings):
    """A share of images, with its standard error. A share of no images is None."""

    value: float | None
    std: float | None
    samples: int


@dataclass(frozen=True)
class BesideReal(Siblings):
    """`real` is the same score of held-out real images."""

    value: float
    real: float


@dataclass(frozen=True)
class ByClass(BesideReal):
    by_class: dict[str, float]
    real_by_class: dict[str, float]


@dataclass(frozen=True)
class Measure(Siblings):
    """A figure is None where a set has too few images for it."""

    value: float | None
    std: float | None
    real: float | None
    method: dict[str, Any] = field(metadata=METHOD)


@dataclass(frozen=True, kw_only=True)
class Quality:
    """The scores that need a pretrained network, and no classes."""

    dino_kid: Measure | None = None
    inception_score: Measure | None = None
    inception_score_all: Measure | None = None
    fid: Measure | None = None
    kid: Measure | None = None
    precision: Measure | None = None
    recall: Measure | None = None


@dataclass(frozen=True, kw_only=True)
class ImageScores(Quality):
    """Plain names are by Inception's probe, or else by the local judge."""

    class_accuracy: Hits
    class_accuracy_when_decoded: Hits
    class_accuracy_train: Hits
    judge_accuracy: Hits
    diversity: ByClass
    diversity_judge: ByClass
    variety: ByClass
    nearest_distance: BesideReal
    copied: BesideReal
    classes: tuple[str, ...]
    confusion: list[list[int]] | None  # None for very many classes
    judge_method: dict[str, Any] = field(metadata=METHOD)
    balanced_class_accuracy: Hits | None = None  # by the strictest judge at hand
    dino_class_accuracy: Hits | None = None
    dino_class_accuracy_by_class: dict[str, float] = field(default_factory=dict)
    dino_class_accuracy_when_decoded: Hits | None = None
    dino_judge_accuracy: Hits | None = None
    dino_nearest_distance: BesideReal | None = None
    dino_copied: BesideReal | None = None

    @property
    def judged_locally(self) -> bool:
        return self.judge_method["network"] == "local"


@dataclass(frozen=True)
class Decoding:
    """Of some test windows."""

    windows: int
    accuracy: float
    balanced_accuracy: float
    auc: float | None


@dataclass(frozen=True, kw_only=True)
class EncoderScores:
    accuracy: float
    accuracy_interval: Interval
    accuracy_train: float
    above_chance: bool
    parameters: int
    kept_step: int
    balanced_accuracy: float | None = None
    balanced_accuracy_interval: Interval | None = None
    balanced_accuracy_method: Share | None = field(
        default=None, metadata=METHOD
    )  # what its interval is about
    balanced_chance: float | None = None  # one over the number of classes that were tested
    auc: float | None = None
    calibration_error: float | None = None
    by_person: dict[str, Decoding] = field(default_factory=dict)
    by_session: dict[str, Decoding] = field(default_factory=dict)
    pooled: dict[str, float] = field(default_factory=dict)  # balanced accuracy by the trials pooled
    handled: dict[str, int] = field(default_factory=dict)  # faults of the signal, by kind


@dataclass(frozen=True)
class CrossValidation:
    """Of every fold's test windows together."""

    split: str
    mixed: bool
    balanced_accuracy: float
    balanced_accuracy_interval: Interval
    balanced_accuracy_method: Share = field(metadata=METHOD)
    auc: float | None
    by_fold: list[float]
    by_person: dict[str, Decoding]


@dataclass(frozen=True, kw_only=True)
class CheapFigures:
    """Each is by model."""

    accuracy: dict[str, float] = field(default_factory=dict)
    balanced_accuracy: dict[str, float] = field(default_factory=dict)
    auc: dict[str, float | None] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class HonestBaselines(CheapFigures):
    split: str | None  # None if there is no honest split
    description: str = ""
    reason: str = ""  # why there is none


@dataclass(frozen=True, kw_only=True)
class Baselines(CheapFigures):
    honest: HonestBaselines | None = None  # beside a mixed split


@dataclass(frozen=True)
class ClassifierScores:
    accuracy: float
    parameters: int
    kept_step: int


@dataclass(frozen=True)
class GeneratorFacts:
    steps: int
    parameters: int
    kept_step: int
    control: str = ""  # as in `DecoderFit`
    real_pictures: bool = False  # it shows training pictures, and draws none
    pictures_a_class: float | None = None  # the median, in training


@dataclass(frozen=True, kw_only=True)
class Scores:
    """What every run has. Each evaluator fills the field of its name in a subclass, if it applies."""

    seed: int = field(metadata=METHOD)
    split: str
    mixed: bool
    split_description: str
    windows: dict[str, int]  # by part
    chance: float
    handling: tuple[str, ...] = ()  # what was done about copies, overlaps and markers


@dataclass(frozen=True, kw_only=True)
class RunScores(Scores):
    majority: float
    encoder: EncoderScores
    baselines: Baselines
    cross_validation: CrossValidation | None = None
    classifier: ClassifierScores | None = None
    generator: GeneratorFacts | None = None
    images: ImageScores | None = None
