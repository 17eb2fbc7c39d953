"""The figures of docs/generator.md, and their mean over runs: python scripts/picture_table.py WORKDIR...

Pictures are drawn from test EEG, equally many for each class that the encoder predicts, and are scored as
`eeg2img score` does against as many held-out photographs.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import eeg2img_jax as eeg2img
from eeg2img_jax.config import stored_config
from eeg2img_jax.data.records import ImageSet
from eeg2img_jax.evaluate.folders import score_folders
from eeg2img_jax.pipeline.inputs import InputCache
from eeg2img_jax.report import write_sheet
from eeg2img_jax.runtime import startup
from eeg2img_jax.vision.pretrained import Dino, Inception
from eeg2img_jax.vision.probe import fit_probe
from eeg2img_jax.vision.weights import find_weights

SHEET_COLUMNS = 12


def sets_of(workdir: Path, each: int) -> tuple[ImageSet, ImageSet, ImageSet]:
    """Drawn, held-out and training pictures."""
    model, params = eeg2img.load_model(workdir)
    inputs = InputCache().read(stored_config(model.config))
    assert inputs.images
    (training, heldout), eeg = inputs.images, inputs.windows.x[inputs.split.test]
    random, classes = np.random.default_rng(0), range(len(model.classes))

    def choose(label: np.ndarray) -> np.ndarray:
        return np.concatenate(
            [np.resize(random.permutation(np.flatnonzero(label == k)), each) for k in classes]
        )

    predicted = np.asarray(eeg2img.classify(model, params, eeg)).argmax(1)
    rows = choose(predicted)
    noise = random.standard_normal((len(rows), model.noise_dim), np.float32)
    images = eeg2img.generate(model, params, eeg2img.encode(model, params, eeg)[rows], noise)
    drawn = ImageSet(np.asarray(eeg2img.to_pixels(images)), predicted[rows], model.classes)
    return drawn, heldout.take(choose(heldout.label)), training


def figures(drawn: ImageSet, heldout: ImageSet, training: ImageSet, weights: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        folders = Path(scratch, "drawn"), Path(scratch, "real")
        for folder, images in zip(folders, (drawn, heldout), strict=True):
            folder.mkdir()
            for index, pixels in enumerate(images.pixels):
                Image.fromarray(pixels).save(folder / f"{index}.png")
        scores = score_folders(*folders, weights=weights)
    found = {
        name: scores[name] for name in ("kid", "fid", "inception_score", "precision", "recall", "dino_kid")
    }
    for judge in (Dino, Inception):
        network = judge(find_weights(weights, "--weights", network=judge.release))
        ours, real, seen = (network.cached_features(x.pixels) for x in (drawn, heldout, training))
        for name, features in (("drawn", ours), ("held-out", real)):
            distances = eeg2img.metrics.nearest_neighbour(features, seen)[1]
            found[f"{judge.release.title}: median distance to training, {name}"] = np.median(distances)
            found[f"{judge.release.title}: 1st percentile of it, {name}"] = np.percentile(distances, 1)
        if judge is Dino:
            right = fit_probe(seen, training.label).predict(ours) == drawn.label
            found["DINO"] = right.mean()
            found |= {f"DINO, {name}": right[drawn.label == k].mean() for k, name in enumerate(drawn.classes)}
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workdirs", type=Path, nargs="+")
    parser.add_argument("--each", type=int, default=50, help="pictures a class")
    parser.add_argument("--sheet", type=Path, help="where to write the first run's first pictures")
    parser.add_argument("--weights", default="", help="a folder with the judges, for use offline")
    args = parser.parse_args()
    startup.setup()
    runs = []
    for workdir in args.workdirs:
        drawn, heldout, training = sets_of(workdir, args.each)
        if args.sheet and not runs:
            rows = [
                (name, drawn.pixels[drawn.label == k][:SHEET_COLUMNS]) for k, name in enumerate(drawn.classes)
            ]
            write_sheet(
                args.sheet, rows, "Random held-out EEG windows, by the class that the encoder reads in them."
            )
        runs.append(figures(drawn, heldout, training, args.weights))
    for name in runs[0]:
        values = [run[name] for run in runs]
        print(f"{name:52}", *(f"{value:9.4f}" for value in values), f"  mean {np.mean(values):9.4f}")


if __name__ == "__main__":
    main()
