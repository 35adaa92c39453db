"""Each operator's values against LiteRT, and its gradient against finite differences."""

import importlib

import numpy as np
import pytest
from tflite_builder import CIRCLE_CODES, Model, schema, weights_of
from tflite_case import CASES
from tflite_tools import dataset, run_litert

for module in ["tflite_cases_layers", "tflite_cases_tensors"]:
    importlib.import_module(module)  # fills CASES


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


@each(CASES)
def test_values(snugfit, tmp_path, case):
    sample = case.build()
    path = sample.write(tmp_path / "model")
    found = snugfit.run(path, sample.feed)
    if case.reference:
        expected = dict(zip(found, [case.reference(*sample.feed.values())], strict=True))
    else:
        expected = run_litert(path, sample.feed)
    assert found.keys() == expected.keys()
    for name, array in expected.items():
        np.testing.assert_allclose(found[name], array, rtol=1e-4, atol=1e-5, strict=True)


def shifted(sample, directions, step, path):
    """Writes the sample with its weights moved."""
    originals = list(sample.file.buffers)
    for subgraph in sample.file.subgraphs:
        for tensor in subgraph.tensors:
            if tensor.name in directions:
                moved = (
                    originals[tensor.buffer].data.view(np.float32) + step * directions[tensor.name]
                )
                sample.file.buffers[tensor.buffer] = schema.BufferT(moved.view(np.uint8))
    sample.write(path)
    sample.file.buffers = originals
    return path


@each([case for case in CASES if case.trains])
def test_gradient(snugfit, tmp_path, case):
    sample = case.build(learned=True)
    path = sample.write(tmp_path / "model")
    forward = snugfit.run if case.reference else run_litert
    name = sample.table.tensors[sample.table.outputs[0]].name
    target = sample.w(*forward(path, sample.feed)[name].shape)
    data = dataset(tmp_path / "data.npz", {**sample.feed, name: target})
    flags = ["--optimizer", "sgd", "--lr", 1, "--steps", 1, "--batch", 1, "--loss", "mse"]
    snugfit("train", path, "--data", data, "--out", tmp_path / "tuned", *flags)

    before, after = weights_of(path), weights_of(tmp_path / "tuned")
    gradients = {
        key: before[key] - after[key]
        for key in before
        if before[key].dtype == np.float32
        and (key in sample.learned or not np.array_equal(before[key], after[key]))
    }
    directions = {key: sample.w(gradient.size) for key, gradient in gradients.items()}

    def loss(step):
        output = forward(shifted(sample, directions, step, tmp_path / "moved"), sample.feed)[name]
        return np.mean((output.astype(np.float64) - target) ** 2)

    slope = sum(gradients[key] @ directions[key] for key in gradients)
    norm = float(np.linalg.norm(np.concatenate(list(gradients.values()))))
    assert norm > 0
    assert slope == pytest.approx((loss(1e-3) - loss(-1e-3)) / 2e-3, abs=0.02 * norm)


@each(CASES)
def test_wrong_numbers_in_the_file_give_a_model_or_a_refusal(snugfit, tmp_path, case):
    sample = case.build()
    path = sample.write(tmp_path / "model")
    words = np.fromfile(path, np.int32)
    for _ in range(3):
        damaged = words.copy()
        small = np.flatnonzero((words != 0) & (words > -8) & (words < 8))
        damaged[sample.random.choice(small)] = sample.random.choice(
            [0, -1, 2, 7, 2**31 - 1, -(2**31)]
        )
        damaged.tofile(path)
        code, result = snugfit.call("inspect", path)
        assert code in {0, 2}, result


def test_every_builtin_that_runs_has_a_case(snugfit, tmp_path):
    builtins = {name for name in vars(schema.BuiltinOperator) if name.isupper()} - {"CUSTOM"}
    builtins |= CIRCLE_CODES.keys()
    model = Model()
    x = model.input()
    for name in sorted(builtins):
        model.op(name, x)
    model.returns(x)
    lines = snugfit("inspect", model.write(tmp_path / "model"))["unsupported"]
    refused = {line.split()[0] for line in lines}
    assert builtins - refused == builtins & {code for case in CASES for code in case.build().codes}
