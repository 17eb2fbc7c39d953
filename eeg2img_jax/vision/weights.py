"""Finding the pretrained networks' weights, and refusing any others."""

from pathlib import Path
from typing import NamedTuple

from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.runtime.files import file_hash

_FILE = "model.safetensors"


class Release(NamedTuple):
    """One file of weights on Hugging Face."""

    title: str
    repository: str
    revision: str
    sha256: str

    @property
    def subfolder(self) -> str:
        return self.repository.rpartition("/")[2]


INCEPTION = Release(
    "Inception",
    "timm/inception_v3.tv_in1k",
    "393d84cc85c467d8fbc0dc81a65c04e87a32572c",
    "9c452c63a67fd03a38a78c401ba12d4be0e926df63c93403de3a29f6df20fefb",
)
DINO = Release(
    "DINOv2",
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
)
RESNET = Release(
    "ResNet-18",
    "timm/resnet18.a1_in1k",
    "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
)


def _download(network: Release) -> Path:
    import huggingface_hub

    # With a fixed revision, a file that is already here needs no network.
    return Path(huggingface_hub.hf_hub_download(network.repository, _FILE, revision=network.revision))


def _offline_path(folder: str | Path, network: Release) -> Path:
    """Each network has a subfolder. Inception's file may also lie in the folder itself, or be given."""
    given = Path(folder).expanduser()
    path = (given.parent if given.is_file() else given) / network.subfolder / _FILE
    if network == INCEPTION and not path.is_file():
        return given if given.is_file() else given / _FILE
    return path


def has_weights(folder: str | Path, network: Release) -> bool:
    """False only if an offline `folder` is given and lacks the network. Downloads and checks nothing."""
    return not folder or _offline_path(folder, network).is_file()


def find_weights(
    folder: str | Path = "", option: str = "eval.weights", *, network: Release = INCEPTION
) -> Path:
    """The checked file in `folder`, or else from Hugging Face. Errors name `option` as the way out."""
    way_out = (
        f"Download {_FILE} from huggingface.co/{network.repository} into FOLDER/{network.subfolder}/ "
        f"and give FOLDER as {option}"
    )
    if option.startswith("eval."):
        way_out += ", or set eval.pretrained=False"
    if folder:
        path = _offline_path(folder, network)
        if not path.is_file():
            raise UserError(f"{option}: there is no {path}. {way_out}.")
    else:
        try:
            path = _download(network)
        except Exception as error:  # The hub's errors differ with its version and its HTTP library.
            cause = f"{network.title}'s weights could not be downloaded ({type(error).__name__})"
            raise UserError(f"{cause}. {way_out}.") from error
    if file_hash(path) != network.sha256:
        raise UserError(f"{path} is damaged or is not the weights of {network.repository}. {way_out}.")
    return path
