"""How often is the audit's verdict wrong on simulated recordings? Exits 1 if too often."""

import sys
from collections import Counter

from eeg2img_jax.audit.smoothers import cheap_features
from eeg2img_jax.audit.verdict import judge

from eeg2img_jax.audit.simulate import DESIGNS, simulate
from eeg2img_jax.config import default_config


def verdicts(title: str, seeds: range, **signal: float) -> Counter[str]:
    """The seeds take turns at the designs."""
    settings, found = default_config().audit, Counter[str]()
    for seed in seeds:
        windows = simulate(seed, list(DESIGNS)[seed % len(DESIGNS)], **signal)
        found[
            judge(windows, cheap_features(windows), settings.folds, settings.permutations, seed)["verdict"]
        ] += 1
    counts = ", ".join(f"{found[name]} {name}" for name in ("decodable", "confounded", "no-signal"))
    print(f"{len(seeds):3} simulated sets with {title}: {counts}", flush=True)
    return found


def main() -> None:
    drift = verdicts("drift and no class signal", range(100))
    evoked = verdicts("drift and a planted waveform", range(100, 120), evoked=0.25)
    rhythm = verdicts("drift and a planted rhythm", range(120, 140), rhythm=0.5)
    noise = verdicts("noise alone", range(140, 160), drift=0)
    found = min(evoked["decodable"], rhythm["decodable"])
    if drift["decodable"] > 4 or found < 19 or noise["no-signal"] < 18:
        sys.exit("The audit is not calibrated.")


if __name__ == "__main__":
    main()
