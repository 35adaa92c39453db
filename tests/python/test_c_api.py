"""What the C API computes, against LiteRT, PyTorch and onert's formulas."""

import ctypes as c
import json
import struct

import flatbuffers
import nnfw
import numpy as np
import onnx_tools
import pytest
import torch
from ai_edge_litert import schema_py_generated as schema
from nnfw import ADAM, CCE, MEAN, MSE, SGD, SUM, Failure, Session, TensorInfo
from tflite_builder import Model, pack, unpack, weights_of
from tflite_tools import run_litert
from torch.nn import functional
from training_tools import CONVNET, TorchModel, changed_weights, dense, finish, perceptron

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(5, 6)).astype(np.float32)
LABELS = np.int32([0, 3, 1, 2, 3])
Y = np.eye(4, dtype=np.float32)[LABELS]


class Optimizer(c.Structure):
    _fields_ = [("kind", c.c_int)] + [(name, c.c_float) for name in ("momentum", "decay", "clip")]


@pytest.fixture
def model(tmp_path):
    """RESHAPE, and two dense layers."""
    return perceptron(tmp_path / "model.tflite")


def fails(status, words, call, *arguments):
    with pytest.raises(Failure, match=words) as failure:
        call(*arguments)
    assert failure.value.status == status


def doubling(path, shape):
    model = Model()
    x = model.input(shape=shape)
    return finish(model, model.op("ADD", x, x, out=model.tensor(shape=shape)), path)


def test_layouts_are_those_of_the_callers_buffers(tmp_path):
    x = RANDOM.normal(size=(1, 2, 3, 4)).astype(np.float32)
    first = np.ascontiguousarray(x.transpose(0, 3, 1, 2))
    for side, given, expected in ("input", first, 2 * x), ("output", x, 2 * first):
        session = Session(doubling(tmp_path / "model.tflite", x.shape))
        getattr(session, f"set_{side}_layout")(0, 2)
        session.prepare()
        assert session.info("input").shape == given.shape
        np.testing.assert_array_equal(session.infer(given)[0], expected, strict=True)


def test_a_quantised_model_takes_integers_or_floats(tmp_path):
    model = Model()
    scale = schema.QuantizationParametersT(scale=[0.5], zeroPoint=[1])
    x, y = (model.tensor("int8", (1, 3), name, quantization=scale) for name in "xy")
    model.table.inputs = [x.index]
    path = finish(model, model.op("ADD", x, x, out=y), tmp_path / "model.tflite")
    integers, floats = Session(path), Session(path)
    floats.set_input_type(0, 0)
    floats.set_output_type(0, 0)
    for session in integers, floats:
        session.prepare()
    assert integers.infer(np.int8([1, 3, -3]))[0].tolist() == [[1, 5, -7]]
    assert floats.infer(np.float32([0, 1, -2]))[0].tolist() == [[0, 2, -4]]


def test_shapes_change_between_runs_and_buffers_are_checked_then(tmp_path):
    session = Session(doubling(tmp_path / "model.tflite", (1, 2)))
    session.prepare()
    x = np.arange(6, dtype=np.float32)
    fails(nnfw.ERROR, "input 0 .* takes 8 bytes, but 0", session.run)
    session.bind("set_input", 0, x)
    session.bind("set_output", 0, np.zeros(1, np.float32))
    fails(nnfw.ERROR, "output 0 .* takes 8 bytes, but 4", session.run)
    session.bind_outputs()
    session.set_input_tensorinfo(0, TensorInfo.of((2, 3)))
    assert session.info("output").shape == (1, 2)
    fails(nnfw.TOO_SMALL, "takes 24 bytes, but 8", session.run)
    np.testing.assert_array_equal(session.infer(x)[0], 2 * x.reshape(2, 3), strict=True)
    assert x.tolist() == list(range(6))  # a kernel that works in place has left it alone
    for shape in (1, 0), (-1, 2):
        fails(nnfw.ERROR, "positive", session.set_input_tensorinfo, 0, TensorInfo.of(shape))


