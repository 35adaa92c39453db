"""A run that is stopped and resumed ends as an unbroken one does."""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time
import zlib
from pathlib import Path

import numpy as np
import pytest
from test_budget import TIME, flat_weights, minimum_of, within
from tflite_builder import weights_of
from training_tools import CONVNET, labelled, perceptron

FIXTURES = Path(__file__).parent / "fixtures"
KILLS = int(os.environ.get("SNUGFIT_KILLS", "10"))
CHECKPOINT = Path("run.checkpoint")
RESUME = ["--checkpoint", CHECKPOINT, "--resume"]
OUT = Path("out.tflite")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    perceptron(tmp_path / "model.tflite")
    labelled("data.npz", (100, 6), 4)
    labelled("images.npz", (50, 28, 28, 1), 10, high=4)


def train(*flags, model="model.tflite", data="data.npz"):
    return ["train", model, "--data", data, "--out", OUT, *flags]


def train_convnet(*flags):
    return train("--batch", 8, *flags, model=CONVNET, data="images.npz")


def train_slowly(*flags):
    """Prints a line after the first epoch, with nineteen to go."""
    data = labelled("many.npz", (4000, 6), 4)
    return train("--epochs", 20, "--batch", 1, "--threads", 1, *flags, data=data)


def start(snugfit, command, **options):
    return subprocess.Popen([snugfit.path, *map(str, command)], stderr=subprocess.PIPE, **options)


def outcome(snugfit, command):
    """The report, less its timing, and the tuned model, which is removed."""
    report, model = snugfit(*command) | {"seconds": 0}, OUT.read_bytes()
    OUT.unlink()
    return report, model


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def tensors():
    """As the safetensors format lays them out."""
    content = CHECKPOINT.read_bytes()
    length = int.from_bytes(content[:8], "little")
    header, data = json.loads(content[8 : 8 + length]), content[8 + length :]
    return {
        name: np.frombuffer(data[slice(*entry["data_offsets"])], "<f4")
        for name, entry in header.items()
        if "/" in name
    }


@pytest.mark.parametrize("optimizer", ["adam", "adamw", "sgd", "sgd --momentum 0.9"])
def test_ten_steps_and_ten_more_are_twenty(snugfit, optimizer):
    command = train_convnet("--val", "images.npz", "--force", "--optimizer", *optimizer.split())
    expected = outcome(snugfit, [*command, "--steps", 20])
    assert outcome(snugfit, [*command, *RESUME, "--steps", 10]) != expected
    assert outcome(snugfit, [*command, *RESUME, "--steps", 20]) == expected


def test_another_plan_can_resume(snugfit):
    command = train_convnet("--optimizer", "sgd", "--momentum", 0.9)
    snugfit(*command, "--steps", 6)
    expected = flat_weights(OUT)
    snugfit(*command, *RESUME, "--steps", 3, "--threads", 1)
    snugfit(*command, *RESUME, "--steps", 6, "--threads", 3, "--micro-batch", 1)
    moved = np.linalg.norm(expected - flat_weights(CONVNET))
    assert np.linalg.norm(flat_weights(OUT) - expected) < 1e-3 * moved


def test_tensors_are_in_the_order_of_the_model_file(snugfit):
    snugfit(*train_convnet(*RESUME, "--optimizer", "sgd", "--momentum", 0.9, "--steps", 1))
    saved, before = tensors(), weights_of(CONVNET)
    for name, after in weights_of(OUT).items():
        np.testing.assert_array_equal(saved.pop(f"weights/{name}"), after)
        step = 1e-3 * saved.pop(f"moment1/{name}")
        np.testing.assert_allclose(before[name] - step, after, atol=1e-6)
    assert not saved


def test_killed_at_random_moments(snugfit):
    command = train_convnet("--steps", 20 * KILLS, "--val", "images.npz", "--force")
    expected, names = outcome(snugfit, command), set(contents())
    command += [*RESUME, "--checkpoint-every", 0]
    moments = random.Random(0)
    for _ in range(KILLS):
        with start(snugfit, command) as process:
            if CHECKPOINT.exists():
                process.stderr.readline()  # "resuming after step ..."
            while not CHECKPOINT.exists() and process.poll() is None:
                time.sleep(0.001)
            time.sleep(moments.uniform(0, 0.03))
            process.kill()
        assert process.returncode in (0, -signal.SIGKILL)
    assert outcome(snugfit, command) == expected
    assert set(contents()) == names | {CHECKPOINT.name}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_writes_a_checkpoint(snugfit, number):
    expected, command = outcome(snugfit, train_slowly()), train_slowly(*RESUME)
    with start(snugfit, command, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as run:
        run.stderr.readline()
        run.send_signal(number)
        assert b"interrupted after step" in run.stderr.read()
    assert run.returncode == -number
    assert CHECKPOINT.exists()
    assert not OUT.exists()
    assert outcome(snugfit, command) == expected


def test_an_ignored_signal_does_not_end_the_run(snugfit):
    def nohup():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    with start(snugfit, train_slowly(*RESUME), preexec_fn=nohup) as run:
        run.stderr.readline()
        run.send_signal(signal.SIGHUP)
        assert b"epoch 20/20" in run.stderr.read()
    assert run.returncode == 0


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--optimizer sgd", "optimizer was default and is now sgd"),
        ("--batch 8", "batch was 32 and is now 8"),
        ("--seed 1", "seed was 0 and is now 1"),
        ("--train head", "train was all and is now head"),
        ("--lr 0.1", "lr was default and is now 0.1"),
        ("--no-shuffle", "shuffle was on"),
        ("--steps 400", "spans 300 steps, and this run has 400"),
        ("--steps 4", "at step 300, and this run has 4"),
    ],
)
def test_other_settings_are_refused_by_name(snugfit, flags, cause):
    snugfit(*train(*RESUME))
    before = contents()
    assert cause in snugfit.fails(*train(*RESUME, *flags.split()))
    assert contents() == before


