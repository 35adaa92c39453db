"""Quantised TFLite and Circle models run as LiteRT's reference kernels run them."""

import importlib

import numpy as np
import pytest
import tflite_quantize as quantizer
from test_tflite_models import MODELS
from tflite_builder import Model, pack, schema, unpack
from tflite_case import CASES
from tflite_tools import REFERENCE, assert_close, run_litert

from bench import quantized as comparison

for module in ["tflite_cases_layers", "tflite_cases_tensors"]:
    importlib.import_module(module)  # fills CASES

BY_NAME = {case.name: case for case in CASES}
needs_models = pytest.mark.skipif(not MODELS.is_dir(), reason="../shared/models is absent")

# The cases that LiteRT has exact kernels for, by their types. Its int16 tables are not exact.
INTEGER_CASES = {
    ("int8", "uint8", "int16"): [
        *[f"{code}-{n}" for code in ["CONV_2D", "DEPTHWISE_CONV_2D"] for n in range(4)],
        *[f"{code}-{n}" for code in ["AVERAGE_POOL_2D", "MAX_POOL_2D"] for n in range(3)],
        *["CONV_2D-grouped", "TRANSPOSE_CONV-1", "FULLY_CONNECTED-0", "FULLY_CONNECTED-1"],
        *["ADD-0", "SUB-0", "MUL-0", "DIV-0", "MAXIMUM-0", "MEAN-0", "SUM-0", "REDUCE_MAX-0"],
        *["RELU6-0", "LEAKY_RELU-0", "LOGISTIC-0", "GELU-0", "SOFTMAX-0", "LESS-0", "TOPK_V2-0"],
        *["CONCATENATION-0", "SPLIT-0", "STRIDED_SLICE-1", "PAD-0", "PADV2-0", "MIRROR_PAD-0"],
        *["TRANSPOSE-0", "SPACE_TO_BATCH_ND-0", "RESIZE_NEAREST_NEIGHBOR-0", "GATHER-0"],
    ],
    ("int8", "uint8"): [
        *["HARD_SWISH-0", "TANH-0", "PRELU-0", "LOG_SOFTMAX-0", "L2_NORMALIZATION-0"],
        *["RESIZE_BILINEAR-2", "DEPTH_TO_SPACE-0", "ARG_MIN-0"],
    ],
    ("int8",): ["BATCH_MATMUL-0", "BATCH_MATMUL-1", "RSQRT-0", "SQUARED_DIFFERENCE-0"],
    ("uint8",): ["FULLY_CONNECTED-computed_weights"],
}


def both_results(snugfit, sample, tmp_path):
    path = sample.write(tmp_path / "model")
    return snugfit.run(path, sample.feed), run_litert(path, sample.feed, REFERENCE)


def assert_within_a_step(found, expected):
    assert found.keys() == expected.keys()
    for name, array in expected.items():
        assert np.ptp(np.int64(array)) > 0, "a constant would prove nothing"
        allowed = 1 if array.dtype.name in {"int8", "uint8", "int16"} else 0
        assert found[name].dtype == array.dtype
        np.testing.assert_allclose(np.int64(found[name]), np.int64(array), 0, allowed, strict=True)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, dtype) for types, names in INTEGER_CASES.items() for name in names for dtype in types],
)
def test_an_integer_layer_is_within_a_step(snugfit, tmp_path, name, dtype):
    sample = quantizer.quantize(BY_NAME[name].build(), dtype)
    assert_within_a_step(*both_results(snugfit, sample, tmp_path))


@pytest.mark.parametrize("name", ["CONV_2D-1", "DEPTHWISE_CONV_2D-1", "FULLY_CONNECTED-0"])
def test_int8_weights_with_one_scale(snugfit, tmp_path, name):
    sample = quantizer.quantize(BY_NAME[name].build(), "int8", per_channel=False)
    assert_within_a_step(*both_results(snugfit, sample, tmp_path))


