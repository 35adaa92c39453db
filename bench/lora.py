"""Measures lora:8 on the language model that examples/llm/prepare.py wrote."""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime

from bench import harness

WEIGHTS_MIB = 513
BUDGET = ["--memory", f"{WEIGHTS_MIB + 150}M"]
FLAGS = ["--train", "lora:8", "--batch", 1, "--optimizer", "adam"]


def compare_steps(folder: Path) -> None:
    bench = ["bench", folder / "model.onnx", "--data", folder / "train.npz", *FLAGS]
    harness.print_heading("", "step, ms", "peak, MiB")
    for name, run in [
        (f"snugfit, `{' '.join(BUDGET)}`", harness.run_snugfit(*bench, *BUDGET)),
        ("snugfit, no budget", harness.run_snugfit(*bench)),
        ("PyTorch", harness.run_peer("lora", folder)),
    ]:
        harness.print_row(name, harness.format_ms(run.step_ms), f"{run.peak_mib:.0f}")


def loss_in_onnx_runtime(model: Path, data: Path) -> float:
    session = onnxruntime.InferenceSession(model)
    arrays = np.load(data)
    losses = []
    for tokens, labels in zip(arrays["input_ids"], arrays["logits"], strict=True):
        logits = session.run(None, {"input_ids": tokens[None]})[0][0].astype(np.float64)
        losses.append(np.log(np.exp(logits).sum(-1)) - logits[np.arange(len(labels)), labels])
    return float(np.mean(losses))


def tune(folder: Path) -> None:
    model, val = folder / "model.onnx", folder / "val.npz"
    with tempfile.TemporaryDirectory() as scratch:
        tuned = Path(scratch, "tuned.onnx")
        files = ["--data", folder / "train.npz", "--val", val, "--out", tuned]
        run = harness.run_snugfit("train", model, *files, *FLAGS, *BUDGET, "--epochs", 1)
        result = json.loads(run.output)
        print(f"{result['steps']} steps and saving peak at {run.peak_mib:.1f} MiB\n")
        harness.print_heading("validation loss", "snugfit", "ONNX Runtime")
        for name, key, path in [("before", "val_loss_before", model), ("after", "val_loss", tuned)]:
            harness.print_row(name, f"{result[key]:.4f}", f"{loss_in_onnx_runtime(path, val):.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tune", action="store_true", help="train for an epoch, not time a step")
    arguments = parser.parse_args()
    (tune if arguments.tune else compare_steps)(arguments.folder.absolute())


if __name__ == "__main__":
    main()
