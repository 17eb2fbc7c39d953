"""`eeg2img replay`."""

import argparse

from eeg2img_jax.cli.streams import refuse_changes, within


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("eeg", metavar="FILE", help="a file or folder of recordings, or demo")
    add("--speed", type=within(0.1, 50), default=1.0, metavar="X", help="times real time (default: 1)")
    add("--name", default="eeg2img-replay", help="of the EEG stream (default: eeg2img-replay)")
    parser.epilog = "--config.data.KEY=VALUE changes how files are read, as in --config.data.rate_hz=128."


def run(args: argparse.Namespace) -> None:
    refuse_changes(args, allowed="data.")
    from eeg2img_jax.config import default_config, override
    from eeg2img_jax.live.broadcast import broadcast
    from eeg2img_jax.live.playback import Playback

    settings = override(default_config(), args.changes).data
    broadcast(Playback(args.eeg, settings, args.speed), args.name or "eeg2img-replay")
