"""What training does to an ONNX file: which tensors change, and what stays as it was."""

import re
import shutil

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx_tools import (
    assert_close,
    normal,
    read_weights,
    refusal,
    run_peer,
    train,
    write_model,
)

SGD = ["--steps", 3, "--optimizer", "sgd", "--lr", 0.05]
DATA = {"x": normal(6, 4), "y": normal(6, 4, seed=1)}
INPUTS = {"x": normal(1, 4)}
TWO_LAYERS = """(float[N, 4] x) => (float[N, 4] y) {
    h = Gemm(x, w1, b1)
    a = Tanh(h)
    y = Gemm(a, w2, b2)
}"""


def two_layers(path, **options):
    weights = {
        "w1": normal(4, 4),
        "b1": normal(4),
        "w2": normal(4, 4, seed=1),
        "b2": normal(4, seed=1),
    }
    return write_model(path, TWO_LAYERS, weights, **options)


def with_side_file(folder, location="weights.bin"):
    folder.mkdir(exist_ok=True)
    options = {"save_as_external_data": True, "size_threshold": 0, "location": location}
    return two_layers(folder / "model.onnx", **options)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_symbolic_sizes_come_from_the_data_and_stay_symbolic(snugfit, tmp_path):
    text = """(float[N, 3, H, W] x) => (float[N, 2] y) {
        c = Conv(x, w)
        p = GlobalAveragePool(c)
        y = Flatten(p)
    }"""
    model = write_model(tmp_path / "model.onnx", text, {"w": normal(2, 3, 3, 3)})
    assert re.search(r"'x'.*-1", snugfit.fails("plan", model))

    data = {"x": normal(4, 3, 32, 32), "y": normal(4, 2)}
    report = train(snugfit, model, data, tmp_path / "tuned.onnx", *SGD)
    errors = run_peer(model, {"x": data["x"]})["y"] - data["y"]
    assert report["first_loss"] == pytest.approx((errors**2).mean(), rel=1e-4)
    assert onnx.load(tmp_path / "tuned.onnx").graph.input == onnx.load(model).graph.input


@pytest.mark.parametrize("merged", [False, True])
def test_batch_norm_statistics_never_change(snugfit, tmp_path, merged):
    weights = {"scale": np.ones(4, np.float32), "shift": np.zeros(4, np.float32)}
    statistics = {"mean": weights["shift"], "variance": weights["scale"]}
    aliases = "mean = Identity(shift) variance = Identity(scale)" if merged else ""
    text = f"""(float[N, 4] x) => (float[N, 4] y) {{
        {aliases} y = BatchNormalization(x, scale, shift, mean, variance)
    }}"""
    model = write_model(tmp_path / "model.onnx", text, weights if merged else weights | statistics)
    options = ["--steps", 3, "--optimizer", "adamw", "--lr", 0.05, "--train", "all"]
    train(snugfit, model, DATA, tmp_path / "tuned.onnx", *options)
    tuned = read_weights(tmp_path / "tuned.onnx")
    for name, values in weights.items():
        assert (tuned[name] != values).all()
    for name, values in statistics.items():
        np.testing.assert_array_equal(tuned[name], values)


@pytest.mark.parametrize("trained", ["all", "head"])
def test_merged_biases_train_as_if_they_were_separate(snugfit, tmp_path, trained):
    weights = {"w1": normal(4, 4), "w2": normal(4, 4, seed=1), "b1": np.zeros(4, np.float32)}
    aliased = TWO_LAYERS.replace("h = ", "b2 = Identity(b1) h = ")
    merged = write_model(tmp_path / "merged.onnx", aliased, weights)
    separate = write_model(tmp_path / "separate.onnx", TWO_LAYERS, weights | {"b2": weights["b1"]})
    for model in (merged, separate):
        train(snugfit, model, DATA, model, *SGD, "--train", trained)
    onnx.checker.check_model(merged, full_check=True)
    assert_close(read_weights(merged), read_weights(separate))
    assert read_weights(merged)["b1"].any() == (trained == "all")