def test_other_files_are_refused_by_name(snugfit):
    snugfit(*train(*RESUME))
    labelled("fewer.npz", (99, 6), 4)
    before = contents()
    assert "90 samples with 10 for validation, and this has 99" in snugfit.fails(
        *train(*RESUME, data="fewer.npz")
    )
    assert "model was" in snugfit.fails(*train(*RESUME, model=OUT))
    assert "add --resume" in snugfit.fails(*train("--checkpoint", CHECKPOINT))
    assert "both" in snugfit.fails(*train("--checkpoint", f"./{OUT}", "--resume"))
    assert "not a snugfit" in snugfit.fails(*train("--checkpoint", "data.npz", "--resume"))
    assert "--checkpoint" in snugfit.fails(*train("--resume"))
    assert contents() == before


def test_damage_is_refused(snugfit):
    snugfit(*train(*RESUME, "--steps", 2))
    whole = CHECKPOINT.read_bytes()
    places = [*range(0, len(whole), len(whole) // 20), len(whole) - 1]
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in places]
    for damaged in [*flipped, *(whole[:at] for at in places), whole + b"\0"]:
        CHECKPOINT.write_bytes(damaged)
        before = contents()
        assert f"cannot resume from {CHECKPOINT}" in snugfit.fails(*train(*RESUME, "--steps", 2))
        assert contents() == before


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'"version":"1"', b'"version":"2"', "version 2"),
        (b"snugfit-checkpoint", b"another-checkpoint", "not a snugfit checkpoint"),
        (b'"shape":[4,7]', b'"shape":[7,4]', "is not float32[4, 7]"),
        (b'\\"updates\\":300', b'\\"updates\\":-30', "-30 is not a count"),
    ],
)
def test_a_header_is_not_trusted_for_its_checksum(snugfit, old, new, cause):
    snugfit(*train(*RESUME))
    content = CHECKPOINT.read_bytes()[:-4].replace(old, new)
    CHECKPOINT.write_bytes(content + zlib.crc32(content).to_bytes(4, "little"))
    assert cause in snugfit.fails(*train(*RESUME))


def on_full_disk(snugfit, command, room):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    with start(snugfit, command, preexec_fn=limit) as process:
        message = process.stderr.read().decode()
    assert process.returncode == 1
    return message


def test_a_full_disk_keeps_the_last_checkpoint(snugfit):
    command = train(*RESUME, "--optimizer", "adam", "--steps")
    snugfit(*command, 2)
    before = contents()
    assert "cannot write" in on_full_disk(snugfit, [*command, 4], CHECKPOINT.stat().st_size - 100)
    assert contents() == before


def test_weights_outlive_a_model_that_does_not_fit_on_the_disk(snugfit):
    command = train_convnet("--train", "head", "--optimizer", "sgd", "--steps", 3)
    expected = outcome(snugfit, command)
    rescue = f"--checkpoint {OUT}.checkpoint --resume"
    assert rescue in on_full_disk(snugfit, command, CONVNET.stat().st_size - 100)
    assert outcome(snugfit, [*command, *rescue.split()]) == expected


def test_weights_outlive_a_source_that_changes(snugfit):
    command = train_slowly()
    expected, original = outcome(snugfit, command), Path("model.tflite").read_bytes()
    with start(snugfit, command) as process:
        process.stderr.readline()
        Path("model.tflite").write_bytes(bytes(len(original) + 1))
        message = process.stderr.read().decode()
    rescue = f"--checkpoint {OUT}.checkpoint --resume"
    assert "has changed" in message
    assert rescue in message
    Path("model.tflite").write_bytes(original)
    assert outcome(snugfit, [*command, *rescue.split()]) == expected


@pytest.mark.skipif(not TIME.exists(), reason="GNU time is absent")
def test_the_smallest_budget_holds(snugfit):
    command = train_convnet(*RESUME, "--optimizer", "adam", "--classes", 3000, "--steps")
    budget = minimum_of(snugfit, *command, 1)
    within(snugfit, budget, *command, 1)
    assert within(snugfit, budget, *command, 2)["steps"] == 2


def test_a_checkpoint_of_version_1_loads(snugfit):
    command = train("--schedule", "constant", "--steps", 9)
    snugfit(*command)
    expected = flat_weights(OUT)
    shutil.copy(FIXTURES / "version1.checkpoint", CHECKPOINT)  # of this run, after 5 steps
    assert "at step 5" in snugfit.fails(*command[:-1], 4, *RESUME)
    snugfit(*command, *RESUME)
    np.testing.assert_allclose(flat_weights(OUT), expected, atol=1e-5)
