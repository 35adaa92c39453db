"""A quantised TFLite model trains into a file of its kind, which LiteRT judges."""

import numpy as np
import pytest
from quantized_tools import DEAD_CHANNEL, Classifier, stripes, structure, tensors_of
from test_budget import TIME, minimum_of, within
from tflite_tools import interpreter_for
from training_tools import MODELS, needs_models, save

X, Y = stripes(256)
TEST_X, TEST_Y = stripes(200, seed=1)
QUICKLY = ["--steps", 120, "--lr", 0.01]


def predict(path, samples):
    """LiteRT's first output for each sample, from and to real numbers."""
    interpreter = interpreter_for(path)
    interpreter.allocate_tensors()
    x, y = interpreter.get_input_details()[0], interpreter.get_output_details()[0]
    if (scale := x["quantization"][0]) != 0:
        limits = np.iinfo(x["dtype"])
        samples = np.clip(np.rint(samples / scale) + x["quantization"][1], limits.min, limits.max)
    found = []
    for sample in samples:
        interpreter.reset_all_variables()
        interpreter.set_tensor(x["index"], sample.astype(x["dtype"]).reshape(x["shape"]))
        interpreter.invoke()
        found.append(interpreter.get_tensor(y["index"])[0])
    return (np.float64(found) - y["quantization"][1]) * (y["quantization"][0] or 1)


def accuracy(path, labels=TEST_Y):
    return np.mean(predict(path, TEST_X).argmax(1) == labels)


class Run:
    def __init__(self, snugfit, folder, model, *flags, labels=lambda y: y):
        self.model, self.out = model.write(folder / "model.tflite"), folder / "tuned.tflite"
        self.data = save(folder / "data.npz", x=X, y=labels(Y))
        self.test = save(folder / "test.npz", x=TEST_X, y=labels(TEST_Y))
        self.command = ["train", self.model, "--data", self.data, "--val", self.test]
        self.command += ["--out", self.out, *flags]
        self.result = snugfit(*self.command)
        self.before, self.after = tensors_of(self.model), tensors_of(self.out)


@pytest.fixture(scope="module")
def run(snugfit, tmp_path_factory):
    return Run(snugfit, tmp_path_factory.mktemp("int8"), Classifier(), *QUICKLY)


@pytest.mark.parametrize("kind", ["int8", "uint8", "int16", "hybrid"])
def test_each_kind_learns_and_stays_what_it_was(snugfit, tmp_path, kind):
    run = Run(snugfit, tmp_path, Classifier(kind), *QUICKLY)
    assert structure(run.out) == structure(run.model)
    assert accuracy(run.model) < 0.6
    assert accuracy(run.out) > 0.95


def test_the_figures_are_those_of_the_files(snugfit, tmp_path):
    run = Run(snugfit, tmp_path, Classifier(), "--steps", 4, "--lr", 0.01, "--force")
    for path, suffix in [(run.model, "_before"), (run.out, "")]:
        judged = snugfit("eval", path, "--data", run.test)
        assert run.result[f"val_loss{suffix}"] == pytest.approx(judged["loss"], rel=1e-6)
        assert run.result[f"val_accuracy{suffix}"] == pytest.approx(accuracy(path), abs=0.02)
    assert run.result["val_loss"] != run.result["val_loss_unrounded"]


def test_ranges_are_measured_anew(run):
    assert run.after["head"].scales > 2 * run.before["head"].scales
    for name in ["first", "second"]:
        assert run.after[name].scales != run.before[name].scales
        largest = np.abs(run.after[f"{name}/weights"].integers).max((1, 2, 3))
        assert set(np.delete(largest, DEAD_CHANNEL)) == {127}


def test_an_activation_that_is_only_a_range_is_kept(run):
    result = run.result
    assert result["val_loss_unrounded_before"] == pytest.approx(result["val_loss_before"], rel=0.02)
    assert run.after["first"].zero_points == -128
    assert run.after["third"].grid == run.before["third"].grid


def test_a_dead_channel_gets_a_scale_that_its_bias_fits(run):
    weights, bias = run.after["first/weights"], run.after["first/bias"]
    assert not weights.integers[DEAD_CHANNEL].any()
    assert weights.scales[DEAD_CHANNEL] > 0
    assert np.abs(np.int64(bias.integers)).max() <= 2**30 + 128
    assert (bias.integers * bias.scales)[DEAD_CHANNEL] == pytest.approx(-20, rel=1e-3)


def test_a_bias_has_the_scale_of_its_sum(run):
    for x, name in [("x", "first"), ("pooled", "second"), ("second", "third"), ("flat", "head")]:
        product = run.after[x].scales * run.after[f"{name}/weights"].scales
        np.testing.assert_allclose(run.after[f"{name}/bias"].scales, product, rtol=1e-6)


def test_pools_and_reshapes_have_the_scale_of_their_input(run):
    assert run.after["pooled"].grid == run.after["first"].grid != run.before["first"].grid
    assert run.after["flat"].grid == run.after["averaged"].grid == run.after["third"].grid


def test_merged_zero_biases_part(run):
    for tensors, merged in [(run.before, True), (run.after, False)]:
        second, third = tensors["second/bias"], tensors["third/bias"]
        assert (second.buffer == third.buffer) == merged
        assert second.integers.any() == third.integers.any() == (not merged)


