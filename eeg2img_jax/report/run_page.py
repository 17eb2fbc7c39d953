"""The report of `eeg2img train`."""

from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from eeg2img_jax.evaluate.results import ImageScores, RunScores
from eeg2img_jax.report import paper_tables, published, summary, tables
from eeg2img_jax.report.evidence import RunEvidence, Samples
from eeg2img_jax.report.page import data_uri, write_page
from eeg2img_jax.report.sheet import shown_classes
from eeg2img_jax.report.words import share

_WINDOWS_SHOWN, _CHANNELS_SHOWN, _POINTS = 12, 6, 240
_HELD_OUT = {"person": "people", "recording": "recordings", "trial": "trials"}


def opening(scores: RunScores) -> tuple[str, str]:
    """What the run shows, and what it doesn't."""
    encoder, split = scores.encoder, scores.split
    where = f"a mixed split ({split})" if scores.mixed else f"held-out {_HELD_OUT.get(split, 'data')}"
    beside = "against" if encoder.above_chance else "which is not clearly above"
    pictures = f"; {summary.right_class_clause(scores.images)}" if scores.images else ""
    shows = (
        f"On {where}, the encoder names the class of EEG windows with a balanced accuracy of "
        f"{share(encoder.balanced_accuracy)}, {beside} {share(encoder.balanced_chance)} by chance{pictures}."
    )
    if scores.mixed:
        return shows, (
            f"This does not show brain decoding: recordings {'may be' if split == 'given' else 'are'} shared "
            "between training and test, so a model can score by recognising the recording."
        )
    if not encoder.above_chance:
        return shows, (
            "This does not show that anything was read from the EEG, nor that it holds nothing: the test "
            "part cannot tell these answers from guesses."
        )
    limit = "where the signal comes from: eyes and muscles also show in EEG"
    if scores.images:
        limit = "what a person saw: EEG and pictures are paired by class alone, so any picture of it will do"
    return (
        shows,
        f"This does not show {'' if split == 'person' else 'that it works for a new person, or '}{limit}.",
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


def _window_cards(run: RunEvidence, samples: Samples, channels: np.ndarray) -> list[dict[str, Any]]:
    windows, cards = run.windows, []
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


def _pictures(run: RunEvidence, samples: Samples, images: ImageScores) -> dict[str, Any]:
    """What the sections on pictures show."""
    assert run.images
    windows, missed, diversity = run.windows, samples.judged != samples.label, images.diversity
    channels = np.unique(np.linspace(0, len(windows.channels) - 1, _CHANNELS_SHOWN).round().astype(int))
    columns = {
        "This run": (diversity.value, diversity.by_class),
        "Real images": (diversity.real, diversity.real_by_class),
    }
    everything, test = (
        each.value if each else None for each in (images.inception_score_all, images.inception_score)
    )
    return {
        "judge": summary.judge_name(images),
        "cards": _window_cards(run, samples, channels),
        "traced": [windows.channels[channel] for channel in channels],
        "rows": [
            (
                windows.classes[label],
                [(samples.pixels[at], missed[at]) for at in np.flatnonzero(samples.label == label)],
            )
            for label in shown_classes(samples.label, len(windows.classes))
        ],
        "pairs": zip(
            run.images.examples, run.images.nearest_images, run.images.nearest_distance, strict=True
        ),
        "right_class": tables.right_class_table(images),
        "quality": tables.quality_table(images),
        "diversity": paper_tables.diversity_table(columns),
        "inception": paper_tables.inception_table({"This run": (everything, test)}),
        "caveat": published.CAVEAT,
    }


def write_run_report(folder: Path, run: RunEvidence) -> None:
    """Writes `report.html` and `figures/`."""
    from eeg2img_jax.report.figures import save_figures

    scores, encoder, folds = run.scores, run.scores.encoder, run.scores.cross_validation
    honest, real = scores.baselines.honest, scores.generator and scores.generator.real_pictures
    warnings = [
        summary.marks(scores) if real else "",
        *summary.picture_notices(scores),
        summary.collapse_warning(scores),
    ]
    write_page(
        folder,
        "run.html",
        opening=opening(scores),
        command=run.command,
        config=run.config,
        scores=scores,
        images=scores.images,
        windows=run.windows,
        warnings=list(filter(None, warnings)),
        handling=[*scores.handling, *filter(None, [summary.handled_sentence(scores)])],
        sentence=summary.encoder_sentence(scores),
        folds=summary.folds_sentence(scores),
        honest=honest and "For the honest split, " * bool(honest.split) + summary.honest_description(honest),
        tables={
            "split": tables.split_table(run.windows, run.parts),
            "decoding": tables.decoding_table(scores),
            "people": tables.by_name_table("Person", encoder.by_person),
            "sessions": tables.by_name_table("Session", encoder.by_session),
            "folds": folds and tables.by_name_table("Person", folds.by_person),
            "pooled": tables.pooled_table(encoder.pooled),
        },
        pictures=_pictures(run, run.samples, scores.images) if run.samples and scores.images else None,
        figures={path.stem: data_uri(path.read_bytes()) for path in save_figures(folder / "figures", run)},
    )
