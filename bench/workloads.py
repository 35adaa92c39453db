"""The reference workloads. torch_networks.py and keras_networks.py define their networks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

THREADS = 2
LEARNING_RATE = 1e-5  # small enough that made-up data never drives a network to infinity
VOCABULARY = 30522


@dataclass(frozen=True)
class Workload:
    name: str
    shape: tuple[int, ...]  # of one sample, channels last
    classes: int
    batch: int
    takes_tokens: bool = False

    def samples(self, count: int) -> tuple[NDArray[Any], NDArray[np.int64]]:
        """Made-up inputs and labels, the same on every call."""
        random = np.random.default_rng(0)
        size = (count, *self.shape)
        labels = random.integers(self.classes, size=count)
        if self.takes_tokens:
            return random.integers(VOCABULARY, size=size, dtype=np.int32), labels
        return random.standard_normal(size, np.float32), labels


def channels_first(inputs: NDArray[Any]) -> NDArray[Any]:
    """Inputs as PyTorch and its ONNX files take them."""
    if inputs.dtype == np.int32:
        return inputs.astype(np.int64)
    return np.ascontiguousarray(np.moveaxis(inputs, -1, 1))


WORKLOADS = {
    workload.name: workload
    for workload in [
        Workload("mlp", (784,), classes=10, batch=32),
        Workload("dscnn", (49, 10, 1), classes=12, batch=32),
        Workload("resnet8", (32, 32, 3), classes=10, batch=32),
        Workload("mobilenet_v2", (224, 224, 3), classes=1000, batch=16),
        Workload("resnet18", (224, 224, 3), classes=1000, batch=16),
        Workload("minilm", (128,), classes=10, batch=16, takes_tokens=True),
    ]
}

# MobileNetV2's blocks, as (expansion, output channels, stride).
MOBILENET_BLOCKS = [
    (expansion, channels, stride if index == 0 else 1)
    for expansion, channels, repeats, stride in [
        (1, 16, 1, 1),
        (6, 24, 2, 2),
        (6, 32, 3, 2),
        (6, 64, 4, 2),
        (6, 96, 3, 1),
        (6, 160, 3, 2),
        (6, 320, 1, 1),
    ]
    for index in range(repeats)
]

# ResNet-18's blocks, as (output channels, stride).
RESNET18_BLOCKS = [(64, 1), (64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), (512, 1)]
