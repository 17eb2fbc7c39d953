"""Takes one step of every stage, and saves the losses, gradients and batch statistics.

On two hosts, batches are fed from the host.

usage: one_step.py DATA OUT.npz [COORDINATOR PROCESS_ID]
"""

import sys
from pathlib import Path

import jax
import numpy as np
from simulated import NETWORK, tiny_config

from eeg2img_jax.decoders.gan import GAN
from eeg2img_jax.decoders.gan.stage import Conditions, gan_stage
from eeg2img_jax.encoders.stage import encoder_stage
from eeg2img_jax.models.classifiers import ImageClassifier
from eeg2img_jax.pipeline.inputs import InputCache
from eeg2img_jax.runtime import devices, hosts, startup
from eeg2img_jax.training.classifier import classifier_stage
from eeg2img_jax.training.loop import run_stage


def stages(data, preset, changes=None):
    config = GAN.settle(tiny_config(data, (NETWORK if preset == "default" else {}) | (changes or {}), preset))
    inputs, module = InputCache().read(config), ImageClassifier(3)
    classifier = jax.device_get(jax.jit(module.init)(jax.random.key(0), inputs.images[0].pixels[:1]))
    conditions = Conditions(np.random.default_rng(0).standard_normal((30, 12), np.float32), np.arange(30) % 3)
    return [
        encoder_stage(config, inputs.windows, inputs.split),
        classifier_stage(config, "classifier", module, inputs.images[0]),
        gan_stage(config, conditions, conditions, inputs.images[0], classifier),
    ]


def main(data, out, coordinator=None, process_id=None):
    if coordinator:
        hosts.join_hosts(coordinator, 2, int(process_id))
    startup.setup()
    # Adam blows up rounding in the discriminator's update, which the generator's gradient would inherit.
    changes = {
        "encoder.steps": 1,
        "classifier.steps": 1,
        "gan.steps": 1,
        "gan.beta1": 0.5,  # at 0, no first moment is kept
        "gan.discriminator_rate_ratio": 1e-6,
    }
    found = {}
    for preset in ("default", "paper"):
        for stage in stages(Path(data), preset, changes):
            progress = run_stage(stage, seed=0, from_host=bool(coordinator))
            found |= {
                f"{preset} {stage.name} loss {name}": progress.history[0][name] for name in stage.metrics
            }
            for path, leaf in jax.tree.leaves_with_path(progress.carry.state):
                name = jax.tree_util.keystr(path)
                if ".mu" in name:  # after one step, Adam's first moment is a multiple of the gradient
                    found[f"{preset} {stage.name} gradient {name}"] = leaf
                elif "batch_stats" in name:
                    found[f"{preset} {stage.name} statistics {name}"] = leaf
    rows = np.arange(1.0, 24)
    found["any evaluation rows"] = devices.map_batches(lambda scale, x: scale * x, 2.0, rows, batch_size=8)
    if hosts.is_first_process():
        np.savez(out, **found)


if __name__ == "__main__":
    main(*sys.argv[1:])
