"""Draw the images on the line between two EEG codes. Run `eeg2img --config demo` first.

python examples/interpolate.py [--model runs/demo/model] [--eeg demo] [--out interpolation.png]
"""

import argparse
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from PIL import Image

import eeg2img_jax as eeg2img

PAIRS, STEPS, ZOOM = 6, 9, 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="runs/demo/model")
    parser.add_argument("--eeg", default="demo", help="a file or folder of recordings")
    parser.add_argument("--out", default="interpolation.png", type=Path)
    args = parser.parse_args()
    if args.out.exists():
        parser.error(f"{args.out} exists. Name another --out.")

    model, params = eeg2img.load_model(args.model)
    windows = eeg2img.read_windows(model, args.eeg)
    random = np.random.default_rng(0)
    ends = windows.x[random.integers(len(windows), size=(2, PAIRS))]
    # A row keeps its noise, so that only the code changes along it.
    noise = random.standard_normal((PAIRS, 1, model.noise_dim), np.float32)

    @jax.jit
    def draw(params: eeg2img.Params, ends: jax.Array, noise: jax.Array) -> jax.Array:
        first, last = eeg2img.encode(model, params, ends)
        codes = jnp.linspace(first, last, STEPS, axis=1)
        return eeg2img.to_pixels(eeg2img.generate(model, params, codes, noise))

    grid = np.vstack([np.hstack(list(row)) for row in np.asarray(draw(params, ends, noise))])
    Image.fromarray(grid.repeat(ZOOM, 0).repeat(ZOOM, 1)).save(args.out)
    print(f"Wrote {args.out}. Each row goes from one random window to another.")


if __name__ == "__main__":
    main()
