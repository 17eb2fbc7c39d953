"""Train with your own EEG encoder, then open the saved model.

python examples/own_encoder.py [--config demo] [--workdir runs/own_encoder]
"""

import argparse

import flax.linen as nn
import jax

import eeg2img_jax as eeg2img


class SpatialFilters(nn.Module):
    """Takes raw µV as (batch, channels, samples), and returns a code and a logit for each class."""

    classes: int
    code_size: int = 100

    @nn.compact
    def __call__(self, eeg_uv: jax.Array, train: bool = False) -> tuple[jax.Array, jax.Array]:
        # Preprocessing belongs in the module, so that the saved model repeats it.
        x = jax.nn.standardize(eeg_uv - eeg_uv.mean(-1, keepdims=True)).swapaxes(1, 2)
        sources = nn.Dense(4)(x).reshape(len(x), -1)
        sources = nn.Dropout(0.3, deterministic=not train)(sources)
        code = nn.LayerNorm()(nn.Dense(self.code_size)(sources))
        return code, nn.Dense(self.classes)(code)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", default="demo", help="a preset or file")
    parser.add_argument("--workdir", default="runs/own_encoder")
    parser.add_argument("--classes", type=int, default=10, help="how many the recordings hold")
    args = parser.parse_args()

    config, encoder = eeg2img.load_config(args.config), SpatialFilters(args.classes)
    scores = eeg2img.train_model(config, args.workdir, encoder=encoder)
    print(scores["encoder"]["sentence"])

    # The folder holds the weights but none of your code, so pass the module again.
    model, params = eeg2img.load_model(args.workdir, encoder=encoder)
    window = eeg2img.read_windows(model, config.data.eeg).x[0]
    print("The first window is read as", model.classes[eeg2img.classify(model, params, window).argmax()])


if __name__ == "__main__":
    main()
