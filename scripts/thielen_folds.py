"""The default encoder on the Thielen recordings, over all folds. Exits 1 if it is below its targets.

Arguments such as `encoder.model=eegnet` change the config.
"""

import sys

from eeg2img_jax.audit.encoding import fit_encoder
from eeg2img_jax.audit.table import answers, pooled
from eeg2img_jax.config import load_config
from eeg2img_jax.data.prepare import load_windows
from eeg2img_jax.data.split import folds
from eeg2img_jax.runtime import console, startup

TARGETS = {"recording": 0.92, "person": 0.75}  # a recording is one block


def main() -> None:
    startup.setup()
    config = load_config("default", {"data.eeg": "demo"} | dict(word.split("=", 1) for word in sys.argv[1:]))
    windows, missed = load_windows(config.data), []
    console.mute()
    for kind, target in TARGETS.items():
        splits = folds(windows, kind, config.seed)
        found = [answers(fit_encoder(config, windows, split)[0], windows, split) for split in splits]
        result = pooled(found, windows).accuracy
        each = [f"{fold.correct.mean():.1%}" for fold in found]
        low, high = result.interval
        print(f"{kind}: {result.value:.1%} ({low:.1%} to {high:.1%}); folds {' '.join(each)}", flush=True)
        missed += [kind] * (result.value < target)
    if missed:
        sys.exit(f"Below the target for: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
