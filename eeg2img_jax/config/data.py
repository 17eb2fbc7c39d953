"""Keys under `data` on classes, trials, windows and splits."""

from eeg2img_jax.config.key import Key

_MOST_SAMPLES, _MOST_SECONDS = 10**9, 10**6

KEYS = {
    "eeg": Key("", "A file or folder of recordings, or `demo`."),
    "images": Key("", "A folder with one subfolder a class, `tfds:NAME`, or `demo`."),
    "split": Key(
        "auto", "What is held out.", ("auto", "person", "recording", "trial", "time", "window", "picture")
    ),
    "test": Key("", "The test recordings, as globs over their paths within `data.eeg`: `*/test*,p9_*`."),
    "window": Key(0, "Samples in a window. 0 chooses from the trials' length.", most=_MOST_SAMPLES),
    "step": Key(0, "Samples from one window to the next. 0 is the window's length.", most=_MOST_SAMPLES),
    "image_size": Key(64, "Side of the images in pixels.", (32, 64, 128, 256)),
    "labels": Key(
        "auto", "Where classes come from: file and folder names, or events.", ("auto", "names", "events")
    ),
    "pattern": Key("", "Where a path names person and class, as in `{person}/{class}_*`. Empty tries a few."),
    "label_table": Key("", "A table of `file` and `class`, and optionally `person`, `onset` and `duration`."),
    "classes": Key("", "Selects and renames classes, as in `T1=left,T2=right`. Empty keeps all."),
    "trial_start": Key(
        0.0, "Seconds from an event to the start of its trial.", least=-_MOST_SECONDS, most=_MOST_SECONDS
    ),
    "trial_seconds": Key(
        0.0, "Length of a trial. 0 is the event's duration, or up to the next event.", most=_MOST_SECONDS
    ),
    "find_timing": Key(
        True, "With no timing set, brief or quick events get trials from -0.1 s to 0.8 s.", before=False
    ),
    "tidy": Key(
        True,
        "Use a copy once, keep overlaps on one side, and leave out markers that are no class.",
        before=False,
    ),
    "paired": Key(False, "Pair each trial with the picture that was seen. Classes are then optional."),
    "resample_hz": Key(0.0, "Rate of the windows. 0 is the recordings' commonest rate.", most=100_000),
}
