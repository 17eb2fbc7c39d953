"""Keys under `data` on how a file is read."""

from eeg2img_jax.config.key import Key

KEYS = {
    "marker": Key("", "The channel or column that holds the events. Empty finds it by name."),
    "channels": Key("", "The channels to use, as in `O1,O2`. Empty takes all EEG channels."),
    "unit": Key("auto", "Unit of files that declare none.", ("auto", "uV", "mV", "V")),
    "rate_hz": Key(0.0, "Sampling rate of files that give none.", most=100_000),
    "skip_unreadable": Key(False, "Leave out files that cannot be read, where the default is to stop."),
}
