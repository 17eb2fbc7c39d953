"""`eeg2img record`."""

import argparse
import shlex
from pathlib import Path

from eeg2img_jax.cli.streams import add_pace_arguments, add_stream_arguments, refuse_changes, stream_options
from eeg2img_jax.runtime.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--images", required=True, metavar="DIR", help="pictures, with one subfolder a class")
    add("--out", required=True, type=Path, metavar="DIR", help="the study: a BIDS folder, new or begun")
    add("--person", required=True, metavar="NAME", help="letters and digits; each call is a new session")
    add_pace_arguments(parser)
    add_stream_arguments(parser)


def run(args: argparse.Namespace) -> None:
    refuse_changes(args)
    import numpy as np

    from eeg2img_jax.live.source import import_extra

    import_extra("aiohttp")
    from eeg2img_jax.live.bids import Session
    from eeg2img_jax.live.headset import Headset, pylsl
    from eeg2img_jax.live.plan import Pace, find_pictures, plan_blocks, planned
    from eeg2img_jax.live.presenter import Presenter
    from eeg2img_jax.live.record import Recorder
    from eeg2img_jax.live.server import open_page

    out, pace = args.out.expanduser(), Pace(args.trials, args.show, args.pause)
    pictures = find_pictures(args.images)
    if out.resolve().is_relative_to(Path(args.images).expanduser().resolve()):
        raise UserError(f"--out {out} lies within --images, where it would pass for a class. Name another.")
    blocks = plan_blocks(pictures, pace, np.random.default_rng())
    session = Session(out, args.person, planned(pictures, blocks))
    with open_page(args.port, not args.no_browser, pylsl.local_clock) as page:
        page.show("job", title=f"Recording {args.person}")
        page.status("Looking for an EEG stream…")
        headset = Headset(stream_options(args), page.note)
        headset.open()
        recorder = Recorder(
            headset, headset.stream_time, Presenter(page, pictures, blocks, pace), session, page
        )
        try:
            recorder.record()
        finally:
            print(recorder.summary())
            if recorder.trials:
                print(f"Next: eeg2img audit {shlex.quote(f'--config.data.eeg={out}')}")
