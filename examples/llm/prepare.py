"""Exports SmolLM2-135M-Instruct to ONNX, and writes a small text task for it.

The task is to write like the quotations on law in Debian's fortunes package. docs/lora.md has the
commands.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXTS = Path("/usr/share/games/fortunes/law")
TOKENS = 256
VALIDATION_SAMPLES = 4


class Logits(torch.nn.Module):
    """The model as a function of whole texts, with no cache of keys and values."""

    def __init__(self, repository: str) -> None:
        super().__init__()
        self.network = AutoModelForCausalLM.from_pretrained(repository, dtype=torch.float32)

    def forward(self, input_ids: torch.Tensor) -> torch.Tensor:
        mask = torch.ones_like(input_ids)
        return self.network(input_ids=input_ids, attention_mask=mask, use_cache=False).logits


def write_model(repository: str, path: Path) -> None:
    torch.onnx.export(
        Logits(repository).eval(),
        (torch.zeros((1, TOKENS), dtype=torch.int64),),
        path,
        input_names=["input_ids"],
        output_names=["logits"],
        dynamic_axes={"input_ids": {1: "tokens"}, "logits": {1: "tokens"}},
        dynamo=False,  # this exporter names the layers, so that patterns can choose among them
    )


def write_datasets(repository: str, folder: Path) -> None:
    """Each position's label is the token after it."""
    tokenizer = AutoTokenizer.from_pretrained(repository)
    texts = tokenizer(TEXTS.read_text().split("\n%\n")).input_ids
    tokens = np.concatenate([[*text, tokenizer.eos_token_id] for text in texts])
    windows = np.lib.stride_tricks.sliding_window_view(tokens, TOKENS + 1)[::TOKENS]
    validation, training = np.split(windows, [VALIDATION_SAMPLES])
    for name, rows in [("val", validation), ("train", training)]:
        np.savez(folder / f"{name}.npz", input_ids=rows[:, :-1], logits=rows[:, 1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets model.onnx, train.npz and val.npz")
    parser.add_argument("--model", default=REPOSITORY, help="a folder, or a name on Hugging Face")
    arguments = parser.parse_args()
    if not TEXTS.exists():
        parser.error(f"{TEXTS} is missing: install the package fortunes")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    write_datasets(arguments.model, arguments.folder)
    write_model(arguments.model, arguments.folder / "model.onnx")


if __name__ == "__main__":
    main()
