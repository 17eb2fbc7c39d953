"""Keys under `data` on how a file is read."""

from eeg2img_jax.config.key import Key

KEYS = {
    "marker": Key("", "The channel, column or XDF stream that holds the events. Empty finds it by name."),
    "channels": Key("", "The channels to use, as in `O1,O2`. Empty takes all EEG channels."),
    "unit": Key("auto", "Unit of files that declare none.", ("auto", "uV", "mV", "V")),
    "rate_hz": Key(0.0, "Sampling rate of files that state none. It wins over time stamps.", most=100_000),
    "stream": Key("", "The name of the EEG stream, in XDF files that have several."),
    "label_columns": Key("", "The label table's own names, as in `class=stimulus,onset=image.started`."),
    "label_unit": Key("s", "Unit of the label table's times.", ("s", "ms", "samples")),
    "label_offset": Key(
        "auto", "Seconds to add to the label table's times, or `markers` or `posix` to align by."
    ),
    "picture_order": Key(
        "auto",
        "How classes 0, 1, 2 meet named picture folders. `auto` goes by name, but for ThoughtViz's file.",
        ("auto", "alphabetical"),
        before="alphabetical",
    ),
    "skip_unreadable": Key(False, "Leave out files that cannot be read, where the default is to stop."),
}