def test_int4_weights(snugfit, tmp_path):
    sample = quantizer.quantize(BY_NAME["CONV_2D-0"].build(), "int8")
    weights = sample.table.tensors[sample.table.operators[0].inputs[1]]
    integers = sample.file.buffers[weights.buffer].data.view(np.int8) >> 4
    weights.buffer = sample.buffer(quantizer.nibbles(integers).tobytes())
    weights.type = schema.TensorType.INT4
    assert_within_a_step(*both_results(snugfit, sample, tmp_path))


def test_detections_from_uint8_boxes_and_scores(snugfit, tmp_path):
    sample = BY_NAME["TFLite_Detection_PostProcess-1"].build()
    for index, reals in quantizer.float_tensors(sample).items():
        if index in sample.table.operators[0].inputs:
            tensor = sample.table.tensors[index]
            grid = quantizer.grid(reals.min(), reals.max(), "uint8")
            integers = quantizer.store(sample, tensor, reals, "uint8", *grid)
            if tensor.name in sample.feed:
                sample.feed[tensor.name] = integers
    assert_close(*both_results(snugfit, sample, tmp_path))


@pytest.mark.parametrize(
    ("name", "per_channel"),
    [
        *[(name, True) for name in ["CONV_2D-1", "DEPTHWISE_CONV_2D-1", "EMBEDDING_LOOKUP-0"]],
        *[(name, False) for name in ["CONV_2D-0", "FULLY_CONNECTED-0", "BATCH_MATMUL-1", "RNN-0"]],
        ("UNIDIRECTIONAL_SEQUENCE_LSTM-plain", False),
    ],
)
def test_a_hybrid_layer(snugfit, tmp_path, name, per_channel):
    sample = quantizer.quantize_weights(BY_NAME[name].build(), per_channel)
    assert any(tensor.type == schema.TensorType.INT8 for tensor in sample.table.tensors)
    assert_close(*both_results(snugfit, sample, tmp_path), tolerance=0.02)


def assert_runs_as_its_float_twin(snugfit, path, inputs, tmp_path):
    twin = tmp_path / "twin"
    twin.write_bytes(pack(quantizer.widen_blocks(unpack(path)), b"CIR0"))
    assert_close(snugfit.run(path, inputs), run_litert(twin, inputs))


