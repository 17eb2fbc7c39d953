"""A whole audit, from recordings to audit.json."""

from pathlib import Path
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from eeg2img_jax.audit.permutation import exchange
from eeg2img_jax.audit.show import save_figure, table_text
from eeg2img_jax.audit.smoothers import NAMES, cheap_features
from eeg2img_jax.audit.table import COLUMNS, accuracy_rows, identification
from eeg2img_jax.audit.verdict import judge, labelled_in_order
from eeg2img_jax.config import repeat_command
from eeg2img_jax.data.prepare import load_windows
from eeg2img_jax.data.records import Windows
from eeg2img_jax.data.split import make_split
from eeg2img_jax.encoders import encoder_of, spec_for
from eeg2img_jax.pipeline.workdir import locked
from eeg2img_jax.report import write_audit_report
from eeg2img_jax.runtime import console, startup
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.runtime.files import write_json
from eeg2img_jax.runtime.outputs import OutputFolder

FORMAT = 1


def _caption(config: ConfigDict, windows: Windows, chance: float, majority: float) -> str:
    commonest = f", and always naming the commonest class gives {majority:.1%}" * (majority > chance + 0.005)
    steps = min(config.audit.steps, config.encoder.steps)
    count = config.audit.encoder_folds
    where = "the first fold" if count == 1 else f"up to {count} folds"
    encoder = f"; the encoder ({config.encoder.model}) is fitted for {steps} steps, on {where}"
    return (
        f"Accuracy in per cent, with 95% intervals over people, recordings or trials. Chance is {chance:.1%}"
        f"{commonest}. The cheap models are cross-validated{encoder * bool(steps)}. Redrawn classes are "
        f"shuffled among {exchange(windows).among}, so accuracy clearly above chance with them is leakage."
    )


def _identity_sentences(identifies: dict[str, dict[str, float]]) -> list[str]:
    sources = {"code": "the encoder's code", "channel_means": "the channel means"}
    return [
        f"The {level} can be told from "
        + " and from ".join(f"{name} in {found[key]:.0%}" for key, name in sources.items() if key in found)
        + f" of later windows (chance {found['chance']:.1%})."
        for level, found in identifies.items()
    ]


def audit_windows(config: ConfigDict, windows: Windows) -> dict[str, Any]:
    """The contents of audit.json."""
    windows, settings = labelled_in_order(windows), config.audit
    make_split(windows, "window", config.seed)  # raises if there is too little for even the laxest split
    console.say(f"Testing the cheap models against {settings.permutations} permutations.")
    features = cheap_features(windows)
    result = judge(windows, features, settings.folds, settings.permutations, config.seed)
    rows, codes = accuracy_rows(config, windows, features, result["honest_split"])
    sources = {"channel_means": features["channel_means"]} | ({} if codes is None else {"code": codes})
    identifies = identification(windows, sources, config.seed)
    result["sentences"] += _identity_sentences(identifies)
    if result["design"]["one_class_recordings"] and any(row["split"] == "recording" for row in rows):
        result["sentences"].append(
            "New recordings can score below chance: they resemble the same person's other recordings, which "
            "have other classes."
        )

    def best(classes: str) -> dict[str, float]:
        chosen = (row for row in rows if row["classes"] == classes)
        return {row["split"]: max(row["models"][name]["accuracy"] for name in NAMES) for row in chosen}

    chance, majority = 1 / len(windows.classes), float(np.bincount(windows.label).max() / len(windows))
    result |= {
        "format": FORMAT,
        "accuracy": best("true"),
        "accuracy_redrawn": best("redrawn"),
        "accuracy_method": "the best of the three cheap models, cross-validated",
        "chance": chance,
        "majority": majority,
        "identifies": identifies,
        "data": {
            "windows": len(windows),
            "samples": windows.x.shape[-1],
            "rate_hz": windows.rate_hz,
            "trials": int(windows.trial.max()) + 1,
            "recordings": len(windows.recordings),
            **{name: list(getattr(windows, name)) for name in ("people", "classes", "channels")},
        },
        "models": dict(COLUMNS if settings.steps else NAMES),
        "rows": rows,
        "caption": _caption(config, windows, chance, majority),
    }
    return result | {"table": table_text(result)}


def run_audit(config: ConfigDict, workdir: str | Path, eeg: Any = None) -> dict[str, Any]:
    """Writes audit.json, its figure and its report. `eeg` replaces `data.eeg`, as in `train`."""
    workdir = Path(workdir)
    if not config.data.eeg and eeg is None:
        raise UserError("data.eeg is not set. Name your recordings with --config.data.eeg=DIR.")
    output = OutputFolder(workdir, "audit")
    startup.setup()
    windows = load_windows(config.data, eeg)
    if config.audit.steps:
        spec = spec_for(config.to_dict(), windows)
        encoder_of(spec).check(spec)

    def write(folder: Path) -> None:
        save_figure(result, folder / "audit.png", folder / "audit.pdf")
        write_json(folder / "config.json", config.to_dict())
        write_json(folder / "audit.json", result)
        write_audit_report(folder, result, repeat_command("audit", config))

    with locked(output):
        output.claim(("audit.json", "audit.png", "audit.pdf", "config.json", "report.html"))
        result = audit_windows(config, windows)
        output.publish(write)
    return result
