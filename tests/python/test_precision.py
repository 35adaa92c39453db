"""Training with --precision bf16 follows training in float32."""

import numpy as np
import pytest
from tflite_builder import RELU, Model
from training_tools import dense, finish, labelled


@pytest.fixture
def wide_perceptron(tmp_path):
    random = np.random.default_rng(0)
    model = Model()
    x = model.input(shape=(1, 101))
    for name, shape in [("first", (131, 101)), ("second", (97, 131))]:
        weights = random.normal(size=shape) / shape[1] ** 0.5
        x = dense(model, x, weights, np.zeros(shape[0]), name, fusedActivationFunction=RELU)
    y = dense(model, x, random.normal(size=(5, 97)) / 10, np.zeros(5), "head")
    return finish(model, y, tmp_path / "model.tflite")


def test_losses_follow_float32(snugfit, tmp_path, wide_perceptron):
    data = labelled(tmp_path / "data.npz", (256, 101), classes=5)
    # With several micro-batches in a step, the weight gradients accumulate.
    flags = ["--batch", 256, "--micro-batch", 64, "--threads", 2, "--optimizer", "adam"]
    exact, rounded = (
        snugfit(
            "train",
            wide_perceptron,
            *("--data", data, "--epochs", 40, "--out", tmp_path / "out.tflite"),
            *("--precision", precision, *flags),
        )["epoch_losses"]
        for precision in ["fp32", "bf16"]
    )
    assert rounded[-1] < 0.8 * rounded[0]
    np.testing.assert_allclose(rounded, exact, rtol=0.01)

    profile = snugfit(
        "bench", wide_perceptron, *flags, "--precision=bf16", "--profile", "--seconds=0.01"
    )
    assert (rounded != exact) == ("bf16" in str(profile["profile"]))
