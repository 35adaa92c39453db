"""A table or an array gives one result however it was saved, or a message that names the cause."""

import numpy as np
import pytest
from onnx_tools import normal, write_model
from tflite_builder import weights_of
from tflite_tools import run_litert
from training_tools import perceptron, save

NAMES = ["Birke", "Föhre", "oak, red"]
HEADER = ["height", "girth [cm]", "age", "kind"]
X = np.random.default_rng(0).normal(size=(12, 3)).round(2) * [1, 1, 1000]
Y = np.array([2, 0, 1, 1, 2, 0, 0, 1, 2, 2, 1, 0])


def table(delimiter=",", number="{:.2f}".format, label=lambda y: f'"{NAMES[y]}"', end="\n"):
    rows = [HEADER, *([*map(number, x), label(y)] for x, y in zip(X, Y, strict=True))]
    return "".join(delimiter.join(row) + end for row in rows)


def german(x):
    return f"{x:,.2f}".translate(str.maketrans(",.", ".,"))


SAVED = {
    "clean": table().encode(),
    "numbered": table(label=str).encode(),
    "numbered with decimals": table(label="{:.1f}".format).encode(),
    "excel": table(end="\r\n").encode("utf-8-sig"),
    "german": ("sep=;\r\n" + table(";", german, end=";;\r\n")).encode(),
    "quoted commas": table(number=lambda x: f'"{german(x)}"').encode(),
    "thousands": table(number='"{:,.2f}"'.format).encode(),
    "exponents": table(number="{:+.4E}".format).encode(),
    "unicode text": table("\t", end="\r\n").encode("utf-16"),
    "big-endian": ("\ufeff" + table()).encode("utf-16-be"),
    "titled": ("Trees, by kind\nPlot 7, May\n\n" + table(";", german, end="\n;;;\n")).encode(),
    "padded": table(" , ").replace("kind", "Kind").encode(),
    "pandas index": "".join(
        f"{index or ''},{line}" for index, line in enumerate(table().splitlines(keepends=True))
    ).encode(),
}


@pytest.fixture
def model(tmp_path):
    return perceptron(tmp_path / "model.tflite", "SOFTMAX", outputs=3, shape=(1, 3))


@pytest.fixture
def tuned_on(snugfit, model, tmp_path):
    def train(data, *flags):
        out = tmp_path / "tuned.tflite"
        sgd = ["--optimizer", "sgd", "--lr", 1e-5, "--steps", 3, "--batch", 5]
        snugfit("train", model, "--data", data, "--out", out, *sgd, *flags)
        return np.concatenate(list(weights_of(out).values())).tobytes()

    return train


def test_every_way_to_save_a_table_trains_like_its_arrays(tuned_on, tmp_path):
    expected = tuned_on(save(tmp_path / "data.npz", x=X, y=Y))
    for way, content in SAVED.items():
        (tmp_path / "data.csv").write_bytes(content)
        assert tuned_on(tmp_path / "data.csv", "--label", "kind") == expected, way


def test_every_way_to_save_arrays_trains_alike(snugfit, tuned_on, tmp_path):
    x = np.random.default_rng(0).integers(0, 100, X.shape)
    expected = tuned_on(save(tmp_path / "data.npz", x=np.float32(x), y=Y))
    names = np.array(NAMES)[Y]
    for x_type, y in [
        (">f8", Y.astype(">i2")),
        ("f2", Y.astype("f8")),
        ("u1", np.char.encode(names)),
        (">i8", names.astype(">U20")),
        ("i1", names),
    ]:
        arrays = {"x": np.asfortranarray(x.astype(x_type)), "y": y}
        np.savez_compressed(tmp_path / "data.npz", **arrays)
        assert tuned_on(tmp_path / "data.npz") == expected, x_type
        for name, array in arrays.items():
            np.save(tmp_path / name, array)
        assert tuned_on(tmp_path / "x.npy", "--labels", tmp_path / "y.npy") == expected, x_type
    assert snugfit("inspect", tmp_path / "tuned.tflite")["labels"] == NAMES


@pytest.mark.parametrize("suffix", ["tflite", "onnx"])
def test_a_tuned_model_finds_its_columns_by_name(snugfit, model, tmp_path, suffix):
    if suffix == "onnx":
        text = "(float[1,3] x) => (float[1,3] y) { y = MatMul(x, w) }"
        model = write_model(tmp_path / "model.onnx", text, {"w": normal(3, 3)})
    rows = [line.split(";") for line in table(";").splitlines()]

    def columns(*order, header=HEADER):
        lines = [";".join([*row, "7"][i] for i in order) for row in [header, *rows[1:]]]
        (tmp_path / "data.csv").write_text("\n".join(lines))
        return ["--data", tmp_path / "data.csv", "--label", "kind"]

    snugfit("train", model, *columns(0, 1, 2, 3), "--steps", 0, "--out", model)
    assert snugfit("inspect", model)["feature_names"] == HEADER[:3]
    expected = snugfit("eval", model, "--data", save(tmp_path / "data.npz", x=X, y=Y))
    assert snugfit("eval", model, *columns(3, 2, 4, 0, 1)) == expected
    assert snugfit("eval", model, *columns(0, 1, 2, 3, header=[*"abc", "kind"])) == expected
    assert "takes a column 'age'" in snugfit.fails("eval", model, *columns(0, 1, 4, 3))


