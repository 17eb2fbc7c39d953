"""The report of `eeg2img train`."""

from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from eeg2img_jax.report import published, tables
from eeg2img_jax.report.evidence import RunEvidence
from eeg2img_jax.report.page import data_uri, write_page
from eeg2img_jax.report.summary import Scores, collapse_warning, share

_WINDOWS_SHOWN, _CHANNELS_SHOWN, _POINTS = 12, 6, 240
_HELD_OUT = {"person": "people", "recording": "recordings", "trial": "trials"}
_NOT_FROM_EEG = {
    "true": "The generator was given each window's true class, so its images say nothing about the EEG.",
    "shuffled": "The generator was given the codes of other windows, so its images are a control.",
}


def opening(scores: Scores) -> tuple[str, str]:
    """What the run shows, and what it doesn't."""
    encoder, split = scores["encoder"], scores["split"]
    where = f"a mixed split ({split})" if scores["mixed"] else f"held-out {_HELD_OUT[split]}"
    beside = "against" if encoder["above_chance"] else "which is not clearly above"
    guess = f"{share(scores['chance'])} by chance"
    if scores["majority"] > scores["chance"] + 0.01:
        guess = f"{share(scores['majority'])} for always naming the commonest class"
    shows = (
        f"On {where}, the encoder names the class of {share(encoder['accuracy'])} of EEG windows, {beside} "
        f"{guess}, and {share(scores['images']['class_accuracy'])} of the images show the EEG's class."
    )
    if scores["mixed"]:
        return shows, (
            f"This does not show brain decoding: recordings {'may be' if split == 'given' else 'are'} shared "
            "between training and test, so a model can score by recognising the recording."
        )
    if not encoder["above_chance"]:
        return shows, (
            "This does not show that anything was read from the EEG: however real an image looks, its class "
            "is a guess."
        )
    return shows, (
        f"This does not show {'' if split == 'person' else 'that it works for a new person, or '}what a "
        "person saw: EEG and pictures are paired by class alone, so each image is just one of that class."
    )


def _trace(x: Float[np.ndarray, "channels samples"]) -> str:
    """An SVG path in a box of 1000 × 1000: a lane for each channel, without its offset, on one scale."""
    x = x[:, :: -(-x.shape[1] // _POINTS)] - x.mean(1, keepdims=True)
    lanes = np.arange(len(x))[:, None] + 0.5 - x / max(5 * x.std(), 1e-9)
    across = np.linspace(0, 1000, x.shape[1])
    return "".join(
        "M" + " ".join(f"{a:.0f},{b:.0f}" for a, b in zip(across, lane, strict=True))
        for lane in 1000 * lanes / len(x)
    )


def _window_cards(run: RunEvidence, channels: np.ndarray) -> list[dict[str, Any]]:
    windows, samples = run.windows, run.samples
    cards = []
    for place in np.random.default_rng(run.config["seed"]).permutation(len(samples.label))[:_WINDOWS_SHOWN]:
        index = samples.windows[place]
        cards.append(
            {
                "trace": _trace(windows.x[index, channels]),
                "pixels": samples.pixels[place],
                "label": windows.classes[samples.label[place]],
                "predicted": windows.classes[run.predicted[index]],
                "judged": windows.classes[samples.judged[place]],
                "recording": windows.recordings[windows.recording[index]],
                "seconds": windows.start[index] / windows.rate_hz,
            }
        )
    return cards


def write_run_report(folder: Path, run: RunEvidence) -> None:
    """Writes `report.html` and `figures/`."""
    from eeg2img_jax.report.figures import save_figures

    windows, samples, scores, images = run.windows, run.samples, run.scores, run.scores["images"]
    channels = np.unique(np.linspace(0, len(windows.channels) - 1, _CHANNELS_SHOWN).round().astype(int))
    missed = samples.judged != samples.label
    warnings = [_NOT_FROM_EEG.get(run.config["gan"]["condition"]), collapse_warning(images)]
    write_page(
        folder,
        "run.html",
        opening=opening(scores),
        command=run.command,
        config=run.config,
        scores=scores,
        images=images,
        windows=windows,
        warnings=list(filter(None, warnings)),
        cards=_window_cards(run, channels),
        traced=[windows.channels[channel] for channel in channels],
        rows=[
            (name, [(samples.pixels[at], missed[at]) for at in np.flatnonzero(samples.label == label)])
            for label, name in enumerate(windows.classes)
        ],
        pairs=zip(run.images.examples, run.images.nearest_images, run.images.nearest_distance, strict=True),
        tables={
            "split": tables.split_table(windows, run.split),
            "decoding": tables.decoding_table(scores),
            "right_class": tables.right_class_table(scores),
            "quality": tables.quality_table(images),
            "diversity": tables.diversity_table(images),
            "inception": tables.inception_table(images),
        },
        caveat=published.CAVEAT,
        figures={path.stem: data_uri(path.read_bytes()) for path in save_figures(folder / "figures", run)},
    )