def test_merged_weights_of_fused_nodes_train_as_if_they_were_separate(snugfit, tmp_path):
    """The MatMul and its Add become one layer, and so do the nodes of the normalisation."""
    blocks = "".join(
        f"""p{i} = MatMul(x{i}, w{i})  h{i} = Add(p{i}, bias{i})
        m{i} = ReduceMean <axes = [-1]> (h{i})  c{i} = Sub(h{i}, m{i})  q{i} = Mul(c{i}, c{i})
        v{i} = ReduceMean <axes = [-1]> (q{i})  e{i} = Add(v{i}, epsilon)  d{i} = Sqrt(e{i})
        n{i} = Div(c{i}, d{i})  s{i} = Mul(n{i}, scale{i})  x{i + 1} = Add(s{i}, shift{i}) """
        for i in range(2)
    )
    text = "(float[N, 4] x0) => (float[N, 4] x2) {{ {} " + blocks + "}}"
    weights = {"w0": normal(4, 4), "w1": normal(4, 4, seed=1), "epsilon": np.float32(1e-5)}
    weights |= {"bias0": np.zeros(4, np.float32), "scale0": np.ones(4, np.float32)}
    twins = {"bias1": "bias0", "shift0": "bias0", "shift1": "bias0", "scale1": "scale0"}
    aliases = " ".join(f"{name} = Identity({twin})" for name, twin in twins.items())
    merged = write_model(tmp_path / "merged.onnx", text.format(aliases), weights)
    weights |= {name: weights[twin] for name, twin in twins.items()}
    separate = write_model(tmp_path / "separate.onnx", text.format(""), weights)
    for model in (merged, separate):
        train(snugfit, model, DATA, model, *SGD)
    assert_close(read_weights(merged), read_weights(separate))
    assert all((read_weights(merged)[name] != weights[name]).all() for name in twins)


def test_weights_in_constant_nodes_and_branches_train(snugfit, tmp_path):
    text = """(float[N, 4] x) => (float[N, 4] y) {
        b = Constant <value = float[4] {0, 1, 2, 3}> ()
        y = If (yes) <then_branch = t () => (float[N, 4] z) { z = Gemm(x, w, b) },
                      else_branch = e () => (float[N, 4] z) { z = Neg(x) }>
    }"""
    model = write_model(tmp_path / "model.onnx", text, {"w": normal(4, 4), "yes": True})
    plain = "(float[N, 4] x) => (float[N, 4] y) { y = Gemm(x, w, b) }"
    weights = {"w": normal(4, 4), "b": np.arange(4, dtype=np.float32)}
    reference = write_model(tmp_path / "reference.onnx", plain, weights)
    for path in (model, reference):
        train(snugfit, path, DATA, path, *SGD)
    assert_close(run_peer(model, INPUTS), run_peer(reference, INPUTS))


def test_a_branch_on_data_trains_as_each_sample_takes_it(snugfit, tmp_path):
    text = """(float[1, 4] x) => (float[1, 4] y) {
        total = ReduceSum <keepdims = 0> (x)
        c = Less(total, zero)
        h = If (c) <then_branch = t () => (float[1, 4] z) { z = MatMul(x, inner) },
                    else_branch = e () => (float[1, 4] z) { z = Neg(x) }>
        y = MatMul(h, w)
    }"""
    inner, w, x, y = normal(4, 4), normal(4, 4, seed=1), normal(8, 4), normal(8, 4, seed=1)
    weights = {"inner": inner, "w": w, "zero": np.float32(0)}
    model = write_model(tmp_path / "model.onnx", text, weights)
    train(snugfit, model, {"x": x, "y": y}, model, "--steps", 1, "--optimizer", "sgd", "--lr", 1)

    taken = x.sum(axis=1, keepdims=True) < 0
    assert 0 < taken.sum() < len(x)
    h = np.where(taken, x @ inner, -x)
    dy = 2 * (h @ w - y) / y.size
    tuned = read_weights(model)
    np.testing.assert_allclose(tuned["w"], w - h.T @ dy, atol=1e-5)
    np.testing.assert_allclose(tuned["inner"], inner - x.T @ (taken * (dy @ w.T)), atol=1e-5)


@pytest.mark.parametrize("raw", [False, True])
def test_float16_weights_train_in_float32_and_stay_float16(snugfit, tmp_path, raw):
    text = "(float16[N, 1] x) => (float16[N, 1] y) { y = MatMul(x, w) }"
    model = onnx.load(write_model(tmp_path / "model.onnx", text))
    one = np.ones((1, 1), np.float16)
    stored = onnx.helper.make_tensor("w", onnx.TensorProto.FLOAT16, [1, 1], one)
    model.graph.initializer.append(numpy_helper.from_array(one, "w") if raw else stored)
    onnx.save(model, tmp_path / "model.onnx")

    # Each step is about 1e-5, far below the spacing of float16 near 1.
    data = {"x": one, "y": 1.5 * one}
    options = ["--steps", 1000, "--optimizer", "sgd", "--lr", 1e-5]
    train(snugfit, tmp_path / "model.onnx", data, tmp_path / "tuned.onnx", *options)
    weight = read_weights(tmp_path / "tuned.onnx")["w"]
    assert weight.dtype == np.float16
    assert weight.item() == pytest.approx(1.01, abs=1e-3)


