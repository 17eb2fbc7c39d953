"""The default recipe's step in PyTorch, with the same savings as ours: BatchNorm folded into the frozen
ResNet, the real pictures' maps kept, and one pass through the generator and the ResNet."""

from itertools import pairwise

import torch
from ml_collections import ConfigDict
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm

from benchmarks.peer import DEVICE, Mode, descend, rows_among
from benchmarks.shapes import Shape, Work
from eeg2img_jax.decoders.gan.discriminators import HEADS
from eeg2img_jax.decoders.gan.generators import styled_widths
from eeg2img_jax.vision.resnet import WIDTHS


def _leaky(x: Tensor) -> Tensor:
    return functional.leaky_relu_(x, 0.2)


class StyledGenerator(nn.Module):
    def __init__(self, condition: int, noise: int, width: int, size: int) -> None:
        super().__init__()
        widths = styled_widths(width, size)
        self.embed, self.first = nn.Linear(condition, 64), nn.Linear(256, 16 * widths[0], bias=False)
        self.style = nn.ModuleList([nn.Linear(64 + noise, 256), nn.Linear(256, 256)])
        self.norms = nn.ModuleList(nn.BatchNorm2d(count, affine=False) for count in widths)
        self.gains = nn.ModuleList(nn.Linear(256, 2 * count) for count in widths)
        self.ups, self.grains, self.spreads = nn.ModuleList(), nn.ModuleList(), nn.ModuleList()
        for level, (before, after) in enumerate(pairwise(widths)):
            side = 8 << level
            maps = 4 if side < 32 else 1
            # Upsampling and a 3×3 convolution, folded: 4/9 of their arithmetic.
            self.ups.append(nn.ConvTranspose2d(before, after, 4, 2, 1, bias=False))
            self.grains.append(nn.Linear(noise, side * side * maps, bias=False))
            self.spreads.append(nn.Linear(maps, after, bias=False))
        self.last = nn.Conv2d(widths[-1], 15, 1)

    def forward(self, condition: Tensor, noise: Tensor) -> Tensor:
        style = torch.cat([self.embed(condition), noise], 1)
        for layer in self.style:
            style = _leaky(layer(style))
        x = self.first(style).unflatten(1, (4, 4, -1)).permute(0, 3, 1, 2)
        for level, (norm, gains) in enumerate(zip(self.norms, self.gains, strict=True)):
            if level:
                x = self.ups[level - 1](x)
                grain = self.grains[level - 1](noise).unflatten(1, (*x.shape[2:], -1))
                x = x + self.spreads[level - 1](grain).permute(0, 3, 1, 2)
            gain, shift = gains(style)[..., None, None].chunk(2, 1)
            x = _leaky(torch.addcmul(shift, norm(x), 1 + gain))
        outputs = self.last(x).float()
        smooth = functional.interpolate(outputs[:, :3], scale_factor=2, mode="bilinear")
        return torch.tanh(smooth + 0.3 * functional.pixel_shuffle(outputs[:, 3:], 2))


class _Block(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        stride = after // before
        self.first, self.second = nn.Conv2d(before, after, 3, stride, 1), nn.Conv2d(after, after, 3, 1, 1)
        self.down = nn.Conv2d(before, after, 1, 2) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return (self.second(self.first(x).relu_()) + self.down(x)).relu_()


class ResNetStages(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 64, 7, 2, 3), nn.MaxPool2d(3, 2, 1), nn.ReLU(inplace=True))
        pairs = zip([64, *WIDTHS], WIDTHS, strict=False)
        self.stages = nn.ModuleList(nn.Sequential(_Block(a, b), _Block(b, b)) for a, b in pairs)

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = [self.stem(images * 2.2 + 0.2)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]


def _detail(images: Tensor) -> Tensor:
    smooth = functional.interpolate(functional.avg_pool2d(images, 2), scale_factor=2, mode="bilinear")
    return functional.pixel_unshuffle(6 * (images - smooth), 4)


