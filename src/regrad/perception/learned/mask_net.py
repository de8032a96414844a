"""A small U-Net that says which pixels are objects, and which pairs of pixels are the same object."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from regrad.perception.learned.mask_inputs import CHANNELS

WIDTHS = (24, 40, 72, 112, 128)  # from half resolution down to a thirty-second
NEIGHBOURS = ((0, 1), (1, 0))
"""Row and column offsets of the pairs judged at full resolution."""
REACHES = tuple(
    offset for straight, diagonal in ((2, 1), (5, 4), (12, 9), (26, 19))
    for offset in ((0, straight), (straight, 0), (diagonal, diagonal), (diagonal, -diagonal))
)  # fmt: skip
"""Those judged at half resolution, in its pixels. The long ones join the pieces of a partly hidden object."""


def conv_layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Residual(nn.Module):
    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.body = nn.Sequential(*(conv_layer(width, width) for _ in range(layers)))

    def forward(self, x: Tensor) -> Tensor:
        return torch.add(x, self.body(x))


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        inputs = (CHANNELS, *WIDTHS[:-1])
        self.down = nn.ModuleList(
            nn.Sequential(conv_layer(a, b, 3 if level else 4, 2), Residual(b, 1 if level < 2 else 2))
            for level, (a, b) in enumerate(zip(inputs, WIDTHS, strict=True))
        )
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(WIDTHS))
        self.up = nn.ModuleList(Residual(width, 1 if level == 0 else 2) for level, width in enumerate(WIDTHS[:-1]))

    def levels(self, x: Tensor) -> list[Tensor]:
        """Features from half resolution down. The image's sides are multiples of STRIDE."""
        levels, x = [], x.contiguous(memory_format=torch.channels_last)
        for stage in self.down:
            levels.append(x := stage(x))
        for level in reversed(range(len(self.up))):
            levels[level] = self.up[level](levels[level] + _doubled(self.narrow[level](levels[level + 1])))
        return levels


class MaskNet(UNet):
    def __init__(self) -> None:
        super().__init__()
        self.head = nn.Conv2d(WIDTHS[0], 4 * (1 + len(NEIGHBOURS)) + len(REACHES), 1)
        self.far_head = nn.Conv2d(WIDTHS[1], len(REACHES), 1)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Logits: object and NEIGHBOURS at full resolution, and REACHES at half."""
        half, quarter, *_ = self.levels(x)
        fine, far = self.head(half).split([4 * (1 + len(NEIGHBOURS)), len(REACHES)], dim=1)
        return functional.pixel_shuffle(fine, 2), far + _doubled(self.far_head(quarter))


def _doubled(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=2.0)
