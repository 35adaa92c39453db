"""LoRA trains as one written in PyTorch does, and its merged file serves the original runtimes."""

from pathlib import Path

import numpy as np
import pytest
import torch
from language_model import LanguageModel, export
from onnx_tools import assert_close, normal, read_weights, run_peer
from test_checkpoints import RESUME, outcome, tensors, train_convnet
from tflite_builder import Model, pack, unpack, weights_of
from tflite_tools import random_inputs, run_litert
from torch import nn
from torch.nn import functional
from training_tools import CONVNET, TorchModel, changed_weights, finish, labelled, save

RATE = 0.5
STEPS = 3


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labelled("images.npz", (8, 28, 28, 1), 10)


def tune(snugfit, model, data, choice, *flags, steps=STEPS, batch=8):
    """Each step is on all the data."""
    out = Path("out").with_suffix(Path(model).suffix)
    sgd = ["--optimizer", "sgd", "--lr", RATE, "--steps", steps, "--threads", 1]
    command = ["train", model, "--data", data, "--out", out, "--train", choice, "--force"]
    return snugfit(*command, *sgd, "--batch", batch, *flags), out


def first_factors(snugfit, model, data, choice):
    """Each matrix's A, which the first step cannot change, since B is zero."""
    tune(snugfit, model, data, choice, *RESUME, steps=1)
    return {
        name.removeprefix("weights/").removesuffix(".lora_a"): torch.tensor(values)
        for name, values in tensors().items()
        if name.endswith(".lora_a")
    }


def train_by_hand(forward, matrices, factors, labels):
    """`matrices` are [outputs, ...]. Returns the losses and the merged matrices."""
    pairs = {}
    for name, matrix in matrices.items():
        a = factors[name].view(-1, matrix[0].numel()).to(matrix.dtype).requires_grad_()
        pairs[name] = a, torch.zeros(len(matrix), len(a), dtype=a.dtype, requires_grad=True)

    def merged():
        return {n: matrices[n] + (b @ a).view_as(matrices[n]) for n, (a, b) in pairs.items()}

    optimizer = torch.optim.SGD([factor for pair in pairs.values() for factor in pair], RATE)
    losses = []
    for _ in range(STEPS):
        optimizer.zero_grad()
        logits = forward(merged()).flatten(0, -2)
        loss = functional.cross_entropy(logits, torch.tensor(labels).flatten())
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert abs(losses[-1] - losses[0]) > 1e-3
    return losses, {name: matrix.detach() for name, matrix in merged().items()}


@pytest.mark.parametrize("identifier", [b"TFL3", b"CIR0"])
def test_a_convnet_trains_as_in_pytorch(snugfit, identifier):
    file = unpack(CONVNET)
    file.version = 3 if identifier == b"TFL3" else 0
    model = Path("model.tflite" if identifier == b"TFL3" else "model.circle")
    model.write_bytes(pack(file, identifier))
    data = np.load("images.npz")
    peer = TorchModel(CONVNET)
    factors = first_factors(snugfit, model, "images.npz", "lora:2")
    matrices = {n: w.detach() for n, w in peer.weights.items() if w.dim() > 1 and len(w) > 1}
    assert factors.keys() == matrices.keys()  # all but the depthwise layers

    def forward(merged):
        peer.weights |= merged
        return peer(data["x"])

    losses, merged = train_by_hand(forward, matrices, factors, data["y"])
    result, out = tune(snugfit, model, "images.npz", "lora:2")
    np.testing.assert_allclose(result["epoch_losses"], losses, rtol=1e-3)
    assert changed_weights(model, out) == matrices.keys()
    inputs = dict.fromkeys(random_inputs(out), data["x"][:1])
    [scores] = run_litert(out, inputs).values()
    np.testing.assert_allclose(scores, forward(merged)[:1].softmax(-1).detach(), atol=1e-3)


def test_a_transposed_float16_matrix_is_merged_in_its_own_form(snugfit):
    stored = normal(60, 50, scale=0.2).astype(np.float16)
    model = Model()
    matrix = model.op("DEQUANTIZE", model.constant(stored, "w"), out="float32")
    y = model.op("BATCH_MATMUL", model.input(shape=(1, 60)), matrix, BatchMatMul={})
    path = finish(model, y, Path("model.tflite"))
    data = np.load(labelled("data.npz", (8, 60), 50))
    _, merged = train_by_hand(
        lambda merged: torch.tensor(data["x"]) @ merged["w"].T,
        {"w": torch.tensor(stored.T).float()},
        first_factors(snugfit, path, "data.npz", "lora:4"),
        data["y"],
    )
    found = weights_of(tune(snugfit, path, "data.npz", "lora:4")[1])["w"]
    assert found.dtype == np.float16
    np.testing.assert_allclose(found.reshape(60, 50), merged["w"].T, rtol=1e-3, atol=1e-5)


