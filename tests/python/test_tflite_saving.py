"""What converters leave in a TFLite file, and what must survive saving it."""

import io
import zipfile

import numpy as np
import pytest
from tflite_builder import Model, schema, unpack, weights_of
from tflite_tools import assert_close, dataset, interpreter_for, random_inputs, run_litert

RANDOM = np.random.default_rng(0)
UNIT_STRIDES = {"strideH": 1, "strideW": 1}


def normal(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


def dense(graph, x, weights, bias, out="float32"):
    return graph.op("FULLY_CONNECTED", x, weights, bias, out=out, FullyConnected={})


def train(snugfit, path, arrays, *flags, steps=1, lr=0.1):
    """Plain SGD on one sample. Returns the saved file."""
    data, out = dataset(path.with_name("data.npz"), arrays), path.with_name("tuned.tflite")
    settings = ["--optimizer", "sgd", "--lr", lr, "--steps", steps, "--batch", 1]
    snugfit("train", path, "--data", data, "--out", out, *settings, *flags)
    return out


def test_dynamic_axes_take_their_size_from_the_data(snugfit, tmp_path):
    model = Model()
    x = model.input(shape=(1, -1, -1, 3), name="image")
    y = model.tensor(shape=(1, -1, -1, 2), name="map")
    model.returns(model.op("CONV_2D", x, normal(2, 3, 3, 3), normal(2), out=y, Conv2D=UNIT_STRIDES))
    path = model.write(tmp_path / "model")
    assert "image" in snugfit.fails("plan", path)

    image = normal(1, 32, 32, 3)
    tuned = train(snugfit, path, {"image": image, "map": np.zeros((1, 32, 32, 2), np.float32)})
    before, after = (run_litert(file, {"image": image})["map"] for file in [path, tuned])
    assert np.mean(after**2) < np.mean(before**2)
    assert list(unpack(tuned).subgraphs[0].tensors[0].shapeSignature) == [1, -1, -1, 3]


def two_layers(one_tensor=False):
    """The biases are zeros on one buffer. The model has all that a converter can add."""
    model = Model()
    zeros = np.zeros(3, np.float32)
    first = model.constant(zeros, "first/bias")
    shared = len(model.file.buffers) - 1
    second = first if one_tensor else model.constant(zeros, "second/bias", buffer=shared)
    x = model.input(shape=(1, 3), name="x")
    hidden = dense(model, x, model.constant(normal(3, 3), "first/weights"), first)
    y = model.tensor(shape=(1, 3), name="y")
    model.returns(dense(model, hidden, model.constant(normal(3, 3), "second/weights"), second, y))
    model.signature("predict", model, {"features": x}, {"scores": y})

    other = model.subgraph()
    a = other.input(shape=(2,), name="a")
    negated = other.op("NEG", a)
    other.returns(negated)
    model.signature("negate", other, {"a": a}, {"negated": negated})
    model.file.metadata = [schema.MetadataT("note", model.buffer(b"keep me"))]
    model.file.description = "two layers"
    return model


SAMPLE = {"x": normal(1, 3), "y": normal(1, 3)}


def test_training_one_of_two_merged_biases_leaves_the_other(snugfit, tmp_path):
    path = two_layers().write(tmp_path / "model")
    weights = weights_of(train(snugfit, path, SAMPLE, "--train", "second/*"))
    assert not weights["first/bias"].any()
    assert weights["second/bias"].all()


@pytest.mark.parametrize("one_tensor", [False, True])
def test_merged_biases_each_get_their_own_gradient(snugfit, tmp_path, one_tensor):
    path = two_layers(one_tensor).write(tmp_path / "model")
    error = run_litert(path, SAMPLE)["y"][0] - SAMPLE["y"][0]
    second = -0.1 * 2 * error / 3
    first = second @ weights_of(path)["second/weights"].reshape(3, 3)

    tuned = unpack(train(snugfit, path, SAMPLE))
    graph = tuned.subgraphs[0]
    biases = [tuned.buffers[graph.tensors[op.inputs[2]].buffer].data for op in graph.operators]
    np.testing.assert_allclose([bias.view(np.float32) for bias in biases], [first, second], 1e-4)


def test_float16_weights_train_in_float32_and_stay_float16(snugfit, tmp_path):
    model = Model()
    stored = model.constant(np.ones((1, 1, 1, 1), np.float16), "weights")
    weights = model.op("DEQUANTIZE", stored, out="float32")
    x = model.input(shape=(1, 1, 1, 1), name="x")
    y = model.tensor(shape=(1, 1, 1, 1), name="y")
    model.returns(model.op("CONV_2D", x, weights, [0.0], out=y, Conv2D=UNIT_STRIDES))
    path = model.write(tmp_path / "model")
    # The gradient stays near 1, so each step is far below float16's resolution.
    sample = {"x": np.ones((1, 1, 1, 1), np.float32), "y": np.full((1, 1, 1, 1), 0.5, np.float32)}
    tuned = train(snugfit, path, sample, steps=1000, lr=1e-5)
    assert weights_of(tuned)["weights"].dtype == np.float16
    assert weights_of(tuned)["weights"] == pytest.approx(0.99, abs=1e-3)
    assert tuned.stat().st_size == path.stat().st_size


def test_weights_in_plain_arithmetic_train_and_other_constants_do_not(snugfit, tmp_path):
    model = Model()

    def apply(code, x, name, *shape):
        return model.op(code, x, model.constant(normal(*shape), name))

    def layer(x, name):
        return dense(model, x, model.constant(normal(4, 4), name), None)

    def mean(x):
        return model.op("MEAN", x, [-1], Reducer={"keepDims": True})

    x = model.input(shape=(3, 4), name="x")
    x = apply("ADD", apply("MUL", x, "fixed/input scale", 4), "fixed/input shift", 4)
    x = apply("ADD", layer(x, "first"), "fixed/positions", 3, 4)
    x = apply("ADD", model.op("ADD", layer(x, "second"), layer(x, "third")), "bias", 4)
    x = apply("ADD", apply("MUL", model.op("TANH", x), "batch scale", 4), "batch shift", 4)
    centred = model.op("SUB", x, mean(x))
    inverse = model.op("RSQRT", model.op("ADD", mean(model.op("SQUARE", centred)), 0.001))
    x = model.op("MUL", centred, apply("MUL", inverse, "layer scale", 4))
    x = apply("MUL", model.op("TANH", apply("ADD", x, "layer shift", 4)), "fixed/mask", 4)
    model.returns(model.op("NEG", x, out=model.tensor(shape=(3, 4), name="y")))
    path = model.write(tmp_path / "model")

    before = weights_of(path)
    after = weights_of(train(snugfit, path, {"x": normal(3, 4), "y": normal(3, 4)}))
    changed = {name for name in before if not np.array_equal(before[name], after[name])}
    assert changed == {name for name in before if before[name].size > 1 and "fixed" not in name}


def pack_labels(path, concatenated):
    """Appends a zip archive, whose offsets count from its own start or from the file's."""
    target = io.BytesIO() if concatenated else path
    with zipfile.ZipFile(target, "a") as archive:
        archive.writestr("labels.txt", "cat\ndog\nbird\n")
        archive.writestr("vocabulary.txt", "a\nb\n")
    if concatenated:
        path.write_bytes(path.read_bytes() + target.getvalue())


@pytest.mark.parametrize("concatenated", [False, True])
def test_signatures_metadata_and_packed_files_survive(snugfit, tmp_path, concatenated):
    path = two_layers().write(tmp_path / "model")
    pack_labels(path, concatenated)
    tuned = train(snugfit, path, {"features": SAMPLE["x"], "scores": SAMPLE["y"]})
    assert tuned.stat().st_size > path.stat().st_size

    saved = unpack(tuned)
    assert saved.description == b"two layers"
    assert saved.buffers[saved.metadata[0].buffer].data.tobytes() == b"keep me"
    with zipfile.ZipFile(tuned) as archive:
        assert archive.read("labels.txt") == b"cat\ndog\nbird\n"
        # Python forgives offsets that are off by a constant; other readers do not.
        stored_offset = int.from_bytes(tuned.read_bytes()[-6:-2], "little")
        assert concatenated or stored_offset == archive.start_dir

    interpreter = interpreter_for(tuned)
    scores = interpreter.get_signature_runner("predict")(features=SAMPLE["x"])["scores"]
    assert_close(snugfit.run(tuned, {"x": SAMPLE["x"]}), {"y": scores})
    assert list(interpreter.get_signature_runner("negate")(a=np.float32([1, 2]))["negated"]) == [
        -1,
        -2,
    ]


def pooled_head(model, features):
    scores = model.tensor(shape=(-1, 2, 2, 5))
    model.op("CONV_2D", features, normal(5, 1, 1, 4), normal(5), out=scores, Conv2D=UNIT_STRIDES)
    return model.op("MEAN", scores, [1, 2], out=model.tensor(shape=(-1, 5)), Reducer={})


def head_with_a_computed_target(model, features):
    pooled = model.tensor(shape=(-1, 1, 1, 4))
    model.op("MEAN", features, [1, 2], out=pooled, Reducer={"keepDims": True})
    scores = model.tensor(shape=(-1, 1, 1, 5))
    model.op("CONV_2D", pooled, normal(5, 1, 1, 4), normal(5), out=scores, Conv2D=UNIT_STRIDES)
    shape = model.op("SHAPE", scores, out="int32", Shape={"outType": schema.TensorType.INT32})
    batch = model.op("SLICE", shape, [0], [1])
    target = model.op("CONCATENATION", batch, [5], Concatenation={})
    return model.op("RESHAPE", scores, target, out=model.tensor(shape=(-1, 5)))


def float16_head_without_a_bias(model, features):
    stored = normal(5, 16).astype(np.float16)
    weights = model.op("DEQUANTIZE", stored, out=model.tensor(shape=(5, 16)))
    return dense(model, features, weights, None, model.tensor(shape=(-1, 5)))


def matrix_product_head(model, features):
    rows = model.op("RESHAPE", features, [-1, 1, 16], out=model.tensor(shape=(-1, 1, 16)))
    product = model.op(
        "BATCH_MATMUL", rows, normal(16, 5), out=model.tensor(shape=(-1, 1, 5)), BatchMatMul={}
    )
    scores = model.op("ADD", product, normal(1, 1, 5), out=model.tensor(shape=(-1, 1, 5)))
    return model.op(
        "SQUEEZE", scores, out=model.tensor(shape=(-1, 5)), Squeeze={"squeezeDims": [1]}
    )


@pytest.mark.parametrize(
    "head",
    [pooled_head, head_with_a_computed_target, float16_head_without_a_bias, matrix_product_head],
)
def test_a_new_head_runs_in_litert(snugfit, tmp_path, head):
    model = Model()
    scores = head(model, model.input(shape=(-1, 2, 2, 4), name="x"))
    y = model.tensor(shape=(-1, 5), name="y")
    model.returns(model.op("SOFTMAX", scores, out=y, Softmax={"beta": 1.0}))
    path = model.write(tmp_path / "model")
    inputs = random_inputs(path)
    tuned = train(snugfit, path, {**inputs, "y": np.array(6)}, "--classes", 7, steps=20, lr=0.5)

    assert list(interpreter_for(tuned).get_output_details()[0]["shape_signature"]) == [-1, 7]
    assert run_litert(tuned, inputs)["y"].argmax() == 6
    batch = {"x": normal(3, 2, 2, 4)}
    assert_close(snugfit.run(tuned, batch), run_litert(tuned, batch))


def test_an_endless_loop_is_refused(snugfit, tmp_path):
    model = Model()
    test, body = model.subgraph(), model.subgraph()
    test.input()
    test.returns(test.constant(True))
    body.returns(body.input())
    options = {"condSubgraphIndex": test.index, "bodySubgraphIndex": body.index}
    model.returns(model.op("WHILE", model.input(), While=options))
    assert "WHILE (node 0" in snugfit.fails("plan", model.write(tmp_path / "model"), "--inference")
