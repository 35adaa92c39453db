"""The loss series that onert's own tests expect: zero weights, SGD at 0.01, squared error."""

import numpy as np
import pytest
from tflite_builder import VALID, Model
from training_tools import dense, finish, save

X = [[1, 3], [2, 1]]
Y = [[2, 1, 5, 5, 2, 1, 5, 5], [2, 1, 5, 5, 2, 1, 5, 6]]
IMAGE = np.reshape(
    [4, 0, -5, 1, 0, 4, -1, 1, -1, -3, 3, -2, -4, 1, -2, 2, 4, -4, 2, 2, 0, 4, -1, -2, 4],
    (1, 5, 5, 1),
)
TARGET = np.reshape(
    [47, -4, -25, 9, 10, 10, -13, 11, -14, -26, -12, 26, 20, 40, 1, 3, 11, 4], (1, 3, 3, 2)
)


def first_layer(model, with_bias=True):
    bias = np.zeros(8) if with_bias else None
    return dense(model, model.input(shape=(1, 2)), np.zeros((8, 2)), bias, "first")


def convolution(model):
    weights, bias = np.zeros((2, 3, 3, 1), np.float32), np.zeros(2, np.float32)
    options = {"padding": VALID, "strideW": 1, "strideH": 1}
    return model.op("CONV_2D", model.input(shape=IMAGE.shape), weights, bias, Conv2D=options)


def convolution_then_add(model):
    return model.op("ADD", convolution(model), model.input(shape=TARGET.shape))


def branch_add(model):
    hidden = first_layer(model)
    return model.op("ADD", hidden, model.op("RELU6", hidden))


def branch_sub(model):
    hidden = first_layer(model)
    return model.op("SUB", hidden, dense(model, hidden, np.zeros((8, 8)), np.zeros(8), "second"))


SERIES = {  # the model, the data, the batch and each epoch's loss
    "dense": (first_layer, {"x": X, "y": Y}, 1, [14.2234, 13.2278, 12.3045, 11.4484]),
    "dense without a bias": (
        lambda model: first_layer(model, with_bias=False),
        {"x": X, "y": Y},
        2,
        [14.4375, 13.9950, 13.5668, 13.1523, 12.7512],
    ),
    "convolution": (
        convolution,
        {"x": IMAGE, "y": TARGET},
        1,
        [403.3333, 324.0978, 267.7882, 226.5260],
    ),
    "convolution then add": (
        convolution_then_add,
        {"in0": IMAGE, "in1": np.full(TARGET.shape, 2), "y": TARGET},
        1,
        [385.5556, 310.1241, 256.4867, 217.1853],
    ),
    "branch add": (branch_add, {"x": X, "y": Y}, 1, [14.0124, 11.0036, 8.1681, 6.0974]),
    "branch sub": (
        branch_sub,
        {"x": [[6, 7], [7, 6]], "y": [[2, 1, 5, 7, 2, 5, 5, 5], [2, 1, 5, 2, 2, 1, 3, 6]]},
        1,
        [12.9477, 5.79475, 3.0031, 2.3388],
    ),
}


@pytest.mark.parametrize("name", SERIES)
def test_series(snugfit, tmp_path, name):
    build, arrays, batch, losses = SERIES[name]
    model = Model()
    path = finish(model, build(model), tmp_path / "model.tflite")
    data = save(tmp_path / "data.npz", **arrays)
    flags = f"--optimizer sgd --lr 0.01 --no-shuffle --batch {batch} --epochs {len(losses)}"
    result = snugfit("train", path, "--data", data, "--out", path, *flags.split())
    assert result["epoch_losses"] == pytest.approx(losses, abs=0.001)
