"""Weights that do not train get no gradient and no optimizer state."""

import numpy as np
import pytest
from test_checkpoints import RESUME, tensors, train
from tflite_builder import Model
from training_tools import dense, finish, labelled

WIDTH, CLASSES = 256, 16
MATRIX, HEAD = WIDTH * WIDTH, (WIDTH + 1) * CLASSES


@pytest.mark.parametrize(
    ("choice", "floats"),
    [
        ("head", HEAD),
        ("bias", 2 * WIDTH + HEAD),
        ("last:2", MATRIX + WIDTH + HEAD),
        ("first/w*", MATRIX),
        ("lora:16:first/*", 2 * 16 * WIDTH),
    ],
)
def test_only_the_chosen_weights_take_room(snugfit, tmp_path, monkeypatch, choice, floats):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    model = Model()
    x = model.input(shape=(1, WIDTH))
    for name, outputs in [("first", WIDTH), ("second", WIDTH), ("head", CLASSES)]:
        weights = random.normal(size=(outputs, WIDTH)) / WIDTH
        x = dense(model, x, weights, random.normal(size=outputs), name)
    path = finish(model, x, tmp_path / "model.tflite")
    labelled("data.npz", (4, WIDTH), CLASSES)
    flags = ["--train", choice, "--optimizer", "adam", "--batch", 2, "--threads", 1]

    snugfit(*train(*flags, "--steps", 1, *RESUME))
    assert sum(values.size for values in tensors().values()) == 3 * floats

    # Gradients that are summed over micro-batches all live at once.
    roles = snugfit("plan", path, *flags, "--micro-batch", 1)["roles"]
    assert roles["gradient"] == 4 * floats
    weights = 2 * (MATRIX + WIDTH) + HEAD + (floats if "lora" in choice else 0)
    assert roles["trainable"] == pytest.approx(4 * (weights + 2 * floats), abs=512)
