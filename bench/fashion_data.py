"""Writes Fashion-MNIST as .npz files that suit the MLPerf Tiny image classifiers.

fashion.npz, test.npz       32x32x3 pixels from 0 to 255, for the CIFAR-10 ResNet
fashion96.npz, test96.npz   96x96x3 values from 0 to 1, for the visual wake words MobileNet
"""

import argparse
import gzip
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

SOURCE = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist

Bytes = NDArray[np.uint8]


def read_idx(name: str, header_bytes: int) -> Bytes:
    content = gzip.decompress((SOURCE / name).read_bytes())
    return np.frombuffer(content, np.uint8, offset=header_bytes)


def load_split(split: str, count: int | None = None) -> tuple[Bytes, Bytes]:
    """The first images, shaped [N, 28, 28, 1], and labels of "train" or "t10k"."""
    images = read_idx(f"{split}-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28, 1)
    return images[:count], read_idx(f"{split}-labels-idx1-ubyte.gz", 8)[:count]


def as_32x32(images: Bytes) -> Bytes:
    return np.pad(images, [(0, 0), (2, 2), (2, 2), (0, 0)]).repeat(3, axis=3)


def as_96x96(images: Bytes) -> NDArray[np.float32]:
    return as_32x32(images).repeat(3, axis=1).repeat(3, axis=2) / np.float32(255)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for name, split, count, count_96 in [
        ("fashion", "train", 6000, 3000),
        ("test", "t10k", 2000, 2000),
    ]:
        images, labels = load_split(split, count)
        np.savez(folder / f"{name}.npz", x=as_32x32(images), y=labels)
        np.savez(folder / f"{name}96.npz", x=as_96x96(images[:count_96]), y=labels[:count_96])


if __name__ == "__main__":
    main()