def test_an_open_batch_is_one_sample_unless_more_are_bound(tmp_path):
    session = Session(doubling(tmp_path / "model.tflite", (-1, 2)))
    session.prepare()
    assert session.info("input").shape == session.info("output").shape == (-1, 2)
    y = session.bind("set_output", 0, np.zeros(4, np.float32))
    session.bind("set_input", 0, np.float32([1, 2]))
    session.run()
    assert y.tolist() == [2, 4, 0, 0]
    session.bind("set_input", 0, np.float32([1, 2, 3, 4]))
    fails(nnfw.ERROR, "2 samples bound", session.run)


def test_outputs_that_are_inputs_constants_slices_or_each_other(tmp_path):
    model = Model()
    x = model.input(shape=(2, 3))
    a, b = model.op("NEG", x), model.op("ABS", x)
    joined = model.op("CONCATENATION", a, b, x, Concatenation={"axis": 1})
    view = model.op("RESHAPE", a, [6])
    rows = [model.op("SLICE", b, [row, 0], [1, 3]) for row in (0, 1)]
    model.returns(x, a, view, *rows, joined, model.op("NEG", model.constant([1.0, 2.0])))
    session = Session(path := model.write(tmp_path / "model.tflite"))
    session.prepare()
    for x in RANDOM.normal(size=(2, 2, 3)).astype(np.float32):
        expected = run_litert(path, {"in0": x.copy()}).values()
        for found, wanted in zip(session.infer(x), expected, strict=True):
            np.testing.assert_array_equal(found, wanted, strict=True)


@pytest.mark.parametrize("budget", [0, 1 << 24])
def test_signatures_keep_their_own_shapes(tmp_path, budget):
    model = Model()
    for name, graph, code in ("first", model, "NEG"), ("second", model.subgraph(), "ABS"):
        x = graph.input(shape=(1, 2))
        graph.returns(y := graph.op(code, x))
        model.signature(name, graph, {f"{name}_x": x}, {"y": y})
    session = Session(model.write(tmp_path / "model.tflite"))
    session.snugfit_set_memory_budget(c.c_uint64(budget))
    session.configure_signature("second")
    assert session.count("input_tensorindex", "second_x") == 0
    session.set_input_tensorinfo(0, TensorInfo.of((3,)))
    session.prepare()
    x = np.float32([1, -2, -3])
    for name, expected in ("second", [1, 2, 3]), ("first", [[-1, 2]]), ("second", [1, 2, 3]):
        session.set_signature_run(name)
        fails(nnfw.ERROR, "0 are bound", session.run)
        assert session.infer(x)[0].tolist() == expected
    fails(nnfw.ERROR, "only 'first', 'second'", session.set_signature_run, "third")


@pytest.mark.parametrize(
    ("key", "value", "refusal"),
    [
        ("BACKENDS", "acl_cl;xnnpack", None),
        ("BACKENDS", "acl_cl", "only a CPU backend"),
        ("BACKENDS", "trix", "Samsung's NPUs"),
        ("OP_BACKEND_Conv2D", "acl_cl", None),
        ("OP_BACKEND_Bulk", "trix", "Samsung's NPUs"),
        ("OP_BACKEND_MAP", "0=cpu;x", "INDEX=BACKEND"),
        ("NUM_THREADS", "two", "not 'two'"),
    ],
)
def test_configuration_from_the_environment(model, monkeypatch, key, value, refusal):
    monkeypatch.setenv(key, value)
    session = Session(model)
    fails(nnfw.ERROR, refusal, session.prepare) if refusal else session.prepare()


def test_a_model_for_an_npu_is_refused_as_one(tmp_path):
    fails(nnfw.ERROR, "Samsung's NPUs", Session, tmp_path / "model.tvn")


