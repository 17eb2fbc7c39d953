"""`eeg2img generate`."""

import argparse
from pathlib import Path

from eeg2img_jax.runtime.errors import UserError

_MOST = 2**31 - 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="the model/ folder of a finished run")
    add("eeg", nargs="+", metavar="EEG", help="files or folders of recordings, labelled or not")
    add("--out", required=True, type=Path, metavar="DIR", help="where images/ and manifest.csv go")
    add("--pool", action="store_true", help="one image for each recording, from the mean of its codes")
    add("--step", type=int, metavar="N", help="samples from one window to the next (default: as in training)")
    add("--seed", type=int, default=0, help="for the generator's noise (default: 0)")
    add("--batch-size", type=int, default=16, metavar="N", help="images drawn between writes (default: 16)")
    add("--overwrite", action="store_true", help="replace files of the same names in DIR")
    parser.epilog = "--config.data.KEY=VALUE changes how files are read, as in --config.data.rate_hz=128."


def run(args: argparse.Namespace) -> None:
    ranges = ("--seed", args.seed, 0), ("--batch-size", args.batch_size, 1), ("--step", args.step, 1)
    for flag, value, least in ranges:
        if value is not None and not least <= value <= _MOST:
            raise UserError(f"{flag} must be from {least} to {_MOST}, not {value}.")

    from eeg2img_jax.pipeline import generation
    from eeg2img_jax.report import summarise_model
    from eeg2img_jax.runtime import startup
    from eeg2img_jax.saved.model import load_model
    from eeg2img_jax.saved.predictor import Predictor

    startup.setup()
    model, params = load_model(args.model)
    changes = args.changes | ({"data.step": args.step} if args.step else {})
    predictor = Predictor(model, params, changes)
    windows = predictor.read(*args.eeg)
    count = generation.write_images(
        predictor,
        windows,
        args.out,
        seed=args.seed,
        batch_size=args.batch_size,
        pool=args.pool,
        overwrite=args.overwrite,
    )
    print("The model's own test:", *filter(None, summarise_model(model.scores)), sep="\n")
    print(f"Wrote {count:,} image{'s' * (count != 1)}, manifest.csv and contact_sheet.png to {args.out}.")
