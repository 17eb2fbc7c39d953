"""Prints our encoder beside pyriemann's pipelines and braindecode's EEGNet, on the same trials and splits.

Arguments such as `encoder.model=sourceformer` change our config.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from ml_collections import ConfigDict
from scipy import signal, special

from eeg2img_jax.config import load_config
from eeg2img_jax.data.collect import collect, find_sources, read_options
from eeg2img_jax.data.prepare import load_windows
from eeg2img_jax.data.records import Split, Windows
from eeg2img_jax.data.split import folds, make_split
from eeg2img_jax.encoders import encoder_of, spec_for
from eeg2img_jax.evaluate.calibration import calibration_error, class_weights
from eeg2img_jax.evaluate.cheap import auc
from eeg2img_jax.runtime import console, devices, startup
from eeg2img_jax.training.trainer import Trainer

Method = Callable[[Split], np.ndarray]  # gives the test part's logits
_EEGNET_STEPS = 400


class Study(NamedTuple):
    timing: tuple[float, float] = (0, 0)  # data.trial_start and data.trial_seconds
    flicker_hz: tuple[float, ...] = ()  # pyriemann alone is told these
    folds_by: str = ""  # for the demo's recordings; the others test on the files named test…


STUDIES = {
    "faces": Study((-0.1, 0.9)),
    "oddball": Study((-0.1, 0.9)),
    "flicker": Study((1, 1), (20, 30)),
    "leds": Study((2, 3), (13, 17, 21)),
    "thielen-blocks": Study(folds_by="recording"),
    "thielen-people": Study(folds_by="person"),
}


def filtered(config: ConfigDict, windows: Windows, low_hz: float, high_hz: float) -> np.ndarray:
    """The same windows, cut after filtering each whole recording, as the peers' users do."""
    collection = collect(find_sources(config.data.eeg, config.data), read_options(config.data))
    names = [recording.name for recording in collection.recordings]
    band = signal.butter(4, (low_hz, high_hz), "bandpass", fs=windows.rate_hz, output="sos")
    x = np.empty_like(windows.x)
    for number, name in enumerate(windows.recordings):
        rows, raw = windows.recording == number, collection.samples(names.index(name))
        cut = windows.start[rows, None] + np.arange(x.shape[-1])
        assert np.array_equal(raw[:, cut].swapaxes(0, 1), windows.x[rows])
        x[rows] = signal.sosfiltfilt(band, raw)[:, cut].swapaxes(0, 1)
    return x


def ours(config: ConfigDict, windows: Windows, split: Split) -> np.ndarray:
    """It is not told who the person is."""
    spec = spec_for(config.to_dict(), windows)
    encoder = encoder_of(spec)
    params = encoder.fit(Trainer(config), spec, windows, split).params
    inputs = windows.x[split.test], np.full(len(split.test), -1)
    return np.asarray(devices.map_batches(partial(encoder.apply, spec), params, *inputs, batch_size=64)[1])


def riemann(covariances: Any, x: np.ndarray, windows: Windows, split: Split) -> np.ndarray:
    """One model for each person, and one of everyone for strangers."""
    from pyriemann.tangentspace import TangentSpace
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    train, logits = (
        np.union1d(split.train, split.validation),
        np.zeros((len(split.test), len(windows.classes))),
    )
    model = make_pipeline(covariances, TangentSpace(), LogisticRegression(class_weight="balanced"))
    for person in np.unique(windows.person[split.test]):
        own, tested = train[windows.person[train] == person], windows.person[split.test] == person
        rows = own if len(own) else train
        model.fit(x[rows].astype(float), windows.label[rows])
        logits[tested] = model.predict_log_proba(x[split.test[tested]].astype(float))
    return logits


def eegnet(x: np.ndarray, windows: Windows, seed: int, split: Split) -> np.ndarray:
    """One network for everyone, with balanced classes, AdamW and a cosine schedule."""
    import torch
    from braindecode import models

    torch.manual_seed(seed)
    train = np.union1d(split.train, split.validation)
    inputs = torch.tensor(x / np.median(x[train].std(-1), 0)[:, None]).clip(-20, 20)
    build = getattr(models, "EEGNet", None) or models.EEGNetv4  # its name before 1.2
    network = build(n_chans=x.shape[1], n_outputs=len(windows.classes), n_times=x.shape[2])
    optimizer = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=_EEGNET_STEPS)
    rng, label = np.random.default_rng(seed), torch.tensor(windows.label).long()
    for rows in rng.choice(train, (_EEGNET_STEPS, 32), p=class_weights(windows.label[train])):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(network(inputs[rows]), label[rows]).backward()
        optimizer.step()
        schedule.step()
    with torch.no_grad():
        return np.asarray(network.eval()(inputs[split.test]))


def methods(
    wanted: list[str], study: Study, config: ConfigDict, windows: Windows
) -> Iterator[tuple[str, Method]]:
    if "ours" in wanted:
        yield f"ours ({config.encoder.model})", partial(ours, config, windows)
    if "pyriemann" in wanted:
        from pyriemann.estimation import Covariances, ERPCovariances, XdawnCovariances

        if study.flicker_hz:
            x = np.concatenate([filtered(config, windows, hz - 2, hz + 2) for hz in study.flicker_hz], 1)
            yield "pyriemann filter bank", partial(riemann, Covariances("oas"), x, windows)
        else:
            x = filtered(config, windows, 1, 30)
            yield "pyriemann xDAWN", partial(riemann, XdawnCovariances(2, estimator="oas"), x, windows)
            if not study.folds_by:  # ten classes would make its covariances 88 rows tall
                yield "pyriemann ERP", partial(riemann, ERPCovariances(estimator="oas"), x, windows)
    if "eegnet" in wanted:
        yield "braindecode EEGNet", partial(eegnet, filtered(config, windows, 1, 45), windows, config.seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("changes", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--folder", type=Path, default=Path("../shared/data/studies"))
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=list(STUDIES))
    every = ["ours", "pyriemann", "eegnet"]
    parser.add_argument("--methods", nargs="+", choices=every, default=every)
    flags = parser.parse_args()
    startup.setup()
    console.mute()
    print(
        "| Study | Method | AUC | Balanced accuracy | Calibration error | CPU s |\n|---|---|---|---|---|---|"
    )
    for name in flags.studies:
        study, data = STUDIES[name], dict[str, Any]({"data.eeg": "demo"})
        if not study.folds_by:
            data = {"data.eeg": str(flags.folder / name), "data.test": "*/test*"}
            data["data.trial_start"], data["data.trial_seconds"] = study.timing
        config = load_config("default", data | dict(word.split("=", 1) for word in flags.changes))
        windows = load_windows(config.data)
        splits = (
            folds(windows, study.folds_by, config.seed)
            if study.folds_by
            else [make_split(windows, "auto", config.seed)]
        )
        label = np.concatenate([windows.label[split.test] for split in splits])
        for title, method in methods(flags.methods, study, config, windows):
            began = time.process_time()
            logits = special.log_softmax(
                np.concatenate([method(split) for split in splits]).astype(float), -1
            )
            balanced = class_weights(label) @ (logits.argmax(-1) == label)
            figures = f"{auc(logits, label):.3f} | {balanced:.1%} | {calibration_error(logits, label):.3f}"
            print(f"| {name} | {title} | {figures} | {time.process_time() - began:.0f} |", flush=True)


if __name__ == "__main__":
    main()
