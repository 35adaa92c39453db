"""Training moves the weights as PyTorch does."""

import math
from functools import partial

import numpy as np
import pytest
import torch
from torch.nn import functional
from training_tools import (
    CONVNET,
    MODELS,
    TorchModel,
    labelled,
    needs_models,
    perceptron,
    save,
)

SAMPLES, BATCH = 10, 4  # so the last batch of an epoch is short


def train_torch(model, data, loss_of, optimizer, steps, batch=BATCH, clip=None, rate_at=None):
    """The loss of each step, on the samples in their order."""
    with np.load(data) as arrays:
        x, y = arrays["x"], torch.tensor(arrays["y"])
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, rate_at or (lambda _: 1))
    losses = []
    for step in range(steps):
        first = step % math.ceil(len(x) / batch) * batch
        loss = loss_of(model(x[first : first + batch]), y[first : first + batch])
        optimizer.zero_grad()
        loss.backward()
        if clip:
            assert torch.nn.utils.clip_grad_norm_(model.parameters, clip) > clip
        optimizer.step()
        schedule.step()
        losses.append(loss.item())
    return losses


@pytest.fixture
def compare(snugfit, tmp_path):
    def compare(path, model, data, losses, flags, batch=BATCH):
        out = tmp_path / "tuned.tflite"
        flags = f"{flags} --steps {len(losses)} --batch {batch} --no-shuffle".split()
        result = snugfit("train", path, "--data", data, "--out", out, *flags)
        assert result["steps"] == len(losses)
        assert result["first_loss"] == pytest.approx(losses[0], rel=1e-4)
        assert result["last_loss"] == pytest.approx(losses[-1], rel=1e-4)
        model.assert_moved_like(out)

    return compare


@pytest.mark.parametrize(
    ("path", "size", "classes", "brightest"),
    [
        (CONVNET, (28, 28, 1), 10, 255),
        pytest.param(
            MODELS / "tflite/pretrainedResnet.tflite", (32, 32, 3), 10, 255, marks=needs_models
        ),
        pytest.param(MODELS / "tflite/vww_96_float.tflite", (96, 96, 3), 2, 1, marks=needs_models),
    ],
    ids=["convnet", "resnet", "vww"],
)
def test_one_plain_step_on_a_real_model(compare, tmp_path, path, size, classes, brightest):
    data = labelled(tmp_path / "data.npz", (5, *size), classes, brightest)
    model = TorchModel(path)
    # A large rate lifts the smallest updates above the rounding of the weights.
    optimizer = torch.optim.SGD(model.parameters, lr=10)
    losses = train_torch(model, data, functional.cross_entropy, optimizer, steps=1, batch=5)
    compare(path, model, data, losses, "--optimizer sgd --lr 10", batch=5)


def cosine(step, steps=8):
    return (1 + math.cos(math.pi * step / steps)) / 2


SGD, ADAM, ADAMW = torch.optim.SGD, torch.optim.Adam, torch.optim.AdamW
OPTIMIZERS = {
    "sgd": (SGD, {}, {}),
    "sgd --lr 0.05 --momentum 0.9": (SGD, {"lr": 0.05, "momentum": 0.9}, {}),
    "sgd --lr 0.05 --momentum 0.5 --weight-decay 0.1 --clip 0.3": (
        SGD,
        {"lr": 0.05, "momentum": 0.5, "weight_decay": 0.1},
        {"clip": 0.3},
    ),
    "sgd --lr 0.1 --schedule cosine": (SGD, {"lr": 0.1}, {"rate_at": cosine}),
    "sgd --lr 0.1 --warmup 4": (SGD, {"lr": 0.1}, {"rate_at": lambda step: min(1, (step + 1) / 4)}),
    "adam": (ADAM, {}, {}),
    "adam --lr 0.02 --weight-decay 0.3": (ADAM, {"lr": 0.02, "weight_decay": 0.3}, {}),
    "adam --lr 0.02 --clip 0.1": (ADAM, {"lr": 0.02}, {"clip": 0.1}),
    "adamw --lr 0.02": (ADAMW, {"lr": 0.02}, {}),
    "adamw --lr 0.02 --weight-decay 0.5 --schedule cosine": (
        ADAMW,
        {"lr": 0.02, "weight_decay": 0.5},
        {"rate_at": cosine},
    ),
}
each_split = pytest.mark.parametrize("split", ["--micro-batch 4", "--micro-batch 3 --threads 2"])


@each_split
@pytest.mark.parametrize("flags", OPTIMIZERS)
def test_optimizers(compare, tmp_path, flags, split):
    path = perceptron(tmp_path / "model.tflite", "SOFTMAX")
    data = labelled(tmp_path / "data.npz", (SAMPLES, 6), 4)
    kind, settings, extras = OPTIMIZERS[flags]
    model = TorchModel(path)
    optimizer = kind(model.parameters, **settings)
    losses = train_torch(model, data, functional.cross_entropy, optimizer, 8, **extras)
    compare(path, model, data, losses, f"--optimizer {flags} {split}")


