"""Keys under `eval`. Changing them scores a finished run again."""

from eeg2img_jax.config.key import Key

KEYS = {
    "samples": Key(0, "Most test windows to draw and score. 0 is 1,000 on a CPU and 50,000 elsewhere."),
    "samples_all": Key(0, "Images from training and test EEG together. 0 follows `eval.samples`."),
    "real_images": Key(
        0, "Most real images that go through Inception. 0 is 5,000 on a CPU and 20,000 elsewhere."
    ),
    "pretrained": Key(True, "False leaves out the scores that need downloaded weights."),
    "weights": Key("", "A folder with `model.safetensors` of timm/inception_v3.tv_in1k. Empty downloads it."),
}
