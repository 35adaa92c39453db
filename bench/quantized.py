"""Compares quantised TFLite files with LiteRT: their results, and their time at batch 1."""

import argparse
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.typing import NDArray

from bench import harness

Arrays = dict[str, NDArray[Any]]

# The two runtimes take turns, because a machine's speed drifts within seconds.
ROUNDS = 5
# Kernels differ in how they round a hybrid layer's input to 8 bits.
HYBRID_SHARE_OF_RANGE = 0.08


@dataclass(frozen=True)
class Agreement:
    """How far an output is from that of LiteRT's reference kernels.

    For a quantised output that is the mean error in its steps, and for a float one the largest
    error as a share of its range.
    """

    ours: float
    xnnpack: float
    in_steps: bool

    @property
    def limit(self) -> float:
        return 2 * self.xnnpack + 1 if self.in_steps else HYBRID_SHARE_OF_RANGE

    def cells(self) -> list[str]:
        form = "{:.2f} steps" if self.in_steps else "{:.1%}"
        return [form.format(error) for error in (self.ours, self.xnnpack, self.limit)]


def make_samples(model: Path, count: int) -> Arrays:
    """Noise around a random walk along each axis: pure noise gives nearly one output throughout."""
    random = np.random.default_rng(0)
    samples = {}
    for tensor in Interpreter(str(model)).get_input_details():
        shape = (count, *tensor["shape"][1:])
        values = random.normal(0, 0.1, shape)
        for axis, size in enumerate(shape[1:], 1):
            line = [length if at in (0, axis) else 1 for at, length in enumerate(shape)]
            values += random.normal(0, 0.4 / np.sqrt(size), line).cumsum(axis)
        if np.issubdtype(tensor["dtype"], np.integer):
            limits = np.iinfo(tensor["dtype"])
            values = np.interp(values, [-1, 1], [limits.min, limits.max])
        samples[tensor["name"]] = values.astype(tensor["dtype"])
    return samples


def litert_outputs(model: Path, samples: Arrays, kernels: OpResolverType) -> Arrays:
    interpreter = Interpreter(str(model), experimental_op_resolver_type=kernels, num_threads=1)
    interpreter.allocate_tensors()
    outputs = {tensor["name"]: tensor["index"] for tensor in interpreter.get_output_details()}
    results = []
    for sample in zip(*samples.values(), strict=True):
        interpreter.reset_all_variables()
        for tensor, array in zip(interpreter.get_input_details(), sample, strict=True):
            interpreter.set_tensor(tensor["index"], array[None])
        interpreter.invoke()
        results.append({name: interpreter.get_tensor(index) for name, index in outputs.items()})
    return {name: np.concatenate([result[name] for result in results]) for name in outputs}


def output_steps(model: Path) -> dict[str, float]:
    """The size of a step for each output that is quantised, or is dequantised last of all."""
    interpreter = Interpreter(str(model))
    tensors = {tensor["index"]: tensor for tensor in interpreter.get_tensor_details()}
    steps = {t["name"]: 1.0 for t in interpreter.get_output_details() if t["quantization"][0]}
    for operator in interpreter._get_ops_details():
        if operator["op_name"] == "DEQUANTIZE":
            source, target = tensors[operator["inputs"][0]], tensors[operator["outputs"][0]]
            steps[target["name"]] = source["quantization"][0]
    return steps


def compare_results(model: Path, samples: Arrays, ours: Arrays) -> Agreement:
    """For the output that comes nearest to its limit."""
    reference = litert_outputs(model, samples, OpResolverType.BUILTIN_REF)
    xnnpack = litert_outputs(model, samples, OpResolverType.AUTO)
    steps = output_steps(model)

    def error(name: str, found: Arrays) -> float:
        errors = np.abs(found[name].astype(np.float64) - reference[name])
        if steps.get(name):
            return float(errors.mean() / steps[name])
        return float(errors.max() / np.ptp(reference[name]))

    each = [Agreement(error(y, ours), error(y, xnnpack), bool(steps.get(y))) for y in reference]
    return max(each, key=lambda agreement: agreement.ours / agreement.limit)


def print_results(models: list[Path], count: int, folder: Path) -> bool:
    harness.print_heading("model", "snugfit's error", "XNNPACK's error", "limit")
    inputs, outputs = folder / "x.npz", folder / "y.npz"
    agrees = True
    for model in models:
        samples = make_samples(model, count)
        np.savez(inputs, allow_pickle=False, **samples)
        harness.run_snugfit("run", model, "--input", inputs, "--output", outputs)
        agreement = compare_results(model, samples, dict(np.load(outputs)))
        harness.print_row(model.name, *agreement.cells())
        agrees &= agreement.ours <= agreement.limit
    return agrees


def print_times(models: list[Path], seconds: float, folder: Path) -> None:
    harness.print_heading("model", "snugfit, ms", "LiteRT, ms", "ratio")
    inputs, duration = folder / "x.npz", ["--seconds", seconds / ROUNDS]
    ratios = []
    for model in models:
        np.savez(inputs, allow_pickle=False, **make_samples(model, 1))
        rounds = [
            (
                harness.run_snugfit("bench", model, "--inference", "--input", inputs, *duration),
                harness.run_peer("inference", model, inputs, *duration),
            )
            for _ in range(ROUNDS)
        ]
        ours, peer = (
            statistics.median(run.step_ms for run in runs) for runs in zip(*rounds, strict=True)
        )
        ratios.append(peer / ours)
        harness.print_row(model.name, *map(harness.format_ms, (ours, peer)), f"{ratios[-1]:.2f}x")
    print(f"\nGeometric mean of the ratios: {statistics.geometric_mean(ratios):.2f}x\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help=".tflite files with a batch of 1")
    parser.add_argument("--seconds", type=float, default=1, help="of each timing; 0 for none")
    parser.add_argument("--samples", type=int, default=100, help="to compare on; 0 for none")
    arguments = parser.parse_args()

    models = [model.absolute() for model in arguments.models]
    with tempfile.TemporaryDirectory() as folder:
        if arguments.seconds > 0:
            print_times(models, arguments.seconds, Path(folder))
        if arguments.samples > 0 and not print_results(models, arguments.samples, Path(folder)):
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
