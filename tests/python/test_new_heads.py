"""--classes on classifiers and backbones gives files that their own runtimes open, with labels."""

import zipfile

import numpy as np
import onnx
import pytest
from onnx_tools import normal, run_peer, write_model
from PIL import Image
from tflite_builder import RELU, RELU6, VALID, Model, pack, unpack, weights_of
from tflite_tools import interpreter_for, run_litert
from training_tools import save

NAMES = ["dusk", "noon", "tea time"]
SIDE = 6


def tflite_model(path, ending):
    model = Model()

    def layer(code, x, weights, shape, **options):
        bias = normal(len(weights), seed=1)
        return model.op(code, x, weights, bias, out=model.tensor(shape=shape), **options)

    window = {"padding": VALID, "strideW": 1, "strideH": 1}
    x = pixels = model.input(shape=(-1, SIDE, SIDE, 3), name="x")
    options = {**window, "fusedActivationFunction": RELU6}
    x = layer("CONV_2D", x, normal(5, 3, 3, 3, scale=0.3), (-1, 4, 4, 5), Conv2D=options)
    if ending == "conv":
        x = layer("CONV_2D", x, normal(7, 1, 1, 5), (-1, 4, 4, 7), Conv2D=window)
    if ending != "maps":
        x = model.op("MEAN", x, [1, 2], out=model.tensor(shape=(-1, 7 if ending == "conv" else 5)))
    if ending in ("dense", "embedding"):
        options = {"fusedActivationFunction": RELU if ending == "embedding" else 0}
        x = layer("FULLY_CONNECTED", x, normal(7, 5), (-1, 7), FullyConnected=options)
    if ending == "dense":
        x = model.op("SOFTMAX", x, out=model.tensor(shape=(-1, 7)), Softmax={"beta": 1.0})
    model.returns(x)
    model.signature("serve", model, {"x": pixels}, {"out": x})
    path.write_bytes(pack(model.file, b"CIR0" if path.suffix == ".circle" else b"TFL3"))
    return path


def onnx_model(path, ending):
    pool = "p = GlobalAveragePool(r) f = Flatten(p)"
    shape, tail, weights = {
        "maps": ("N,5,4,4", "y = Identity(r)", {}),
        "pooled": ("N,5", f"{pool} y = Identity(f)", {}),
        "embedding": ("N,7", f"{pool} e = MatMul(f, h) y = Relu(e)", {"h": normal(5, 7)}),
        "dense": ("N,7", f"{pool} y = Gemm(f, h, b)", {"h": normal(5, 7), "b": normal(7)}),
        "conv": (
            "N,7",
            "s = Conv(r, h, b) p = GlobalAveragePool(s) y = Flatten(p)",
            {"h": normal(7, 5, 1, 1), "b": normal(7)},
        ),
    }[ending]
    text = f"(float[N,3,6,6] x) => (float[{shape}] y) {{ c = Conv(x, w) r = Relu(c) {tail} }}"
    return write_model(path, text, {"w": normal(5, 3, 3, 3, scale=0.3), **weights})


def stored_labels(path):
    """As the format's own tools would find them."""
    if path.suffix == ".onnx":
        properties = {entry.key: entry.value for entry in onnx.load(path).metadata_props}
        return properties.get("labels", "").splitlines()
    if not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        return archive.read("labels.txt").decode().splitlines() if "labels.txt" in names else []


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    """Each class has more of one colour. Returns the folder, and the samples from 0 to 1."""
    folder, y = tmp_path_factory.mktemp("pictures"), np.arange(12) // 4
    x = np.random.default_rng(0).integers(0, 100, (12, SIDE, SIDE, 3), np.uint8)
    for index, label in enumerate(y):
        x[index, ..., label] += 150
        (folder / NAMES[label]).mkdir(exist_ok=True)
        Image.fromarray(x[index]).save(folder / NAMES[label] / f"{index:02}.png")
    return folder, x / np.float32(255), y


