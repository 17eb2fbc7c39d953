"""An audit as text and as a figure. Both are made from the contents of audit.json alone."""

import textwrap
from pathlib import Path
from typing import Any

import numpy as np

from eeg2img_jax.runtime.files import replacing

Audit = dict[str, Any]
_COLOURS = ("#E69F00", "#56B4E9", "#009E73", "#33334D")  # Okabe and Ito's, which the colour-blind tell apart
_TITLES = {"true": "True classes", "redrawn": "Classes redrawn at random"}


def _held_out(row: dict[str, Any]) -> str:
    return row["held_out"].capitalize() + " (mixed)" * row["mixed"]


def table_text(audit: Audit) -> list[list[str]]:
    """The header and the rows, in per cent."""

    def cell(model: dict[str, Any]) -> str:
        low, high = model["interval"]
        return f"{100 * model['accuracy']:.1f} ({100 * low:.1f}–{100 * high:.1f})"

    header = ["Tested on", "Classes", *(name.split(",")[0] for name in audit["models"].values())]
    return [header] + [[_held_out(r), r["classes"], *map(cell, r["models"].values())] for r in audit["rows"]]


def summarise_audit(audit: Audit) -> str:
    widths = [max(map(len, column)) for column in zip(*audit["table"], strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in audit["table"]]
    lines += ["", textwrap.fill(audit["caption"], 100), "", f"Verdict: {audit['verdict']}"]
    lines += [textwrap.fill(sentence, 100) for sentence in audit["sentences"]]
    lines += ["", "What to change:"] * bool(audit["advice"])
    lines += [textwrap.fill(f"- {advice}", 100, subsequent_indent="  ") for advice in audit["advice"]]
    return "\n".join(lines)


def save_figure(audit: Audit, *paths: Path) -> None:
    from matplotlib.figure import Figure  # a second to import, which `train` should not pay here

    figure = Figure(figsize=(10, 1.7 + 0.38 * len(audit["rows"])), layout="constrained")
    models, thickness = audit["models"], 0.8 / len(audit["models"])
    for axes, classes in zip(figure.subplots(1, 2, sharey=True), _TITLES, strict=True):
        rows = [row for row in audit["rows"] if row["classes"] == classes]
        for index, (key, name) in enumerate(models.items()):
            places = np.arange(len(rows)) - 0.4 + (index + 0.5) * thickness
            cells = [row["models"][key] for row in rows]
            axes.barh(
                places, [100 * c["accuracy"] for c in cells], thickness, color=_COLOURS[index], label=name
            )
            axes.hlines(
                places, *(100 * np.array([c["interval"] for c in cells]).T), color="0.5", linewidth=1.2
            )
        axes.axvline(100 * audit["chance"], color="black", linestyle="--", linewidth=1, label="Chance")
        axes.set_yticks(range(len(rows)), map(_held_out, rows))
        axes.set(title=_TITLES[classes], xlabel="Accuracy (%) with 95% interval", xlim=(0, 100))
        axes.set_ylim(len(rows) - 0.5, -0.5)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    figure.suptitle(f"Verdict: {audit['verdict']}", fontweight="bold")
    for path in paths:
        with replacing(path) as draft:
            figure.savefig(draft, dpi=150, metadata={"CreationDate": None} if path.suffix == ".pdf" else None)
