"""`eeg2img live`."""

import argparse
import math
import time
from contextlib import nullcontext
from typing import cast

from eeg2img_jax.cli.streams import (
    add_pace_arguments,
    add_stream_arguments,
    names,
    refuse_changes,
    stream_options,
    within,
)
from eeg2img_jax.runtime.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="the model/ folder of a finished run")
    add("--replay", metavar="FILE", help="play a file, a folder or demo, and open no stream")
    add("--speed", type=within(0.1, math.inf), metavar="X", help="of --replay (default: 1; --no-page: inf)")
    add("--no-page", action="store_true", help="print a line of JSON for each decision")
    add(
        "--sure",
        type=within(0, 1),
        default=0.9,
        metavar="P",
        help="least probability of an answer (default: 0.9)",
    )
    add(
        "--step",
        type=within(1, 10**9, int),
        metavar="N",
        help="samples between windows (default: as in training)",
    )
    add("--person", metavar="NAME", help="who wears the headset, if the model was trained on them")
    add("--markers", default="", metavar="NAME", help="the marker stream (default: the only one)")
    add("--onsets", type=names, default=(), metavar="A,B", help="the markers that begin trials")
    add("--slide", action="store_true", help="go on between trials, if the model does not need onsets")
    add("--images", metavar="DIR", help="show these pictures, one subfolder a class, and decode each")
    add_pace_arguments(parser)
    add_stream_arguments(parser)
    parser.epilog = "--config.data.KEY=VALUE changes how EEG is read, as in --config.data.classes=1=cat."


def _refuse_conflicts(args: argparse.Namespace) -> None:
    refuse_changes(args, allowed="data.")
    for flag, others in (
        ("replay", ("images", "stream", "markers", "channel_names")),
        ("images", ("no_page", "markers", "onsets")),
    ):
        for other in others:
            if getattr(args, flag) and getattr(args, other):
                raise UserError(
                    f"--{flag} and --{other.replace('_', '-')} do not go together. Leave out one."
                )
    if args.speed and not args.replay:
        raise UserError("--speed is for --replay. A stream comes at its own speed.")


def run(args: argparse.Namespace) -> None:
    _refuse_conflicts(args)
    from eeg2img_jax.runtime import console, startup

    startup.setup()
    from eeg2img_jax.live.source import import_extra

    clock = time.monotonic if args.replay else import_extra("pylsl").local_clock
    if not args.no_page:
        import_extra("aiohttp")
        from eeg2img_jax.live.server import Page, open_page

    from eeg2img_jax.live import start
    from eeg2img_jax.live.decoding import DecodeOptions, find_person
    from eeg2img_jax.live.plan import Pace, find_pictures
    from eeg2img_jax.live.viewer import Viewer
    from eeg2img_jax.report import summarise_model
    from eeg2img_jax.saved.model import load_model
    from eeg2img_jax.saved.predictor import Predictor

    model, params = load_model(args.model)
    if model.paired:
        raise UserError(
            f"{args.model} finds pictures, and a stream is decoded by class. Use `eeg2img generate`."
        )
    if not model.classes:
        raise UserError(
            f"{args.model} was trained on pairs, and `live` decides between classes. Train without "
            "--config pairs, or record and then run `eeg2img generate`."
        )
    if args.slide and model.needs_onsets:
        raise UserError("--slide: this model reads a response that is locked to the stimulus. Leave it out.")
    predictor = Predictor(
        model, params, args.changes | ({"data.step": args.step} if args.step else {}), rows=1
    )
    options = DecodeOptions(args.sure, args.onsets, args.slide, find_person(model.people, args.person))
    pictures = find_pictures(args.images, model.classes) if args.images else []
    console.say("\n".join(["The model's own test:", *filter(None, summarise_model(model.scores))]))
    with (
        nullcontext(Viewer()) if args.no_page else open_page(args.port, not args.no_browser, clock) as viewer
    ):
        viewer.show("job", title="Live")
        if args.replay:
            speed = args.speed or (math.inf if args.no_page else 1.0)
            start.watch_file(predictor, args.replay, speed, options, viewer, args.no_page)
        elif pictures:
            pace = Pace(args.trials, args.show, args.pause)
            start.watch_pictures(
                predictor, stream_options(args), pictures, pace, options, cast("Page", viewer)
            )
        else:
            start.watch_stream(predictor, stream_options(args), options, viewer, args.no_page)
