"""The paper's Tables 1 and 2 from an ablation's runs, beside the published figures."""

from collections.abc import Mapping

from ml_collections import ConfigDict

from eeg2img_jax.ablate.statistics import Scores
from eeg2img_jax.ablate.tables import Table
from eeg2img_jax.report import published

# Our variants' names, and the paper's for them.
_METHODS = {
    "acgan": "AC-GAN",
    "acgan_onehot": "AC-GAN, one-hot",
    "thoughtviz": "ThoughtViz",
    "paper": "The paper",
}


def _number(value: float | None, digits: int) -> str:
    return "–" if value is None else f"{value:.{digits}f}"


def paper_tables(variants: Mapping[str, Scores], config: ConfigDict) -> list[Table]:
    """Only for an ablation that has the paper's system and the paper's ten classes."""
    if "paper" not in variants:
        return []
    images = {name: variant["mean"]["images"] for name, variant in variants.items()}
    diversity = {
        name: {key.title(): value for key, value in scores["diversity_by_class"].items()}
        | {"Mean": scores["diversity"]}
        for name, scores in images.items()
    }
    theirs = published.DIVERSITY | {"Mean": published.MEAN_DIVERSITY}
    if set(diversity["paper"]) != set(theirs):
        return []
    size, steps = config.data.image_size, variants["paper"]["mean"]["generator"]["steps"]
    note = f"Ours are {size}×{size}, and the variant paper took {steps:.0f} steps. {published.CAVEAT}"
    tables = [
        {
            "title": "The paper's Table 1: diversity score",
            "note": note,
            "header": ["Class", "The paper, published", "ThoughtViz, published", *variants],
            "rows": [
                [
                    name,
                    *(
                        _number(value, 4)
                        for value in (*pair, *(ours.get(name) for ours in diversity.values()))
                    ),
                ]
                for name, pair in theirs.items()
            ],
        }
    ]
    if "inception_score" in images["paper"]:
        rows = []
        for name, scores in images.items():
            pair = published.INCEPTION_SCORE.get(_METHODS.get(name, ""), (None, None))
            figures = pair[0], scores.get("inception_score_all"), pair[1], scores.get("inception_score")
            rows.append([name, *(_number(value, 2) for value in figures)])
        header = ["Method", "All EEG, published", "All EEG, ours", "Test EEG, published", "Test EEG, ours"]
        tables.append(
            {"title": "The paper's Table 2: Inception Score", "note": note, "header": header, "rows": rows}
        )
    return tables
