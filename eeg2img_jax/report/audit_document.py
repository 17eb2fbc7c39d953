"""An audit as the contents of audit.json, and those as text for the terminal."""

import textwrap
from collections.abc import Sequence
from typing import Any

import msgspec

from eeg2img_jax.evaluate.audit_results import ALPHA, Audit, Cell, PermutationTest, Row
from eeg2img_jax.report.audit_terms import CHEAP_TITLES
from eeg2img_jax.report.audit_words import AMONG, HELD_OUT, advice, best_honest_cell, per_cent, sentences
from eeg2img_jax.report.words import is_imbalanced

FORMAT = 2
_MOST_PEOPLE_PRINTED = 12

Document = dict[str, Any]


def model_titles(audit: Audit) -> dict[str, str]:
    return CHEAP_TITLES | ({"encoder": "Encoder"} if audit.encoder else {})


def row_title(row: Row) -> str:
    return HELD_OUT[row.split].capitalize() + " (mixed)" * row.mixed


def _table(audit: Audit) -> list[list[str]]:
    """A line for each model, so that it fits a terminal. Each has its true and its redrawn figures."""

    def figures(cell: Cell | None) -> list[str]:
        if cell is None:
            return ["–", "–"]
        share = cell.balanced_accuracy
        value, low, high = (per_cent(audit, each) for each in (share.value, *share.interval))
        return [f"{value} ({low}–{high})", "–" if cell.auc is None else f"{cell.auc:.2f}"]

    titles, rows = model_titles(audit), {(row.split, row.classes): row for row in audit.rows}
    return [["Tested on", "Model", "Balanced accuracy", "AUC", "With redrawn classes", "AUC"]] + [
        [
            row_title(row),
            titles[model].split(",")[0],
            *figures(cell),
            *figures(rows[row.split, "redrawn"].models.get(model)),
        ]
        for row in audit.rows
        if row.classes == "true"
        for model, cell in row.models.items()
    ]


def _caption(audit: Audit) -> str:
    encoder = ""
    if fits := audit.encoder:
        where = "the first fold" if fits.folds == 1 else f"up to {fits.folds} folds"
        steps = f" for {fits.steps} steps," * bool(fits.steps)
        encoder = f"; the encoder ({fits.model}) is fitted{steps} on {where}"
        encoder += " of one split, as the set is large" * fits.one_row
    chance = per_cent(audit, 1 / len(audit.data.classes))
    unequal = ""
    if is_imbalanced(audit.majority, 1 / len(audit.data.classes)):
        unequal = f", although the commonest class has {audit.majority:.1%} of the windows"
    return (
        "Balanced accuracy is the mean over the classes of the per cent decoded rightly, with its 95% "
        f"interval. Chance is {chance}%{unequal}; for AUC it is 0.5. The cheap models are cross-validated"
        f"{encoder}. Redrawn classes are shuffled among {AMONG[audit.redrawn_among]}, so a score clearly "
        "above chance with them is leakage."
    )


def _cell(cell: Cell) -> Document:
    return {
        "balanced_accuracy": cell.balanced_accuracy.value,
        "balanced_accuracy_interval": cell.balanced_accuracy.interval,
        "auc": cell.auc,
        "accuracy": cell.accuracy.value,
        "interval": cell.accuracy.interval,
        "interval_about": cell.balanced_accuracy.about,
    }


def _test(test: PermutationTest | None, **more: Any) -> Document | None:
    return vars(test) | {"permuted_among": AMONG[test.among]} | more if test else None


def audit_document(audit: Audit) -> Document:
    found, honest = audit.judgement, best_honest_cell(audit)

    def best(score: str, classes: str) -> dict[str, float]:
        rows = (row for row in audit.rows if row.classes == classes)
        return {r.split: max(getattr(r.models[m], score).value for m in CHEAP_TITLES) for r in rows}

    document = {
        "format": FORMAT,
        "verdict": found.verdict,
        "sentences": sentences(audit),
        "advice": advice(found),
        "by_person": {
            audit.data.people[each.person]: {"number": each.person + 1, "verdict": each.verdict, "p": each.p}
            for each in found.by_person
        },
        "contrasts": found.contrasts,
        "set_aside": found.set_aside,
        "honest_split": found.honest.split if found.honest else None,
        "tests": {
            "alpha": ALPHA,
            "permutations": found.permutations,
            "honest": _test(found.honest, balanced_accuracy=honest and honest[1].balanced_accuracy.value),
            "shared": _test(found.shared),
        },
        "design": found.design,
        "balanced_accuracy": best("balanced_accuracy", "true"),
        "balanced_accuracy_redrawn": best("balanced_accuracy", "redrawn"),
        "accuracy": best("accuracy", "true"),
        "accuracy_redrawn": best("accuracy", "redrawn"),
        "accuracy_method": "the best of the cheap models, cross-validated",
        "chance": 1 / len(audit.data.classes),
        "majority": audit.majority,
        "identifies": {
            level: {key: value for key, value in vars(identity).items() if value is not None}
            for level, identity in audit.identifies.items()
        },
        "data": audit.data,
        "handling": audit.handling,
        "models": model_titles(audit),
        "rows": [
            vars(row)
            | {"held_out": HELD_OUT[row.split], "models": {m: _cell(c) for m, c in row.models.items()}}
            for row in audit.rows
        ],
        "table": _table(audit),
        "caption": _caption(audit),
    }
    return msgspec.json.decode(msgspec.json.encode(document))


def without_repeats(table: Sequence[Sequence[str]]) -> list[list[str]]:
    """Each split is named on its first line only."""
    above = ["", *(row[0] for row in table)]
    return [[row[0] * (row[0] != last), *row[1:]] for row, last in zip(table, above, strict=False)]


def aligned(table: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]


def summarise_audit(audit: Document) -> str:
    lines = aligned(without_repeats(audit["table"]))
    lines += ["", textwrap.fill(audit["caption"], 100), "", f"Verdict: {audit['verdict']}"]
    lines += [textwrap.fill(sentence, 100) for sentence in audit["sentences"]]
    people = audit["by_person"]
    if audit["verdict"] == "decodable" and 1 < len(people) <= _MOST_PEOPLE_PRINTED:
        rows = [
            [f"Person {p['number']}", name, p["verdict"], f"p = {p['p']:.3f}"] for name, p in people.items()
        ]
        lines += ["", *aligned(rows)]
    lines += ["", "What to change:"] * bool(audit["advice"])
    lines += [textwrap.fill(f"- {advice}", 100, subsequent_indent="  ") for advice in audit["advice"]]
    return "\n".join(lines)
