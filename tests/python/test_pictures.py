"""Pictures reach a model as Pillow would give them, and a folder of them trains like its arrays."""

import itertools
import struct
import zipfile
import zlib

import numpy as np
import pytest
from onnx_tools import write_model
from PIL import Image, ImageOps
from test_budget import TIME, minimum_of, within
from tflite_builder import Model, weights_of
from tflite_tools import run_litert
from training_tools import MODELS, dense, finish, needs_models, perceptron, save

HEIGHT, WIDTH = 16, 24
SHAPE = (1, HEIGHT, WIDTH, 3)
CLASSES = ["Ant", "bee", "café"]
SGD = ["--optimizer", "sgd", "--lr", 0.01, "--batch", 4]
ORIENTATION = 0x0112


def picture(width, height, mode="RGB", seed=0):
    """Smooth blotches, which differ under every turn."""
    blotches = np.random.default_rng(seed).integers(0, 256, (5, 7, 4), np.uint8)
    bands = [Image.fromarray(band).resize((width, height)) for band in blotches.transpose(2, 0, 1)]
    if mode in ("RGBA", "CMYK", "LA"):
        return Image.merge(mode, bands[: len(mode)])
    return Image.merge("RGB", bands[:3]).convert(mode)


def as_pillow_reads(path, mode="RGB"):
    upright = ImageOps.exif_transpose(Image.open(path)).convert(mode)
    return np.float32(upright.resize((WIDTH, HEIGHT), Image.Resampling.BILINEAR))


def mirror(path, shape=SHAPE, dtype="float32"):
    """A model that gives back its input."""
    model = Model()
    model.returns(model.op("RESHAPE", model.input(dtype, shape), list(shape)))
    return model.write(path)


@pytest.fixture
def seen(snugfit, tmp_path):
    def as_snugfit_reads(path, model=None, pixels="0..255"):
        model = model or mirror(tmp_path / "mirror.tflite")
        flags = ["--pixels", pixels] if pixels else []
        snugfit("run", model, "--input", path, "--output", tmp_path / "seen.npy", *flags)
        return np.load(tmp_path / "seen.npy")[0]

    return as_snugfit_reads


@pytest.fixture
def folder(tmp_path):
    """Four pictures a class, at the model's size, so that they are read exactly."""
    for number, name in enumerate(CLASSES):
        (tmp_path / "data" / name).mkdir(parents=True)
        for index in range(4):
            image = picture(WIDTH, HEIGHT, seed=[number, index])
            image.save(tmp_path / "data" / name / f"{index}.png")
    return tmp_path / "data"


@pytest.fixture
def train(snugfit, tmp_path):
    """Returns the result and the file, with plain SGD on a classifier of CLASSES."""
    model = perceptron(tmp_path / "model.tflite", "SOFTMAX", len(CLASSES), SHAPE)
    serial = itertools.count()

    def run(data, *flags, how=snugfit):
        out = tmp_path / f"tuned{next(serial)}.tflite"
        return how("train", model, "--data", data, "--out", out, *SGD, *flags), out

    return run


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.jpg", "RGB", {}),
        ("a.JPG", "RGB", {"progressive": True}),
        ("a.jpeg", "L", {}),
        ("a.jpg", "CMYK", {}),
        ("a.png", "RGB", {}),
        ("a.PNG", "RGBA", {}),
        ("a.png", "LA", {}),
        ("a.png", "P", {}),
        ("a.png", "1", {}),
        ("misnamed.jpg", "RGB", {"format": "PNG"}),
    ],
)
def test_each_kind_of_picture_at_any_size(seen, tmp_path, name, mode, options):
    for size in [(1, 1), (9, 40), (WIDTH, HEIGHT), (701, 533)]:
        picture(*size, mode).save(tmp_path / name, **options)
        error = np.abs(seen(tmp_path / name) - as_pillow_reads(tmp_path / name))
        # A large JPEG is shrunk as it is decoded, and so is filtered a little differently.
        assert error.max() <= (1 if size[0] < 100 or "png" in name.lower() else 3), size


def test_sixteen_bits_are_scaled_to_eight(seen, tmp_path):
    grey = np.array(picture(WIDTH, HEIGHT, "L"))
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    np.testing.assert_array_equal(seen(tmp_path / "deep.png")[..., 0], grey)


