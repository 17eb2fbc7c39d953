"""A run's plots. Each is saved as PNG and PDF."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from jaxtyping import Float, Int
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from eeg2img_jax.evaluate.images import MOST_CLASSES_CONFUSED
from eeg2img_jax.report.evidence import RunEvidence
from eeg2img_jax.report.lettering import drawable

_STYLE = {
    "text.parse_math": False,  # users' names may hold a $
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "figure.dpi": 170,
    "pdf.fonttype": 42,  # publishers refuse Type 3
}
_STAGES = {"encoder": "EEG encoder", "classifier": "Image classifier", "gan": "GAN"}
_MARKERS = "o^sD"
_MOST_POINTS, _MOST_NUMBERED, _MOST_NAMED = 1500, 12, 40


def _confusion(counts: Int[np.ndarray, "classes classes"], classes: Sequence[str], answer: str) -> Figure:
    size = len(classes)
    figure = Figure((4.6, 4.3) if size <= 20 else (7, 6.2), layout="constrained")
    axes, shares = figure.subplots(), counts / np.maximum(counts.sum(1, keepdims=True), 1)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none", aspect="auto")
    if size <= _MOST_NAMED:
        names = [drawable(name, 16) for name in classes]
        axes.set_xticks(range(size), names, rotation=90 if size * max(map(len, names)) > 40 else 0)
        axes.set_yticks(range(size), names)
    if size > _MOST_NUMBERED:
        figure.colorbar(image, shrink=0.6, pad=0.02, format=PercentFormatter(1), label="Share of the row")
    else:
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.55 else "black"
            count = str(counts[row, column])
            axes.text(column, row, count, color=colour, size=8, ha="center", va="center", in_layout=False)
    axes.set(xlabel=answer, ylabel="Class of the EEG")
    axes.tick_params(length=0, labelsize=9 if size <= _MOST_NUMBERED else 7)
    axes.spines[:].set(visible=True, color="0.8")
    return figure


def _curves(rows: list[dict[str, Any]]) -> Figure:
    figure = Figure((3.6, 3.9))
    losses, accuracies = figure.subplots(2, sharex=True)
    names = dict.fromkeys(name for row in rows for name in row)
    titles = {"loss": "training", "accuracy": "training", "validation_accuracy": "validation"}
    titles["validation_class_accuracy"] = "images from validation EEG"
    for name in names:
        if name not in ("stage", "step", "validation_score"):
            steps, values = zip(*((row["step"], row[name]) for row in rows if name in row), strict=True)
            axes = accuracies if name.endswith("accuracy") else losses
            axes.plot(steps, values, ".-" if len(steps) < 15 else "-", lw=1.2, label=titles.get(name, name))
    losses.set(ylabel="Loss")
    accuracies.set(ylabel="Right class", xlabel="Step", ylim=(-0.04, 1.04), yticks=[0, 0.5, 1])
    accuracies.set_xlim(left=0)
    accuracies.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    accuracies.yaxis.set_major_formatter(PercentFormatter(1))
    for axes in (losses, accuracies):
        if axes.lines:
            axes.legend()
    return figure


def _code_map(
    codes: Float[np.ndarray, "windows code"], group: Int[np.ndarray, " windows"], names: Sequence[str]
) -> Figure:
    """The first two principal components, which are quick and the same on every run."""
    centred = np.pad(codes - codes.mean(0, dtype=np.float64), ((0, 0), (0, 1)))  # a code may have one value
    variances, directions = np.linalg.eigh(centred.T @ centred)
    points, shares = centred @ directions[:, :-3:-1], variances[:-3:-1] / max(variances.sum(), 1e-12)
    named = len(np.unique(group)) <= _MOST_NAMED
    group = group if named else group % _MOST_NAMED  # so many share their colours and markers anyway
    present = np.unique(group)
    figure = Figure((4.8, 3.6) if len(present) <= 14 else (6.4, 4.2))
    axes, dots = figure.subplots(), []
    for index, one in enumerate(present):
        marker, colour = _MARKERS[index // 10 % len(_MARKERS)], colormaps["tab10"](index % 10)
        dots += axes.plot(*points[group == one].T, marker, color=colour, ms=3.5, mew=0, alpha=0.75)
    if named:
        # The space keeps a name that starts with an underscore in the legend.
        labels = [f" {drawable(names[one], 16)}" for one in present]
        columns = 1 if len(present) <= 14 else 2
        axes.legend(
            dots,
            labels,
            loc="upper left",
            bbox_to_anchor=(1, 1),
            ncols=columns,
            markerscale=1.8,
            handletextpad=0,
        )
    axes.set(xticks=[], yticks=[], xlabel=f"Component 1 ({shares[0]:.0%} of the variance)")
    axes.set_ylabel(f"Component 2 ({shares[1]:.0%})")
    return figure


def _responses(run: RunEvidence) -> Figure:
    figure, found, windows = Figure((10, 3.1)), run.responses, run.windows
    mean, when, power = figure.subplots(1, 3)
    for label, wave, spectrum in zip(found.classes, found.mean_uv, found.power_db, strict=True):
        mean.plot(found.seconds, wave, lw=1.1)
        power.plot(found.hz, spectrum, lw=1.1, label=f" {drawable(windows.classes[label], 16)}")
    when.plot(found.seconds, found.contrast, color="0.2", lw=1.1)
    when.axhline(1, color="0.6", ls="--", lw=0.8)
    time = "Seconds in the window" if windows.event_seconds is None else "Seconds after the event"
    mean.set(xlabel=time, ylabel=f"µV at {drawable(windows.channels[found.mean_channel], 12)}")
    when.set(xlabel=time, ylabel="F ratio (1 by chance)", title="When the classes differ", ylim=(0, None))
    power.set(
        xlabel="Hz", ylabel=f"dB at {drawable(windows.channels[found.power_channel], 12)}", title="Spectrum"
    )
    power.legend(loc="upper left", bbox_to_anchor=(1, 1), handlelength=1, handletextpad=0.2)
    return figure


def _figures(run: RunEvidence) -> Iterator[tuple[str, str, Figure]]:
    windows, test, classes = run.windows, run.parts["test"], run.windows.classes
    yield "responses", "Mean response", _responses(run)
    if len(classes) <= MOST_CLASSES_CONFUSED:
        counts = np.zeros((len(classes), len(classes)), int)
        np.add.at(counts, (windows.label[test], run.predicted[test]), 1)
        yield "confusion_encoder", "Test windows", _confusion(counts, classes, "The encoder's answer")
    if (images := run.scores.images) and images.confusion:
        judge = "The local judge's answer" if images.judged_locally else "What Inception's probe sees"
        yield (
            "confusion_images",
            "Images from test EEG",
            _confusion(np.array(images.confusion), classes, judge),
        )
    for stage in dict.fromkeys(row["stage"] for row in run.history if row["stage"] != "judge"):
        yield (
            f"training_{stage}",
            _STAGES.get(stage, stage),
            _curves([r for r in run.history if r["stage"] == stage]),
        )
    # Classes are shown on test windows alone: the encoder has memorised the rest.
    random = np.random.default_rng(run.config["seed"])
    shown = random.permutation(test)[:_MOST_POINTS]
    yield "codes_by_class", "Test codes by class", _code_map(run.codes[shown], windows.label[shown], classes)
    shown = random.permutation(len(windows))[:_MOST_POINTS]
    by_person = _code_map(run.codes[shown], windows.person[shown], windows.people)
    yield "codes_by_person", "All codes by person", by_person


def save_figures(folder: Path, run: RunEvidence) -> list[Path]:
    return save_all(folder, _figures(run), run.scores.mixed)


def save_all(folder: Path, figures: Iterator[tuple[str, str, Figure]], from_mixed: bool) -> list[Path]:
    """Returns the PNG files. A figure from a mixed split says so itself, as it may travel alone."""
    folder.mkdir(exist_ok=True)
    paths = []
    with matplotlib.style.context(["default", _STYLE]):
        for name, title, figure in figures:
            mixed = from_mixed and name not in ("training_classifier", "responses")
            figure.axes[0].set_title(title + " (MIXED split)" * mixed)
            figure.set_layout_engine("constrained")
            figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
            figure.set_layout_engine(None)  # otherwise each format is drawn twice
            paths.append(folder / f"{name}.png")
            figure.savefig(paths[-1], pil_kwargs={"compress_level": 3})
            figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
    return paths