def test_several_columns_are_values_to_predict(snugfit, tmp_path):
    model = perceptron(tmp_path / "model.tflite", outputs=2, shape=(1, 1))
    (tmp_path / "data.csv").write_text(table())
    columns = ["--label", "girth [cm]", "--label", "height", "--ignore", "age", "--ignore", "kind"]
    assert "has 0 columns" in snugfit.fails(
        "eval", model, "--data", tmp_path / "data.csv", *columns
    )
    result = snugfit("eval", model, "--data", tmp_path / "data.csv", *columns[:4], *columns[6:])
    expected = snugfit("eval", model, "--data", save(tmp_path / "a.npz", x=X[:, 2:], y=X[:, 1::-1]))
    assert result == expected
    assert result["classes"] is result["confusion"] is None


def test_an_ambiguous_mark_is_asked_for(snugfit, model, tmp_path):
    (tmp_path / "data.csv").write_text("a;b;c;kind\n1,250;2;3;0\n")
    command = ["eval", model, "--data", tmp_path / "data.csv", "--label", "kind"]
    assert "line 2, column 'a': '1,250'" in snugfit.fails(*command)
    assert "--decimal" in snugfit.fails(*command)
    for mark, value in [("comma", 1.25), ("point", 1250)]:
        arrays = save(tmp_path / "data.npz", x=[[value, 2, 3]], y=[0])
        assert snugfit(*command, "--decimal", mark) == snugfit("eval", model, "--data", arrays)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"a,b,c,kind\n", "no rows"),
        (b"1,2,3,0\n", "no header with a column 'kind'"),
        (b"a,b,c,kind\n1,,3,0\n", "line 2, column 'b': the cell is empty"),
        (b"a,b,c,kind\n1,2,3,0\n1,#N/A,3,0\n", "line 3, column 'b': '#N/A' is not a number"),
        (b"a,b,c,kind\n1,2,5,3,0\n", "line 2: it has 5 cells"),
        (b"a;b;c;kind\n1,5;2.5;3;0\n", "'2.5' is not a number with the decimal mark ','"),
        (b"id,a,b,c,kind\n7,1,2,3,0\n", "--ignore"),
        (b"a,b,c,kind\n1,2,3,F\xf6hre\n", "UTF-8"),
        (b"a,b,c,kind\n1,2,3,oak\n1,2,3,\n", "line 3: a label is empty"),
        (b"a,b,c,kind\n1,2,3,oak\n1,2,3,elm\n", "--classes 2"),
        (b"a,b,c,kind\n1,2,3,3\n", "the label 3"),
    ],
)
def test_refusals_name_the_cause(snugfit, model, tmp_path, content, cause):
    (tmp_path / "data.csv").write_bytes(content)
    assert cause in snugfit.fails("eval", model, "--data", tmp_path / "data.csv", "--label", "kind")


@pytest.mark.parametrize(("ending", "outputs"), [("SOFTMAX", 4), ("LOGISTIC", 1)])
def test_figures_by_class_are_those_of_litert(snugfit, tmp_path, ending, outputs):
    model = perceptron(tmp_path / "model.tflite", ending, outputs)
    random, classes = np.random.default_rng(0), max(outputs, 2)
    x, y = np.float32(random.normal(size=(70, 1, 6)) * 5), random.integers(0, classes, 70)
    scores = np.concatenate([next(iter(run_litert(model, {"in0": row}).values())) for row in x])
    confusion = np.zeros((classes, classes), int)
    np.add.at(confusion, (y, scores.argmax(1) if outputs > 1 else np.int8(scores[:, 0] > 0.5)), 1)

    result = snugfit("eval", model, "--data", save(tmp_path / "data.npz", x=x, y=y), "--threads", 2)
    assert result["confusion"] == confusion.tolist()
    for index, figures in enumerate(result["classes"]):
        right, true, guessed = confusion[index, index], sum(y == index), confusion[:, index].sum()
        assert figures == {
            "label": None,
            "samples": true,
            "precision": right / guessed if guessed else None,
            "recall": right / true,
            "f1": 2 * right / (true + guessed),
        }
