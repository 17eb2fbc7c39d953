"""Keys under `eval`. Changing them scores a finished run again."""

from eeg2img_jax.config.key import Key

KEYS = {
    "samples": Key(0, "Most test windows to draw and score. 0 is 1,000 on a CPU and 50,000 elsewhere."),
    "samples_all": Key(0, "Images from training and test EEG together. 0 follows `eval.samples`."),
    "real_images": Key(0, "Most real images that the judges see. 0 is 5,000 on a CPU and 20,000 elsewhere."),
    "pretrained": Key(True, "False uses no downloaded weights, to train or to score."),
    "weights": Key("", "A folder with the pretrained networks, for use offline. Empty downloads them."),
    "all_folds": Key(False, "Also cross-validate the encoder over all folds, so that everyone is tested."),
}
