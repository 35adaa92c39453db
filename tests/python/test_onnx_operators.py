"""Opsets, attributes and control flow that the node tests leave out, against ONNX Runtime."""

import re

import numpy as np
import pytest
from onnx_tools import assert_close, normal, random_inputs, refusal, run_peer, write_model


def ints(*values):
    return np.array(values, np.int64)


def floats(*values):
    return np.array(values, np.float32)


@pytest.fixture
def agrees(snugfit, tmp_path):
    """Checks nodes that lead from a float input x of the given shape to an output y."""

    def check(shape, nodes, weights=None, opset=17, functions=""):
        text = f"(float{list(shape)} x) => (float[] y) {{ {nodes} }} {functions}"
        path = write_model(tmp_path / "model.onnx", text, weights, opset)
        for seed in range(2 if "If" in nodes or "Loop" in nodes else 1):
            inputs = random_inputs(path, seed)
            assert_close(snugfit.run(path, inputs), run_peer(path, inputs))

    return check


@pytest.mark.parametrize(
    ("opset", "nodes"),
    [
        (7, "y = Softmax <axis = 1> (x)"),
        (11, "y = LogSoftmax <axis = -2> (x)"),
        (11, "y = Hardmax (x)"),
        (7, "y = Clip <min = -0.5> (x)"),
        (9, "y = Slice <starts = [1, -3], ends = [1000, -1], axes = [1, 3]> (x)"),
        (7, 'y = Pad <pads = [0, 0, 1, 2, 0, 0, 2, 1], mode = "reflect"> (x)'),
        (10, "y = Pad <pads = [0, 1, -1, 2, 0, 0, 2, -1], value = 1.5> (x)"),
        (11, "a, y = Split <axis = 2, split = [1, 3]> (x)"),
        (11, "a = Unsqueeze <axes = [-1, 0]> (x) y = Squeeze <axes = [0]> (a)"),
        (11, "y = ReduceSum <axes = [1, 3], keepdims = 0> (x)"),
        (13, "y = ReduceLogSumExp <axes = [0, 2]> (x)"),
        (9, "y, i = TopK <k = 2, axis = 1> (x)"),
        (7, 'y = Upsample <scales = [1.0, 1.0, 2.0, 1.5], mode = "linear"> (x)'),
        (7, "y, mask = Dropout <ratio = 0.5> (x)"),
        (7, "y = GlobalLpPool <p = 3> (x)"),
        (7, "y = LRN <size = 3, alpha = 0.5> (x)"),
        (7, "y = LpNormalization <p = 1, axis = 1> (x)"),
        (17, 'y = Einsum <equation = "a...c,b...c,b...d->d...ab"> (x, x, x)'),
        (17, 'y = Einsum <equation = "abcd,abed"> (x, x)'),
    ],
)
def test_attributes_of_each_opset(agrees, opset, nodes):
    agrees([2, 3, 4, 5], nodes, opset=opset)


@pytest.mark.parametrize(
    ("shape", "weights", "attributes"),
    [
        ([2, 4, 11], [6, 2, 3], "group = 2, strides = [2], dilations = [2], pads = [1, 2]"),
        ([1, 3, 7, 8], [6, 1, 2, 3], 'group = 3, strides = [2, 1], auto_pad = "SAME_LOWER"'),
        ([2, 4, 5, 6, 4], [6, 2, 3, 2, 3], "group = 2, strides = [2, 1, 1], pads = [1,0,1,2,1,0]"),
    ],
)
def test_convolution(agrees, shape, weights, attributes):
    stored = {"w": normal(*weights), "b": normal(weights[0])}
    agrees(shape, f"y = Conv <{attributes}> (x, w, b)", stored)


@pytest.mark.parametrize(
    ("shape", "weights", "attributes"),
    [
        ([2, 4, 5], [4, 6, 4], "strides = [3], pads = [1, 2], output_padding = [2]"),
        ([1, 4, 3, 4], [4, 3, 3, 2], "group = 2, strides = [2, 3], dilations = [2, 1]"),
        ([1, 6, 3, 4], [6, 1, 3, 3], "group = 6, strides = [2, 2], pads = [1, 0, 2, 1]"),
        ([1, 2, 3, 4], [2, 6, 3, 3], 'strides = [2, 2], auto_pad = "SAME_LOWER"'),
        ([1, 2, 3, 4], [2, 6, 3, 4], "strides = [2, 2], output_shape = [6, 7]"),
        ([2, 4, 3, 2, 4], [4, 3, 3, 2, 2], "group = 2, strides = [2, 1, 2], pads = [1,0,1,0,1,0]"),
    ],
)
def test_transposed_convolution(agrees, shape, weights, attributes):
    stored = {"w": normal(*weights), "b": normal(6)}
    agrees(shape, f"y = ConvTranspose <{attributes}> (x, w, b)", stored)


@pytest.mark.parametrize(
    "op", ["MaxPool <", "AveragePool <", "AveragePool <count_include_pad = 1,"]
)
@pytest.mark.parametrize("ceil_mode", [0, 1])
def test_pooling(agrees, op, ceil_mode):
    window = "kernel_shape = [3, 2], strides = [2, 3], pads = [1, 1, 1, 0]"
    agrees([2, 3, 8, 9], f"y = {op} {window}, ceil_mode = {ceil_mode}> (x)", opset=19)


