"""Finding Inception's weights, and refusing any others."""

import hashlib
from pathlib import Path

from eeg2img_jax.runtime.errors import UserError

NETWORK = "timm/inception_v3.tv_in1k"
SHA256 = "9c452c63a67fd03a38a78c401ba12d4be0e926df63c93403de3a29f6df20fefb"
_REVISION = "393d84cc85c467d8fbc0dc81a65c04e87a32572c"
_FILE = "model.safetensors"


def _download() -> Path:
    import huggingface_hub

    # With a fixed revision, a file that is already here needs no network.
    return Path(huggingface_hub.hf_hub_download(NETWORK, _FILE, revision=_REVISION))


def find_weights(folder: str | Path = "", option: str = "eval.weights") -> Path:
    """The checked file in `folder`, or else from Hugging Face. Errors name `option` as the way out."""
    way_out = f"Download {_FILE} from huggingface.co/{NETWORK} and give its folder as {option}"
    if option.startswith("eval."):
        way_out += ", or set eval.pretrained=False"
    if folder:
        path = Path(folder).expanduser()
        path = path if path.is_file() else path / _FILE
        if not path.is_file():
            raise UserError(f"{option}: there is no {path}. {way_out}.")
    else:
        try:
            path = _download()
        except Exception as error:  # The hub's errors differ with its version and its HTTP library.
            cause = type(error).__name__
            raise UserError(f"Inception's weights could not be downloaded ({cause}). {way_out}.") from error
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != SHA256:
            raise UserError(f"{path} is damaged or is not the weights of {NETWORK}. {way_out}.")
    return path
