"""A tiny model shaped like Llama, with grouped keys, rotary positions and a tied output matrix."""

import warnings

import numpy as np
import torch
from torch import nn
from torch.nn import functional

WIDTH, HEADS, KEY_HEADS, HEAD_WIDTH = 32, 4, 2, 8


def rms_norm(x):
    return x * (x.pow(2).mean(-1, keepdim=True) + 1e-5).rsqrt()


def rotate(x, positions):
    angles = positions[:, None, :, None] * 0.3 ** torch.arange(HEAD_WIDTH // 2).repeat(2)
    low, high = x.chunk(2, -1)
    return x * angles.cos() + torch.cat([-high, low], -1) * angles.sin()


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.q, self.o = (nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(2))
        self.k, self.v = (nn.Linear(WIDTH, KEY_HEADS * HEAD_WIDTH, bias=False) for _ in range(2))
        self.gate, self.up = (nn.Linear(WIDTH, 3 * WIDTH, bias=False) for _ in range(2))
        self.down = nn.Linear(3 * WIDTH, WIDTH, bias=False)

    def forward(self, x, mask, positions, past):
        h = rms_norm(x)
        q, k, v = (
            layer(h).view(*x.shape[:2], -1, HEAD_WIDTH).transpose(1, 2)
            for layer in (self.q, self.k, self.v)
        )
        present = torch.cat([past, torch.stack([rotate(k, positions), v], 1)], 3)
        k, v = present.repeat_interleave(HEADS // KEY_HEADS, 2).unbind(1)
        y = functional.scaled_dot_product_attention(rotate(q, positions), k, v, mask)
        x = x + self.o(y.transpose(1, 2).flatten(2))
        h = rms_norm(x)
        return x + self.down(functional.silu(self.gate(h)) * self.up(h)), present


class LanguageModel(nn.Module):
    """Called as files made for generation are: with a cache of keys and values, here empty."""

    def __init__(self, vocabulary, layers=2, cap=None):
        super().__init__()
        torch.manual_seed(0)
        self.table = nn.Parameter(torch.randn(vocabulary, WIDTH) / 4)
        self.blocks = nn.ModuleList(Block() for _ in range(layers))
        self.cap = cap

    def forward(self, input_ids, attention_mask, position_ids, past):
        x = functional.embedding(input_ids, self.table)
        mask = position_ids[:, None, :, None] >= position_ids[:, None, None, :]
        mask = mask & attention_mask[:, None, None, :].bool()
        for block in self.blocks:
            x, present = block(x, mask, position_ids, past)
        logits = functional.linear(rms_norm(x), self.table)
        return (logits / self.cap).tanh() * self.cap if self.cap else logits, present

    def texts(self, samples, tokens):
        """Inputs and labels. The last three tokens are padding."""
        ids = np.random.default_rng(0).integers(0, len(self.table), (samples, tokens + 1))
        mask = np.tile(np.arange(tokens) < tokens - 3, (samples, 1))
        inputs = {
            "input_ids": ids[:, :-1],
            "attention_mask": mask.astype(np.int64),
            "position_ids": np.tile(np.arange(tokens), (samples, 1)),
            "past": np.zeros((samples, 2, KEY_HEADS, 0, HEAD_WIDTH), np.float32),
        }
        return inputs, np.where(mask, ids[:, 1:], -100)


def export(module, inputs, path, outputs=("logits",), **options):
    """For one sample."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module.eval(),
            tuple(torch.tensor(array[:1]) for array in inputs.values()),
            path,
            input_names=list(inputs),
            output_names=list(outputs),
            dynamo=False,
            **options,
        )
    return path
