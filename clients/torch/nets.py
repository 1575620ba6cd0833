"""Small convolutional nets of the common kinds."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def normalised(
    inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1
) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.first = normalised(inputs, outputs, 3, stride)
        self.second = normalised(outputs, outputs, 3)
        self.shortcut = normalised(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        y = self.second(self.first(x).relu_())
        y += self.shortcut(x)
        return functional.relu(y, inplace=True)


def resnet(widths: list[int], classes: int) -> nn.Module:
    """A block for each width but the first, which is the stem's."""
    stem = [normalised(3, widths[0], 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(widths[-1], classes)]
    return nn.Sequential(*stem, *map(Residual, widths, widths[1:]), *head)


def resnet18() -> nn.Module:
    return resnet([64, 64, 64, 128, 128, 256, 256, 512, 512], 1000)


class Excitation(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        squeeze = [nn.AdaptiveAvgPool2d(1), nn.Conv2d(width, 4, 1), nn.SiLU()]
        self.gate = nn.Sequential(*squeeze, nn.Conv2d(4, width, 1), nn.Hardsigmoid())

    def forward(self, x: Tensor) -> Tensor:
        gate: Tensor = self.gate(x)
        return x * gate + x.std((2, 3))[..., None, None]


def mobilenet() -> nn.Module:
    return nn.Sequential(
        normalised(3, 20, 3, 2),
        nn.Hardswish(),
        normalised(20, 20, 5, groups=20),
        nn.ReLU6(),
        Excitation(20),
        normalised(20, 8, 1, groups=2),
        nn.AvgPool2d(3, 2, 1, count_include_pad=False),
        nn.Conv2d(8, 8, 3, padding=2, dilation=2),
        nn.AdaptiveAvgPool2d((3, 2)),
    )


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.top = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.GroupNorm(2, 8), nn.SiLU())
        self.down = nn.Sequential(nn.AvgPool2d(2), nn.Conv2d(8, 20, 3, padding=1), nn.LeakyReLU())
        self.up = nn.ConvTranspose2d(20, 4, 3, 2, 1, output_padding=1)
        self.head = nn.Sequential(nn.Conv2d(52, 2, 1), nn.InstanceNorm2d(2), nn.Sigmoid())

    def forward(self, x: Tensor) -> Tensor:
        top = self.top(x)
        low = self.down(top)
        grown = [
            functional.interpolate(low, scale_factor=2, mode=m) for m in ("nearest", "bilinear")
        ]
        result: Tensor = self.head(torch.cat([top, self.up(low), *grown], 1))
        return result


def sound_net() -> nn.Module:
    return nn.Sequential(
        nn.Conv1d(3, 8, 5, 2, 2, bias=False),
        nn.BatchNorm1d(8),
        nn.Tanh(),
        nn.MaxPool1d(2),
        nn.ConvTranspose1d(8, 6, 4, 2, 1),
        nn.Upsample(scale_factor=2),
        nn.Conv1d(6, 6, 3, groups=6),
        nn.Upsample(scale_factor=2, mode="linear"),
        nn.AvgPool1d(3),
    )


def volume_net() -> nn.Module:
    return nn.Sequential(
        nn.Conv3d(3, 8, 3, padding=1, bias=False),
        nn.BatchNorm3d(8),
        nn.ReLU(),
        nn.MaxPool3d(2),
        nn.ConvTranspose3d(8, 4, 2, 2),
        nn.AvgPool3d(2),
        nn.Upsample(scale_factor=2, mode="trilinear"),
        nn.AdaptiveAvgPool3d(1),
    )
