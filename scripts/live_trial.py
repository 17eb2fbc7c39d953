"""From a simulated headset to live pictures, in headless Chromium: record, audit, train and decode.

The headset learns of each picture from the browser's own report of when it was painted, never from a marker.
Usage: python scripts/live_trial.py FOLDER [STEP ...]. The steps are signal, noise, train, live and kill; each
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
from numpy.typing import ArrayLike

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from live_rig import MAIN, Browser, Command, ScriptedTab, SimulatedHeadset, pylsl, until
from simulated import CLASSES, write_pictures

RATE_HZ = 500
PACE = ("--show", 0.4, "--pause", 0.2)
# Reports each picture's class, when it was painted, and when the frame after it began.
WATCH_THE_SCREEN = """
const seen = {}, epoch = (time) => (performance.timeOrigin + time) / 1000;
new MutationObserver(() => {
  const image = document.querySelector("#slot img"), id = image?.getAttribute("elementtiming");
  if (image) seen[id] ??= [image.alt, new Promise(requestAnimationFrame)];
}).observe(document, { childList: true, subtree: true });
new PerformanceObserver((list) => list.getEntries().forEach(async ({ identifier, renderTime }) => {
  const [name, nextFrame] = seen[identifier];
  report(JSON.stringify([name, epoch(renderTime), epoch(await nextFrame)]));
})).observe({ type: "element" });
"""


def watching(headset: SimulatedHeadset, responds: bool, painted: list[tuple[float, float]]) -> Browser:
    offset = min(-time.time() + pylsl.local_clock() for _ in range(20))

    def see(report: list) -> None:
        name, paint, next_frame = report
        painted.append((paint + offset, next_frame + offset))
        if responds:
            headset.respond(paint + offset, CLASSES.index(name))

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


def spread(seconds: ArrayLike) -> str:
    ms = 1000 * np.asarray(seconds)
    return (
        f"median {np.median(ms):.1f} ms, deviation {ms.std():.1f} ms, from {ms.min():.1f} to {ms.max():.1f}"
    )


def record(folder: Path, name: str) -> None:
    study, painted = folder / name, list[tuple[float, float]]()
    headset = SimulatedHeadset(rate_hz=RATE_HZ, delay=1.5)
    words = "record", "--images", folder / "pictures", "--out", study, "--person", "sim", "--trials", 120
    with Command(*words, *PACE) as command, watching(headset, name == "signal", painted) as browser:
        browser.open(command.url)
        while command.process.poll() is None:
            browser.begin()
            time.sleep(0.5)
    headset.stop()
    paints, next_frames = np.array(painted).T
    errors = [moment - paints[np.abs(paints - moment).argmin()] for moment in marker_times(study, headset)]
    print(f"{name}: {len(errors)} markers for {len(paints)} pictures")
    print(f"  marker less paint: {spread(errors)}")
    print(f"  next frame less paint, the stamp of other browsers: {spread(next_frames - paints)}")
    eeg2img(
        "audit", "--workdir", folder / f"{name}-audit", f"--config.data.eeg={study}", "--config.audit.steps=0"
    )
    print(f"{name}: {json.loads((folder / f'{name}-audit' / 'audit.json').read_bytes())['verdict']}")


def train(folder: Path) -> None:
    short = {"classifier.steps": 50, "gan.steps": 100, "gan.validate_every": 100}
    data = {"data.eeg": folder / "signal", "data.images": folder / "signal" / "stimuli"}
    changes = [f"--config.{key}={value}" for key, value in (short | data).items()]
    eeg2img("train", "--config", "demo", "--workdir", folder / "run", *changes)


def live(folder: Path) -> None:
    headset = SimulatedHeadset(rate_hz=RATE_HZ, delay=1.5)
    words = "live", folder / "run" / "model", "--images", folder / "pictures", "--trials", 45
    with Command(*words, *PACE) as command, watching(headset, True, []) as browser:
        browser.open(command.url)
        while not browser.text("instruction").startswith("45 of") and command.process.poll() is None:
            browser.begin()
            time.sleep(0.5)
        time.sleep(5)
        print(f"live: {browser.text('tally')} Responses planted too late: {headset.missed}.")
        browser.screenshot(folder / "live.png")
    headset.stop()


def kill(folder: Path) -> None:
    """Ten recordings, each killed at a random moment of a block."""
    headset, study, lacking = SimulatedHeadset(rate_hz=RATE_HZ), folder / "killed", []
    for seconds in np.random.default_rng().uniform(0.5, 4, 10):
        words = "record", "--images", folder / "pictures", "--out", study, "--person", "sim"
        with Command(*words, *PACE) as command, ScriptedTab(command.url) as tab:
            tab.begin()
            until(lambda: len(list(study.rglob("*.vhdr"))) > len(lacking))
            for trial in range(int(seconds / 0.6)):
                tab.send("shown", trial=trial, time=pylsl.local_clock())
                time.sleep(0.6)
            time.sleep(seconds % 0.6)
            command.process.kill()
            killed_at = pylsl.local_clock()
        counter = mne.io.read_raw(max(study.rglob("*.vhdr")), verbose="error").get_data("Counter")[0]
        assert (np.diff(counter) == 1).all()
        lacking.append(killed_at - headset.began - counter[-1] / RATE_HZ)
    headset.stop()
    eeg2img("inspect", study)
    print(f"kill: all {len(lacking)} open, and lack {max(lacking):.2f} s at most")


if __name__ == "__main__":
    place = Path(sys.argv[1])
    if not (place / "pictures").exists():
        write_pictures(place / "pictures")
    for step in sys.argv[2:] or ("signal", "noise", "train", "live", "kill"):
        if step in ("signal", "noise"):
            record(place, step)
        else:
            {"train": train, "live": live, "kill": kill}[step](place)
