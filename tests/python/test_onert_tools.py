"""onert_run and onert_train."""

import re
import subprocess

import h5py
import nnfw
import numpy as np
import pytest
from conftest import ROOT
from tflite_builder import Model
from tflite_tools import run_litert
from training_tools import MODELS, finish, needs_models, perceptron

FIXTURES = ROOT / "tests/capi/fixtures"
SETUP = "--batch_size 1 --learning_rate 0.01 --loss 1 --loss_reduction_type 1 --optimizer 1"
DATA = "--load_input:raw x --load_expected:raw y"
RULE = "=" * 35


@pytest.fixture
def tool(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(name, model, flags="", code=0):
        """What it printed, or after a failure its complaint."""
        command = [nnfw.BUILD / f"onert_{name}", model, *flags.split()]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == code, done.stderr
        return done.stderr if code else done.stdout

    return call


def without_figures(text):
    return re.sub(r"\d+\.(\d+) ?ms", lambda m: f"T{len(m[1])}", re.sub(r"\d+ kb", "KB", text))


def test_run_prints_what_onert_prints(tool, tmp_path):
    model = perceptron(tmp_path / "model.tflite")
    lines = without_figures(tool("run", model, "-r 2 -m -p --dump:raw y --dump_input:raw x"))
    phases = ["MODEL_LOAD  ", "PREPARE     ", "EXECUTE     "]
    memory = [*(f"- {name} takes KB" for name in [*phases, "PEAK        "]), RULE]
    assert lines.splitlines() == [
        *(f"Model Filename {model}", "x.0 is generated.", "y.0 is generated.", RULE),
        *(f"{phase} takes T3" for phase in phases),
        *(f"- {name:9}:  T3" for name in ["MEAN", "MAX", "MIN", "GEOMEAN"]),
        *(RULE, "RSS", *memory, "HWM", *memory, "PSS", *memory, "Used Peak Memory : KB"),
        *("- HWM after run  : KB", "- HWM before init: KB", RULE),
    ]
    heading, row = (tmp_path / "onert_run-model.tflite-cpu.csv").read_text().splitlines()
    assert heading.count(",") == row.count(",") == 18
    (expected,) = run_litert(model, {"in0": np.fromfile("x.0", np.float32)[None]}).values()
    np.testing.assert_allclose(np.fromfile("y.0", np.float32), expected[0], 1e-5)


def test_run_takes_shapes_and_data_in_both_formats(tool, tmp_path):
    model = Model()
    y = model.op("GATHER", model.input(shape=(1, 2)), model.input("int32", (1,)))
    model = finish(model, y, tmp_path / "model.tflite")
    table, rows = np.float32([[1, 2], [3, 4], [5, 6]]), np.int32([2, 0])
    with h5py.File("x.h5", "w") as file:
        file["value/0"], file["value/1"] = table.astype(">f4"), rows
    table.tofile("x.0")
    rows.tofile("x.1")
    shapes = "[0,[3,2],1,[2]]"
    for flags in "-l x.h5", "-l x.h5 --shape_prepare h5", f"--load:raw x --shape_run {shapes}":
        tool("run", model, f"{flags} -d y.h5")
        with h5py.File("y.h5") as file:
            np.testing.assert_array_equal(file["value/0"], table[rows].astype(">f4"), strict=True)
    assert "has 24 bytes, but input 0 takes 8" in tool("run", model, "--load:raw x", 255)
    assert "takes 16 bytes" in tool("run", model, "-l x.h5 --output_sizes [0,8]", 255)
    assert "has no value/1" in tool("run", model, "-l y.h5", 255)
    assert "Samsung's" in tool("run", model, "-q uint8", 255)
    for flags in "--shape_run [0]", "--shape_run h5", "-r x", "--nothing", "-q int4":
        tool("run", model, flags, 1)


@needs_models
@pytest.mark.parametrize("name", ["two_tflites", "while_dynamic"])
def test_run_passes_the_test_that_a_package_carries(tool, name):
    package = MODELS / "nnpackage" / name
    printed = tool("run", package, f"-l {package}/metadata/tc/input.h5 -d y.h5")
    assert printed.startswith("Package Filename")
    with h5py.File("y.h5") as found, h5py.File(package / "metadata/tc/expected.h5") as expected:
        np.testing.assert_allclose(found["value/0"], expected["value/0"], atol=1e-4)


def test_train_prints_onerts_series_and_resumes(tool):
    model = FIXTURES / "dense.circle"
    np.float32([1, 3, 2, 1, 0, 0]).tofile("x")
    np.float32([2, 1, 5, 5, 2, 1, 5, 5, 2, 1, 5, 5, 2, 1, 5, 6] + [0] * 7 + [1]).tofile("y")
    flags = f"{DATA} --epoch 2 --validation_split 0.33"
    exports = "--export_checkpoint saved --export_circleplus plus.circle"
    printed = without_figures(tool("train", model, f"{flags} {SETUP} --metric 0 {exports}"))
    figures = "categorical_accuracy: [0] {} - val_loss: [0] {} - val_categorical_accuracy: [0] {}"
    lines = printed.splitlines()
    assert lines[:8] + lines[10:] == [
        f"Model Filename {model}",
        "== training parameter ==",
        "- learning_rate        = 0.01",
        "- batch_size           = 1",
        "- loss_info            = {loss = mean squared error, reduction = sum over batch size}",
        "- optimizer            = sgd",
        "- num_of_trainable_ops = -1",
        "========================",
        *(RULE, "MODEL_LOAD   takes T4", "PREPARE      takes T4", "EXECUTE      takes T4"),
        *("- Epoch 1      takes T4", "- Epoch 2      takes T4", RULE),
    ]
    # The sample to validate on is all zeros, so its output is the bias, which is largest at 7.
    first = "Epoch 1/2 - time: T3/step - loss: [0] 14.2234 - " + figures
    assert lines[8] == first.format("0.0000", "0.1185", "1.0000")
    for start, how in (model, f"{SETUP} --checkpoint saved"), ("plus.circle", ""):
        losses = re.findall(r" loss: \[0\] (\S+)", tool("train", start, f"{flags} {how}"))
        assert losses == ["12.3045", "11.4484"]


def test_train_reads_each_inputs_samples_in_turn_and_refuses_misfits(tool):
    model = FIXTURES / "convolution_then_add.circle"
    np.float32([7] * 3 * 25 + [1] * 18 + [3] * 18 + [9] * 18).tofile("x")
    np.zeros(3 * 18, np.float32).tofile("y")
    flags = f"{DATA} {SETUP} --batch_size 2 --num_of_trainable_ops 0"
    assert tool("train", model, flags).count("loss: [0] 5.0000") == 5  # the third sample is dropped
    assert "to validate on" in tool("train", model, f"{flags} --validation_split 0.3", 255)
    assert "give --batch_size" in tool("train", model, DATA, 255)
    assert "absent/out" in tool("train", model, f"{flags} --export_circle absent/out", 255)
    np.zeros(2 * 18, np.float32).tofile("y")
    assert "x has 3 samples, but y has 2" in tool("train", model, flags, 255)
    np.zeros(19, np.float32).tofile("y")
    assert "no whole number" in tool("train", model, flags, 255)
    tool("train", model, SETUP, 1)
    tool("train", model, f"{flags} --loss 3", 1)
