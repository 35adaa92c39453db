"""With default settings, deployed classifiers learn Fashion-MNIST, as LiteRT judges them."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from training_tools import CONVNET, MODELS, needs_models, save

from bench.fashion_data import SOURCE, as_32x32, as_96x96, load_split

pytestmark = pytest.mark.skipif(not SOURCE.is_dir(), reason="dataset-fashion-mnist is absent")


def fashion(folder, prepare, samples):
    """The files for training and for testing."""
    for split, count in [("train", samples), ("t10k", 2000)]:
        images, labels = load_split(split, count)
        yield save(folder / f"{split}.npz", x=prepare(images), y=labels)


def litert_accuracy(path, data):
    interpreter = Interpreter(str(path))
    interpreter.allocate_tensors()
    (pixels,), (scores,) = interpreter.get_input_details(), interpreter.get_output_details()

    def classify(image):
        interpreter.set_tensor(pixels["index"], np.float32(image[None]))
        interpreter.invoke()
        return interpreter.get_tensor(scores["index"]).argmax()

    with np.load(data) as arrays:
        return np.mean([classify(image) for image in arrays["x"]] == arrays["y"])


@needs_models
@pytest.mark.parametrize(
    ("name", "prepare", "samples", "flags", "least"),
    [
        ("pretrainedResnet", as_32x32, 6000, [], 0.86),
        ("vww_96_float", as_96x96, 3000, ["--classes", 10], 0.72),
    ],
    ids=["resnet", "vww"],
)
def test_three_epochs(snugfit, tmp_path, name, prepare, samples, flags, least):
    train, test = fashion(tmp_path, prepare, samples)
    out = tmp_path / "tuned.tflite"
    flags = ["--data", train, "--val", test, "--epochs", 3, "--out", out, *flags]
    result = snugfit("train", MODELS / f"tflite/{name}.tflite", *flags)
    accuracy = litert_accuracy(out, test)
    assert accuracy >= least
    assert result["val_accuracy"] == pytest.approx(accuracy, abs=0.0006)  # one near tie
    train.unlink()  # pytest keeps its folders, and these are large
    test.unlink()


def test_the_library_example(snugfit, tmp_path):
    train, test = fashion(tmp_path, np.asarray, 1000)
    out = tmp_path / "tuned.tflite"
    example = Path(snugfit.path).parent / "tests/fine_tune"
    subprocess.run([example, CONVNET, train, test, out], check=True, timeout=600)
    assert litert_accuracy(out, test) > litert_accuracy(CONVNET, test) + 0.3
