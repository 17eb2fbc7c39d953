"""The job behind `eeg2img replay`: a playback as streams of Lab Streaming Layer."""

import time
import uuid

from eeg2img_jax.live.discovery import REPLAY_ID
from eeg2img_jax.live.playback import Playback
from eeg2img_jax.live.source import import_extra
from eeg2img_jax.runtime import console

pylsl = import_extra("pylsl")

_LINGER_SECONDS = 2.0


def broadcast(playback: Playback, name: str) -> None:
    """Plays once, from when the first program subscribes."""
    stream, source_id = playback.stream, f"{REPLAY_ID}-{uuid.uuid4().hex[:8]}"
    info = pylsl.StreamInfo(name, "EEG", len(stream.channels), stream.rate_hz, "float32", source_id)
    info.set_channel_labels(list(stream.channels))
    info.set_channel_types("EEG")
    info.set_channel_units("microvolts")
    marker_info = pylsl.StreamInfo(f"{name}-markers", "Markers", 1, 0, "string", f"{source_id}-markers")
    streams = f"the streams {name} and {name}-markers" if playback.has_events else f"the stream {name}"
    console.say(
        f"{stream.name}: {len(stream.channels)} channels at {stream.rate_hz:g} Hz for "
        f"{playback.seconds:,.0f} s, as {streams}.\n"
        "Anyone on the local network can read this. `eeg2img live MODEL --replay FILE` opens no stream."
    )
    # Markers first: whoever finds the EEG then finds them too.
    markers = pylsl.StreamOutlet(marker_info) if playback.has_events else None
    eeg = pylsl.StreamOutlet(info)
    console.say("Waiting for a program to read the EEG, such as `eeg2img live MODEL`. Ctrl-C stops.")
    while not eeg.have_consumers():
        time.sleep(0.02)
    if markers:
        markers.wait_for_consumers(1.0)
    console.say("Playing.")
    began = pylsl.local_clock()
    while (chunk := playback.pull()) is not None:
        for marker in chunk.markers:
            assert markers
            markers.push_sample([marker.name], began + marker.time)
        eeg.push_chunk(chunk.x.T, (began + chunk.stamps).tolist())
    # Closing an outlet drops what it has not sent yet.
    time.sleep(_LINGER_SECONDS)
    console.say("Played to the end.")
