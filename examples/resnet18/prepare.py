"""Prepares an ImageNet ResNet-18 and Fashion-MNIST for fine-tuning.

The export is the ordinary one for inference, with batch norm folded and 1000 classes; `snugfit
train --classes 10` replaces the head. docs/onnx.md has the commands.
"""

import argparse
from pathlib import Path

import numpy as np
import timm
import torch

from bench.fashion_data import as_96x96, load_split

SIZE = 96


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets model.onnx, train.npz and val.npz")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)

    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    example = (torch.zeros(1, 3, SIZE, SIZE),)
    torch.onnx.export(model, example, folder / "model.onnx", dynamo=False)

    mean, deviation = model.pretrained_cfg["mean"], model.pretrained_cfg["std"]
    for name, split, count in [("train", "train", 1024), ("val", "t10k", 512)]:
        images, labels = load_split(split, count)
        normalised = ((as_96x96(images) - mean) / deviation).astype(np.float32)
        np.savez(folder / f"{name}.npz", x=normalised.transpose(0, 3, 1, 2), y=labels)


if __name__ == "__main__":
    main()
