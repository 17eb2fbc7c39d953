"""`methods` at 32×32, with equal CPU time for each generator. It ends in half an hour on 2 cores."""

from dataclasses import replace

from eeg2img_jax.config import override
from eeg2img_jax.config.ablation import Ablation, load_ablation

# Inverse to the CPU time of each one's step.
STEPS = {"default": 4000, "paper": 4960, "thoughtviz": 3060, "acgan": 4970, "acgan_onehot": 4970}


def get_config() -> Ablation:
    methods, small = load_ablation("ablations/methods"), load_ablation("ablations/noise_cpu").base
    # In so short a time the baselines need smaller batches and a higher rate than their authors'.
    hurried = {"gan.batch_size": small.gan.batch_size, "gan.learning_rate": small.gan.learning_rate}
    variants = {
        name: {**changes, **({} if name == "default" else hurried), "gan.steps": STEPS[name]}
        for name, changes in methods.variants.items()
    }
    return replace(methods, base=override(small, {"eval.samples_all": 500}), variants=variants)
