"""Prepares all-MiniLM-L6-v2 and some texts for fine-tuning into a topic classifier.

The published ONNX file ends in a vector for each token. This appends a mean over the tokens and a
dense layer, and tokenises the texts: quotations on five topics, from Debian's fortunes package.
docs/onnx.md has the commands.
"""

import argparse
from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from tokenizers import Padding, Tokenizer, Truncation

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
WIDTH = 384
TOKENS = 48
FORTUNES = Path("/usr/share/games/fortunes")
TOPICS = ["computers", "education", "food", "law", "sports"]
TEXTS_PER_TOPIC = 140

HEAD = f"""
head (float[batch_size, sequence_length, {WIDTH}] last_hidden_state)
    => (float[batch_size, {len(TOPICS)}] topic) {{
    mask = Cast <to = 1> (attention_mask)
    column = Unsqueeze <axes = [2]> (mask)
    kept = Mul(last_hidden_state, column)
    total = ReduceSum <axes = [1], keepdims = 0> (kept)
    count = ReduceSum <axes = [1], keepdims = 0> (column)
    at_least_one = Constant <value = float {{1}}> ()
    divisor = Max(count, at_least_one)
    mean = Div(total, divisor)
    topic = Gemm(mean, head_weights, head_bias)
}}"""


def write_classifier(path: Path) -> None:
    model = onnx.load(hf_hub_download(REPOSITORY, "onnx/model.onnx"))
    head = onnx.parser.parse_graph(HEAD)
    model.graph.node.extend(head.node)
    model.graph.output[0].CopyFrom(head.output[0])
    weights = np.random.default_rng(0).normal(0, 0.02, (WIDTH, len(TOPICS)))
    for name, values in [("head_weights", weights), ("head_bias", np.zeros(len(TOPICS)))]:
        model.graph.initializer.append(onnx.numpy_helper.from_array(values.astype("f4"), name))
    onnx.save(model, path)


def read_examples() -> list[tuple[str, int]]:
    """Each text with the number of its topic."""
    return [
        (text, label)
        for label, topic in enumerate(TOPICS)
        for text in (FORTUNES / topic).read_text().split("\n%\n")[:TEXTS_PER_TOPIC]
    ]


def write_dataset(path: Path, examples: list[tuple[str, int]]) -> None:
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json")).compile()
    encodings = tokenizer.encode_batch(
        [text for text, _ in examples],
        padding=Padding(length=TOKENS),
        truncation=Truncation(TOKENS),
    )
    np.savez(
        path,
        input_ids=[encoding.ids for encoding in encodings],
        attention_mask=[encoding.attention_mask for encoding in encodings],
        token_type_ids=np.zeros((1, TOKENS), np.int64),  # one row serves every sample
        topic=[label for _, label in examples],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets model.onnx, train.npz and val.npz")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    write_classifier(folder / "model.onnx")
    examples = read_examples()
    write_dataset(folder / "val.npz", examples[::4])
    del examples[::4]
    write_dataset(folder / "train.npz", examples)


if __name__ == "__main__":
    main()
