"""Times one Adam step of rank-8 LoRA on SmolLM2 in PyTorch, with the fused optimizer."""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn

from bench import peer, peer_torch
from examples.llm.prepare import REPOSITORY, Logits

RANK = 8


class Adapted(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.layer = layer
        self.a = nn.Linear(layer.in_features, RANK, bias=False)
        self.b = nn.Linear(RANK, layer.out_features, bias=False)
        nn.init.zeros_(self.b.weight)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.layer(x) + self.b(self.a(x))


def main() -> None:
    peer_torch.set_up()
    model = Logits(REPOSITORY).requires_grad_(False)
    blocks = model.network.model.layers
    for name, layer in list(blocks.named_modules()):
        if isinstance(layer, nn.Linear):
            blocks.set_submodule(name, Adapted(layer))
    step = peer_torch.training_step(model)
    data = np.load(Path(sys.argv[1], "train.npz"))
    tokens, labels = (torch.tensor(data[name][:1]) for name in ("input_ids", "logits"))
    peer.report_step_time(lambda: step(tokens, labels), seconds=3)


if __name__ == "__main__":
    main()
