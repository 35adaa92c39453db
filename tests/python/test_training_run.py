"""What a run chooses for itself, which weights it keeps, and what it tells of itself."""

import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from training_tools import labelled, perceptron, save

OUT = Path("out.tflite")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    perceptron(tmp_path / "model.tflite")
    x = np.random.default_rng(0).normal(size=(400, 6)).astype(np.float32)
    y = x[:, :4].argmax(1)
    save("data.npz", x=x[:200], y=y[:200])
    save("val.npz", x=x[200:], y=y[200:])


def train(*flags, model="model.tflite", data="data.npz"):
    return ["train", model, "--data", data, "--out", OUT, *flags]


def log():
    return [json.loads(line) for line in Path("log.jsonl").read_text().splitlines()]


def test_the_probe_leaves_no_trace_but_its_rate(snugfit):
    probed = snugfit(*train())
    assert probed["steps"] >= 300
    assert 0 < probed["probe_steps"] <= probed["steps"] / 10
    model = OUT.read_bytes()
    assert snugfit(*train("--lr", probed["learning_rate"]))["probe_steps"] == 0
    assert OUT.read_bytes() == model


def test_the_probe_follows_the_scale_of_the_data(snugfit):
    """Plain descent on inputs a hundred times larger diverges at the rate that suited before."""
    flags = ["--optimizer", "sgd", "--loss", "mse"]
    with np.load("data.npz") as data:
        save("small.npz", x=data["x"], y=data["x"][:, :4])
        save("large.npz", x=100 * data["x"], y=100 * data["x"][:, :4])
    small, large = (snugfit(*train(*flags, data=name)) for name in ["small.npz", "large.npz"])
    assert large["learning_rate"] < small["learning_rate"] / 100
    for run in [small, large]:
        assert run["epoch_losses"][-1] < run["epoch_losses"][0] / 2


@pytest.mark.parametrize(
    ("flags", "samples", "held"),
    [
        ([], 200, 20),
        ([], 99, 0),
        (["--optimizer", "adam"], 200, 0),
        (["--val-split", 0.25], 80, 20),
    ],
)
def test_samples_are_held_out(snugfit, flags, samples, held):
    data = labelled("some.npz", (samples, 6), 4)
    run = snugfit(*train("--steps", 2, "--force", *flags, data=data))
    assert (run["train_samples"], run["val_samples"]) == (samples - held, held)


def test_patience_stops_a_run_and_the_saved_weights_are_the_reported_ones(snugfit):
    flags = ["--val", "val.npz", "--optimizer", "adam", "--lr", 0.05, "--log", "log.jsonl"]
    run = snugfit(*train(*flags, "--epochs", 500, "--patience", 3))
    checks = [entry for entry in log() if "val_loss" in entry]
    best = max(checks, key=lambda entry: (entry["val_accuracy"], -entry["val_loss"]))
    assert checks[-1]["epoch"] == best["epoch"] + 3 < 500
    saved = snugfit("eval", OUT, "--data", "val.npz")
    assert saved["loss"] == pytest.approx(run["val_loss"], rel=1e-5)
    assert "validate" in snugfit.fails(*train("--optimizer", "adam", "--patience", 3))


def test_the_log_has_each_step_with_its_scheduled_rate(snugfit):
    run = snugfit(*train("--steps", 20, "--warmup", 4, "--lr", 0.01, "--log", "log.jsonl"))
    assert [entry["step"] for entry in log()] == list(range(1, 21))
    assert [log()[0]["loss"], log()[-1]["loss"]] == [run["first_loss"], run["last_loss"]]
    rates = [entry["lr"] for entry in log()]
    assert rates[:4] == sorted(rates[:4])
    assert rates[4:] == sorted(rates[4:], reverse=True)
    assert max(rates) == pytest.approx(0.01, rel=0.1)


def test_the_report_stands_alone_and_a_file_name_stays_text(snugfit):
    name = "<img src=x onerror=a()>.tflite"
    snugfit("train", "model.tflite", "--data", "data.npz", "--out", name, "--report", "run.html")
    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(Path("run.html").read_text())
    assert sum(tag == "svg" for tag, _ in tags) >= 3  # loss, accuracy and memory
    assert not any("src" in attributes or "href" in attributes for _, attributes in tags)
    assert any(name in text for text in texts)


@pytest.mark.parametrize("flag", ["--log", "--report", "--trace"])
def test_two_outputs_cannot_share_a_file(snugfit, flag):
    assert flag in snugfit.fails(*train(flag, f"./{OUT}"))
    assert not OUT.exists()
