"""Flags that `record`, `live` and `replay` share."""

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from eeg2img_jax.runtime.errors import UserError

if TYPE_CHECKING:
    from eeg2img_jax.live.discovery import StreamOptions


def within(least: float, most: float, kind: type = float) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not least <= kind(text) <= most:
            raise argparse.ArgumentTypeError(f"must be from {least:g} to {most:g}, not {text}")
        return kind(text)

    return number


def names(text: str) -> tuple[str, ...]:
    return tuple(" ".join(name.split()) for name in text.split(",") if name.strip())


def add_pace_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("showing pictures").add_argument
    add("--trials", type=within(2, 100_000, int), default=300, metavar="N", help="in all (default: 300)")
    add("--show", type=within(0.25, 20), default=0.8, metavar="S", help="seconds a picture (default: 0.8)")
    add("--pause", type=within(0.1, 20), default=0.5, metavar="S", help="mean seconds between (default: 0.5)")


def add_stream_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the stream").add_argument
    add("--stream", default="", metavar="NAME", help="its name or id (default: the only one of type EEG)")
    add("--channel-names", type=names, default=(), metavar="A,B", help="for a stream that names none")
    add(
        "--unit", default="auto", choices=("auto", "uV", "mV", "V"), help="if it declares none or a wrong one"
    )
    add("--wait", type=within(0, 86_400), default=10.0, metavar="S", help="how long to look (default: 10)")
    add = parser.add_argument_group("the page").add_argument
    add("--port", type=within(0, 65_535, int), default=0, help="on 127.0.0.1 (default: a free one)")
    add("--no-browser", action="store_true", help="only print its address")


def stream_options(args: argparse.Namespace) -> "StreamOptions":
    from eeg2img_jax.live.discovery import StreamOptions

    return StreamOptions(args.stream, getattr(args, "markers", ""), args.channel_names, args.unit, args.wait)


def refuse_changes(args: argparse.Namespace, allowed: str = "") -> None:
    for name in args.changes:
        if not allowed or not name.startswith(allowed):
            raise UserError(f"--config.{name} has no bearing on `{args.command}`. Leave it out; see --help.")
