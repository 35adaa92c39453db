"""The command line's contract: its output, its exit codes and the rules for data."""

import csv
import itertools
import resource
import signal
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest
from tflite_builder import Model
from training_tools import (
    CONVNET,
    TorchModel,
    changed_weights,
    dense,
    finish,
    labelled,
    perceptron,
    save,
)

X = np.random.default_rng(0).integers(0, 4, (12, 6)).astype(np.float32)
Y = np.arange(12) % 4
KEPT = b"what was there before"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Each test runs in a folder with a model, data for it, and an older output."""
    monkeypatch.chdir(tmp_path)
    perceptron(tmp_path / "model.tflite", "SOFTMAX")
    save("data.npz", x=X, y=Y)
    (tmp_path / "out.tflite").write_bytes(KEPT)


def train(*flags, model="model.tflite", data="data.npz", out="out.tflite"):
    return ["train", model, "--data", data, "--out", out, *map(str, flags)]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def refusal(snugfit, tmp_path):
    def refusal(arguments, *parts, code=2):
        """The command fails with these words, and leaves every file as it was."""
        before = contents(tmp_path)
        message = snugfit.fails(*arguments, code=code)
        assert all(part in message for part in parts), message
        assert contents(tmp_path) == before

    return refusal


def replaced(array, index, value):
    array = array.astype(np.result_type(array, value))
    array[index] = value
    return array


def test_results_have_the_promised_keys(snugfit):
    summary = snugfit("inspect", CONVNET)
    assert [(t["dtype"], t["shape"]) for t in summary["inputs"] + summary["outputs"]] == [
        ("float32", [1, 28, 28, 1]),
        ("float32", [1, 10]),
    ]
    assert summary["unsupported"] == []
    plan = snugfit("plan", CONVNET)
    assert 0 < plan["lower_bound_bytes"] <= plan["arena_bytes"] <= plan["separate_pools_bytes"]
    assert 1 <= plan["micro_batch"] <= 32
    assert plan["roles"]["trainable"] >= 3 * 4 * summary["trainable_weights"]
    assert snugfit("plan", CONVNET, "--inference")["roles"]["gradient"] == 0
    for flags in [[], ["--inference"]]:
        assert snugfit("bench", "model.tflite", "--seconds", 0, *flags)["step_ms"] > 0


def test_results_go_to_standard_output_and_the_rest_to_standard_error(snugfit):
    def call(*arguments):
        return subprocess.run([snugfit.path, *arguments], capture_output=True, text=True)

    done = call(*train("--epochs", 2))
    assert "saved out.tflite" in done.stdout
    assert all(part in done.stderr for part in ["epoch 2/2", "loss", "samples/s", "left"])
    failed = call(*train(data="absent.npz"))
    assert (failed.returncode, failed.stdout) == (2, "")
    assert "absent.npz" in failed.stderr
    assert [call(*words).returncode for words in [["--help"], ["plan", "-h"], []]] == [0, 0, 2]


def test_eval_agrees_with_pytorch(snugfit, tmp_path):
    logits = TorchModel(tmp_path / "model.tflite")(X).detach()
    result = snugfit("eval", "model.tflite", "--data", "data.npz", "--batch", 5)
    assert {key: result[key] for key in ("samples", "loss", "accuracy")} == {
        "samples": 12,
        "loss": pytest.approx(-logits.log_softmax(1)[range(12), Y].mean().item(), rel=1e-5),
        "accuracy": np.mean(logits.numpy().argmax(1) == Y),
    }
    regression = ["--data", save("values.npz", x=X, y=np.ones((12, 4))), "--loss", "mse"]
    assert snugfit("eval", "model.tflite", *regression)["accuracy"] is None


@pytest.mark.parametrize(
    ("flags", "steps"),
    [("", 300), ("--epochs 2 --batch 5", 6), ("--epochs 2 --steps 7", 7), ("--steps 0", 0)],
)
def test_the_number_of_steps(snugfit, tmp_path, flags, steps):
    result = snugfit(*train(*flags.split()))
    assert (result["steps"], result["val_accuracy"]) == (steps, None)
    assert (result["first_loss"] is None) == (steps == 0)
    same = (tmp_path / "out.tflite").read_bytes() == (tmp_path / "model.tflite").read_bytes()
    assert same == (steps == 0)


def test_the_seed_alone_decides_the_bits(snugfit, tmp_path):
    def tuned(*flags):
        snugfit(*train("--batch", 4, "--micro-batch", 1, "--epochs", 3, *flags))
        return (tmp_path / "out.tflite").read_bytes()

    assert tuned("--seed", 1) == tuned("--seed", 1, "--planner", "bump") != tuned("--seed", 2)
    assert tuned("--seed", 1, "--no-shuffle") == tuned("--seed", 2, "--no-shuffle")


def test_the_output_may_replace_the_model(snugfit, tmp_path):
    snugfit(*train())
    snugfit(*train(out="model.tflite"))
    assert not changed_weights(tmp_path / "out.tflite", tmp_path / "model.tflite")


@pytest.mark.parametrize(
    "arrays",
    [
        {"x": X.astype(np.uint8), "y": Y.astype(np.uint8)},
        {"x": X.astype(np.float64), "y": Y.astype(np.float32)},
        {"x": X[:, None], "y": Y[:, None]},
        {"in0": X, "x": X + 1, "y": Y, "notes": np.zeros(3)},
        {"x": X, "y": np.eye(4, dtype=int)[Y]},
        {"x": np.vstack([X, X + 1]), "y": np.append(Y, [-100] * 12)},
    ],
    ids=["bytes", "floats", "batch axes", "names", "one-hot", "ignored labels"],
)
def test_ways_to_write_the_same_data(snugfit, arrays):
    expected = snugfit("eval", "model.tflite", "--data", "data.npz")
    found = snugfit("eval", "model.tflite", "--data", save("other.npz", **arrays))
    assert found["loss"] == pytest.approx(expected["loss"], rel=1e-5)
    assert found["accuracy"] == expected["accuracy"]


def test_npy_files_and_an_array_that_serves_every_sample(snugfit):
    np.save("x.npy", X)
    np.save("y.npy", [2])
    expected = snugfit("eval", "model.tflite", "--data", save("twos.npz", x=X, y=[2] * 12))
    assert snugfit("eval", "model.tflite", "--data", "x.npy", "--labels", "y.npy") == expected


@pytest.mark.parametrize(
    ("arrays", "parts"),
    [
        ({"x": X[:, :5], "y": Y}, ["[12, 5]", "[1, 6]"]),
        ({"x": X, "y": np.zeros((12, 3))}, ["[12, 3]", "[1, 4]"]),
        ({"x": X, "y": Y[:11]}, ["12", "11"]),
        ({"x": X[:0], "y": Y[:0]}, ["no samples"]),
        ({"x": X}, ["no 'y'"]),
        ({"images": X, "y": Y}, ["'in0'", "'images'"]),
        ({"x": X, "y": 1}, ["scalar"]),
        ({"x": X, "y": replaced(Y, 9, -1)}, ["sample 9", "label -1"]),
        ({"x": X, "y": replaced(Y, 11, 4)}, ["sample 11", "label 4"]),
        ({"x": X, "y": replaced(Y, 3, 2**32 + 1)}, ["sample 3", "label 4294967297"]),
        ({"x": X, "y": replaced(Y, 5, 1.5)}, ["sample 5", "1.5"]),
        ({"x": replaced(X, (7, 2), np.inf), "y": Y}, ["sample 7", "not finite"]),
    ],
)
def test_bad_data(refusal, arrays, parts):
    save("bad.npz", **arrays)
    refusal(train(data="bad.npz"), *parts)
    refusal(train("--val", "bad.npz"))
    refusal(["eval", "model.tflite", "--data", "bad.npz"], *parts)


@pytest.mark.parametrize("label", [-1, 2, 255])
def test_a_binary_label_is_0_or_1(refusal, tmp_path, label):
    perceptron(tmp_path / "model.tflite", "LOGISTIC", outputs=1)
    save("data.npz", x=X, y=replaced(Y % 2, 6, label))
    refusal(train(), "sample 6", str(label), "0 to 1")


def test_integers_are_cast_only_if_they_fit(snugfit, refusal, tmp_path):
    model = Model()
    x = model.op("CAST", model.input("uint8", (1, 6)), out="float32")
    finish(model, dense(model, x, np.ones((4, 6)), None, "layer"), tmp_path / "model.tflite")
    wide = X.astype(np.int64)
    save("data.npz", x=replaced(wide, (5, 1), 255), y=Y)
    snugfit(*train("--steps", 1))
    for number in [-1, 256]:
        save("data.npz", x=replaced(wide, (5, 1), number), y=Y)
        refusal(train(), "sample 5", str(number), "uint8")
        refusal(["run", "model.tflite", "--input", "data.npz"], str(number), "uint8")


def test_log_probabilities_have_no_binary_loss(refusal, tmp_path):
    perceptron(tmp_path / "model.tflite", "LOG_SOFTMAX")
    refusal(train("--loss", "binary-cross-entropy"), "log-softmax")


def test_an_input_named_y_is_not_taken_for_the_target(refusal, tmp_path):
    model = Model()
    x, y = (model.input(shape=(1, 6), name=name) for name in "xy")
    hidden = dense(model, x, np.eye(6), None, "layer")
    finish(model, model.op("ADD", hidden, y), tmp_path / "model.tflite")
    save("data.npz", x=X, y=X)
    refusal(train(), "'y' is an input")


@pytest.mark.parametrize("flags", [["--optimizer", "adam"], []], ids=["adam", "recipe"])
def test_a_nan_stops_training_at_its_step(refusal, flags):
    save("data.npz", x=replaced(X, (9, 0), np.nan), y=Y)
    command = train("--batch", 4, "--no-shuffle", *flags)
    refusal([*command, "--lr", 1e-3], "step 3", "sample 9", "not finite")
    refusal(command, "sample 9", "not finite")  # already in the probe


def test_divergence_is_never_saved(refusal):
    flags = ["--optimizer", "sgd", "--lr"]
    refusal(train(*flags, 1e30, "--steps", 5), "step 2", "loss is not finite", code=1)
    refusal(train(*flags, 3e38, "--steps", 1), "head/weights", code=1)


def test_a_model_that_validates_worse_is_written_only_by_force(snugfit, refusal, tmp_path):
    guesses = TorchModel(tmp_path / "model.tflite")(X).detach().numpy().argmax(1)
    arguments = train("--val", save("val.npz", x=X, y=guesses))
    refusal(arguments, "worse", code=4)
    result = snugfit(*arguments, "--force")
    assert result["val_accuracy"] < result["val_accuracy_before"] == 1
    assert (tmp_path / "out.tflite").read_bytes() != KEPT


@pytest.mark.parametrize("name", ["model.tflite", "data.npz"])
def test_truncated_files(refusal, tmp_path, name):
    whole = (tmp_path / name).read_bytes()
    for size in [0, 6, len(whole) // 2, len(whole) - 9]:
        (tmp_path / name).write_bytes(whole[:size])
        refusal(train(), name)


def test_unknown_operators_are_all_named(snugfit, refusal, tmp_path):
    model = Model()
    x = dense(model, model.input(shape=(1, 6)), np.ones((4, 6)), None, "layer")
    finish(model, model.op("Twiddle", model.op("Frobnicate", x)), tmp_path / "model.tflite")
    refusal(train(), "Frobnicate", "Twiddle")
    assert len(snugfit("inspect", "model.tflite")["unsupported"]) == 2


@pytest.mark.parametrize(
    "flags",
    [
        "--batch 0",
        "--batch 99999999999",
        "--micro-batch 0",
        "--threads -1",
        "--epochs -1",
        "--epochs 1.5",
        "--lr nan",
        "--lr -1",
        "--lr 1e300",
        "--clip -1",
        "--momentum 0.9",
        "--optimizer lion",
        "--memory 12X",
        "--memory -1",
        "--classes 0",
        "--train nothing",
        "--shape in0=1x7",
        "--shape other=1x6",
        "--signature absent",
        "--val-labels data.npz",
        "--unheard-of",
    ],
)
def test_bad_flags(refusal, flags):
    refusal(train(*flags.split()))


def test_sizes_are_powers_of_1024(snugfit):
    for size in ["1.5K", "1.5k", "1.5KiB", "1536"]:
        assert "1.5 KiB" in snugfit.fails(*train("--memory", size), code=3)


@pytest.mark.parametrize("out", ["absent/out.tflite", ".", "data.npz/out.tflite", "data.npz"])
def test_an_unusable_output_path_shows_before_training(refusal, out):
    refusal(train("--optimizer", "sgd", "--lr", 1e30, out=out), "cannot write")  # would diverge


def test_results_never_replace_the_model(refusal):
    refusal(["run", "model.tflite", "--input", "data.npz", "--output", "./model.tflite"], "model")
    refusal(["plan", "model.tflite", "--html", "model.tflite"], "model")
    refusal(train("--trace", "model.tflite"), "holds the model")


def test_a_full_disk_keeps_the_older_output(snugfit, tmp_path):
    before = contents(tmp_path)
    done = subprocess.run(
        [snugfit.path, *train()],
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert done.returncode == 1
    assert b"cannot write" in done.stderr
    assert contents(tmp_path) == before


def test_an_interrupt_while_training_leaves_nothing(snugfit, tmp_path):
    labelled("data.npz", (20_000, 6), 4)
    before = contents(tmp_path)
    command = [snugfit.path, *train("--epochs", 20, "--batch", 1)]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        process.stderr.readline()
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert contents(tmp_path) == before


def test_an_interrupt_while_saving_leaves_no_temporary_file(snugfit, tmp_path):
    model = Model()
    wide = dense(model, model.input(shape=(1, 6)), np.ones((2**20, 6)), None, "wide")
    finish(model, dense(model, wide, np.ones((4, 2**20)), None, "head"), tmp_path / "model.tflite")

    def is_saving():
        try:
            return any(path.stat().st_size for path in tmp_path.glob(".*"))
        except FileNotFoundError:
            return False

    flags = ["--steps", 0, "--batch", 1, "--optimizer", "sgd"]
    with subprocess.Popen([snugfit.path, *train(*flags)]) as process:
        while process.poll() is None and not is_saving():
            pass
        process.terminate()
    assert contents(tmp_path).keys() == {"model.tflite", "data.npz", "out.tflite"}


def test_the_memory_page_escapes_names(snugfit, tmp_path):
    name = "</title><script>&amp;\"'"
    model = Model()
    y = dense(model, model.input(shape=(1, 6), name=name), np.ones((4, 6)), None, name)
    snugfit("plan", finish(model, y, tmp_path / "<script>.tflite"), "--html", "page.html")
    page = (tmp_path / "page.html").read_text()
    texts = []
    parser = HTMLParser()
    parser.handle_data = texts.append
    parser.feed(page)
    assert "<script" not in page
    assert "http" not in page
    assert any(f"{name}/weights" in text for text in texts)


def test_an_allocation_problem(snugfit, refusal, tmp_path):
    blocks = {"a": (0, 3, 4), "b": (3, 9, 4), "c": (0, 9, 5), "d": (9, 21, 3), "e": (8, 10, 2)}
    rows = "".join(f"{name},{a},{b},{size}\n" for name, (a, b, size) in blocks.items())
    (tmp_path / "problem.csv").write_text("id,lower,upper,size\n" + rows)
    plan = ["plan", "problem.csv", "--output", "solution.csv"]
    refusal([*plan, "--capacity", 10], "11", code=3)
    result = snugfit(*plan, "--capacity", 11)
    assert result["arena_bytes"] == result["lower_bound_bytes"] == 11
    solution = csv.DictReader((tmp_path / "solution.csv").read_text().splitlines())
    offsets = {row["id"]: int(row["offset"]) for row in solution}
    cells = [
        cell
        for name, (lower, upper, size) in blocks.items()
        for cell in itertools.product(range(lower, upper), range(offsets[name], 11)[:size])
    ]
    assert len(set(cells)) == sum((upper - lower) * size for lower, upper, size in blocks.values())
