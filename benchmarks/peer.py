"""The work that we time, in PyTorch. Each function gives a call that does it once.

Eager is float32. Tuned adds channels-last and fused Adam, and on a GPU bfloat16, `torch.compile` and a
CUDA graph. On a CPU it stays float32, as we do: most CPUs only emulate bfloat16.
"""

from collections.abc import Callable
from typing import Any

import torch
from ml_collections import ConfigDict
from torch import Tensor, nn
from torch.nn import functional

from benchmarks import peer_networks as networks
from benchmarks.shapes import Shape, Work

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
torch.backends.cudnn.benchmark = True


def wait() -> None:
    if DEVICE == "cuda":
        torch.cuda.synchronize()


class Mode:
    def __init__(self, tuned: bool) -> None:
        self.tuned, self.tuned_gpu = tuned, tuned and DEVICE == "cuda"
        self.layout = torch.channels_last if tuned else torch.contiguous_format

    def place(self, module: nn.Module) -> Any:
        return module.to(DEVICE, memory_format=self.layout)

    def adam(self, module: nn.Module, weight_decay: float = 0.0) -> torch.optim.Optimizer:
        options = {"fused": True, "capturable": self.tuned_gpu} if self.tuned else {}
        return torch.optim.AdamW(
            module.parameters(), 1e-4, (0.5, 0.999), weight_decay=weight_decay, **options
        )

    def forward(self, function: Callable[..., Any]) -> Callable[..., Any]:
        if not self.tuned_gpu:
            return function
        return torch.autocast(DEVICE, torch.bfloat16, cache_enabled=False)(torch.compile(function))

    def replayed(self, work: Work) -> Work:
        if not self.tuned_gpu:
            return work
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(3):
                work()
        torch.cuda.current_stream().wait_stream(stream)
        with torch.cuda.graph(graph):
            work()
        return lambda keeps_tensors_alive=work: graph.replay()

    def images(self, size: int) -> Callable[[int], Tensor]:
        pixels = torch.randint(256, (256, size, size, 3), dtype=torch.uint8, device=DEVICE)
        return lambda count: (pixels[_rows(256, count)].permute(0, 3, 1, 2) / 127.5 - 1).contiguous(
            memory_format=self.layout
        )


def _rows(among: int, count: int) -> Tensor:
    return torch.randint(among, (count,), device=DEVICE)


