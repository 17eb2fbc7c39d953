"""`eeg2img score`: scores of any folder of images."""

import argparse
from typing import Any

from eeg2img_jax.runtime.errors import UserError

_TITLES = {
    "inception_score": "Inception Score",
    "fid": "FID",
    "kid": "KID",
    "precision": "Precision",
    "recall": "Recall",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", metavar="IMAGES", help="a folder of generated images, subfolders included")
    parser.add_argument("--reference", required=True, metavar="DIR", help="a folder of real images")
    parser.add_argument("--samples", type=int, metavar="N", help="most images of each folder (default: all)")
    parser.add_argument("--seed", type=int, default=0, help="for subsets, splits and resamples (default: 0)")
    parser.add_argument(
        "--weights", default="", metavar="DIR", help="Inception's weights (default: download)"
    )
    parser.add_argument("--json", action="store_true", help="print every figure and its method as JSON")


def _table(scores: dict[str, Any]) -> str:
    lines = [f"{'':16}{'Score':>10}{'Spread':>10}{'Real':>10}"]
    for name, title in _TITLES.items():
        figures = (scores[name + suffix] for suffix in ("", "_std", "_real"))
        lines.append(f"{title:16}" + "".join(f"{'-' if x is None else f'{x:.4g}':>10}" for x in figures))
    method = scores["fid_method"]
    return "\n".join(lines) + (
        "\n\n{samples} images against {reference} real ones. "
        "Real is {real_samples} of the real ones against the other {real_reference}.\n"
        "Network: {network}; scores from the 2015 TensorFlow network don't compare.\n"
        "Resize: {resize}. Seed: {seed}."
    ).format_map(method)


def run(args: argparse.Namespace) -> None:
    if args.changes:
        raise UserError(f"score takes no --config.{next(iter(args.changes))}. See `eeg2img score --help`.")
    from eeg2img_jax import evaluate
    from eeg2img_jax.runtime import startup
    from eeg2img_jax.runtime.files import to_json

    startup.setup()
    scores = evaluate.score_folders(
        args.images, args.reference, samples=args.samples, seed=args.seed, weights=args.weights
    )
    print(to_json(scores) if args.json else _table(scores))
