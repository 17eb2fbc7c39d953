"""The timeline, and real LSL on this machine."""

import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from live_rig import SimulatedHeadset, outlet, pylsl, until

from eeg2img_jax.live.discovery import StreamOptions
from eeg2img_jax.live.headset import Headset
from eeg2img_jax.live.monitor import judge_contact
from eeg2img_jax.live.source import Chunk, Stream, import_extra
from eeg2img_jax.live.timeline import Timeline
from eeg2img_jax.runtime.errors import UserError

RATE = 256
TRUE = 1000 + np.arange(10 * RATE) / RATE


def timeline_of(stamps, size=12, keep_seconds=30):
    timeline = Timeline(Stream("s", ("a",), (0,), RATE), keep_seconds)
    for start in range(0, len(stamps), size):
        part = stamps[start : start + size]
        timeline.append(Chunk(start + np.arange(len(part), dtype=np.float32)[None], part))
    return timeline


@given(st.integers(1, 200), st.integers(0, 9 * RATE), st.floats(-0.4, 0.4))
def test_exact_stamps_give_the_nearest_sample(size, sample, fraction):
    assert timeline_of(TRUE, size).sample_at(TRUE[sample] + fraction / RATE) == sample


@pytest.mark.parametrize(
    ("stamps", "slack"),
    [
        (TRUE + np.random.default_rng(0).exponential(0.01, len(TRUE) // 8).repeat(8), 2),  # packets come late
        (TRUE.reshape(-1, 64)[:, -1].repeat(64), 8),  # bursts are stamped on arrival
        (np.where((TRUE > 1004) & (TRUE < 1004.4), 1004.4, TRUE), 1),  # a stall, and all of it arrives
    ],
)
def test_late_stamps_are_no_dropout_and_barely_move_a_marker(stamps, slack):
    timeline = timeline_of(stamps, size=8)
    assert (timeline.breaks, timeline.settled) == ([], len(TRUE))
    for sample in range(300, 2300, 50):
        assert abs(timeline.sample_at(TRUE[sample]) - sample) <= slack


@pytest.mark.parametrize("jump", [0.15, 3.0, -500.0])
def test_a_lasting_jump_is_a_break(jump):
    stamps = TRUE + jump * (np.arange(len(TRUE)) >= 1000)
    timeline = timeline_of(stamps)
    assert timeline.breaks == [1000]
    assert [timeline.sample_at(stamps[sample]) for sample in (999, 1000, 1500)] == [999, 1000, 1500]
    assert timeline.sample_at(TRUE[1000] + jump / 2) is None


def test_old_samples_are_forgotten_and_the_rest_keep_their_numbers():
    timeline = timeline_of(TRUE, keep_seconds=2)
    assert timeline.samples(2100, 2560)[0].tolist() == list(range(2100, 2560))
    assert timeline.sample_at(TRUE[2200]) == 2200
    assert timeline.sample_at(TRUE[100]) is None


def test_contact():
    seconds, noise = np.arange(512) / RATE, np.random.default_rng(0).normal(0, 1, 512)
    hum = 80 * np.sin(2 * np.pi * 60 * seconds)
    x = 4200 + np.stack([15 * noise + 500 * seconds, 0 * noise, 15 * noise + hum, 300 * noise])
    assert judge_contact(x, RATE)[0] == ["good", "flat", "mains", "noisy"]


def test_a_missing_extra_is_a_short_error():
    with pytest.raises(UserError, match=r"pip install \"\.\[live\]\""):
        import_extra("not_installed_anywhere")


def test_no_stream_and_several_streams():
    with pytest.raises(UserError, match="No stream called Absent was found"):
        Headset(StreamOptions("Absent", wait=0), print)
    outlets = [outlet(name, ["O1"]) for name in ("Left", "Right's <b>")]
    with pytest.raises(UserError, match=r"several EEG streams: Left .*Right's <b>.*--stream"):
        Headset(StreamOptions(), print)
    assert Headset(StreamOptions("right's <b>"), print).stream.name == outlets[1].get_info().name()


def pulled(headset, count):
    chunks = []
    until(lambda: chunks.append(headset.pull()) or sum(len(chunk.stamps) for chunk in chunks) >= count)
    return np.hstack([chunk.x for chunk in chunks]), np.hstack([chunk.stamps for chunk in chunks])


@pytest.mark.parametrize(
    ("labels", "unit", "scale", "clock", "channels"),
    [
        (["", ""], "", 1e-6, pylsl.local_clock, ("ch1", "ch2")),
        (["Counter", "AF3"], "-3", 1e-3, time.time, ("Counter", "AF3")),
        (["TP9", "Right AUX"], "microvolts", 1, lambda: 5e6 + pylsl.local_clock(), ("TP9", "Right AUX")),
    ],
)
def test_units_and_clocks_of_streams(labels, unit, scale, clock, channels):
    sender = outlet(f"Units {unit}", labels, unit=unit)
    headset = Headset(StreamOptions(f"Units {unit}"), print)
    headset.open()
    microvolts, sent_at = np.random.default_rng(0).normal(0, 20, (2, 32)), pylsl.local_clock()
    sender.push_chunk(scale * microvolts.T, clock())
    x, stamps = pulled(headset, 32)
    eeg = list(headset.stream.eeg)
    assert (headset.stream.channels, len(eeg)) == (channels, 1 if unit else 2)
    np.testing.assert_allclose(x[eeg], microvolts[eeg], rtol=1e-5)
    assert headset.stream_time(sent_at) == pytest.approx(stamps[-1], abs=0.5)


def test_a_restarted_stream_is_taken_up_again():
    first = SimulatedHeadset("Restarts")
    headset = Headset(StreamOptions("Restarts"), print)
    headset.open()
    pulled(headset, 12)
    first.stop()
    until(lambda: headset.pull() and headset.silent_seconds > 0.6)
    second = SimulatedHeadset("Restarts")
    assert pulled(headset, 12)[1][0] > second.began
    second.stop()
