"""Which channels are EEG, which hold events, and when two names mean one channel."""

import re
from collections.abc import Sequence
from functools import cache

from eeg2img_jax.data.readers.text import fold, listed
from eeg2img_jax.runtime.errors import UserError

# Keys are folded: the micro sign becomes the Greek letter.
MICROVOLTS_IN = {"v": 1e6, "mv": 1e3, "uv": 1.0, "μv": 1.0, "nv": 1e-3}
MICROVOLTS_IN |= {
    f"{prefix}v{ending}": size
    for prefix, size in (("", 1e6), ("milli", 1e3), ("micro", 1.0), ("u", 1.0), ("μ", 1.0), ("m", 1e3))
    for ending in ("", "ol", "olt", "olts")  # EDF has room for eight letters.
}
_UNIT = re.compile(rf"[\s_/(\[]+({'|'.join(MICROVOLTS_IN)})[)\]]?$")
_SITE = r"(?:(?:fp|af|f|fc|ft|c|t|cp|tp|p|po|o|i|n|cb|m|a|aff|afp|ffc|fft|fcc|ftt|ccp|ttp|cpp|tpp|ppo|poo|oi)"
_SITE += r"(?:z|\d\d?h?))"
_ELECTRODE = re.compile(rf"{_SITE}{{1,2}}|(?:[a-h]|ch|chan|channel|electrode|exgchannel|eeg)?\d+")
_EXTERNAL = re.compile(r"exg\d+")  # BioSemi's eye and reference leads, but OpenBCI's EEG
_NOT_EEG = re.compile(
    r"time|counter|interpolated|marker|trigger|battery|quality|gyro|accel|magnet|e[ckmo]g|unnamed|annotation"
    r"|^(?:cq|eq|mot|pow|pm|hsi|aux|acc|mag|sync|status|sti|event|label|class|condition|target|sample|index"
    r"|packet|package|epoch|trial|subject|person|participant|session|notused|other|digital|analog|resp|temp"
    r"|gsr|eda|ppg|spo2|headband|elements|delta|theta|alpha|beta|gamma|validation|erg\d)"
    r"|^(?:sampling|attention|meditation|(?:low|mid|high)(?:alpha|beta|gamma))"
    r"|(?:cq|aux)$|^(?:t|id|x|y|z|n|no|nr|row|frame|ticks?|seq|count|run|block|date|seconds|ms|)$"
)
_MARKER = re.compile(
    r"markers?\d*|marker(?:valueint|value|channel|hardware)|events?(?:id|code|type|name)?|elements"
    r"|trig(?:gers?)?|trg|status|stim(?:ulus|channel)?|sti\d+|annotations?"
)
_LABEL = re.compile(r"labels?|class|condition|target")
_NEWER_NAME = {"t3": "t7", "t4": "t8", "t5": "p7", "t6": "p8"}


@cache
def channel_key(name: str) -> str:
    """`EEG.AF3`, `af3.`, `EEG AF3-REF` and `AF3 (µV)` are all `af3`."""
    bare = re.sub(r"^(?:eeg|raw)[\W_]*(?=[a-z0-9])|-(?:ref|le|avg)$", "", _UNIT.sub("", fold(name)))
    return re.sub(r"[\W_]", "", bare)


def unit_in_name(name: str) -> str:
    match = _UNIT.search(fold(name))
    return match[1] if match else ""


def is_site(name: str) -> bool:
    """A place on the head, or a pair of them."""
    return bool(re.fullmatch(rf"{_SITE}{{1,2}}", channel_key(name)))


def is_electrode(name: str) -> bool:
    """A site or a numbered channel."""
    return any(pattern.fullmatch(channel_key(name)) for pattern in (_ELECTRODE, _EXTERNAL))


def may_be_eeg(name: str) -> bool:
    return not _NOT_EEG.search(channel_key(name))


def is_label(name: str) -> bool:
    """A column that gives each sample's class."""
    return bool(_LABEL.fullmatch(channel_key(name)))


def is_marker(name: str) -> bool:
    return is_label(name) or bool(_MARKER.fullmatch(channel_key(name)))


def find_channels(names: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """The place in `names` of each wanted channel."""
    keys = [channel_key(name) for name in names]
    place = {_NEWER_NAME[key]: index for index, key in enumerate(keys) if key in _NEWER_NAME}
    place |= {key: index for index, key in enumerate(keys)}
    place = {old: place[new] for old, new in _NEWER_NAME.items() if new in place} | place
    if missing := [name for name in wanted if channel_key(name) not in place]:
        raise UserError(
            f"lacks the channels {listed(missing, 64)}; it has {listed(names)}. Use recordings that have "
            "them, or train on fewer with data.channels."
        )
    return _unrepeated(names, [place[channel_key(name)] for name in wanted])


def pick_eeg(
    names: Sequence[str], wanted: Sequence[str], allowed: Sequence[bool] | None = None, typed: bool = False
) -> list[int]:
    """The places of the EEG channels. `allowed` is what the file's units and types leave possible.

    Beside electrodes, a channel with an unknown name may be a counter or a clock that gives the class away.
    It is kept only if `typed`: somebody has stated that these channels are EEG.
    """
    if wanted:
        return find_channels(names, wanted)
    possible = [index for index in range(len(names)) if allowed is None or allowed[index]]
    possible = [index for index in possible if may_be_eeg(names[index])]
    if any(_ELECTRODE.fullmatch(channel_key(names[index])) for index in possible):
        possible = [index for index in possible if not _EXTERNAL.fullmatch(channel_key(names[index]))]
    electrodes = [index for index in possible if is_electrode(names[index])]
    if not possible:
        raise UserError(f"has no EEG channel among {listed(names)}. Export raw EEG, or set data.channels.")
    return _unrepeated(names, possible if typed else electrodes or possible)


def pick_markers(names: Sequence[str], wanted: str) -> list[int]:
    """The places of channels that may hold events, the likeliest first."""
    if wanted:
        return [index for index, name in enumerate(names) if channel_key(name) == channel_key(wanted)]
    found = [index for index, name in enumerate(names) if is_marker(name)]
    return sorted(found, key=lambda index: not is_label(names[index]))


def _unrepeated(names: Sequence[str], picks: list[int]) -> list[int]:
    keys = [channel_key(name) for name in names]
    if repeated := [names[index] for index in picks if keys.count(keys[index]) > 1]:
        raise UserError(f"has channels of the same name: {listed(repeated)}. Rename or remove one.")
    return picks
