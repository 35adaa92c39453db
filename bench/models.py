"""Times model files at batch 1 beside their own runtimes, and a training step of each."""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import harness

TRAINING_BATCH = 8


def make_inputs(model: Path, given: Path | None) -> dict[str, NDArray[Any]]:
    """The arrays in `given`/NAME.npz if there is one, and else random ones with open axes of 1."""
    if given and (path := given / f"{model.stem}.npz").exists():
        return dict(np.load(path))
    random = np.random.default_rng(0)
    described = json.loads(
        harness.measure([harness.SNUGFIT, "inspect", model, "--json"], {}).output
    )
    return {
        tensor["name"]: random.random(np.abs(tensor["shape"])).astype(tensor["dtype"])
        for tensor in described["inputs"]
    }


def time_model(model: Path, arguments: argparse.Namespace) -> tuple[float, float, float]:
    """Milliseconds for our run, the peer's run and our training step."""
    duration = ["--seconds", arguments.seconds]
    with tempfile.TemporaryDirectory() as folder:
        inputs, outputs, data = (Path(folder, f"{name}.npz") for name in ("x", "y", "data"))
        arrays = make_inputs(model, arguments.inputs)
        np.savez(inputs, allow_pickle=False, **arrays)
        ours = harness.run_snugfit("bench", model, "--inference", "--input", inputs, *duration)
        peer = harness.run_peer("inference", model, inputs, *duration)

        # Every sample is this one. Its targets are half its outputs, so no gradient is zero.
        harness.run_snugfit("run", model, "--input", inputs, "--output", outputs)
        floats = {name: y for name, y in np.load(outputs).items() if y.dtype.kind == "f"}
        samples = {name: x[None] for name, x in arrays.items()}
        samples |= {name: np.stack([y / 2] * TRAINING_BATCH) for name, y in floats.items()}
        np.savez(data, allow_pickle=False, **samples)
        flags = ["--data", data, "--batch", TRAINING_BATCH, "--optimizer", "adam", *duration]
        return ours.step_ms, peer.step_ms, harness.run_snugfit("bench", model, *flags).step_ms


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help=".tflite and .onnx files")
    parser.add_argument("--inputs", type=Path, help="a folder of NAME.npz, for models that need it")
    parser.add_argument("--seconds", type=float, default=1, help="how long each timing lasts")
    arguments = parser.parse_args()

    harness.print_heading(
        "model", "snugfit, ms", "its runtime, ms", "ratio", f"Adam step of {TRAINING_BATCH}, ms"
    )
    ratios = []
    for model in arguments.models:
        try:
            ours, peer, step = time_model(model.absolute(), arguments)
        except harness.RunError as error:
            print(error, file=sys.stderr)
            continue
        ratios.append(peer / ours)
        times = [harness.format_ms(time) for time in (ours, peer, step)]
        harness.print_row(model.name, *times[:2], f"{ratios[-1]:.2f}x", times[2])
    if ratios:
        print(f"\nGeometric mean of the ratios: {statistics.geometric_mean(ratios):.2f}x")
    return 0 if len(ratios) == len(arguments.models) else 1


if __name__ == "__main__":
    sys.exit(main())
