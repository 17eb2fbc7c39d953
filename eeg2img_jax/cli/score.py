"""`eeg2img score`: scores of any folder of images."""

import argparse

from eeg2img_jax.runtime.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", metavar="IMAGES", help="a folder of generated images, subfolders included")
    parser.add_argument("--reference", required=True, metavar="DIR", help="a folder of real images")
    parser.add_argument("--samples", type=int, metavar="N", help="most images of each folder (default: all)")
    parser.add_argument("--seed", type=int, default=0, help="for subsets, splits and resamples (default: 0)")
    parser.add_argument(
        "--weights", default="", metavar="DIR", help="the pretrained networks (default: download)"
    )
    parser.add_argument("--json", action="store_true", help="print every figure and its method as JSON")


def run(args: argparse.Namespace) -> None:
    if args.changes:
        raise UserError(f"score takes no --config.{next(iter(args.changes))}. See `eeg2img score --help`.")
    from eeg2img_jax import evaluate
    from eeg2img_jax.report.folder_scores import score_table
    from eeg2img_jax.runtime import startup
    from eeg2img_jax.runtime.files import to_json

    startup.setup()
    scores = evaluate.score_folders(
        args.images, args.reference, samples=args.samples, seed=args.seed, weights=args.weights
    )
    print(to_json(scores) if args.json else score_table(scores))