def test_the_default_recipe(compare, tmp_path):
    path = perceptron(tmp_path / "model.tflite", "SOFTMAX")
    data = labelled(tmp_path / "data.npz", (SAMPLES, 6), 4, high=20)
    model = TorchModel(path)
    weights = model.weights
    x = torch.tensor(np.load(data)["x"], dtype=torch.float64)
    hidden = functional.linear(x, weights["hidden/weights"], weights["hidden/bias"]).relu()
    inputs = {"hidden/weights": x, "head/weights": hidden}
    rms = {name: values.square().mean().sqrt().item() for name, values in inputs.items()}
    assert min(rms.values()) > 2
    optimizer = ADAM([{"params": w, "lr": 3e-3 / rms.get(name, 1)} for name, w in weights.items()])

    def rate_at(step):
        return (step + 1) / 3 if step < 3 else cosine(step - 3, 27)

    losses = train_torch(model, data, CE, optimizer, 30, clip=1, rate_at=rate_at)
    compare(path, model, data, losses, "")


def squared_error_to_one_hot(logits, labels):
    return functional.mse_loss(logits.softmax(1), functional.one_hot(labels, 4).double())


RANDOM = np.random.default_rng(2)
LABELS = RANDOM.integers(0, 4, SAMPLES)
SHARES = RANDOM.dirichlet(np.ones(4), SAMPLES)
SOME_IGNORED = np.where([0, 1, 0, 0, 1, 1, 1, 0, 0, 1], -100, LABELS)
BCE = functional.binary_cross_entropy
CE = functional.cross_entropy
WEIGHTS = torch.tensor([1, 3, 0.5, 2], dtype=torch.float64)
LOSSES = {  # the model's ending, the targets, the flags and PyTorch's loss
    "labels on logits": (None, LABELS, "", functional.cross_entropy),
    "ignored labels": ("SOFTMAX", SOME_IGNORED, "", functional.cross_entropy),
    "distributions": ("SOFTMAX", SHARES, "", functional.cross_entropy),
    "distributions on logits": (None, SHARES, "--loss cross-entropy", functional.cross_entropy),
    "binary": ("LOGISTIC", SHARES, "", BCE),
    "binary with one output": ("LOGISTIC", LABELS % 2, "", lambda p, y: BCE(p[:, 0], y.double())),
    "binary on logits": (
        None,
        SHARES,
        "--loss binary-cross-entropy",
        functional.binary_cross_entropy_with_logits,
    ),
    "smoothed labels": (
        "SOFTMAX",
        SOME_IGNORED,
        "--label-smoothing 0.2",
        partial(CE, label_smoothing=0.2),
    ),
    "weighted labels": (
        "SOFTMAX",
        SOME_IGNORED,
        "--class-weights 1,3,0.5,2",
        partial(CE, weight=WEIGHTS),
    ),
    "weighted, smoothed labels": (
        None,
        LABELS,
        "--class-weights 1,3,0.5,2 --label-smoothing 0.1",
        partial(CE, weight=WEIGHTS, label_smoothing=0.1),
    ),
    "weighted, smoothed distributions": (
        "SOFTMAX",
        SHARES,
        "--class-weights 1,3,0.5,2 --label-smoothing 0.1",
        partial(CE, weight=WEIGHTS, label_smoothing=0.1),
    ),
    "balanced labels": (
        None,
        LABELS,
        "--class-weights balanced",
        partial(CE, weight=torch.tensor(1 / np.bincount(LABELS))),
    ),
    "weighted, smoothed binary with one output": (
        "LOGISTIC",
        LABELS % 2,
        "--class-weights 1,3 --label-smoothing 0.2",
        lambda p, y: BCE(p[:, 0], 0.1 + 0.8 * y.double(), weight=1 + 2 * y.double()),
    ),
    "squared error": (None, SHARES * 5, "", functional.mse_loss),
    "squared error after a sigmoid": ("LOGISTIC", SHARES, "--loss mse", functional.mse_loss),
    "squared error on labels": ("SOFTMAX", LABELS, "--loss mse", squared_error_to_one_hot),
}


@each_split
@pytest.mark.parametrize("name", LOSSES)
def test_losses(compare, tmp_path, name, split):
    ending, y, flags, loss_of = LOSSES[name]
    path = perceptron(tmp_path / "model.tflite", ending, 1 if "one output" in name else 4)
    x = np.random.default_rng(3).normal(size=(SAMPLES, 6)).astype(np.float32)
    data = save(tmp_path / "data.npz", x=x, y=y)
    model = TorchModel(path)
    losses = train_torch(model, data, loss_of, SGD(model.parameters, lr=0.02), 6)
    compare(path, model, data, losses, f"--optimizer sgd --lr 0.02 {flags} {split}")