def block_model(path, tensor_type, tokens, vocabulary=70, width=96):
    """Embeds tokens, and scores them with the same table."""
    random = np.random.default_rng(0)
    shape = (vocabulary * width // 32, quantizer.BLOCK_BYTES[tensor_type])
    blocks = random.integers(0, 256, shape, np.uint8)
    blocks[:, :2] = np.float16(random.uniform(-0.1, 0.1, (len(blocks), 1))).view(np.uint8)
    model = Model()
    table = model.tensor("float32", (vocabulary, width), buffer=model.buffer(blocks.tobytes()))
    rows = model.op("GATHER", table, model.input("int32", (tokens,)), Gather={})
    model.returns(model.op("FULLY_CONNECTED", rows, table, None, FullyConnected={}))
    model.table.tensors[table.index].type = tensor_type
    path.write_bytes(pack(model.file, b"CIR0"))
    return path


@pytest.mark.parametrize("tokens", [1, 9])
@pytest.mark.parametrize("tensor_type", quantizer.BLOCK_BYTES)
def test_circle_blocks(snugfit, tmp_path, tensor_type, tokens):
    path = block_model(tmp_path / "model", tensor_type, tokens)
    assert_runs_as_its_float_twin(snugfit, path, {"in0": np.int32(range(3, 3 + tokens))}, tmp_path)


def test_rows_that_are_not_whole_blocks_are_refused(snugfit, tmp_path):
    path = block_model(tmp_path / "model", quantizer.Q4_0, 1, width=48)
    assert "whole blocks of 32" in snugfit.fails("plan", path, "--inference")


def dense_stack(path, dtype, rows, tied=False, layers=8, width=512):
    """Layers with int8 weights, between activations of `dtype`."""
    model = Model()
    steps = schema.QuantizationParametersT(scale=[0.01], zeroPoint=[0])
    activation = {"quantization": None if dtype == "float32" else steps}
    x = model.tensor(dtype, (rows, width), **activation)
    model.table.inputs.append(x.index)
    for layer in range(layers):
        if layer == 0 or not tied:
            weights = model.constant(np.ones((width, width), np.int8), quantization=steps)
        y = model.tensor(dtype, **activation)
        x = model.op("FULLY_CONNECTED", x, weights, None, out=y, FullyConnected={})
    model.returns(x)
    return model.write(path)


@pytest.mark.parametrize("rows", [1, 16])
@pytest.mark.parametrize("dtype", ["int8", "int16", "float32"])
def test_weights_stay_8_bit_in_memory(snugfit, tmp_path, dtype, rows):
    path = dense_stack(tmp_path / "model", dtype, rows)
    plan = snugfit("plan", path, "--inference", "--threads", 1)
    assert plan["arena_bytes"] < 1.5 * path.stat().st_size


@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_layers_that_share_weights_keep_one_copy(snugfit, tmp_path, dtype):
    path = dense_stack(tmp_path / "model", dtype, 1, tied=True)
    plan = snugfit("plan", path, "--inference", "--threads", 1)
    assert plan["arena_bytes"] < 2.5 * path.stat().st_size  # the file's form too, at set-up


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("scale", [-1.0] * 5, "the scale -1"),
        ("scale", [np.nan] * 5, "the scale nan"),
        ("scale", [0.1] * 4, "4 scales along axis 0"),
        ("zeroPoint", [300] * 5, "cannot hold the zero point 300"),
        ("quantizedDimension", 7, "no axis 7"),
    ],
)
def test_a_bad_quantisation_is_named(snugfit, tmp_path, field, value, message):
    sample = quantizer.quantize(BY_NAME["CONV_2D-0"].build(), "int8")
    weights = sample.table.tensors[sample.table.operators[0].inputs[1]]
    setattr(weights.quantization, field, value)
    error = snugfit.fails("plan", sample.write(tmp_path / "model"), "--inference")
    assert "node 0" in error
    assert message in error


def test_real_numbers_are_quantised_for_an_integer_input(snugfit, tmp_path):
    sample = BY_NAME["CONV_2D-0"].build()
    reals = dict(sample.feed)
    path = quantizer.quantize(sample, "int8").write(tmp_path / "model")
    np.testing.assert_equal(snugfit.run(path, reals), snugfit.run(path, sample.feed))


@needs_models
@pytest.mark.parametrize(
    "name",
    [
        "dtln_model_quant_1",
        "kws_ref_model",
        "kws_ref_model_float32",
        "mobilenet_v1_0.25_128_quant",
        "movenet_single_pose_lightning_ptq",
        "pretrainedResnet_quant",
        "trained_lstm_int8",
        "vww_96_int8",
    ],
)
def test_a_published_model_agrees(snugfit, name):
    path = MODELS / "tflite" / f"{name}.tflite"
    samples = comparison.make_samples(path, 10)
    agreement = comparison.compare_results(path, samples, snugfit.run(path, samples))
    assert agreement.ours <= agreement.limit


@needs_models
def test_a_published_language_model_with_4_bit_blocks(snugfit, tmp_path):
    inputs = {
        "tico::input_ids": np.random.default_rng(0).integers(0, 32000, (1, 32)),
        "tico::use_cache": np.array(True),
        "tico::return_dict": np.array(False),
        "tico::logits_to_keep": np.array(0),
    }
    assert_runs_as_its_float_twin(snugfit, MODELS / "circle/prefill.q4.circle", inputs, tmp_path)