def write_texts(module, samples, tokens, **options):
    inputs, labels = module.texts(samples, tokens)
    export(module, inputs, "model.onnx", ["logits", "present"], **options)
    save("texts.npz", logits=labels, **inputs)
    return inputs, labels


# Folding constants writes the table twice; without it, one is read through a Transpose.
@pytest.mark.parametrize(("folds", "cap"), [(True, None), (False, 5.0)])
def test_a_language_model_trains_as_in_pytorch(snugfit, folds, cap):
    module = LanguageModel(33001, cap=cap).requires_grad_(False)
    inputs, labels = write_texts(module, 2, 131, do_constant_folding=folds)
    stored = read_weights("model.onnx")
    names = {
        name: next(n for n, w in stored.items() if np.array_equal(w, matrix.T if folds else matrix))
        for name, matrix in module.blocks.named_parameters("blocks")
    }
    factors = first_factors(snugfit, "model.onnx", "texts.npz", "lora:4")
    assert factors.keys() == set(names.values())

    def forward(merged):
        weights = {name: merged[stored_name] for name, stored_name in names.items()}
        return torch.func.functional_call(module, weights, (*map(torch.tensor, inputs.values()),))[
            0
        ]

    matrices = {stored_name: module.get_parameter(name) for name, stored_name in names.items()}
    losses, merged = train_by_hand(forward, matrices, factors, labels)
    logits = forward(merged).numpy()
    save("val.npz", logits=np.where(labels % 2, logits.argmax(-1), 0), **inputs)
    result, out = tune(snugfit, "model.onnx", "texts.npz", "lora:4", "--val", "val.npz", batch=2)
    np.testing.assert_allclose(result["epoch_losses"], losses, rtol=1e-5)
    assert result["val_accuracy"] == pytest.approx(np.mean(labels % 2), abs=0.01)
    found = run_peer(out, {name: array[:1] for name, array in inputs.items()})
    assert_close({"logits": found["logits"]}, {"logits": logits[:1]})


@pytest.mark.parametrize("folds", [True, False])
def test_the_least_plan_holds_one_table_and_a_quarter_of_the_scores(snugfit, folds):
    module = LanguageModel(33001)
    write_texts(module, 1, 256, do_constant_folding=folds)
    plan = ["plan", "model.onnx", "--data", "texts.npz", "--train", "lora:4", "--batch", 1]
    least = snugfit(*plan, "--memory", snugfit(*plan)["minimum_budget_bytes"])
    table, scores = 4 * module.table.numel(), 4 * 256 * 33001
    assert least["arena_bytes"] < 1.75 * table + scores / 4


def test_a_pattern_limits_it_and_other_choices_add_to_it(snugfit):
    torch.manual_seed(0)
    module = nn.Sequential(nn.Linear(9, 12), nn.Tanh(), nn.Linear(12, 10), nn.Linear(10, 8))
    export(module, {"x": normal(1, 9)}, "model.onnx")
    labelled("data.npz", (8, 9), 8)
    before = read_weights("model.onnx")

    def ranks_of_changes(choice):
        after = read_weights(tune(snugfit, "model.onnx", "data.npz", choice)[1])
        changes = {name: np.atleast_2d(after[name] - before[name]) for name in before}
        return {n: np.linalg.matrix_rank(c, tol=1e-6) for n, c in changes.items() if c.any()}

    assert ranks_of_changes("lora:2") == {"0.weight": 2, "2.weight": 2, "3.weight": 2}
    assert ranks_of_changes("lora:1:0.*,lora:3:/2/*") == {"0.weight": 1, "2.weight": 3}
    assert ranks_of_changes("lora:2,bias") == {
        **{"0.weight": 2, "2.weight": 2, "3.weight": 7},
        **{"0.bias": 1, "2.bias": 1, "3.bias": 1},
    }


def test_a_new_head_trains_in_full(snugfit):
    tune(snugfit, CONVNET, "images.npz", "lora:2", "--classes", 12, *RESUME)
    sizes = sorted(values.size for name, values in tensors().items() if ".lora_" not in name)
    assert sizes[0] == 12
    assert len(sizes) == 2


@pytest.mark.parametrize(
    ("choice", "cause"),
    [("lora", "needs a rank"), ("lora:0", "needs a rank"), ("lora:8:none*", "finds no matrix")],
)
def test_a_bad_choice_is_refused(snugfit, choice, cause):
    assert cause in snugfit.fails(*train_convnet("--train", choice))


def test_a_resumed_run_ends_with_the_same_bits(snugfit):
    command = train_convnet("--train", "lora:2", "--optimizer", "adam", "--seed", 5)
    whole = outcome(snugfit, [*command, "--steps", 6])
    snugfit(*command, "--steps", 3, *RESUME)
    assert outcome(snugfit, [*command, "--steps", 6, *RESUME]) == whole
