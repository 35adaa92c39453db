"""Models that people ship run as in ONNX Runtime, train, and still run there once saved."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_tools import assert_close, normal, random_inputs, run_peer, train

FOLDER = Path(__file__).parents[2].parent / "shared" / "models" / "onnx"
NAMES = [
    "basic_pitch_nmp",
    "dtln_model_1",
    "gtcrn_simple",
    "mnist",
    "silero_vad_16k_op15",
    "yunet_n_320_320",
]


@pytest.fixture(params=NAMES)
def model(request):
    path = FOLDER / f"{request.param}.onnx"
    if not path.exists():
        pytest.skip(f"{path} is absent")
    return path


def inputs_for(model, seed=0):
    if not model.name.startswith("silero"):
        return random_inputs(model, seed)
    state = normal(2, 1, 128, seed=seed)
    return {"input": normal(1, 576, seed=seed), "state": state, "sr": np.array(16000)}


def assert_agrees(snugfit, path, inputs):
    # It takes the logarithm of nearly cancelling sums, so the order of adding shows.
    tolerance = 5e-3 if path.name.startswith("basic_pitch") else 1e-4
    assert_close(snugfit.run(path, inputs), run_peer(path, inputs), tolerance)


def dataset_for(model):
    """Two samples, whose targets are the model's own outputs drawn toward a half."""
    samples = [inputs_for(model, seed) for seed in (1, 2)]
    for sample in samples:
        sample |= {name: 0.5 * y + 0.25 for name, y in run_peer(model, sample).items()}
    return {name: np.stack([sample[name] for sample in samples]) for name in samples[0]}


def test_agrees_with_onnx_runtime(snugfit, model):
    assert_agrees(snugfit, model, inputs_for(model))


def test_trains_and_saves(snugfit, model, tmp_path):
    tuned = tmp_path / model.name
    options = ["--steps", 8, "--optimizer", "adam", "--lr", 1e-4, "--loss", "mse"]
    report = train(snugfit, model, dataset_for(model), tuned, *options)
    assert report["last_loss"] < report["first_loss"]
    onnx.checker.check_model(tuned)
    inputs = inputs_for(model)
    assert_agrees(snugfit, tuned, inputs)
    before, after = run_peer(model, inputs), run_peer(tuned, inputs)
    assert any((before[name] != after[name]).any() for name in before)


def test_zero_steps_change_no_output(snugfit, model, tmp_path):
    saved = tmp_path / model.name
    train(snugfit, model, dataset_for(model), saved, "--steps", 0, "--loss", "mse")
    inputs = inputs_for(model)
    np.testing.assert_equal(run_peer(saved, inputs), run_peer(model, inputs))
