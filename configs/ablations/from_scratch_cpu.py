"""`methods` at 32×32 and equal CPU time, with the demo's recipe as ours: none has a pretrained network."""

from dataclasses import replace

from eeg2img_jax.config import override
from eeg2img_jax.config.ablation import Ablation, gan_recipe_of, load_ablation

# Inverse to the CPU time of each one's step.
STEPS = {"paper": 4960, "thoughtviz": 3060, "acgan": 4970, "acgan_onehot": 4970}


def get_config() -> Ablation:
    hurried, small = load_ablation("ablations/methods_cpu"), load_ablation("ablations/noise_cpu").base
    variants = {"demo": {**gan_recipe_of("demo"), "gan.steps": 4000}}
    variants |= {name: {**hurried.variants[name], "gan.steps": steps} for name, steps in STEPS.items()}
    return replace(hurried, base=override(small, {"eval.samples_all": 500}), variants=variants)