def test_a_call_beats_the_environment_which_beats_the_package(model, monkeypatch):
    (metadata := model.parent / "metadata").mkdir()
    (metadata / "MANIFEST").write_text(json.dumps({"models": [model.name], "configs": ["c.cfg"]}))
    (metadata / "c.cfg").write_text("BACKENDS = ruy # a comment\n")

    def backends(session):
        session.get_config("BACKENDS", text := c.create_string_buffer(32), c.c_size_t(32))
        return text.value

    assert backends(Session(model.parent)) == b"ruy"
    monkeypatch.setenv("BACKENDS", "xnnpack")
    session = Session(model.parent)
    assert backends(session) == b"xnnpack"
    session.set_available_backends("cpu")
    assert backends(session) == b"cpu"


def memory_of(session, query="snugfit_train_query_memory"):
    getattr(session, query)(memory := np.zeros(3, np.uint64))
    return memory.tolist()


def test_the_planner_is_chosen_by_name(monkeypatch):
    arenas = {}
    for name in "Best", "WIC", "FirstFit", "Bump":
        monkeypatch.setenv("CPU_MEMORY_PLANNER", name)
        arenas[name] = memory_of(Session(CONVNET), "snugfit_query_memory")[0]
    assert arenas["Best"] <= min(arenas["WIC"], arenas["FirstFit"]) < arenas["Bump"]


@pytest.mark.parametrize("by_call", [False, True])
def test_tracing_writes_to_the_workspace(model, monkeypatch, by_call):
    monkeypatch.setenv("TRACING_MODE", "OFF" if by_call else "1")
    session = Session()
    session.set_workspace(model.parent)
    session.load_model_from_file(model)
    session.prepare()
    expected = session.infer(X[0])[0].copy()
    if by_call:
        session.set_execute_config(1, None)
    session.run()
    np.testing.assert_array_equal(session.held["set_output", 0], expected)
    assert session.close() == nnfw.OK
    events = json.loads((model.parent / "trace.chrome.json").read_text())["traceEvents"]
    assert sum(event["name"] == "fetch" for event in events) == (1 if by_call else 2)


@pytest.mark.parametrize(
    ("ending", "loss", "reduction", "optimizer"),
    [(None, MSE, SUM, SGD), (None, CCE, MEAN, ADAM), ("SOFTMAX", CCE, SUM, ADAM)],
)
def test_training_follows_onerts_formulas(tmp_path, ending, loss, reduction, optimizer):
    path = perceptron(tmp_path / "model.tflite", ending)
    rate = 0.01
    session = Session(path).start(rate, len(X), loss, reduction, optimizer)
    assert [session.info("input", i).shape for i in (0, 1)] == [X.shape, Y.shape]
    (predictions,) = session.bind_outputs("train_set_output")
    reference = TorchModel(path)
    moments = [(torch.zeros_like(w), torch.zeros_like(w)) for w in reference.parameters]
    for step in 1, 2, 3:
        z, y = reference(X), torch.tensor(Y)
        losses = ((z - y) ** 2).mean(1) if loss == MSE else -(y * z.log_softmax(1)).sum(1)
        total = losses.sum() if reduction == SUM else losses.mean()
        for update in False, True:
            predictions.fill(0)
            assert session.step(X, Y, update=update) == pytest.approx(total.item(), 1e-5)
            np.testing.assert_allclose(predictions, (z.softmax(1) if ending else z).detach(), 1e-4)
        gradients = torch.autograd.grad(total, reference.parameters)
        for w, g, (m, v) in zip(reference.parameters, gradients, moments, strict=True):
            m += (g - m) * 0.1
            v += (g * g - v) * 0.001
            adam = (1 - 0.999**step) ** 0.5 / (1 - 0.9**step) * m / (v.sqrt() + 1e-7)
            w.data -= rate * (adam if optimizer == ADAM else g)
    session.train_export_circle(tuned := tmp_path / "tuned.circle")
    assert tuned.read_bytes()[4:8] == b"CIR0"
    reference.assert_moved_like(tuned)


