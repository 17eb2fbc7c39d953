"""What an audit finds. The fields are named as in audit.json."""

from dataclasses import dataclass
from typing import Literal

from eeg2img_jax.data.records import Handling
from eeg2img_jax.evaluate.cheap import NoHonestSplit
from eeg2img_jax.evaluate.intervals import Share

ALPHA = 0.01

Verdict = Literal["decodable", "confounded", "no-signal"]
Among = Literal["people", "recordings", "runs", "trials", "windows"]
Classes = Literal["true", "redrawn"]
Pair = tuple[str, str]


@dataclass(frozen=True)
class PermutationTest:
    split: str
    model: str  # the cheap model with the strongest evidence
    p: float
    least_p: float  # what a perfect signal would get
    among: Among

    @property
    def passed(self) -> bool:
        return self.p <= ALPHA


@dataclass(frozen=True)
class Order:
    """Whether class is tied to position in time. Without known times the rest is None."""

    of: Literal["recordings", "trials"]
    known: bool = False
    tied: bool = False
    p: float | None = None
    share_explained: float | None = None
    same_for_all: bool = False
    first_class: str | None = None
    first_share: float | None = None
    most_tied_class: str | None = None


@dataclass(frozen=True)
class Design:
    one_class_recordings: bool
    one_class_people: bool
    classes_in_runs: bool
    order: Order


@dataclass(frozen=True)
class Contrasts:
    """Which pairs of classes can be told apart. `apart` and `alike` hold the clearest few of each kind."""

    pairs: int
    pairs_apart: int
    apart: tuple[Pair, ...]
    alike: tuple[Pair, ...]
    # If the classes fall into groups, with every pair between groups apart and none within.
    groups: tuple[tuple[str, ...], ...]
    in_every_pair_apart: str | None


@dataclass(frozen=True)
class PersonVerdict:
    person: int  # into `Extent.people`
    verdict: Verdict
    p: float  # allows for the number of people


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    honest: PermutationTest | None
    no_honest_split: NoHonestSplit | None
    shared: PermutationTest | None  # only if the honest test fails
    permutations: int
    design: Design
    set_aside: str | None  # a class that is tied to position, and that the verdict does not rest on
    contrasts: Contrasts | None  # if more than two classes are decodable
    by_person: tuple[PersonVerdict, ...]  # those who could be tested


@dataclass(frozen=True)
class Cell:
    accuracy: Share
    balanced_accuracy: Share
    auc: float | None


@dataclass(frozen=True)
class Row:
    split: str
    classes: Classes
    mixed: bool
    folds: int
    models: dict[str, Cell]


@dataclass(frozen=True)
class Identity:
    """How often a later window's nearest earlier one has the same person, or the same recording."""

    chance: float
    channel_means: float
    code: float | None = None


@dataclass(frozen=True)
class Extent:
    windows: int
    samples: int
    rate_hz: float
    trials: int
    recordings: int
    people: tuple[str, ...]
    classes: tuple[str, ...]
    channels: tuple[str, ...]


@dataclass(frozen=True)
class EncoderFits:
    model: str
    steps: int  # 0 in closed form
    folds: int
    one_row: bool  # in a large set, only the honest split with the true classes has the encoder


@dataclass(frozen=True)
class Audit:
    judgement: Judgement
    rows: tuple[Row, ...]
    redrawn_among: Among
    identifies: dict[str, Identity]  # by "person" and "recording"
    majority: float
    windows_overlap: bool
    encoder: EncoderFits | None
    data: Extent
    handling: Handling
