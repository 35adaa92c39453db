"""Times one Adam step in PyTorch at its best: eager, channels last, with the fused optimizer."""

import contextlib
from collections.abc import Callable
from pathlib import Path

import torch

from bench import peer, torch_networks
from bench.workloads import LEARNING_RATE, THREADS, WORKLOADS, Workload, channels_first


def export(workload: Workload, path: Path) -> None:
    sample = torch.from_numpy(channels_first(workload.samples(1)[0]))
    model = torch_networks.build(workload).eval()
    torch.onnx.export(model, (sample,), path, dynamo=False, opset_version=20)


def training_step(workload: Workload, bf16: bool) -> Callable[[], None]:
    model = torch_networks.build(workload)
    inputs, labels = workload.samples(workload.batch)
    x, y = torch.from_numpy(channels_first(inputs)), torch.from_numpy(labels)
    if x.dim() == 4:
        model = model.to(memory_format=torch.channels_last)
        x = x.contiguous(memory_format=torch.channels_last)
    optimizer = torch.optim.Adam(model.parameters(), LEARNING_RATE, fused=True)

    def step() -> None:
        optimizer.zero_grad()
        with torch.autocast("cpu", torch.bfloat16) if bf16 else contextlib.nullcontext():
            loss = torch.nn.functional.cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()

    return step


def main(bf16: bool = False) -> None:
    arguments = peer.parse_arguments(__doc__, "--export", "write an ONNX file at batch 1 instead")
    workload = WORKLOADS[arguments.workload]
    torch.set_num_threads(THREADS)
    torch.set_flush_denormal(True)
    if arguments.export:
        export(workload, arguments.export)
    else:
        peer.report_step_time(training_step(workload, bf16), arguments.seconds)


if __name__ == "__main__":
    main()
