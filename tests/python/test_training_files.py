"""What converters leave in a file, and which of its constants train."""

import numpy as np
import pytest
from tflite_builder import Model, unpack, weights_of
from training_tools import (
    MODELS,
    assert_same_weights,
    changed_weights,
    dense,
    finish,
    labelled,
    needs_models,
    perceptron,
    save,
)

RESNET = MODELS / "tflite/pretrainedResnet.tflite"


@pytest.fixture
def step(snugfit, tmp_path_factory):
    def step(path, x, y, *flags):
        """One plain step on all the samples. Gives its loss and the tuned file."""
        folder = tmp_path_factory.mktemp("step")
        data, out = save(folder / "data.npz", x=x, y=y), folder / "tuned.tflite"
        flags = ["--optimizer", "sgd", "--lr", 0.1, "--steps", 1, "--batch", len(x), *flags]
        return snugfit("train", path, "--data", data, "--out", out, *flags)["first_loss"], out

    return step


def without_weights(path):
    content = path.read_bytes()
    for weights in weights_of(path).values():
        content = content.replace(weights.tobytes(), bytes(weights.nbytes))
    return content


def test_a_baked_in_batch_of_one_trains_on_the_mean_gradient(step, tmp_path):
    path = perceptron(tmp_path / "model.tflite", shape=(1, 11, 5, 8))
    x, y = np.random.default_rng(0).normal(size=(8, 11, 5, 8)), np.arange(8) % 4
    alone = [weights_of(step(path, x[i : i + 1], y[i : i + 1])[1]) for i in range(8)]
    _, tuned = step(path, x, y, "--micro-batch", 8)
    for name, weights in weights_of(tuned).items():
        np.testing.assert_allclose(weights, np.mean([w[name] for w in alone], 0), atol=1e-6)
    assert changed_weights(path, tuned) == weights_of(path).keys()
    assert without_weights(tuned) == without_weights(path)


def test_a_final_softmax_runs_once_and_stays(step, tmp_path):
    tuned = []
    for ending in [None, "SOFTMAX"]:
        model = Model()
        logits = dense(model, model.input(shape=(1, 3)), np.eye(3), np.zeros(3), "head")
        path = finish(model, logits, tmp_path / "model.tflite", ending)
        loss, out = step(path, [[2.0, 0, 0]], [0])
        assert loss == pytest.approx(0.2395, abs=1e-4)
        assert len(unpack(out).subgraphs[0].operators) == (2 if ending else 1)
        tuned.append(out)
    assert_same_weights(*tuned)


@pytest.mark.parametrize("y", [2, [0.5, -1, 2, 0]], ids=["cross-entropy", "squared error"])
def test_ten_copies_of_a_sample_count_as_one(step, tmp_path, y):
    path = perceptron(tmp_path / "model.tflite")
    x = np.linspace(-1, 1, 6)
    loss, once = step(path, [x], [y])
    loss_of_ten, ten_times = step(path, [x] * 10, [y] * 10)
    assert loss_of_ten == pytest.approx(loss, rel=1e-6)
    assert_same_weights(ten_times, once)


@pytest.mark.parametrize(
    ("choice", "names"),
    [
        ("all", "hidden/weights hidden/bias head/weights head/bias"),
        ("head", "head/weights head/bias"),
        ("last:1", "head/weights head/bias"),
        ("bias", "hidden/bias head/weights head/bias"),
        ("*/weights", "hidden/weights head/weights"),
        ("hidden/bias,head/b*", "hidden/bias head/bias"),
    ],
)
def test_only_the_chosen_weights_change(step, tmp_path, choice, names):
    path = perceptron(tmp_path / "model.tflite")
    _, tuned = step(path, np.ones((2, 6)), [1, 2], "--train", choice, "--weight-decay", 0.1)
    assert changed_weights(path, tuned) == set(names.split())


@needs_models
def test_folded_batch_norm_leaves_no_norm_to_train(snugfit, tmp_path):
    data = labelled(tmp_path / "data.npz", (2, 32, 32, 3), 10)
    flags = ["--data", data, "--out", tmp_path / "out", "--train", "norm"]
    assert "no normalisation parameters" in snugfit.fails("train", RESNET, *flags)


def matrices_of(snugfit, name):
    """Whether each constant of two or more axes trains by default, by its sizes above 1."""
    return [
        (tuple(size for size in weights["shape"] if size > 1), weights["trainable"])
        for layer in snugfit("inspect", MODELS / name)["layers"]
        for weights in layer["weights"]
        if len(weights["shape"]) > 1
    ]


@needs_models
@pytest.mark.parametrize(
    ("name", "banks", "layer"),
    [
        ("tflite/basic_pitch_nmp.tflite", {(36, 256), (256,)}, (8, 3, 39, 8)),
        ("onnx/basic_pitch_nmp.onnx", {(36, 256), (256,)}, (8, 8, 3, 39)),
        ("onnx/gtcrn_simple.onnx", {(192, 64), (64, 192)}, (16, 9, 5)),
    ],
)
def test_filter_banks_stay_fixed(snugfit, name, banks, layer):
    matrices = matrices_of(snugfit, name)
    assert {(shape, False) for shape in banks} == {m for m in matrices if m[0] in banks}
    assert (layer, True) in matrices


@needs_models
def test_sparse_layers_are_no_filter_banks(snugfit):
    name = "tflite/vww_96_float.tflite"
    assert max(np.mean(abs(w) < 1e-6) for w in weights_of(MODELS / name).values()) > 0.8
    assert [trains for _, trains in matrices_of(snugfit, name)] == [True] * 28
