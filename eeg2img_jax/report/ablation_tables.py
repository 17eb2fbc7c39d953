"""An ablation's tables, its answer in words, and ablation.json."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from flax.traverse_util import unflatten_dict

from eeg2img_jax.evaluate.comparison import Estimate, Summary, Variant
from eeg2img_jax.report import published
from eeg2img_jax.report.formats import Table, latex, markdown
from eeg2img_jax.report.paper_tables import diversity_table, inception_table
from eeg2img_jax.report.summary import scores_document
from eeg2img_jax.runtime.files import write_csv, write_text

FORMAT = 2
Variants = Mapping[str, Variant]


class Column(NamedTuple):
    key: str
    title: str
    form: str
    better: int = 0  # 1 if more is better, -1 if less is, 0 if it is no measure of a variant's merit

    def of(self, summary: Summary) -> Estimate | None:
        return summary.get(tuple(self.key.split(".")))


COLUMNS = (
    Column("retrieval.top1", "Top-1, single trials", ".1%", 1),
    Column("retrieval.top5", "Top-5, single trials", ".1%", 1),
    Column("retrieval.top1_pooled", "Top-1, pooled repeats", ".1%", 1),
    Column("retrieval.top5_pooled", "Top-5, pooled repeats", ".1%", 1),
    Column("drawings.pixel_correlation", "Drawings' pixel correlation", ".3f", 1),
    Column("drawings.ssim", "Drawings' SSIM", ".3f", 1),
    Column("drawings.two_way", "Drawings' two-way identification", ".1%", 1),
    Column("images.dino_kid", "KID by DINOv2", ".3f", -1),
    Column("images.dino_class_accuracy", "Right class by DINOv2", ".1%", 1),
    Column("images.kid", "KID", ".4f", -1),
    Column("images.fid", "FID", ".1f", -1),
    Column("images.inception_score", "Inception Score", ".2f", 1),
    Column("images.recall", "Recall", ".2f", 1),
    Column("images.class_accuracy", "Right class, test codes", ".1%", 1),
    Column("images.class_accuracy_train", "Right class, training codes", ".1%"),
    Column("images.class_accuracy_when_decoded", "Right class, where the encoder is right", ".1%"),
    Column("encoder.balanced_accuracy", "Encoder's balanced accuracy", ".1%", 1),
    Column("encoder.auc", "Encoder's AUC", ".3f", 1),
    Column("encoder.accuracy", "Encoder accuracy", ".1%"),
    Column("images.diversity", "Diversity score", ".3f", -1),
    Column("images.diversity_judge", "Diversity score by the judge", ".3f", -1),
    Column("images.variety", "Variety within a class", ".2f", 1),
)


def _cell(summary: Summary, column: Column, sign: str = "") -> str:
    if (found := column.of(summary)) is None:
        return "–"
    mean, interval = found
    return f"{mean:{sign}{column.form}}" + (f" ± {interval[1] - mean:{column.form}}" if interval else "")


def _table(summaries: Mapping[str, Summary], title: str, note: str, sign: str = "") -> Table:
    columns = [column for column in COLUMNS if any(map(column.of, summaries.values()))]
    rows = [[c.title, *(_cell(summary, c, sign) for summary in summaries.values())] for c in columns]
    return Table(["Score", *summaries], rows, title, note)


def _summaries(variants: Variants) -> dict[str, Summary]:
    return {name: variant.summary for name, variant in variants.items()}


def _differences(variants: Variants) -> dict[str, Summary]:
    return {name: variant.difference for name, variant in variants.items() if variant.difference is not None}


def make_tables(variants: Variants) -> list[Table]:
    reference, first = next(iter(variants.items()))
    count, images = len(first.seeds), getattr(first.seeds[0], "images", None)
    spread = f"Mean of {count} seeds ± half the 95% t interval." if count > 1 else "One seed, so no interval."
    note = spread + " Less is better in KID, FID and the diversity score." * bool(images)
    if images and images.judged_locally:
        note += " Right class is by a local judge, which a colour alone can satisfy."
    tables = [_table(_summaries(variants), "Scores", note)]
    if differences := _differences(variants):
        tables.append(
            _table(
                differences,
                "Paired differences",
                f"Each variant minus {reference}, seed by seed. {spread}",
                "+",
            )
        )
    return tables


def paper_tables(summaries: Mapping[str, Summary], image_size: int) -> list[Table]:
    """Only for an ablation that has the paper's system and the paper's ten classes."""
    images = {name: _nested(summary)["mean"].get("images") for name, summary in summaries.items()}
    if not all(images.values()) or "paper" not in images:
        return []
    if {name.title() for name in images["paper"]["diversity_by_class"]} != set(published.DIVERSITY):
        return []
    steps = summaries["paper"]["generator", "steps"].mean
    note = f"Ours are {image_size} px wide, and paper took {steps:.0f} steps. {published.CAVEAT}"
    tables = [
        diversity_table({name: (own["diversity"], own["diversity_by_class"]) for name, own in images.items()})
    ]
    if "inception_score" in images["paper"]:
        pairs = {
            name: (own.get("inception_score_all"), own.get("inception_score")) for name, own in images.items()
        }
        tables.append(inception_table(pairs))
    return [replace(table, note=note) for table in tables]


def _leaders(variants: Variants) -> str:
    led: dict[str, list[str]] = {}
    for column in COLUMNS:
        found = {name: column.of(variant.summary) for name, variant in variants.items()}
        merits = {name: column.better * each.mean for name, each in found.items() if each}
        best = [name for name, merit in merits.items() if merit == max(merits.values())]
        if len(best) == 1 < len(merits):
            led.setdefault(best[0], []).append(column.title)
    return "".join(f"{name} leads in {'; '.join(titles)}. " for name, titles in led.items())


def answer(variants: Variants) -> list[str]:
    """For each variant, the scores in which it differs from the first by more than the spread over seeds."""
    reference, first = next(iter(variants.items()))
    if len(first.seeds) < 2:
        return [f"{_leaders(variants)}One seed cannot tell a difference from luck. Run more with --seeds."]
    sentences = []
    for name, difference in _differences(variants).items():
        found: dict[str, list[str]] = {"better": [], "worse": []}
        for column in COLUMNS:
            mean, interval = column.of(difference) or (0, None)
            if column.better and interval and interval[0] * interval[1] > 0:
                way = "better" if mean * column.better > 0 else "worse"
                found[way].append(f"{column.title} ({_cell(difference, column, '+')})")
        clauses = [f"{way} in {'; '.join(scores)}" for way, scores in found.items() if scores]
        sentences.append(
            f"Beyond the spread over seeds, {name} is, against {reference}, {', and '.join(clauses)}."
            if clauses
            else f"No score of {name} differs from that of {reference} by more than the spread over seeds."
        )
    return sentences


def _nested(summary: Summary) -> dict[str, Any]:
    """Shaped like scores.json."""
    return {
        part: unflatten_dict({key: getattr(each, part) for key, each in summary.items()})
        for part in Estimate._fields
    }


def ablation_document(question: str, variants: Variants, image_size: int) -> dict[str, Any]:
    """The contents of ablation.json. The last sentence of its answer tells the split."""
    runs = [run for variant in variants.values() for run in variant.seeds]
    first, mixed = runs[0], any(run.mixed for run in runs)
    mark = " ".join(
        [
            f"{'MIXED split' if mixed else 'Split'} by {first.split}: {first.split_description}",
            *first.handling,
        ]
    )
    tables = make_tables(variants) + paper_tables(_summaries(variants), image_size)
    return {
        "format": FORMAT,
        "question": question,
        "answer": [*answer(variants), mark],
        "split": first.split,
        "mixed": mixed,
        "split_description": first.split_description,
        "tables": [asdict(replace(table, note=f"{table.note} {mark}")) for table in tables],
        "variants": {
            name: {
                "changes": dict(each.changes),
                "seeds": [*map(scores_document, each.seeds)],
                **_nested(each.summary),
            }
            | ({} if each.difference is None else {"difference": _nested(each.difference)})
            for name, each in variants.items()
        },
    }


def as_markdown(document: dict[str, Any]) -> str:
    return "\n".join(markdown(Table(**table)) for table in document["tables"])


def write_tables(folder: Path, document: dict[str, Any], variants: Variants) -> None:
    write_text(folder / "ablation.md", as_markdown(document))
    write_text(folder / "ablation.tex", "\n".join(latex(Table(**table)) for table in document["tables"]))
    rows = [
        [
            name,
            kind,
            column.key,
            found.mean,
            *(found.interval or ("", "")),
            document["split"],
            document["mixed"],
        ]
        for kind, summaries in (("score", _summaries(variants)), ("difference", _differences(variants)))
        for name, summary in summaries.items()
        for column in COLUMNS
        if (found := column.of(summary))
    ]
    write_csv(
        folder / "ablation.csv",
        [["variant", "kind", "score", "mean", "low", "high", "split", "mixed"], *rows],
    )
