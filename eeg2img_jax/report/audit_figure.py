"""The audit's table as bars."""

from pathlib import Path

import numpy as np

from eeg2img_jax.evaluate.audit_results import Audit
from eeg2img_jax.report.audit_document import model_titles, row_title
from eeg2img_jax.runtime.files import replacing

# Okabe and Ito's, which the colour-blind tell apart
_COLOURS = ("#E69F00", "#56B4E9", "#0072B2", "#CC79A7", "#009E73", "#33334D")
_TITLES = {"true": "True classes", "redrawn": "Classes redrawn at random"}


def save_audit_figure(audit: Audit, *paths: Path) -> None:
    import matplotlib.style  # a second to import, which `train` should not pay
    from matplotlib.figure import Figure

    models, chance = model_titles(audit), 100 / len(audit.data.classes)
    highest = max(100 * cell.balanced_accuracy.high for row in audit.rows for cell in row.models.values())
    right = 100 if highest > 25 else 1.1 * max(highest, chance)  # among many classes all shares are small
    thickness = 0.82 / len(models)
    with matplotlib.style.context(["default", {"pdf.fonttype": 42}]):
        figure = Figure(figsize=(10, 1.9 + 0.075 * len(models) * len(audit.rows)), layout="constrained")
        for axes, classes in zip(figure.subplots(1, 2, sharey=True), _TITLES, strict=True):
            rows = [row for row in audit.rows if row.classes == classes]
            for index, (model, title) in enumerate(models.items()):
                places = (
                    np.flatnonzero([model in row.models for row in rows]) - 0.41 + (index + 0.5) * thickness
                )
                cells = [row.models[model] for row in rows if model in row.models]
                shares = [cell.balanced_accuracy for cell in cells]
                values, lows, highs = (
                    100 * np.array([(s.value, s.low, s.high) for s in shares]).reshape(-1, 3).T
                )
                axes.barh(places, values, thickness, color=_COLOURS[index], label=title.split(",")[0])
                axes.hlines(places, lows, highs, color="0.55", linewidth=1.2)
                for place, cell in zip(places, cells, strict=True):
                    area = "–" if cell.auc is None else f"{cell.auc:.2f}"
                    axes.text(1.02 * right, place, area, size=7.5, va="center")
            axes.text(1.02 * right, -0.5, "AUC", size=7.5, va="bottom", weight="bold")
            axes.axvline(chance, color="black", linestyle="--", linewidth=1, label="Chance")
            axes.set_yticks(range(len(rows)), map(row_title, rows))
            axes.set(title=_TITLES[classes], xlabel="Balanced accuracy (%) with 95% interval")
            axes.set(xlim=(0, right), ylim=(len(rows) - 0.5, -0.5))
            axes.spines[["top", "right"]].set_visible(False)
        figure.legend(
            *figure.axes[0].get_legend_handles_labels(),
            loc="outside lower center",
            ncols=7,
            frameon=False,
            fontsize=9,
        )
        figure.suptitle(f"Verdict: {audit.judgement.verdict}", fontweight="bold")
        for path in paths:
            with replacing(path) as draft:
                figure.savefig(
                    draft, dpi=150, metadata={"CreationDate": None} if path.suffix == ".pdf" else None
                )
