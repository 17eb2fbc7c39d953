"""Writes one simulated person in THINGS-EEG2's official layout and size: 1.1 GB of EEG and 16,740 pictures.

usage: python scripts/simulate_things.py OUT

A picture is a smooth field of 4×4 colours. The EEG is noise plus a linear response to those colours, which
starts 50 ms after onset.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter1d

CHANNELS = "Pz P3 P7 O1 Oz O2 P4 P8 P1 P5 PO7 PO3 POz PO4 PO8 P6 P2".split()  # noqa: SIM905
TIMES = np.arange(-20, 80) / 100
OFFICIAL = {"training": (1654, 10, 4), "test": (200, 1, 80)}  # concepts, pictures of each, repeats


def write_person(
    out: Path, sizes: dict[str, tuple[int, int, int]] = OFFICIAL, strength: float = 0.06, seed: int = 0
) -> None:
    """`strength` is the response's deviation as a share of the noise's."""
    rng, shape = np.random.default_rng(seed), (len(CHANNELS), len(TIMES))
    response = gaussian_filter1d(rng.standard_normal((48, *shape)), 3) * (TIMES >= 0.05)
    response *= strength / np.sqrt(np.square(response).sum(0).mean())
    mixing = np.linalg.qr(rng.standard_normal((shape[0], shape[0])))[0] * np.linspace(0.5, 1.4, shape[0])
    (out / "eeg" / "sub-01").mkdir(parents=True)
    for part, (concepts, each, repeats) in sizes.items():
        eeg = np.empty((concepts * each, repeats, *shape))
        for concept in range(concepts):
            folder = out / "images" / f"{part}_images" / f"{concept + 1:05d}_{part}{concept}"
            folder.mkdir(parents=True)
            colours = 0.6 * rng.standard_normal(48) + 0.8 * rng.standard_normal((each, 48))
            for index, field in enumerate(colours):
                small = Image.fromarray(np.clip(128 + 50 * field, 0, 255).astype(np.uint8).reshape(4, 4, 3))
                small.resize((64, 64), Image.Resampling.BICUBIC).save(folder / f"picture_{index:02d}s.jpg")
                noise = mixing @ rng.standard_normal((repeats, *shape))
                eeg[concept * each + index] = noise + np.tensordot(field, response, 1)
        content = {"preprocessed_eeg_data": eeg, "ch_names": CHANNELS, "times": TIMES}
        np.save(out / "eeg" / "sub-01" / f"preprocessed_eeg_{part}.npy", np.array(content))


if __name__ == "__main__":
    write_person(Path(sys.argv[1]))