def test_all_but_the_weights_survives(snugfit, tmp_path):
    model = onnx.load(two_layers(tmp_path / "model.onnx"))
    model.doc_string = model.graph.initializer[0].doc_string = "kept"
    onnx.helper.set_model_props(model, {"labels": "cat,dog"})
    onnx.save(model, tmp_path / "model.onnx")
    train(snugfit, tmp_path / "model.onnx", DATA, tmp_path / "tuned.onnx", *SGD)
    tuned = onnx.load(tmp_path / "tuned.onnx")
    for old, new in zip(model.graph.initializer, tuned.graph.initializer, strict=True):
        assert old.raw_data != new.raw_data
        old.raw_data = new.raw_data
    assert tuned == model


@pytest.mark.parametrize(
    ("shape", "nodes", "weights"),
    [
        ([4], "y = Gemm <transB = 1, alpha = 2.0> (x, w, b)", {"w": [7, 4], "b": [7]}),
        ([4], "p = MatMul(x, w) s = Add(b, p) y = Softmax(s)", {"w": [4, 7], "b": [1, 7]}),
        ([4], "t = Transpose(w) y = MatMul(x, t)", {"w": [7, 4]}),
        (
            [4, 1, 1],
            "c = Conv(x, w, b) s = Constant <value = int64[2] {-1, 7}> () y = Reshape(c, s)",
            {"w": [7, 4, 1, 1], "b": [7]},
        ),
    ],
)
def test_a_new_head_learns_other_classes(snugfit, tmp_path, shape, nodes, weights):
    text = f"(float{[1, *shape]} x) => (float[1, 7] y) {{ {nodes} }}"
    path = write_model(tmp_path / "model.onnx", text, {n: normal(*s) for n, s in weights.items()})
    onnx.save(onnx.shape_inference.infer_shapes(onnx.load(path)), path)
    data = {"x": np.eye(3, 4, dtype=np.float32).reshape(3, *shape), "y": np.array([2, 0, 1])}
    options = ["--classes", 3, "--steps", 50, "--optimizer", "adam", "--lr", 0.1]
    train(snugfit, path, data, path, *options)
    onnx.checker.check_model(path, full_check=True)
    assert read_weights(path).keys() >= weights.keys() - {"w"}
    for x, label in zip(data["x"], data["y"], strict=True):
        scores = run_peer(path, {"x": x[None]})["y"]
        assert (scores.shape, scores.argmax()) == ((1, 3), label)


def test_external_data_does_not_grow_and_moves_with_its_model(snugfit, tmp_path):
    source = with_side_file(tmp_path / "source")
    untouched = contents(source.parent)
    inline = two_layers(tmp_path / "inline.onnx")
    tuned = tmp_path / "out" / "tuned.onnx"
    tuned.parent.mkdir()
    for model in (source, tuned, tuned):
        train(snugfit, model, DATA, tuned, *SGD)
        train(snugfit, inline, DATA, inline, *SGD)
        files = contents(tuned.parent)
        assert files.keys() == {"tuned.onnx", "tuned.onnx.data"}
        assert len(files["tuned.onnx.data"]) == len(untouched["weights.bin"])
    assert contents(source.parent) == untouched

    moved = shutil.move(tuned.parent, tmp_path / "moved") / "tuned.onnx"
    assert_close(run_peer(moved, INPUTS), run_peer(inline, INPUTS))
    assert_close(snugfit.run(moved, INPUTS), run_peer(inline, INPUTS))


def test_saving_spares_the_side_file_of_the_source(snugfit, tmp_path):
    source = with_side_file(tmp_path / "source", location="tuned.onnx.data")
    untouched = contents(source.parent)
    train(snugfit, source, DATA, source.with_name("tuned.onnx"), *SGD)
    assert re.search(
        "external data",
        train(snugfit.fails, source, DATA, source.with_name("tuned.onnx.data"), *SGD),
    )
    assert contents(source.parent).items() >= untouched.items()
    assert (read_weights(source.with_name("tuned.onnx"))["w1"] != read_weights(source)["w1"]).any()


@pytest.mark.parametrize("way", ["relative", "absolute", "link", "linked folder"])
def test_external_data_outside_the_folder_is_refused(snugfit, tmp_path, way):
    path = with_side_file(tmp_path / "model")
    outside = shutil.move(path.with_name("weights.bin"), tmp_path / "weights.bin")
    path.with_name("link").symlink_to(outside)
    path.with_name("up").symlink_to(tmp_path)
    locations = {
        "relative": "../weights.bin",
        "absolute": str(outside),
        "link": "link",
        "linked folder": "up/weights.bin",
    }
    model = onnx.load(path, load_external_data=False)
    for tensor in model.graph.initializer:
        tensor.external_data[0].value = locations[way]
    path.write_bytes(model.SerializeToString())
    assert re.search("outside the model's folder", refusal(snugfit, path, INPUTS))


def test_a_short_side_file_is_refused(snugfit, tmp_path):
    path = with_side_file(tmp_path / "model")
    path.with_name("weights.bin").write_bytes(bytes(100))
    assert re.search(r"'w2'.*truncated", refusal(snugfit, path, INPUTS))