@pytest.mark.parametrize("suffix", ["tflite", "circle", "onnx"])
@pytest.mark.parametrize("ending", ["dense", "conv", "maps", "pooled", "embedding"])
def test_a_new_head_learns_and_opens(snugfit, pictures, tmp_path, suffix, ending):
    folder, x, y = pictures
    is_onnx, out = suffix == "onnx", tmp_path / f"tuned.{suffix}"
    model = (onnx_model if is_onnx else tflite_model)(tmp_path / f"model.{suffix}", ending)
    flags = ["--classes", 3, "--pixels", "0..1", "--lr", 0.03, "--steps", 100]
    snugfit("train", model, "--data", folder, "--out", out, *flags)

    if is_onnx:
        onnx.checker.check_model(out, full_check=True)
        (scores,) = run_peer(out, {"x": x.transpose(0, 3, 1, 2)}).values()
    else:
        (scores,) = interpreter_for(out).get_signature_runner("serve")(x=x).values()
    assert scores.argmax(1).tolist() == y.tolist()
    assert stored_labels(out) == NAMES
    layers = [len(snugfit("inspect", path)["layers"]) for path in (model, out)]
    assert (layers[1] == layers[0]) == (ending in ("dense", "conv"))

    if is_onnx or ending != "dense":
        scores = np.exp(scores) / np.exp(scores).sum(1, keepdims=True)
    best = snugfit("run", out, "--input", folder / "noon/04.png")["top_classes"][0]
    assert best == {"index": 1, "label": "noon", "probability": pytest.approx(scores[4, 1], 1e-4)}


@pytest.mark.parametrize("suffix", ["tflite", "onnx"])
def test_labels_last_until_the_head_is_replaced(snugfit, pictures, tmp_path, suffix):
    folder, x, y = pictures
    path = (onnx_model if suffix == "onnx" else tflite_model)(tmp_path / f"m.{suffix}", "dense")
    if suffix == "tflite":
        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr("labels.txt", "a\nb\nc\nd\ne\nf\ng\n")
            archive.writestr("LICENSE", "keep me")
    arrays = save(tmp_path / "a.npz", x=x.transpose(0, 3, 1, 2) if suffix == "onnx" else x, y=y)
    train = ["train", path, "--out", path, "--steps", 1, "--lr", 1e-3]
    snugfit(*train, "--data", folder, "--classes", 3, "--pixels", "0..1")
    snugfit(*train, "--data", arrays)
    assert stored_labels(path) == snugfit("inspect", path)["labels"] == NAMES
    snugfit(*train, "--data", arrays, "--classes", 3)
    assert stored_labels(path) == []
    assert snugfit("inspect", path)["pixels"] == {"mean": [0], "deviation": [255]}
    if suffix == "tflite":
        assert [entry.name for entry in unpack(path).metadata] == [b"TFLITE_METADATA"]
        assert zipfile.ZipFile(path).read("LICENSE") == b"keep me"


@pytest.mark.parametrize("kind", ["tflite", "opset 17", "opset 18"])
def test_padding_does_not_count_in_a_mean_over_tokens(snugfit, tmp_path, kind):
    table, out = normal(9, 4), tmp_path / "tuned"
    if kind == "tflite":
        model = Model()
        ids, _ = model.input("int64", (1, 5), "ids"), model.input("int64", (1, 5), "mask")
        model.returns(model.op("GATHER", table, ids, out=model.tensor(shape=(1, 5, 4))))
        path = model.write(tmp_path / "model")
    else:
        text = "(int64[N,T] ids, int64[N,T] mask) => (float[N,T,4] z) { z = Gather(table, ids) }"
        path = write_model(tmp_path / "model.onnx", text, {"table": table}, int(kind[-2:]))
    inputs = {"ids": np.array([[3, 1, 4, 0, 0]]), "mask": np.array([[1, 1, 1, 0, 0]])}
    data = save(tmp_path / "data.npz", **inputs, y=[1])
    snugfit("train", path, "--data", data, "--classes", 2, "--steps", 0, "--out", out)

    if kind == "tflite":
        found, head = run_litert(out, inputs), weights_of(out)["head/weight"].reshape(2, 4)
    else:
        head = onnx.numpy_helper.to_array(onnx.load(out).graph.initializer[-2])
        found = run_peer(out, inputs)
    expected = head @ table[[3, 1, 4]].mean(0)
    np.testing.assert_allclose(found["logits"][0], expected, atol=1e-6)
    np.testing.assert_allclose(snugfit.run(out, inputs)["logits"][0], expected, atol=1e-6)
