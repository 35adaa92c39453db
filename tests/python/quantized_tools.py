"""A small task, and a quantised TFLite classifier for it that has each trap of requantising."""

import numpy as np
from tflite_builder import RELU, RELU6, SAME, VALID, Model, schema, unpack

TYPE_NAMES = {code: name for name, code in vars(schema.TensorType).items()}
DEAD_CHANNEL = 3


def stripes(count, seed=0):
    """Noisy 8x8 pictures from 0 to 1, whose class is the direction of their stripes."""
    random = np.random.default_rng(seed)
    rows, columns = np.mgrid[:8, :8]
    patterns = np.stack([rows, columns, rows + columns, rows - columns]) % 4 < 2
    y = random.integers(0, 4, count)
    x = 0.5 * patterns[y] + random.uniform(0, 0.5, (count, 8, 8))
    return np.float32(x[..., None]), y


class Classifier(Model):
    """`kind` is the type of its activations, or "hybrid" for floats between int8 weights."""

    def __init__(self, kind="int8", width=8, softmax=True):
        super().__init__()
        self.kind = kind
        self.random = np.random.default_rng(0)
        self.zeros = self.buffer(bytes(width * (8 if kind == "int16" else 4)))
        conv = {"padding": SAME, "strideW": 1, "strideH": 1}
        pool = {"padding": VALID, "strideW": 2, "strideH": 2, "filterWidth": 2, "filterHeight": 2}

        x = self.activation("x", (1, 8, 8, 1), 0, 1)
        self.table.inputs = [x.index]
        # Where its range starts at zero, that is all that is left of this layer's ReLU.
        first = conv if kind.endswith("int8") else conv | {"fusedActivationFunction": RELU}
        x = self.layer("CONV_2D", x, "first", (width, 3, 3, 1), (8, 8), 0, 2.3, Conv2D=first)
        y = self.activation("pooled", (1, 4, 4, width), 0, 2.3)
        x = self.op("MAX_POOL_2D", x, out=y, Pool2D=pool)
        shape = (width, 3, 3, width)
        x = self.layer("CONV_2D", x, "second", shape, (4, 4), -2.9, 3.2, Conv2D=conv)
        clamped = conv | {"fusedActivationFunction": RELU6}
        x = self.layer("CONV_2D", x, "third", shape, (4, 4), 0, 6, Conv2D=clamped)
        y = self.activation("averaged", (1, 2, 2, width), 0, 6)
        x = self.op("AVERAGE_POOL_2D", x, out=y, Pool2D=pool)
        x = self.op("RESHAPE", x, [1, 4 * width], out=self.activation("flat", (1, 4 * width), 0, 6))
        x = self.layer(
            "FULLY_CONNECTED", x, "head", (4, 4 * width), (), -2.7, 2.4, FullyConnected={}
        )
        if softmax:
            y = self.activation("y", (1, 4), 0, 32767 / 32768 if kind == "int16" else 255 / 256)
            x = self.op("SOFTMAX", x, out=y, Softmax={"beta": 1.0})
        self.returns(x)

    def activation(self, name, shape, low, high):
        if self.kind == "hybrid":
            return self.tensor("float32", shape, name)
        scale = (high - low) / 255
        zero_point = np.iinfo(self.kind).min + round(-low / scale)
        if self.kind == "int16":
            scale, zero_point = max(-low, high) / 32767, 0
        return self.tensor(self.kind, shape, name, quantization=scales([scale], zero_point))

    def layer(self, code, x, name, shape, size, low, high, **options):
        reals = self.random.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
        bias = np.zeros(shape[0])
        per_channel = self.kind != "uint8" and code == "CONV_2D"
        largest = np.abs(reals).reshape(shape[0] if per_channel else 1, -1).max(1)
        steps, zero_point = largest / 127, 128 if self.kind == "uint8" else 0
        if name == "first":
            reals[DEAD_CHANNEL], bias[DEAD_CHANNEL] = 0, -20
        integers = np.rint(reals / steps.reshape(-1, *[1] * (len(shape) - 1))) + zero_point
        integers = integers.astype("uint8" if zero_point else "int8")
        weights = self.constant(integers, f"{name}/weights", quantization=scales(steps, zero_point))
        fields = {"buffer": self.zeros} if name in {"second", "third"} else {}
        if self.kind == "hybrid":
            bias = np.float32(bias)
        else:
            steps = np.float32(steps) * self.table.tensors[x.index].quantization.scale[0]
            bias = np.rint(bias / steps).astype("int64" if self.kind == "int16" else "int32")
            fields["quantization"] = scales(steps)
        bias = self.constant(bias, f"{name}/bias", **fields)
        y = self.activation(name, (1, *size, shape[0]), low, high)
        return self.op(code, x, weights, bias, out=y, **options)


def scales(steps, zero_point=0):
    return schema.QuantizationParametersT(
        scale=np.float32(steps), zeroPoint=np.full(len(steps), zero_point, np.int64)
    )


class Stored:
    """A tensor of a file, with its integers if it is a constant."""

    def __init__(self, file, tensor):
        self.dtype = TYPE_NAMES[tensor.type].lower()
        self.buffer = tensor.buffer
        data = file.buffers[tensor.buffer].data
        self.integers = None if data is None else data.view(self.dtype).reshape(tensor.shape)
        quantization = tensor.quantization
        quantized = quantization is not None and quantization.scale is not None
        self.scales = quantization.scale if quantized else np.float32([])
        self.zero_points = quantization.zeroPoint if quantized else np.int64([])

    @property
    def grid(self):
        return self.scales.tolist(), self.zero_points.tolist()


def tensors_of(path):
    file = unpack(path)
    return {tensor.name.decode(): Stored(file, tensor) for tensor in file.subgraphs[0].tensors}


def structure(path):
    """All that an application relies on."""
    file = unpack(path)
    graph = file.subgraphs[0]
    return (
        [(op.opcodeIndex, list(op.inputs), list(op.outputs)) for op in graph.operators],
        [(tensor.name, tensor.type) for tensor in graph.tensors],
        [Stored(file, graph.tensors[index]).grid for index in (*graph.inputs, *graph.outputs)],
    )
