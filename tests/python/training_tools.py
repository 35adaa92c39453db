"""Small models, data for them, and PyTorch as the reference for training."""

from pathlib import Path

import numpy as np
import pytest
import torch
from ai_edge_litert import schema_py_generated as schema
from tflite_builder import RELU, SAME, Model, unpack, weights_of
from torch.nn import functional

ROOT = Path(__file__).resolve().parents[2]
MODELS = ROOT.parent / "shared" / "models"
CONVNET = ROOT / "examples/fashion/sideways.tflite"
needs_models = pytest.mark.skipif(not MODELS.is_dir(), reason="../shared/models is absent")

OPERATOR_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items()}


def save(path, **arrays):
    np.savez(path, **arrays)
    return path


def labelled(path, shape, classes, high=1.0, seed=0):
    random = np.random.default_rng(seed)
    x = random.uniform(0, high, shape).astype(np.float32)
    return save(path, x=x, y=random.integers(0, classes, len(x)))


def dense(model, x, weights, bias, name, **options):
    weights = model.constant(np.float32(weights), f"{name}/weights")
    bias = None if bias is None else model.constant(np.float32(bias), f"{name}/bias")
    return model.op("FULLY_CONNECTED", x, weights, bias, FullyConnected=options)


def finish(model, y, path, ending=None):
    options = {"Softmax": {"beta": 1.0}} if ending == "SOFTMAX" else {}
    model.returns(model.op(ending, y, **options) if ending else y)
    return model.write(path)


def perceptron(path, ending=None, outputs=4, shape=(1, 6)):
    """Two dense layers behind a Reshape that has a batch of 1 baked in."""
    random = np.random.default_rng(1)
    features = int(np.prod(shape))
    model = Model()
    x = model.op("RESHAPE", model.input(shape=shape), [1, features])
    weights = random.normal(size=(7, features)) / features**0.5
    x = dense(model, x, weights, random.normal(size=7), "hidden", fusedActivationFunction=RELU)
    y = dense(model, x, random.normal(size=(outputs, 7)), random.normal(size=outputs), "head")
    return finish(model, y, path, ending)


def slide(x, options, size, fill=0.0):
    """Channels first, and padded as TFLite pads."""
    amounts = []
    for length, extent, stride in [
        (x.shape[2], size[1], options.strideW),
        (x.shape[1], size[0], options.strideH),
    ]:
        total = max(extent - (length % stride or stride), 0) if options.padding == SAME else 0
        amounts += [total // 2, total - total // 2]
    return functional.pad(x.permute(0, 3, 1, 2), amounts, value=fill)


def convolve(options, x, weights, bias, groups=1):
    x = slide(x, options, weights.shape[1:3])
    strides = (options.strideH, options.strideW)
    y = functional.conv2d(x, weights.permute(0, 3, 1, 2), bias, strides, groups=groups)
    return y.permute(0, 2, 3, 1)


def pool(function, options, x):
    assert options.padding != SAME
    size = (options.filterHeight, options.filterWidth)
    y = function(slide(x, options, size), size, (options.strideH, options.strideW))
    return y.permute(0, 2, 3, 1)


OPERATORS = {
    "ADD": lambda _, a, b: a + b,
    "AVERAGE_POOL_2D": lambda options, x: pool(functional.avg_pool2d, options, x),
    "CONV_2D": convolve,
    "DEPTHWISE_CONV_2D": lambda o, x, w, b: convolve(o, x, w.transpose(0, 3), b, x.shape[3]),
    "FULLY_CONNECTED": lambda _, x, w, b: functional.linear(x, w, b),
    "LOGISTIC": lambda _, x: x.sigmoid(),
    "MAX_POOL_2D": lambda options, x: pool(functional.max_pool2d, options, x),
    "MEAN": lambda _, x, _axes: x.mean((1, 2)),
    "RESHAPE": lambda _, x, _shape: x.flatten(1),
    "SOFTMAX": lambda _, x: x,  # PyTorch's cross-entropy takes logits
}


class TorchModel:
    """A simple TFLite classifier in double precision, on a whole batch."""

    def __init__(self, path):
        self.file = unpack(path)
        self.graph = self.file.subgraphs[0]
        stored = weights_of(path)
        self.weights = {
            name: torch.tensor(stored[name].reshape(tensor.shape), dtype=torch.float64)
            for tensor in self.graph.tensors
            if (name := tensor.name.decode()) in stored
        }
        self.original = {name: w.flatten().numpy().copy() for name, w in self.weights.items()}
        self.parameters = [weights.requires_grad_() for weights in self.weights.values()]

    def __call__(self, x):
        values = [self.weights.get(tensor.name.decode()) for tensor in self.graph.tensors]
        values[self.graph.inputs[0]] = torch.tensor(x, dtype=torch.float64)
        for operator in self.graph.operators:
            code = self.file.operatorCodes[operator.opcodeIndex]
            run = OPERATORS[OPERATOR_NAMES[max(code.builtinCode, code.deprecatedBuiltinCode)]]
            y = run(operator.builtinOptions, *(values[index] for index in operator.inputs))
            fused = getattr(operator.builtinOptions, "fusedActivationFunction", 0)
            values[operator.outputs[0]] = {0: y, RELU: y.relu()}[fused]
        return values[self.graph.outputs[0]]

    def assert_moved_like(self, path, tolerance=1e-3):
        """Compares each tensor's update, so that unchanged weights cannot hide a wrong one."""
        tuned = weights_of(path)
        for name, weights in self.weights.items():
            expected = weights.detach().flatten().numpy() - self.original[name]
            error = tuned[name] - self.original[name] - expected
            assert np.linalg.norm(error) < tolerance * np.linalg.norm(expected), name


def changed_weights(original, tuned):
    after = weights_of(tuned)
    return {name for name, w in weights_of(original).items() if not np.array_equal(w, after[name])}


def assert_same_weights(path, other):
    expected = weights_of(other)
    for name, weights in weights_of(path).items():
        np.testing.assert_allclose(weights, expected[name], rtol=1e-5, atol=1e-6, err_msg=name)
