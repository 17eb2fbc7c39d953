"""What `eeg2img score` prints."""

from typing import Any

from eeg2img_jax.evaluate.plain import from_plain
from eeg2img_jax.evaluate.results import Quality


def score_table(plain: dict[str, Any]) -> str:
    scores = from_plain(plain, Quality)
    measures = {
        "KID by DINOv2": scores.dino_kid,
        "Inception Score": scores.inception_score,
        "FID": scores.fid,
        "KID": scores.kid,
        "Precision": scores.precision,
        "Recall": scores.recall,
    }
    lines = [f"{'':16}{'Score':>10}{'Spread':>10}{'Real':>10}"]
    for title, each in measures.items():
        if each:
            cells = ("-" if x is None else f"{x:.4g}" for x in (each.value, each.std, each.real))
            lines.append(f"{title:16}" + "".join(cell.rjust(10) for cell in cells))
    assert scores.fid
    return "\n".join(lines) + (
        "\n\n{samples} images against {reference} real ones. "
        "Real is {real_samples} of the real ones against the other {real_reference}.\n"
        "Inception is {network}; scores from the 2015 TensorFlow network don't compare.\n"
        "Resize: {resize}. Seed: {seed}."
    ).format_map(scores.fid.method)
