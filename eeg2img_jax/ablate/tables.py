"""An ablation's tables and its answer in words."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from eeg2img_jax.ablate.statistics import Scores
from eeg2img_jax.config import flatten
from eeg2img_jax.runtime.files import write_csv, write_text

Table = dict[str, Any]  # title, note, header, rows


class Column(NamedTuple):
    key: str
    title: str
    form: str
    better: int = 0  # 1 if more is better, -1 if less is, 0 if it is no measure of the generator


COLUMNS = (
    Column("images.kid", "KID", ".4f", -1),
    Column("images.fid", "FID", ".1f", -1),
    Column("images.inception_score", "Inception Score", ".2f", 1),
    Column("images.class_accuracy", "Right class, test codes", ".1%", 1),
    Column("images.class_accuracy_train", "Right class, training codes", ".1%"),
    Column("images.class_accuracy_when_decoded", "Right class, where the encoder is right", ".1%"),
    Column("encoder.accuracy", "Encoder accuracy", ".1%"),
    Column("images.diversity", "Diversity score", ".3f", -1),
    Column("images.diversity_judge", "Diversity score by the judge", ".3f", -1),
    Column("images.variety", "Variety within a class", ".2f", 1),
)


def _figure(summary: Scores, column: Column) -> tuple[float | None, list[float] | None]:
    return flatten(summary["mean"]).get(column.key), flatten(summary["interval"]).get(column.key)


def _cell(summary: Scores, column: Column, sign: str = "") -> str:
    mean, interval = _figure(summary, column)
    if mean is None:
        return "–"
    return f"{mean:{sign}{column.form}}" + (f" ± {interval[1] - mean:{column.form}}" if interval else "")


def _rows(summaries: Mapping[str, Scores], sign: str = "") -> Table:
    columns = [
        c for c in COLUMNS if any(_figure(summary, c)[0] is not None for summary in summaries.values())
    ]
    rows = [[c.title, *(_cell(summary, c, sign) for summary in summaries.values())] for c in columns]
    return {"header": ["Score", *summaries], "rows": rows}


def _differences(variants: Mapping[str, Scores]) -> dict[str, Scores]:
    return {name: variant["difference"] for name, variant in variants.items() if "difference" in variant}


def make_tables(variants: Mapping[str, Scores]) -> list[Table]:
    reference, first = next(iter(variants.items()))
    count = len(first["seeds"])
    spread = f"Mean of {count} seeds ± half the 95% t interval." if count > 1 else "One seed, so no interval."
    note = f"{spread} Less is better in KID, FID and the diversity score."
    tables = [{"title": "Scores", "note": note, **_rows(variants)}]
    if differences := _differences(variants):
        note = f"Each variant minus {reference}, seed by seed. {spread}"
        tables.append({"title": "Paired differences", "note": note, **_rows(differences, "+")})
    return tables


def _leaders(variants: Mapping[str, Scores]) -> str:
    led: dict[str, list[str]] = {}
    for column in COLUMNS:
        means = {name: _figure(summary, column)[0] for name, summary in variants.items()}
        merits = {name: column.better * mean for name, mean in means.items() if mean is not None}
        best = [name for name, merit in merits.items() if merit == max(merits.values())]
        if len(best) == 1 < len(merits):
            led.setdefault(best[0], []).append(column.title)
    return "".join(f"{name} leads in {'; '.join(titles)}. " for name, titles in led.items())


def answer(variants: Mapping[str, Scores]) -> list[str]:
    """For each variant, the scores in which it differs from the first by more than the spread over seeds."""
    reference, first = next(iter(variants.items()))
    if len(first["seeds"]) < 2:
        return [f"{_leaders(variants)}One seed cannot tell a difference from luck. Run more with --seeds."]
    sentences = []
    for name, difference in _differences(variants).items():
        found: dict[str, list[str]] = {"better": [], "worse": []}
        for column in COLUMNS:
            mean, interval = _figure(difference, column)
            if column.better and mean and interval and interval[0] * interval[1] > 0:
                verdict = "better" if mean * column.better > 0 else "worse"
                found[verdict].append(f"{column.title} ({_cell(difference, column, '+')})")
        clauses = [f"{verdict} in {'; '.join(scores)}" for verdict, scores in found.items() if scores]
        sentences.append(
            f"Beyond the spread over seeds, {name} is, against {reference}, {', and '.join(clauses)}."
            if clauses
            else f"No score of {name} differs from that of {reference} by more than the spread over seeds."
        )
    return sentences


def markdown(table: Table) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*|<>\[\]&#!~]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))

    header, *rows = ([escape(cell) for cell in row] for row in (table["header"], *table["rows"]))
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [
        "| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |"
        for row in (header, ["-" * width for width in widths], *rows)
    ]
    return "\n".join([f"## {escape(table['title'])}", "", *lines, "", escape(table["note"]), ""])


_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "±": r"$\pm$", "×": r"$\times$", "–": "--", "\n": " "}
    | {"[": "{[}", "*": "{*}"}  # at the start of a row, \\ would take either as its argument
)


def latex(table: Table) -> str:
    header, *rows = (
        " & ".join(cell.translate(_LATEX) for cell in row) + r" \\"
        for row in (table["header"], *table["rows"])
    )
    caption = f"{table['title']}. {table['note']}".translate(_LATEX)
    return "\n".join(
        [
            r"\begin{table}",
            rf"\caption{{{caption}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(table['header']) - 1)}}}",
            *(r"\hline", header, r"\hline", *rows, r"\hline"),
            r"\end{tabular}",
            "\\end{table}\n",
        ]
    )


def write_tables(folder: Path, ablation: Scores) -> None:
    write_text(folder / "ablation.md", "\n".join(map(markdown, ablation["tables"])))
    write_text(folder / "ablation.tex", "\n".join(map(latex, ablation["tables"])))
    rows: list[list[Any]] = [["variant", "kind", "score", "mean", "low", "high", "split", "mixed"]]
    for kind, summaries in (
        ("score", ablation["variants"]),
        ("difference", _differences(ablation["variants"])),
    ):
        for name, summary in summaries.items():
            for column in COLUMNS:
                mean, interval = _figure(summary, column)
                if mean is not None:
                    rows.append(
                        [
                            name,
                            kind,
                            column.key,
                            mean,
                            *(interval or ("", "")),
                            ablation["split"],
                            ablation["mixed"],
                        ]
                    )
    write_csv(folder / "ablation.csv", rows)