def _descend(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def _augment(x: Tensor) -> Tensor:
    """Colour and shift."""
    count, size = len(x), x.shape[-1]
    brightness, saturation, contrast = 0.3 * (torch.rand(3, count, 1, 1, 1, device=DEVICE) - 0.5)
    grey, mean = x.mean(1, keepdim=True), x.mean((1, 2, 3), keepdim=True)
    x = mean + (grey + (x - grey) * (1 + 2 * saturation) - mean) * (1 + contrast) + brightness
    offsets = torch.randint(-size // 8, size // 8 + 1, (2, count, 1), device=DEVICE)
    rows, columns = (torch.arange(size, device=DEVICE) + offsets).clamp(0, size - 1)
    x = x.gather(2, rows[:, None, :, None].expand_as(x))
    return x.gather(3, columns[:, None, None, :].expand_as(x))


def gan_step(config: ConfigDict, shape: Shape, mode: Mode) -> Work:
    gan, size, projection = config.gan, config.data.image_size, config.gan.discriminator == "projection"
    generator = mode.place(networks.generator(config, 100))
    discriminator = mode.place(
        networks.discriminator(gan.width, size, 1 + projection * shape.classes, projection)
    )
    features, head = (
        mode.place(part).eval().requires_grad_(False) for part in networks.classifier(size, shape.classes)
    )
    generator_adam, discriminator_adam = mode.adam(generator), mode.adam(discriminator)
    weights = list(generator.parameters())
    average = [weight.detach().clone() for weight in weights]
    codes, labels, real_images = (
        torch.randn(999, 100, device=DEVICE),
        _rows(shape.classes, 999),
        mode.images(size),
    )
    real_features = torch.rand(256, 64, device=DEVICE)  # computed once, as ours are

    augmented = _augment if gan.augment else nn.Identity()

    def realness(images: Tensor, label: Tensor) -> Tensor:
        logits = discriminator(images).float()
        return logits[:, 0] + logits.gather(1, label[:, None] + 1)[:, 0] if projection else logits[:, 0]

    @mode.forward
    def discriminator_loss(real: Tensor, fake: Tensor, label: Tensor) -> Tensor:
        return (
            functional.softplus(-realness(augmented(real), label))
            + functional.softplus(realness(augmented(fake), label))
        ).mean()

    @mode.forward
    def generator_loss(fake: Tensor, real: Tensor, label: Tensor, wanted: Tensor) -> Tensor:
        shown = augmented(fake)
        loss = functional.softplus(-realness(shown, label)).mean()
        if gan.anchor_weight:
            loss = loss + gan.anchor_weight * (fake - real)[::2].abs().mean()
        if gan.class_weight or gan.perceptual_weight:
            seen = features(shown)
            loss = loss + gan.class_weight * functional.cross_entropy(head(seen).float(), label)
            loss = loss + gan.perceptual_weight * (seen - wanted).abs().float().mean()
        return loss

    generate = mode.forward(generator)

    def step() -> None:
        rows, noise = _rows(999, gan.batch_size), torch.randn(gan.batch_size, gan.noise_dim, device=DEVICE)
        fake = generate(torch.cat([codes[rows], noise], 1))
        real = real_images(len(rows))
        _descend(discriminator_adam, discriminator_loss(real, fake.detach(), labels[rows]))
        discriminator.requires_grad_(False)
        _descend(
            generator_adam, generator_loss(fake, real, labels[rows], real_features[_rows(256, len(rows))])
        )
        discriminator.requires_grad_(True)
        if gan.average_decay:
            with torch.no_grad():
                torch._foreach_lerp_(average, weights, 1 - gan.average_decay)

    return mode.replayed(step)


def _classification_step(
    network: nn.Module, logits_of_a_batch: Callable[[], Tensor], classes: int, mode: Mode
) -> Work:
    optimizer = mode.adam(network, weight_decay=0.05)

    def step() -> None:
        logits = logits_of_a_batch().float()
        _descend(optimizer, functional.cross_entropy(logits, _rows(classes, len(logits))))

    return mode.replayed(step)


def encoder_step(config: ConfigDict, shape: Shape, mode: Mode) -> Work:
    network = mode.place(networks.CFormer(config.encoder, *shape))
    windows, forward = torch.randn(999, *shape[:2], device=DEVICE), mode.forward(network)
    return _classification_step(
        network, lambda: forward(windows[_rows(999, config.encoder.batch_size)])[1], shape.classes, mode
    )


def classifier_step(config: ConfigDict, shape: Shape, mode: Mode) -> Work:
    network = mode.place(nn.Sequential(*networks.classifier(config.data.image_size, shape.classes)))
    images, forward = mode.images(config.data.image_size), mode.forward(lambda x: network(_augment(x)))
    return _classification_step(
        network, lambda: forward(images(config.classifier.batch_size)), shape.classes, mode
    )


def generation(config: ConfigDict, shape: Shape, mode: Mode, count: int, batch_size: int) -> Work:
    """From windows on the host to bytes on the host."""
    encoder = mode.place(networks.CFormer(config.encoder, *shape)).eval()
    generator = mode.place(networks.generator(config, config.encoder.code_size)).eval()
    windows = torch.randn(count, *shape[:2])
    draw = mode.forward(lambda x: ((generator(encoder(x)[0]).float() + 1) * 127.5).round().to(torch.uint8))

    @torch.inference_mode()
    def work() -> Tensor:
        return torch.cat([draw(batch.to(DEVICE)).cpu() for batch in windows.split(batch_size)])

    return work
