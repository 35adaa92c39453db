"""Times one Adam step in PyTorch at its best: eager, channels last, with the fused optimizer."""

import contextlib
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from bench import peer, torch_networks
from bench.workloads import LEARNING_RATE, THREADS, WORKLOADS, Workload, channels_first


def export(workload: Workload, path: Path) -> None:
    sample = torch.from_numpy(channels_first(workload.samples(1)[0]))
    model = torch_networks.build(workload).eval()
    torch.onnx.export(model, (sample,), path, dynamo=False, opset_version=20)


def examples(workload: Workload, count: int) -> tuple[Tensor, Tensor]:
    inputs, labels = workload.samples(count)
    x, y = torch.from_numpy(channels_first(inputs)), torch.from_numpy(labels)
    return x.contiguous(memory_format=torch.channels_last) if x.dim() == 4 else x, y


def training_step(model: nn.Module, bf16: bool = False) -> Callable[[Tensor, Tensor], None]:
    model = model.to(memory_format=torch.channels_last)
    trained = [weights for weights in model.parameters() if weights.requires_grad]
    optimizer = torch.optim.Adam(trained, LEARNING_RATE, fused=True)

    def step(x: Tensor, y: Tensor) -> None:
        optimizer.zero_grad()
        with torch.autocast("cpu", torch.bfloat16) if bf16 else contextlib.nullcontext():
            loss = nn.functional.cross_entropy(model(x).flatten(0, -2), y.flatten())
        loss.backward()
        optimizer.step()

    return step


def set_up() -> None:
    torch.set_num_threads(THREADS)
    torch.set_flush_denormal(True)


def main(bf16: bool = False) -> None:
    arguments = peer.parse_arguments(__doc__, "--export", "write an ONNX file at batch 1 instead")
    workload = WORKLOADS[arguments.workload]
    set_up()
    if arguments.export:
        export(workload, arguments.export)
    else:
        step = training_step(torch_networks.build(workload), bf16)
        batch = examples(workload, workload.batch)
        peer.report_step_time(lambda: step(*batch), arguments.seconds)


if __name__ == "__main__":
    main()
