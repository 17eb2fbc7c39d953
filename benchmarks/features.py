"""Pretrained features of pictures at 64×64, from bytes on the host to floats on the host."""

from functools import partial

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.peer import DEVICE, Mode
from benchmarks.peer_feature_gan import ResNetStages
from benchmarks.shapes import Work, random_pixels
from eeg2img_jax.vision.pretrained import Dino, Extractor, Inception, ResNet
from eeg2img_jax.vision.weights import find_weights

# The batch at which PyTorch is fastest on a CPU.
PEER_BATCH = {Inception: 8, ResNet: 64, Dino: 32}


def ours(network: type[Extractor], count: int, weights: str) -> Work:
    extractor = network(find_weights(weights, "--weights", network=network.release))
    return partial(extractor.features, random_pixels(count, 64))


class _Quarters(ResNetStages):
    def forward(self, images: Tensor) -> Tensor:
        return torch.cat(
            [functional.adaptive_avg_pool2d(x, 2).flatten(1) for x in super().forward(images)], 1
        )


def _module(network: type[Extractor], fold_norms: bool) -> nn.Module:
    if network is ResNet:
        return _Quarters()
    if network is Dino:
        return timm.create_model("vit_small_patch14_dinov2", img_size=Dino.side).eval()
    module = timm.create_model("inception_v3", num_classes=0).eval()
    for layer in [layer for layer in module.modules() if fold_norms and hasattr(layer, "bn")]:
        layer.conv, layer.bn = nn.utils.fuse_conv_bn_eval(layer.conv, layer.bn), nn.ReLU(inplace=True)
    return module


def peer(network: type[Extractor], count: int, mode: Mode) -> Work:
    module, pixels = mode.place(_module(network, mode.tuned)), torch.from_numpy(random_pixels(count, 64))

    @partial(mode.forward, frozen=True)
    def features(batch: Tensor) -> Tensor:
        images = (batch.permute(0, 3, 1, 2) / 127.5 - 1).contiguous(memory_format=mode.layout)
        return module(
            functional.interpolate(images, network.side, mode=network.resampling.name.lower())
        ).float()

    @torch.no_grad()
    def work() -> Tensor:
        batches = pixels.split(PEER_BATCH[network] if DEVICE == "cpu" else 256)
        return torch.cat([features(batch.to(DEVICE)) for batch in batches]).cpu()

    return work
