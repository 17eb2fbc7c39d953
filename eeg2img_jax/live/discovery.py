"""Finding streams of Lab Streaming Layer, and reading what they say of themselves."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from eeg2img_jax.data.readers.channels import pick_eeg
from eeg2img_jax.data.readers.signals import LEAST_HZ, MOST_HZ
from eeg2img_jax.data.readers.text import fold, listed
from eeg2img_jax.live.source import Stream
from eeg2img_jax.runtime.errors import UserError

REPLAY_ID = "eeg2img-replay"  # begins the source_id of a stream that ends with its file


@dataclass(frozen=True)
class StreamOptions:
    """The flags of the same names."""

    stream: str = ""
    markers: str = ""
    channel_names: tuple[str, ...] = ()
    unit: str = "auto"
    wait: float = 10.0


def plain(name: str) -> str:
    return " ".join("".join(letter if letter.isprintable() else " " for letter in name).split())


def called(name: str, streams: Sequence[Any]) -> list[Any]:
    return [info for info in streams if fold(name) in (fold(info.name()), fold(info.source_id()))]


def only_one(streams: Sequence[Any], kind: str, flag: str) -> Any:
    if len(streams) > 1:
        names = listed(sorted(plain(f"{info.name()} (id {info.source_id() or 'none'})") for info in streams))
        raise UserError(f"There are several {kind} streams: {names}. Give one's name or id with {flag}.")
    return streams[0] if streams else None


def find_eeg(resolver: Any, options: StreamOptions) -> Any:
    def candidates() -> list[Any]:
        streams = resolver.results()
        if options.stream:
            return called(options.stream, streams)
        return [info for info in streams if fold(info.type()) == "eeg"]

    deadline = time.monotonic() + options.wait
    while not candidates() and time.monotonic() < deadline:
        time.sleep(0.05)
    time.sleep(0.7)  # A second headset answers by the next round of queries.
    if info := only_one(candidates(), "EEG", "--stream"):
        return info
    others = listed(sorted(plain(f"{info.name()} (type {info.type()})") for info in resolver.results()))
    wanted = f"stream called {options.stream}" if options.stream else "EEG stream"
    raise UserError(
        f"No {wanted} was found in {options.wait:g} s. Other streams: {others}. Start the headset's LSL "
        "stream, or name one with --stream. Without a headset, try: eeg2img replay demo"
    )


def channel_facts(info: Any, tag: str) -> list[str]:
    values, channel = [], info.desc().child("channels").child("channel")
    while not channel.empty():
        values.append(plain(channel.child_value(tag)))
        channel = channel.next_sibling("channel")
    return values if len(values) == info.channel_count() else [""] * info.channel_count()


def describe(info: Any, options: StreamOptions) -> Stream:
    name, count, rate_hz = plain(info.name()), info.channel_count(), info.nominal_srate()
    if not LEAST_HZ <= rate_hz <= MOST_HZ:
        raise UserError(
            f"The stream {name} has a rate of {rate_hz:g} Hz, but raw EEG has {LEAST_HZ} to "
            f"{MOST_HZ:,} Hz. Stream the raw signal, or choose another with --stream."
        )
    if options.channel_names and len(options.channel_names) != count:
        raise UserError(
            f"--channel-names has {len(options.channel_names)} names, and the stream {name} has {count} "
            "channels. Name them all, in the stream's order."
        )
    # The names go into tables, where these first letters would begin a formula or a quotation.
    labels = [re.sub(r'^[=+\-@" ]+', "", n) for n in options.channel_names or channel_facts(info, "label")]
    channels = tuple(label or f"ch{place + 1}" for place, label in enumerate(labels))
    allowed = [fold(kind) in ("", "eeg") for kind in channel_facts(info, "type")]
    try:
        eeg = pick_eeg(channels, (), allowed if any(allowed) else None)
    except UserError:
        eeg = []
    if not eeg or len(set(channels)) < count:
        raise UserError(
            f"The stream {name} has the channels {listed(channels)}, which repeat a name or hold no EEG. "
            "Name them with --channel-names, as in TP9,AF7,AF8,TP10."
        )
    return Stream(name, channels, tuple(eeg), rate_hz)