def test_unpooling_undoes_pooling(agrees):
    window = "<kernel_shape = [2, 2], strides = [2, 2]>"
    agrees([2, 3, 4, 6], f"p, i = MaxPool {window} (x) y = MaxUnpool {window} (p, i)")


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("coordinates", ["half_pixel", "align_corners", "asymmetric"])
def test_resize(agrees, mode, coordinates):
    attributes = f'mode = "{mode}", coordinate_transformation_mode = "{coordinates}"'
    nodes = f'y = Resize <{attributes}, nearest_mode = "floor"> (x, , , sizes)'
    agrees([2, 3, 6, 14], nodes, {"sizes": ints(2, 3, 14, 6)})


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_resize_in_opset_10(agrees, mode):
    agrees([1, 2, 5, 9], f'y = Resize <mode = "{mode}"> (x, s)', {"s": floats(1, 1, 1.7, 0.6)}, 10)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("aligned", [0, 1])
def test_grid_sample(agrees, mode, padding, aligned):
    attributes = f'mode = "{mode}", padding_mode = "{padding}", align_corners = {aligned}'
    agrees([2, 3, 4, 5], f"y = GridSample <{attributes}> (x, g)", {"g": normal(2, 3, 6, 2)}, 20)


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(
    ("op", "gates", "attributes"),
    [
        ("RNN", 1, "clip = 0.7"),
        ("GRU", 3, "linear_before_reset = 0"),
        ("GRU", 3, "linear_before_reset = 1"),
        ("LSTM", 4, "input_forget = 0"),
        ("LSTM", 4, "input_forget = 1, clip = 0.7"),
    ],
)
def test_recurrent_layers(agrees, op, gates, attributes, direction):
    count = 2 if direction == "bidirectional" else 1
    weights = {
        "w": normal(count, gates * 4, 6),
        "r": normal(count, gates * 4, 4),
        "b": normal(count, gates * 8),
        "lengths": np.array([5, 2, 4], np.int32),
        "h": normal(count, 3, 4),
    }
    if op == "LSTM":
        weights |= {"c": normal(count, 3, 4, seed=1), "p": normal(count, 12)}
    layer = f'{op} <hidden_size = 4, direction = "{direction}", {attributes}>'
    nodes = f"all, last = {layer} (x, {', '.join(weights)}) y = Add(all, last)"
    agrees([5, 3, 6], nodes, weights)


def test_activations_of_each_direction(agrees):
    nodes = """y = GRU <hidden_size = 4, direction = "bidirectional", activation_alpha = [0.3, 0.1],
                        activations = ["HardSigmoid", "Tanh", "Sigmoid", "LeakyRelu"],
                        activation_beta = [0.4]> (x, w, r)"""
    agrees([5, 3, 6], nodes, {"w": normal(2, 12, 6), "r": normal(2, 12, 4)})


def test_a_loop_that_ends_on_its_data(agrees):
    nodes = """
        last, y = Loop (, go, x) <body = step (int64 i, bool c, float[] v)
                                         => (bool more, float[] next, float[] seen) {
            next = Add(v, v)
            seen = Sin(v)
            size = ReduceL1 <keepdims = 0> (next)
            more = Less(size, limit)
        }>"""
    agrees([3], nodes, {"go": True, "limit": np.float32(50)})


def test_a_branch_on_data_may_change_the_shape(agrees):
    nodes = """
        sum = ReduceSum <keepdims = 0> (x)
        c = Less(sum, zero)
        y = If (c) <then_branch = a () => (float[] z) { z = Concat <axis = 0> (x, x) },
                    else_branch = b () => (float[] z) { z = Neg(x) }>"""
    agrees([3], nodes, {"zero": np.float32(0)})


def test_scan_directions_and_axes(agrees):
    nodes = """
        last, y = Scan (start, x) <num_scan_inputs = 1, scan_input_axes = [1],
                scan_input_directions = [1], scan_output_axes = [-1], scan_output_directions = [1],
                body = step (float[2] sum, float[2] item) => (float[2] next, float[2] seen) {
            next = Add(sum, item)
            seen = Tanh(next)
        }>"""
    agrees([2, 5], nodes, {"start": normal(2)})


def test_sequences(agrees):
    nodes = """
        parts = SplitToSequence <axis = 1, keepdims = 0> (x)
        item = SequenceAt(parts, position)
        fewer = SequenceErase(parts)
        more = SequenceInsert(fewer, item, position)
        y = ConcatFromSequence <axis = -1, new_axis = 1> (more)"""
    agrees([2, 5, 3], nodes, {"position": np.int64(-2)})


FUNCTIONS = """
    <domain: "local", opset_import: ["": 17, "local": 1]>
    Twice <slope> (a) => (b) { c = local.Leaky <s: float = @slope> (a) b = local.Leaky (c) }
    <domain: "local", opset_import: ["": 17]>
    Leaky <s: float = 0.5> (a) => (b) { b = LeakyRelu <alpha: float = @s> (a) }
    """


def test_functions_pass_attributes_on(agrees):
    agrees([7], "y = local.Twice <slope = 0.2> (x)", functions=FUNCTIONS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{ y = Reshape(x, bad) }", r"Reshape \(node 0, 'y'\): \[3\] cannot be viewed as \[2, 2\]"),
        ("{ y = Gather(x, far) }", "7"),
        (
            '{ y = local.F (x) } <domain: "local", opset_import: ["local": 1]> '
            "F (a) => (b) { b = local.F (a) }",
            "calls itself",
        ),
        (
            "{ y = Loop (, , x) <body = b (i, c, v) => (c, v) {}> }",
            "more than 1000000 nodes",
        ),
    ],
)
def test_refusals_name_their_cause(snugfit, tmp_path, text, message):
    weights = {"bad": ints(2, 2), "far": ints(0, 7)}
    path = write_model(tmp_path / "model.onnx", f"(float[3] x) => (float[] y) {text}", weights)
    assert re.search(message, refusal(snugfit, path, {"x": normal(3)}))
