"""`live`: where its windows lie, how it pools them, and that it agrees with files."""

import json
import math
import shutil
import threading
from dataclasses import replace

import mne
import numpy as np
import pytest
from live_rig import CHROMIUM, Browser, SimulatedHeadset, until
from scipy.special import softmax
from simulated import CHANNELS, CLASSES

from eeg2img_jax import cli
from eeg2img_jax.data.timing import Timing
from eeg2img_jax.live import start
from eeg2img_jax.live.broadcast import broadcast
from eeg2img_jax.live.decoding import DecodeOptions
from eeg2img_jax.live.discovery import StreamOptions
from eeg2img_jax.live.evidence import Evidence
from eeg2img_jax.live.playback import Playback
from eeg2img_jax.live.schedule import Layout, MarkerRule, Schedule, Slot
from eeg2img_jax.live.server import open_page
from eeg2img_jax.live.source import Chunk, Marker, Stream
from eeg2img_jax.live.timeline import Timeline
from eeg2img_jax.live.viewer import Viewer
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.saved.model import load_model
from eeg2img_jax.saved.predictor import Predictor

LOCKED = Layout(start=-10, window=50, step=50, count=2, slides=False)
SLIDING = Layout(start=0, window=100, step=100, count=1, slides=True)


def slots(layout, onsets, gap_at=math.inf):
    """Of 6 s at 100 Hz, as (start, trial)."""
    timeline, found = Timeline(Stream("s", ("a",), (0,), 100)), []
    schedule = Schedule(timeline, layout, print)
    stamps = np.arange(600) / 100 + (np.arange(600) >= gap_at)
    for first in range(0, 600, 5):
        timeline.append(Chunk(np.zeros((1, 5)), stamps[first : first + 5]))
        for onset in sorted(set(onsets) & set(range(first, first + 5))):
            schedule.add(Marker(stamps[onset], "cat"))
        found += [slot[:2] for slot in schedule.due()]
    return sorted(found)


def test_windows_follow_their_onsets_and_span_no_gap():
    assert slots(LOCKED, [5, 100, 130, 550]) == [(90, 2), (120, 3), (140, 2), (170, 3), (540, 4)]
    assert slots(LOCKED, [100, 300], gap_at=160) == [(90, 1), (290, 2), (340, 2)]
    assert slots(SLIDING, [], gap_at=150) == [(0, 0), (150, 0), (250, 0), (350, 0), (450, 0)]
    assert slots(SLIDING, [130, 190]) == [(0, 0), (130, 1), (190, 2), (290, 0), (390, 0), (490, 0)]


@pytest.mark.parametrize(
    ("markers", "chosen", "onsets"),
    [
        ("start CAT key 2 key", [], "CAT 2"),
        ("go rt go go", [], "go go go"),
        ("a b c d", [], "a b c d"),
        ("start", [], ""),
        ("cat go", ["Go"], "go"),
    ],
)
def test_which_markers_begin_trials(markers, chosen, onsets):
    rule = MarkerRule({"cat": "cat", "2": "dog"}, ["rt"], chosen)
    assert [each.name for name in markers.split() for each in rule.onsets(Marker(0, name))] == onsets.split()


def test_repeats_pool_until_sure_and_then_start_afresh():
    evidence, logits = Evidence(LOCKED, sure=0.9), np.array([1.0, 0.0])
    pooled = [evidence.add(Slot(0, n, name), logits, logits * n, True) for n, name in enumerate("aabaa", 1)]
    assert [(each.trials, each.is_sure) for each in pooled] == [(1, 0), (2, 0), (1, 0), (3, 1), (1, 0)]
    np.testing.assert_allclose(pooled[3].probabilities, softmax([3, 0]))
    np.testing.assert_allclose(pooled[3].code, [7 / 3, 0])


@pytest.mark.parametrize("layout", [LOCKED, SLIDING])
def test_what_is_no_repeat_adds_no_certainty(layout):
    evidence, logits = Evidence(layout, sure=0.9), np.array([1.0, 0.0])
    for number in range(1, 9):
        slot = Slot(100 * number, 0 if layout.slides else number, "go")
        np.testing.assert_allclose(evidence.add(slot, logits, logits, False).probabilities, softmax(logits))


@pytest.fixture(scope="module")
def locked(tiny_run):
    model, params = load_model(tiny_run)
    scores = model.scores | {"encoder": model.scores["encoder"] | {"above_chance": True}}
    return Predictor(replace(model, timing=Timing(True, -0.0625, 0.25), scores=scores), params, rows=1)


def write_marked(path, rate_hz=128):
    """Forty trials with the rhythms of `write_recordings`, other channels beside, and a bad stretch."""
    random, seconds = np.random.default_rng(1), np.arange(24 * rate_hz) / rate_hz
    labels, onsets = random.integers(0, 3, 40), 1 + np.arange(40) / 2 + random.integers(0, 8, 40) / 128
    hz = 8 * (1 + labels[np.clip(np.searchsorted(onsets - 0.1, seconds) - 1, 0, 39)])
    x = 20 * np.sin(2 * np.pi * hz * seconds) + random.normal(0, 15, (5, len(seconds)))
    raw = mne.io.RawArray(1e-6 * x, mne.create_info(["Cz", *CHANNELS[::-1]], rate_hz, "eeg"), verbose="error")
    raw.set_annotations(mne.Annotations(onsets, 0, np.array(CLASSES)[labels]))
    raw.annotations.append(5.02, 1, "BAD_blink")
    raw.save(path, verbose="error")
    return str(path)


