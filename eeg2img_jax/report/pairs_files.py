"""The tables, sheets and embeddings that a model of pairs leaves."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from eeg2img_jax.data.pairs import pictures_of
from eeg2img_jax.data.readers.text import counted
from eeg2img_jax.data.records import Windows
from eeg2img_jax.evaluate.matches import Matches
from eeg2img_jax.evaluate.pair_results import PairScores
from eeg2img_jax.report.sheet import write_sheet
from eeg2img_jax.report.summary import marks, split_line, summarise_model
from eeg2img_jax.report.words import share
from eeg2img_jax.runtime.files import replacing, write_csv

if TYPE_CHECKING:
    from eeg2img_jax.evaluate.pair_run import Examples, PairEvidence

_SHOWN = 12


def write_embeddings(
    path: Path, codes: np.ndarray, picture: np.ndarray, names: Sequence[str], embeddings: np.ndarray
) -> None:
    """`codes` and `picture` follow the rows of the table beside the file."""
    with replacing(path) as draft:
        np.savez(draft, codes=codes, picture=picture, pictures=np.array(names), picture_embeddings=embeddings)


def write_ranks(path: Path, windows: Windows, parts: Mapping[str, np.ndarray], found: "PairEvidence") -> None:
    """`predictions.csv`: a row for each window. Only test windows are ranked."""
    part_of, picture = {int(row): name for name, rows in parts.items() for row in rows}, pictures_of(windows)
    answers = {
        row: (windows.pictures[best], f"{cosine:.4f}", rank)
        for row, best, cosine, rank in zip(
            parts["test"].tolist(), found.best, found.cosine, found.rank, strict=True
        )
    }
    rows = (
        [
            windows.recordings[windows.recording[row]],
            windows.people[windows.person[row]],
            windows.start[row],
            part_of.get(row, ""),
            windows.pictures[picture[row]],
            *answers.get(row, ("", "", "")),
        ]
        for row in range(len(windows))
    )
    write_csv(path, [["recording", "person", "start", "part", "label", "predicted", "cosine", "rank"], *rows])


def _write_columns(
    path: Path, rows: Mapping[str, np.ndarray | None], wrong: np.ndarray, caption: Sequence[str], warning: str
) -> None:
    shown = [(name, pixels) for name, pixels in rows.items() if pixels is not None]
    missed = [wrong & (name == "Best match") for name, _ in shown]
    write_sheet(path, shown, " ".join(caption), warning=warning, missed=missed)


def write_examples(path: Path, examples: "Examples", scores: PairScores, about: str) -> None:
    """`samples.png`. `about` is what must be said of the pictures."""
    rows = {"Seen": examples.seen, "Best match": examples.retrieved[:, 0], "Drawn": examples.drawn}
    caption = [
        "A column is a random test picture, from one person's pooled repeats. ✕ marks a wrong match among "
        f"{scores.retrieval.candidates:,} candidates.",
        split_line(scores),
        *scores.handling,
        about,
    ]
    _write_columns(path, rows, examples.rank > 1, caption, marks(scores))


def match_sentences(matches: Matches) -> list[str]:
    """Recordings that were in training are counted apart, since the model may have seen their answers."""
    old = {name for name, seen in zip(matches.recordings, matches.in_training, strict=True) if seen}
    sentences = [f"The gallery has {counted(len(matches.gallery), 'picture')}."]
    sentences += [f"IN TRAINING: {counted(len(old), 'recording')}. That is no test of the model."] * bool(old)
    for chosen, where in (
        (~matches.in_training, "On these recordings"),
        (matches.in_training, "On those from training"),
    ):
        if found := matches.accuracy(chosen):
            count, top1, top5 = found
            sentences.append(
                f"{where}, top-1 is {share(top1)} and top-5 {share(top5)}, of {counted(count, 'answer')}."
            )
    if absent := sum(
        bool(label) and place < 0 for label, place in zip(matches.labels, matches.truth, strict=True)
    ):
        sentences.append(
            f"For {counted(absent, 'answer')} the picture seen is not in it; --gallery names a folder."
        )
    return sentences


def summarise_matches(matches: Matches, scores: dict[str, Any]) -> str:
    return "\n".join(
        filter(None, ["The model's own test:", *summarise_model(scores), *match_sentences(matches)])
    )


def write_match_manifest(path: Path, matches: Matches) -> None:
    columns: dict[str, Any] = {
        "file": matches.files,
        "recording": matches.recordings,
        "start": matches.starts,
    }
    columns |= {"label": matches.labels, "in_training": matches.in_training}
    for place, (best, cosines) in enumerate(zip(matches.best.T, matches.cosines.T, strict=True), 1):
        columns[f"match_{place}"] = [matches.gallery.names[index] for index in best]
        columns[f"cosine_{place}"] = [f"{cosine:.4f}" for cosine in cosines]
    write_csv(path, [list(columns), *zip(*columns.values(), strict=True)])


def write_match_sheet(path: Path, matches: Matches, scores: dict[str, Any], seed: int) -> None:
    shown, pixels = (
        np.random.default_rng(seed).permutation(len(matches.files))[:_SHOWN],
        matches.gallery.pixels,
    )
    truth, best = matches.truth[shown], matches.best[shown, 0]
    seen = np.where((truth >= 0)[:, None, None, None], pixels[truth], np.uint8(255))
    drawn = np.stack([np.asarray(Image.open(path.parent / matches.files[index])) for index in shown])
    rows = {"Seen": seen if (truth >= 0).any() else None, "Best match": pixels[best]}
    record, warning = summarise_model(scores)
    known = "✕ marks a wrong match." if (truth >= 0).any() else "Nothing tells which matches are wrong."
    caption = [
        "A column is a random answer.",
        known,
        *match_sentences(matches),
        f"The model's own test: {record}",
    ]
    rows["Drawn"] = drawn if "generator" in scores else None
    _write_columns(path, rows, (truth >= 0) & (truth != best), caption, warning)