def test_an_interlaced_png(seen, tmp_path):
    """Pillow reads them but writes none."""

    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    pixels = np.array(picture(53, 35))
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
    rows = [
        b"\0" + row.tobytes()
        for top, left, down, across in [*passes, (1, 0, 2, 1)]
        for row in pixels[top::down, left::across]
    ]
    header = b"IHDR" + struct.pack(">II5B", 53, 35, 8, 2, 0, 0, 1)
    chunks = map(chunk, [header, b"IDAT" + zlib.compress(b"".join(rows)), b"IEND"])
    path = tmp_path / "a.png"
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))
    np.testing.assert_allclose(seen(path), as_pillow_reads(path), atol=1)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_exif_orientation(seen, tmp_path, name):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[ORIENTATION] = orientation
        picture(50, 37).save(tmp_path / name, exif=exif)
        np.testing.assert_allclose(seen(tmp_path / name), as_pillow_reads(tmp_path / name), atol=1)


def test_the_model_decides_layout_channels_and_type(seen, tmp_path):
    path = tmp_path / "a.png"
    picture(WIDTH, HEIGHT).save(path)
    pixels = as_pillow_reads(path)
    shape = f"float[N,3,{HEIGHT},{WIDTH}]"
    planar = write_model(tmp_path / "m.onnx", f"({shape} x) => ({shape} y) {{ y = Identity(x) }}")
    expected = (pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    found = seen(path, planar, "imagenet")
    np.testing.assert_allclose(found, expected.transpose(2, 0, 1), atol=1e-5)

    grey = mirror(tmp_path / "grey.tflite", (1, HEIGHT, WIDTH, 1))
    np.testing.assert_allclose(seen(path, grey)[..., 0], as_pillow_reads(path, "L"), atol=1)
    takes_bytes = mirror(tmp_path / "bytes.tflite", dtype="uint8")
    np.testing.assert_array_equal(seen(path, takes_bytes, pixels=None), pixels)
    np.testing.assert_allclose(seen(path, pixels="-1..1"), pixels / 127.5 - 1, atol=1e-6)
    np.testing.assert_allclose(seen(path, pixels="1,2,3/4"), (pixels - [1, 2, 3]) / 4)


def test_a_folder_trains_like_its_arrays(train, folder, tmp_path):
    files = sorted(folder.glob("*/*"))
    x = np.stack([as_pillow_reads(path) for path in files]) / np.float32(255)
    arrays = save(tmp_path / "data.npz", x=x, y=[CLASSES.index(path.parent.name) for path in files])
    for stray in ["README.txt", "bee/Thumbs.db", "bee/._0.png", "Ant/.DS_Store"]:
        (folder / stray).write_text("no picture")
    (folder / "bee/more").mkdir()
    (folder / "bee/3.png").rename(folder / "bee/more/3")

    result, tuned = train(folder, "--pixels", "0..1", "--steps", 5)
    assert (result["train_samples"], result["skipped_files"]) == (12, 4)
    expected = weights_of(train(arrays, "--steps", 5)[1])
    for name, weights in weights_of(tuned).items():
        np.testing.assert_array_equal(weights, expected[name])


def test_labels_and_scaling_go_with_the_model(snugfit, train, folder):
    _, tuned = train(folder, "--pixels", "-1..1", "--steps", 5)
    path = folder / "bee/0.png"
    (scores,) = run_litert(tuned, {"in0": as_pillow_reads(path)[None] / 127.5 - 1}).values()
    top = snugfit("run", tuned, "--input", path, "--top", 2)["top_classes"]
    best = np.argsort(-scores[0])[:2]
    assert [entry["label"] for entry in top] == [CLASSES[index] for index in best]
    assert [entry["probability"] for entry in top] == pytest.approx(scores[0, best], abs=1e-5)

    # Classes go by name, so that a missing folder does not shift the others.
    whole = snugfit("eval", tuned, "--data", folder)["confusion"]
    (folder / "Ant").rename(folder / ".Ant")
    assert snugfit("eval", tuned, "--data", folder)["confusion"] == [[0, 0, 0], *whole[1:]]
    (folder / "bee").rename(folder / "wasp")
    assert "'wasp' is none of the model's" in snugfit.fails("eval", tuned, "--data", folder)


@needs_models
def test_a_deployed_file_brings_its_labels_and_scaling(snugfit):
    path = MODELS / "tflite/mobilenet_v1_0.25_128_quant.tflite"
    found = snugfit("inspect", path)
    assert found["pixels"] == {"mean": [127.5], "deviation": [127.5]}
    assert (
        found["labels"] == zipfile.ZipFile(path).read("imagenet_labels.txt").decode().splitlines()
    )


def test_augmentation_gives_moved_and_mirrored_pictures(snugfit, tmp_path):
    """One step from zero weights leaves half of the sample in its class's weights."""
    (tmp_path / "data/0").mkdir(parents=True)
    picture(WIDTH, HEIGHT).save(tmp_path / "data/0/a.png")
    pixels = as_pillow_reads(tmp_path / "data/0/a.png")
    padded = np.pad(pixels, [(HEIGHT // 8,) * 2, (WIDTH // 8,) * 2, (0, 0)], mode="edge")
    views = {
        padded[top : top + HEIGHT, left : left + WIDTH][:, ::way].tobytes(): (top, left, way)
        for top in range(HEIGHT // 4 + 1)
        for left in range(WIDTH // 4 + 1)
        for way in (1, -1)
    }
    model = Model()
    x = model.op("RESHAPE", model.input(shape=SHAPE), [1, pixels.size])
    path = finish(model, dense(model, x, np.zeros((2, pixels.size)), None, "head"), tmp_path / "m")
    flags = ["--data", tmp_path / "data", "--pixels", "0..255", "--out", tmp_path / "out"]
    flags += ["--optimizer", "sgd", "--lr", 2, "--steps", 1, "--flip", "--crop"]
    found = []
    for seed in range(10):
        snugfit("train", path, *flags, "--seed", seed)
        learned = weights_of(tmp_path / "out")["head/weights"][: pixels.size]
        found.append(views[np.abs(learned.round()).tobytes()])
    assert all(len(set(choices)) > 1 for choices in zip(*found, strict=True))


def test_augmentation_survives_a_resume_and_is_never_cached(snugfit, train, folder, tmp_path):
    flags = ["--pixels", "0..1", "--train", "head"]
    plain, plain_file = train(folder, *flags, "--steps", 10)
    checkpoint = ["--checkpoint", tmp_path / "state", "--resume"]
    augmented = [*flags, "--flip", "--crop"]
    result, unbroken = train(folder, *augmented, "--steps", 10)
    assert (plain["cached_front"], result["cached_front"]) == (True, False)
    assert unbroken.read_bytes() != plain_file.read_bytes()

    train(folder, *augmented, *checkpoint, "--steps", 4)
    assert "augmentation" in train(folder, *flags, *checkpoint, how=snugfit.fails)[0]
    rescaled = ["--pixels", "-1..1", *augmented[2:]]
    assert "pixels" in train(folder, *rescaled, *checkpoint, how=snugfit.fails)[0]
    _, resumed = train(folder, *augmented, *checkpoint, "--steps", 10)
    assert resumed.read_bytes() == unbroken.read_bytes()


def test_refusals_name_the_cause(snugfit, train, folder, tmp_path):
    def refusal(data, *flags):
        return train(data, *flags, "--epochs", 1, how=snugfit.fails)[0]

    scaled = ["--pixels", "0..1"]
    assert "--pixels" in refusal(folder)
    assert "not a pixel scaling" in refusal(folder, "--pixels", "1..0")
    assert "deviation of 0" in refusal(folder, "--pixels", "1/0")
    assert "2 numbers" in refusal(folder, "--pixels", "1,2/1")
    assert "one for each class" in refusal(folder / "bee", *scaled)
    assert "cannot be scaled, flipped" in refusal(save(tmp_path / "a.npz", x=[1]), "--flip")
    for name in ["cut.jpg", "cut.png"]:
        path = folder / "bee" / name
        picture(300, 200).save(path)
        path.write_bytes(path.read_bytes()[:-2000])
        assert name in refusal(folder, *scaled)
        path.write_text("<html>Not found</html>")
        assert f"{name}: it is neither" in refusal(folder, *scaled)
        path.unlink()
    (folder / "Ant").rename(folder / ".Ant")
    assert "--classes 2" in refusal(folder, *scaled)
    (folder / "bee").rename(folder / "train")
    (folder / "café").rename(folder / "test")
    assert "not classes" in refusal(folder, *scaled)


@pytest.mark.skipif(not TIME.exists(), reason="GNU time is absent")
def test_photos_are_decoded_within_the_least_budget(snugfit, folder, tmp_path):
    photo = picture(3000, 2000)
    photo.save(folder / "Ant/photo.jpg")
    photo.save(folder / "Ant/progressive.jpg", progressive=True)
    photo.save(folder / "bee/photo.png", compress_level=1)
    model = perceptron(tmp_path / "model.tflite", "SOFTMAX", len(CLASSES), SHAPE)
    data = ["--data", folder, "--pixels", "0..1", "--threads", 2]
    for command in [
        ["train", model, *data, "--val", folder, "--out", tmp_path / "out", "--force", "--crop"],
        ["eval", model, *data],
        ["run", model, "--input", folder / "Ant/progressive.jpg", *data[2:]],
    ]:
        minimum = minimum_of(snugfit, *command)
        assert minimum < 3000 * 2000 * 3
        within(snugfit, minimum, *command)
