"""One program for onert's Python package, run on onert's library and then on ours."""

import os
import subprocess
from pathlib import Path

import nnfw
import numpy as np
import pytest
from conftest import ROOT
from nnfw import ADAM, CCE, MEAN, MSE, SGD, SUM
from tflite_builder import RELU, SAME, VALID, Model, pack, weights_of

PYTHON = Path(os.environ.get("ONERT_PYTHON", ROOT / "build/onert-venv/bin/python"))
pytestmark = pytest.mark.skipif(not PYTHON.exists(), reason="needs scripts/onert-venv")


def write_network(path, softmax):
    """With every shape written out, which onert needs, and no two constants of one size."""
    random = np.random.default_rng(0)
    model = Model()

    def layer(code, x, shape, *sizes, **options):
        constants = [random.normal(0, 0.3, size).astype(np.float32) for size in sizes]
        return model.op(code, *x, *constants, out=model.tensor(shape=shape), **options)

    strides = {"strideW": 1, "strideH": 1, "fusedActivationFunction": RELU}
    pool = {"padding": VALID, "strideW": 2, "strideH": 2, "filterWidth": 2, "filterHeight": 2}
    x = model.input(shape=(1, 6, 8, 1))
    x = layer("CONV_2D", [x], (1, 6, 8, 4), (4, 3, 3, 1), 4, Conv2D={"padding": SAME, **strides})
    x = layer("MAX_POOL_2D", [x], (1, 3, 4, 4), Pool2D=pool)
    x = layer("RESHAPE", [x, [1, 48]], (1, 48), Reshape={"newShape": [1, 48]})
    x = layer("FULLY_CONNECTED", [x], (1, 5), (5, 48), 5, FullyConnected={})
    model.returns(layer("SOFTMAX", [x], (1, 5), Softmax={"beta": 1.0}) if softmax else x)
    path.write_bytes(pack(model.file, b"CIR0"))
    return path


@pytest.fixture
def program(tmp_path):
    random = np.random.default_rng(1)
    x = random.normal(size=(4, 6, 8, 1)).astype(np.float32)
    np.savez(tmp_path / "data", x=x, y=np.eye(5, dtype=np.float32)[[0, 3, 1, 4]])
    (tmp_path / "libonert.so").symlink_to(nnfw.BUILD.absolute() / "libsnugfit_nnfw.so")

    def run(library, task, model, *arguments):
        script = Path(__file__).with_name("onert_program.py")
        environment = {"LD_LIBRARY_PATH": str(tmp_path)} if library == "snugfit" else {}
        command = [PYTHON, script, task, model, "data.npz", library, *arguments]
        subprocess.run(command, env=environment, cwd=tmp_path, check=True)
        results = dict(np.load(tmp_path / f"{library}.npz"))
        assert results.pop("is_snugfit") == (library == "snugfit")
        return results

    return run


def assert_alike(ours, theirs):
    for name, values in theirs.items():
        np.testing.assert_allclose(ours[name], values, 1e-4, 1e-5, err_msg=name, strict=True)


def assert_same_losses(ours, theirs):
    np.testing.assert_allclose(ours["losses"], theirs["losses"], 1e-4)


@pytest.mark.parametrize(
    ("softmax", "options"),
    [(True, (CCE, MEAN, ADAM, -1)), (False, (CCE, SUM, SGD, -1)), (True, (MSE, SUM, ADAM, 2))],
)
def test_training_agrees_and_each_reads_what_the_other_wrote(program, tmp_path, softmax, options):
    model = write_network(tmp_path / "model.circle", softmax)
    options = ",".join(map(str, options))
    ours, theirs = (program(name, "train", model, options) for name in ("snugfit", "onert"))
    assert theirs["losses"][-1] < theirs["losses"][0]
    assert_same_losses(ours, theirs)
    # onert leaves the output of a training step unwritten, so its inference is the reference.
    assert_alike({"y": ours["first_output"][:1]}, program("onert", "infer", model))
    assert_alike(weights_of(tmp_path / "snugfit.circle"), weights_of(tmp_path / "onert.circle"))
    assert_alike(
        program("snugfit", "infer", "onert.circle"), program("onert", "infer", "snugfit.circle")
    )
    resumed = [
        program(name, "train", model, options, "onert.ckpt") for name in ("snugfit", "onert")
    ]
    assert resumed[1]["losses"][0] < theirs["losses"][-1]
    assert_same_losses(*resumed)


def test_onert_trains_by_the_metadata_that_we_export(program, tmp_path):
    session = nnfw.Session(write_network(tmp_path / "model.circle", softmax=True))
    session.start(0.01, 4, CCE, SUM, ADAM, 2).train_export_circleplus(tmp_path / "plus.circle")
    ours, theirs = (program(name, "train", "plus.circle", "-") for name in ("snugfit", "onert"))
    assert theirs["losses"][-1] < theirs["losses"][0]
    assert_same_losses(ours, theirs)
