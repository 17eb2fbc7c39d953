"""Our networks in PyTorch, in the plain form in which research code writes them."""

from ml_collections import ConfigDict
from torch import Tensor, nn
from torch.nn import functional

from eeg2img_jax.decoders.gan.generators import level_widths


def _upsample(inputs: int, outputs: int, bias: bool) -> list[nn.Module]:
    return [nn.Upsample(scale_factor=2), nn.Conv2d(inputs, outputs, 3, padding=1, bias=bias)]


def generator(inputs: int, width: int, size: int) -> nn.Module:
    widths = level_widths(width, size)
    layers = [nn.Linear(inputs, 16 * widths[0], bias=False), nn.Unflatten(1, (widths[0], 4, 4))]
    for before, after in zip(widths, [*widths[1:], 3], strict=True):
        layers += [nn.BatchNorm2d(before), nn.ReLU(inplace=True), *_upsample(before, after, after == 3)]
    return nn.Sequential(*layers, nn.Tanh())


def discriminator(width: int, size: int) -> nn.Module:
    widths, layers = level_widths(width, size)[::-1], []
    for before, after in zip([3, *widths], widths, strict=False):
        layers += [nn.Conv2d(before, after, 4, 2, 1), nn.LeakyReLU(0.2, inplace=True)]
    return nn.Sequential(*layers, nn.Conv2d(widths[-1], 1, 4), nn.Flatten())


def classifier(size: int, classes: int) -> tuple[nn.Module, nn.Module]:
    """The features, and the head."""
    layers: list[nn.Module] = []
    for before, after in ((3, 32), (32, 32), (32, 64)):
        layers += [nn.Conv2d(before, after, 3, padding=1), nn.MaxPool2d(2), nn.ReLU(inplace=True)]
    dense = nn.Linear(size * size, 128), nn.ReLU(), nn.Dropout(0.25), nn.Linear(128, 64), nn.ReLU()
    return nn.Sequential(*layers, nn.Flatten(), *dense), nn.Linear(64, classes)


class CFormer(nn.Module):
    def __init__(self, settings: ConfigDict, channels: int, samples: int, classes: int) -> None:
        super().__init__()
        width = settings.width
        self.convolutions = nn.Sequential(
            nn.Conv2d(1, width, (1, 5), bias=False),
            nn.Conv2d(width, width, (channels, 1), bias=False),
            nn.BatchNorm2d(width),
            nn.ReLU(inplace=True),
            nn.AvgPool2d((1, (samples - 4) // 2)),
        )
        options = {"dropout": 0.0, "activation": "gelu", "batch_first": True, "norm_first": True}
        blocks = (nn.TransformerEncoderLayer(width, 8, 2 * width, **options) for _ in range(settings.depth))
        self.code = nn.Sequential(*blocks, nn.Flatten(), nn.Linear(2 * width, settings.code_size), nn.GELU())
        self.head = nn.Linear(settings.code_size, classes)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.code(self.convolutions(x[:, None])[:, :, 0].transpose(1, 2))
        code = functional.layer_norm(hidden, hidden.shape[1:])
        return code, self.head(code)
