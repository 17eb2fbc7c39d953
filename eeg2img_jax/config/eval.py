"""Keys under `eval`. Changing them scores a finished run again."""

from eeg2img_jax.config.key import Key

KEYS = {
    "samples": Key(0, "Images to score. 0 chooses by device."),
    "pretrained": Key(True, "False leaves out the scores that need downloaded weights."),
}
