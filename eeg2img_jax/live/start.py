"""Joins `live` to its source: a file, a headset and its markers, or a headset and the page's pictures."""

import time
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from eeg2img_jax.data.fingerprints import seen_in_training
from eeg2img_jax.live.decoding import DecodeOptions
from eeg2img_jax.live.discovery import StreamOptions
from eeg2img_jax.live.plan import Pace, Picture, plan_blocks
from eeg2img_jax.live.playback import Playback
from eeg2img_jax.live.source import Marker
from eeg2img_jax.live.viewer import Viewer
from eeg2img_jax.live.watch import Watcher
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.saved.predictor import Predictor

if TYPE_CHECKING:
    from eeg2img_jax.live.server import Page

_NEEDS_ONSETS = "This model reads a response that is locked to the stimulus, and"


def _trained_on(predictor: Predictor, path: str) -> set[str]:
    windows = predictor.read(path)
    return set(compress(windows.recordings, seen_in_training(windows, predictor.model.fingerprints)))


def watch_file(
    predictor: Predictor, path: str, speed: float, options: DecodeOptions, viewer: Viewer, lines: bool
) -> None:
    model = predictor.model
    playback = Playback(path, predictor.cutter.settings, speed, model.channels)
    if model.needs_onsets and model.timing.files_are_trials:
        playback.recordings = [each if each.events else each.as_one_class("") for each in playback.recordings]
    if model.needs_onsets and not playback.has_events:
        raise UserError(
            f"{_NEEDS_ONSETS} {path} has no events. Give a file with markers, or name them with "
            "--config.data.marker or --config.data.label_table."
        )
    watcher = Watcher(predictor, playback, options, viewer, lines)
    if trained := _trained_on(predictor, path):
        if not lines:  # Lines keep the order of `generate`.
            playback.order.sort(key=lambda index: playback.recordings[index].name in trained)
        others = len(playback.recordings) - len(trained)
        order = f" The other {others} come first." if others and not lines else ""
        viewer.note(
            f"The model was trained on {len(trained)} of the {len(playback.recordings)} recordings in this "
            f"replay, and does better on those than on new EEG.{order}"
        )
    while not (lines or viewer.is_watched):
        time.sleep(0.05)
    watcher.watch(playback.has_events)


def watch_stream(
    predictor: Predictor, stream: StreamOptions, options: DecodeOptions, viewer: Viewer, lines: bool
) -> None:
    from eeg2img_jax.live.headset import Headset

    viewer.status("Looking for an EEG stream…")
    headset = Headset(stream, viewer.note)
    watcher = Watcher(predictor, headset, options, viewer, lines)
    needed = predictor.model.needs_onsets or bool(stream.markers)
    has_markers = headset.find_markers(needed)
    if needed and not has_markers:
        lack = f"No stream called {stream.markers}" if stream.markers else f"{_NEEDS_ONSETS} no marker stream"
        raise UserError(
            f"{lack} was found in {stream.wait:g} s. Start the program that sends the markers (--wait gives "
            "it longer), or let the page show pictures with --images DIR."
        )
    headset.open()
    watcher.watch(has_markers)


def watch_pictures(
    predictor: Predictor,
    stream: StreamOptions,
    pictures: list[Picture],
    pace: Pace,
    options: DecodeOptions,
    page: "Page",
) -> None:
    from eeg2img_jax.live.headset import Headset
    from eeg2img_jax.live.presenter import Presenter

    page.status("Looking for an EEG stream…")
    headset = Headset(stream, page.note)
    watcher = Watcher(predictor, headset, options, page, lines=False)
    presenter = Presenter(page, pictures, plan_blocks(pictures, pace, np.random.default_rng()), pace)

    def onsets() -> list[Marker]:
        if watcher.monitor.lost and presenter.showing:
            presenter.halt()
        shown = presenter.poll(ready=not watcher.monitor.lost)
        return [Marker(headset.stream_time(time), pictures[trial.picture].label) for time, trial in shown]

    headset.open()
    watcher.watch(True, onsets)