def assert_as_on_the_file(predictor, file, lines):
    windows, decisions = predictor.read(file), [json.loads(line) for line in lines.splitlines()]
    probabilities = predictor.decode(windows.x).probabilities
    assert 36 < len(windows) < 40 and len(set(probabilities.argmax(1))) > 1
    assert [each["label"] for each in decisions] == [windows.classes[label] for label in windows.label]
    assert [each["predicted"] for each in decisions] == [CLASSES[best] for best in probabilities.argmax(1)]
    np.testing.assert_allclose([each["probability"] for each in decisions], probabilities.max(1), atol=2e-4)


@pytest.mark.parametrize("rate_hz", [128, 256])
def test_a_played_file_gives_what_the_file_gives(locked, tmp_path, capsys, rate_hz):
    file = write_marked(tmp_path / "marked_raw.fif", rate_hz)
    start.watch_file(locked, file, math.inf, DecodeOptions(), Viewer(), lines=True)
    assert_as_on_the_file(locked, file, capsys.readouterr().out)


def test_a_model_that_could_slide_is_cut_as_it_was_trained(locked, tmp_path, capsys, monkeypatch):
    file = write_marked(tmp_path / "marked_raw.fif")
    monkeypatch.setattr(locked, "model", replace(locked.model, timing=Timing(False, -0.0625, 0.25)))
    start.watch_file(locked, file, math.inf, DecodeOptions(), Viewer(), lines=True)
    at_onsets = capsys.readouterr().out
    assert_as_on_the_file(locked, file, at_onsets)
    start.watch_file(locked, file, math.inf, DecodeOptions(slide=True), Viewer(), lines=True)
    assert len(capsys.readouterr().out.splitlines()) > len(at_onsets.splitlines()) + 20


def test_a_replay_over_lsl_gives_what_the_file_gives(locked, tmp_path, capsys):
    file = write_marked(tmp_path / "marked_raw.fif")
    replay = threading.Thread(
        target=broadcast, args=(Playback(file, locked.cutter.settings, 20), "Replayed"), daemon=True
    )
    replay.start()
    start.watch_stream(locked, StreamOptions("Replayed"), DecodeOptions(), Viewer(), lines=True)
    out, err = capsys.readouterr()
    assert_as_on_the_file(locked, file, out)
    assert "local network can read" in err


def test_a_model_at_chance_is_never_sure(locked, tiny_run, tmp_path, capsys):
    file, answers = write_marked(tmp_path / "marked_raw.fif"), []
    for above in (True, False):
        scores = locked.model.scores | {"encoder": locked.model.scores["encoder"] | {"above_chance": above}}
        locked.model, kept = replace(locked.model, scores=scores), locked.model
        start.watch_file(locked, file, math.inf, DecodeOptions(sure=0.0), Viewer(), lines=True)
        locked.model, decisions = kept, list(map(json.loads, capsys.readouterr().out.splitlines()))
        answers.append({each["answer"] for each in decisions})
    assert None not in answers[0] and answers[1] == {None}
    assert "AT CHANCE" in decisions[0]["warning"]


@pytest.mark.parametrize(
    ("channels", "message"), [(CHANNELS[:2], "lacks channels.* needs AF3"), (CHANNELS, "no marker stream")]
)
def test_what_a_stream_lacks_is_named(locked, channels, message):
    headset = SimulatedHeadset(f"Lacking {len(channels)}", channels)
    with pytest.raises(UserError, match=message):
        start.watch_stream(
            locked, StreamOptions(f"Lacking {len(channels)}", wait=0), DecodeOptions(), Viewer(), True
        )
    headset.stop()


def test_a_file_without_onsets_is_refused(locked, tiny_data):
    file = str(tiny_data / "recordings" / "name0_Dog.edf")
    with pytest.raises(UserError, match="has no events"):
        start.watch_file(locked, file, math.inf, DecodeOptions(), Viewer(), lines=True)


def test_the_command_prints_json_alone(tiny_run, tiny_data, tmp_path, capsys):
    model, params = load_model(tiny_run)
    file = shutil.copy(tiny_data / "recordings" / "name0_Dog.edf", tmp_path)
    cli.main(["live", str(tiny_run / "model"), "--replay", file, "--no-page", "--step", "48"])
    decisions = list(map(json.loads, capsys.readouterr().out.splitlines()))
    predictor = Predictor(model, params, {"data.step": 48}, rows=1)
    windows = predictor.read(file)
    assert [each["start"] for each in decisions] == windows.start.tolist() == list(range(0, 481, 48))
    expected = predictor.decode(windows.x).probabilities.max(1)
    np.testing.assert_allclose([each["probability"] for each in decisions], expected, atol=2e-4)


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_the_page_shows_the_picture_and_the_models_own_score(locked, tmp_path):
    file = write_marked(tmp_path / "<b>marked_raw.fif")
    with Browser() as browser, open_page(0, browser=False) as page:
        browser.open(page.url)
        start.watch_file(locked, file, 20, DecodeOptions(), page, lines=False)
        until(lambda: "<b>marked_raw.fif has ended" in browser.text("status"))
        assert until(lambda: browser.value("document.getElementById('drawn').naturalWidth")) == 32
        assert browser.text("verdict") in (*CLASSES, "not sure")
        assert all(name in browser.text("bars") for name in CLASSES) and "Split by" in browser.text("score")
        browser.resize(375, 700)
        assert browser.value("document.documentElement.scrollWidth") <= 375
    assert not browser.errors
