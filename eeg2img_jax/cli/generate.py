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
    pooling = parser.add_mutually_exclusive_group().add_argument
    pooling("--pool", action="store_true", help="one answer for each recording, or for each class in it")
    pooling("--pool-trials", type=int, metavar="N", help="one answer for every N trials of a class")
    add("--gallery", metavar="DIR", help="a model of pairs: the candidates (default: its test pictures)")
    add("--person", default="", metavar="NAME", help="a model of pairs: who this is (default: by the files)")
    add("--step", type=int, metavar="N", help="samples from one window to the next (default: as in training)")
    add("--seed", type=int, default=0, help="for the generator's noise (default: 0)")
    add("--batch-size", type=int, default=16, metavar="N", help="images drawn between writes (default: 16)")
    add("--overwrite", action="store_true", help="replace files of the same names in DIR")
    parser.epilog = "--config.data.KEY=VALUE changes how files are read, as in --config.data.rate_hz=128."


def run(args: argparse.Namespace) -> None:
    ranges = ("--seed", args.seed, 0), ("--batch-size", args.batch_size, 1), ("--step", args.step, 1)
    for flag, value, least in (*ranges, ("--pool-trials", args.pool_trials, 1)):
        if value is not None and not least <= value <= _MOST:
            raise UserError(f"{flag} must be from {least} to {_MOST}, not {value}.")

    from eeg2img_jax.pipeline.generation import write_answers
    from eeg2img_jax.pipeline.matching import write_matches
    from eeg2img_jax.report.contact_sheet import summarise_answers
    from eeg2img_jax.report.pairs_files import summarise_matches
    from eeg2img_jax.runtime import startup
    from eeg2img_jax.runtime.outputs import OutputFolder
    from eeg2img_jax.saved.gallery import with_gallery
    from eeg2img_jax.saved.model import load_model
    from eeg2img_jax.saved.predictor import Predictor

    startup.setup()
    model, params = load_model(args.model)
    changes = args.changes | ({"data.step": args.step} if args.step else {})
    if not model.paired and (args.gallery or args.person):
        raise UserError("--gallery and --person are for a model that was trained with --config pairs.")
    if args.gallery:
        params = with_gallery(model, params, args.gallery, changes.pop("eval.weights", ""))
    predictor = Predictor(model, params, changes)
    windows = predictor.read(*args.eeg)
    output = OutputFolder(args.out, "generate", args.overwrite)
    options = {
        "pool": args.pool,
        "pool_trials": args.pool_trials or 0,
        "seed": args.seed,
        "batch_size": args.batch_size,
    }
    if model.paired:
        matches = write_matches(predictor, windows, output, person=args.person, **options)
        print(summarise_matches(matches, model.scores))
        count, last = len(matches.files), "embeddings.npz"
    else:
        answers = write_answers(predictor, windows, output, **options)
        print(summarise_answers(answers, model.scores))
        count, last = len(answers.files), "predictions.csv"
    images = f"{count:,} image{'s' * (count != 1)}, contact_sheet.png, " * bool(count)
    print(f"Wrote {images}manifest.csv and {last} to {args.out}.")
