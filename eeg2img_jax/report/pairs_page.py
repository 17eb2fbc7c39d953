"""The report of a run of pairs."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from eeg2img_jax.data.pairs import pictures_of
from eeg2img_jax.data.records import Windows
from eeg2img_jax.evaluate.pair_results import PairScores, Retrieval
from eeg2img_jax.report import pairs_words as words
from eeg2img_jax.report.figures import save_all
from eeg2img_jax.report.formats import Table
from eeg2img_jax.report.page import data_uri, write_page
from eeg2img_jax.report.tables import split_table

if TYPE_CHECKING:
    from eeg2img_jax.evaluate.pair_run import Examples


def _not_shown(scores: PairScores) -> str:
    if scores.mixed:
        return "This does not show brain decoding: a model can score by recognising the block of a concept."
    if not scores.retrieval.above_chance:
        return "This does not show that anything was read from the EEG: every match and drawing is a guess."
    return (
        "This does not show that a picture can be read from the brain: a match is a choice among these "
        "candidates, and a drawing owes its detail to the generator."
    )


def _by_repeats(found: Retrieval) -> Figure:
    figure, repeats = Figure((7.5, 3.2)), [*map(int, found.by_repeats)]
    axes = figure.subplots()
    for model, each, colour in (("Encoder", found, "C0"), ("Ridge", found.ridge, "C1")):
        rates = each.by_repeats.values()
        axes.plot(repeats, [r.top5.value for r in rates], ".--", lw=1, color=colour, label=f"{model}, top-5")
        axes.plot(repeats, [r.top1.value for r in rates], "o-", ms=4, color=colour, label=f"{model}, top-1")
    low, high = zip(*(rates.top1.interval for rates in found.by_repeats.values()), strict=True)
    axes.fill_between(repeats, low, high, color="C0", alpha=0.12, lw=0, label="95% interval")
    axes.axhline(1 / found.candidates, color="0.5", ls=":", lw=1, label="Chance, top-1")
    axes.set(xscale="log", xlabel="Repeats pooled", ylabel="Picture found", ylim=(0, None))
    axes.set_xticks(repeats, map(str, repeats))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(ncols=2)
    return figure


def _curves(rows: list[dict[str, Any]]) -> Figure:
    figure = Figure((4.8, 3.4))
    axes = figure.subplots()
    for name in dict.fromkeys(name for row in rows for name in row if not name.startswith("validation_")):
        if name not in ("stage", "step"):
            axes.plot([row["step"] for row in rows], [row[name] for row in rows], lw=1.2, label=name)
    checks = [(row["step"], -row["validation_score"]) for row in rows if "validation_score" in row]
    axes.plot(*zip(*checks, strict=True), "k.-", lw=1, label="validation")
    axes.set(xlabel="Step", ylabel="Loss", xlim=(0, None))
    axes.legend()
    return figure


def _figures(scores: PairScores, history: list[dict[str, Any]]) -> Iterator[tuple[str, str, Figure]]:
    if len(scores.retrieval.by_repeats) > 1:
        yield "repeats", f"Among {scores.retrieval.candidates:,} pictures", _by_repeats(scores.retrieval)
    for stage, title in (("encoder", "EEG encoder"), ("gan", "GAN")):
        if rows := [row for row in history if row["stage"] == stage]:
            yield f"training_{stage}", title, _curves(rows)


def _split_table(windows: Windows, parts: Mapping[str, np.ndarray]) -> Table:
    table = split_table(windows, parts)
    counts = (f"{len(np.unique(pictures_of(windows)[part])):,}" for part in parts.values())
    return Table([*table.header, "Pictures"], [[*row, n] for row, n in zip(table.rows, counts, strict=True)])


def write_pairs_report(
    folder: Path,
    config: dict[str, Any],
    command: str,
    scores: PairScores,
    history: list[dict[str, Any]],
    windows: Windows,
    parts: Mapping[str, np.ndarray],
    examples: "Examples",
) -> None:
    """Writes `report.html` and `figures/`. Names and paths in the arguments are already stand-ins."""
    found, folds = scores.retrieval, scores.cross_validation
    figures = save_all(folder / "figures", _figures(scores, history), scores.mixed)
    write_page(
        folder,
        "pairs.html",
        opening=(words.retrieval_sentence(found), words.about_pictures(config) or _not_shown(scores)),
        command=command,
        config=config,
        scores=scores,
        windows=windows,
        examples=examples,
        warnings=[words.SHUFFLED] * scores.shuffled,
        sentences=[words.mix_sentence(scores), *([words.finding_sentence(folds)] if folds else [])],
        tables={
            "split": _split_table(windows, parts),
            "retrieval": words.retrieval_table(found),
            "people": words.people_table(found),
            "drawings": scores.drawings and words.drawings_table(scores.drawings),
        },
        figures={path.stem: data_uri(path.read_bytes()) for path in figures},
    )
