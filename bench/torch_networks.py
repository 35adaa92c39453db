"""The workloads in PyTorch, as deployed files hold them: batch norm folded, no dropout."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from bench.workloads import MOBILENET_BLOCKS, RESNET18_BLOCKS, VOCABULARY, Workload


def conv(
    inputs: int,
    outputs: int,
    kernel: int,
    stride: int = 1,
    groups: int = 1,
    activation: Callable[..., nn.Module] = nn.ReLU,
) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups)
    return nn.Sequential(layer, activation(inplace=True))


def head(channels: int, classes: int) -> nn.Module:
    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, classes))


class Residual(nn.Module):
    def __init__(self, body: nn.Module, skip: nn.Module) -> None:
        super().__init__()
        self.body = body
        self.skip = skip

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x) + self.skip(x)


def basic_block(inputs: int, outputs: int, stride: int) -> nn.Module:
    body = nn.Sequential(conv(inputs, outputs, 3, stride), nn.Conv2d(outputs, outputs, 3, 1, 1))
    keeps_shape = stride == 1 and inputs == outputs
    skip = nn.Identity() if keeps_shape else nn.Conv2d(inputs, outputs, 1, stride)
    return nn.Sequential(Residual(body, skip), nn.ReLU(inplace=True))


def inverted_block(inputs: int, expansion: int, outputs: int, stride: int) -> nn.Module:
    wide = inputs * expansion
    body = nn.Sequential(
        conv(inputs, wide, 1, activation=nn.ReLU6) if expansion > 1 else nn.Identity(),
        conv(wide, wide, 3, stride, groups=wide, activation=nn.ReLU6),
        nn.Conv2d(wide, outputs, 1),
    )
    return Residual(body, nn.Identity()) if stride == 1 and inputs == outputs else body


class EncoderBlock(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))
        self.feed_forward = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )
        self.attention_norm = nn.LayerNorm(width)
        self.output_norm = nn.LayerNorm(width)

    def forward(self, x: Tensor) -> Tensor:
        batch, length, width = x.shape
        query, key, value = (
            project(x).view(batch, length, self.heads, width // self.heads).transpose(1, 2)
            for project in (self.query, self.key, self.value)
        )
        attended = nn.functional.scaled_dot_product_attention(query, key, value)
        joined = attended.transpose(1, 2).reshape(batch, length, width)
        x = self.attention_norm(x + self.out(joined))
        return self.output_norm(x + self.feed_forward(x))


class MiniLM(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, 384)
        self.position = nn.Parameter(torch.randn(128, 384) * 0.02)
        self.blocks = nn.Sequential(nn.LayerNorm(384), *(EncoderBlock(384, 12) for _ in range(6)))
        self.head = nn.Linear(384, classes)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.head(self.blocks(self.embedding(tokens) + self.position).mean(1))


def mlp(classes: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(784, 512),
        nn.ReLU(inplace=True),
        nn.Linear(512, 256),
        nn.ReLU(inplace=True),
        nn.Linear(256, classes),
    )


def dscnn(classes: int) -> nn.Module:
    layers = [nn.Conv2d(1, 64, (10, 4), 2, (5, 1)), nn.ReLU(inplace=True)]
    for _ in range(4):
        layers += [conv(64, 64, 3, groups=64), conv(64, 64, 1)]
    return nn.Sequential(*layers, head(64, classes))


def resnet8(classes: int) -> nn.Module:
    blocks = [basic_block(16, 16, 1), basic_block(16, 32, 2), basic_block(32, 64, 2)]
    return nn.Sequential(conv(3, 16, 3), *blocks, head(64, classes))


def mobilenet_v2(classes: int) -> nn.Module:
    layers, channels = [conv(3, 32, 3, 2, activation=nn.ReLU6)], 32
    for expansion, outputs, stride in MOBILENET_BLOCKS:
        layers.append(inverted_block(channels, expansion, outputs, stride))
        channels = outputs
    return nn.Sequential(*layers, conv(channels, 1280, 1, activation=nn.ReLU6), head(1280, classes))


def resnet18(classes: int) -> nn.Module:
    layers, channels = [conv(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1)], 64
    for outputs, stride in RESNET18_BLOCKS:
        layers.append(basic_block(channels, outputs, stride))
        channels = outputs
    return nn.Sequential(*layers, head(channels, classes))


NETWORKS: dict[str, Callable[[int], nn.Module]] = {
    define.__name__.lower(): define
    for define in (mlp, dscnn, resnet8, mobilenet_v2, resnet18, MiniLM)
}


def build(workload: Workload) -> nn.Module:
    torch.manual_seed(0)
    model = NETWORKS[workload.name](workload.classes)
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d):
            # Without batch norm, the default scale lets activations sink into the denormals.
            nn.init.kaiming_normal_(layer.weight, a=0.5)
    return model
