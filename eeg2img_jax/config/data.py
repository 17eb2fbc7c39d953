"""Keys under `data`."""

from eeg2img_jax.config.key import Key

KEYS = {
    "eeg": Key("", "A file or folder of recordings, or `demo`."),
    "images": Key("", "A folder with one subfolder a class, `tfds:NAME`, or `demo`."),
    "split": Key("auto", "What is held out.", ("auto", "person", "recording", "trial", "time", "window")),
    "window": Key(0, "Samples in a window. 0 chooses from the trials' length."),
    "step": Key(0, "Samples from one window to the next. 0 is the window's length."),
    "image_size": Key(64, "Side of the images in pixels.", (32, 64, 128)),
}