@pytest.mark.parametrize(("count", "layers"), [(0, []), (1, ["head"]), (2, ["head", "hidden"])])
def test_the_last_operators_train(model, count, layers):
    session = Session(model).start(batch=len(X), trainable=count)
    session.step(X, Y)
    session.train_export_checkpoint(model.with_name("checkpoint"))
    session.snugfit_train_save(tuned := model.with_name("tuned.tflite"))
    assert {name.split("/")[0] for name in changed_weights(model, tuned)} == set(layers)


@pytest.mark.parametrize("trainables", ["all", "lora:2"])
def test_a_model_from_a_buffer_is_exported_with_its_training(model, trainables):
    content = np.fromfile(model, np.uint8)
    session = Session()
    session.load_circle_from_buffer(content, c.c_size_t(content.size))
    session.snugfit_train_set_trainables(trainables)
    before = session.start(batch=len(X)).step(X, Y)
    after = session.step(X, Y, update=False)
    session.train_export_circle(tuned := model.with_name("tuned.circle"))
    assert Session(tuned).start(batch=len(X)).step(X, Y) == pytest.approx(after, 1e-5)
    assert after != pytest.approx(before, 1e-4)
    assert content.tobytes() == model.read_bytes()


def test_each_output_has_its_own_loss(tmp_path):
    model = Model()
    y = dense(model, model.input(shape=(1, 6)), np.ones((4, 6)), None, "layer")
    model.returns(
        y, model.op("ARG_MAX", y, 1, out="int32", ArgMax={"outputType": 2}), model.op("NEG", y)
    )
    session = Session(model.write(tmp_path / "model.tflite")).start(batch=len(X))
    session.train_set_input(0, X, None)
    session.train_set_expected(0, Y, None)
    fails(nnfw.ERROR, "output 1 .* has no loss", session.train_set_expected, 1, Y, None)
    fails(nnfw.ERROR, "output 2 has no expected", session.train, True)
    session.train_set_expected(2, Y, None)
    session.train(True)
    sums = X.sum(1, keepdims=True)
    expected = [((sums - Y) ** 2).mean(), ((-sums - Y) ** 2).mean()]
    assert [session.loss(0), session.loss(2)] == pytest.approx(expected, 1e-5)


def test_a_bad_setup_or_batch_is_refused_and_loses_nothing(model):
    session = Session(model)
    assert session.train_info() == (0, 0, 0, 0, 0, 0)
    fails(nnfw.ERROR, "batch size is 0", session.train_prepare)
    fails(nnfw.ERROR, "learning rate", session.start, 0.0)
    fails(nnfw.ERROR, "model's 3, not 4", session.start, 0.1, 1, MSE, MEAN, SGD, 4)
    before = session.start(batch=len(X)).step(X, Y, update=False)
    fails(
        nnfw.ERROR, "takes 120 bytes, not 24", session.train_set_input, 0, X, TensorInfo.of((1, 6))
    )
    fails(nnfw.ERROR, "not finite", session.step, X * np.nan, Y)
    session.bind("train_set_output", 0, np.zeros(4, np.float32))
    fails(nnfw.ERROR, "takes 80 bytes", session.step, X, Y)
    session.bind_outputs("train_set_output")
    assert session.step(X, Y) == before


def with_training_metadata(path, operators, loss=2):
    """Adam at 0.25, batches of 5, and summed losses."""
    builder = flatbuffers.Builder()
    builder.StartObject(4)
    builder.PrependFloat32Slot(0, 0.25, 0)
    adam = builder.EndObject()
    listed = builder.CreateNumpyVector(np.int32(operators))
    builder.StartObject(11)
    for slot, value in {1: 1, 2: 2, 4: loss, 9: 1}.items():
        builder.PrependInt8Slot(slot, value, 0)
    builder.PrependUOffsetTRelativeSlot(3, adam, 0)
    builder.PrependInt32Slot(8, 5, 0)
    builder.PrependUOffsetTRelativeSlot(10, listed, 0)
    builder.Finish(builder.EndObject(), b"CTR0")
    file = unpack(path)
    file.buffers.append(schema.BufferT(data=np.frombuffer(builder.Output(), np.uint8)))
    file.metadata = [schema.MetadataT("CIRCLE_TRAINING", len(file.buffers) - 1)]
    path.write_bytes(pack(file, b"CIR0"))
    return path


