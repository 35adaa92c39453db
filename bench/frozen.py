"""Times training with most weights frozen, beside PyTorch with the same ones frozen."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from bench import harness, peer, peer_torch, torch_frozen
from bench.workloads import LEARNING_RATE, WORKLOADS, Workload, channels_first

NETWORKS = ["resnet8", "mobilenet_v2", "resnet18", "minilm"]
TURNS = 3
SAMPLES = 500
EPOCHS = 20
PEER_EPOCHS = 2  # its epochs all do the same work, so these stand for the rest


def compare_steps(workload: Workload, model: Path, choice: str, seconds: float) -> list[float]:
    """The two take turns, so that a change in the machine's load meets both."""
    seconds /= TURNS
    flags = [*harness.training_flags(workload), "--train", choice, "--seconds", seconds]
    step = peer_torch.training_step(torch_frozen.build(workload, choice))
    batch = peer_torch.examples(workload, workload.batch)
    turns = [
        (
            harness.run_snugfit("bench", model, *flags).step_ms,
            peer.median_step_ms(lambda: step(*batch), seconds),
        )
        for _ in range(TURNS)
    ]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def peer_loop_seconds(workload: Workload, choice: str) -> float:
    step = peer_torch.training_step(torch_frozen.build(workload, choice))
    x, y = peer_torch.examples(workload, SAMPLES)
    step(x[: workload.batch], y[: workload.batch])  # the first one chooses kernels
    start = time.perf_counter()
    for _ in range(PEER_EPOCHS):
        for batch in torch.randperm(SAMPLES).split(workload.batch):
            step(x[batch], y[batch])
    return (time.perf_counter() - start) * EPOCHS / PEER_EPOCHS


def compare_runs(workload: Workload, model: Path, choice: str) -> list[float]:
    """Our whole command, against PyTorch's loop alone with its data in memory."""
    inputs, labels = workload.samples(SAMPLES)
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data.npz")
        np.savez(data, x=channels_first(inputs) if model.suffix == ".onnx" else inputs, y=labels)
        flags = [*harness.training_flags(workload), "--train", choice, "--lr", LEARNING_RATE]
        files = ["--data", data, "--out", Path(folder, model.name)]
        ours = harness.run_snugfit("train", model, *files, *flags, "--epochs", EPOCHS)
    return [ours.seconds, peer_loop_seconds(workload, choice)]


def report(workload: Workload, choice: str, arguments: argparse.Namespace) -> None:
    model = harness.deployed_file(workload, arguments.format, arguments.models)
    if arguments.runs:
        ours, theirs = compare_runs(workload, model, choice)
    else:
        ours, theirs = compare_steps(workload, model, choice, arguments.seconds)
    times = map(harness.format_ms, (ours, theirs))
    harness.print_row(workload.name, f"`{choice}`", *times, f"{theirs / ours:.2f}x")


def main() -> None:
    parser = harness.make_parser(__doc__, NETWORKS)
    parser.add_argument(
        "--train", nargs="+", default=["bias", "last:3"], help="head, bias or last:N"
    )
    parser.add_argument(
        "--runs", action="store_true", help=f"time {EPOCHS} epochs on {SAMPLES} samples, not a step"
    )
    # The ONNX file is exported from the peer's network, so both count the same layers as last.
    parser.set_defaults(format="onnx")
    arguments = parser.parse_args()
    harness.become_peer("bench.frozen")
    peer_torch.set_up()
    unit = "s" if arguments.runs else "ms"
    harness.print_heading("workload", "`--train`", f"snugfit, {unit}", f"PyTorch, {unit}", "ratio")
    for name in arguments.workloads:
        for choice in arguments.train:
            report(WORKLOADS[name], choice, arguments)


if __name__ == "__main__":
    main()
