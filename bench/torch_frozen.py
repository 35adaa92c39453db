"""The workloads in PyTorch, with only the weights unfrozen that a choice of `--train` selects."""

import torch
from torch import nn

from bench import peer_torch, torch_networks
from bench.workloads import Workload


def layers_in_order(model: nn.Module, workload: Workload) -> list[nn.Module]:
    """Those that have weights, as the forward pass meets them."""
    layers: list[nn.Module] = []
    hooks = [
        layer.register_forward_hook(lambda layer, *_: layers.append(layer))
        for layer in model.modules()
        if hasattr(layer, "weight")
    ]
    with torch.no_grad():
        model(peer_torch.examples(workload, 1)[0])
    for hook in hooks:
        hook.remove()
    return layers


def build(workload: Workload, choice: str) -> nn.Module:
    model = torch_networks.build(workload).requires_grad_(False)
    count = int(choice.removeprefix("last:")) if choice.startswith("last:") else 1
    for layer in layers_in_order(model, workload)[-count:]:
        layer.requires_grad_()
    for name, weights in model.named_parameters():
        if choice == "bias" and name.endswith("bias"):
            weights.requires_grad_()
    return model