def test_training_metadata_is_read_and_replaced(model):
    session = Session(with_training_metadata(model, [2, 1]))
    assert session.train_info() == (0.25, 5, MSE, SUM, ADAM, 2)
    session.start(*(other := (0.5, 3, CCE, MEAN, SGD, -1))).train_export_circleplus(model)
    assert len(unpack(model).metadata) == 1
    assert Session(model).train_info() == other
    fails(nnfw.ERROR, "operator 3, but it has 3", Session, with_training_metadata(model, [3]))
    fails(nnfw.ERROR, "damaged", Session, with_training_metadata(model, [0], loss=7))


def test_metadata_may_list_any_operators_and_ask_for_labels(model):
    session = Session(with_training_metadata(model, [1], loss=0))
    fails(nnfw.STATE, "not its last", session.train_get_traininfo, info := nnfw.TrainInfo())
    assert info.trainable == -2
    session.train_prepare()
    session.step(X, LABELS)
    session.train_export_circle(tuned := model.with_name("tuned.circle"))
    assert changed_weights(model, tuned) == {"hidden/weights", "hidden/bias"}


def test_a_checkpoint_continues_exactly_and_at_any_batch_or_rate(model):
    first = Session(model).start(batch=len(X), optimizer=ADAM)
    first.step(X, Y)
    first.train_export_checkpoint(path := model.with_name("checkpoint"))
    expected = [first.step(X, Y) for _ in range(3)]
    second = Session(model).start(batch=len(X), optimizer=ADAM)
    second.train_import_checkpoint(path)
    assert [second.step(X, Y) for _ in range(3)] == expected
    slow = Session(model).start(1e-9, 1, optimizer=ADAM)
    slow.train_import_checkpoint(path)
    assert np.mean([slow.step(x, y) for x, y in zip(X, Y, strict=True)]) == pytest.approx(
        expected[0], 1e-5
    )
    fails(nnfw.ERROR, "optimizer was adam", Session(model).start().train_import_checkpoint, path)


def onert_checkpoint(path, tensors):
    """For SGD."""
    offsets = 20 + 4 * len(tensors) + np.cumsum([0] + [tensor.nbytes for tensor in tensors])
    header = struct.pack("<HBB4I", 429, 1, 0, offsets[-1], 0, offsets[-1], len(tensors))
    parts = [np.uint32(offsets[:-1]), *tensors, np.uint32([3, 0])]
    path.write_bytes(header + b"".join(part.tobytes() for part in parts))
    return path


def test_onerts_checkpoint_loads_only_where_its_order_is_certain(model):
    stored = {name: weights + 1 for name, weights in weights_of(model).items()}
    tensors = [np.int32([1, 6]), *reversed(stored.values())]
    path = onert_checkpoint(model.with_name("checkpoint"), tensors)
    session = Session(model).start()
    session.train_import_checkpoint(path)
    for name, weights in stored.items():
        found = np.zeros_like(weights)
        session.snugfit_train_get_weights(name, found, c.c_size_t(found.nbytes))
        np.testing.assert_array_equal(found, weights)

    def refused(words, **setup):
        fails(nnfw.ERROR, words, Session(model).start(**setup).train_import_checkpoint, path)

    refused("another optimizer", optimizer=ADAM)
    refused("'hidden/.*' is frozen here", trainable=1)
    path.write_bytes(path.read_bytes()[:-1])
    refused("cut short")
    onert_checkpoint(path, [*tensors, np.zeros(4, np.float32)])
    refused("2 of its tensors have the 16 bytes")


