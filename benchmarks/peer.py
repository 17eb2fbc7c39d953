"""The work that we time, in PyTorch. Each function gives a call that does it once.

Eager is float32. Tuned adds channels-last, fused Adam, bfloat16 where the hardware has it, and on a GPU a
CUDA graph. It is timed with and without `torch.compile`.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch._inductor.config
from ml_collections import ConfigDict
from torch import Tensor, nn
from torch.nn import functional

from benchmarks import peer_networks as networks
from benchmarks.shapes import Shape, Work

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
torch.backends.cudnn.benchmark = True
torch._dynamo.config.recompile_limit = 64  # one function serves many cases
_HAS_BFLOAT16 = DEVICE == "cuda" or torch.cpu._is_avx512_bf16_supported()


def wait() -> None:
    if DEVICE == "cuda":
        torch.cuda.synchronize()


class Mode:
    def __init__(self, tuned: bool, compiled: bool = False) -> None:
        self.tuned, self.compiled, self.tuned_gpu = tuned, compiled, tuned and DEVICE == "cuda"
        self.dtype = torch.bfloat16 if tuned and _HAS_BFLOAT16 else torch.float32
        self.layout = torch.channels_last if tuned else torch.contiguous_format

    def place(self, module: nn.Module) -> Any:
        return module.to(DEVICE, memory_format=self.layout)

    def adam(self, module: nn.Module, weight_decay: float = 0.0) -> torch.optim.Optimizer:
        options = {"fused": True, "capturable": self.tuned_gpu} if self.tuned else {}
        return torch.optim.AdamW(
            module.parameters(), 1e-4, (0.5, 0.999), weight_decay=weight_decay, **options
        )

    def forward(self, function: Callable[..., Any], frozen: bool = False) -> Callable[..., Any]:
        if self.compiled:
            function = torch.compile(function, dynamic=False)
            function = torch._inductor.config.patch(freezing=frozen)(function)
        if self.dtype == torch.float32:
            return function
        return torch.autocast(DEVICE, self.dtype, cache_enabled=False)(function)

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
        return lambda count: (pixels[rows_among(256, count)].permute(0, 3, 1, 2) / 127.5 - 1).contiguous(
            memory_format=self.layout
        )


def rows_among(among: int, count: int) -> Tensor:
    return torch.randint(among, (count,), device=DEVICE)


def descend(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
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
    """The paper's."""
    gan, size = config.gan, config.data.image_size
    generator = mode.place(networks.generator(100, gan.width, size))
    discriminator = mode.place(networks.discriminator(gan.width, size))
    features, head = (
        mode.place(part).eval().requires_grad_(False) for part in networks.classifier(size, shape.classes)
    )
    generator_adam, discriminator_adam = mode.adam(generator), mode.adam(discriminator)
    codes, labels = torch.randn(999, 100, device=DEVICE), rows_among(shape.classes, 999)
    real_images, generate = mode.images(size), mode.forward(generator)
    real_features = torch.rand(256, 64, device=DEVICE)  # computed once, as ours are

    @mode.forward
    def discriminator_loss(real: Tensor, fake: Tensor) -> Tensor:
        on_real, on_fake = discriminator(real).float(), discriminator(fake).float()
        return (functional.softplus(-on_real) + functional.softplus(on_fake)).mean()

    @mode.forward
    def generator_loss(fake: Tensor, label: Tensor, wanted: Tensor) -> Tensor:
        seen = features(fake)
        return (
            functional.softplus(-discriminator(fake).float()).mean()
            + gan.class_weight * functional.cross_entropy(head(seen).float(), label)
            + gan.perceptual_weight * (seen - wanted).abs().float().mean()
        )

    def step() -> None:
        rows = rows_among(999, gan.batch_size)
        fake = generate(codes[rows])
        descend(discriminator_adam, discriminator_loss(real_images(len(rows)), fake.detach()))
        discriminator.requires_grad_(False)
        descend(generator_adam, generator_loss(fake, labels[rows], real_features[rows_among(256, len(rows))]))
        discriminator.requires_grad_(True)

    return mode.replayed(step)


def _classification_step(
    network: nn.Module, logits_of_a_batch: Callable[[], Tensor], classes: int, mode: Mode
) -> Work:
    optimizer = mode.adam(network, weight_decay=0.05)

    def step() -> None:
        logits = logits_of_a_batch().float()
        descend(optimizer, functional.cross_entropy(logits, rows_among(classes, len(logits))))

    return mode.replayed(step)


def encoder_step(config: ConfigDict, shape: Shape, mode: Mode) -> Work:
    network = mode.place(networks.CFormer(config.encoder, *shape))
    windows, forward = torch.randn(999, *shape[:2], device=DEVICE), mode.forward(network)
    return _classification_step(
        network, lambda: forward(windows[rows_among(999, config.encoder.batch_size)])[1], shape.classes, mode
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
    generator = mode.place(
        networks.generator(config.encoder.code_size, config.gan.width, config.data.image_size)
    ).eval()
    windows = torch.randn(count, *shape[:2])
    draw = mode.forward(
        lambda x: ((generator(encoder(x)[0]).float() + 1) * 127.5).round().to(torch.uint8), True
    )

    @torch.no_grad()
    def work() -> Tensor:
        return torch.cat([draw(batch.to(DEVICE)).cpu() for batch in windows.split(batch_size)])

    return work
