"""Add a loss of your own to the generator's.

python examples/own_loss.py [--config demo] [--workdir runs/own_loss]
"""

import argparse

import jax
import jax.numpy as jnp

import eeg2img_jax as eeg2img

WEIGHT = 2.0


def colour_loss(generated: jax.Array, real: jax.Array, labels: jax.Array) -> jax.Array:
    """How far each image's mean colour is from that of a random real image of its class.

    Images are (batch, size, size, 3) in [-1, 1]. Return one value for each, already weighted.
    """
    difference = generated.astype(jnp.float32).mean((1, 2)) - real.mean((1, 2))
    return WEIGHT * jnp.abs(difference).mean(-1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", default="demo", help="a preset or file")
    parser.add_argument("--workdir", default="runs/own_loss")
    args = parser.parse_args()

    scores = eeg2img.train_model(args.config, args.workdir, extra_loss=colour_loss)
    print(f"{scores['images']['class_accuracy']:.1%} of the images from test EEG show the right class.")
    print(f"The curve named `extra` in {args.workdir}/report.html is this loss.")


if __name__ == "__main__":
    main()