@pytest.mark.parametrize("sparse", [True, False])
def test_the_extensions_losses_and_optimizers_are_pytorchs(model, sparse):
    session, reference = Session(model), TorchModel(model)
    session.snugfit_train_set_loss(3 if sparse else 4, 0.1 if sparse else 0.0)
    session.snugfit_train_set_optimizer(Optimizer(3, 0, 0.1, 0.5) if sparse else Optimizer(1, 0.9))
    session.start(0.01, len(X), loss=0, optimizer=0)
    optimizer = (
        torch.optim.AdamW(reference.parameters, weight_decay=0.1)
        if sparse
        else torch.optim.SGD(reference.parameters, momentum=0.9)
    )
    for rate in 0.01, 0.05, 0.02:
        session.snugfit_train_set_learning_rate(rate)
        optimizer.param_groups[0]["lr"] = rate
        optimizer.zero_grad()
        if sparse:
            loss = functional.cross_entropy(
                reference(X), torch.tensor(LABELS).long(), label_smoothing=0.1
            )
        else:
            loss = functional.binary_cross_entropy_with_logits(
                reference(X), torch.tensor(Y).double()
            )
        loss.backward()
        torch.nn.utils.clip_grad_norm_(reference.parameters, 0.5 if sparse else np.inf)
        optimizer.step()
        assert session.step(X, LABELS if sparse else Y) == pytest.approx(loss.item(), 1e-5)
    session.snugfit_train_save(tuned := model.with_name("tuned.tflite"))
    reference.assert_moved_like(tuned)
    fails(nnfw.ERROR, "cannot hold", session.train_export_circleplus, tuned)


def test_an_onnx_model_trains_and_its_weights_go_by_name(tmp_path):
    text = "(float[N, 6] x) => (float[N, 4] y) { h = MatMul(x, a) y = MatMul(h, b) }"
    weights = {"a": onnx_tools.normal(6, 3), "b": onnx_tools.normal(3, 4)}
    session = Session(onnx_tools.write_model(tmp_path / "model.onnx", text, weights))
    session.snugfit_train_set_trainables("head")
    session.start(batch=len(X), trainable=0)
    assert session.count("snugfit_train_weight_count") == 1
    session.snugfit_train_weight_name(0, name := c.c_char_p())
    session.snugfit_train_weight_tensorinfo(name.value, info := TensorInfo())
    assert (name.value, info.shape) == (b"b", (3, 4))
    ones = np.ones((3, 4), np.float32)
    fails(nnfw.ERROR, "48 bytes", session.snugfit_train_set_weights, "b", ones, c.c_size_t(44))
    session.snugfit_train_set_weights("b", ones, c.c_size_t(48))
    assert session.step(X, Y) == pytest.approx(((X @ weights["a"] @ ones - Y) ** 2).mean(), 1e-5)
    fails(nnfw.ERROR, "not as Circle", session.train_export_circle, tmp_path / "tuned.circle")
    session.snugfit_train_save(tuned := tmp_path / "tuned.onnx")
    after = ((onnx_tools.run_peer(tuned, {"x": X})["y"] - Y) ** 2).mean()
    assert session.step(X, Y) == pytest.approx(after, 1e-5)


def test_a_budget_is_refused_with_one_that_works():
    x = RANDOM.uniform(size=(64, 28, 28, 1)).astype(np.float32)
    y = np.eye(10, dtype=np.float32)[RANDOM.integers(0, 10, 64)]
    free, bound = Session(CONVNET), Session(CONVNET)
    bound.train_set_traininfo(nnfw.TrainInfo(0.1, 64, CCE, MEAN, SGD, -1))
    arena, budget, minimum = memory_of(bound)
    assert 0 < arena < budget and minimum < budget
    bound.snugfit_set_memory_budget(c.c_uint64(minimum - 1))
    fails(nnfw.MEMORY, f"at least {minimum} bytes", bound.train_prepare)
    bound.snugfit_set_memory_budget(c.c_uint64(minimum))
    bound.train_prepare()
    free.start(0.1, 64, CCE)
    for _ in range(2):
        bound.snugfit_release_transient_memory()
        assert bound.step(x, y) == pytest.approx(free.step(x, y), 1e-4)
