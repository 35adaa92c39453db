"""--memory bounds the peak resident memory of the whole command, as GNU time reports it."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from tflite_builder import weights_of
from training_tools import CONVNET, MODELS, labelled, needs_models, perceptron

TIME = Path("/usr/bin/time")
pytestmark = pytest.mark.skipif(not TIME.exists(), reason="GNU time is absent")


def within(snugfit, budget, *arguments):
    """Runs a command that must succeed and keep the budget."""
    command = [TIME, "-f", "%M", snugfit.path, *arguments, "--memory", budget, "--json"]
    done = subprocess.run(list(map(str, command)), capture_output=True, timeout=600, check=False)
    assert done.returncode == 0, done.stderr
    assert int(done.stderr.split()[-1]) * 1024 <= budget
    return json.loads(done.stdout)


def minimum_of(snugfit, *arguments):
    """The figure that a refusal names, which must be exact."""
    code, result = snugfit.call(*arguments, "--memory", "1K")
    minimum = result["minimum_budget_bytes"]
    assert code == 3
    assert str(minimum) in snugfit.fails(*arguments, "--memory", minimum - 1, code=3)
    return minimum


def flat_weights(path):
    return np.concatenate(list(weights_of(path).values()))


@pytest.mark.parametrize(
    ("path", "size", "threads"),
    [
        (CONVNET, (28, 28, 1), 3),
        pytest.param(MODELS / "tflite/pretrainedResnet.tflite", (32, 32, 3), 2, marks=needs_models),
        pytest.param(MODELS / "tflite/vww_96_float.tflite", (96, 96, 3), 1, marks=needs_models),
    ],
    ids=["convnet", "resnet", "vww"],
)
def test_every_budget_is_kept_and_gives_the_same_weights(snugfit, tmp_path, path, size, threads):
    data, out = labelled(tmp_path / "data.npz", (10, *size), 2), tmp_path / "tuned.tflite"
    flags = f"--optimizer sgd --momentum 0.9 --lr 1e-3 --batch 10 --steps 2 --threads {threads}"
    train = ["train", path, "--data", data, "--val", data, "--out", out, "--force", *flags.split()]
    minimum = minimum_of(snugfit, *train)
    assert not out.exists()
    plan = snugfit("plan", path, "--data", data, *flags.split())
    assert plan["minimum_budget_bytes"] == minimum

    snugfit(*train, "--micro-batch", 10)
    expected = flat_weights(out)
    moved = np.linalg.norm(expected - flat_weights(path))
    arenas = set()
    for budget in np.linspace(minimum, plan["budget_bytes"], 7, dtype=int):
        arenas.add(within(snugfit, budget, *train)["arena_bytes"])
        assert np.linalg.norm(flat_weights(out) - expected) < 1e-3 * moved
    assert len(arenas) > 1


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
def test_a_dataset_ten_times_the_budget(snugfit, tmp_path, write):
    data, out = labelled(tmp_path / "data.npz", (64, 28, 28, 1), 10), tmp_path / "tuned.tflite"
    train = ["train", CONVNET, "--data", data, "--out", out, "--epochs", 1, "--train", "head"]
    budget = minimum_of(snugfit, *train)
    samples = 10 * budget // (28 * 28 * 8) + 1
    x = np.arange(samples)[:, None, None] % 256 + np.zeros((28, 28), np.float64)
    write(data, x=x, y=np.arange(samples) % 10)
    assert x.nbytes > 10 * budget
    assert within(snugfit, budget, *train)["steps"] == -(-(samples - samples // 10) // 32)
    data.unlink()


def test_a_long_run_stays_within_the_budget(snugfit, tmp_path):
    data = labelled(tmp_path / "data.npz", (1, 6), 4)
    model = perceptron(tmp_path / "model.tflite")
    train = ["train", model, "--data", data, "--out", model, "--epochs", 100_000, "--batch", 1]
    within(snugfit, minimum_of(snugfit, *train), *train)


def test_stacked_samples_run_a_few_at_a_time(snugfit, tmp_path):
    data = labelled(tmp_path / "data.npz", (1000, 28, 28, 1), 10)
    outputs = within(snugfit, 24 << 20, "run", CONVNET, "--input", data)["outputs"]
    assert outputs[0]["shape"] == [1000, 10]


def test_a_large_new_head_counts_against_the_budget(snugfit, tmp_path):
    data = labelled(tmp_path / "data.npz", (1, 28, 28, 1), 10)
    train = ["train", CONVNET, "--data", data, "--out", tmp_path / "out", "--classes", 30_000]
    train += ["--optimizer", "sgd", "--batch", 1, "--steps", 1]
    within(snugfit, minimum_of(snugfit, *train), *train)


def test_the_other_commands_keep_their_smallest_budget(snugfit, tmp_path):
    data = labelled(tmp_path / "data.npz", (300, 28, 28, 1), 10)
    for command in [
        ["eval", CONVNET, "--data", data],
        ["run", CONVNET, "--input", data, "--output", tmp_path / "y.npz"],
        ["bench", CONVNET, "--seconds", 0.05],
        ["bench", CONVNET, "--seconds", 0.05, "--inference"],
    ]:
        within(snugfit, minimum_of(snugfit, *command), *command)


@needs_models
@pytest.mark.parametrize(
    "name",
    [
        "circle/sample.circle",
        "onnx/basic_pitch_nmp.onnx",
        "onnx/dtln_model_1.onnx",
        "onnx/gtcrn_simple.onnx",
        "onnx/mnist.onnx",
        "onnx/yunet_n_320_320.onnx",
        "tflite/ad01_fp32.tflite",
        "tflite/basic_pitch_nmp.tflite",
        "tflite/face_detection_short_range.tflite",
        "tflite/pretrainedResnet.tflite",
        "tflite/torchaudio_conformer.tflite",
        "tflite/trained_lstm.tflite",
        "tflite/vww_96_float.tflite",
    ],
)
def test_the_transient_region_is_within_a_percent_of_its_lower_bound(snugfit, name):
    plan = snugfit("plan", MODELS / name, "--threads", 2)
    bound = plan["lower_bound_bytes"] - plan["persistent_bytes"]
    assert bound <= plan["transient_bytes"] <= 1.01 * bound
    assert plan["arena_bytes"] <= plan["separate_pools_bytes"]