def _head(channels: int, layers: list[tuple[int, int]], width: int, classes: int) -> nn.Module:
    parts = []
    for merged, multiple in layers:
        side = round(merged**0.5)
        parts += [spectral_norm(nn.Conv2d(channels, multiple * width, side, side)), nn.LeakyReLU(0.2, True)]
        channels = multiple * width
    return nn.Sequential(*parts, nn.Conv2d(channels, 1 + classes, 1))


def gan_step(config: ConfigDict, shape: Shape, mode: Mode) -> Work:
    gan, size, batch = config.gan, config.data.image_size, config.gan.batch_size
    generator = mode.place(StyledGenerator(100, gan.noise_dim, gan.width, size))
    layers = zip([*WIDTHS, 48], HEADS, strict=True)
    heads = mode.place(nn.ModuleList(_head(*head, gan.width, shape.classes) for head in layers))
    resnet = mode.place(ResNetStages()).requires_grad_(False)
    generator_adam, heads_adam = mode.adam(generator), mode.adam(heads)
    weights = list(generator.parameters())
    average = [weight.detach().clone() for weight in weights]
    codes, labels = torch.randn(999, 100, device=DEVICE), rows_among(shape.classes, 999)
    real_images, anchors = mode.images(size), torch.randn(256, gan.noise_dim, device=DEVICE)
    kept = [maps.to(mode.dtype) for maps in resnet(real_images(256))]
    means, scales = ([x.mean((0, 2, 3), keepdim=True).abs() + shift for x in kept] for shift in (0, 1))
    anchored = (torch.arange(batch, device=DEVICE) < batch // 2)[:, None]

    def logits(views: list[Tensor], label: Tensor) -> list[Tensor]:
        chosen = functional.one_hot(label + 1, 1 + shape.classes)
        chosen[:, 0] = 1
        return [
            (head(x).float() * chosen[..., None, None]).sum(1) for head, x in zip(heads, views, strict=True)
        ]

    @mode.forward
    def draw(condition: Tensor, noise: Tensor) -> list[Tensor]:
        fake = generator(condition, noise)
        # At a fixed offset, which costs what a random one does and suits a compiled graph.
        nudged = functional.pad(fake[batch // 2 :], (2,) * 4, mode="reflect")[..., 1 : size + 1, 3 : size + 3]
        shown = torch.cat([fake[: batch // 2], nudged]).contiguous(memory_format=mode.layout)
        stages = zip(resnet(shown), means, scales, strict=True)
        return [fake, *((maps - mean) * scale for maps, mean, scale in stages), _detail(shown)]

    @mode.forward
    def heads_loss(real: list[Tensor], fake: list[Tensor], label: Tensor) -> Tensor:
        both = logits([torch.cat(pair) for pair in zip(real, fake, strict=True)], label.repeat(2))
        return sum(((1 - x[:batch]).relu() + (1 + x[batch:]).relu()).mean() for x in both)

    @mode.forward
    def generator_loss(wanted: list[Tensor], seen: list[Tensor], label: Tensor) -> Tensor:
        pixels, *stages = (
            (a[: batch // 2] - b[: batch // 2]).abs().float().mean()
            for a, b in zip(wanted[:-1], seen[:-1], strict=True)
        )
        adversarial = -sum(x.mean() for x in logits(seen[1:], label))
        return adversarial + gan.anchor_weight * pixels + gan.perceptual_weight * sum(stages)

    def step() -> None:
        windows, pictures = rows_among(999, batch), rows_among(256, batch)
        noise, real = torch.randn(batch, gan.noise_dim, device=DEVICE), real_images(batch)
        seen = draw(codes[windows], torch.where(anchored, 0.954 * anchors[pictures] + 0.3 * noise, noise))
        wanted = [real, *(maps[pictures] for maps in kept), _detail(real)]
        descend(heads_adam, heads_loss(wanted[1:], [x.detach() for x in seen[1:]], labels[windows]))
        heads.requires_grad_(False)
        descend(generator_adam, generator_loss(wanted, seen, labels[windows]))
        heads.requires_grad_(True)
        with torch.no_grad():
            torch._foreach_lerp_(average, weights, 1 - gan.average_decay)

    return mode.replayed(step)
