"""From a window's last sample to its picture, and memory over an hour of signal.

Usage: python -m benchmarks.live MODEL [MINUTES]. The real command reads noise from LSL on this machine, and
each window follows once the last one's picture has come out of the page's socket.
"""

import sys
import time
from pathlib import Path

import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from live_rig import Command, ScriptedTab, marker_outlet, outlet, pylsl, until

from eeg2img_jax.saved.model import load_model
from eeg2img_jax.saved.predictor import Predictor

_PACKET = 12


def main(path: str, minutes: float) -> None:
    predictor = Predictor(*load_model(path))
    model, random = predictor.model, np.random.default_rng(0)
    start, stop = predictor.span(model.rate_hz)
    onset, length = max(-start, 0), stop - min(start, 0)
    markers, eeg = marker_outlet("Benchmark markers"), outlet("Benchmark", model.channels, model.rate_hz)
    milliseconds, mebibytes = [], []
    # One window a trial.
    flags = "--step", model.window, f"--config.data.trial_seconds={model.window / model.rate_hz}"
    with Command("live", path, *flags) as command, ScriptedTab(command.url) as tab:
        until(eeg.have_consumers, 300)
        process, began = psutil.Process(command.process.pid), pylsl.local_clock()
        for trial in range(round(60 * minutes * model.rate_hz / length)):
            x = random.normal(0, 10, (length, len(model.channels)))
            stamps = (began + (trial * length + np.arange(length)) / model.rate_hz).tolist()
            markers.push_sample([random.choice(model.classes)], stamps[onset])
            eeg.push_chunk(x[:-_PACKET], stamps[:-_PACKET])
            time.sleep(random.uniform(0.01, 0.03))
            sent = time.perf_counter()
            eeg.push_chunk(x[-_PACKET:], stamps[-_PACKET:])
            arrived, decision = tab.decisions.get(timeout=30)
            assert decision["picture"] or not model.decoder
            milliseconds.append(1000 * (arrived - sent))
            mebibytes.append(process.memory_info().rss / 2**20)
    median, slow, slowest = np.percentile(milliseconds, (50, 99, 100))
    print(f"{len(milliseconds):,} windows: median {median:.1f} ms, 99% {slow:.1f} ms, most {slowest:.1f} ms")
    for sixth in range(1, 7):
        print(f"minute {minutes * sixth / 6:g}: {mebibytes[len(mebibytes) * sixth // 6 - 1]:.1f} MiB")


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]) if sys.argv[2:] else 60)
