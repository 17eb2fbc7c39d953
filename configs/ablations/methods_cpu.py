"""`methods` at 64×64, with about equal CPU time for each generator."""

from dataclasses import replace

from eeg2img_jax.config import override
from eeg2img_jax.config.ablation import Ablation, load_ablation

# Inverse to the CPU time of each one's step.
STEPS = {"default": 900, "paper": 1150, "thoughtviz": 1050, "acgan": 1250, "acgan_onehot": 1250}
SMALL = {
    "classifier.steps": 400,
    "classifier.batch_size": 32,
    "gan.width": 32,
    "eval.samples": 500,
    "eval.samples_all": 150,
    "eval.real_images": 1200,
}
# In so short a time the baselines need smaller batches and a higher rate than their authors'.
HURRIED = {"gan.batch_size": 32, "gan.learning_rate": 5e-4}


def get_config() -> Ablation:
    methods = load_ablation("ablations/methods")
    variants = {
        name: {**changes, **({} if name == "default" else HURRIED), "gan.steps": STEPS[name]}
        for name, changes in methods.variants.items()
    }
    return replace(methods, base=override(methods.base, SMALL), variants=variants)
