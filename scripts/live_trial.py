"""From a simulated headset to live pictures, in headless Chromium: record, audit, train and decode.

The headset learns of each picture from the browser's own report of when it was painted, never from a marker.
Usage: python scripts/live_trial.py FOLDER [STEP ...]. The steps are signal, noise, train and live; each
leaves its results in FOLDER. Nothing is sent beyond this machine.
"""

import csv
import json
import subprocess
import sys
import time
from pathlib import Path

import mne
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from live_rig import MAIN, Browser, Command, SimulatedHeadset, pylsl
from simulated import CLASSES, write_pictures

RATE_HZ = 500
PACE = ("--show", 0.4, "--pause", 0.2)
WATCH_THE_SCREEN = """
new MutationObserver(() => document.querySelector("#slot img")?.setAttribute("elementtiming",
  document.querySelector("#slot img").alt)).observe(document, { childList: true, subtree: true });
new PerformanceObserver((list) => list.getEntries().forEach(({ identifier, renderTime }) =>
  report(JSON.stringify([identifier, (performance.timeOrigin + renderTime) / 1000]))))
  .observe({ type: "element" });
"""


def watching(headset: SimulatedHeadset, responds: bool, painted: list[tuple[str, float]]) -> Browser:
    offset = min(-time.time() + pylsl.local_clock() for _ in range(20))

    def see(report: list) -> None:
        painted.append((report[0], report[1] + offset))
        if responds:
            headset.respond(report[1] + offset, CLASSES.index(report[0]))

    browser = Browser(see)
    browser.call("Page.addScriptToEvaluateOnNewDocument", source=WATCH_THE_SCREEN)
    return browser


def eeg2img(*words: object) -> None:
    subprocess.run([sys.executable, MAIN, *map(str, words)], check=True, stdout=sys.stderr)


def marker_times(study: Path, headset: SimulatedHeadset) -> np.ndarray:
    """When the headset took the sample that each row of events.tsv points at."""
    times = []
    for header in sorted(study.rglob("*.vhdr")):
        counter = mne.io.read_raw(header, verbose="error").get_data("Counter")[0]
        with Path(str(header).replace("_eeg.vhdr", "_events.tsv")).open(encoding="utf-8") as table:
            rows = [row for row in csv.DictReader(table, delimiter="\t") if row["trial_type"] in CLASSES]
        times += [counter[round(float(row["onset"]) * RATE_HZ)] / RATE_HZ for row in rows]
    return headset.began + np.array(times)


def record(folder: Path, name: str) -> None:
    study, painted = folder / name, list[tuple[str, float]]()
    headset = SimulatedHeadset(rate_hz=RATE_HZ, delay=0.5)
    words = "record", "--images", folder / "pictures", "--out", study, "--person", "sim", "--trials", 120
    with Command(*words, *PACE) as command, watching(headset, name == "signal", painted) as browser:
        browser.open(command.url)
        while command.process.poll() is None:
            browser.begin()
            time.sleep(0.5)
    headset.stop()
    frames = np.array([moment for _, moment in painted])
    errors = np.array(
        [1000 * (t - frames[np.abs(frames - t).argmin()]) for t in marker_times(study, headset)]
    )
    low, median, high = np.percentile(errors, (2.5, 50, 97.5))
    print(
        f"{name}: {len(errors)} markers for {len(frames)} frames. Marker less frame: median {median:.1f} ms, "
        f"deviation {errors.std():.1f} ms, 95% from {low:.1f} to {high:.1f} ms, all from {errors.min():.1f} "
        f"to {errors.max():.1f} ms."
    )
    eeg2img(
        "audit", "--workdir", folder / f"{name}-audit", f"--config.data.eeg={study}", "--config.audit.steps=0"
    )
    print(f"{name}: {json.loads((folder / f'{name}-audit' / 'audit.json').read_bytes())['verdict']}")


def train(folder: Path) -> None:
    short = {"encoder.steps": 200, "classifier.steps": 50, "gan.steps": 100, "gan.validate_every": 100}
    data = {"data.eeg": folder / "signal", "data.images": folder / "signal" / "stimuli"}
    changes = [f"--config.{key}={value}" for key, value in (short | data).items()]
    eeg2img("train", "--config", "demo", "--workdir", folder / "run", *changes)


def live(folder: Path) -> None:
    headset = SimulatedHeadset(rate_hz=RATE_HZ, delay=0.5)
    words = "live", folder / "run" / "model", "--images", folder / "pictures", "--trials", 45
    with Command(*words, *PACE) as command, watching(headset, True, []) as browser:
        browser.open(command.url)
        while not browser.text("instruction").startswith("45 of") and command.process.poll() is None:
            browser.begin()
            time.sleep(0.5)
        time.sleep(3)
        print(f"live: {browser.text('tally')}")
        browser.screenshot(folder / "live.png")
    headset.stop()


if __name__ == "__main__":
    place = Path(sys.argv[1])
    if not (place / "pictures").exists():
        write_pictures(place / "pictures")
    for step in sys.argv[2:] or ("signal", "noise", "train", "live"):
        if step in ("signal", "noise"):
            record(place, step)
        else:
            {"train": train, "live": live}[step](place)
