"""Replays a recording over LSL on this machine, and compares `live` with `generate`, window by window.

Usage: python scripts/live_agreement.py MODEL FILE [SPEED]. Give only simulated or public data.
"""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from live_rig import MAIN

if __name__ == "__main__":
    model, file, speed = *sys.argv[1:3], "".join(sys.argv[3:]) or "20"
    eeg2img = [sys.executable, str(MAIN)]
    with tempfile.TemporaryDirectory() as out:
        subprocess.run([*eeg2img, "generate", model, file, "--out", out], check=True, stdout=sys.stderr)
        with Path(out, "manifest.csv").open(encoding="utf-8") as manifest:
            expected = list(csv.DictReader(manifest))
    replay = subprocess.Popen([*eeg2img, "replay", file, "--speed", speed])
    try:
        lines = subprocess.check_output([*eeg2img, "live", model, "--no-page", "--wait", "60"], text=True)
    finally:
        replay.kill()
    decisions = [json.loads(line) for line in lines.splitlines()]
    decisions = [each for each in decisions if each["trial"]] or decisions
    pairs = list(zip(expected, decisions, strict=False))
    same = sum(row["predicted_class"] == each["predicted"] for row, each in pairs)
    apart = max(abs(float(row["probability"]) - each["probability"]) for row, each in pairs)
    print(f"generate: {len(expected)} windows; live: {len(decisions)}; the same class: {same}.")
    print(f"Probabilities differ by {apart:.4f} at most.")