def test_the_range_of_an_output_stays(snugfit, tmp_path):
    """Logits that were pushed on beyond its ends would come to tie there."""
    run = Run(snugfit, tmp_path, Classifier(softmax=False), *QUICKLY)
    assert run.after["second"].scales < 20 * run.before["second"].scales
    assert structure(run.out) == structure(run.model)
    assert accuracy(run.out) > 0.95


@pytest.mark.parametrize(
    ("choice", "changed"),
    [
        ("head", {"head/weights", "head/bias"}),
        ("lora:2:third*", {"third/weights"}),
        ("second/bias", {"second/bias"}),
    ],
)
def test_what_is_frozen_keeps_its_integers(snugfit, tmp_path, choice, changed):
    run = Run(snugfit, tmp_path, Classifier(), "--train", choice, "--steps", 60, "--lr", 0.05)
    assert run.result["val_loss"] < 0.95 * run.result["val_loss_before"]
    assert run.after["first"].grid == run.before["first"].grid
    differ = {
        name
        for name, tensor in run.before.items()
        if not np.array_equal(tensor.integers, run.after[name].integers)
    }
    assert differ == changed


@pytest.mark.parametrize("kind", ["int8", "uint8", "hybrid"])
def test_a_new_head(snugfit, tmp_path, kind):
    flags = [*QUICKLY, "--classes", 2]
    run = Run(snugfit, tmp_path, Classifier(kind), *flags, labels=lambda y: y % 2)
    assert structure(run.out) == structure(run.model)
    assert accuracy(run.out, TEST_Y % 2) > 0.95


def test_no_steps_change_nothing(snugfit, tmp_path):
    run = Run(snugfit, tmp_path, Classifier(), "--steps", 0)
    assert run.out.read_bytes() == run.model.read_bytes()


def test_a_resumed_run_writes_the_same_file(snugfit, tmp_path):
    flags = ["--optimizer", "adam", "--checkpoint", tmp_path / "run.checkpoint", "--resume"]
    run = Run(snugfit, tmp_path, Classifier(), *flags, "--force", "--epochs", 2)
    whole = run.out.read_bytes()
    (tmp_path / "run.checkpoint").unlink()
    snugfit(*run.command[:-1], 1)
    assert snugfit(*run.command)["val_loss_before"] == run.result["val_loss_before"]
    assert run.out.read_bytes() == whole


def test_stored_integers_and_real_numbers_are_the_same_data(snugfit, run, tmp_path):
    stored = np.int8(np.rint(TEST_X * 255) - 128)
    expected = snugfit("eval", run.out, "--data", run.test)
    for x in [stored, np.int64(stored)]:
        found = snugfit("eval", run.out, "--data", save(tmp_path / "x.npz", x=x, y=TEST_Y))
        assert found["loss"] == pytest.approx(expected["loss"], rel=1e-3)
    pixels = save(tmp_path / "x.npz", x=np.uint8(TEST_X * 255), y=TEST_Y)
    assert "takes 0 to 1 from uint8" in snugfit.fails("eval", run.out, "--data", pixels)


def test_inspect_shows_weights_as_they_are_stored(snugfit, run):
    summary = snugfit("inspect", run.model)
    weights = [weight for layer in summary["layers"] for weight in layer["weights"]]
    assert [(w["dtype"], w["trainable"]) for w in weights] == [("int8", True), ("int32", True)] * 4
    assert summary["unsupported"] == []


@pytest.mark.skipif(not TIME.exists(), reason="GNU time is absent")
def test_the_budget_holds_and_frozen_weights_stay_narrow(snugfit, tmp_path):
    model = Classifier(width=384).write(tmp_path / "model.tflite")
    data = save(tmp_path / "data.npz", x=X[:8], y=Y[:8])
    arenas = {}
    for choice in ["all", "head", "first/bias", "lora:2"]:
        train = ["train", model, "--data", data, "--val", data, "--out", tmp_path / "tuned.tflite"]
        train += ["--steps", 1, "--batch", 2, "--train", choice, "--force"]
        arenas[choice] = within(snugfit, minimum_of(snugfit, *train), *train)["arena_bytes"]
    as_floats = 4 * model.stat().st_size
    assert arenas.pop("all") > as_floats > max(arenas.values())


@needs_models
@pytest.mark.parametrize(
    "name",
    ["kws_ref_model", "kws_ref_model_float32", "mobilenet_v1_0.25_128_quant", "trained_lstm_int8"],
)
def test_a_deployed_model_learns_a_few_samples(snugfit, tmp_path, name):
    model, out = MODELS / f"tflite/{name}.tflite", tmp_path / "tuned.tflite"
    shape = snugfit("inspect", model)["inputs"][0]["shape"]
    # Waves, since noise looks all alike to a network that pools.
    y, places = np.arange(4), np.indices(shape[1:])
    x = np.sin([places[label % 2] * (0.3 + label // 2) for label in y]) / 2 + 0.5
    data = save(tmp_path / "data.npz", x=np.float32(x * (20 if "kws" in name else 1)), y=y)
    snugfit("train", model, "--data", data, "--out", out)
    assert structure(out) == structure(model)
    assert list(predict(out, np.load(data)["x"]).argmax(1)) == list(y)
