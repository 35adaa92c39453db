"""Models from ONNX Runtime's own quantiser: they run as it runs them, and train into their kind."""

import numpy as np
import onnx
import pytest
from onnx_tools import normal, read_weights, run_peer, train, write_model
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from quantized_tools import stripes

NETWORK = """(float[N, 1, 8, 8] x) => (float[N, 4] y) {
    a = Conv <pads = [1, 1, 1, 1]> (x, w1, b1)
    b = Relu (a)
    c = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (b)
    d = Conv <pads = [1, 1, 1, 1]> (c, w2, b2)
    e = Add (d, c)
    f = Clip (e, zero, six)
    g = Flatten (f)
    h = MatMul (g, w3)
    i = Add (h, b3)
    j = Relu (i)
    y = Gemm <transB = 1> (j, w4, b4)
}"""
WEIGHTS = {
    "w1": normal(8, 1, 3, 3, scale=0.5),
    "b1": normal(8, scale=0.1),
    "w2": normal(8, 8, 3, 3, scale=0.15),
    "b2": normal(8, seed=1, scale=0.1),
    "w3": normal(128, 16, scale=0.1),
    "b3": normal(16, scale=0.1),
    "w4": normal(4, 16, scale=0.4),
    "b4": normal(4, scale=0.1),
    "zero": np.float32(0),
    "six": np.float32(6),
}
KINDS = {
    "qdq": {"per_channel": True},
    "qdq-uint8": {"activation_type": QuantType.QUInt8, "weight_type": QuantType.QUInt8},
    "qdq-symmetric": {"extra_options": {"ActivationSymmetric": True}},
    "qdq-float-weights": {"per_channel": True, "extra_options": {"AddQDQPairToWeight": True}},
    "qoperator": {
        "quant_format": QuantFormat.QOperator,
        "activation_type": QuantType.QUInt8,
        "per_channel": True,
    },
    "dynamic": None,
}
X, Y = stripes(256)
X = X.reshape(-1, 1, 8, 8)


class Samples(quantization.CalibrationDataReader):
    def __init__(self):
        self.batches = iter([{"x": X[:64]}])

    def get_next(self):
        return next(self.batches, None)


@pytest.fixture(scope="module", params=KINDS)
def model(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("quantized")
    source, path = folder / "float.onnx", folder / f"{request.param}.onnx"
    network = onnx.load(write_model(source, NETWORK, WEIGHTS))
    del network.opset_import[1:]
    onnx.save(network, source)
    # Without VNNI, the peer's sums of two products saturate unless weights have seven bits.
    if KINDS[request.param] is None:
        quantization.quantize_dynamic(source, path, weight_type=QuantType.QUInt8)
    else:
        options = {"reduce_range": True} | KINDS[request.param]
        quantization.quantize_static(source, path, Samples(), **options)
    return path


def outputs(path, x):
    return run_peer(path, {"x": x})["y"]


def structure(path):
    graph = onnx.load(path).graph
    types = {tensor.name: tensor.data_type for tensor in graph.initializer}
    return [(node.op_type, [types.get(name, name) for name in node.input]) for node in graph.node]


def test_it_runs_as_the_peer_does(snugfit, model):
    expected = outputs(model, X[:32])
    found = snugfit.run(model, {"x": X[:32]})["y"]
    assert np.abs(found - expected).max() < 0.025 * np.ptp(expected)


def test_it_trains_into_a_file_of_its_kind(snugfit, model, tmp_path):
    out = tmp_path / "tuned.onnx"
    result = train(snugfit, model, {"x": X, "y": Y}, out, "--steps", 120, "--lr", 0.01)
    onnx.checker.check_model(out, full_check=True)
    assert structure(out) == structure(model)
    assert np.mean(outputs(model, X).argmax(1) == Y) < 0.6
    assert np.mean(outputs(out, X).argmax(1) == Y) > 0.95
    assert result["val_accuracy"] > 0.9
    # Its ReLUs are ranges by now, and must have been found there.
    assert result["val_loss_unrounded_before"] == pytest.approx(result["val_loss_before"], rel=0.03)


@pytest.mark.parametrize("choice", ["all", "head"])
def test_a_new_head(snugfit, model, tmp_path, choice):
    out, flags = tmp_path / "tuned.onnx", ["--classes", 2, "--train", choice, "--steps", 150]
    train(snugfit, model, {"x": X, "y": Y % 2}, out, *flags, "--lr", 0.03)
    onnx.checker.check_model(out, full_check=True)
    assert structure(out) == structure(model)
    assert np.mean(outputs(out, X).argmax(1) == Y % 2) > (0.95 if choice == "all" else 0.75)
    before, after = read_weights(model), read_weights(out)
    first = next(name for name in before if name in {"w1", "w1_quantized"})
    assert np.array_equal(before[first], after[first]) == (choice == "head")


def test_integer_kernels_get_the_scales_that_they_assume(snugfit, model, tmp_path):
    out = tmp_path / "tuned.onnx"
    train(snugfit, model, {"x": X, "y": Y}, out, "--steps", 60, "--lr", 0.01)
    graph, stored = onnx.load(out).graph, read_weights(out)
    makers = {node.output[0]: node for node in graph.node}
    readers = {node.input[0]: node for node in graph.node}

    def scale(name):
        node = makers.get(name)
        return stored[node.input[1]] if node and node.op_type == "DequantizeLinear" else None

    for node in graph.node:
        if node.op_type in {"Conv", "Gemm"} and scale(node.input[2]) is not None:
            x, weights, bias = map(scale, node.input)
            np.testing.assert_allclose(bias, x * weights, rtol=1e-6)
        if node.op_type in {"MaxPool", "Flatten"} and scale(node.input[0]) is not None:
            assert scale(node.input[0]) == stored[readers[node.output[0]].input[1]]
    assert not np.array_equal(*(w.get("w2_scale") for w in (stored, read_weights(model))))
