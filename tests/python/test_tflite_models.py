"""Real TFLite and Circle files: they run as in LiteRT, train, and are saved for it."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from tflite_tools import assert_close, dataset, random_inputs, run_litert

MODELS = Path(__file__).resolve().parents[3] / "shared" / "models"
pytestmark = pytest.mark.skipif(not MODELS.is_dir(), reason="../shared/models is absent")

# The logarithm of its spectrogram magnifies rounding.
TOLERANCES = {"tflite/basic_pitch_nmp.tflite": 5e-3}
each_float_model = pytest.mark.parametrize(
    "name",
    [
        "circle/conv2d.circle",
        "circle/sample.circle",
        "circle/sample_tparam.circle",
        "tflite/ad01_fp32.tflite",
        "tflite/basic_pitch_nmp.tflite",
        "tflite/face_detection_short_range.tflite",
        "tflite/pretrainedResnet.tflite",
        "tflite/torchaudio_conformer.tflite",
        "tflite/trained_lstm.tflite",
        "tflite/vww_96_float.tflite",
    ],
)


def assert_runs_as_litert(snugfit, path, name):
    inputs = random_inputs(path)
    assert_close(snugfit.run(path, inputs), run_litert(path, inputs), TOLERANCES.get(name, 1e-4))


def reversed_outputs(path, tmp_path):
    """A sample whose targets are valid outputs, but not the model's."""
    inputs = random_inputs(path)
    targets = {name: array[..., ::-1] for name, array in run_litert(path, inputs).items()}
    if all(array.shape[-1] == 1 for array in targets.values()):
        targets = {name: array + 1 for name, array in targets.items()}
    return dataset(tmp_path / "data.npz", inputs | targets)


@each_float_model
def test_agrees_with_litert(snugfit, name):
    assert_runs_as_litert(snugfit, MODELS / name, name)


@each_float_model
def test_trains_and_is_saved_for_litert(snugfit, tmp_path, name):
    path, tuned = MODELS / name, tmp_path / "tuned"
    flags = ["--steps", 6, "--batch", 1, "--optimizer", "adam", "--lr", 1e-4]
    report = snugfit(
        "train", path, "--data", reversed_outputs(path, tmp_path), "--out", tuned, *flags
    )
    assert report["last_loss"] < report["first_loss"]
    assert tuned.read_bytes() != path.read_bytes()
    assert_runs_as_litert(snugfit, tuned, name)


@each_float_model
def test_zero_steps_change_no_output(snugfit, tmp_path, name):
    path, saved = MODELS / name, tmp_path / "saved"
    snugfit("train", path, "--data", reversed_outputs(path, tmp_path), "--out", saved, "--steps", 0)
    inputs = random_inputs(path)
    np.testing.assert_equal(run_litert(saved, inputs), run_litert(path, inputs))


def test_a_circle_loop_that_is_not_entered(snugfit):
    inputs = {"ifm1": np.int32(3), "ifm4": np.zeros((2, 3), np.float32)}
    assert snugfit.run(MODELS / "circle/while_000.circle", inputs) == {"ofm1": 3}


def package_sample(snugfit, package):
    """The inputs and the outputs that come with a package."""
    info = snugfit("inspect", package)
    for side, name in [("inputs", "input.h5"), ("outputs", "expected.h5")]:
        with h5py.File(package / "metadata" / "tc" / name) as file:
            yield {info[side][0]["name"]: file["value/0"][...].astype(np.float32)}


@pytest.mark.parametrize("name", ["two_tflites", "while_dynamic"])
def test_a_package_gives_its_expected_outputs_and_trains(snugfit, tmp_path, name):
    package, tuned = MODELS / "nnpackage" / name, tmp_path / "tuned"
    inputs, expected = package_sample(snugfit, package)
    assert_close(snugfit.run(package, inputs), expected)

    targets = {key: array[..., ::-1] for key, array in expected.items()}
    data = dataset(tmp_path / "data.npz", inputs | targets)
    flags = ["--steps", 5, "--batch", 1, "--optimizer", "adam", "--lr", 1e-3]
    report = snugfit("train", package, "--data", data, "--out", tuned, *flags)
    assert report["last_loss"] < report["first_loss"]
    values = inputs
    for model in sorted(tuned.glob("*.tflite")):
        values = run_litert(model, values)
    assert_close(snugfit.run(tuned, inputs), values)
