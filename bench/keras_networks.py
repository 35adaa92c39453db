"""The workloads in Keras, as deployed files hold them: batch norm folded, no dropout."""

import keras
from keras import KerasTensor, layers

from bench.workloads import MOBILENET_BLOCKS, RESNET18_BLOCKS, VOCABULARY, Workload


def conv(
    x: KerasTensor,
    outputs: int,
    kernel: int | tuple[int, int],
    stride: int = 1,
    activation: str | None = "relu",
) -> KerasTensor:
    return layers.Conv2D(outputs, kernel, stride, "same", activation=activation)(x)


def depthwise(x: KerasTensor, stride: int, activation: str) -> KerasTensor:
    return layers.DepthwiseConv2D(3, stride, "same", activation=activation)(x)


def basic_block(x: KerasTensor, outputs: int, stride: int) -> KerasTensor:
    keeps_shape = stride == 1 and x.shape[-1] == outputs
    skip = x if keeps_shape else conv(x, outputs, 1, stride, activation=None)
    return layers.ReLU()(conv(conv(x, outputs, 3, stride), outputs, 3, activation=None) + skip)


def inverted_block(x: KerasTensor, expansion: int, outputs: int, stride: int) -> KerasTensor:
    wide = conv(x, x.shape[-1] * expansion, 1, activation="relu6") if expansion > 1 else x
    narrow = conv(depthwise(wide, stride, "relu6"), outputs, 1, activation=None)
    return x + narrow if stride == 1 and x.shape[-1] == outputs else narrow


# Each network stops at the features that its classifier reads.


def mlp(x: KerasTensor) -> KerasTensor:
    return layers.Dense(256, "relu")(layers.Dense(512, "relu")(x))


def dscnn(x: KerasTensor) -> KerasTensor:
    x = conv(x, 64, (10, 4), 2)
    for _ in range(4):
        x = conv(depthwise(x, 1, "relu"), 64, 1)
    return layers.GlobalAveragePooling2D()(x)


def resnet8(x: KerasTensor) -> KerasTensor:
    x = conv(x, 16, 3)
    for outputs, stride in [(16, 1), (32, 2), (64, 2)]:
        x = basic_block(x, outputs, stride)
    return layers.GlobalAveragePooling2D()(x)


def mobilenet_v2(x: KerasTensor) -> KerasTensor:
    x = conv(x, 32, 3, 2, "relu6")
    for expansion, outputs, stride in MOBILENET_BLOCKS:
        x = inverted_block(x, expansion, outputs, stride)
    return layers.GlobalAveragePooling2D()(conv(x, 1280, 1, activation="relu6"))


def resnet18(x: KerasTensor) -> KerasTensor:
    x = layers.MaxPool2D(3, 2, "same")(conv(x, 64, 7, 2))
    for outputs, stride in RESNET18_BLOCKS:
        x = basic_block(x, outputs, stride)
    return layers.GlobalAveragePooling2D()(x)


def minilm(tokens: KerasTensor) -> KerasTensor:
    """Unlike PyTorch's it has no position table, which is 0.2% of the weights."""
    x = layers.LayerNormalization()(layers.Embedding(VOCABULARY, 384)(tokens))
    for _ in range(6):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(12, 32)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(384)(layers.Dense(1536, "gelu")(x)))
    return layers.GlobalAveragePooling1D()(x)


NETWORKS = {
    define.__name__: define for define in (mlp, dscnn, resnet8, mobilenet_v2, resnet18, minilm)
}


def build(workload: Workload, batch: int | None = None) -> keras.Model:
    keras.utils.set_random_seed(0)
    inputs = keras.Input(workload.shape, batch, "int32" if workload.takes_tokens else "float32")
    return keras.Model(inputs, layers.Dense(workload.classes)(NETWORKS[workload.name](inputs)))
