"""Times the loading of pictures for a 224x224 input, on one decoding thread, beside Pillow."""

import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from PIL import Image, ImageOps

from bench import harness

SIDE = 224
# It does next to nothing, so that `eval` takes the time of its data.
MODEL = f"""<ir_version: 9, opset_import: ["": 17]>
    means (float[1,3,{SIDE},{SIDE}] x) => (float[1,3] y)
    {{ p = GlobalAveragePool(x) y = Flatten(p) }}"""


@dataclass(frozen=True)
class Kind:
    title: str
    size: tuple[int, int]
    count: int
    suffix: str = "jpg"
    progressive: bool = False


KINDS = [
    Kind("JPEG, 64x64", (64, 64), 500),
    Kind("JPEG, 500x375", (500, 375), 300),
    Kind("PNG, 500x375", (500, 375), 100, "png"),
    Kind("JPEG, 4032x3024", (4032, 3024), 20),
    Kind("progressive JPEG, 4032x3024", (4032, 3024), 5, progressive=True),
    Kind("PNG, 4032x3024", (4032, 3024), 3, "png"),
]


def write_pictures(kind: Kind, folder: Path) -> list[Path]:
    """Copies of blotches with a sensor's noise, which compress about as a photo does."""
    random = np.random.default_rng(0)
    blotches = Image.fromarray(random.integers(8, 248, (30, 40, 3), np.uint8)).resize(kind.size)
    noise = random.integers(-8, 9, (*kind.size[::-1], 1), np.int16)
    photo = Image.fromarray((np.asarray(blotches) + noise).clip(0, 255).astype(np.uint8))
    folder.mkdir(parents=True)
    paths = [folder / f"{index}.{kind.suffix}" for index in range(kind.count)]
    photo.save(paths[0], quality=90, progressive=kind.progressive, compress_level=1)
    for path in paths[1:]:
        path.hardlink_to(paths[0])
    return paths


def load_with_pillow(paths: list[Path]) -> None:
    for path in paths:
        with Image.open(path) as image:
            image.draft("RGB", (2 * SIDE, 2 * SIDE))  # the shrinking that snugfit asks of libjpeg
            upright = ImageOps.exif_transpose(image).convert("RGB")
            np.asarray(upright.resize((SIDE, SIDE), Image.Resampling.BILINEAR), np.float32)


def least_seconds(work: Callable[[], object]) -> float:
    def seconds() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(seconds() for _ in range(3))


def report(kind: Kind, folder: Path) -> None:
    paths = write_pictures(kind, folder / "data/0")
    onnx.save(onnx.parser.parse_model(MODEL), folder / "model.onnx")
    flags: list[object] = ["--data", folder / "data", "--pixels", "0..1", "--threads", 1]
    command = [harness.SNUGFIT, "eval", folder / "model.onnx", *flags, "--batch", 1]
    runs = []
    ours = least_seconds(lambda: runs.append(harness.measure(command, {})))
    theirs = least_seconds(lambda: load_with_pillow(paths))
    times = [harness.format_ms(seconds * 1000 / kind.count) for seconds in (ours, theirs)]
    size = f"{paths[0].stat().st_size / 1024:.0f}"
    harness.print_row(kind.title, size, *times, f"{max(run.peak_mib for run in runs):.1f}")


def main() -> int:
    harness.print_heading("picture", "KiB", "snugfit, ms", "Pillow, ms", "snugfit's peak, MiB")
    for kind in KINDS:
        with tempfile.TemporaryDirectory() as folder:
            report(kind, Path(folder))
    return 0


if __name__ == "__main__":
    sys.exit(main())
