"""Compares DINOv2 with transformers' and ResNet-18 with timm's. Exits 1 if they disagree.

Needs the `peer` dependency group: python scripts/compare_networks.py PICTURES
"""

import argparse
import sys
from pathlib import Path

import jax
import numpy as np
import timm
import torch
from safetensors import numpy as numpy_files
from safetensors import torch as torch_files
from transformers import Dinov2Model

from eeg2img_jax.data.readers.images import list_images, read_image
from eeg2img_jax.vision import resnet
from eeg2img_jax.vision.pretrained import Dino
from eeg2img_jax.vision.weights import DINO, RESNET, find_weights


def normalised(pixels: np.ndarray, side: int) -> torch.Tensor:
    x = torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255
    x = torch.nn.functional.interpolate(x, side, mode="bicubic", antialias=True)
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    return (x - mean) / deviation


@torch.inference_mode()
def their_dino(pixels: np.ndarray) -> np.ndarray:
    model = Dinov2Model.from_pretrained(DINO.repository, revision=DINO.revision, use_kernels=False)
    return model.eval()(normalised(pixels, Dino.side)).pooler_output.numpy()


@torch.inference_mode()
def their_resnet(pixels: np.ndarray) -> list[np.ndarray]:
    model = timm.create_model("resnet18")
    model.load_state_dict(torch_files.load_file(find_weights(network=RESNET)))
    stages = model.eval().forward_intermediates(normalised(pixels, pixels.shape[1]), intermediates_only=True)
    return [maps.permute(0, 2, 3, 1).numpy() for maps in stages[1:]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path, help="a folder with one subfolder a class")
    parser.add_argument("--images", type=int, default=32)
    parser.add_argument("--size", type=int, default=64)
    args = parser.parse_args()
    paths = list_images(args.pictures)
    chosen = np.random.default_rng(0).permutation(len(paths))[: args.images]
    pixels = np.stack([read_image(paths[index], args.size) for index in chosen])
    params = resnet.params_from_torch(numpy_files.load_file(find_weights(network=RESNET)))
    with jax.default_matmul_precision("highest"):
        stages = jax.jit(resnet.resnet_stages)(params, pixels / np.float32(127.5) - 1)
    pairs = {"DINOv2": (Dino(find_weights(network=DINO)).features(pixels), their_dino(pixels))}
    for stage, pair in enumerate(zip(stages, their_resnet(pixels), strict=True), 1):
        pairs[f"ResNet-18, stage {stage}"] = pair
    errors = []
    for name, (ours, theirs) in pairs.items():
        errors.append(
            max(np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in zip(ours, theirs, strict=True))
        )
        print(f"{name:20} largest relative error of an image: {errors[-1]:.1e}")
    sys.exit(0 if max(errors) <= 1e-3 else "The results disagree.")


if __name__ == "__main__":
    main()
