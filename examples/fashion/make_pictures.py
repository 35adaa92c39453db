"""Writes the shoes of Fashion-MNIST as folders of JPEG files, for docs/tutorial.md."""

import argparse
from pathlib import Path

from PIL import Image

from bench.fashion_data import load_split

SHOES = {"sandal": 5, "sneaker": 7, "boot": 9}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    root = parser.parse_args().folder
    for part, split, count in [("train", "train", 200), ("test", "t10k", 100)]:
        images, labels = load_split(split)
        for name, label in SHOES.items():
            folder = root / part / name
            folder.mkdir(parents=True, exist_ok=True)
            for index, image in enumerate(images[labels == label][:count]):
                side = 56 + index % 5 * 20  # a user's pictures are not all of one size
                Image.fromarray(image[..., 0]).resize((side, side)).save(folder / f"{index}.jpg")


if __name__ == "__main__":
    main()
